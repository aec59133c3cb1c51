//! The Runge-Kutta-Chebyshev method: Sommeijer, Shampine and Verwer, "RKC: an explicit solver for
//! parabolic PDEs" (1997).
//!
//! With `s` stages it is stable for a step of about `0.65 s²` over the spectral radius. So accuracy
//! decides the step, and halving the mesh's spacing only doubles the stages.

use std::mem::swap;

use crate::compute::parallel;

use super::operator::{Blend, Fields, Operator, States};
use crate::compute::reduce;
use crate::context::Engine;
use crate::equations::Solver;
use crate::equations::engine::Leg;
use crate::equations::stall::{Cause, MOST_STEPS, Stall};
use crate::error::Result;
use crate::math::powf;

/// The share of a cell that a velocity may carry out in one step.
const COURANT: f64 = 0.9;
/// How many steps one estimate of the reactions' stiffness serves for.
const STEPS_BETWEEN_ESTIMATES: u64 = 25;
/// The fewest values of a plain loop that are worth a job of their own.
const SMALLEST_JOB: usize = 1 << 15;
/// How many cells an error is averaged over.
const BLOCK: usize = 64;

#[derive(Debug, Default)]
pub(super) struct Chebyshev {
    /// The end of the last accepted step, with the states and their rates there.
    time: f64,
    state: States,
    slope: States,
    /// The same for its start.
    last_time: f64,
    last_state: States,
    last_slope: States,
    spare: [States; 2],
    attempts: u64,
    reaction_radius: f64,
}

/// Lends `states` to the component, so that `self` is at the trial point in all that the user wrote.
fn at<R>(pde: &mut dyn Fields, states: &mut States, engine: Engine, t: f64, work: impl FnOnce(Operator<'_>) -> R) -> R {
    pde.swap(states);
    let result = work(Operator { pde, engine, t });
    pde.swap(states);
    result
}

fn first_not_finite(states: &States) -> Option<usize> {
    states.iter().flatten().position(|value| !value.is_finite())
}

/// Sets each value of `out` from the number of its state and its place.
fn fill(out: &mut States, value: impl Fn(usize, usize) -> f64 + Sync) {
    for (k, values) in out.iter_mut().enumerate() {
        parallel::for_each(values.chunks_mut(SMALLEST_JOB).enumerate(), |(job, values)| {
            (job * SMALLEST_JOB..).zip(values).for_each(|(i, out)| *out = value(k, i));
        });
    }
}

/// Chebyshev polynomials at one point: the value and two derivatives of that of one degree, and of the one before.
#[derive(Clone, Copy)]
struct Polynomials(f64, [[f64; 3]; 2]);

impl Polynomials {
    /// From degree 2 on.
    fn at(x: f64) -> impl Iterator<Item = [f64; 3]> {
        let next = |&Self(x, [[z, dz, ddz], before]): &Self| {
            let new = [2.0 * x * z - before[0], 2.0 * (x * dz + z) - before[1], 2.0 * x * ddz + 4.0 * dz - before[2]];
            Some(Self(x, [new, [z, dz, ddz]]))
        };
        std::iter::successors(Some(Self(x, [[x, 1.0, 0.0], [1.0, 0.0, 0.0]])), next).skip(1).map(|both| both.1[0])
    }
}

impl Chebyshev {
    pub(super) fn begin(&mut self, pde: &dyn Fields, time: f64) -> Result {
        let (states, len) = (pde.counts()[0], pde.field(0).1.values.len());
        if self.state.first().is_none_or(|state| state.len() != len) {
            crate::memory::check(6 * 8 * states as u128 * len as u128, "the solver")?;
            let [first, second] = &mut self.spare;
            for all in [&mut self.state, &mut self.slope, &mut self.last_state, &mut self.last_slope, first, second] {
                *all = vec![vec![0.0; len]; states];
            }
        }
        self.state.iter_mut().enumerate().for_each(|(k, state)| state.copy_from_slice(&pde.field(k).1.values));
        (self.time, self.attempts) = (time, 0);
        Ok(())
    }

    /// Takes the component's states to `time`, or to an earlier hit of the watch.
    pub(super) fn reach(
        &mut self,
        pde: &mut dyn Fields,
        engine: Engine,
        leg: &mut Leg,
        time: f64,
    ) -> Result<Result<(), Stall>> {
        while self.time < time && leg.watch.hit.is_none() {
            let bounds = at(pde, &mut self.state, engine, self.time, |operator| operator.transport_bounds())?;
            if let Err(stall) = self.step(pde, engine, bounds, leg.to, &mut leg.solver) {
                return Ok(Err(stall));
            }
            if !leg.watch.is_idle() {
                leg.watch.inspect(self.last_time, self.time, &mut |t, gauges| {
                    self.sample(pde, t);
                    pde.gauges(t, gauges);
                });
            }
        }
        self.sample(pde, leg.watch.hit.map_or(time, |hit| hit.min(time)));
        Ok(Ok(()))
    }

    /// Gives the component its states at `time`, which is in the last accepted step, by Hermite's cubic.
    fn sample(&mut self, pde: &mut dyn Fields, time: f64) {
        let Self { state, slope, last_state, last_slope, spare: [out, _], .. } = self;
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
        }
        pde.swap(out);
    }

    /// Attempts ever shorter steps until one meets the tolerances.
    fn step(
        &mut self,
        pde: &mut dyn Fields,
        engine: Engine,
        [radius, courant]: [f64; 2],
        end: f64,
        solver: &mut Solver,
    ) -> Result<(), Stall> {
        let (time, left) = (self.time, end - self.time);
        if self.attempts == 0 {
            at(pde, &mut self.state, engine, time, |operator| operator.evaluate(&mut self.slope, None));
            solver.evaluations += 1;
            if let Some(place) = first_not_finite(&self.state).or_else(|| first_not_finite(&self.slope)) {
                return Err(Cause::NotFinite(place).at(time));
            }
        }
        // Rounding errors grow with the square of the stages.
        let most_stages = (solver.rtol / (10.0 * f64::EPSILON)).sqrt().clamp(2.0, 2000.0).floor();
        for retry in 0.. {
            if retry == 1 || self.attempts.is_multiple_of(STEPS_BETWEEN_ESTIMATES) {
                let estimate = at(pde, &mut self.state, engine, time, |operator| operator.reaction_radius(solver.atol));
                self.reaction_radius = if estimate.is_finite() { 1.2 * estimate } else { 0.0 };
            }
            let radius = radius + self.reaction_radius;
            let stable = (COURANT / courant).min((most_stages * most_stages - 1.0) / (1.54 * radius));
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
            let stages = 1 + (1.0 + 1.54 * h * radius).sqrt() as usize;
            let error = self.attempt(pde, engine, h, stages, solver);
            (self.attempts, solver.evaluations) = (self.attempts + 1, solver.evaluations + stages as u64);
            let proposal = h * if error.is_finite() {
                (0.8 * powf(error, -1.0 / 6.0)).clamp(0.1, if retry > 0 { 1.0 } else { 10.0 })
            } else {
                0.1
            };
            if error <= 1.0 {
                // A step that was cut short says little about how long one can be.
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

    /// Leaves a step's end in `last_state` and `last_slope`, and gives the square of its error against the tolerances.
    ///
    /// That is the worst mean over a few cells. A mean over all would lose a local feature in a large mesh.
    fn attempt(&mut self, pde: &mut dyn Fields, engine: Engine, h: f64, stages: usize, solver: &Solver) -> f64 {
        let Self { time, state: start, slope, last_state: newer, last_slope, spare: [older, next], .. } = self;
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
            at(pde, newer, engine, time + h * theta[0], |operator| operator.evaluate(next, Some(blend)));
            swap(older, newer);
            swap(newer, next);
            (b, theta, value) = ([own, b[0]], [mu * theta[0] + nu * theta[1] + share * (1.0 - a), theta[0]], z);
        }
        at(pde, newer, engine, time + h, |operator| operator.evaluate(last_slope, None));

        let (atol, len) = (solver.atol.max(f64::MIN_POSITIVE), start[0].len());
        let worse = |a: f64, b: f64| if b > a || b.is_nan() { b } else { a };
        let of_state = |k: usize| {
            let squares = |cells: std::ops::Range<usize>| {
                let [y0, y1, f0, f1] = [start, &*newer, slope, &*last_slope].map(|all| &all[k][cells.clone()]);
                let error = |i: usize| {
                    let size = if y0[i].abs() > y1[i].abs() { y0[i].abs() } else { y1[i].abs() };
                    (0.8 * (y0[i] - y1[i]) + 0.4 * h * (f0[i] + f1[i])) / (atol + solver.rtol * size)
                };
                let mean = |first: usize| {
                    let block = first..y0.len().min(first + BLOCK);
                    block.map(error).map(|error| error * error).sum::<f64>() / BLOCK.min(len) as f64
                };
                (0..y0.len()).step_by(BLOCK).map(mean).fold(0.0, worse)
            };
            reduce(len, squares, worse)
        };
        (0..start.len()).map(of_state).fold(0.0, worse)
    }
}
