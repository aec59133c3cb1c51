//! One component's explicit Runge-Kutta steps along a segment.

use std::mem::swap;

use super::Solver;
use super::engine::Segment;
use super::failure::{Cause, MOST_STEPS, SolverFailure, check_finite};
use super::ode_solver::Derivatives;
use super::runge_kutta::{Attempt, FEW_STATES, STIFFNESS_SAMPLE, StepControl, combine, weighted};
use super::scale::Scales;
use super::tableau::Tableau;
use super::zero::{Ends, SignGuard, is_vanishing};
use crate::compute::single;

/// After this many rejections in one segment, a tiny state whose rate is erratic is treated as rounding noise.
pub(super) const REJECTIONS_BEFORE_NOISE: u64 = 200;

/// After this many steps in one segment that stability has kept short, a stiff method may be the quicker.
pub(super) const STEPS_BEFORE_STIFF: u64 = 128;

#[derive(Debug, Default)]
pub(super) struct ExplicitRungeKutta {
    time: f64,
    pub(super) state: Vec<f64>,
    /// The last accepted step: its start, its length and the state before it.
    last_time: f64,
    last_step: f64,
    last_state: Vec<f64>,
    stages: Vec<f64>,
    trial: Vec<f64>,
    attempts: u64,
    rejections: u64,
    /// How many steps of this segment stability has kept short, and at how many to next consider a stiff method.
    stiff: u64,
    patience: u64,
    sign_guard: SignGuard,
}

impl ExplicitRungeKutta {
    /// Starts a segment at `time`, from `self.state`.
    #[inline]
    pub(super) fn begin(&mut self, time: f64, tableau: &Tableau) {
        (self.time, self.attempts, self.rejections) = (time, 0, 0);
        (self.stiff, self.patience) = (0, STEPS_BEFORE_STIFF);
        self.stages.resize(tableau.stages.len() * self.state.len(), 0.0);
        self.trial.resize(self.state.len(), 0.0);
        self.last_state.resize(self.state.len(), 0.0);
    }

    /// The end of the last accepted step.
    pub(super) fn horizon(&self) -> f64 {
        self.time
    }

    /// Steps until `time` is reached or passed, or the segment ends early. Returns the state at `time` or at that early
    /// end, whichever comes first.
    #[inline]
    pub(super) fn reach(
        &mut self,
        system: &mut impl Derivatives,
        segment: &mut Segment,
        time: f64,
    ) -> Result<&[f64], SolverFailure> {
        let tableau = segment.solver.method.tableau();
        while self.time < time && segment.root_finder.hit.is_none() {
            crate::base::cancel::poll();
            self.step(tableau, system, segment)?;
            let cut = tableau.error.is_some()
                && self.ends().changes_any_sign()
                && self.stop_at_zero(tableau, system, segment);
            segment.scales.note(&self.state);
            if !segment.root_finder.is_idle() {
                let (from, to) = (self.last_time, self.time);
                segment.root_finder.inspect_quartic(from, to, &mut |t, event_functions| {
                    system.event_functions(t, self.sample(tableau, t), event_functions)
                });
            }
            if cut || self.stiff >= self.patience && self.change_method(system, segment) {
                segment.root_finder.interrupt(self.time);
            }
        }
        Ok(self.sample(tableau, segment.root_finder.hit.map_or(time, |hit| hit.min(time))))
    }

    /// Has the rest of the run use the Rosenbrock method, if this segment has already cost what ten of its steps would.
    #[cold]
    fn change_method(&mut self, system: &mut dyn Derivatives, segment: &mut Segment) -> bool {
        let cost = super::stiff::cost_of_step(system, self.time, &self.state);
        self.patience = cost.map_or(u64::MAX, |evaluations| 10 * evaluations / 6);
        let is_quicker = self.stiff >= self.patience;
        if is_quicker {
            segment.solver.method = super::Method::Rosenbrock;
        }
        is_quicker
    }

    /// The times, states and rates at both ends of the last accepted step. The method must be adaptive.
    #[inline]
    fn ends(&self) -> Ends<'_> {
        let len = self.state.len();
        let rates = [&self.stages[..len], &self.stages[self.stages.len() - len..]];
        Ends { times: [self.last_time, self.time], states: [&self.last_state[..len], &self.state], rates }
    }

    /// Cuts the last step short if it took a coordinate across zero against its own rate. Returns whether it did.
    #[cold]
    fn stop_at_zero(&mut self, tableau: &Tableau, system: &mut dyn Derivatives, segment: &Segment) -> bool {
        let mut sign_guard = std::mem::take(&mut self.sign_guard);
        let found = sign_guard.find(system, self.ends(), &|j| segment.solver.floor(&segment.scales.current, j));
        if found {
            let times = [self.last_time, self.time];
            let (time, state) =
                sign_guard.locate(times, &mut |t, state| state.copy_from_slice(self.sample(tableau, t)));
            self.time = time;
            self.state.copy_from_slice(state);
        }
        self.sign_guard = sign_guard;
        found
    }

    /// The state at `time`, which is in the last accepted step.
    #[inline]
    fn sample(&mut self, tableau: &Tableau, time: f64) -> &[f64] {
        if time >= self.time {
            return &self.state;
        }
        let weights = &(tableau.dense)((time - self.last_time) / self.last_step)[..tableau.stages.len()];
        combine(&mut self.trial, &self.last_state, single(self.last_step), weights, &self.stages);
        &self.trial
    }

    /// Attempts ever shorter steps until one meets the tolerances.
    #[inline]
    fn step(
        &mut self,
        tableau: &'static Tableau,
        system: &mut impl Derivatives,
        segment: &mut Segment,
    ) -> Result<(), SolverFailure> {
        let (end, span, Segment { solver, scales, .. }) = (segment.to, segment.to - segment.from, segment);
        let (len, time, adaptive) =
            (system.fixed_len().unwrap_or(self.state.len()), self.time, tableau.error.is_some());
        let is_unrolled = adaptive && system.fixed_len().is_some_and(|len| len <= FEW_STATES);
        if self.attempts > 0 && adaptive {
            self.stages.copy_within((tableau.stages.len() - 1) * len.., 0);
        } else {
            check_finite(&self.state, time)?;
            system.rates(time, &self.state, &mut self.stages[..len]);
            solver.evaluations += 1;
            check_finite(&self.stages[..len], time)?;
        }
        if len == 0 {
            (self.last_time, self.last_step, self.time) = (time, end - time, end);
            return Ok(());
        }
        let mut pace = StepControl::new(single(time), single(end), single(solver.step_size));
        if adaptive {
            pace.estimate(&self.state, &self.stages[..len], &scales.current, solver);
        }
        let h = loop {
            let (state, stages, trial) = (&self.state[..len], &mut self.stages, &mut self.trial[..len]);
            let mut attempt = Attempt { tableau, state, stages, trial, scales: &scales.current };
            let mut h = pace.next_step(tableau, solver);
            let is_shortest = h.slot(0) < end - time && h.at_most(pace.shortest()).any();
            if self.attempts >= MOST_STEPS || solver.max_step.is_some_and(|most| end - time > most * MOST_STEPS as f64)
            {
                return Err(Cause::TooManySteps.at(time));
            } else if is_shortest {
                h = (pace.shortest() * single(2.0)).min(single(end - time));
            }
            if is_unrolled {
                attempt.take_unrolled(
                    pace.time,
                    h,
                    #[inline(always)]
                    |t, state, out| system.rates(t.slot(0), state, out),
                );
            } else {
                attempt.take(pace.time, h, |t, state, out| system.rates(t.slot(0), state, out));
            }
            self.attempts += 1;
            solver.evaluations += tableau.stages.len() as u64 - 1;
            if adaptive && self.attempts.is_multiple_of(STIFFNESS_SAMPLE) && attempt.was_stiff().any() {
                (solver.stiff, self.stiff) = (solver.stiff + STIFFNESS_SAMPLE, self.stiff + STIFFNESS_SAMPLE);
            }
            if pace.judge(single(true), &attempt, h, solver).any() {
                break h.slot(0);
            } else if is_shortest {
                self.check_forced_step(time, scales)?;
                (pace.time, pace.step_size) = ((single(time) + h).min(pace.end), h * single(5.0));
                break h.slot(0);
            }
            (solver.rejected, self.rejections) = (solver.rejected + 1, self.rejections + 1);
            self.ease(tableau, system, solver, scales, span);
        };
        if !adaptive {
            check_finite(&self.trial, time)?;
        }
        (solver.steps, solver.step_size) = (solver.steps + 1, pace.step_size.slot(0));
        (self.last_time, self.last_step, self.time) = (time, h, pace.time.slot(0));
        swap(&mut self.last_state, &mut self.state);
        swap(&mut self.state, &mut self.trial);
        Ok(())
    }

    /// Checks a step that missed the tolerances although the time's precision allows none shorter. If the state changes
    /// little, the step has only met a discontinuity in a rate, and is accepted.
    #[cold]
    fn check_forced_step(&self, time: f64, scales: &Scales) -> Result<(), SolverFailure> {
        check_finite(&self.trial, time)?;
        let scale = |j: usize| scales.current.get(j).copied().unwrap_or(self.state[j].abs());
        let is_slight = (0..self.state.len()).all(|j| (self.trial[j] - self.state[j]).abs() <= 1e-6 * scale(j));
        if is_slight { Ok(()) } else { Err(Cause::StepTooSmall.at(time)) }
    }

    /// After a rejection, deals with coordinates that would keep the steps short for no gain: those that are vanishing
    /// are set to zero, and those that are rounding noise get a looser tolerance.
    #[inline(never)]
    fn ease(
        &mut self,
        tableau: &Tableau,
        system: &mut dyn Derivatives,
        solver: &Solver,
        scales: &mut Scales,
        span: f64,
    ) {
        let len = self.state.len();
        let vanishes = |state: &[f64], rates: &[f64], j: usize| {
            is_vanishing(single(state[j]), single(rates[j]), single(solver.floor(&scales.current, j)), single(span))
                .any()
        };
        if (0..len).any(|j| vanishes(&self.state, &self.stages, j)) {
            (0..len)
                .for_each(|j| self.trial[j] = if vanishes(&self.state, &self.stages, j) { 0.0 } else { self.state[j] });
            let (rates, at_zero) = self.stages.split_at_mut(len);
            system.rates(self.time, &self.trial, &mut at_zero[..len]);
            (0..len).filter(|&j| at_zero[j] == 0.0).for_each(|j| self.state[j] = self.trial[j]);
            system.rates(self.time, &self.state, rates);
        } else if let Some(weights) = tableau.error.filter(|_| self.rejections > REJECTIONS_BEFORE_NOISE) {
            scales.ignore_rounding_noise(|j, peak| {
                let fastest = self.stages[j..].iter().step_by(len).fold(0.0, |fastest, rate| rate.abs().max(fastest));
                weighted(weights, &self.stages, len, j).slot(0).abs() > 1e-3 * fastest && peak <= fastest * span
            });
        }
    }
}
