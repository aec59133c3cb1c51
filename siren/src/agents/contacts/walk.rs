//! Finding an agent's contacts, layer by layer.

use super::edges::{Edges, Entries};
use super::everyone::Roll;
use super::groups::Groups;
use super::{Contacts, Relation, Rule, Setting};
use crate::agents::directory::IdRun;
use crate::agents::space::Link;
use crate::compute::random::{fraction, split};
use crate::data::value::AgentId;

#[derive(Clone, Copy)]
pub(super) struct Found<L> {
    pub(super) id: AgentId,
    pub(super) slot: usize,
    pub(super) link: Link<L>,
}

/// Where the contacts of a layer come from, other than its edges.
#[derive(Clone, Copy)]
enum Source<'a> {
    Anyone,
    Members(&'a [AgentId]),
    /// The bands, and the running sums of their weights.
    Bands(&'a Groups, &'a [f64]),
}

/// Finds an agent's living contacts.
///
/// Nothing that is not inlined borrows any part of it, so that the compiler can keep it in registers.
#[derive(Clone, Copy)]
pub(super) struct Walk<'a, L> {
    edges: &'a Edges<L>,
    roll: Roll<'a>,
    own: AgentId,
    entries: Entries<'a, L>,
    /// The next of the entries.
    at: usize,
    /// The rows of the edges that are also their agents' slots.
    aligned: IdRun,
    /// The layer that the walk is in after its edges, with the numbers of the contacts that are left in it.
    layer: Option<(L, Source<'a>)>,
    left: (u32, u32),
    /// Each fresh contact follows from this and its number, so leaving one out changes no other.
    seed: u64,
    later: &'a [Relation<L>],
}

impl<'a, L: Setting> Walk<'a, L> {
    inline! {
        pub(super) fn new(contacts: &'a Contacts<L>, roll: Roll<'a>, own: AgentId) -> Self {
            let (edges, later) = (&*contacts.edges, &contacts.relations[..]);
            let (entries, aligned) = (edges.of(own), edges.run().shared_with(roll.run));
            Self { edges, roll, own, entries, at: 0, aligned, layer: None, left: (0, 0), seed: 0, later }
        }

        pub(super) fn next(&mut self) -> Option<Found<L>> { self.next_if(|_| true) }

        /// The next contact whose link passes `keep`. The others are not looked up or drawn.
        pub(super) fn next_if(&mut self, mut keep: impl FnMut(Link<L>) -> bool) -> Option<Found<L>> {
            while self.at < self.entries.labels.len() {
                let (at, link) = (self.at, self.entries.link(self.at));
                self.at += 1;
                if keep(link) {
                    let row = self.entries.others[at];
                    if let Some(id) = self.aligned.id(row as usize) {
                        return Some(Found { id, slot: row as usize, link });
                    }
                    let id = self.edges.id(row);
                    if let Some(slot) = self.roll.slot(id) {
                        return Some(Found { id, slot, link });
                    }
                }
            }
            loop {
                while let Some((label, source)) = self.layer.filter(|_| self.left.0 < self.left.1) {
                    let (number, link) = (self.left.0, Link { weight: 1.0, label });
                    self.left.0 += 1;
                    if keep(link) && let Some((id, slot)) = self.find(source, number) {
                        return Some(Found { id, slot, link });
                    }
                }
                let relation = self.later.split_off_first()?;
                self.enter(relation);
            }
        }

        fn find(&self, source: Source<'a>, number: u32) -> Option<(AgentId, usize)> {
            let random = split(self.seed, number.into());
            match source {
                Source::Anyone => self.roll.anyone_but(self.own, random),
                Source::Members(members) => self.roll.living_but(self.own, members[number as usize]),
                Source::Bands(bands, sums) => self.roll.in_bands_but(self.own, bands, sums, random),
            }
        }

        fn enter(&mut self, &Relation { label, seed, ref rule }: &'a Relation<L>) {
            let seed = split(self.roll.seed ^ seed, self.own.get());
            let rounded = |mean: f64| (mean + fraction(seed)) as u32;
            let (source, count) = match rule {
                Rule::Anyone(mean) => (Source::Anyone, rounded(*mean)),
                Rule::Groups(groups) => {
                    let members = groups.group_of(self.own).map_or(&[][..], |own| groups.members(own));
                    (Source::Members(members), members.len() as u32)
                }
                Rule::Matrix(bands, sums) => {
                    let sums = bands.group_of(self.own).map_or(&[][..], |own| &sums[own * bands.count()..][..bands.count()]);
                    (Source::Bands(bands, sums), sums.last().map_or(0, |&mean| rounded(mean)))
                }
            };
            (self.layer, self.left, self.seed) = (Some((label, source)), (0, count), seed);
        }
    }
}
