//! Carrying out a sweep, in memory or on the disk.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::design::Design;
use super::disk::{JournalPosition, check_vacant};
use super::shape::{Entry, Extras, Shape, Side};
use super::tables::{Sides, Tables};
use super::{Figure, RunCounts, Sweep, Swept};
use crate::base::error::{Error, Result};
use crate::data::files::{Output, TableWriter};
use crate::data::value::{Form, Rows, Table};
use crate::study::bar::Bar;
use crate::study::journal::Journal;
use crate::study::measure::{Measure, Outcome};
use crate::study::results::{JOURNAL, Results};
use crate::study::workers::WorkerPool;
use crate::study::{Order, Study};

const MOST_TIMES: usize = 1_000_000;

/// A sweep that has passed its checks.
struct Plan<'a> {
    study: &'a Study,
    design: Design<'a>,
    measure: Arc<Measure>,
    shape: Shape,
    shard: [u64; 2],
    figure: Option<Figure>,
}

/// What a table of records is called: by its own name, unless another table has that too.
fn table_name(kept: &crate::run::SavedRecords, measure: &Measure) -> String {
    let own = kept.name.variable();
    let others = Side::NAMED.into_iter().map(|(_, name)| name).chain([JOURNAL]);
    let names = measure.records.iter().map(|other| other.name.variable()).chain(others);
    if names.filter(|&name| name == own).count() == 1 { own.to_owned() } else { kept.name.to_string() }
}

impl<'a> Plan<'a> {
    fn new(study: &'a Study, sweep: &Sweep) -> Result<Self> {
        let (shard, quantiles) =
            (sweep.shard.unwrap_or([0, 1]), crate::study::statistics::checked_quantiles(sweep.quantiles.clone())?);
        if shard[0] > shard[1] || shard[1] == 0 {
            return Err(Error::usage(format!("there is no shard {} of {}", shard[0], shard[1])));
        }
        if let Some(figure) = &sweep.figure {
            (figure.check)(&figure.output)?;
            if shard[1] > 1 {
                return Err(Error::usage("a shard has only some of the runs, so it cannot be plotted"));
            }
        }
        let (design, measure) = (Design::new(study, sweep)?, Measure::new(study, &sweep.reducers)?);
        let (seed, first_replicate) = study.run.source(&study.problem);
        let times: Option<Vec<_>> =
            study.run.save_times(&study.problem)?.map(|times| times.take(MOST_TIMES + 1).collect());
        if times.as_ref().is_some_and(|times| times.len() > MOST_TIMES) {
            return Err(Error::usage(format!("a sweep saves at most {MOST_TIMES} rows of each run")));
        }
        let extras = Extras {
            strata: measure.strata().collect(),
            records: measure
                .records
                .iter()
                .map(|kept| (table_name(kept, &measure), kept.table.columns.clone()))
                .collect(),
            baseline: sweep.baseline.as_deref().map(|text| design.baseline(text)).transpose()?,
            noise_block: design.noise_block,
        };
        let mut shape = Shape {
            record: String::new(),
            identity: design.identity(),
            seed,
            first_replicate,
            replicates: study.replicates,
            runs: design.runs,
            factors: design.columns(),
            variables: measure.columns.clone(),
            reducers: measure.reducers.clone(),
            quantiles,
            series: measure.series,
            times,
            extras,
        };
        let tables: Vec<_> = shape.own_tables().chain([JOURNAL]).map(String::from).collect();
        shape.record = study.record(&tables) + &sweep.record(&design.factors);
        Ok(Self { study, design, measure, shape, shard, figure: sweep.figure.clone() })
    }

    /// Adds to the study's inputs the files that the sweep's values name.
    fn with_inputs(self) -> Result<Self> {
        self.design.texts().try_for_each(|name| self.study.supervisor.inputs.add_named(name))?;
        Ok(self)
    }

    /// The numbers of this shard's runs. Each shard takes every `count`th run, so that slow parts of the design are
    /// shared too.
    fn runs(&self) -> impl Iterator<Item = u64> + Clone + Send + use<> {
        let [index, count] = self.shard;
        (index % count..self.shape.runs).step_by(count.try_into().unwrap_or(usize::MAX))
    }

    fn work(&self, &run: &u64) -> Outcome {
        match self.design.prepare(run) {
            Ok((problem, run)) => self.measure.take(self.study, problem, run),
            Err(error) => Outcome::Failed(error.to_string()),
        }
    }

    fn share(
        &self,
        workers: &mut WorkerPool<'_, u64, Outcome>,
        runs: impl Iterator<Item = u64> + Clone + Send,
        mut done: impl FnMut(Entry) -> Result + Send,
    ) -> Result {
        let (bar, mut troubled) = (Bar::new(self.study, runs.clone().count() as u64), 0);
        let Shape { factors, variables, reducers, .. } = &self.shape;
        let across = factors.iter().position(|factor| factor.form != Form::Text);
        if let Some((variable, reducer)) = variables.first().zip(reducers.first()) {
            bar.label(across.map_or("run", |k| &factors[k].name), &reducer.column(variable).name);
        }
        workers.share(runs, |run, outcome| {
            let cells = self.design.cells(run);
            if let Outcome::Done(measured) = &outcome {
                let x = across.map_or(Some(run as f64), |k| cells[k].as_number());
                x.zip(measured.reduced.first().and_then(|y| y.as_number()))
                    .into_iter()
                    .for_each(|(x, y)| bar.plot(x, y));
            } else if let Outcome::Failed(reason) | Outcome::TimedOut(reason) = &outcome {
                // A run that was cancelled with the study has not failed, and is still to be done.
                self.study.supervisor.check()?;
                troubled += 1;
                bar.fail(troubled, run, reason);
            }
            done(Entry { run, cells, outcome }).and_then(|()| bar.advance())
        })
    }

    /// Does the runs, and adds them to `tables` in order. With no journal, a run that ends early waits in memory for
    /// the runs before it.
    fn share_in_order<R: Rows + Send>(
        &self,
        workers: &mut WorkerPool<'_, u64, Outcome>,
        tables: &mut Tables<'_, R>,
    ) -> Result {
        let (mut early, mut expected) = (BTreeMap::new(), self.runs().peekable());
        self.share(workers, self.runs(), |entry| {
            early.insert(entry.run, entry);
            while let Some(entry) = expected.next_if(|run| early.contains_key(run)).and_then(|run| early.remove(&run)) {
                tables.push(entry)?;
            }
            Ok(())
        })
    }

    /// Takes over the journal of an earlier release, if every run that it has finished comes out the same again.
    fn adopt(
        &self,
        workers: &mut WorkerPool<'_, u64, Outcome>,
        journal: &mut Journal<Shape>,
        spots: &[JournalPosition],
    ) -> Result {
        workers.share((0..self.shape.runs).filter(|&run| spots[run as usize].is_settled()), |run, outcome| {
            self.study.supervisor.check()?;
            if outcome.repeats(&journal.get(spots[run as usize].start())?.outcome)? {
                return Ok(());
            }
            Err(Error::usage(format!(
                "an earlier release of Siren began it, and run {run} no longer gives the same results; keep those with `merge \
                 --partial`, or start again with --force"
            )))
        })?;
        journal.renew()
    }

    /// Checks that a journal is of this sweep, and fills `spots` with the position of each run that it has.
    fn resume(
        &self,
        workers: &mut WorkerPool<'_, u64, Outcome>,
        journal: &mut Journal<Shape>,
        spots: &mut [JournalPosition],
    ) -> Result {
        journal.head.check_same(&self.shape)?;
        journal.scan(|entry, start| {
            spots[entry.run as usize] = JournalPosition::new(start, &entry);
            Ok(())
        })?;
        journal.check_inputs(&self.study.supervisor.inputs)?;
        if journal.is_old { self.adopt(workers, journal, spots) } else { Ok(()) }
    }

    fn share_on_disk(&self, workers: &mut WorkerPool<'_, u64, Outcome>, output: &Output) -> Result<RunCounts> {
        let (path, all, inputs) = (output.beside(JOURNAL), self.shard[1] == 1, &self.study.supervisor.inputs);
        let beside = [self.shape.paths(output, all), vec![path.clone()]].concat();
        let figure = Vec::from_iter(self.figure.iter().map(|figure| figure.output.path.clone()));
        let results = Results::claim(inputs, Some(output), beside, figure)?;
        let mut spots = vec![JournalPosition::default(); self.shape.runs as usize];
        let mut journal = if output.resume && path.exists() {
            let mut journal = Journal::reopen(&results.claim, &path)?;
            let resumed = self.resume(workers, &mut journal, &mut spots);
            resumed.map_err(|error| error.within(format!("cannot resume `{}`", output.path.display())))?;
            results.resume_files().and_then(|()| journal.cut()).map(|()| journal)?
        } else {
            self.figure.iter().try_for_each(|figure| figure.output.check_vacant([]))?;
            check_vacant(&results, output, &self.shape).and_then(|()| self.design.check_influence())?;
            results.replace(&[]).and_then(|()| Journal::create(&results.claim, &path, &self.shape))?
        };
        results.save_record(&self.shape.record, false, inputs.fingerprints(0))?;
        self.study.supervisor.advise(|| "to go on, pass --resume (`Output::resume`)".to_owned());

        // Until the end, a CSV file has the runs in the order that they ended.
        let columns = self.shape.columns_of_runs();
        let mut preview =
            (!output.is_parquet()).then(|| TableWriter::growing(&results.claim, output, &columns)).transpose()?;
        let mut show = |entry: &Entry| {
            preview.iter_mut().try_for_each(|file| file.push(&self.shape.row(entry)).and_then(|()| file.flush()))
        };
        let settled: Vec<_> = spots.iter().map(|spot| spot.is_settled()).collect();
        spots.iter().filter(|spot| spot.is_settled()).try_for_each(|spot| show(&journal.get(spot.start())?))?;
        let shared = self.share(workers, self.runs().filter(|&run| !settled[run as usize]), |entry| {
            spots[entry.run as usize] = JournalPosition::new(journal.append(&entry, inputs)?, &entry);
            show(&entry)
        });
        drop(preview);
        let entries = spots.into_iter().filter(|spot| spot.is_there()).map(|spot| journal.get(spot.start()));
        let tally = shared.and_then(|()| self.shape.write(&results.claim, output, all, self.figure.as_ref(), entries));
        let recorded = results.save_record(&self.shape.record, tally.is_ok(), inputs.fingerprints(0));
        let reused = settled.iter().filter(|&&settled| settled).count() as u64;
        tally.and_then(|tally| recorded.map(|()| RunCounts { reused, ..tally }))
    }
}

impl Study {
    /// Carries out a sweep, and keeps its tables in memory. A run that fails is recorded, and the rest go on.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// let study = Study::new(Savings::default(), 3).replicates(2);
    /// let swept = study.sweep(&Sweep::default().vary("deposit", [1.0, 5.0]))?;
    /// assert_eq!(swept.runs.len(), 4);
    /// assert_eq!(swept.summary.column::<f64>("mean")?, [3.0, 15.0]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// Before any run, if a name or a value is wrong or there would be over ten million runs.
    pub fn sweep(&self, sweep: &Sweep) -> Result<Swept> {
        let study = &*self.fail_on_all_ranks(self.supervised(Order::Together, false))?;
        let plan = study.fail_on_all_ranks(Plan::new(study, sweep).and_then(Plan::with_inputs))?;
        study.lead(&|run| plan.work(run), |workers| {
            let (shape, claim) = (&plan.shape, plan.figure.as_ref().map(|figure| figure.output.claim()).transpose()?);
            plan.design.check_influence()?;
            let kept = shape.sides().map(|(side, _)| (side, Table::new(shape.columns(side)))).collect();
            let mut tables =
                Tables::new(shape, Table::new(shape.columns_of_runs()), Sides { written: Vec::new(), kept });
            // A host that stops the sweep knows that it has, and gets the runs until then.
            let is_stopped_by_host = || study.cancel.as_ref().is_some_and(|cancel| cancel.is_interrupted());
            plan.share_in_order(workers, &mut tables)
                .or_else(|error| is_stopped_by_host().then_some(()).ok_or(error))?;
            let (runs, Sides { mut kept, .. }, tally) = tables.finish()?;
            for (figure, claim) in plan.figure.iter().zip(&claim) {
                let mut drawn = kept.iter().filter(|(side, _)| *side == shape.drawn());
                drawn.try_for_each(|(_, table)| (figure.draw)(table, shape.factors.len(), claim, &figure.output))?;
            }
            let records = kept.split_off(Side::NAMED.len()).into_iter().zip(&shape.extras.records);
            let records = records.map(|((_, table), (name, _))| (name.clone(), table)).collect();
            let [summary, series, bands, strata, strata_series, differences] =
                std::array::from_fn(|k| std::mem::take(&mut kept[k].1));
            Ok(Swept { runs, summary, series, bands, tally, strata, strata_series, differences, records })
        })
    }

    /// Like [`sweep`](Self::sweep), but writes the tables to files. Each run is on the disk as soon as it ends, so that
    /// a sweep that is killed can be [resumed](Output::resume).
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// # let study = Study::new(Savings::default(), 3);
    /// let sweep = Sweep::default().vary("deposit", [1.0, 5.0]);
    /// assert_eq!(study.write_sweep(&sweep, "runs.csv")?.done, 2);
    /// assert_eq!(study.write_sweep(&sweep, siren::Output::new("runs.csv").resume())?.reused, 2);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// As for `sweep`, and if a file exists, is in use, is of another sweep or cannot be written, or an input has
    /// changed.
    pub fn write_sweep(&self, sweep: &Sweep, output: impl Into<Output>) -> Result<RunCounts> {
        let (study, output) = (&*self.fail_on_all_ranks(self.supervised(Order::Together, true))?, output.into());
        let plan = study.fail_on_all_ranks(Plan::new(study, sweep).and_then(Plan::with_inputs))?;
        study.lead(&|run| plan.work(run), |workers| {
            if !output.is_stream() {
                return plan.share_on_disk(workers, &output);
            } else if plan.figure.is_some()
                || plan.shape.wants(Side::Differences)
                || !plan.shape.extras.records.is_empty()
            {
                return Err(Error::usage(
                    "a pipe takes only the table of runs; for a figure, differences or records, write to a file",
                ));
            }
            let claim =
                output.check_format().and_then(|()| plan.design.check_influence()).and_then(|()| output.claim())?;
            let runs = TableWriter::growing(&claim, &output, &plan.shape.columns_of_runs())?;
            let mut tables = Tables::new(&plan.shape, runs, Sides { written: Vec::new(), kept: Vec::new() });
            plan.share_in_order(workers, &mut tables)?;
            tables.finish().and_then(|(runs, _, tally)| runs.finish().map(|()| tally))
        })
    }

    /// Checks a sweep without running it, and says what it would do.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// # let study = Study::new(Savings::default(), 3);
    /// let plan = study.replicates(10).plan(&Sweep::default().vary("deposit", [1.0, 5.0]))?;
    /// assert!(plan.starts_with("20 runs"));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`sweep`](Self::sweep).
    pub fn plan(&self, sweep: &Sweep) -> Result<String> {
        let plan = Plan::new(self, sweep)?;
        let Shape { runs, replicates, seed, variables, reducers, .. } = &plan.shape;
        let mut lines = vec![format!("{runs} run{} from seed {seed}", if *runs == 1 { "" } else { "s" })];
        lines.extend(
            sweep.shard.map(|[index, count]| format!("shard {index}/{count}: {} of them", plan.runs().count())),
        );
        lines.extend(plan.design.describe().chain([format!("replicates: {replicates}")]));
        let measured =
            variables.iter().flat_map(|variable| reducers.iter().map(|reducer| reducer.column(variable).name));
        let measured = measured.chain(plan.shape.extras.strata.iter().map(|(name, _)| format!("{name} by stratum")));
        lines.push(format!("measured: {}", measured.collect::<Vec<_>>().join(", ")));
        let beside = plan.shape.sides().filter(|&(side, _)| plan.shape.wants(side)).map(|(_, name)| name);
        lines.push(format!("tables: {}", std::iter::once("runs").chain(beside).collect::<Vec<_>>().join(", ")));
        Ok(lines.join("\n  "))
    }

    /// The seed of the sweep that was begun at an output.
    #[cfg(feature = "cli")]
    pub(crate) fn seed_of_sweep(output: &Output) -> Option<u64> {
        Journal::<Shape>::open(&output.beside(JOURNAL)).ok().map(|journal| journal.head.seed)
    }
}
