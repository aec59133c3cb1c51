//! How one seed becomes a separate source for each replicate, component, purpose and pass.

use std::convert::Infallible;

use rand::{SeedableRng, TryRng};
use rand_chacha::ChaCha8Rng;
use xxhash_rust::xxh64::xxh64;

use super::threefry::block;
use crate::base::store::{Layout, Reader, Stored, Writer};

/// A Threefry key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Key(pub(super) [u32; 4]);

/// What a component uses random numbers for. Changing a discriminant changes results.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Purpose {
    Pass = 0,
    Init = 1,
    Step = 2,
    Action = 3,
    Instance = 4,
    Jumps = 5,
    Named = 6,
    Branch = 7,
}

fn words(low: u64, high: u64) -> [u32; 4] {
    [low as u32, (low >> 32) as u32, high as u32, (high >> 32) as u32]
}

pub(crate) fn name_hash(name: &str) -> u64 {
    xxh64(name.as_bytes(), 0)
}

impl Key {
    /// The key of a component. It comes from the component's name, so adding or reordering others leaves its numbers
    /// alone.
    pub(crate) fn for_component(seed: u64, replicate: u64, name: &str) -> Self {
        Self(block(words(seed, replicate), words(name_hash(name), 0)))
    }

    fn derive(self, purpose: Purpose, step: u64, index: u32) -> [u32; 4] {
        block(self.0, words(step, (purpose as u64) << 32 | u64::from(index)))
    }

    pub(crate) fn for_pass(self, step: u64, pass: u32) -> Self {
        Self(self.derive(Purpose::Pass, step, pass))
    }

    /// A key under this one, for whatever has the [`name_hash`] `name`.
    pub(crate) fn for_name(self, name: u64) -> Self {
        Self(self.derive(Purpose::Named, name, 0))
    }

    /// The Threefry key of a kernel's draw, given its pass's key.
    #[inline(always)]
    pub(super) fn on_path(self, path: u64) -> [u32; 4] {
        let [a, b, c, d] = self.0;
        [a ^ path as u32, b ^ (path >> 32) as u32, c, d]
    }

    /// Half of the key, as a seed to [`split`](super::split).
    #[inline(always)]
    pub(crate) fn short(self) -> u64 {
        u64::from(self.0[1]) << 32 | u64::from(self.0[0])
    }

    /// Stands in for the component's key during its action number `action`.
    pub(crate) fn for_action(self, action: u64) -> Self {
        Self(self.derive(Purpose::Action, action, 0))
    }

    /// Stands in for the component's key in one of the copies of a run.
    pub(crate) fn for_branch(self, number: u64) -> Self {
        Self(self.derive(Purpose::Branch, number, 0))
    }

    /// Stands in for the component's key in one instance of a `Duplicated`.
    pub(crate) fn for_instance(self, id: u64) -> Self {
        Self(self.derive(Purpose::Instance, id, 0))
    }

    /// The hash for the id of a parent's child number `child`, given a pass's key. No draw uses this counter.
    pub(crate) fn lineage(self, parent: u64, child: u32) -> u64 {
        let [low, high, ..] = block(self.0, words(parent, u64::MAX << 32 | u64::from(child)));
        u64::from(high) << 32 | u64::from(low)
    }

    /// The seed of a sequential generator.
    pub(crate) fn seed(self, purpose: Purpose, step: u64) -> [u8; 32] {
        let mut seed = [0; 32];
        let words = (0..2).flat_map(|half| self.derive(purpose, step, half));
        for (bytes, word) in seed.chunks_exact_mut(4).zip(words) {
            bytes.copy_from_slice(&word.to_le_bytes());
        }
        seed
    }

    pub(crate) fn stream(self, purpose: Purpose, step: u64) -> Stream {
        Stream(ChaCha8Rng::from_seed(self.seed(purpose, step)))
    }
}

/// A sequential stream of random numbers (ChaCha8), from [`Context::rng`](crate::Context::rng).
///
/// Draw from it with [`Random`](crate::Random), or with anything that takes a [`rand::Rng`].
///
/// ```
/// # use siren::prelude::*;
/// fn clutch_size(rng: &mut Stream) -> u32 {
///     rng.between(2..=6)
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Stream(ChaCha8Rng);

impl Stream {
    /// How many words have been drawn.
    pub(crate) fn position(&self) -> u64 {
        self.0.get_word_pos() as u64
    }

    pub(crate) fn at(mut self, position: u64) -> Self {
        self.0.set_word_pos(position.into());
        self
    }
}

impl TryRng for Stream {
    type Error = Infallible;

    #[inline]
    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        self.0.try_next_u32()
    }
    #[inline]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        self.0.try_next_u64()
    }
    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        self.0.try_fill_bytes(bytes)
    }
}

impl Stored for Stream {
    fn layout(layout: &mut Layout) {
        layout.name("Stream");
    }
    fn store(&self, out: &mut Writer) {
        out.put(&(self.0.get_seed(), self.position()));
    }
    fn load(from: &mut Reader<'_>) -> crate::base::error::Result<Self> {
        from.take().map(|(seed, position)| Self(ChaCha8Rng::from_seed(seed)).at(position))
    }
}
