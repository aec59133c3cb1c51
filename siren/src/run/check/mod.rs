//! The checks on a problem's wiring, as `const fn`s over plain tables.
//!
//! `connect!` runs each check in a constant of its own, so that a failure is a compile error at the
//! user's token. The run-time builder calls the same functions. A check writes to its message only
//! if it fails, and passes over what another check will report, so that mistakes do not cascade.

mod endpoint;
mod loops;
mod wiring;

pub(crate) use endpoint::TIME;
pub use endpoint::{Endpoint, Place};
pub use loops::LoopSearch;
pub(crate) use loops::Node;
pub use wiring::{Member, Mode, Wire, Wiring};
