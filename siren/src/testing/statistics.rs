//! Judging random results against their sampling error.

use std::ops::RangeInclusive;

use crate::base::error::{Error, Result};

/// The greatest probability that a correct model fails [`binomial_band`] or [`same_distribution`] by chance.
const FALSE_ALARM: f64 = 1e-6;

/// The counts of successes that `trials` independent tries, each with this `chance`, can plausibly give.
///
/// A correct model falls outside at most once in a million. The tails are the binomial's own, so it
/// holds for rare events too.
///
/// ```
/// let band = siren::testing::binomial_band(10_000, 0.3);
/// assert!(band.contains(&3_100) && !band.contains(&3_300));
/// ```
///
/// # Panics
/// Unless `chance` is from 0 to 1.
pub fn binomial_band(trials: u64, chance: f64) -> RangeInclusive<u64> {
    assert!((0.0..=1.0).contains(&chance), "a chance must be from 0 to 1, not {chance}");
    let mode = (((trials as f64 + 1.0) * chance) as u64).min(trials);
    // Probabilities relative to that of the mode, going outward until they no longer matter.
    let side = |steps: u64, ratio: &dyn Fn(u64) -> f64| -> Vec<f64> {
        let weights = (0..steps).scan(1.0, |weight, step| {
            *weight *= ratio(step);
            Some(*weight)
        });
        weights.take_while(|&weight| weight > 1e-20).collect()
    };
    let (odds, n) = (chance / (1.0 - chance), trials as f64);
    let above = side(trials - mode, &|step| odds * (n - (mode + step) as f64) / (mode + step + 1) as f64);
    let below = side(mode, &|step| (mode - step) as f64 / (odds * (n - (mode - step) as f64 + 1.0)));
    let allowed = FALSE_ALARM / 2.0 * (1.0 + above.iter().chain(&below).sum::<f64>());
    let reach = |weights: &[f64]| {
        let mut tail = 0.0;
        let beyond_tail = |&weight: &f64| {
            tail += weight;
            tail > allowed
        };
        weights.iter().rposition(beyond_tail).map_or(0, |last| last as u64 + 1)
    };
    mode - reach(&below)..=mode + reach(&above)
}

/// Checks that two samples, such as one output over replicates of two models, have one distribution.
///
/// This is the two-sample Kolmogorov-Smirnov test, at a level of one in a million. It notices a gap of
/// `3.8 / √n` between the cumulative distributions of two samples of `n`, so use hundreds of replicates.
///
/// ```
/// # use siren::testing::same_distribution;
/// let evenly = |start: f64| Vec::from_iter((0..500).map(|k| start + f64::from(k) / 500.0));
/// assert!(same_distribution(&evenly(0.0), &evenly(0.01)).is_ok());
/// assert!(same_distribution(&evenly(0.0), &evenly(0.5)).is_err());
/// ```
///
/// # Errors
/// If the samples differ, hold a NaN, or are too small for any difference to show.
pub fn same_distribution(first: &[f64], second: &[f64]) -> Result {
    let (n, m) = (first.len() as f64, second.len() as f64);
    let limit = (-crate::compute::math::ln(FALSE_ALARM / 2.0) / 2.0 * (1.0 / n + 1.0 / m)).sqrt();
    if limit >= 1.0 {
        return Err(Error::usage(format!("samples of {n} and {m} are too small to tell any two distributions apart")));
    } else if first.iter().chain(second).any(|x| x.is_nan()) {
        return Err(Error::usage("a sample holds a NaN"));
    }
    let sorted = [first, second].map(|sample| {
        let mut sample = sample.to_vec();
        sample.sort_by(f64::total_cmp);
        sample
    });
    let shares =
        |x: f64| sorted.each_ref().map(|sample| sample.partition_point(|&y| y <= x) as f64 / sample.len() as f64);
    let gap = |x: &f64| (shares(*x)[0] - shares(*x)[1]).abs();
    match first.iter().chain(second).max_by(|a, b| gap(a).total_cmp(&gap(b))) {
        Some(x) if gap(x) > limit => {
            let [a, b] = shares(*x);
            Err(Error::new(format!(
                "the distributions differ: the shares at or below {x} are {a:.3} and {b:.3}, and chance explains a gap of {limit:.3}"
            )))
        }
        _ => Ok(()),
    }
}
