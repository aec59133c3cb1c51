//! Regular meshes over a line, a rectangle or a box, and numbers on them.

mod field;
mod layout;
mod point;
mod transfer;

pub use field::{MeshField, Samples};
pub(crate) use layout::Layout;
pub use layout::{Mesh, Placed};
pub use point::Point;
