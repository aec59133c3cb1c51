//! The units of a state, and the time that a run starts at, change no relative error.

use proptest::prelude::*;
use siren::prelude::*;

use super::{Leak, assert_close, last, leak};
use crate::support::{Affine, Counter, affine, assert_near, cases, with_settings};

/// An oscillator, and beside it a chain whose second link starts at zero. Each has a scale of its own.
#[component(ode)]
struct Mixture {
    #[param(default = 1.0)]
    yield_: f64,
    #[state]
    x: f64,
    #[state]
    v: f64,
    #[state]
    parent: f64,
    #[state]
    product: f64,
}

impl Ode for Mixture {
    #[kernel]
    fn rates(&self, _t: f64, rate: &mut MixtureState) {
        rate.x = self.v;
        rate.v = -25.0 * self.x;
        rate.parent = -2.0 * self.parent;
        rate.product = self.yield_ * self.parent - 9.0 * self.product;
    }
}

#[component(pde)]
struct Spread {
    #[param]
    room: f64,
    #[state(diffusion = 0.01)]
    u: MeshField<1>,
    #[output(self.u.total() / self.room)]
    share: f64,
}

impl Pde for Spread {
    fn init(&mut self, _: &mut Context) -> Result {
        self.u = Mesh::new([16], [1.0])?.fill(0.01 * self.room);
        Ok(())
    }

    fn rates(&self, _t: f64, here: &SpreadCell, rate: &mut SpreadState) {
        rate.u = here.u * (1.0 - here.u / self.room);
    }
}

fn scales() -> impl Strategy<Value = f64> {
    (-20.0..20.0).prop_map(|power| 10_f64.powf(power))
}

#[test]
fn a_nanomolar_decay_is_followed_down() {
    assert_close(last(Run::until(1.0), leak(10.0, 1e-9), "x"), 1e-9 * (-10.0_f64).exp(), 1e-4);
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn each_state_of_an_ode_keeps_its_relative_error(swing in scales(), amount in 1e-10..1e10, yield_ in 1e-10..1.0, start in -1e4..1e4) {
        let mixture = Mixture { x: swing, parent: swing * amount, yield_, ..Mixture::default() };
        let product = swing * amount * yield_ * ((-4.0_f64).exp() - (-18.0_f64).exp()) / 7.0;
        let run = || Run::span(start, start + 2.0);
        for method in ["rk45", "bdf", "esdirk34"] {
            let problem = with_settings(mixture.clone().into(), &format!("method={method}"));
            assert_near(last(run(), &problem, "x") / swing, 10_f64.cos(), 1e-3);
            assert_close(last(run(), &problem, "product"), product, 1e-3);
        }
        let many = Duplicated::new(mixture.clone()).with_instances(3);
        prop_assert_eq!(last(run(), many, "mixture[1].product"), last(run(), mixture, "product"));
    }

    #[test]
    fn a_state_that_starts_at_zero_and_is_fed_finds_its_scale(supply in scales()) {
        let fed = Leak { u: supply, ..leak(20.0, 0.0) };
        assert_close(last(Run::until(0.1), fed, "x"), supply * (1.0 - (-2.0_f64).exp()) / 20.0, 1e-5);
    }

    #[test]
    fn a_pde_keeps_its_relative_error(room in scales()) {
        let share = last(Run::until(5.0), Spread { room, ..Spread::default() }, "share");
        assert_close(share, 1.0 / (1.0 + 99.0 * (-5.0_f64).exp()), 5e-3);
    }

    #[test]
    fn an_iterated_loop_keeps_its_relative_error(size in scales()) {
        let problem = connect! {
            let clock: Counter;
            let half: Affine = affine(1.0, 0.0);
            #[iterate(1e-6, 50)] half.y -> half.u via move |y: f64| size * (y / size).cos();
        };
        // The root of x = cos x.
        assert_close(last(Run::steps(1), problem, "half.u"), size * 0.739_085_133_215_160_7, 1e-5);
    }
}
