//! Finding the agents around a cell of a grid.

use std::ops::Range;

use glam::IVec2;

use super::occupancy::{Occupancy, Table};
use crate::geometry::grid::{Lattice, Reach};

/// The slots of the agents within reach of a cell.
pub(crate) struct Nearby<'a, T> {
    occupancy: &'a Occupancy<T>,
    lattice: &'a Lattice,
    /// Each agent's cell, by slot.
    cells: &'a [IVec2],
    center: IVec2,
    reach: Reach,
    except: usize,
    progress: Progress,
}

enum Progress {
    Fresh,
    /// The slots still to test. Where the reach has many more cells than there are agents, testing each agent is
    /// quicker.
    ByAgent(Range<usize>),
    /// What is left of the rows, of the latest row, and of the latest cell.
    ByCell {
        rows: Range<i32>,
        y: i32,
        runs: [Range<i32>; 2],
        slot: Option<usize>,
    },
}

impl<'a, T: Table> Nearby<'a, T> {
    /// Starts a search around `center`, which must be inside the grid. With `None`, it finds nothing.
    #[inline(always)]
    pub(crate) fn new(
        occupancy: &'a Occupancy<T>,
        lattice: &'a Lattice,
        cells: &'a [IVec2],
        center: Option<IVec2>,
        reach: Reach,
        except: usize,
    ) -> Self {
        let progress = if center.is_some() { Progress::Fresh } else { Progress::ByAgent(0..0) };
        Self { occupancy, lattice, cells, center: center.unwrap_or_default(), reach, except, progress }
    }

    fn start(&self) -> Progress {
        let side = 2 * u64::from(self.lattice.radius(self.reach)) + 1;
        if side.saturating_mul(side).min(self.lattice.area()) > 4 * self.cells.len() as u64 + 256 {
            return Progress::ByAgent(0..self.cells.len());
        }
        Progress::ByCell { rows: self.lattice.rows(self.center, self.reach), y: 0, runs: [0..0, 0..0], slot: None }
    }

    /// A fast path that lists in `room` the slots that the iterator would yield, each plus 1. It applies if iteration
    /// has not begun, the grid is exclusive, and the reach is a small square that does not wrap. Whether a cell is
    /// empty cannot be predicted, so nothing here branches on it.
    #[inline(always)]
    pub(crate) fn in_square<'r>(&self, room: &'r mut [u32; 49]) -> Option<&'r [u32]> {
        let (Progress::Fresh, Reach::Moore(radius @ 1..=3)) = (&self.progress, self.reach) else { return None };
        let Self { lattice, center, .. } = *self;
        let (low, high) = (center - radius as i32, center.saturating_add(IVec2::splat(radius as i32)));
        let found = match (
            self.occupancy.is_exclusive() && !lattice.shape.is_hexagonal,
            lattice.holds(low) && lattice.holds(high),
            radius,
        ) {
            // Loops of known length are unrolled.
            (true, true, 1) => self.list(IVec2::splat(1), IVec2::splat(3), room),
            (true, true, 2) => self.list(IVec2::splat(2), IVec2::splat(5), room),
            (true, inside, _) if inside || !lattice.is_torus() => {
                let low = low.max(IVec2::ZERO);
                self.list(center - low, high.min(lattice.size() - 1) - low + 1, room)
            }
            _ => return None,
        };
        Some(&room[..found])
    }

    /// Fills `room` from a block of cells that has the centre at `middle`, and returns how many it has found.
    #[inline(always)]
    fn list(&self, middle: IVec2, size: IVec2, room: &mut [u32; 49]) -> usize {
        let (mut row, mut found) = (self.lattice.number_inside(self.center - middle), 0);
        for y in 0..size.y {
            for (x, head) in (0..).zip(self.occupancy.heads(row, size.x as usize)) {
                // The agent to leave out is the one at the centre.
                if self.except == usize::MAX || IVec2::new(x, y) != middle {
                    room[found] = head;
                    found += usize::from(head != 0);
                }
            }
            row += self.lattice.width() as u64;
        }
        found
    }
}

impl<T: Table> Iterator for Nearby<'_, T> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let Self { occupancy, lattice, cells, center, reach, except, .. } = *self;
        loop {
            match &mut self.progress {
                Progress::Fresh => self.progress = self.start(),
                Progress::ByAgent(slots) => {
                    return slots.find(|&slot| slot != except && lattice.reaches(center, cells[slot], reach));
                }
                Progress::ByCell { rows, y, runs, slot } => loop {
                    if let Some(found) = *slot {
                        *slot = occupancy.after(found);
                        if found != except {
                            return Some(found);
                        }
                    } else if let Some(x) = runs[0].next().or_else(|| runs[1].next()) {
                        *slot = occupancy.first(lattice.number_inside(IVec2::new(x, *y)));
                    } else {
                        (*y, *runs) = lattice.row(center, reach, rows.next()?);
                    }
                },
            }
        }
    }
}
