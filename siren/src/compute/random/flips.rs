//! Bernoulli draws, called flips, for cells that are stored as bits.
//!
//! A cell's chance with the [number](super::flip_number) `k` compares the probability with a random fraction, digit by digit, until
//! they differ. Digit `d` is bit `x % 32` of word `d % 4` of the 13-round Threefry block with the counter
//! (`x / 32`, `y`, `k`, `1 + d / 4`). So one block serves 32 cells, no two share a bit, and two blocks
//! usually decide them all. The probability is rounded down to a multiple of 2⁻⁶⁴.

use super::Key;
use super::threefry::{FEW, threefry};
use crate::compute::{Float, Live, PackBackend, Varying};

pub(super) const BLOCKS: u32 = 16;

/// Draws one `chance` for each cell of a pack.
#[inline(always)]
pub(super) fn flip<B: PackBackend, T: Float>(
    key: Key,
    [x, y]: [Varying<B, u32>; 2],
    number: Varying<B, u32>,
    live: Live<B>,
    probability: Varying<B, T>,
) -> Live<B> {
    live.backend().call(
        #[inline(always)]
        || {
            // What the rest of the random fraction must be below. Each update is exact while the flip is undecided.
            let mut rest = probability;
            for block in 1..=BLOCKS {
                let open = live & rest.of(0.0).below(rest) & rest.below(rest.of(1.0));
                if !open.any() {
                    break;
                }
                let mut digits = x.of(0.0);
                for word in threefry::<B, FEW>(key.0, [x.shr_all(5), y, number, x.constant(block)]) {
                    digits = digits.shl_all(1) | word.shift_right(x) & x.of(1.0);
                }
                rest = open.select(rest * rest.of(16.0) - digits.cast::<i32>().cast(), rest);
            }
            rest.of(1.0).at_most(rest)
        },
    )
}

/// A probability as the flips see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Odds {
    Certain(bool),
    /// The probability's first 64 binary digits.
    Digits(u64),
}

impl Odds {
    pub(crate) fn of(probability: f64) -> Self {
        match (probability * (1u128 << 64) as f64) as u64 {
            _ if probability >= 1.0 => Self::Certain(true),
            0 => Self::Certain(false),
            digits => Self::Digits(digits),
        }
    }
}

/// The digits of a probability, block by block, each as a word of copies.
pub(crate) type Digits = [[u32; 4]; BLOCKS as usize];

pub(crate) fn spell(digits: u64) -> Digits {
    std::array::from_fn(|block| std::array::from_fn(|d| ((digits << (4 * block + d)) as i64 >> 63) as u32))
}

/// [`flip`] for 32 cells in each slot. Each of `classes` is some cells, with the digits of their probability.
#[inline(always)]
pub(crate) fn flip_words<B: PackBackend>(
    key: Key,
    [word, y]: [Varying<B, u32>; 2],
    number: u32,
    classes: &[(Varying<B, u32>, &Digits)],
) -> Varying<B, u32> {
    let zero = word.of(0.0);
    let (mut open, mut heads) = (zero, zero);
    for &(cells, _) in classes {
        open = open | cells;
    }
    for block in 1..=BLOCKS {
        if !(!open.equals(zero)).any() {
            break;
        }
        let mut limits = [zero; 4];
        for (cells, digits) in classes {
            for (limit, &digit) in limits.iter_mut().zip(&digits[block as usize - 1]) {
                *limit = *limit | *cells & word.constant(digit);
            }
        }
        let random = threefry::<B, FEW>(key.0, [word, y, word.constant(number), word.constant(block)]);
        for (random, limit) in random.into_iter().zip(limits) {
            let decided = open & (random ^ limit);
            (heads, open) = (heads | decided & limit, open ^ decided);
        }
    }
    heads
}
