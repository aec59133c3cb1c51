//! The random numbers of a kernel, which no other draw can shift.
//!
//! A *site* is a place in a kernel that draws, or that hands its `Draws` to another kernel. `#[kernel]` gives each a
//! hash of what it calls, and of how many such calls come before it. A draw's *path* combines its site with those of
//! the calls that led to it.
//!
//! Word `n` of a draw is word `n % 4` of a 13-round Threefry block. The key is the pass's, with the path added, and the
//! counter is the agent's id, how often the agent has reached that path before, and `n / 4`.
#![allow(missing_docs, reason = "public only for the macros")]

use super::Key;
use super::flips::flip;
use super::sample::{Words, compare_digits};
use super::splitmix::split;
use super::threefry::{Block, FEW, threefry};
use crate::compute::{Float, Live, PackBackend, Varying};

/// A source of words that starts afresh for each draw.
pub trait KernelWords<B: PackBackend>: Words<B> {
    /// Starts the draw on `path`, which each slot has `reached` so many times before.
    fn begin(&mut self, path: u64, reached: Varying<B, u32>);
}

/// What `&mut Draws` becomes in a kernel's twin.
pub struct Sites<'a, B: PackBackend, W> {
    source: &'a mut W,
    /// How often each slot has reached each draw of this kernel, and of those that it calls.
    reached: &'a mut [Varying<B, u32>],
    path: u64,
}

impl<'a, B: PackBackend, W: KernelWords<B>> Sites<'a, B, W> {
    inline! {
        pub fn new(source: &'a mut W, reached: &'a mut [Varying<B, u32>]) -> Self { Self { source, reached, path: 0 } }

        /// The source for the draw at `site`, whose count is at `counter`.
        pub fn draw(&mut self, live: Live<B>, counter: usize, site: u64) -> &mut W {
            let reached = self.reached[counter];
            self.reached[counter] = live.select(reached + reached.of(1.0), reached);
            self.source.begin(split(self.path, site), reached);
            self.source
        }

        /// The draws of the kernel that is called at `site`, whose counts start at `counter`.
        pub fn lend(&mut self, counter: usize, site: u64) -> Sites<'_, B, W> {
            Sites { source: self.source, reached: &mut self.reached[counter..], path: split(self.path, site) }
        }
    }
}

/// The number that a chance has among the [`flip`]s of a cell.
#[inline(always)]
pub(crate) fn flip_number<B: PackBackend>(path: u64, reached: Varying<B, u32>) -> Varying<B, u32> {
    reached + reached.constant(path as u32)
}

/// The random numbers of a pack of agents or cells. Within one draw, all slots that are live take their words together.
pub struct DrawPack<B: PackBackend> {
    key: Key,
    /// The halves of each agent's id, or each cell's column and row.
    id: [Varying<B, u32>; 2],
    /// Whether the slots are cells that are stored as bits, whose chances come from [`flip`].
    flips: bool,
    path: u64,
    reached: Varying<B, u32>,
    /// How many words the draw has taken, and the rest of its current block.
    taken: u32,
    block: Block<B>,
}

impl<B: PackBackend> DrawPack<B> {
    #[inline(always)]
    pub(crate) fn new(key: Key, id: [Varying<B, u32>; 2], flips: bool) -> Self {
        let zero = id[0].of(0.0);
        Self { key, id, flips, path: 0, reached: zero, taken: 0, block: [zero; 4] }
    }

    #[inline(always)]
    pub(super) fn turn_to(&mut self, id: [Varying<B, u32>; 2]) {
        self.id = id;
    }
}

impl<B: PackBackend> KernelWords<B> for DrawPack<B> {
    inline! {
        fn begin(&mut self, path: u64, reached: Varying<B, u32>) { (self.path, self.reached, self.taken) = (path, reached, 0) }
    }
}

impl<B: PackBackend> Words<B> for DrawPack<B> {
    inline! {
        fn word(&mut self, live: Live<B>) -> Varying<B, u32> {
            if self.taken.is_multiple_of(4) && live.any() {
                let (key, [low, high], reached) = (self.key.on_path(self.path), self.id, self.reached);
                let number = self.taken / 4;
                self.block = live.backend().call(#[inline(always)] move || {
                    threefry::<B, FEW>(key, [low, high, reached, reached.constant(number)])
                });
            }
            let [word, second, third, fourth] = self.block;
            (self.block, self.taken) = ([second, third, fourth, word], self.taken + 1);
            word
        }

        fn trial<T: Float>(&mut self, live: Live<B>, probability: Varying<B, T>) -> Live<B> {
            match self.flips {
                true => flip(self.key, self.id, flip_number(self.path, self.reached), live, probability),
                false => compare_digits(self, live, probability),
            }
        }
    }
}
