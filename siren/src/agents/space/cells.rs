//! The index for finding the nearest agents: a grid of linked lists that follows agents as they move one by one.

use std::ops::Range;

use super::{Extent, coordinates};
use crate::compute::Vector;

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
struct Link {
    cell: u32,
    previous: u32,
    next: u32,
}

/// A grid whose lines are at quantiles of the agents' positions when it was built, so clumps and outliers cost little.
/// Cells on the border also hold everything beyond it.
#[derive(Clone, Debug)]
pub(crate) struct Cells {
    /// For each axis, the coordinates between one cell and the next.
    lines: [Vec<f64>; 3],
    shape: [usize; 3],
    heads: Vec<u32>,
    /// Each agent's cell and its neighbours in that cell's list, by slot.
    links: Vec<Link>,
    changes_left: usize,
}

impl Cells {
    pub(crate) fn new<V: Vector>(positions: &[V]) -> Self {
        // About two agents to a cell, judged from about 16 in each row and column.
        let across =
            (1..).take_while(|n: &usize| n.pow(V::DIMENSIONS as u32) <= positions.len() / 2).last().unwrap_or(1);
        let stride = (positions.len() / (16 * across)).max(1);
        let lines = [0, 1, 2].map(|axis| {
            let mut sample: Vec<f64> =
                positions.iter().step_by(stride).map(|&point| coordinates(point)[axis]).collect();
            sample.sort_unstable_by(f64::total_cmp);
            let mut lines: Vec<_> =
                (1..across).filter(|_| axis < V::DIMENSIONS).map(|k| sample[k * sample.len() / across]).collect();
            lines.dedup();
            lines
        });
        let shape = [0, 1, 2].map(|axis| lines[axis].len() + 1);
        let mut cells =
            Self { lines, shape, heads: vec![NONE; shape.iter().product()], links: Vec::new(), changes_left: 0 };
        positions.iter().enumerate().for_each(|(slot, &point)| cells.place(slot, point));
        cells.changes_left = positions.len() + 16;
        cells
    }

    /// Whether so much has changed that the grid may fit badly, and rebuilding it is worth the cost.
    pub(crate) fn needs_rebuild(&self) -> bool {
        self.changes_left == 0
    }

    /// A radius around `point` that is likely to hold a few agents: the shorter side of a cell there.
    pub(crate) fn spacing<V: Vector>(&self, point: V) -> Option<f64> {
        let gap = |axis: usize| {
            let lines = &self.lines[axis];
            let at = self.along(axis, coordinates(point)[axis]).saturating_sub(1).min(lines.len().checked_sub(2)?);
            Some(lines[at + 1] - lines[at])
        };
        (0..V::DIMENSIONS).filter_map(gap).reduce(f64::min)
    }

    fn along(&self, axis: usize, x: f64) -> usize {
        self.lines[axis].partition_point(|&line| line <= x)
    }

    /// Records the position of a slot that exists already, or is the next new one.
    pub(crate) fn place<V: Vector>(&mut self, slot: usize, point: V) {
        let [x, y, z] = coordinates(point);
        let cell = ((self.along(2, z) * self.shape[1] + self.along(1, y)) * self.shape[0] + self.along(0, x)) as u32;
        self.changes_left = self.changes_left.saturating_sub(1);
        if slot == self.links.len() {
            self.links.push(Link { cell, previous: NONE, next: NONE });
        } else {
            self.unlink(slot);
        }
        self.link(slot, cell);
    }

    /// Forgets `slot`, and moves the last slot into its place.
    pub(crate) fn swap_remove(&mut self, slot: usize) {
        let last = self.links.len() - 1;
        self.changes_left = self.changes_left.saturating_sub(1);
        self.unlink(slot);
        if slot != last {
            self.unlink(last);
            self.link(slot, self.links[last].cell);
        }
        self.links.pop();
    }

    fn link(&mut self, slot: usize, cell: u32) {
        let next = std::mem::replace(&mut self.heads[cell as usize], slot as u32);
        self.links[slot] = Link { cell, previous: NONE, next };
        if next != NONE {
            self.links[next as usize].previous = slot as u32;
        }
    }

    fn unlink(&mut self, slot: usize) {
        let Link { cell, previous, next } = self.links[slot];
        match previous {
            NONE => self.heads[cell as usize] = next,
            _ => self.links[previous as usize].next = next,
        }
        if next != NONE {
            self.links[next as usize].previous = previous;
        }
    }

    /// Visits, once each and in no set order, slots that include all within `radius` of `center`.
    pub(crate) fn visit<V: Vector>(
        &self,
        field: &Extent<V>,
        center: V,
        radius: V::Coordinate,
        mut visit: impl FnMut(usize),
    ) {
        let (center, size, reach) = (coordinates(center), coordinates(field.size), field.reach(radius));
        let [columns, rows, slabs] = [0, 1, 2].map(|axis| {
            let (low, high) = (center[axis] - reach, center[axis] + reach);
            let cells = |low, high| self.along(axis, low)..self.along(axis, high) + 1;
            let direct = cells(low, high);
            // What lies across each edge, less the cells that are covered already.
            let across = |crosses: bool, cells: Range<usize>| if crosses && field.wraps { cells } else { 0..0 };
            let origin = coordinates(field.origin)[axis];
            let before = across(high >= origin + size[axis], 0..cells(low, high - size[axis]).end.min(direct.start));
            let after = across(low <= origin, cells(low + size[axis], high).start.max(direct.end)..self.shape[axis]);
            before.chain(direct).chain(after)
        });
        for row in slabs.flat_map(|slab| rows.clone().map(move |row| slab * self.shape[1] + row)) {
            for column in columns.clone() {
                let mut slot = self.heads[row * self.shape[0] + column];
                while slot != NONE {
                    visit(slot as usize);
                    slot = self.links[slot as usize].next;
                }
            }
        }
    }
}
