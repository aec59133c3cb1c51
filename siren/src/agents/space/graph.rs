//! Networks, and their storage: a list of edges, and for each node a row in one shared array.
//!
//! A row holds the node's incoming edges and then its outgoing ones. An undirected network reads the
//! whole row, so changing direction costs nothing. Each edge knows its place in both rows, so it can
//! be removed in constant time. The order of a row follows from the edits alone.

use std::marker::PhantomData;
use std::ops::Range;
#[cfg(gpu)]
use std::sync::Arc;

use super::{Label, Link};
use crate::agents::parameter::Slots;
use crate::base::error::{Error, Result};
use crate::base::store::stored;
#[cfg(gpu)]
use crate::compute::gpu::{Array, Encoder, Session};
use crate::compute::{Cpu, Resident, Varying};
#[cfg(gpu)]
use crate::compute::{Packed, single};

/// The most edges. Indices into the shared array are 32 bits wide, and gaps can make it several times longer than its
/// contents.
const MOST_EDGES: u64 = 250_000_000;

/// A space whose agents are nodes, joined by edges with a weight and a label of type `L`.
///
/// ```
/// # use siren::prelude::*;
/// #[derive(Agent, Clone)]
/// struct Person {
///     age: u8,
/// }
///
/// let mut town: Population<Person, Network> = Population::new(Network::undirected());
/// let (ann, bob) = (town.spawn(Person { age: 70 })?, town.spawn(Person { age: 9 })?);
/// town.link(ann, bob)?;
/// assert_eq!(town.neighbors(bob).next().unwrap().age, 70);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, PartialEq, Eq)]
pub struct Network<L = ()> {
    pub(crate) directed: bool,
    label: PhantomData<L>,
}

impl<L> Network<L> {
    /// A network whose edges work both ways. This is the default.
    ///
    /// See [`directed`](Self::directed) for an example.
    pub fn undirected() -> Self {
        Self { directed: false, label: PhantomData }
    }

    /// A network whose edges go from one node to another.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// assert!(Network::<()>::directed().is_directed());
    /// assert!(!Network::<()>::undirected().is_directed());
    /// ```
    pub fn directed() -> Self {
        Self { directed: true, label: PhantomData }
    }

    /// Whether edges have a direction.
    ///
    /// See [`directed`](Self::directed) for an example.
    pub fn is_directed(&self) -> bool {
        self.directed
    }

    /// The part of a row that holds the neighbours on one side.
    #[inline]
    pub(crate) fn side(&self, side: Side) -> Side {
        if self.directed { side } else { Side::Both }
    }
}

impl<L> Default for Network<L> {
    fn default() -> Self {
        Self::undirected()
    }
}

impl<L> Copy for Network<L> {}

impl<L> Clone for Network<L> {
    fn clone(&self) -> Self {
        *self
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    Incoming,
    Outgoing,
    Both,
}

#[derive(Clone, Copy, Debug, Default)]
struct Row {
    start: u32,
    incoming: u32,
    len: u32,
    room: u32,
}

#[derive(Clone, Copy, Debug)]
struct Edge {
    /// The slots of the edge's source and target, and the edge's index in the row of each.
    ends: [u32; 2],
    places: [u32; 2],
}

#[derive(Clone, Debug)]
pub struct Graph<L> {
    /// Each node's row, by slot.
    rows: Resident<Vec<Row>>,
    /// For each entry of a row, the node at the other end.
    others: Resident<Vec<u32>>,
    /// For each entry, twice the number of its edge, plus 1 if the edge is incoming.
    halves: Resident<Vec<u32>>,
    edges: Vec<Edge>,
    links: Resident<Vec<Link<L>>>,
    /// How many entries are unused because their rows have moved or been removed.
    waste: usize,
    /// How many edges have been added since the nodes were last put in order.
    changes: usize,
}

impl<L> Default for Graph<L> {
    fn default() -> Self {
        let (rows, others, halves, links) = Default::default();
        Self { rows, others, halves, edges: vec![], links, waste: 0, changes: 0 }
    }
}

impl<L> Graph<L> {
    pub(crate) fn check_memory(edges: u64) -> Result {
        if edges > MOST_EDGES {
            return Err(Error::usage(format!("a network holds at most {MOST_EDGES} edges, not {edges}")));
        }
        crate::base::memory::check(
            u128::from(edges) * (64 + size_of::<Link<L>>() as u128),
            format_args!("{edges} edges"),
        )
    }

    /// The entries of a node's row.
    #[inline]
    pub(crate) fn entries(&self, slot: usize, side: Side) -> Range<usize> {
        let Row { start, incoming, len, .. } = self.rows[slot];
        let (from, to) =
            (if side == Side::Outgoing { incoming } else { 0 }, if side == Side::Incoming { incoming } else { len });
        (start + from) as usize..(start + to) as usize
    }

    /// Where the entries of each node of a pack start and end. Spare slots have none.
    #[inline(always)]
    pub(in crate::agents) fn entries_of_pack<B: Cpu>(
        &self,
        b: B,
        slots: Slots<'_>,
        len: usize,
        side: Side,
    ) -> [Varying<B, u32>; 2] {
        let listed;
        let rows = match slots {
            Slots::From(first) if len == B::WIDTH => &self.rows[first..first + B::WIDTH],
            _ => {
                listed = self.rows_of(slots, len);
                &listed[..B::WIDTH]
            }
        };
        let (start, incoming, len) = (
            Varying::gather(b, |i| rows[i].start),
            Varying::gather(b, |i| rows[i].incoming),
            Varying::gather(b, |i| rows[i].len),
        );
        match side {
            Side::Incoming => [start, start + incoming],
            Side::Outgoing => [start + incoming, start + len],
            Side::Both => [start, start + len],
        }
    }

    #[inline(never)]
    fn rows_of(&self, slots: Slots<'_>, len: usize) -> [Row; 16] {
        std::array::from_fn(|n| if n < len { self.rows[slots.nth(n)] } else { Row::default() })
    }

    /// For each entry, the slot at the other end.
    #[inline]
    pub(crate) fn others(&self) -> &[u32] {
        &self.others
    }

    /// The link of an entry, or `any` if there is no such entry. It cannot panic, so it is optimised away where it is
    /// not used.
    #[inline]
    pub(crate) fn link_of<'a>(&'a self, entry: usize, any: &'a Link<L>) -> &'a Link<L> {
        self.halves.get(entry).and_then(|&half| self.links.get(half as usize / 2)).unwrap_or(any)
    }

    #[inline]
    pub(crate) fn links(&self) -> &[Link<L>] {
        &self.links
    }

    pub(crate) fn link_mut(&mut self, edge: usize) -> &mut Link<L> {
        &mut self.links[edge]
    }

    #[inline]
    pub(crate) fn ends(&self, edge: usize) -> [usize; 2] {
        self.edges[edge].ends.map(|slot| slot as usize)
    }

    /// An edge from `from` to `to`, or also the other way unless `directed`. It searches the shorter row.
    #[inline]
    pub(crate) fn find(&self, from: usize, to: usize, directed: bool) -> Option<usize> {
        let [forward, backward] = if directed { [Side::Outgoing, Side::Incoming] } else { [Side::Both; 2] };
        let (forward, backward) = (self.entries(from, forward), self.entries(to, backward));
        let (entries, wanted) = if forward.len() <= backward.len() { (forward, to) } else { (backward, from) };
        let at = self.others[entries.clone()].iter().position(|&other| other as usize == wanted)?;
        Some(self.halves[entries.start + at] as usize / 2)
    }

    #[inline]
    pub(crate) fn add_node(&mut self) {
        self.rows.push(Row::default());
    }

    /// Removes a node with its edges, and gives its slot to the last node.
    pub(crate) fn remove_node(&mut self, slot: usize) {
        while let Some(entry) = self.entries(slot, Side::Both).next_back() {
            self.remove_edge(self.halves[entry] as usize / 2);
        }
        self.waste += self.rows.swap_remove(slot).room as usize;
        for entry in if slot < self.rows.len() { self.entries(slot, Side::Both) } else { 0..0 } {
            let (half, other) = (self.halves[entry] as usize, self.others[entry] as usize);
            let edge = &mut self.edges[half / 2];
            edge.ends[half % 2] = slot as u32;
            self.others[(self.rows[other].start + edge.places[1 - half % 2]) as usize] = slot as u32;
        }
    }

    #[inline]
    pub(crate) fn add_edge(&mut self, from: usize, to: usize, link: Link<L>) -> Result {
        let edge = self.edges.len() as u32;
        if u64::from(edge) == MOST_EDGES {
            return Self::check_memory(MOST_EDGES + 1);
        }
        self.edges.push(Edge { ends: [from as u32, to as u32], places: [0; 2] });
        self.links.push(link);
        self.changes += 1;

        let Row { start, len, .. } = self.grow(from);
        self.put(start, len, to as u32, 2 * edge);
        let Row { start, incoming, len, .. } = self.grow(to);
        self.shift(start, incoming, len);
        self.put(start, incoming, from as u32, 2 * edge + 1);
        self.rows[to].incoming += 1;
        Ok(())
    }

    /// Removes an edge, and gives its number to the last edge.
    #[inline]
    pub(crate) fn remove_edge(&mut self, edge: usize) -> Link<L> {
        let Edge { ends: [from, to], places: [outgoing, incoming] } = self.edges[edge];
        let row = &mut self.rows[from as usize];
        row.len -= 1;
        let Row { start, len, .. } = *row;
        self.shift(start, len, outgoing);

        let row = &mut self.rows[to as usize];
        (row.len, row.incoming) = (row.len - 1, row.incoming - 1);
        let Row { start, incoming: last_incoming, len, .. } = *row;
        self.shift(start, last_incoming, incoming);
        self.shift(start, len, last_incoming);

        self.edges.swap_remove(edge);
        if let Some(&Edge { ends, places }) = self.edges.get(edge) {
            for end in 0..2 {
                self.halves[(self.rows[ends[end] as usize].start + places[end]) as usize] = (2 * edge + end) as u32;
            }
        }
        self.links.swap_remove(edge)
    }

    /// Replaces all edges.
    pub(crate) fn rewire(&mut self, pairs: &[[u32; 2]], link: impl Fn() -> Link<L>) -> Result {
        *self = Self { rows: vec![Row::default(); self.rows.len()].into(), ..Self::default() };
        pairs.as_flattened().iter().for_each(|&slot| self.rows[slot as usize].room += 1);
        let mut end = 0;
        self.rows.iter_mut().for_each(|row| (row.start, end) = (end, end + row.room));
        (*self.others, *self.halves) = (vec![0; end as usize], vec![0; end as usize]);
        (self.edges, *self.links) = (Vec::with_capacity(pairs.len()), Vec::with_capacity(pairs.len()));
        pairs.iter().try_for_each(|&[from, to]| self.add_edge(from as usize, to as usize, link()))
    }

    #[inline]
    fn put(&mut self, start: u32, place: u32, other: u32, half: u32) {
        (self.others[(start + place) as usize], self.halves[(start + place) as usize]) = (other, half);
        self.edges[half as usize / 2].places[half as usize % 2] = place;
    }

    /// Moves an entry within its row.
    #[inline]
    fn shift(&mut self, start: u32, from: u32, to: u32) {
        if from != to {
            self.put(start, to, self.others[(start + from) as usize], self.halves[(start + from) as usize]);
        }
    }

    /// Lengthens a row by one, and returns it with the length that it had.
    #[inline]
    fn grow(&mut self, slot: usize) -> Row {
        if self.rows[slot].len == self.rows[slot].room {
            self.relocate(slot);
        }
        let row = self.rows[slot];
        self.rows[slot].len += 1;
        row
    }

    /// Moves a full row to the end of the array, with room to double.
    fn relocate(&mut self, slot: usize) {
        if self.waste > (self.others.len() / 2).max(self.rows.len()).max(4096)
            || self.others.len() > u32::MAX as usize / 2
        {
            self.repack();
        }
        let (old, start) = (self.entries(slot, Side::Both), self.others.len());
        let room = (2 * old.len()).max(8);
        for array in [&mut self.others, &mut self.halves] {
            array.extend_from_slice(&[0; 8]);
            if !old.is_empty() {
                array.resize(start + room, 0);
                array.copy_within(old.clone(), start);
            }
        }
        let row = &mut self.rows[slot];
        self.waste += row.room as usize;
        (row.start, row.room) = (start as u32, room as u32);
    }

    /// Puts the rows back in slot order, with no gaps. The order within each is kept.
    fn repack(&mut self) {
        let [mut others, mut halves] = [(); 2].map(|()| Vec::with_capacity(self.others.len()));
        for row in self.rows.iter_mut() {
            let old = row.start as usize..(row.start + row.len) as usize;
            (row.start, row.room) = (others.len() as u32, row.len);
            others.extend_from_slice(&self.others[old.clone()]);
            halves.extend_from_slice(&self.halves[old]);
        }
        (*self.others, *self.halves, self.waste) = (others, halves, 0);
    }

    /// Before a pass, gives nodes new slots if many rows have changed, and returns the old slot of each.
    ///
    /// Nodes are ordered breadth first, so that neighbours tend to share a cache line. A pack of nodes takes as long as
    /// its longest row, so within each run of slots they are then put in order of degree.
    pub(crate) fn tidy(&mut self) -> Option<Vec<u32>> {
        if self.changes <= self.others.len() / 8 {
            return None;
        }
        let (mut order, mut seen) = (Vec::with_capacity(self.rows.len()), vec![false; self.rows.len()]);
        let mut starts = 0..self.rows.len() as u32;
        for next in 0..self.rows.len() {
            let mut unseen = |&slot: &u32| !std::mem::replace(&mut seen[slot as usize], true);
            if next == order.len() {
                order.extend(starts.find(&mut unseen));
            }
            let entries = self.entries(order[next] as usize, Side::Both);
            order.extend(self.others[entries].iter().copied().filter(unseen));
        }
        sort_runs_by_degree(&mut order, &self.rows);
        let mut slots = vec![0; order.len()];
        order.iter().zip(0..).for_each(|(&old, new)| slots[old as usize] = new);
        *self.rows = order.iter().map(|&old| self.rows[old as usize]).collect();
        self.repack();
        self.others
            .iter_mut()
            .chain(self.edges.iter_mut().flat_map(|edge| &mut edge.ends))
            .for_each(|slot| *slot = slots[*slot as usize]);
        self.changes = 0;
        Some(order)
    }
}

fn sort_runs_by_degree(order: &mut [u32], rows: &[Row]) {
    order.chunks_mut(2048).for_each(|run| run.sort_by_key(|&slot| rows[slot as usize].len));
}

#[cfg(gpu)]
impl<L: Packed> Graph<L> {
    /// Uploads the graph for a shader: each row's start, incoming edges and length; each entry's node and half; each
    /// edge's weight and label.
    pub(crate) fn lend(&self, gpu: &Arc<Session>) -> [Array; 4] {
        let links = |links: &Vec<Link<L>>| {
            let mut words = Encoder::default();
            for link in links {
                single(link.weight).to_words(&mut words);
                single(link.label).to_words(&mut words);
            }
            words.0
        };
        [
            self.rows.lend(gpu, |rows| rows.iter().flat_map(|row| [row.start, row.incoming, row.len]).collect()),
            self.others.lend(gpu, Vec::clone),
            self.halves.lend(gpu, Vec::clone),
            self.links.lend(gpu, links),
        ]
    }
}

stored!("Row" for Row { start, incoming, len, room });
stored!("Edge" for Edge { ends, places });
stored!("Network" [L: Label] for Network<L>: Link<L> { directed, label });
stored!("Graph" [L: Label] for Graph<L> { rows, others, halves, edges, links, waste, changes });
