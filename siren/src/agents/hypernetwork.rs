//! Populations whose agents belong to hyperedges.

use std::borrow::Borrow;

use ordered_float::OrderedFloat;
use pathfinding::directed::bfs::bfs_reach;
use pathfinding::directed::dijkstra::dijkstra;

use super::placement::{AnySpace, Confining, Drawing, Indexing, Sorting};
use super::{Agent, Population, Slices, Space};
use crate::agents::space::{HNetwork, HyperedgeId, Hypergraph, Label, Link};
use crate::base::error::{Error, Result};
use crate::data::scene::{Color, Scene, Web};
use crate::data::value::{AgentId, Digest, sort_ids};

/// Adds to a sorted list or removes from it, and says whether that changed it.
fn set<T: Ord>(list: &mut Vec<T>, item: T, present: bool) -> bool {
    match (list.binary_search(&item), present) {
        (Err(at), true) => list.insert(at, item),
        (Ok(at), false) => drop(list.remove(at)),
        _ => return false,
    }
    true
}

impl<L: Label> AnySpace for HNetwork<L> {
    type Index = Hypergraph<L>;
}

#[diagnostic::do_not_recommend]
impl<A: Agent, L: Label> Space<A> for HNetwork<L> {}

impl<A: Agent, L: Label> Confining<A> for HNetwork<L> {}

impl<A: Agent, L: Label> Indexing<A> for HNetwork<L> {
    type Place = ();

    const INDEXES_ON_DEMAND: bool = false;

    fn place(_: Slices<'_, A>, _: usize) {}

    fn added(&self, graph: &mut Hypergraph<L>, _: Slices<'_, A>, _: &[AgentId]) -> Result {
        graph.memberships.push(Vec::new());
        Ok(())
    }

    fn removing(&self, graph: &mut Hypergraph<L>, _: Slices<'_, A>, ids: &[AgentId], slot: usize) {
        for edge in graph.memberships.swap_remove(slot) {
            graph.edges.entry(edge).and_modify(|(members, _)| _ = set(members, ids[slot], false));
        }
    }

    fn digest(&self, graph: &Hypergraph<L>, _: &[AgentId], digest: &mut Digest) {
        digest.word(graph.next);
        for (edge, (members, link)) in &graph.edges {
            digest.word(edge.get());
            digest.add(members);
            digest.add(&link.weight);
            link.label.digest(digest);
        }
    }
}

impl<A: Agent, L: Label> Sorting<A> for HNetwork<L> {}

impl<A: Agent, L: Label> Drawing<A> for HNetwork<L> {
    fn draw(nodes: &Population<A, Self>, scene: &mut Scene, color: Option<Color>) {
        color.into_iter().for_each(|color| scene.hypernetwork(nodes, |_| color));
    }
}

/// A stop on a path, which goes from a node to a hyperedge and on to another of its members.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Stop {
    Node(AgentId),
    Edge(HyperedgeId),
}

impl<A: Agent, L: Label> Population<A, HNetwork<L>> {
    /// Adds a hyperedge of weight 1. A member that is listed twice counts once.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { age: u8 }
    /// # let mut town = Population::<Person, HNetwork>::default();
    /// # let [ann, bob, cy] = [70, 40, 9].map(|age| town.spawn(Person { age }).unwrap());
    /// let home = town.link([ann, bob, cy])?;
    /// assert_eq!(town.members(home).len(), 3);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If a member does not exist.
    pub fn link(&mut self, members: impl IntoIterator<Item: Borrow<AgentId>>) -> Result<HyperedgeId>
    where
        L: Default,
    {
        self.link_with(members, Link::default())
    }

    /// Like [`link`](Self::link), with a weight, or a [`Link`] of a weight and a label.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { age: u8 }
    /// # let mut town = Population::<Person, HNetwork>::default();
    /// # let [ann, bob, cy] = [70, 40, 9].map(|age| town.spawn(Person { age }).unwrap());
    /// let home = town.link_with([ann, bob], 2.5)?;
    /// assert_eq!(town.link_of(home).unwrap().weight, 2.5);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// As for `link`, and if the weight is not finite.
    pub fn link_with(
        &mut self,
        members: impl IntoIterator<Item: Borrow<AgentId>>,
        link: impl Into<Link<L>>,
    ) -> Result<HyperedgeId> {
        let mut members: Vec<AgentId> = members.into_iter().map(|id| *id.borrow()).collect();
        let (link, edge) = (link.into(), HyperedgeId(self.index.next));
        if !link.weight.is_finite() {
            return Err(Error::new(format!("a hyperedge cannot have the weight {}", link.weight)));
        }
        sort_ids(&mut members);
        members.dedup();
        let slots: Vec<_> = members.iter().map(|&id| self.find(id)).collect::<Result<_>>()?;
        slots.into_iter().for_each(|slot| self.index.memberships[slot].push(edge));
        self.index.edges.insert(edge, (members, link));
        self.index.next += 1;
        Ok(edge)
    }

    /// Removes a hyperedge and returns what it carried, if it is there. A hyperedge that loses all its members stays
    /// until it is removed.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { age: u8 }
    /// # let mut town = Population::<Person, HNetwork>::default();
    /// # let [ann, bob, cy] = [70, 40, 9].map(|age| town.spawn(Person { age }).unwrap());
    /// let party = town.link([ann, bob])?;
    /// assert!(town.unlink(party).is_some());
    /// assert_eq!(town.edges().len(), 0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn unlink(&mut self, edge: HyperedgeId) -> Option<Link<L>> {
        let (members, link) = self.index.edges.remove(&edge)?;
        for id in members {
            let slot = self.slot(id)?;
            set(&mut self.index.memberships[slot], edge, false);
        }
        Some(link)
    }

    /// Makes an agent a member, and returns false if it was one already.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { age: u8 }
    /// # let mut town = Population::<Person, HNetwork>::default();
    /// # let [ann, bob, cy] = [70, 40, 9].map(|age| town.spawn(Person { age }).unwrap());
    /// let home = town.link([ann, bob])?;
    /// assert!(town.join(home, cy)?);
    /// assert_eq!(town.members(home).len(), 3);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If there is no such hyperedge or agent.
    pub fn join(&mut self, edge: HyperedgeId, id: AgentId) -> Result<bool> {
        self.set_member(edge, id, true)
    }

    /// Ends an agent's membership, and returns false if it had none.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { age: u8 }
    /// # let mut town = Population::<Person, HNetwork>::default();
    /// # let [ann, bob, cy] = [70, 40, 9].map(|age| town.spawn(Person { age }).unwrap());
    /// let home = town.link([ann, bob])?;
    /// assert!(town.leave(home, bob)?);
    /// assert_eq!(town.members(home).len(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If there is no such hyperedge or agent.
    pub fn leave(&mut self, edge: HyperedgeId, id: AgentId) -> Result<bool> {
        self.set_member(edge, id, false)
    }

    fn set_member(&mut self, edge: HyperedgeId, id: AgentId, present: bool) -> Result<bool> {
        let slot = self.find(id)?;
        let (members, _) =
            self.index.edges.get_mut(&edge).ok_or_else(|| Error::new(format!("there is no hyperedge {edge}")))?;
        Ok(set(members, id, present) && set(&mut self.index.memberships[slot], edge, present))
    }

    /// Every hyperedge, in order.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { age: u8 }
    /// # let mut town = Population::<Person, HNetwork>::default();
    /// # let [ann, bob, cy] = [70, 40, 9].map(|age| town.spawn(Person { age }).unwrap());
    /// let (home, school) = (town.link([ann, bob, cy])?, town.link([bob, cy])?);
    /// assert_eq!(town.edges().collect::<Vec<_>>(), [home, school]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn edges(&self) -> impl ExactSizeIterator<Item = HyperedgeId> {
        self.index.edges.keys().copied()
    }

    /// The hyperedges that an agent belongs to, in order.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { age: u8 }
    /// # let mut town = Population::<Person, HNetwork>::default();
    /// # let [ann, bob, cy] = [70, 40, 9].map(|age| town.spawn(Person { age }).unwrap());
    /// let (home, _school) = (town.link([ann, bob, cy])?, town.link([bob, cy])?);
    /// assert_eq!(town.edges_of(ann).collect::<Vec<_>>(), [home]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn edges_of(&self, id: AgentId) -> impl ExactSizeIterator<Item = HyperedgeId> {
        self.slot(id).map_or(&[][..], |slot| &self.index.memberships[slot]).iter().copied()
    }

    /// What a hyperedge carries, if it is there.
    ///
    /// See [`link_with`](Self::link_with) for an example.
    pub fn link_of(&self, edge: HyperedgeId) -> Option<&Link<L>> {
        self.index.edges.get(&edge).map(|(_, link)| link)
    }

    /// A hyperedge's weight and label, to change, if it is there.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { age: u8 }
    /// # let mut town = Population::<Person, HNetwork>::default();
    /// # let [ann, bob, cy] = [70, 40, 9].map(|age| town.spawn(Person { age }).unwrap());
    /// let school = town.link([bob, cy])?;
    /// town.link_of_mut(school).unwrap().weight = 0.0;
    /// assert_eq!(town.link_of(school).unwrap().weight, 0.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn link_of_mut(&mut self, edge: HyperedgeId) -> Option<&mut Link<L>> {
        self.index.edges.get_mut(&edge).map(|(_, link)| link)
    }

    fn member_ids(&self, edge: HyperedgeId) -> &[AgentId] {
        self.index.edges.get(&edge).map_or(&[], |(members, _)| members)
    }

    /// The members of a hyperedge, in id order.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { age: u8 }
    /// # let mut town = Population::<Person, HNetwork>::default();
    /// # let [ann, bob, cy] = [70, 40, 9].map(|age| town.spawn(Person { age }).unwrap());
    /// let school = town.link([bob, cy])?;
    /// assert_eq!(town.members(school).map(|person| person.id).collect::<Vec<_>>(), [bob, cy]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn members(&self, edge: HyperedgeId) -> impl ExactSizeIterator<Item = A::Ref<'_>> {
        self.member_ids(edge).iter().map(|&id| self.get(id).expect("an agent leaves its hyperedges as it goes"))
    }

    /// The other agents that share a hyperedge with the agent `id`, each once, in id order.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { age: u8 }
    /// # let mut town = Population::<Person, HNetwork>::default();
    /// # let [ann, bob, cy] = [70, 40, 9].map(|age| town.spawn(Person { age }).unwrap());
    /// town.link([ann, bob, cy])?;
    /// town.link([bob, cy])?;
    /// assert_eq!(town.neighbors(cy).map(|person| person.id).collect::<Vec<_>>(), [ann, bob]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn neighbors(&self, id: AgentId) -> impl Iterator<Item = A::Ref<'_>> {
        let mut others: Vec<_> =
            self.edges_of(id).flat_map(|edge| self.member_ids(edge)).copied().filter(|&other| other != id).collect();
        sort_ids(&mut others);
        others.dedup();
        others.into_iter().filter_map(|other| self.get(other))
    }

    fn onward(&self, stop: Stop) -> Vec<Stop> {
        match stop {
            Stop::Node(id) => self.edges_of(id).map(Stop::Edge).collect(),
            Stop::Edge(edge) => self.member_ids(edge).iter().copied().map(Stop::Node).collect(),
        }
    }

    /// The shortest path over hyperedges, if there is one: its agents from `from` to `to`, and the sum of its weights.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { age: u8 }
    /// # let mut town = Population::<Person, HNetwork>::default();
    /// # let [ann, bob, cy] = [70, 40, 9].map(|age| town.spawn(Person { age }).unwrap());
    /// town.link_with([ann, bob], 2.0)?;
    /// town.link_with([bob, cy], 0.5)?;
    /// assert_eq!(town.path(ann, cy)?, Some((vec![ann, bob, cy], 2.5)));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If an agent does not exist, or the search meets a weight that is negative or NaN.
    pub fn path(&self, from: AgentId, to: AgentId) -> Result<Option<(Vec<AgentId>, f64)>> {
        self.find(from).and(self.find(to))?;
        let mut outcome = Ok(());
        let mut toll = |stop| match stop {
            Stop::Node(_) => Some(0.0),
            Stop::Edge(edge) => {
                self.link_of(edge).map(|link| link.weight).filter(|&weight| weight >= 0.0).or_else(|| {
                    outcome = Err(Error::new(format!(
                        "a path cannot use the hyperedge {edge}, whose weight is not 0 or more"
                    )));
                    None
                })
            }
        };
        let steps = |&stop: &Stop| {
            self.onward(stop).into_iter().filter_map(|next| Some((next, OrderedFloat(toll(next)?)))).collect::<Vec<_>>()
        };
        let found = dijkstra(&Stop::Node(from), steps, |&stop| stop == Stop::Node(to));
        outcome.map(|()| found.map(|(stops, length)| (nodes(stops), length.0)))
    }

    /// The groups of agents that hyperedges join: the largest first, and each in id order.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { age: u8 }
    /// # let mut town = Population::<Person, HNetwork>::default();
    /// # let [ann, bob, cy] = [70, 40, 9].map(|age| town.spawn(Person { age }).unwrap());
    /// town.link([bob, cy])?;
    /// assert_eq!(town.connected_components(), [vec![bob, cy], vec![ann]]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn connected_components(&self) -> Vec<Vec<AgentId>> {
        self.partition(|slot| nodes(bfs_reach(Stop::Node(self.ids[slot]), |&stop| self.onward(stop))))
    }
}

fn nodes(stops: impl IntoIterator<Item = Stop>) -> Vec<AgentId> {
    stops.into_iter().filter_map(|stop| if let Stop::Node(id) = stop { Some(id) } else { None }).collect()
}

impl Scene {
    /// Like [`network`](Self::network), with each hyperedge as a dark hub that is linked to its members.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { infected: bool }
    /// # fn view(town: &Population<Person, HNetwork>, scene: &mut Scene) {
    /// scene.hypernetwork(town, |person| if person.infected { Color::RED } else { Color::BLUE });
    /// # }
    /// ```
    pub fn hypernetwork<A: Agent, L: Label>(
        &mut self,
        nodes: &Population<A, HNetwork<L>>,
        color: impl Fn(A::Ref<'_>) -> Color,
    ) {
        let stops = nodes.slots_in_id_order().map(|slot| Stop::Node(nodes.ids[slot]));
        let mark = |stop| match stop {
            Stop::Node(id) => (id, nodes.get(id).map_or(Color::DARK, &color)),
            Stop::Edge(edge) => (AgentId::new(!edge.get()), Color::DARK.mix(Color::GRAY, 0.5)),
        };
        self.web = Web::new(stops, nodes.len() + nodes.edges().len(), |stop| nodes.onward(stop), mark);
    }
}
