//! Cells stored as bits.

use glam::IVec2;

use crate::base::store::stored;
use crate::compute::{Resident, reduce};
use crate::geometry::grid::Lattice;

/// A grid as bit planes: row after row, and in each row one plane for each bit of the state. Column `x` is bit `x % 32`
/// of word `x / 32`, and the bits past the last column are 0.
#[derive(Clone, Default)]
pub(in crate::agents::cells) struct Planes {
    pub(in crate::agents::cells) words: Resident<Vec<u32>>,
    pub(super) depth: usize,
    pub(super) width: usize,
}

/// How many bits are needed to tell `states` states apart.
pub(super) fn depth(states: usize) -> usize {
    states.next_power_of_two().ilog2().max(1) as usize
}

/// A word of copies of one bit of `state`.
#[inline]
pub(super) fn spread(state: u8, plane: usize) -> u32 {
    u32::from(state >> plane & 1).wrapping_neg()
}

impl Planes {
    pub(in crate::agents::cells) fn bytes(lattice: &Lattice, states: usize) -> u128 {
        lattice.size().y as u128 * (4 * depth(states) * lattice.width().div_ceil(32)) as u128
    }

    pub(in crate::agents::cells) fn new(lattice: &Lattice, states: usize, fill: u8) -> Self {
        let shape = Self { words: Resident::default(), depth: depth(states), width: lattice.width() };
        let mut row = vec![0; shape.depth * shape.run()];
        shape.pack(&mut row, |_| fill);
        Self { words: row.repeat(lattice.size().y as usize).into(), ..shape }
    }

    /// How many words one plane of one row takes.
    #[inline]
    pub(super) fn run(&self) -> usize {
        self.width.div_ceil(32)
    }

    /// The bits of a run's last word that are cells.
    #[inline]
    pub(super) fn tail(&self) -> u32 {
        u32::MAX >> (self.width.wrapping_neg() % 32)
    }

    #[inline]
    pub(super) fn row(&self, y: usize, plane: usize) -> &[u32] {
        &self.words[(y * self.depth + plane) * self.run()..][..self.run()]
    }

    #[inline]
    pub(in crate::agents::cells) fn get(&self, cell: IVec2) -> u8 {
        let (x, y) = (cell.x as usize, cell.y as usize);
        (0..self.depth).fold(0, |state, plane| state | ((self.row(y, plane)[x / 32] >> (x % 32) & 1) as u8) << plane)
    }

    #[inline]
    pub(in crate::agents::cells) fn set(&mut self, cell: IVec2, state: u8) {
        let (x, y, run) = (cell.x as usize, cell.y as usize, self.run());
        for plane in 0..self.depth {
            let word = &mut self.words[(y * self.depth + plane) * run + x / 32];
            *word ^= (*word ^ spread(state, plane)) & 1 << (x % 32);
        }
    }

    /// Packs whole rows into `words`. `state` gives a cell's state from its index, counting row by row.
    pub(in crate::agents::cells) fn pack(&self, words: &mut [u32], state: impl Fn(usize) -> u8) {
        for (k, run) in words.chunks_exact_mut(self.run()).enumerate() {
            let (first, plane) = (k / self.depth * self.width, k % self.depth);
            for (start, word) in (0..self.width).step_by(32).zip(run) {
                let bit = |x: usize| u32::from(state(first + x) >> plane & 1) << (x % 32);
                *word = (start..self.width.min(start + 32)).fold(0, |word, x| word | bit(x));
            }
        }
    }

    /// How many cells are in `state`.
    pub(in crate::agents::cells) fn count(&self, state: u8) -> usize {
        #[cfg(gpu)]
        if let Some(count) = self.count_away(state) {
            return count;
        }
        let rows = |rows: std::ops::Range<usize>| {
            let mut same = vec![0; self.run()];
            let row = |y| {
                same.fill(u32::MAX);
                same[self.run() - 1] = self.tail();
                for plane in 0..self.depth {
                    same.iter_mut()
                        .zip(self.row(y, plane))
                        .for_each(|(same, word)| *same &= !(word ^ spread(state, plane)));
                }
                same.iter().map(|word| word.count_ones()).sum::<u32>() as usize
            };
            rows.map(row).sum()
        };
        reduce(self.words.len().checked_div(self.depth * self.run()).unwrap_or(0), rows, |a: usize, b| a + b)
    }
}

stored!("Planes" for Planes { words, depth, width });
