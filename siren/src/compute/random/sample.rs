//! Distributions, written once over any back end and any source of random words.

use std::f64::consts::TAU;

use glam::{Vec2, Vec3};

use super::splitmix::SplitMix;
use super::variates;
use crate::compute::{Float, Live, PackBackend, Packed, Varying, given, single};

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
            check_chance(live, probability);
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

        fn lognormal<T: Float>(&mut self, live: Live<B>, mu: Varying<B, T>, sigma: Varying<B, T>) -> Varying<B, T> {
            let is_valid = sigma.of(0.0).at_most(sigma) & !mu.is_nan();
            (live & !is_valid).fault(format_args!("`lognormal(mu, sigma)` needs a `mu`, and a `sigma` of 0 or more"));
            let (radius, angle) = self.polar::<T>(live);
            (mu + sigma * radius * angle.cos()).exp()
        }

        fn lognormal_mean_sd<T: Float>(&mut self, live: Live<B>, mean: Varying<B, T>, sd: Varying<B, T>) -> Varying<B, T> {
            let is_valid = is_positive(mean) & sd.of(0.0).at_most(sd) & sd.is_finite();
            (live & !is_valid).fault(format_args!("`lognormal_mean_sd(mean, sd)` needs a mean above 0, and an sd of 0 or more"));
            let variance = (sd / mean * (sd / mean)).ln_1p();
            mean * self.lognormal(live, variance * sd.of(-0.5), variance.sqrt())
        }

        fn weibull<T: Float>(&mut self, live: Live<B>, shape: Varying<B, T>, scale: Varying<B, T>) -> Varying<B, T> {
            let is_valid = is_positive(shape) & is_positive(scale);
            (live & !is_valid).fault(format_args!("`weibull(shape, scale)` needs a shape and a scale above 0"));
            scale * ((shape.of(1.0) - self.unit(live)).ln().abs().ln() / shape).exp()
        }

        fn weighted<T: Float>(&mut self, live: Live<B>, weights: impl Weights<B, T>) -> Varying<B, usize> {
            let (b, zero) = (live.backend(), live.constant(T::ZERO));
            let (mut total, mut is_valid) = (zero, live);
            for k in 0..weights.count() {
                (total, is_valid) = (total + weights.weight(b, k), is_valid & zero.at_most(weights.weight(b, k)));
            }
            (live & !(is_valid & is_positive(total))).fault(format_args!("`weighted(weights)` needs weights of 0 or more, with a finite sum above 0"));
            let (point, mut before, mut chosen) = (total * self.unit(live), zero, live.constant(0_u32));
            for k in 0..weights.count() {
                let weight = weights.weight(b, k);
                chosen = (before.at_most(point) & zero.below(weight)).select(live.constant(k as u32), chosen);
                before = before + weight;
            }
            chosen.cast()
        }

        fn gamma<T: Float>(&mut self, live: Live<B>, shape: Varying<B, T>, scale: Varying<B, T>) -> Varying<B, T> {
            let is_valid = is_positive(shape) & is_positive(scale);
            (live & !is_valid).fault(format_args!("`gamma(shape, scale)` needs a shape and a scale above 0"));
            self.by_rejection(live & is_valid, shape, scale, |rng, shape, scale| {
                T::convert_scalar(variates::gamma(rng, shape.into()) * scale.into())
            })
        }

        fn beta<T: Float>(&mut self, live: Live<B>, a: Varying<B, T>, b: Varying<B, T>) -> Varying<B, T> {
            let is_valid = is_positive(a) & is_positive(b);
            (live & !is_valid).fault(format_args!("`beta(a, b)` needs an `a` and a `b` above 0"));
            self.by_rejection(live & is_valid, a, b, |rng, a, b| T::convert_scalar(variates::beta(rng, a.into(), b.into())))
        }

        fn poisson<T: Float>(&mut self, live: Live<B>, mean: Varying<B, T>) -> Varying<B, u32> {
            let is_valid = mean.of(0.0).at_most(mean) & mean.at_most(mean.of(4e9));
            (live & !is_valid).fault(format_args!("`poisson(mean)` needs a mean from 0 to 4e9"));
            self.by_rejection(live & is_valid, mean, live, |rng, mean, _| count(variates::poisson(rng, mean.into())))
        }

        fn binomial<T: Float>(&mut self, live: Live<B>, trials: Varying<B, u32>, probability: Varying<B, T>) -> Varying<B, u32> {
            let is_valid = is_probability(probability);
            (live & !is_valid).fault(format_args!("`binomial(trials, probability)` needs a probability from 0 to 1"));
            self.by_rejection(live & is_valid, trials, probability, |rng, trials, p| variates::binomial(rng, trials, p.into()))
        }

        fn negative_binomial<T: Float>(&mut self, live: Live<B>, mean: Varying<B, T>, dispersion: Varying<B, T>) -> Varying<B, u32> {
            let is_valid = mean.of(0.0).at_most(mean) & mean.is_finite() & is_positive(dispersion);
            (live & !is_valid).fault(format_args!("`negative_binomial(mean, dispersion)` needs a mean of 0 or more, and a dispersion above 0"));
            self.by_rejection(live & is_valid, mean, dispersion, |rng, mean, dispersion| {
                let rate = variates::gamma(rng, dispersion.into()) / dispersion.into() * mean.into();
                count(variates::poisson(rng, rate))
            })
        }

        /// A draw that may take any number of tries. Each slot makes it alone, with a generator that two words seed.
        fn by_rejection<P: Packed, Q: Packed, T: Packed>(
            &mut self,
            live: Live<B>,
            first: Varying<B, P>,
            second: Varying<B, Q>,
            draw: impl Fn(&mut SplitMix, P, Q) -> T,
        ) -> Varying<B, T> {
            let (seed, why) = ((self.word(live), self.word(live)), "it draws a gamma, beta, Poisson or binomial number");
            B::per_slot(live, (seed, (first, second)), why, |((low, high), (first, second))| {
                draw(&mut SplitMix(u64::from(high) << 32 | u64::from(low)), first, second)
            })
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
    fn is_positive<B: PackBackend, T: Float>(x: Varying<B, T>) -> Live<B> { x.of(0.0).below(x) & x.is_finite() }

    /// Whether a number is from 0 to 1. A sum of probabilities can be off by rounding, so a millionth beyond either end
    /// is allowed.
    fn is_probability<B: PackBackend, T: Float>(x: Varying<B, T>) -> Live<B> { (x - x.of(0.5)).abs().at_most(x.of(0.500_001)) }

    pub(super) fn check_chance<B: PackBackend, T: Float>(live: Live<B>, probability: Varying<B, T>) {
        (live & !is_probability(probability)).fault(format_args!("`chance(probability)` needs a probability from 0 to 1"));
    }

    fn count(drawn: u64) -> u32 {
        single(drawn > u64::from(u32::MAX)).fault(format_args!("a count of {drawn} was drawn, which does not fit in a `u32`"));
        drawn as u32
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

/// A list of weights: one for all slots, or an array in each.
#[allow(missing_docs, reason = "public only for the macros")]
pub trait Weights<B: PackBackend, T: Float>: Copy {
    fn count(self) -> usize;
    fn weight(self, b: B, index: usize) -> Varying<B, T>;
}

impl<B: PackBackend, T: Float> Weights<B, T> for &[T] {
    inline! {
        fn count(self) -> usize { self.len() }
        fn weight(self, b: B, index: usize) -> Varying<B, T> { given(b, "weight", self[index]) }
    }
}

impl<B: PackBackend, T: Float, const N: usize> Weights<B, T> for &[T; N] {
    inline! {
        fn count(self) -> usize { N }
        fn weight(self, b: B, index: usize) -> Varying<B, T> { given(b, "weight", self[index]) }
    }
}

impl<B: PackBackend, T: Float, const N: usize> Weights<B, T> for Varying<B, [T; N]> {
    inline! {
        fn count(self) -> usize { N }
        fn weight(self, _: B, index: usize) -> Varying<B, T> { self[index] }
    }
}
