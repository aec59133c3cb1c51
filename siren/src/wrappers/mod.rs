//! Components that are made of other components.

mod duplicated;
mod membership;
#[cfg(feature = "surrogate")]
mod surrogate;
mod variables;

pub use duplicated::Duplicated;
#[cfg(feature = "surrogate")]
pub use surrogate::{Accuracy, FeedForward, Lesson, Predictor, RadialBasis, Regressor, StepError, Surrogate};
