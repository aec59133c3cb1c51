//! The SIMD back ends, over any instruction set that `fearless_simd` has.
//!
//! A [`Wide`] pack is one register of 32-bit values, and a [`Narrow`] pack one register of bytes.
//! Larger values take several registers, low slots first, so that a kernel can mix all under one mask.

use fearless_simd::prelude::*;

use super::Scalar;
use super::backend::{Cpu, FloatPack, IntPack, Mask, NumberPack, PackBackend, Slots};
use super::riding::Widened;

/// An array of `$n` registers, with `$k` counting through them.
macro_rules! registers {
    (1, |$k:tt| $op:expr) => { registers!(@ $k, $op, 0) };
    (2, |$k:tt| $op:expr) => { registers!(@ $k, $op, 0 1) };
    (4, |$k:tt| $op:expr) => { registers!(@ $k, $op, 0 1 2 3) };
    (8, |$k:tt| $op:expr) => { registers!(@ $k, $op, 0 1 2 3 4 5 6 7) };
    (@ $k:tt, $op:expr, $($i:literal)*) => { [$({ let $k: usize = $i; $op }),*] };
}

/// A pack's mask, as `$n` masks of larger values.
macro_rules! widen {
    (1, $mask:expr) => {
        [$mask]
    };
    (2, $mask:expr) => { widen!(@ 1 2, $mask) };
    (4, $mask:expr) => { widen!(@ 2 4, $mask) };
    (8, $mask:expr) => { widen!(@ 4 8, $mask) };
    (@ $half:tt $n:tt, $mask:expr) => {{
        let masks = widen!($half, $mask);
        registers!($n, |k| if k % 2 == 0 { masks[k / 2].widen().0 } else { masks[k / 2].widen().1 })
    }};
}

/// The reverse of `widen!`.
macro_rules! narrow {
    (1, $masks:expr) => {
        $masks[0]
    };
    (2, $masks:expr) => { narrow!(@ 1, $masks) };
    (4, $masks:expr) => { narrow!(@ 2, $masks) };
    (8, $masks:expr) => { narrow!(@ 4, $masks) };
    (@ $half:tt, $masks:expr) => {{
        let masks = $masks;
        narrow!($half, registers!($half, |k| masks[2 * k].narrow(masks[2 * k + 1])))
    }};
}

/// Computes a pack slot by slot with the scalar back end, for operations that have no instruction.
macro_rules! by_slot {
    ($like:ident, |$i:ident| $value:expr) => {
        Slots::from_fn(
            Token($like.0[0].token()),
            #[inline(always)]
            |$i| $value,
        )
    };
}

/// Casts, written slot by slot. The optimiser turns each into a single instruction wherever one means the same.
macro_rules! casts {
    ($($name:ident $pack:ident $t:ident),*) => {
        inline! { $(fn $name(self) -> <Token<S> as PackBackend>::$pack { by_slot!(self, |i| self.slot(i) as $t) })* }
    };
}

macro_rules! number {
    ($name:ident $n:tt $native:ident $t:ty, $($special:tt)*) => {
        // A newtype for each, since impls on `S::f32s` and `S::u32s` would be held to overlap.
        #[derive(Clone, Copy)]
        pub struct $name<S: Simd>([S::$native; $n]);

        impl<S: Simd> NumberPack<Token<S>> for $name<S> {
            type Element = $t;

            inline! {
                $($special)*
                fn splat(b: Token<S>, value: $t) -> Self { Self([S::$native::splat(b.0, value); $n]) }
                fn select(mask: Masks<S>, yes: Self, no: Self) -> Self {
                    let masks = widen!($n, mask.0);
                    Self(registers!($n, |k| masks[k].select(yes.0[k], no.0[k])))
                }
                fn or_zero(self, mask: Masks<S>, _: Self) -> Self {
                    let masks = widen!($n, mask.0);
                    Self(registers!($n, |k| (self.0[k].bitcast::<S::u8s>() & masks[k].to_vector().bitcast::<S::u8s>()).bitcast()))
                }
                fn add(self, other: Self) -> Self { Self(registers!($n, |k| self.0[k] + other.0[k])) }
                fn sub(self, other: Self) -> Self { Self(registers!($n, |k| self.0[k] - other.0[k])) }
                fn mul(self, other: Self) -> Self { Self(registers!($n, |k| self.0[k] * other.0[k])) }
                fn rem(self, other: Self, live: Masks<S>) -> Self {
                    by_slot!(self, |i| NumberPack::<Scalar>::rem(self.slot(i), other.slot(i), live.0.test(i)))
                }
                fn abs(self) -> Self { Self(registers!($n, |k| self.0[k].abs())) }
                fn lt(self, other: Self) -> Masks<S> { Masks(narrow!($n, registers!($n, |k| self.0[k].simd_lt(other.0[k])))) }
                fn le(self, other: Self) -> Masks<S> { Masks(narrow!($n, registers!($n, |k| self.0[k].simd_le(other.0[k])))) }
                fn eq(self, other: Self) -> Masks<S> { Masks(narrow!($n, registers!($n, |k| self.0[k].simd_eq(other.0[k])))) }
            }
            casts!(
                to_f32 F32 f32, to_f64 F64 f64, to_i8 I8 i8, to_u8 U8 u8, to_i16 I16 i16, to_u16 U16 u16,
                to_u32 U32 u32, to_i64 I64 i64, to_u64 U64 u64
            );
        }

        impl<S: Simd> Slots<Token<S>> for $name<S> {
            inline! {
                fn from_fn(b: Token<S>, value: impl Fn(usize) -> $t) -> Self {
                    Self(registers!($n, |k| S::$native::from_fn(b.0, #[inline(always)] |i| value(k * S::$native::LEN + i))))
                }
                fn load(b: Token<S>, values: &[$t]) -> Self {
                    Self(registers!($n, |k| S::$native::from_slice(b.0, &values[k * S::$native::LEN..][..S::$native::LEN])))
                }
                fn slot(&self, index: usize) -> $t { self.0[index / S::$native::LEN][index % S::$native::LEN] }
            }
        }
    };
}

/// `as i32`, whose saturation the optimiser would do slot by slot.
macro_rules! truncate {
    (f32s $n:tt, $pack:ident) => {
        I32s(registers!($n, |k| $pack.0[k].to_int_precise()))
    };
    (f64s $n:tt, $pack:ident) => {
        by_slot!($pack, |i| $pack.slot(i) as i32)
    };
}

macro_rules! floats {
    ($($name:ident $n:tt $native:tt $t:ty, $bits:ident;)*) => {$(
        number! {
            $name $n $native $t,
            fn div(self, other: Self, _: Masks<S>) -> Self { Self(registers!($n, |k| self.0[k] / other.0[k])) }
            fn neg(self) -> Self { Self(registers!($n, |k| -self.0[k])) }
            fn to_i32(self) -> I32s<S> { truncate!($native $n, self) }
        }

        impl<S: Simd> FloatPack<Token<S>> for $name<S> {
            type Bits = $bits<S>;

            inline! {
                fn sqrt(self) -> Self { Self(registers!($n, |k| self.0[k].sqrt())) }
                fn floor(self) -> Self { Self(registers!($n, |k| self.0[k].floor())) }
                fn ceil(self) -> Self { Self(registers!($n, |k| self.0[k].ceil())) }
                fn trunc(self) -> Self { Self(registers!($n, |k| self.0[k].trunc())) }
                fn copysign(self, sign: Self) -> Self { Self(registers!($n, |k| self.0[k].copysign(sign.0[k]))) }
                fn to_bits(self) -> $bits<S> { $bits(registers!($n, |k| self.0[k].to_bits())) }
                fn from_bits(bits: $bits<S>) -> Self { Self(registers!($n, |k| S::$native::from_bits(bits.0[k]))) }
            }
        }
    )*};
}

macro_rules! integers {
    ($($name:ident $n:tt $native:ident $t:ty;)*) => {$(
        number! {
            $name $n $native $t,
            fn div(self, other: Self, live: Masks<S>) -> Self {
                by_slot!(self, |i| NumberPack::<Scalar>::div(self.slot(i), other.slot(i), live.0.test(i)))
            }
            fn neg(self) -> Self { Self(registers!($n, |k| !self.0[k] + 1)) }
            fn to_i32(self) -> I32s<S> { by_slot!(self, |i| self.slot(i) as i32) }
        }

        impl<S: Simd> IntPack<Token<S>> for $name<S> {
            inline! {
                fn and(self, other: Self) -> Self { Self(registers!($n, |k| self.0[k] & other.0[k])) }
                fn or(self, other: Self) -> Self { Self(registers!($n, |k| self.0[k] | other.0[k])) }
                fn xor(self, other: Self) -> Self { Self(registers!($n, |k| self.0[k] ^ other.0[k])) }
                fn shl(self, by: Self) -> Self { Self(registers!($n, |k| self.0[k] << by.0[k])) }
                fn shr(self, by: Self) -> Self { Self(registers!($n, |k| self.0[k] >> by.0[k])) }
                fn shl_all(self, by: u32) -> Self { Self(registers!($n, |k| self.0[k] << by)) }
                fn shr_all(self, by: u32) -> Self { Self(registers!($n, |k| self.0[k] >> by)) }
            }
        }
    )*};
}

macro_rules! backend {
    ($masks:ident, $one:ident) => {
        /// The back end for the instruction set `S`.
        #[derive(Clone, Copy, Debug)]
        pub struct Token<S>(pub(in crate::compute) S);

        #[derive(Clone, Copy)]
        pub struct Masks<S: Simd>(S::$masks);

        impl<S: Simd> PackBackend for Token<S> {
            type Mask = Masks<S>;
            type F32 = F32s<S>;
            type F64 = F64s<S>;
            type I8 = I8s<S>;
            type U8 = U8s<S>;
            type I16 = I16s<S>;
            type U16 = U16s<S>;
            type I32 = I32s<S>;
            type U32 = U32s<S>;
            type I64 = I64s<S>;
            type U64 = U64s<S>;
            // Only AVX-512 has registers this wide, and only it has masked instructions.
            const MASKS_FREELY: bool = S::u32s::LEN == 16;

            inline! { fn call<R>(self, body: impl FnOnce() -> R) -> R { self.0.vectorize(body) } }
            crate::compute::per_slot::per_slot_on_cpu!();
        }

        impl<S: Simd> Cpu for Token<S> {
            const WIDTH: usize = S::$one::LEN;

            inline! { fn bits(mask: Masks<S>) -> u64 { mask.0.to_bitmask() } }
        }

        impl<S: Simd> Mask<Token<S>> for Masks<S> {
            inline! {
                fn splat(b: Token<S>, value: bool) -> Self { Self(S::$masks::splat(b.0, value)) }
                fn and(self, other: Self) -> Self { Self(self.0 & other.0) }
                fn or(self, other: Self) -> Self { Self(self.0 | other.0) }
                fn xor(self, other: Self) -> Self { Self(self.0 ^ other.0) }
                fn not(self) -> Self { Self(!self.0) }
                fn any(self) -> bool { self.0.any_true() }
            }
        }
    };
}

pub use narrow::Token as Narrow;
pub use wide::Token as Wide;

mod wide {
    use super::*;

    type I8s<S> = Widened<I32s<S>, i8>;
    type U8s<S> = Widened<U32s<S>, u8>;
    type I16s<S> = Widened<I32s<S>, i16>;
    type U16s<S> = Widened<U32s<S>, u16>;

    backend!(mask32s, u32s);
    floats!(F32s 1 f32s f32, U32s; F64s 2 f64s f64, U64s;);
    integers!(I32s 1 i32s i32; U32s 1 u32s u32; I64s 2 i64s i64; U64s 2 u64s u64;);
}

mod narrow {
    use super::*;

    backend!(mask8s, u8s);
    floats!(F32s 4 f32s f32, U32s; F64s 8 f64s f64, U64s;);
    integers!(I8s 1 i8s i8; U8s 1 u8s u8; I16s 2 i16s i16; U16s 2 u16s u16;);
    integers!(I32s 4 i32s i32; U32s 4 u32s u32; I64s 8 i64s i64; U64s 8 u64s u64;);
}
