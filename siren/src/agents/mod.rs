//! Agents in lanes, the populations that own them, the spaces that index them, grids of cells, and the passes that step
//! them all.

mod agent;
pub(crate) mod cells;
mod contacts;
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
mod grid_passes_3d;
mod hypernetwork;
mod ids;
mod jobs;
mod kernel;
mod keyed;
mod layer;
mod layer_3d;
mod lending;
mod loading;
mod network;
mod offers;
mod outbox;
mod parameter;
mod parents;
mod pass;
mod placement;
mod population;
pub mod probe;
mod reading;
mod sampled;
mod shared_grid;
pub(crate) mod space;
mod stored;
mod strata;
mod subset;
mod timers;
mod turnover;
mod variables;

pub use crate::compute::field_set::{FieldSet, FieldUse};
pub use agent::{Agent, Lane, Positioned};
pub use contacts::{Contact, ContactIter, Contacts, ContactsOf, Meets, Sample, Setting};
pub use deposits::Amount;
pub use fate::{Fate, FatePack};
pub use field::{FieldIndex, InField, Near, Neighbor, NeighborIter, Neighbors, Seen, Senses, Sight};
pub use fields::{Lanes, Slices, SlicesMut};
#[cfg(gpu)]
pub use gpu::{Lent, Traced};
pub use grid_passes::GridNeighbors;
pub use grid_passes_3d::GridNeighbors3D;
pub use kernel::{Kernel, own_id};
pub use keyed::Keyed;
pub use layer::{BLOCK, Layer, LayerPack, Reads, Writes};
pub use layer_3d::{Layer3D, Layer3DPack, Reads3D, Writes3D};
pub use network::{Edge, LinkIter, LinkPacks, Linked, Links, OnNetwork};
pub use offers::{Addressed, Offer, Offers};
pub use outbox::{Outbox, OutboxPack, Sends};
#[cfg(not(gpu))]
pub use parameter::Parameter as Lent;
pub use parameter::{Arguments, Given, Listed, One, Pack, Parameter, Shared};
pub(crate) use parameter::{Merged, Site};
pub use placement::{AnySpace, NoSpace, Space};
pub use population::Population;
pub use sampled::{SamplePack, Samples};
pub use shared_grid::SharedGrid;
pub use subset::Subset;
pub use timers::{Due, Timers};
#[cfg(feature = "python")]
pub(crate) use variables::Storage;
pub use variables::{AgentSet, Agents};
pub(crate) use variables::{selected, spread};
