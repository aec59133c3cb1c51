//! A node's neighbours, one node at a time.

use std::ops::{Deref, Range};

use crate::agents::space::{Graph, Label, Link};
use crate::agents::{Agent, Slices};
use crate::data::value::AgentId;

/// A node at the other end of an edge. Its own fields, and its `id`, are reached through `Deref`.
pub struct Linked<'a, A: Agent, L = ()> {
    /// The edge's weight and label.
    pub link: &'a Link<L>,
    agent: A::Ref<'a>,
}

impl<'a, A: Agent, L> Deref for Linked<'a, A, L> {
    type Target = A::Ref<'a>;

    #[inline]
    fn deref(&self) -> &A::Ref<'a> {
        &self.agent
    }
}

/// Nodes with their edges.
pub(super) struct Nodes<'a, A: Agent, L> {
    pub(super) graph: &'a Graph<L>,
    pub(super) lanes: Slices<'a, A>,
    pub(super) ids: &'a [AgentId],
}

/// A node's neighbours, as they were before the pass. Loop over them with `for`.
///
/// On a directed network they are the nodes with an edge to this one. Their order follows from the
/// edits that were made to the network, and has no meaning.
///
/// ```
/// # use siren::prelude::*;
/// # #[derive(Agent, Clone)] struct Farm { prevalence: f64, pressure: f64 }
/// #[kernel]
/// fn expose(me: &mut Farm, suppliers: Links<Farm>) {
///     for supplier in suppliers {
///         me.pressure += supplier.link.weight * supplier.prevalence;
///     }
/// }
/// ```
pub struct Links<'a, A: Agent, L = ()> {
    pub(super) nodes: Nodes<'a, A, L>,
    pub(super) start: usize,
    pub(super) end: usize,
}

macro_rules! copy {
    ($($name:ident),*) => {$(
        impl<A: Agent, L> Copy for $name<'_, A, L> {}

        impl<A: Agent, L> Clone for $name<'_, A, L> {
            fn clone(&self) -> Self {
                *self
            }
        }
    )*};
}

copy!(Linked, Nodes, Links);

impl<'a, A: Agent, L: Label> Links<'a, A, L> {
    /// How many neighbours the node has.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { infected: bool }
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut town = Population::<Person, Network>::default();
    /// town.update_near(ctx, |person, contacts, _| {
    ///     let infected = contacts.iter().filter(|other| other.infected).count() as u32;
    ///     person.infected |= 2 * infected > contacts.degree();
    /// })?;
    /// # Ok(()) }
    /// ```
    #[inline]
    pub fn degree(self) -> u32 {
        (self.end - self.start) as u32
    }

    /// The neighbours, for use with iterator methods in a closure pass.
    ///
    /// See [`degree`](Self::degree) for an example.
    #[inline]
    pub fn iter(self) -> LinkIter<'a, A, L> {
        LinkIter { nodes: self.nodes, entries: self.start..self.end }
    }
}

impl<'a, A: Agent, L: Label> IntoIterator for Links<'a, A, L> {
    type Item = Linked<'a, A, L>;
    type IntoIter = LinkIter<'a, A, L>;

    #[inline]
    fn into_iter(self) -> LinkIter<'a, A, L> {
        self.iter()
    }
}

/// An iterator over a node's neighbours. Skipping with `nth` takes constant time.
pub struct LinkIter<'a, A: Agent, L = ()> {
    pub(super) nodes: Nodes<'a, A, L>,
    pub(super) entries: Range<usize>,
}

impl<'a, A: Agent, L: Label> Iterator for LinkIter<'a, A, L> {
    type Item = Linked<'a, A, L>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (entry, Nodes { graph, lanes, ids }) = (self.entries.next()?, self.nodes);
        let slot = graph.others()[entry] as usize;
        Some(Linked { link: graph.link_of(entry, graph.links().first()?), agent: A::read(lanes, slot, ids[slot]) })
    }

    #[inline]
    fn nth(&mut self, n: usize) -> Option<Self::Item> {
        self.entries.start += n.min(self.entries.len());
        self.next()
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.entries.size_hint()
    }
}

impl<A: Agent, L: Label> ExactSizeIterator for LinkIter<'_, A, L> {}

debug_by_name!([A: Agent, L] Linked<'_, A, L>);
debug_by_name!([A: Agent, L] Links<'_, A, L>);
debug_by_name!([A: Agent, L] LinkIter<'_, A, L>);
