//! Reads SBML of Levels 2 and 3 into a [`System`] of equations, events and named variables.
//!
//! It is a crate of its own because `#[component(sbml = ..)]` reads a file at compile time, and the library at run time.

mod compose;
mod derivative;
mod documents;
mod events;
mod graph;
mod lower;
mod math;
mod program;
mod reactions;
mod symbols;
mod system;
mod units;
mod validate;
mod variables;
mod xml;

use std::path::Path;

pub use documents::{LARGEST_FILE, Loader};
pub use graph::{Binary, Graph, Node, Op, Unary};
pub use program::Program;
pub use system::{Event, Reaction, Role, System, Target, Variable};
pub use xml::{Error, Result};

/// Reads a model. `load` gives the text of the file, and of any files beside it that it takes submodels from.
///
/// # Errors
/// If a file cannot be read, is malformed, is past a limit, or needs something that is not supported.
pub fn read(path: &Path, load: &mut Loader<'_>) -> Result<System> {
    let files = documents::load_all(path, load)?;
    let documents = files.iter().map(documents::Document::parse).collect::<Result<Vec<_>>>()?;
    lower::lower(&compose::Composition::new(&documents)?)
}
