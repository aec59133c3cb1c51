//! The distributions of `sample` on plain numbers, for any generator.

use std::ops::RangeInclusive;

use glam::{Vec2, Vec3};
use rand::Rng;

use super::Words;
use crate::compute::{Float, Live, Scalar, Varying, single};

/// A primitive integer, for [`Random::between`].
#[doc(hidden)]
pub trait Whole: Copy + Ord {
    /// The integer in two's complement, extended to 128 bits.
    fn to_bits(self) -> u128;
    fn from_bits(bits: u128) -> Self;
}

macro_rules! whole {
    ($($t:ty),*) => {$(
        impl Whole for $t {
            inline! {
                fn to_bits(self) -> u128 { self as u128 }
                fn from_bits(bits: u128) -> $t { bits as $t }
            }
        }
    )*};
}

whole!(i8, u8, i16, u16, i32, u32, i64, u64, i128, u128, isize, usize);

/// A number from 0 to `most`, which is not 0, by rejection.
fn up_to(rng: &mut (impl Rng + ?Sized), most: u128) -> u128 {
    loop {
        let bits = (u128::from(rng.next_u64()) << 64 | u128::from(rng.next_u64())) >> most.leading_zeros();
        if bits <= most {
            return bits;
        }
    }
}

struct Plain<'a, R: ?Sized>(&'a mut R);

impl<R: Rng + ?Sized> Words<Scalar> for Plain<'_, R> {
    inline! { fn word(&mut self, _: Live<Scalar>) -> Varying<Scalar, u32> { single(self.0.next_u32()) } }
}

macro_rules! draws {
    ($($(#[$doc:meta])* fn $name:ident$(<$t:ident>)?($($arg:ident: $ty:ty),*) -> $result:ty;)*) => {
        /// The draws that models use most, the same on a [`Stream`](crate::Stream), in a closure pass
        /// and in a kernel. They give the same bits on every system.
        ///
        /// An argument that makes no sense, such as a chance of 30 or a negative deviation, fails the run with an error
        /// that names the draw. Outside a run it panics.
        ///
        /// ```
        /// # use siren::prelude::*;
        /// fn hatch(ctx: &mut Context) -> (f64, bool) {
        ///     (ctx.rng().normal(10.0, 2.0), ctx.rng().chance(0.5))
        /// }
        /// ```
        pub trait Random: Rng {$(
            $(#[$doc])*
            #[inline]
            fn $name$(<$t: Float>)?(&mut self $(, $arg: $ty)*) -> $result {
                Words::$name(&mut Plain(self), single(true) $(, single($arg))*).slot(0)
            }
        )*
            /// A lognormal number with the given mean and standard deviation of the number itself, and not of its logarithm.
            ///
            /// ```
            /// # use siren::prelude::*;
            /// # fn step(ctx: &mut Context) -> Result {
            /// let latent_days = ctx.rng().lognormal_mean_sd(4.0, 1.5);
            /// # Ok(()) }
            /// ```
            // It is inlined so that constant arguments are converted when the model is compiled.
            #[inline(always)]
            fn lognormal_mean_sd<T: Float>(&mut self, mean: T, sd: T) -> T {
                Words::lognormal_mean_sd(&mut Plain(self), single(true), single(mean), single(sd)).slot(0)
            }

            /// An index into `weights`, each with a probability in proportion to its weight. It takes time in proportion
            /// to their number. In `f32`, a probability is right to within 10⁻⁷.
            ///
            /// ```
            /// # use siren::prelude::*;
            /// # fn step(ctx: &mut Context) -> Result {
            /// let household_size = 1 + ctx.rng().weighted(&[0.29, 0.35, 0.16, 0.20]);
            /// # Ok(()) }
            /// ```
            #[inline]
            fn weighted<T: Float>(&mut self, weights: &[T]) -> usize {
                Words::weighted(&mut Plain(self), single(true), weights).slot(0)
            }

            /// Puts up to 2³² items in a uniformly random order. Kernels do not have this.
            ///
            /// ```
            /// # use siren::prelude::*;
            /// # fn step(ctx: &mut Context) -> Result {
            /// let mut treatments = ["drug", "drug", "placebo", "placebo"];
            /// ctx.rng().shuffle(&mut treatments);
            /// # Ok(()) }
            /// ```
            fn shuffle<T>(&mut self, items: &mut [T]) {
                for last in (1..items.len()).rev() {
                    items.swap(last, self.below(last as u32 + 1) as usize);
                }
            }

            /// A whole number of any type in a range, such as `1..=6`. Kernels do not have this.
            ///
            /// ```
            /// # use siren::prelude::*;
            /// # fn step(ctx: &mut Context) -> Result {
            /// let eggs: u8 = ctx.rng().between(2..=6);
            /// assert!((2..=6).contains(&eggs));
            /// # Ok(()) }
            /// ```
            #[inline]
            #[track_caller]
            fn between<T: Whole>(&mut self, range: RangeInclusive<T>) -> T {
                single(range.is_empty()).fault(format_args!("`between(range)` needs a range that is not empty"));
                let (low, high) = (range.start().to_bits(), range.end().to_bits());
                T::from_bits(low.wrapping_add(match high.wrapping_sub(low) {
                    most @ ..0xffff_ffff => self.below(most as u32 + 1).into(),
                    most => up_to(self, most),
                }))
            }

            /// One of up to 2³² items, if there are any. Kernels do not have this.
            ///
            /// ```
            /// # use siren::prelude::*;
            /// # fn step(ctx: &mut Context) -> Result {
            /// let habitat = ctx.rng().pick(["marsh", "meadow", "wood"]);
            /// assert!(habitat.is_some());
            /// # Ok(()) }
            /// ```
            #[inline]
            fn pick<T>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
                let mut items = items.into_iter();
                match items.size_hint() {
                    (0, Some(0)) => None,
                    (len, Some(most)) if len == most => items.nth(self.below(len as u32) as usize),
                    _ => items.zip(1..).fold(None, |kept, (item, seen)| if seen == 1 || self.below(seen) == 0 { Some(item) } else { kept }),
                }
            }
        }
    };
}

draws! {
    /// A number from `low` up to, but not including, `high`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// let mass = ctx.rng().uniform(1.0, 2.0);
    /// assert!((1.0..2.0).contains(&mass));
    /// # Ok(()) }
    /// ```
    fn uniform<T>(low: T, high: T) -> T;
    /// True with the given probability. This is exact however small the probability is, in `f32` too.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// let is_vaccinated = ctx.rng().chance(0.8);
    /// # Ok(()) }
    /// ```
    fn chance<T>(probability: T) -> bool;
    /// A normally distributed number.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// let height = ctx.rng().normal(170.0, 8.0);
    /// # Ok(()) }
    /// ```
    fn normal<T>(mean: T, deviation: T) -> T;
    /// An exponentially distributed number: the wait for an event that happens at `rate`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// let recovers_at = ctx.time() + ctx.rng().exponential(0.2);
    /// # Ok(()) }
    /// ```
    fn exponential<T>(rate: T) -> T;
    /// A number whose logarithm is normal, with the mean `mu` and the deviation `sigma`, as in R and NumPy.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// let incubation_days = ctx.rng().lognormal(1.62, 0.42);
    /// # Ok(()) }
    /// ```
    fn lognormal<T>(mu: T, sigma: T) -> T;
    /// A gamma distributed number, whose mean is `shape * scale`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// let infectious_days = ctx.rng().gamma(4.0, 1.75);
    /// # Ok(()) }
    /// ```
    fn gamma<T>(shape: T, scale: T) -> T;
    /// A beta distributed number from 0 to 1, whose mean is `a / (a + b)`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// let adherence = ctx.rng().beta(8.0, 2.0);
    /// # Ok(()) }
    /// ```
    fn beta<T>(a: T, b: T) -> T;
    /// A Weibull distributed number, which is above `x` with the probability exp(-(x / scale)^shape).
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// let lifespan = ctx.rng().weibull(5.0, 80.0);
    /// # Ok(()) }
    /// ```
    fn weibull<T>(shape: T, scale: T) -> T;
    /// A Poisson distributed count.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// let bites = ctx.rng().poisson(2.5);
    /// # Ok(()) }
    /// ```
    fn poisson<T>(mean: T) -> u32;
    /// How many of `trials` succeed, each with the given probability.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// let survivors = ctx.rng().binomial(200, 0.35);
    /// # Ok(()) }
    /// ```
    fn binomial<T>(trials: u32, probability: T) -> u32;
    /// A count with the variance `mean + mean² / dispersion`. The dispersion is the k of superspreading, and R's `size`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// let secondary_cases = ctx.rng().negative_binomial(2.5, 0.1);
    /// # Ok(()) }
    /// ```
    fn negative_binomial<T>(mean: T, dispersion: T) -> u32;
    /// A whole number from 0 up to, but not including, `count`. It is 0 if `count` is 0.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// let weekday = ctx.rng().below(7);
    /// assert!(weekday < 7);
    /// # Ok(()) }
    /// ```
    fn below(count: u32) -> u32;
    /// A vector of length 1 that points anywhere.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// let velocity = 2.0 * ctx.rng().direction();
    /// assert!((velocity.length() - 2.0).abs() < 1e-5);
    /// # Ok(()) }
    /// ```
    fn direction() -> Vec2;
    /// A vector of length 1 in three dimensions.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// let division_axis = ctx.rng().direction3();
    /// assert!(division_axis.is_normalized());
    /// # Ok(()) }
    /// ```
    fn direction3() -> Vec3;
}

impl<R: Rng + ?Sized> Random for R {}
