//! Running a problem many times, and writing the results down.

mod bar;
#[cfg(feature = "mpi")]
mod cluster;
pub(crate) mod config;
mod continued;
mod factor;
mod figure;
mod fit;
mod frames;
mod inference;
mod influence;
mod journal;
mod measure;
mod observed;
mod results;
mod run_writer;
mod sensitivity;
mod serial;
pub(crate) mod signals;
mod statistics;
mod stratified;
mod supervisor;
mod sweep;
pub(crate) mod tidy;
mod tidy_files;
mod workers;

use std::sync::Arc;
use std::time::Duration;

#[cfg(feature = "mpi")]
pub use cluster::Cluster;
pub use factor::Interval;
pub use fit::{Fit, Fitted, Loss, Search};
pub use inference::{Argument, Filtered, Forecast, Forecasted, Inference, Observe, Posterior, Prior};
pub use measure::Reducer;
pub use sensitivity::Sensitivity;
pub(crate) use serial::Watcher;
#[cfg(feature = "cli")]
pub(crate) use serial::{Cost, Ending, Recorder};
pub(crate) use supervisor::Order;
pub use sweep::{RunCounts, Scenario, Sweep, Swept};
#[cfg(feature = "cli")]
pub(crate) use {continued::FileNotes, run_writer::RunWriter};
#[cfg(feature = "pictures")]
pub(crate) use {figure::Figure, sweep::MOST_CURVES};

use crate::base::board::Board;
use crate::base::error::{Error, Result};
use crate::base::inputs::{Fingerprint, Input};
use crate::data::files::Output;
use crate::run::{Failure, Problem, Run, Solution};

/// The most runs in one sweep, fit or sensitivity analysis.
const MOST_RUNS: u64 = 10_000_000;

/// Picks a random seed that is small enough to type, and for a JSON reader to hold exactly.
#[cfg(any(feature = "cli", viewer))]
pub(crate) fn choose_seed() -> u64 {
    use std::hash::BuildHasher;
    // In a browser, only the time differs from one visit to the next.
    std::hash::RandomState::new().hash_one(web_time::SystemTime::now()) >> 32
}

/// The quantile at `share`, from 0 to 1, of some sorted numbers, interpolating linearly between them.
pub(crate) fn quantile(sorted: &[f64], share: f64) -> f64 {
    let at = share * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[at.floor() as usize], sorted[at.ceil() as usize]);
    if below == above { below } else { below + (above - below) * at.fract() }
}

/// A problem and a way to run it, to be run many times: as replicates, or in a [`Sweep`], a [`Fit`] or a
/// [`Sensitivity`].
///
/// Runs are shared among threads, and no result depends on how. Replicate `k` has the same random numbers whatever
/// the parameters, so that a difference between two scenarios is less blurred by chance.
///
/// ```
/// # use siren::prelude::*;
/// # #[component]
/// # struct Walk { #[state] x: f64 }
/// # impl Model for Walk {
/// #     fn step(&mut self, ctx: &mut Context) -> Result { self.x += ctx.rng().normal(0.0, 1.0); Ok(()) }
/// # }
/// let run = Run::steps(100).seed(1);
/// let solutions = Study::new(Walk::default(), run.clone()).replicates(10).solve()?;
/// assert_eq!(solutions[7], run.replicate(7).solve(Walk::default())?);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Study {
    pub(crate) problem: Problem,
    pub(crate) run: Run,
    pub(crate) replicates: u64,
    time_limit: Option<Duration>,
    #[cfg(feature = "cli")]
    progress: bool,
    /// The board of the monitor that shows the study's progress, if there is one.
    pub(crate) follower: Option<Board>,
    /// The full names of the variables that `--set` has given. A search varies them only if it names them.
    pub(crate) held: Vec<String>,
    /// The token by which a host such as Python stops the study.
    pub(crate) cancel: Option<crate::base::cancel::Cancel>,
    checkpoint: Option<(Output, Duration)>,
    /// The model's name and version.
    name: Option<[String; 2]>,
    /// The files that were read while the study was being set up.
    prepared: Vec<Input>,
    /// The names and hashes of the input files in the record that the study repeats.
    recorded: Vec<Fingerprint>,
    supervisor: Arc<supervisor::Supervisor>,
    #[cfg(feature = "mpi")]
    cluster: Option<Cluster>,
}

impl Study {
    /// A study of one replicate of a problem or a lone component. `run` is a [`Run`], or just a number of steps.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// let solutions = Study::new(Savings::default(), 3).solve()?;
    /// assert_eq!(solutions.len(), 1);
    /// assert_eq!(solutions[0].last::<f64>("total")?, 3.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new(problem: impl Into<Problem>, run: impl Into<Run>) -> Self {
        Self {
            problem: problem.into(),
            run: run.into(),
            replicates: 1,
            time_limit: None,
            #[cfg(feature = "cli")]
            progress: false,
            follower: None,
            held: Vec::new(),
            cancel: None,
            checkpoint: None,
            name: None,
            prepared: Input::prepared(),
            recorded: Vec::new(),
            supervisor: Arc::default(),
            #[cfg(feature = "mpi")]
            cluster: None,
        }
    }

    /// Sets how many replicates there are of each set of parameters.
    ///
    /// See [`solve`](Self::solve) for an example.
    pub fn replicates(self, replicates: u64) -> Self {
        Self { replicates, ..self }
    }

    /// Gives up on a run after this much wall-clock time, even in the middle of a step.
    ///
    /// If the model's own code then does not return within a second, the run is abandoned on its thread, and the other
    /// runs go on. [`write`](Self::write), and a study with a checkpoint, do one run at a time, and so wait for it.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Walk { #[state] x: f64 }
    /// # impl Model for Walk {
    /// #     fn step(&mut self, ctx: &mut Context) -> Result { self.x += ctx.rng().normal(0.0, 1.0); Ok(()) }
    /// # }
    /// # use std::time::Duration;
    /// let endless = Study::new(Walk::default(), Run::steps(1_000_000_000_000));
    /// let swept = endless.time_limit(Duration::from_millis(20)).sweep(&Sweep::default())?;
    /// assert_eq!(swept.tally.timed_out, 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn time_limit(self, limit: Duration) -> Self {
        Self { time_limit: Some(limit), ..self }
    }

    /// Shows a progress bar on standard error, if that is a terminal.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Walk { #[state] x: f64 }
    /// # impl Model for Walk {
    /// #     fn step(&mut self, ctx: &mut Context) -> Result { self.x += ctx.rng().normal(0.0, 1.0); Ok(()) }
    /// # }
    /// let solutions = Study::new(Walk::default(), 10).replicates(20).progress().solve()?;
    /// assert_eq!(solutions.len(), 20);
    /// # Ok::<(), Error>(())
    /// ```
    #[cfg(feature = "cli")]
    pub fn progress(self) -> Self {
        Self { progress: true, ..self }
    }

    /// Gives the model a name and a version, for the record that goes beside results.
    ///
    /// See [`write`](Self::write) for an example.
    pub fn named(self, model: impl Into<String>, version: impl Into<String>) -> Self {
        Self { name: Some([model.into(), version.into()]), ..self }
    }

    /// Makes [`solve`](Self::solve) and [`write`](Self::write) keep a [`Checkpoint`](crate::Checkpoint) of the study's
    /// one replicate: at its start, after each `interval` of wall-clock time, and at its end.
    ///
    /// On SIGINT, SIGTERM, SIGHUP or SIGUSR1, both methods write a checkpoint and fail. To do so, Siren handles these
    /// signals for the rest of the process's life. At other times a signal still ends the process.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// # use std::time::Duration;
    /// Study::new(Savings::default(), 3).checkpoint("savings.ckpt", Duration::from_secs(60)).solve()?;
    /// let resumed = Problem::from(Savings::default()).resume(&Checkpoint::load("savings.ckpt")?)?;
    /// assert_eq!(Run::steps(2).solve(resumed)?.last::<f64>("total")?, 5.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn checkpoint(self, file: impl Into<Output>, interval: Duration) -> Self {
        Self { checkpoint: Some((file.into(), interval)), ..self }
    }

    /// Shares the study's sweeps, fits and sensitivity analyses among the ranks of an MPI job. Every rank must make the
    /// same calls.
    ///
    /// See [`Cluster`] for an example.
    #[cfg(feature = "mpi")]
    pub fn on(self, cluster: &Cluster) -> Self {
        Self { cluster: Some(cluster.clone()), ..self }
    }

    /// Runs the replicates in parallel, and keeps their rows in memory.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Walk { #[state] x: f64 }
    /// # impl Model for Walk {
    /// #     fn step(&mut self, ctx: &mut Context) -> Result { self.x += ctx.rng().normal(0.0, 1.0); Ok(()) }
    /// # }
    /// let solutions = Study::new(Walk::default(), Run::steps(10).seed(1)).replicates(4).solve()?;
    /// assert_eq!(solutions.len(), 4);
    /// assert_ne!(solutions[0]["x"], solutions[1]["x"]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If any replicate fails. The [`Failure`] has the error of the first that failed, and the rows saved by every
    /// replicate that started.
    pub fn solve(&self) -> Result<Vec<Solution>, Failure> {
        let mut saved = Vec::new();
        if self.checkpoint.is_some() {
            return if let Err(error) = self.keep(None, &mut saved) {
                Err(Failure { error, saved })
            } else {
                Ok(saved)
            };
        }
        self.count_runs(1)?;
        let study = &*self.supervised(Order::Together, false)?;
        let (mut all, bar) = (std::collections::BTreeMap::new(), bar::Bar::new(study, study.replicates));
        let solve = |&k: &u64| {
            let (problem, run, limit) = (study.problem.clone(), study.replicate(k), study.time_limit);
            let ended = study.run_in_parallel(move || {
                let mut solution = None;
                let outcome =
                    measure::drive(problem, &run, limit, |_| Ok(()), |run| solution = Some(run.into_solution()));
                Ok((solution, outcome))
            });
            let (solution, outcome) = ended.unwrap_or_else(|error| (None, Err(error)));
            (solution, outcome.map_err(|error| error.within(format!("replicate {k}"))))
        };
        study.supervisor.expect_runs(study.replicates.try_into().ok());
        let shared = workers::share_locally(0..study.replicates, &solve, |k, outcome| {
            all.insert(k, outcome);
            bar.advance()
        });
        let failure = shared.err().or_else(|| all.values().find_map(|(_, outcome)| outcome.clone().err()));
        saved.extend(all.into_values().filter_map(|(solution, _)| solution));
        if let Some(error) = failure { Err(Failure { error, saved }) } else { Ok(saved) }
    }

    /// Runs the replicates one after another, and streams their rows to files, so that memory use does not grow.
    ///
    /// Variables go to `output`. Beside it go a table for each population and each [`Records`](crate::Records) that is
    /// saved, and a record of the run for [`configure`](Self::configure). `docs/running/files.md` has the formats.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// Study::new(Savings::default(), 3).named("savings", "1.2").write("totals.csv")?;
    /// assert!(std::fs::read_to_string("totals.csv")?.starts_with("t,"));
    /// assert!(std::fs::read_to_string("totals.run.toml")?.contains(r#"version = "1.2""#));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If a file exists, is in use, is an input or cannot be written, or a run fails. Rows already written are kept.
    pub fn write(&self, output: impl Into<Output>) -> Result {
        self.keep(Some(&output.into()), &mut ())
    }

    /// Runs the replicates in turn, and writes their files and checkpoints.
    fn keep(&self, output: Option<&Output>, recorder: &mut dyn serial::Recorder) -> Result {
        let study = self.clone().saving_for(output)?;
        let study = study.supervised(Order::InTurn, true)?;
        let mut run_writer = run_writer::RunWriter::new(&study, output, &[], recorder)?;
        let outcome = study.carry_out(&mut (), &mut run_writer);
        run_writer.finish(outcome).map(drop)
    }

    /// Sends the plots and the log of the study's runs to a board.
    #[cfg(any(viewer, all(feature = "cli", feature = "pictures")))]
    pub(crate) fn posting_to(mut self, board: Board) -> Self {
        self.run.board = Some(board);
        self
    }

    pub(crate) fn seed(&self) -> u64 {
        self.run.source(&self.problem).0
    }

    fn replicate(&self, k: u64) -> Run {
        self.run.clone().replicate(self.run.source(&self.problem).1.wrapping_add(k))
    }

    /// The number of runs for `points` sets of parameters. It fails if there are none, or over [`MOST_RUNS`].
    fn count_runs(&self, points: u128) -> Result<u64> {
        match points.saturating_mul(self.replicates.into()) {
            0 => Err(Error::usage("there is nothing to run, since there are no replicates or no values")),
            runs if runs <= MOST_RUNS.into() => Ok(runs as u64),
            runs => Err(Error::usage(format!("that would be {runs} runs, and the limit is {MOST_RUNS}"))),
        }
    }
}
