//! The tables of a sweep, made from its runs in order.

use super::RunCounts;
use crate::Stored;
use crate::base::error::Result;
use crate::data::value::{Column, Form, Rows, Value};
use crate::study::Reducer;
use crate::study::measure::{Measured, Outcome};

/// The names of the tables that go beside the table of runs.
pub(super) const SIDE_TABLES: [&str; 3] = ["summary", "series", "bands"];

/// All that is needed to make the tables, with no model at hand.
#[derive(Clone, PartialEq, Stored)]
pub(super) struct Shape {
    pub(super) record: String,
    pub(super) identity: u64,
    pub(super) seed: u64,
    pub(super) first_replicate: u64,
    pub(super) replicates: u64,
    pub(super) runs: u64,
    pub(super) factors: Vec<Column>,
    pub(super) variables: Vec<Column>,
    pub(super) reducers: Vec<Reducer>,
    pub(super) quantiles: Vec<f64>,
    pub(super) series: bool,
    /// The times of the rows in the table of bands, if they are known before the runs.
    pub(super) times: Option<Vec<f64>>,
}

#[derive(Stored)]
pub(super) struct Entry {
    pub(super) run: u64,
    /// The run's value of each factor.
    pub(super) cells: Vec<Value>,
    pub(super) outcome: Outcome,
}

fn named<const N: usize>(columns: [(&str, Form); N]) -> Vec<Column> {
    columns.map(|(name, form)| Column::new(name, form)).into()
}

impl Shape {
    fn reduced(&self) -> impl Iterator<Item = (&Column, Reducer)> {
        self.variables.iter().flat_map(|variable| self.reducers.iter().map(move |&reducer| (variable, reducer)))
    }

    pub(super) fn has_room_for(&self, entry: &Entry) -> bool {
        let whole = |done: &Measured| {
            done.reduced.len() == self.reduced().count()
                && done.last.len() == self.variables.len()
                && done.series.len().is_multiple_of(self.variables.len() + 1)
        };
        entry.run < self.runs
            && entry.cells.len() == self.factors.len()
            && !matches!(&entry.outcome, Outcome::Done(done) if !whole(done))
    }

    /// The columns of the table of runs, and then of each table in [`SIDE_TABLES`].
    pub(super) fn columns(&self) -> [Vec<Column>; 4] {
        use Form::{Double, Int, Text, Unsigned};
        let (run, factors) = (named([("run", Int)]), &self.factors[..]);
        let status = named([
            ("rep", Int),
            ("seed", Unsigned),
            ("status", Text),
            ("steps", Int),
            ("t", Double),
            ("digest", Text),
        ]);
        let reduced: Vec<_> = self.reduced().map(|(variable, reducer)| reducer.column(variable)).collect();
        let mut statistics = named([("runs", Int), ("mean", Double), ("sd", Double)]);
        statistics.extend(self.quantiles.iter().map(|quantile| Column::new(format!("q{quantile}"), Double)));
        [
            [&run, factors, &status, &reduced, &named([("error", Text)])].concat(),
            [factors, &named([("variable", Text), ("reducer", Text)]), &statistics].concat(),
            [&run, factors, &named([("rep", Int), ("t", Double)]), &self.variables].concat(),
            [factors, &named([("variable", Text), ("t", Double)]), &statistics].concat(),
        ]
    }

    /// Whether each table in [`SIDE_TABLES`] has any rows in this sweep.
    pub(super) fn wanted(&self) -> [bool; 3] {
        [self.replicates > 1, self.series, self.series && self.replicates > 1]
    }

    fn lead(&self, Entry { run, cells, .. }: &Entry) -> Vec<Value> {
        [&[(*run).into()], &cells[..], &[self.first_replicate.wrapping_add(run % self.replicates).into()]].concat()
    }

    pub(super) fn row(&self, entry: &Entry) -> Vec<Value> {
        let mut row = self.lead(entry);
        row.push(self.seed.into());
        match &entry.outcome {
            Outcome::Done(Measured { steps, time, digest, reduced, .. }) => {
                row.extend(["ok".into(), (*steps).into(), (*time).into(), format!("{digest:016x}").into()]);
                row.extend(reduced.iter().cloned().chain([Value::Missing]));
            }
            Outcome::Failed(why) | Outcome::TimedOut(why) => {
                row.push(if matches!(entry.outcome, Outcome::Failed(_)) { "failed" } else { "timed_out" }.into());
                row.extend(
                    std::iter::repeat_n(Value::Missing, 3 + self.reduced().count()).chain([why.as_str().into()]),
                );
            }
        }
        row
    }
}

/// The count, the mean, the standard deviation, and quantiles that are linear between the sorted values, as in R.
fn statistics<'a>(values: impl Iterator<Item = &'a Value>, quantiles: &[f64]) -> Vec<Value> {
    let mut values: Vec<_> = values.filter_map(Value::as_number).filter(|number| !number.is_nan()).collect();
    values.sort_by(f64::total_cmp);
    let (count, any) = (values.len() as f64, !values.is_empty());
    // Summing differences from the middle value makes the mean of equal values exact.
    let base = values.get(values.len() / 2).copied().filter(|middle| middle.is_finite()).unwrap_or(0.0);
    let mean = base + values.iter().map(|x| x - base).sum::<f64>() / count;
    let deviation = (values.iter().map(|x| (x - mean) * (x - mean)).sum::<f64>() / (count - 1.0)).sqrt();
    let quantiles = quantiles.iter().map(|&share| any.then(|| crate::study::quantile(&values, share)).into());
    [values.len().into(), any.then_some(mean).into(), (count > 1.0).then_some(deviation).into()]
        .into_iter()
        .chain(quantiles)
        .collect()
}

pub(super) struct Tables<'a, R> {
    shape: &'a Shape,
    runs: R,
    others: [Option<R>; 3],
    /// The replicates that have come so far for the current set of parameter values.
    group: Vec<Entry>,
    tally: RunCounts,
}

impl<'a, R: Rows> Tables<'a, R> {
    pub(super) fn new(shape: &'a Shape, runs: R, others: [Option<R>; 3]) -> Self {
        Self { shape, runs, others, group: Vec::new(), tally: RunCounts::default() }
    }

    pub(super) fn push(&mut self, entry: Entry) -> Result {
        let shape = self.shape;
        if self.group.first().is_some_and(|first| first.run / shape.replicates != entry.run / shape.replicates) {
            self.sum_up()?;
        }
        self.runs.push(&shape.row(&entry))?;
        match &entry.outcome {
            Outcome::Done(done) => {
                self.tally.done += 1;
                if let [_, Some(series), _] = &mut self.others {
                    let lead = shape.lead(&entry);
                    done.series
                        .chunks(shape.variables.len() + 1)
                        .try_for_each(|row| series.push(&[&lead, row].concat()))?;
                }
            }
            Outcome::Failed(why) | Outcome::TimedOut(why) => {
                *(if matches!(entry.outcome, Outcome::Failed(_)) {
                    &mut self.tally.failed
                } else {
                    &mut self.tally.timed_out
                }) += 1;
                self.tally.first_trouble.get_or_insert_with(|| (entry.run, why.clone()));
            }
        }
        self.group.extend((self.others[0].is_some() || self.others[2].is_some()).then_some(entry));
        Ok(())
    }

    fn sum_up(&mut self) -> Result {
        let (group, Shape { variables, quantiles, .. }) = (std::mem::take(&mut self.group), self.shape);
        let Some(Entry { cells, .. }) = group.first() else { return Ok(()) };
        let done: Vec<_> = group
            .iter()
            .filter_map(|entry| if let Outcome::Done(done) = &entry.outcome { Some(done) } else { None })
            .collect();
        if let [Some(summary), ..] = &mut self.others {
            for (k, (variable, reducer)) in self.shape.reduced().enumerate() {
                let numbers = statistics(done.iter().map(|done| &done.reduced[k]), quantiles);
                summary.push(&[&cells[..], &[variable.name.as_str().into(), reducer.into()], &numbers].concat())?;
            }
        }
        let [.., Some(bands)] = &mut self.others else { return Ok(()) };
        let runs: Vec<Vec<_>> = done.iter().map(|done| done.series.chunks(variables.len() + 1).collect()).collect();
        let longest = runs.iter().zip(&done).max_by(|(_, a), (_, b)| a.time.total_cmp(&b.time));
        let own: Vec<_> = longest.into_iter().flat_map(|(rows, _)| rows).map(|row| time(row)).collect();
        for (k, variable) in variables.iter().enumerate() {
            for &at in self.shape.times.as_ref().unwrap_or(&own) {
                // A run that has ended keeps its last value. Dropping it would bias the bands toward the runs that last
                // longer.
                let held = runs.iter().zip(&done).filter_map(|(rows, done)| match at >= done.time {
                    true => done.last.get(k),
                    false => rows[..rows.partition_point(|row| time(row) <= at + 1e-12 * at.abs())]
                        .last()
                        .map(|row| &row[k + 1]),
                });
                bands.push(
                    &[&cells[..], &[variable.name.as_str().into(), at.into()], &statistics(held, quantiles)].concat(),
                )?;
            }
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<(R, [Option<R>; 3], RunCounts)> {
        self.sum_up().map(|()| (self.runs, self.others, self.tally))
    }
}

fn time(row: &[Value]) -> f64 {
    row[0].as_f64().unwrap_or(f64::NAN)
}
