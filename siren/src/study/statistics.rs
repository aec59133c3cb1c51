//! Summing up one quantity across replicates.

use std::f64::consts::FRAC_2_PI;

use crate::base::error::{Error, Result};
use crate::compute::math::atan2;
use crate::data::value::Value;

/// The quantiles that were asked for, or else the usual ones.
pub(super) fn checked_quantiles(asked: Option<Vec<f64>>) -> Result<Vec<f64>> {
    let quantiles = asked.unwrap_or_else(|| vec![0.05, 0.5, 0.95]);
    match quantiles.iter().find(|share| !(0.0..=1.0).contains(*share)) {
        Some(wrong) => Err(Error::usage(format!("a quantile is from 0 to 1, and not {wrong}"))),
        None => Ok(quantiles),
    }
}

pub(super) fn number(value: &Value) -> Option<f64> {
    value.as_number().filter(|number| !number.is_nan())
}

/// The mean and the standard deviation of some sorted values, as far as there are enough.
pub(super) fn moments(sorted: &[f64]) -> (Option<f64>, Option<f64>) {
    let count = sorted.len() as f64;
    // Summing differences from the middle value makes the mean of equal values exact.
    let base = sorted.get(sorted.len() / 2).copied().filter(|middle| middle.is_finite()).unwrap_or(0.0);
    let mean = base + sorted.iter().map(|x| x - base).sum::<f64>() / count;
    let deviation = (sorted.iter().map(|x| (x - mean) * (x - mean)).sum::<f64>() / (count - 1.0)).sqrt();
    ((count > 0.0).then_some(mean), (count > 1.0).then_some(deviation))
}

/// The count, the mean, the standard deviation, and quantiles that are linear between the sorted values, as in R.
pub(super) fn describe<'a>(values: impl Iterator<Item = &'a Value>, quantiles: &[f64]) -> Vec<Value> {
    let mut values: Vec<_> = values.filter_map(number).collect();
    values.sort_by(f64::total_cmp);
    let (mean, deviation) = moments(&values);
    let quantiles = quantiles.iter().map(|&share| mean.map(|_| crate::study::quantile(&values, share)).into());
    [values.len().into(), mean.into(), deviation.into()].into_iter().chain(quantiles).collect()
}

/// The count, the mean, the standard deviation, and the ends of the mean's 95% confidence interval by Student's t.
pub(super) fn estimate(mut values: Vec<f64>) -> Vec<Value> {
    values.sort_by(f64::total_cmp);
    let ((mean, deviation), count) = (moments(&values), values.len());
    let margin = deviation.map(|deviation| t_975(count - 1) * deviation / (count as f64).sqrt());
    let end = |sign: f64| mean.zip(margin).map(|(mean, margin)| mean + sign * margin).into();
    vec![count.into(), mean.into(), deviation.into(), end(-1.0), end(1.0)]
}

/// The chance that Student's t is between `-t` and `t`. Source: Abramowitz and Stegun, 26.7.3 and 26.7.4.
fn t_within(t: f64, freedom: usize) -> f64 {
    let (nu, is_odd) = (freedom as f64, freedom % 2 == 1);
    let (sin, cos_squared) = (t / (nu + t * t).sqrt(), nu / (nu + t * t));
    let (mut term, mut sum) = (if is_odd { cos_squared.sqrt() } else { 1.0 }, 0.0);
    for power in (freedom % 2..freedom - 1).step_by(2) {
        sum += term;
        term *= cos_squared * (power + 1) as f64 / (power + 2) as f64;
    }
    if is_odd { FRAC_2_PI * (atan2(t, nu.sqrt()) + sin * sum) } else { sin * sum }
}

/// The 97.5% quantile of Student's t.
pub(super) fn t_975(freedom: usize) -> f64 {
    let (mut low, mut high) = (1.9, 13.0);
    for _ in 0..50 {
        let middle = 0.5 * (low + high);
        (low, high) = if t_within(middle, freedom) < 0.95 { (middle, high) } else { (low, middle) };
    }
    low
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The values are SciPy's `stats.t.ppf(0.975, freedom)`.
    #[test]
    fn the_quantile_of_t_is_the_tabulated_one() {
        for (freedom, expected) in [(1, 12.706_205), (2, 4.302_653), (5, 2.570_582), (30, 2.042_272), (1000, 1.962_339)]
        {
            assert!((t_975(freedom) - expected).abs() < 1e-6, "{freedom}: {}", t_975(freedom));
        }
    }
}
