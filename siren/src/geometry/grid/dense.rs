//! A value in every cell.

use std::ops::{Deref, Index, IndexMut, Range};

use glam::IVec2;

use super::{Lattice, Side};
use crate::base::error::Result;
use crate::base::store::{Stored, stored};
use crate::compute::{Resident, summaries};

/// About how many cells are worth a job of their own.
const JOB: usize = 1 << 15;

/// A value of any type in every cell of a grid: terrain, a resource or a trail.
///
/// Index it by cell. An index wraps on a torus, and panics beyond a wall. Kernels see it as a [`Layer`](crate::Layer),
/// and its geometry is that of a [`Lattice`].
///
/// ```
/// # use siren::prelude::*;
/// let mut sugar = DenseNumberGrid2D::torus(50, 50, 0.0_f64)?;
/// sugar[IVec2::new(25, 25)] = 100.0;
/// sugar.diffuse(0.1)?;
/// assert_eq!((sugar[IVec2::new(25, 26)], sugar.sum(|&x| x)), (10.0, 100.0));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct DenseNumberGrid2D<T> {
    pub(crate) lattice: Lattice,
    pub(crate) values: Resident<Vec<T>>,
}

impl<T: Clone> DenseNumberGrid2D<T> {
    /// A grid whose opposite edges are joined, with `fill` in every cell.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let grass = DenseNumberGrid2D::torus(8, 5, 1.0)?;
    /// assert_eq!(grass[IVec2::new(-1, 0)], 1.0);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless both sides are from 1 to 10⁹, and it fits in memory.
    pub fn torus(width: impl Side, height: impl Side, fill: T) -> Result<Self> {
        Self::like(&Lattice::new(width, height, true)?, fill)
    }

    /// A grid with walls, with `fill` in every cell.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let grass = DenseNumberGrid2D::bounded(8, 5, 1.0)?;
    /// assert_eq!((grass.get(IVec2::ZERO), grass.get(IVec2::new(-1, 0))), (Some(&1.0), None));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`torus`](Self::torus).
    pub fn bounded(width: impl Side, height: impl Side, fill: T) -> Result<Self> {
        Self::like(&Lattice::new(width, height, false)?, fill)
    }

    /// A grid with the size and edges of any other, with `fill` in every cell.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let meadow = DenseGrid2D::torus(8, 5)?;
    /// let grass = DenseNumberGrid2D::like(&meadow, 1.0)?;
    /// assert_eq!(grass.size(), IVec2::new(8, 5));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If it does not fit in memory.
    pub fn like(other: &Lattice, fill: T) -> Result<Self> {
        let lattice = other.check_memory(8 * size_of::<T>())?;
        Ok(Self { lattice, values: vec![fill; lattice.area() as usize].into() })
    }
}

impl<T> DenseNumberGrid2D<T> {
    /// The value of a cell, or `None` beyond a wall.
    ///
    /// See [`bounded`](Self::bounded) for an example.
    #[inline]
    pub fn get(&self, cell: IVec2) -> Option<&T> {
        self.values.get(self.number(cell)? as usize)
    }

    /// The value of a cell to change, or `None` beyond a wall.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut grass = DenseNumberGrid2D::bounded(3, 2, 1.0)?;
    /// if let Some(height) = grass.get_mut(IVec2::ONE) {
    ///     *height = 0.0;
    /// }
    /// assert_eq!(grass[IVec2::ONE], 0.0);
    /// # Ok::<(), Error>(())
    /// ```
    #[inline]
    pub fn get_mut(&mut self, cell: IVec2) -> Option<&mut T> {
        self.values.get_mut(self.lattice.number(cell)? as usize)
    }

    /// Every value, row by row.
    ///
    /// See [`fill_with`](Self::fill_with) for an example.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// Every value, row by row, to change.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let mut grass = DenseNumberGrid2D::bounded(2, 2, 0)?;
    /// grass.values_mut().copy_from_slice(&[1, 2, 3, 4]);
    /// assert_eq!(grass[IVec2::new(0, 1)], 3);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.values
    }

    /// Every cell with its value, row by row.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut grass = DenseNumberGrid2D::bounded(3, 2, 1.0)?;
    /// grass[IVec2::new(2, 1)] = 0.0;
    /// assert_eq!(grass.iter().find(|&(_, &height)| height == 0.0), Some((IVec2::new(2, 1), &0.0)));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn iter(&self) -> impl Iterator<Item = (IVec2, &T)> {
        self.cells().zip(self.values())
    }

    /// Gives each cell the value that `make` returns for it, row by row and on this thread.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let mut altitude = DenseNumberGrid2D::bounded(2, 2, 0)?;
    /// altitude.fill_with(|cell| 100 * cell.y);
    /// assert_eq!(altitude.values(), [0, 0, 100, 100]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn fill_with(&mut self, mut make: impl FnMut(IVec2) -> T) {
        self.lattice.cells().zip(self.values.iter_mut()).for_each(|(cell, value)| *value = make(cell));
    }

    /// A grid like this one, with each value converted.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let depth = DenseNumberGrid2D::bounded(8, 5, 0.3)?;
    /// let is_wet = depth.map(|&depth| depth > 0.0);
    /// assert!(is_wet[IVec2::ZERO]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn map<U>(&self, convert: impl FnMut(&T) -> U) -> DenseNumberGrid2D<U> {
        DenseNumberGrid2D { lattice: self.lattice, values: self.values.iter().map(convert).collect::<Vec<_>>().into() }
    }

    /// How many cells a job takes, in whole rows.
    pub(crate) fn band(&self) -> usize {
        JOB.next_multiple_of(self.width().max(1))
    }

    fn len(&self) -> usize {
        self.values.len()
    }

    fn items(&self, range: Range<usize>) -> impl Iterator<Item = &T> {
        self.values[range].iter()
    }
}

impl<T: Send + Sync> DenseNumberGrid2D<T> {
    /// Changes every cell, on threads. `rule` gets the cell and its value.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let mut grass = DenseNumberGrid2D::bounded(8, 5, 1.0)?;
    /// grass.update(|_, height| *height += 0.5);
    /// assert_eq!(grass[IVec2::ZERO], 1.5);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn update(&mut self, rule: impl Fn(IVec2, &mut T) + Sync) {
        let (width, band) = (self.width().max(1), self.band());
        let job = |(k, values): (usize, &mut [T])| {
            for (y, row) in (k * band / width..).zip(values.chunks_exact_mut(width)) {
                row.iter_mut().enumerate().for_each(|(x, value)| rule(IVec2::new(x as i32, y as i32), value));
            }
        };
        crate::compute::parallel::for_each(self.values.chunks_mut(band).enumerate(), job);
    }

    /// How many values pass `test`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut grass = DenseNumberGrid2D::bounded(3, 2, 1.0)?;
    /// grass[IVec2::ZERO] = 0.0;
    /// assert_eq!(grass.count(|&height| height == 0.0), 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn count(&self, test: impl Fn(&T) -> bool + Sync) -> usize {
        self.sum(test) as usize
    }

    summaries!(&T);
}

/// A grid with no cells, which stands in until `init` makes the real one.
impl<T> Default for DenseNumberGrid2D<T> {
    fn default() -> Self {
        Self { lattice: Lattice::default(), values: Resident::default() }
    }
}

impl<T> Deref for DenseNumberGrid2D<T> {
    type Target = Lattice;

    #[inline]
    fn deref(&self) -> &Lattice {
        &self.lattice
    }
}

impl<T> Index<IVec2> for DenseNumberGrid2D<T> {
    type Output = T;

    #[inline]
    fn index(&self, cell: IVec2) -> &T {
        &self.values[self.number_inside(self.expect(cell)) as usize]
    }
}

impl<T> IndexMut<IVec2> for DenseNumberGrid2D<T> {
    #[inline]
    fn index_mut(&mut self, cell: IVec2) -> &mut T {
        &mut self.values[self.lattice.number_inside(self.lattice.expect(cell)) as usize]
    }
}

stored!("DenseNumberGrid2D" [T: Stored] for DenseNumberGrid2D<T>: T { lattice, values } if |it| it.values.len() as u64 == it.lattice.area());
