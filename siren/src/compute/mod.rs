//! Packs, back ends and ordered reductions.
//!
//! `#[kernel]` rewrites a function into a twin over [`Varying`] values, generic in a [`PackBackend`].
//! Everything that a twin calls is `#[inline(always)]`: it must end up inside the one function that
//! enables the instruction set, or each operation becomes a call.

/// Evaluates `$body` with a constant `$n` that is at least the width of the back end, for the length of an array.
macro_rules! by_width {
    ($backend:ty, |$n:ident| $body:expr) => {
        if const { <$backend>::WIDTH <= 8 } {
            const $n: usize = 8;
            $body
        } else if const { <$backend>::WIDTH <= 16 } {
            const $n: usize = 16;
            $body
        } else {
            const $n: usize = 64;
            $body
        }
    };
}

pub(crate) use by_width;

mod backend;
pub mod choice;
pub mod control;
mod elementary;
pub(crate) mod field_set;
#[cfg(gpu)]
pub mod gpu;
#[cfg(not(gpu))]
#[path = "no_gpu.rs"]
pub mod gpu;
mod histogram;
mod level;
pub mod math;
mod number;
pub mod operators;
mod option;
pub mod overflow;
pub(crate) mod parallel;
pub mod per_slot;
pub mod placing;
pub(crate) mod random;
mod reduce;
mod resident;
#[cfg(packs)]
mod riding;
mod scalar;
#[cfg(packs)]
mod simd;
pub mod sums;
mod varying;
mod vector;

pub use backend::{Cpu, PackBackend};
pub use histogram::Histogram;
pub(crate) use level::Job;
pub use level::SimdLevel;
pub(crate) use number::single;
pub use number::{Float, Number};
pub use placing::{GpuReport, PassReport};
pub use reduce::Summable;
pub(crate) use reduce::{reduce, summaries};
pub(crate) use resident::Resident;
pub use scalar::Scalar;
pub(crate) use varying::array_of;
pub use varying::{Live, Packed, Varying, given, splat};
pub use vector::{Real, Vector};
