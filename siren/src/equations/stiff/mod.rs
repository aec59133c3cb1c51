//! Siren's own method for stiff equations: a Rosenbrock method, with a sparse Jacobian.

mod alone;
mod differences;
mod rosenbrock;
mod sparse;

pub(super) use alone::RosenbrockSolver;
#[cfg(feature = "sbml")]
pub(super) use rosenbrock::{Linearized, Rosenbrock};
pub(super) use sparse::Sparsity;
