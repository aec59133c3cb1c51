//! Distributions that are drawn by rejection, one number at a time.
//!
//! They use only [`math`](crate::compute::math), so that they have the same bits on every system. rand_distr takes its
//! `ln` and `exp` from the platform as soon as any crate in the build turns on `num-traits/std`.

use std::sync::LazyLock;

use rand::Rng;

use crate::compute::math::{cos, exp, ln, ln_1p};

const LAYERS: usize = 256;
/// Where the tail of the ziggurat begins, and the area of each layer.
const TAIL: f64 = 7.697_117_470_131_05;
const AREA: f64 = 0.003_949_659_822_581_557;

/// The right edge of each layer from the bottom up, and the density there.
static EDGES: LazyLock<[[f64; LAYERS + 1]; 2]> = LazyLock::new(|| {
    let mut edges = [0.0; LAYERS + 1];
    (edges[0], edges[1]) = (AREA / exp(-TAIL), TAIL);
    (2..LAYERS).for_each(|k| edges[k] = -ln(AREA / edges[k - 1] + exp(-edges[k - 1])));
    [edges, edges.map(|x| exp(-x))]
});

/// The top 52 bits, as a number strictly between 0 and 1.
#[inline(always)]
fn open_unit(bits: u64) -> f64 {
    f64::from_bits(bits >> 12 | 1.0_f64.to_bits()) - (1.0 - f64::EPSILON / 2.0)
}

/// Exponential with a mean of 1. Source: Marsaglia and Tsang, "The ziggurat method for generating random variables"
/// (2000).
#[inline(always)]
pub(crate) fn unit_exponential(rng: &mut impl Rng) -> f64 {
    let [edges, _] = &*EDGES;
    loop {
        let bits = rng.next_u64();
        let layer = bits as usize % LAYERS;
        let x = open_unit(bits) * edges[layer];
        if x < edges[layer + 1] {
            return x;
        } else if let Some(x) = at_edge(layer, x, open_unit(rng.next_u64())) {
            return x;
        }
    }
}

#[cold]
fn at_edge(layer: usize, x: f64, uniform: f64) -> Option<f64> {
    let [_, heights] = &*EDGES;
    match layer {
        0 => Some(TAIL - ln(uniform)),
        _ => (heights[layer + 1] + (heights[layer] - heights[layer + 1]) * uniform < exp(-x)).then_some(x),
    }
}

/// The logarithm of the chance of `count`, in a form that loses no digits when the mean is large.
fn ln_poisson(count: f64, mean: f64) -> f64 {
    if count < 16.0 {
        return count * ln(mean) - mean - ln((2..=count as u32).map(f64::from).product::<f64>());
    }
    let (excess, inverse) = ((count - mean) / mean, count.recip());
    let deviance = if excess.abs() < 1e-4 {
        mean * excess * excess * (0.5 - excess / 6.0 + excess * excess / 12.0)
    } else {
        count * ln(count / mean) + mean - count
    };
    let stirling = inverse * (1.0 / 12.0 - inverse * inverse * (1.0 / 360.0 - inverse * inverse / 1260.0));
    -deviance - 0.5 * ln(std::f64::consts::TAU * count) - stirling
}

/// A Poisson number. For a mean from 10 up, the source is Hörmann, "The transformed rejection method for generating
/// Poisson random variables" (1993).
pub(crate) fn poisson(rng: &mut impl Rng, mean: f64) -> u64 {
    let mut uniform = || open_unit(rng.next_u64());
    if mean < 10.0 {
        let (mut left, mut chance, mut count) = (uniform(), exp(-mean), 0);
        while left > chance && chance > 0.0 {
            (left, count) = (left - chance, count + 1);
            chance *= mean / count as f64;
        }
        return count;
    }
    let mean = mean.min(u64::MAX as f64);
    let b = 0.931 + 2.53 * mean.sqrt();
    let (a, squeeze) = (0.02483 * b - 0.059, 0.9277 - 3.6224 / (b - 2.0));
    loop {
        let (u, v) = (uniform() - 0.5, uniform());
        let edge = 0.5 - u.abs();
        let count = ((2.0 * a / edge + b) * u + mean + 0.43).floor();
        let hat = || ln(v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b));
        if edge >= 0.07 && v <= squeeze
            || count >= 0.0 && (edge >= 0.013 || v <= edge) && hat() <= ln_poisson(count, mean)
        {
            return count as u64;
        }
    }
}

/// A gamma number with a scale of 1, as a factor and the logarithm of a second factor. The second is 1 unless the shape
/// is below 1, and then may be too small for a float. Source: Marsaglia and Tsang, "A simple method for generating gamma
/// variables" (2000).
fn gamma_factors(rng: &mut impl Rng, shape: f64) -> (f64, f64) {
    let (shape, shrinkage) = if shape < 1.0 { (shape + 1.0, -unit_exponential(rng) / shape) } else { (shape, 0.0) };
    let d = shape - 1.0 / 3.0;
    loop {
        let normal = (2.0 * unit_exponential(rng)).sqrt() * cos(std::f64::consts::TAU * open_unit(rng.next_u64()));
        // The candidate is d (1 + step)³. Its test is written in `step`, so that a large shape loses no digits.
        let step = normal / (3.0 * d.sqrt());
        let excess = step * (3.0 + step * (3.0 + step));
        if step > -1.0 && -unit_exponential(rng) < 0.5 * normal * normal + d * (3.0 * ln_1p(step) - excess) {
            return (d * (1.0 + step) * (1.0 + step) * (1.0 + step), shrinkage);
        }
    }
}

pub(super) fn gamma(rng: &mut impl Rng, shape: f64) -> f64 {
    let (factor, shrinkage) = gamma_factors(rng, shape);
    factor * exp(shrinkage)
}

/// The first of two gamma numbers, as a share of their sum.
pub(super) fn beta(rng: &mut impl Rng, a: f64, b: f64) -> f64 {
    let (first, second) = (gamma_factors(rng, a), gamma_factors(rng, b));
    1.0 / (1.0 + second.0 / first.0 * exp(second.1 - first.1))
}

/// A binomial number. Source: Devroye, *Non-Uniform Random Variate Generation* (1986), section X.4.
pub(super) fn binomial(rng: &mut impl Rng, mut trials: u32, probability: f64) -> u32 {
    let (mut p, mut successes) = (probability.clamp(0.0, 1.0), 0);
    // Each trial is a uniform number, and succeeds if it is below `p`. Drawing the one whose rank is nearest to the
    // mean settles all those on one side of it.
    while f64::from(trials) * p.min(1.0 - p) > 16.0 {
        let rank = (f64::from(trials) * p) as u32;
        let middle = beta(rng, rank.into(), (trials - rank + 1).into());
        if middle < p {
            (successes, trials, p) = (successes + rank, trials - rank, (p - middle) / (1.0 - middle));
        } else {
            (trials, p) = (rank - 1, p / middle);
        }
    }
    // The rarer outcome is counted by skipping from each to the next.
    let (hazard, mut left, mut rare) = (-ln_1p(-p.min(1.0 - p)), f64::from(trials), 0);
    loop {
        left -= (unit_exponential(rng) / hazard.abs()).floor() + 1.0;
        if left < 0.0 {
            return successes + if p <= 0.5 { rare } else { trials - rare };
        }
        rare += 1;
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;

    const DRAWS: usize = 400_000;

    /// Within 4.5 standard errors of a binomial share.
    #[track_caller]
    fn assert_share(count: usize, chance: f64) {
        let error = (chance * (1.0 - chance) / DRAWS as f64).sqrt();
        assert!((count as f64 / DRAWS as f64 - chance).abs() <= 4.5 * error + 1e-9, "{count} for a chance of {chance}");
    }

    #[test]
    fn the_exponential_has_its_tail_at_every_distance() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let draws: Vec<_> = (0..DRAWS).map(|_| unit_exponential(&mut rng)).collect();
        for x in [0.01, 0.05, 0.3, 1.0, 2.5, 5.0, 7.5, 9.0] {
            assert_share(draws.iter().filter(|&&draw| draw > x).count(), (-x).exp());
        }
    }

    #[test]
    fn the_poisson_has_its_distribution_at_every_mean() {
        let mut rng = ChaCha8Rng::seed_from_u64(2);
        for mean in [0.0, 0.3, 9.9, 10.0, 37.5, 600.0] {
            let draws: Vec<_> = (0..DRAWS).map(|_| poisson(&mut rng, mean)).collect();
            for bound in [-2.5, -1.0, 0.0, 1.0, 3.0].map(|deviations| (mean + deviations * mean.sqrt()) as u64) {
                let chances = (1..=bound).scan((-mean).exp(), |chance, k| {
                    *chance *= mean / k as f64;
                    Some(*chance)
                });
                assert_share(draws.iter().filter(|&&draw| draw <= bound).count(), (-mean).exp() + chances.sum::<f64>());
            }
        }
        // At this mean it is normal, with 84.13% below one deviation above the mean.
        assert_share((0..DRAWS).filter(|_| poisson(&mut rng, 1e14) < 100_000_010_000_000).count(), 0.841_344_7);
    }
}
