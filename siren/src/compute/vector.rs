//! Packs of plane vectors. Each method repeats the order of operations of its namesake in glam.

use std::fmt::Debug;
use std::ops::{Add, Mul, Sub};

use glam::{DVec2, Vec2};

use super::backend::{Backend, Cpu};
use super::number::Float;
use super::varying::{Live, Packed, Varying, splat};

/// A float with a plane vector type: `f32` with [`Vec2`], or `f64` with [`DVec2`].
pub trait Real: Float {
    /// The vector with coordinates of this type.
    type Vector: Vector<Real = Self>;
}

/// [`Vec2`] or [`DVec2`].
#[diagnostic::on_unimplemented(message = "a position must be a `Vec2` or a `DVec2`, not `{Self}`")]
pub trait Vector: Packed + PartialEq + Debug + Send + Sync + From<[Self::Real; 2]> + Into<[Self::Real; 2]> {
    /// The type of a coordinate.
    type Real: Real<Vector = Self>;

    #[doc(hidden)]
    fn split<B: Backend>(vector: Varying<B, Self>) -> Xy<B, Self::Real>;
    #[doc(hidden)]
    fn join<B: Backend>(xy: Xy<B, Self::Real>) -> Varying<B, Self>;
}

/// The coordinates of a pack of vectors.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct Xy<B: Backend, T: Float> {
    pub x: Varying<B, T>,
    pub y: Varying<B, T>,
}

macro_rules! vectors {
    ($($v:ident $t:ident),*) => {$(
        impl Real for $t {
            type Vector = $v;
        }

        impl Vector for $v {
            type Real = $t;

            inline! {
                fn split<B: Backend>(vector: Varying<B, $v>) -> Xy<B, $t> { vector.pack }
                fn join<B: Backend>(xy: Xy<B, $t>) -> Varying<B, $v> { Varying::from_pack(xy.x.backend, xy) }
            }
        }

        impl Packed for $v {
            type Pack<B: Backend> = Xy<B, $t>;

            inline! {
                fn splat<B: Backend>(self, b: B) -> Xy<B, $t> { Xy { x: splat(b, self.x), y: splat(b, self.y) } }
                fn select<B: Backend>(mask: B::Mask, yes: Xy<B, $t>, no: Xy<B, $t>) -> Xy<B, $t> {
                    let mask = Live::from_pack(yes.x.backend, mask);
                    Xy { x: mask.select(yes.x, no.x), y: mask.select(yes.y, no.y) }
                }
                fn gather<B: Cpu>(b: B, value: impl Fn(usize) -> $v) -> Xy<B, $t> {
                    Xy {
                        x: Varying::gather(b, #[inline(always)] |i| value(i).x),
                        y: Varying::gather(b, #[inline(always)] |i| value(i).y),
                    }
                }
                fn slot<B: Cpu>(pack: &Xy<B, $t>, index: usize) -> $v { $v::new(pack.x.slot(index), pack.y.slot(index)) }
            }
        }

        impl<B: Backend> Add for Varying<B, $v> {
            type Output = Self;
            inline! { fn add(self, other: Self) -> Self { Self::new(self.x + other.x, self.y + other.y) } }
        }

        impl<B: Backend> Sub for Varying<B, $v> {
            type Output = Self;
            inline! { fn sub(self, other: Self) -> Self { Self::new(self.x - other.x, self.y - other.y) } }
        }

        impl<B: Backend> Mul<Varying<B, $t>> for Varying<B, $v> {
            type Output = Self;
            inline! { fn mul(self, by: Varying<B, $t>) -> Self { Self::new(self.x * by, self.y * by) } }
        }

        #[doc(hidden)]
        impl<B: Backend> Varying<B, $v> {
            inline! {
                pub(super) fn new(x: Varying<B, $t>, y: Varying<B, $t>) -> Self { $v::join(Xy { x, y }) }
                fn resized(self, length_squared: Varying<B, $t>, to: Varying<B, $t>) -> Self {
                    let length = length_squared.sqrt();
                    Self::new(self.x / length, self.y / length) * to
                }

                pub fn dot(self, other: Self) -> Varying<B, $t> { self.x * other.x + self.y * other.y }
                pub fn perp_dot(self, other: Self) -> Varying<B, $t> { self.x * other.y - self.y * other.x }
                pub fn perp(self) -> Self { Self::new(-self.y, self.x) }
                pub fn rotate(self, by: Self) -> Self {
                    Self::new(self.x * by.x - self.y * by.y, self.y * by.x + self.x * by.y)
                }
                pub fn length_squared(self) -> Varying<B, $t> { self.dot(self) }
                pub fn length(self) -> Varying<B, $t> { self.length_squared().sqrt() }
                pub fn distance_squared(self, other: Self) -> Varying<B, $t> { (self - other).length_squared() }
                pub fn distance(self, other: Self) -> Varying<B, $t> { (self - other).length() }
                pub fn normalize(self) -> Self { self * self.length().recip() }
                pub fn normalize_or(self, fallback: Self) -> Self {
                    let scale = self.length().recip();
                    (scale.is_finite() & scale.of(0.0).below(scale)).select(self * scale, fallback)
                }
                pub fn normalize_or_zero(self) -> Self { self.normalize_or(self.constant($v::ZERO)) }
                pub fn clamp_length(self, min: Varying<B, $t>, max: Varying<B, $t>) -> Self {
                    let squared = self.length_squared();
                    let short = squared.below(min * min);
                    (short | (max * max).below(squared)).select(self.resized(squared, short.select(min, max)), self)
                }
                pub fn clamp_length_max(self, max: Varying<B, $t>) -> Self { self.clamp_length(max.of(0.0), max) }
                pub fn clamp_length_min(self, min: Varying<B, $t>) -> Self { self.clamp_length(min, min.of(f64::INFINITY)) }
                pub fn lerp(self, other: Self, share: Varying<B, $t>) -> Self { self * (share.of(1.0) - share) + other * share }
                pub fn abs(self) -> Self { Self::new(self.x.abs(), self.y.abs()) }
                pub fn floor(self) -> Self { Self::new(self.x.floor(), self.y.floor()) }
                pub fn is_finite(self) -> Live<B> { self.x.is_finite() & self.y.is_finite() }
                pub fn min(self, other: Self) -> Self { Self::new(self.x.min(other.x), self.y.min(other.y)) }
                pub fn max(self, other: Self) -> Self { Self::new(self.x.max(other.x), self.y.max(other.y)) }
                pub fn clamp(self, low: Self, high: Self) -> Self {
                    Self::new(self.x.clamp(low.x, high.x), self.y.clamp(low.y, high.y))
                }
            }
        }
    )*};
}

vectors!(Vec2 f32, DVec2 f64);

#[doc(hidden)]
impl<B: Backend> Varying<B, Vec2> {
    inline! { pub fn as_dvec2(self) -> Varying<B, DVec2> { DVec2::join(Xy { x: self.x.cast(), y: self.y.cast() }) } }
}

#[doc(hidden)]
impl<B: Backend> Varying<B, DVec2> {
    inline! { pub fn as_vec2(self) -> Varying<B, Vec2> { Vec2::join(Xy { x: self.x.cast(), y: self.y.cast() }) } }
}
