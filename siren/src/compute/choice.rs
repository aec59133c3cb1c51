//! Packs of field-less enums, held as the positions of their variants.
#![allow(missing_docs, reason = "public only for the macros")]

use super::backend::{Cpu, PackBackend};
use super::control::is;
use super::number::Number;
use super::varying::{Live, Packed, Varying};

/// What `#[derive(Choice)]` tells the library about an enum. `bool` is one too.
pub trait Choice: Copy + 'static {
    const VARIANTS: &'static [Self];

    fn position(self) -> u8;
    /// The variant at `position`, or the last variant if `position` is past the end.
    fn at(position: u8) -> Self;
}

impl Choice for bool {
    const VARIANTS: &'static [Self] = &[false, true];

    inline! {
        fn position(self) -> u8 { self.into() }
        fn at(position: u8) -> Self { position != 0 }
    }
}

inline! {
    pub fn gather<B: Cpu, T: Choice>(b: B, value: impl Fn(usize) -> T) -> B::U8 {
        u8::gather(b, #[inline(always)] |i| value(i).position())
    }

    pub fn slot<B: Cpu, T: Choice>(pack: &B::U8, index: usize) -> T { T::at(u8::slot::<B>(pack, index)) }

    pub fn positions<B: PackBackend, T: Packed<Pack<B> = B::U8>>(choice: Varying<B, T>) -> Varying<B, u8> {
        Varying::from_pack(choice.backend, choice.pack)
    }

    pub fn equal<B: PackBackend>(a: Varying<B, u8>, b: Varying<B, u8>) -> Live<B> { a.equals(b) }

    /// Rust's `as`, which gives the discriminant.
    pub fn cast<B: PackBackend, U: Number, const N: usize>(positions: Varying<B, u8>, discriminants: [i64; N]) -> Varying<B, U> {
        let mut value = positions.cast();
        for (position, discriminant) in discriminants.into_iter().enumerate() {
            if discriminant != position as i64 {
                value = is(positions, position as u8).select(positions.constant(discriminant).cast(), value);
            }
        }
        value
    }
}
