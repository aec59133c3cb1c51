//! A field's edges and distances, in any number of dimensions.

use crate::base::error::{Error, Result};
use crate::base::store::{Stored, stored};
use crate::compute::{Number, PackBackend, Varying, Vector, single};

/// The longest side, at which a squared distance still fits an `f32`.
const LONGEST: f64 = 1e18;
/// The furthest apart that neighbouring floats may be in a field, unless the user accepts more.
const COARSEST: f64 = 0.01;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Extent<V> {
    /// The lowest corner.
    pub(crate) origin: V,
    /// The length of each side. A side is infinite along an axis where a fluid has no edge.
    pub(crate) size: V,
    pub(crate) wraps: bool,
}

impl<V: Vector> Extent<V> {
    pub(super) fn new(sides: &[V::Coordinate], wraps: bool) -> Result<Self> {
        if sides.iter().map(|&side| side.into()).all(|side: f64| side > 0.0 && side <= LONGEST) {
            return Ok(Self { origin: V::default(), size: V::from_axes(|axis| sides[axis]), wraps });
        }
        let sides: Vec<_> = sides.iter().map(|side| format!("{side:?}")).collect();
        Err(Error::usage(format!("a field's sides must be above 0 and at most {LONGEST:e}, not {}", sides.join(" × "))))
    }

    /// The highest corner.
    #[inline]
    pub(crate) fn end(&self) -> V {
        V::from_axes(|axis| self.origin.axis(axis) + self.size.axis(axis))
    }

    /// A point's coordinates from the lowest corner.
    #[inline(always)]
    pub(super) fn relative(&self, point: V) -> [f64; 3] {
        let (point, origin) = (coordinates(point), coordinates(self.origin));
        [point[0] - origin[0], point[1] - origin[1], point[2] - origin[2]]
    }

    /// This field, moved to start at `origin`. Its sides become the distances between its corners as they are rounded.
    pub(super) fn moved_to(self, origin: V) -> Result<Self> {
        let end = Self { origin, ..self }.end();
        let moved = Self { origin, size: V::from_axes(|axis| end.axis(axis) - origin.axis(axis)), ..self };
        match coordinates(moved.size)[..V::DIMENSIONS].iter().all(|side| *side > 0.0 && side.is_finite()) {
            true => moved.check_precision(),
            false => Err(Error::usage(format!("a field of size {:?} cannot start at {origin:?}", self.size))),
        }
    }

    /// Refuses a field in which a short move could be lost to rounding.
    pub(super) fn check_precision(self) -> Result<Self> {
        let furthest = |corner: V| coordinates(corner).into_iter().fold(0.0, |most, x| x.abs().max(most));
        let (is_single, side) = (size_of::<V::Coordinate>() == 4, furthest(self.origin).max(furthest(self.end())));
        let far = side.next_down();
        let spacing = (far.next_up() - far) * if is_single { f64::from(1 << 29) } else { 1.0 };
        let cure = if is_single {
            "use `f64` positions, as in `Field2D<f64>` with `DVec2`, or a larger unit"
        } else {
            "use a larger unit"
        };
        if spacing <= COARSEST {
            return Ok(self);
        } else if self.origin != V::default() {
            return Err(Error::usage(format!(
                "at {side} from zero, positions are up to {spacing} apart, so a shorter move would be lost; {cure}"
            )));
        }
        Err(Error::usage(format!(
            "in a field of side {side}, positions are up to {spacing} apart, so a shorter move would be lost; {cure}. If that is \
             fine enough, make it with `coarse_torus` or `coarse_bounded`"
        )))
    }

    /// Whether a finite point is outside a bounded field by more than rounding.
    #[inline]
    pub(crate) fn is_beyond_a_wall(&self, point: V) -> bool {
        let is_beyond = |(x, side): (f64, f64)| x.is_finite() && (x - 0.5 * side).abs() > 0.500_001 * side;
        !self.wraps && self.is_set() && self.relative(point).into_iter().zip(coordinates(self.size)).any(is_beyond)
    }

    /// The shortest vector from one point to another, and its squared length.
    #[inline(always)]
    pub(crate) fn offset(&self, from: V, to: V) -> (V, V::Coordinate) {
        let offset = self.offsets(single(from), single(to));
        (offset.slot(0), offset.inner(offset).slot(0))
    }

    /// The shortest vectors between two packs of points. Across an edge, the far coordinate is moved back by a whole
    /// side. With an origin at zero that subtraction is exact, so an offset is rounded once. Two agents' offsets to each other are exact
    /// opposites.
    #[inline(always)]
    pub(crate) fn offsets<B: PackBackend>(&self, from: Varying<B, V>, to: Varying<B, V>) -> Varying<B, V> {
        V::join(
            #[inline(always)]
            |axis| {
                let (from, to) = (V::split(from, axis), V::split(to, axis));
                let direct = to - from;
                if !self.wraps {
                    return direct;
                }
                let side = from.constant(self.size.axis(axis));
                let half = side * side.of(0.5);
                half.below(direct).select(to - side, to) - direct.below(-half).select(from - side, from)
            },
        )
    }

    /// The point inside the field that `point` stands for, or `None` if it is not finite.
    #[inline]
    pub(crate) fn confine(&self, point: V) -> Option<V> {
        let (zero, mut finite) = (V::Coordinate::default(), true);
        let inside = V::from_axes(|axis| {
            let (x, low, side) = (point.axis(axis), self.origin.axis(axis), self.size.axis(axis));
            if low <= x && x < low + side {
                return x;
            }
            finite &= x.into().is_finite();
            if side.into().is_infinite() {
                return x;
            } else if !self.wraps {
                return if x < low { low } else { low + side };
            }
            let x = x - low;
            let rest = if zero - side < x && x < zero { x } else { x % side };
            let wrapped = low + if rest < zero { rest + side } else { rest };
            // A tiny negative remainder plus the side rounds up to the side itself.
            if wrapped < low + side { wrapped } else { low }
        });
        finite.then_some(inside)
    }

    /// [`confine`](Self::confine) in a shader, where a point of `who` that is not finite is a fault.
    #[cfg(gpu)]
    pub(crate) fn confine_traced<B: PackBackend>(&self, point: Varying<B, V>, who: &str) -> Varying<B, V> {
        V::join(|axis| {
            let x = V::split(point, axis);
            let (zero, side, live) = (x.of(0.0), x.constant(self.size.axis(axis)), x.constant(true));
            (x.unordered() | !x.abs().below(x.of(f64::INFINITY)))
                .fault(format_args!("the position of a `{who}` is not finite"));
            let [low, high] = [self.origin, self.end()].map(|corner| x.constant(corner.axis(axis)));
            if !self.wraps {
                return x.clamp(low, high);
            }
            let along = x - low;
            let rest = along.abs().below(side).select(along, along.remainder(side, live));
            let wrapped = low + rest.below(zero).select(rest + side, rest);
            let wrapped = (low.at_most(wrapped) & wrapped.below(high)).select(wrapped, low);
            (low.at_most(x) & x.below(high)).select(x, wrapped)
        })
    }

    /// Whether the field has a size. The default, which a population has until `init` gives it a real field, has none.
    pub(crate) fn is_set(&self) -> bool {
        self.size != V::default()
    }

    /// `radius`, widened to cover whatever rounding could bring within it.
    #[inline]
    pub(crate) fn reach(&self, radius: V::Coordinate) -> f64 {
        let (relative, tiny) = if size_of::<V::Coordinate>() == 4 { (1e-6, 1e-18) } else { (1e-14, 1e-150) };
        // Away from zero, the step across the edge of a torus is rounded.
        radius.into() * (1.0 + relative)
            + tiny
            + relative * coordinates(self.origin).iter().map(|x| x.abs()).sum::<f64>()
            + 1e-14 * coordinates(self.size).iter().filter(|side| side.is_finite()).sum::<f64>()
    }

    /// How far each copy of the field is shifted along `axis`, the field itself first.
    #[inline]
    pub(super) fn images(&self, axis: usize) -> impl Iterator<Item = f64> {
        let side = coordinates(self.size)[axis];
        [0.0, -side, side].into_iter().take(if self.wraps && axis < V::DIMENSIONS && side.is_finite() { 3 } else { 1 })
    }

    /// Checks the radius of a pass.
    pub(crate) fn check_radius(radius: V::Coordinate) -> Result {
        if radius >= V::Coordinate::convert_scalar(0.0) {
            return Ok(());
        }
        Err(Error::new(format!("the radius of a pass must be 0 or more, not {radius}")))
    }
}

/// A bounding box. Indexes do their geometry in `f64`, whatever the field's precision.
#[derive(Clone, Copy, Debug)]
pub(super) struct Area {
    pub(super) low: [f64; 3],
    pub(super) high: [f64; 3],
}

impl Default for Area {
    fn default() -> Self {
        Self { low: [f64::INFINITY; 3], high: [f64::NEG_INFINITY; 3] }
    }
}

impl Area {
    #[inline]
    pub(super) fn around<V: Vector>(points: &[V]) -> Self {
        points
            .iter()
            .map(|&point| coordinates(point))
            .fold(Self::default(), |area, p| area.union(Self { low: p, high: p }))
    }

    #[inline]
    pub(super) fn union(mut self, other: Self) -> Self {
        for axis in 0..3 {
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

/// A point's coordinates in `f64`. A point in the plane has a `z` of 0.
#[inline(always)]
pub(crate) fn coordinates<V: Vector>(point: V) -> [f64; 3] {
    [
        point.axis(0).into(),
        point.axis(1).into(),
        if V::DIMENSIONS == 3 { point.axis(V::DIMENSIONS - 1).into() } else { 0.0 },
    ]
}

stored!("Extent" [V: Stored + Default] for Extent<V>: V { size, wraps } since 2 { origin });
