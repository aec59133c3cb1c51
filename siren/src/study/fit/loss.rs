//! How far a model that is not random is from the data, and how well that determines its parameters.

use super::Loss;
use crate::base::error::Result;
use crate::compute::math::ln;
use crate::data::value::{Column, Form, Rows, Table};
use crate::study::inference::Cholesky;
use crate::study::observed::{Observed, Series};
use crate::study::statistics::t_975;

/// The least rate of a Poisson count. It keeps the loss finite where a model gives 0, so that such models can be ranked.
pub(super) const LEAST_RATE: f64 = 1e-9;
/// The 97.5% quantile of the normal distribution.
pub(super) const Z_975: f64 = 1.959_963_984_540_054;

impl Loss {
    /// Why a value cannot be an observation under this loss, if it cannot.
    pub(super) fn objection(self, value: f64) -> Option<String> {
        (self == Self::Poisson && value < 0.0).then(|| format!("{value} is below 0, so it is not a count"))
    }

    /// What the squared errors of a series are divided by.
    pub(super) fn scale(self, series: &Series) -> f64 {
        Some(series.mean_square()).filter(|&size| self == Self::Scaled && size > 0.0).unwrap_or(1.0)
    }

    /// The scale of each observation, with the observation.
    fn each(self, observed: &Observed) -> impl Iterator<Item = (f64, f64)> {
        observed.series.iter().flat_map(move |series| {
            let scale = self.scale(series);
            series.observations.iter().map(move |seen| (scale, seen.value))
        })
    }

    pub(super) fn of(self, observed: &Observed, predicted: &[f64]) -> f64 {
        let term = |((scale, seen), &model): ((f64, f64), &f64)| match (self, model.max(LEAST_RATE)) {
            (Self::Poisson, rate) => 2.0 * (rate - seen + if seen > 0.0 { seen * ln(seen / rate) } else { 0.0 }),
            _ => (model - seen) * (model - seen) / scale,
        };
        self.each(observed).zip(predicted).map(term).fold(0.0, |sum, term| sum + term) / predicted.len() as f64
    }

    /// Half the width of each parameter's 95% interval, from Fisher's information at the best fit. `slopes` has the
    /// derivatives of the predictions by each parameter. It is infinite if the data do not determine the parameter.
    pub(super) fn margins(self, observed: &Observed, predicted: &[f64], slopes: &[Vec<f64>]) -> Vec<f64> {
        let freedom = predicted.len().saturating_sub(slopes.len());
        if self != Self::Poisson && freedom == 0 {
            return vec![f64::INFINITY; slopes.len()];
        }
        let variances: Vec<f64> = match self {
            Self::Poisson => predicted.iter().map(|rate| rate.max(LEAST_RATE)).collect(),
            _ => self.each(observed).map(|(scale, _)| scale).collect(),
        };
        let product = |a: usize, b: usize| -> f64 {
            slopes[a].iter().zip(&slopes[b]).zip(&variances).map(|((a, b), variance)| a * b / variance).sum()
        };
        // The small addition keeps the matrix invertible where the data leave a direction free.
        let information = |a, b| if a == b { product(a, a) * (1.0 + 1e-12) + 1e-100 } else { product(a, b) };
        let factor = match self {
            Self::Poisson => Z_975,
            _ => t_975(freedom) * (self.of(observed, predicted) * predicted.len() as f64 / freedom as f64).sqrt(),
        };
        let inverse = Cholesky::new(slopes.len(), information).map(|information| information.inverse());
        let margin =
            |k: usize| inverse.as_ref().filter(|_| product(k, k) > 0.0).map(|inverse| factor * inverse[k][k].sqrt());
        (0..slopes.len()).map(|k| margin(k).unwrap_or(f64::INFINITY)).collect()
    }
}

/// A row for each observation, beside the model's value for it.
pub(super) fn comparison(observed: &Observed, predicted: &[f64]) -> Result<Table> {
    let numbers = ["t", "observed", "fitted"].map(|name| Column::new(name, Form::Double));
    let mut table = Table::new([Column::new("variable", Form::Text)].into_iter().chain(numbers).collect());
    for ((series, seen), &model) in observed.each().zip(predicted) {
        table.push(&[series.name().into(), seen.time.into(), seen.value.into(), model.into()])?;
    }
    Ok(table)
}
