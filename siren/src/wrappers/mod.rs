//! Components that are made of other components.

mod duplicated;
mod membership;
mod variables;

pub use duplicated::Duplicated;
