//! Parallel reductions whose result does not depend on the threads.

use std::ops::{Add, Range};

use glam::{DVec2, Vec2};
use rayon::prelude::*;

/// How many values are folded before partial results are merged. Changing it changes results.
const CHUNK: usize = 4096;

/// Folds fixed chunks of `0..len` in parallel, then merges their results in index order.
pub(crate) fn reduce<T: Send>(len: usize, fold: impl Fn(Range<usize>) -> T + Sync, merge: impl Fn(T, T) -> T) -> T {
    if len <= CHUNK {
        return fold(0..len);
    }
    let chunk = |k: usize| fold(k * CHUNK..len.min((k + 1) * CHUNK));
    let partials: Vec<T> = (0..len.div_ceil(CHUNK)).into_par_iter().map(chunk).collect();
    partials.into_iter().reduce(merge).expect("there are at least two chunks")
}

/// A value that a population can sum and average: a number, a `bool` or a vector.
///
/// Sums are kept wide: `f64` for floats, 64 bits for integers and [`DVec2`] for vectors.
pub trait Summable: Sized {
    /// The type of a sum.
    type Sum: Copy + Default + Send + Sync + Add<Output = Self::Sum>;
    /// The type of a mean.
    type Mean;

    /// This value as a sum of one.
    fn widen(self) -> Self::Sum;
    /// The mean of `count` values. It is NaN when there are none.
    fn mean(sum: Self::Sum, count: usize) -> Self::Mean;
}

macro_rules! numbers {
    ($($sum:ty: $($t:ty),*;)*) => {$($(
        impl Summable for $t {
            type Sum = $sum;
            type Mean = f64;

            #[inline]
            fn widen(self) -> $sum {
                self as $sum
            }
            fn mean(sum: $sum, count: usize) -> f64 {
                sum as f64 / count as f64
            }
        }
    )*)*};
}

numbers! {
    f64: f32, f64;
    i64: i8, i16, i32, i64, isize;
    u64: bool, u8, u16, u32, u64, usize;
}

macro_rules! vectors {
    ($($v:ty),*) => {$(
        impl Summable for $v {
            type Sum = DVec2;
            type Mean = DVec2;

            #[inline]
            fn widen(self) -> DVec2 {
                self.into()
            }
            fn mean(sum: DVec2, count: usize) -> DVec2 {
                sum / count as f64
            }
        }
    )*};
}

vectors!(Vec2, DVec2);
