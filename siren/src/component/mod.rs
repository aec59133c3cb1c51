//! The one trait that everything that runs goes through, and the kinds that need no solver.

mod erased;
mod kinds;
pub mod numbers;
pub mod support;
mod traits;

pub use erased::{Erase, Erased};
pub use kinds::{Function, Model};
pub use traits::{Action, Component, Kind, Port, Step};
