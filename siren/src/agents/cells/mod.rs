//! Cellular automata: a grid in which every cell is stepped at once.

mod around;
mod bits;
mod cell;
#[cfg(gpu)]
mod gpu;
mod grid;
mod grid_3d;
mod pass;
mod pattern;
mod stencil;
mod variables;
mod window;

pub use around::{Around, AroundIter};
pub use cell::{Cell, Finite, Record, Twin};
pub use grid::CellGrid;
pub use grid_3d::CellGrid3D;
pub use pass::CellKernel;
pub use pattern::Pattern;
pub use window::AroundPack;
