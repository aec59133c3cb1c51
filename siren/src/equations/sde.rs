//! Stochastic differential equations: `#[component(sde)]`.

use super::Solver;
use super::brownian::{Scheme, Terms};
use super::engine::{Equations, Segment, SegmentSolver};
use super::failure::{Cause, MOST_STEPS, SolverFailure, check_finite};
use super::pulses::{Probes, Window, hold};
use super::scale::raise;
use super::sde_steps::{STEPS, Stretch};
use super::state::{Answer, Spread, Wide, gather, len, name_of, scatter, state};
use crate::agents::context::Context;
use crate::base::error::{Error, Result};
use crate::compute::random::Sequences;
use crate::compute::{Scalar, single};
use crate::data::value::AgentId;

/// The rule of a `#[component(sde)]`: Itô's `dX = rates dt + noise`.
///
/// ```
/// # use siren::prelude::*;
/// #[component(sde)]
/// struct Price {
///     #[state(init = 1.0)]
///     x: f64,
/// }
///
/// impl Sde for Price {
///     fn rates(&self, _t: f64, rate: &mut PriceState) {
///         rate.x = 0.5 * self.x;
///     }
///
///     fn noise(&self, _t: f64, dw: &PriceState, change: &mut PriceState) {
///         change.x = 0.3 * self.x * dw.x;
///     }
/// }
///
/// assert!(Run::until(1.0).seed(1).solve(Price::default())?.last::<f64>("x")? > 0.0);
/// # Ok::<(), Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not say what its rates and noise are",
    note = "write `impl Sde for {Self}`"
)]
pub trait Sde: IsSde {
    /// Sets the drift, as [`Ode::rates`](crate::Ode::rates) does.
    fn rates(&self, t: f64, rate: &mut Self::State);

    /// Sets the random change in each state, which starts at zero, as a sum of multiples of `dw`.
    ///
    /// `dw` has an independent Wiener increment for each state, under its name. With
    /// `#[component(sde, sources = N)]` it is a `[f64; N]`, and any state can use any of them.
    fn noise(&self, t: f64, dw: &Self::Noise, change: &mut Self::State);

    init_and_view! {
        /// Sets starting values that depend on parameters or on chance.
    }

    twin!(RATES_IS_KERNEL, rates_twin());
    twin!(NOISE_IS_KERNEL, noise_twin(Self::Noise));
}

#[diagnostic::on_unimplemented(message = "`{Self}` is not an SDE component", note = "put `#[component(sde)]` on it")]
#[allow(missing_docs, reason = "public only for the macros")]
pub trait IsSde: Equations<SegmentSolver = SdeSolver> {
    type Noise: Spread;
    const SOURCES: Option<usize>;

    fn blank_noise(&self) -> Self::Noise;
}

/// Equal steps across a span.
#[derive(Clone, Copy, Default)]
pub(super) struct StepPlan {
    from: f64,
    to: f64,
    pub(super) count: u64,
}

impl StepPlan {
    pub(super) fn new(from: f64, to: f64, solver: &Solver) -> Result<Self, SolverFailure> {
        // The margin keeps rounding from adding a step.
        let count = solver.max_step.map_or(1, |most| (((to - from) * (1.0 - 1e-9) / most).ceil() as u64).max(1));
        if count > MOST_STEPS { Err(Cause::TooManySteps.at(from)) } else { Ok(Self { from, to, count }) }
    }

    /// The time after `k` steps, and the length of each.
    #[inline(always)]
    pub(super) fn after(self, k: u64) -> [f64; 2] {
        let h = (self.to - self.from) / self.count as f64;
        [if k == self.count { self.to } else { self.from + k as f64 * h }, h]
    }
}

/// The segment solver of an SDE.
#[derive(Default)]
pub struct SdeSolver {
    draws: Option<Sequences<Scalar>>,
    stride: StepPlan,
    /// How many steps of `stride` have been taken, and how many steps have been planned in the whole segment.
    taken: u64,
    steps_in_segment: u64,
    /// The state before and after the last step.
    before: Vec<f64>,
    after: Vec<f64>,
    room: Vec<f64>,
}

struct Plain<'a, C: Sde>(&'a mut C, Answer<C::State>, C::Noise, Window);

impl<'a, C: Sde> Plain<'a, C> {
    fn new(sde: &'a mut C, window: Window) -> Self {
        let (answer, dw) = (Answer::new(sde.blank_state()), sde.blank_noise());
        Self(sde, answer, dw, window)
    }
}

impl<C: Sde> Terms<Scalar, f64> for Plain<'_, C> {
    #[inline]
    fn rates(&mut self, t: Wide<Scalar>, state: &[f64], rates: &mut [f64]) {
        scatter(state, self.0);
        self.1.ask(rates, |rate| self.0.rates(self.3.admit::<C>(t.slot(0)), rate));
    }

    #[inline]
    fn noise(&mut self, t: Wide<Scalar>, state: &[f64], dw: &[f64], change: &mut [f64]) {
        scatter(state, self.0);
        scatter(dw, &mut self.2);
        self.1.ask(change, |change| self.0.noise(self.3.admit::<C>(t.slot(0)), &self.2, change));
    }
}

impl SdeSolver {
    /// Plans the next few equal steps, for a solver that chooses its own step size.
    #[inline(never)]
    fn choose_stride<C: Sde>(
        &mut self,
        scheme: Scheme,
        terms: &mut Plain<'_, C>,
        segment: &mut Segment,
    ) -> Result<(), SolverFailure> {
        let peaks = &mut segment.scales.peaks[..if segment.solver.follows_peaks() { self.after.len() } else { 0 }];
        raise(peaks, &self.after, single(true));
        // A crossing is seen only at the end of a step.
        let longest = segment.timestep.min(STEPS as f64 * segment.root_finder.resolution);
        let (from, mut step_size) = (self.stride.to, single(segment.solver.step_size));
        let ends = [from, segment.to].map(single);
        let Stretch { to, .. } = scheme.choose(
            terms,
            ends,
            &mut step_size,
            [segment.timestep, longest],
            [&self.after, peaks],
            &mut self.room,
        );
        if self.steps_in_segment >= MOST_STEPS {
            return Err(Cause::TooManySteps.at(from));
        } else if !single(from).below(to).any() {
            return Err(Cause::StepTooSmall.at(from));
        }
        (self.stride, self.taken, self.steps_in_segment) =
            (StepPlan { from, to: to.slot(0), count: STEPS }, 0, self.steps_in_segment + STEPS);
        segment.solver.step_size = step_size.slot(0);
        Ok(())
    }
}

impl<C: Sde> SegmentSolver<C> for SdeSolver {
    const LOCATES: bool = false;
    const IS_RANDOM: bool = true;

    fn cuts(&mut self, sde: &mut C, probes: Probes) -> Vec<f64> {
        let state = state(sde);
        let scheme = Scheme { method: sde.solver_state().solver.method, len: state.len(), sources: C::SOURCES };
        let (mut held, mut room, mut terms) =
            (state.clone(), vec![0.0; scheme.room()], Plain::new(sde, Window::ALL_TIME));
        hold(&state, &mut held);
        let cuts =
            probes.cuts(2 * state.len(), &mut |t, out| scheme.probe(&mut terms, single(t), &held, out, &mut room));
        scatter(&state, sde);
        cuts
    }

    fn horizon(&self, _: &Segment, _: f64) -> f64 {
        self.stride.after(self.taken)[0]
    }

    /// Catches noise that has not been multiplied by `dw`.
    fn settle(&mut self, sde: &mut C, time: f64) -> Result {
        gather(sde, &mut self.room);
        let mut terms = Plain::new(sde, Window::ALL_TIME);
        let (dw, mut change) = (vec![0.0; len(&terms.2)], self.room.clone());
        terms.noise(single(time), &self.room, &dw, &mut change);
        change.iter().position(|change| change.abs() > 0.0).map_or(Ok(()), |at| {
            let name = name_of(sde, at);
            Err(Error::usage(format!(
                "the noise of `{name}` is not zero when `dw` is; multiply each term by a part of `dw`"
            )))
        })
    }

    fn open(&mut self, ctx: &Context) {
        self.draws = Some(Sequences::new(ctx.noise_key(), single(ctx.instance().map_or(0, AgentId::get))));
    }

    fn begin(&mut self, sde: &mut C, segment: &mut Segment) -> Result {
        self.stride = match segment.solver.is_adaptive() {
            true => StepPlan { from: segment.from, to: segment.from, count: 0 },
            false => StepPlan::new(segment.from, segment.to, &segment.solver)
                .map_err(|failure| failure.explain(sde, &segment.solver))?,
        };
        (self.taken, self.steps_in_segment) = (0, 0);
        gather(sde, &mut self.after);
        if segment.solver.follows_peaks() {
            segment.scales.peaks.resize(self.after.len(), 0.0);
        }
        self.before.clone_from(&self.after);
        Ok(())
    }

    fn reach(&mut self, sde: &mut C, segment: &mut Segment, time: f64) -> Result {
        let scheme = Scheme { method: segment.solver.method, len: self.after.len(), sources: C::SOURCES };
        self.room.resize(scheme.room(), 0.0);
        let (mut terms, adaptive) = (Plain::new(sde, segment.window), segment.solver.is_adaptive());
        while self.stride.after(self.taken)[0] < time && segment.root_finder.hit.is_none() {
            crate::base::cancel::poll();
            if self.taken == self.stride.count {
                self.choose_stride(scheme, &mut terms, segment)
                    .map_err(|failure| failure.explain(terms.0, &segment.solver))?;
            }
            std::mem::swap(&mut self.before, &mut self.after);
            let (times, Self { before, after, room, draws, .. }) = (self.stride.after(self.taken), &mut *self);
            let draws = (draws.as_mut().expect("the time step has been opened"), single(true));
            if adaptive {
                scheme.corrected_step(&mut terms, draws, times.map(single), before, after, room);
            } else {
                scheme.step(&mut terms, draws, times.map(single), before, after, room);
            }
            let outcome =
                if terms.1.resized { Err(Cause::Resized.at(time)) } else { check_finite(&self.after, times[0]) };
            outcome.map_err(|failure| failure.explain(terms.0, &segment.solver))?;
            self.taken += 1;
            segment.solver.steps += 1;
            segment.solver.evaluations += 1 + u64::from(adaptive);
            if !C::CROSSINGS.is_empty() {
                let [now, _] = self.stride.after(self.taken);
                scatter(&self.after, terms.0);
                segment.root_finder.check_jump(now, |event_functions| terms.0.event_functions(now, event_functions));
            }
        }
        // Between two steps, a save sees the straight line from one to the other.
        let [now, h] = self.stride.after(self.taken);
        let back = ((now - time) / h).max(0.0);
        for ((seen, &before), &after) in self.room.iter_mut().zip(&self.before).zip(&self.after) {
            *seen = if back > 0.0 { after + back * (before - after) } else { after };
        }
        scatter(&self.room, sde);
        Ok(())
    }
}
