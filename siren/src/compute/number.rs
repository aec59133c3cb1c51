//! Rust's number types on a back end's registers, and arithmetic on packs of them.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Sub};

use super::Scalar;
use super::backend::{Cpu, FloatPack, IntPack, NumberPack, PackBackend, Slots};
use super::varying::{Live, Packed, Varying, splat};
use super::vector::Coordinate;

/// A primitive number of up to 64 bits.
#[doc(hidden)]
pub trait Number: Copy + PartialOrd + Default + Send + Sync + 'static {
    type Register<B: PackBackend>: NumberPack<B>;
    const IS_FLOAT: bool;
    const ZERO: Self;

    fn to_register<B: PackBackend>(self, b: B) -> Self::Register<B>;
    fn gather_register<B: Cpu>(b: B, value: impl Fn(usize) -> Self) -> Self::Register<B>;
    fn load_register<B: Cpu>(b: B, values: &[Self]) -> Self::Register<B>;
    fn from_register<B: Cpu>(register: &Self::Register<B>, index: usize) -> Self;
    /// `value as Self`.
    fn convert<B: PackBackend, T: Number>(value: Varying<B, T>) -> Self::Register<B>;
    fn convert_scalar(value: f64) -> Self;
    /// Builds a number from the low and high 32 bits, which `half` takes out again. `high` is used only for a 64-bit
    /// type.
    fn join_halves<B: PackBackend>(low: B::U32, high: impl FnOnce() -> B::U32) -> Self::Register<B>;
    fn half<B: PackBackend>(register: Self::Register<B>, high: bool) -> B::U32;
}

/// A primitive integer of up to 64 bits.
#[doc(hidden)]
pub trait Integer: Number {
    /// `Register` again, with the extra bound that a subtrait cannot add to it.
    type Ints<B: PackBackend>: IntPack<B>;
    const BITS: u32;

    fn ints<B: PackBackend>(register: Self::Register<B>) -> Self::Ints<B>;
    fn from_ints<B: PackBackend>(ints: Self::Ints<B>) -> Self::Register<B>;
}

/// `f32` or `f64`.
pub trait Float: Coordinate {
    /// `Register` again, with the extra bound that a subtrait cannot add to it.
    #[doc(hidden)]
    type Floats<B: PackBackend>: FloatPack<B, Bits = <Self::Bits as Number>::Register<B>>;
    #[doc(hidden)]
    type Bits: Integer;
    /// The stored bits of the significand.
    #[doc(hidden)]
    const FRACTION_BITS: u32;
    #[doc(hidden)]
    const EXPONENT_BIAS: u32;

    #[doc(hidden)]
    fn floats<B: PackBackend>(register: Self::Register<B>) -> Self::Floats<B>;
    #[doc(hidden)]
    fn from_floats<B: PackBackend>(floats: Self::Floats<B>) -> Self::Register<B>;
}

macro_rules! load {
    (isize $($rest:tt)*) => { load!(usize $($rest)*) };
    (usize $register:ident, $b:ident, $values:ident) => { Self::gather_register($b, #[inline(always)] |i| $values[i]) };
    ($t:ident $register:ident, $b:ident, $values:ident) => { B::$register::load($b, $values) };
}

macro_rules! halves {
    (f32 $($rest:tt)*) => { halves!(@float F32 u32); };
    (f64 $($rest:tt)*) => { halves!(@float F64 u64); };
    (@float $register:ident $bits:ident) => {
        inline! {
            fn join_halves<B: PackBackend>(low: B::U32, high: impl FnOnce() -> B::U32) -> B::$register {
                FloatPack::from_bits($bits::join_halves::<B>(low, high))
            }
            fn half<B: PackBackend>(register: B::$register, high: bool) -> B::U32 { $bits::half::<B>(register.to_bits(), high) }
        }
    };
    ($t:ident $register:ident $cast:ident) => {
        inline! {
            fn join_halves<B: PackBackend>(low: B::U32, high: impl FnOnce() -> B::U32) -> B::$register {
                if size_of::<$t>() < 8 { low.$cast() } else { low.to_u64().or(high().to_u64().shl_all(32)).$cast() }
            }
            fn half<B: PackBackend>(register: B::$register, high: bool) -> B::U32 {
                if high { register.to_u64().shr_all(32).to_u32() } else { register.to_u32() }
            }
        }
    };
}

macro_rules! numbers {
    ($($t:ident in $register:ident as $element:ident by $cast:ident, float $float:literal;)*) => {$(
        impl Number for $t {
            type Register<B: PackBackend> = B::$register;
            const IS_FLOAT: bool = $float;
            const ZERO: Self = 0 as $t;
            halves!($t $register $cast);

            inline! {
                fn to_register<B: PackBackend>(self, b: B) -> B::$register { B::$register::splat(b, self as $element) }
                fn gather_register<B: Cpu>(b: B, value: impl Fn(usize) -> $t) -> B::$register {
                    B::$register::from_fn(b, #[inline(always)] |i| value(i) as $element)
                }
                fn load_register<B: Cpu>(b: B, values: &[$t]) -> B::$register { load!($t $register, b, values) }
                fn from_register<B: Cpu>(register: &B::$register, index: usize) -> $t { register.slot(index) as $t }
                fn convert<B: PackBackend, T: Number>(value: Varying<B, T>) -> B::$register { value.pack.$cast() }
                fn convert_scalar(value: f64) -> $t { value as $t }
            }
        }
    )*};
}

numbers! {
    f32 in F32 as f32 by to_f32, float true;
    f64 in F64 as f64 by to_f64, float true;
    i8 in I8 as i8 by to_i8, float false;
    i16 in I16 as i16 by to_i16, float false;
    i32 in I32 as i32 by to_i32, float false;
    i64 in I64 as i64 by to_i64, float false;
    u8 in U8 as u8 by to_u8, float false;
    u16 in U16 as u16 by to_u16, float false;
    u32 in U32 as u32 by to_u32, float false;
    u64 in U64 as u64 by to_u64, float false;
}

macro_rules! integers {
    ($($t:ident $register:ident),*) => {$(
        impl Integer for $t {
            type Ints<B: PackBackend> = B::$register;
            const BITS: u32 = $t::BITS;

            inline! {
                fn ints<B: PackBackend>(register: B::$register) -> B::$register { register }
                fn from_ints<B: PackBackend>(ints: B::$register) -> B::$register { ints }
            }
        }
    )*};
}

integers!(i8 I8, i16 I16, i32 I32, i64 I64, u8 U8, u16 U16, u32 U32, u64 U64);

macro_rules! pointer_sized {
    ($($bits:literal: $($t:ident in $register:ident as $element:ident by $cast:ident),*;)*) => {$($(
        #[cfg(target_pointer_width = $bits)]
        numbers!($t in $register as $element by $cast, float false;);
        #[cfg(target_pointer_width = $bits)]
        integers!($t $register);
    )*)*};
}

pointer_sized! {
    "64": isize in I64 as i64 by to_i64, usize in U64 as u64 by to_u64;
    "32": isize in I32 as i32 by to_i32, usize in U32 as u32 by to_u32;
}

macro_rules! floats {
    ($($t:ident $register:ident $bits:ident),*) => {$(
        impl Float for $t {
            type Floats<B: PackBackend> = B::$register;
            type Bits = $bits;
            const FRACTION_BITS: u32 = $t::MANTISSA_DIGITS - 1;
            const EXPONENT_BIAS: u32 = $t::MAX_EXP as u32 - 1;

            inline! {
                fn floats<B: PackBackend>(register: B::$register) -> B::$register { register }
                fn from_floats<B: PackBackend>(floats: B::$register) -> B::$register { floats }
            }
        }
    )*};
}

floats!(f32 F32 u32, f64 F64 u64);

#[diagnostic::do_not_recommend]
impl<T: Number> Packed for T {
    type Pack<B: PackBackend> = T::Register<B>;
    const WORDS: usize = size_of::<T>().div_ceil(4);
    const BLANK: Self = T::ZERO;

    inline! {
        fn from_words<B: PackBackend>(_: B, words: &mut impl Iterator<Item = Varying<B, u32>>) -> T::Register<B> {
            let mut next = || words.next().expect("there is a word for each half").pack;
            T::join_halves::<B>(next(), next)
        }
        fn to_words<B: PackBackend>(value: Varying<B, T>, words: &mut impl Extend<Varying<B, u32>>) {
            words.extend((0..Self::WORDS).map(|k| Varying::from_pack(value.backend, T::half::<B>(value.pack, k == 1))));
        }
        fn splat<B: PackBackend>(self, b: B) -> T::Register<B> { self.to_register(b) }
        fn select<B: PackBackend>(mask: B::Mask, yes: T::Register<B>, no: T::Register<B>) -> T::Register<B> {
            NumberPack::select(mask, yes, no)
        }
        fn or_blank<B: PackBackend>(live: Live<B>, value: Varying<B, T>) -> Varying<B, T> {
            value.with(value.pack.or_zero(live.pack, value.of(0.0).pack))
        }
        fn gather<B: Cpu>(b: B, value: impl Fn(usize) -> T) -> T::Register<B> { T::gather_register(b, value) }
        fn load<B: Cpu>(b: B, values: &[T]) -> T::Register<B> { T::load_register(b, values) }
        fn slot<B: Cpu>(pack: &T::Register<B>, index: usize) -> T { T::from_register::<B>(pack, index) }
    }
}

macro_rules! operators {
    ($bound:ident: $($op:ident $method:ident |$a:ident, $b:ident| $result:expr;)*) => {$(
        impl<B: PackBackend, T: $bound> $op for Varying<B, T> {
            type Output = Self;
            inline! { fn $method(self, $b: Self) -> Self { let $a = self; $result } }
        }
    )*};
}

operators! { Number:
    Add add |a, b| a.with(a.pack.add(b.pack));
    Sub sub |a, b| a.with(a.pack.sub(b.pack));
    Mul mul |a, b| a.with(a.pack.mul(b.pack));
}

operators! { Float:
    Div div |a, b| a.quotient(b, a.constant(true));
}

operators! { Integer:
    BitAnd bitand |a, b| a.with_ints(a.ints().and(b.ints()));
    BitOr bitor |a, b| a.with_ints(a.ints().or(b.ints()));
    BitXor bitxor |a, b| a.with_ints(a.ints().xor(b.ints()));
}

impl<B: PackBackend, T: Number> Neg for Varying<B, T> {
    type Output = Self;
    inline! { fn neg(self) -> Self { self.with(self.pack.neg()) } }
}

#[doc(hidden)]
impl<B: PackBackend, T: Number> Varying<B, T> {
    inline! {
        /// The constant `value as T`.
        pub(crate) fn of(self, value: f64) -> Self { self.constant(T::convert_scalar(value)) }
        pub(crate) fn cast<U: Number>(self) -> Varying<B, U> { Varying::from_pack(self.backend, U::convert(self)) }
        pub(crate) fn quotient(self, by: Self, live: Live<B>) -> Self { self.with(self.pack.div(by.pack, live.pack)) }
        pub(crate) fn remainder(self, by: Self, live: Live<B>) -> Self { self.with(self.pack.rem(by.pack, live.pack)) }
        pub(crate) fn below(self, other: Self) -> Live<B> { Varying::from_pack(self.backend, self.pack.lt(other.pack)) }
        pub(crate) fn at_most(self, other: Self) -> Live<B> { Varying::from_pack(self.backend, self.pack.le(other.pack)) }
        pub(crate) fn equals(self, other: Self) -> Live<B> { Varying::from_pack(self.backend, self.pack.eq(other.pack)) }
        pub(crate) fn unordered(self) -> Live<B> { if T::IS_FLOAT { Varying::from_pack(self.backend, self.pack.is_nan()) } else { self.constant(false) } }

        pub fn abs(self) -> Self { self.with(self.pack.abs()) }
        /// The minimum. It ignores a NaN, as std does. Of two zeros it returns `self`, where std may return either.
        pub fn min(self, other: Self) -> Self { (self.at_most(other) | other.unordered()).select(self, other) }
        pub fn max(self, other: Self) -> Self { (other.at_most(self) | other.unordered()).select(self, other) }
        /// Clamps to a range, keeping a NaN as std does. With `low` above `high` it returns `high`, where std panics.
        pub fn clamp(self, low: Self, high: Self) -> Self {
            let raised = self.below(low).select(low, self);
            high.below(raised).select(high, raised)
        }
    }
}

#[doc(hidden)]
impl<B: PackBackend, T: Integer> Varying<B, T> {
    inline! {
        fn ints(self) -> T::Ints<B> { T::ints::<B>(self.pack) }
        fn with_ints(self, ints: T::Ints<B>) -> Self { self.with(T::from_ints::<B>(ints)) }
        pub(crate) fn shl_all(self, by: u32) -> Self { self.with_ints(self.ints().shl_all(by)) }
        pub(crate) fn shr_all(self, by: u32) -> Self { self.with_ints(self.ints().shr_all(by)) }
        fn distance_of<U: Integer>(self, by: Varying<B, U>) -> T::Ints<B> {
            (by.cast::<T>() & self.of((T::BITS - 1).into())).ints()
        }
        pub(crate) fn shift_left<U: Integer>(self, by: Varying<B, U>) -> Self {
            self.with_ints(self.ints().shl(self.distance_of(by)))
        }
        pub(crate) fn shift_right<U: Integer>(self, by: Varying<B, U>) -> Self {
            self.with_ints(self.ints().shr(self.distance_of(by)))
        }

        pub fn wrapping_add(self, other: Self) -> Self { self + other }
        pub fn wrapping_sub(self, other: Self) -> Self { self - other }
        pub fn wrapping_mul(self, other: Self) -> Self { self * other }
        pub fn saturating_add(self, other: Self) -> Self {
            let (sum, down) = (self + other, other.below(self.of(0.0)));
            self.saturate(sum, sum.below(self) ^ down, down)
        }
        pub fn saturating_sub(self, other: Self) -> Self {
            let (difference, up) = (self - other, other.below(self.of(0.0)));
            self.saturate(difference, self.below(difference) ^ up, !up)
        }
        fn saturate(self, wrapped: Self, overflowed: Live<B>, down: Live<B>) -> Self {
            overflowed.select(down.select(self.of(f64::MIN), self.of(f64::MAX)), wrapped)
        }
    }
}

#[doc(hidden)]
impl<B: PackBackend, T: Float> Varying<B, T> {
    inline! {
        fn floats(self) -> T::Floats<B> { T::floats::<B>(self.pack) }
        fn with_floats(self, floats: T::Floats<B>) -> Self { self.with(T::from_floats::<B>(floats)) }
        pub(crate) fn bits(self) -> Varying<B, T::Bits> { Varying::from_pack(self.backend, self.floats().to_bits()) }
        pub(crate) fn with_bits(self, bits: Varying<B, T::Bits>) -> Self {
            self.with_floats(FloatPack::from_bits(bits.pack))
        }

        pub fn sqrt(self) -> Self { self.with_floats(self.floats().sqrt()) }
        pub fn floor(self) -> Self { self.with_floats(self.floats().floor()) }
        pub fn ceil(self) -> Self { self.with_floats(self.floats().ceil()) }
        pub fn trunc(self) -> Self { self.with_floats(self.floats().trunc()) }
        pub fn copysign(self, sign: Self) -> Self { self.with_floats(self.floats().copysign(sign.floats())) }
        pub fn fract(self) -> Self { self - self.trunc() }
        pub fn round(self) -> Self {
            self.of(0.5).at_most(self.fract().abs()).select(self.trunc() + self.signum(), self.trunc())
        }
        pub fn recip(self) -> Self { self.of(1.0) / self }
        pub fn signum(self) -> Self { self.is_nan().select(self, self.of(1.0).copysign(self)) }
        pub fn is_nan(self) -> Live<B> { self.unordered() }
        pub fn is_finite(self) -> Live<B> { Varying::from_pack(self.backend, self.floats().is_finite(self.of(f64::INFINITY).floats())) }
    }
}

inline! {
    /// A plain value as a pack of one.
    pub(crate) fn single<T: Packed>(value: T) -> Varying<Scalar, T> { splat(Scalar, value) }
}
