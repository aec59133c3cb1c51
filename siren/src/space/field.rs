//! The continuous plane: its edges and its distances.

use crate::compute::{Backend, Real, Varying, Vector, Xy, single};
use crate::error::{Error, Result};
use crate::random::Random;

/// A rectangle of continuous space with a corner at the origin, in `f32` or `f64`.
///
/// A [`Population`](crate::Population) keeps its agents inside: on a torus they wrap into
/// `0.0..size`, and in a bounded field they stop at the edge, within `0.0..=size`.
///
/// ```
/// # use siren::prelude::*;
/// let sky = Field2D::torus(10.0_f32, 10.0)?;
/// assert_eq!(sky.offset(Vec2::new(9.0, 5.0), Vec2::new(1.0, 5.0)), Vec2::new(2.0, 0.0));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Field2D<T: Real = f32> {
    size: [T; 2],
    wraps: bool,
}

/// The longest side, at which a squared distance still fits an `f32`.
const LONGEST: f64 = 1e18;

impl<T: Real> Field2D<T> {
    /// A field whose opposite edges are joined.
    ///
    /// # Errors
    /// Unless both sides are above 0 and at most 10¹⁸.
    pub fn torus(width: T, height: T) -> Result<Self> {
        Ok(Self { wraps: true, ..Self::bounded(width, height)? })
    }

    /// A field with walls.
    ///
    /// # Errors
    /// Unless both sides are above 0 and at most 10¹⁸.
    pub fn bounded(width: T, height: T) -> Result<Self> {
        if [width, height].into_iter().map(T::into).all(|side: f64| side > 0.0 && side <= LONGEST) {
            return Ok(Self { size: [width, height], wraps: false });
        }
        Err(Error::usage(format!(
            "a field's width and height must be above 0 and at most {LONGEST:e}, not {width:?} and {height:?}"
        )))
    }

    /// The width and height.
    pub fn size(&self) -> T::Vector {
        self.size.into()
    }

    /// Whether opposite edges are joined.
    pub fn is_torus(&self) -> bool {
        self.wraps
    }

    /// A uniformly random point.
    pub fn random_point(&self, rng: &mut impl Random) -> T::Vector {
        self.size.map(|side| rng.uniform(T::default(), side)).into()
    }

    /// The shortest vector from one point in the field to another.
    #[inline]
    pub fn offset(&self, from: T::Vector, to: T::Vector) -> T::Vector {
        let offset = self.offsets(T::Vector::split(single(from)), T::Vector::split(single(to)));
        [offset.x.slot(0), offset.y.slot(0)].into()
    }

    /// The length of [`offset`](Self::offset).
    pub fn distance(&self, from: T::Vector, to: T::Vector) -> T {
        single(Self::length_squared(self.offset(from, to))).sqrt().slot(0)
    }

    #[inline]
    pub(crate) fn length_squared(offset: T::Vector) -> T {
        let [x, y] = offset.into();
        x * x + y * y
    }

    #[inline(always)]
    pub(crate) fn offsets<B: Backend>(&self, from: Xy<B, T>, to: Xy<B, T>) -> Xy<B, T> {
        Xy { x: self.along(0, from.x, to.x), y: self.along(1, from.y, to.y) }
    }

    /// Across an edge, the far coordinate is moved back by a whole side. That subtraction is exact,
    /// so an offset is rounded once, and two agents' offsets to each other are exact opposites.
    #[inline(always)]
    fn along<B: Backend>(&self, axis: usize, from: Varying<B, T>, to: Varying<B, T>) -> Varying<B, T> {
        let direct = to - from;
        if !self.wraps {
            return direct;
        }
        let side = from.constant(self.size[axis]);
        let half = side * side.of(0.5);
        let to = half.below(direct).select(to - side, to);
        let from = direct.below(-half).select(from - side, from);
        to - from
    }

    /// The point inside the field that `point` stands for, or `None` if it is not finite.
    #[inline]
    pub(crate) fn confine(&self, point: T::Vector) -> Option<T::Vector> {
        let zero = T::default();
        let mut point: [T; 2] = point.into();
        for (x, side) in point.iter_mut().zip(self.size) {
            if zero <= *x && *x < side {
                continue;
            } else if !(*x).into().is_finite() {
                return None;
            } else if self.wraps {
                let rest = *x % side;
                let wrapped = if rest < zero { rest + side } else { rest };
                // A tiny negative rest rounds up to the side itself.
                *x = if wrapped < side { wrapped } else { zero };
            } else {
                *x = if *x < zero { zero } else { side };
            }
        }
        Some(point.into())
    }

    /// False for the default, which a population has until `init` gives it a real field.
    pub(crate) fn is_set(&self) -> bool {
        self.size[0] > T::default()
    }

    /// `radius`, widened to cover whatever rounding could bring within it.
    pub(super) fn reach(&self, radius: T) -> f64 {
        let (relative, tiny) = if size_of::<T>() == 4 { (1e-6, 1e-18) } else { (1e-14, 1e-150) };
        let radius: f64 = radius.into();
        radius * (1.0 + relative) + tiny + 1e-14 * (self.size[0].into() + self.size[1].into())
    }

    /// How far each copy of the field is shifted along `axis`, the field itself first.
    pub(super) fn images(&self, axis: usize) -> impl Iterator<Item = f64> {
        let side: f64 = self.size[axis].into();
        [0.0, -side, side].into_iter().take(if self.wraps { 3 } else { 1 })
    }
}

/// A bounding box. Indexes do their geometry in `f64`, whatever the field's precision.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Area {
    pub(super) low: [f64; 2],
    pub(super) high: [f64; 2],
}

impl Default for Area {
    fn default() -> Self {
        Self { low: [f64::INFINITY; 2], high: [f64::NEG_INFINITY; 2] }
    }
}

impl Area {
    #[inline]
    pub(crate) fn around<V: Vector>(points: &[V]) -> Self {
        points
            .iter()
            .map(|&point| coordinates(point))
            .fold(Self::default(), |area, p| area.union(Self { low: p, high: p }))
    }

    #[inline]
    pub(super) fn union(mut self, other: Self) -> Self {
        for axis in 0..2 {
            // Plain comparisons, which are one instruction where `f64::min` is three.
            self.low[axis] = if other.low[axis] < self.low[axis] { other.low[axis] } else { self.low[axis] };
            self.high[axis] = if other.high[axis] > self.high[axis] { other.high[axis] } else { self.high[axis] };
        }
        self
    }

    pub(super) fn side(&self, axis: usize) -> f64 {
        (self.high[axis] - self.low[axis]).max(0.0)
    }

    /// Whether `low..=high` along `axis` touches the box.
    #[inline]
    pub(super) fn meets(&self, axis: usize, low: f64, high: f64) -> bool {
        low <= self.high[axis] && self.low[axis] <= high
    }
}

#[inline]
pub(crate) fn coordinates<V: Vector>(point: V) -> [f64; 2] {
    let point: [V::Real; 2] = point.into();
    point.map(Into::into)
}
