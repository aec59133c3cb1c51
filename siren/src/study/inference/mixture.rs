//! A mixture of normal distributions that follows a sample, from which to propose new points.
//!
//! It is fitted by expectation maximisation, and the number of its parts is chosen by the Bayesian information
//! criterion.

use super::Gaussian;
use super::plan::ln_mean;
use crate::compute::math::{exp, ln};
use crate::compute::random::{Random, Stream};

const MOST_PARTS: usize = 8;
const ITERATIONS: usize = 12;

#[derive(Clone)]
pub(super) struct Mixture {
    parts: Vec<Gaussian>,
    shares: Vec<f64>,
}

impl Mixture {
    /// A proposal for the distribution of some points, which are worth `effective` independent ones. It is a little wider
    /// than they are, and has long tails.
    pub(super) fn around(points: &[Vec<f64>], effective: f64, rng: &mut Stream) -> Option<Self> {
        let (size, whole) = (points.first()?.len() as f64, Gaussian::fit(points, &vec![1.0; points.len()], None)?);
        let score = |mixture: &Self| {
            let fit = points.iter().map(|point| mixture.log_density(point)).sum::<f64>() / points.len() as f64;
            effective * fit - 0.25 * (size + 1.0) * (size + 2.0) * mixture.parts.len() as f64 * ln(effective)
        };
        let one = Self { parts: vec![whole.clone()], shares: vec![1.0] };
        let (mut best, mut misses) = ((score(&one), one), 0);
        for count in 2..=MOST_PARTS {
            match Self::fit(points, count, &whole, rng).map(|mixture| (score(&mixture), mixture)) {
                Some(better) if better.0 > best.0 => best = better,
                _ if misses > 0 => break,
                _ => misses += 1,
            }
        }
        let (Self { parts, shares }, widening) = (best.1, 1.0 + 0.15 / size.sqrt());
        let near = parts.iter().zip(&shares).map(|(part, share)| (part.widened(widening), 0.9 * share));
        let far = parts.iter().zip(&shares).map(|(part, share)| (part.widened(2.0), 0.08 * share));
        let (parts, shares) = near.chain(far).chain([(whole.widened(1.5), 0.02)]).unzip();
        Some(Self { parts, shares })
    }

    fn fit(points: &[Vec<f64>], count: usize, whole: &Gaussian, rng: &mut Stream) -> Option<Self> {
        // The first centres are drawn as in k-means++ (Arthur and Vassilvitskii, 2007).
        let (standard, mut gaps) =
            (Vec::from_iter(points.iter().map(|point| whole.standardised(point))), vec![1e6; points.len()]);
        let mut memberships = vec![vec![0.0; points.len()]; count];
        for part in 0..count {
            let centre = &standard[gaps.iter().any(|&gap| gap > 0.0).then(|| rng.weighted(&gaps))?];
            for (k, point) in standard.iter().enumerate() {
                let gap: f64 = point.iter().zip(centre).map(|(a, b)| (a - b) * (a - b)).sum();
                if gap < gaps[k] {
                    gaps[k] = gap;
                    (0..=part).for_each(|earlier| memberships[earlier][k] = f64::from(u8::from(earlier == part)));
                }
            }
        }
        // A small share of the whole spread keeps a part from collapsing onto one point.
        let (guess, mut mixture) = (whole.widened(0.1), None);
        for _ in 0..ITERATIONS {
            let parts = memberships.iter().map(|weights| Gaussian::fit(points, weights, Some((&guess, 1.0))));
            let shares = memberships.iter().map(|weights| weights.iter().sum::<f64>() / points.len() as f64);
            let Self { parts, shares } =
                mixture.insert(Self { parts: parts.collect::<Option<_>>()?, shares: shares.collect() });
            for (k, point) in points.iter().enumerate() {
                let logarithms = Self::each(parts, shares, point);
                let total = ln_mean(&logarithms) + ln(count as f64);
                memberships.iter_mut().zip(logarithms).for_each(|(weights, own)| weights[k] = exp(own - total));
            }
        }
        mixture
    }

    fn each(parts: &[Gaussian], shares: &[f64], point: &[f64]) -> Vec<f64> {
        parts.iter().zip(shares).map(|(part, &share)| ln(share) + part.log_density(point)).collect()
    }

    /// The logarithm of the density, apart from a constant that follows from the number of dimensions.
    pub(super) fn log_density(&self, point: &[f64]) -> f64 {
        ln_mean(&Self::each(&self.parts, &self.shares, point)) + ln(self.parts.len() as f64)
    }

    pub(super) fn draw(&self, rng: &mut Stream) -> Vec<f64> {
        self.parts[rng.weighted(&self.shares)].draw(rng)
    }
}
