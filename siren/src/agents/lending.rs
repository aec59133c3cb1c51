//! Lending an agent out as its own struct, for a turn in which the rest of its population can change.

use super::fields::Fields;
use super::{Agent, Population, Space};
use crate::error::{Error, Result};
use crate::value::AgentId;

/// The agent that is lent out.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Loan {
    #[default]
    None,
    /// Its slot, which follows it if others are removed.
    Slot(usize),
    /// It was removed in its own turn.
    Gone,
}

/// Whether turns keep the index up to date. They need not while none of them has ever asked it anything.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Upkeep {
    #[default]
    Unasked,
    /// A round has dropped the index. Only its turns can look, so one that does is the same in every run.
    Suspended,
    Asked,
}

/// How many turns are warmed at once.
pub(crate) const BATCH: usize = 32;

/// About how many agents stay in the processor's first cache, and in its second.
const CACHED: [usize; 2] = [1 << 10, 1 << 14];

impl Loan {
    /// `slot` is being removed, and `last` takes its place.
    #[inline]
    pub(super) fn follow(&mut self, slot: usize, last: usize) {
        match *self {
            Self::Slot(own) if own == slot => *self = Self::Gone,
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
        if self.upkeep == Upkeep::Unasked && self.space.suspend(&mut self.index, self.ids.len()) {
            self.upkeep = Upkeep::Suspended;
        }
        Ok(())
    }

    pub(crate) fn close_round(&mut self) {
        if self.upkeep == Upkeep::Suspended {
            self.upkeep = if S::is_built(&self.index) { Upkeep::Asked } else { Upkeep::Unasked };
        }
    }

    /// Reads what some turns will begin with. In a random order each read misses the cache, and here those overlap.
    #[inline]
    pub(crate) fn warm(&self, batch: &[AgentId]) {
        if self.len() > CACHED[0] {
            let mut slots = [0; BATCH];
            slots.iter_mut().zip(batch).for_each(|(slot, &id)| *slot = self.slot(id).unwrap_or(0));
            slots.iter().for_each(|&slot| _ = std::hint::black_box(self.read(slot)));
            if self.len() > CACHED[1] {
                slots.iter().for_each(|&slot| self.space.warm(&self.index, self.slices(), slot));
            }
        }
    }

    #[inline(always)]
    pub(crate) fn lend(&mut self, id: AgentId) -> Result<Option<A>> {
        self.check_idle("another turn")?;
        let Some(slot) = self.slot(id) else { return Ok(None) };
        self.loan = Loan::Slot(slot);
        Ok(Some(A::take(A::Fields::slices_mut(&mut self.lanes), slot)))
    }

    #[inline]
    pub(crate) fn is_acting(&self) -> bool {
        matches!(self.loan, Loan::Slot(_))
    }

    #[inline(always)]
    pub(crate) fn restore(&mut self, agent: A, dies: bool) -> Result {
        let slot = match std::mem::take(&mut self.loan) {
            Loan::Slot(slot) => slot,
            Loan::Gone => return Ok(()),
            Loan::None => return Err(replaced()),
        };
        if dies {
            self.prepare();
            self.remove_slot(slot);
            return Ok(());
        }
        self.change(slot, |lanes| agent.into_fields().put(lanes, slot))
    }

    /// What changes every agent would be lost on the one that is lent.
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
