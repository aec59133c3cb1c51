//! Following `y' = f(t, y)` along a leg, by whichever method is set.

use super::engine::Leg;
#[cfg(feature = "stiff")]
use super::implicit::Replay;
use super::pulses::{Probes, hold};
use super::stall::{Cause, Stall};
use super::walk::Walk;

/// A component as a solver sees it.
pub(super) trait System {
    fn rates(&mut self, t: f64, state: &[f64], rates: &mut [f64]);
    fn gauges(&mut self, t: f64, state: &[f64], gauges: &mut [f64]);

    /// For each coordinate, whether its rate is a constraint. It may be empty if none is.
    fn algebraic(&self) -> &[bool] {
        &[]
    }
}

/// Where to stop a solver so that it misses no pulse. It leaves the system at `state`.
pub(super) fn find_cuts(system: &mut dyn System, state: &[f64], probes: Probes) -> Vec<f64> {
    let mut held = state.to_vec();
    hold(state, &mut held);
    let cuts = probes.cuts(state.len(), &mut |t, rates| system.rates(t, &held, rates));
    system.rates(probes.time(0), state, &mut held);
    cuts
}

/// The most times that a leg is solved to find the scales of the states that start at zero.
const MOST_PILOTS: usize = 8;

/// The course of an ODE.
#[derive(Debug, Default)]
pub struct Flow {
    walk: Walk,
    #[cfg(feature = "stiff")]
    replay: Replay,
    /// Where the leg began, kept while a scale is borrowed and so may have to be put right.
    origin: Vec<f64>,
    borrowing_since: Option<f64>,
}

impl Flow {
    /// Starts at `time`, from the state that `fill` leaves.
    #[inline]
    pub(super) fn begin(&mut self, leg: &mut Leg, time: f64, fill: impl FnOnce(&mut Vec<f64>)) {
        fill(&mut self.walk.state);
        self.borrowing_since = leg.scales.begin(&self.walk.state, &leg.solver).then_some(time);
        if self.borrowing_since.is_some() {
            self.origin.clone_from(&self.walk.state);
        }
        self.start(leg, time);
    }

    #[inline]
    fn start(&mut self, leg: &Leg, time: f64) {
        #[cfg(feature = "stiff")]
        if leg.solver.method.is_implicit() {
            return self.replay.begin(time, &self.walk.state);
        }
        self.walk.begin(time, leg.solver.method.tableau());
    }

    /// The state at `time`, or at an earlier end of the leg.
    #[inline]
    pub(super) fn reach(&mut self, system: &mut impl System, leg: &mut Leg, time: f64) -> Result<&[f64], Stall> {
        if let Some(from) = self.borrowing_since.take() {
            self.find_scales(from, leg, time, &mut |flow, leg| flow.advance(system, leg, leg.to).map(drop))?;
        }
        self.advance(system, leg, time)
    }

    #[inline]
    fn advance(&mut self, system: &mut impl System, leg: &mut Leg, time: f64) -> Result<&[f64], Stall> {
        #[cfg(feature = "stiff")]
        if leg.solver.method.is_implicit() {
            return self.replay.reach(system, leg, time);
        }
        self.walk.reach(system, leg, time)
    }

    /// The end of the solver's step that `time` is in.
    pub(super) fn horizon(&self, _leg: &Leg, _time: f64) -> f64 {
        #[cfg(feature = "stiff")]
        if _leg.solver.method.is_implicit() {
            return self.replay.horizon(_time);
        }
        self.walk.horizon()
    }

    /// Has `solve` cross the whole leg until the borrowed scales prove fair. If it is wanted only up to `time`, it is then rewound.
    #[inline(never)]
    fn find_scales(
        &mut self,
        from: f64,
        leg: &mut Leg,
        time: f64,
        solve: &mut dyn FnMut(&mut Self, &mut Leg) -> Result<(), Stall>,
    ) -> Result<(), Stall> {
        let (solver, watch, mut scales) = (leg.solver, leg.watch.clone(), leg.scales.clone());
        for pilot in 1..=MOST_PILOTS {
            let outcome = solve(self, leg);
            let again = match outcome.as_ref().map_err(|stall| &stall.cause) {
                _ if pilot == MOST_PILOTS => false,
                Ok(()) => leg.scales.tighten(&mut scales.current),
                Err(Cause::NotFinite(_) | Cause::TooManySteps | Cause::Resized) => false,
                // A state may be far larger than the one whose scale it has borrowed.
                Err(_) => {
                    let borrowed = scales.current.iter_mut().zip(&scales.peaks).filter(|(_, peak)| **peak == 0.0);
                    borrowed.for_each(|(scale, _)| *scale *= 1e15);
                    pilot <= 3
                }
            };
            if !again && time >= leg.to {
                return outcome;
            }
            (leg.solver, leg.watch, leg.scales) = (solver, watch.clone(), scales.clone());
            self.walk.state.clone_from(&self.origin);
            self.start(leg, from);
            if !again {
                break;
            }
        }
        Ok(())
    }
}
