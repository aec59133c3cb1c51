//! Making, finding and removing edges.

use super::links::{LinkIter, Nodes};
use crate::agents::fields::Fields;
use crate::agents::space::{Graph, Label, Link, Network, Side, Topology};
use crate::agents::{Agent, Population};
use crate::base::error::{Error, Result};
use crate::compute::random::Random;
use crate::data::value::AgentId;

/// One edge of a network. On an undirected network, its ends are in the order in which they were given.
#[derive(Debug, PartialEq)]
#[non_exhaustive]
pub struct Edge<'a, L = ()> {
    /// The node that the edge starts at.
    pub from: AgentId,
    /// The node that the edge ends at.
    pub to: AgentId,
    /// The edge's weight and label.
    pub link: &'a Link<L>,
}

#[inline]
fn check_weight(from: AgentId, to: AgentId, weight: f64) -> Result {
    match weight.is_finite() {
        true => Ok(()),
        false => Err(Error::new(format!("the edge from {from} to {to} has the weight {weight}"))),
    }
}

impl<A: Agent, L: Label> Population<A, Network<L>> {
    /// Makes the network directed or undirected. Each edge keeps the direction that it was made with, so a pair that is
    /// linked both ways has two edges while the network is undirected.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { age: u8 }
    /// # let mut town = Population::<Person, Network>::default();
    /// # let [ann, bob, cy] = [70, 40, 9].map(|age| town.spawn(Person { age }).unwrap());
    /// town.link(ann, bob)?;
    /// town.set_directed(true);
    /// assert_eq!((town.neighbors(ann).len(), town.neighbors(bob).len()), (1, 0));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn set_directed(&mut self, directed: bool) {
        self.space.directed = directed;
    }

    /// Replaces all edges with those of a generator. Nodes are taken in id order.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { infected: bool }
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut town = Population::<Person, Network>::default();
    /// town.spawn_batch(100, || Person { infected: false })?;
    /// town.wire(Topology::SmallWorld { degree: 4, rewiring: 0.1 }, ctx.rng())?;
    /// assert_eq!(town.edges().len(), 200);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// If there are too few nodes for it, or its edges would not fit in memory.
    pub fn wire(&mut self, topology: Topology, rng: &mut impl Random) -> Result
    where
        L: Default,
    {
        Graph::<L>::check_memory(topology.edges(self.len(), self.space.directed)?)?;
        let slots: Vec<_> = self.slots_in_id_order().map(|slot| slot as u32).collect();
        let mut pairs = topology.pairs(self.len() as u32, self.space.directed, rng);
        pairs.as_flattened_mut().iter_mut().for_each(|node| *node = slots[*node as usize]);
        self.index.rewire(&pairs, Link::default).map(|()| self.tidy())
    }

    /// Adds an edge of weight 1, and returns true, unless there is one already.
    ///
    /// Checking for an existing edge takes time in proportion to the smaller of the two degrees, as do
    /// [`unlink`](Self::unlink) and [`link_between`](Self::link_between).
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { age: u8 }
    /// # let mut town = Population::<Person, Network>::default();
    /// # let [ann, bob, cy] = [70, 40, 9].map(|age| town.spawn(Person { age }).unwrap());
    /// assert!(town.link(ann, bob)?);
    /// assert!(!town.link(bob, ann)?, "they are linked already");
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If a node does not exist, or both are the same.
    #[inline]
    pub fn link(&mut self, from: AgentId, to: AgentId) -> Result<bool>
    where
        L: Default,
    {
        self.link_with(from, to, Link::default())
    }

    /// Like [`link`](Self::link), with a weight, or a [`Link`] of a weight and a label.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { age: u8 }
    /// # let mut town = Population::<Person, Network>::default();
    /// # let [ann, bob, cy] = [70, 40, 9].map(|age| town.spawn(Person { age }).unwrap());
    /// town.link_with(ann, bob, 2.5)?;
    /// assert_eq!(town.link_between(ann, bob).unwrap().weight, 2.5);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// As for `link`, and if the weight is not finite.
    #[inline]
    pub fn link_with(&mut self, from: AgentId, to: AgentId, link: impl Into<Link<L>>) -> Result<bool> {
        let (a, b, link) = (self.find(from)?, self.find(to)?, link.into());
        if a == b {
            return Err(Error::new(format!("the node {from} cannot be linked to itself")));
        }
        check_weight(from, to, link.weight)?;
        if self.index.find(a, b, self.space.directed).is_some() {
            return Ok(false);
        }
        self.index.add_edge(a, b, link).map(|()| true)
    }

    /// Removes an edge and returns what it carried, if it is there. Removing a node removes its edges.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { age: u8 }
    /// # let mut town = Population::<Person, Network>::default();
    /// # let [ann, bob, cy] = [70, 40, 9].map(|age| town.spawn(Person { age }).unwrap());
    /// town.link(ann, bob)?;
    /// assert!(town.unlink(ann, bob).is_some() && !town.are_linked(ann, bob));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn unlink(&mut self, from: AgentId, to: AgentId) -> Option<Link<L>> {
        self.edge_between(from, to).map(|edge| self.index.remove_edge(edge))
    }

    /// What the edge from one node to another carries, if there is one.
    ///
    /// See [`link_with`](Self::link_with) for an example.
    pub fn link_between(&self, from: AgentId, to: AgentId) -> Option<&Link<L>> {
        self.edge_between(from, to).map(|edge| &self.index.links()[edge])
    }

    /// The weight and label of the edge from one node to another, to change, if there is such an edge.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { age: u8 }
    /// # let mut town = Population::<Person, Network>::default();
    /// # let [ann, bob, cy] = [70, 40, 9].map(|age| town.spawn(Person { age }).unwrap());
    /// town.link(ann, bob)?;
    /// town.link_between_mut(ann, bob).unwrap().weight *= 0.5;
    /// assert_eq!(town.link_between(ann, bob).unwrap().weight, 0.5);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn link_between_mut(&mut self, from: AgentId, to: AgentId) -> Option<&mut Link<L>> {
        self.edge_between(from, to).map(|edge| self.index.link_mut(edge))
    }

    /// Calls `change` with the two ends of every edge, and its weight and label to change.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Neuron { inhibits: bool }
    /// # fn step(brain: &mut Population<Neuron, Network>, ctx: &mut Context) -> Result {
    /// brain.update_links(|from, _to, link| {
    ///     link.weight = ctx.rng().uniform(0.1, 0.3) * if from.inhibits { -5.0 } else { 1.0 };
    /// })?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// If a weight is left that is not finite.
    pub fn update_links(&mut self, mut change: impl FnMut(A::Ref<'_>, A::Ref<'_>, &mut Link<L>)) -> Result {
        let (lanes, ids) = (A::Fields::slices(&self.lanes), &self.ids[..]);
        for edge in 0..self.index.links().len() {
            let ([from, to], link) = (self.index.ends(edge), self.index.link_mut(edge));
            change(A::read(lanes, from, ids[from]), A::read(lanes, to, ids[to]), link);
            check_weight(ids[from], ids[to], link.weight)?;
        }
        Ok(())
    }

    /// Whether there is an edge between two nodes, in either direction.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { age: u8 }
    /// # let mut town = Population::<Person, Network>::default();
    /// # let [ann, bob, cy] = [70, 40, 9].map(|age| town.spawn(Person { age }).unwrap());
    /// town.link(ann, bob)?;
    /// assert!(town.are_linked(bob, ann) && !town.are_linked(ann, cy));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn are_linked(&self, a: AgentId, b: AgentId) -> bool {
        self.slot(a).zip(self.slot(b)).is_some_and(|(a, b)| self.index.find(a, b, false).is_some())
    }

    fn edge_between(&self, from: AgentId, to: AgentId) -> Option<usize> {
        self.index.find(self.slot(from)?, self.slot(to)?, self.space.directed)
    }

    /// Every edge, in an order that follows from the edits that were made.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { age: u8 }
    /// # let mut town = Population::<Person, Network>::default();
    /// # let [ann, bob, cy] = [70, 40, 9].map(|age| town.spawn(Person { age }).unwrap());
    /// town.link_with(ann, bob, 2.0)?;
    /// town.link_with(bob, cy, 0.5)?;
    /// assert_eq!(town.edges().map(|edge| edge.link.weight).sum::<f64>(), 2.5);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn edges(&self) -> impl ExactSizeIterator<Item = Edge<'_, L>> {
        (0..self.index.links().len()).map(|edge| self.edge(edge))
    }

    /// A uniformly random edge, if there are any.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { age: u8 }
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut town = Population::<Person, Network>::default();
    /// # let [ann, bob, cy] = [70, 40, 9].map(|age| town.spawn(Person { age }).unwrap());
    /// if let Some((from, to)) = town.random_edge(ctx.rng()).map(|edge| (edge.from, edge.to)) {
    ///     town.unlink(from, to);
    /// }
    /// # Ok(()) }
    /// ```
    pub fn random_edge(&self, rng: &mut impl Random) -> Option<Edge<'_, L>> {
        let count = self.index.links().len();
        (count > 0).then(|| self.edge(rng.below(count as u32) as usize))
    }

    fn edge(&self, edge: usize) -> Edge<'_, L> {
        let [from, to] = self.index.ends(edge).map(|slot| self.ids[slot]);
        Edge { from, to, link: &self.index.links()[edge] }
    }

    /// The nodes that the node `id` has an edge to. Their number is its degree.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { age: u8 }
    /// # let mut town = Population::<Person, Network>::default();
    /// # let [ann, bob, cy] = [70, 40, 9].map(|age| town.spawn(Person { age }).unwrap());
    /// town.link(ann, bob)?;
    /// town.link(bob, cy)?;
    /// assert_eq!(town.neighbors(bob).len(), 2);
    /// assert!(town.neighbors(bob).any(|contact| contact.age > 65));
    /// # Ok::<(), Error>(())
    /// ```
    #[inline]
    pub fn neighbors(&self, id: AgentId) -> LinkIter<'_, A, L> {
        self.row(id, Side::Outgoing)
    }

    /// The nodes that have an edge to the node `id`. On an undirected network they are its
    /// [`neighbors`](Self::neighbors).
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { age: u8 }
    /// # let mut town = Population::<Person, Network>::default();
    /// # let [ann, bob, cy] = [70, 40, 9].map(|age| town.spawn(Person { age }).unwrap());
    /// town.set_directed(true);
    /// town.link(ann, bob)?;
    /// assert_eq!(town.in_neighbors(bob).next().unwrap().id, ann);
    /// # Ok::<(), Error>(())
    /// ```
    #[inline]
    pub fn in_neighbors(&self, id: AgentId) -> LinkIter<'_, A, L> {
        self.row(id, Side::Incoming)
    }

    #[inline]
    fn row(&self, id: AgentId, side: Side) -> LinkIter<'_, A, L> {
        let entries = self.slot(id).map_or(0..0, |slot| self.index.entries(slot, self.space.side(side)));
        LinkIter { nodes: Nodes { graph: &self.index, lanes: self.slices(), ids: &self.ids }, entries }
    }

    /// The slots that a slot has an edge to or from.
    pub(super) fn adjacent(&self, slot: usize) -> impl Iterator<Item = usize> {
        self.index.others()[self.index.entries(slot, Side::Both)].iter().map(|&other| other as usize)
    }
}
