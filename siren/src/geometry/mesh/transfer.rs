//! Moving values between a field and points, or another mesh.
//!
//! A point shares itself among the nearest cell centres with linear weights, which add up to 1.
//! Between a wall and the outer centres, a deposit goes to the outer cells, and a reading continues the slope.

use super::{Layout, Mesh, MeshField, Point, Samples};
use crate::base::error::{Error, Result};

impl Layout {
    /// The cells on either side of `x` along an axis, and the weight of the second.
    ///
    /// Up to `beyond` cells past the outer centres, they are the outer two, and one weight is negative.
    #[inline]
    fn straddle(&self, axis: usize, x: f64, beyond: f64) -> ([usize; 2], f64) {
        let count = self.cells[axis];
        let position = (x - self.origin[axis]) * (count as f64 / self.size[axis]) - 0.5;
        if self.periodic[axis] {
            let position =
                if (0.0..count as f64).contains(&position) { position } else { position.rem_euclid(count as f64) };
            let low = (position as usize).min(count - 1);
            return ([low, if low + 1 < count { low + 1 } else { 0 }], position - low as f64);
        }
        let position = position.clamp(-beyond, count as f64 - 1.0 + beyond);
        let low = (position as usize).min(count.saturating_sub(2));
        ([low, (low + 1).min(count - 1)], position - low as f64)
    }

    /// Fails if an agent is over a cell's width outside the mesh, or its position is not finite.
    #[inline]
    pub(crate) fn check_holds(&self, id: u64, point: [f64; 3]) -> Result {
        let is_near = (0..self.dimensions).all(|axis| {
            let reach = if self.periodic[axis] { f64::MAX } else { 0.5 * self.size[axis] + self.spacing(axis) };
            (point[axis] - self.origin[axis] - 0.5 * self.size[axis]).abs() <= reach
        });
        if is_near { Ok(()) } else { Err(self.outside(id, point)) }
    }

    #[cold]
    fn outside(&self, id: u64, point: [f64; 3]) -> Error {
        let high = [0, 1, 2].map(|axis| self.origin[axis] + self.size[axis]);
        let [point, low, high] = [&point, &self.origin, &high].map(|all| &all[..self.dimensions]);
        Error::new(format!("agent {id} is at {point:?}, outside the mesh, which goes from {low:?} to {high:?}"))
    }

    /// Visits the cells that share a deposit at a point, with their weights.
    #[inline]
    pub(crate) fn share(&self, point: [f64; 3], visit: impl FnMut(usize, f64)) {
        match self.dimensions {
            1 => self.around::<1>(point, 0.0, visit),
            2 => self.around::<2>(point, 0.0, visit),
            _ => self.around::<3>(point, 0.0, visit),
        }
    }

    /// Visits the cells around a point, with their weights. The weights are NaN if the point is.
    #[inline]
    fn around<const D: usize>(&self, point: [f64; 3], beyond: f64, mut visit: impl FnMut(usize, f64)) {
        let sides: [_; D] = std::array::from_fn(|axis| self.straddle(axis, point[axis], beyond));
        for corner in 0..1 << D {
            let (mut place, mut weight) = (0, 1.0);
            for (axis, (cells, share)) in sides.iter().enumerate() {
                let far = corner >> axis & 1;
                place += cells[far] * self.stride(axis);
                weight *= if far == 1 { *share } else { 1.0 - share };
            }
            visit(place, weight);
        }
    }
}

impl<const D: usize> MeshField<D> {
    /// The value at a point, by linear interpolation between cell centres.
    ///
    /// From the outer centres to a wall the slope continues, but not to a sign that none of the cells nearby has. A
    /// point beyond a wall is moved to it, or wraps along a periodic axis. The value is NaN if the field has no cells.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let morphogen = Mesh::new([4], [4.0])?.field(|x| 2.0 * x);
    /// assert_eq!(morphogen.at(1.25), 2.5);
    /// # Ok::<(), Error>(())
    /// ```
    #[inline]
    pub fn at(&self, point: impl Point<D>) -> f64 {
        let (value, [low, high]) = self.interpolate(point.padded(), 0.5);
        if value < 0.0 && low >= 0.0 || value > 0.0 && high <= 0.0 { 0.0 } else { value }
    }

    /// The mean around a point, with the weights that [`add`](Self::add) uses.
    #[inline]
    pub(crate) fn mean_around(&self, point: impl Point<D>) -> f64 {
        self.interpolate(point.padded(), 0.0).0
    }

    /// The interpolated value at a point, with the least and the greatest of the values that it uses.
    #[inline]
    fn interpolate(&self, point: [f64; 3], beyond: f64) -> (f64, [f64; 2]) {
        let (mut sum, mut low, mut high) =
            (if self.is_empty() { f64::NAN } else { 0.0 }, f64::INFINITY, f64::NEG_INFINITY);
        if !self.is_empty() {
            self.0.layout.around::<D>(point, beyond, |place, weight| {
                let value = self[place];
                (sum, low, high) = (
                    sum + weight * value,
                    if value < low { value } else { low },
                    if value > high { value } else { high },
                );
            });
        }
        (sum, [low, high])
    }

    /// The gradient at a point, from the values half a cell to either side. Near a wall it is the gradient between the
    /// two outer cells.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let attractant = Mesh::new([4, 4], [4.0, 4.0])?.field(|point| 3.0 * point.x);
    /// assert_eq!(attractant.gradient(Vec2::new(2.0, 2.0)), Vec2::new(3.0, 0.0));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn gradient<P: Point<D>>(&self, point: P) -> P {
        let (layout, point) = (&self.0.layout, point.padded());
        let inside: [f64; 3] = std::array::from_fn(|axis| {
            let low = layout.origin[axis];
            if layout.periodic[axis] { point[axis] } else { point[axis].clamp(low, low + layout.size[axis]) }
        });
        P::from_padded(std::array::from_fn(|axis| {
            let spacing = layout.spacing(axis);
            let beside = |side: f64| {
                let mut point = inside;
                point[axis] += side * spacing;
                self.interpolate(point, 1.0).0
            };
            if axis < D { (beside(0.5) - beside(-0.5)) / spacing } else { 0.0 }
        }))
    }

    /// Spreads an amount over the cells around a point, so that the [`total`](Self::total) rises by it.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let mut toxin = Mesh::new([4], [4.0])?.fill(0.0);
    /// toxin.add(2.0, 6.0);
    /// assert_eq!(toxin.values(), [0.0, 3.0, 3.0, 0.0]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Panics
    /// If the field has no cells.
    #[inline]
    pub fn add(&mut self, point: impl Point<D>, amount: f64) {
        assert!(!self.is_empty(), "the field has no mesh");
        let Samples { layout, values } = &mut self.0;
        let density = amount / layout.cell_volume();
        layout.around::<D>(point.padded(), 0.0, |place, weight| values[place] += weight * density);
    }

    /// The field on another mesh over the same region. Each new cell has the mean of what it overlaps,
    /// so the total is kept. If the sizes differ, the field is stretched to fit.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let fine = Mesh::new([4], [4.0])?.field(|x| x);
    /// let coarse = fine.resampled(Mesh::new([2], [4.0])?);
    /// assert_eq!(coarse.values(), [1.0, 3.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn resampled(&self, onto: Mesh<D>) -> Self {
        if self.is_empty() {
            return onto.fill(f64::NAN);
        }
        // Axes that shrink go first, so that no stage is larger than both ends.
        let mut axes: [usize; D] = std::array::from_fn(|axis| axis);
        axes.sort_by_key(|&axis| onto.0.cells[axis] > self.0.layout.cells[axis]);
        let done = axes.into_iter().fold(self.0.clone(), |field, axis| field.rebinned(axis, onto.0.cells[axis]));
        Self(Samples { layout: onto.0, values: done.values })
    }
}

impl Samples {
    fn rebinned(&self, axis: usize, count: usize) -> Self {
        let (old, mut layout) = (self.layout.cells[axis], self.layout);
        layout.cells[axis] = count;
        // In units of the axis over `old * count`, the edges of both kinds of cell are whole numbers.
        let (old_width, new_width) = (count as u128, old as u128);
        let value = |index| {
            let mut cell = layout.cell(index);
            let start = std::mem::take(&mut cell[axis]) as u128 * new_width;
            let first: usize = (0..3).map(|axis| cell[axis] * self.layout.stride(axis)).sum();
            let part = |k: u128| {
                let overlap = (start + new_width).min((k + 1) * old_width) - start.max(k * old_width);
                overlap as f64 * self.values[first + k as usize * self.layout.stride(axis)]
            };
            (start / old_width..(start + new_width).div_ceil(old_width)).map(part).sum::<f64>() / new_width as f64
        };
        Self { layout, values: (0..layout.len()).map(value).collect() }
    }
}
