//! One run in progress: when it syncs, saves and ends.

mod branching;
mod gpu;
mod handling;
mod parts;
mod rows;
mod watching;

use std::fmt;
use std::ops::ControlFlow::{self, Break, Continue};
use std::ops::RangeBounds;
use std::sync::Arc;

use web_time::Instant;

pub(crate) use self::branching::Moment;
use self::parts::Splitters;
use self::rows::Drain;
use super::access::Located;
use super::agenda::{Agenda, Intervention, Stop};
use super::checkpoint::{Ending, Origin};
use super::saving::SaveSchedule;
use super::{Checkpoint, Failure, Length, PathSummary, Problem, Run, SaveAt, Solution, Stepper, StepperChoice, System};
use crate::agents::context::{Context, PassSettings};
use crate::base::board::Board;
use crate::base::error::{Error, Result};
use crate::base::fault::catching_faults;
use crate::base::scope::Scope;
use crate::component::Kind;
use crate::compute::SimdLevel;
use crate::compute::gpu::Session;

/// A run in progress, from [`Run::init`]. Between steps, any variable or clock can be read or set.
///
/// ```
/// # use siren::prelude::*;
/// # #[component(ode)]
/// # struct Decay { #[state(init = 1.0)] x: f64 }
/// # impl Ode for Decay { fn rates(&self, _: f64, rate: &mut DecayState) { rate.x = -self.x; } }
/// let mut run = Run::until(10.0).init(Decay::default())?;
/// while run.step()? {
///     if run.get::<f64>("x")? < 0.1 {
///         run.set("x", 1.0)?;
///     }
/// }
/// assert_eq!(run.solution().times().len(), 11);
/// # Ok::<(), Error>(())
/// ```
pub struct Integrator {
    system: System,
    stepper: Box<dyn Stepper>,
    stepper_name: &'static str,
    splitters: Splitters,
    /// Where the run's plots and log go.
    board: Option<Board>,
    /// The length of the run. Steps count from the start of the original run, and not from a checkpoint.
    length: Length,
    simd: SimdLevel,
    gpu: Option<Arc<Session>>,
    steps: u64,
    progress: Progress,
    save_schedule: SaveSchedule,
    agenda: Agenda,
    /// The actions and writes that a viewer has made, with their times.
    live_edits: Vec<(f64, Intervention)>,
    stops: Vec<(Stop, Located)>,
    /// The time of the last sync, once the run has finished.
    synced: f64,
    /// Whether one of the stop conditions has been met.
    met: bool,
    deadline: Option<Instant>,
    saved: Vec<Located>,
    solution: Solution,
    /// The time of the latest row, which may have been taken out of the solution.
    last_row: f64,
    /// About how many rows are saved at intervals, unless the run has a reason to end sooner.
    planned_rows: f64,
}

#[derive(Clone, Debug, PartialEq)]
enum Progress {
    Ready,
    Running,
    Finished,
    Failed(Error),
}

impl Integrator {
    pub(super) fn new(problem: Problem, run: &Run) -> Result<Self> {
        let _entered = Scope::of_run(run.board.clone()).enter();
        catching_faults(|| Self::start(problem, run))
    }

    fn start(problem: Problem, run: &Run) -> Result<Self> {
        let origin = problem.resumed.as_ref().map(|resumed| Arc::clone(&resumed.origin));
        let (origin, (seed, replicate)) = (origin.as_deref(), run.source(&problem));
        let ((start, now, length), steps) = (run.span_of(&problem)?, origin.map_or(0, |origin| origin.steps));
        let end = if let Length::Until(end) = length { Some(end) } else { None };
        let stepper = match (&run.stepper, origin.map_or("minimum", |origin| &origin.stepper)) {
            (Some(own), _) => own.clone(),
            (None, "") => {
                return Err(Error::usage("the checkpoint's run had a stepper of its own, so give that again"));
            }
            (None, name) => StepperChoice::named(name)?,
        };
        let needs_syncs = end.is_none() || !problem.plan.connections.is_empty();
        if needs_syncs && problem.plan.entries.iter().all(|entry| entry.kind == Kind::Function) {
            return Err(Error::usage(
                "nothing in this problem takes steps, so it has no syncs; add a model or an equation",
            ));
        }
        let (saved, simd) = (run.save.locate(&problem.plan)?, SimdLevel::choose(run.simd)?);
        let agenda = origin.map(|it| it.agenda.clone()).unwrap_or_default().with(&run.planned, &problem.plan)?;
        let stops = origin.map_or(&run.stops[..], |origin| origin.stops(run));
        let stops = stops.iter().map(|stop| Ok((stop.clone(), stop.locate(&problem.plan)?))).collect::<Result<_>>()?;
        let mut records = run.save.records(&run.save_at, &problem.plan)?;
        let engine = PassSettings { simd, tiny_chunks: run.tiny_chunks };
        let gpu = run.gpu()?;
        let mut system = System::new(problem, start, [seed, replicate], engine, &gpu)?;
        for (clock, entry) in system.state.clocks.iter().zip(&system.plan.entries) {
            end.map_or(Ok(()), |end| clock.check_reaches(end))
                .map_err(|error| error.within(format!("`{}`", entry.name)))?;
        }
        let met = origin.is_some_and(|origin| origin.stays_stopped(run));
        system.state.stopped |= met;
        system.collect_records(&mut records);
        let changing = Vec::from_iter(saved.iter().filter(|it| !system.state.is_constant(it)).map(|it| it.component));
        system.state.lookahead.watch(&system.plan, changing);
        system.state.lookahead.trace(&system.plan, &run.traced);
        let horizon = match length {
            Length::Until(end) => end,
            Length::Steps(count) => now + count.saturating_sub(steps) as f64 * (system.next_sync()? - now),
        };
        let mut save_schedule = SaveSchedule::new(run.save_at.clone(), start, end, horizon)?;
        save_schedule.skip_to(now);
        let planned_rows = match run.save_at {
            SaveAt::Every(interval) if run.stops.is_empty() && run.budget.is_none() => (horizon - now) / interval,
            _ => 0.0,
        };
        let solution = Solution::new(&saved, records, seed, replicate);
        Ok(Self {
            splitters: Splitters::find(&system, &stepper),
            board: run.board.clone(),
            system,
            stepper: (stepper.make)(),
            stepper_name: stepper.name,
            length,
            simd,
            gpu,
            steps,
            progress: Progress::Ready,
            save_schedule,
            agenda,
            live_edits: Vec::new(),
            stops,
            synced: now,
            met,
            deadline: run.budget.and_then(|budget| Instant::now().checked_add(budget)),
            saved,
            solution,
            last_row: f64::NAN,
            planned_rows,
        })
    }

    /// Carries out the next sync. Returns `false`, and finishes the run, if there is none left.
    ///
    /// See [`Integrator`] for an example.
    ///
    /// # Errors
    /// If a component or connector fails. The run then stays failed, and keeps what it has saved.
    #[inline]
    pub fn step(&mut self) -> Result<bool> {
        self.step_draining(&mut |_| Ok(()))
    }

    /// Like [`step`](Self::step). If the sync saves many rows, `drain` is called along the way to take them out of the
    /// solution.
    #[inline]
    pub(crate) fn step_draining(&mut self, drain: &mut Drain<'_>) -> Result<bool> {
        let _entered = self.enter();
        self.step_in_scope(drain)
    }

    /// Sends what this thread plots and logs to this run, until the guard is dropped.
    #[inline]
    fn enter(&self) -> impl Drop + use<> {
        Scope::of_run(self.board.clone()).enter()
    }

    #[inline]
    fn step_in_scope(&mut self, drain: &mut Drain<'_>) -> Result<bool> {
        match &self.progress {
            Progress::Finished => Ok(false),
            Progress::Failed(error) => Err(error.clone()),
            Progress::Ready | Progress::Running => {
                catching_faults(|| self.sync(drain)).inspect_err(|error| self.fail(error))
            }
        }
    }

    #[cold]
    pub(crate) fn fail(&mut self, error: &Error) {
        self.collect_records();
        self.progress = Progress::Failed(error.clone());
    }

    /// Runs to the end.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Colony { #[param(default = 2, live)] factor: u64, #[state(init = 1)] cells: u64 }
    /// # impl Model for Colony { fn step(&mut self, _: &mut Context) -> Result { self.cells *= self.factor; Ok(()) } }
    /// let mut run = Run::steps(3).init(Colony::default())?;
    /// run.set("cells", 10)?;
    /// assert_eq!(run.solve()?.last::<u64>("cells")?, 80);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`step`](Self::step), with what was saved until then.
    pub fn solve(mut self) -> Result<Solution, Failure> {
        let _entered = self.enter();
        loop {
            match self.step_in_scope(&mut |_| Ok(())) {
                Ok(true) => {}
                Ok(false) => return Ok(self.into_solution()),
                Err(error) => return Err(Failure { error, saved: vec![self.into_solution()] }),
            }
        }
    }

    /// Makes the planned changes that are due. Returns `Break` with the time to finish at, or `Continue` with the time
    /// that the sync must not pass.
    #[inline(always)]
    fn begin_sync(&mut self) -> Result<ControlFlow<f64, f64>> {
        if let Progress::Ready = self.progress {
            self.progress = Progress::Running;
            self.save_now()?;
        }
        let tolerance = self.system.state.tolerance;
        let end = match self.length {
            _ if self.system.state.stopped => return Ok(Break(self.time())),
            Length::Steps(count) if self.steps >= count => return Ok(Break(self.time())),
            Length::Until(end) if !tolerance.before(self.time(), end) => return Ok(Break(end)),
            Length::Steps(_) => f64::INFINITY,
            Length::Until(end) => end,
        };
        while let Some(intervention) = self.agenda.take_if(|time| !tolerance.before(self.system.state.now, time)) {
            self.apply(intervention)?;
            if self.system.state.stopped {
                return Ok(Break(self.time()));
            }
        }
        Ok(Continue(end))
    }

    #[inline]
    fn sync(&mut self, drain: &mut Drain<'_>) -> Result<bool> {
        let (tolerance, end) = match self.begin_sync()? {
            Continue(end) => (self.system.state.tolerance, end),
            Break(end) => return self.finish(end, drain),
        };
        let next = self.system.next_sync()?;
        if tolerance.before(end, next) {
            return self.finish(end, drain);
        }
        let next = if tolerance.before(next, end) { next } else { end };
        self.system.state.next = next;

        self.check_gpu()?;
        let is_whole = self.splitters.is_empty() && tolerance.before(next, self.agenda.next_time());
        let next = if is_whole { self.sync_whole(next, drain)? } else { self.sync_in_parts(next, drain)? };
        self.system.state.now = next;
        self.system.state.stopped |= self.deadline.is_some_and(|deadline| Instant::now() >= deadline);
        self.steps += 1;
        self.collect_records();
        for (stop, variable) in &self.stops {
            let number = self.system.get(variable)?.as_number();
            self.met |= number.is_some_and(|number| stop.range.contains(&number));
            self.system.state.stopped |= self.met;
        }
        self.save_now()?;
        self.gpu.as_deref().map_or(Ok(()), gpu::announce)?;
        Ok(true)
    }

    /// Carries out the sync at `next` in one piece. Returns the time reached, which is earlier if an event has stopped
    /// the run.
    #[inline(always)]
    fn sync_whole(&mut self, next: f64, drain: &mut Drain<'_>) -> Result<f64> {
        let held = self.hold_before(next);
        self.system.state.lookahead.recording = held.is_some();
        let outcome = self.stepper.sync(&mut self.system);
        let next = if self.system.state.stopped { self.system.reached(self.time()) } else { next };
        match held {
            // After a failure, the rows before it are kept if any equation has advanced.
            Some(held) if outcome.is_ok() || self.system.state.lookahead.has_moves() => {
                let saved = self.save_before(next, &held, drain);
                outcome.and(saved)?;
            }
            _ => outcome?,
        }
        Ok(next)
    }

    #[inline]
    fn collect_records(&mut self) {
        if !self.system.plan.collected.is_empty() {
            self.system.collect_records(&mut self.solution.records);
        }
    }

    /// Ends the run at `end`, which is before the next sync.
    fn finish(&mut self, end: f64, drain: &mut Drain<'_>) -> Result<bool> {
        self.wait()?;
        let tolerance = self.system.state.tolerance;
        let moved = tolerance.before(self.time(), end);
        self.system.state.lookahead.recording = false;
        if moved {
            self.cross_last_stretch(end, drain)?;
        } else {
            self.system.state.trace_until(end);
        }
        self.synced = std::mem::replace(&mut self.system.state.now, end);
        self.collect_records();
        self.system.state.lookahead.watch(&self.system.plan, self.system.components());
        self.system.look()?;
        self.progress = Progress::Finished;
        if moved {
            self.save_now()?;
        }
        let saved = !self.last_row.is_nan() && !tolerance.before(self.last_row, end);
        if matches!(self.save_schedule.when, SaveAt::Every(_)) && !saved {
            self.save_row(end)?;
        }
        Ok(false)
    }

    /// Ends the run where it is, as [`Context::stop`] does.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Steps { #[state] taken: u32 }
    /// # impl Model for Steps { fn step(&mut self, _: &mut Context) -> Result { self.taken += 1; Ok(()) } }
    /// let mut run = Run::span(10.0, 20.0).init(Steps::default())?;
    /// run.step()?;
    /// run.stop();
    /// assert!(!run.step()?);
    /// assert_eq!((run.time(), run.steps()), (11.0, 1));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn stop(&mut self) {
        self.system.state.stopped = true;
    }

    /// The problem's time: that of the last sync or, once the run has finished, its end.
    ///
    /// See [`stop`](Self::stop) for an example.
    #[inline]
    pub fn time(&self) -> f64 {
        self.system.state.now
    }

    /// Whether the run has neither finished nor failed.
    pub(crate) fn is_running(&self) -> bool {
        matches!(self.progress, Progress::Ready | Progress::Running)
    }

    /// How many syncs there have been.
    ///
    /// See [`stop`](Self::stop) for an example.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The SIMD level that kernels run on.
    ///
    /// See [`Run::simd`] for an example.
    pub fn simd(&self) -> SimdLevel {
        self.simd
    }

    /// A hash of the whole state, in id order. Two runs that agree to the bit have the same digest.
    ///
    /// It covers clocks, streams, solvers, and every field and lane that a checkpoint would hold.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Walk { #[state] x: f64 }
    /// # impl Model for Walk {
    /// #     fn step(&mut self, ctx: &mut Context) -> Result { self.x += ctx.rng().normal(0.0, 1.0); Ok(()) }
    /// # }
    /// let mut run = Run::steps(5).init(Walk::default())?;
    /// let mut twin = Run::steps(5).init(Walk::default())?;
    /// run.step()?;
    /// assert_ne!(run.digest(), twin.digest());
    /// twin.step()?;
    /// assert_eq!(run.digest(), twin.digest());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn digest(&self) -> u64 {
        self.system.digest()
    }

    /// The whole state as of the last sync, to [resume](Problem::resume) from.
    ///
    /// See [`Checkpoint`] for an example.
    ///
    /// # Errors
    /// If the run has failed, or a field's type is not [`Stored`](trait@crate::Stored).
    pub fn checkpoint(&self) -> Result<Checkpoint> {
        let System { plan, state } = &self.system;
        let time = match &self.progress {
            Progress::Failed(_) => return Err(Error::usage("the run has failed, so it has no state to go on from")),
            Progress::Finished => self.synced,
            Progress::Ready | Progress::Running => state.now,
        };
        let origin = Origin {
            seed: self.solution.seed(),
            replicate: self.solution.replicate(),
            start: state.tolerance.start,
            time,
            steps: self.steps,
            length: self.length,
            stepper: self.stepper_name.to_owned(),
            agenda: self.agenda.clone(),
            stops: self.stops.iter().map(|(stop, _)| stop.clone()).collect(),
            ending: match self.progress {
                _ if self.met => Ending::Condition,
                Progress::Finished if !state.stopped => Ending::Length,
                _ => Ending::Open,
            },
            clocks: state.clocks.clone(),
            marks: state.contexts.iter().map(Context::mark).collect(),
        };
        let checkpoint = Checkpoint::new(origin, plan, &*state.assembly)?;
        self.wait().map(|()| checkpoint)
    }

    /// What has been saved so far.
    ///
    /// See [`Integrator`] for an example.
    pub fn solution(&self) -> &Solution {
        &self.solution
    }

    /// The summary of each column of a variable over its whole path, if the run has traced it.
    pub(crate) fn traced(&self, variable: &Located) -> Option<&[PathSummary]> {
        self.system.state.lookahead.traced(variable)
    }

    /// Whether any component has used `ctx.rng()`.
    pub(crate) fn has_drawn(&self) -> bool {
        self.system.state.contexts.iter().any(Context::has_drawn)
    }

    pub(crate) fn solution_mut(&mut self) -> &mut Solution {
        &mut self.solution
    }

    /// Returns what has been saved, with the digest of the state as it is now.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Colony { #[param(default = 2, live)] factor: u64, #[state(init = 1)] cells: u64 }
    /// # impl Model for Colony { fn step(&mut self, _: &mut Context) -> Result { self.cells *= self.factor; Ok(()) } }
    /// let mut run = Run::steps(50).init(Colony::default())?;
    /// run.step()?;
    /// assert_eq!(run.into_solution().series::<u64>("cells")?, [1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn into_solution(mut self) -> Solution {
        self.take_solution()
    }

    pub(crate) fn take_solution(&mut self) -> Solution {
        self.solution.digest = Some(self.digest());
        self.solution.take()
    }
}

impl fmt::Debug for Integrator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Integrator");
        fields
            .field("time", &self.time())
            .field("steps", &self.steps)
            .field("progress", &self.progress)
            .finish_non_exhaustive()
    }
}
