//! Following `y' = f(t, y)` along a leg, by whichever method is set.

use super::engine::Leg;
#[cfg(feature = "stiff")]
use super::implicit::Replay;
use super::stall::Stall;
use super::walk::Walk;

/// A component as a solver sees it.
pub(super) trait System {
    fn rates(&mut self, t: f64, state: &[f64], rates: &mut [f64]);
    fn gauges(&mut self, t: f64, state: &[f64], gauges: &mut [f64]);

    /// For each coordinate, whether its rate is a constraint. It may be empty if none is.
    #[cfg(feature = "stiff")]
    fn algebraic(&self) -> &[bool] {
        &[]
    }
}

/// The course of an ODE.
#[derive(Debug, Default)]
pub struct Flow {
    walk: Walk,
    #[cfg(feature = "stiff")]
    replay: Replay,
}

impl Flow {
    /// Starts at `time`, from the state that `fill` leaves.
    #[inline]
    pub(super) fn begin(&mut self, leg: &Leg, time: f64, fill: impl FnOnce(&mut Vec<f64>)) {
        #[cfg(feature = "stiff")]
        if leg.solver.method.is_implicit() {
            fill(&mut self.replay.origin);
            return self.replay.begin(time);
        }
        fill(&mut self.walk.state);
        self.walk.begin(time, leg.solver.method.tableau());
    }

    /// The state at `time`, or at an earlier hit of the watch.
    #[inline]
    pub(super) fn reach(&mut self, system: &mut impl System, leg: &mut Leg, time: f64) -> Result<&[f64], Stall> {
        #[cfg(feature = "stiff")]
        if leg.solver.method.is_implicit() {
            return self.replay.reach(system, leg, time);
        }
        self.walk.reach(system, leg, time)
    }
}
