//! The SIMD back end, over any instruction set that `fearless_simd` has.
//!
//! A pack holds one register of 32-bit values. Its 64-bit values take two registers, so that a
//! kernel can mix both under one mask.

use fearless_simd::prelude::*;

use super::Scalar;
use super::backend::{Backend, Cpu, FloatPack, IntPack, Mask, NumberPack, Slots};

/// The back end for the instruction set `S`.
#[derive(Clone, Copy, Debug)]
pub struct Wide<S>(pub(super) S);

/// A pack in one register.
#[derive(Clone, Copy)]
pub struct One<V>(V);

/// A pack in two registers, low slots first.
#[derive(Clone, Copy)]
pub struct Two<V>(V, V);

macro_rules! pack_types {
    ($($name:ident $shape:ident $native:ident),*) => {$(
        // A newtype for each, since impls on `S::f32s` and `S::u32s` would be held to overlap.
        #[derive(Clone, Copy)]
        pub struct $name<S: Simd>($shape<S::$native>);
    )*};
}

pack_types!(
    Masks One mask32s,
    F32s One f32s, I32s One i32s, U32s One u32s,
    F64s Two f64s, I64s Two i64s, U64s Two u64s
);

impl<S: Simd> Backend for Wide<S> {
    type Mask = Masks<S>;
    type F32 = F32s<S>;
    type F64 = F64s<S>;
    type I32 = I32s<S>;
    type U32 = U32s<S>;
    type I64 = I64s<S>;
    type U64 = U64s<S>;

    #[inline(always)]
    fn call<R>(self, body: impl FnOnce() -> R) -> R {
        self.0.vectorize(body)
    }
}

impl<S: Simd> Cpu for Wide<S> {
    const WIDTH: usize = S::f32s::LEN;

    inline! { fn test(mask: Masks<S>, index: usize) -> bool { mask.0.0.test(index) } }
}

/// Applies `$op` to each register of the named packs.
macro_rules! each {
    (One, $($v:ident = $pack:expr),+ => $op:expr) => {{
        $(let $v = $pack.0.0;)+
        One($op)
    }};
    (Two, $($v:ident = $pack:expr),+ => $op:expr) => {
        Two({ $(let $v = $pack.0.0;)+ $op }, { $(let $v = $pack.0.1;)+ $op })
    };
}

impl<S: Simd> Mask<Wide<S>> for Masks<S> {
    inline! {
        fn splat(b: Wide<S>, value: bool) -> Self { Self(One(S::mask32s::splat(b.0, value))) }
        fn and(self, other: Self) -> Self { Self(each!(One, a = self, b = other => a & b)) }
        fn or(self, other: Self) -> Self { Self(each!(One, a = self, b = other => a | b)) }
        fn xor(self, other: Self) -> Self { Self(each!(One, a = self, b = other => a ^ b)) }
        fn not(self) -> Self { Self(each!(One, a = self => !a)) }
        fn any(self) -> bool { self.0.0.any_true() }
    }
}

/// The parts of a pack that depend on how many registers it has.
macro_rules! shaped {
    (One, splat $value:expr) => {
        One($value)
    };
    (Two, splat $value:expr) => {
        Two($value, $value)
    };
    (One, narrow $masks:expr) => {
        Masks($masks)
    };
    (Two, narrow $masks:expr) => {{
        let m = $masks;
        Masks(One(m.0.narrow(m.1)))
    }};
    (One, widen $mask:expr) => {
        ($mask.0,)
    };
    (Two, widen $mask:expr) => {{
        let (low, high) = $mask.0.0.widen();
        (Two(low, high),)
    }};
    (One, from_fn $v:ty, $s:expr, $f:ident) => {
        One(<$v>::from_fn($s, $f))
    };
    (Two, from_fn $v:ty, $s:expr, $f:ident) => {
        Two(
            <$v>::from_fn($s, &$f),
            <$v>::from_fn(
                $s,
                #[inline(always)]
                |i| $f(i + <$v>::LEN),
            ),
        )
    };
    (One, slot $v:ty, $pack:expr, $i:ident) => {
        $pack.0[$i]
    };
    (Two, slot $v:ty, $pack:expr, $i:ident) => {
        if $i < <$v>::LEN { $pack.0[$i] } else { $pack.1[$i - <$v>::LEN] }
    };
}

/// Computes a pack slot by slot with the scalar back end, for operations that have no instruction.
macro_rules! by_slot {
    ($pack:ident, $like:ident, |$i:ident| $value:expr) => {
        $pack::from_fn(
            Wide($like.0.0.token()),
            #[inline(always)]
            |$i| $value,
        )
    };
}

macro_rules! number {
    ($name:ident $shape:ident $native:ident $t:ty, $($special:tt)*) => {
        impl<S: Simd> NumberPack<Wide<S>> for $name<S> {
            type Element = $t;

            inline! {
                $($special)*
                fn splat(b: Wide<S>, value: $t) -> Self {
                    Self(shaped!($shape, splat S::$native::splat(b.0, value)))
                }
                fn select(mask: Masks<S>, yes: Self, no: Self) -> Self {
                    let mask = shaped!($shape, widen mask);
                    Self(each!($shape, m = mask, a = yes, b = no => m.select(a, b)))
                }
                fn add(self, other: Self) -> Self { Self(each!($shape, a = self, b = other => a + b)) }
                fn sub(self, other: Self) -> Self { Self(each!($shape, a = self, b = other => a - b)) }
                fn mul(self, other: Self) -> Self { Self(each!($shape, a = self, b = other => a * b)) }
                fn rem(self, other: Self, live: Masks<S>) -> Self {
                    by_slot!(Self, self, |i| NumberPack::<Scalar>::rem(self.slot(i), other.slot(i), live.0.0.test(i)))
                }
                fn abs(self) -> Self { Self(each!($shape, a = self => a.abs())) }
                fn lt(self, other: Self) -> Masks<S> {
                    shaped!($shape, narrow each!($shape, a = self, b = other => a.simd_lt(b)))
                }
                fn le(self, other: Self) -> Masks<S> {
                    shaped!($shape, narrow each!($shape, a = self, b = other => a.simd_le(b)))
                }
                fn eq(self, other: Self) -> Masks<S> {
                    shaped!($shape, narrow each!($shape, a = self, b = other => a.simd_eq(b)))
                }
                // The optimiser turns these into single instructions wherever one means the same.
                fn to_f32(self) -> F32s<S> { by_slot!(F32s, self, |i| self.slot(i) as f32) }
                fn to_f64(self) -> F64s<S> { by_slot!(F64s, self, |i| self.slot(i) as f64) }
                fn to_i32(self) -> I32s<S> { by_slot!(I32s, self, |i| self.slot(i) as i32) }
                fn to_u32(self) -> U32s<S> { by_slot!(U32s, self, |i| self.slot(i) as u32) }
                fn to_i64(self) -> I64s<S> { by_slot!(I64s, self, |i| self.slot(i) as i64) }
                fn to_u64(self) -> U64s<S> { by_slot!(U64s, self, |i| self.slot(i) as u64) }
            }
        }

        impl<S: Simd> Slots<Wide<S>> for $name<S> {
            inline! {
                fn from_fn(b: Wide<S>, value: impl Fn(usize) -> $t) -> Self {
                    Self(shaped!($shape, from_fn S::$native, b.0, value))
                }
                fn slot(&self, index: usize) -> $t { shaped!($shape, slot S::$native, self.0, index) }
            }
        }
    };
}

macro_rules! floats {
    ($($name:ident $shape:ident $native:ident $t:ty, $bits:ident;)*) => {$(
        number! {
            $name $shape $native $t,
            fn div(self, other: Self, _: Masks<S>) -> Self { Self(each!($shape, a = self, b = other => a / b)) }
            fn neg(self) -> Self { Self(each!($shape, a = self => -a)) }
        }

        impl<S: Simd> FloatPack<Wide<S>> for $name<S> {
            type Bits = $bits<S>;

            inline! {
                fn sqrt(self) -> Self { Self(each!($shape, a = self => a.sqrt())) }
                fn floor(self) -> Self { Self(each!($shape, a = self => a.floor())) }
                fn ceil(self) -> Self { Self(each!($shape, a = self => a.ceil())) }
                fn trunc(self) -> Self { Self(each!($shape, a = self => a.trunc())) }
                fn copysign(self, sign: Self) -> Self { Self(each!($shape, a = self, b = sign => a.copysign(b))) }
                fn to_bits(self) -> $bits<S> { $bits(each!($shape, a = self => a.to_bits())) }
                fn from_bits(bits: $bits<S>) -> Self { Self(each!($shape, a = bits => S::$native::from_bits(a))) }
            }
        }
    )*};
}

macro_rules! integers {
    ($($name:ident $shape:ident $native:ident $t:ty;)*) => {$(
        number! {
            $name $shape $native $t,
            fn div(self, other: Self, live: Masks<S>) -> Self {
                by_slot!(Self, self, |i| NumberPack::<Scalar>::div(self.slot(i), other.slot(i), live.0.0.test(i)))
            }
            fn neg(self) -> Self { Self(each!($shape, a = self => !a + 1)) }
        }

        impl<S: Simd> IntPack<Wide<S>> for $name<S> {
            inline! {
                fn and(self, other: Self) -> Self { Self(each!($shape, a = self, b = other => a & b)) }
                fn or(self, other: Self) -> Self { Self(each!($shape, a = self, b = other => a | b)) }
                fn xor(self, other: Self) -> Self { Self(each!($shape, a = self, b = other => a ^ b)) }
                fn shl(self, by: Self) -> Self { Self(each!($shape, a = self, b = by => a << b)) }
                fn shr(self, by: Self) -> Self { Self(each!($shape, a = self, b = by => a >> b)) }
                fn shl_all(self, by: u32) -> Self { Self(each!($shape, a = self => a << by)) }
                fn shr_all(self, by: u32) -> Self { Self(each!($shape, a = self => a >> by)) }
            }
        }
    )*};
}

floats! {
    F32s One f32s f32, U32s;
    F64s Two f64s f64, U64s;
}

integers! {
    I32s One i32s i32;
    U32s One u32s u32;
    I64s Two i64s i64;
    U64s Two u64s u64;
}
