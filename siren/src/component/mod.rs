//! The one trait that everything that runs goes through, and the kinds that need no solver.

mod erased;
mod gaps;
mod kinds;
mod measure;
pub mod numbers;
mod records;
pub mod support;
mod time_series;
mod traits;

pub use erased::{Erase, Erased};
pub use gaps::Gaps;
pub use kinds::{Function, Model};
pub use measure::Measure;
pub use records::{Record, RecordSink, Records};
pub use time_series::TimeSeries;
pub use traits::{Action, Component, Kind, Port, Step};
