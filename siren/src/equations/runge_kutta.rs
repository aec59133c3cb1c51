//! Explicit Runge-Kutta steps across one time step of a component.
//!
//! A walk lands exactly on the end of the time step, and the next starts afresh from the component's
//! fields. Only the step size is carried over, so a write through a connector needs no reset.

use super::Solver;
use super::tableau::Tableau;
use crate::math::powf;

/// The most steps in one walk. It turns a hang on a stiff problem into a message.
pub(super) const MOST_STEPS: u64 = 10_000_000;

/// Why a walk could not go on.
pub(super) enum Stall {
    /// This coordinate, or its rate, is not finite.
    NotFinite(usize),
    StepTooSmall,
    TooManySteps,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Walk {
    pub(super) time: f64,
    pub(super) end: f64,
    pub(super) state: Vec<f64>,
    /// The last accepted step: its start, its length and the state before it.
    last_time: f64,
    last_step: f64,
    last_state: Vec<f64>,
    /// The rates at each stage of that step, one stage after another.
    stages: Vec<f64>,
    trial: Vec<f64>,
    attempts: u64,
}

/// `out = base + h * Σ weights[i] * stages[i]`
#[inline]
fn combine(out: &mut [f64], base: &[f64], h: f64, weights: &[f64], stages: &[f64]) {
    let len = base.len();
    for (j, out) in out.iter_mut().enumerate() {
        *out = base[j] + h * weights.iter().enumerate().map(|(i, w)| w * stages[i * len + j]).sum::<f64>();
    }
}

fn check_finite(values: &[f64]) -> Result<(), Stall> {
    values.iter().position(|x| !x.is_finite()).map_or(Ok(()), |at| Err(Stall::NotFinite(at)))
}

/// The root mean square of `value(j)`, each against its tolerance at `size(j)`.
#[inline]
fn norm(solver: &Solver, len: usize, size: impl Fn(usize) -> f64, value: impl Fn(usize) -> f64) -> f64 {
    let scaled = |j| value(j) / (solver.atol + solver.rtol * size(j)).max(f64::MIN_POSITIVE);
    ((0..len).map(scaled).map(|x| x * x).sum::<f64>() / len as f64).sqrt()
}

impl Walk {
    /// Starts from `self.state`.
    pub(super) fn begin(&mut self, time: f64, end: f64, solver: &Solver) {
        (self.time, self.end, self.attempts) = (time, end, 0);
        self.stages.resize(solver.method.tableau().stages.len() * self.state.len(), 0.0);
        self.trial.resize(self.state.len(), 0.0);
        self.last_state.resize(self.state.len(), 0.0);
    }

    /// Steps until `time` is reached or passed. Where the steps fall does not depend on `time`.
    pub(super) fn reach(
        &mut self,
        time: f64,
        solver: &mut Solver,
        rates: &mut impl FnMut(f64, &[f64], &mut [f64]),
    ) -> Result<(), Stall> {
        let (tableau, len) = (solver.method.tableau(), self.state.len());
        while self.time < time.min(self.end) && len > 0 {
            if self.attempts == 0 {
                check_finite(&self.state)?;
                rates(self.time, &self.state, &mut self.stages[..len]);
                solver.evaluations += 1;
                check_finite(&self.stages[..len])?;
            } else {
                self.stages.copy_within((tableau.stages.len() - 1) * len.., 0);
            }
            let h = match tableau.error {
                Some(error) => self.adapt(tableau, error, solver, rates)?,
                None => {
                    self.attempt(tableau, self.end - self.time, solver, rates);
                    check_finite(&self.trial)?;
                    self.end - self.time
                }
            };
            solver.steps += 1;
            (self.last_time, self.last_step) = (self.time, h);
            self.time = if h == self.end - self.time { self.end } else { self.time + h };
            std::mem::swap(&mut self.last_state, &mut self.state);
            std::mem::swap(&mut self.state, &mut self.trial);
        }
        Ok(())
    }

    /// The state at `time`, which is in the last accepted step.
    pub(super) fn sample(&mut self, time: f64, solver: &Solver) -> &[f64] {
        if time >= self.time {
            return &self.state;
        }
        let tableau = solver.method.tableau();
        let weights = (tableau.dense)((time - self.last_time) / self.last_step);
        combine(&mut self.trial, &self.last_state, self.last_step, &weights[..tableau.stages.len()], &self.stages);
        &self.trial
    }

    /// Leaves the result of a step of `h` in `trial`. The first stage is known already.
    fn attempt(
        &mut self,
        tableau: &Tableau,
        h: f64,
        solver: &mut Solver,
        rates: &mut impl FnMut(f64, &[f64], &mut [f64]),
    ) {
        let len = self.state.len();
        for (i, &(share, weights)) in tableau.stages.iter().enumerate().skip(1) {
            combine(&mut self.trial, &self.state, h, weights, &self.stages);
            rates(self.time + share * h, &self.trial, &mut self.stages[i * len..][..len]);
            solver.evaluations += 1;
        }
        if tableau.error.is_none() {
            combine(&mut self.trial, &self.state, h, tableau.weights, &self.stages);
        }
        self.attempts += 1;
    }

    /// Attempts ever shorter steps until one meets the tolerances, and returns its length.
    fn adapt(
        &mut self,
        tableau: &Tableau,
        error_weights: &[f64],
        solver: &mut Solver,
        rates: &mut impl FnMut(f64, &[f64], &mut [f64]),
    ) -> Result<f64, Stall> {
        let (len, left) = (self.state.len(), self.end - self.time);
        let shortest = 4.0 * f64::EPSILON * self.time.abs().max(left * f64::EPSILON);
        if solver.step_size <= 0.0 {
            solver.step_size = self.first_step(solver).max(1e3 * shortest);
        }
        let mut most_growth = 5.0;
        loop {
            // Stretching a step slightly is cheaper than taking a sliver after it.
            let h = if 1.01 * solver.step_size >= left { left } else { solver.step_size };
            if self.attempts >= MOST_STEPS {
                return Err(Stall::TooManySteps);
            } else if h < left && h <= shortest {
                return Err(check_finite(&self.trial).err().unwrap_or(Stall::StepTooSmall));
            }
            self.attempt(tableau, h, solver, rates);
            let estimate =
                |j| h * error_weights.iter().enumerate().map(|(i, w)| w * self.stages[i * len + j]).sum::<f64>();
            let error = norm(solver, len, |j| self.state[j].abs().max(self.trial[j].abs()), estimate);
            let error = if error.is_nan() || check_finite(&self.trial).is_err() { f64::INFINITY } else { error };
            let proposal = h * (0.9 * powf(error, -0.2)).clamp(0.2, most_growth);
            if error <= 1.0 {
                // A step that was cut short says little about how long one can be.
                solver.step_size = if h < solver.step_size { proposal.max(solver.step_size) } else { proposal };
                return Ok(h);
            }
            (solver.step_size, most_growth) = (proposal, 1.0);
            solver.rejected += 1;
        }
    }

    /// A step over which the state changes by about a hundredth.
    fn first_step(&self, solver: &Solver) -> f64 {
        let size = |j: usize| self.state[j].abs();
        let state = norm(solver, self.state.len(), size, size);
        let rate = norm(solver, self.state.len(), size, |j| self.stages[j]);
        let left = self.end - self.time;
        if state > 1e-5 && rate > 1e-5 { (0.01 * state / rate).min(left) } else { 1e-4 * left }
    }
}
