//! The choices that make one run of a problem.

use std::fmt;
use std::ops::RangeBounds;
use std::sync::Arc;
use std::time::Duration;

use super::agenda::Agenda;
use super::saving::SaveSchedule;
use super::{
    Integrator, Intervention, Length, Located, Problem, Save, SaveAt, Solution, Stepper, StepperChoice, Stop, Tolerance,
};
use crate::base::board::Board;
use crate::base::error::{Error, Result};
use crate::compute::SimdLevel;
use crate::compute::gpu::Session;
use crate::compute::placing::Backend;
use crate::data::value::Value;

/// How to run a [`Problem`] or a lone component: for how long, from which seed, and what to save.
///
/// ```
/// # use siren::prelude::*;
/// # #[component(ode)]
/// # struct Decay { #[state(init = 1.0)] x: f64 }
/// # impl Ode for Decay { fn rates(&self, _: f64, rate: &mut DecayState) { rate.x = -self.x; } }
/// let solution = Run::until(1.0).seed(7).save(["x"]).save_at(0.25).solve(Decay::default())?;
/// assert_eq!(solution.times(), [0.0, 0.25, 0.5, 0.75, 1.0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Run {
    pub(crate) start: f64,
    pub(crate) length: Option<Length>,
    pub(crate) seed: Option<u64>,
    pub(crate) replicate: Option<u64>,
    pub(crate) save: Save,
    pub(crate) save_at: SaveAt,
    pub(crate) simd: Option<SimdLevel>,
    pub(crate) backend: Backend,
    pub(crate) tiny_chunks: bool,
    pub(crate) budget: Option<Duration>,
    pub(crate) planned: Vec<(f64, Intervention)>,
    pub(crate) stops: Vec<Stop>,
    pub(crate) stepper: Option<StepperChoice>,
    /// Where the run's plots and log go, if a viewer will show them.
    pub(crate) board: Option<Board>,
    /// The variables whose peak and mean are wanted.
    pub(crate) traced: Vec<Located>,
}

/// A run of the problem's own [length](Problem::with_length), from time 0 and seed 0.
impl Default for Run {
    fn default() -> Self {
        Self {
            start: 0.0,
            length: None,
            seed: None,
            replicate: None,
            save: Save::Default,
            save_at: SaveAt::Syncs,
            simd: None,
            backend: Backend::Cpu,
            tiny_chunks: false,
            budget: None,
            planned: Vec::new(),
            stops: Vec::new(),
            stepper: None,
            board: None,
            traced: Vec::new(),
        }
    }
}

impl Run {
    /// A run of `count` syncs.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Colony { #[param(default = 2, live)] factor: u64, #[state(init = 1)] cells: u64 }
    /// # impl Model for Colony { fn step(&mut self, _: &mut Context) -> Result { self.cells *= self.factor; Ok(()) } }
    /// assert_eq!(Run::steps(3).solve(Colony::default())?.series::<u64>("cells")?, [1, 2, 4, 8]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn steps(count: u64) -> Self {
        Self { length: Some(Length::Steps(count)), ..Self::default() }
    }

    /// A run from time 0 to `end`.
    ///
    /// See [`Run`] for an example.
    pub fn until(end: f64) -> Self {
        Self::span(0.0, end)
    }

    /// A run from `start` to `end`. No component takes a step that would pass the end.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Steps { #[state] taken: u32 }
    /// # impl Model for Steps { fn step(&mut self, _: &mut Context) -> Result { self.taken += 1; Ok(()) } }
    /// assert_eq!(Run::span(2020.0, 2022.0).solve(Steps::default())?.times(), [2020.0, 2021.0, 2022.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn span(start: f64, end: f64) -> Self {
        Self { start, length: Some(Length::Until(end)), ..Self::default() }
    }

    /// Also ends the run, successfully, after the sync in which this much wall-clock time has passed since `init`.
    ///
    /// Where it ends differs from run to run, but what it computes until then does not.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Steps { #[state] taken: u32 }
    /// # impl Model for Steps { fn step(&mut self, _: &mut Context) -> Result { self.taken += 1; Ok(()) } }
    /// let run = Run::steps(1_000).budget(std::time::Duration::ZERO);
    /// assert_eq!(run.solve(Steps::default())?.last::<u32>("taken")?, 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn budget(self, budget: Duration) -> Self {
        Self { budget: Some(budget), ..self }
    }

    /// Sets the seed, from which every random number follows.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Walk { #[state] x: f64 }
    /// # impl Model for Walk {
    /// #     fn step(&mut self, ctx: &mut Context) -> Result { self.x += ctx.rng().normal(0.0, 1.0); Ok(()) }
    /// # }
    /// let end = |seed| Run::steps(5).seed(seed).solve(Walk::default())?.last::<f64>("x");
    /// assert_eq!(end(1)?, end(1)?);
    /// assert_ne!(end(1)?, end(2)?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Picks one of the seed's independent replicates, counting from 0.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Walk { #[state] x: f64 }
    /// # impl Model for Walk {
    /// #     fn step(&mut self, ctx: &mut Context) -> Result { self.x += ctx.rng().normal(0.0, 1.0); Ok(()) }
    /// # }
    /// let first = Run::steps(5).seed(7).solve(Walk::default())?;
    /// let second = Run::steps(5).seed(7).replicate(1).solve(Walk::default())?;
    /// assert_eq!((second.seed(), second.replicate()), (7, 1));
    /// assert_ne!(first.digest(), second.digest());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn replicate(self, replicate: u64) -> Self {
        Self { replicate: Some(replicate), ..self }
    }

    /// Says which variables to save.
    ///
    /// See [`Run`] for an example.
    pub fn save(self, save: impl Into<Save>) -> Self {
        Self { save: save.into(), ..self }
    }

    /// Says when to save the variables.
    ///
    /// See [`Run`] for an example.
    pub fn save_at(self, save_at: impl Into<SaveAt>) -> Self {
        Self { save_at: save_at.into(), ..self }
    }

    /// Plans an [action](Integrator::act). An equation takes it at `time`. A model takes it before its first step that
    /// starts at or after `time`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Herd { #[state(init = 10)] animals: u32, #[action(Self::halve)] cull: () }
    /// # impl Herd { fn halve(&mut self, _: &mut Context) -> Result { self.animals /= 2; Ok(()) } }
    /// # impl Model for Herd {}
    /// let solution = Run::steps(3).act_at(1.0, "cull").solve(Herd::default())?;
    /// assert_eq!(solution.series::<u32>("animals")?, [10, 10, 5, 5]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn act_at(mut self, time: f64, action: &str) -> Self {
        self.planned.push((time, Intervention::Act(action.to_owned())));
        self
    }

    /// Plans a [write](Integrator::set), such as of a `live` parameter. It is timed as in [`act_at`](Self::act_at).
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Colony { #[param(default = 2, live)] factor: u64, #[state(init = 1)] cells: u64 }
    /// # impl Model for Colony { fn step(&mut self, _: &mut Context) -> Result { self.cells *= self.factor; Ok(()) } }
    /// let solution = Run::steps(3).set_at(2.0, "factor", 10).solve(Colony::default())?;
    /// assert_eq!(solution.series::<u64>("cells")?, [1, 2, 4, 40]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn set_at(mut self, time: f64, name: &str, value: impl Into<Value>) -> Self {
        self.planned.push((time, Intervention::Set(name.to_owned(), value.into())));
        self
    }

    /// Also ends the run, successfully, after the first sync that leaves a variable in `range`, such as `..=0.0`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Colony { #[param(default = 2, live)] factor: u64, #[state(init = 1)] cells: u64 }
    /// # impl Model for Colony { fn step(&mut self, _: &mut Context) -> Result { self.cells *= self.factor; Ok(()) } }
    /// let solution = Run::steps(50).stop_when("cells", 100.0..).solve(Colony::default())?;
    /// assert_eq!(solution.last::<u64>("cells")?, 128);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn stop_when(mut self, name: &str, range: impl RangeBounds<f64>) -> Self {
        self.stops
            .push(Stop { name: name.to_owned(), range: (range.start_bound().cloned(), range.end_bound().cloned()) });
        self
    }

    /// The seed and the replicate: the run's own, or else those of the problem's checkpoint.
    pub(crate) fn source(&self, problem: &Problem) -> (u64, u64) {
        let (seed, replicate) = problem.resumed.as_ref().map_or((0, 0), |it| (it.origin.seed, it.origin.replicate));
        (self.seed.unwrap_or(seed), self.replicate.unwrap_or(replicate))
    }

    /// Checks, without calling `init`, for most of the mistakes that would keep every run of a problem from starting.
    pub(crate) fn check(&self, problem: &Problem) -> Result {
        problem.resumed.iter().try_for_each(|resumed| resumed.origin.check_more(self))?;
        self.save_schedule(problem)?;
        self.gpu()?;
        self.stops.iter().try_for_each(|stop| stop.locate(&problem.plan).map(drop))?;
        self.save.locate(&problem.plan).and(Agenda::default().with(&self.planned, &problem.plan)).map(drop)
    }

    fn save_schedule(&self, problem: &Problem) -> Result<(SaveSchedule, Option<f64>)> {
        let (start, now, length) = self.span_of(problem)?;
        let end = if let Length::Until(end) = length { Some(end) } else { None };
        let mut save_schedule = SaveSchedule::new(self.save_at.clone(), start, end, end.unwrap_or(now))?;
        save_schedule.skip_to(now);
        Ok((save_schedule, end))
    }

    /// The times of the rows of a run that is not stopped early, if they are known before it.
    pub(crate) fn save_times(&self, problem: &Problem) -> Result<Option<impl Iterator<Item = f64> + use<>>> {
        let (mut save_schedule, end) = self.save_schedule(problem)?;
        let (last, tolerance) = match (&self.save_at, end) {
            (SaveAt::Every(_), Some(end)) => (Some(end), Tolerance { start: self.start }),
            (SaveAt::Times(_), _) => (None, Tolerance { start: self.start }),
            _ => return Ok(None),
        };
        let before_the_end = move |&time: &f64| tolerance.before(time, last.unwrap_or(f64::INFINITY));
        Ok(Some(std::iter::repeat_with(move || save_schedule.take()).take_while(before_the_end).chain(last)))
    }

    /// The start time of the original run, the time that this run starts at, and the length. Steps in the length count
    /// from the original start, and not from a checkpoint.
    pub(crate) fn span_of(&self, problem: &Problem) -> Result<(f64, f64, Length)> {
        let origin = problem.resumed.as_ref().map(|resumed| &resumed.origin);
        let (start, now, steps) = origin.map_or((self.start, self.start, 0), |it| (it.start, it.time, it.steps));
        let length = match self.length {
            Some(Length::Steps(more)) => Length::Steps(steps.saturating_add(more)),
            length => length.or(origin.map(|origin| origin.length)).unwrap_or(problem.length),
        };
        let end = if let Length::Until(end) = length { end } else { now };
        // A checkpoint at the end may be past it by rounding.
        if !(start.is_finite() && end.is_finite()) || (Tolerance { start }).before(end, now) {
            return Err(Error::usage(format!("a run must go forward between finite times, not from {now} to {end}")));
        }
        Ok((start, now, length))
    }

    /// Sets the stepper, in place of the default [`MinimumTimeStepper`](crate::MinimumTimeStepper).
    ///
    /// See [`ParallelStepper`](crate::ParallelStepper) for an example.
    pub fn stepper(self, stepper: impl Stepper + Clone + Sync) -> Self {
        Self { stepper: Some(StepperChoice::of(stepper)), ..self }
    }

    /// Runs kernels on this SIMD level, whatever `SIREN_SIMD` says.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Steps { #[state] taken: u32 }
    /// # impl Model for Steps { fn step(&mut self, _: &mut Context) -> Result { self.taken += 1; Ok(()) } }
    /// use siren::SimdLevel;
    ///
    /// let run = Run::steps(1).simd(SimdLevel::Scalar).init(Steps::default())?;
    /// assert_eq!(run.simd(), SimdLevel::Scalar);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn simd(self, level: SimdLevel) -> Self {
        Self { simd: Some(level), ..self }
    }

    /// Says where kernels run. With [`Backend::Gpu`], `init` fails if there is no adapter.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// # #[component] struct Steps { #[state] taken: u32 }
    /// # impl Model for Steps { fn step(&mut self, _: &mut Context) -> Result { self.taken += 1; Ok(()) } }
    /// let run = Run::steps(1).backend(siren::Backend::Gpu).init(Steps::default())?;
    /// assert!(run.gpu().is_some());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// Opens a GPU session, if the run's backend is the GPU.
    pub(super) fn gpu(&self) -> Result<Option<Arc<Session>>> {
        (self.backend == Backend::Gpu).then(|| Session::open(self.tiny_chunks)).transpose()
    }

    pub(crate) fn tiny_chunks(self) -> Self {
        Self { tiny_chunks: true, ..self }
    }

    /// Initialises every component, to be stepped by hand.
    ///
    /// See [`Integrator`] for an example.
    ///
    /// # Errors
    /// If a setting, parameter or name is wrong, or a component's `init` fails.
    pub fn init(&self, problem: impl Into<Problem>) -> Result<Integrator> {
        Integrator::new(problem.into(), self)
    }

    /// Runs to the end.
    ///
    /// See [`Run`] for an example.
    ///
    /// # Errors
    /// As for [`init`](Self::init) and [`Integrator::step`], with what was saved until then.
    pub fn solve(&self, problem: impl Into<Problem>) -> Result<Solution, Failure> {
        self.init(problem)?.solve()
    }
}

/// A run of this number of steps.
impl From<u64> for Run {
    fn from(steps: u64) -> Self {
        Self::steps(steps)
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Run");
        fields.field("start", &self.start).field("length", &self.length).field("seed", &self.seed);
        fields.field("replicate", &self.replicate).field("save", &self.save).field("save_at", &self.save_at);
        fields.finish_non_exhaustive()
    }
}

/// A run that failed, with what it had saved. `?` turns it into its [`Error`].
///
/// ```
/// # use siren::prelude::*;
/// # #[component] struct Pond {}
/// impl Model for Pond {
///     fn step(&mut self, ctx: &mut Context) -> Result {
///         if ctx.time() < 2.0 { Ok(()) } else { Err(Error::new("the pond dried up")) }
///     }
/// }
///
/// let failure = Run::steps(10).solve(Pond::default()).unwrap_err();
/// assert_eq!(failure.error().to_string(), "`pond` at t = 2: the pond dried up");
/// assert_eq!(failure.saved()[0].times(), [0.0, 1.0, 2.0]);
/// ```
#[derive(Clone)]
pub struct Failure {
    pub(crate) error: Error,
    pub(crate) saved: Vec<Solution>,
}

impl Failure {
    /// What went wrong.
    ///
    /// See [`Failure`] for an example.
    pub fn error(&self) -> &Error {
        &self.error
    }

    /// The results of each replicate that started. The last stops where the run did.
    ///
    /// See [`Failure`] for an example.
    pub fn saved(&self) -> &[Solution] {
        &self.saved
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, saved: Vec::new() }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.error, f)
    }
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.error, f)
    }
}

impl std::error::Error for Failure {}
