//! A cell grid in three dimensions: a [`CellGrid`] whose planes are stacked.

use std::fmt;
use std::ops::{Deref, Range};

use glam::IVec3;

use super::cell::{Cell, Record};
use super::{Around, CellGrid, CellKernel};
use crate::agents::context::Context;
use crate::agents::{AgentSet, Agents, Given, Lane};
use crate::base::error::Result;
use crate::base::store::stored;
use crate::compute::random::Draws;
use crate::compute::summaries;
use crate::data::value::{AgentId, ById, Digest, Digestible, Selection};
use crate::geometry::grid::{Lattice3D, Reach, Side};

/// A [`CellGrid`] in three dimensions, with the same methods and the same kernels. A cell is an `IVec3`.
///
/// ```
/// # use siren::prelude::*;
/// #[kernel]
/// fn grow(is_filled: bool, near: Around<bool>) -> bool {
///     is_filled || near.at_3d(0, 0, -1) || (near.count(true) > 0 && near.cell_3d().z == 0)
/// }
///
/// #[component]
/// struct Reef {
///     #[agents]
///     sites: CellGrid3D<bool>,
///     #[output(self.sites.count(|is_filled| is_filled))]
///     coral: usize,
/// }
///
/// impl Model for Reef {
///     fn init(&mut self, _: &mut Context) -> Result {
///         self.sites = CellGrid3D::bounded(9, 9, 9, false)?;
///         self.sites.set(IVec3::new(4, 4, 0), true);
///         Ok(())
///     }
///
///     fn step(&mut self, ctx: &mut Context) -> Result {
///         self.sites.run_near(VonNeumann(1), grow, (), ctx)
///     }
/// }
///
/// assert_eq!(Run::steps(1).solve(Reef::default())?.last::<usize>("coral")?, 6);
/// # Ok::<(), Error>(())
/// ```
pub struct CellGrid3D<C: Cell> {
    lattice: Lattice3D,
    stacked: CellGrid<C>,
}

impl<C: Cell> CellGrid3D<C> {
    /// A grid whose opposite faces are joined, with `fill` in every cell.
    ///
    /// # Errors
    /// As for [`Lattice3D::torus`], or if it does not fit in memory.
    pub fn torus(width: impl Side, height: impl Side, depth: impl Side, fill: C) -> Result<Self> {
        Self::like(&Lattice3D::torus(width, height, depth)?, fill)
    }

    /// A grid with walls, with `fill` in every cell and beyond the walls.
    ///
    /// # Errors
    /// As for [`torus`](Self::torus).
    pub fn bounded(width: impl Side, height: impl Side, depth: impl Side, fill: C) -> Result<Self> {
        Self::like(&Lattice3D::bounded(width, height, depth)?, fill)
    }

    /// A grid with the geometry of any other, with `fill` in every cell.
    ///
    /// # Errors
    /// If it does not fit in memory.
    pub fn like(other: &Lattice3D, fill: C) -> Result<Self> {
        Ok(Self { lattice: *other, stacked: CellGrid::like(&other.stacked, fill)? })
    }

    /// A copy of a cell. Coordinates wrap on a torus.
    ///
    /// # Panics
    /// If the cell is beyond a wall.
    #[inline]
    #[track_caller]
    pub fn at(&self, cell: IVec3) -> C {
        self.stacked.at(self.expect(cell))
    }

    /// Like [`at`](Self::at), and `None` beyond a wall.
    #[inline]
    pub fn get(&self, cell: IVec3) -> Option<C> {
        self.locate(cell).map(|cell| self.at(cell))
    }

    /// Replaces a cell. Coordinates wrap on a torus.
    ///
    /// # Panics
    /// If the cell is beyond a wall.
    #[inline]
    #[track_caller]
    pub fn set(&mut self, cell: IVec3, value: C) {
        self.stacked.set(self.lattice.expect(cell), value);
    }

    /// Gives each cell the value that `make` returns for it, in order and on this thread.
    pub fn fill_with(&mut self, mut make: impl FnMut(IVec3) -> C) {
        self.stacked.fill_with(|cell| make(self.lattice.unflatten(cell)));
    }

    /// Every cell with a copy of its value, with `x` changing fastest and `z` slowest.
    pub fn iter(&self) -> impl Iterator<Item = (IVec3, C)> {
        self.cells().zip(self.items(0..self.len()))
    }

    /// How many cells pass `test`.
    pub fn count(&self, test: impl Fn(C) -> bool + Sync) -> usize {
        self.stacked.count(test)
    }

    summaries!(C);

    fn len(&self) -> usize {
        self.stacked.len()
    }

    fn items(&self, numbers: Range<usize>) -> impl Iterator<Item = C> {
        self.stacked.items(numbers)
    }

    /// As [`CellGrid::run_near`].
    ///
    /// # Errors
    /// If `reach` is more than 1,000 cells, or a deposit fails.
    pub fn run_near<K: CellKernel<C>>(
        &mut self,
        reach: Reach,
        kernel: K,
        given: Given<'_, K::Parameters, Record<C>>,
        ctx: &mut Context,
    ) -> Result {
        self.stacked.run_near(reach, kernel, given, ctx)
    }

    /// As [`CellGrid::update`].
    ///
    /// # Errors
    /// If the grid has not been made.
    pub fn update(&mut self, ctx: &mut Context, rule: impl Fn(&mut C, &mut Draws) + Sync) -> Result {
        self.stacked.update(ctx, rule)
    }

    /// As [`CellGrid::update_near`].
    ///
    /// # Errors
    /// If `reach` is more than 1,000 cells.
    pub fn update_near(
        &mut self,
        reach: Reach,
        ctx: &mut Context,
        rule: impl Fn(&mut C, Around<'_, C>, &mut Draws) + Sync,
    ) -> Result {
        self.stacked.update_near(reach, ctx, rule)
    }
}

/// A grid with no cells, which stands in until `init` makes the real one.
impl<C: Cell> Default for CellGrid3D<C> {
    fn default() -> Self {
        Self { lattice: Lattice3D::default(), stacked: CellGrid::default() }
    }
}

impl<C: Cell> Clone for CellGrid3D<C> {
    fn clone(&self) -> Self {
        Self { lattice: self.lattice, stacked: self.stacked.clone() }
    }
}

impl<C: Cell> Deref for CellGrid3D<C> {
    type Target = Lattice3D;

    #[inline]
    fn deref(&self) -> &Lattice3D {
        &self.lattice
    }
}

impl<C: Cell> fmt::Debug for CellGrid3D<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CellGrid3D").field("lattice", &self.lattice).finish_non_exhaustive()
    }
}

impl<C: Cell> Agents for CellGrid3D<C> {
    type Agent = Record<C>;

    fn as_set(&self) -> &dyn AgentSet {
        &self.stacked
    }

    fn as_set_mut(&mut self) -> &mut dyn AgentSet {
        &mut self.stacked
    }

    fn id_list(&self) -> Vec<AgentId> {
        self.stacked.id_list()
    }

    fn lane<const N: usize>(&self, selection: Option<&Selection>) -> ById<<Record<C> as Lane<N>>::Item>
    where
        Record<C>: Lane<N>,
    {
        self.stacked.lane::<N>(selection)
    }

    fn set_lane<const N: usize>(&mut self, values: ById<<Record<C> as Lane<N>>::Item>) -> Result
    where
        Record<C>: Lane<N>,
    {
        self.stacked.set_lane::<N>(values)
    }
}

impl<C: Cell> Digestible for CellGrid3D<C> {
    fn digest(&self, digest: &mut Digest) {
        self.stacked.digest(digest);
    }
}

stored!("CellGrid3D" [C: Cell] for CellGrid3D<C>: CellGrid<C> { lattice, stacked } if |it| it.lattice.stacked == *it.stacked);
