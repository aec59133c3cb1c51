//! Differential-algebraic equations: `#[component(dae)]`.

use super::engine::{Equations, Segment, SegmentSolver};
use super::failure::{Cause, SolverFailure};
use super::implicit::make_consistent;
use super::ode_solver::{Derivatives, OdeSolver, find_cuts};
use super::pulses::{Probes, Window};
use super::scale::Peaks;
use super::state::{Answer, Flat, gather, scatter, state};
use crate::base::error::Result;

/// The rule of a `#[component(dae)]`: rates for most states, and a constraint for each `#[state(algebraic)]`.
///
/// The constraints must decide the algebraic states, given the others: the system has index 1. Siren
/// solves for them at the start, and again after any write. It needs the `stiff` feature.
///
/// ```
/// # use siren::prelude::*;
/// #[component(dae)]
/// struct Isomers {
///     #[state(init = 1.0)]
///     cis: f64,
///     #[state(algebraic)]
///     trans: f64,
/// }
///
/// impl Dae for Isomers {
///     fn rates(&self, _t: f64, rate: &mut IsomersState) {
///         rate.cis = self.trans - self.cis;
///     }
///
///     fn constraints(&self, _t: f64, zero: &mut IsomersConstraints) {
///         zero.trans = self.cis + self.trans - 3.0;
///     }
/// }
///
/// assert!((Run::until(20.0).solve(Isomers::default())?.last::<f64>("trans")? - 1.5).abs() < 1e-5);
/// # Ok::<(), Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not say what its rates and constraints are",
    note = "write `impl Dae for {Self}`"
)]
pub trait Dae: IsDae {
    /// Sets the rates of the states that are not algebraic, as [`Ode::rates`](crate::Ode::rates) does.
    fn rates(&self, t: f64, rate: &mut Self::State);

    /// Sets an expression that must be zero, for each algebraic state. Which goes with which does not matter.
    fn constraints(&self, t: f64, zero: &mut Self::Constraints);

    init_and_view! {
        /// Sets starting values. The values given to algebraic states are only first guesses.
    }

    twin!(RATES_IS_KERNEL, rates_twin());
}

#[diagnostic::on_unimplemented(message = "`{Self}` is not a DAE component", note = "put `#[component(dae)]` on it")]
#[allow(missing_docs, reason = "public only for the macros")]
pub trait IsDae: Equations<SegmentSolver = DaeSolver> {
    type Constraints: Flat;

    fn blank_constraints(&self) -> Self::Constraints;
}

/// The segment solver of a DAE.
#[derive(Debug, Default)]
pub struct DaeSolver(OdeSolver);

/// A DAE as one system, with its rates and constraints merged in the order of the states.
struct Merged<'a, C: Dae> {
    dae: &'a mut C,
    rates: Answer<C::State>,
    constraints: Answer<C::Constraints>,
    /// Whether each coordinate is algebraic.
    algebraic: Vec<bool>,
    /// The rates, and after them the constraints.
    answers: Vec<f64>,
    differential: usize,
    window: Window,
}

impl<'a, C: Dae> Merged<'a, C> {
    fn new(dae: &'a mut C, window: Window) -> Self {
        let (mut algebraic, mut flags) = (Vec::new(), C::ALGEBRAIC.iter());
        dae.each(|_, part| algebraic.extend(std::iter::repeat_n(flags.next() == Some(&true), part.len())));
        let (rates, constraints) = (Answer::new(dae.blank_state()), Answer::new(dae.blank_constraints()));
        let (answers, differential) = (vec![0.0; algebraic.len()], algebraic.iter().filter(|&&is| !is).count());
        Self { dae, rates, constraints, algebraic, answers, differential, window }
    }

    fn finish(self, outcome: Result<&[f64], SolverFailure>, time: f64) -> Result {
        let outcome =
            if self.rates.resized || self.constraints.resized { Err(Cause::Resized.at(time)) } else { outcome };
        outcome
            .map(|state| scatter(state, self.dae))
            .map_err(|failure| failure.explain(self.dae, &self.dae.solver_state().solver))
    }
}

impl<C: Dae> Derivatives for Merged<'_, C> {
    fn rates(&mut self, t: f64, state: &[f64], merged: &mut [f64]) {
        let t = self.window.admit::<C>(t);
        scatter(state, self.dae);
        let (rates, constraints) = self.answers.split_at_mut(self.differential);
        self.rates.ask(rates, |rate| self.dae.rates(t, rate));
        self.constraints.ask(constraints, |zero| self.dae.constraints(t, zero));
        let mut next = [0, self.differential];
        for (out, &algebraic) in merged.iter_mut().zip(&self.algebraic) {
            *out = self.answers[next[usize::from(algebraic)]];
            next[usize::from(algebraic)] += 1;
        }
    }

    fn event_functions(&mut self, t: f64, state: &[f64], event_functions: &mut [f64]) {
        scatter(state, self.dae);
        self.dae.event_functions(t, event_functions);
    }

    fn algebraic(&self) -> &[bool] {
        &self.algebraic
    }
}

impl<C: Dae> SegmentSolver<C> for DaeSolver {
    fn cuts(&mut self, dae: &mut C, probes: Probes) -> Vec<f64> {
        let state = state(dae);
        find_cuts(&mut Merged::new(dae, Window::ALL_TIME), &state, probes)
    }

    fn horizon(&self, segment: &Segment, time: f64) -> f64 {
        self.0.horizon(segment, time)
    }

    fn settle(&mut self, dae: &mut C, time: f64) -> Result {
        solve_constraints(dae, time, Window::ALL_TIME, dae.solver_state().peaks.clone())
    }

    fn begin(&mut self, dae: &mut C, segment: &mut Segment) -> Result {
        // The solver does this too, but the root finder and the scales must start from the same state.
        if !C::CROSSINGS.is_empty() || segment.solver.is_self_scaling() && segment.scales.peaks.contains(&0.0) {
            solve_constraints(dae, segment.from, segment.window, segment.scales.peaks.clone())?;
        }
        self.0.begin(segment, segment.from, |state| gather(dae, state));
        Ok(())
    }

    fn reach(&mut self, dae: &mut C, segment: &mut Segment, time: f64) -> Result {
        let mut system = Merged::new(dae, segment.window);
        let outcome = self.0.reach(&mut system, segment, time);
        system.finish(outcome, time)?;
        // Between a solver's steps, its algebraic states are less accurate than the others.
        let is_inside = time < segment.to && segment.root_finder.hit.is_none_or(|hit| hit > time);
        if is_inside { solve_constraints(dae, time, segment.window, segment.scales.peaks.clone()) } else { Ok(()) }
    }
}

fn solve_constraints<C: Dae>(dae: &mut C, time: f64, window: Window, peaks: Peaks) -> Result {
    let (mut state, solver) = (state(dae), dae.solver_state().solver);
    let mut system = Merged::new(dae, window);
    let outcome = make_consistent(&mut system, &mut state, time, &solver, peaks);
    system.finish(outcome.map(|()| &state[..]), time)
}
