//! The geometry of a mesh.

use std::fmt;

use glam::{DVec2, DVec3};

use super::{MeshField, Point, Samples};
use crate::base::error::{Error, Result};
use crate::base::store::stored;

/// A mesh of any dimension. An axis that it lacks has one cell, of width 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Layout {
    pub(crate) dimensions: usize,
    pub(crate) cells: [usize; 3],
    /// The lowest corner, and the length of each axis.
    pub(crate) origin: [f64; 3],
    pub(crate) size: [f64; 3],
    pub(crate) periodic: [bool; 3],
}

impl Layout {
    /// The shape of an array of the cells, in which x is the last axis.
    pub(crate) fn shape(&self) -> Vec<usize> {
        self.cells[..self.dimensions].iter().rev().copied().collect()
    }

    pub(super) fn empty(dimensions: usize) -> Self {
        Self { dimensions, cells: [0, 1, 1], origin: [0.0; 3], size: [1.0; 3], periodic: [false; 3] }
    }

    pub(crate) fn len(&self) -> usize {
        self.cells.iter().product()
    }

    #[inline]
    pub(crate) fn spacing(&self, axis: usize) -> f64 {
        self.size[axis] / self.cells[axis] as f64
    }

    pub(crate) fn cell_volume(&self) -> f64 {
        (0..3).map(|axis| self.spacing(axis)).product()
    }

    /// How far apart in a field's values two cells are that are next to each other along `axis`.
    #[inline]
    pub(crate) fn stride(&self, axis: usize) -> usize {
        [1, self.cells[0], self.cells[0] * self.cells[1]][axis]
    }

    /// The cell that holds a field's value number `index`.
    #[inline]
    pub(crate) fn cell(&self, index: usize) -> [usize; 3] {
        let row = index / self.cells[0];
        [index % self.cells[0], row % self.cells[1], row / self.cells[1]]
    }

    #[inline]
    pub(crate) fn center(&self, cell: [usize; 3]) -> [f64; 3] {
        [0, 1, 2].map(|axis| self.origin[axis] + (cell[axis] as f64 + 0.5) * self.spacing(axis))
    }

    /// The place of the next cell along an axis, or `None` at a wall. `cell` is the one at `place`.
    #[inline]
    pub(crate) fn beside(&self, place: usize, cell: [usize; 3], axis: usize, high: bool) -> Option<usize> {
        let (stride, last) = (self.stride(axis), self.cells[axis] - 1);
        match high {
            true if cell[axis] < last => Some(place + stride),
            false if cell[axis] > 0 => Some(place - stride),
            _ => self.periodic[axis].then(|| if high { place - last * stride } else { place + last * stride }),
        }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sides = |side: &dyn Fn(usize) -> String| (0..self.dimensions).map(side).collect::<Vec<_>>().join(" by ");
        let size = |axis: usize| format!("{}{}", self.size[axis], if self.periodic[axis] { " (periodic)" } else { "" });
        write!(f, "{} cells over {}", sides(&|axis| self.cells[axis].to_string()), sides(&size))?;
        if self.origin == [0.0; 3] { Ok(()) } else { write!(f, " from {:?}", &self.origin[..self.dimensions]) }
    }
}

/// Equal cells that fill a line, a rectangle or a box. Its lowest corner is at zero, unless you [move](Self::with_origin) it.
///
/// ```
/// # use siren::prelude::*;
/// let dish = Mesh::new([40, 20], [2.0, 1.0])?.periodic_along(0);
/// let slope = dish.field(|point| point.y);
/// assert!((slope.total() - 1.0).abs() < 1e-12);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mesh<const D: usize>(pub(crate) Layout);

impl<const D: usize> Mesh<D> {
    /// A mesh with walls, and this many cells along each of its one to three axes.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let dish = Mesh::new([40, 20], [10.0, 10.0])?;
    /// assert_eq!((dish.cells(), dish.size()), ([40, 20], [10.0, 10.0]));
    /// assert_eq!(dish.cell_volume(), 0.25 * 0.5);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless each axis has cells and a finite length above 0, and a field on it fits in memory.
    pub fn new(cells: [usize; D], size: [f64; D]) -> Result<Self> {
        const { assert!(1 <= D && D <= 3, "a mesh has one, two or three dimensions") };
        if cells.contains(&0) || !size.iter().all(|side| side.is_normal() && *side > 0.0) {
            return Err(Error::usage(format!(
                "a mesh needs cells and a finite length above 0 on each axis, not {cells:?} cells over {size:?}"
            )));
        }
        let mut layout = Layout::empty(D);
        layout.cells[..D].copy_from_slice(&cells);
        layout.size[..D].copy_from_slice(&size);
        let bytes = cells.iter().fold(size_of::<f64>() as u128, |bytes, &side| bytes.saturating_mul(side as u128));
        crate::base::memory::check(bytes, format_args!("a field on {layout}"))?;
        Ok(Self(layout))
    }

    /// This mesh with its lowest corner at `origin`, such as a place on a map.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let mesh = Mesh::new([10], [100.0])?.with_origin([-20.0])?;
    /// assert_eq!((mesh.origin(), mesh.centers().next()), ([-20.0], Some(-15.0)));
    /// assert_eq!(mesh.centered().origin(), [-50.0]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the origin is not finite, or so far out that an `f64` there cannot tell the parts of a cell apart.
    pub fn with_origin(mut self, origin: [f64; D]) -> Result<Self> {
        self.0.origin[..D].copy_from_slice(&origin.map(|x| x + 0.0));
        match (0..D).all(|axis| origin[axis].abs() <= 1e10 * self.0.spacing(axis)) {
            true => Ok(self),
            false => Err(Error::usage(format!("a mesh's origin must be within 1e10 cells of zero, not at {origin:?}"))),
        }
    }

    /// This mesh with its centre at zero.
    ///
    /// See [`with_origin`](Self::with_origin) for an example.
    pub fn centered(mut self) -> Self {
        (0..D).for_each(|axis| self.0.origin[axis] = -0.5 * self.0.size[axis]);
        self
    }

    /// The lowest corner.
    ///
    /// See [`with_origin`](Self::with_origin) for an example.
    pub fn origin(&self) -> [f64; D] {
        std::array::from_fn(|axis| self.0.origin[axis])
    }

    /// This mesh with every pair of opposite sides joined.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let ring = Mesh::new([4], [4.0])?.periodic().field(|x| x);
    /// assert_eq!(ring.at(5.5), ring.at(1.5));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn periodic(self) -> Self {
        (0..D).fold(self, Self::periodic_along)
    }

    /// This mesh with the two ends of one axis joined. Axis 0 is `x`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let gut = Mesh::new([8, 4], [8.0, 4.0])?.periodic_along(1).field(|point| point.y);
    /// assert_eq!(gut.at(DVec2::new(2.0, 5.5)), gut.at(DVec2::new(2.0, 1.5)));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Panics
    /// If there is no such axis.
    pub fn periodic_along(mut self, axis: usize) -> Self {
        self.0.periodic[..D][axis] = true;
        self
    }

    /// The number of cells along each axis.
    ///
    /// See [`new`](Self::new) for an example.
    pub fn cells(&self) -> [usize; D] {
        std::array::from_fn(|axis| self.0.cells[axis])
    }

    /// The length of each axis.
    ///
    /// See [`new`](Self::new) for an example.
    pub fn size(&self) -> [f64; D] {
        std::array::from_fn(|axis| self.0.size[axis])
    }

    /// The length, area or volume of one cell.
    ///
    /// See [`new`](Self::new) for an example.
    pub fn cell_volume(&self) -> f64 {
        self.0.cell_volume()
    }

    /// A field with the same value everywhere.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let oxygen = Mesh::new([4, 4], [2.0, 2.0])?.fill(0.5);
    /// assert_eq!(oxygen.total(), 2.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn fill(&self, value: f64) -> MeshField<D> {
        MeshField(Samples { layout: self.0, values: vec![value; self.0.len()] })
    }
}

/// The type of a position on a mesh.
#[allow(missing_docs, reason = "public only for the macros")]
pub trait Placed {
    type Point;
}

macro_rules! by_dimension {
    ($($d:literal $point:ty),*) => {$(
        impl Placed for Mesh<$d> {
            type Point = $point;
        }

        impl Mesh<$d> {
            /// The centres of the cells, in the order of a field's values.
            ///
            /// ```
            /// # use siren::prelude::*;
            /// let tube = Mesh::new([2], [1.0])?;
            /// assert_eq!(tube.centers().collect::<Vec<_>>(), [0.25, 0.75]);
            /// # Ok::<(), Error>(())
            /// ```
            pub fn centers(&self) -> impl ExactSizeIterator<Item = $point> + use<> {
                let layout = self.0;
                (0..layout.len()).map(move |index| <$point>::from_padded(layout.center(layout.cell(index))))
            }

            /// A field with the `value` at the centre of each cell.
            ///
            /// ```
            /// # use siren::prelude::*;
            /// let morphogen = Mesh::new([2], [1.0])?.field(|x| 1.0 - x);
            /// assert_eq!(morphogen.values(), [0.75, 0.25]);
            /// # Ok::<(), Error>(())
            /// ```
            pub fn field(&self, value: impl FnMut($point) -> f64) -> MeshField<$d> {
                MeshField(Samples { layout: self.0, values: self.centers().map(value).collect() })
            }
        }
    )*};
}

by_dimension!(1 f64, 2 DVec2, 3 DVec3);

stored!("Mesh" for Layout { dimensions, cells, size, periodic } since 2 { origin } if |it| it.dimensions <= 3);
stored!("Mesh" [const D: usize] for Mesh<D>: [(); D] { 0 });
