//! Reading all of a population: in id order, or by a reduction.

use std::ops::Range;

use super::fields::Fields;
use super::{Agent, Population, Slices, Space};
use crate::compute::{reduce, summaries};
use crate::data::value::{AgentId, id_order};

/// A population's slots in the order of their ids. It is empty if that is their own order.
#[derive(Clone, Debug)]
pub(super) struct IdOrder(pub(super) Vec<u32>);

impl IdOrder {
    pub(super) fn of(ids: &[AgentId]) -> Self {
        Self(if ids.is_sorted() { Vec::new() } else { id_order(ids) })
    }

    inline! { pub(super) fn slot(&self, rank: usize) -> usize { slot(&self.0, rank) } }
}

inline! { fn slot(order: &[u32], rank: usize) -> usize { if order.is_empty() { rank } else { order[rank] as usize } } }

impl<A: Agent, S: Space<A>> Population<A, S> {
    /// Every agent, in id order.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
    /// # let mut flock = Population::<Sheep>::default();
    /// flock.spawn_all([2, 4].map(|energy| Sheep { energy }))?;
    /// assert_eq!(flock.iter().map(|sheep| sheep.energy).collect::<Vec<_>>(), [2, 4]);
    /// assert_eq!(flock.ids(), [AgentId::new(0), AgentId::new(1)]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn iter(&self) -> impl ExactSizeIterator<Item = A::Ref<'_>> {
        InIdOrder::<A> { order: &self.in_id_order().0, next: 0, ids: &self.ids, lanes: self.slices() }
    }

    /// Every id, in order.
    ///
    /// See [`iter`](Self::iter) for an example.
    pub fn ids(&self) -> Vec<AgentId> {
        self.slots_in_id_order().map(|slot| self.ids[slot]).collect()
    }

    /// How many agents pass `test`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
    /// # let mut flock = Population::<Sheep>::default();
    /// flock.spawn_all([0, 4, 9].map(|energy| Sheep { energy }))?;
    /// assert_eq!(flock.count(|sheep| sheep.energy == 0), 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn count(&self, test: impl Fn(A::Ref<'_>) -> bool + Sync) -> usize {
        let count = |slots: Range<usize>| {
            // Counting in bytes lets one instruction test many agents.
            let block = |first: usize| self.items(first..slots.end.min(first + 128)).map(|agent| u8::from(test(agent)));
            slots.clone().step_by(128).map(|first| usize::from(block(first).fold(0, u8::wrapping_add))).sum()
        };
        reduce(self.len(), count, |a: usize, b| a + b)
    }

    summaries!(A::Ref<'_>);

    /// The agents in some slots. Lanes of one known length need no bounds checks.
    #[inline]
    pub(super) fn items(&self, slots: Range<usize>) -> impl DoubleEndedIterator<Item = A::Ref<'_>> + ExactSizeIterator {
        let (lanes, ids) = (A::Fields::part(self.slices(), slots.clone()), &self.ids[slots]);
        (0..ids.len()).map(
            #[inline(always)]
            move |at| A::read(lanes, at, ids[at]),
        )
    }

    pub(super) fn slots_in_id_order(&self) -> impl ExactSizeIterator<Item = usize> {
        let order = &self.in_id_order().0[..];
        (0..self.len()).map(move |rank| slot(order, rank))
    }

    pub(super) fn in_id_order(&self) -> &IdOrder {
        self.in_id_order.get_or_init(|| IdOrder::of(&self.ids))
    }
}

/// The iterator of [`Population::iter`].
struct InIdOrder<'a, A: Agent> {
    order: &'a [u32],
    next: usize,
    ids: &'a [AgentId],
    lanes: Slices<'a, A>,
}

impl<'a, A: Agent> Iterator for InIdOrder<'a, A> {
    type Item = A::Ref<'a>;

    inline! {
        fn next(&mut self) -> Option<A::Ref<'a>> {
            // Cut to one length, the lanes share a bounds check, and the fields that are not used cost nothing. The
            // compiler moves the cut out of the caller's loop.
            let lanes = A::Fields::part(self.lanes, 0..self.ids.len());
            if self.next >= self.ids.len() {
                return None;
            }
            let slot = slot(self.order, self.next);
            self.next += 1;
            Some(A::read(lanes, slot, self.ids[slot]))
        }

        fn size_hint(&self) -> (usize, Option<usize>) { (self.next..self.ids.len()).size_hint() }
    }
}

impl<A: Agent> ExactSizeIterator for InIdOrder<'_, A> {}
