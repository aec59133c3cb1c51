//! What a model takes in and gives out: the values of variables, tables in files, and scenes.

pub(crate) mod files;
pub(crate) mod scene;
pub(crate) mod value;
