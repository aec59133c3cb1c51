//! Reducing one run of a study to a few numbers.

use std::sync::Arc;
use std::time::Duration;

use web_time::Instant;

use super::Study;
use super::stratified::{StrataPaths, StratumResult};
use super::supervisor::timed_out;
use crate::Choice;
use crate::base::error::{Error, ErrorKind, Result, guarded};
use crate::base::store::{Layout, Reader, Stored, Writer, stored};
use crate::data::value::{Column, Form, Role, Table, Value};
use crate::run::{Integrator, Located, PathSummary, Problem, Run, Save, SaveAt, SavedRecords};

/// A way to sum up a variable over one run as one number.
///
/// A reducer sees every step of a model, and the whole path of an equation, whichever rows the run saves.
///
/// ```
/// # use siren::prelude::*;
/// # #[component]
/// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
/// # impl Model for Savings {
/// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
/// # }
/// # let study = Study::new(Savings::default(), 3);
/// // `total` goes 0, 1, 2, 3.
/// let swept = study.sweep(&Sweep::default().reduce([Reducer::Peak, Reducer::Mean]))?;
/// assert_eq!(swept.runs.column::<f64>("total.peak")?, [3.0]);
/// assert_eq!(swept.runs.column::<f64>("total.mean")?, [1.5]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Choice)]
#[non_exhaustive]
pub enum Reducer {
    /// The variable's value at the end of the run.
    Final,
    /// The variable's largest value.
    Peak,
    /// The time at which the variable first had its largest value.
    PeakTime,
    /// The variable's mean over time. A model's variable is interpolated linearly from one step to the next.
    Mean,
}

impl Reducer {
    pub(super) fn column(self, variable: &Column) -> Column {
        match self {
            Self::Final => variable.clone(),
            Self::Peak => Column::new(format!("{}.peak", variable.name), variable.form),
            _ => Column::new(format!("{}.{}", variable.name, Value::from(self)), Form::Double),
        }
    }

    pub(super) fn of(self, path: &PathSummary, last: &Value) -> Value {
        match self {
            Self::Final => last.clone(),
            Self::Peak => path.peak.as_ref().map_or(Value::Missing, |(peak, _)| peak.clone()),
            Self::PeakTime => path.peak.as_ref().map(|&(_, time)| time).into(),
            Self::Mean => path.mean().or(last.as_number()).into(),
        }
    }
}

/// Runs a problem to its end, or until `limit` of wall-clock time has passed. `watch` is called at the start and after
/// every sync, and `close` gets the run if it started.
pub(super) fn drive(
    problem: Problem,
    run: &Run,
    limit: Option<Duration>,
    mut watch: impl FnMut(&Integrator) -> Result,
    close: impl FnOnce(Integrator),
) -> Result {
    let started = Instant::now();
    let outcome = guarded(|| {
        let mut run = run.init(problem)?;
        // A state that starts as NaN is not an error: the model gives NaN a meaning, such as "not yet".
        let blank = run.nan_states();
        let step_through = || {
            watch(&run)?;
            while run.step()? {
                watch(&run)?;
                limit.filter(|&limit| started.elapsed() > limit).map_or(Ok(()), |limit| Err(timed_out(limit)))?;
            }
            let lost = run.nan_states().into_iter().find(|state| !blank.contains(state));
            lost.map_or_else(|| watch(&run), |state| Err(Error::new(format!("the state `{state}` has become NaN"))))
        };
        let outcome = guarded(step_through);
        close(run);
        outcome
    });
    // If the run was cancelled, report the cancellation, whatever error the model turned it into.
    outcome.or_else(|error| crate::base::cancel::check().and(Err(error)))
}

/// The results of a run that reached its end.
pub(super) struct Measured {
    pub(super) steps: u64,
    pub(super) time: f64,
    pub(super) digest: u64,
    /// The result of each reducer for each variable, with the reducer changing fastest.
    pub(super) reduced: Vec<Value>,
    /// Each variable's value at the end of the run.
    pub(super) last: Vec<Value>,
    /// The saved rows, one after another. Each has the time and then each variable.
    pub(super) series: Vec<Value>,
    pub(super) strata: Vec<StratumResult>,
    pub(super) records: Vec<Table>,
}

stored!("Measured" for Measured { steps, time, digest, reduced, last, series } with { strata: Vec::new(), records: Vec::new() });

pub(super) enum Outcome {
    Done(Measured),
    Failed(String),
    TimedOut(String),
}

/// A run with strata or records has a tag of its own, so that any other is stored as a journal of version 1 has it.
impl Stored for Outcome {
    fn layout(_: &mut Layout) {}

    fn store(&self, out: &mut Writer) {
        match self {
            Self::Done(done) => {
                let is_plain = done.strata.is_empty() && done.records.is_empty();
                out.put(&if is_plain { 0_u32 } else { 3 });
                out.put(done);
                if !is_plain {
                    out.put(&done.strata);
                    out.put(&done.records);
                }
            }
            Self::Failed(why) => out.put(&(1_u32, why.clone())),
            Self::TimedOut(why) => out.put(&(2_u32, why.clone())),
        }
    }

    fn load(from: &mut Reader<'_>) -> Result<Self> {
        match from.take::<u32>()? {
            0 => from.take().map(Self::Done),
            1 => from.take().map(Self::Failed),
            2 => from.take().map(Self::TimedOut),
            3 => from.take().map(|(done, strata, records)| Self::Done(Measured { strata, records, ..done })),
            _ => Err(Reader::invalid_data()),
        }
    }
}

impl Outcome {
    /// Whether this outcome has the same results as `earlier`, to the bit, or both runs failed.
    pub(super) fn repeats(&self, earlier: &Self) -> Result<bool> {
        Ok(match (self, earlier) {
            (Self::Done(_), Self::Done(_)) => Writer::whole(self)? == Writer::whole(earlier)?,
            _ => matches!((self, earlier), (Self::Failed(_), Self::Failed(_))),
        })
    }
}

fn not_a_number(name: impl std::fmt::Display) -> Error {
    Error::usage(format!(
        "only numbers can be compared across runs, and `{name}` is not one; name one item, as in `x[0]`, or add an `#[output]` that sums it up"
    ))
}

/// The numbers that are taken from each run.
pub(super) struct Measure {
    variables: Vec<Located>,
    pub(super) columns: Vec<Column>,
    /// The variables that have a value for each stratum.
    stratified: Vec<Located>,
    /// The records that the study names in `save`.
    pub(super) records: Vec<SavedRecords>,
    pub(super) reducers: Vec<Reducer>,
    /// Whether the saved rows are kept too.
    pub(super) series: bool,
}

impl Measure {
    /// Measures the variables that the study names in `save`, or else each state and output that is a number or a short
    /// list of numbers.
    pub(super) fn new(Study { problem, run, .. }: &Study, reducers: &[Reducer]) -> Result<Arc<Self>> {
        let mut variables = run.save.locate(&problem.plan)?;
        let has_strata = |found: &Located| found.ty().of_each_stratum().is_some();
        let is_number =
            |found: &Located| has_strata(found) || found.columns().iter().all(|column| column.form != Form::Text);
        let mut records = Vec::new();
        if let Save::Only(_) = run.save {
            records = run.save.records(&run.save_at, &problem.plan)?;
            variables.iter().find(|found| !is_number(found)).map_or(Ok(()), |found| Err(not_a_number(&found.name)))?;
        } else {
            let is_result = |found: &Located| matches!(found.declaration.role, Role::State | Role::Output);
            variables.retain(|found| is_result(found) && is_number(found) && !found.declaration.is_special());
        }
        let stratified = variables.extract_if(.., |found| has_strata(found)).collect();
        let mut unique: Vec<_> =
            reducers.iter().enumerate().filter(|&(k, it)| !reducers[..k].contains(it)).map(|(_, &it)| it).collect();
        unique.extend(reducers.is_empty().then_some(Reducer::Final));
        let (columns, series) = (
            variables.iter().flat_map(Located::columns).collect(),
            !matches!(run.save_at, SaveAt::Syncs | SaveAt::Never),
        );
        Ok(Arc::new(Self { variables, columns, stratified, records, reducers: unique, series }))
    }

    /// Like [`new`](Self::new), for a study that takes neither strata nor records.
    pub(super) fn of_numbers(study: &Study, reducers: &[Reducer]) -> Result<Arc<Self>> {
        let measure = Self::new(study, reducers)?;
        let mut others = measure.stratified.iter().map(|it| &it.name).chain(measure.records.iter().map(|it| &it.name));
        match others.next().filter(|_| matches!(study.run.save, Save::Only(_))) {
            Some(name) => Err(not_a_number(name)),
            None => Ok(Arc::clone(&measure)),
        }
    }

    /// The name of each variable that has strata, and what a stratum counts as where it is absent.
    pub(super) fn strata(&self) -> impl Iterator<Item = (String, Value)> {
        self.stratified
            .iter()
            .filter_map(|found| Some((found.name.to_string(), found.ty().of_each_stratum()?.absent())))
    }

    fn read(&self, run: &Integrator, row: &mut Vec<Value>) {
        row.clear();
        self.variables
            .iter()
            .for_each(|found| Column::fill(&run.read(found).unwrap_or(Value::Missing), found.ty(), row));
    }

    /// Refines the summaries of an equation's variables, made at the syncs, with the whole path that its solver traced.
    fn prefer_traced(&self, run: &Integrator, mut paths: &mut [PathSummary]) {
        for found in &self.variables {
            let own = paths.split_off_mut(..found.columns().len()).unwrap_or_default();
            own.iter_mut().zip(run.traced(found).unwrap_or_default()).for_each(|(path, traced)| path.refine(traced));
        }
    }

    pub(super) fn take(self: &Arc<Self>, study: &Study, problem: Problem, run: Run) -> Outcome {
        let (measure, limit) = (Arc::clone(self), study.time_limit);
        match study.run_in_parallel(move || measure.follow(problem, run, limit)) {
            Ok(measured) => Outcome::Done(measured),
            Err(error) if error.kind() == ErrorKind::TimedOut => Outcome::TimedOut(error.to_string()),
            Err(error) => Outcome::Failed(error.to_string()),
        }
    }

    fn follow(&self, problem: Problem, run: Run, limit: Option<Duration>) -> Result<Measured> {
        let saved = self.variables.iter().chain(&self.stratified).filter(|_| self.series).map(|found| &found.name);
        let run = run.save(Vec::from_iter(saved.chain(self.records.iter().map(|kept| &kept.name))));
        let run = if self.series { run } else { run.save_at(SaveAt::Never) };
        let mut strata = Vec::from_iter(self.strata().map(|(_, absent)| StrataPaths::new(absent)));
        let (mut paths, mut row) = (vec![PathSummary::default(); self.columns.len()], Vec::new());
        let (follows, mut measured) = (self.reducers != [Reducer::Final], None);
        let run = Run { traced: if follows { self.variables.clone() } else { Vec::new() }, ..run };
        let watch = |run: &Integrator| {
            if follows || !run.is_running() {
                self.read(run, &mut row);
                paths.iter_mut().zip(&row).for_each(|(path, value)| path.see(run.time(), value));
                for (paths, found) in strata.iter_mut().zip(&self.stratified) {
                    paths.see(run.time(), &run.read(found).unwrap_or(Value::Missing));
                }
            }
            if follows && !run.is_running() {
                self.prefer_traced(run, &mut paths);
            }
            Ok(())
        };
        let close = |run: Integrator| {
            let (solution, mut series) = (run.solution(), Vec::new());
            for (k, &time) in solution.times().iter().enumerate() {
                series.push(time.into());
                self.variables
                    .iter()
                    .zip(&solution.columns)
                    .for_each(|(found, column)| column.fill(k, found.ty(), &mut series));
            }
            let saved_strata = solution.columns.get(self.variables.len()..).unwrap_or_default().to_vec();
            let done = Measured {
                steps: run.steps(),
                time: run.time(),
                digest: run.digest(),
                reduced: Vec::new(),
                last: Vec::new(),
                series,
                strata: Vec::new(),
                records: solution.records.iter().map(|kept| kept.table.clone()).collect(),
            };
            measured = Some((done, saved_strata));
        };
        let (measured, saved_strata) =
            drive(problem, &run, limit, watch, close).map(|()| measured.expect("a run that ends has started"))?;
        let each = |(path, last)| self.reducers.iter().map(move |reducer| reducer.of(path, last));
        let strata =
            strata.into_iter().enumerate().flat_map(|(k, paths)| paths.finish(k, &self.reducers, saved_strata.get(k)));
        Ok(Measured {
            reduced: paths.iter().zip(&row).flat_map(each).collect(),
            last: row,
            strata: strata.collect(),
            ..measured
        })
    }
}
