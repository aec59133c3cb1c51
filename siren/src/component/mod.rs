//! The `Component` trait, the kinds of component that need no solver, and the components that wrap another.

mod abilities;
mod duplicated;
mod erased;
mod gaps;
mod kinds;
mod measure;
pub mod numbers;
mod records;
pub mod support;
#[cfg(feature = "surrogate")]
pub(crate) mod surrogate;
mod time_series;
mod traits;
pub(crate) mod turns;

pub use abilities::{Integrated, Series};
pub use duplicated::Duplicated;
pub use erased::{Erase, Erased};
pub use gaps::Gaps;
pub use kinds::{Function, Model};
pub use measure::Measure;
pub use records::{Record, RecordSink, Records};
pub use time_series::TimeSeries;
pub use traits::{Action, Component, Kind, Port, Step};
