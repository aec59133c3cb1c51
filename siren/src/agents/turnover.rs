//! Carrying out the deaths and births of a pass.

use super::fields::{Fields, Lanes};
use super::{Agent, Fate, Population, SlicesMut, Space};
use crate::base::error::Result;
use crate::compute::parallel;
use crate::compute::random::Key;
use crate::data::value::AgentId;

/// The fewest deaths or births worth a job of their own. Changing it changes the order of the slots.
const JOB: usize = 2048;

/// The deaths and births that some agents have asked for, in slot order.
pub(super) struct Turnover<A> {
    pub(super) dead: Vec<usize>,
    /// Each child with its parent.
    pub(super) born: Vec<(AgentId, A)>,
}

impl<A> Turnover<A> {
    #[inline]
    pub(super) fn record(&mut self, slot: usize, id: AgentId, fate: &mut Fate<A>) {
        if fate.is_pending() {
            self.dead.extend(std::mem::take(&mut fate.dies).then_some(slot));
            self.born.extend(fate.young.drain(..).map(|child| (id, child)));
        }
    }

    pub(super) fn len(&self) -> usize {
        self.dead.len() + self.born.len()
    }

    /// Each child, with the hash that its id comes from and its parent.
    fn children(self, key: Key) -> impl Iterator<Item = (u64, AgentId, A)> {
        let (mut mother, mut sibling) = (None, 0);
        self.born.into_iter().map(move |(parent, child)| {
            sibling = if mother.replace(parent) == Some(parent) { sibling + 1 } else { 0 };
            (key.lineage(parent.get(), sibling), parent, child)
        })
    }
}

impl<A> Default for Turnover<A> {
    fn default() -> Self {
        Self { dead: Vec::new(), born: Vec::new() }
    }
}

/// Consecutive slots of a population, and those among them that are to be swapped.
struct Side<'a, A: Agent> {
    first: usize,
    lanes: SlicesMut<'a, A>,
    ids: &'a mut [AgentId],
    slots: &'a [usize],
}

impl<A: Agent> Side<'_, A> {
    fn split(self, slot: usize, at: usize) -> (Self, Self) {
        let (lanes, ids) = (A::Fields::split(self.lanes, slot - self.first), self.ids.split_at_mut(slot - self.first));
        let slots = self.slots.split_at(at);
        (
            Self { first: self.first, lanes: lanes.0, ids: ids.0, slots: slots.0 },
            Self { first: slot, lanes: lanes.1, ids: ids.1, slots: slots.1 },
        )
    }

    /// Swaps each of its listed slots with the one that `other` lists in the same place, on threads.
    fn swap(self, other: Self) {
        let (mut jobs, mut rest) = (Vec::new(), (self, other));
        while rest.0.slots.len() >= 2 * JOB {
            let (own, others) = (rest.0.slots[JOB], rest.1.slots[JOB]);
            let (own, others) = (rest.0.split(own, JOB), rest.1.split(others, JOB));
            jobs.push((own.0, others.0));
            rest = (own.1, others.1);
        }
        jobs.push(rest);
        parallel::for_each(jobs, |(own, others)| own.swap_here(others));
    }

    fn swap_here(mut self, mut other: Self) {
        for (own, others) in self.slots.iter().zip(other.slots) {
            let (own, others) = (own - self.first, others - other.first);
            A::Fields::swap(&mut self.lanes, own, &mut other.lanes, others);
            std::mem::swap(&mut self.ids[own], &mut other.ids[others]);
        }
    }
}

impl<A: Agent, S: Space<A>> Population<A, S> {
    /// Carries out the deaths and then the births that the jobs of a pass have left.
    pub(super) fn apply_births_and_deaths(&mut self, jobs: Vec<Turnover<A>>, key: Key, step: u64) -> Result {
        // Changing agents one at a time keeps the id directory up to date. A bulk change drops it, to be rebuilt on
        // demand.
        if S::INDEXES_ON_DEMAND && jobs.iter().map(Turnover::len).sum::<usize>() >= JOB.max(self.len() / 256) {
            self.remove_at_once(&jobs.iter().map(|job| &job.dead[..]).collect::<Vec<_>>().concat());
            self.bear_at_once(jobs, key, step)?;
        } else {
            jobs.iter().flat_map(|job| &job.dead).rev().for_each(|&slot| drop(self.remove_slot(slot)));
            self.reserve(jobs.iter().map(|job| job.born.len()).sum())?;
            for (hash, parent, child) in jobs.into_iter().flat_map(|job| job.children(key)) {
                let id = self.issued.inherit(step, hash);
                self.insert(id, Some(parent), child)?;
            }
        }
        self.space.check(&self.index, self.slices(), &self.ids)
    }

    /// Removes the agents in the slots `dead`. The survivors at the end fill the gaps before them, in order.
    fn remove_at_once(&mut self, dead: &[usize]) {
        let left = self.len() - dead.len();
        let (gaps, mut beyond) = dead.split_at(dead.partition_point(|&slot| slot < left));
        let mut slots = gaps.to_vec();
        for slot in left..self.len() {
            match beyond.split_first() {
                Some((&next, rest)) if next == slot => beyond = rest,
                _ => slots.push(slot),
            }
        }
        gaps.iter().zip(&slots[gaps.len()..]).for_each(|(&gap, &survivor)| self.parents.fill(gap, survivor));
        self.parents.truncate(left);
        let all =
            Side::<A> { first: 0, lanes: A::Fields::slices_mut(&mut self.lanes), ids: &mut self.ids, slots: &slots };
        let (kept, end) = all.split(left, gaps.len());
        kept.swap(end);
        A::Fields::truncate(&mut self.lanes, left);
        self.ids.truncate(left);
        self.forget_slots();
        self.sorted_for = None;
    }

    fn bear_at_once(&mut self, jobs: Vec<Turnover<A>>, key: Key, step: u64) -> Result {
        let (first, count) = (self.len(), jobs.iter().map(|job| job.born.len()).sum());
        self.reserve(count)?;
        if count > 0 {
            self.parents.extend(first, jobs.iter().flat_map(|job| &job.born).map(|&(parent, _)| parent));
        }
        let build_children = |job: Turnover<A>| {
            let (mut hashes, mut lanes) = (Vec::with_capacity(job.born.len()), Lanes::<A>::default());
            for (hash, _, child) in job.children(key) {
                hashes.push(hash);
                child.into_fields().push(&mut lanes);
            }
            (hashes, lanes)
        };
        let mut hashes = Vec::with_capacity(count);
        for (more, mut lanes) in parallel::map(jobs, build_children) {
            hashes.extend(more);
            A::Fields::extend(&mut self.lanes, &mut lanes);
        }
        self.issued.inherit_all(step, hashes, &mut self.ids);
        let mut lanes = A::Fields::slices_mut(&mut self.lanes);
        self.space.confine(A::Fields::part_mut(&mut lanes, first..first + count), &self.ids[first..])
    }
}
