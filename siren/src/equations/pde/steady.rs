//! The steady state of a PDE whose states are declared `steady`.
//!
//! Where there can be only one, Newton's method finds it. Otherwise the equations are followed, with their time held
//! still, until they come to rest. That finds the stable state that the fields lead to.

use super::bounds::range;
use super::exponential::{LINEAR_SHARE, NEGLIGIBLE};
use super::multigrid::{Goal, LinearSolver};
use super::operator::PdeSystem;
use super::stepper::Stepper;
use super::vectors::{norm, update, worse};
use crate::base::error::{Error, Result};
use crate::equations::Solver;
use crate::equations::failure::SolverFailure;

const MOST_NEWTON_STEPS: usize = 40;
/// The limits on following the equations: how many stretches, each four times as long as the last, and how much work.
const MOST_STRETCHES: usize = 20;
const MOST_EVALUATIONS: u64 = 2_000_000;

impl Stepper {
    /// Takes `state` to the steady state of a `system` whose time is held still.
    pub(super) fn come_to_rest(
        &mut self,
        system: &mut PdeSystem<'_>,
        solver: &mut Solver,
    ) -> Result<Result<(), SolverFailure>> {
        let [radius, courant] = system.at(&mut self.state, self.time, &[], |operator| operator.transport_bounds())?;
        self.reserve_for_multigrid()?;
        self.implicit.diffusion_radius = radius;
        let (start, bounds) = (self.state.clone(), self.bounds.clone());
        solver.steps += 1;
        if self.survey(system) && self.iterate_newton(system, solver).is_some() {
            return Ok(Ok(()));
        }
        (self.state, self.bounds, self.has_slope, self.time) = (start, bounds, false, 0.0);
        // About how long diffusion or the flow takes to cross the mesh.
        let side = system.pde.field(0).1.layout.cells.into_iter().max().unwrap_or(1) as f64;
        let mut stretch =
            Some(1.0 / (radius / (side * side) + courant / side)).filter(|it| it.is_finite()).unwrap_or(1.0);
        let (mut inner, mut last_change) = (Solver { step_size: 0.0, max_step: None, evaluations: 0, ..*solver }, 0.0);
        for _ in 0..MOST_STRETCHES {
            let (before, end) = (self.state.clone(), self.time + stretch);
            if let Err(failure) = self.run_to(system, end, &mut inner)? {
                return Ok(Err(failure));
            }
            self.last_state.clone_from(&self.state);
            self.weigh(true, stretch, solver);
            let of_state = |(k, mut change): (usize, Vec<f64>)| {
                update(&mut change, &self.state[k], |before, now| now - before);
                norm(&change, &self.implicit.weights[k])
            };
            let change = before.into_iter().enumerate().map(of_state).fold(0.0, worse);
            // A slow drift would show as a change that grows with the stretch.
            if change <= NEGLIGIBLE || change <= 1.0 && change < last_change {
                solver.evaluations += inner.evaluations;
                return Ok(Ok(()));
            } else if inner.evaluations > MOST_EVALUATIONS / 4 {
                break;
            }
            (stretch, last_change) = (4.0 * stretch, change);
        }
        Err(Error::new(format!(
            "`{}` is declared `steady`, but does not come to rest; it may grow without end, or oscillate",
            system.pde.field(0).0
        )))
    }

    /// Returns `None` if the steady state may not be unique, or is not found.
    fn iterate_newton(&mut self, system: &mut PdeSystem<'_>, solver: &mut Solver) -> Option<()> {
        let mut last_change = 0.0;
        for round in 0..MOST_NEWTON_STEPS {
            self.survey(system);
            self.linearize(system, solver, true);
            solver.evaluations += 2;
            let (linear, shapes) = (&self.implicit.linear, &self.implicit.shapes);
            let decays = |k: usize| shapes[k].slowest > 0.0 || shapes[k].is_connected && !shapes[k].is_closed;
            if !(0..shapes.len()).all(|k| decays(k) && linear.growth[k] == 0.0) {
                return None;
            }
            self.assemble(system, &|_| 0.0);
            self.weigh(false, 1.0 / self.implicit.diffusion_radius.max(f64::MIN_POSITIVE), solver);
            let (implicit, mut change) = (&mut self.implicit, 0.0);
            for (k, (state, bounds)) in self.state.iter_mut().zip(&mut self.bounds).enumerate() {
                let (multigrid, workspace, step) =
                    (&mut implicit.multigrids[k], &mut implicit.workspace, &mut self.spare[0][k]);
                let (settings, held, weights) = (system.pass_settings, &system.terms[k].held[..], &implicit.weights[k]);
                let goal = Goal { absolute: 0.5 * LINEAR_SHARE, relative: 0.5, least: NEGLIGIBLE };
                LinearSolver { multigrid, workspace, settings, held, weights }.solve(&self.slope[k], step, goal)?;
                change = worse(change, norm(step, weights));
                // An uptake that saturates makes the first steps overshoot. If the rates do lead below zero, later ones go there.
                let floor =
                    if bounds.is_non_negative() && round < MOST_NEWTON_STEPS / 2 { 0.0 } else { f64::NEG_INFINITY };
                update(state, step, |value, step| (value + step).max(floor));
                let [lowest, size] = range(state);
                (bounds.lowest, bounds.peak) = (lowest, bounds.peak.max(size));
            }
            if change <= NEGLIGIBLE || change <= 2.0 * LINEAR_SHARE && change <= 0.6 * last_change {
                return Some(());
            }
            last_change = change;
        }
        None
    }
}
