//! Jumps whose rates change in between, with the time or with the states of an ODE.
//!
//! An extra coordinate, the hazard, starts at minus an exponential draw and rises at the sum of the rates. A jump comes
//! when it reaches zero: Davis, "Piecewise-deterministic Markov processes" (1984).

use super::exact::Direct;
use super::reaction::{bad_rate, fire, is_valid};
use super::{Jump, JumpSolver, check_pace};
use crate::base::error::Result;
use crate::equations::engine::Segment;
use crate::equations::events::Direction;
use crate::equations::failure::Cause;
use crate::equations::ode_solver::{Derivatives, find_cuts};
use crate::equations::pulses::{Probes, Window};
use crate::equations::state::{Answer, gather, scatter, state};

/// The lowest rate that counts as zero and not as an error. It is negative, since the solver may take a state a little
/// below zero.
fn floor(segment: &Segment) -> f64 {
    if segment.solver.is_self_scaling() { -1e-7 / segment.timestep } else { -100.0 * segment.solver.atol }
}

/// Evaluates the user's event functions, then the hazard, and then a function that falls below zero when a rate is not
/// valid.
fn read_event_functions<C: Jump>(process: &C, t: f64, hazard: f64, floor: f64, event_functions: &mut [f64]) {
    let (own, more) = event_functions.split_at_mut(C::CROSSINGS.len());
    process.event_functions(t, own);
    let mut valid = true;
    process.places(|place| valid &= is_valid(process.reaction(t, place, &()) - floor));
    more.copy_from_slice(&[hazard, if valid { 1.0 } else { -1.0 }]);
}

struct HazardSystem<'a, C: Jump> {
    process: &'a mut C,
    direct: &'a mut Direct,
    answer: Answer<C::State>,
    floor: f64,
    window: Window,
}

impl<C: Jump> Derivatives for HazardSystem<'_, C> {
    fn rates(&mut self, t: f64, state: &[f64], rates: &mut [f64]) {
        let t = self.window.admit::<C>(t);
        let (hazard, rates) = rates.split_last_mut().expect("the hazard is a coordinate");
        scatter(state, self.process);
        self.answer.ask(rates, |rate| self.process.rates(t, rate));
        *hazard = self.direct.add_up(self.process, t, |rate| if is_valid(rate) { rate } else { 0.0 });
    }

    fn event_functions(&mut self, t: f64, state: &[f64], event_functions: &mut [f64]) {
        scatter(state, self.process);
        read_event_functions(self.process, t, state[state.len() - 1], self.floor, event_functions);
    }
}

impl JumpSolver {
    pub(super) fn cuts_of_hybrid<C: Jump>(&mut self, process: &mut C, probes: Probes) -> Vec<f64> {
        let (answer, state) = (Answer::new(process.blank_state()), [state(process), vec![0.0]].concat());
        self.direct.begin(process);
        let mut system =
            HazardSystem { process, direct: &mut self.direct, answer, floor: 0.0, window: Window::ALL_TIME };
        find_cuts(&mut system, &state, probes)
    }

    /// Starts the wait for a jump.
    pub(super) fn begin_hybrid<C: Jump>(&mut self, process: &C, segment: &mut Segment) -> Result {
        let (now, hazard) = (
            self.progress.now,
            -crate::compute::random::unit_exponential(&mut self.progress.jump_rng).max(f64::EPSILON),
        );
        self.hazard = hazard;
        self.ode_solver.begin(segment, now, |state| {
            gather(process, state);
            state.push(hazard);
        });
        let mut valid = true;
        process.places(|place| valid &= is_valid(process.reaction(now, place, &()) - floor(segment)));
        if valid { Ok(()) } else { Err(bad_rate(process, now, floor(segment))) }
    }

    pub(super) fn arm_hybrid<C: Jump>(&mut self, process: &C, segment: &mut Segment) {
        let (now, floor) = (segment.from, floor(segment));
        let read =
            |event_functions: &mut [f64]| read_event_functions(process, now, self.hazard, floor, event_functions);
        segment.root_finder.arm(C::CROSSINGS, &[Direction::Rises, Direction::Falls], read);
    }

    pub(super) fn reach_hybrid<C: Jump>(&mut self, process: &mut C, segment: &mut Segment, time: f64) -> Result {
        const BETWEEN_CHECKS: u64 = 1 << 18;
        let mut checked = self.progress.now;
        for jumps in 1_u64.. {
            let answer = Answer::new(process.blank_state());
            let mut system = HazardSystem {
                process,
                direct: &mut self.direct,
                answer,
                floor: floor(segment),
                window: segment.window,
            };
            let outcome = self.ode_solver.reach(&mut system, segment, time);
            let outcome = if system.answer.resized { Err(Cause::Resized.at(time)) } else { outcome };
            outcome
                .map(|state| scatter(state, process))
                .map_err(|failure| failure.explain(process, &segment.solver))?;

            let Some(now) = segment.root_finder.hit.filter(|&hit| hit <= time) else { break };
            if segment.root_finder.has_crossed(C::CROSSINGS.len() + 1) {
                return Err(bad_rate(process, now, floor(segment)));
            } else if (0..C::CROSSINGS.len()).any(|event| segment.root_finder.has_crossed(event))
                || !segment.root_finder.has_crossed(C::CROSSINGS.len())
            {
                break;
            }
            if self.direct.add_up(process, segment.window.admit::<C>(now), |rate| rate.max(0.0)) > 0.0 {
                fire(process, self.direct.choose::<C>(&mut self.progress.jump_rng), now)?;
            }
            if jumps.is_multiple_of(BETWEEN_CHECKS) {
                check_pace(BETWEEN_CHECKS as f64 / (now - std::mem::replace(&mut checked, now)), now, segment, 1e9)?;
            }
            self.progress.now = now;
            self.begin_hybrid(process, segment)?;
            segment.root_finder.clear_hit();
            let floor = floor(segment);
            if segment.root_finder.check_jump(now, |event_functions| {
                read_event_functions(process, now, self.hazard, floor, event_functions)
            }) {
                break;
            }
        }
        Ok(())
    }
}
