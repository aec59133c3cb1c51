//! Agents in lanes, the populations that own them, and the passes that step them.

mod agent;
mod fields;
mod ids;
mod kernel;
mod neighbors;
mod pass;
mod placement;
mod population;
pub mod probe;
mod queries;
mod variables;

pub use agent::{Agent, Lane, Positioned};
pub use fields::{Slices, SlicesMut};
pub use kernel::{Kernel, Near, NeighborKernel};
pub use neighbors::{Neighbor, NeighborIter, Neighbors};
pub use placement::{NoSpace, Space};
pub use population::Population;
pub use variables::{AgentSet, Agents};
