//! Finding the agents around a cell of a grid.

use std::ops::Range;

use glam::IVec2;

use super::occupancy::{Occupancy, Table};
use crate::grid::{Lattice, Reach};

/// The slots of the agents within reach of a cell.
pub(crate) struct Nearby<'a, T> {
    occupancy: &'a Occupancy<T>,
    lattice: &'a Lattice,
    /// Each agent's.
    cells: &'a [IVec2],
    center: IVec2,
    reach: Reach,
    except: usize,
    progress: Progress,
}

enum Progress {
    Fresh,
    /// Where the reach has many more cells than there are agents, it is quicker to ask each agent.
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
    /// A `center` is inside the grid.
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
        let side = 2 * u64::from(self.reach.extent(0)) + 1;
        if side.saturating_mul(side).min(self.lattice.area()) > 4 * self.cells.len() as u64 + 256 {
            return Progress::ByAgent(0..self.cells.len());
        }
        Progress::ByCell { rows: self.lattice.rows(self.center, self.reach), y: 0, runs: [0..0, 0..0], slot: None }
    }

    /// The radius, if nothing has been found yet, each cell holds one agent, and the reach is a small square inside.
    #[inline(always)]
    pub(crate) fn square(&self) -> Option<u32> {
        let (Progress::Fresh, Reach::Moore(radius @ 1..=3)) = (&self.progress, self.reach) else { return None };
        let inside = self.lattice.holds(self.center - radius as i32) && self.lattice.holds(self.center + radius as i32);
        (inside && self.occupancy.is_exclusive()).then_some(radius)
    }

    /// Folds over a [`square`](Self::square). `add` gets some slot below `agents` for every cell, and whether it was found there.
    #[inline(always)]
    pub(crate) fn fold_square<const SIDE: usize, B>(
        &self,
        agents: usize,
        mut sum: B,
        mut add: impl FnMut(B, usize, bool) -> B,
    ) -> B {
        let Some(last) = agents.checked_sub(1) else { return sum };
        let mut row = self.lattice.number_inside(self.center - SIDE as i32 / 2);
        for y in 0..SIDE {
            for (x, head) in self.occupancy.heads(row, SIDE).enumerate() {
                // The agent to leave out is the one at the centre.
                let (slot, middle) = ((head as usize).wrapping_sub(1), x == SIDE / 2 && y == SIDE / 2);
                sum = add(sum, slot.min(last), (slot <= last) & !(middle & (slot == self.except)));
            }
            row += self.lattice.width() as u64;
        }
        sum
    }
}

impl<T: Table> Iterator for Nearby<'_, T> {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let Self { occupancy, lattice, cells, center, reach, except, .. } = *self;
        loop {
            match &mut self.progress {
                Progress::Fresh => self.progress = self.start(),
                Progress::ByAgent(slots) => {
                    return slots.find(|&slot| slot != except && reach.includes(lattice.offset(center, cells[slot])));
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
