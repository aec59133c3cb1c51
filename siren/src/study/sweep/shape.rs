//! What a sweep's tables are, and what columns they have.

use crate::Stored;
use crate::base::error::Result;
use crate::base::store::{Layout, Reader, Writer};
use crate::data::value::Form::{Double, Int, Text, Unsigned};
use crate::data::value::{Column, Form, Value};
use crate::study::Reducer;
use crate::study::measure::{Measured, Outcome};

/// The tables that any sweep's record calls its own, whether or not it writes them.
pub(super) const USUAL_TABLES: [&str; 3] = ["summary", "series", "bands"];

/// A table that goes beside the table of runs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Summary,
    Series,
    Bands,
    Strata,
    StrataSeries,
    Differences,
    Records(usize),
}

impl Side {
    pub(super) const NAMED: [(Self, &str); 6] = [
        (Self::Summary, "summary"),
        (Self::Series, "series"),
        (Self::Bands, "bands"),
        (Self::Strata, "strata"),
        (Self::StrataSeries, "strata_series"),
        (Self::Differences, "differences"),
    ];
}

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
    pub(super) extras: Extras,
}

/// The end of a [`Shape`], which a journal of version 1 lacks.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Extras {
    /// Each variable that has strata, with what a stratum counts as where it is absent.
    pub(super) strata: Vec<(String, Value)>,
    /// The name and the columns of each table of records.
    pub(super) records: Vec<(String, Vec<Column>)>,
    pub(super) baseline: Option<Baseline>,
    /// As for [`replicate_of`].
    pub(super) noise_block: Option<u64>,
}

impl Stored for Extras {
    fn layout(_: &mut Layout) {}

    fn store(&self, out: &mut Writer) {
        out.put(&self.strata);
        out.put(&self.records);
        out.put(&self.baseline);
        out.put(&self.noise_block);
    }

    fn load(from: &mut Reader<'_>) -> Result<Self> {
        let (strata, records, (baseline, noise_block)): (_, _, (Option<Baseline>, _)) =
            if from.is_empty() { Default::default() } else { from.take()? };
        Reader::expect(baseline.is_none_or(|it| it.index < it.count && it.stride.checked_mul(it.count) > Some(0)))?;
        Reader::expect(noise_block != Some(0)).map(|()| Self { strata, records, baseline, noise_block })
    }
}

/// A run's replicate, counted from the study's first. Each `noise_block` of runs has other replicates than the rest.
pub(super) fn replicate_of(run: u64, replicates: u64, noise_block: Option<u64>) -> u64 {
    noise_block.map_or(0, |block| (run / block).wrapping_mul(replicates)).wrapping_add(run % replicates)
}

/// Which points the others are compared with. A *point* is the number of a run, divided by the number of replicates.
#[derive(Clone, Copy, PartialEq, Stored)]
pub(super) struct Baseline {
    /// How many points apart the values of the baseline's factor are, how many it has, and which is the baseline.
    pub(super) stride: u64,
    pub(super) count: u64,
    pub(super) index: u64,
}

impl Baseline {
    /// The point that differs from `point` only in having the baseline's value.
    pub(super) fn of(self, point: u64) -> u64 {
        point - point / self.stride % self.count * self.stride + self.index * self.stride
    }

    /// The number of the run of consecutive points that holds `point` and its baseline.
    pub(super) fn block(self, point: u64) -> u64 {
        point / (self.stride * self.count)
    }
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
            let rows = done.series.len() / (self.variables.len() + 1);
            let Extras { strata, records, .. } = &self.extras;
            done.reduced.len() == self.reduced().count()
                && done.last.len() == self.variables.len()
                && done.series.len() == rows * (self.variables.len() + 1)
                && (done.strata.iter()).all(|it| {
                    it.variable < strata.len() && it.reduced.len() == self.reducers.len() && it.series.len() == rows
                })
                && done.records.iter().map(|table| &table.columns).eq(records.iter().map(|(_, columns)| columns))
        };
        entry.run < self.runs
            && entry.cells.len() == self.factors.len()
            && !matches!(&entry.outcome, Outcome::Done(done) if !whole(done))
    }

    /// Every table that can go beside the table of runs, with its name.
    pub(super) fn sides(&self) -> impl Iterator<Item = (Side, &str)> {
        let records = self.extras.records.iter().enumerate().map(|(k, (name, _))| (Side::Records(k), name.as_str()));
        Side::NAMED.into_iter().chain(records)
    }

    /// Whether a table is written as a file in this sweep.
    pub(super) fn wants(&self, side: Side) -> bool {
        match side {
            Side::Summary => self.replicates > 1,
            Side::Series => self.series,
            Side::Bands => self.series && self.replicates > 1,
            Side::Strata => !self.extras.strata.is_empty(),
            Side::StrataSeries => self.series && self.wants(Side::Strata),
            Side::Differences => self.extras.baseline.is_some(),
            Side::Records(_) => true,
        }
    }

    /// The names of the tables that the sweep's record calls its own.
    pub(super) fn own_tables(&self) -> impl Iterator<Item = &str> {
        self.sides().filter(|&(side, name)| USUAL_TABLES.contains(&name) || self.wants(side)).map(|(_, name)| name)
    }

    pub(super) fn columns_of_runs(&self) -> Vec<Column> {
        let status =
            [("rep", Int), ("seed", Unsigned), ("status", Text), ("steps", Int), ("t", Double), ("digest", Text)];
        let reduced = self.reduced().map(|(variable, reducer)| reducer.column(variable)).collect();
        [named([("run", Int)]), self.factors.clone(), named(status), reduced, named([("error", Text)])].concat()
    }

    pub(super) fn columns(&self, side: Side) -> Vec<Column> {
        let lead = [named([("run", Int)]), self.factors.clone(), named([("rep", Int)])].concat();
        let mut quantity = named([("variable", Text)]);
        quantity.extend(self.wants(Side::Strata).then(|| Column::new("stratum", Text)));
        let mut statistics = named([("runs", Int), ("mean", Double), ("sd", Double)]);
        statistics.extend(self.quantiles.iter().map(|quantile| Column::new(format!("q{quantile}"), Double)));
        let (factors, time, reducer) = (self.factors.clone(), named([("t", Double)]), named([("reducer", Text)]));
        match side {
            Side::Summary => [factors, quantity, reducer, statistics].concat(),
            Side::Series => [lead, time, self.variables.clone()].concat(),
            Side::Bands => [factors, quantity, time, statistics].concat(),
            Side::Strata => [lead, quantity, reducer, named([("value", Double)])].concat(),
            Side::StrataSeries => [lead, quantity, time, named([("value", Double)])].concat(),
            Side::Differences => {
                let estimate = [("pairs", Int), ("mean", Double), ("sd", Double), ("low", Double), ("high", Double)];
                [factors, quantity, reducer, named(estimate)].concat()
            }
            Side::Records(k) => [lead, self.extras.records[k].1.clone()].concat(),
        }
    }

    /// The cells with which each of a run's rows starts.
    pub(super) fn lead(&self, Entry { run, cells, .. }: &Entry) -> Vec<Value> {
        [
            &[(*run).into()],
            &cells[..],
            &[self.first_replicate.wrapping_add(replicate_of(*run, self.replicates, self.extras.noise_block)).into()],
        ]
        .concat()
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
