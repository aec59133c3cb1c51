//! Spaces, and the indexes that find what is near a point in them.

mod cells;
mod field;
mod strips;

pub(crate) use cells::Cells;
pub use field::Field2D;
pub(crate) use field::coordinates;
pub(crate) use strips::{Stretch, Strips};
