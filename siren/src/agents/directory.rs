//! Finding an agent's slot from its id.

use prefetch_index::prefetch_index;
use rustc_hash::FxHashMap;

use crate::data::value::{AgentId, FIRST_INHERITED};

const NONE: u32 = u32::MAX;

/// A map from ids to slots. Most living agents have recent, sequential ids, and those are kept in an array.
#[derive(Clone, Debug, Default)]
pub(super) struct Directory {
    run: IdRun,
    first: u64,
    recent: Vec<u32>,
    others: FxHashMap<AgentId, u32>,
    /// How many of the agents were born in a pass.
    inherited: usize,
}

/// The first slots, for as long as their ids count up. Looking these up reads no memory.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct IdRun {
    start: u64,
    len: u64,
}

impl IdRun {
    inline! {
        pub(super) fn slot(self, id: AgentId) -> Option<usize> {
            let slot = id.get().wrapping_sub(self.start);
            (slot < self.len).then_some(slot as usize)
        }

        /// The part in which both runs give each id the same slot.
        pub(super) fn shared_with(self, other: Self) -> Self {
            Self { start: self.start, len: if self.start == other.start { self.len.min(other.len) } else { 0 } }
        }

        pub(super) fn id(self, slot: usize) -> Option<AgentId> {
            ((slot as u64) < self.len).then(|| AgentId::new(self.start + slot as u64))
        }
    }
}

impl Directory {
    /// Indexes `ids`. `next` is the next sequential id that will be handed out.
    pub(super) fn new(ids: &[AgentId], next: u64) -> Self {
        let first = next.saturating_sub(4 * ids.len() as u64);
        let mut directory = Self { first, recent: vec![NONE; (next - first) as usize], ..Self::default() };
        ids.iter().enumerate().for_each(|(slot, &id)| directory.set(id, slot));
        directory
    }

    /// Indexes `ids`, with no population to say which id comes next.
    pub(super) fn of(ids: &[AgentId]) -> Self {
        let counted = ids.iter().map(|id| id.get()).filter(|&id| id < FIRST_INHERITED);
        Self::new(ids, counted.max().map_or(0, |highest| highest + 1))
    }

    /// Whether most of the array is for dead agents, so that rebuilding it is worth the cost.
    #[inline]
    pub(super) fn needs_rebuild(&self, living: usize) -> bool {
        self.recent.len() > 16 * living + 4096
    }

    pub(super) fn has_inherited(&self) -> bool {
        self.inherited > 0
    }

    #[inline]
    pub(super) fn run(&self) -> IdRun {
        self.run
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

    #[inline]
    pub(super) fn prefetch(&self, id: AgentId) {
        if self.run.slot(id).is_none() {
            prefetch_index(&self.recent, self.place(id));
        }
    }

    #[inline(never)]
    fn other(&self, id: AgentId) -> u32 {
        self.others.get(&id).copied().unwrap_or(NONE)
    }

    #[inline]
    pub(super) fn set(&mut self, id: AgentId, slot: usize) {
        self.end_run_at(id);
        match self.run {
            IdRun { len: 0, .. } if slot == 0 => self.run = IdRun { start: id.get(), len: 1 },
            IdRun { start, len } if slot as u64 == len && start.checked_add(len) == Some(id.get()) => self.run.len += 1,
            _ => {}
        }
        let place = self.place(id);
        if let Some(entry) = self.recent.get_mut(place) {
            *entry = slot as u32;
        } else if place == self.recent.len() && (self.others.is_empty() || self.other(id) == NONE) {
            self.recent.push(slot as u32);
        } else if self.others.insert(id, slot as u32).is_none() {
            self.inherited += usize::from(id.get() >= FIRST_INHERITED);
        }
    }

    #[inline]
    pub(super) fn remove(&mut self, id: AgentId) {
        self.end_run_at(id);
        let place = self.place(id);
        match self.recent.get_mut(place) {
            Some(entry) => *entry = NONE,
            None => self.inherited -= usize::from(self.others.remove(&id).is_some() && id.get() >= FIRST_INHERITED),
        }
    }

    #[inline]
    fn end_run_at(&mut self, id: AgentId) {
        self.run.len = self.run.len.min(id.get().wrapping_sub(self.run.start));
    }
}
