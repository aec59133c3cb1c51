//! Continuous space, in two and three dimensions.

use super::Extent;
use crate::base::error::Result;
use crate::compute::random::Random;
use crate::compute::{Float, Real, Vector, single};

/// [`Field2D`] or [`Field3D`].
pub trait Field: Copy + Default + Send + Sync + 'static {
    /// The type of a position.
    type Point: Vector;

    #[doc(hidden)]
    fn extent(&self) -> Extent<Self::Point>;

    /// A field that wraps along each axis whose side is finite, and has no end along the others. It is for passes, not
    /// queries.
    #[doc(hidden)]
    fn open(sides: Self::Point) -> Self;
}

impl<V: Vector> Extent<V> {
    pub(crate) fn random_point(&self, rng: &mut impl Random) -> V
    where
        V::Coordinate: Float,
    {
        V::from_axes(|axis| rng.uniform(self.origin.axis(axis), self.end().axis(axis)))
    }
}

macro_rules! field {
    ($(#[$doc:meta])* $name:ident $vector:ident: $($side:ident),+) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub struct $name<T: Real = f32>(Extent<T::$vector>);

        impl<T: Real> $name<T> {
            /// A field whose opposite edges are joined.
            ///
            /// ```
            /// # use siren::prelude::*;
            /// let sky = Field2D::torus(10.0_f32, 5.0)?;
            /// assert!(sky.is_torus());
            /// # Ok::<(), Error>(())
            /// ```
            ///
            /// # Errors
            /// Unless every side is above 0, and short enough for floats to be at most 0.01 apart: 131,072 in `f32`.
            pub fn torus($($side: T),+) -> Result<Self> {
                Self::coarse_torus($($side),+)?.0.check_precision().map(Self)
            }

            /// A field with walls.
            ///
            /// ```
            /// # use siren::prelude::*;
            /// let tank = Field3D::bounded(10.0_f32, 5.0, 2.0)?;
            /// assert_eq!(tank.size(), Vec3::new(10.0, 5.0, 2.0));
            /// # Ok::<(), Error>(())
            /// ```
            ///
            /// # Errors
            /// As for [`torus`](Self::torus).
            pub fn bounded($($side: T),+) -> Result<Self> {
                Self::coarse_bounded($($side),+)?.0.check_precision().map(Self)
            }

            /// A [`torus`](Self::torus) whose floats may be any distance apart. A move of less than half their spacing
            /// is lost.
            ///
            /// ```
            /// # use siren::prelude::*;
            /// assert!(Field2D::torus(1e6_f32, 1e6).is_err());
            /// assert!(Field2D::coarse_torus(1e6_f32, 1e6).is_ok());
            /// ```
            ///
            /// # Errors
            /// Unless every side is above 0 and at most 10¹⁸.
            pub fn coarse_torus($($side: T),+) -> Result<Self> {
                Extent::new(&[$($side),+], true).map(Self)
            }

            /// A [`bounded`](Self::bounded) field whose floats may be any distance apart.
            ///
            /// ```
            /// # use siren::prelude::*;
            /// let country = Field2D::coarse_bounded(7e5_f32, 1.3e6)?;
            /// assert!(!country.is_torus());
            /// # Ok::<(), Error>(())
            /// ```
            ///
            /// # Errors
            /// As for [`coarse_torus`](Self::coarse_torus).
            pub fn coarse_bounded($($side: T),+) -> Result<Self> {
                Extent::new(&[$($side),+], false).map(Self)
            }

            /// This field with its lowest corner at `origin`, such as a place on a map.
            ///
            /// ```
            /// # use siren::prelude::*;
            /// let county = Field2D::bounded(4e4, 3e4)?.with_origin(DVec2::new(5e5, 4.2e6))?;
            /// assert_eq!(county.origin() + county.size(), DVec2::new(5.4e5, 4.23e6));
            /// assert_eq!(Field3D::bounded(8.0_f32, 8.0, 2.0)?.centered().origin(), Vec3::new(-4.0, -4.0, -1.0));
            /// # Ok::<(), Error>(())
            /// ```
            ///
            /// # Errors
            /// If the origin is not finite, or a corner is so far from zero that floats there are over 0.01 apart.
            pub fn with_origin(self, origin: T::$vector) -> Result<Self> {
                self.0.moved_to(origin).map(Self)
            }

            /// This field with its centre at zero.
            ///
            /// See [`with_origin`](Self::with_origin) for an example.
            pub fn centered(self) -> Self {
                let half = |axis| T::convert_scalar(-0.5) * self.0.size.axis(axis);
                Self(Extent { origin: T::$vector::from_axes(half), ..self.0 })
            }

            /// The lowest corner.
            ///
            /// See [`with_origin`](Self::with_origin) for an example.
            pub fn origin(&self) -> T::$vector {
                self.0.origin
            }

            /// The lengths of the sides.
            ///
            /// See [`bounded`](Self::bounded) for an example.
            pub fn size(&self) -> T::$vector {
                self.0.size
            }

            /// Whether opposite edges are joined.
            ///
            /// See [`torus`](Self::torus) for an example.
            pub fn is_torus(&self) -> bool {
                self.0.wraps
            }

            /// A uniformly random point.
            ///
            /// ```
            /// # use siren::prelude::*;
            /// # fn step(ctx: &mut Context) -> Result {
            /// let nest = Field2D::bounded(10.0_f32, 5.0)?.random_point(ctx.rng());
            /// assert!(nest.x <= 10.0 && nest.y <= 5.0);
            /// # Ok(()) }
            /// ```
            pub fn random_point(&self, rng: &mut impl Random) -> T::$vector {
                self.0.random_point(rng)
            }

            /// The shortest vector from one point in the field to another.
            ///
            /// ```
            /// # use siren::prelude::*;
            /// let sky = Field2D::torus(10.0_f32, 10.0)?;
            /// let (hawk, dove) = (Vec2::new(1.0, 5.0), Vec2::new(9.0, 5.0));
            /// assert_eq!((sky.offset(hawk, dove), sky.distance(hawk, dove)), (Vec2::new(-2.0, 0.0), 2.0));
            /// # Ok::<(), Error>(())
            /// ```
            #[inline]
            pub fn offset(&self, from: T::$vector, to: T::$vector) -> T::$vector {
                self.0.offset(from, to).0
            }

            /// The length of [`offset`](Self::offset).
            ///
            /// See [`offset`](Self::offset) for an example.
            pub fn distance(&self, from: T::$vector, to: T::$vector) -> T {
                single(self.0.offset(from, to).1).sqrt().slot(0)
            }
        }

        crate::base::store::stored!("Field" [T: Real] for $name<T>: T::$vector { 0 });

        impl<T: Real> Field for $name<T> {
            type Point = T::$vector;

            #[inline]
            fn extent(&self) -> Extent<T::$vector> {
                self.0
            }

            fn open(size: T::$vector) -> Self {
                Self(Extent { origin: Default::default(), size, wraps: (0..T::$vector::DIMENSIONS).any(|axis| size.axis(axis).into().is_finite()) })
            }
        }
    };
}

field! {
    /// A rectangle of continuous space, in `f32` or `f64`. Its lowest corner is at zero, unless you
    /// [move](Self::with_origin) it.
    ///
    /// A [`Population`](crate::Population) keeps its agents inside: on a torus they wrap, and in a bounded field they
    /// stop at the edge.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let sky = Field2D::torus(10.0_f32, 10.0)?;
    /// assert_eq!(sky.offset(Vec2::new(9.0, 5.0), Vec2::new(1.0, 5.0)), Vec2::new(2.0, 0.0));
    /// # Ok::<(), Error>(())
    /// ```
    Field2D Vector2: width, height
}

field! {
    /// A box of continuous space, which is to `Vec3` and `DVec3` what [`Field2D`] is to `Vec2` and `DVec2`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let tank = Field3D::torus(10.0_f32, 10.0, 4.0)?;
    /// assert_eq!(tank.distance(Vec3::ZERO, Vec3::new(0.0, 0.0, 3.0)), 1.0);
    /// # Ok::<(), Error>(())
    /// ```
    Field3D Vector3: width, height, depth
}
