//! A study's options. A TOML file and the command line give the same ones, under the same names.
//!
//! Both become [`Entries`], which [`Options`] turns into types. `apply` gives those to a study, and `record` writes a
//! study back as TOML. A new option of a run is a field and an arm in `options`, and a line in each of the other two.

mod apply;
mod entries;
mod options;
mod record;
pub(crate) mod syntax;

#[cfg(feature = "cli")]
pub(crate) use entries::Origin;
pub(crate) use entries::{Entries, Entry};
pub(crate) use options::Options;
pub(super) use record::{Record, with_length, with_outcome, with_plans};
