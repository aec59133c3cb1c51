//! The ways to carry out a sync.

use std::any::TypeId;
use std::sync::Arc;

use super::System;
use crate::base::error::{Error, Result};
use crate::component::Kind;

/// Carries out one sync: runs connectors, and steps every component that is due.
///
/// The run picks the time of each sync and does the saving. Each run gets its own clone.
///
/// ```
/// use siren::{Result, Stepper, System};
///
/// /// Each component sees what the ones before it have just done.
/// #[derive(Clone)]
/// struct GaussSeidel;
///
/// impl Stepper for GaussSeidel {
///     fn sync(&mut self, system: &mut System) -> Result {
///         system.connect()?;
///         system.components().try_for_each(|i| system.refresh().and_then(|()| system.step(i)))
///     }
/// }
///
/// # use siren::prelude::*;
/// # #[component] struct Tank { #[input(default = 1.0)] inflow: f64, #[state] level: f64 }
/// # impl Model for Tank { fn step(&mut self, _: &mut Context) -> Result { self.level += self.inflow; Ok(()) } }
/// let problem = connect! {
///     let upper: Tank;
///     let lower: Tank;
///
///     upper.level -> lower.inflow;
/// };
/// // `lower` takes in the level that `upper` has after its step, which is 1, and not the 0 that it starts with.
/// assert_eq!(Run::steps(1).stepper(GaussSeidel).solve(problem)?.last::<f64>("lower.level")?, 1.0);
/// # Ok::<(), Error>(())
/// ```
pub trait Stepper: Send + 'static {
    /// Brings every due component to [`system.time()`](System::time).
    ///
    /// See [`Stepper`] for an example.
    fn sync(&mut self, system: &mut System) -> Result;
}

/// The stepper that a run has chosen: its name, and a way to make a fresh one.
#[derive(Clone)]
pub(crate) struct StepperChoice {
    /// The name of a built-in stepper, or empty for a user-defined one.
    pub(crate) name: &'static str,
    pub(super) make: Arc<dyn Fn() -> Box<dyn Stepper> + Send + Sync>,
}

impl StepperChoice {
    pub(crate) const NAMES: [&str; 3] = ["minimum", "strang", "parallel"];

    pub(super) fn of<S: Stepper + Clone + Sync>(stepper: S) -> Self {
        let own = [TypeId::of::<MinimumTimeStepper>(), TypeId::of::<StrangStepper>(), TypeId::of::<ParallelStepper>()];
        let name = own.iter().position(|id| *id == TypeId::of::<S>()).map_or("", |at| Self::NAMES[at]);
        Self { name, make: Arc::new(move || Box::new(stepper.clone())) }
    }

    pub(crate) fn named(name: &str) -> Result<Self> {
        let own = [Self::of(MinimumTimeStepper), Self::of(StrangStepper), Self::of(ParallelStepper)];
        own.into_iter()
            .find(|it| it.name == name)
            .ok_or_else(|| Error::unknown("there is no stepper", name, Self::NAMES))
    }
}

/// The default: connectors run in order, and then each due component steps, in order.
///
/// Inputs are held over a step, so the coupling error is of first order in the time step.
///
/// See [`ParallelStepper`] for an example.
#[derive(Clone, Copy, Debug, Default)]
pub struct MinimumTimeStepper;

impl Stepper for MinimumTimeStepper {
    fn sync(&mut self, system: &mut System) -> Result {
        system.connect()?;
        system.components().try_for_each(|i| system.step(i))
    }
}

/// [`MinimumTimeStepper`], with the due components on several threads and the same results.
///
/// It is faster when at least two components take more than some tens of microseconds to step.
///
/// ```
/// # use siren::prelude::*;
/// # #[component] struct Tank { #[input(default = 0.0)] inflow: f64, #[state(init = 1.0)] level: f64 }
/// # impl Model for Tank { fn step(&mut self, _: &mut Context) -> Result { self.level += self.inflow; Ok(()) } }
/// # let mut builder = Problem::builder();
/// # builder.component("upper", Tank::default());
/// # builder.component("lower", Tank::default());
/// use siren::{MinimumTimeStepper, ParallelStepper};
///
/// builder.connect(["upper.level"], ["lower.inflow"]);
/// let problem = builder.build()?;
/// let serial = Run::steps(3).stepper(MinimumTimeStepper).solve(&problem)?;
/// let parallel = Run::steps(3).stepper(ParallelStepper).solve(&problem)?;
/// assert_eq!(parallel.digest(), serial.digest());
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct ParallelStepper;

impl Stepper for ParallelStepper {
    fn sync(&mut self, system: &mut System) -> Result {
        system.connect()?;
        system.step_in_parallel()
    }
}

/// Strang splitting, whose coupling error between equations is of second order in the time step.
///
/// The equations advance in order to the middle of the sync, the due models step once, and the
/// equations finish in reverse order. Inputs are [refreshed](System::refresh) before each move.
/// Source: Strang, "On the construction and comparison of difference schemes" (1968).
///
/// ```
/// # use siren::prelude::*;
/// # #[component(ode)] struct Tank { #[input(default = 1.0)] inflow: f64, #[state] level: f64 }
/// # impl Ode for Tank { fn rates(&self, _: f64, rate: &mut TankState) { rate.level = self.inflow; } }
/// // The level of `upper` is t, so that of `lower` should be t² / 2.
/// let problem = connect! {
///     #[timestep(1.0)]
///     let upper: Tank;
///     #[timestep(1.0)]
///     let lower: Tank;
///
///     upper.level -> lower.inflow;
/// };
/// let solution = Run::until(2.0).stepper(siren::StrangStepper).solve(problem)?;
/// assert!((solution.last::<f64>("lower.level")? - 2.0).abs() < 1e-9);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct StrangStepper;

impl Stepper for StrangStepper {
    fn sync(&mut self, system: &mut System) -> Result {
        let (end, middle) = (system.time(), f64::midpoint(system.previous_time(), system.time()));
        let is_equation = |system: &System, i| system.kind(i) == Kind::Continuous;
        let is_due_model = |system: &System, i| !is_equation(system, i) && system.is_due(i);
        let models = system.components().any(|i| is_due_model(system, i));
        // With no model to step in the middle, the two halves of the last equation are one move.
        let innermost = system.components().rfind(|&i| is_equation(system, i)).filter(|_| !models);

        system.connect()?;
        let mut moved = false;
        let mut catch_up =
            |system: &mut System| if std::mem::replace(&mut moved, true) { system.refresh() } else { Ok(()) };
        for i in system.components() {
            if is_equation(system, i) && Some(i) != innermost {
                catch_up(system)?;
                system.advance(i, middle)?;
            }
        }
        if models {
            catch_up(system)?;
            system.components().try_for_each(|i| if is_due_model(system, i) { system.step(i) } else { Ok(()) })?;
        }
        for i in system.components().rev() {
            if is_equation(system, i) {
                catch_up(system)?;
                system.advance(i, end)?;
            }
        }
        Ok(())
    }
}
