//! Maths functions that give the same bits on every system and at every SIMD width.
//!
//! Those in std come from the platform and differ in the last bit between systems. Inside a
//! [`kernel`](crate::kernel), `x.exp()` and its like already mean these. Elsewhere, call them by name:
//!
//! ```
//! assert!((siren::math::exp(1.0) - std::f64::consts::E).abs() < 1e-15);
//! ```
//!
//! `exp` and `ln` are within 2 units in the last place (ulp), `sin` and `cos` 3, `tan` and `tanh` 5. Past
//! an angle of 6000 in `f32` or 10⁶ in `f64`, the error is that of changing the angle's last bit.

use crate::compute::{Float, single};

macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident($($arg:ident: $t:ty),*);)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name<T: Float>(x: T $(, $arg: $t)*) -> T {
            single(x).$name($(single($arg)),*).slot(0)
        }
    )*};
}

functions! {
    /// e to the power `x`.
    exp();
    /// The natural logarithm of `x`.
    ln();
    /// The sine of `x` radians.
    sin();
    /// The cosine of `x` radians.
    cos();
    /// The tangent of `x` radians.
    tan();
    /// The hyperbolic tangent of `x`.
    tanh();
    /// `x` to a real power: within 1 ulp in `f32`, and about 2 + 3 |`power` ln `x`| ulp in `f64`.
    powf(power: T);
    /// `x` to a whole power.
    powi(power: i32);
}
