//! Siren's own method for stiff equations: a Rosenbrock method, with a sparse Jacobian.

mod alone;
mod differences;
mod packs;
mod rosenbrock;
mod sparse;

pub(super) use alone::RosenbrockSolver;
pub(super) use differences::cost_of_step;
pub(super) use packs::solve_dense;
pub(super) use sparse::Sparsity;
#[cfg(feature = "sbml")]
pub(super) use {
    packs::solve_pack,
    rosenbrock::{Linearized, Rosenbrock},
};
