//! Integers narrower than 32 bits in 32-bit registers, wrapped after each operation.

use std::marker::PhantomData;

use super::backend::{IntPack, NumberPack, PackBackend, Slots};

/// A pack of `T` held in the pack `P`, which is signed if `T` is.
#[derive(Clone, Copy)]
pub struct Widened<P, T>(P, PhantomData<T>);

macro_rules! casts {
    ($($name:ident $pack:ident),*) => { inline! { $(fn $name(self) -> B::$pack { self.0.$name() })* } };
}

macro_rules! riding {
    ($($t:ident in $wide:ident),*) => {$(
        impl<P> Widened<P, $t> {
            inline! {
                fn exact(pack: P) -> Self { Self(pack, PhantomData) }
                /// Wraps a result into the range of `T`. The shift right fills with the sign if the register is signed,
                /// and otherwise with zeros.
                fn wrap<B: PackBackend>(pack: P) -> Self where P: IntPack<B> {
                    Self::exact(pack.shl_all(32 - $t::BITS).shr_all(32 - $t::BITS))
                }
            }
        }

        impl<B: PackBackend, P: IntPack<B, Element = $wide>> NumberPack<B> for Widened<P, $t> {
            type Element = $t;

            inline! {
                fn splat(b: B, value: $t) -> Self { Self::exact(P::splat(b, value.into())) }
                fn select(mask: B::Mask, yes: Self, no: Self) -> Self { Self::exact(P::select(mask, yes.0, no.0)) }
                fn or_zero(self, mask: B::Mask, zero: Self) -> Self { Self::exact(self.0.or_zero(mask, zero.0)) }
                fn add(self, other: Self) -> Self { Self::wrap(self.0.add(other.0)) }
                fn sub(self, other: Self) -> Self { Self::wrap(self.0.sub(other.0)) }
                fn mul(self, other: Self) -> Self { Self::wrap(self.0.mul(other.0)) }
                fn div(self, other: Self, live: B::Mask) -> Self { Self::wrap(self.0.div(other.0, live)) }
                fn rem(self, other: Self, live: B::Mask) -> Self { Self::exact(self.0.rem(other.0, live)) }
                fn neg(self) -> Self { Self::wrap(self.0.neg()) }
                fn abs(self) -> Self { Self::wrap(self.0.abs()) }
                fn lt(self, other: Self) -> B::Mask { self.0.lt(other.0) }
                fn le(self, other: Self) -> B::Mask { self.0.le(other.0) }
                fn eq(self, other: Self) -> B::Mask { self.0.eq(other.0) }
            }
            casts!(to_f32 F32, to_f64 F64, to_i8 I8, to_u8 U8, to_i16 I16, to_u16 U16, to_i32 I32, to_u32 U32, to_i64 I64, to_u64 U64);
        }

        impl<B: PackBackend, P: IntPack<B, Element = $wide>> IntPack<B> for Widened<P, $t> {
            inline! {
                fn and(self, other: Self) -> Self { Self::exact(self.0.and(other.0)) }
                fn or(self, other: Self) -> Self { Self::exact(self.0.or(other.0)) }
                fn xor(self, other: Self) -> Self { Self::exact(self.0.xor(other.0)) }
                fn shl(self, by: Self) -> Self { Self::wrap(self.0.shl(by.0)) }
                fn shr(self, by: Self) -> Self { Self::exact(self.0.shr(by.0)) }
                fn shl_all(self, by: u32) -> Self { Self::wrap(self.0.shl_all(by)) }
                fn shr_all(self, by: u32) -> Self { Self::exact(self.0.shr_all(by)) }
            }
        }

        impl<B: PackBackend, P: IntPack<B, Element = $wide> + Slots<B>> Slots<B> for Widened<P, $t> {
            inline! {
                fn from_fn(b: B, value: impl Fn(usize) -> $t) -> Self {
                    Self::exact(P::from_fn(b, #[inline(always)] |i| value(i).into()))
                }
                fn slot(&self, index: usize) -> $t { self.0.slot(index) as $t }
            }
        }
    )*};
}

riding!(i8 in i32, i16 in i32, u8 in u32, u16 in u32);
