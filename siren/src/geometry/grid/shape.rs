//! Where a grid lies in space. Any grid covers a [`Mesh`], which is the one geometry of fields, grids and meshes.

use std::fmt::Display;

use glam::{DVec2, IVec2};
use ordered_float::OrderedFloat;

use super::{DenseNumberGrid2D, Lattice};
use crate::base::error::{Error, Result};
use crate::base::store::stored;
use crate::compute::Vector;
use crate::compute::random::Random;
use crate::geometry::mesh::{Layout, Mesh, MeshField, Samples};

/// How a [`Lattice`] differs from square cells of side 1 that start at zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    pub(crate) is_hexagonal: bool,
    /// For a grid in three dimensions, how many planes its rows make up, one after another. Otherwise 0.
    pub(crate) planes: i32,
    /// The lowest corner and the size of the mesh that the grid was made on.
    bounds: Option<[[OrderedFloat<f64>; 3]; 2]>,
}

/// What [`Lattice`] and [`Lattice3D`](super::Lattice3D) have in common: cells that are numbered from 0.
#[allow(missing_docs, reason = "it cannot be named outside the crate")]
pub trait Numbered: Copy + Display + Send + Sync + 'static {
    type Cell: Vector + Display;

    fn count(&self) -> u64;
    /// The number of a cell, or `None` beyond a wall.
    fn number_of(&self, cell: Self::Cell) -> Option<u64>;
    fn number_within(&self, cell: Self::Cell) -> u64;
    fn numbered(&self, number: u64) -> Self::Cell;
    fn any_cell(&self, rng: &mut impl Random) -> Self::Cell;
}

impl Numbered for Lattice {
    type Cell = IVec2;

    inline! {
        fn count(&self) -> u64 { self.area() }
        fn number_of(&self, cell: IVec2) -> Option<u64> { self.number(cell) }
        fn number_within(&self, cell: IVec2) -> u64 { self.number_inside(cell) }
        fn numbered(&self, number: u64) -> IVec2 { self.cell(number) }
        fn any_cell(&self, rng: &mut impl Random) -> IVec2 { self.random_cell(rng) }
    }
}

impl Lattice {
    /// The cells of a mesh, as a grid. Use it to give a grid an origin and a spacing, such as those of a map.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let map = Lattice::on(Mesh::new([40, 30], [4000.0, 3000.0])?.with_origin([5e5, 4.2e6])?)?;
    /// let mut height = DenseNumberGrid2D::like(&map, 0.0)?;
    /// let summit = map.cell_at(DVec2::new(500_250.0, 4_200_120.0)).unwrap();
    /// height[summit] = 812.0;
    /// assert_eq!((summit, map.center(summit)), (IVec2::new(2, 1), DVec2::new(500_250.0, 4_200_150.0)));
    /// assert_eq!(height.to_field().at(map.center(summit)), 812.0);
    /// assert_eq!(height.to_field().to_grid()?, height);
    /// assert_eq!(map.mesh().origin(), [5e5, 4.2e6]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the mesh is periodic along one axis only, or a side has over 10⁹ cells.
    pub fn on(mesh: Mesh<2>) -> Result<Self> {
        Self::new(mesh.0.cells[0], mesh.0.cells[1], mesh.0.periodic[0])?.placed(&mesh.0)
    }

    pub(super) fn placed(mut self, layout: &Layout) -> Result<Self> {
        if layout.periodic[..layout.dimensions].contains(&!self.is_torus()) {
            return Err(Error::usage(format!("a grid is a torus or has walls all round, so it cannot be {layout}")));
        }
        let is_plain = (layout.origin, layout.size) == (self.layout().origin, self.layout().size);
        self.shape.bounds = (!is_plain).then(|| [layout.origin, layout.size].map(|all| all.map(OrderedFloat)));
        Ok(self)
    }

    /// The mesh of the grid's cells, in two dimensions or three.
    pub(crate) fn layout(&self) -> Layout {
        let (planes, IVec2 { x, y }) = (self.shape.planes.max(1), self.size());
        let (dimensions, cells) =
            (if self.shape.planes > 0 { 3 } else { 2 }, [x, y / planes, planes].map(|side| side as usize));
        let mut size = cells.map(|side| side as f64);
        size[1] *= if self.shape.is_hexagonal { super::hexagons::ROW } else { 1.0 };
        let [origin, size] = self.shape.bounds.map_or([[0.0; 3], size], |bounds| bounds.map(|all| all.map(|x| x.0)));
        Layout { dimensions, cells, origin, size, periodic: [0, 1, 2].map(|axis| axis < dimensions && self.is_torus()) }
    }

    /// The mesh that the grid covers. Unless it was made [`on`](Self::on) one, its cells are 1 wide and start at zero.
    ///
    /// See [`on`](Self::on) for an example.
    pub fn mesh(&self) -> Mesh<2> {
        Mesh(self.layout())
    }

    /// The point at the middle of a cell.
    ///
    /// See [`on`](Self::on) for an example.
    pub fn center(&self, cell: IVec2) -> DVec2 {
        let (layout, shift) = (self.layout(), if self.shape.is_hexagonal && cell.y & 1 == 1 { 0.5 } else { 0.0 });
        let spacing = DVec2::new(layout.spacing(0), layout.spacing(1));
        DVec2::from_slice(&layout.origin) + (cell.as_dvec2() + DVec2::new(0.5 + shift, 0.5)) * spacing
    }

    /// The cell that holds a point: wrapped on a torus, and `None` beyond a wall.
    ///
    /// See [`on`](Self::on) for an example.
    pub fn cell_at(&self, point: impl Into<DVec2>) -> Option<IVec2> {
        let (layout, point) = (self.layout(), point.into());
        if self.shape.is_hexagonal {
            // The hexagons at a wall reach past the mesh.
            let spacing = DVec2::new(layout.spacing(0), layout.spacing(1));
            let (at, size) = ((point - DVec2::from_slice(&layout.origin)) / spacing, self.size().as_dvec2());
            let at = if self.is_torus() { at.rem_euclid(size) } else { at };
            return at.is_finite().then(|| self.locate(super::hexagons::nearest(at)))?;
        }
        let at = DVec2::new(layout.in_cells(0, point.x)?, layout.in_cells(1, point.y)?);
        Some(at.as_ivec2().min(self.size() - 1))
    }
}

impl Layout {
    /// How many cells a coordinate is from the low end of an axis: wrapped if that is periodic, and `None` beyond a wall.
    pub(super) fn in_cells(&self, axis: usize, x: f64) -> Option<f64> {
        let (at, count) = ((x - self.origin[axis]) / self.spacing(axis), self.cells[axis] as f64);
        Some(if self.periodic[axis] { at.rem_euclid(count) } else { at }).filter(|at| (0.0..=count).contains(at))
    }
}

impl<T: Copy + Into<f64>> DenseNumberGrid2D<T> {
    /// The values as a field on the grid's [mesh](Lattice::mesh), to interpolate, to draw or to give to a PDE.
    ///
    /// See [`Lattice::on`] for an example.
    pub fn to_field(&self) -> MeshField<2> {
        MeshField(self.to_samples())
    }

    pub(super) fn to_samples(&self) -> Samples {
        Samples { layout: self.layout(), values: self.values.iter().map(|&value| value.into()).collect() }
    }
}

impl MeshField<2> {
    /// The values as a grid [on](Lattice::on) the field's mesh.
    ///
    /// See [`Lattice::on`] for an example.
    ///
    /// # Errors
    /// As for `Lattice::on`.
    pub fn to_grid(&self) -> Result<DenseNumberGrid2D<f64>> {
        Ok(DenseNumberGrid2D { lattice: Lattice::on(self.mesh())?, values: self.values().to_vec().into() })
    }
}

stored!("Shape" for Shape { is_hexagonal, planes, bounds });
