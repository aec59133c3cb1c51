//! Solving `y' = f(t, y)` along a segment, by whichever method is set.

use super::Method;
use super::engine::Segment;
use super::explicit::ExplicitRungeKutta;
use super::failure::{Cause, SolverFailure};
#[cfg(feature = "stiff")]
use super::implicit::ImplicitSolver;
use super::pulses::{Probes, hold};
use super::stiff::{RosenbrockSolver, Sparsity};

/// A component as a solver sees it.
pub(super) trait Derivatives {
    fn rates(&mut self, t: f64, state: &[f64], rates: &mut [f64]);
    fn event_functions(&mut self, t: f64, state: &[f64], event_functions: &mut [f64]);

    /// How many coordinates there are, if the compiler knows.
    fn fixed_len(&self) -> Option<usize> {
        None
    }
    /// For each coordinate, whether its rate is a constraint. It may be empty if none is.
    fn algebraic(&self) -> &[bool] {
        &[]
    }
    /// The pattern of the Jacobian, if the system knows it and can [`linearize`](Self::linearize) itself.
    fn sparsity(&self) -> Option<&Sparsity> {
        None
    }
    /// Gives the `rates`, and in `slopes` the Jacobian's entries and then each rate's derivative by the time.
    fn linearize(&mut self, _t: f64, _state: &[f64], _rates: &mut [f64], _slopes: &mut [f64]) {}
}

/// The times at which to stop a solver so that it misses no pulse. The system is left at `state`.
pub(super) fn find_cuts(system: &mut dyn Derivatives, state: &[f64], probes: Probes) -> Vec<f64> {
    let mut held = state.to_vec();
    hold(state, &mut held);
    let cuts = probes.cuts(state.len(), &mut |t, rates| system.rates(t, &held, rates));
    system.rates(probes.time(0), state, &mut held);
    cuts
}

/// The most times that a segment is solved to find the scales of the states that start at zero.
const MOST_SCALE_RETRIES: usize = 8;

/// The segment solver of an ODE.
#[derive(Debug, Default)]
pub struct OdeSolver {
    explicit: ExplicitRungeKutta,
    /// This is there if the segment has begun with that method. The settings may change to it before the segment ends.
    rosenbrock: Option<Box<RosenbrockSolver>>,
    #[cfg(feature = "stiff")]
    implicit_solver: ImplicitSolver,
    /// The state at the start of the segment. It is kept while a scale is borrowed, since the segment may be solved
    /// again.
    origin: Vec<f64>,
    borrowing_since: Option<f64>,
}

impl OdeSolver {
    /// Starts at `time`, from the state that `fill` leaves.
    #[inline]
    pub(super) fn begin(&mut self, segment: &mut Segment, time: f64, fill: impl FnOnce(&mut Vec<f64>)) {
        fill(&mut self.explicit.state);
        self.borrowing_since = segment.scales.begin(&self.explicit.state, &segment.solver).then_some(time);
        if self.borrowing_since.is_some() {
            self.origin.clone_from(&self.explicit.state);
        }
        self.start(segment, time);
    }

    #[inline]
    fn start(&mut self, segment: &Segment, time: f64) {
        #[cfg(feature = "stiff")]
        if segment.solver.method.is_implicit() {
            return self.implicit_solver.begin(time, &self.explicit.state);
        }
        if segment.solver.method == Method::Rosenbrock {
            return self.rosenbrock.get_or_insert_default().begin(time, &self.explicit.state);
        }
        self.rosenbrock = None;
        self.explicit.begin(time, segment.solver.method.tableau());
    }

    /// The state at `time`, or at an earlier end of the segment.
    #[inline]
    pub(super) fn reach(
        &mut self,
        system: &mut impl Derivatives,
        segment: &mut Segment,
        time: f64,
    ) -> Result<&[f64], SolverFailure> {
        if let Some(from) = self.borrowing_since.take() {
            self.find_scales(from, segment, time, &mut |ode_solver, segment| {
                ode_solver.advance(system, segment, segment.to).map(drop)
            })?;
        }
        self.advance(system, segment, time)
    }

    #[inline]
    fn advance(
        &mut self,
        system: &mut impl Derivatives,
        segment: &mut Segment,
        time: f64,
    ) -> Result<&[f64], SolverFailure> {
        #[cfg(feature = "stiff")]
        if segment.solver.method.is_implicit() {
            return self.implicit_solver.reach(system, segment, time);
        }
        if let Some(rosenbrock) = &mut self.rosenbrock {
            return rosenbrock.reach(system, segment, time);
        }
        self.explicit.reach(system, segment, time)
    }

    /// The end of the solver step that contains `time`.
    pub(super) fn horizon(&self, _segment: &Segment, _time: f64) -> f64 {
        #[cfg(feature = "stiff")]
        if _segment.solver.method.is_implicit() {
            return self.implicit_solver.horizon(_time);
        }
        self.rosenbrock.as_ref().map_or(self.explicit.horizon(), |rosenbrock| rosenbrock.horizon())
    }

    /// Calls `solve` on the whole segment until no borrowed scale proves too loose. If the solution is wanted only up
    /// to `time`, the solver is then rewound to the start.
    #[inline(never)]
    fn find_scales(
        &mut self,
        from: f64,
        segment: &mut Segment,
        time: f64,
        solve: &mut dyn FnMut(&mut Self, &mut Segment) -> Result<(), SolverFailure>,
    ) -> Result<(), SolverFailure> {
        let (solver, root_finder, mut scales) = (segment.solver, segment.root_finder.clone(), segment.scales.clone());
        for pilot in 1..=MOST_SCALE_RETRIES {
            let outcome = solve(self, segment);
            let again = match outcome.as_ref().map_err(|failure| &failure.cause) {
                _ if pilot == MOST_SCALE_RETRIES => false,
                Ok(()) => segment.scales.tighten(&mut scales.current),
                Err(Cause::NotFinite(_) | Cause::TooManySteps | Cause::TooDense | Cause::Resized) => false,
                // A state may be far larger than the one whose scale it has borrowed.
                Err(_) => {
                    let borrowed = scales.current.iter_mut().zip(&scales.peaks).filter(|(_, peak)| **peak == 0.0);
                    borrowed.for_each(|(scale, _)| *scale *= 1e15);
                    pilot <= 3
                }
            };
            if !again && time >= segment.to {
                return outcome;
            }
            (segment.solver, segment.root_finder, segment.scales) = (solver, root_finder.clone(), scales.clone());
            self.explicit.state.clone_from(&self.origin);
            self.start(segment, from);
            if !again {
                break;
            }
        }
        Ok(())
    }
}
