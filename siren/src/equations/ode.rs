//! `#[component(ode)]`

use super::engine::{Course, Equations, Leg};
use super::flow::{Flow, System, find_cuts};
use super::pulses::{Probes, Window};
use super::stall::Cause;
use super::state::{Answer, gather, scatter, state};
use crate::error::Result;

/// The rule of a `#[component(ode)]`: the rate of change of each `#[state]`.
///
/// ```
/// # use siren::prelude::*;
/// #[component(ode)]
/// struct Decay {
///     #[param(default = 0.5)]
///     k: f64,
///     #[state(init = 1.0)]
///     x: f64,
/// }
///
/// impl Ode for Decay {
///     fn rates(&self, _t: f64, rate: &mut DecayState) {
///         rate.x = -self.k * self.x;
///     }
/// }
///
/// let x: f64 = Run::until(2.0).solve(Decay::default())?.last("x")?;
/// assert!((x - (-1.0_f64).exp()).abs() < 1e-6);
/// # Ok::<(), Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not say what its rates are",
    note = "write `impl Ode for {Self}`"
)]
pub trait Ode: IsOde {
    /// Sets the rates at the component's own time `t`. They start at zero.
    ///
    /// The solver calls this at trial points, with the state fields of `self` set to each. With
    /// [`#[kernel]`](macro@crate::kernel) on it, a [`Duplicated`](crate::Duplicated) runs it on SIMD.
    fn rates(&self, t: f64, rate: &mut Self::State);

    init_and_view! {
        /// Sets starting values that depend on parameters or on chance.
    }

    twin!(RATES_IS_KERNEL, rates_twin());
}

#[diagnostic::on_unimplemented(message = "`{Self}` is not an ODE component", note = "put `#[component(ode)]` on it")]
#[allow(missing_docs, reason = "public only for the macros")]
pub trait IsOde: Equations<Course = Flow> {}

struct Plain<'a, C: Ode>(&'a mut C, Answer<C::State>, Window);

impl<'a, C: Ode> Plain<'a, C> {
    #[inline]
    fn new(ode: &'a mut C, window: Window) -> Self {
        let answer = Answer::new(ode.blank_state());
        Self(ode, answer, window)
    }
}

impl<C: Ode> System for Plain<'_, C> {
    #[inline]
    fn rates(&mut self, t: f64, state: &[f64], rates: &mut [f64]) {
        scatter(state, self.0);
        self.1.ask(rates, |rate| self.0.rates(self.2.admit::<C>(t), rate));
    }

    fn gauges(&mut self, t: f64, state: &[f64], gauges: &mut [f64]) {
        scatter(state, self.0);
        self.0.gauges(t, gauges);
    }
}

impl<C: Ode> Course<C> for Flow {
    fn cuts(&mut self, ode: &mut C, probes: Probes) -> Vec<f64> {
        let state = state(ode);
        find_cuts(&mut Plain::new(ode, Window::ALL_TIME), &state, probes)
    }

    fn horizon(&self, leg: &Leg, time: f64) -> f64 {
        Flow::horizon(self, leg, time)
    }

    #[inline]
    fn begin(&mut self, ode: &mut C, leg: &mut Leg) -> Result {
        Flow::begin(self, leg, leg.from, |state| gather(ode, state));
        Ok(())
    }

    #[inline]
    fn reach(&mut self, ode: &mut C, leg: &mut Leg, time: f64) -> Result {
        let mut system = Plain::new(ode, leg.window);
        let outcome = Flow::reach(self, &mut system, leg, time);
        let outcome = if system.1.resized { Err(Cause::Resized.at(time)) } else { outcome };
        outcome.map(|state| scatter(state, ode)).map_err(|stall| stall.explain(ode, &leg.solver))
    }
}
