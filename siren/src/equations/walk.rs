//! One component's explicit Runge-Kutta steps along a leg.

use std::mem::swap;

use super::Solver;
use super::engine::Leg;
use super::flow::System;
use super::runge_kutta::{Attempt, Pace, STIFFNESS_SAMPLE, combine};
use super::stall::{Cause, MOST_STEPS, Stall, check_finite};
use super::tableau::Tableau;
use crate::compute::single;

#[derive(Debug, Default)]
pub(super) struct Walk {
    time: f64,
    pub(super) state: Vec<f64>,
    /// The last accepted step: its start, its length and the state before it.
    last_time: f64,
    last_step: f64,
    last_state: Vec<f64>,
    stages: Vec<f64>,
    trial: Vec<f64>,
    attempts: u64,
}

impl Walk {
    /// Starts from `self.state`.
    #[inline]
    pub(super) fn begin(&mut self, time: f64, tableau: &Tableau) {
        (self.time, self.attempts) = (time, 0);
        self.stages.resize(tableau.stages.len() * self.state.len(), 0.0);
        self.trial.resize(self.state.len(), 0.0);
        self.last_state.resize(self.state.len(), 0.0);
    }

    /// Steps until `time` is reached or passed, or the watch has a hit. Gives the state at the earlier of those.
    #[inline]
    pub(super) fn reach(&mut self, system: &mut impl System, leg: &mut Leg, time: f64) -> Result<&[f64], Stall> {
        let tableau = leg.solver.method.tableau();
        while self.time < time && leg.watch.hit.is_none() {
            self.step(tableau, system, leg.to, &mut leg.solver)?;
            if !leg.watch.is_idle() {
                let (from, to) = (self.last_time, self.time);
                leg.watch.inspect(from, to, &mut |t, gauges| system.gauges(t, self.sample(tableau, t), gauges));
            }
        }
        Ok(self.sample(tableau, leg.watch.hit.map_or(time, |hit| hit.min(time))))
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
        system: &mut impl System,
        end: f64,
        solver: &mut Solver,
    ) -> Result<(), Stall> {
        let (len, time, adaptive) = (self.state.len(), self.time, tableau.error.is_some());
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
        let mut pace = Pace::new(single(time), single(end), single(solver.step_size));
        if adaptive {
            pace.estimate(&self.state, &self.stages[..len], solver);
        }
        let mut attempt = Attempt { tableau, state: &self.state, stages: &mut self.stages, trial: &mut self.trial };
        let h = loop {
            let h = pace.next_step(tableau, solver);
            if self.attempts >= MOST_STEPS || solver.max_step.is_some_and(|most| end - time > most * MOST_STEPS as f64)
            {
                return Err(Cause::TooManySteps.at(time));
            } else if h.slot(0) < end - time && h.at_most(pace.shortest()).any() {
                return Err(check_finite(attempt.trial, time).err().unwrap_or(Cause::StepTooSmall.at(time)));
            }
            attempt.take(pace.time, h, |t, state, out| system.rates(t.slot(0), state, out));
            self.attempts += 1;
            solver.evaluations += tableau.stages.len() as u64 - 1;
            if adaptive && self.attempts.is_multiple_of(STIFFNESS_SAMPLE) && attempt.was_stiff().any() {
                solver.stiff += STIFFNESS_SAMPLE;
            }
            if pace.judge(single(true), &attempt, h, solver).any() {
                break h.slot(0);
            }
            solver.rejected += 1;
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
}
