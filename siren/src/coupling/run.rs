//! The choices that make one run of a problem.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::agenda::Intervention;
use super::{Integrator, Length, MinimumTimeStepper, Problem, Save, SaveAt, Solution, Stepper};
use crate::compute::SimdLevel;
use crate::error::{Error, Result};
use crate::value::Value;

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
pub struct Run {
    pub(crate) start: f64,
    pub(crate) length: Option<Length>,
    pub(crate) seed: u64,
    pub(crate) replicate: u64,
    pub(super) save: Save,
    pub(super) save_at: SaveAt,
    pub(super) simd: Option<SimdLevel>,
    pub(super) finely_cut: bool,
    pub(super) budget: Option<Duration>,
    pub(super) planned: Vec<(f64, Intervention)>,
    pub(super) stepper: Arc<dyn Fn() -> Box<dyn Stepper> + Send + Sync>,
}

/// A run of the problem's own [length](Problem::with_length), from time 0 and seed 0.
impl Default for Run {
    fn default() -> Self {
        Self {
            start: 0.0,
            length: None,
            seed: 0,
            replicate: 0,
            save: Save::Default,
            save_at: SaveAt::Syncs,
            simd: None,
            finely_cut: false,
            budget: None,
            planned: Vec::new(),
            stepper: Arc::new(|| Box::new(MinimumTimeStepper)),
        }
    }
}

impl Run {
    /// A run of `count` syncs.
    pub fn steps(count: u64) -> Self {
        Self { length: Some(Length::Steps(count)), ..Self::default() }
    }

    /// A run from time 0 to `end`.
    pub fn until(end: f64) -> Self {
        Self::span(0.0, end)
    }

    /// A run from `start` to `end`. No component takes a step that would pass the end.
    pub fn span(start: f64, end: f64) -> Self {
        Self { start, length: Some(Length::Until(end)), ..Self::default() }
    }

    /// Also ends the run, successfully, after the sync in which this much wall-clock time has passed since `init`.
    ///
    /// Where it ends differs from run to run, but what it computes until then does not.
    pub fn budget(self, budget: Duration) -> Self {
        Self { budget: Some(budget), ..self }
    }

    /// Sets the seed, from which every random number follows.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Picks one of the seed's independent replicates, counting from 0.
    pub fn replicate(self, replicate: u64) -> Self {
        Self { replicate, ..self }
    }

    /// Says which variables to save.
    pub fn save(self, save: impl Into<Save>) -> Self {
        Self { save: save.into(), ..self }
    }

    /// Says when to save them.
    pub fn save_at(self, save_at: impl Into<SaveAt>) -> Self {
        Self { save_at: save_at.into(), ..self }
    }

    /// Plans an [action](Integrator::act) for the first gap between syncs that is at or after `time`.
    pub fn act_at(mut self, time: f64, action: &str) -> Self {
        self.planned.push((time, Intervention::Act(action.to_owned())));
        self
    }

    /// Plans a [write](Integrator::set), such as of a `live` parameter, in the same way.
    pub fn set_at(mut self, time: f64, name: &str, value: impl Into<Value>) -> Self {
        self.planned.push((time, Intervention::Set(name.to_owned(), value.into())));
        self
    }

    /// Replaces the [`MinimumTimeStepper`].
    pub fn stepper(self, stepper: impl Stepper + Clone + Sync) -> Self {
        Self { stepper: Arc::new(move || Box::new(stepper.clone())), ..self }
    }

    /// Runs kernels on this level, whatever `SIREN_SIMD` says.
    pub fn simd(self, level: SimdLevel) -> Self {
        Self { simd: Some(level), ..self }
    }

    pub(crate) fn finely_cut(self) -> Self {
        Self { finely_cut: true, ..self }
    }

    /// Initialises every component, to be stepped by hand.
    ///
    /// # Errors
    /// If a setting, parameter or name is wrong, or a component's `init` fails.
    pub fn init(&self, problem: impl Into<Problem>) -> Result<Integrator> {
        Integrator::new(problem.into(), self)
    }

    /// Runs to the end.
    ///
    /// # Errors
    /// As for [`init`](Self::init) and [`Integrator::step`], with what was saved until then.
    pub fn solve(&self, problem: impl Into<Problem>) -> Result<Solution, Failure> {
        self.init(problem)?.solve()
    }
}

/// A number of steps.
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
#[derive(Clone)]
pub struct Failure {
    pub(crate) error: Error,
    pub(crate) saved: Vec<Solution>,
}

impl Failure {
    /// What went wrong.
    pub fn error(&self) -> &Error {
        &self.error
    }

    /// The results of each replicate that started. The last stops where the run did.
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
