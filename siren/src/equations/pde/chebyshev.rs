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

use crate::compute::parallel;

use super::advection::MONOTONE_COURANT;
use super::bounds::{Bounds, clip_conserving_total, first_not_finite, range};
use super::operator::{Blend, Fields, Operator, States};
use crate::agents::context::PassSettings;
use crate::base::error::Result;
use crate::compute::math::powf;
use crate::compute::{reduce, single};
use crate::equations::Solver;
use crate::equations::engine::Segment;
use crate::equations::failure::{Cause, MOST_STEPS, SolverFailure};
use crate::equations::pulses::{Probes, Window};

/// The Courant number: the fraction of a cell that a velocity may carry out in one step.
const COURANT: f64 = 0.9;
/// How many steps one estimate of the reactions' stiffness serves for.
const STEPS_BETWEEN_ESTIMATES: u64 = 25;
/// The fewest values of a plain loop that are worth a job of their own.
const SMALLEST_JOB: usize = 1 << 15;
/// How many cells an error is averaged over.
const BLOCK: usize = 64;
/// After this many attempts in one segment, a tiny field that its rates could regenerate within the segment is treated
/// as rounding noise.
const ATTEMPTS_BEFORE_NOISE: u64 = 2000;

#[derive(Debug, Default)]
pub(super) struct Chebyshev {
    /// The end of the last accepted step, with the states and their rates there.
    time: f64,
    state: States,
    slope: States,
    /// The start of the last accepted step, with the states and their rates there.
    last_time: f64,
    last_state: States,
    last_slope: States,
    spare: [States; 2],
    attempts: u64,
    reaction_radius: f64,
    bounds: Vec<Bounds>,
}

/// A PDE component, with the settings for evaluating its rates.
pub(super) struct PdeSystem<'a> {
    pub(super) pde: &'a mut dyn Fields,
    pub(super) pass_settings: PassSettings,
    pub(super) window: Window,
}

impl PdeSystem<'_> {
    /// Lends `states` to the component, so that `self` is at the trial point in all that the user wrote.
    fn at<R>(&mut self, states: &mut States, t: f64, bounds: &[Bounds], work: impl FnOnce(Operator<'_>) -> R) -> R {
        self.pde.swap(states);
        let result = work(Operator {
            pde: self.pde,
            pass_settings: self.pass_settings,
            t: self.window.clamp(single(t)).slot(0),
            bounds,
        });
        self.pde.swap(states);
        result
    }

    /// The times at which to stop the solver so that it misses no pulse. A weighted sum of each state's rates is
    /// probed.
    pub(super) fn cuts(&mut self, probes: Probes) -> Vec<f64> {
        let mut held: States = (0..self.pde.counts()[0]).map(|k| self.pde.field(k).1.values.clone()).collect();
        let largest = held.iter().map(|values| range(values)[1]).fold(0.0, f64::max);
        // A state at zero may multiply a pulse to come.
        let small = 1e-3 * if largest > 0.0 { largest } else { 1.0 };
        held.iter_mut().flatten().filter(|x| **x == 0.0).for_each(|x| *x = small);
        let mut rates = held.clone();
        // The weights differ, so that what only moves between cells shows too.
        let weight = |i: usize| 1.0 + f64::from((i as u32).wrapping_mul(0x9e37_79b9) >> 8) / f64::from(1 << 24);
        probes.cuts(held.len(), &mut |t, sums| {
            self.at(&mut held, t, &[], |operator| operator.evaluate(&mut rates, None));
            for (sum, rates) in sums.iter_mut().zip(&rates) {
                *sum = reduce(rates.len(), |cells| cells.map(|i| weight(i) * rates[i]).sum::<f64>(), |a, b| a + b);
            }
        })
    }
}

/// Sets each value of `out` to `value(state, cell)`, given the indices of its state and its cell.
fn fill(out: &mut States, value: impl Fn(usize, usize) -> f64 + Sync) {
    for (k, values) in out.iter_mut().enumerate() {
        parallel::for_each(values.chunks_mut(SMALLEST_JOB).enumerate(), |(job, values)| {
            (job * SMALLEST_JOB..).zip(values).for_each(|(i, out)| *out = value(k, i));
        });
    }
}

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

impl Chebyshev {
    pub(super) fn begin(&mut self, pde: &dyn Fields, segment: &mut Segment) -> Result {
        let (states, len) = (pde.counts()[0], pde.field(0).1.values.len());
        if self.state.first().is_none_or(|state| state.len() != len) {
            crate::base::memory::check(6 * 8 * states as u128 * len as u128, "the solver")?;
            let [first, second] = &mut self.spare;
            for all in [&mut self.state, &mut self.slope, &mut self.last_state, &mut self.last_slope, first, second] {
                *all = vec![vec![0.0; len]; states];
            }
        }
        self.state.iter_mut().enumerate().for_each(|(k, state)| state.copy_from_slice(&pde.field(k).1.values));
        segment.scales.peaks.resize(states, 0.0);
        let bounds = |(state, peak): (&Vec<f64>, &f64)| {
            let [lowest, size] = range(state);
            Bounds { lowest, peak: peak.max(size), clipped: false, kinked: false }
        };
        self.bounds = self.state.iter().zip(&segment.scales.peaks).map(bounds).collect();
        (self.time, self.attempts) = (segment.from, 0);
        Ok(())
    }

    /// The end of the last accepted step.
    pub(super) fn horizon(&self) -> f64 {
        self.time
    }

    /// Takes the component's states to `time`, or to an earlier hit of the root finder.
    pub(super) fn reach(
        &mut self,
        system: &mut PdeSystem<'_>,
        segment: &mut Segment,
        time: f64,
    ) -> Result<Result<(), SolverFailure>> {
        while self.time < time && segment.root_finder.hit.is_none() {
            crate::base::cancel::poll();
            let transport = system.at(&mut self.state, self.time, &[], |operator| operator.transport_bounds())?;
            if let Err(failure) = self.step(system, transport, segment.to, &mut segment.solver) {
                return Ok(Err(failure));
            }
            segment.scales.peaks.iter_mut().zip(&self.bounds).for_each(|(peak, bounds)| *peak = bounds.peak);
            if !segment.root_finder.is_idle() {
                segment.root_finder.inspect(self.last_time, self.time, &mut |t, event_functions| {
                    self.sample(system.pde, t);
                    system.pde.event_functions(t, event_functions);
                });
            }
        }
        self.sample(system.pde, segment.root_finder.hit.map_or(time, |hit| hit.min(time)));
        Ok(Ok(()))
    }

    /// Sets the component's states to their values at `time`, inside the last accepted step, by cubic Hermite
    /// interpolation.
    fn sample(&mut self, pde: &mut dyn Fields, time: f64) {
        let Self { state, slope, last_state, last_slope, spare: [out, _], bounds, .. } = self;
        if time >= self.time {
            out.clone_from(state);
        } else {
            let h = self.time - self.last_time;
            let s = (time - self.last_time) / h;
            let weights = [s * s * (3.0 - 2.0 * s), h * s * (s - 1.0) * (s - 1.0), h * s * s * (s - 1.0)];
            fill(out, |k, i| {
                let start = last_state[k][i];
                start + weights[0] * (state[k][i] - start) + weights[1] * last_slope[k][i] + weights[2] * slope[k][i]
            });
            for k in (0..out.len()).filter(|&k| bounds[k].is_non_negative()) {
                if range(&out[k])[0] < 0.0 && range(&last_state[k])[0] >= 0.0 {
                    clip_conserving_total(&mut out[k]);
                }
            }
        }
        pde.swap(out);
    }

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
    fn step(
        &mut self,
        system: &mut PdeSystem<'_>,
        [diffusion, courant]: [f64; 2],
        end: f64,
        solver: &mut Solver,
    ) -> Result<(), SolverFailure> {
        let (time, left) = (self.time, end - self.time);
        if self.attempts == 0 {
            system.at(&mut self.state, time, &[], |operator| operator.evaluate(&mut self.slope, None));
            solver.evaluations += 1;
            if let Some(place) = first_not_finite(&self.state).or_else(|| first_not_finite(&self.slope)) {
                return Err(Cause::NotFinite(place).at(time));
            }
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
            for (bounds, [lowest, size]) in self.bounds.iter_mut().zip(ranges) {
                if error <= 1.0 {
                    (bounds.lowest, bounds.peak) = (lowest, bounds.peak.max(size));
                } else if bounds.peak == 0.0 && size.is_finite() {
                    // A field that starts at zero takes its scale from the first step that is tried.
                    bounds.peak = size;
                }
            }
            if error <= 1.0 {
                // A step that was cut short says little about how long a step can be.
                solver.step_size = if proposal > h { proposal.max(solver.step_size) } else { proposal };
                (self.last_time, self.time) = (time, if h == left { end } else { time + h });
                break;
            }
            (solver.step_size, solver.rejected) = (proposal, solver.rejected + 1);
        }
        solver.steps += 1;
        swap(&mut self.state, &mut self.last_state);
        swap(&mut self.slope, &mut self.last_slope);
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
        let Self { time, state: start, slope, last_state: newer, spare: [older, next], bounds, .. } = self;
        let (time, start, slope) = (*time, &*start, &*slope);
        let w0 = 1.0 + 2.0 / (13 * stages * stages) as f64;
        let [_, dz, ddz] = Polynomials::at(w0).nth(stages - 2).expect("they never end");
        let (w1, first) = (dz / ddz, 0.25 / (w0 * w0));
        fill(newer, |k, i| start[k][i] + h * w1 * first * slope[k][i]);
        let (mut b, mut theta, mut value) = ([first; 2], [w1 * first, 0.0], w0);
        for (j, [z, dz, ddz]) in Polynomials::at(w0).take(stages - 1).enumerate() {
            let (own, a) = (ddz / (dz * dz), 1.0 - value * b[0]);
            let (mu, nu, share) = (2.0 * w0 * own / b[0], -own / b[1], 2.0 * w1 * own / b[0]);
            let blend = Blend {
                start,
                older: if j == 0 { start } else { older },
                slope,
                weights: [mu, nu, h * share, -h * share * a],
            };
            system.at(newer, time + h * theta[0], bounds, |operator| operator.evaluate(next, Some(blend)));
            swap(older, newer);
            swap(newer, next);
            (b, theta, value) = ([own, b[0]], [mu * theta[0] + nu * theta[1] + share * (1.0 - a), theta[0]], z);
        }
    }

    /// Takes a step by Shu and Osher's method, and leaves the result in `last_state`. Each stage is a weighted mean of
    /// the start and an Euler step.
    fn take_monotone_step(&mut self, system: &mut PdeSystem<'_>, h: f64) {
        let Self { time, state: start, slope, last_state: newer, spare: [next, _], bounds, .. } = self;
        let (start, slope) = (&*start, &*slope);
        fill(newer, |k, i| start[k][i] + h * slope[k][i]);
        for (after, share) in [(h, 0.25), (0.5 * h, 2.0 / 3.0)] {
            let blend = Blend { start, older: start, slope, weights: [share, 0.0, share * h, 0.0] };
            system.at(newer, *time + after, bounds, |operator| operator.evaluate(next, Some(blend)));
            swap(newer, next);
        }
    }

    /// Corrects each state that a step has taken below zero, unless its rates at zero lead there.
    ///
    /// Returns the square of the largest such overshoot, against the tolerance.
    fn keep_above_zero(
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
                clip_conserving_total(&mut end[k]);
            }
        }
        worst
    }

    /// The square of the error of the step in `last_state` and `last_slope`, against the tolerances.
    ///
    /// The error is the worst mean over a block of a few cells. A mean over all cells would lose a local feature in a
    /// large mesh.
    fn error(&self, h: f64, ranges: &[[f64; 2]], solver: &Solver) -> f64 {
        let len = self.state[0].len();
        let worse = |a: f64, b: f64| if b > a || b.is_nan() { b } else { a };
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
