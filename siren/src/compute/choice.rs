//! Packs of field-less enums, held as their discriminants.
#![allow(missing_docs, reason = "public only for the macros")]

use super::backend::{Backend, Cpu};
use super::number::Number;
use super::varying::{Live, Packed, Varying};

/// What `#[derive(Choice)]` tells the library about an enum.
pub trait Choice: Copy + 'static {
    const VARIANTS: &'static [Self];
    fn code(self) -> i32;
}

inline! {
    pub fn gather<B: Cpu, T: Choice>(b: B, value: impl Fn(usize) -> T) -> B::I32 {
        i32::gather(b, #[inline(always)] |i| value(i).code())
    }

    pub fn slot<B: Cpu, T: Choice>(pack: &B::I32, index: usize) -> T {
        let code = i32::slot::<B>(pack, index);
        // A pack only ever holds codes of variants, so the search cannot fail.
        T::VARIANTS.iter().copied().find(|variant| variant.code() == code).unwrap_or(T::VARIANTS[0])
    }

    pub fn codes<B: Backend, T: Packed<Pack<B> = B::I32>>(choice: Varying<B, T>) -> Varying<B, i32> {
        Varying::from_pack(choice.backend, choice.pack)
    }

    pub fn equal<B: Backend>(a: Varying<B, i32>, b: Varying<B, i32>) -> Live<B> { a.equals(b) }

    pub fn cast<B: Backend, U: Number>(codes: Varying<B, i32>) -> Varying<B, U> { codes.cast() }
}
