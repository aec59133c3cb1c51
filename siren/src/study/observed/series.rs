//! The observations of one variable.

use crate::base::error::{Error, Result};
use crate::data::files::key;
use crate::data::value::Value;
use crate::run::{Located, Problem};

#[derive(Clone)]
pub(in crate::study) struct Series {
    pub(in crate::study) variable: Located,
    /// The header of the column that the observations are from, if they are from a file.
    pub(in crate::study) header: String,
    /// Which of the variable's strata was observed, if it has strata and that is known yet.
    pub(in crate::study) stratum: Option<String>,
    /// Whether each observation is the variable's change since the row before.
    pub(in crate::study) is_change: bool,
    pub(in crate::study) observations: Vec<Observation>,
}

#[derive(Clone, Copy)]
pub(in crate::study) struct Observation {
    /// If the observation is a change, the time at which its period began.
    pub(in crate::study) since: Option<f64>,
    pub(in crate::study) time: f64,
    pub(in crate::study) value: f64,
}

/// The times of some rows, in order and each once.
pub(in crate::study) struct Timeline(Vec<f64>);

impl Timeline {
    pub(in crate::study) fn new(times: impl Iterator<Item = f64>) -> Self {
        let mut times: Vec<_> = times.collect();
        times.sort_by(f64::total_cmp);
        times.dedup();
        Self(times)
    }

    pub(in crate::study) fn into_times(self) -> Vec<f64> {
        self.0
    }

    /// The length of the period that the first row covers: the time from the first row to the second, or 1 if there is
    /// only one row.
    pub(in crate::study) fn first_span(&self) -> f64 {
        if let [first, second, ..] = self.0[..] { second - first } else { 1.0 }
    }

    fn before(&self, time: f64) -> f64 {
        self.0[..self.0.partition_point(|&other| other < time)].last().map_or(time - self.first_span(), |&last| last)
    }
}

impl Series {
    /// An empty series for `name`, which is a variable or `diff(variable)`.
    pub(in crate::study) fn new(problem: &Problem, name: &str) -> Result<Self> {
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
        Ok(Self { variable, header: String::new(), stratum, is_change: inner.is_some(), observations: Vec::new() })
    }

    pub(in crate::study) fn name(&self) -> String {
        let stratum = self.stratum.as_ref().map(|label| format!("[{label}]")).unwrap_or_default();
        let name = format!("{}{stratum}", self.variable.name);
        if self.is_change { format!("diff({name})") } else { name }
    }

    /// The mean of the squares of the observations.
    pub(in crate::study) fn mean_square(&self) -> f64 {
        self.observations.iter().map(|seen| seen.value * seen.value).sum::<f64>() / self.observations.len() as f64
    }

    /// The number that is observed, from a value of the variable. It is NaN if there is none.
    #[inline]
    pub(in crate::study) fn number(&self, value: &Value) -> f64 {
        let (Value::Strata(strata), Some(wanted)) = (value, &self.stratum) else {
            return value.as_number().unwrap_or(f64::NAN);
        };
        let exact = strata.iter().find(|(label, _)| **label == **wanted);
        let found = exact.or_else(|| strata.iter().find(|(label, _)| key(label) == key(wanted)));
        let absent = || self.variable.ty().of_each_stratum()?.absent().as_number();
        found.map_or_else(absent, |(_, value)| value.as_number()).unwrap_or(f64::NAN)
    }

    /// Whether the variable has strata, and the name did not say which.
    pub(in crate::study) fn lacks_stratum(&self) -> bool {
        self.stratum.is_none() && self.variable.ty().of_each_stratum().is_some()
    }

    /// Replaces each of a run's values of the variable by that of the observed stratum, if there is one.
    pub(in crate::study) fn pick_stratum(&self, values: &mut [Value]) -> Result {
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

    pub(in crate::study) fn observation(&self, rows: &Timeline, time: f64, value: f64) -> Observation {
        Observation { since: self.is_change.then(|| rows.before(time)), time, value }
    }
}
