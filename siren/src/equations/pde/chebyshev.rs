//! The Runge-Kutta-Chebyshev method: Sommeijer, Shampine and Verwer, "RKC: an explicit solver for
//! parabolic PDEs" (1997).
//!
//! With `s` stages it is stable for a step of about `0.65 s²` over the spectral radius. So accuracy
//! decides the step, and halving the mesh's spacing only doubles the stages.
//!
//! Where a velocity outweighs diffusion, the solver switches to the method of order 3 of Shu and Osher, "Efficient
//! implementation of essentially non-oscillatory shock-capturing schemes" (1988), which makes no new extremes at a
//! front.

use std::mem::swap;

use super::advection::MONOTONE_COURANT;
use super::bounds::{Bounds, first_not_finite, range};
use super::operator::{Blend, PdeSystem};
use super::stepper::Stepper;
use super::vectors::{BLOCK, States, add_scaled, fill, update, worse};
use crate::compute::math::powf;
use crate::compute::reduce;
use crate::equations::Solver;
use crate::equations::failure::{Cause, MOST_STEPS, SolverFailure};

/// The Courant number: the fraction of a cell that a velocity may carry out in one step.
const COURANT: f64 = 0.9;
/// How many steps one estimate of the reactions' stiffness serves for.
const STEPS_BETWEEN_ESTIMATES: u64 = 25;
/// After this many attempts in one segment, a tiny field that its rates could regenerate within the segment is treated
/// as rounding noise.
const ATTEMPTS_BEFORE_NOISE: u64 = 2000;

/// The Chebyshev recurrence at one point: the value and first two derivatives of one polynomial, and of the one before
/// it.
#[derive(Clone, Copy)]
struct Polynomials(f64, [[f64; 3]; 2]);

impl Polynomials {
    /// The value and first two derivatives at `x` of each Chebyshev polynomial, from degree 2 on.
    fn at(x: f64) -> impl Iterator<Item = [f64; 3]> {
        let next = |&Self(x, [[z, dz, ddz], before]): &Self| {
            let new = [2.0 * x * z - before[0], 2.0 * (x * dz + z) - before[1], 2.0 * x * ddz + 4.0 * dz - before[2]];
            Some(Self(x, [new, [z, dz, ddz]]))
        };
        std::iter::successors(Some(Self(x, [[x, 1.0, 0.0], [1.0, 0.0, 0.0]])), next).skip(1).map(|both| both.1[0])
    }
}

/// Starts the integral over a step of each state that has one. Giving each stage the weight that its rate has in the step
/// makes what agents take equal to what the field loses.
fn begin_integral(gain: &mut States, weight: f64, start: &States) {
    gain.iter_mut().zip(start).for_each(|(gain, start)| update(gain, start, |_, start| weight * start));
}

impl Stepper {
    /// Estimates how stiff the reactions are. A kink at zero counts only as far as the relative tolerance can see it.
    fn estimate_stiffness(&mut self, system: &mut PdeSystem<'_>, left: f64, solver: &Solver) {
        let mut radius = |floor: &dyn Fn(&Bounds) -> f64| {
            let floors: Vec<_> = self.bounds.iter().map(floor).collect();
            let estimate = system.at(&mut self.state, self.time, &[], |operator| operator.reaction_radius(&floors));
            if estimate.is_finite() { 1.2 * estimate } else { 0.0 }
        };
        let is_near_zero = |bounds: &Bounds| (0.0..bounds.coarse_floor(0.0, solver)).contains(&bounds.lowest);
        let fine = radius(&|bounds| bounds.fine_floor(0.0, solver));
        let may_be_kinked = fine * left > 100.0 && self.bounds.iter().any(is_near_zero);
        let coarse = if may_be_kinked { radius(&|bounds| bounds.coarse_floor(0.0, solver)) } else { fine };
        self.reaction_radius = if fine > 4.0 * coarse { coarse } else { fine };
        for bounds in &mut self.bounds {
            bounds.kinked = fine > 4.0 * coarse && is_near_zero(bounds);
            bounds.clipped |= bounds.kinked;
        }
    }

    /// Attempts ever shorter steps until one meets the tolerances.
    pub(super) fn take_explicit_step(
        &mut self,
        system: &mut PdeSystem<'_>,
        [diffusion, courant]: [f64; 2],
        end: f64,
        solver: &mut Solver,
    ) -> Result<(), SolverFailure> {
        let (time, left) = (self.time, end - self.time);
        if !std::mem::replace(&mut self.has_slope, true) {
            system.at(&mut self.state, time, &[], |operator| operator.evaluate(&mut self.slope, None));
            solver.evaluations += 1;
        }
        if self.attempts == 0
            && let Some(place) = first_not_finite(&self.state).or_else(|| first_not_finite(&self.slope))
        {
            return Err(Cause::NotFinite(place).at(time));
        }
        // Rounding errors grow with the square of the stages.
        let most_stages = (solver.rtol / (10.0 * f64::EPSILON)).sqrt().clamp(2.0, 2000.0).floor();
        for retry in 0.. {
            if retry == 1 || self.attempts.is_multiple_of(STEPS_BETWEEN_ESTIMATES) {
                self.estimate_stiffness(system, left, solver);
            }
            if self.attempts == ATTEMPTS_BEFORE_NOISE {
                self.ignore_rounding_noise(left);
            }
            let (stiffness, radius) =
                (diffusion + self.reaction_radius, diffusion + self.reaction_radius + 2.0 * courant);
            let is_carried = courant > 0.0 && stiffness <= 16.0 * courant;
            let stable = match is_carried {
                true => 1.0 / (courant / MONOTONE_COURANT + 0.5 * stiffness),
                false => (COURANT / courant).min((most_stages * most_stages - 1.0) / (1.54 * radius)),
            };
            let longest = stable.min(solver.max_step.unwrap_or(f64::INFINITY));
            if solver.step_size <= 0.0 {
                solver.step_size = (1.0 / radius).min(0.01 * left);
            }
            let wanted = (1.1 * solver.step_size).min(longest);
            let h = left / (left * (1.0 - 1e-9) / wanted).ceil().max(1.0);
            if self.attempts >= MOST_STEPS || left > longest * MOST_STEPS as f64 {
                return Err(Cause::TooManySteps.at(time));
            } else if h < left && h <= 4.0 * f64::EPSILON * time.abs().max(left * f64::EPSILON) {
                return Err(first_not_finite(&self.last_state).map_or(Cause::StepTooSmall, Cause::NotFinite).at(time));
            }
            let stages = if is_carried { 3 } else { 1 + (1.0 + 1.54 * h * radius).sqrt() as usize };
            if is_carried {
                self.take_monotone_step(system, h);
            } else {
                self.take_chebyshev_step(system, h, stages);
            }
            let mut ranges: Vec<_> = self.last_state.iter().map(|state| range(state)).collect();
            let overshoot = self.keep_above_zero(system, time + h, &mut ranges, solver);
            system.at(&mut self.last_state, time + h, &self.bounds, |operator| {
                operator.evaluate(&mut self.last_slope, None)
            });
            let error = self.error(h, &ranges, solver).clamp(overshoot, f64::INFINITY);
            (self.attempts, solver.evaluations) = (self.attempts + 1, solver.evaluations + stages as u64);
            let proposal = h * if error.is_finite() {
                (0.8 * powf(error, -1.0 / 6.0)).clamp(0.1, if retry > 0 { 1.0 } else { 10.0 })
            } else {
                0.1
            };
            if error <= 1.0 {
                // A step that was cut short says little about how long a step can be.
                solver.step_size = if proposal > h { proposal.max(solver.step_size) } else { proposal };
                self.accept(if h == left { end } else { time + h }, &ranges, solver);
                break;
            }
            // A field that starts at zero takes its scale from the first step that is tried.
            for (bounds, [_, size]) in self.bounds.iter_mut().zip(ranges) {
                if bounds.peak == 0.0 && size.is_finite() {
                    bounds.peak = size;
                }
            }
            (solver.step_size, solver.rejected) = (proposal, solver.rejected + 1);
        }
        Ok(())
    }

    fn ignore_rounding_noise(&mut self, left: f64) {
        let largest = self.bounds.iter().map(|bounds| bounds.peak).fold(0.0, f64::max);
        for (bounds, slope) in self.bounds.iter_mut().zip(&self.slope) {
            if bounds.peak <= (1e-13 * largest).min(range(slope)[1] * left) {
                bounds.peak = largest;
            }
        }
    }

    /// Takes a Runge-Kutta-Chebyshev step, and leaves the result in `last_state`.
    fn take_chebyshev_step(&mut self, system: &mut PdeSystem<'_>, h: f64, stages: usize) {
        let Self { time, state: start, slope, last_state: newer, spare: [older, next], bounds, gain, .. } = self;
        let (time, start, slope) = (*time, &*start, &*slope);
        let w0 = 1.0 + 2.0 / (13 * stages * stages) as f64;
        let [_, dz, ddz] = Polynomials::at(w0).nth(stages - 2).expect("they never end");
        let (w1, first) = (dz / ddz, 0.25 / (w0 * w0));
        // For each later stage, the weights of its `Blend` and the share of the step at which the one before it lies.
        let (mut b, mut theta, mut value) = ([first; 2], [w1 * first, 0.0], w0);
        let of_stage = |[z, dz, ddz]: [f64; 3]| {
            let (own, a) = (ddz / (dz * dz), 1.0 - value * b[0]);
            let (mu, nu, share, at) = (2.0 * w0 * own / b[0], -own / b[1], 2.0 * w1 * own / b[0], theta[0]);
            (b, theta, value) = ([own, b[0]], [mu * theta[0] + nu * theta[1] + share * (1.0 - a), theta[0]], z);
            ([mu, nu, h * share, -h * share * a], at)
        };
        let later: Vec<_> = Polynomials::at(w0).take(stages - 1).map(of_stage).collect();
        // The weight of each stage's rate in the result, found by going back through the recurrence.
        let (mut weights, mut carried) = (vec![0.0; stages], [1.0, 0.0]);
        for (j, ([mu, nu, own, initial], _)) in later.iter().enumerate().rev() {
            (weights[j + 1], weights[0]) = (carried[0] * own, weights[0] + carried[0] * initial);
            carried = [carried[1] + mu * carried[0], nu * carried[0]];
        }
        begin_integral(gain, weights[0] + carried[0] * h * w1 * first, start);
        fill(newer, |k, i| start[k][i] + h * w1 * first * slope[k][i]);
        for (j, &(blend, at)) in later.iter().enumerate() {
            gain.iter_mut().zip(&*newer).for_each(|(gain, stage)| add_scaled(gain, weights[j + 1], stage));
            let blend = Blend { start, older: if j == 0 { start } else { older }, slope, weights: blend };
            system.at(newer, time + at * h, bounds, |operator| operator.evaluate(next, Some(blend)));
            swap(older, newer);
            swap(newer, next);
        }
    }

    /// Takes a step of Shu and Osher's method, and leaves the result in `last_state`.
    fn take_monotone_step(&mut self, system: &mut PdeSystem<'_>, h: f64) {
        let Self { time, state: start, slope, last_state: newer, spare: [next, _], bounds, gain, .. } = self;
        let (start, slope) = (&*start, &*slope);
        begin_integral(gain, h / 6.0, start);
        fill(newer, |k, i| start[k][i] + h * slope[k][i]);
        for (after, share, weight) in [(h, 0.25, h / 6.0), (0.5 * h, 2.0 / 3.0, h / 1.5)] {
            gain.iter_mut().zip(&*newer).for_each(|(gain, stage)| add_scaled(gain, weight, stage));
            let blend = Blend { start, older: start, slope, weights: [share, 0.0, share * h, 0.0] };
            system.at(newer, *time + after, bounds, |operator| operator.evaluate(next, Some(blend)));
            swap(newer, next);
        }
    }

    /// The square of the error of the step in `last_state` and `last_slope`, against the tolerances.
    ///
    /// The error is the worst mean over a block of a few cells. A mean over all cells would lose a local feature in a
    /// large mesh.
    fn error(&self, h: f64, ranges: &[[f64; 2]], solver: &Solver) -> f64 {
        let len = self.state[0].len();
        let of_state = |k: usize| {
            let floor = self.bounds[k].floor(ranges[k][1], solver);
            let squares = |cells: std::ops::Range<usize>| {
                let [y0, y1, f0, f1] =
                    [&self.state, &self.last_state, &self.slope, &self.last_slope].map(|all| &all[k][cells.clone()]);
                let error = |i: usize| {
                    let size = if y0[i].abs() > y1[i].abs() { y0[i].abs() } else { y1[i].abs() };
                    (0.8 * (y0[i] - y1[i]) + 0.4 * h * (f0[i] + f1[i])) / (floor + solver.rtol * size)
                };
                let mean = |first: usize| {
                    let block = first..y0.len().min(first + BLOCK);
                    block.map(error).map(|error| error * error).sum::<f64>() / BLOCK.min(len) as f64
                };
                (0..y0.len()).step_by(BLOCK).map(mean).fold(0.0, worse)
            };
            reduce(len, squares, worse)
        };
        (0..self.state.len()).map(of_state).fold(0.0, worse)
    }
}
