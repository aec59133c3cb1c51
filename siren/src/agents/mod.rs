//! Agents in lanes, the populations that own them, the spaces that index them, grids of cells, and the passes that step
//! them all.

mod agent;
pub(crate) mod cells;
pub(crate) mod context;
mod deposits;
mod directory;
mod fate;
mod field;
pub(crate) mod fields;
#[cfg(gpu)]
pub(crate) mod gpu;
mod grid;
mod grid_passes;
mod hypernetwork;
mod ids;
mod kernel;
mod layer;
mod lending;
mod loading;
mod network;
mod parameter;
mod parents;
mod pass;
mod placement;
mod population;
pub mod probe;
mod sampled;
pub(crate) mod space;
mod stored;
mod turnover;
mod variables;

pub use crate::compute::field_set::{FieldSet, FieldUse};
pub use agent::{Agent, Lane, Positioned};
pub use deposits::Amount;
pub use fate::{Fate, FatePack};
pub use field::{FieldIndex, InField, Near, Neighbor, NeighborIter, Neighbors, Seen, Senses, Sight};
pub use fields::{Lanes, Slices, SlicesMut};
#[cfg(gpu)]
pub use gpu::{Lent, Traced};
pub use grid_passes::GridNeighbors;
pub use kernel::Kernel;
pub use layer::{BLOCK, Layer, LayerPack, Reads, Writes};
pub(crate) use lending::BATCH;
pub use network::{Edge, LinkIter, LinkPacks, Linked, Links, OnNetwork};
#[cfg(not(gpu))]
pub use parameter::Parameter as Lent;
pub use parameter::{Arguments, Given, One, Pack, Parameter, Shared};
pub(crate) use parameter::{Merged, Site};
pub use placement::{AnySpace, NoSpace, Space};
pub use population::Population;
pub use sampled::{SamplePack, Samples};
pub use variables::{AgentSet, Agents};
pub(crate) use variables::{selected, spread};
