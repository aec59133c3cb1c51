//! The back end one number wide. Plain Rust reaches the shared maths and draws through it.

use super::backend::{Cpu, FloatPack, IntPack, Mask, NumberPack, PackBackend, Slots};
use crate::base::fault::fault;

/// The back end whose pack is a single number.
#[derive(Clone, Copy, Debug)]
pub struct Scalar;

impl PackBackend for Scalar {
    type Mask = bool;
    type F32 = f32;
    type F64 = f64;
    type I8 = i8;
    type U8 = u8;
    type I16 = i16;
    type U16 = u16;
    type I32 = i32;
    type U32 = u32;
    type I64 = i64;
    type U64 = u64;

    #[inline(always)]
    fn call<R>(self, body: impl FnOnce() -> R) -> R {
        body()
    }

    super::per_slot::per_slot_on_cpu!();
}

impl Cpu for Scalar {
    const WIDTH: usize = 1;

    inline! { fn bits(mask: bool) -> u64 { mask.into() } }
}

impl Mask<Scalar> for bool {
    inline! {
        fn splat(_: Scalar, value: bool) -> bool { value }
        fn and(self, other: bool) -> bool { self & other }
        fn or(self, other: bool) -> bool { self | other }
        fn xor(self, other: bool) -> bool { self ^ other }
        fn not(self) -> bool { !self }
        fn any(self) -> bool { self }
    }
}

macro_rules! number {
    ($t:ty, $($arithmetic:tt)*) => {
        impl NumberPack<Scalar> for $t {
            type Element = $t;

            inline! {
                $($arithmetic)*
                fn splat(_: Scalar, value: $t) -> $t { value }
                fn select(mask: bool, yes: $t, no: $t) -> $t { if mask { yes } else { no } }
                fn lt(self, other: $t) -> bool { self < other }
                fn le(self, other: $t) -> bool { self <= other }
                fn eq(self, other: $t) -> bool { self == other }
                fn to_f32(self) -> f32 { self as f32 }
                fn to_f64(self) -> f64 { self as f64 }
                fn to_i8(self) -> i8 { self as i8 }
                fn to_u8(self) -> u8 { self as u8 }
                fn to_i16(self) -> i16 { self as i16 }
                fn to_u16(self) -> u16 { self as u16 }
                fn to_i32(self) -> i32 { self as i32 }
                fn to_u32(self) -> u32 { self as u32 }
                fn to_i64(self) -> i64 { self as i64 }
                fn to_u64(self) -> u64 { self as u64 }
            }
        }

        impl Slots<Scalar> for $t {
            inline! {
                fn from_fn(_: Scalar, value: impl Fn(usize) -> $t) -> $t { value(0) }
                fn slot(&self, _: usize) -> $t { *self }
            }
        }
    };
}

macro_rules! floats {
    ($($t:ident $bits:ty),*) => {$(
        number! {
            $t,
            fn add(self, other: $t) -> $t { self + other }
            fn sub(self, other: $t) -> $t { self - other }
            fn mul(self, other: $t) -> $t { self * other }
            fn div(self, other: $t, _: bool) -> $t { self / other }
            fn rem(self, other: $t, _: bool) -> $t { self % other }
            fn neg(self) -> $t { -self }
            fn abs(self) -> $t { $t::abs(self) }
        }

        impl FloatPack<Scalar> for $t {
            type Bits = $bits;

            inline! {
                fn sqrt(self) -> $t { $t::sqrt(self) }
                fn floor(self) -> $t { $t::floor(self) }
                fn ceil(self) -> $t { $t::ceil(self) }
                fn trunc(self) -> $t { $t::trunc(self) }
                fn copysign(self, sign: $t) -> $t { $t::copysign(self, sign) }
                fn to_bits(self) -> $bits { $t::to_bits(self) }
                fn from_bits(bits: $bits) -> $t { $t::from_bits(bits) }
            }
        }
    )*};
}

macro_rules! integers {
    ($($t:ty),*) => {$(
        number! {
            $t,
            fn add(self, other: $t) -> $t { self.wrapping_add(other) }
            fn sub(self, other: $t) -> $t { self.wrapping_sub(other) }
            fn mul(self, other: $t) -> $t { self.wrapping_mul(other) }
            fn div(self, other: $t, live: bool) -> $t { if can_divide(live, other == 0) { self.wrapping_div(other) } else { 0 } }
            fn rem(self, other: $t, live: bool) -> $t { if can_divide(live, other == 0) { self.wrapping_rem(other) } else { 0 } }
            fn neg(self) -> $t { self.wrapping_neg() }
            fn abs(self) -> $t { self.abs_diff(0) as $t }
        }

        impl IntPack<Scalar> for $t {
            inline! {
                fn and(self, other: $t) -> $t { self & other }
                fn or(self, other: $t) -> $t { self | other }
                fn xor(self, other: $t) -> $t { self ^ other }
                fn shl(self, by: $t) -> $t { self << by }
                fn shr(self, by: $t) -> $t { self >> by }
                fn shl_all(self, by: u32) -> $t { self << by }
                fn shr_all(self, by: u32) -> $t { self >> by }
            }
        }
    )*};
}

floats!(f32 u32, f64 u64);
integers!(i8, u8, i16, u16, i32, u32, i64, u64);

inline! {
    fn can_divide(live: bool, by_zero: bool) -> bool {
        if live && by_zero {
            fault(format_args!("attempt to divide by zero"));
        }
        live && !by_zero
    }
}
