//! The offsets of a pass's neighbourhood on one grid.

use std::ops::Range;

use glam::IVec2;

use crate::base::error::{Error, Result};
use crate::geometry::grid::{Lattice, Reach};

const FURTHEST: i32 = 1000;

pub(super) struct Stencil {
    pub(super) lattice: Lattice,
    pub(super) radius: u32,
    /// How far a pass can look beyond each edge.
    pub(super) margin: IVec2,
    /// For each `dy`, the `dx` that lead to distinct cells. The centre is among them.
    pub(super) rows: Vec<(i32, Range<i32>)>,
    /// How many neighbours a cell has away from walls.
    pub(super) size: u32,
}

impl Stencil {
    pub(super) fn new(lattice: Lattice, reach: Reach) -> Result<Self> {
        let radius = reach.extent(0);
        let margin = lattice.size().min(IVec2::splat(radius.try_into().unwrap_or(i32::MAX)));
        if lattice.area() == 0 {
            return Err(Error::new(
                "this grid has no cells; make it in `init`, with `CellGrid::torus` or `CellGrid::bounded`",
            ));
        } else if matches!(reach, Reach::Euclidean(radius) if radius.is_nan() || radius < 0.0)
            || margin.max_element() > FURTHEST
        {
            return Err(Error::usage(format!("a pass over cells reaches from 0 to {FURTHEST} cells, not `{reach:?}`")));
        }
        let row = |dy| {
            let columns = lattice.span(0, reach.extent(dy));
            (dy, *columns.start()..columns.end() + 1)
        };
        let rows: Vec<_> = lattice.span(1, radius).map(row).collect();
        let size = rows.iter().map(|(_, columns)| columns.len() as u32).sum::<u32>() - 1;
        Ok(Self { lattice, radius, margin, rows, size })
    }

    /// The length of a row of a tile, which is a copy of some rows with a margin all round.
    #[inline]
    pub(super) fn stride(&self) -> usize {
        self.lattice.width() + 2 * self.margin.x as usize
    }

    /// The place in a tile that is `offset` from `at`.
    #[inline]
    pub(super) fn shift(&self, at: usize, offset: IVec2) -> usize {
        at.wrapping_add_signed(offset.y as isize * self.stride() as isize + offset.x as isize)
    }

    /// An offset inside the margin that finds the same cell as `offset`. An offset beyond the radius is a fault.
    #[inline]
    #[track_caller]
    pub(super) fn reduce(&self, offset: IVec2) -> IVec2 {
        let (x, y) = (offset.x.unsigned_abs(), offset.y.unsigned_abs());
        if x <= self.margin.x as u32 && y <= self.margin.y as u32 { offset } else { self.reduce_far(offset, x.max(y)) }
    }

    #[cold]
    #[track_caller]
    fn reduce_far(&self, offset: IVec2, distance: u32) -> IVec2 {
        if distance > self.radius {
            let (IVec2 { x, y }, radius) = (offset, self.radius);
            crate::base::fault::fault(format_args!(
                "`at({x}, {y})` is beyond the radius of this pass, which is {radius}"
            ));
            IVec2::ZERO
        } else if self.lattice.is_torus() {
            self.lattice.offset(IVec2::ZERO, offset)
        } else {
            offset.clamp(-self.margin, self.margin)
        }
    }
}
