//! The shapes of neighbourhoods on a grid.

/// Which cells are near a cell. On a small torus a neighbourhood still has each cell only once.
///
/// In three dimensions the shapes are a cube, an octahedron and a ball. On a hexagonal grid, `Moore` and `VonNeumann`
/// both count steps from cell to cell, so that a reach of 1 is the six nearest.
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

    /// The square of the radius in half cells, rounded down, if the reach is a disc.
    pub(super) fn squared_in_halves(self) -> Option<u64> {
        let Self::Euclidean(radius) = self else { return None };
        Some((4.0 * radius.max(0.0) * radius.max(0.0) * (1.0 + 1e-15)) as u64)
    }

    /// The furthest that the reach goes along either axis of a hexagonal grid.
    pub(super) fn hexagonal_radius(self) -> u32 {
        let of_disc = |squared: u64| (squared / 3).isqrt().max(squared.isqrt().div_ceil(2)) as u32;
        self.squared_in_halves().map_or(self.extent(0), of_disc)
    }

    /// The part of a reach in three dimensions that lies in the plane `dz` from its centre. `dz` must be within it.
    #[inline]
    pub(crate) fn in_plane(self, dz: i32) -> Self {
        match self {
            Self::Moore(_) => self,
            Self::VonNeumann(_) => Self::VonNeumann(self.extent(dz)),
            Self::Euclidean(_) => {
                let squared =
                    (self.squared_in_halves().unwrap_or(0) / 4).saturating_sub(u64::from(dz.unsigned_abs()).pow(2));
                Self::Euclidean((squared as f64 + 0.5).sqrt())
            }
        }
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
