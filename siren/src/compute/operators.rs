//! Rust's operators on packs, as a kernel's twin calls them.
//!
//! Each takes the same operation on plain values, as a closure that is never called. rustc infers
//! the closure's types by its special rules for operators on numbers, so a literal in the twin gets
//! the type that it has in the user's function.
#![allow(missing_docs, reason = "public only for the macros")]

use glam::{DVec2, DVec3, IVec2, IVec3, Vec2, Vec3};

use super::backend::PackBackend;
use super::number::{Integer, Number};
use super::overflow;
use super::varying::{Live, Packed, Varying};
use super::vector::Vector;

macro_rules! binary {
    ($($name:ident $function:ident $symbol:literal),*) => {$(
        #[diagnostic::on_unimplemented(message = "a kernel cannot apply this operator to `{Self}` and `{U}`")]
        #[doc = $symbol]
        pub trait $name<U: Packed, R: Packed>: Packed {
            fn apply<B: PackBackend>(live: Live<B>, a: Varying<B, Self>, b: Varying<B, U>) -> Varying<B, R>;
        }

        inline! {
            pub fn $function<B: PackBackend, T: $name<U, R>, U: Packed, R: Packed>(
                live: Live<B>,
                a: Varying<B, T>,
                b: Varying<B, U>,
                _: impl FnOnce(T, U) -> R,
            ) -> Varying<B, R> {
                T::apply(live, a, b)
            }
        }
    )*};
}

binary!(
    Plus add "+", Minus sub "-", Times mul "*", Over div "/", Modulo rem "%",
    And and "&", Or or "|", Xor xor "^", Left shl "<<", Right shr ">>",
    Equal eq "==", Less lt "<", AtMost le "<="
);

macro_rules! implement {
    ($generics:tt $t:ty, $u:ty => $r:ty; $($name:ident |$live:tt, $a:ident, $b:ident| $result:expr;)*) => {
        $(implement!(@one $generics $t, $u, $r, $name, $live, $a, $b, $result);)*
    };
    (@one [$($generics:tt)*] $t:ty, $u:ty, $r:ty, $name:ident, $live:tt, $a:ident, $b:ident, $result:expr) => {
        impl<$($generics)*> $name<$u, $r> for $t {
            inline! {
                fn apply<B: PackBackend>($live: Live<B>, $a: Varying<B, $t>, $b: Varying<B, $u>) -> Varying<B, $r> { $result }
            }
        }
    };
}

implement! { [T: Number] T, T => T;
    Plus |live, a, b| overflow::add(live, a, b);
    Minus |live, a, b| overflow::sub(live, a, b);
    Times |live, a, b| overflow::mul(live, a, b);
    Over |live, a, b| a.quotient(b, live);
    Modulo |live, a, b| a.remainder(b, live);
}

implement! { [T: Number] T, T => bool;
    Equal |_, a, b| a.equals(b);
    Less |_, a, b| a.below(b);
    AtMost |_, a, b| a.at_most(b);
}

implement! { [T: Integer] T, T => T;
    And |_, a, b| a & b;
    Or |_, a, b| a | b;
    Xor |_, a, b| a ^ b;
}

implement! { [T: Integer, U: Integer] T, U => T;
    Left |_, a, b| a.shift_left(b);
    Right |_, a, b| a.shift_right(b);
}

implement! { [] bool, bool => bool;
    And |_, a, b| a & b;
    Or |_, a, b| a | b;
    Xor |_, a, b| a ^ b;
    Equal |_, a, b| !(a ^ b);
}

macro_rules! vectors {
    ($($v:ident $t:ident),*) => {$(
        vectors!(@arithmetic $v $t, Plus, Minus, Times, Over);
        implement! { [] $v, $v => bool;
            Equal |_, a, b| {
                let mut same = a.constant(true);
                for k in 0..$v::DIMENSIONS {
                    same = same & $v::split(a, k).equals($v::split(b, k));
                }
                same
            };
        }

        impl Negate for $v {
            inline! { fn apply<B: PackBackend>(a: Varying<B, $v>) -> Varying<B, $v> { a.zip(a, #[inline(always)] |a, _| -a) } }
        }
    )*};
    (@arithmetic $v:ident $t:ident, $($name:ident),*) => {$(
        implement! { [] $v, $v => $v; $name |live, a, b| a.zip(b, #[inline(always)] |a, b| $name::apply(live, a, b)); }
        implement! { [] $v, $t => $v; $name |live, a, b| a.zip(a, #[inline(always)] |a, _| <$t as $name<$t, $t>>::apply(live, a, b)); }
        implement! { [] $t, $v => $v; $name |live, a, b| b.zip(b, #[inline(always)] |_, b| <$t as $name<$t, $t>>::apply(live, a, b)); }
    )*};
}

vectors!(Vec2 f32, DVec2 f64, IVec2 i32, IVec3 i32, Vec3 f32, DVec3 f64);

/// Unary `-`.
pub trait Negate: Packed {
    fn apply<B: PackBackend>(a: Varying<B, Self>) -> Varying<B, Self>;
}

impl<T: Number> Negate for T {
    inline! { fn apply<B: PackBackend>(a: Varying<B, T>) -> Varying<B, T> { -a } }
}

/// Unary `!`.
pub trait Invert: Packed {
    fn apply<B: PackBackend>(a: Varying<B, Self>) -> Varying<B, Self>;
}

impl<T: Integer> Invert for T {
    inline! { fn apply<B: PackBackend>(a: Varying<B, T>) -> Varying<B, T> { -a - a.of(1.0) } }
}

impl Invert for bool {
    inline! { fn apply<B: PackBackend>(a: Live<B>) -> Live<B> { !a } }
}

/// The source of an `as`.
#[diagnostic::on_unimplemented(message = "a kernel cannot cast `{Self}`")]
pub trait Cast: Packed {
    fn apply<B: PackBackend, U: Number>(a: Varying<B, Self>) -> Varying<B, U>;
}

impl<T: Number> Cast for T {
    inline! { fn apply<B: PackBackend, U: Number>(a: Varying<B, T>) -> Varying<B, U> { a.cast() } }
}

impl Cast for bool {
    inline! {
        fn apply<B: PackBackend, U: Number>(a: Live<B>) -> Varying<B, U> {
            a.select(a.constant(U::convert_scalar(1.0)), a.constant(U::default()))
        }
    }
}

inline! {
    pub fn neg<B: PackBackend, T: Negate>(a: Varying<B, T>) -> Varying<B, T> { T::apply(a) }
    pub fn not<B: PackBackend, T: Invert>(a: Varying<B, T>) -> Varying<B, T> { T::apply(a) }
    pub fn cast<B: PackBackend, T: Cast, U: Number>(a: Varying<B, T>, _: impl FnOnce(T) -> U) -> Varying<B, U> { T::apply(a) }
}
