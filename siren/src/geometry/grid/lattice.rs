//! A grid's size and edges, and the cells around a cell.

use std::fmt;
use std::ops::{Range, RangeInclusive};

use glam::IVec2;

use super::{Reach, Shape};
use crate::base::error::{Error, Result};
use crate::base::store::stored;
use crate::compute::random::Random;

/// The longest side, at which the sum of two coordinates still fits an `i32`.
pub(super) const LONGEST: i32 = 1_000_000_000;

/// The offsets up to `radius` that can lead to distinct cells, along an axis of `side` cells.
#[inline]
pub(super) fn span(side: i32, wraps: bool, radius: u32) -> RangeInclusive<i32> {
    let (back, ahead) = if wraps { ((side - 1) / 2, side / 2) } else { (side - 1, side - 1) };
    let radius = radius.min(LONGEST as u32) as i32;
    -radius.min(back)..=radius.min(ahead)
}

/// A grid's width or height: any whole number.
pub trait Side: TryInto<i32> + fmt::Display + Copy {}

impl<T: TryInto<i32> + fmt::Display + Copy> Side for T {}

/// The geometry that every grid has, and derefs to.
///
/// A cell is an [`IVec2`] of its column and row, counted from 0. On a torus any `IVec2` names a cell.
/// For a grid that is [hexagonal](Self::hexagonal) or [lies on a mesh](Self::on), make its lattice first, and then
/// each grid with `like`.
///
/// ```
/// # use siren::prelude::*;
/// let grid = DenseGrid2D::torus(8, 5)?;
/// assert_eq!(grid.locate(IVec2::new(8, -1)), Some(IVec2::new(0, 4)));
/// assert_eq!(grid.around(IVec2::ZERO, VonNeumann(1)).count(), 4);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Lattice {
    size: IVec2,
    wraps: bool,
    pub(crate) shape: Shape,
}

impl Lattice {
    pub(crate) fn new(width: impl Side, height: impl Side, wraps: bool) -> Result<Self> {
        match (width.try_into(), height.try_into()) {
            (Ok(x @ 1..=LONGEST), Ok(y @ 1..=LONGEST)) => {
                Ok(Self { size: IVec2::new(x, y), wraps, shape: Shape::default() })
            }
            _ => Err(Error::usage(format!(
                "a grid's width and height must be from 1 to {LONGEST}, not {width} and {height}"
            ))),
        }
    }

    /// Square cells, with opposite edges joined.
    ///
    /// See [`hexagonal`](Self::hexagonal) for an example.
    ///
    /// # Errors
    /// Unless both sides are from 1 to 10⁹.
    pub fn torus(width: impl Side, height: impl Side) -> Result<Self> {
        Self::new(width, height, true)
    }

    /// Square cells, with walls.
    ///
    /// See [`hexagonal`](Self::hexagonal) for an example.
    ///
    /// # Errors
    /// Unless both sides are from 1 to 10⁹.
    pub fn bounded(width: impl Side, height: impl Side) -> Result<Self> {
        Self::new(width, height, false)
    }

    /// Checks that there is enough memory for a grid with `bits` bits in each cell.
    pub(crate) fn check_memory(self, bits: usize) -> Result<Self> {
        crate::base::memory::check(u128::from(self.area()) * bits as u128 / 8, format_args!("a grid of {self}"))
            .map(|()| self)
    }

    /// The width and height.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let meadow = DenseGrid2D::torus(8, 5)?;
    /// assert_eq!((meadow.size(), meadow.area(), meadow.is_torus()), (IVec2::new(8, 5), 40, true));
    /// # Ok::<(), Error>(())
    /// ```
    #[inline]
    pub fn size(&self) -> IVec2 {
        self.size
    }

    /// How many cells there are.
    ///
    /// See [`size`](Self::size) for an example.
    #[inline]
    pub fn area(&self) -> u64 {
        self.size.x as u64 * self.size.y as u64
    }

    /// Whether opposite edges are joined.
    ///
    /// See [`size`](Self::size) for an example.
    #[inline]
    pub fn is_torus(&self) -> bool {
        self.wraps
    }

    #[inline]
    pub(crate) fn width(&self) -> usize {
        self.size.x as usize
    }

    #[inline]
    pub(crate) fn holds(&self, cell: IVec2) -> bool {
        ((cell.x as u32) < self.size.x as u32) & ((cell.y as u32) < self.size.y as u32)
    }

    /// Whether `cell` is not beyond a wall.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let island = DenseGrid2D::bounded(8, 5)?;
    /// assert!(island.contains(IVec2::new(7, 4)) && !island.contains(IVec2::new(8, 4)));
    /// # Ok::<(), Error>(())
    /// ```
    #[inline]
    pub fn contains(&self, cell: IVec2) -> bool {
        self.wraps || self.holds(cell)
    }

    /// The cell that `cell` stands for: wrapped on a torus, and `None` beyond a wall.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// assert_eq!(DenseGrid2D::torus(8, 5)?.locate(IVec2::new(9, 0)), Some(IVec2::new(1, 0)));
    /// assert_eq!(DenseGrid2D::bounded(8, 5)?.locate(IVec2::new(9, 0)), None);
    /// # Ok::<(), Error>(())
    /// ```
    #[inline]
    pub fn locate(&self, cell: IVec2) -> Option<IVec2> {
        if self.holds(cell) { Some(cell) } else { self.wraps.then(|| cell.rem_euclid(self.size)) }
    }

    /// The number of a cell, counting row by row, or `None` beyond a wall.
    #[inline]
    pub(crate) fn number(&self, cell: IVec2) -> Option<u64> {
        self.locate(cell).map(|cell| self.number_inside(cell))
    }

    #[inline]
    pub(crate) fn number_inside(&self, cell: IVec2) -> u64 {
        u64::from(cell.y as u32) * u64::from(self.size.x as u32) + u64::from(cell.x as u32)
    }

    #[inline]
    pub(crate) fn cell(&self, number: u64) -> IVec2 {
        IVec2::new((number % self.size.x as u64) as i32, (number / self.size.x as u64) as i32)
    }

    /// Like [`locate`](Self::locate), but panics beyond a wall, as an index operator must.
    #[inline]
    #[track_caller]
    pub(crate) fn expect(&self, cell: IVec2) -> IVec2 {
        match self.locate(cell) {
            Some(cell) => cell,
            None => panic!("{}", self.outside(cell)),
        }
    }

    #[cold]
    pub(crate) fn outside(&self, cell: impl fmt::Display) -> Error {
        let hint = if self.area() == 0 { "; make the grid in `init`, with `torus` or `bounded`" } else { "" };
        Error::new(format!("the cell {cell} is outside a grid of {self}{hint}"))
    }

    /// The shortest step from one cell to another, which on a torus may cross an edge.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let meadow = DenseGrid2D::torus(8, 5)?;
    /// assert_eq!(meadow.offset(IVec2::ZERO, IVec2::new(7, 1)), IVec2::new(-1, 1));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn offset(&self, from: IVec2, to: IVec2) -> IVec2 {
        if !self.wraps {
            return to - from;
        }
        let ahead = (to.rem_euclid(self.size) - from.rem_euclid(self.size)).rem_euclid(self.size);
        IVec2::select(ahead.cmpgt(self.size / 2), ahead - self.size, ahead)
    }

    /// Every cell, row by row.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let plot = DenseGrid2D::bounded(2, 2)?;
    /// assert_eq!(plot.cells().collect::<Vec<_>>(), [IVec2::ZERO, IVec2::X, IVec2::Y, IVec2::ONE]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cells(&self) -> impl Iterator<Item = IVec2> + use<> {
        let size = self.size;
        (0..size.y).flat_map(move |y| (0..size.x).map(move |x| IVec2::new(x, y)))
    }

    /// A uniformly random cell.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// let island = DenseGrid2D::bounded(8, 5)?;
    /// assert!(island.contains(island.random_cell(ctx.rng())));
    /// # Ok(()) }
    /// ```
    #[inline]
    pub fn random_cell(&self, rng: &mut impl Random) -> IVec2 {
        IVec2::new(rng.below(self.size.x as u32) as i32, rng.below(self.size.y as u32) as i32)
    }

    /// The offsets up to `radius` along an axis that can lead to distinct cells.
    #[inline]
    pub(crate) fn span(&self, axis: usize, radius: u32) -> RangeInclusive<i32> {
        span(self.size[axis], self.wraps, radius)
    }

    /// The furthest that `reach` goes along either axis.
    #[inline]
    pub(crate) fn radius(&self, reach: Reach) -> u32 {
        if self.shape.is_hexagonal { reach.hexagonal_radius() } else { reach.extent(0) }
    }

    /// The offsets of the distinct columns within `reach` of a cell in the row `y`, in the row that is `dy` from it.
    #[inline]
    pub(crate) fn columns(&self, y: i32, reach: Reach, dy: i32) -> RangeInclusive<i32> {
        if self.shape.is_hexagonal { self.hexagonal_columns(y, reach, dy) } else { self.span(0, reach.extent(dy)) }
    }

    /// Whether `cell` is within `reach` of `center`. Both must be inside.
    #[inline]
    pub(crate) fn reaches(&self, center: IVec2, cell: IVec2, reach: Reach) -> bool {
        let offset = self.offset(center, cell);
        if self.shape.is_hexagonal { self.hexagon_reaches(center.y, offset, reach) } else { reach.includes(offset) }
    }

    /// The offsets of the rows within `reach` of a cell that is inside.
    #[inline]
    pub(crate) fn rows(&self, center: IVec2, reach: Reach) -> Range<i32> {
        let (low, high) = self.span(1, self.radius(reach)).into_inner();
        if self.wraps { low..high + 1 } else { low.max(-center.y)..(high + 1).min(self.size.y - center.y) }
    }

    /// The row `dy` away from `center`, and its two runs of columns within `reach`. The second run is across the edge
    /// of a torus.
    #[inline]
    pub(crate) fn row(&self, center: IVec2, reach: Reach, dy: i32) -> (i32, [Range<i32>; 2]) {
        let (IVec2 { x: width, y: height }, y) = (self.size, center.y + dy);
        let (left, right) = self.columns(center.y, reach, dy).into_inner();
        let (start, end) = (center.x + left, center.x + right + 1);
        let across = match self.wraps {
            false => 0..0,
            true if start < 0 => start + width..width,
            true => 0..end - width,
        };
        (y + height * (i32::from(y < 0) - i32::from(y >= height)), [start.max(0)..end.min(width), across])
    }

    /// The other cells within `reach` of `cell`, each once. There are none around a cell beyond a wall.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let island = DenseGrid2D::bounded(8, 5)?;
    /// assert_eq!(island.around(IVec2::ZERO, Moore(1)).count(), 3);
    /// # Ok::<(), Error>(())
    /// ```
    #[inline]
    pub fn around(&self, cell: IVec2, reach: Reach) -> impl Iterator<Item = IVec2> + use<> {
        let lattice = *self;
        self.locate(cell).into_iter().flat_map(move |center| {
            let row = |(y, [near, across]): (i32, [Range<i32>; 2])| near.chain(across).map(move |x| IVec2::new(x, y));
            let rows = lattice.rows(center, reach).map(move |dy| lattice.row(center, reach, dy));
            rows.flat_map(row).filter(move |&other| other != center)
        })
    }

    /// One step of a random walk: any of the cells [`around`](Self::around) `cell`, or `cell` itself if there are none.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// let island = DenseGrid2D::bounded(8, 5)?;
    /// let next = island.random_step(IVec2::ZERO, VonNeumann(1), ctx.rng());
    /// assert!(next == IVec2::X || next == IVec2::Y);
    /// # Ok(()) }
    /// ```
    #[inline(always)]
    pub fn random_step(&self, cell: IVec2, reach: Reach, rng: &mut impl Random) -> IVec2 {
        let (radius, side) = (reach.extent(0), reach.extent(0).min(100) as i32 * 2 + 1);
        let corner = cell.wrapping_sub(IVec2::splat(side / 2));
        if matches!(reach, Reach::Moore(1..=100))
            && !self.shape.is_hexagonal
            && self.holds(corner)
            && self.holds(corner + (side - 1))
        {
            let other = rng.below((side * side - 1) as u32) as i32;
            let place = other + i32::from(other >= side * side / 2);
            return corner + IVec2::new(place % side, place / side);
        }
        self.random_step_anywhere(cell, reach, radius, rng)
    }

    fn random_step_anywhere(&self, cell: IVec2, reach: Reach, radius: u32, rng: &mut impl Random) -> IVec2 {
        let Some(cell) = self.locate(cell).filter(|_| radius > 0 && self.area() > 1) else { return cell };
        if self.shape.is_hexagonal {
            let count = self.around(cell, reach).count().min(u32::MAX as usize) as u32;
            return self.around(cell, reach).nth(rng.below(count.max(1)) as usize).unwrap_or(cell);
        }
        let [(left, columns), (down, rows)] = [0, 1].map(|axis| {
            let (low, high) = self.span(axis, radius).into_inner();
            let (low, high) = if self.wraps {
                (low, high)
            } else {
                (low.max(-cell[axis]), high.min(self.size[axis] - 1 - cell[axis]))
            };
            (low, (high - low + 1) as u32)
        });
        loop {
            let step = IVec2::new(left + rng.below(columns) as i32, down + rng.below(rows) as i32);
            if step != IVec2::ZERO && reach.includes(step) {
                return self.expect(cell + step);
            }
        }
    }
}

/// The width and height, as in `80 × 24`.
impl fmt::Display for Lattice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.shape.planes {
            0 => write!(f, "{} × {}", self.size.x, self.size.y),
            planes => write!(f, "{} × {} × {planes}", self.size.x, self.size.y / planes),
        }
    }
}

stored!("Lattice" for Lattice { size, wraps } since 2 { shape } if |it| it.size.min_element() >= 0 && it.shape.planes >= 0 && it.size.y % it.shape.planes.max(1) == 0);
