//! The lasting edges of some contacts: a row for each agent, in shared arrays.
//!
//! A row is in order of the other agent's id, and then in the order in which the edges were made.

use std::hint::black_box;
use std::ops::Range;

use super::Setting;
use crate::agents::directory::{Directory, IdRun};
use crate::agents::space::Link;
use crate::base::error::{Error, Result};
use crate::base::store::{Layout, Reader, Stored, Writer};
use crate::data::value::{AgentId, id_order};

/// The most entries in all rows, so that their places fit in 32 bits even with gaps.
const MOST_ENTRIES: usize = 1_000_000_000;

#[derive(Clone, Copy, Debug, Default)]
struct Row {
    start: u32,
    len: u32,
    room: u32,
}

impl Row {
    inline! { fn entries(self) -> Range<usize> { self.start as usize..(self.start + self.len) as usize } }
}

#[derive(Clone, Debug)]
pub(super) struct Edges<L> {
    /// The agent of each row, and the row of each agent.
    ids: Vec<AgentId>,
    directory: Directory,
    rows: Vec<Row>,
    /// For each entry, the other agent's row, the layer, and the weight. There are no weights while all are 1.
    others: Vec<u32>,
    labels: Vec<L>,
    weights: Vec<f64>,
    /// How many entries are in use.
    len: usize,
}

/// Edges that are about to be added together. Their ends are places in a list of ids.
pub(super) struct Batch<L> {
    ends: Vec<[u32; 2]>,
    labels: Vec<L>,
    weights: Vec<f64>,
}

/// An edge that a batch has twice, with different weights.
pub(super) struct Clash {
    pub(super) ends: [AgentId; 2],
}

/// Appends to weights that are left out while all are 1. `len` is how many there are before it.
fn push_weight(weights: &mut Vec<f64>, len: usize, weight: f64) {
    if weight != 1.0 || !weights.is_empty() {
        weights.resize(len, 1.0);
        weights.push(weight);
    }
}

inline! { fn weight_at(weights: &[f64], at: usize) -> f64 { weights.get(at).copied().unwrap_or(1.0) } }

fn check_room(entries: usize) -> Result {
    match entries {
        ..=MOST_ENTRIES => Ok(()),
        _ => Err(Error::usage(format!("contacts hold at most {} edges", MOST_ENTRIES / 2))),
    }
}

impl<L: Setting> Batch<L> {
    pub(super) fn new() -> Self {
        Self { ends: Vec::new(), labels: Vec::new(), weights: Vec::new() }
    }

    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub(super) fn push(&mut self, ends: [usize; 2], link: Link<L>) -> Result {
        check_room(2 * self.len() + 2)?;
        push_weight(&mut self.weights, self.ends.len(), link.weight);
        self.ends.push(ends.map(|end| end as u32));
        self.labels.push(link.label);
        Ok(())
    }
}

/// One agent's entries.
#[derive(Clone, Copy)]
pub(super) struct Entries<'a, L> {
    pub(super) others: &'a [u32],
    pub(super) labels: &'a [L],
    pub(super) weights: &'a [f64],
}

impl<L: Setting> Entries<'_, L> {
    inline! { pub(super) fn link(&self, at: usize) -> Link<L> { Link { weight: weight_at(self.weights, at), label: self.labels[at] } } }
}

impl<L> Default for Edges<L> {
    fn default() -> Self {
        let (ids, directory, rows, others, labels, weights, len) = Default::default();
        Self { ids, directory, rows, others, labels, weights, len }
    }
}

impl<L: Setting> Edges<L> {
    /// The rows for `ids`, which ascend, with the edges of `batch`. An edge that comes again is dropped.
    pub(super) fn new(ids: Vec<AgentId>, batch: Batch<L>, is_directed: bool) -> std::result::Result<Self, Clash> {
        let (sides, mut rows, mut end) = (if is_directed { 1 } else { 2 }, vec![Row::default(); ids.len()], 0);
        batch.ends.iter().flat_map(|ends| &ends[..sides]).for_each(|&row| rows[row as usize].room += 1);
        rows.iter_mut().for_each(|row| (row.start, end) = (end, end + row.room));
        // Each entry first holds the number of its edge.
        let mut others = vec![0; end as usize];
        for (edge, ends) in (0..).zip(&batch.ends) {
            for row in &ends[..sides] {
                let row = &mut rows[*row as usize];
                others[(row.start + row.len) as usize] = edge;
                row.len += 1;
            }
        }
        let (mut labels, mut weights) = (Vec::with_capacity(others.len()), Vec::new());
        let mut sorted: Vec<(u32, u32)> = Vec::new();
        for (own, row) in (0..).zip(&mut rows) {
            let far_end = |edge: u32| batch.ends[edge as usize][0] ^ batch.ends[edge as usize][1] ^ own;
            sorted.clear();
            sorted.extend(others[row.entries()].iter().map(|&edge| (far_end(edge), edge)));
            sorted.sort_unstable();
            let start = labels.len();
            for &(other, edge) in &sorted {
                let (label, weight) = (batch.labels[edge as usize], weight_at(&batch.weights, edge as usize));
                let mut same_pair = (start..labels.len()).rev().take_while(|&at| others[at] == other);
                match same_pair.find(|&at| labels[at] == label) {
                    Some(at) if weight_at(&weights, at) == weight => continue,
                    Some(_) => return Err(Clash { ends: batch.ends[edge as usize].map(|end| ids[end as usize]) }),
                    None => others[labels.len()] = other,
                }
                push_weight(&mut weights, labels.len(), weight);
                labels.push(label);
            }
            let len = (labels.len() - start) as u32;
            *row = Row { start: start as u32, len, room: len };
        }
        others.truncate(labels.len());
        Ok(Self { directory: Directory::of(&ids), ids, rows, len: others.len(), others, labels, weights })
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    inline! {
        pub(super) fn of(&self, id: AgentId) -> Entries<'_, L> {
            let row = self.directory.run().slot(id).or_else(|| self.directory.get(id));
            self.entries(row.map_or(0..0, |row| self.rows[row].entries()))
        }

        pub(super) fn run(&self) -> IdRun { self.directory.run() }

        fn entries(&self, at: Range<usize>) -> Entries<'_, L> {
            Entries { others: &self.others[at.clone()], labels: &self.labels[at.clone()], weights: self.weights.get(at).unwrap_or_default() }
        }

        /// The agent whose row an entry names.
        pub(super) fn id(&self, row: u32) -> AgentId {
            self.directory.run().id(row as usize).unwrap_or_else(|| self.ids[row as usize])
        }
    }

    /// Brings the entries of some agents into the cache. The loads of each loop do not wait for each other.
    #[inline(never)]
    pub(super) fn warm(&self, ids: &[AgentId]) {
        let rows = ids.iter().filter_map(|&id| self.rows.get(self.directory.run().slot(id)?));
        black_box(rows.clone().fold(0, |all, row| all | row.len));
        for row in rows {
            black_box(self.labels.get(row.start as usize).copied());
        }
    }

    /// Every entry, in order of its own agent's id.
    pub(super) fn iter(&self) -> impl Iterator<Item = (AgentId, AgentId, Link<L>)> {
        id_order(&self.ids).into_iter().flat_map(move |row| {
            let entries = self.entries(self.rows[row as usize].entries());
            entries.others.iter().enumerate().map(move |(at, &other)| (self.id(row), self.id(other), entries.link(at)))
        })
    }

    /// Where in the row of `from` its entry for `to` in `layer` is, or else where that belongs.
    fn find(&self, from: AgentId, to: AgentId, layer: L) -> std::result::Result<usize, usize> {
        let Entries { others, labels, .. } = self.of(from);
        let start = others.partition_point(|&other| self.id(other) < to);
        let end = start + others[start..].iter().take_while(|&&other| self.id(other) == to).count();
        (start..end).find(|&at| labels[at] == layer).ok_or(end)
    }

    pub(super) fn get(&self, from: AgentId, to: AgentId, layer: L) -> Option<Link<L>> {
        self.find(from, to, layer).ok().map(|at| self.of(from).link(at))
    }

    fn row_for(&mut self, id: AgentId) -> usize {
        self.directory.get(id).unwrap_or_else(|| {
            self.directory.set(id, self.rows.len());
            self.ids.push(id);
            self.rows.push(Row::default());
            self.rows.len() - 1
        })
    }

    /// Adds an entry to the row of `from`, and returns true, unless it is there.
    pub(super) fn insert(&mut self, from: AgentId, to: AgentId, link: Link<L>) -> Result<bool> {
        let Err(place) = self.find(from, to, link.label) else { return Ok(false) };
        check_room(self.len + 1)?;
        let (row, other) = (self.row_for(from), self.row_for(to));
        if self.rows[row].len == self.rows[row].room {
            self.relocate(row, link.label);
        }
        let old = self.rows[row].entries();
        self.copy(old.start + place..old.end, old.start + place + 1);
        (self.others[old.start + place], self.labels[old.start + place]) = (other as u32, link.label);
        if link.weight != 1.0 || !self.weights.is_empty() {
            self.weights.resize(self.others.len(), 1.0);
            self.weights[old.start + place] = link.weight;
        }
        self.rows[row].len += 1;
        self.len += 1;
        Ok(true)
    }

    /// Removes an entry from the row of `from`, and returns whether it was there.
    pub(super) fn remove(&mut self, from: AgentId, to: AgentId, layer: L) -> bool {
        let Ok(place) = self.find(from, to, layer) else { return false };
        let row = self.row_for(from);
        let old = self.rows[row].entries();
        self.copy(old.start + place + 1..old.end, old.start + place);
        self.rows[row].len -= 1;
        self.len -= 1;
        true
    }

    fn copy(&mut self, from: Range<usize>, to: usize) {
        self.others.copy_within(from.clone(), to);
        self.labels.copy_within(from.clone(), to);
        if !self.weights.is_empty() {
            self.weights.copy_within(from, to);
        }
    }

    /// Moves a full row to the end of the arrays, with room to double.
    fn relocate(&mut self, row: usize, filler: L) {
        if self.others.len() > (4 * (self.len + self.rows.len())).min(2 * MOST_ENTRIES) {
            self.retain(|_| true);
        }
        let (old, start) = (self.rows[row].entries(), self.others.len());
        let room = (2 * old.len()).max(4);
        self.others.resize(start + room, 0);
        self.labels.resize(start + room, filler);
        self.weights.resize(if self.weights.is_empty() { 0 } else { start + room }, 1.0);
        self.copy(old, start);
        (self.rows[row].start, self.rows[row].room) = (start as u32, room as u32);
    }

    /// Keeps the entries of the layers that pass `keep`, and closes all gaps.
    pub(super) fn retain(&mut self, keep: impl Fn(L) -> bool) {
        let (mut others, mut labels, mut weights) = (Vec::new(), Vec::new(), Vec::new());
        for row in &mut self.rows {
            let start = others.len() as u32;
            for at in row.entries().filter(|&at| keep(self.labels[at])) {
                push_weight(&mut weights, others.len(), weight_at(&self.weights, at));
                others.push(self.others[at]);
                labels.push(self.labels[at]);
            }
            *row = Row { start, len: others.len() as u32 - start, room: others.len() as u32 - start };
        }
        (self.len, self.others, self.labels, self.weights) = (others.len(), others, labels, weights);
    }
}

/// What is stored is the agents that have any entry, in id order, and then the entries of each.
impl<L: Setting> Stored for Edges<L> {
    fn layout(_: &mut Layout) {}

    fn store(&self, out: &mut Writer) {
        let mut is_used = Vec::from_iter(self.rows.iter().map(|row| row.len > 0));
        self.rows.iter().flat_map(|row| &self.others[row.entries()]).for_each(|&other| is_used[other as usize] = true);
        let (mut used, mut places) = (id_order(&self.ids), vec![0_u32; self.rows.len()]);
        used.retain(|&row| is_used[row as usize]);
        used.iter().zip(0..).for_each(|(&row, place)| places[row as usize] = place);
        let is_weighted =
            self.rows.iter().flat_map(|row| self.entries(row.entries()).weights).any(|&weight| weight != 1.0);
        out.put(&(Vec::from_iter(used.iter().map(|&row| self.id(row))), is_weighted));
        for row in used {
            let entries = self.entries(self.rows[row as usize].entries());
            out.put(&(entries.others.len() as u32));
            for (at, &other) in entries.others.iter().enumerate() {
                out.put(&(places[other as usize], entries.labels[at]));
                is_weighted.then(|| out.put(&entries.weights[at]));
            }
        }
    }

    fn load(from: &mut Reader<'_>) -> Result<Self> {
        let ((ids, is_weighted), mut batch): ((Vec<AgentId>, bool), _) = (from.take()?, Batch::new());
        Reader::expect(ids.is_sorted_by(|a, b| a < b))?;
        for row in 0..ids.len() {
            for _ in 0..from.take::<u32>()? {
                let (other, label): (u32, L) = from.take()?;
                Reader::expect((other as usize) < ids.len())?;
                batch.push(
                    [row, other as usize],
                    Link { weight: if is_weighted { from.take()? } else { 1.0 }, label },
                )?;
            }
        }
        Self::new(ids, batch, true).map_err(|_| Reader::invalid_data())
    }
}
