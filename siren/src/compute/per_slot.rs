//! Running plain Rust for each slot of a pack, for work that SIMD cannot share.
#![allow(missing_docs, reason = "public only for the macros")]

use super::{Cpu, Live, PackBackend, Packed, Varying};

/// A pack, or a list of packs as nested pairs, from which one slot's values can be taken.
pub trait Unpack<B: PackBackend>: Copy {
    type Plain;

    fn unpack(&self, slot: usize) -> Self::Plain
    where
        B: Cpu;
}

impl<B: PackBackend> Unpack<B> for () {
    type Plain = ();

    inline! { fn unpack(&self, _: usize) {} }
}

impl<B: PackBackend, T: Packed> Unpack<B> for Varying<B, T> {
    type Plain = T;

    inline! { fn unpack(&self, slot: usize) -> T where B: Cpu { self.slot(slot) } }
}

impl<B: PackBackend, First: Unpack<B>, Rest: Unpack<B>> Unpack<B> for (First, Rest) {
    type Plain = (First::Plain, Rest::Plain);

    inline! { fn unpack(&self, slot: usize) -> Self::Plain where B: Cpu { (self.0.unpack(slot), self.1.unpack(slot)) } }
}

/// Implements [`PackBackend::per_slot`] for a processor.
macro_rules! per_slot_on_cpu {
    () => {
        #[inline(always)]
        fn per_slot<U: $crate::compute::per_slot::Unpack<Self>, T: $crate::compute::Packed>(
            live: $crate::compute::Live<Self>,
            arguments: U,
            _: &'static str,
            work: impl FnMut(U::Plain) -> T,
        ) -> $crate::compute::Varying<Self, T> {
            $crate::compute::per_slot::on_cpu(live, arguments, work)
        }
    };
}

pub(super) use per_slot_on_cpu;

inline! {
    pub(super) fn on_cpu<B: Cpu, U: Unpack<B>, T: Packed>(
        live: Live<B>,
        arguments: U,
        mut work: impl FnMut(U::Plain) -> T,
    ) -> Varying<B, T> {
        by_width!(B, |N| {
            let mut results = [T::BLANK; N];
            for slot in live.set_slots() {
                results[slot] = work(arguments.unpack(slot));
            }
            Varying::load(live.backend(), &results)
        })
    }

    /// `list[index]`, for a list whose length is known only at run time.
    pub fn look_up<B: PackBackend, T: Packed>(live: Live<B>, list: &[T], index: Varying<B, usize>) -> Varying<B, T> {
        B::per_slot(live, index, "it looks a value up in a slice", #[inline(always)] |index| item(list, index))
    }

    /// `list[index]` in a kernel's scalar reference, where an index past the end fails the run.
    pub fn item<T: Packed>(list: &[T], index: usize) -> T {
        list.get(index).copied().unwrap_or_else(|| {
            crate::base::fault::fault(format_args!("index out of bounds: the len is {} but the index is {index}", list.len()));
            T::BLANK
        })
    }
}
