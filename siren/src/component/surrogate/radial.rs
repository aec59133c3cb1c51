//! Interpolation by radial basis functions.

use nalgebra::DMatrix;

use super::{Lesson, Predictor, Regressor};
use crate::base::error::{Error, Result};

/// The most samples, since the work of fitting grows with the cube of their number.
const MOST_SAMPLES: usize = 4000;
/// A small term on the diagonal. Without it, samples that nearly coincide would turn the solver's own error into large
/// weights.
const SMOOTHING: f64 = 1e-9;

/// Cubic radial basis functions with a linear tail, for a [`Surrogate`](crate::Surrogate).
///
/// They pass through every sample, need no tuning, and fit in a moment with the same bits on every system. But each
/// prediction goes through all the samples, of which there can be at most 4,000.
///
/// ```
/// # use siren::prelude::*;
/// # fn interpolate<C: siren::Component>(cell: Surrogate<C>) -> Surrogate<C> {
/// cell.with_regressor(siren::RadialBasis::new()).with_samples(200)
/// # }
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct RadialBasis;

impl RadialBasis {
    /// The regressor, which has no settings.
    pub fn new() -> Self {
        Self
    }
}

#[inline]
fn basis(point: &[f64], center: &[f64]) -> f64 {
    let squared: f64 = point.iter().zip(center).map(|(a, b)| (a - b) * (a - b)).sum();
    squared * squared.sqrt()
}

impl Regressor for RadialBasis {
    fn name(&self) -> String {
        "cubic radial basis functions".to_owned()
    }

    /// The weights are each centre with its coefficients, and then those of the tail.
    fn fit(&self, lesson: &mut Lesson<'_>) -> Result<Vec<f64>> {
        let (centers, count) = (lesson.inputs, lesson.inputs.len());
        if count > MOST_SAMPLES {
            return Err(Error::usage(format!(
                "radial basis functions take at most {MOST_SAMPLES} samples, not {count}"
            )));
        }
        let size = count + centers[0].len() + 1;
        let system = DMatrix::from_fn(size, size, |i, j| match (i.min(j), i.max(j).checked_sub(count)) {
            (_, None) if i == j => SMOOTHING,
            (_, None) => basis(&centers[i], &centers[j]),
            (sample, Some(term)) => centers.get(sample).map_or(0.0, |center| center.get(term).copied().unwrap_or(1.0)),
        });
        let targets =
            DMatrix::from_fn(size, lesson.targets[0].len(), |i, j| lesson.targets.get(i).map_or(0.0, |row| row[j]));
        let solved = system
            .lu()
            .solve(&targets)
            .ok_or_else(|| Error::new("the samples do not decide the radial basis functions"))?;
        let rows = solved.row_iter().enumerate();
        Ok(rows
            .flat_map(|(i, row)| centers.get(i).into_iter().flatten().chain(&row).copied().collect::<Vec<_>>())
            .collect())
    }

    fn predictor(&self, weights: &[f64], inputs: usize, outputs: usize) -> Result<Predictor> {
        let split = weights.len().checked_sub((inputs + 1) * outputs).filter(|split| split % (inputs + outputs) == 0);
        let (split, weights) =
            (split.ok_or_else(|| Error::new("it has the wrong number of weights"))?, weights.to_vec());
        Ok(Box::new(move |rows, answers| {
            for (row, answer) in rows.chunks(inputs).zip(answers.chunks_mut(outputs)) {
                let bases =
                    weights[..split].chunks_exact(inputs + outputs).map(|own| (basis(row, own), &own[inputs..]));
                let tail = row.iter().copied().chain([1.0]).zip(weights[split..].chunks_exact(outputs));
                answer.fill(0.0);
                bases.chain(tail).for_each(|(term, coefficients)| {
                    answer.iter_mut().zip(coefficients).for_each(|(sum, coefficient)| *sum += term * coefficient);
                });
            }
        }))
    }
}
