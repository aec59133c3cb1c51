//! Lending an agent out as its own struct, for a turn in which the rest of its population can change.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use prefetch_index::prefetch_index;

use super::fields::Fields;
use super::{Agent, Population, Space};
use crate::base::error::{Error, Result};
use crate::data::value::AgentId;

/// Which agent, if any, is lent out for its turn.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Loan {
    #[default]
    None,
    /// The agent's slot, which is updated if removing another agent moves it.
    Slot(usize),
    /// The agent was removed during its own turn.
    Gone(AgentId),
}

/// Counts the acting agent's queries for its own neighbours. They are answered from where it was when its turn began.
#[derive(Default)]
pub(super) struct SelfQueries {
    /// How many such queries there have been in this turn.
    count: AtomicU32,
    /// In a replay, the number of the query at which the turn unwinds. Otherwise 0.
    stop_at: u32,
    /// In how many turns an agent has both made such a query and moved.
    turns: u64,
}

/// Whether turns keep the spatial index up to date. They need not until some turn has queried it.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum IndexUpkeep {
    #[default]
    Unasked,
    /// The index has been dropped for this round. Only the round's turns can query it, so it is rebuilt at the same
    /// point in every run.
    Suspended,
    Asked,
}

/// How many turns pass between one stage of prefetching and the next.
const LEAD: usize = 6;

/// About how many agents fit in the processor's L2 cache.
const CACHED: usize = 1 << 14;

impl Loan {
    /// Updates the loan when the agent `id` is removed from `slot`, and the agent in `last` takes its place.
    #[inline]
    pub(super) fn follow(&mut self, slot: usize, last: usize, id: AgentId) {
        match *self {
            Self::Slot(own) if own == slot => *self = Self::Gone(id),
            Self::Slot(own) if own == last => *self = Self::Slot(slot),
            _ => {}
        }
    }
}

impl<A: Agent, S: Space<A>> Population<A, S> {
    /// The ids in the order in which they are stored.
    #[inline]
    pub(crate) fn stored_ids(&self) -> &[AgentId] {
        &self.ids
    }

    pub(crate) fn open_round(&mut self) -> Result {
        self.check_idle("another turn")?;
        if self.upkeep == IndexUpkeep::Unasked && self.space.suspend(&mut self.index, self.ids.len()) {
            self.upkeep = IndexUpkeep::Suspended;
        }
        Ok(())
    }

    pub(crate) fn close_round(&mut self) {
        if self.upkeep == IndexUpkeep::Suspended {
            self.upkeep = if S::is_built(&self.index) { IndexUpkeep::Asked } else { IndexUpkeep::Unasked };
        }
    }

    /// Prefetches what the next turns will read first, given the ids of those to come. In a random order each read would
    /// miss the cache. Each stage reads what an earlier call has fetched for the same agent.
    #[inline(always)]
    pub(crate) fn prefetch(&self, coming: &[AgentId]) {
        if self.len() > CACHED {
            self.prefetch_stages(coming);
        }
    }

    #[inline(never)]
    fn prefetch_stages(&self, coming: &[AgentId]) {
        let Some(&[soon, .., last]) = coming.first_chunk::<{ 3 * LEAD + 1 }>().map(|ids| &ids[LEAD..]) else { return };
        self.directory().prefetch(last);
        if let Some(slot) = self.slot(coming[2 * LEAD]) {
            A::Fields::prefetch(self.slices(), slot, u128::MAX);
            prefetch_index(&self.ids[..], slot);
        }
        if let Some(slot) = self.slot(soon) {
            self.space.prefetch(&self.index, self.slices(), slot);
        }
    }

    /// Starts the loan of an agent, if it is alive, and returns its slot.
    #[inline(always)]
    pub(crate) fn lend(&mut self, id: AgentId) -> Result<Option<usize>> {
        self.check_idle("another turn")?;
        let Some(slot) = self.slot(id) else { return Ok(None) };
        self.loan = Loan::Slot(slot);
        *self.self_queries.count.get_mut() = 0;
        Ok(Some(slot))
    }

    /// The agent that has been lent. Inside a `Result` its fields would be moved in other widths than they were stored
    /// in, which stalls the processor.
    #[inline(always)]
    pub(crate) fn lent(&self, slot: usize) -> A {
        A::from_fields(Fields::cloned(self.slices(), slot))
    }

    /// The agent whose turn it is.
    #[inline]
    pub(super) fn acting(&self) -> Option<AgentId> {
        match self.loan {
            Loan::None => None,
            Loan::Slot(slot) => Some(self.ids[slot]),
            Loan::Gone(id) => Some(id),
        }
    }

    /// The slot of an agent whose neighbours are wanted.
    #[inline]
    pub(super) fn center(&self, id: AgentId) -> Option<usize> {
        let slot = self.slot(id)?;
        if self.loan == Loan::Slot(slot) {
            let count = self.self_queries.count.load(Relaxed).saturating_add(1);
            self.self_queries.count.store(count, Relaxed);
            if count == self.self_queries.stop_at {
                std::panic::resume_unwind(Box::new(()));
            }
        }
        Some(slot)
    }

    /// Whether the acting agent, which is now `agent`, has moved in this turn and has asked for its own neighbours.
    #[inline]
    pub(crate) fn has_moved_and_queried(&mut self, agent: &A) -> bool {
        *self.self_queries.count.get_mut() > 0
            && matches!(self.loan, Loan::Slot(slot) if S::has_moved(agent, self.slices(), slot))
    }

    /// Counts a turn in which the agent moved and queried its own neighbours. Returns how many queries it made, if it
    /// is one of the few turns that are replayed.
    #[inline]
    pub(crate) fn queries_to_replay(&mut self) -> Option<u32> {
        let SelfQueries { count, turns, .. } = &mut self.self_queries;
        *turns += 1;
        (*turns <= 2 || turns.is_power_of_two() && turns.trailing_zeros().is_multiple_of(5)).then(|| *count.get_mut())
    }

    /// Prepares a copy of the population for a replay: drops any loan, and makes the next turn unwind at its query
    /// `number`.
    pub(crate) fn stop_at_query(&mut self, number: u32) {
        (self.loan, self.self_queries.stop_at) = (Loan::None, number);
    }

    /// Whether the replayed turn has reached the query at which it unwinds.
    pub(crate) fn has_stopped_at_query(&mut self) -> bool {
        *self.self_queries.count.get_mut() == self.self_queries.stop_at
    }

    #[inline]
    pub(crate) fn is_acting(&self) -> bool {
        matches!(self.loan, Loan::Slot(_))
    }

    #[inline(always)]
    pub(crate) fn restore(&mut self, agent: A, dies: bool) -> Result {
        let slot = match std::mem::take(&mut self.loan) {
            Loan::Slot(slot) => slot,
            Loan::Gone(_) => return Ok(()),
            Loan::None => return Err(replaced()),
        };
        if dies {
            self.prepare();
            self.remove_slot(slot);
            return Ok(());
        }
        self.change(slot, |lanes| agent.into_fields().put(lanes, slot))
    }

    /// Fails if an agent is having its turn, since an operation on every agent would be lost on the one that is lent
    /// out.
    #[inline]
    pub(super) fn check_idle(&self, what: &str) -> Result {
        if self.loan == Loan::None { Ok(()) } else { Err(busy::<A>(what)) }
    }

    #[inline]
    pub(super) fn check_not_lent(&self, slot: usize) -> Result {
        if self.loan == Loan::Slot(slot) { Err(own_turn()) } else { Ok(()) }
    }
}

#[cold]
fn busy<A: Agent>(what: &str) -> Error {
    Error::new(format!("{what} over the population of `{}` cannot start while one of them is having its turn", A::NAME))
}

#[cold]
fn replaced() -> Error {
    Error::new("its population was replaced during its turn; do that between rounds")
}

#[cold]
fn own_turn() -> Error {
    Error::new("an agent cannot be edited during its own turn; change `self` instead")
}
