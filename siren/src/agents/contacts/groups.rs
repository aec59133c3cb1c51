//! Agents sorted into groups, such as households or age bands.

use crate::agents::directory::Directory;
use crate::base::error::Result;
use crate::base::store::{Layout, Reader, Stored, Writer};
use crate::data::value::AgentId;

#[derive(Debug)]
pub(super) struct Groups {
    /// The members of all groups, each group in id order, and where each group ends.
    members: Vec<AgentId>,
    ends: Vec<u32>,
    /// The group of each member.
    directory: Directory,
}

impl Groups {
    /// `count` groups, from the group of each member. The members must be in id order.
    pub(super) fn new(count: usize, placed: &[(AgentId, u32)]) -> Self {
        let (mut ends, mut start) = (vec![0; count], 0);
        placed.iter().for_each(|&(_, group)| ends[group as usize] += 1);
        ends.iter_mut().for_each(|end| (*end, start) = (start, start + *end));
        let mut members = vec![AgentId::new(0); placed.len()];
        for &(id, group) in placed {
            members[ends[group as usize] as usize] = id;
            ends[group as usize] += 1;
        }
        Self::indexed(members, ends)
    }

    fn indexed(members: Vec<AgentId>, ends: Vec<u32>) -> Self {
        let mut directory = Directory::of(&members);
        for (group, (&start, &end)) in [0].iter().chain(&ends).zip(&ends).enumerate() {
            members[start as usize..end as usize].iter().for_each(|&id| directory.set(id, group));
        }
        Self { members, ends, directory }
    }

    pub(super) fn count(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub(super) fn group_of(&self, id: AgentId) -> Option<usize> {
        self.directory.get(id)
    }

    #[inline]
    pub(super) fn members(&self, group: usize) -> &[AgentId] {
        &self.members[group.checked_sub(1).map_or(0, |before| self.ends[before] as usize)..self.ends[group] as usize]
    }
}

impl Stored for Groups {
    fn layout(_: &mut Layout) {}

    fn store(&self, out: &mut Writer) {
        out.put(&self.members);
        out.put(&self.ends);
    }

    fn load(from: &mut Reader<'_>) -> Result<Self> {
        let (members, ends): (Vec<AgentId>, Vec<u32>) = from.take()?;
        Reader::expect(ends.is_sorted() && ends.last().map_or(0, |&end| end as usize) == members.len())?;
        Ok(Self::indexed(members, ends))
    }
}
