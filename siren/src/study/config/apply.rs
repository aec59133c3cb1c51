//! Giving a study its options.

use std::path::Path;

use super::syntax::{self, count, finite, seconds, whole};
use super::{Config, Entry};
use crate::base::board::LogType;
use crate::base::error::{Error, Result};
use crate::base::inputs::Input;
use crate::base::text::is_near;
use crate::compute::placing::Backend;
use crate::data::value::{Role, Value};
use crate::run::{Checkpoint, Intervention, Length, Problem, Save, SaveAt, StepperChoice};
use crate::study::Study;

const KEYS: [&str; 21] = [
    "model",
    "version",
    "siren",
    "from",
    "from_checksum",
    "tables",
    "seed",
    "rep",
    "reps",
    "start",
    "steps",
    "until",
    "stepper",
    "backend",
    "save",
    "saveat",
    "change",
    "act",
    "stop",
    "time_limit",
    "set",
];
const SECTIONS: [&str; 3] = ["sweep", "fit", "sensitivity"];

impl Entry {
    /// The name that it sets, unless it is an option of the run.
    fn setting(&self) -> Option<String> {
        match &self.path[..] {
            [set, name @ ..] if set == "set" && !name.is_empty() => Some(name.join(".")),
            [key] if KEYS.contains(&key.as_str()) => None,
            [record, key, ..] if record == "record" && (key == "finished" || key == "inputs") => None,
            [section, _, ..] if SECTIONS.contains(&section.as_str()) => None,
            name => Some(name.join(".")),
        }
    }
}

/// What to say of a key that names no variable, if it seems to be meant as an option.
fn misplaced(path: &[String]) -> Option<Error> {
    let key = path.last()?.as_str();
    Some(match path.len() {
        _ if ["out", "force", "threads", "checkpoint", "resume"].contains(&key) => {
            Error::usage(format!("`{key}` can only be given as --{key}"))
        }
        1 if KEYS.iter().any(|known| is_near(key, known)) => Error::unknown("there is no option", key, KEYS),
        2.. if KEYS.contains(&key) => {
            Error::usage(format!("`{key}` is an option of the run, so move it above the first heading"))
        }
        _ => return None,
    })
}

impl Problem {
    /// Sets what a TOML file names, as in `rate = 0.5`. Its keys may be under `[set]`, or under a component's name.
    ///
    /// Options of a run, such as `seed`, are passed over; [`Study::configure`] takes those too.
    ///
    /// # Errors
    /// With the line and column of whatever is wrong.
    pub fn set_from_file(&mut self, path: impl AsRef<Path>) -> Result<&mut Self> {
        self.set_all(&Config::read(path.as_ref())?).map(|()| self)
    }

    /// Refuses a bare key of a file that could be an option or a variable, unless the variable is set apart from it.
    fn check_clashes(&self, config: &Config) -> Result {
        let full = |name: &str| self.settable(name).ok().map(|(full, ..)| full);
        for entry in config.0.iter().filter(|entry| entry.setting().is_none() && !entry.place.starts_with("--")) {
            if let [key] = &entry.path[..]
                && let Some(variable) = full(key)
                && !config.0.iter().filter_map(Entry::setting).any(|name| full(&name).as_ref() == Some(&variable))
                && !config.0.iter().any(|entry| entry.is("model"))
            {
                let advice = "put the variable under `[set]`, where it must be too if the option is meant";
                return Err(entry.blame(Error::usage(format!("`{key}` is both an option and a variable; {advice}"))));
            }
        }
        Ok(())
    }

    fn set_all(&mut self, config: &Config) -> Result {
        self.check_clashes(config)?;
        for (entry, name) in config.0.iter().filter_map(|entry| Some((entry, entry.setting()?))) {
            let mut set = || {
                let (full, _, declaration) =
                    self.settable(&name).map_err(|error| misplaced(&entry.path).unwrap_or(error))?;
                // A starting value must not undo what a checkpoint's run has done.
                let has_moved = self.resumed.as_ref().is_some_and(|resumed| {
                    declaration.is_some_and(|variable| variable.role == Role::State)
                        || resumed
                            .origin
                            .has_changed(|other| self.settable(other).is_ok_and(|(other, ..)| other == full))
                });
                if !(has_moved && entry.from_start) {
                    self.set(&name, self.given(&name, &entry.value)?)?;
                }
                Ok(())
            };
            set().map_err(|error| entry.blame(error))?;
        }
        Ok(())
    }
}

impl Study {
    /// Takes parameters and options from a TOML file, such as the record beside earlier results, which it then repeats.
    /// It will refuse to read an input that has changed since that record was written.
    ///
    /// `docs/running/files.md` lists the keys.
    ///
    /// # Errors
    /// With the line and column of whatever is wrong.
    pub fn configure(self, path: impl AsRef<Path>) -> Result<Self> {
        self.with_config(&Config::read(path.as_ref())?)
    }

    pub(crate) fn with_config(mut self, config: &Config) -> Result<Self> {
        for entry in config.0.iter().filter(|entry| entry.is("model")) {
            if let Some([model, _]) = self.name.as_ref().filter(|[model, _]| *model != entry.text()) {
                return Err(
                    entry.blame(Error::usage(format!("it is for the model `{}`, and not `{model}`", entry.text())))
                );
            }
        }
        if let Some(at) = config.0.iter().rposition(|entry| entry.is("from")) {
            let from = config.0[at].text();
            self.problem = self.problem.resume(&Checkpoint::load(&from)?)?;
            let actual = self.problem.resumed.as_ref().map(|resumed| format!("{:016x}", resumed.identity));
            if let Some(stale) =
                config.0[at..].iter().find(|entry| entry.is("from_checksum") && Some(entry.text()) != actual)
            {
                return Err(stale
                    .blame(Error::usage(format!("`{from}` is no longer the checkpoint that this run started from"))));
            }
        }
        self.problem.set_all(config)?;
        self.recorded.extend(config.fingerprints()?);
        self.prepared.extend(Input::prepared());
        for name in config.0.iter().filter(|entry| entry.place == "--set").filter_map(Entry::setting) {
            self.held.push(self.problem.settable(&name)?.0);
        }
        self.take_options(config).map(|()| self)
    }

    pub(crate) fn take_options(&mut self, config: &Config) -> Result {
        let mut options = config.0.iter().filter(|entry| entry.path.len() == 1 && entry.setting().is_none());
        options.try_for_each(|entry| self.take_option(entry).map_err(|error| entry.blame(error)))
    }

    fn take_option(&mut self, entry: &Entry) -> Result {
        let (run, text) = (&mut self.run, entry.text());
        match entry.path[0].as_str() {
            key @ ("version" | "siren") => {
                let own = if key == "siren" {
                    Some(env!("CARGO_PKG_VERSION"))
                } else {
                    self.name.as_ref().map(|[_, it]| it.as_str())
                };
                if let Some(own) = own.filter(|own| *own != text) {
                    crate::log!(
                        LogType::Warning,
                        "{}: `{key}` was {text} and is now {own}, so results may differ",
                        entry.place
                    );
                }
            }
            "seed" => run.seed = Some(whole(&text)?),
            "rep" => run.replicate = Some(whole(&text)?),
            "reps" => self.replicates = count(&text)?,
            "start" => run.start = finite(&text)?,
            "steps" => run.length = Some(Length::Steps(whole(&text)?)),
            "until" => run.length = Some(Length::Until(finite(&text)?)),
            "stepper" => run.stepper = Some(StepperChoice::named(&text)?),
            "backend" => run.backend = Backend::named(&text)?,
            "time_limit" => self.time_limit = Some(seconds(&text)?),
            "save" => match (&mut run.save, text.as_str()) {
                (save, "all") => *save = Save::All,
                (save, "none") => *save = Save::None,
                (Save::Only(names), _) => names.extend(entry.texts()),
                (save, _) => *save = Save::Only(entry.texts()),
            },
            "saveat" if text == "never" => run.save_at = SaveAt::Never,
            "saveat" if matches!(entry.value, Value::List(_)) => run.save_at = SaveAt::Times(entry.each(finite)?),
            "saveat" => run.save_at = SaveAt::Every(finite(&text)?),
            "stop" => entry.texts().iter().try_for_each(|text| syntax::stop(text).map(|stop| run.stops.push(stop)))?,
            key @ ("change" | "act") => {
                for text in entry.texts() {
                    run.planned.push(match (key, syntax::intervention(&text)?) {
                        ("change", (_, Intervention::Act(_))) => return Err(Error::usage("write it as NAME=VALUE@T")),
                        (_, (time, what)) => (time, self.problem.typed(what)?),
                    });
                }
            }
            "set" => return Err(Error::usage("write `[set]` on a line of its own, with the settings below it")),
            _ => {}
        }
        Ok(())
    }
}
