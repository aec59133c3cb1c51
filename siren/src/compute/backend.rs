//! What a target must provide to run kernels.
//!
//! Every operation works slot by slot and has exactly one right answer, that of the same operation
//! on one Rust number, with integers wrapping. That is why all back ends agree to the bit.
#![allow(missing_docs, reason = "public only for the macros")]

use std::fmt;

use super::per_slot::Unpack;
use super::{Live, Packed, Varying};

/// A target for kernels: one number at a time, a SIMD register's worth, or a shader.
pub trait PackBackend: Copy + Send + Sync + 'static {
    type Mask: Mask<Self>;
    type F32: FloatPack<Self, Element = f32, Bits = Self::U32>;
    type F64: FloatPack<Self, Element = f64, Bits = Self::U64>;
    type I8: IntPack<Self, Element = i8>;
    type U8: IntPack<Self, Element = u8>;
    type I16: IntPack<Self, Element = i16>;
    type U16: IntPack<Self, Element = u16>;
    type I32: IntPack<Self, Element = i32>;
    type U32: IntPack<Self, Element = u32>;
    type I64: IntPack<Self, Element = i64>;
    type U64: IntPack<Self, Element = u64>;
    /// Whether the library may work in `f64` where a kernel does not.
    const HAS_DOUBLES: bool = true;
    /// Whether an operation can leave some slots as they were at no cost.
    const MASKS_FREELY: bool = true;

    /// Runs `body` as a function of its own, with this back end's instructions enabled.
    ///
    /// Large routines go through here so that each use does not compile another copy.
    fn call<R>(self, body: impl FnOnce() -> R) -> R;

    /// Calls `work` on the `arguments` of each live slot in turn. A shader cannot do that, so there it leaves the pass
    /// to the CPU, with `why` as the reason.
    fn per_slot<U: Unpack<Self>, T: Packed>(
        live: Live<Self>,
        arguments: U,
        why: &'static str,
        work: impl FnMut(U::Plain) -> T,
    ) -> Varying<Self, T>;

    inline! {
        /// Runs `body` while any slot is live. `body` returns the slots that are still live.
        fn repeat(self, mut live: Self::Mask, mut body: impl FnMut(Self::Mask) -> Self::Mask) {
            while live.any() {
                live = body(live);
            }
        }

        /// Panics if any slot is set, or has the run fail later.
        #[track_caller]
        fn fault(self, faulty: Self::Mask, message: fmt::Arguments<'_>) {
            if faulty.any() {
                crate::base::fault::fault(message);
            }
        }

        /// For a shader: while a name is set, splatted values become uniforms, which can change from pass to pass.
        fn giving(self, _name: Option<&'static str>) {}
        /// Labels what is computed from here until `end` with the name of a variable, to make a shader readable.
        fn begin(self, _variable: &'static str) {}
        fn end(self) {}
    }
}

/// A back end whose packs live in this processor's registers, and so can be filled from memory.
pub trait Cpu:
    PackBackend<
        F32: Slots<Self>,
        F64: Slots<Self>,
        I8: Slots<Self>,
        U8: Slots<Self>,
        I16: Slots<Self>,
        U16: Slots<Self>,
        I32: Slots<Self>,
        U32: Slots<Self>,
        I64: Slots<Self>,
        U64: Slots<Self>,
    >
{
    /// How many values a pack holds.
    const WIDTH: usize;

    /// A bit for each slot of `mask`, the first lowest.
    fn bits(mask: Self::Mask) -> u64;
}

/// A pack of `bool`s.
pub trait Mask<B>: Copy {
    fn splat(b: B, value: bool) -> Self;
    fn and(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    fn not(self) -> Self;
    /// Whether any slot is set.
    fn any(self) -> bool;
}

/// A pack of numbers.
pub trait NumberPack<B: PackBackend>: Copy {
    type Element: Copy;

    fn splat(b: B, value: Self::Element) -> Self;
    fn select(mask: B::Mask, yes: Self, no: Self) -> Self;
    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    /// Divides. An integer zero divisor panics only in a `live` slot.
    fn div(self, other: Self, live: B::Mask) -> Self;
    /// The remainder of [`div`](Self::div).
    fn rem(self, other: Self, live: B::Mask) -> Self;
    fn neg(self) -> Self;
    fn abs(self) -> Self;
    fn lt(self, other: Self) -> B::Mask;
    fn le(self, other: Self) -> B::Mask;
    fn eq(self, other: Self) -> B::Mask;
    inline! {
        /// [`select`](Self::select) between `self` and `zero`, which some back ends can do more cheaply.
        fn or_zero(self, mask: B::Mask, zero: Self) -> Self { Self::select(mask, self, zero) }
        fn is_nan(self) -> B::Mask { self.eq(self).not() }
        fn is_finite(self, infinity: Self) -> B::Mask { self.abs().lt(infinity) }
    }

    // Conversions that behave as Rust's `as` does.
    fn to_f32(self) -> B::F32;
    fn to_f64(self) -> B::F64;
    fn to_i8(self) -> B::I8;
    fn to_u8(self) -> B::U8;
    fn to_i16(self) -> B::I16;
    fn to_u16(self) -> B::U16;
    fn to_i32(self) -> B::I32;
    fn to_u32(self) -> B::U32;
    fn to_i64(self) -> B::I64;
    fn to_u64(self) -> B::U64;
}

/// A pack of floating-point numbers.
pub trait FloatPack<B: PackBackend>: NumberPack<B> {
    type Bits: IntPack<B>;

    fn sqrt(self) -> Self;
    fn floor(self) -> Self;
    fn ceil(self) -> Self;
    fn trunc(self) -> Self;
    fn copysign(self, sign: Self) -> Self;
    fn to_bits(self) -> Self::Bits;
    fn from_bits(bits: Self::Bits) -> Self;
}

/// A pack of integers. Shift distances are below the element's width.
pub trait IntPack<B: PackBackend>: NumberPack<B> {
    fn and(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    fn shl(self, by: Self) -> Self;
    fn shr(self, by: Self) -> Self;
    fn shl_all(self, by: u32) -> Self;
    fn shr_all(self, by: u32) -> Self;
}

/// Access to the single values in a pack.
pub trait Slots<B: PackBackend>: NumberPack<B> {
    fn from_fn(b: B, value: impl Fn(usize) -> Self::Element) -> Self;
    fn slot(&self, index: usize) -> Self::Element;

    inline! {
        /// Loads a pack from `values`, which has one value for each slot.
        fn load(b: B, values: &[Self::Element]) -> Self { Self::from_fn(b, #[inline(always)] |i| values[i]) }
    }
}
