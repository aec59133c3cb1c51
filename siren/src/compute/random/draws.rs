//! Each agent's own random numbers in a parallel pass.
//!
//! Word `n` of an agent is word `n % 4` of the Threefry block with the pass's key and the counter
//! (id, `n / 4`). So it depends on no other agent, and no two draws share a bit.

use std::convert::Infallible;
use std::fmt;

use rand::TryRng;
use rand::rand_core::utils;

use super::Key;
use super::flips::flip;
use super::sample::{Words, check_probability};
use super::threefry::{Block, USUAL, threefry};
use crate::compute::{Float, Live, PackBackend, Scalar, Varying, single};

/// The random numbers of a pack of agents.
pub struct DrawPack<B: PackBackend> {
    key: Key,
    ids: Varying<B, u64>,
    /// How many blocks each agent has had, and how many words of its current one are unused.
    blocks: Varying<B, u32>,
    left: Varying<B, u32>,
    /// The unused words of each agent's current block, with the next one first.
    block: Block<B>,
}

impl<B: PackBackend> DrawPack<B> {
    #[inline(always)]
    pub(crate) fn new(key: Key, ids: Varying<B, u64>) -> Self {
        let zero = ids.constant(0);
        Self { key, ids, blocks: zero, left: zero, block: [zero; 4] }
    }

    #[inline(always)]
    pub(crate) fn for_cells(key: Key, x: Varying<B, u32>, y: u32) -> Self {
        Self::new(key, x.cast() | x.constant(u64::from(y) << 32))
    }

    /// Draws a `chance` with [`flip`]. `flips` counts how many each cell has drawn.
    #[inline(always)]
    fn flip<T: Float>(&self, flips: &mut Varying<B, u32>, live: Live<B>, probability: Varying<B, T>) -> Live<B> {
        let number = std::mem::replace(flips, live.select(*flips + flips.of(1.0), *flips));
        flip(self.key, [self.ids.cast(), self.ids.shr_all(32).cast()], number, live, probability)
    }
}

impl<B: PackBackend> Words<B> for DrawPack<B> {
    #[inline(always)]
    fn word(&mut self, live: Live<B>) -> Varying<B, u32> {
        let (key, ids, blocks) = (self.key, self.ids, self.blocks);
        let empty = self.left.equals(blocks.of(0.0));
        // Empty slots that are not live are refilled too, which is free now and may spare a block later.
        if (live & empty).any() {
            let fresh = live.backend().call(
                #[inline(always)]
                || threefry::<B, USUAL>(key.0, [ids.cast(), ids.shr_all(32).cast(), blocks, blocks.of(0.0)]),
            );
            (self.blocks, self.left) =
                (empty.select(blocks + blocks.of(1.0), blocks), empty.select(blocks.of(4.0), self.left));
            for (word, fresh) in self.block.iter_mut().zip(fresh) {
                *word = empty.select(fresh, *word);
            }
        }
        let word = self.block[0];
        for i in 0..3 {
            self.block[i] = live.select(self.block[i + 1], self.block[i]);
        }
        self.left = live.select(self.left - blocks.of(1.0), self.left);
        word
    }
}

/// The random numbers of a pack of cells that are stored as bits, whose chances come from [`flip`].
pub(crate) struct BitDraws<B: PackBackend> {
    draws: DrawPack<B>,
    flips: Varying<B, u32>,
}

impl<B: PackBackend> BitDraws<B> {
    #[inline(always)]
    pub(crate) fn new(draws: DrawPack<B>) -> Self {
        Self { flips: draws.left.of(0.0), draws }
    }
}

impl<B: PackBackend> Words<B> for BitDraws<B> {
    inline! {
        fn word(&mut self, live: Live<B>) -> Varying<B, u32> { self.draws.word(live) }
        fn trial<T: Float>(&mut self, live: Live<B>, probability: Varying<B, T>) -> Live<B> {
            self.draws.flip(&mut self.flips, live, probability)
        }
    }
}

/// One agent's random numbers for one pass.
///
/// The numbers follow from the seed, replicate, component, step, pass and agent id alone, so one agent's death shifts
/// no other agent's draws. Draw with the methods of [`Random`](crate::Random); a closure pass can also use anything
/// that takes a [`rand::Rng`].
///
/// ```
/// # use siren::prelude::*;
/// # #[derive(Agent, Clone)] struct Bird { #[agent(position)] pos: Vec2 }
/// #[kernel]
/// fn wander(me: &mut Bird, rng: &mut Draws) {
///     me.pos += rng.uniform(0.0, 2.0) * rng.direction();
/// }
/// ```
pub struct Draws {
    words: DrawPack<Scalar>,
    /// For a cell that is stored as bits, how many times it has drawn a `chance`.
    flips: Option<Varying<Scalar, u32>>,
}

impl Draws {
    #[inline]
    pub(crate) fn new(key: Key, id: u64) -> Self {
        Self { words: DrawPack::new(key, single(id)), flips: None }
    }

    #[inline]
    pub(crate) fn for_cell(key: Key, cell: glam::IVec2, bits: bool) -> Self {
        Self { words: DrawPack::for_cells(key, single(cell.x as u32), cell.y as u32), flips: bits.then_some(single(0)) }
    }

    /// True with the given probability. For a cell that is stored as bits, this draws as a kernel does, whereas
    /// [`Random::chance`](crate::Random::chance) uses other random numbers. Elsewhere the two are the same.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut flock = Population::<Sheep>::default();
    /// flock.update(ctx, |sheep, rng| {
    ///     if rng.chance(0.01) {
    ///         sheep.die();
    ///     }
    /// })?;
    /// # Ok(()) }
    /// ```
    #[inline]
    pub fn chance<T: Float>(&mut self, probability: T) -> bool {
        match &mut self.flips {
            Some(flips) => {
                check_probability(single(true), single(probability));
                self.words.flip(flips, single(true), single(probability)).slot(0)
            }
            None => self.words.chance(single(true), single(probability)).slot(0),
        }
    }
}

impl TryRng for Draws {
    type Error = Infallible;

    #[inline]
    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok(self.words.word(single(true)).slot(0))
    }
    #[inline]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        utils::next_u64_via_u32(self)
    }
    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        utils::fill_bytes_via_next_word(bytes, || self.try_next_u32())
    }
}

impl fmt::Debug for Draws {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Draws").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::super::threefry::block;
    use super::*;

    #[test]
    fn words_are_the_blocks_of_the_agents_counter_in_order() {
        let key = Key([1, 2, 3, 4]);
        let mut draws = Draws::new(key, 5 << 32 | 6);
        let words: Vec<u32> = (0..12).map(|_| draws.next_u32()).collect();
        let expected: Vec<u32> = (0..3).flat_map(|n| block(key.0, [6, 5, n, 0])).collect();
        assert_eq!(words, expected);
    }
}
