//! Carrying out a sweep, in memory or on the disk, and merging its shards.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::design::Design;
use super::journal::{self, Journal, Spot};
use super::tables::{Entry, OTHERS, Shape, Tables};
use super::{RunCounts, Sweep, Swept};
use crate::error::{Error, Result};
use crate::files::{Output, TableWriter};
use crate::study::bar::Bar;
use crate::study::crew::Crew;
use crate::study::measure::{Measure, Outcome};
use crate::study::{Study, config};
use crate::value::{Form, Rows, Table};

const MOST_TIMES: usize = 1_000_000;

/// A sweep that has passed its checks.
struct Plan<'a> {
    study: &'a Study,
    design: Design<'a>,
    measure: Measure,
    shape: Shape,
    shard: [u64; 2],
}

impl<'a> Plan<'a> {
    fn new(study: &'a Study, sweep: &Sweep) -> Result<Self> {
        let (shard, quantiles) =
            (sweep.shard.unwrap_or([0, 1]), sweep.quantiles.clone().unwrap_or_else(|| vec![0.05, 0.5, 0.95]));
        if shard[0] > shard[1] || shard[1] == 0 {
            return Err(Error::usage(format!("there is no shard {} of {}", shard[0], shard[1])));
        } else if let Some(wrong) = quantiles.iter().find(|share| !(0.0..=1.0).contains(*share)) {
            return Err(Error::usage(format!("a quantile is from 0 to 1, and not {wrong}")));
        }
        let (design, measure) = (Design::new(study, sweep)?, Measure::new(study, &sweep.reducers)?);
        let (seed, first_replicate) = study.run.source(&study.problem);
        let times: Option<Vec<_>> =
            study.run.save_times(&study.problem)?.map(|times| times.take(MOST_TIMES + 1).collect());
        if times.as_ref().is_some_and(|times| times.len() > MOST_TIMES) {
            return Err(Error::usage(format!("a sweep saves at most {MOST_TIMES} rows of each run")));
        }
        let shape = Shape {
            record: study.record(&OTHERS.into_iter().chain([journal::ENDING]).map(String::from).collect::<Vec<_>>())
                + &sweep.record(&design.factors),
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
        };
        Ok(Self { study, design, measure, shape, shard })
    }

    /// Each shard takes every so many, so that slow corners of the design are shared too.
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
        crew: &mut Crew<'_, u64, Outcome>,
        runs: impl Iterator<Item = u64> + Clone + Send,
        mut done: impl FnMut(Entry) -> Result + Send,
    ) -> Result {
        let (bar, mut troubled) = (Bar::new(self.study, runs.clone().count() as u64), 0);
        let Shape { factors, variables, reducers, .. } = &self.shape;
        let across = factors.iter().position(|factor| factor.form != Form::Text);
        if let Some((variable, reducer)) = variables.first().zip(reducers.first()) {
            bar.label(across.map_or("run", |k| &factors[k].name), &reducer.column(variable).name);
        }
        crew.share(runs, |run, outcome| {
            let cells = self.design.cells(run);
            if let Outcome::Done(measured) = &outcome {
                let x = across.map_or(Some(run as f64), |k| cells[k].as_number());
                x.zip(measured.reduced.first().and_then(|y| y.as_number()))
                    .into_iter()
                    .for_each(|(x, y)| bar.plot(x, y));
            } else if let Outcome::Failed(reason) | Outcome::TimedOut(reason) = &outcome {
                troubled += 1;
                bar.fail(troubled, run, reason);
            }
            done(Entry { run, cells, outcome }).and_then(|()| bar.advance())
        })
    }

    /// With no journal, a run that ends early waits in memory for those before it.
    fn share_in_order<R: Rows + Send>(&self, crew: &mut Crew<'_, u64, Outcome>, tables: &mut Tables<'_, R>) -> Result {
        let (mut early, mut expected) = (BTreeMap::new(), self.runs().peekable());
        self.share(crew, self.runs(), |entry| {
            early.insert(entry.run, entry);
            while let Some(entry) = expected.next_if(|run| early.contains_key(run)).and_then(|run| early.remove(&run)) {
                tables.push(entry)?;
            }
            Ok(())
        })
    }

    /// Takes over the journal of an earlier release, if every run that it has finished comes out the same again.
    fn adopt(&self, crew: &mut Crew<'_, u64, Outcome>, journal: &mut Journal) -> Result {
        let mut spots = BTreeMap::new();
        journal.scan(|entry, spot| {
            spots.extend(spot.is_settled().then_some((entry.run, spot)));
            Ok(())
        })?;
        crew.share(spots.keys().copied(), |run, outcome| {
            if outcome.repeats(&journal.get(spots[&run])?.outcome)? {
                return Ok(());
            }
            Err(Error::usage(format!(
                "an earlier release of Siren began it, and run {run} no longer gives the same results; keep those with `merge \
                 --partial`, or start again with --force"
            )))
        })?;
        journal.renew()
    }

    fn share_on_disk(&self, crew: &mut Crew<'_, u64, Outcome>, output: &Output) -> Result<RunCounts> {
        let (path, forced) = (output.beside(journal::ENDING), output.clone().force());
        let mut journal = if output.resume && path.exists() {
            forced.check([])?;
            let mut journal = Journal::open(&path, true)?;
            same_sweep(&journal.shape, &self.shape)
                .and_then(|()| if journal.is_old { self.adopt(crew, &mut journal) } else { Ok(()) })
                .map_err(|error| error.within(format!("cannot resume `{}`", output.path.display())))?;
            journal
        } else {
            check(output, [path.clone()])?;
            let journal = Journal::create(&path, &self.shape)?;
            config::clear_earlier(output, true).map(|()| journal)?
        };
        config::save(output, config::ENDING, &self.shape.record)?;
        // Until the end, a CSV file has the runs in the order that they ended.
        let [columns, ..] = self.shape.columns();
        let mut preview = (!output.is_parquet()).then(|| TableWriter::growing(&forced, &columns)).transpose()?;
        let mut show = |entry: &Entry| {
            preview.iter_mut().try_for_each(|file| file.push(&self.shape.row(entry)).and_then(|()| file.flush()))
        };
        let mut spots = vec![Spot::default(); self.shape.runs as usize];
        journal.scan(|entry, spot| {
            spots[entry.run as usize] = spot;
            if spot.is_settled() { show(entry) } else { Ok(()) }
        })?;
        journal.cut()?;
        let settled: Vec<_> = spots.iter().map(|spot| spot.is_settled()).collect();
        self.share(crew, self.runs().filter(|&run| !settled[run as usize]), |entry| {
            spots[entry.run as usize] = journal.append(&entry)?;
            show(&entry)
        })?;
        drop(preview);
        let entries = spots.into_iter().filter(|spot| spot.is_there()).map(|spot| journal.get(spot));
        let tally = write(&self.shape, &forced, self.shard[1] == 1, entries)?;
        Ok(RunCounts { reused: settled.iter().filter(|&&settled| settled).count() as u64, ..tally })
    }
}

fn same_sweep(theirs: &Shape, ours: &Shape) -> Result {
    let lacking = |a: &'_ Shape, b: &Shape| {
        a.record.lines().find(|line| !b.record.lines().any(|other| other == *line)).map(|line| format!("`{line:.100}`"))
    };
    let reason = match (lacking(theirs, ours), lacking(ours, theirs)) {
        _ if theirs == ours => return Ok(()),
        (Some(theirs), Some(ours)) => format!("it has {theirs} in place of {ours}"),
        (Some(line), None) => format!("it also has {line}"),
        (None, Some(line)) => format!("it lacks {line}"),
        (None, None) => "its design file, its checkpoint, its variables or the order of its options differ".to_owned(),
    };
    Err(Error::usage(format!("it is of another sweep: {reason}")))
}

/// Refuses an output that is in use.
fn check(output: &Output, more: impl IntoIterator<Item = PathBuf>) -> Result {
    let others = OTHERS.map(|name| output.table(name).path);
    let resumable = !output.force && output.beside(journal::ENDING).exists();
    let advise = |error: Error| {
        if resumable {
            Error::usage(format!("{error}; to finish a sweep that was cut short, pass --resume (`Output::resume`)"))
        } else {
            error
        }
    };
    output.check(others.into_iter().chain([output.beside(config::ENDING)]).chain(more)).map_err(advise)
}

/// Writes the table of runs and, if `all`, the others. Each appears when it is complete.
fn write(
    shape: &Shape,
    output: &Output,
    all: bool,
    mut entries: impl Iterator<Item = Result<Entry>>,
) -> Result<RunCounts> {
    let ([runs, others @ ..], mut writers) = (shape.columns(), [None, None, None]);
    for k in (0..OTHERS.len()).filter(|&k| all && shape.wanted()[k] && !output.is_stream()) {
        writers[k] = Some(TableWriter::whole(&output.table(OTHERS[k]), &others[k])?);
    }
    let mut tables = Tables::new(shape, TableWriter::whole(output, &runs)?, writers);
    entries.try_for_each(|entry| tables.push(entry?))?;
    let (runs, others, tally) = tables.finish()?;
    others.into_iter().flatten().chain([runs]).try_for_each(TableWriter::finish).map(|()| tally)
}

impl Study {
    /// Carries out a sweep, and keeps its tables in memory. A run that fails is recorded, and the rest go on.
    ///
    /// # Errors
    /// Before any run, if a name or a value is wrong or there would be over ten million runs.
    pub fn sweep(&self, sweep: &Sweep) -> Result<Swept> {
        let plan = self.together(Plan::new(self, sweep))?;
        self.lead(&|run| plan.work(run), |crew| {
            plan.design.check_influence()?;
            let [runs, others @ ..] = plan.shape.columns().map(Table::new);
            let mut tables = Tables::new(&plan.shape, runs, others.map(Some));
            plan.share_in_order(crew, &mut tables)?;
            let (runs, others, tally) = tables.finish()?;
            let [summary, series, bands] = others.map(Option::unwrap_or_default);
            Ok(Swept { runs, summary, series, bands, tally })
        })
    }

    /// Like [`sweep`](Self::sweep), to files. Each run is on the disk as soon as it ends, so that a sweep that is killed
    /// can be [resumed](Output::resume).
    ///
    /// # Errors
    /// As for `sweep`, and if a file exists, is of another sweep, or cannot be written.
    pub fn write_sweep(&self, sweep: &Sweep, output: impl Into<Output>) -> Result<RunCounts> {
        let (plan, output) = (self.together(Plan::new(self, sweep))?, output.into());
        self.lead(&|run| plan.work(run), |crew| {
            plan.design.check_influence()?;
            self.check_apart(&output, sweep.design.as_deref())?;
            if !output.is_stream() {
                return plan.share_on_disk(crew, &output);
            }
            output.check([])?;
            let mut tables =
                Tables::new(&plan.shape, TableWriter::growing(&output, &plan.shape.columns()[0])?, [None, None, None]);
            plan.share_in_order(crew, &mut tables)?;
            tables.finish().and_then(|(runs, _, tally)| runs.finish().map(|()| tally))
        })
    }

    /// Checks a sweep without running it, and says what it would do.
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
        lines.push(format!("measured: {}", measured.collect::<Vec<_>>().join(", ")));
        let beside = OTHERS.into_iter().zip(plan.shape.wanted()).filter(|&(_, wanted)| wanted).map(|(name, _)| name);
        lines.push(format!("tables: {}", std::iter::once("runs").chain(beside).collect::<Vec<_>>().join(", ")));
        Ok(lines.join("\n  "))
    }

    /// The seed of the sweep that was begun at an output.
    #[cfg(feature = "cli")]
    pub(crate) fn seed_at(output: &Output) -> Option<u64> {
        Journal::open(&output.beside(journal::ENDING), false).ok().map(|journal| journal.shape.seed)
    }
}

impl Sweep {
    /// Joins the outputs of some [shards](Self::shard) into the tables that one process would have written.
    ///
    /// # Errors
    /// If they are of different sweeps, a run is missing, or a file exists or cannot be written.
    pub fn merge(shards: impl IntoIterator<Item = impl AsRef<Path>>, output: impl Into<Output>) -> Result<RunCounts> {
        merge(shards.into_iter().map(Output::new).collect(), &output.into(), false)
    }

    /// Like [`merge`](Self::merge), with whatever runs have ended, even of a sweep that is still under way.
    ///
    /// # Errors
    /// As for `merge`, except that runs may be missing.
    pub fn merge_partial(
        shards: impl IntoIterator<Item = impl AsRef<Path>>,
        output: impl Into<Output>,
    ) -> Result<RunCounts> {
        merge(shards.into_iter().map(Output::new).collect(), &output.into(), true)
    }
}

fn merge(shards: Vec<Output>, output: &Output, partial: bool) -> Result<RunCounts> {
    let paths: Vec<_> = shards.iter().map(|shard| shard.beside(journal::ENDING)).collect();
    let first = paths.first().ok_or_else(|| Error::usage("there are no shards to merge"))?;
    let Journal { shape, is_old, .. } = Journal::open(first, false)?;
    crate::store::Reader::expect((1..=crate::study::MOST_RUNS).contains(&shape.runs) && shape.replicates > 0)?;
    let mut spots = vec![(0, Spot::default()); shape.runs as usize];
    for (k, path) in paths.iter().enumerate() {
        let mut journal = Journal::open(path, false)?;
        let unlike =
            |error: Error| error.within(format!("cannot merge `{}` with `{}`", path.display(), paths[0].display()));
        same_sweep(&journal.shape, &shape).map_err(unlike)?;
        if journal.is_old != is_old {
            return Err(unlike(Error::usage(
                "they are from different releases of Siren; resume the earlier one, which checks that its runs repeat",
            )));
        }
        journal.scan(|entry, spot| {
            let known = &mut spots[entry.run as usize];
            *known = if known.1.is_settled() { *known } else { (k, spot) };
            Ok(())
        })?;
    }
    let missing = || spots.iter().enumerate().filter(|(_, (_, spot))| !spot.is_there());
    if let Some((first, _)) = missing().next().filter(|_| !partial) {
        let (count, runs) = (missing().count(), shape.runs);
        return Err(Error::usage(format!(
            "{count} of {runs} runs are missing, starting with run {first}; add or resume their shards, or pass --partial"
        )));
    }
    check(output, [])?;
    config::clear_earlier(
        output,
        shards.iter().any(|shard| shard.beside(journal::ENDING) == output.beside(journal::ENDING)),
    )?;
    // There may be more shards than a process can have files open.
    let mut open = BTreeMap::new();
    let entries = spots.iter().filter(|(_, spot)| spot.is_there()).map(|&(k, spot)| {
        let mut journal = open.remove(&k).map_or_else(|| Journal::open(&paths[k], false), Ok)?;
        let entry = journal.get(spot);
        open.extend((open.len() < 128).then_some((k, journal)));
        entry
    });
    let tally = write(&shape, output, true, entries)?;
    config::save(output, config::ENDING, &shape.record)?;
    Ok(RunCounts { reused: tally.done + tally.failed + tally.timed_out, ..tally })
}
