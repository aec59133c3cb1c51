//! Packs, back ends and ordered reductions.
//!
//! `#[kernel]` rewrites a function into a twin over [`Varying`] values, generic in a [`Backend`].
//! Everything that a twin calls is `#[inline(always)]`: it must end up inside the one function that
//! enables the instruction set, or each operation becomes a call.

mod backend;
pub mod choice;
pub mod control;
mod elementary;
mod fault;
mod histogram;
mod level;
mod number;
pub mod operators;
mod reduce;
#[cfg(any(target_arch = "x86", target_arch = "x86_64", target_arch = "aarch64"))]
mod riding;
mod scalar;
#[cfg(any(target_arch = "x86", target_arch = "x86_64", target_arch = "aarch64"))]
mod simd;
mod varying;
mod vector;

pub use backend::{Backend, Cpu};
pub(crate) use fault::{fault, rehearse};
pub use histogram::Histogram;
pub(crate) use level::Job;
pub use level::SimdLevel;
pub(crate) use number::single;
pub use number::{Float, Number};
pub use reduce::Summable;
pub(crate) use reduce::{reduce, summaries};
pub use scalar::Scalar;
pub use varying::{Live, Packed, Varying, splat};
pub use vector::{Real, Vector};
