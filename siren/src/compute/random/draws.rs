//! Each agent's own random numbers, in a closure or in a kernel's scalar reference.

use std::convert::Infallible;
use std::fmt;

use rand::TryRng;
use rand::rand_core::utils;

use super::sites::{DrawPack, KernelWords};
use super::splitmix::{SplitMix, split};
use super::{Key, Words};
use crate::compute::{Float, Scalar, single};

/// One agent's random numbers.
///
/// They depend on no other agent, so one agent's death shifts no other agent's draws. Draw with the methods of
/// [`Random`](super::Random); a closure can also use anything that takes a [`rand::Rng`].
///
/// In a kernel, each draw has numbers of its own, so a draw that only some scenarios make shifts no other. In a
/// closure, the draws come one after another from one sequence; see [`Keyed`](crate::Keyed) for keeping them apart.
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
    /// The seed from which each agent's `sequence` is split.
    seed: u64,
    sequence: SplitMix,
    /// In a kernel's pass, this takes the place of the sequence.
    kernel: Option<Box<KernelDraws>>,
}

struct KernelDraws {
    words: DrawPack<Scalar>,
    /// The path of the latest site.
    path: u64,
    /// How often the agent has reached each path.
    reached: Vec<(u64, u32)>,
}

impl KernelDraws {
    fn reach(&mut self, path: u64) {
        let at = self.reached.iter().position(|&(known, _)| known == path).unwrap_or_else(|| {
            self.reached.push((path, 0));
            self.reached.len() - 1
        });
        let count = &mut self.reached[at].1;
        self.words.begin(path, single(*count));
        (*count, self.path) = (count.wrapping_add(1), path);
    }

    #[inline(never)]
    fn word(&mut self) -> u32 {
        self.words.word(single(true)).slot(0)
    }

    #[inline(never)]
    fn chance<T: Float>(&mut self, probability: T) -> bool {
        self.words.chance(single(true), single(probability)).slot(0)
    }
}

impl Draws {
    /// The draws of a closure. They must be [turned](Self::turn_to) to an agent before use.
    #[inline(always)]
    pub(crate) fn for_closure(seed: u64) -> Self {
        Self { seed, sequence: SplitMix(seed), kernel: None }
    }

    /// The draws of a kernel's scalar reference. `flips` says that it steps cells that are stored as bits.
    pub(crate) fn for_kernel(key: Key, flips: bool) -> Self {
        let kernel = KernelDraws { words: DrawPack::new(key, [single(0); 2], flips), path: 0, reached: Vec::new() };
        Self { kernel: Some(Box::new(kernel)), ..Self::for_closure(0) }
    }

    /// Starts the draws of the agent `id`, or of the cell whose column and row are its low and high halves.
    #[inline(always)]
    pub(crate) fn turn_to(&mut self, id: u64) -> &mut Self {
        match &mut self.kernel {
            None => self.sequence = SplitMix(split(self.seed, id)),
            Some(kernel) => {
                kernel.words.turn_to([single(id as u32), single((id >> 32) as u32)]);
                kernel.reached.clear();
                kernel.path = 0;
            }
        }
        self
    }

    /// The path of the call that has led to a kernel, which it reads as it starts.
    #[doc(hidden)]
    #[inline]
    pub fn __path(&self) -> u64 {
        self.kernel.as_ref().map_or(0, |kernel| kernel.path)
    }

    /// Goes to one of the sites of the kernel whose own path is `path`. The last argument is for the twin.
    #[doc(hidden)]
    #[inline]
    pub fn __site(&mut self, path: u64, site: u64, _number: usize) -> &mut Self {
        if let Some(kernel) = &mut self.kernel {
            kernel.reach(split(path, site));
        }
        self
    }

    /// True with the given probability, as [`Random::chance`](super::Random::chance) is.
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
    #[inline(always)]
    pub fn chance<T: Float>(&mut self, probability: T) -> bool {
        match &mut self.kernel {
            Some(kernel) => kernel.chance(probability),
            None => self.sequence.chance(probability),
        }
    }
}

impl TryRng for Draws {
    type Error = Infallible;

    inline! {
        fn try_next_u32(&mut self) -> Result<u32, Infallible> {
            match &mut self.kernel {
                Some(kernel) => Ok(kernel.word()),
                None => self.sequence.try_next_u32(),
            }
        }
        fn try_next_u64(&mut self) -> Result<u64, Infallible> { utils::next_u64_via_u32(self) }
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
