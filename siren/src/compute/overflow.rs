//! Integer arithmetic in a kernel that fails when it overflows, whatever the build profile.
#![allow(missing_docs, reason = "public only for the macros")]

use glam::{DVec2, DVec3, IVec2, IVec3, Vec2, Vec3};

use super::Scalar;
use super::backend::PackBackend;
use super::number::{Number, single};
use super::varying::{Live, Varying};

inline! {
    pub(super) fn add<B: PackBackend, T: Number>(live: Live<B>, a: Varying<B, T>, b: Varying<B, T>) -> Varying<B, T> {
        let sum = a + b;
        if const { !T::IS_FLOAT } {
            fail_addition(live & (sum.below(a) ^ b.below(b.of(0.0))));
        }
        sum
    }

    pub(super) fn fail_addition<B: PackBackend>(overflowed: Live<B>) {
        overflowed.fault(format_args!("an integer `+` overflowed; use a wider type, `saturating_add` or `wrapping_add`"));
    }

    pub(super) fn sub<B: PackBackend, T: Number>(live: Live<B>, a: Varying<B, T>, b: Varying<B, T>) -> Varying<B, T> {
        let difference = a - b;
        if const { !T::IS_FLOAT } {
            (live & (a.below(difference) ^ b.below(b.of(0.0))))
                .fault(format_args!("an integer `-` overflowed; use a signed type, `saturating_sub` or `wrapping_sub`"));
        }
        difference
    }

    pub(super) fn mul<B: PackBackend, T: Number>(live: Live<B>, a: Varying<B, T>, b: Varying<B, T>) -> Varying<B, T> {
        let product = a * b;
        if const { !T::IS_FLOAT } {
            // A product that has wrapped is off by a multiple of the type's range, which is far more than an `f32` rounds by.
            let gap = (a.cast::<f32>() * b.cast() - product.cast()).abs();
            (live & gap.of((1_u64 << (8 * size_of::<T>() - 2)) as f64).below(gap))
                .fault(format_args!("an integer `*` overflowed; use a wider type or `wrapping_mul`"));
        }
        product
    }
}

#[inline(always)]
fn div<T: Number>(live: Live<Scalar>, a: Varying<Scalar, T>, b: Varying<Scalar, T>) -> Varying<Scalar, T> {
    a.remainder(b, live)
}

/// A side of an arithmetic operator in the scalar reference.
#[diagnostic::on_unimplemented(message = "a kernel cannot apply this operator to `{Self}`")]
pub trait Operand: Copy {
    type Item: Number;

    /// The coordinates of a vector, with the last repeated up to three, or else any one number three times.
    fn items(self) -> [Self::Item; 3];
}

#[diagnostic::do_not_recommend]
impl<T: Number> Operand for T {
    type Item = T;
    inline! { fn items(self) -> [T; 3] { [self; 3] } }
}

macro_rules! vectors {
    ($($v:ident $t:ident),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Operand for $v {
            type Item = $t;
            inline! { fn items(self) -> [$t; 3] { [self.x, self.y, self[<$v as super::Vector>::DIMENSIONS - 1]] } }
        }
    )*};
}

vectors!(Vec2 f32, DVec2 f64, IVec2 i32, IVec3 i32, Vec3 f32, DVec3 f64);

macro_rules! checks {
    ($($check:ident $operation:ident),*) => {$(
        /// Has the scalar reference fail just where the twin does.
        #[inline]
        pub fn $check<T: Operand, U: Operand>(a: T, b: U) {
            if const { !T::Item::IS_FLOAT } {
                for (a, b) in a.items().into_iter().zip(b.items()) {
                    $operation(single(true), single(a), single(b).cast());
                }
            }
        }
    )*};
}

checks!(check_add add, check_sub sub, check_mul mul, check_div div);
