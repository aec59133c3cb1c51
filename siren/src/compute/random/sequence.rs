//! A sequence of random words for each slot of a pack, as the noise of an SDE needs.
//!
//! Word `n` of an instance is word `n % 4` of the Threefry block with the step's key and the counter (id, `n / 4`). So
//! it depends on no other instance, and no two draws share a bit.

use super::Key;
use super::sample::Words;
use super::threefry::{Block, USUAL, threefry};
use crate::compute::{Live, PackBackend, Varying};

/// The random numbers of a pack of instances.
pub(crate) struct Sequences<B: PackBackend> {
    key: Key,
    ids: Varying<B, u64>,
    /// How many blocks each instance has had, and how many words of its current one are unused.
    blocks: Varying<B, u32>,
    left: Varying<B, u32>,
    /// The unused words of each instance's current block, with the next one first.
    block: Block<B>,
}

impl<B: PackBackend> Sequences<B> {
    #[inline(always)]
    pub(crate) fn new(key: Key, ids: Varying<B, u64>) -> Self {
        let zero = ids.constant(0);
        Self { key, ids, blocks: zero, left: zero, block: [zero; 4] }
    }
}

impl<B: PackBackend> Words<B> for Sequences<B> {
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

#[cfg(test)]
mod tests {
    use super::super::threefry::block;
    use super::*;
    use crate::compute::single;

    #[test]
    fn words_are_the_blocks_of_the_instances_counter_in_order() {
        let key = Key([1, 2, 3, 4]);
        let mut draws = Sequences::new(key, single(5 << 32 | 6));
        let words: Vec<u32> = (0..12).map(|_| draws.word(single(true)).slot(0)).collect();
        let expected: Vec<u32> = (0..3).flat_map(|n| block(key.0, [6, 5, n, 0])).collect();
        assert_eq!(words, expected);
    }
}
