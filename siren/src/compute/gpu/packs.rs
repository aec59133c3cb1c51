//! The back end whose operations add to a trace.
#![allow(missing_docs, reason = "public only for the macros")]

use std::fmt;
use std::marker::PhantomData;

use super::statements::{On, leave_if, refuse, report_fault, varying};
use super::trace::{self, Arg, Op, Ty, push};
use crate::compute::Packed;
use crate::compute::backend::{FloatPack, IntPack, Mask, NumberPack, PackBackend};
use crate::compute::per_slot::Unpack;

/// The back end whose pack is the one value of a shader's thread.
#[derive(Clone, Copy, Debug)]
pub struct Wgsl;

#[derive(Clone, Copy)]
pub struct Value<T> {
    pub arg: Arg,
    element: PhantomData<T>,
}

/// A `bool` or a number, as WGSL holds it.
pub trait Element: Copy {
    const TY: Ty;
    /// What brings a result back into range, if the type is narrower than what holds it.
    const WRAP: Option<&'static str> = None;

    fn bits(self) -> u64;
}

impl<T: Element> Value<T> {
    pub(super) fn new(arg: Arg) -> Self {
        Self { arg, element: PhantomData }
    }

    fn constant(value: T) -> Self {
        Self::new(Arg::Constant(T::TY, value.bits()))
    }

    /// A constant, or a uniform if the trace is recording a value that can change from pass to pass.
    fn number(value: T) -> Self {
        let given = trace::with(|trace| trace.giving.map(|name| trace.given(name, T::TY, value.bits())));
        given.map_or(Self::constant(value), Self::new)
    }

    fn op(op: Op, text: &'static str, args: &[Arg]) -> Self {
        Self::new(push(op, T::TY, text, args))
    }

    fn pure(text: &'static str, args: &[Arg]) -> Self {
        Self::op(Op::Pure, text, args)
    }

    fn wrapped(self) -> Self {
        T::WRAP.map_or(self, |text| Self::pure(text, &[self.arg]))
    }

    /// The operand to use for this value in an ordering comparison. On Mesa 22, `i64(x) < 0` is false for every `i32`,
    /// so an `i64` is ordered as a `u64`.
    fn comparable(self) -> Arg {
        if T::TY == Ty::I64 { self.convert::<u64>().xor(Value::constant(1 << 63)).arg } else { self.arg }
    }

    fn choose(mask: Value<bool>, yes: Self, no: Self) -> Self {
        Self::op(Op::Select, "select($2, $1, $0)", &[mask.arg, yes.arg, no.arg])
    }

    /// Converts as Rust's `as` does, except from a float to an integer.
    fn convert<U: Element>(self) -> Value<U> {
        // The width changes first, since it is the source's sign that is extended.
        let resized = match (T::TY, U::TY) {
            (Ty::I32, Ty::U64) => Some(Ty::I64),
            (Ty::U32, Ty::I64) => Some(Ty::U64),
            _ => None,
        };
        let arg = resized.map_or(self.arg, |ty| push(Op::Pure, ty, "$T($0)", &[self.arg]));
        if T::TY == U::TY { Value::new(arg).wrapped() } else { Value::pure("$T($0)", &[arg]).wrapped() }
    }
}

impl PackBackend for Wgsl {
    type Mask = Value<bool>;
    type F32 = Value<f32>;
    type F64 = Value<f64>;
    type I8 = Value<i8>;
    type U8 = Value<u8>;
    type I16 = Value<i16>;
    type U16 = Value<u16>;
    type I32 = Value<i32>;
    type U32 = Value<u32>;
    type I64 = Value<i64>;
    type U64 = Value<u64>;
    const HAS_DOUBLES: bool = false;

    fn call<R>(self, body: impl FnOnce() -> R) -> R {
        body()
    }

    fn per_slot<U: Unpack<Self>, T: Packed>(
        live: On<bool>,
        _: U,
        why: &'static str,
        _: impl FnMut(U::Plain) -> T,
    ) -> On<T> {
        refuse(why);
        live.constant(T::BLANK)
    }

    fn repeat(self, mut live: Value<bool>, mut body: impl FnMut(Value<bool>) -> Value<bool>) {
        trace::region("loop", &[], || {
            leave_if(varying(live.not().arg));
            live = Value::op(Op::Same, "", &[body(Value::constant(true)).arg]);
        });
    }

    fn fault(self, faulty: Value<bool>, message: fmt::Arguments<'_>) {
        let faulty: On<bool> = varying(faulty.arg);
        report_fault(faulty, message.to_string());
    }

    fn giving(self, name: Option<&'static str>) {
        trace::with(|trace| trace.giving = name);
    }

    fn begin(self, variable: &'static str) {
        trace::with(|trace| trace.labels.push(variable));
    }

    fn end(self) {
        trace::with(|trace| trace.labels.pop());
    }
}

impl Element for bool {
    const TY: Ty = Ty::Bool;

    fn bits(self) -> u64 {
        self.into()
    }
}

impl Mask<Wgsl> for Value<bool> {
    fn splat(_: Wgsl, value: bool) -> Self {
        Self::number(value)
    }
    fn and(self, other: Self) -> Self {
        Self::op(Op::And, "($0 & $1)", &[self.arg, other.arg])
    }
    fn or(self, other: Self) -> Self {
        Self::op(Op::Or, "($0 | $1)", &[self.arg, other.arg])
    }
    fn xor(self, other: Self) -> Self {
        Self::pure("($0 != $1)", &[self.arg, other.arg])
    }
    fn not(self) -> Self {
        Self::op(Op::Not, "!$0", &[self.arg])
    }
    /// Always true, since the mask is not known until the shader runs. So tracing skips no branch.
    fn any(self) -> bool {
        true
    }
}

macro_rules! binary {
    ($($name:ident $text:literal),*) => {$(
        fn $name(self, other: Self) -> Self { Self::pure($text, &[self.arg, other.arg]).wrapped() }
    )*};
}

macro_rules! number {
    ($t:ty, $to_integer:ident, $($rest:tt)*) => {
        impl NumberPack<Wgsl> for Value<$t> {
            type Element = $t;

            $($rest)*
            binary!(add "($0 + $1)", sub "($0 - $1)", mul "($0 * $1)");
            fn splat(_: Wgsl, value: $t) -> Self { Self::number(value) }
            fn select(mask: Value<bool>, yes: Self, no: Self) -> Self { Self::choose(mask, yes, no) }
            fn lt(self, other: Self) -> Value<bool> { Value::op(Op::Less, "($0 < $1)", &[self.comparable(), other.comparable()]) }
            fn le(self, other: Self) -> Value<bool> { Value::op(Op::AtMost, "($0 <= $1)", &[self.comparable(), other.comparable()]) }
            fn eq(self, other: Self) -> Value<bool> { Value::op(Op::Equal, "($0 == $1)", &[self.arg, other.arg]) }
            fn to_f32(self) -> Value<f32> { self.convert() }
            fn to_f64(self) -> Value<f64> { self.convert() }
            casts!($to_integer $t: to_i8 i8, to_u8 u8, to_i16 i16, to_u16 u16, to_i32 i32, to_u32 u32, to_i64 i64, to_u64 u64);
        }
    };
}

macro_rules! casts {
    (wrapping $t:ty: $($name:ident $to:ty),*) => { $(fn $name(self) -> Value<$to> { self.convert() })* };
    (saturating $t:ty: $($name:ident $to:ty),*) => {$(
        fn $name(self) -> Value<$to> {
            let value = Value::choose(Self::constant(<$to>::MAX as $t).le(self), Value::constant(<$to>::MAX), self.convert());
            let value = Value::choose(self.le(Self::constant(<$to>::MIN as $t)), Value::constant(<$to>::MIN), value);
            Value::choose(self.is_nan(), Value::constant(0), value)
        }
    )*};
}

macro_rules! floats {
    ($($t:ident $ty:ident $bits:ident),*) => {$(
        impl Element for $t {
            const TY: Ty = Ty::$ty;

            fn bits(self) -> u64 { self.to_bits().into() }
        }

        number! {
            $t, saturating,
            fn div(self, other: Self, _: Value<bool>) -> Self { Self::pure("($0 / $1)", &[self.arg, other.arg]) }
            // A GPU may divide by a reciprocal, which puts the quotient of an exact multiple on either side of a whole
            // number.
            fn rem(self, other: Self, live: Value<bool>) -> Self {
                let (size, divisor) = (self.abs(), other.abs());
                let rest = size.sub(divisor.mul(size.div(divisor, live).trunc()));
                let rest = Self::choose(rest.lt(Self::constant(0.0)), rest.add(divisor), rest);
                let rest = Self::choose(divisor.le(rest), rest.sub(divisor), rest);
                let signed = Self::choose(self.lt(Self::constant(0.0)), rest.neg(), rest);
                Self::choose(size.lt(divisor), self, signed)
            }
            fn neg(self) -> Self { Self::pure("(-$0)", &[self.arg]) }
            fn abs(self) -> Self { Self::pure("abs($0)", &[self.arg]) }
            fn is_nan(self) -> Value<bool> { Value::op(Op::IsNan, concat!(stringify!($t), "_is_nan($0)"), &[self.arg]) }
            fn is_finite(self, _: Self) -> Value<bool> { Value::pure(concat!(stringify!($t), "_is_finite($0)"), &[self.arg]) }
        }

        impl FloatPack<Wgsl> for Value<$t> {
            type Bits = Value<$bits>;

            fn sqrt(self) -> Self { Self::pure("sqrt($0)", &[self.arg]) }
            fn floor(self) -> Self { Self::pure("floor($0)", &[self.arg]) }
            fn ceil(self) -> Self { Self::pure("ceil($0)", &[self.arg]) }
            fn trunc(self) -> Self { Self::pure("trunc($0)", &[self.arg]) }
            fn copysign(self, sign: Self) -> Self {
                let size = self.to_bits().and(Value::constant($bits::MAX >> 1));
                Self::from_bits(size.or(sign.to_bits().and(Value::constant(!($bits::MAX >> 1)))))
            }
            fn to_bits(self) -> Value<$bits> { Value::op(Op::Bitcast, "bitcast<$T>($0)", &[self.arg]) }
            fn from_bits(bits: Value<$bits>) -> Self { Self::op(Op::Bitcast, "bitcast<$T>($0)", &[bits.arg]) }
        }
    )*};
}

macro_rules! integers {
    ($($t:ident $ty:ident $wrap:expr;)*) => {$(
        impl Element for $t {
            const TY: Ty = Ty::$ty;
            const WRAP: Option<&'static str> = $wrap;

            fn bits(self) -> u64 { self as u64 }
        }

        number! {
            $t, wrapping,
            fn div(self, other: Self, live: Value<bool>) -> Self {
                let by_zero = other.eq(Self::constant(0));
                Wgsl.fault(live.and(by_zero), format_args!("attempt to divide by zero"));
                Self::pure("($0 / $1)", &[self.arg, Self::choose(by_zero, Self::constant(1), other).arg]).wrapped()
            }
            // Some drivers get `%` wrong for negative numbers.
            fn rem(self, other: Self, live: Value<bool>) -> Self { self.sub(other.mul(self.div(other, live))) }
            fn neg(self) -> Self { Self::constant(0).sub(self) }
            fn abs(self) -> Self { Self::choose(self.lt(Self::constant(0)), self.neg(), self) }
        }

        impl IntPack<Wgsl> for Value<$t> {
            binary!(and "($0 & $1)", or "($0 | $1)", xor "($0 ^ $1)");
            fn shl(self, by: Self) -> Self { Self::pure("($0 << $1)", &[self.arg, by.to_u32().arg]).wrapped() }
            fn shr(self, by: Self) -> Self { Self::pure("($0 >> $1)", &[self.arg, by.to_u32().arg]) }
            fn shl_all(self, by: u32) -> Self { Self::pure("($0 << $1)", &[self.arg, Value::constant(by).arg]).wrapped() }
            fn shr_all(self, by: u32) -> Self { Self::pure("($0 >> $1)", &[self.arg, Value::constant(by).arg]) }
        }
    )*};
}

floats!(f32 F32 u32, f64 F64 u64);
integers! {
    i8 I32 Some("extractBits($0, 0u, 8u)");
    u8 U32 Some("($0 & 255u)");
    i16 I32 Some("extractBits($0, 0u, 16u)");
    u16 U32 Some("($0 & 65535u)");
    i32 I32 None;
    u32 U32 None;
    i64 I64 None;
    u64 U64 None;
}
