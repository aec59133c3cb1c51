//! Hexagonal grids. They have rows and columns as others do, with each odd row shifted right by half a cell.

use std::ops::RangeInclusive;

use glam::{DVec2, IVec2};

use super::{Lattice, Reach};
use crate::base::error::{Error, Result};

/// The distance between rows, where that between neighbours is 1.
pub(super) const ROW: f64 = 0.866_025_403_784_438_6;

/// How many half cells to the right the row that is `dy` from the row `y` is shifted.
fn shift(y: i32, dy: i32) -> i64 {
    i64::from(((y ^ dy) & 1) - (y & 1))
}

/// The cell whose centre is nearest to a point that is given in columns and rows. It may be beyond an edge.
pub(crate) fn nearest(at: DVec2) -> IVec2 {
    let in_row = |y: i32| {
        let x = at.x - 0.5 * f64::from(y & 1);
        (
            IVec2::new(x.floor() as i32, y),
            DVec2::new(x - x.floor() - 0.5, ROW * (at.y - 0.5 - f64::from(y))).length_squared(),
        )
    };
    let (low, high) = (in_row((at.y - 0.5).floor() as i32), in_row((at.y + 0.5).floor() as i32));
    if low.1 <= high.1 { low.0 } else { high.0 }
}

impl Lattice {
    /// This lattice with hexagons for cells, so that each has six nearest neighbours.
    ///
    /// Each odd row is shifted right by half a cell. Neighbours are 1 apart, and rows √3 / 2.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let comb = DenseGrid2D::like(&Lattice::torus(10, 10)?.hexagonal()?)?;
    /// assert_eq!(comb.around(IVec2::ZERO, Moore(1)).count(), 6);
    /// assert!(comb.is_hexagonal() && !Lattice::bounded(10, 10)?.is_hexagonal());
    /// assert!((comb.distance(IVec2::new(0, 0), IVec2::new(9, 1)) - 1.0).abs() < 1e-12);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If it is a torus with an odd number of rows, whose edges would not fit together.
    pub fn hexagonal(mut self) -> Result<Self> {
        self.shape.is_hexagonal = true;
        match self.is_torus() && self.size().y % 2 == 1 {
            true => {
                Err(Error::usage(format!("a hexagonal torus needs an even number of rows, so it cannot be {self}")))
            }
            false => Ok(self),
        }
    }

    /// Whether the cells are hexagons.
    ///
    /// See [`hexagonal`](Self::hexagonal) for an example.
    pub fn is_hexagonal(&self) -> bool {
        self.shape.is_hexagonal
    }

    /// The shortest straight line between the centres of two cells, in cells.
    ///
    /// See [`hexagonal`](Self::hexagonal) for an example.
    pub fn distance(&self, from: IVec2, to: IVec2) -> f64 {
        let offset = self.offset(from, to);
        if !self.shape.is_hexagonal {
            return offset.as_dvec2().length();
        }
        DVec2::new(0.5 * self.halves_across(from.y, offset) as f64, ROW * f64::from(offset.y)).length()
    }

    /// How many half cells apart along `x` a cell in the row `y` is from the one at `offset`.
    fn halves_across(&self, y: i32, offset: IVec2) -> u64 {
        let halves = (2 * i64::from(offset.x) + shift(y, offset.y)).unsigned_abs();
        if self.is_torus() { halves.min((2 * self.width() as u64).abs_diff(halves)) } else { halves }
    }

    /// How many half cells `reach` goes to either side, in the row that is `dy` from its centre, if it gets there.
    fn half_width(reach: Reach, dy: i32) -> Option<u64> {
        let (dy, steps) = (u64::from(dy.unsigned_abs()), u64::from(reach.extent(0)));
        match reach.squared_in_halves() {
            Some(squared) => squared.checked_sub(3 * dy * dy).map(u64::isqrt),
            None => (dy <= steps).then(|| 2 * steps - dy),
        }
    }

    #[inline(never)]
    pub(super) fn hexagon_reaches(&self, y: i32, offset: IVec2, reach: Reach) -> bool {
        Self::half_width(reach, offset.y).is_some_and(|most| self.halves_across(y, offset) <= most)
    }

    #[inline(never)]
    pub(super) fn hexagonal_columns(&self, y: i32, reach: Reach, dy: i32) -> RangeInclusive<i32> {
        let (all, width, shift) = (self.span(0, u32::MAX), self.width() as i64, shift(y, dy));
        let Some(most) = Self::half_width(reach, dy).map(|most| most as i64).filter(|&most| most >= shift.abs()) else {
            return RangeInclusive::new(0, -1);
        };
        let (left, right) = (-((most + shift) / 2), (most - shift) / 2);
        if self.is_torus() && right - left + 1 >= width {
            all
        } else {
            left.max(1 - width) as i32..=right.min(width - 1) as i32
        }
    }
}
