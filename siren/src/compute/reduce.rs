//! Parallel reductions whose result does not depend on the threads.

use std::ops::{Add, Range};

use glam::{DVec2, DVec3, IVec2, IVec3, Vec2, Vec3};

use super::parallel;

/// How many values are folded before partial results are merged. Changing it changes results.
const CHUNK: usize = 4096;

/// Folds fixed chunks of `0..len` in parallel, then merges their results in index order.
#[inline]
pub(crate) fn reduce<T: Send>(len: usize, fold: impl Fn(Range<usize>) -> T + Sync, merge: impl Fn(T, T) -> T) -> T {
    reduce_dyn(len, &fold, &merge)
}

/// The body of `reduce`, which is compiled once for each type of result and not for each closure.
fn reduce_dyn<T: Send>(len: usize, fold: &(dyn Fn(Range<usize>) -> T + Sync), merge: &dyn Fn(T, T) -> T) -> T {
    if len <= CHUNK {
        return fold(0..len);
    }
    let partials = parallel::map_indices(len.div_ceil(CHUNK), &|k| fold(k * CHUNK..len.min((k + 1) * CHUNK)));
    partials.into_iter().reduce(merge).expect("there are at least two chunks")
}

/// A value that a population can sum and average: a number, a `bool` or a vector.
///
/// Sums are kept wide: `f64` for floats, 64 bits for integers and [`DVec2`] or [`DVec3`] for vectors.
pub trait Summable: Sized {
    /// The type of a sum.
    type Sum: Copy + Default + Send + Sync + Add<Output = Self::Sum>;
    /// The type of a mean.
    type Mean;

    /// This value as a sum of one.
    #[doc(hidden)]
    fn widen(self) -> Self::Sum;
    /// The mean of `count` values. It is NaN when there are none.
    #[doc(hidden)]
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
    ($($sum:ty: $($v:ty),*;)*) => {$($(
        impl Summable for $v {
            type Sum = $sum;
            type Mean = $sum;

            #[inline]
            fn widen(self) -> $sum {
                self.into()
            }
            fn mean(sum: $sum, count: usize) -> $sum {
                sum / count as f64
            }
        }
    )*)*};
}

vectors! {
    DVec2: Vec2, DVec2, IVec2;
    DVec3: Vec3, DVec3, IVec3;
}

/// The reductions of a collection with `len()`, and with `items(range)` to go through a part of it.
macro_rules! summaries {
    ($item:ty) => {
        /// The sum of `value` over all agents or cells. It is computed in parallel, and is the same on any number of
        /// threads.
        ///
        /// ```
        /// # use siren::prelude::*;
        /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
        /// # let mut flock = Population::<Sheep>::default();
        /// flock.spawn_all([2, 4, 9].map(|energy| Sheep { energy }))?;
        /// assert_eq!(flock.sum(|sheep| sheep.energy), 15);
        /// # Ok::<(), Error>(())
        /// ```
        pub fn sum<V: $crate::compute::Summable>(&self, value: impl Fn($item) -> V + Sync) -> V::Sum {
            self.fold(V::Sum::default(), |item| value(item).widen(), |a, b| a + b)
        }

        /// The mean of `value` over all agents or cells, or NaN if there are none.
        ///
        /// ```
        /// # use siren::prelude::*;
        /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
        /// # let mut flock = Population::<Sheep>::default();
        /// flock.spawn_all([2, 4, 9].map(|energy| Sheep { energy }))?;
        /// assert_eq!(flock.mean(|sheep| sheep.energy), 5.0);
        /// # Ok::<(), Error>(())
        /// ```
        pub fn mean<V: $crate::compute::Summable>(&self, value: impl Fn($item) -> V + Sync) -> V::Mean {
            V::mean(self.sum(value), self.len())
        }

        /// The smallest `value`, leaving out NaNs.
        ///
        /// ```
        /// # use siren::prelude::*;
        /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
        /// # let mut flock = Population::<Sheep>::default();
        /// flock.spawn_all([2, 4, 9].map(|energy| Sheep { energy }))?;
        /// assert_eq!(flock.min(|sheep| sheep.energy), Some(2));
        /// # Ok::<(), Error>(())
        /// ```
        pub fn min<V: PartialOrd + Copy + Send + Sync>(&self, value: impl Fn($item) -> V + Sync) -> Option<V> {
            self.best(value, |a, b| a < b)
        }

        /// The largest `value`, leaving out NaNs.
        ///
        /// ```
        /// # use siren::prelude::*;
        /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
        /// # let mut flock = Population::<Sheep>::default();
        /// flock.spawn_all([2, 4, 9].map(|energy| Sheep { energy }))?;
        /// assert_eq!(flock.max(|sheep| sheep.energy), Some(9));
        /// # Ok::<(), Error>(())
        /// ```
        pub fn max<V: PartialOrd + Copy + Send + Sync>(&self, value: impl Fn($item) -> V + Sync) -> Option<V> {
            self.best(value, |a, b| a > b)
        }

        fn best<V: PartialOrd + Copy + Send + Sync>(
            &self,
            value: impl Fn($item) -> V + Sync,
            beats: impl Fn(V, V) -> bool + Sync,
        ) -> Option<V> {
            let ordered = |item: $item| Some(value(item)).filter(|x| x.partial_cmp(x).is_some());
            self.fold(None, ordered, |a, b| if a.zip(b).is_some_and(|(a, b)| beats(b, a)) { b } else { a.or(b) })
        }

        /// How many agents or cells have each `key`.
        ///
        /// ```
        /// # use siren::prelude::*;
        /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
        /// # let mut flock = Population::<Sheep>::default();
        /// flock.spawn_all([2, 9, 9].map(|energy| Sheep { energy }))?;
        /// let by_energy = flock.tally(|sheep| sheep.energy);
        /// assert_eq!((by_energy[&2], by_energy[&9]), (1, 2));
        /// # Ok::<(), Error>(())
        /// ```
        pub fn tally<K: Ord + Send>(&self, key: impl Fn($item) -> K + Sync) -> std::collections::BTreeMap<K, usize> {
            let add = |mut counts: std::collections::BTreeMap<K, usize>, (key, count)| {
                *counts.entry(key).or_default() += count;
                counts
            };
            let chunk = |range| self.items(range).map(|item| (key(item), 1)).fold(Default::default(), add);
            $crate::compute::reduce(self.len(), chunk, |all, more| more.into_iter().fold(all, add))
        }

        /// How many agents or cells have a `value` in each of `bins` equal parts of `range`.
        ///
        /// ```
        /// # use siren::prelude::*;
        /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
        /// # let mut flock = Population::<Sheep>::default();
        /// flock.spawn_all([2, 4, 9, 12].map(|energy| Sheep { energy }))?;
        /// let energies = flock.histogram(0.0..=10.0, 2, |sheep| sheep.energy)?;
        /// assert_eq!((energies.counts(), energies.outside()), (&[2, 1][..], 1));
        /// assert_eq!(energies.edges(), [0.0, 5.0, 10.0]);
        /// # Ok::<(), Error>(())
        /// ```
        ///
        /// # Errors
        /// Unless the range is finite and not empty, and there are from 1 to 10,000 bins.
        pub fn histogram<V: Into<f64>>(
            &self,
            range: std::ops::RangeInclusive<f64>,
            bins: usize,
            value: impl Fn($item) -> V + Sync,
        ) -> $crate::base::error::Result<$crate::compute::Histogram> {
            let empty = $crate::compute::Histogram::new(range, bins)?;
            let chunk = |range| empty.clone().with(self.items(range).map(|item| value(item).into()));
            Ok($crate::compute::reduce(self.len(), chunk, $crate::compute::Histogram::merge))
        }

        /// Merges `value` over all agents or cells, starting each chunk from `zero`.
        ///
        /// Chunks have a fixed size and are merged in order, so the result does not depend on the
        /// threads even if `merge` rounds.
        ///
        /// ```
        /// # use siren::prelude::*;
        /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
        /// # let mut flock = Population::<Sheep>::default();
        /// flock.spawn_all([2, 4, 9].map(|energy| Sheep { energy }))?;
        /// let product = flock.fold(1, |sheep| sheep.energy, |a, b| a * b);
        /// assert_eq!(product, 72);
        /// # Ok::<(), Error>(())
        /// ```
        pub fn fold<V: Clone + Send + Sync>(
            &self,
            zero: V,
            value: impl Fn($item) -> V + Sync,
            merge: impl Fn(V, V) -> V + Sync,
        ) -> V {
            $crate::compute::reduce(
                self.len(),
                |range| self.items(range).map(&value).fold(zero.clone(), &merge),
                &merge,
            )
        }
    };
}

pub(crate) use summaries;
