//! Handing out ids, each only once.

use rustc_hash::FxHashSet;

use crate::error::{Error, Result};
use crate::value::AgentId;

/// The ids that have been used, by the living and the dead.
#[derive(Clone, Default)]
pub(super) struct Issued {
    /// Above every used id.
    pub(super) next: u64,
    /// The ranges that [`fresh`](Self::fresh) has handed out, in order.
    counted: Vec<std::ops::Range<u64>>,
    chosen: FxHashSet<u64>,
}

impl Issued {
    pub(super) fn fresh(&mut self) -> AgentId {
        let id = self.next;
        self.next += 1;
        match self.counted.last_mut() {
            Some(range) if range.end == id => range.end += 1,
            _ => self.counted.push(id..id + 1),
        }
        AgentId::new(id)
    }

    pub(super) fn claim(&mut self, id: AgentId) -> Result {
        let number = id.get();
        if number > i64::MAX as u64 {
            return Err(Error::new(format!("the id {id} is too large; the limit is {}", i64::MAX)));
        }
        let range = self.counted.get(self.counted.partition_point(|range| range.end <= number));
        if range.is_some_and(|range| range.contains(&number)) || !self.chosen.insert(number) {
            return Err(Error::new(format!("the id {id} was given to two agents")));
        }
        self.next = self.next.max(number + 1);
        Ok(())
    }
}
