//! Spaces, and the indexes that find what is near a point in them.

mod buckets;
mod cells;
mod extent;
mod field;
mod graph;
mod grid;
mod hypergraph;
mod link;
mod lists;
mod nearby;
mod occupancy;
mod strips;
mod topology;

pub(crate) use buckets::{BucketIter, Levels};
pub(crate) use cells::Cells;
pub(crate) use extent::{Extent, coordinates};
pub use field::{Field, Field2D, Field3D};
pub use graph::Network;
pub(crate) use graph::{Graph, Side};
pub use grid::{DenseGrid2D, DenseGrid3D, Grid, SparseGrid2D, SparseGrid3D};
pub(crate) use hypergraph::Hypergraph;
pub use hypergraph::{HNetwork, HyperedgeId};
pub use link::{Label, Link};
pub(crate) use lists::{BUNDLE, List, Lists};
pub(crate) use nearby::Nearby;
pub(crate) use occupancy::{Occupancy, Table};
pub(crate) use strips::{Stretch, Strips};
pub use topology::Topology;
