//! What only the macros' output calls. Nothing here is stable.
#![allow(missing_docs, missing_debug_implementations)]

pub use crate::agents::cells::{AroundPack, Finite, Record, Twin};
pub use crate::agents::{
    AgentSet, Agents, FatePack, InField, Lane, Lanes, Layer3DPack, LayerPack, LinkPacks, Listed, Meets, Near,
    OnNetwork, One, OutboxPack, Pack, Reads, Reads3D, SamplePack, Samples, Sends, Senses, Shared, Slices, SlicesMut,
    Writes, Writes3D, own_id, probe,
};
pub use crate::base::board;
pub use crate::base::text::Message;
pub use crate::component::turns::{begin as begin_schedule, run_due};
pub use crate::component::{Erase, Erased, Integrated, Measure, RecordSink, Step, numbers, support};
pub use crate::compute::field_set::{FieldSet, FieldUse, ID, Named, field_bits};
pub use crate::compute::random::{DrawPack, KernelWords, Sites, Words};
pub use crate::compute::{
    Cpu, Live, Number, PackBackend, Packed, Varying, choice, control, given, operators, overflow, per_slot, splat, sums,
};
pub use crate::data::files::{Cells, Source};
pub use crate::data::value::{choose, lens};
pub use crate::equations::glue as equations;
#[cfg(feature = "sbml")]
pub use crate::equations::sbml_glue as sbml;
pub use crate::run::{Clock, Parts, Shown, assemble, check, link, typed, unreachable_problem};
pub use crate::view::simulate;

#[cfg(gpu)]
pub use crate::agents::Traced;
#[cfg(gpu)]
pub use crate::compute::gpu::Wgsl;
#[cfg(gpu)]
pub use crate::compute::random::TracedDraws;

/// Items that a build without the GPU back end leaves out.
#[cfg(gpu)]
#[doc(hidden)]
#[macro_export]
macro_rules! __if_gpu {
    ($($item:tt)*) => { $($item)* };
}

#[cfg(not(gpu))]
#[doc(hidden)]
#[macro_export]
macro_rules! __if_gpu {
    ($($item:tt)*) => {};
}

/// An index in `connect!`, which may be a literal or a `usize` constant.
pub const fn index(index: usize) -> u64 {
    index as u64
}

/// Any number, as a coordinate for `plot!`.
pub fn to_f64(number: impl Number) -> f64 {
    crate::compute::single(number).cast::<f64>().slot(0)
}

#[cfg(feature = "python")]
pub use {crate::python::fill_package, pyo3};

/// Items that a build without the `python` feature leaves out.
#[cfg(feature = "python")]
#[doc(hidden)]
#[macro_export]
macro_rules! __if_python {
    ($($item:tt)*) => { $($item)* };
}

#[cfg(not(feature = "python"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __if_python {
    ($($item:tt)*) => {};
}
