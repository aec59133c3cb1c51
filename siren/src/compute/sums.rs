//! What a kernel's twin calls to add to a sum: a variable that starts at zero and changes only by `+=` and `-=`.
//!
//! Adding zero in the slots that are not live is cheaper than a blend. It changes no bit, since a sum is never `-0.0`.
#![allow(missing_docs, reason = "public only for the macros")]

use super::backend::PackBackend;
use super::control::Blend;
use super::number::Number;
use super::overflow::fail_addition;
use super::varying::{Live, Packed, Varying};

/// Whether a count of neighbours is checked after its loop. An agent has fewer than 2³² of them, so a count of 32 bits or
/// more that has overflowed is still negative by then.
const fn is_checked_once<T: Number>() -> bool {
    size_of::<T>() >= 4 && !T::IS_FLOAT
}

inline! {
    /// The term to add to a sum in every slot.
    pub fn term<B: PackBackend, T: Packed>(live: Live<B>, term: Varying<B, T>) -> Varying<B, T> {
        if B::MASKS_FREELY { term } else { T::or_blank(live, term) }
    }

    /// Gives a sum the value that it has with its [`term`] added.
    pub fn assign<B: PackBackend, T: Blend<B>>(live: Live<B>, value: T, sum: &mut T) {
        *sum = if B::MASKS_FREELY { T::blend(live, value, *sum) } else { value };
    }

    /// The slots in which a count of neighbours is checked for overflow as it grows.
    pub fn checked_each_time<B: PackBackend, T: Number>(live: Live<B>, _count: Varying<B, T>) -> Live<B> {
        if const { is_checked_once::<T>() } { live.constant(false) } else { live }
    }

    pub fn check_count<B: PackBackend, T: Number>(count: Varying<B, T>) {
        if const { is_checked_once::<T>() } {
            fail_addition(count.below(count.of(0.0)));
        }
    }
}
