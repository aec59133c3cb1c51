//! A value in every cell of a grid in three dimensions.

use std::ops::{Deref, Index, IndexMut, Range};

use glam::IVec3;

use super::{DenseNumberGrid2D, Lattice3D, Side};
use crate::base::error::Result;
use crate::base::store::{Stored, stored};
use crate::compute::{Float, summaries};
use crate::geometry::mesh::MeshField;

/// A [`DenseNumberGrid2D`] in three dimensions, with the same methods. Index it by an `IVec3`.
///
/// Kernels see it as a [`Layer3D`](crate::Layer3D), and its geometry is that of a [`Lattice3D`].
///
/// ```
/// # use siren::prelude::*;
/// let mut virus = DenseNumberGrid3D::torus(9, 9, 9, 0.0)?;
/// virus[IVec3::splat(4)] = 100.0;
/// virus.diffuse(0.1)?;
/// virus.decay(0.5, 1e-9);
/// assert_eq!((virus[IVec3::new(4, 4, 5)], virus.count(|&level| level > 0.0)), (5.0, 7));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct DenseNumberGrid3D<T> {
    lattice: Lattice3D,
    pub(crate) stacked: DenseNumberGrid2D<T>,
}

impl<T: Clone> DenseNumberGrid3D<T> {
    /// A grid whose opposite faces are joined, with `fill` in every cell.
    ///
    /// # Errors
    /// As for [`Lattice3D::torus`], or if it does not fit in memory.
    pub fn torus(width: impl Side, height: impl Side, depth: impl Side, fill: T) -> Result<Self> {
        Self::like(&Lattice3D::torus(width, height, depth)?, fill)
    }

    /// A grid with walls, with `fill` in every cell.
    ///
    /// # Errors
    /// As for [`torus`](Self::torus).
    pub fn bounded(width: impl Side, height: impl Side, depth: impl Side, fill: T) -> Result<Self> {
        Self::like(&Lattice3D::bounded(width, height, depth)?, fill)
    }

    /// A grid with the geometry of any other, with `fill` in every cell.
    ///
    /// # Errors
    /// If it does not fit in memory.
    pub fn like(other: &Lattice3D, fill: T) -> Result<Self> {
        DenseNumberGrid2D::like(&other.stacked, fill).map(Self::of)
    }
}

impl<T> DenseNumberGrid3D<T> {
    pub(crate) fn of(stacked: DenseNumberGrid2D<T>) -> Self {
        Self { lattice: Lattice3D::of(stacked.lattice), stacked }
    }

    /// The value of a cell, or `None` beyond a wall.
    #[inline]
    pub fn get(&self, cell: IVec3) -> Option<&T> {
        self.stacked.get(self.flatten(self.locate(cell)?))
    }

    /// The value of a cell to change, or `None` beyond a wall.
    #[inline]
    pub fn get_mut(&mut self, cell: IVec3) -> Option<&mut T> {
        self.stacked.get_mut(self.lattice.flatten(self.lattice.locate(cell)?))
    }

    /// Every value, with `x` changing fastest and `z` slowest.
    pub fn values(&self) -> &[T] {
        self.stacked.values()
    }

    /// Every value, to change.
    pub fn values_mut(&mut self) -> &mut [T] {
        self.stacked.values_mut()
    }

    /// Every cell with its value.
    pub fn iter(&self) -> impl Iterator<Item = (IVec3, &T)> {
        self.cells().zip(self.values())
    }

    /// Gives each cell the value that `make` returns for it, in order and on this thread.
    pub fn fill_with(&mut self, mut make: impl FnMut(IVec3) -> T) {
        self.stacked.fill_with(|cell| make(self.lattice.unflatten(cell)));
    }

    /// A grid like this one, with each value converted.
    pub fn map<U>(&self, convert: impl FnMut(&T) -> U) -> DenseNumberGrid3D<U> {
        DenseNumberGrid3D::of(self.stacked.map(convert))
    }

    fn len(&self) -> usize {
        self.values().len()
    }

    fn items(&self, range: Range<usize>) -> impl Iterator<Item = &T> {
        self.values()[range].iter()
    }
}

impl<T: Send + Sync> DenseNumberGrid3D<T> {
    /// Changes every cell, on threads. `rule` gets the cell and its value.
    pub fn update(&mut self, rule: impl Fn(IVec3, &mut T) + Sync) {
        self.stacked.update(|cell, value| rule(self.lattice.unflatten(cell), value));
    }

    /// How many values pass `test`.
    pub fn count(&self, test: impl Fn(&T) -> bool + Sync) -> usize {
        self.stacked.count(test)
    }

    summaries!(&T);
}

impl<T: Float> DenseNumberGrid3D<T> {
    /// As [`DenseNumberGrid2D::decay`].
    pub fn decay(&mut self, keep: T, floor: T) {
        self.stacked.decay(keep, floor);
    }

    /// As [`DenseNumberGrid2D::diffuse`], in seven-point steps.
    ///
    /// # Errors
    /// Unless `rate` is from 0 to 10,000.
    pub fn diffuse(&mut self, rate: T) -> Result {
        self.stacked.diffuse(rate)
    }
}

impl<T: Copy + Into<f64>> DenseNumberGrid3D<T> {
    /// The values as a field on the grid's [mesh](Lattice3D::mesh).
    pub fn to_field(&self) -> MeshField<3> {
        if self.area() == 0 { MeshField::default() } else { MeshField(self.stacked.to_samples()) }
    }
}

impl MeshField<3> {
    /// The values as a grid [on](Lattice3D::on) the field's mesh.
    ///
    /// # Errors
    /// As for `Lattice3D::on`.
    pub fn to_grid(&self) -> Result<DenseNumberGrid3D<f64>> {
        let lattice = Lattice3D::on(self.mesh())?.stacked;
        Ok(DenseNumberGrid3D::of(DenseNumberGrid2D { lattice, values: self.values().to_vec().into() }))
    }
}

/// A grid with no cells, which stands in until `init` makes the real one.
impl<T> Default for DenseNumberGrid3D<T> {
    fn default() -> Self {
        Self::of(DenseNumberGrid2D::default())
    }
}

impl<T> Deref for DenseNumberGrid3D<T> {
    type Target = Lattice3D;

    #[inline]
    fn deref(&self) -> &Lattice3D {
        &self.lattice
    }
}

impl<T> Index<IVec3> for DenseNumberGrid3D<T> {
    type Output = T;

    #[inline]
    fn index(&self, cell: IVec3) -> &T {
        &self.stacked[self.expect(cell)]
    }
}

impl<T> IndexMut<IVec3> for DenseNumberGrid3D<T> {
    #[inline]
    fn index_mut(&mut self, cell: IVec3) -> &mut T {
        &mut self.stacked[self.lattice.expect(cell)]
    }
}

stored!("DenseNumberGrid3D" [T: Stored] for DenseNumberGrid3D<T>: T { lattice, stacked } if |it| it.lattice.stacked == it.stacked.lattice);
