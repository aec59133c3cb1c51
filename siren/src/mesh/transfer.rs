//! Moving values between a field and points, or another mesh.
//!
//! A point shares itself among the nearest cell centres with linear weights, which add up to 1.
//! Reading and depositing use the same weights, so what is taken by the one is lost by the other.

use super::{Layout, Mesh, MeshField, Point, Samples};

impl Layout {
    /// The cells on either side of `x` along an axis, and the weight of the second.
    #[inline]
    fn straddle(&self, axis: usize, x: f64) -> ([usize; 2], f64) {
        let count = self.cells[axis];
        let position = x * (count as f64 / self.size[axis]) - 0.5;
        let (position, after_last) = match self.periodic[axis] {
            true if (0.0..count as f64).contains(&position) => (position, 0),
            true => (position.rem_euclid(count as f64), 0),
            false => (position.clamp(0.0, count as f64 - 1.0), count - 1),
        };
        let low = (position as usize).min(count - 1);
        ([low, if low + 1 < count { low + 1 } else { after_last }], position - low as f64)
    }

    /// Visits the cells around a point, with their weights. Those are NaN if the point is.
    #[inline]
    fn around<const D: usize>(&self, point: [f64; 3], mut visit: impl FnMut(usize, f64)) {
        let sides: [_; D] = std::array::from_fn(|axis| self.straddle(axis, point[axis]));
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
    /// A point beyond the outer centres is moved to the nearest within them, or wraps along a periodic
    /// axis. The value is NaN if the field has no cells.
    #[inline]
    pub fn at(&self, point: impl Point<D>) -> f64 {
        self.interpolate(point.padded())
    }

    #[inline]
    fn interpolate(&self, point: [f64; 3]) -> f64 {
        if self.is_empty() {
            return f64::NAN;
        }
        let mut sum = 0.0;
        self.0.layout.around::<D>(point, |place, weight| sum += weight * self[place]);
        sum
    }

    /// The gradient at a point, from the values half a cell to either side. It fades to zero at a wall.
    pub fn gradient<P: Point<D>>(&self, point: P) -> P {
        P::from_padded(std::array::from_fn(|axis| {
            let spacing = self.0.layout.spacing(axis);
            let beside = |side: f64| {
                let mut point = point.padded();
                point[axis] += side * spacing;
                self.interpolate(point)
            };
            if axis < D { (beside(0.5) - beside(-0.5)) / spacing } else { 0.0 }
        }))
    }

    /// Spreads an amount over the cells around a point, so that the [`total`](Self::total) rises by it.
    ///
    /// # Panics
    /// If the field has no cells.
    #[inline]
    pub fn add(&mut self, point: impl Point<D>, amount: f64) {
        assert!(!self.is_empty(), "the field has no mesh");
        let Samples { layout, values } = &mut self.0;
        let density = amount / layout.cell_volume();
        layout.around::<D>(point.padded(), |place, weight| values[place] += weight * density);
    }

    /// The field on another mesh over the same region. Each new cell has the mean of what it overlaps,
    /// so the total is kept. If the sizes differ, the field is stretched to fit.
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
