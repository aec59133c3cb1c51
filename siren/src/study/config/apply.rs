//! Giving a study its options.

use std::path::Path;

use super::options::{Assignment, misplaced};
use super::{Entries, Entry, Options};
use crate::base::board::LogType;
use crate::base::error::{Error, Result};
use crate::base::inputs::Input;
use crate::data::value::Role;
use crate::run::{Checkpoint, Problem, Save, SaveAt};
use crate::study::Study;

impl Problem {
    /// Sets the variables that a TOML file names, as in `rate = 0.5`. The keys may be under `[set]`, or under a
    /// component's name.
    ///
    /// Options of a run, such as `seed`, are ignored; [`Study::configure`] takes both variables and options.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// std::fs::write("deposit.toml", "deposit = 2.5")?;
    /// let mut problem = Problem::from(Savings::default());
    /// problem.set_from_file("deposit.toml")?;
    /// assert_eq!(problem.get::<f64>("deposit")?, 2.5);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the file cannot be read, or an entry is wrong. The error gives the entry's line and column.
    pub fn set_from_file(&mut self, path: impl AsRef<Path>) -> Result<&mut Self> {
        let entries = Entries::read(path.as_ref())?;
        self.check_clashes(&entries)?;
        entries.0.iter().filter_map(Entry::assignment).try_for_each(|it| self.assign(&it)).map(|()| self)
    }

    /// The options for a run of this problem.
    pub(crate) fn options(&self, entries: &Entries) -> Result<Options> {
        self.check_clashes(entries).and_then(|()| Options::new(entries))
    }

    /// Refuses a top-level key of a file that names both an option and a variable, unless another entry sets the
    /// variable or the file names its `model`.
    fn check_clashes(&self, Entries(entries): &Entries) -> Result {
        let full = |name: &str| self.settable(name).ok().map(|(full, ..)| full);
        for entry in entries.iter().filter(|entry| !entry.origin.is_flag() && entry.assignment().is_none()) {
            if let [key] = &entry.path[..]
                && let Some(variable) = full(key)
                && !entries.iter().filter_map(Entry::assignment).any(|it| full(&it.name).as_ref() == Some(&variable))
                && !entries.iter().any(|entry| entry.path == ["model"])
            {
                let advice = "put the variable under `[set]`, where it must be too if the option is meant";
                let error = Error::usage(format!("`{key}` is both an option and a variable; {advice}"));
                return Err(entry.origin.blame(error));
            }
        }
        Ok(())
    }

    fn assign(&mut self, Assignment { name, entry }: &Assignment) -> Result {
        let mut set = || {
            let (full, _, declaration) =
                self.settable(name).map_err(|error| misplaced(&entry.path).unwrap_or(error))?;
            // A starting value must not undo what a checkpoint's run has done.
            let has_moved = self.resumed.as_ref().is_some_and(|resumed| {
                declaration.is_some_and(|variable| variable.role == Role::State)
                    || resumed.origin.has_changed(|other| self.settable(other).is_ok_and(|(other, ..)| other == full))
            });
            if !(has_moved && entry.from_start) {
                self.set(name, self.given(name, &entry.value)?)?;
            }
            Ok(())
        };
        set().map_err(|error| entry.origin.blame(error))
    }
}

impl Study {
    /// Takes parameters and options from a TOML file. Given the record beside earlier results, the study repeats them,
    /// and refuses to read an input that has changed since the record was written.
    ///
    /// `docs/running/files.md` lists the keys.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// # let study = Study::new(Savings::default(), 3);
    /// std::fs::write("settings.toml", "steps = 4\n[set]\ndeposit = 2.5")?;
    /// let solutions = study.configure("settings.toml")?.solve()?;
    /// assert_eq!(solutions[0].last::<f64>("total")?, 10.0);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the file cannot be read, or an entry is wrong. The error gives the entry's line and column.
    pub fn configure(self, path: impl AsRef<Path>) -> Result<Self> {
        let options = self.problem.options(&Entries::read(path.as_ref())?)?;
        self.with_options(&options)
    }

    pub(crate) fn with_options(mut self, options: &Options) -> Result<Self> {
        self.check_model(options)?;
        if let Some(from) = &options.from {
            self.problem = self.problem.resume(&Checkpoint::load(from)?)?;
            let actual = self.problem.resumed.as_ref().map(|resumed| resumed.identity);
            if let Some((_, origin)) = options.from_checksum.as_ref().filter(|(recorded, _)| Some(*recorded) != actual)
            {
                let stale = format!("`{}` is no longer the checkpoint that this run started from", from.display());
                return Err(origin.blame(Error::usage(stale)));
            }
        }
        for assignment in &options.assignments {
            self.problem.assign(assignment)?;
            if assignment.entry.origin.is_flag() {
                self.held.push(self.problem.settable(&assignment.name)?.0);
            }
        }
        self.recorded.extend(options.inputs.iter().cloned());
        self.prepared.extend(Input::prepared());
        self.replicates = options.replicates.unwrap_or(self.replicates);
        self.time_limit = options.time_limit.or(self.time_limit);

        let run = &mut self.run;
        run.seed = options.seed.or(run.seed);
        run.replicate = options.replicate.or(run.replicate);
        run.start = options.start.unwrap_or(run.start);
        run.length = options.length.or(run.length);
        run.stepper = options.stepper.clone().or(run.stepper.take());
        run.backend = options.backend.unwrap_or(run.backend);
        run.stops.extend(options.stops.iter().cloned());
        for ((time, what), origin) in &options.planned {
            run.planned.push((*time, self.problem.typed(what.clone()).map_err(|error| origin.blame(error))?));
        }
        self.save_as(options.save.clone(), options.save_at.clone());
        Ok(self)
    }

    /// Sets what to save and when, for each of the two that is given. Names are added to any that the run has.
    pub(crate) fn save_as(&mut self, save: Option<Save>, save_at: Option<SaveAt>) {
        match (&mut self.run.save, save) {
            (Save::Only(names), Some(Save::Only(more))) => names.extend(more),
            (own, Some(save)) => *own = save,
            (_, None) => {}
        }
        save_at.into_iter().for_each(|save_at| self.run.save_at = save_at);
    }

    /// Refuses options that are for another model, and warns of those from another version.
    fn check_model(&self, options: &Options) -> Result {
        let [model, version] = [0, 1].map(|at| self.name.as_ref().map(|name| name[at].as_str()));
        for (given, origin) in &options.models {
            if let Some(model) = model.filter(|model| model != given) {
                return Err(origin.blame(Error::usage(format!("it is for the model `{given}`, and not `{model}`"))));
            }
        }
        let siren = Some(env!("CARGO_PKG_VERSION"));
        for (key, given, own) in
            [("version", &options.model_version, version), ("siren", &options.siren_version, siren)]
        {
            if let Some(((given, origin), own)) = given.as_ref().zip(own).filter(|((given, _), own)| given != own) {
                crate::log!(LogType::Warning, "{origin}: `{key}` was {given} and is now {own}, so results may differ");
            }
        }
        Ok(())
    }
}
