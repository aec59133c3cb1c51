//! The index for single queries: a grid of linked lists that follows agents as they move one by one.

use std::ops::Range;

use super::Field2D;
use super::field::{Area, coordinates};
use crate::compute::{Real, Vector};

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
struct Link {
    cell: u32,
    previous: u32,
    next: u32,
}

/// Covers the agents as they were when it was built. Cells on the border also take all beyond it.
#[derive(Clone, Debug)]
pub(crate) struct Cells {
    low: [f64; 2],
    side: f64,
    shape: [usize; 2],
    heads: Vec<u32>,
    /// By slot.
    links: Vec<Link>,
    changes_left: usize,
}

impl Cells {
    pub(crate) fn new<V: Vector>(positions: &[V]) -> Self {
        let area = Area::around(positions);
        let wanted = (positions.len() / 2).max(1) as f64;
        let side = (area.side(0) * area.side(1) / wanted).sqrt().max(area.side(0).max(area.side(1)) / wanted);
        let side = if side > 0.0 { side } else { 1.0 };
        let shape = [0, 1].map(|axis| (area.side(axis) / side) as usize + 1);
        let heads = vec![NONE; shape[0] * shape[1]];
        let mut cells = Self { low: area.low, side, shape, heads, links: Vec::new(), changes_left: 0 };
        positions.iter().enumerate().for_each(|(slot, &point)| cells.place(slot, point));
        cells.changes_left = positions.len() + 16;
        cells
    }

    /// Whether so much has changed that the grid may fit badly, and a new one is paid for.
    pub(crate) fn is_worn(&self) -> bool {
        self.changes_left == 0
    }

    /// A radius that is likely to hold a few agents.
    pub(crate) fn spacing(&self) -> f64 {
        self.side
    }

    fn along(&self, axis: usize, x: f64) -> usize {
        (((x - self.low[axis]) / self.side) as usize).min(self.shape[axis] - 1)
    }

    /// Records the position of a slot that exists already, or is the next new one.
    pub(crate) fn place<V: Vector>(&mut self, slot: usize, point: V) {
        let [x, y] = coordinates(point);
        let cell = (self.along(1, y) * self.shape[0] + self.along(0, x)) as u32;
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
    pub(crate) fn visit<T: Real>(
        &self,
        field: &Field2D<T>,
        center: T::Vector,
        radius: T,
        mut visit: impl FnMut(usize),
    ) {
        let (center, size, reach) = (coordinates(center), coordinates(field.size()), field.reach(radius));
        let [columns, rows] = [0, 1].map(|axis| {
            let (low, high) = (center[axis] - reach, center[axis] + reach);
            let cells = |low, high| self.along(axis, low)..self.along(axis, high) + 1;
            let direct = cells(low, high);
            // What lies across each edge, less the cells that are covered already.
            let across = |crosses: bool, cells: Range<usize>| if crosses && field.is_torus() { cells } else { 0..0 };
            let before = across(high >= size[axis], 0..cells(low, high - size[axis]).end.min(direct.start));
            let after = across(low <= 0.0, cells(low + size[axis], high).start.max(direct.end)..self.shape[axis]);
            before.chain(direct).chain(after)
        });
        for row in rows {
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
