//! The types that name a place on a mesh.

use glam::{DVec2, DVec3, Vec2, Vec3};

/// A position or a velocity in `D` dimensions: a float, a plane vector or a space vector.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a point in {D} dimensions",
    note = "use a float in one, `Vec2` or `DVec2` in two, and `Vec3` or `DVec3` in three"
)]
pub trait Point<const D: usize>: Copy + Send + Sync {
    /// The point's coordinates, padded with zeros to three.
    #[doc(hidden)]
    fn padded(self) -> [f64; 3];
    #[doc(hidden)]
    fn from_padded(coordinates: [f64; 3]) -> Self;
}

macro_rules! points {
    ($($d:literal $t:ty: |$p:ident| $padded:expr, |$c:pat_param| $point:expr;)*) => {$(
        impl Point<$d> for $t {
            inline! {
                fn padded(self) -> [f64; 3] { let $p = self; $padded }
                fn from_padded($c: [f64; 3]) -> Self { $point }
            }
        }
    )*};
}

points! {
    1 f64: |x| [x, 0.0, 0.0], |[x, ..]| x;
    1 f32: |x| [x.into(), 0.0, 0.0], |[x, ..]| x as f32;
    2 DVec2: |p| [p.x, p.y, 0.0], |[x, y, _]| DVec2::new(x, y);
    2 Vec2: |p| p.as_dvec2().padded(), |c| DVec2::from_padded(c).as_vec2();
    3 DVec3: |p| p.to_array(), |c| DVec3::from(c);
    3 Vec3: |p| p.as_dvec3().padded(), |c| DVec3::from(c).as_vec3();
}
