//! Functions of a matrix `A` times a vector, by the Lanczos method on `(1 + γ h A)⁻¹`.
//!
//! See van den Eshof and Hochbruck, "Preconditioning Lanczos approximations to the matrix exponential" (2006). The
//! number of solves does not grow as the mesh is refined, and each needs less accuracy than the one before.

use super::multigrid::{Goal, LinearSolver};
use super::vectors::{add_scaled, dot, in_parts, norm, update};
use crate::compute::math::exp_m1;

const MOST_VECTORS: usize = 24;

/// `φ₁(z) = (eᶻ - 1) / z`, and for a higher `order`, `φₖ₊₁(z) = (φₖ(z) - 1 / k!) / z`. The order is at most 3.
pub(super) fn phi(order: usize, z: f64) -> f64 {
    const FACTORIALS: [f64; 4] = [1.0, 1.0, 2.0, 6.0];
    if z.abs() < 0.25 {
        return (1..13).rev().fold(1.0, |sum, k| 1.0 + sum * z / (order + k) as f64) / FACTORIALS[order];
    }
    (1..order).fold(exp_m1(z) / z, |lower, k| (lower - 1.0 / FACTORIALS[k]) / z)
}

/// The eigenvalues of a symmetric tridiagonal matrix, and a matrix with its eigenvectors as columns, by Jacobi's
/// rotations.
fn eigen(diagonal: &[f64], beside: &[f64]) -> (Vec<f64>, Vec<Vec<f64>>) {
    let n = diagonal.len();
    let entry = |i: usize, j: usize| [diagonal, beside].get(i.abs_diff(j)).map_or(0.0, |band| band[i.min(j)]);
    let square = |entry: &dyn Fn(usize, usize) -> f64| (0..n).map(|i| (0..n).map(|j| entry(i, j)).collect()).collect();
    let (mut a, mut vectors): (Vec<Vec<f64>>, Vec<Vec<f64>>) = (square(&entry), square(&|i, j| f64::from(i == j)));
    let negligible = 1e-15 * diagonal.iter().chain(beside).fold(0.0, |most, x| x.abs().max(most));
    for (p, q) in (0..12).flat_map(|_| (0..n).flat_map(|q| (0..q).map(move |p| (p, q)))) {
        if a[p][q].abs() > negligible {
            let cotangent = (a[q][q] - a[p][p]) / (2.0 * a[p][q]);
            let tangent = 1_f64.copysign(cotangent) / (cotangent.abs() + (1.0 + cotangent * cotangent).sqrt());
            let cosine = 1.0 / (1.0 + tangent * tangent).sqrt();
            let turned = |x: f64, y: f64| (cosine * (x - tangent * y), cosine * (y + tangent * x));
            a.iter_mut().chain(&mut vectors).for_each(|row| (row[p], row[q]) = turned(row[p], row[q]));
            (0..n).for_each(|k| (a[p][k], a[q][k]) = turned(a[p][k], a[q][k]));
        }
    }
    ((0..n).map(|k| a[k][k]).collect(), vectors)
}

/// A step of length `h`, with what is known of the eigenvalues of `A`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Spectrum {
    pub(super) h: f64,
    gamma: f64,
    /// A lower bound on the eigenvalues of `h A`.
    pub(super) least_decay: f64,
}

impl Spectrum {
    /// For a matrix with no eigenvalue below `slowest`.
    pub(super) fn new(h: f64, slowest: f64, rtol: f64) -> Self {
        // If every transient dies within the step, the first solve might as well give the steady state.
        let is_steady = crate::compute::math::exp(-slowest * h) < 0.2 * rtol;
        Self { h, gamma: if is_steady { 1e6 } else { 0.2 }, least_decay: slowest * h }
    }

    /// What is added to the diagonal of `A` for the solves.
    pub(super) fn shift(&self) -> f64 {
        1.0 / (self.gamma * self.h)
    }

    /// An upper bound on the eigenvalues of `(1 + γ h A)⁻¹`.
    fn top(&self) -> f64 {
        1.0 / (1.0 + self.gamma * self.least_decay)
    }

    /// What the first solution must be multiplied by to give `h function(-h A)`, at the eigenvalue `s` of
    /// `(1 + γ h A)⁻¹`.
    fn factor(&self, function: &dyn Fn(f64) -> f64, s: f64) -> f64 {
        let s = s.max(1e-9 * self.top());
        function((s - 1.0) / (self.gamma * s)) / (self.gamma * s)
    }
}

/// A Krylov subspace, with the tridiagonal matrix that `(1 + γ h A)⁻¹` becomes in it.
#[derive(Debug, Default)]
pub(super) struct Krylov {
    spectrum: Spectrum,
    /// Vectors of length 1. The subspace has one more than it has `diagonal` entries, and any others are spare.
    basis: Vec<Vec<f64>>,
    diagonal: Vec<f64>,
    /// The length of each vector before it was scaled.
    lengths: Vec<f64>,
}

impl Krylov {
    /// The coefficient of each vector in `h function(-h A) source`, and a bound on the error of the last. The others
    /// have none: what they leave out is a function of the matrix times the last vector.
    fn coefficients(&self, function: &dyn Fn(f64) -> f64) -> (Vec<f64>, f64) {
        let (count, factor) = (self.diagonal.len(), |s| self.lengths[0] * self.spectrum.factor(function, s));
        let (values, vectors) = eigen(&self.diagonal, &self.lengths[1..]);
        let (top, factors) = (self.spectrum.top(), Vec::from_iter(values.iter().map(|&s| factor(s))));
        let last = |s: f64| {
            let at_s = factor(s);
            let term = |j: usize| vectors[count - 1][j] * vectors[0][j] * (at_s - factors[j]) / (s - values[j]);
            if count == 0 { at_s } else { self.lengths[count] * (0..count).map(term).sum::<f64>() }
        };
        let is_clear = |s: &f64| values.iter().all(|value| (s - value).abs() > 1e-7 * top);
        let lasts: Vec<_> = (0..=40).map(|k| top * f64::from(k) / 40.0).filter(is_clear).map(last).collect();
        // The stiffest modes are given their exact coefficient, so that they reach their steady state.
        let spread = lasts.iter().map(|other| (other - lasts[0]).abs()).fold(0.0, super::vectors::worse);
        let coefficient = |row: &Vec<f64>| (0..count).map(|j| row[j] * factors[j] * vectors[0][j]).sum();
        (vectors.iter().map(coefficient).chain([lasts[0]]).collect(), spread)
    }

    /// Scales the newest vector to length 1.
    fn normalize(&mut self) {
        let vector = &mut self.basis[self.diagonal.len()];
        let scale = super::bounds::range(vector)[1].max(f64::MIN_POSITIVE);
        let mut multiply = |by: f64| {
            in_parts(vector, &|_, part| part.iter_mut().for_each(|x| *x *= by));
            dot(vector, vector).sqrt()
        };
        // Scaling by the largest value first keeps the squares in range.
        let length = multiply(1.0 / scale);
        in_parts(vector, &|_, part| part.iter_mut().for_each(|x| *x *= 1.0 / length.max(f64::MIN_POSITIVE)));
        self.lengths.push(length * scale);
    }

    /// Grows a subspace in which `h φ(-h A) source` meets the `goal`, for the `φ` of this `order`. The solver must have
    /// `A` with the spectrum's shift. Returns the error that was allowed, or `None` if the goal was not met.
    pub(super) fn grow(
        &mut self,
        solver: &mut LinearSolver<'_>,
        spectrum: Spectrum,
        source: &[f64],
        order: usize,
        goal: Goal,
    ) -> Option<f64> {
        (self.spectrum, self.diagonal, self.lengths) = (spectrum, Vec::new(), Vec::new());
        self.basis.resize_with(MOST_VECTORS + 1, Vec::new);
        let (function, top) = (|z| phi(order, z), spectrum.top());
        let share = 0.5 / spectrum.factor(&function, top).max(1.0);
        let first_goal =
            Goal { absolute: share * goal.absolute, relative: share * goal.relative, least: share * goal.least };
        let allowed = goal.at(solver.solve(source, &mut self.basis[0], first_goal)?);
        for count in 0..MOST_VECTORS {
            self.normalize();
            let (size, spread) = (norm(&self.basis[count], solver.weights), self.coefficients(&function).1);
            if spread * size <= 0.5 * allowed {
                return Some(allowed);
            }
            let ([earlier @ .., current], [next, ..]) = self.basis.split_at_mut(count + 1) else { unreachable!() };
            let absolute = 0.25 * allowed / spread * top / spectrum.shift();
            solver.solve(current, next, Goal { absolute, relative: 0.5, least: 0.0 })?;
            let (shift, back) = (spectrum.shift(), if count == 0 { 0.0 } else { self.lengths[count] });
            update(next, earlier.last().unwrap_or(current), |next, before| shift * next - back * before);
            self.diagonal.push(dot(next, current));
            add_scaled(next, -self.diagonal[count], current);
        }
        None
    }

    /// Adds `h function(-h A) source` to `out`, for the source that the subspace was grown from.
    pub(super) fn add_to(&self, function: &dyn Fn(f64) -> f64, out: &mut [f64]) {
        let coefficients = self.coefficients(function).0;
        self.basis.iter().zip(coefficients).for_each(|(vector, coefficient)| add_scaled(out, coefficient, vector));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn phi_has_its_closed_forms_on_both_sides_of_its_series() {
        for z in [-0.2499, -0.2501, -3.0, -700.0] {
            let first = (f64::exp(z) - 1.0) / z;
            let exact = [first, (first - 1.0) / z, ((first - 1.0) / z - 0.5) / z];
            (0..3).for_each(|k| assert!((phi(k + 1, z) / exact[k] - 1.0).abs() < 1e-12, "{k} {z}"));
        }
    }

    #[test]
    fn the_second_difference_has_its_known_eigenvalues_and_vectors() {
        let (values, vectors) = eigen(&[2.0; 9], &[-1.0; 8]);
        for (j, value) in values.iter().enumerate() {
            let angle = (1.0 - value / 2.0).acos();
            assert!(((10.0 * angle).sin()).abs() < 1e-12);
            (0..9).for_each(|i| {
                assert!((vectors[i][j].powi(2) - 0.2 * ((i + 1) as f64 * angle).sin().powi(2)).abs() < 1e-12)
            });
        }
    }
}
