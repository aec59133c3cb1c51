//! Normal distributions in a few dimensions.

use crate::compute::math::ln;
use crate::compute::random::{Random, Stream};

/// The lower triangle `L` for which `L Lᵀ` is some symmetric matrix, by rows.
#[derive(Clone, Debug)]
pub(in crate::study) struct Cholesky(Vec<Vec<f64>>);

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

impl Cholesky {
    /// Factors the matrix whose entries on and below the diagonal `entry` gives, if it is positive definite.
    pub(in crate::study) fn new(size: usize, entry: impl Fn(usize, usize) -> f64) -> Option<Self> {
        let mut rows = Vec::<Vec<f64>>::with_capacity(size);
        for i in 0..size {
            let mut row = Vec::with_capacity(i + 1);
            rows.iter().enumerate().for_each(|(j, above)| row.push((entry(i, j) - dot(&row, above)) / above[j]));
            row.push(Some(entry(i, i) - dot(&row, &row)).filter(|&rest| rest > 0.0 && rest.is_finite())?.sqrt());
            rows.push(row);
        }
        Some(Self(rows))
    }

    /// `L⁻¹ x`
    fn forward(&self, x: impl Iterator<Item = f64>) -> smallvec::SmallVec<[f64; 8]> {
        let mut solved = smallvec::SmallVec::new();
        self.0.iter().zip(x).for_each(|(row, x)| solved.push((x - dot(&solved, row)) / row[row.len() - 1]));
        solved
    }

    /// The vector that the matrix takes to `x`.
    pub(in crate::study) fn solve(&self, x: &[f64]) -> Vec<f64> {
        let mut solved = self.forward(x.iter().copied()).into_vec();
        for (i, row) in self.0.iter().enumerate().rev() {
            solved[i] /= row[i];
            (0..i).for_each(|j| solved[j] -= row[j] * solved[i]);
        }
        solved
    }

    /// The inverse of the matrix.
    pub(in crate::study) fn inverse(&self) -> Vec<Vec<f64>> {
        let axes = || 0..self.0.len();
        axes().map(|i| self.solve(&Vec::from_iter(axes().map(|j| f64::from(u8::from(i == j)))))).collect()
    }
}

#[derive(Clone, Debug)]
pub(in crate::study) struct Gaussian {
    pub(in crate::study) mean: Vec<f64>,
    /// The factor of the covariance, and the logarithm of its determinant.
    root: Cholesky,
    ln_volume: f64,
}

impl Gaussian {
    /// It is `None` unless the covariance is positive definite.
    pub(in crate::study) fn new(mean: Vec<f64>, covariance: impl Fn(usize, usize) -> f64) -> Option<Self> {
        let root = Cholesky::new(mean.len(), covariance)?;
        Some(Self { mean, ln_volume: root.0.iter().map(|row| ln(row[row.len() - 1])).sum(), root })
    }

    /// The distribution with the moments of some weighted points. The covariance is drawn toward that of a `guess`, as
    /// by so many more points, and is widened just enough to be positive definite.
    pub(in crate::study) fn fit(points: &[Vec<f64>], weights: &[f64], guess: Option<(&Self, f64)>) -> Option<Self> {
        let (axes, total) = (0..points.first()?.len(), weights.iter().sum::<f64>());
        let weighted = || points.iter().zip(weights);
        let mean = Vec::from_iter(axes.map(|i| weighted().map(|(x, w)| w * x[i]).sum::<f64>() / total));
        Self::new(mean.clone(), |i, j| {
            let scatter: f64 = weighted().map(|(x, w)| w * (x[i] - mean[i]) * (x[j] - mean[j])).sum();
            let (guessed, more) = guess.map_or((0.0, 0.0), |(guess, more)| (guess.covariance(i, j), more));
            let covariance = (scatter + more * guessed) / (total + more);
            if i == j { covariance * (1.0 + 1e-9) + 1e-18 } else { covariance }
        })
    }

    pub(in crate::study) fn covariance(&self, i: usize, j: usize) -> f64 {
        dot(&self.root.0[i], &self.root.0[j])
    }

    /// The rows of the lower triangle that [`at`](Self::at) multiplies by.
    pub(in crate::study) fn axes(&self) -> &[Vec<f64>] {
        &self.root.0
    }

    /// The same distribution, `factor` times as wide.
    pub(in crate::study) fn widened(&self, factor: f64) -> Self {
        let root = Cholesky(self.root.0.iter().map(|row| row.iter().map(|it| it * factor).collect()).collect());
        Self { mean: self.mean.clone(), root, ln_volume: self.ln_volume + self.mean.len() as f64 * ln(factor) }
    }

    /// A point in coordinates in which the distribution is standard.
    pub(in crate::study) fn standardised(&self, point: &[f64]) -> smallvec::SmallVec<[f64; 8]> {
        self.root.forward(point.iter().zip(&self.mean).map(|(x, mean)| x - mean))
    }

    /// The reverse of [`standardised`](Self::standardised).
    pub(in crate::study) fn at(&self, standard: &[f64]) -> Vec<f64> {
        self.root.0.iter().zip(&self.mean).map(|(row, mean)| mean + dot(row, standard)).collect()
    }

    /// The logarithm of the density, apart from a constant that follows from the number of dimensions.
    pub(super) fn log_density(&self, point: &[f64]) -> f64 {
        let standard = self.standardised(point);
        -0.5 * dot(&standard, &standard) - self.ln_volume
    }

    pub(in crate::study) fn draw(&self, rng: &mut Stream) -> Vec<f64> {
        self.at(&Vec::from_iter(self.mean.iter().map(|_| rng.normal(0.0, 1.0))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The inverse of the second difference on `n` points has the entries `min(i, j) (n + 1 - max(i, j)) / (n + 1)`.
    #[test]
    fn inverts_the_second_difference_and_refuses_what_is_not_definite() {
        let second = |i: usize, j: usize| [2.0, -1.0, 0.0][(i - j).min(2)];
        for (i, row) in (1..).zip(Cholesky::new(5, second).unwrap().inverse()) {
            for (j, entry) in (1..).zip(row) {
                assert!((entry - f64::from(j.min(i) * (6 - j.max(i))) / 6.0).abs() < 1e-12);
            }
        }
        assert!(Cholesky::new(2, |i, j| if i == j { 1.0 } else { 2.0 }).is_none());
    }
}
