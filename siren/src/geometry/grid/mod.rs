//! The geometry of grids, and grids of plain values.

mod dense;
mod dense_3d;
#[cfg(gpu)]
mod gpu;
mod hexagons;
mod lattice;
mod lattice_3d;
mod paths;
mod reach;
mod shape;
mod sparse;
mod spreading;

pub use dense::DenseNumberGrid2D;
pub use dense_3d::DenseNumberGrid3D;
#[cfg(gpu)]
pub(crate) use gpu::confine_traced;
pub(crate) use hexagons::nearest as nearest_hexagon;
pub use lattice::{Lattice, Side};
pub use lattice_3d::Lattice3D;
pub use reach::Reach;
pub use shape::Numbered;
pub(crate) use shape::Shape;
pub use sparse::SparseNumberGrid2D;
