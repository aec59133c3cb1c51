//! Finding an agent's slot from its id.

use rustc_hash::FxHashMap;

use crate::data::value::AgentId;

const NONE: u32 = u32::MAX;

/// A map from ids to slots. Most living agents have recent, sequential ids, and those are kept in an array.
#[derive(Clone, Debug)]
pub(super) struct Directory {
    first: u64,
    recent: Vec<u32>,
    others: FxHashMap<AgentId, u32>,
}

impl Directory {
    /// Indexes `ids`. `next` is the next sequential id that will be handed out.
    pub(super) fn new(ids: &[AgentId], next: u64) -> Self {
        let first = next.saturating_sub(4 * ids.len() as u64);
        let mut directory = Self { first, recent: vec![NONE; (next - first) as usize], others: FxHashMap::default() };
        ids.iter().enumerate().for_each(|(slot, &id)| directory.set(id, slot));
        directory
    }

    /// Whether most of the array is for dead agents, so that rebuilding it is worth the cost.
    #[inline]
    pub(super) fn needs_rebuild(&self, living: usize) -> bool {
        self.recent.len() > 16 * living + 4096
    }

    #[inline]
    fn place(&self, id: AgentId) -> usize {
        id.get().wrapping_sub(self.first).try_into().unwrap_or(usize::MAX)
    }

    #[inline]
    pub(super) fn get(&self, id: AgentId) -> Option<usize> {
        let slot = self.recent.get(self.place(id)).copied().unwrap_or_else(|| self.other(id));
        (slot != NONE).then_some(slot as usize)
    }

    #[inline(never)]
    fn other(&self, id: AgentId) -> u32 {
        self.others.get(&id).copied().unwrap_or(NONE)
    }

    #[inline]
    pub(super) fn set(&mut self, id: AgentId, slot: usize) {
        let place = self.place(id);
        if let Some(entry) = self.recent.get_mut(place) {
            *entry = slot as u32;
        } else if place == self.recent.len() {
            self.recent.push(slot as u32);
        } else {
            self.others.insert(id, slot as u32);
        }
    }

    #[inline]
    pub(super) fn remove(&mut self, id: AgentId) {
        let place = self.place(id);
        match self.recent.get_mut(place) {
            Some(entry) => *entry = NONE,
            None => drop(self.others.remove(&id)),
        }
    }
}
