//! Handing out ids, each only once.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::base::error::{Error, Result};
use crate::base::store::stored;
use crate::data::value::{AgentId, FIRST_INHERITED};

/// Hands out ids, and remembers which have been used, by living or dead agents.
#[derive(Clone, Default)]
pub(super) struct IdAllocator {
    /// The next sequential id, which is above every id that was counted or chosen.
    pub(super) next: u64,
    /// Where [`fresh`](Self::fresh) has been counting from since the last chosen id.
    counting_from: u64,
    /// The ranges of ids that `fresh` handed out before `counting_from`, in order.
    counted: Vec<std::ops::Range<u64>>,
    chosen: FxHashSet<u64>,
    /// The latest step in which a pass had births, and the ids of the agents born in it.
    step: u64,
    inherited: FxHashSet<u64>,
    /// The ids of this step's births that were made in bulk. They move to `inherited` only if more are born in the
    /// step.
    bulk_ids: Vec<u64>,
    highest_inherited: u64,
}

impl IdAllocator {
    #[inline]
    pub(super) fn fresh(&mut self) -> AgentId {
        self.next += 1;
        AgentId::new(self.next - 1)
    }

    /// Whether the id may have been handed out. Ids of births in a pass are not remembered, so any in their range
    /// counts.
    pub(super) fn may_have(&self, id: AgentId) -> bool {
        self.has_counted(id.get())
            || self.chosen.contains(&id.get())
            || (FIRST_INHERITED..=self.highest_inherited).contains(&id.get())
    }

    #[inline]
    fn has_counted(&self, number: u64) -> bool {
        let range = self.counted.get(self.counted.partition_point(|range| range.end <= number));
        (self.counting_from..self.next).contains(&number) || range.is_some_and(|range| range.contains(&number))
    }

    #[inline]
    pub(super) fn claim(&mut self, id: AgentId) -> Result {
        // The upper half of the range is left for counting on from the largest chosen id.
        const LARGEST: u64 = FIRST_INHERITED / 2 - 1;
        let number = id.get();
        // Tables that Siren wrote can hold the ids of agents that were born in a pass, so those are accepted too.
        if (FIRST_INHERITED..=i64::MAX as u64).contains(&number) {
            return match number > self.highest_inherited && self.chosen.insert(number) {
                true => Ok(()),
                false => Err(Error::new(format!("the id {id} was given to two agents"))),
            };
        } else if number > LARGEST {
            return Err(Error::new(format!("the id {id} is too large; the limit is {LARGEST}")));
        }
        if number == self.next {
            self.next += 1;
            return Ok(());
        } else if self.has_counted(number) || !self.chosen.insert(number) {
            return Err(Error::new(format!("the id {id} was given to two agents")));
        }
        if number >= self.next {
            self.counted.extend((self.counting_from < self.next).then_some(self.counting_from..self.next));
            (self.counting_from, self.next) = (number + 1, number + 1);
        }
        Ok(())
    }

    /// The id of a child that is born in a pass, from a hash of its parent's id and not from a count,
    /// so that it does not depend on other births.
    ///
    /// From the top bit down, the id holds a marker, the length of `step` in bits, `step` itself, and as much of the
    /// hash as fits. So it is above the ids of all earlier steps, and only those of this step need be remembered. If
    /// two of those coincide, the later takes the next free id.
    pub(super) fn inherit(&mut self, step: u64, hash: u64) -> AgentId {
        let (first, room) = self.begin(step);
        self.inherited.extend(self.bulk_ids.drain(..));
        let mut id = first | hash >> (64 - room);
        while self.chosen.contains(&id) || !self.inherited.insert(id) {
            id = first | (id + 1) & ((1 << room) - 1);
        }
        self.highest_inherited = self.highest_inherited.max(id);
        AgentId::new(id)
    }

    /// [`inherit`](Self::inherit) for each of `hashes`, on threads unless two ids coincide.
    pub(super) fn inherit_all(&mut self, step: u64, hashes: Vec<u64>, ids: &mut Vec<AgentId>) {
        let (first, room) = self.begin(step);
        let id = |hash: &u64| first | hash >> (64 - room);
        let mut bulk_ids: Vec<u64> = self.bulk_ids.iter().chain(&self.inherited).copied().collect();
        bulk_ids.extend(hashes.iter().map(id));
        bulk_ids.par_sort_unstable();
        if bulk_ids.windows(2).any(|pair| pair[0] == pair[1]) || bulk_ids.iter().any(|id| self.chosen.contains(id)) {
            return ids.extend(hashes.into_iter().map(|hash| self.inherit(step, hash)));
        }
        ids.extend(hashes.iter().map(id).map(AgentId::new));
        self.highest_inherited = self.highest_inherited.max(bulk_ids.last().copied().unwrap_or(0));
        self.inherited.clear();
        self.bulk_ids = bulk_ids;
    }

    /// The lowest id for a birth in `step`, and how many bits that leaves for a hash.
    fn begin(&mut self, step: u64) -> (u64, u32) {
        let step = step.min((1 << 36) - 1);
        if step > self.step {
            self.step = step;
            self.inherited.clear();
            self.bulk_ids.clear();
        }
        let length = u64::BITS - self.step.leading_zeros();
        let room = 56 - length;
        (FIRST_INHERITED | u64::from(length) << 56 | self.step << room, room)
    }
}

stored!("Issued" for IdAllocator { next, counting_from, counted, chosen, step, inherited, bulk_ids, highest_inherited });

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inherited_ids_rise_with_the_step_and_never_repeat() {
        let mut issued = IdAllocator::default();
        let mut last = issued.fresh();
        for step in [0, 1, 2, 3, 4, 1023, 1024, 1 << 35] {
            let ids = [0, 0, u64::MAX, u64::MAX].map(|hash| issued.inherit(step, hash));
            assert_eq!(ids.iter().collect::<FxHashSet<_>>().len(), 4);
            assert!(ids.iter().all(|&id| id > last && id.get() <= i64::MAX as u64));
            last = ids.into_iter().max().unwrap();
        }
    }

    #[test]
    fn ids_given_all_at_once_are_those_given_one_by_one() {
        let (mut singly, mut together) = (IdAllocator::default(), IdAllocator::default());
        let batches: [(u64, &[u64]); 6] =
            [(1, &[3, 1]), (1, &[2]), (1, &[1, 5]), (1, &[6]), (2, &[1, 4, 1]), (3, &[1, 4])];
        for (step, batch) in batches {
            let (hashes, mut ids) = (Vec::from_iter(batch.iter().map(|n| n << 40)), Vec::new());
            together.inherit_all(step, hashes.clone(), &mut ids);
            assert_eq!(ids, Vec::from_iter(hashes.into_iter().map(|hash| singly.inherit(step, hash))));
            assert_eq!(together.highest_inherited, singly.highest_inherited);
        }
    }
}
