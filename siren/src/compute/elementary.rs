//! `exp`, `ln`, `sin`, `cos`, `atan2` and powers, written once over the back end so that all widths agree.
//!
//! Each reduces its argument as in Cody and Waite, *Software Manual for the Elementary Functions*
//! (1980), and sums a Taylor series until the next term is below the rounding error.
#![allow(missing_docs, reason = "public only for the macros")]

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, LOG2_E, PI, SQRT_2, TAU};

use super::backend::PackBackend;
use super::number::Float;
use super::varying::Varying;

/// `1 / n!`
const INVERSE_FACTORIALS: [f64; 18] = {
    let (mut table, mut factorial, mut n) = ([1.0; 18], 1.0, 1);
    while n < table.len() {
        factorial *= n as f64;
        table[n] = 1.0 / factorial;
        n += 1;
    }
    table
};

/// The constants that depend on the precision.
struct Precision {
    /// Parts that sum to ln 2 and to π/2. All but the last are short, so their multiples are exact.
    ln_2: [f64; 2],
    half_pi: [f64; 4],
    /// The largest angle whose multiples of `half_pi` are exact.
    exact_angles: f64,
    /// A bound on the argument of `exp`, whose result is zero or infinite well before it.
    exp_limit: f64,
    exp_terms: usize,
    ln_terms: usize,
    trig_terms: usize,
    atan_terms: usize,
}

const SINGLE: Precision = Precision {
    ln_2: [0.693_359_375, -2.121_944_400_546_905_8e-4],
    half_pi: [1.570_312_5, 4.837_512_969_970_703e-4, 7.549_533_620_476_723e-8, 2.563_344_151_594_519e-12],
    exact_angles: 6e3,
    exp_limit: 110.0,
    exp_terms: 8,
    ln_terms: 4,
    trig_terms: 4,
    atan_terms: 8,
};

const DOUBLE: Precision = Precision {
    ln_2: [0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10],
    half_pi: [1.570_796_326_734_125_6, 6.077_100_506_303_966e-11, 2.022_266_248_711_166_5e-21, 8.478_427_660_368_9e-32],
    exact_angles: 1e6,
    exp_limit: 760.0,
    exp_terms: 14,
    ln_terms: 10,
    trig_terms: 8,
    atan_terms: 19,
};

impl<B: PackBackend, T: Float> Varying<B, T> {
    const PRECISION: Precision = if size_of::<T>() == 4 { SINGLE } else { DOUBLE };
    /// Added to a small whole number, this leaves that number in the low bits of the sum.
    const SHIFTER: f64 = (1u64 << T::FRACTION_BITS) as f64;

    inline! {
        /// The sum of `coefficient(n) * self^n` for `n` below `terms`.
        fn polynomial(self, terms: usize, coefficient: impl Fn(usize) -> f64) -> Self {
            let mut sum = self.of(coefficient(terms - 1));
            for n in (0..terms - 1).rev() {
                sum = sum * self + self.of(coefficient(n));
            }
            sum
        }

        fn nearest_whole(self) -> Self { (self + self.of(0.5)).floor() }

        /// 2 to the power `self`, which is whole and in the normal range.
        fn power_of_two(self) -> Self {
            let biased = self + self.of(Self::SHIFTER + f64::from(T::EXPONENT_BIAS));
            self.with_bits(biased.bits().shl_all(T::FRACTION_BITS))
        }

        pub fn exp(self) -> Self {
            self.backend().call(#[inline(always)] || {
                let Precision { ln_2, exp_limit, exp_terms, .. } = Self::PRECISION;
                let x = self.clamp(self.of(-exp_limit), self.of(exp_limit));
                let k = (x * x.of(LOG2_E)).nearest_whole();
                let r = x - k * x.of(ln_2[0]) - k * x.of(ln_2[1]);
                let series = r.polynomial(exp_terms, #[inline(always)] |n| INVERSE_FACTORIALS[n]);
                // Scaling in two halves lets the result overflow, or become subnormal, by itself.
                let half = (k * k.of(0.5)).floor();
                series * half.power_of_two() * (k - half).power_of_two()
            })
        }

        pub fn ln(self) -> Self {
            self.backend().call(#[inline(always)] || {
                let Precision { ln_2, ln_terms, .. } = Self::PRECISION;
                let (zero, one) = (self.of(0.0), self.of(1.0));
                // Small values are scaled up, so that subnormal ones have a whole significand.
                let small = self.below(self.of(1e-30));
                let x = small.select(self * self.of(Self::SHIFTER), self);
                let biased = x.bits().shr_all(T::FRACTION_BITS);
                let m = x.with_bits(x.bits() - biased.shl_all(T::FRACTION_BITS) + one.bits());
                let e = x.with_bits(biased | x.of(Self::SHIFTER).bits())
                    - x.of(Self::SHIFTER + f64::from(T::EXPONENT_BIAS))
                    - small.select(x.of(T::FRACTION_BITS.into()), zero);
                let high = x.of(SQRT_2).below(m);
                let (m, e) = (high.select(m * m.of(0.5), m), high.select(e + one, e));
                // ln(1 + f) = 2 atanh(s), and 2s = f - s f.
                let f = m - one;
                let s = f / (f + f.of(2.0));
                let tail = s * s * (s * s).polynomial(ln_terms, #[inline(always)] |n| 2.0 / (2 * n + 3) as f64);
                let result = e * e.of(ln_2[0]) + (f - (s * (f - tail) - e * e.of(ln_2[1])));
                let result = self.is_finite().select(result, self);
                let result = self.equals(zero).select(self.of(f64::NEG_INFINITY), result);
                self.below(zero).select(self.of(f64::NAN), result)
            })
        }

        pub fn exp_m1(self) -> Self {
            self.backend().call(#[inline(always)] || {
                // Near zero `exp - 1` would cancel, so there the series is summed without its first term.
                let tail = self.polynomial(Self::PRECISION.exp_terms + 2, #[inline(always)] |n| INVERSE_FACTORIALS[n + 2]);
                let series = (self + self * self * tail).copysign(self);
                self.abs().below(self.of(0.7)).select(series, self.exp() - self.of(1.0))
            })
        }

        /// The ratio corrects for the rounding of `1 + self`, as in theorem 4 of Goldberg, "What every computer
        /// scientist should know about floating-point arithmetic" (1991).
        pub fn ln_1p(self) -> Self {
            let (one, sum) = (self.of(1.0), self.of(1.0) + self);
            (sum.equals(one) | self.equals(self.of(f64::INFINITY))).select(self, sum.ln() * (self / (sum - one)))
        }

        pub fn cbrt(self) -> Self {
            let (size, third) = (self.abs(), self.of(1.0 / 3.0));
            let rough = (size.ln() * third).exp();
            // One step of Newton's method mends the error that `exp` magnifies.
            let root = rough - (rough - size / (rough * rough)) * third;
            (self.of(0.0).below(size) & size.is_finite()).select(root.copysign(self), self)
        }

        pub fn atan2(self, x: Self) -> Self {
            self.backend().call(#[inline(always)] || {
                let (zero, one, is_steep) = (x.of(0.0), x.of(1.0), x.abs().below(self.abs()));
                let (small, large) = (is_steep.select(x, self).abs(), is_steep.select(self, x).abs());
                let slope = large.equals(zero).select(zero, small.equals(large).select(one, small / large));
                // Above π/8, the angle is measured from π/4.
                let is_high = x.of(SQRT_2 - 1.0).below(slope);
                let r = is_high.select((slope - one) / (slope + one), slope);
                let z = -(r * r);
                let near = r + r * z * z.polynomial(Self::PRECISION.atan_terms, #[inline(always)] |n| 1.0 / (2 * n + 3) as f64);
                let angle = is_high.select(x.of(FRAC_PI_4) + near, near);
                let angle = is_steep.select(x.of(FRAC_PI_2) - angle, angle);
                let angle = one.copysign(x).below(zero).select(x.of(PI) - angle, angle);
                (self.is_nan() | x.is_nan()).select(x.of(f64::NAN), angle.copysign(self))
            })
        }

        pub fn sin_cos(self) -> (Self, Self) {
            self.backend().call(#[inline(always)] || {
                let Precision { half_pi, exact_angles, trig_terms, .. } = Self::PRECISION;
                let large = self.of(exact_angles).below(self.abs());
                let mut x = self;
                if large.any() {
                    // This reduction's error is less than the effect of changing the argument's last bit.
                    x = large.select(x.remainder(x.of(TAU), large), x);
                }
                let k = (x * x.of(FRAC_2_PI)).nearest_whole();
                let mut r = x;
                for part in half_pi {
                    r = r - k * x.of(part);
                }
                let z = -(r * r);
                let sin = r + r * z * z.polynomial(trig_terms, #[inline(always)] |n| INVERSE_FACTORIALS[2 * n + 3]);
                let cos = z.polynomial(trig_terms + 1, #[inline(always)] |n| INVERSE_FACTORIALS[2 * n]);
                let quadrant = k - (k * k.of(0.25)).floor() * k.of(4.0);
                let odd = quadrant.equals(k.of(1.0)) | quadrant.equals(k.of(3.0));
                let (sin, cos) = (odd.select(cos, sin), odd.select(-sin, cos));
                let flip = k.of(2.0).at_most(quadrant);
                (self.equals(self.of(0.0)).select(self, flip.select(-sin, sin)), flip.select(-cos, cos))
            })
        }

        pub fn sin(self) -> Self { self.sin_cos().0 }
        pub fn cos(self) -> Self { self.sin_cos().1 }
        pub fn tan(self) -> Self {
            let (sin, cos) = self.sin_cos();
            sin / cos
        }

        pub fn tanh(self) -> Self {
            self.backend().call(#[inline(always)] || {
                let (one, decay) = (self.of(1.0), (self.abs() * self.of(-2.0)).exp());
                // Near zero `1 - decay` would cancel, so there the series of sinh and cosh are used.
                let (z, terms) = (self * self, Self::PRECISION.trig_terms + 1);
                let sinh = self * z.polynomial(terms, #[inline(always)] |n| INVERSE_FACTORIALS[2 * n + 1]);
                let cosh = z.polynomial(terms, #[inline(always)] |n| INVERSE_FACTORIALS[2 * n]);
                z.below(z.of(0.5)).select(sinh / cosh, ((one - decay) / (one + decay)).copysign(self))
            })
        }

        pub fn powf(self, power: Self) -> Self {
            self.backend().call(#[inline(always)] || {
                let (zero, one) = (self.of(0.0), self.of(1.0));
                // `exp` magnifies the error of its argument, so work in f64 even for f32.
                let size = if const { B::HAS_DOUBLES } {
                    (power.cast::<f64>() * self.abs().cast::<f64>().ln()).exp().cast::<T>()
                } else {
                    (power * self.abs().ln()).exp()
                };
                let size = (self.abs().equals(one) & !power.is_nan()).select(one, size);
                let whole = power.floor().equals(power);
                let half = power * power.of(0.5);
                let signed = (whole & !half.floor().equals(half)).select(size.copysign(self), size);
                let complex = self.below(zero) & self.is_finite() & !whole;
                (power.equals(zero) | self.equals(one)).select(one, complex.select(self.of(f64::NAN), signed))
            })
        }

        /// An integer power, by repeated squaring. std's `powi` is not used, since its result depends on the optimiser.
        pub fn powi(self, power: Varying<B, i32>) -> Self {
            let (mut result, mut square) = (self.of(1.0), self);
            let mut left = power.abs().cast::<u32>();
            let (zero, one) = (left.of(0.0), left.of(1.0));
            zero.below(left).repeat(#[inline(always)] |_| {
                result = (left & one).equals(one).select(result * square, result);
                square = square * square;
                left = left.shr_all(1);
                zero.below(left)
            });
            power.below(power.of(0.0)).select(result.recip(), result)
        }
    }
}
