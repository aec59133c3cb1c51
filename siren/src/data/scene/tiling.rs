//! Where the cells of a scene's grid lie.

use glam::{DVec2, IVec2};

use crate::geometry::grid::{Lattice, nearest_hexagon};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Tiling {
    pub(crate) origin: DVec2,
    /// The distances between columns and between rows.
    pub(crate) spacing: DVec2,
    pub(crate) is_hexagonal: bool,
}

impl Default for Tiling {
    fn default() -> Self {
        Self { origin: DVec2::ZERO, spacing: DVec2::ONE, is_hexagonal: false }
    }
}

impl Tiling {
    pub(crate) fn of(lattice: &Lattice) -> Self {
        let layout = lattice.layout();
        Self {
            origin: DVec2::from_slice(&layout.origin),
            spacing: DVec2::new(layout.spacing(0), layout.spacing(1)),
            is_hexagonal: lattice.is_hexagonal(),
        }
    }

    /// The lowest corner of a cell, were it a rectangle.
    pub(crate) fn corner(&self, cell: IVec2) -> DVec2 {
        self.origin + cell.as_dvec2() * self.spacing
    }

    /// The lowest corner and the size of the rectangle around `count` columns and rows, from the cell `first`.
    pub(crate) fn around(&self, first: IVec2, count: IVec2) -> [DVec2; 2] {
        let (corner, size) = (self.corner(first), count.as_dvec2() * self.spacing);
        match self.is_hexagonal {
            // Odd rows are shifted, and a hexagon's tips reach a sixth of the way into the rows beside it.
            true => [corner - self.spacing.with_x(0.0) / 6.0, size + self.spacing / DVec2::new(2.0, 3.0)],
            false => [corner, size],
        }
    }

    /// The cell that holds a point, if the cells are hexagons.
    pub(crate) fn hexagon_at(&self, point: DVec2) -> IVec2 {
        nearest_hexagon((point - self.origin) / self.spacing)
    }
}
