//! The observations of one variable.

use crate::base::error::{Error, Result};
use crate::data::files::key;
use crate::data::value::Value;
use crate::run::{Located, Problem};

#[derive(Clone)]
pub(super) struct Series {
    pub(super) variable: Located,
    /// Which of the variable's strata was observed, if it has strata and that is known yet.
    pub(super) stratum: Option<String>,
    /// Whether each observation is the variable's change since the row before.
    pub(super) is_change: bool,
    pub(super) observations: Vec<Observation>,
}

#[derive(Clone, Copy)]
pub(super) struct Observation {
    /// If the observation is a change, the time at which its period began.
    pub(super) since: Option<f64>,
    pub(super) time: f64,
    pub(super) value: f64,
}

/// The times of some rows, in order and each once.
pub(super) struct Timeline(Vec<f64>);

impl Timeline {
    pub(super) fn new(times: impl Iterator<Item = f64>) -> Self {
        let mut times: Vec<_> = times.collect();
        times.sort_by(f64::total_cmp);
        times.dedup();
        Self(times)
    }

    pub(super) fn into_times(self) -> Vec<f64> {
        self.0
    }

    /// The length of the period that the first row covers: the time from the first row to the second, or 1 if there is
    /// only one row.
    pub(super) fn first_span(&self) -> f64 {
        if let [first, second, ..] = self.0[..] { second - first } else { 1.0 }
    }

    fn before(&self, time: f64) -> f64 {
        self.0[..self.0.partition_point(|&other| other < time)].last().map_or(time - self.first_span(), |&last| last)
    }
}

impl Series {
    /// An empty series for `name`, which is a variable or `diff(variable)`.
    pub(super) fn new(problem: &Problem, name: &str) -> Result<Self> {
        let inner = name.trim().strip_prefix("diff(").and_then(|rest| rest.strip_suffix(')'));
        let name = inner.unwrap_or(name).trim();
        let has_strata = |found: &Located| found.ty().of_each_stratum().is_some();
        let labelled = name.strip_suffix(']').and_then(|rest| rest.split_once('[')).and_then(|(name, label)| {
            Some((problem.plan.locate(name, &[]).ok().filter(has_strata)?, Some(label.trim().to_owned())))
        });
        let (variable, stratum) =
            labelled.map_or_else(|| problem.plan.locate(name, &[]).map(|found| (found, None)), Ok)?;
        if !variable.is_number() && !has_strata(&variable) {
            let advice =
                variable.ty().item().map(|_| format!("; name one item, as in `{name}[0]`")).unwrap_or_default();
            return Err(Error::usage(format!("`{name}` is not a number, so it cannot be fitted{advice}")));
        }
        Ok(Self { variable, stratum, is_change: inner.is_some(), observations: Vec::new() })
    }

    pub(super) fn name(&self) -> String {
        let stratum = self.stratum.as_ref().map(|label| format!("[{label}]")).unwrap_or_default();
        let name = format!("{}{stratum}", self.variable.name);
        if self.is_change { format!("diff({name})") } else { name }
    }

    /// Whether the variable has strata, and the name did not say which.
    pub(super) fn lacks_stratum(&self) -> bool {
        self.stratum.is_none() && self.variable.ty().of_each_stratum().is_some()
    }

    /// Replaces each of a run's values of the variable by that of the observed stratum, if there is one.
    pub(super) fn pick_stratum(&self, values: &mut [Value]) -> Result {
        let Some((wanted, each)) = self.stratum.as_deref().zip(self.variable.ty().of_each_stratum()) else {
            return Ok(());
        };
        let strata =
            values.iter().filter_map(|value| if let Value::Strata(strata) = value { Some(strata) } else { None });
        let labels: indexmap::IndexSet<_> = strata.flat_map(|strata| strata.iter().map(|(label, _)| label)).collect();
        let alike = || match Vec::from_iter(labels.iter().filter(|label| key(label) == key(wanted)))[..] {
            [only] => Some(only),
            _ => None,
        };
        let unknown = || {
            Error::unknown(
                &format!("`{}` has no stratum", self.variable.name),
                wanted,
                labels.iter().map(|it| it.as_str()),
            )
        };
        let label = *labels.iter().find(|label| **label == wanted).or_else(alike).ok_or_else(unknown)?;
        for value in values {
            *value = if let Value::Strata(strata) = value { strata.get(label).cloned() } else { None }
                .unwrap_or(each.absent());
        }
        Ok(())
    }

    pub(super) fn observation(&self, rows: &Timeline, time: f64, value: f64) -> Observation {
        Observation { since: self.is_change.then(|| rows.before(time)), time, value }
    }
}
