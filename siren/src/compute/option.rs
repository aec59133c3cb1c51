//! Packs of `Option`s, held as a mask beside the values.
#![allow(missing_docs, reason = "public only for the macros")]

use super::operators::Equal;
use super::{Cpu, Live, PackBackend, Packed, Varying, splat};

#[derive(Clone, Copy)]
pub struct OptionPack<B: PackBackend, T: Packed> {
    is_some: Live<B>,
    /// The value of each slot that has one. The others hold any value.
    value: Varying<B, T>,
}

impl<T: Packed> Packed for Option<T> {
    type Pack<B: PackBackend> = OptionPack<B, T>;
    const WORDS: usize = 1 + T::WORDS;
    const BLANK: Self = None;

    inline! {
        fn from_words<B: PackBackend>(b: B, words: &mut impl Iterator<Item = Varying<B, u32>>) -> OptionPack<B, T> {
            OptionPack { is_some: Varying::from_words(b, words), value: Varying::from_words(b, words) }
        }
        fn to_words<B: PackBackend>(option: Varying<B, Self>, words: &mut impl Extend<Varying<B, u32>>) {
            option.pack.is_some.to_words(words);
            option.pack.value.to_words(words);
        }
        fn splat<B: PackBackend>(self, b: B) -> OptionPack<B, T> {
            OptionPack { is_some: splat(b, self.is_some()), value: splat(b, self.unwrap_or(T::BLANK)) }
        }
        fn select<B: PackBackend>(mask: B::Mask, yes: OptionPack<B, T>, no: OptionPack<B, T>) -> OptionPack<B, T> {
            let mask = yes.is_some.with(mask);
            OptionPack { is_some: mask.select(yes.is_some, no.is_some), value: mask.select(yes.value, no.value) }
        }
        fn gather<B: Cpu>(b: B, value: impl Fn(usize) -> Self) -> OptionPack<B, T> {
            OptionPack {
                is_some: Varying::gather(b, #[inline(always)] |i| value(i).is_some()),
                value: Varying::gather(b, #[inline(always)] |i| value(i).unwrap_or(T::BLANK)),
            }
        }
        fn slot<B: Cpu>(pack: &OptionPack<B, T>, index: usize) -> Self {
            pack.is_some.slot(index).then_some(pack.value.slot(index))
        }
    }
}

impl<B: PackBackend, T: Packed> Varying<B, T> {
    inline! {
        /// `Some(self)`
        pub fn into_some(self) -> Varying<B, Option<T>> {
            Varying::from_pack(self.backend, OptionPack { is_some: self.constant(true), value: self })
        }
    }
}

impl<B: PackBackend, T: Packed> Varying<B, Option<T>> {
    inline! {
        pub fn is_some(self) -> Live<B> { self.pack.is_some }
        pub fn is_none(self) -> Live<B> { !self.pack.is_some }
        pub fn unwrap_or(self, default: Varying<B, T>) -> Varying<B, T> { self.pack.is_some.select(self.pack.value, default) }
        /// What a pattern `Some(..)` binds, which has a meaning only in the slots that match.
        pub fn inside_some(self) -> Varying<B, T> { self.pack.value }
    }
}

impl<T: Equal<T, bool>> Equal<Self, bool> for Option<T> {
    inline! {
        fn apply<B: PackBackend>(live: Live<B>, a: Varying<B, Self>, b: Varying<B, Self>) -> Live<B> {
            a.is_some().select(b.is_some() & T::apply(live, a.pack.value, b.pack.value), b.is_none())
        }
    }
}
