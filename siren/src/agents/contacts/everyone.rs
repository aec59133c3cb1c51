//! A whole population as its contacts see it: by id, and at random.

use super::groups::Groups;
use crate::agents::context::Context;
use crate::agents::directory::{Directory, IdRun};
use crate::agents::fields::Fields;
use crate::agents::reading::IdOrder;
use crate::agents::{Agent, Lanes, Population, Slices, Space};
use crate::compute::random::{SplitMix, fraction, index};
use crate::data::value::AgentId;

pub struct Everyone<'a, A: Agent> {
    pub(in crate::agents) lanes: &'a Lanes<A>,
    pub(in crate::agents) roll: Roll<'a>,
}

/// Who is alive, and in which slot.
#[derive(Clone, Copy)]
pub(in crate::agents) struct Roll<'a> {
    ids: &'a [AgentId],
    directory: &'a Directory,
    pub(super) run: IdRun,
    /// To draw an agent, an id below `bound` is drawn until it is of a living one. A birth or a death then changes few
    /// other draws. If the ids are too far apart for that, one of `ranks` is drawn, which are the slots in id order.
    bound: u64,
    ranks: Option<&'a IdOrder>,
    /// The drawn numbers that need no looking up.
    sure: IdRun,
    /// The seed of this step's fresh contacts.
    pub(super) seed: u64,
}

impl<'a> Roll<'a> {
    /// `next` is the population's next sequential id.
    pub(in crate::agents) fn new(
        ids: &'a [AgentId],
        directory: &'a Directory,
        next: u64,
        in_id_order: impl FnOnce() -> &'a IdOrder,
        ctx: &Context,
    ) -> Self {
        let (bound, ranks, sure) = match directory.has_inherited() || next > 4 * ids.len() as u64 {
            true => (ids.len() as u64, Some(in_id_order()), IdRun::default()),
            false => (next.next_multiple_of((next.next_power_of_two() / 32).max(1)), None, directory.run()),
        };
        Self { ids, directory, run: directory.run(), bound, ranks, sure, seed: ctx.step_key().short() }
    }

    inline! {
        pub(super) fn slot(&self, id: AgentId) -> Option<usize> { self.run.slot(id).or_else(|| self.directory.get(id)) }

        /// The id and the slot of the agent `id`, unless it is `own` or has died.
        pub(super) fn living_but(&self, own: AgentId, id: AgentId) -> Option<(AgentId, usize)> {
            Some((id, self.slot(id).filter(|_| id != own)?))
        }

        /// Any agent but `own`, each as likely as another, by the number `random`.
        pub(super) fn anyone_but(&self, own: AgentId, random: u64) -> Option<(AgentId, usize)> {
            let id = AgentId::new(index(random, self.bound));
            match self.sure.slot(id).filter(|_| id != own) {
                Some(slot) => Some((id, slot)),
                None => self.search_but(own, random),
            }
        }
    }

    /// The whole of [`anyone_but`](Self::anyone_but), which takes a short cut to the same agent.
    #[inline(never)]
    fn search_but(self, own: AgentId, random: u64) -> Option<(AgentId, usize)> {
        let mut rng = SplitMix(random);
        let numbers = std::iter::once(random).chain(std::iter::repeat_with(|| rng.next()));
        numbers.take_while(|_| self.ids.len() > 1).map(|random| index(random, self.bound)).find_map(|number| {
            let ranked = |order: &IdOrder| self.ids[order.slot(number as usize)];
            self.living_but(own, self.ranks.map_or(AgentId::new(number), ranked))
        })
    }

    /// Like [`anyone_but`](Self::anyone_but), in a band that is drawn by the running `sums` of the bands' weights.
    pub(super) fn in_bands_but(
        self,
        own: AgentId,
        bands: &Groups,
        sums: &[f64],
        random: u64,
    ) -> Option<(AgentId, usize)> {
        let (point, mut rng) = (fraction(random) * sums[sums.len() - 1], SplitMix(random));
        let members = bands.members(sums.partition_point(|&sum| sum <= point).min(sums.len() - 1));
        let living = |&id: &AgentId| self.living_but(own, id);
        (0..32).find_map(|_| living(members.get(index(rng.next(), members.len() as u64) as usize)?)).or_else(|| {
            let count = members.iter().filter_map(living).count();
            members.iter().filter_map(living).nth(index(rng.next(), count as u64) as usize)
        })
    }
}

impl<'a, A: Agent> Everyone<'a, A> {
    inline! {
        /// The lanes, cut to one known length so that they share their bounds checks.
        pub(super) fn slices(&self) -> Slices<'a, A> { A::Fields::part(A::Fields::slices(self.lanes), 0..self.roll.ids.len()) }
    }
}

impl<A: Agent> Copy for Everyone<'_, A> {}

impl<A: Agent> Clone for Everyone<'_, A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A: Agent, S: Space<A>> Population<A, S> {
    pub(super) fn everyone(&self, ctx: &Context) -> Everyone<'_, A> {
        let roll = Roll::new(&self.ids, self.directory(), self.issued.next, || self.in_id_order(), ctx);
        Everyone { lanes: &self.lanes, roll }
    }
}
