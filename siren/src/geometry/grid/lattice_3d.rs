//! The size and edges of a grid in three dimensions, and the cells around a cell.

use std::fmt;

use glam::{DVec3, IVec2, IVec3};
use ordered_float::OrderedFloat;
use pathfinding::directed::astar::astar;

use super::lattice::LONGEST;
use super::{Lattice, Numbered, Reach, Side};
use crate::base::error::{Error, Result};
use crate::base::store::stored;
use crate::compute::random::Random;
use crate::geometry::mesh::Mesh;

/// The geometry that every grid in three dimensions has, and derefs to. It has the methods of a [`Lattice`], for cells
/// that are [`IVec3`]s.
///
/// ```
/// # use siren::prelude::*;
/// let block = Lattice3D::torus(8, 5, 4)?;
/// assert_eq!((block.size(), block.area(), block.is_torus()), (IVec3::new(8, 5, 4), 160, true));
/// assert_eq!(block.locate(IVec3::new(8, -1, 5)), Some(IVec3::new(0, 4, 1)));
/// assert_eq!(block.offset(IVec3::ZERO, IVec3::new(7, 1, 3)), IVec3::new(-1, 1, -1));
/// assert_eq!([Moore(1), VonNeumann(1)].map(|reach| block.around(IVec3::ZERO, reach).count()), [26, 6]);
///
/// let tissue = Lattice3D::on(Mesh::new([50; 3], [1000.0; 3])?.centered())?;
/// assert_eq!(tissue.cell_at(DVec3::splat(-15.0)).map(|cell| tissue.center(cell)), Some(DVec3::splat(-10.0)));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Lattice3D {
    size: IVec3,
    /// The same cells in two dimensions, with the rows of each plane after those of the plane before.
    pub(crate) stacked: Lattice,
    /// The cells of one plane.
    plane: Lattice,
}

impl Lattice3D {
    fn new(width: impl Side, height: impl Side, depth: impl Side, wraps: bool) -> Result<Self> {
        let sides =
            [width.try_into().ok(), height.try_into().ok(), depth.try_into().ok()].map(|side| side.unwrap_or(0));
        let rows = sides[1].checked_mul(sides[2]).filter(|_| sides[2] > 0).unwrap_or(0);
        let mut stacked = Lattice::new(sides[0], rows, wraps).map_err(|_| {
            Error::usage(format!(
                "a grid's width, and its height times its depth, must be from 1 to {LONGEST}, not {width} and {height} × {depth}"
            ))
        })?;
        stacked.shape.planes = sides[2];
        Ok(Self::of(stacked))
    }

    pub(crate) fn of(stacked: Lattice) -> Self {
        let size = IVec3::new(stacked.size().x, stacked.size().y / stacked.shape.planes.max(1), stacked.shape.planes);
        Self { size, stacked, plane: Lattice::new(size.x, size.y, stacked.is_torus()).unwrap_or_default() }
    }

    /// Cubic cells, with opposite faces joined.
    ///
    /// # Errors
    /// Unless the width, and the height times the depth, are from 1 to 10⁹.
    pub fn torus(width: impl Side, height: impl Side, depth: impl Side) -> Result<Self> {
        Self::new(width, height, depth, true)
    }

    /// Cubic cells, with walls.
    ///
    /// # Errors
    /// As for [`torus`](Self::torus).
    pub fn bounded(width: impl Side, height: impl Side, depth: impl Side) -> Result<Self> {
        Self::new(width, height, depth, false)
    }

    /// The cells of a mesh, as in [`Lattice::on`].
    ///
    /// # Errors
    /// If the mesh is periodic along only some axes, or as for [`torus`](Self::torus).
    pub fn on(mesh: Mesh<3>) -> Result<Self> {
        let [width, height, depth] = mesh.cells();
        Self::new(width, height, depth, mesh.0.periodic[0])?.stacked.placed(&mesh.0).map(Self::of)
    }

    /// The width, height and depth.
    #[inline]
    pub fn size(&self) -> IVec3 {
        self.size
    }

    /// How many cells there are.
    #[inline]
    pub fn area(&self) -> u64 {
        self.stacked.area()
    }

    /// Whether opposite faces are joined.
    #[inline]
    pub fn is_torus(&self) -> bool {
        self.stacked.is_torus()
    }

    #[inline]
    pub(crate) fn holds(&self, cell: IVec3) -> bool {
        self.plane.holds(cell.truncate()) & ((cell.z as u32) < self.size.z as u32)
    }

    /// Whether `cell` is not beyond a wall.
    #[inline]
    pub fn contains(&self, cell: IVec3) -> bool {
        self.is_torus() || self.holds(cell)
    }

    /// The cell that `cell` stands for: wrapped on a torus, and `None` beyond a wall.
    #[inline]
    pub fn locate(&self, cell: IVec3) -> Option<IVec3> {
        if self.holds(cell) { Some(cell) } else { self.is_torus().then(|| cell.rem_euclid(self.size)) }
    }

    /// The cell of the stacked lattice for one that is inside.
    #[inline]
    pub(crate) fn flatten(&self, cell: IVec3) -> IVec2 {
        IVec2::new(cell.x, cell.y + self.size.y * cell.z)
    }

    #[inline]
    pub(crate) fn unflatten(&self, cell: IVec2) -> IVec3 {
        IVec3::new(cell.x, cell.y % self.size.y, cell.y / self.size.y)
    }

    /// The cell of the stacked lattice for any cell. It panics beyond a wall, as an index operator must.
    #[inline]
    #[track_caller]
    pub(crate) fn expect(&self, cell: IVec3) -> IVec2 {
        match self.locate(cell) {
            Some(cell) => self.flatten(cell),
            None => panic!("{}", self.stacked.outside(cell)),
        }
    }

    /// The shortest step from one cell to another, which on a torus may cross a face.
    pub fn offset(&self, from: IVec3, to: IVec3) -> IVec3 {
        if !self.is_torus() {
            return to - from;
        }
        let ahead = (to.rem_euclid(self.size) - from.rem_euclid(self.size)).rem_euclid(self.size);
        IVec3::select(ahead.cmpgt(self.size / 2), ahead - self.size, ahead)
    }

    /// The length of [`offset`](Self::offset).
    pub fn distance(&self, from: IVec3, to: IVec3) -> f64 {
        self.offset(from, to).as_dvec3().length()
    }

    /// Every cell, with `x` changing fastest and `z` slowest.
    pub fn cells(&self) -> impl Iterator<Item = IVec3> + use<> {
        let plane = self.plane;
        (0..self.size.z).flat_map(move |z| plane.cells().map(move |cell| cell.extend(z)))
    }

    /// A uniformly random cell.
    #[inline]
    pub fn random_cell(&self, rng: &mut impl Random) -> IVec3 {
        self.plane.random_cell(rng).extend(rng.below(self.size.z as u32) as i32)
    }

    /// The offsets up to `radius` along `z` that can lead to distinct cells.
    #[inline]
    pub(crate) fn depths(&self, radius: u32) -> std::ops::RangeInclusive<i32> {
        super::lattice::span(self.size.z, self.is_torus(), radius)
    }

    #[inline]
    pub(crate) fn plane(&self) -> &Lattice {
        &self.plane
    }

    /// Whether `cell` is within `reach` of `center`.
    #[inline]
    pub(crate) fn reaches(&self, center: IVec3, cell: IVec3, reach: Reach) -> bool {
        let offset = self.offset(center, cell);
        offset.z.unsigned_abs() <= reach.extent(0) && reach.in_plane(offset.z).includes(offset.truncate())
    }

    /// The cells within `reach` of `cell`, with that cell, each once.
    #[inline]
    pub(crate) fn within(&self, cell: IVec3, reach: Reach) -> impl Iterator<Item = IVec3> + use<> {
        let (lattice, plane) = (*self, self.plane);
        self.locate(cell).into_iter().flat_map(move |center| {
            let middles = lattice
                .depths(reach.extent(0))
                .filter_map(move |dz| Some((dz, lattice.locate(center + dz * IVec3::Z)?)));
            middles.flat_map(move |(dz, middle)| {
                let others = plane.around(middle.truncate(), reach.in_plane(dz));
                std::iter::once(middle).chain(others.map(move |other| other.extend(middle.z)))
            })
        })
    }

    /// The other cells within `reach` of `cell`, each once. There are none around a cell beyond a wall.
    #[inline]
    pub fn around(&self, cell: IVec3, reach: Reach) -> impl Iterator<Item = IVec3> + use<> {
        let center = self.locate(cell);
        self.within(cell, reach).filter(move |&other| Some(other) != center)
    }

    /// One step of a random walk: any of the cells [`around`](Self::around) `cell`, or `cell` itself if there are none.
    pub fn random_step(&self, cell: IVec3, reach: Reach, rng: &mut impl Random) -> IVec3 {
        let radius = reach.extent(0);
        let Some(cell) = self.locate(cell).filter(|_| radius > 0 && self.area() > 1) else { return cell };
        let spans = [0, 1, 2].map(|axis| {
            let (low, high) = super::lattice::span(self.size[axis], self.is_torus(), radius).into_inner();
            if self.is_torus() {
                (low, high)
            } else {
                (low.max(-cell[axis]), high.min(self.size[axis] - 1 - cell[axis]))
            }
        });
        loop {
            let step = IVec3::from(spans.map(|(low, high)| low + rng.below((high - low + 1) as u32) as i32));
            if step != IVec3::ZERO && reach.in_plane(step.z).includes(step.truncate()) {
                return self.locate(cell + step).unwrap_or(cell);
            }
        }
    }

    /// A shortest path over the cells that are `open`, and its length, as in [`Lattice::path`].
    pub fn path(
        &self,
        from: IVec3,
        to: IVec3,
        reach: Reach,
        open: impl Fn(IVec3) -> bool,
    ) -> Option<(Vec<IVec3>, f64)> {
        let (from, open) = (self.locate(from)?, &open);
        let (to, distance) =
            (self.locate(to).filter(|&to| to == from || open(to))?, |a, b| OrderedFloat(self.distance(a, b)));
        let steps = |&cell: &IVec3| {
            self.around(cell, reach).filter(move |&it| open(it)).map(move |it| (it, distance(cell, it)))
        };
        astar(&from, steps, |&cell| distance(cell, to), |&cell| cell == to).map(|(cells, length)| (cells, length.0))
    }

    /// The mesh that the grid covers. Unless it was made [`on`](Self::on) one, its cells are 1 wide and start at zero.
    pub fn mesh(&self) -> Mesh<3> {
        Mesh(crate::geometry::mesh::Layout { dimensions: 3, ..self.stacked.layout() })
    }

    /// The point at the middle of a cell.
    pub fn center(&self, cell: IVec3) -> DVec3 {
        let layout = self.stacked.layout();
        DVec3::from(layout.origin) + (cell.as_dvec3() + 0.5) * DVec3::from([0, 1, 2].map(|axis| layout.spacing(axis)))
    }

    /// The cell that holds a point: wrapped on a torus, and `None` beyond a wall.
    pub fn cell_at(&self, point: impl Into<DVec3>) -> Option<IVec3> {
        let (layout, point) = (self.stacked.layout(), point.into());
        let along = |axis: usize| layout.in_cells(axis, point[axis]);
        Some(DVec3::new(along(0)?, along(1)?, along(2)?).as_ivec3().min(self.size - 1))
    }
}

impl Numbered for Lattice3D {
    type Cell = IVec3;

    inline! {
        fn count(&self) -> u64 { self.area() }
        fn number_of(&self, cell: IVec3) -> Option<u64> { self.locate(cell).map(|cell| self.number_within(cell)) }
        fn number_within(&self, cell: IVec3) -> u64 { self.stacked.number_inside(self.flatten(cell)) }
        fn numbered(&self, number: u64) -> IVec3 { self.unflatten(self.stacked.cell(number)) }
        fn any_cell(&self, rng: &mut impl Random) -> IVec3 { self.random_cell(rng) }
    }
}

/// The width, height and depth, as in `80 × 24 × 10`.
impl fmt::Display for Lattice3D {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.stacked.fmt(f)
    }
}

stored!("Lattice3D" for Lattice3D { size, stacked, plane } if |it| *it == Self::of(it.stacked));
