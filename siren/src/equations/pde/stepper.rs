//! Taking a PDE's states across a segment, by whichever method suits each step, and reading them between steps.

use std::mem::swap;

use super::bounds::{Bounds, clip_conserving_total, range};
use super::implicit::Implicit;
use super::operator::PdeSystem;
use super::vectors::{States, add_scaled, fill, in_parts};
use crate::base::error::Result;
use crate::equations::failure::SolverFailure;
use crate::equations::{Method, Solver};

#[derive(Debug, Default)]
pub(super) struct Stepper {
    /// The end of the last accepted step, with the states there, and their rates if `has_slope`.
    pub(super) time: f64,
    pub(super) state: States,
    pub(super) slope: States,
    pub(super) has_slope: bool,
    /// The start of the last accepted step, with the states and their rates there. A step that is being attempted has
    /// its end here.
    pub(super) last_time: f64,
    pub(super) last_state: States,
    pub(super) last_slope: States,
    pub(super) was_implicit: bool,
    /// The integral over time of each state whose uptake is counted: up to the last step, and within it.
    exposure: States,
    pub(super) gain: States,
    pub(super) spare: [States; 2],
    /// How many explicit steps have been attempted in this segment.
    pub(super) attempts: u64,
    pub(super) reaction_radius: f64,
    pub(super) bounds: Vec<Bounds>,
    pub(super) implicit: Implicit,
}

impl Stepper {
    /// Starts from `states`, which have had these `peaks`.
    pub(super) fn start(&mut self, system: &PdeSystem<'_>, states: &[&[f64]], peaks: &[f64], time: f64) -> Result {
        let len = states[0].len();
        if self.state.first().is_none_or(|state| state.len() != len) {
            crate::base::memory::check(8 * 8 * states.len() as u128 * len as u128, "the solver")?;
            let [first, second] = &mut self.spare;
            for all in [&mut self.state, &mut self.slope, &mut self.last_state, &mut self.last_slope, first, second] {
                *all = vec![vec![0.0; len]; states.len()];
            }
            (self.exposure, self.gain) = (vec![Vec::new(); states.len()], vec![Vec::new(); states.len()]);
        }
        for (values, terms) in
            [&mut self.exposure, &mut self.gain].into_iter().flat_map(|all| all.iter_mut().zip(system.terms))
        {
            values.clear();
            values.resize(if terms.is_counted { len } else { 0 }, 0.0);
        }
        self.state.iter_mut().zip(states).for_each(|(own, given)| own.copy_from_slice(given));
        let bounds = |(state, peak): (&Vec<f64>, &f64)| {
            let [lowest, size] = range(state);
            Bounds { lowest, peak: peak.max(size), clipped: false, kinked: false }
        };
        self.bounds = self.state.iter().zip(peaks).map(bounds).collect();
        (self.time, self.attempts, self.has_slope) = (time, 0, false);
        Ok(())
    }

    pub(super) fn peaks(&self) -> Vec<f64> {
        self.bounds.iter().map(|bounds| bounds.peak).collect()
    }

    /// Takes one step toward `end`. It is explicit if the solver's method says so, or the states must be
    /// [interpolated](Self::interpolate) often.
    pub(super) fn step(
        &mut self,
        system: &mut PdeSystem<'_>,
        end: f64,
        solver: &mut Solver,
        is_searched: bool,
    ) -> Result<Result<(), SolverFailure>> {
        crate::base::cancel::poll();
        self.exposure.iter_mut().zip(&self.gain).for_each(|(exposure, gain)| add_scaled(exposure, 1.0, gain));
        let transport = system.at(&mut self.state, self.time, &[], |operator| operator.transport_bounds())?;
        if solver.method == Method::Auto && !is_searched && self.try_implicit_step(system, transport[0], end, solver)? {
            return Ok(Ok(()));
        }
        self.was_implicit = false;
        Ok(self.take_explicit_step(system, transport, end, solver))
    }

    pub(super) fn run_to(
        &mut self,
        system: &mut PdeSystem<'_>,
        end: f64,
        solver: &mut Solver,
    ) -> Result<Result<(), SolverFailure>> {
        while self.time < end {
            if let Err(failure) = self.step(system, end, solver, false)? {
                return Ok(Err(failure));
            }
        }
        Ok(Ok(()))
    }

    /// Makes the step that has been attempted the last accepted one. `ranges` are those of its states.
    pub(super) fn accept(&mut self, end: f64, ranges: &[[f64; 2]], solver: &mut Solver) {
        for (bounds, &[lowest, size]) in self.bounds.iter_mut().zip(ranges) {
            (bounds.lowest, bounds.peak) = (lowest, bounds.peak.max(size));
        }
        (self.last_time, self.time, solver.steps) = (self.time, end, solver.steps + 1);
        swap(&mut self.state, &mut self.last_state);
        swap(&mut self.slope, &mut self.last_slope);
    }

    /// The weights of cubic Hermite interpolation at `time` in the last step: of the change, and of the rate at each end.
    fn hermite(&self, time: f64) -> [f64; 3] {
        let h = self.time - self.last_time;
        let s = (time - self.last_time) / h;
        [s * s * (3.0 - 2.0 * s), h * s * (s - 1.0) * (s - 1.0), h * s * s * (s - 1.0)]
    }

    /// Gives the component its states at `time`, which is the end of the last step or inside an explicit one.
    pub(super) fn interpolate(&mut self, system: &mut PdeSystem<'_>, time: f64) {
        let weights = self.hermite(time);
        let Self { state, slope, last_state, last_slope, spare: [out, _], bounds, .. } = self;
        if time >= self.time {
            out.clone_from(state);
        } else {
            fill(out, |k, i| {
                let start = last_state[k][i];
                start + weights[0] * (state[k][i] - start) + weights[1] * last_slope[k][i] + weights[2] * slope[k][i]
            });
            for k in (0..out.len()).filter(|&k| bounds[k].is_non_negative()) {
                if range(&out[k])[0] < 0.0 && range(&last_state[k])[0] >= 0.0 {
                    clip_conserving_total(&mut out[k], &system.terms[k].held);
                }
            }
        }
        system.pde.swap(out);
    }

    /// Gives the component its states at any `time` in the last step. Returns the integral since the start of each state
    /// whose uptake is counted.
    pub(super) fn sample(
        &mut self,
        system: &mut PdeSystem<'_>,
        time: f64,
        solver: &Solver,
    ) -> Result<Result<States, SolverFailure>> {
        let mut exposure = self.exposure.clone();
        if self.was_implicit && time < self.time {
            // No polynomial follows a stiff transient, so the part of the step is solved afresh.
            let (mut part, states) = (Self::default(), Vec::from_iter(self.last_state.iter().map(Vec::as_slice)));
            let mut solver = Solver { step_size: time - self.last_time, ..*solver };
            part.start(system, &states, &self.peaks(), self.last_time)?;
            if let Err(failure) = part.run_to(system, time, &mut solver)? {
                return Ok(Err(failure));
            }
            system.pde.swap(&mut part.state);
            for more in [&part.exposure, &part.gain] {
                exposure.iter_mut().zip(more).for_each(|(exposure, more)| add_scaled(exposure, 1.0, more));
            }
            return Ok(Ok(exposure));
        }
        self.interpolate(system, time);
        let [a, b, c] = if time < self.time { self.hermite(time) } else { [1.0, 0.0, 0.0] };
        for (k, exposure) in exposure.iter_mut().enumerate() {
            let (gain, start, end) = (&self.gain[k], &self.last_state[k], &self.state[k]);
            in_parts(exposure, &|first, part| {
                (first..).zip(part).for_each(|(i, exposure)| *exposure += a * gain[i] + b * start[i] + c * end[i]);
            });
        }
        Ok(Ok(exposure))
    }

    /// Corrects each state that a step has taken below zero, unless its rates at zero lead there.
    ///
    /// Returns the square of the largest such overshoot, against the tolerance.
    pub(super) fn keep_above_zero(
        &mut self,
        system: &mut PdeSystem<'_>,
        time: f64,
        ranges: &mut [[f64; 2]],
        solver: &Solver,
    ) -> f64 {
        let Self { last_state: end, spare: [at_zero, rates], bounds, .. } = self;
        let crossed: Vec<_> =
            bounds.iter().zip(&*ranges).map(|(it, [lowest, _])| it.is_non_negative() && *lowest < 0.0).collect();
        if !crossed.contains(&true) {
            return 0.0;
        }
        fill(at_zero, |k, i| if crossed[k] { end[k][i].max(0.0) } else { end[k][i] });
        system.at(at_zero, time, &[], |operator| operator.evaluate(rates, None));
        let mut worst: f64 = 0.0;
        for k in (0..end.len()).filter(|&k| crossed[k]) {
            let ([lowest, size], bounds) = (&mut ranges[k], &mut bounds[k]);
            if end[k].iter().zip(&rates[k]).any(|(value, rate)| *value < 0.0 && *rate < 0.0) {
                // The rates do lead below zero. If clipping hid that from the reactions, the step is taken again.
                worst = worst.max(if std::mem::take(&mut bounds.clipped) { 2.0 } else { 0.0 });
                (bounds.kinked, bounds.lowest) = (false, *lowest);
            } else {
                let overshoot = *lowest / bounds.floor(*size, solver);
                (worst, *lowest) = (worst.max(overshoot * overshoot), 0.0);
                bounds.clipped |= overshoot < -1.0;
                clip_conserving_total(&mut end[k], &system.terms[k].held);
            }
        }
        worst
    }
}
