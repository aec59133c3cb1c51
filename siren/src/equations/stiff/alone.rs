//! One component's Rosenbrock steps along a segment.

use super::Sparsity;
use super::differences::{Differences, usual_size};
use super::rosenbrock::{Linearized, Rosenbrock};
use crate::compute::{Scalar, single};
use crate::equations::Solver;
use crate::equations::engine::Segment;
use crate::equations::explicit::REJECTIONS_BEFORE_NOISE;
use crate::equations::failure::{Cause, MOST_STEPS, SolverFailure, check_finite};
use crate::equations::ode_solver::Derivatives;
use crate::equations::runge_kutta::StepControl;
use crate::equations::state::Wide;

/// A component with its own Jacobian, or else one by differences.
struct Lone<'a> {
    system: &'a mut dyn Derivatives,
    differences: &'a mut Differences,
    solver: &'a Solver,
    /// The length of the segment.
    span: f64,
    evaluations: &'a mut u64,
}

impl Linearized<Scalar, f64> for Lone<'_> {
    fn sparsity(&self) -> &Sparsity {
        self.system.sparsity().unwrap_or(&self.differences.sparsity)
    }

    fn rates(&mut self, t: Wide<Scalar>, state: &[f64], rates: &mut [f64]) {
        *self.evaluations += 1;
        self.system.rates(t.slot(0), state, rates);
    }

    fn linearize(&mut self, t: Wide<Scalar>, state: &[f64], scales: &[f64], rates: &mut [f64], slopes: &mut [f64]) {
        if self.system.sparsity().is_some() {
            *self.evaluations += 1;
            return self.system.linearize(t.slot(0), state, rates, slopes);
        }
        self.rates(t, state, rates);
        let (point, usual) = (([t.slot(0), self.span], state, &*rates), usual_size(state, self.solver).slot(0));
        let scale = |j: usize| scales.get(j).copied().unwrap_or(usual);
        *self.evaluations += self.differences.estimate(self.system, point, &scale, slopes);
    }
}

#[derive(Debug, Default)]
pub(in crate::equations) struct RosenbrockSolver {
    method: Rosenbrock<f64>,
    differences: Differences,
    time: f64,
    /// The start and the length of the last accepted step.
    last: [f64; 2],
    attempts: u64,
    rejections: u64,
}

impl RosenbrockSolver {
    pub(in crate::equations) fn begin(&mut self, time: f64, state: &[f64]) {
        (self.time, self.attempts, self.rejections) = (time, 0, 0);
        state.clone_into(&mut self.method.state);
    }

    /// The end of the last accepted step.
    pub(in crate::equations) fn horizon(&self) -> f64 {
        self.time
    }

    /// Steps until `time` is reached or passed, or the segment ends early. Returns the state at whichever comes first.
    pub(in crate::equations) fn reach(
        &mut self,
        system: &mut dyn Derivatives,
        segment: &mut Segment,
        time: f64,
    ) -> Result<&[f64], SolverFailure> {
        while self.time < time && segment.root_finder.hit.is_none() {
            crate::base::cancel::poll();
            self.step(system, segment)?;
            segment.scales.note(&self.method.state);
            if !segment.root_finder.is_idle() {
                let (from, to) = (self.last[0], self.time);
                segment
                    .root_finder
                    .inspect_quartic(from, to, &mut |t, out| system.event_functions(t, self.sample(t), out));
            }
        }
        Ok(self.sample(segment.root_finder.hit.map_or(time, |hit| hit.min(time))))
    }

    fn sample(&mut self, time: f64) -> &[f64] {
        if time >= self.time { &self.method.state } else { self.method.sample((time - self.last[0]) / self.last[1]) }
    }

    /// Attempts ever shorter steps until one meets the tolerances.
    fn step(&mut self, system: &mut dyn Derivatives, segment: &mut Segment) -> Result<(), SolverFailure> {
        let (time, end, method) = (self.time, segment.to, &mut self.method);
        let (span, Segment { solver, scales, .. }) = (end - segment.from, segment);
        if self.attempts == 0 {
            check_finite(&method.state, time)?;
            if system.sparsity().is_none() {
                self.differences.survey(system, time, &method.state).ok_or(Cause::TooDense.at(time))?;
            }
            method.reserve(system.sparsity().unwrap_or(&self.differences.sparsity), 0.0);
        }
        if method.state.is_empty() {
            (self.last, self.time) = ([time, end - time], end);
            return Ok(());
        }
        let mut pace = StepControl::new(single(time), single(end), single(solver.step_size));
        for tries in 0.. {
            let (settings, differences, evaluations) = (*solver, &mut self.differences, &mut solver.evaluations);
            let mut lone = Lone { system, differences, solver: &settings, span, evaluations };
            if tries == 0 {
                method.linearize(&mut lone, pace.time, &scales.current);
                check_finite(&method.rates, time)?;
                pace.estimate(&method.state, &method.rates, &scales.current, &settings);
            }
            let h = pace.next_step(settings.method.tableau(), &settings);
            self.attempts += 1;
            if self.attempts > MOST_STEPS || settings.max_step.is_some_and(|most| end - time > most * MOST_STEPS as f64)
            {
                return Err(Cause::TooManySteps.at(time));
            }
            // A step that the time's precision cannot shorten has met a jump in a rate, unless the state changes much.
            let is_shortest = h.slot(0) < end - time && h.at_most(pace.shortest()).any();
            let h = if is_shortest { (pace.shortest() * single(2.0)).min(single(end - time)) } else { h };
            let lenient = Solver { rtol: settings.rtol.max(1e-2), ..settings };
            let judge = if is_shortest { &lenient } else { &settings };
            if method.attempt(&mut lone, (&mut pace, h), single(true), judge, &scales.current).any() {
                (self.last, self.time) = ([time, h.slot(0)], pace.time.slot(0));
                break;
            } else if is_shortest {
                return Err(check_finite(&method.other, time).err().unwrap_or(Cause::StepTooSmall.at(time)));
            }
            (solver.rejected, self.rejections) = (solver.rejected + 1, self.rejections + 1);
            if self.rejections > REJECTIONS_BEFORE_NOISE {
                let errors =
                    Vec::from_iter((0..method.state.len()).map(|j| method.error(j, solver, &scales.current).slot(0)));
                scales.ignore_rounding_noise(|j, _| errors[j].abs() > 1.0);
            }
        }
        (solver.steps, solver.step_size) = (solver.steps + 1, pace.step_size.slot(0));
        Ok(())
    }
}
