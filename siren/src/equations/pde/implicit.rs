//! Choosing an implicit step where it is quicker than an explicit one.
//!
//! The choice follows from the fields, the time step and the solver's proposed step alone, so a run that is resumed
//! makes the same one.

use super::bounds::range;
use super::krylov::Krylov;
use super::linearize::Linearization;
use super::multigrid::{Multigrid, Workspace};
use super::operator::PdeSystem;
use super::stepper::Stepper;
use super::vectors::States;
use crate::base::error::Result;
use crate::equations::Solver;

/// A step's stiffness is its length times the spectral radius of diffusion. From these stiffnesses on, it is worth trying
/// Douglas's method, the exponential method for the rest of the segment, and the exponential method for a part of it.
const DOUGLAS_FROM: f64 = 10.0;
const EXPONENTIAL_FROM: [f64; 2] = [1000.0, 4000.0];

/// What the implicit methods need to know of one state's equation.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Shape {
    pub(super) diffuses: bool,
    /// Whether it diffuses in every cell, so that no part of the mesh is cut off.
    pub(super) is_connected: bool,
    /// Whether a wall or a held cell lets it out.
    pub(super) leaks: bool,
    /// Whether its matrix keeps the total.
    pub(super) is_closed: bool,
    /// A lower bound on the rate at which any mode decays.
    pub(super) slowest: f64,
    /// Whether its matrix is the same along every line of cells, with walls at their ends.
    is_separable: bool,
}

/// The memory of the implicit methods. Nothing in it outlasts a step.
#[derive(Debug, Default)]
pub(super) struct Implicit {
    pub(super) linear: Linearization,
    pub(super) shapes: Vec<Shape>,
    pub(super) diffusion_radius: f64,
    pub(super) multigrids: Vec<Multigrid>,
    pub(super) workspace: Workspace,
    pub(super) krylov: Krylov,
    /// The reciprocal of the tolerance in each cell.
    pub(super) weights: States,
    pub(super) errors: States,
}

impl Stepper {
    /// Finds each state's [`Shape`], and returns whether the implicit methods apply at all.
    pub(super) fn survey(&mut self, system: &mut PdeSystem<'_>) -> bool {
        let (shapes, terms, mut is_still) = (&mut self.implicit.shapes, system.terms, true);
        system.at(&mut self.state, self.time, &[], |operator| {
            let layout = operator.layout();
            operator.pde.transports(operator.t, &mut |transports| {
                let shape = |(transport, terms): (&super::transport::Transport<'_>, &super::exchange::Terms)| {
                    let [lowest, highest] = transport.diffusion.range();
                    is_still &= transport.is_still();
                    Shape {
                        diffuses: highest > 0.0,
                        is_connected: lowest > 0.0,
                        leaks: highest > 0.0 && (transport.leaks(layout) || !terms.held.is_empty()),
                        is_closed: false,
                        slowest: transport.slowest_decay(layout),
                        is_separable: transport.constants().is_some()
                            && terms.held.is_empty()
                            && layout.periodic == [false; 3],
                    }
                };
                *shapes = transports.iter().zip(terms).map(shape).collect();
            });
        });
        is_still && system.pde.derived().is_empty()
    }

    /// Finds the rates and the sinks at the start of the step. Returns the fastest rate of the reactions that are left
    /// to be explicit.
    ///
    /// The matrix has only what each state does to itself. That would upset a total that several states share, and would
    /// freeze a fast equilibrium between two, so such reactions stay explicit unless `every_sink` is set.
    pub(super) fn linearize(&mut self, system: &mut PdeSystem<'_>, solver: &Solver, every_sink: bool) -> f64 {
        let Self { state, slope, bounds, implicit: Implicit { linear, shapes, .. }, .. } = self;
        let terms = system.terms;
        let floors: Vec<_> = bounds.iter().map(|bounds| bounds.fine_floor(0.0, solver)).collect();
        system.at(state, self.time, &[], |operator| operator.linearize(&floors, slope, linear));
        self.has_slope = true;
        let mut explicit_rate: f64 = 0.0;
        for (k, shape) in shapes.iter_mut().enumerate() {
            let [mut least, mut most] = linear.sink_ranges[k];
            if !(every_sink || linear.is_alone(k) || shape.leaks && !linear.is_in_a_cycle(k)) {
                explicit_rate = explicit_rate.max(linear.radius(k));
                linear.sinks[k].fill(0.0);
                super::vectors::add_scaled(&mut linear.sinks[k][..terms[k].sinks.len()], 1.0, &terms[k].sinks);
                [least, most] = range(&linear.sinks[k]);
            }
            explicit_rate = explicit_rate.max(linear.growth[k]);
            (shape.is_closed, shape.slowest) = (!shape.leaks && most == 0.0, shape.slowest + least);
        }
        explicit_rate
    }

    /// Makes room for the matrices and vectors of the multigrid solver.
    pub(super) fn reserve_for_multigrid(&mut self) -> Result {
        let (states, len, implicit) = (self.state.len(), self.state[0].len(), &mut self.implicit);
        if implicit.weights.first().is_none_or(|weights| weights.len() != len) {
            crate::base::memory::check(8 * (12 * states as u128 + 28) * len as u128, "the implicit solver")?;
            (implicit.weights, implicit.errors) = (vec![vec![0.0; len]; states], vec![vec![0.0; len]; states]);
            implicit.multigrids.resize_with(states, Multigrid::default);
        }
        Ok(())
    }

    /// Takes an implicit step toward `end`, if one is worth trying and meets the tolerances. `radius` is the spectral
    /// radius of diffusion.
    pub(super) fn try_implicit_step(
        &mut self,
        system: &mut PdeSystem<'_>,
        radius: f64,
        end: f64,
        solver: &mut Solver,
    ) -> Result<bool> {
        let (left, longest) = (end - self.time, solver.max_step.unwrap_or(f64::INFINITY));
        // Rates that follow the time could hide from a long first step.
        let first = if system.may_read_time { 0.0 } else { left };
        let mut wanted = if solver.step_size > 0.0 { 1.1 * solver.step_size } else { first }.min(longest);
        if radius * wanted.min(left) < DOUGLAS_FROM || !self.survey(system) {
            return Ok(false);
        }
        // Where Douglas's method has just failed, the proposed step is short, and it is tried only now and then.
        let is_promising = wanted >= 4.0 * left || system.time_step.is_multiple_of(4);
        let is_separable = is_promising && self.implicit.shapes.iter().all(|shape| shape.is_separable);
        let mut explicit_rate = None;
        self.implicit.diffusion_radius = radius;
        loop {
            let h = left / (left * (1.0 - 1e-9) / wanted).ceil().max(1.0);
            let is_exponential = radius * h >= EXPONENTIAL_FROM[usize::from(h < left)];
            if !(is_exponential || is_separable && h == left) {
                return Ok(false);
            }
            let rate = *explicit_rate.get_or_insert_with(|| self.linearize(system, solver, false));
            if rate * h > 1.0 {
                wanted = 0.99 / rate;
                continue;
            }
            let error = if is_exponential {
                self.reserve_for_multigrid()?;
                self.take_exponential_step(system, h, solver)
            } else {
                self.take_douglas_step(system, h, solver)
            };
            let mut error = error.filter(|error| error.is_finite()).unwrap_or(f64::INFINITY);
            let mut ranges: Vec<_> = self.last_state.iter().map(|state| range(state)).collect();
            let before = self.bounds.clone();
            if error <= 1.0 {
                error = error.max(self.keep_above_zero(system, self.time + h, &mut ranges, solver).sqrt());
            }
            solver.evaluations += 3;
            let proposal = h * (0.8 / error.sqrt()).clamp(0.2, 10.0);
            if error <= 1.0 {
                solver.step_size = if is_exponential { proposal } else { 10.0 * h }.max(if proposal > h {
                    solver.step_size
                } else {
                    0.0
                });
                self.accept(if h == left { end } else { self.time + h }, &ranges, solver);
                (self.has_slope, self.was_implicit) = (false, true);
                return Ok(true);
            }
            (self.bounds, wanted, solver.rejected) = (before, proposal, solver.rejected + 1);
            solver.step_size = solver.step_size.min(if is_exponential { proposal } else { h });
        }
    }
}
