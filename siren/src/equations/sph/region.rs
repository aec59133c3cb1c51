//! Shapes, for saying where a fluid and its walls are.

use std::fmt;
use std::ops::{BitOr, Sub};
use std::sync::Arc;

use glam::DVec3;

use super::SphVector;

/// A part of space, for an [`Sph`](crate::Sph). `a | b` is the union of two, and `a - b` is `a` without `b`.
///
/// ```
/// # use siren::prelude::*;
/// let channel = Region::<Vec2>::block([0.0, 0.0], [8.0, 1.0]);
/// let with_trap = channel | Region::block([3.0, 1.0], [4.0, 2.0]);
/// let inside = with_trap - Region::ball([6.0, 0.5], 0.2);
/// assert!(inside.contains([3.5, 1.5]) && !inside.contains([6.0, 0.5]));
/// ```
#[derive(Clone)]
pub struct Region<V> {
    /// The corners of the region's bounding box.
    pub(super) low: DVec3,
    pub(super) high: DVec3,
    pub(super) test: Arc<dyn Fn(DVec3) -> bool + Send + Sync>,
    vector: std::marker::PhantomData<V>,
}

impl<V: SphVector> Region<V> {
    fn new(low: DVec3, high: DVec3, test: impl Fn(DVec3) -> bool + Send + Sync + 'static) -> Self {
        Self { low, high, test: Arc::new(test), vector: std::marker::PhantomData }
    }

    /// The rectangle or box with these two opposite corners.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let channel = Region::<Vec2>::block([0.0, 0.0], [8.0, 1.0]);
    /// assert!(channel.contains([8.0, 0.5]) && !channel.contains([4.0, 1.5]));
    /// ```
    pub fn block(corner: impl Into<V>, opposite: impl Into<V>) -> Self {
        let (a, b) = (corner.into().widened(), opposite.into().widened());
        let (low, high) = if a.is_nan() || b.is_nan() { (DVec3::NAN, DVec3::NAN) } else { (a.min(b), a.max(b)) };
        Self::new(low, high, move |point| point.cmpge(low).all() && point.cmple(high).all())
    }

    /// A disc or a ball.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let droplet = Region::<Vec3>::ball([0.0, 0.0, 1.0], 0.5);
    /// assert!(droplet.contains([0.0, 0.0, 1.4]));
    /// ```
    pub fn ball(center: impl Into<V>, radius: V::Coordinate) -> Self {
        let (center, reach) = (center.into().widened(), V::from_axes(|_| radius).widened().abs());
        Self::new(center - reach, center + reach, move |point| point.distance(center) <= radius.into())
    }

    /// The points of this region that pass `test`. Any shape can be cut from a block in this way.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let beach = Region::<Vec2>::block([0.0, 0.0], [4.0, 1.0]).filter(|point| point.y < 0.25 * point.x);
    /// assert!(beach.contains([3.0, 0.5]) && !beach.contains([1.0, 0.5]));
    /// ```
    pub fn filter(self, test: impl Fn(V) -> bool + Send + Sync + 'static) -> Self {
        Self::new(self.low, self.high, move |point| (self.test)(point) && test(V::narrowed(point)))
    }

    /// Whether a point is inside, or on the surface.
    ///
    /// See [`block`](Self::block) for an example.
    pub fn contains(&self, point: impl Into<V>) -> bool {
        (self.test)(point.into().widened())
    }

    /// The region with any part that sticks out of a periodic axis wrapped around to the other side.
    pub(super) fn wrapped(self, periods: DVec3) -> Self {
        (0..3).fold(self, |region, axis| {
            let (shift, low, high) = (DVec3::AXES[axis] * periods, region.low, region.high);
            if periods[axis] == 0.0 || (low[axis] >= 0.0 && high[axis] <= periods[axis]) {
                return region;
            }
            Self::new(low, high, move |point| [point, point - shift, point + shift].into_iter().any(&*region.test))
        })
    }

    pub(super) fn is_finite(&self) -> bool {
        self.low.is_finite() && self.high.is_finite()
    }
}

impl<V: SphVector> BitOr for Region<V> {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        let spoilt = if self.is_finite() && other.is_finite() { 0.0 } else { f64::NAN };
        let (low, high) = (self.low.min(other.low) + spoilt, self.high.max(other.high));
        Self::new(low, high, move |point| (self.test)(point) || (other.test)(point))
    }
}

impl<V: SphVector> Sub for Region<V> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::new(self.low, self.high, move |point| (self.test)(point) && !(other.test)(point))
    }
}

impl<V> fmt::Debug for Region<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Region").field("low", &self.low).field("high", &self.high).finish_non_exhaustive()
    }
}
