//! Every option that a file or the command line can give, with its type.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::entries::{Entries, Entry, Origin};
use super::syntax::{self, count, finite, seconds, whole};
use crate::base::error::{Error, Result};
use crate::base::inputs::Fingerprint;
use crate::base::text::is_near;
use crate::compute::placing::Backend;
use crate::data::value::Value;
use crate::run::{Intervention, Length, Save, SaveAt, StepperChoice, Stop};
use crate::study::{Fit, Forecast, Inference, Sensitivity, Sweep};

/// An option that can only be checked against a model, and so keeps where it was written.
pub(crate) type Given<T> = (T, Origin);

/// A value for one of the model's variables.
pub(crate) struct Assignment {
    pub(crate) name: String,
    pub(crate) entry: Entry,
}

/// The options that were given. Of two options with one name, the later wins, or adds to a list.
#[derive(Default)]
pub(crate) struct Options {
    /// The model that each file is for.
    pub(super) models: Vec<Given<String>>,
    pub(super) model_version: Option<Given<String>>,
    pub(super) siren_version: Option<Given<String>>,
    /// The checkpoint to start from, and the checksum that it should have.
    pub(super) from: Option<PathBuf>,
    pub(super) from_checksum: Option<Given<u64>>,
    pub(crate) assignments: Vec<Assignment>,
    pub(super) seed: Option<u64>,
    pub(super) replicate: Option<u64>,
    pub(super) replicates: Option<u64>,
    pub(super) start: Option<f64>,
    pub(crate) length: Option<Length>,
    pub(super) stepper: Option<StepperChoice>,
    pub(super) backend: Option<Backend>,
    pub(super) time_limit: Option<Duration>,
    pub(crate) save: Option<Save>,
    pub(crate) save_at: Option<SaveAt>,
    pub(super) stops: Vec<Stop>,
    /// Changes and actions, with their times. A change's value is text until its variable is known.
    pub(super) planned: Vec<Given<(f64, Intervention)>>,
    /// In a record: the files that the run wrote beside its output, and those that it read.
    pub(crate) tables: Vec<String>,
    pub(crate) inputs: Vec<Fingerprint>,
    pub(crate) sweep: Sweep,
    pub(crate) fit: Option<Fit>,
    pub(crate) sensitivity: Sensitivity,
    pub(crate) inference: Inference,
    pub(crate) forecast: Forecast,
}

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
const SECTIONS: [&str; 5] = ["sweep", "fit", "sensitivity", "infer", "forecast"];

impl Entry {
    /// The assignment to a variable that this entry makes, or `None` if the entry is an option.
    pub(super) fn assignment(&self) -> Option<Assignment> {
        let name = match &self.path[..] {
            [set, name @ ..] if set == "set" && !name.is_empty() => name,
            [key] if KEYS.contains(&key.as_str()) => return None,
            [record, key, ..] if record == "record" && (key == "finished" || key == "inputs") => return None,
            [section, _, ..] if SECTIONS.contains(&section.as_str()) => return None,
            name => name,
        };
        Some(Assignment { name: name.join("."), entry: self.clone() })
    }
}

/// The error for a key that names no variable, if the key seems to be meant as an option.
pub(super) fn misplaced(path: &[String]) -> Option<Error> {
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

fn checksum(text: &str) -> Result<u64> {
    u64::from_str_radix(text, 16).map_err(|_| Error::usage("it is not the hash of a file"))
}

impl Options {
    pub(crate) fn new(entries: &Entries) -> Result<Self> {
        let mut options = Self::default();
        entries.0.iter().try_for_each(|entry| options.take(entry).map_err(|error| entry.origin.blame(error)))?;
        Ok(options)
    }

    pub(in crate::study) fn read(path: &Path) -> Result<Self> {
        Self::new(&Entries::read(path)?)
    }

    /// The options of a run that is not being repeated. Any option that this build lacks, such as a GPU, is skipped.
    pub(crate) fn of_earlier_run(record: &Entries) -> Self {
        let mut options = Self::default();
        record.0.iter().for_each(|entry| drop(options.take(entry)));
        options
    }

    fn take(&mut self, entry: &Entry) -> Result {
        if let Some(assignment) = entry.assignment() {
            self.assignments.push(assignment);
            return Ok(());
        }
        let [section, key, name @ ..] = &entry.path[..] else { return self.take_for_run(entry) };
        let name = name.join(".");
        match section.as_str() {
            "sweep" => self.sweep.take(key, &name, entry),
            "fit" => self.fit.get_or_insert_with(Fit::without_data).take(key, &name, entry),
            "sensitivity" => self.sensitivity.take(key, &name, entry),
            "infer" => self.inference.take(key, &name, entry),
            "forecast" => self.forecast.take(key, &name, entry),
            _ if key == "inputs" => checksum(&entry.text()).map(|hash| self.inputs.push((name, hash))),
            _ => Ok(()),
        }
    }

    fn take_for_run(&mut self, entry: &Entry) -> Result {
        let (text, origin) = (entry.text(), entry.origin.clone());
        match entry.path[0].as_str() {
            "model" => self.models.push((text, origin)),
            "version" => self.model_version = Some((text, origin)),
            "siren" => self.siren_version = Some((text, origin)),
            "from" => (self.from, self.from_checksum) = (Some(text.into()), None),
            "from_checksum" => self.from_checksum = Some((checksum(&text)?, origin)),
            "tables" => self.tables.extend(entry.texts()),
            "seed" => self.seed = Some(whole(&text)?),
            "rep" => self.replicate = Some(whole(&text)?),
            "reps" => self.replicates = Some(count(&text)?),
            "start" => self.start = Some(finite(&text)?),
            "steps" => self.length = Some(Length::Steps(whole(&text)?)),
            "until" => self.length = Some(Length::Until(finite(&text)?)),
            "stepper" => self.stepper = Some(StepperChoice::named(&text)?),
            "backend" => self.backend = Some(Backend::named(&text)?),
            "time_limit" => self.time_limit = Some(seconds(&text)?),
            "save" => match (&mut self.save, text.as_str()) {
                (save, "all") => *save = Some(Save::All),
                (save, "none") => *save = Some(Save::None),
                (Some(Save::Only(names)), _) => names.extend(entry.texts()),
                (save, _) => *save = Some(Save::Only(entry.texts())),
            },
            "saveat" if text == "never" => self.save_at = Some(SaveAt::Never),
            "saveat" if matches!(entry.value, Value::List(_)) => {
                self.save_at = Some(SaveAt::Times(entry.each(finite)?))
            }
            "saveat" => self.save_at = Some(SaveAt::Every(finite(&text)?)),
            "stop" => entry.texts().iter().try_for_each(|text| syntax::stop(text).map(|stop| self.stops.push(stop)))?,
            key @ ("change" | "act") => {
                for text in entry.texts() {
                    match (key, syntax::intervention(&text)?) {
                        ("change", (_, Intervention::Act(_))) => return Err(Error::usage("write it as NAME=VALUE@T")),
                        (_, plan) => self.planned.push((plan, origin.clone())),
                    }
                }
            }
            _ => return Err(Error::usage("write `[set]` on a line of its own, with the settings below it")),
        }
        Ok(())
    }
}
