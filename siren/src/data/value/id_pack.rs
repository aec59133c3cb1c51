//! Packs of ids, held as their low and high halves so that a GPU needs no 64-bit integers.
#![allow(missing_docs, reason = "public only for the macros")]

use super::AgentId;
use crate::compute::operators::{Equal, Less};
use crate::compute::{Cpu, Live, PackBackend, Packed, Varying};

type Halves = [u32; 2];

inline! { fn halves(id: AgentId) -> Halves { [id.get() as u32, (id.get() >> 32) as u32] } }

impl Packed for AgentId {
    type Pack<B: PackBackend> = [Varying<B, u32>; 2];
    const WORDS: usize = 2;
    const BLANK: Self = Self::new(0);

    inline! {
        fn from_words<B: PackBackend>(b: B, words: &mut impl Iterator<Item = Varying<B, u32>>) -> Self::Pack<B> {
            Halves::from_words(b, words)
        }
        fn to_words<B: PackBackend>(id: Varying<B, Self>, words: &mut impl Extend<Varying<B, u32>>) { words.extend(*id) }
        fn splat<B: PackBackend>(self, b: B) -> Self::Pack<B> { halves(self).splat(b) }
        fn select<B: PackBackend>(mask: B::Mask, yes: Self::Pack<B>, no: Self::Pack<B>) -> Self::Pack<B> {
            Halves::select::<B>(mask, yes, no)
        }
        fn gather<B: Cpu>(b: B, value: impl Fn(usize) -> Self) -> Self::Pack<B> {
            Halves::gather(b, #[inline(always)] |i| halves(value(i)))
        }
        fn slot<B: Cpu>([low, high]: &Self::Pack<B>, index: usize) -> Self {
            Self::new(u64::from(high.slot(index)) << 32 | u64::from(low.slot(index)))
        }
    }
}

impl<B: PackBackend> Varying<B, AgentId> {
    inline! { pub fn get(self) -> Varying<B, u64> { self[0].cast::<u64>() | self[1].cast::<u64>().shl_all(32) } }
}

impl Equal<Self, bool> for AgentId {
    inline! {
        fn apply<B: PackBackend>(_: Live<B>, a: Varying<B, Self>, b: Varying<B, Self>) -> Live<B> {
            a[0].equals(b[0]) & a[1].equals(b[1])
        }
    }
}

impl Less<Self, bool> for AgentId {
    inline! {
        fn apply<B: PackBackend>(_: Live<B>, a: Varying<B, Self>, b: Varying<B, Self>) -> Live<B> {
            a[1].below(b[1]) | a[1].equals(b[1]) & a[0].below(b[0])
        }
    }
}
