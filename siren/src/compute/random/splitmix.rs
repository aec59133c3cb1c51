//! SplitMix64, from Steele, Lea and Flood, "Fast splittable pseudorandom number generators" (2014).
//!
//! A sequence costs next to nothing to start, which suits code that draws a few numbers for each of many agents.

use std::convert::Infallible;

use rand::TryRng;
use rand::rand_core::utils;

use super::sample::check_chance;
use crate::compute::{Float, Number, single};

const DIGITS: f64 = (1_u64 << 53) as f64;
const GOLDEN_GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;

/// Scrambles a number. No two numbers give the same result.
#[inline(always)]
pub(crate) const fn mix(mut z: u64) -> u64 {
    z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ z >> 31
}

/// The seed for item `number` under `seed`. The items of one seed all get different seeds.
#[inline(always)]
pub(crate) const fn split(seed: u64, number: u64) -> u64 {
    mix(seed.wrapping_add(number.wrapping_add(1).wrapping_mul(GOLDEN_GAMMA)))
}

/// A random number as one of the multiples of 2⁻⁵³ in [0, 1).
#[inline(always)]
pub(crate) fn fraction(random: u64) -> f64 {
    (random >> 11) as f64 / DIGITS
}

/// A random number as one below `count`, with no value favoured by more than `count` / 2⁶⁴.
#[inline(always)]
pub(crate) fn index(random: u64, count: u64) -> u64 {
    ((u128::from(random) * u128::from(count)) >> 64) as u64
}

#[derive(Clone, Copy, Debug)]
pub struct SplitMix(pub(crate) u64);

impl SplitMix {
    #[inline(always)]
    pub(crate) fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(GOLDEN_GAMMA);
        mix(self.0)
    }

    /// True with exactly the chance `probability`, by one comparison that is nearly always false for a small one.
    #[inline(always)]
    pub(crate) fn chance(&mut self, probability: impl Float) -> bool {
        let probability = f64::convert(single(probability));
        // Adding 0 turns -0 into 0.
        let mut wanted = probability * DIGITS + 0.0;
        loop {
            let drawn = (self.next() >> 11) as f64;
            // Numbers of 0 or more are in the order of their bits, and the others and NaN come after them.
            if drawn.to_bits() >= wanted.to_bits() {
                return false;
            }
            check_chance(single(true), single(probability));
            if drawn + 1.0 <= wanted {
                return true;
            }
            // The digits so far tie, so the next ones decide.
            wanted = (wanted - drawn) * DIGITS;
        }
    }
}

/// A series of independent trials that draws only after a success.
///
/// A trial succeeds when the chance of no success since the last one has fallen to a uniform number.
pub(crate) struct Trials {
    rng: SplitMix,
    uniform: f64,
    survival: f64,
}

impl Trials {
    inline! {
        pub(crate) fn new(random: u64) -> Self { Self { rng: SplitMix(random), uniform: fraction(random), survival: 1.0 } }

        /// Whether the next trial succeeds, with the chance `probability` to within 2⁻⁵³.
        pub(crate) fn next(&mut self, probability: impl Float) -> bool {
            let probability = f64::convert(single(probability));
            self.survival *= 1.0 - probability;
            if self.survival > self.uniform && probability >= 0.0 {
                return false;
            }
            single(!(0.0..=1.0).contains(&probability)).fault(format_args!("`sample` needs a probability from 0 to 1"));
            (self.uniform, self.survival) = (fraction(self.rng.next()), 1.0);
            true
        }
    }
}

impl TryRng for SplitMix {
    type Error = Infallible;

    inline! {
        fn try_next_u32(&mut self) -> Result<u32, Infallible> { Ok((self.next() >> 32) as u32) }
        fn try_next_u64(&mut self) -> Result<u64, Infallible> { Ok(self.next()) }
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        utils::fill_bytes_via_next_word(bytes, || self.try_next_u64())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first outputs of Vigna's `splitmix64.c` for this seed.
    #[test]
    fn matches_the_reference_program() {
        let mut rng = SplitMix(1_234_567);
        let expected = [6_457_827_717_110_365_317, 3_203_168_211_198_807_973, 9_817_491_932_198_370_423];
        assert_eq!([(); 3].map(|()| rng.next()), expected);
    }
}
