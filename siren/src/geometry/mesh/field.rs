//! A number in every cell of a mesh.

use std::ops::{Index, IndexMut};

use super::{Layout, Mesh};
use crate::base::store::stored;
use crate::compute::summaries;

/// A [`MeshField`] whose dimension is known only at run time.
#[derive(Clone, Debug, PartialEq)]
pub struct Samples {
    pub(crate) layout: Layout,
    pub(crate) values: Vec<f64>,
}

impl Samples {
    /// Other values on the same mesh.
    pub(crate) fn with(&self, values: impl Iterator<Item = f64>) -> Self {
        Self { layout: self.layout, values: values.collect() }
    }
}

/// A density on a [`Mesh`], such as a concentration: the state of a [`Pde`](crate::Pde).
///
/// Each value is the mean over a cell. Index it by a cell, as in `field[[3, 5]]`, or by a position in
/// its [`values`](Self::values). By default it has no cells.
///
/// ```
/// # use siren::prelude::*;
/// let mut sugar = Mesh::new([10, 10], [5.0, 5.0])?.fill(0.0);
/// sugar.add(Vec2::new(2.0, 3.0), 4.0);
/// assert_eq!((sugar.total(), sugar.at(Vec2::new(2.0, 3.0))), (4.0, 4.0));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct MeshField<const D: usize>(pub(crate) Samples);

impl<const D: usize> Default for MeshField<D> {
    fn default() -> Self {
        Self(Samples { layout: Layout::empty(D), values: Vec::new() })
    }
}

impl<const D: usize> MeshField<D> {
    /// The mesh that the field is on.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let sugar = Mesh::new([4, 4], [4.0, 4.0])?.fill(1.0);
    /// let waste = sugar.mesh().fill(0.0);
    /// assert!(waste.len() == sugar.len() && !waste.is_empty());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn mesh(&self) -> Mesh<D> {
        Mesh(self.0.layout)
    }

    /// The value of each cell, with `x` changing fastest and `z` slowest.
    ///
    /// See [`map`](Self::map) for an example.
    pub fn values(&self) -> &[f64] {
        &self.0.values
    }

    /// The value of each cell, to change, with `x` changing fastest and `z` slowest.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let mut sugar = Mesh::new([2, 2], [1.0, 1.0])?.fill(0.0);
    /// sugar.values_mut()[1] = 5.0;
    /// assert_eq!(sugar[[1, 0]], 5.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn values_mut(&mut self) -> &mut [f64] {
        &mut self.0.values
    }

    /// A field on the same mesh, with each value converted.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let sugar = Mesh::new([2], [1.0])?.fill(3.0);
    /// let uptake = sugar.map(|level| level / (1.0 + level));
    /// assert_eq!(uptake.values(), [0.75, 0.75]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn map(&self, convert: impl FnMut(f64) -> f64) -> Self {
        Self(self.0.with(self.0.values.iter().copied().map(convert)))
    }

    #[doc(hidden)]
    pub fn samples(&self) -> &Samples {
        &self.0
    }

    #[doc(hidden)]
    pub fn samples_mut(&mut self) -> &mut Samples {
        &mut self.0
    }

    /// How many cells the field has.
    ///
    /// See [`mesh`](Self::mesh) for an example.
    pub fn len(&self) -> usize {
        self.0.values.len()
    }

    /// Whether the field has not been given a mesh.
    ///
    /// See [`mesh`](Self::mesh) for an example.
    pub fn is_empty(&self) -> bool {
        self.0.values.is_empty()
    }

    /// The field's integral over the mesh: the amount, if the field is a concentration.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let sugar = Mesh::new([4, 4], [2.0, 3.0])?.fill(0.5);
    /// assert_eq!(sugar.total(), 3.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn total(&self) -> f64 {
        if self.is_empty() { 0.0 } else { self.sum(|value| value) * self.0.layout.cell_volume() }
    }

    fn items(&self, range: std::ops::Range<usize>) -> impl Iterator<Item = f64> {
        self.0.values[range].iter().copied()
    }

    summaries!(f64);

    #[track_caller]
    fn place(&self, cell: [usize; D]) -> usize {
        let layout = &self.0.layout;
        assert!(cell.iter().zip(layout.cells).all(|(&at, side)| at < side), "there is no cell {cell:?} in {layout}");
        (0..D).map(|axis| cell[axis] * layout.stride(axis)).sum()
    }
}

impl<const D: usize> Index<usize> for MeshField<D> {
    type Output = f64;

    fn index(&self, place: usize) -> &f64 {
        &self.0.values[place]
    }
}

impl<const D: usize> IndexMut<usize> for MeshField<D> {
    fn index_mut(&mut self, place: usize) -> &mut f64 {
        &mut self.0.values[place]
    }
}

impl<const D: usize> Index<[usize; D]> for MeshField<D> {
    type Output = f64;

    fn index(&self, cell: [usize; D]) -> &f64 {
        &self[self.place(cell)]
    }
}

impl<const D: usize> IndexMut<[usize; D]> for MeshField<D> {
    fn index_mut(&mut self, cell: [usize; D]) -> &mut f64 {
        let place = self.place(cell);
        &mut self[place]
    }
}

stored!("MeshField" for Samples { layout, values });
stored!("MeshField" [const D: usize] for MeshField<D>: [(); D] { 0 });
