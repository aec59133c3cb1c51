//! The versions of the checkpoint format, and how an earlier one is read.
//!
//! A [`Reader`] knows the version of its bytes. A type that has gained a field reads it through [`since`], which gives
//! the value that stands for how the earlier version behaved. Only the latest version is written.
//!
//! | Version | Adds | An earlier checkpoint has |
//! |---|---|---|
//! | 2 | the peak of each state of an equation | none; its `atol` is the one that it ran with |
//! | 2 | in each clock, the time that connectors see and the limits on the next exchange | the clock's own time, and no limits |
//! | 2 | for a grid, each cell's agents in order | the grid's index as it was in memory |
//! | 2 | the origin of a field or a mesh, and the shape and bounds of a grid | an origin at zero, and square cells of side 1 |
//! | 2 | where the agents of a field were when they were last sorted | nothing, so they are sorted in the next pass |
//! | 2 | each agent's parent | agents with no parent |
//! | 2 | how long a surrogate is trusted, and what its audits found | no limit, and no audit yet |

use super::{Reader, Stored};
use crate::base::error::Result;

pub(crate) const VERSION: u32 = 2;

/// Reads a field that came with `version`, or gives its value in an `earlier` one.
pub(crate) fn since<T: Stored>(version: u32, from: &mut Reader<'_>, earlier: impl FnOnce() -> T) -> Result<T> {
    if from.version() >= version { from.take() } else { Ok(earlier()) }
}
