//! What every other area needs: errors, text, stored bytes, and the scope that ties code on any thread to its run.

pub mod board;
pub(crate) mod cancel;
pub(crate) mod error;
pub(crate) mod fault;
pub(crate) mod inputs;
pub(crate) mod memory;
pub(crate) mod memory_file;
pub(crate) mod parsed;
pub(crate) mod paths;
pub(crate) mod scope;
pub(crate) mod series;
pub(crate) mod store;
pub(crate) mod text;
