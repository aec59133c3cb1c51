//! The geometry of square cells, and grids of plain values.

mod dense;
#[cfg(gpu)]
mod gpu;
mod lattice;
mod paths;
mod reach;
mod sparse;
mod spreading;

pub use dense::DenseNumberGrid2D;
pub use lattice::{Lattice, Side};
pub use reach::Reach;
pub use sparse::SparseNumberGrid2D;
