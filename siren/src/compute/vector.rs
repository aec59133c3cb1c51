//! Packs of vectors. Each method repeats the order of operations of its namesake in glam.

use std::fmt::{Debug, Display};
use std::ops::{Add, Div, Mul, Rem, Sub};

use glam::{DVec2, DVec3, IVec2, IVec3, Vec2, Vec3};

use super::backend::{Cpu, PackBackend};
use super::number::{Float, Number};
use super::varying::{Live, Packed, Varying, splat};

/// The type of a vector's coordinates: `f32`, `f64` or `i32`.
#[doc(hidden)]
pub trait Coordinate:
    Number
    + Into<f64>
    + Debug
    + Display
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
{
}

impl Coordinate for f32 {}
impl Coordinate for f64 {}
impl Coordinate for i32 {}

/// A float with its vector types: `f32` with [`Vec2`] and [`Vec3`], or `f64` with [`DVec2`] and [`DVec3`].
pub trait Real: Float {
    /// The plane vector with coordinates of this type.
    type Vector2: Vector<Coordinate = Self>;
    /// The space vector with coordinates of this type.
    type Vector3: Vector<Coordinate = Self>;
}

impl Real for f32 {
    type Vector2 = Vec2;
    type Vector3 = Vec3;
}

impl Real for f64 {
    type Vector2 = DVec2;
    type Vector3 = DVec3;
}

/// [`Vec2`], [`DVec2`], [`Vec3`], [`DVec3`], [`IVec2`] or [`IVec3`].
#[diagnostic::on_unimplemented(
    message = "a position must be a vector, not `{Self}`",
    note = "use `Vec2`, `DVec2`, `Vec3` or `DVec3` in a field, and `IVec2` or `IVec3` on a grid"
)]
pub trait Vector: Packed + crate::base::store::Stored + PartialEq + Default + Debug + Send + Sync {
    /// The type of a coordinate.
    type Coordinate: Coordinate;
    /// How many coordinates there are.
    const DIMENSIONS: usize;

    #[doc(hidden)]
    fn axis(self, axis: usize) -> Self::Coordinate;
    #[doc(hidden)]
    fn from_axes(along: impl FnMut(usize) -> Self::Coordinate) -> Self;
    #[doc(hidden)]
    fn split<B: PackBackend>(vector: Varying<B, Self>, axis: usize) -> Varying<B, Self::Coordinate>;
    #[doc(hidden)]
    fn join<B: PackBackend>(along: impl Fn(usize) -> Varying<B, Self::Coordinate>) -> Varying<B, Self>;
}

/// The coordinates of a pack of plane vectors.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct Xy<B: PackBackend, T: Number> {
    pub x: Varying<B, T>,
    pub y: Varying<B, T>,
}

/// The coordinates of a pack of space vectors.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct Xyz<B: PackBackend, T: Number> {
    pub x: Varying<B, T>,
    pub y: Varying<B, T>,
    pub z: Varying<B, T>,
}

impl<B: PackBackend, V: Vector> Varying<B, V> {
    inline! {
        /// Applies `op` to each coordinate of `self` and `other`.
        pub(crate) fn zip(
            self,
            other: Self,
            op: impl Fn(Varying<B, V::Coordinate>, Varying<B, V::Coordinate>) -> Varying<B, V::Coordinate>,
        ) -> Self {
            V::join(#[inline(always)] |k| op(V::split(self, k), V::split(other, k)))
        }

        pub(crate) fn inner(self, other: Self) -> Varying<B, V::Coordinate> {
            let mut sum = V::split(self, 0) * V::split(other, 0);
            for k in 1..V::DIMENSIONS {
                sum = sum + V::split(self, k) * V::split(other, k);
            }
            sum
        }
    }
}

macro_rules! vectors {
    ($($v:ident $t:ident $pack:ident $axes:literal: $($c:ident $k:literal),+;)*) => {$(
        impl Vector for $v {
            type Coordinate = $t;
            const DIMENSIONS: usize = $axes;

            inline! {
                fn axis(self, axis: usize) -> $t { self[axis] }
                fn from_axes(mut along: impl FnMut(usize) -> $t) -> $v { $v::new($(along($k)),+) }
                fn split<B: PackBackend>(vector: Varying<B, $v>, axis: usize) -> Varying<B, $t> { [$(vector.$c),+][axis] }
                fn join<B: PackBackend>(along: impl Fn(usize) -> Varying<B, $t>) -> Varying<B, $v> {
                    Varying::<B, $v>::new($(along($k)),+)
                }
            }
        }

        impl Packed for $v {
            type Pack<B: PackBackend> = $pack<B, $t>;
            const WORDS: usize = $axes * $t::WORDS;
            const BLANK: Self = <$v>::ZERO;

            inline! {
                fn from_words<B: PackBackend>(b: B, words: &mut impl Iterator<Item = Varying<B, u32>>) -> $pack<B, $t> {
                    $pack { $($c: Varying::from_words(b, words)),+ }
                }
                fn to_words<B: PackBackend>(vector: Varying<B, $v>, words: &mut impl Extend<Varying<B, u32>>) {
                    $(vector.$c.to_words(words);)+
                }
                fn splat<B: PackBackend>(self, b: B) -> $pack<B, $t> { $pack { $($c: splat(b, self.$c)),+ } }
                fn select<B: PackBackend>(mask: B::Mask, yes: $pack<B, $t>, no: $pack<B, $t>) -> $pack<B, $t> {
                    let mask = Live::from_pack(yes.x.backend, mask);
                    $pack { $($c: mask.select(yes.$c, no.$c)),+ }
                }
                fn or_blank<B: PackBackend>(live: Live<B>, vector: Varying<B, $v>) -> Varying<B, $v> {
                    Varying::<B, $v>::new($($t::or_blank(live, vector.$c)),+)
                }
                fn gather<B: Cpu>(b: B, value: impl Fn(usize) -> $v) -> $pack<B, $t> {
                    $pack { $($c: Varying::gather(b, #[inline(always)] |i| value(i).$c)),+ }
                }
                fn slot<B: Cpu>(pack: &$pack<B, $t>, index: usize) -> $v { $v::new($(pack.$c.slot(index)),+) }
            }
        }

        impl<B: PackBackend> Add for Varying<B, $v> {
            type Output = Self;
            inline! { fn add(self, other: Self) -> Self { Self::new($(self.$c + other.$c),+) } }
        }

        impl<B: PackBackend> Sub for Varying<B, $v> {
            type Output = Self;
            inline! { fn sub(self, other: Self) -> Self { Self::new($(self.$c - other.$c),+) } }
        }

        impl<B: PackBackend> Mul<Varying<B, $t>> for Varying<B, $v> {
            type Output = Self;
            inline! { fn mul(self, by: Varying<B, $t>) -> Self { Self::new($(self.$c * by),+) } }
        }

        #[doc(hidden)]
        impl<B: PackBackend> Varying<B, $v> {
            inline! {
                pub(crate) fn new($($c: Varying<B, $t>),+) -> Self {
                    let pack = $pack { $($c),+ };
                    Varying::from_pack(pack.x.backend, pack)
                }

                pub fn dot(self, other: Self) -> Varying<B, $t> { self.inner(other) }
                pub fn length_squared(self) -> Varying<B, $t> { self.dot(self) }
                pub fn distance_squared(self, other: Self) -> Varying<B, $t> { (self - other).length_squared() }
                pub fn abs(self) -> Self { Self::new($(self.$c.abs()),+) }
                pub fn min(self, other: Self) -> Self { Self::new($(self.$c.min(other.$c)),+) }
                pub fn max(self, other: Self) -> Self { Self::new($(self.$c.max(other.$c)),+) }
                pub fn clamp(self, low: Self, high: Self) -> Self { Self::new($(self.$c.clamp(low.$c, high.$c)),+) }
            }
        }
    )*};
}

vectors! {
    Vec2 f32 Xy 2: x 0, y 1;
    DVec2 f64 Xy 2: x 0, y 1;
    IVec2 i32 Xy 2: x 0, y 1;
    IVec3 i32 Xyz 3: x 0, y 1, z 2;
    Vec3 f32 Xyz 3: x 0, y 1, z 2;
    DVec3 f64 Xyz 3: x 0, y 1, z 2;
}

macro_rules! real {
    ($($v:ident $t:ident: $($c:ident)+;)*) => {$(
        #[doc(hidden)]
        impl<B: PackBackend> Varying<B, $v> {
            inline! {
                fn resized(self, length_squared: Varying<B, $t>, to: Varying<B, $t>) -> Self {
                    let length = length_squared.sqrt();
                    Self::new($(self.$c / length),+) * to
                }

                pub fn length(self) -> Varying<B, $t> { self.length_squared().sqrt() }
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
                pub fn floor(self) -> Self { Self::new($(self.$c.floor()),+) }
                pub fn is_finite(self) -> Live<B> { self.constant(true) $(& self.$c.is_finite())+ }
            }
        }
    )*};
}

real!(Vec2 f32: x y; DVec2 f64: x y; Vec3 f32: x y z; DVec3 f64: x y z;);

macro_rules! plane {
    ($($v:ident $t:ident),*) => {$(
        #[doc(hidden)]
        impl<B: PackBackend> Varying<B, $v> {
            inline! {
                pub fn perp_dot(self, other: Self) -> Varying<B, $t> { self.x * other.y - self.y * other.x }
                pub fn perp(self) -> Self { Self::new(-self.y, self.x) }
                pub fn rotate(self, by: Self) -> Self {
                    Self::new(self.x * by.x - self.y * by.y, self.y * by.x + self.x * by.y)
                }
            }
        }
    )*};
}

plane!(Vec2 f32, DVec2 f64, IVec2 i32);

macro_rules! space {
    ($($v:ident),*) => {$(
        #[doc(hidden)]
        impl<B: PackBackend> Varying<B, $v> {
            inline! {
                pub fn cross(self, b: Self) -> Self {
                    Self::new(self.y * b.z - b.y * self.z, self.z * b.x - b.z * self.x, self.x * b.y - b.x * self.y)
                }
            }
        }
    )*};
}

space!(Vec3, DVec3);

macro_rules! conversions {
    ($($from:ident: $($name:ident $to:ident),+;)*) => {$(
        #[doc(hidden)]
        impl<B: PackBackend> Varying<B, $from> {
            inline! { $(pub fn $name(self) -> Varying<B, $to> { $to::join(#[inline(always)] |k| $from::split(self, k).cast()) })+ }
        }
    )*};
}

conversions! {
    Vec2: as_dvec2 DVec2, as_ivec2 IVec2;
    DVec2: as_vec2 Vec2, as_ivec2 IVec2;
    IVec2: as_vec2 Vec2, as_dvec2 DVec2;
    Vec3: as_dvec3 DVec3, as_ivec3 IVec3;
    DVec3: as_vec3 Vec3, as_ivec3 IVec3;
    IVec3: as_vec3 Vec3, as_dvec3 DVec3;
}
