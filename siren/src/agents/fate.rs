//! Births and deaths that agents ask for, held back until the end of a pass.

use std::fmt;

use super::Agent;
use crate::compute::control::Handle;
use crate::compute::{Live, PackBackend, splat};

/// How a kernel asks for its agent's death, or for children. Both happen after the pass.
///
/// In a closure, the agent itself has `die` and `spawn`.
///
/// ```
/// # use siren::prelude::*;
/// # #[derive(Agent, Clone)]
/// # struct Yeast { mass: f32 }
/// #[kernel]
/// fn cycle(me: &mut Yeast, fate: &mut Fate<Yeast>, rng: &mut Draws) {
///     me.mass *= 1.1;
///     if rng.chance(0.01) {
///         fate.die();
///     } else if me.mass > 2.0 {
///         me.mass /= 2.0;
///         fate.spawn(me);
///     }
/// }
/// ```
pub struct Fate<A> {
    pub(super) dies: bool,
    pub(super) young: Vec<A>,
}

impl<A> Fate<A> {
    /// Removes the agent after the pass. Any children that it has spawned are still added.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
    /// #[kernel]
    /// fn starve(me: &mut Sheep, fate: &mut Fate<Sheep>) {
    ///     if me.energy == 0 {
    ///         fate.die();
    ///     }
    /// }
    /// ```
    #[inline]
    pub fn die(&mut self) {
        self.dies = true;
    }

    /// Adds a copy of `agent` as it is now.
    ///
    /// In a kernel, the child can also be written out, as in `fate.spawn(Sheep { energy: 1, ..*me })`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
    /// #[kernel]
    /// fn breed(me: &mut Sheep, fate: &mut Fate<Sheep>) {
    ///     if me.energy > 10 {
    ///         me.energy /= 2;
    ///         fate.spawn(me);
    ///     }
    /// }
    /// ```
    pub fn spawn(&mut self, agent: &A)
    where
        A: Clone,
    {
        self.bear(agent.clone());
    }

    #[doc(hidden)]
    #[inline]
    pub fn bear(&mut self, child: A) {
        self.young.push(child);
    }

    #[inline]
    pub(super) fn is_pending(&self) -> bool {
        self.dies || !self.young.is_empty()
    }
}

impl<A> Default for Fate<A> {
    fn default() -> Self {
        Self { dies: false, young: Vec::new() }
    }
}

impl<A> fmt::Debug for Fate<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fate").field("dies", &self.dies).field("young", &self.young.len()).finish()
    }
}

/// What [`Fate`] becomes in a kernel's twin.
pub struct FatePack<B: PackBackend, A: Agent> {
    pub(super) dead: Live<B>,
    pub(super) young: Vec<(Live<B>, A::Pack<B>)>,
}

#[allow(missing_docs, reason = "public only for the macros")]
impl<B: PackBackend, A: Agent> FatePack<B, A> {
    inline! {
        pub(super) fn new(b: B) -> Self { Self { dead: splat(b, false), young: Vec::new() } }
        pub fn die(&mut self, live: Live<B>) { self.dead = self.dead | live }
        pub fn spawn(&mut self, live: Live<B>, agent: &A::Pack<B>) { self.young.extend(live.any().then_some((live, *agent))) }
    }
}

impl<A: Agent> Handle for Fate<A> {
    type Twin<B: PackBackend> = FatePack<B, A>;
}
