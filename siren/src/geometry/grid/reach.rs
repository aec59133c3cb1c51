//! The shapes of neighbourhoods on a grid.

/// Which cells are near a cell. On a small torus a neighbourhood still has each cell only once.
///
/// ```
/// # use siren::prelude::*;
/// let meadow = DenseGrid2D::torus(20, 20)?;
/// let cells = |reach| meadow.around(IVec2::ZERO, reach).count();
/// assert_eq!([cells(Moore(2)), cells(VonNeumann(2)), cells(Euclidean(2.5))], [24, 12, 20]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, crate::Stored)]
#[non_exhaustive]
pub enum Reach {
    /// A square, within this Chebyshev distance. `Moore(1)` is the eight nearest cells.
    Moore(u32),
    /// A diamond, within this Manhattan distance. `VonNeumann(1)` is the four nearest cells.
    VonNeumann(u32),
    /// A disc, within this straight-line distance. Below 1, it holds no other cell.
    Euclidean(f64),
}

impl Reach {
    #[inline]
    pub(crate) fn includes(self, offset: glam::IVec2) -> bool {
        offset.y.unsigned_abs() <= self.extent(0) && offset.x.unsigned_abs() <= self.extent(offset.y)
    }

    /// The largest offset along one axis, at an offset of `across` along the other.
    ///
    /// So each row of a shape is one centred run of cells, and `extent(0)` is both its half-width and its half-height.
    #[inline(always)]
    pub(crate) fn extent(self, across: i32) -> u32 {
        let across = across.unsigned_abs();
        match self {
            Self::Moore(radius) => radius,
            Self::VonNeumann(radius) => radius.saturating_sub(across),
            Self::Euclidean(radius) => {
                // A radius such as √13 may square to a little less.
                let squared = (radius.max(0.0) * radius.max(0.0) * (1.0 + 1e-15)) as u64;
                squared.saturating_sub(u64::from(across).pow(2)).isqrt() as u32
            }
        }
    }
}
