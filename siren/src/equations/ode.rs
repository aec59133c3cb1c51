//! Ordinary differential equations: `#[component(ode)]`.

use super::engine::{Equations, Segment, SegmentSolver};
use super::failure::Cause;
use super::ode_solver::{Derivatives, OdeSolver, find_cuts};
use super::pulses::{Probes, Window};
use super::state::{Answer, Spread, gather, scatter, state};
use crate::base::error::Result;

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
    /// Sets the rates at the component's own time `t`. Each rate starts at zero.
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
pub trait IsOde: Equations<SegmentSolver = OdeSolver> {}

struct Plain<'a, C: Ode>(&'a mut C, Answer<C::State>, Window);

impl<'a, C: Ode> Plain<'a, C> {
    #[inline]
    fn new(ode: &'a mut C, window: Window) -> Self {
        let answer = Answer::new(ode.blank_state());
        Self(ode, answer, window)
    }
}

impl<C: Ode> Derivatives for Plain<'_, C> {
    #[inline(always)]
    fn rates(&mut self, t: f64, state: &[f64], rates: &mut [f64]) {
        // With no store between these two, the state reaches the rates in registers.
        self.1.ask(rates, |rate| {
            scatter(state, self.0);
            self.0.rates(self.2.admit::<C>(t), rate);
        });
    }

    #[inline(always)]
    fn fixed_len(&self) -> Option<usize> {
        const { if C::State::LEN.1 { Some(C::State::LEN.0) } else { None } }
    }

    fn event_functions(&mut self, t: f64, state: &[f64], event_functions: &mut [f64]) {
        scatter(state, self.0);
        self.0.event_functions(t, event_functions);
    }
}

impl<C: Ode> SegmentSolver<C> for OdeSolver {
    fn cuts(&mut self, ode: &mut C, probes: Probes) -> Vec<f64> {
        let state = state(ode);
        find_cuts(&mut Plain::new(ode, Window::ALL_TIME), &state, probes)
    }

    fn horizon(&self, segment: &Segment, time: f64) -> f64 {
        OdeSolver::horizon(self, segment, time)
    }

    #[inline]
    fn begin(&mut self, ode: &mut C, segment: &mut Segment) -> Result {
        OdeSolver::begin(self, segment, segment.from, |state| gather(ode, state));
        Ok(())
    }

    #[inline]
    fn reach(&mut self, ode: &mut C, segment: &mut Segment, time: f64) -> Result {
        let mut system = Plain::new(ode, segment.window);
        let outcome = OdeSolver::reach(self, &mut system, segment, time);
        let outcome = if system.1.resized { Err(Cause::Resized.at(time)) } else { outcome };
        outcome.map(|state| scatter(state, ode)).map_err(|failure| failure.explain(ode, &segment.solver))
    }
}
