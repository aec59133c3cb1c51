//! SDEs that choose their own steps, against the moments of their exact solutions.

use siren::prelude::*;

use super::assert_close;

/// dx = -k x dt + (a + b x) dW
#[component(sde)]
struct Noisy {
    #[param]
    k: f64,
    #[param]
    a: f64,
    #[param]
    b: f64,
    #[state]
    x: f64,
}

impl Sde for Noisy {
    #[kernel]
    fn rates(&self, _t: f64, rate: &mut NoisyState) {
        rate.x = -self.k * self.x;
    }

    #[kernel]
    fn noise(&self, _t: f64, dw: &NoisyState, change: &mut NoisyState) {
        change.x = (self.a + self.b * self.x) * dw.x;
    }
}

const PATHS: usize = 20_000;

/// The mean and the mean square of a state at the end, each with 4.5 standard errors as a share of it.
fn moments(one: Noisy, end: f64) -> [[f64; 2]; 2] {
    let many = Duplicated::new(one).with_instances(PATHS);
    let ends: Vec<f64> = Run::until(end).seed(1).save(["x"]).save_at([end]).solve(many).unwrap().last("x").unwrap();
    [1, 2].map(|power| {
        let [mean, square] =
            [power, 2 * power].map(|power| ends.iter().map(|x| x.powi(power)).sum::<f64>() / PATHS as f64);
        [mean, 4.5 * ((square - mean * mean) / PATHS as f64).sqrt() / mean.abs()]
    })
}

#[test]
fn a_process_that_reverts_has_its_stationary_variance_at_any_rate_and_scale() {
    for (k, a) in [(1.5, 1.0), (2.5, 1.0), (2.5, 1e-15), (12.0, 1e12)] {
        let [_, [variance, error]] = moments(Noisy { k, a, ..Noisy::default() }, 6.0 / k);
        assert_close(variance, a * a / (2.0 * k), 0.02 + error);
    }
}

#[test]
fn geometric_growth_has_its_mean_and_mean_square() {
    let [[mean, first], [square, second]] = moments(Noisy { k: -1.0, b: 0.4, x: 1.0, ..Noisy::default() }, 2.0);
    assert_close(mean, 2.0_f64.exp(), 0.02 + first);
    assert_close(square, (4.0_f64 + 0.32).exp(), 0.02 + second);
}

#[test]
fn a_decay_with_no_noise_is_within_two_percent() {
    let x = super::last(Run::until(1.0), Noisy { k: 3.0, x: 1.0, ..Noisy::default() }, "x");
    assert_close(x, (-3.0_f64).exp(), 0.02);
}
