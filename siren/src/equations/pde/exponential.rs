//! Long steps for stiff diffusion, by an exponential method of order 2.
//!
//! With `A` the matrix of diffusion and sinks, and `F` the rates at the start, a step adds `h φ₁(-h A) F`. That is exact
//! for a linear problem, however long the step. Whatever `A` leaves out shows as a remainder `R` in the rates at the
//! end, and adds `h φ₂(-h A) R`: Cox and Matthews, "Exponential time differencing for stiff systems" (2002). That takes
//! the remainder to grow steadily. The error is estimated by what would differ had it been there from the start.

use super::bounds::range;
use super::krylov::{Spectrum, phi};
use super::matrix::Sweep;
use super::multigrid::{Goal, LinearSolver};
use super::operator::PdeSystem;
use super::stepper::Stepper;
use super::vectors::{add_scaled, fill, in_parts, norm, sum, update};
use crate::equations::Solver;

/// The share of the tolerance that the linear algebra may use.
pub(super) const LINEAR_SHARE: f64 = 0.3;
/// A share of the tolerance that would not matter even if it were lost in every step.
pub(super) const NEGLIGIBLE: f64 = 1e-6;
const MOST_CORRECTIONS: usize = 6;

impl Stepper {
    /// Sets the weights of the error norm from some values of the states.
    pub(super) fn weigh(&mut self, at_end: bool, h: f64, solver: &Solver) {
        let (states, radius) = (if at_end { &self.last_state } else { &self.state }, self.implicit.diffusion_radius);
        for (k, (weights, values)) in self.implicit.weights.iter_mut().zip(states).enumerate() {
            // A field that starts at zero takes its scale from the least change that its rates could bring.
            let size = if at_end { range(values)[1] } else { range(&self.slope[k])[1] * h / (1.0 + h * radius) };
            let floor = self.bounds[k].floor(size, solver).max(1e-150);
            update(weights, values, |_, value| 1.0 / (floor + solver.rtol * value.abs()));
        }
    }

    /// Assembles each state's matrix, with a shift on its diagonal.
    pub(super) fn assemble(&mut self, system: &mut PdeSystem<'_>, shift: &dyn Fn(usize) -> f64) {
        let (implicit, terms) = (&mut self.implicit, system.terms);
        system.at(&mut self.state, self.time, &[], |operator| {
            operator.pde.transports(operator.t, &mut |transports| {
                for (k, multigrid) in implicit.multigrids.iter_mut().enumerate() {
                    let sinks = &implicit.linear.sinks[k];
                    multigrid.matrix.assemble(operator.layout(), &transports[k], sinks, &terms[k].held, shift(k));
                    multigrid.coarsen();
                }
            });
        });
    }

    /// Takes a step, and leaves the result in `last_state`. Returns its error against the tolerances, or `None` if an
    /// iteration did not converge.
    pub(super) fn take_exponential_step(&mut self, system: &mut PdeSystem<'_>, h: f64, solver: &Solver) -> Option<f64> {
        let spectra: Vec<_> = self.implicit.shapes.iter().map(|it| Spectrum::new(h, it.slowest, solver.rtol)).collect();
        self.assemble(system, &|k| spectra[k].shift());
        self.weigh(false, h, solver);
        let mut allowed = self.predict(system, &spectra, solver)?;
        let has_fallen = |((weights, end), bounds): ((&Vec<f64>, &Vec<f64>), &super::bounds::Bounds)| {
            let floor = bounds.floor(0.0, solver).max(1e-150);
            let looseness = |(weight, end): (&f64, &f64)| weight * (floor + solver.rtol * end.abs());
            bounds.peak > 0.0 && weights.iter().zip(end).map(looseness).fold(false, |any, ratio| any | (ratio < 0.3))
        };
        // A value that falls far within the step has a tighter tolerance at the end than it had at the start.
        for _ in 0..2 {
            if self.implicit.weights.iter().zip(&self.last_state).zip(&self.bounds).any(has_fallen) {
                self.weigh(true, h, solver);
                allowed = self.predict(system, &spectra, solver)?;
            } else {
                break;
            }
        }
        self.correct(system, &spectra, &allowed, solver)
    }

    /// Takes the step of the linear problem. Returns the error that the linear algebra was allowed in each state.
    fn predict(&mut self, system: &PdeSystem<'_>, spectra: &[Spectrum], solver: &Solver) -> Option<Vec<f64>> {
        self.last_state.clone_from(&self.state);
        for (gain, start) in self.gain.iter_mut().zip(&self.state) {
            update(gain, start, |_, start| spectra[0].h * start);
        }
        let of_state = |k: usize| {
            // An error fades only as fast as the slowest mode. Where that is slow, errors add up over many steps, and so
            // must be small beside the change itself.
            let fading = -crate::compute::math::exp_m1(-spectra[k].least_decay);
            let least = (LINEAR_SHARE * fading).max(NEGLIGIBLE);
            self.advance(system, k, spectra[k], 1, Goal { absolute: LINEAR_SHARE, relative: 3.0 * solver.rtol, least })
        };
        (0..spectra.len()).map(of_state).collect()
    }

    /// Adds `h φ(-h A) source` to the end of state `k`, and leaves it in `spare[1]` too. The source is the rate at the
    /// start for order 1, and the remainder in `spare[0]` for order 2, which also adds to the estimate of the error.
    fn advance(
        &mut self,
        system: &PdeSystem<'_>,
        k: usize,
        spectrum: Spectrum,
        order: usize,
        goal: Goal,
    ) -> Option<f64> {
        let Self { slope, last_state, spare: [remainder, change], gain, implicit, .. } = self;
        let super::implicit::Implicit { multigrids, workspace, krylov, weights, linear, shapes, errors, .. } = implicit;
        let (source, change, h) = (if order == 1 { &slope[k] } else { &remainder[k] }, &mut change[k], spectrum.h);
        let (multigrid, held, shape) = (&mut multigrids[k], &system.terms[k].held[..], shapes[k]);
        let mut solver =
            LinearSolver { multigrid, workspace, settings: system.pass_settings, held, weights: &weights[k] };
        let allowed =
            if shape.diffuses { krylov.grow(&mut solver, spectrum, source, order, goal)? } else { goal.least };
        let add_to = |function: &(dyn Fn(f64) -> f64 + Sync), out: &mut [f64]| match shape.diffuses {
            true => krylov.add_to(function, out),
            false => in_parts(out, &|first, part| {
                (first..).zip(part).for_each(|(i, out)| *out += h * function(-h * linear.sinks[k][i]) * source[i]);
            }),
        };
        change.fill(0.0);
        add_to(&|z| phi(order, z), change);
        if order == 2 {
            add_to(&|z| phi(1, z) - phi(2, z), &mut errors[k]);
        }
        let [integral, sizes, ..] = workspace;
        let is_counted = !gain[k].is_empty();
        if is_counted || shape.is_closed {
            // The solves are inexact. A small multiple of the change's own size makes the total balance to rounding.
            integral.clear();
            integral.resize(change.len(), 0.0);
            is_counted.then(|| add_to(&|z| h * phi(order + 1, z), integral));
            sizes.clear();
            sizes.extend(change.iter().map(|change| change.abs()));
            let loss = |x: &[f64]| if shape.is_closed { 0.0 } else { multigrid.matrix.loss(x, spectrum.shift()) };
            let defect = h / order as f64 * sum(source) - sum(change) - loss(integral);
            let share = defect / (sum(sizes) + h * loss(sizes)).max(f64::MIN_POSITIVE);
            // A share above 1 comes only from rounding errors in the rates of a field that is at rest.
            let share = if share.abs() <= 1.0 { share } else { 0.0 };
            add_scaled(change, share, sizes);
            add_scaled(integral, share * h, sizes);
            add_scaled(&mut gain[k], 1.0, integral);
        }
        add_scaled(&mut last_state[k], 1.0, change);
        Some(allowed)
    }

    /// Corrects the end of the step for the remainder there, until that no longer changes. Returns the error.
    fn correct(
        &mut self,
        system: &mut PdeSystem<'_>,
        spectra: &[Spectrum],
        allowed: &[f64],
        solver: &Solver,
    ) -> Option<f64> {
        let (h, mut error) = (spectra[0].h, 0.0);
        for round in 0..MOST_CORRECTIONS {
            let Self {
                time, state, slope, last_state, last_slope: known, spare: [remainder, change], implicit, ..
            } = self;
            system.at(last_state, *time + h, &[], |operator| operator.evaluate(remainder, None));
            let mut matters = false;
            for (k, spectrum) in spectra.iter().enumerate() {
                // `known` is the rate at the end that the matrix and the corrections so far account for.
                let product = &mut implicit.workspace[0];
                if round == 0 {
                    in_parts(&mut change[k], &|first, part| {
                        let pairs = last_state[k][first..].iter().zip(&state[k][first..]);
                        part.iter_mut().zip(pairs).for_each(|(change, (end, start))| *change = end - start);
                    });
                }
                product.resize(change[k].len(), 0.0);
                implicit.multigrids[k].matrix.sweep(system.pass_settings, &change[k], Sweep::Product, product);
                let (before, shift) = (if round == 0 { &slope[k] } else { &known[k] }, spectrum.shift());
                in_parts(product, &|first, part| {
                    let all = remainder[k][first..].iter().zip(&before[first..]).zip(&change[k][first..]);
                    part.iter_mut().zip(all).for_each(|(out, ((rate, before), change))| {
                        *out = (rate - before) + (*out - shift * change);
                    });
                });
                std::mem::swap(&mut known[k], &mut remainder[k]);
                std::mem::swap(&mut remainder[k], product);
                let most = h / spectrum.least_decay.max(2.0) * norm(&remainder[k], &implicit.weights[k]);
                if most.is_nan() {
                    return None;
                }
                matters |= most > 0.5 * allowed[k];
            }
            if !matters {
                return Some(error);
            } else if round == 0 {
                fill(&mut self.implicit.errors, |_, _| 0.0);
                self.weigh(true, h, solver);
            }
            let mut largest: f64 = 0.0;
            for (k, &least) in allowed.iter().enumerate() {
                self.advance(system, k, spectra[k], 2, Goal { absolute: LINEAR_SHARE, relative: 0.01, least })?;
                largest = largest.max(norm(&self.spare[1][k], &self.implicit.weights[k]));
            }
            let errors = self.implicit.errors.iter().zip(&self.implicit.weights);
            error = errors.map(|(error, weights)| norm(error, weights)).fold(0.0, super::vectors::worse);
            if largest <= 1.0 || error > 1.0 {
                return Some(error);
            }
        }
        None
    }
}
