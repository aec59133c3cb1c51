//! Following the variables of one run that have a value for each stratum.

use indexmap::IndexMap;

use super::Reducer;
use crate::Stored;
use crate::data::value::{Array, Category, Value};
use crate::run::PathSummary;

/// What one run gave for one stratum of one variable.
#[derive(Stored)]
pub(super) struct StratumResult {
    /// The variable's place among those that have strata.
    pub(super) variable: usize,
    pub(super) label: Category,
    /// The result of each reducer.
    pub(super) reduced: Vec<Value>,
    pub(super) last: Value,
    /// The value in each saved row.
    pub(super) series: Vec<Value>,
}

/// The path of each stratum that a variable has had so far.
pub(super) struct StrataPaths {
    absent: Value,
    /// The path of a stratum that has not appeared yet.
    unseen: PathSummary,
    paths: IndexMap<Category, (PathSummary, Value)>,
}

fn value_in(strata: &Value, label: Category, absent: &Value) -> Value {
    if let Value::Strata(strata) = strata { strata.get(label) } else { None }.unwrap_or(absent).clone()
}

impl StrataPaths {
    pub(super) fn new(absent: Value) -> Self {
        Self { absent, unseen: PathSummary::default(), paths: IndexMap::new() }
    }

    fn admit(&mut self, strata: &Value) {
        let Value::Strata(strata) = strata else { return };
        for (label, _) in strata.iter() {
            self.paths.entry(label).or_insert_with(|| (self.unseen.clone(), self.absent.clone()));
        }
    }

    pub(super) fn see(&mut self, time: f64, strata: &Value) {
        self.admit(strata);
        self.unseen.see(time, &self.absent);
        for (&label, (path, last)) in &mut self.paths {
            *last = value_in(strata, label, &self.absent);
            path.see(time, last);
        }
    }

    /// The results, given the variable's saved rows.
    pub(super) fn finish(mut self, variable: usize, reducers: &[Reducer], saved: Option<&Array>) -> Vec<StratumResult> {
        let rows = Vec::from_iter(saved.into_iter().flat_map(Array::iter));
        rows.iter().for_each(|row| self.admit(row));
        let result = |(label, (path, last)): (Category, (PathSummary, Value))| StratumResult {
            variable,
            label,
            reduced: reducers.iter().map(|reducer| reducer.of(&path, &last)).collect(),
            last,
            series: rows.iter().map(|row| value_in(row, label, &self.absent)).collect(),
        };
        self.paths.into_iter().map(result).collect()
    }
}
