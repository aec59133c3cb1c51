//! What stands in for the GPU back end in a build without it.

use std::sync::Arc;

use super::PassReport;
use crate::base::error::{Error, Result};

#[derive(Debug)]
pub enum Session {}

impl Session {
    pub(crate) fn open(_finely_cut: bool) -> Result<Arc<Self>> {
        Err(Error::usage(if cfg!(web) { "a page cannot use the GPU" } else { "the GPU needs Siren's `gpu` feature" }))
    }

    inline! {
        pub(crate) fn check(&self) -> Result { match *self {} }
        pub(crate) fn finish(&self) -> Result { match *self {} }
        pub(crate) fn adapter(&self) -> &str { match *self {} }
        pub(crate) fn note(&self, _: PassReport) { match *self {} }
        pub(crate) fn passes(&self) -> Vec<PassReport> { match *self {} }
        pub(crate) fn news(&self) -> Vec<PassReport> { match *self {} }
        pub(crate) fn traffic(&self) -> (u64, u64) { match *self {} }
    }
}
