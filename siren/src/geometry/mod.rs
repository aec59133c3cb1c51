//! Lattices of cells and meshes of points, with the grids of values that lie on them.

pub(crate) mod grid;
pub(crate) mod mesh;
