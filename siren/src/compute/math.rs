//! Maths functions that give the same bits on every system and at every SIMD width.
//!
//! The functions in std come from the platform and differ in the last bit between systems. Inside a
//! [`kernel`](crate::kernel), `x.exp()` and its like already mean these. Elsewhere, call them by name:
//!
//! ```
//! assert!((siren::math::exp(1.0) - std::f64::consts::E).abs() < 1e-15);
//! ```
//!
//! `exp` and `ln` are within 2 units in the last place (ulp), as is `cbrt`. `sin` and `cos` are within 3, `exp_m1`,
//! `ln_1p` and `atan2` within 4, and `tan` and `tanh` within 5. Past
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
    ///
    /// ```
    /// let survival = siren::math::exp(-0.5_f64);
    /// assert!((survival - 0.606_531).abs() < 1e-6);
    /// ```
    exp();
    /// The natural logarithm of `x`.
    ///
    /// ```
    /// let doubling_time = siren::math::ln(2.0_f64) / 0.1;
    /// assert!((doubling_time - 6.931_472).abs() < 1e-6);
    /// ```
    ln();
    /// `exp(x) - 1`, with all its digits even when `x` is near 0.
    ///
    /// ```
    /// let chance_in_a_day = -siren::math::exp_m1(-1e-20_f64);
    /// assert_eq!(chance_in_a_day, 1e-20);
    /// ```
    exp_m1();
    /// `ln(1 + x)`, with all its digits even when `x` is near 0.
    ///
    /// ```
    /// let hazard = -siren::math::ln_1p(-1e-20_f64);
    /// assert_eq!(hazard, 1e-20);
    /// ```
    ln_1p();
    /// The cube root of `x`.
    ///
    /// ```
    /// let side = siren::math::cbrt(27.0_f64);
    /// assert!((side - 3.0).abs() < 1e-15);
    /// ```
    cbrt();
    /// The angle, from -π to π, of the direction that goes `x` up for every `across` to the right.
    ///
    /// ```
    /// let heading = siren::math::atan2(1.0_f64, 0.0);
    /// assert_eq!(heading, std::f64::consts::FRAC_PI_2);
    /// ```
    atan2(across: T);
    /// The sine of `x` radians.
    ///
    /// ```
    /// let season = siren::math::sin(std::f64::consts::TAU * 91.25 / 365.0);
    /// assert!((season - 1.0).abs() < 1e-12);
    /// ```
    sin();
    /// The cosine of `x` radians.
    ///
    /// ```
    /// assert!((siren::math::cos(std::f64::consts::PI) + 1.0).abs() < 1e-12);
    /// ```
    cos();
    /// The tangent of `x` radians.
    ///
    /// ```
    /// let slope = siren::math::tan(45.0_f64.to_radians());
    /// assert!((slope - 1.0).abs() < 1e-12);
    /// ```
    tan();
    /// The hyperbolic tangent of `x`.
    ///
    /// ```
    /// let response = siren::math::tanh(10.0_f64);
    /// assert!((response - 1.0).abs() < 1e-6);
    /// ```
    tanh();
    /// `x` to a real power: within 1 ulp in `f32`, and about 2 + 3 |`power` ln `x`| ulp in `f64`.
    ///
    /// ```
    /// let metabolic_rate = siren::math::powf(16.0_f64, 0.75);
    /// assert!((metabolic_rate - 8.0).abs() < 1e-12);
    /// ```
    powf(power: T);
    /// `x` to a whole power.
    ///
    /// ```
    /// assert_eq!(siren::math::powi(2.0_f64, 10), 1024.0);
    /// ```
    powi(power: i32);
}
