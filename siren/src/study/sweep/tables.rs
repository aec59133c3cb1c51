//! The tables of a sweep, made from its runs in order.

use indexmap::IndexMap;

use super::RunCounts;
use super::shape::{Entry, Shape, Side};
use crate::base::error::Result;
use crate::data::value::{Category, Rows, Table, Value};
use crate::study::Reducer;
use crate::study::measure::{Measured, Outcome};
use crate::study::statistics::{describe, estimate, number};
use crate::study::stratified::StratumResult;

/// One number that every run has: a variable, or one stratum of a variable.
#[derive(Clone, Copy)]
enum Quantity {
    Variable(usize),
    /// A variable's place among those with strata, a label, and where the first run that has that stratum keeps it.
    Stratum(usize, Category, usize),
}

impl Quantity {
    /// Every quantity that any of some runs has.
    fn all(shape: &Shape, runs: &[&Measured]) -> Vec<Self> {
        let mut strata = IndexMap::new();
        for (at, stratum) in runs.iter().flat_map(|done| done.strata.iter().enumerate()) {
            strata.entry((stratum.variable, stratum.label)).or_insert(at);
        }
        strata.sort_by_cached_key(|&(variable, _), _| variable);
        let strata = strata.into_iter().map(|((variable, label), at)| Self::Stratum(variable, label, at));
        (0..shape.variables.len()).map(Self::Variable).chain(strata).collect()
    }

    /// The cells that name the quantity.
    fn cells(self, shape: &Shape) -> Vec<Value> {
        match self {
            Self::Variable(k) => {
                let stratum = shape.wants(Side::Strata).then_some(Value::Missing);
                [shape.variables[k].name.as_str().into()].into_iter().chain(stratum).collect()
            }
            Self::Stratum(k, label, _) => vec![shape.extras.strata[k].0.as_str().into(), label.into()],
        }
    }

    fn course<'a>(self, shape: &'a Shape, done: &'a Measured) -> Course<'a> {
        match self {
            Self::Variable(k) => Course::Variable(shape, done, k),
            Self::Stratum(variable, label, usual) => {
                let mut candidates = done.strata.get(usual).into_iter().chain(&done.strata);
                let found = candidates.find(|it| (it.variable, it.label) == (variable, label));
                found.map_or(Course::Absent(shape, &shape.extras.strata[variable].1), Course::Stratum)
            }
        }
    }
}

/// What one run has of a quantity.
#[derive(Clone, Copy)]
enum Course<'a> {
    Variable(&'a Shape, &'a Measured, usize),
    Stratum(&'a StratumResult),
    /// The run never had the stratum, which counts as this.
    Absent(&'a Shape, &'a Value),
}

impl<'a> Course<'a> {
    fn reduced(self, reducer: usize) -> &'a Value {
        match self {
            Self::Variable(shape, done, k) => &done.reduced[k * shape.reducers.len() + reducer],
            Self::Stratum(stratum) => &stratum.reduced[reducer],
            Self::Absent(shape, _) if shape.reducers[reducer] == Reducer::PeakTime => &Value::Missing,
            Self::Absent(_, absent) => absent,
        }
    }

    /// The value in a saved row, or with `None` at the end.
    fn at(self, row: Option<usize>) -> &'a Value {
        match self {
            Self::Variable(shape, done, k) => {
                row.map_or(&done.last[k], |row| &done.series[row * (shape.variables.len() + 1) + k + 1])
            }
            Self::Stratum(stratum) => row.map_or(&stratum.last, |row| &stratum.series[row]),
            Self::Absent(_, absent) => absent,
        }
    }
}

fn finished(entries: &[Entry]) -> impl Iterator<Item = (u64, &Measured)> {
    entries
        .iter()
        .filter_map(|entry| if let Outcome::Done(done) = &entry.outcome { Some((entry.run, done)) } else { None })
}

fn times(shape: &Shape, done: &Measured) -> Vec<f64> {
    done.series.iter().step_by(shape.variables.len() + 1).map(|time| time.as_f64().unwrap_or(f64::NAN)).collect()
}

/// The tables that go beside the table of runs: some that are written out, and some that are kept in memory.
pub(super) struct Sides<R> {
    pub(super) written: Vec<(Side, R)>,
    pub(super) kept: Vec<(Side, Table)>,
}

impl<R: Rows> Sides<R> {
    fn has(&self, side: Side) -> bool {
        self.written.iter().any(|it| it.0 == side) || self.kept.iter().any(|it| it.0 == side)
    }

    fn push(&mut self, side: Side, parts: &[&[Value]]) -> Result {
        let written = self.written.iter_mut().filter(|it| it.0 == side).map(|it| &mut it.1 as &mut dyn Rows);
        let kept = self.kept.iter_mut().filter(|it| it.0 == side).map(|it| &mut it.1 as &mut dyn Rows);
        written.chain(kept).try_for_each(|table| table.push(&parts.concat()))
    }
}

pub(super) struct Tables<'a, R> {
    shape: &'a Shape,
    runs: R,
    sides: Sides<R>,
    /// The replicates that have come so far for the current point.
    group: Vec<Entry>,
    /// The earlier points of the current [block](super::shape::Baseline::block), each with its replicates.
    block: Vec<(u64, Vec<Entry>)>,
    tally: RunCounts,
}

impl<'a, R: Rows> Tables<'a, R> {
    pub(super) fn new(shape: &'a Shape, runs: R, sides: Sides<R>) -> Self {
        Self { shape, runs, sides, group: Vec::new(), block: Vec::new(), tally: RunCounts::default() }
    }

    pub(super) fn push(&mut self, mut entry: Entry) -> Result {
        let shape = self.shape;
        if self.group.first().is_some_and(|first| first.run / shape.replicates != entry.run / shape.replicates) {
            self.sum_up()?;
        }
        self.runs.push(&shape.row(&entry))?;
        let (lead, timed_out) = (shape.lead(&entry), matches!(entry.outcome, Outcome::TimedOut(_)));
        match &mut entry.outcome {
            Outcome::Done(done) => {
                self.tally.done += 1;
                self.push_rows(&lead, done)?;
                done.records = Vec::new();
            }
            Outcome::Failed(why) | Outcome::TimedOut(why) => {
                *(if timed_out { &mut self.tally.timed_out } else { &mut self.tally.failed }) += 1;
                self.tally.first_trouble.get_or_insert_with(|| (entry.run, why.clone()));
            }
        }
        let is_needed = [Side::Summary, Side::Bands, Side::Differences].into_iter().any(|side| self.sides.has(side));
        self.group.extend(is_needed.then_some(entry));
        Ok(())
    }

    /// Adds the rows that come from one run alone.
    fn push_rows(&mut self, lead: &[Value], done: &Measured) -> Result {
        let (shape, sides) = (self.shape, &mut self.sides);
        done.series.chunks(shape.variables.len() + 1).try_for_each(|row| sides.push(Side::Series, &[lead, row]))?;
        let times = if done.strata.is_empty() { Vec::new() } else { times(shape, done) };
        for stratum in &done.strata {
            let name = Quantity::Stratum(stratum.variable, stratum.label, 0).cells(shape);
            for (&reducer, value) in shape.reducers.iter().zip(&stratum.reduced) {
                sides.push(Side::Strata, &[lead, &name, &[reducer.into(), value.as_number().into()]])?;
            }
            for (&time, value) in times.iter().zip(&stratum.series) {
                sides.push(Side::StrataSeries, &[lead, &name, &[time.into(), value.as_number().into()]])?;
            }
        }
        let mut records = done.records.iter().enumerate();
        records.try_for_each(|(k, table)| table.rows().try_for_each(|row| sides.push(Side::Records(k), &[lead, &row])))
    }

    fn sum_up(&mut self) -> Result {
        let (mut group, shape) = (std::mem::take(&mut self.group), self.shape);
        let Some(Entry { cells, run, .. }) = group.first() else { return Ok(()) };
        let (point, done) = (run / shape.replicates, Vec::from_iter(finished(&group).map(|(_, done)| done)));
        let saved: Vec<_> = done.iter().map(|done| times(shape, done)).collect();
        let longest =
            saved.iter().zip(&done).max_by(|(_, a), (_, b)| a.time.total_cmp(&b.time)).map(|(times, _)| times);
        let band_times = shape.times.as_ref().or(longest).filter(|_| self.sides.has(Side::Bands));
        for quantity in Quantity::all(shape, &done) {
            let (name, courses) =
                (quantity.cells(shape), Vec::from_iter(done.iter().map(|it| quantity.course(shape, it))));
            for (k, &reducer) in shape.reducers.iter().enumerate() {
                let numbers = describe(courses.iter().map(|course| course.reduced(k)), &shape.quantiles);
                self.sides.push(Side::Summary, &[cells, &name, &[reducer.into()], &numbers])?;
            }
            for &at in band_times.into_iter().flatten() {
                // A run that has ended keeps its last value. Dropping it would bias the bands toward the runs that last
                // longer.
                let held = courses.iter().zip(&done).zip(&saved).filter_map(|((course, done), times)| {
                    let row = times.partition_point(|&time| time <= at + 1e-12 * at.abs()).checked_sub(1);
                    if at >= done.time { Some(course.at(None)) } else { row.map(|row| course.at(Some(row))) }
                });
                self.sides.push(Side::Bands, &[cells, &name, &[at.into()], &describe(held, &shape.quantiles)])?;
            }
        }
        let Some(baseline) = shape.extras.baseline.filter(|_| self.sides.has(Side::Differences)) else { return Ok(()) };
        if self.block.first().is_some_and(|&(first, _)| baseline.block(first) != baseline.block(point)) {
            self.compare()?;
        }
        for entry in &mut group {
            if let Outcome::Done(done) = &mut entry.outcome {
                done.strata
                    .iter_mut()
                    .map(|it| &mut it.series)
                    .chain([&mut done.series])
                    .for_each(|it| *it = Vec::new());
            }
        }
        self.block.push((point, group));
        Ok(())
    }

    /// Compares each point of the block with its baseline, replicate by replicate.
    fn compare(&mut self) -> Result {
        let (block, shape) = (std::mem::take(&mut self.block), self.shape);
        let Some(baseline) = shape.extras.baseline else { return Ok(()) };
        for (point, group) in block.iter().filter(|&&(point, _)| baseline.of(point) != point) {
            let Ok(at) = block.binary_search_by_key(&baseline.of(*point), |it| it.0) else { continue };
            let bases: IndexMap<_, _> =
                finished(&block[at].1).map(|(run, done)| (run % shape.replicates, done)).collect();
            let pairs: Vec<_> = finished(group)
                .filter_map(|(run, done)| Some([done, *bases.get(&(run % shape.replicates))?]))
                .collect();
            for quantity in Quantity::all(shape, pairs.as_flattened()) {
                for (k, &reducer) in shape.reducers.iter().enumerate() {
                    let of = |done| number(quantity.course(shape, done).reduced(k));
                    let numbers =
                        estimate(pairs.iter().filter_map(|&[own, base]| Some(of(own)? - of(base)?)).collect());
                    self.sides.push(
                        Side::Differences,
                        &[&group[0].cells, &quantity.cells(shape), &[reducer.into()], &numbers],
                    )?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<(R, Sides<R>, RunCounts)> {
        self.sum_up().and_then(|()| self.compare()).map(|()| (self.runs, self.sides, self.tally))
    }
}
