//! The observations of one variable.

use crate::base::error::{Error, Result};
use crate::run::{Located, Problem};

pub(super) struct Series {
    pub(super) variable: Located,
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
        let variable = problem.plan.locate(name, &[])?;
        if !variable.is_number() {
            let advice =
                variable.ty().item().map(|_| format!("; name one item, as in `{name}[0]`")).unwrap_or_default();
            return Err(Error::usage(format!("`{name}` is not a number, so it cannot be fitted{advice}")));
        }
        Ok(Self { variable, is_change: inner.is_some(), observations: Vec::new() })
    }

    pub(super) fn name(&self) -> String {
        if self.is_change { format!("diff({})", self.variable.name) } else { self.variable.name.to_string() }
    }

    pub(super) fn observation(&self, rows: &Timeline, time: f64, value: f64) -> Observation {
        Observation { since: self.is_change.then(|| rows.before(time)), time, value }
    }
}
