//! A cell's neighbours, one cell at a time.

use std::ops::Range;

use glam::{IVec2, IVec3};

use super::cell::{Cell, Kind, Record, read};
use super::stencil::Stencil;
use crate::agents::Slices;
use crate::compute::Packed;

/// The cells around a cell, as they were before the pass. Loop over them with `for`.
///
/// Cells beyond a wall are left out. The neighbours come row by row, except that `bool`s and enums come sorted by
/// value, which lets any loop over those run on packed bits.
///
/// ```
/// # use siren::prelude::*;
/// #[kernel]
/// fn prefetch(temperature: f32, near: Around<f32>) -> f32 {
///     let mut inflow = 0.0;
///     for other in near {
///         inflow += other - temperature;
///     }
///     temperature + 0.1 * inflow
/// }
/// ```
pub struct Around<'a, C: Cell> {
    pub(super) stencil: &'a Stencil,
    pub(super) tile: Slices<'a, Record<C>>,
    /// The cell's place in the tile, and in the grid.
    pub(super) at: usize,
    pub(super) cell: IVec2,
    pub(super) plane: i32,
    /// The neighbours' rows, from [`Stencil::list_rows`].
    pub(super) rows: &'a [(i32, Range<i32>)],
}

impl<C: Cell> Copy for Around<'_, C> {}

impl<C: Cell> Clone for Around<'_, C> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<'a, C: Cell> Around<'a, C> {
    /// How many neighbours equal `value`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut fire = CellGrid::bounded(3, 3, false)?;
    /// fire.update_near(Moore(1), ctx, |burning, near, _| *burning = 2 * near.count(true) > near.degree())?;
    /// # Ok(()) }
    /// ```
    #[inline]
    pub fn count(self, value: C) -> u32
    where
        C: Packed + PartialEq,
    {
        self.scan().filter(|&other| other == value).count() as u32
    }

    /// How many neighbours there are, which is fewer beside a wall.
    ///
    /// See [`count`](Self::count) for an example.
    #[inline]
    pub fn degree(self) -> u32 {
        self.scan().count() as u32
    }

    /// The cell `dx` columns and `dy` rows away. Beyond a wall, this is the value that the grid was first filled with.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut fire = CellGrid::bounded(3, 3, false)?;
    /// // The wind carries the fire one column along.
    /// fire.update_near(Moore(1), ctx, |burning, near, _| *burning = near.at(-1, 0))?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Panics
    /// If `dx` or `dy` is larger than the radius of the pass.
    #[inline]
    #[track_caller]
    pub fn at(self, dx: i32, dy: i32) -> C {
        read(self.tile, self.stencil.shift(self.at, self.stencil.reduce(IVec2::new(dx, dy))))
    }

    /// The column and row of the cell in the middle, such as for indexing a [`Layer`](crate::Layer).
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut fire = CellGrid::bounded(3, 3, false)?;
    /// let fuel = DenseNumberGrid2D::like(&fire, 1.0)?;
    /// fire.update_near(Moore(1), ctx, |burning, near, _| *burning &= fuel[near.cell()] > 0.0)?;
    /// # Ok(()) }
    /// ```
    #[inline]
    pub fn cell(self) -> IVec2 {
        self.cell
    }

    /// [`at`](Self::at) on a [`CellGrid3D`](crate::CellGrid3D), where `at` itself stays in the cell's own plane.
    ///
    /// See [`CellGrid3D`](crate::CellGrid3D) for an example.
    ///
    /// # Panics
    /// If an offset is larger than the radius of the pass.
    #[inline]
    #[track_caller]
    pub fn at_3d(self, dx: i32, dy: i32, dz: i32) -> C {
        read(self.tile, self.stencil.shift(self.at, self.stencil.reduce_3d(IVec3::new(dx, dy, dz))))
    }

    /// The [`cell`](Self::cell) with its plane, on a [`CellGrid3D`](crate::CellGrid3D).
    ///
    /// See [`CellGrid3D`](crate::CellGrid3D) for an example.
    #[inline]
    pub fn cell_3d(self) -> IVec3 {
        self.cell.extend(self.plane)
    }

    /// The neighbours, for use with iterator methods in a closure pass.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// let mut height = CellGrid::torus(8, 5, 0.0_f32)?;
    /// height.update_near(Moore(1), ctx, |height, near, _| *height = near.iter().sum::<f32>() / 8.0)?;
    /// # Ok(()) }
    /// ```
    #[inline]
    pub fn iter(self) -> AroundIter<'a, C> {
        AroundIter { scan: self.scan(), states: 0..C::Kind::STATES, left: 0 }
    }

    #[inline]
    fn scan(self) -> Scan<'a, C> {
        Scan { near: self, rows: self.rows, dy: 0, columns: 0..0 }
    }
}

impl<'a, C: Cell> IntoIterator for Around<'a, C> {
    type Item = C;
    type IntoIter = AroundIter<'a, C>;

    #[inline]
    fn into_iter(self) -> AroundIter<'a, C> {
        self.iter()
    }
}

/// The neighbours, row by row.
struct Scan<'a, C: Cell> {
    near: Around<'a, C>,
    rows: &'a [(i32, Range<i32>)],
    dy: i32,
    columns: Range<i32>,
}

impl<C: Cell> Iterator for Scan<'_, C> {
    type Item = C;

    #[inline]
    fn next(&mut self) -> Option<C> {
        let Around { stencil, tile, at, cell, .. } = self.near;
        loop {
            for offset in self.columns.by_ref().map(|dx| IVec2::new(dx, self.dy)) {
                if offset != IVec2::ZERO && stencil.lattice.contains(IVec2::new(cell.x + offset.x, 0)) {
                    return Some(read(tile, stencil.shift(at, offset)));
                }
            }
            (self.dy, self.columns) = self.rows.split_off_first()?.clone();
        }
    }
}

/// The iterator of [`Around`].
pub struct AroundIter<'a, C: Cell> {
    scan: Scan<'a, C>,
    /// The states still to be yielded, and how many more neighbours have the current state.
    states: Range<usize>,
    left: usize,
}

impl<C: Cell> Iterator for AroundIter<'_, C> {
    type Item = C;

    #[inline]
    fn next(&mut self) -> Option<C> {
        if C::Kind::STATES == 0 {
            return self.scan.next();
        }
        while self.left == 0 {
            let state = self.states.next()? as u8;
            self.left = self.scan.near.scan().filter(|other| C::Kind::state(other) == state).count();
        }
        self.left -= 1;
        Some(C::Kind::in_state((self.states.start - 1) as u8))
    }
}

debug_by_name!([C: Cell] Around<'_, C>);
debug_by_name!([C: Cell] AroundIter<'_, C>);
