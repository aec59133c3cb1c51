//! The offsets of a pass's neighbourhood on one grid.

use std::ops::Range;

use glam::{IVec2, IVec3};

use crate::base::error::{Error, Result};
use crate::geometry::grid::{Lattice, Lattice3D, Reach};

const FURTHEST: i32 = 1000;

pub(super) struct Stencil {
    /// The grid, or one plane of a grid in three dimensions.
    pub(super) lattice: Lattice,
    /// The whole of a grid in three dimensions.
    pub(super) block: Option<Lattice3D>,
    reach: Reach,
    pub(super) radius: u32,
    /// How far a pass can look beyond each edge.
    pub(super) margin: IVec2,
    /// The same along `z`.
    pub(super) depth_margin: i32,
    /// On square cells in a plane: for each `dy`, the `dx` that lead to distinct cells. The centre is among them.
    pub(super) rows: Vec<(i32, Range<i32>)>,
    /// How many neighbours a cell has away from walls, or on hexagons, at most.
    pub(super) size: u32,
}

impl Stencil {
    pub(super) fn new(lattice: Lattice, reach: Reach) -> Result<Self> {
        let (radius, block) = (lattice.radius(reach), (lattice.shape.planes > 0).then(|| Lattice3D::of(lattice)));
        let (depth_margin, lattice) =
            block.map_or((0, lattice), |it| (radius.min(it.size().z as u32) as i32, *it.plane()));
        let margin = lattice.size().min(IVec2::splat(radius.try_into().unwrap_or(i32::MAX)));
        if lattice.area() == 0 {
            return Err(Error::new(
                "this grid has no cells; make it in `init`, with `CellGrid::torus` or `CellGrid::bounded`",
            ));
        } else if matches!(reach, Reach::Euclidean(radius) if radius.is_nan() || radius < 0.0)
            || margin.max_element().max(depth_margin) > FURTHEST
        {
            return Err(Error::usage(format!("a pass over cells reaches from 0 to {FURTHEST} cells, not `{reach:?}`")));
        }
        let row = |dy| {
            let columns = lattice.span(0, reach.extent(dy));
            (dy, *columns.start()..columns.end() + 1)
        };
        let rows: Vec<_> = lattice.span(1, radius).map(row).collect();
        let layers = block.map_or(1, |block| block.depths(radius).count() as u32);
        let size = (rows.iter().map(|(_, columns)| columns.len() as u32).sum::<u32>()).saturating_mul(layers) - 1;
        let size = if lattice.is_hexagonal() { (2 * margin + 1).element_product() as u32 } else { size };
        Ok(Self { lattice, block, reach, radius, margin, depth_margin, rows, size })
    }

    /// Whether the cells are squares in a plane, as the circuits and the GPU need.
    pub(super) fn is_plain(&self) -> bool {
        self.block.is_none() && !self.lattice.is_hexagonal()
    }

    /// The row within its plane, and the plane, of a row of the whole grid.
    #[inline]
    pub(super) fn split(&self, row: i32) -> (i32, i32) {
        if self.block.is_some() { (row % self.lattice.size().y, row / self.lattice.size().y) } else { (row, 0) }
    }

    /// How many rows of a tile each plane takes.
    #[inline]
    pub(super) fn plane_rows(&self) -> i32 {
        self.lattice.size().y + 2 * self.margin.y
    }

    /// Lists the neighbours of the cells in a row of the whole grid: for each row that is not beyond a wall, its offset
    /// in a tile and the `dx` there. The centre is among them.
    pub(super) fn list_rows(&self, row: i32, rows: &mut Vec<(i32, Range<i32>)>) {
        let ((y, z), lattice) = (self.split(row), &self.lattice);
        rows.clear();
        for dz in self.block.map_or(0..=0, |block| block.depths(self.radius)) {
            if self.block.is_none_or(|block| block.contains(IVec3::new(0, 0, z + dz))) {
                let reach = if self.block.is_some() { self.reach.in_plane(dz) } else { self.reach };
                rows.extend(lattice.rows(IVec2::new(0, y), reach).map(|dy| {
                    let (left, right) = lattice.columns(y, reach, dy).into_inner();
                    (dy + dz * self.plane_rows(), left..right + 1)
                }));
            }
        }
    }

    /// Like [`reduce`](Self::reduce), for an offset in three dimensions. It becomes one in the rows of a tile.
    #[inline]
    #[track_caller]
    pub(super) fn reduce_3d(&self, offset: IVec3) -> IVec2 {
        let dz = match self.block {
            _ if offset.z.unsigned_abs() <= self.depth_margin as u32 => offset.z,
            Some(block) if offset.z.unsigned_abs() <= self.radius && block.is_torus() => {
                block.offset(IVec3::ZERO, offset).z
            }
            Some(_) if offset.z.unsigned_abs() <= self.radius => offset.z.clamp(-self.depth_margin, self.depth_margin),
            _ => {
                crate::base::fault::fault(format_args!(
                    "`at_3d` has a `dz` of {}, which is beyond this pass",
                    offset.z
                ));
                0
            }
        };
        self.reduce(offset.truncate()) + IVec2::Y * dz * self.plane_rows()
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
