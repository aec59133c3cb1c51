//! Jumps whose rates change in between, with the time or with the states of an ODE.
//!
//! One more coordinate starts at minus an exponential draw and rises at the sum of the rates. A jump comes
//! when it reaches zero: Davis, "Piecewise-deterministic Markov processes" (1984).

use super::exact::Direct;
use super::reaction::{bad_rate, fire, is_valid};
use super::{Jump, Jumps, check_pace};
use crate::equations::engine::Leg;
use crate::equations::events::Direction;
use crate::equations::flow::{System, find_cuts};
use crate::equations::pulses::{Probes, Window};
use crate::equations::stall::Cause;
use crate::equations::state::{Answer, gather, scatter, state};
use crate::error::Result;

/// The solver may take a state a little below zero. So a rate down to here counts as zero.
fn floor(leg: &Leg) -> f64 {
    if leg.solver.is_self_scaling() { -1e-7 / leg.timestep } else { -100.0 * leg.solver.atol }
}

/// The user's gauges, then the extra coordinate, and then one that falls when a rate is not valid.
fn read_gauges<C: Jump>(process: &C, t: f64, hazard: f64, floor: f64, gauges: &mut [f64]) {
    let (own, more) = gauges.split_at_mut(C::CROSSINGS.len());
    process.gauges(t, own);
    let mut valid = true;
    process.places(|place| valid &= is_valid(process.reaction(t, place, &()) - floor));
    more.copy_from_slice(&[hazard, if valid { 1.0 } else { -1.0 }]);
}

struct Hazardous<'a, C: Jump> {
    process: &'a mut C,
    direct: &'a mut Direct,
    answer: Answer<C::State>,
    floor: f64,
    window: Window,
}

impl<C: Jump> System for Hazardous<'_, C> {
    fn rates(&mut self, t: f64, state: &[f64], rates: &mut [f64]) {
        let t = self.window.admit::<C>(t);
        let (hazard, rates) = rates.split_last_mut().expect("the hazard is a coordinate");
        scatter(state, self.process);
        self.answer.ask(rates, |rate| self.process.rates(t, rate));
        *hazard = self.direct.add_up(self.process, t, |rate| if is_valid(rate) { rate } else { 0.0 });
    }

    fn gauges(&mut self, t: f64, state: &[f64], gauges: &mut [f64]) {
        scatter(state, self.process);
        read_gauges(self.process, t, state[state.len() - 1], self.floor, gauges);
    }
}

impl Jumps {
    pub(super) fn cuts_of_hybrid<C: Jump>(&mut self, process: &mut C, probes: Probes) -> Vec<f64> {
        let (answer, state) = (Answer::new(process.blank_state()), [state(process), vec![0.0]].concat());
        self.direct.begin(process);
        let mut system = Hazardous { process, direct: &mut self.direct, answer, floor: 0.0, window: Window::ALL_TIME };
        find_cuts(&mut system, &state, probes)
    }

    /// Starts the wait for a jump.
    pub(super) fn begin_hybrid<C: Jump>(&mut self, process: &C, leg: &mut Leg) -> Result {
        let (now, hazard) =
            (self.progress.now, -crate::random::unit_exponential(&mut self.progress.dice).max(f64::EPSILON));
        self.hazard = hazard;
        self.flow.begin(leg, now, |state| {
            gather(process, state);
            state.push(hazard);
        });
        let mut valid = true;
        process.places(|place| valid &= is_valid(process.reaction(now, place, &()) - floor(leg)));
        if valid { Ok(()) } else { Err(bad_rate(process, now, floor(leg))) }
    }

    pub(super) fn arm_hybrid<C: Jump>(&mut self, process: &C, leg: &mut Leg) {
        let (now, floor) = (leg.from, floor(leg));
        let read = |gauges: &mut [f64]| read_gauges(process, now, self.hazard, floor, gauges);
        leg.watch.arm(C::CROSSINGS, &[Direction::Rises, Direction::Falls], read);
    }

    pub(super) fn reach_hybrid<C: Jump>(&mut self, process: &mut C, leg: &mut Leg, time: f64) -> Result {
        const BETWEEN_CHECKS: u64 = 1 << 18;
        let mut checked = self.progress.now;
        for jumps in 1_u64.. {
            let answer = Answer::new(process.blank_state());
            let mut system =
                Hazardous { process, direct: &mut self.direct, answer, floor: floor(leg), window: leg.window };
            let outcome = self.flow.reach(&mut system, leg, time);
            let outcome = if system.answer.resized { Err(Cause::Resized.at(time)) } else { outcome };
            outcome.map(|state| scatter(state, process)).map_err(|stall| stall.explain(process, &leg.solver))?;

            let Some(now) = leg.watch.hit.filter(|&hit| hit <= time) else { break };
            if leg.watch.has_crossed(C::CROSSINGS.len() + 1) {
                return Err(bad_rate(process, now, floor(leg)));
            } else if (0..C::CROSSINGS.len()).any(|event| leg.watch.has_crossed(event))
                || !leg.watch.has_crossed(C::CROSSINGS.len())
            {
                break;
            }
            if self.direct.add_up(process, leg.window.admit::<C>(now), |rate| rate.max(0.0)) > 0.0 {
                fire(process, self.direct.choose::<C>(&mut self.progress.dice), now)?;
            }
            if jumps.is_multiple_of(BETWEEN_CHECKS) {
                check_pace(BETWEEN_CHECKS as f64 / (now - std::mem::replace(&mut checked, now)), now, leg, 1e9)?;
            }
            self.progress.now = now;
            self.begin_hybrid(process, leg)?;
            leg.watch.dismiss();
            let floor = floor(leg);
            if leg.watch.glance(now, |gauges| read_gauges(process, now, self.hazard, floor, gauges)) {
                break;
            }
        }
        Ok(())
    }
}
