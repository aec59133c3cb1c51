//! A cell grid's storage, and access to single cells.

use std::fmt;
use std::ops::{Deref, Range};

use glam::IVec2;

use super::bits::Planes;
use super::cell::{Cell, Columns, Kind, Store, fields, read};
use crate::agents::fields::Fields;
use crate::base::error::Result;
use crate::compute::{Resident, summaries};
use crate::geometry::grid::{Lattice, Side};

/// A cellular automaton: a grid with a `C` in every cell, all stepped at once by [`run_near`](Self::run_near).
///
/// A `bool` takes one bit, an enum as few as tell its variants apart, and a struct a lane for each
/// field. Its geometry is that of a [`Lattice`].
///
/// ```
/// # use siren::prelude::*;
/// #[kernel]
/// fn life(alive: bool, near: Around<bool>) -> bool {
///     let n = near.count(true);
///     n == 3 || (alive && n == 2)
/// }
///
/// #[component]
/// struct Life {
///     #[agents]
///     cells: CellGrid<bool>,
///     #[output(self.cells.count(|alive| alive))]
///     alive: usize,
/// }
///
/// impl Model for Life {
///     fn init(&mut self, _: &mut Context) -> Result {
///         self.cells = CellGrid::torus(5, 5, false)?;
///         self.cells.fill_with(|cell| cell.y == 2 && cell.x < 3);
///         Ok(())
///     }
///
///     fn step(&mut self, ctx: &mut Context) -> Result {
///         self.cells.run_near(Moore(1), life, (), ctx)
///     }
/// }
///
/// assert_eq!(Run::steps(9).solve(Life::default())?.last::<usize>("alive")?, 3);
/// # Ok::<(), Error>(())
/// ```
pub struct CellGrid<C: Cell> {
    pub(super) lattice: Lattice,
    /// The one value that stands for every cell beyond a wall.
    pub(super) outside: Store<C>,
    pub(super) now: Cells<C>,
    /// What a pass writes to.
    pub(super) next: Cells<C>,
}

/// The values of all cells: in `planes` for `bool`s and enums, and in `lanes` for other types.
pub(super) struct Cells<C: Cell> {
    pub(super) lanes: Resident<Store<C>>,
    pub(super) planes: Planes,
}

impl<C: Cell> Cells<C> {
    fn new(lattice: &Lattice, fill: &Store<C>) -> Self {
        let (mut cells, fill) = (Self::default(), Columns::<C>::slices(fill));
        if CellGrid::<C>::BITS {
            cells.planes = Planes::new(lattice, C::Kind::STATES, C::Kind::state(&read(fill, 0)));
        } else {
            Columns::<C>::repeat(fill, lattice.area() as usize, &mut cells.lanes);
        }
        cells
    }
}

impl<C: Cell> Default for Cells<C> {
    fn default() -> Self {
        Self { lanes: Default::default(), planes: Planes::default() }
    }
}

impl<C: Cell> CellGrid<C> {
    pub(super) const BITS: bool = C::Kind::STATES > 0;

    /// A grid whose opposite edges are joined, with `fill` in every cell.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let fire = CellGrid::torus(8, 5, false)?;
    /// assert_eq!(fire.get(IVec2::new(-1, 0)), Some(false));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless both sides are from 1 to 10⁹, and it fits in memory.
    pub fn torus(width: impl Side, height: impl Side, fill: C) -> Result<Self> {
        Self::like(&Lattice::new(width, height, true)?, fill)
    }

    /// A grid with walls, with `fill` in every cell. That is also what [`Around::at`](crate::Around::at) finds beyond a
    /// wall.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let fire = CellGrid::bounded(8, 5, false)?;
    /// assert_eq!((fire.get(IVec2::ZERO), fire.get(IVec2::new(-1, 0))), (Some(false), None));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`torus`](Self::torus).
    pub fn bounded(width: impl Side, height: impl Side, fill: C) -> Result<Self> {
        Self::like(&Lattice::new(width, height, false)?, fill)
    }

    /// A grid with the size and edges of any other, with `fill` in every cell.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let fuel = DenseNumberGrid2D::bounded(8, 5, 1.0)?;
    /// let fire = CellGrid::like(&fuel, false)?;
    /// assert_eq!(fire.size(), IVec2::new(8, 5));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If it does not fit in memory.
    pub fn like(other: &Lattice, fill: C) -> Result<Self> {
        let bytes = if Self::BITS {
            Planes::bytes(other, C::Kind::STATES)
        } else {
            u128::from(other.area()) * size_of::<C>() as u128
        };
        crate::base::memory::check(2 * bytes, format_args!("a grid of {other}"))?;
        let mut outside = Store::<C>::default();
        fields(fill).push(&mut outside);
        Ok(Self { lattice: *other, now: Cells::new(other, &outside), next: Cells::new(other, &outside), outside })
    }

    /// A copy of a cell. Coordinates wrap on a torus.
    ///
    /// See [`set`](Self::set) for an example.
    ///
    /// # Panics
    /// If the cell is beyond a wall.
    #[inline]
    #[track_caller]
    pub fn at(&self, cell: IVec2) -> C {
        self.inside(self.expect(cell))
    }

    /// Like [`at`](Self::at), and `None` beyond a wall.
    ///
    /// See [`bounded`](Self::bounded) for an example.
    #[inline]
    pub fn get(&self, cell: IVec2) -> Option<C> {
        self.locate(cell).map(|cell| self.inside(cell))
    }

    /// Replaces a cell. Coordinates wrap on a torus.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut fire = CellGrid::bounded(3, 3, false)?;
    /// fire.set(IVec2::new(1, 2), true);
    /// assert!(fire.at(IVec2::new(1, 2)) && !fire.at(IVec2::ZERO));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Panics
    /// If the cell is beyond a wall.
    #[inline]
    #[track_caller]
    pub fn set(&mut self, cell: IVec2, value: C) {
        let cell = self.expect(cell);
        if Self::BITS {
            self.now.planes.set(cell, C::Kind::state(&value));
        } else {
            fields(value)
                .put(&mut Columns::<C>::slices_mut(&mut self.now.lanes), self.lattice.number_inside(cell) as usize);
        }
    }

    #[inline]
    fn inside(&self, cell: IVec2) -> C {
        if Self::BITS {
            C::Kind::in_state(self.now.planes.get(cell))
        } else {
            read(Columns::<C>::slices(&self.now.lanes), self.number_inside(cell) as usize)
        }
    }

    /// Gives each cell the value that `make` returns for it, row by row and on this thread.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let mut fire = CellGrid::bounded(8, 5, false)?;
    /// fire.fill_with(|cell| cell.x == 0);
    /// assert_eq!(fire.count(|burning| burning), 5);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn fill_with(&mut self, mut make: impl FnMut(IVec2) -> C) {
        self.lattice.cells().for_each(|cell| self.set(cell, make(cell)));
    }

    /// Every cell with a copy of its value, row by row.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut fire = CellGrid::bounded(3, 3, false)?;
    /// fire.set(IVec2::new(1, 2), true);
    /// assert_eq!(fire.iter().find(|&(_, burning)| burning), Some((IVec2::new(1, 2), true)));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn iter(&self) -> impl Iterator<Item = (IVec2, C)> {
        self.cells().map(|cell| (cell, self.inside(cell)))
    }

    /// How many cells pass `test`. On a grid of `bool`s or an enum, `test` is called once for each possible value.
    ///
    /// See [`fill_with`](Self::fill_with) for an example.
    pub fn count(&self, test: impl Fn(C) -> bool + Sync) -> usize {
        if !Self::BITS {
            return self.sum(test) as usize;
        }
        let states = (0..C::Kind::STATES).map(|state| state as u8);
        states.filter(|&state| test(C::Kind::in_state(state))).map(|state| self.now.planes.count(state)).sum()
    }

    summaries!(C);

    pub(super) fn len(&self) -> usize {
        self.area() as usize
    }

    pub(super) fn items(&self, numbers: Range<usize>) -> impl Iterator<Item = C> {
        let mut next = if numbers.is_empty() { IVec2::ZERO } else { self.cell(numbers.start as u64) };
        numbers.map(move |_| {
            let cell = next;
            next = if cell.x + 1 == self.size().x { IVec2::new(0, cell.y + 1) } else { cell + IVec2::X };
            self.inside(cell)
        })
    }

    /// Appends the cells of row `y` in `columns` to the lanes `to`.
    pub(super) fn append(&self, y: i32, columns: Range<i32>, to: &mut Store<C>) {
        if Self::BITS {
            columns.for_each(|x| fields(self.inside(IVec2::new(x, y))).push(to));
        } else {
            let first = self.number_inside(IVec2::new(columns.start, y)) as usize;
            Columns::<C>::append(
                Columns::<C>::part(Columns::<C>::slices(&self.now.lanes), first..first + columns.len()),
                to,
            );
        }
    }
}

/// A grid with no cells, which stands in until `init` makes the real one.
impl<C: Cell> Default for CellGrid<C> {
    fn default() -> Self {
        Self { lattice: Lattice::default(), outside: Default::default(), now: Cells::default(), next: Cells::default() }
    }
}

impl<C: Cell> Clone for CellGrid<C> {
    fn clone(&self) -> Self {
        let cells = || Cells { lanes: self.now.lanes.clone(), planes: self.now.planes.clone() };
        Self { lattice: self.lattice, outside: self.outside.clone(), now: cells(), next: cells() }
    }
}

impl<C: Cell> Deref for CellGrid<C> {
    type Target = Lattice;

    #[inline]
    fn deref(&self) -> &Lattice {
        &self.lattice
    }
}

impl<C: Cell> fmt::Debug for CellGrid<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CellGrid").field("lattice", &self.lattice).finish_non_exhaustive()
    }
}
