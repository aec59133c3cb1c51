//! Each agent's parent, in a lane that takes no room until the first birth.

use super::fields::gather;
use crate::base::store::stored;
use crate::data::value::AgentId;

/// Stands for no parent. No id is as large.
const NOBODY: AgentId = AgentId::new(u64::MAX);

/// Each agent's parent, by slot. The list may stop after the last agent that has a parent.
#[derive(Clone, Default)]
pub(super) struct Parents(Vec<AgentId>);

impl Parents {
    #[inline]
    pub(super) fn get(&self, slot: usize) -> Option<AgentId> {
        self.0.get(slot).copied().filter(|&parent| parent != NOBODY)
    }

    /// Records the parents of the agents that have been added from the slot `first` on.
    #[inline]
    pub(super) fn extend(&mut self, first: usize, parents: impl IntoIterator<Item = AgentId>) {
        self.0.resize(first, NOBODY);
        self.0.extend(parents);
    }

    /// Moves the parent of the agent in the slot `from` to the slot `to`.
    #[inline]
    pub(super) fn fill(&mut self, to: usize, from: usize) {
        if to < self.0.len() {
            self.0[to] = self.0.get(from).copied().unwrap_or(NOBODY);
        }
    }

    #[inline]
    pub(super) fn truncate(&mut self, len: usize) {
        self.0.truncate(len);
    }

    /// Reorders the parents to match the agents. `order` has the old slot of each agent.
    pub(super) fn reorder(&mut self, order: &[u32], spare: &mut Vec<AgentId>) {
        if !self.0.is_empty() {
            self.0.resize(order.len(), NOBODY);
            gather(&self.0, order, spare);
            std::mem::swap(&mut self.0, spare);
        }
    }
}

stored!("Parents" for Parents { 0 });
