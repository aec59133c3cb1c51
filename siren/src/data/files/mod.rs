//! Tables in files: reading them as people save them, and writing them for R and pandas.

mod cells;
mod claim;
mod dates;
mod header;
mod json;
mod line;
mod matrix;
mod names;
mod numbers;
mod output;
#[cfg(feature = "parquet")]
mod parquet;
mod sheet;
mod text;
mod times;
pub(crate) mod vtk;
mod writer;

pub use cells::{Cells, Source};
pub(crate) use cells::{Place, places};
pub(crate) use claim::{Claim, Draft, claim_like};
pub(crate) use json::to_json;
pub(crate) use line::Line;
pub use matrix::load_matrix;
pub(crate) use names::{is_same_unit, key, unit_of};
pub use output::Output;
pub(crate) use sheet::Sheet;
pub(crate) use text::{Use, read_text};
pub(crate) use times::{Hints, Origin, TIME_HEADERS, TimeColumn};
#[cfg(feature = "cli")]
pub(crate) use writer::cannot_send;
#[cfg(feature = "visualization")]
pub(crate) use writer::write_inert;
pub(crate) use writer::{Bookmark, TableWriter};
