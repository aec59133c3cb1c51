//! The interface between a surrogate and its method of learning.

use std::fmt;

use crate::base::error::Result;
use crate::compute::random::Stream;

/// Fills in a row of outputs for each row of inputs. Rows lie end to end, and none may depend on another.
pub type Predictor = Box<dyn Fn(&[f64], &mut [f64]) + Send + Sync>;

/// A way for a [`Surrogate`](crate::Surrogate) to learn, such as [`FeedForward`](crate::FeedForward) or your own.
///
/// All that it learns must be in its weights, since those are what is saved. Siren has already scaled
/// the data and taken out its linear trend, so predicting zero is a fair start.
///
/// ```
/// # use siren::{Lesson, Predictor, Regressor, Result};
/// /// Leaves the linear trend as the whole map.
/// struct Linear;
///
/// impl Regressor for Linear {
///     fn name(&self) -> String {
///         "linear".into()
///     }
///
///     fn fit(&self, _: &mut Lesson<'_>) -> Result<Vec<f64>> {
///         Ok(Vec::new())
///     }
///
///     fn predictor(&self, _weights: &[f64], _inputs: usize, _outputs: usize) -> Result<Predictor> {
///         Ok(Box::new(|_, outputs| outputs.fill(0.0)))
///     }
/// }
/// ```
pub trait Regressor: Send + Sync + 'static {
    /// The regressor's name, with any settings that the meaning of its weights depends on.
    fn name(&self) -> String;

    /// Learns the weights.
    ///
    /// # Errors
    /// If the weights cannot be learned from these samples.
    fn fit(&self, lesson: &mut Lesson<'_>) -> Result<Vec<f64>>;

    /// The function that `weights` stand for, from rows of `inputs` numbers to rows of `outputs` numbers.
    ///
    /// # Errors
    /// If the weights do not fit the widths. They may come from a damaged file.
    fn predictor(&self, weights: &[f64], inputs: usize, outputs: usize) -> Result<Predictor>;
}

/// The samples that a [`Regressor`] learns from.
#[non_exhaustive]
pub struct Lesson<'a> {
    /// A row for each sample, with numbers from -1 to 1.
    pub inputs: &'a [Vec<f64>],
    /// What to predict for each sample. Every column has a mean of 0 and a mean square of 1, or is all 0.
    pub targets: &'a [Vec<f64>],
    /// How many times to go through the samples, for a regressor that trains in epochs.
    pub epochs: usize,
    /// The only random numbers to use.
    pub rng: Stream,
    pub(super) progress: &'a (dyn Fn() + Sync),
}

impl Lesson<'_> {
    /// Advances the progress bar by one epoch.
    pub fn finish_epoch(&self) {
        (self.progress)();
    }
}

impl fmt::Debug for Lesson<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lesson")
            .field("samples", &self.inputs.len())
            .field("epochs", &self.epochs)
            .finish_non_exhaustive()
    }
}
