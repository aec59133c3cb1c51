//! Solving with a [`Matrix`], by conjugate gradients with a multigrid V-cycle as the preconditioner.
//!
//! Each coarser mesh joins pairs of cells along its finest axes, so any number of cells will do. The smoother is
//! Jacobi's, which gives the same bits however the cells are shared among threads.

use super::matrix::{Matrix, Sweep};
use super::vectors::{add_scaled, dot, in_parts, norm, update};
use crate::agents::context::PassSettings;

/// The weights of the two Jacobi steps: the reciprocal roots of the Chebyshev polynomial for the eigenvalues from 1/3
/// to 2, which are those of the errors that a coarser mesh cannot hold.
const WEIGHTS: [f64; 2] = [0.5695, 1.7319];
const MOST_ITERATIONS: usize = 100;

/// A coarser mesh, with its right-hand side, its solution, and room for one more vector.
#[derive(Debug, Default)]
struct Level {
    matrix: Matrix,
    vectors: [Vec<f64>; 3],
}

/// When a solution is good enough: once its error is below the lesser of `absolute` and `relative` times its size, or
/// below `least`. Sizes are [`norm`]s.
#[derive(Clone, Copy)]
pub(super) struct Goal {
    pub(super) absolute: f64,
    pub(super) relative: f64,
    pub(super) least: f64,
}

impl Goal {
    pub(super) fn at(self, size: f64) -> f64 {
        self.absolute.min(self.relative * size).max(self.least)
    }
}

#[derive(Debug, Default)]
pub(super) struct Multigrid {
    pub(super) matrix: Matrix,
    coarser: Vec<Level>,
}

/// The vectors that conjugate gradients works in.
pub(super) type Workspace = [Vec<f64>; 4];

/// Puts in `x` an approximate solution for `wanted`.
fn cycle(settings: PassSettings, matrix: &Matrix, coarser: &mut [Level], wanted: &[f64], [x, spare]: [&mut [f64]; 2]) {
    let scale = |out: &mut [f64], weight: f64| {
        in_parts(out, &|first, part| {
            let pairs = matrix.inverse[first..].iter().zip(&wanted[first..]);
            part.iter_mut().zip(pairs).for_each(|(out, (inverse, wanted))| *out = weight * inverse * wanted);
        });
    };
    let Some((Level { matrix: coarse, vectors: [residual, correction, more] }, rest)) = coarser.split_first_mut()
    else {
        return scale(x, 1.0);
    };
    scale(spare, WEIGHTS[0]);
    matrix.sweep(settings, spare, Sweep::Relax(wanted, WEIGHTS[1]), x);
    matrix.sweep(settings, x, Sweep::Residual(wanted), spare);
    matrix.restrict(spare, residual);
    cycle(settings, coarse, rest, residual, [correction, more]);
    matrix.prolong(correction, x);
    matrix.sweep(settings, x, Sweep::Relax(wanted, WEIGHTS[1]), spare);
    matrix.sweep(settings, spare, Sweep::Relax(wanted, WEIGHTS[0]), x);
}

impl Multigrid {
    /// Makes the coarser meshes, down to one cell, once `matrix` has been assembled.
    pub(super) fn coarsen(&mut self) {
        let mut earlier = std::mem::take(&mut self.coarser).into_iter();
        loop {
            let fine = self.coarser.last().map_or(&self.matrix, |level| &level.matrix);
            if fine.len() == 1 {
                return;
            }
            let mut level = earlier.next().unwrap_or_default();
            level.matrix.coarsen(fine);
            level.vectors.iter_mut().for_each(|vector| vector.resize(level.matrix.len(), 0.0));
            self.coarser.push(level);
        }
    }
}

/// A [`Multigrid`], with what else a solve needs.
pub(super) struct LinearSolver<'a> {
    pub(super) multigrid: &'a mut Multigrid,
    pub(super) workspace: &'a mut Workspace,
    pub(super) settings: PassSettings,
    /// The cells that have no equation, and stay zero.
    pub(super) held: &'a [usize],
    /// The weights of the [`norm`].
    pub(super) weights: &'a [f64],
}

impl LinearSolver<'_> {
    /// Puts in `x` the solution for `wanted`, and returns about its size, or `None` if the iteration does not converge.
    pub(super) fn solve(&mut self, wanted: &[f64], x: &mut Vec<f64>, goal: Goal) -> Option<f64> {
        let (Multigrid { matrix, coarser }, len) = (&mut *self.multigrid, wanted.len());
        self.workspace.iter_mut().for_each(|vector| vector.resize(len, 0.0));
        let [residual, direction, preconditioned, product] = &mut *self.workspace;
        x.clear();
        x.resize(len, 0.0);
        // With a residual of about 1, its products neither overflow nor underflow.
        let scale = super::bounds::range(wanted)[1];
        if scale < f64::MIN_POSITIVE {
            return wanted.iter().all(|value| value.is_finite()).then_some(0.0);
        }
        let per_scale = 1.0 / scale;
        update(residual, wanted, |_, wanted| wanted * per_scale);
        let (mut energy, mut size, mut last_change) = (0.0, 0.0, 0.0);
        for iteration in 0..MOST_ITERATIONS {
            cycle(self.settings, matrix, coarser, residual, [preconditioned, product]);
            self.held.iter().for_each(|&place| preconditioned[place] = 0.0);
            let last_energy = std::mem::replace(&mut energy, dot(residual, preconditioned));
            if energy == 0.0 {
                return Some(size);
            } else if iteration == 0 {
                std::mem::swap(direction, preconditioned);
            } else {
                let kept = energy / last_energy;
                update(direction, preconditioned, |direction, new| new + kept * direction);
            }
            matrix.sweep(self.settings, direction, Sweep::Product, product);
            let length = energy / dot(direction, product);
            add_scaled(x, length * scale, direction);
            let change = length * scale * norm(direction, self.weights);
            if !(change.is_finite() && length > 0.0) {
                return None;
            }
            // What is left is taken to be the rest of a geometric series.
            let ratio = if iteration == 0 { 0.3 } else { (change / last_change).clamp(0.1, 0.9) };
            (size, last_change) = (size.max(change), change);
            if change * ratio / (1.0 - ratio) <= goal.at(size) {
                return Some(size);
            }
            add_scaled(residual, -length, product);
        }
        None
    }
}
