//! Distributions, written once over any back end and any source of random words.

use std::f64::consts::TAU;
use std::ops::RangeInclusive;

use glam::{Vec2, Vec3};
use rand::Rng;

use crate::compute::{Float, Live, PackBackend, Scalar, Varying, single};

/// A source of random bits for each slot of a pack. Only the `live` slots use theirs up.
#[allow(missing_docs, reason = "public only for the macros")]
pub trait Words<B: PackBackend> {
    fn word(&mut self, live: Live<B>) -> Varying<B, u32>;

    inline! {
        /// Uniform on the multiples of 2⁻²⁴ (`f32`) or 2⁻⁵³ (`f64`) in [0, 1).
        fn unit<T: Float>(&mut self, live: Live<B>) -> Varying<B, T> {
            let high = self.word(live).shr_all(8).cast::<i32>().cast::<T>();
            let high = high * high.of(1.0 / f64::from(1 << 24));
            if size_of::<T>() == 4 {
                return high;
            }
            let low = self.word(live).shr_all(3).cast::<i32>().cast::<T>();
            high + low * low.of(1.0 / (1u64 << 53) as f64)
        }

        fn uniform<T: Float>(&mut self, live: Live<B>, low: Varying<B, T>, high: Varying<B, T>) -> Varying<B, T> {
            let is_valid = low.at_most(high) & (high - low).is_finite();
            (live & !is_valid).fault(format_args!("`uniform(low, high)` needs finite ends, and `low` no greater than `high`"));
            let value = low + (high - low) * self.unit::<T>(live);
            // Rounding can reach `high`.
            value.equals(high).select(low, value)
        }

        fn chance<T: Float>(&mut self, live: Live<B>, probability: Varying<B, T>) -> Live<B> {
            check_probability(live, probability);
            self.trial(live, probability)
        }

        /// Whether a random fraction is below a valid probability.
        fn trial<T: Float>(&mut self, live: Live<B>, probability: Varying<B, T>) -> Live<B> {
            compare_digits(self, live, probability)
        }

        /// A normal number, by the method of Box and Muller (1958).
        fn normal<T: Float>(&mut self, live: Live<B>, mean: Varying<B, T>, deviation: Varying<B, T>) -> Varying<B, T> {
            let is_valid = deviation.of(0.0).at_most(deviation) & !mean.is_nan();
            (live & !is_valid).fault(format_args!("`normal(mean, deviation)` needs a mean, and a deviation of 0 or more"));
            let (radius, angle) = self.polar::<T>(live);
            mean + deviation * radius * angle.cos()
        }

        /// A point whose coordinates are independent standard normal numbers, as a radius and an angle.
        fn polar<T: Float>(&mut self, live: Live<B>) -> (Varying<B, T>, Varying<B, T>) {
            let unit = self.unit::<T>(live);
            ((unit.of(-2.0) * (unit.of(1.0) - unit).ln()).sqrt(), unit.of(TAU) * self.unit(live))
        }

        fn exponential<T: Float>(&mut self, live: Live<B>, rate: Varying<B, T>) -> Varying<B, T> {
            (live & !rate.of(0.0).at_most(rate)).fault(format_args!("`exponential(rate)` needs a rate of 0 or more"));
            let wait = (rate.of(1.0) - self.unit(live)).ln().abs() / rate;
            rate.equals(rate.of(0.0)).select(rate.of(f64::INFINITY), wait)
        }

        /// The top 32 bits of `count` times 64 random bits, so no value is favoured by more than 2⁻³².
        fn below(&mut self, live: Live<B>, count: Varying<B, u32>) -> Varying<B, u32> {
            let high = self.word(live).cast::<u64>() * count.cast();
            // The second word is drawn only if it could carry into the result.
            let unsure = live & (high.cast::<u32>() + count).below(count);
            if !unsure.any() {
                return high.shr_all(32).cast();
            }
            let low = self.word(unsure).cast::<u64>() * count.cast();
            unsure.select(high + low.shr_all(32), high).shr_all(32).cast()
        }

        fn direction(&mut self, live: Live<B>) -> Varying<B, Vec2> {
            let turn = self.unit::<f32>(live);
            let (y, x) = (turn * turn.of(TAU)).sin_cos();
            Varying::<B, Vec2>::new(x, y)
        }

        /// A uniform direction in space. `z` is uniform, since a sphere's area is spread evenly along its axis.
        fn direction3(&mut self, live: Live<B>) -> Varying<B, Vec3> {
            let z = self.uniform::<f32>(live, live.constant(-1.0), live.constant(1.0));
            let around = self.direction(live) * (z.of(1.0) - z * z).sqrt();
            Varying::<B, Vec3>::new(around.x, around.y, z)
        }
    }
}

inline! {
    /// Faults unless the probability is from 0 to 1. A sum of probabilities can be off by rounding, so a millionth
    /// beyond either end is allowed.
    pub(super) fn check_probability<B: PackBackend, T: Float>(live: Live<B>, probability: Varying<B, T>) {
        let is_valid = (probability - probability.of(0.5)).abs().at_most(probability.of(0.500_001));
        (live & !is_valid).fault(format_args!("`chance(probability)` needs a probability from 0 to 1"));
    }

    /// Whether a random fraction is below `probability`. More digits are drawn for as long as the two tie, so that a
    /// tiny probability is exact too.
    pub(super) fn compare_digits<B: PackBackend, T: Float>(
        words: &mut (impl Words<B> + ?Sized),
        live: Live<B>,
        probability: Varying<B, T>,
    ) -> Live<B> {
        let (zero, scale) = (probability.of(0.0), probability.of((1_u64 << (T::FRACTION_BITS + 1)) as f64));
        // What the rest of the fraction must be below. While there is a tie, the subtraction is exact.
        let mut rest = probability;
        live.repeat(#[inline(always)] |open| {
            rest = open.select((rest - words.unit::<T>(open)) * scale, rest);
            open & zero.below(rest) & rest.below(zero.of(1.0))
        });
        zero.below(rest)
    }
}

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
