//! The table of every set of parameters that a fit has tried.

use crate::base::error::{Error, Result};
use crate::data::files::TableWriter;
use crate::data::value::{Column, Form, Rows, Table, Value};
use crate::study::bar::Bar;

pub(super) struct History {
    pub(super) table: Table,
    least: Option<f64>,
    /// How many evaluations have failed, and the error of the first.
    pub(super) failures: (u64, Option<Error>),
}

pub(super) fn finite(loss: f64) -> Result<f64> {
    if loss.is_finite() { Ok(loss) } else { Err(Error::new(format!("the loss is {loss}"))) }
}

impl History {
    pub(super) fn new(parameters: impl Iterator<Item = Column>) -> Self {
        let results = [("loss", Form::Double), ("best_loss", Form::Double), ("error", Form::Text)];
        let columns = [Column::new("evaluation", Form::Int)].into_iter().chain(parameters);
        let table = Table::new(columns.chain(results.map(|(name, form)| Column::new(name, form))).collect());
        Self { table, least: None, failures: (0, None) }
    }

    /// Adds some sets of values with their losses, and returns the losses, which are infinite where the model failed.
    /// `planned` is the number of evaluations in the whole fit.
    pub(super) fn add(
        &mut self,
        rows: impl Iterator<Item = (Vec<Value>, Result<f64>)>,
        mut file: Option<&mut TableWriter>,
        bar: &Bar,
        planned: u64,
    ) -> Result<Vec<f64>> {
        let mut numbers = Vec::new();
        for (values, outcome) in rows {
            let (loss, error) = (outcome.as_ref().ok().copied(), outcome.err());
            self.least = self.least.into_iter().chain(loss).reduce(f64::min);
            let results = [loss.into(), self.least.into(), error.as_ref().map(Error::to_string).into()];
            let row: Vec<_> = [self.table.len().into()].into_iter().chain(values).chain(results).collect();
            self.table.push(&row).and(file.iter_mut().try_for_each(|file| file.push(&row)))?;
            self.failures = (self.failures.0 + u64::from(error.is_some()), self.failures.1.take().or(error));
            bar.plot(self.table.len() as f64, loss.unwrap_or(f64::NAN));
            numbers.push(loss.unwrap_or(f64::INFINITY));
        }
        file.iter_mut().try_for_each(|file| file.flush())?;
        match &self.failures {
            // With no successful evaluation to guide it, the search would waste the remaining evaluations.
            (count, Some(first)) if self.least.is_none() && *count >= planned.min(100) => {
                Err(first.clone().within(format!("all {count} evaluations failed, and the first said")))
            }
            _ => Ok(numbers),
        }
    }
}
