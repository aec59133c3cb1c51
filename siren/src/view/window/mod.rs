//! The viewer as a native window, or as a page in a browser.

mod app;
mod chart;
mod controls;
#[cfg(web)]
pub(crate) mod document;
#[cfg(not(web))]
mod native;
#[cfg(web)]
mod page;
mod world;

#[cfg(not(web))]
pub(super) use native::{is_wanted, watch};
#[cfg(web)]
pub(super) use page::{is_wanted, watch};

/// At full speed, snapshots take at most `1 / THRIFT` of the simulation's time.
const THRIFT: u32 = 10;
