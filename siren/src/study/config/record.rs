//! The record that goes beside results: every option and setting of a study, as TOML that repeats it.

use std::fmt::Write as _;

use super::syntax::{write_intervention, write_stop};
use super::{Entries, Entry};
use crate::base::error::Result;
use crate::base::inputs::Fingerprint;
use crate::compute::placing::Backend;
use crate::data::value::{Role, Value};
use crate::run::check::Place;
use crate::run::{Intervention, Length, Problem, Run, Save, SaveAt, Timing};
use crate::study::Study;

/// The longest list that the record includes, unless the user set it.
const LONGEST: usize = 256;

/// The text of a record, which is built as TOML one line at a time.
#[derive(Default)]
pub(in crate::study) struct Record(pub(in crate::study) String);

fn to_toml(value: &Value) -> Option<toml::Value> {
    Some(match value {
        Value::Bool(flag) => (*flag).into(),
        Value::Float(number) if !number.is_nan() => (*number).into(),
        Value::Int(_) | Value::Id(_) => {
            value.to_string().parse::<i64>().map_or_else(|_| value.to_string().into(), Into::into)
        }
        Value::Missing | Value::Text(_) => value.to_string().into(),
        Value::List(items) => toml::Value::Array(items.iter().map(to_toml).collect::<Option<_>>()?),
        _ => return None,
    })
}

impl Record {
    pub(in crate::study) fn put(&mut self, key: &str, value: impl Into<Value>) {
        let bare = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
        let key = if bare { key.to_owned() } else { serde_json::Value::from(key).to_string() };
        match to_toml(&value.into()) {
            Some(value) => drop(writeln!(self.0, "{key} = {value}")),
            None => self.lacks(&key),
        }
    }

    pub(in crate::study) fn list(&mut self, key: &str, items: impl IntoIterator<Item = impl Into<Value>>) {
        let items: Vec<_> = items.into_iter().map(Into::into).collect();
        if !items.is_empty() {
            self.put(key, Value::List(items));
        }
    }

    pub(in crate::study) fn heading(&mut self, name: &str) {
        self.0.extend(["\n[", name, "]\n"]);
    }

    pub(in crate::study) fn lacks(&mut self, what: &str) {
        self.0.extend(["# Only the program can give ", what, ".\n"]);
    }

    fn length(&mut self, length: Length) {
        match length {
            Length::Steps(count) => self.put("steps", count),
            Length::Until(end) => self.put("until", end),
        }
    }

    fn origin(&mut self, study: &Study, problem: &Problem) {
        if let Some([model, version]) = &study.name {
            self.put("model", model.as_str());
            self.put("version", version.as_str());
        }
        self.put("siren", env!("CARGO_PKG_VERSION"));
        match problem.resumed.as_ref().map(|resumed| (&resumed.path, resumed.identity)) {
            Some((Some(path), identity)) => {
                self.put("from", path.as_str());
                self.put("from_checksum", format!("{identity:016x}"));
            }
            Some(_) => self.lacks("the checkpoint that this starts from"),
            None => {}
        }
    }

    /// Writes the run's start time, stepper, back end, and planned changes and actions.
    fn course(&mut self, run: &Run) {
        (run.start != 0.0).then(|| self.put("start", run.start));
        match run.stepper.as_ref().map(|stepper| stepper.name) {
            Some("") => self.lacks("its stepper"),
            Some(name) => self.put("stepper", name),
            None => {}
        }
        (run.backend != Backend::Cpu).then(|| self.put("backend", run.backend.name()));
        self.plans(run.planned.iter().map(write_intervention).collect());
    }

    /// Writes planned changes and actions. They go in one list, to keep the order of a change and an action at the same
    /// time.
    fn plans(&mut self, plans: Vec<String>) {
        self.list(if plans.iter().all(|plan| plan.contains('=')) { "change" } else { "act" }, plans);
    }

    /// Writes the `[set]` section. It includes defaults, since a later version of the model may have different ones.
    fn settings(&mut self, problem: &Problem) {
        self.heading("set");
        let mut pinned = Vec::new();
        for found in problem.plan.variables().iter().filter(|_| problem.resumed.is_none()) {
            let settable = !matches!(found.declaration.role, Role::Output | Role::Input | Role::Agents)
                && !found.declaration.is_special();
            if let (Place::Variable(index), true) = (found.place, settable) {
                pinned.extend(problem.default_of(found, index).map(|value| (found.name.to_string(), value)));
            }
        }
        for (entry, timing) in problem.plan.entries.iter().zip(&problem.timings).filter(|_| problem.resumed.is_none()) {
            let values =
                |timing: &Timing| [timing.timestep.into(), timing.timescale.into(), Value::from(timing.substeps)];
            let changed = Timing::NAMES
                .into_iter()
                .zip(values(timing))
                .zip(values(&Timing::default()))
                .filter(|((_, own), usual)| own != usual);
            pinned.extend(changed.map(|((name, value), _)| (format!("{}.{name}", entry.name), value)));
        }
        let is_short =
            |value: &Value| !matches!(value, Value::List(items) if items.len() > LONGEST) && to_toml(value).is_some();
        pinned.retain(|(name, value)| is_short(value) && problem.edits.iter().all(|edit| edit.name != *name));
        pinned.into_iter().for_each(|(name, value)| self.put(&name, value));
        problem.edits.iter().for_each(|edit| self.put(&edit.name, Value::clone(&edit.value)));
    }
}

impl Study {
    /// The study's record, as TOML. `tables` are the names of the files that go beside the output. The time limit is
    /// left out, since it changes no result.
    pub(in crate::study) fn record(&self, tables: &[String]) -> String {
        let (Self { problem, run, .. }, mut record) = (self, Record::default());
        let (seed, replicate) = run.source(problem);
        record.origin(self, problem);
        record.put("seed", seed);
        (replicate > 0).then(|| record.put("rep", replicate));
        record.put("reps", self.replicates);
        record.length(
            run.length.unwrap_or_else(|| problem.resumed.as_ref().map_or(problem.length, |it| it.origin.rest())),
        );
        match &run.save {
            Save::Default => {}
            Save::All => record.put("save", "all"),
            Save::None => record.put("save", "none"),
            Save::Only(names) => record.put("save", names.clone()),
        }
        match &run.save_at {
            SaveAt::Syncs => {}
            SaveAt::Every(interval) => record.put("saveat", *interval),
            SaveAt::Times(times) => record.put("saveat", times.clone()),
            SaveAt::Never => record.put("saveat", "never"),
            SaveAt::When(_) => record.lacks("the times to save at"),
        }
        record.list("stop", run.stops.iter().map(write_stop));
        record.list("tables", tables.iter().map(String::as_str));
        record.course(run);
        record.settings(problem);
        record.0
    }

    /// A shorter record for `problem`, a variant of the study's own: its settings and planned changes, with no seed,
    /// length or options for saving.
    pub(in crate::study) fn record_settings(&self, problem: &Problem) -> String {
        let mut record = Record::default();
        record.origin(self, problem);
        record.course(&self.run);
        record.settings(problem);
        record.0
    }
}

/// A copy of a record, with the run's length replaced by `length`.
pub(in crate::study) fn with_length(record: &str, length: Length) -> String {
    let (mut longer, mut length) = (Record::default(), Some(length));
    for line in record.split_inclusive('\n') {
        match length.take_if(|_| line.starts_with("steps = ") || line.starts_with("until = ")) {
            Some(length) => longer.length(length),
            None => longer.0.push_str(line),
        }
    }
    longer.0
}

/// A copy of a record, with more changes and actions added.
pub(in crate::study) fn with_plans(record: &str, more: &[(f64, Intervention)]) -> Result<String> {
    let is_plans = |line: &&str| line.starts_with("change = ") || line.starts_with("act = ");
    let (options, settings) = record.split_at(record.find("\n[set]\n").unwrap_or(record.len()));
    let (plans, others): (Vec<_>, Vec<_>) = options.split_inclusive('\n').partition(is_plans);
    let (earlier, mut amended) = (Entries::parse(&plans.concat(), "the record")?, Record(others.concat()));
    amended.plans(earlier.0.iter().flat_map(Entry::texts).chain(more.iter().map(write_intervention)).collect());
    Ok(amended.0 + settings)
}

/// A copy of a record, with a new `[record]` section that says whether the run reached its end and which files it read.
pub(in crate::study) fn with_outcome(record: &str, is_finished: bool, mut inputs: Vec<Fingerprint>) -> String {
    let mut record =
        Record(record.rsplit_once("\n[record]\nfinished = ").map_or(record, |(options, _)| options).to_owned());
    record.heading("record");
    record.put("finished", is_finished);
    (!inputs.is_empty()).then(|| record.heading("record.inputs"));
    inputs.sort();
    inputs.iter().for_each(|(name, hash)| record.put(name, format!("{hash:016x}")));
    record.0
}
