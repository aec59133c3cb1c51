//! `siren::math` against the platform's own functions.

use proptest::prelude::*;
use siren::math;

use crate::support::cases;

/// The distance in units of the last place of `exact`.
fn ulps(actual: f64, exact: f64) -> f64 {
    if actual == exact { 0.0 } else { (actual - exact).abs() / (exact.abs().next_up() - exact.abs()) }
}

/// For `f32`, the platform's `f64` result is as good as exact.
fn ulps32(actual: f32, exact: f64) -> f64 {
    let size = (exact as f32).abs();
    if actual == exact as f32 { 0.0 } else { (f64::from(actual) - exact).abs() / f64::from(size.next_up() - size) }
}

proptest! {
    #![proptest_config(cases(20_000))]

    #[test]
    fn f32_is_within_the_stated_error(x in -104.0_f32..88.0, bits in 1..0x7f80_0000_u32, angle in -6000.0_f32..6000.0, y in -8.0_f32..8.0) {
        let positive = f32::from_bits(bits);
        prop_assert!(ulps32(math::exp(x), f64::from(x).exp()) <= 2.0);
        prop_assert!(ulps32(math::ln(positive), f64::from(positive).ln()) <= 2.0);
        prop_assert!(ulps32(math::ln(y.abs()), f64::from(y.abs()).ln()) <= 2.0);
        for angle in [angle, y] {
            prop_assert!(ulps32(math::sin(angle), f64::from(angle).sin()) <= 3.0);
            prop_assert!(ulps32(math::cos(angle), f64::from(angle).cos()) <= 3.0);
            prop_assert!(ulps32(math::tanh(angle), f64::from(angle).tanh()) <= 5.0);
            prop_assert!(ulps32(math::tan(angle), f64::from(angle).tan()) <= 5.0);
        }
        for small in [x, y, y / 1e4, positive.min(80.0), -positive] {
            prop_assert!(ulps32(math::exp_m1(small), f64::from(small).exp_m1()) <= 4.0);
            prop_assert!(small <= -1.0 || ulps32(math::ln_1p(small), f64::from(small).ln_1p()) <= 4.0);
            prop_assert!(ulps32(math::cbrt(small), f64::from(small).cbrt()) <= 2.0);
            prop_assert!(ulps32(math::atan2(small, angle / 1e3), f64::from(small).atan2((angle / 1e3).into())) <= 4.0);
        }
        prop_assert!(ulps32(math::powf(x.abs(), y), f64::from(x.abs()).powf(y.into())) <= 1.0);
    }

    #[test]
    fn f64_is_within_the_stated_error(x in -745.0..709.0_f64, bits in 1..0x7ff0_u64 << 48, angle in -1e6..1e6_f64, y in -8.0..8.0_f64) {
        let positive = f64::from_bits(bits);
        prop_assert!(ulps(math::exp(x), x.exp()) <= 2.0);
        prop_assert!(ulps(math::ln(positive), positive.ln()) <= 2.0);
        prop_assert!(ulps(math::ln(y.abs()), y.abs().ln()) <= 2.0);
        for angle in [angle, y] {
            prop_assert!(ulps(math::sin(angle), angle.sin()) <= 3.0);
            prop_assert!(ulps(math::cos(angle), angle.cos()) <= 3.0);
            prop_assert!(ulps(math::tanh(angle), angle.tanh()) <= 5.0);
            prop_assert!(ulps(math::tan(angle), angle.tan()) <= 5.0);
        }
        for small in [x, y, y / 1e4, positive.min(700.0), -positive] {
            prop_assert!(ulps(math::exp_m1(small), small.exp_m1()) <= 4.0);
            prop_assert!(small <= -1.0 || ulps(math::ln_1p(small), small.ln_1p()) <= 4.0);
            // The platform's cube root is off by more than ours, so it is mended by a step of Newton's method.
            let root = small.cbrt();
            prop_assert!(ulps(math::cbrt(small), root - (root - small / (root * root)) / 3.0) <= 2.0);
            prop_assert!(ulps(math::atan2(small, angle / 1e5), small.atan2(angle / 1e5)) <= 4.0);
        }
        prop_assert!(ulps(math::powf(x.abs(), y), x.abs().powf(y)) <= 2.0 + 3.0 * (y * x.abs().ln()).abs());
        prop_assert!(ulps(math::powi(y, x as i32 / 100), y.powi(x as i32 / 100)) <= 8.0);
    }

    #[test]
    fn a_huge_angle_is_off_by_less_than_its_own_last_bit(angle in 1e6..1e15_f64) {
        prop_assert!((math::sin(angle) - angle.sin()).abs() <= angle.next_up() - angle);
    }
}

#[test]
fn special_values_follow_ieee() {
    let special = [0.0, -0.0, 1.0, -1.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let same = |a: f64, b: f64| {
        a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan()) || (b.is_normal() && ulps(a, b) <= 4.0)
    };
    for x in special.into_iter().chain([1000.0, -1000.0]) {
        assert!(same(math::exp(x), x.exp()) && same(math::ln(x), x.ln()), "{x}");
        assert!(same(math::sin(x), x.sin()) && same(math::cos(x), x.cos()) && same(math::tanh(x), x.tanh()), "{x}");
        assert!(
            same(math::exp_m1(x), x.exp_m1()) && same(math::ln_1p(x), x.ln_1p()) && same(math::cbrt(x), x.cbrt()),
            "{x}"
        );
    }
    for x in special.into_iter().chain([2.0, -2.0, 0.5]) {
        for y in special.into_iter().chain([2.0, 3.0, -3.0, 0.5]) {
            assert!(same(math::powf(x, y), x.powf(y)), "{x} to the power {y} gave {}", math::powf(x, y));
            assert!(same(math::atan2(x, y), x.atan2(y)), "the angle of {x} over {y} gave {}", math::atan2(x, y));
        }
    }
}
