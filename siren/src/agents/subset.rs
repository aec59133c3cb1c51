//! Some of a population's agents, and passes over those alone.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::ops::Range;

use super::context::Context;
use super::directory::Directory;
use super::{Agent, Arguments, Given, Kernel, One, Population, Space};
use crate::base::error::Result;
use crate::compute::parallel;
use crate::compute::random::Draws;
use crate::data::value::{AgentId, sort_ids};

/// How many agents one job of a selection tests.
const JOB: usize = 1 << 15;

/// Some agents of a population, from [`Population::select`] or collected from ids. A pass over them takes time in
/// proportion to their number.
///
/// It stays the same agents whatever happens to them afterwards, and a pass leaves out those that have died.
///
/// ```
/// # use siren::prelude::*;
/// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
/// # let mut flock = Population::<Sheep>::default();
/// flock.spawn_all([0, 4, 0].map(|energy| Sheep { energy }))?;
/// let hungry = flock.select(|sheep| sheep.energy == 0);
/// assert_eq!((hungry.len(), hungry.is_empty()), (2, false));
/// assert_eq!(hungry.ids(), [AgentId::new(0), AgentId::new(2)]);
/// # Ok::<(), Error>(())
/// ```
pub struct Subset<A> {
    ids: Vec<AgentId>,
    /// The slot that each agent had when it was selected, in ascending order. It is empty if they were never known.
    slots: Vec<u32>,
    agent: PhantomData<fn(A)>,
}

impl<A> Subset<A> {
    /// How many agents were selected.
    ///
    /// See [`Subset`] for an example.
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// Whether none was selected.
    ///
    /// See [`Subset`] for an example.
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// The agents' ids, in order.
    ///
    /// See [`Subset`] for an example.
    pub fn ids(&self) -> Vec<AgentId> {
        let mut ids = self.ids.clone();
        sort_ids(&mut ids);
        ids
    }
}

/// An id that comes twice counts once.
impl<A> FromIterator<AgentId> for Subset<A> {
    fn from_iter<I: IntoIterator<Item = AgentId>>(ids: I) -> Self {
        let mut ids = Vec::from_iter(ids);
        sort_ids(&mut ids);
        ids.dedup();
        Self { ids, slots: Vec::new(), agent: PhantomData }
    }
}

impl<A> Clone for Subset<A> {
    fn clone(&self) -> Self {
        Self { ids: self.ids.clone(), slots: self.slots.clone(), agent: PhantomData }
    }
}

debug_by_name!([A] Subset<A>);

/// The slots below `len` that `mark` sets to 1. It is given some slots, with a zero for each.
fn marked_slots(len: usize, mark: &(dyn Fn(Range<usize>, &mut [u8]) + Sync)) -> Vec<u32> {
    let job = |number: usize| {
        let slots = number * JOB..len.min((number + 1) * JOB);
        let (mut marks, mut found) = (vec![0; slots.len().next_multiple_of(64)], Vec::new());
        mark(slots.clone(), &mut marks[..slots.len()]);
        for (marks, first) in marks.as_chunks::<64>().0.iter().zip((slots.start..).step_by(64)) {
            // The product has the lowest bit of each byte in its top byte.
            let eight = |&bytes: &[u8; 8]| u64::from_le_bytes(bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56;
            let mut bits = marks.as_chunks().0.iter().rfold(0, |bits, bytes| bits << 8 | eight(bytes));
            found.extend((0..bits.count_ones()).map(|_| {
                let slot = first as u32 + bits.trailing_zeros();
                bits &= bits - 1;
                slot
            }));
        }
        found
    };
    parallel::map_indices(len.div_ceil(JOB), &job).concat()
}

#[inline(never)]
fn sorted(mut slots: Vec<u32>) -> Vec<u32> {
    slots.sort_unstable();
    slots
}

impl<A: Agent, S: Space<A>> Population<A, S> {
    /// The agents that pass `test`. It reads only the fields that `test` uses, and is about as fast as
    /// [`count`](Self::count).
    ///
    /// See [`Subset`] for an example.
    pub fn select(&self, test: impl Fn(A::Ref<'_>) -> bool + Sync) -> Subset<A> {
        let slots = marked_slots(self.len(), &|slots, marks| {
            marks.iter_mut().zip(self.items(slots)).for_each(|(mark, agent)| *mark = test(agent).into());
        });
        Subset { ids: self.ids_in(&slots).collect(), slots, agent: PhantomData }
    }

    /// The ids in some slots. Where they count up, no memory is read.
    fn ids_in(&self, slots: &[u32]) -> impl Iterator<Item = AgentId> {
        let (run, ids) = (self.slots.get().map(Directory::run).unwrap_or_default(), &self.ids[..]);
        slots.iter().map(move |&slot| run.id(slot as usize).unwrap_or_else(|| ids[slot as usize]))
    }

    /// The present slots of a subset's living agents, in ascending order, and their ids.
    pub(super) fn locate<'a>(&self, subset: &'a Subset<A>) -> (Cow<'a, [u32]>, Cow<'a, [AgentId]>) {
        let Subset { ids, slots, .. } = subset;
        if slots.last().is_some_and(|&last| (last as usize) < self.len()) && self.ids_in(slots).eq(ids.iter().copied())
        {
            return (slots.into(), ids.into());
        }
        let slots = sorted(ids.iter().filter_map(|&id| Some(self.slot(id)? as u32)).collect());
        let ids = self.ids_in(&slots).collect();
        (slots.into(), ids)
    }

    /// Like [`run`](Self::run), for the agents of `subset` alone. Each draws the numbers that it would in `run`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
    /// #[kernel]
    /// fn graze(me: &mut Sheep, rng: &mut Draws) {
    ///     me.energy += rng.below(3);
    /// }
    ///
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut flock = Population::<Sheep>::default();
    /// let hungry = flock.select(|sheep| sheep.energy < 2);
    /// flock.run_on(&hungry, graze, (), ctx)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for `run`.
    pub fn run_on<K: Kernel<A>>(
        &mut self,
        subset: &Subset<A>,
        kernel: K,
        given: Given<'_, K::Parameters, A>,
        ctx: &mut Context,
    ) -> Result {
        self.run_kernel(Some(subset), (), kernel, given, ctx)
    }

    /// Like [`update_with`](Self::update_with), for the agents of `subset` alone.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut flock = Population::<Sheep>::default();
    /// let hungry = flock.select(|sheep| sheep.energy < 2);
    /// flock.update_on(&hungry, (), ctx, |sheep, (), rng| sheep.energy += rng.below(3))?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub fn update_on<'a, G: Arguments<'a, A>>(
        &mut self,
        subset: &Subset<A>,
        given: G,
        ctx: &mut Context,
        rule: impl Fn(&mut A::Mut<'_>, One<'_, G::Parameters, A>, &mut Draws) + Sync,
    ) -> Result {
        self.pass_with::<(), G::Parameters>(Some(subset), (), given, ctx, |me, (), given, draws| rule(me, given, draws))
    }
}
