//! Values in a few cells of a grid that may be huge.

use std::ops::Deref;

use glam::IVec2;
use rustc_hash::FxHashMap;

use super::{Lattice, Side};
use crate::base::error::Result;
use crate::base::store::{Stored, stored};

/// Values of any type in some cells of a grid. Its memory follows its contents, not its size.
///
/// Cells wrap on a torus, and its geometry is that of a [`Lattice`].
///
/// ```
/// # use siren::prelude::*;
/// let mut nests = SparseNumberGrid2D::torus(1_000_000_000, 1_000_000_000)?;
/// *nests.get_or_insert(IVec2::new(-1, 0), 0)? += 3;
/// assert_eq!(nests.get(IVec2::new(999_999_999, 0)), Some(&3));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct SparseNumberGrid2D<T> {
    lattice: Lattice,
    values: FxHashMap<u64, T>,
}

impl<T> SparseNumberGrid2D<T> {
    /// An empty grid whose opposite edges are joined.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let mut nests = SparseNumberGrid2D::torus(100, 100)?;
    /// nests.insert(IVec2::new(100, 0), 3)?;
    /// assert_eq!(nests.get(IVec2::ZERO), Some(&3));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless both sides are from 1 to 10⁹.
    pub fn torus(width: impl Side, height: impl Side) -> Result<Self> {
        Ok(Self::like(&Lattice::new(width, height, true)?))
    }

    /// An empty grid with walls.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let mut nests = SparseNumberGrid2D::bounded(100, 100)?;
    /// assert!(nests.insert(IVec2::new(100, 0), 3).is_err());
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless both sides are from 1 to 10⁹.
    pub fn bounded(width: impl Side, height: impl Side) -> Result<Self> {
        Ok(Self::like(&Lattice::new(width, height, false)?))
    }

    /// An empty grid with the size and edges of any other.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let marsh = DenseGrid2D::torus(8, 5)?;
    /// let nests = SparseNumberGrid2D::<u32>::like(&marsh);
    /// assert!(nests.is_empty() && nests.size() == marsh.size());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn like(other: &Lattice) -> Self {
        Self { lattice: *other, values: FxHashMap::default() }
    }

    /// How many cells have a value.
    ///
    /// See [`insert`](Self::insert) for an example.
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// Whether no cell has a value.
    ///
    /// See [`like`](Self::like) for an example.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// The value of a cell, if it has one.
    ///
    /// See [`insert`](Self::insert) for an example.
    pub fn get(&self, cell: IVec2) -> Option<&T> {
        self.values.get(&self.number(cell)?)
    }

    /// The value of a cell to change, if it has one.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut nests = SparseNumberGrid2D::bounded(100, 100)?;
    /// nests.insert(IVec2::ZERO, 3)?;
    /// if let Some(eggs) = nests.get_mut(IVec2::ZERO) {
    ///     *eggs -= 1;
    /// }
    /// assert_eq!(nests.get(IVec2::ZERO), Some(&2));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn get_mut(&mut self, cell: IVec2) -> Option<&mut T> {
        self.values.get_mut(&self.lattice.number(cell)?)
    }

    /// The value of a cell to change, which is `start` if it had none.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut nests = SparseNumberGrid2D::bounded(100, 100)?;
    /// *nests.get_or_insert(IVec2::ZERO, 0)? += 1;
    /// *nests.get_or_insert(IVec2::ZERO, 0)? += 1;
    /// assert_eq!(nests.get(IVec2::ZERO), Some(&2));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the cell is beyond a wall.
    pub fn get_or_insert(&mut self, cell: IVec2, start: T) -> Result<&mut T> {
        let number = self.number(cell).ok_or_else(|| self.outside(cell))?;
        Ok(self.values.entry(number).or_insert(start))
    }

    /// Gives a cell a value, and returns the one that it had.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut nests = SparseNumberGrid2D::bounded(100, 100)?;
    /// assert_eq!(nests.insert(IVec2::ZERO, 3)?, None);
    /// assert_eq!(nests.insert(IVec2::ZERO, 4)?, Some(3));
    /// assert_eq!((nests.get(IVec2::ZERO), nests.len()), (Some(&4), 1));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the cell is beyond a wall.
    pub fn insert(&mut self, cell: IVec2, value: T) -> Result<Option<T>> {
        let number = self.number(cell).ok_or_else(|| self.outside(cell))?;
        Ok(self.values.insert(number, value))
    }

    /// Removes the value of a cell and returns it, if there is one.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut nests = SparseNumberGrid2D::bounded(100, 100)?;
    /// nests.insert(IVec2::ZERO, 3)?;
    /// assert_eq!(nests.remove(IVec2::ZERO), Some(3));
    /// assert!(nests.is_empty());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn remove(&mut self, cell: IVec2) -> Option<T> {
        self.values.remove(&self.lattice.number(cell)?)
    }

    /// Lets `keep` change each value, row by row, and removes those for which it returns false.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut nests = SparseNumberGrid2D::bounded(100, 100)?;
    /// nests.insert(IVec2::ZERO, 1)?;
    /// nests.insert(IVec2::ONE, 3)?;
    /// nests.retain(|_, eggs| { *eggs -= 1; *eggs > 0 });
    /// assert_eq!(nests.iter().collect::<Vec<_>>(), [(IVec2::ONE, &2)]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn retain(&mut self, mut keep: impl FnMut(IVec2, &mut T) -> bool) {
        let mut entries: Vec<_> = self.values.drain().collect();
        entries.sort_unstable_by_key(|entry| entry.0);
        entries.retain_mut(|(number, value)| keep(self.lattice.cell(*number), value));
        self.values = entries.into_iter().collect();
    }

    /// Each cell that has a value, with that value, row by row.
    ///
    /// See [`retain`](Self::retain) for an example.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (IVec2, &T)> {
        let mut entries: Vec<_> = self.values.iter().collect();
        entries.sort_unstable_by_key(|entry| entry.0);
        entries.into_iter().map(|(&number, value)| (self.cell(number), value))
    }
}

/// A grid with no cells, which stands in until `init` makes the real one.
impl<T> Default for SparseNumberGrid2D<T> {
    fn default() -> Self {
        Self::like(&Lattice::default())
    }
}

impl<T> Deref for SparseNumberGrid2D<T> {
    type Target = Lattice;

    fn deref(&self) -> &Lattice {
        &self.lattice
    }
}

stored!("SparseNumberGrid2D" [T: Stored] for SparseNumberGrid2D<T>: T { lattice, values });
