//! Whatever lasts a hundredth of a time step is found, in every kind of equation.

use proptest::prelude::*;
use siren::prelude::*;

use super::{assert_close, last};
use crate::support::{assert_mean, cases, with_settings};

/// The rate that gives 100 units between two times.
#[kernel]
fn infusion(t: f64, from: f64, length: f64) -> f64 {
    if t >= from && t < from + length { 100.0 / length } else { 0.0 }
}

#[component(ode)]
struct Drip {
    #[param]
    from: f64,
    #[param]
    length: f64,
    #[state]
    given: f64,
}

impl Ode for Drip {
    #[kernel]
    fn rates(&self, t: f64, rate: &mut DripState) {
        rate.given = infusion(t, self.from, self.length);
    }
}

#[component(sde)]
struct NoisyDrip {
    #[state]
    given: f64,
}

impl Sde for NoisyDrip {
    fn rates(&self, t: f64, rate: &mut NoisyDripState) {
        rate.given = infusion(t, 5.1, 0.0417);
    }

    fn noise(&self, _t: f64, dw: &NoisyDripState, change: &mut NoisyDripState) {
        change.given = 1e-6 * dw.given;
    }
}

#[component(pde)]
struct Spray {
    #[state(diffusion = 0.1)]
    level: MeshField<1>,
    #[output(self.level.total())]
    given: f64,
}

impl Pde for Spray {
    fn init(&mut self, _: &mut Context) -> Result {
        self.level = Mesh::new([8], [1.0])?.fill(0.0);
        Ok(())
    }

    fn rates(&self, t: f64, _: &SprayCell, rate: &mut SprayState) {
        rate.level = infusion(t, 5.1, 0.0417);
    }
}

#[component(jump)]
struct Burst {
    #[state]
    given: u32,
}

impl Jump for Burst {
    reactions! {
        0 -> given @ if (5.1..5.15).contains(&t) { 2000.0 } else { 0.0 };
    }
}

proptest! {
    #![proptest_config(cases(32))]

    #[test]
    fn an_ode_takes_in_a_whole_dose(from in 0.0..8.0, length in 0.01..0.3) {
        let drip = Drip { from, length, ..Drip::default() };
        for method in ["rk45", "bdf"] {
            assert_close(last(Run::until(10.0), with_settings(drip.clone().into(), &format!("method={method}")), "given"), 100.0, 1e-6);
        }
        let many = Duplicated::new(drip.clone()).with_instances(5);
        prop_assert_eq!(last(Run::until(10.0), many, "drip[3].given"), last(Run::until(10.0), drip, "given"));
    }
}

#[test]
fn an_sde_a_pde_and_a_jump_process_take_in_a_whole_dose() {
    assert_close(last(Run::until(10.0), NoisyDrip::default(), "given"), 100.0, 1e-4);
    assert_close(last(Run::until(10.0), Spray::default(), "given"), 100.0, 1e-4);
    let count = |k| Run::until(10.0).replicate(k).solve(Burst::default()).unwrap().last::<u32>("given").unwrap().into();
    assert_mean((0..40).map(count), 100.0);
}

#[component(ode)]
struct Watcher {
    #[param(default = 100.0)]
    top: f64,
    /// It is `-(t - top)²`, which the solver follows exactly in steps of any length.
    #[state]
    height: f64,
    #[state]
    flashes: f64,
    #[state]
    passes: f64,
    #[event(rises = |t| (40.0 * t).sin() - 0.9, Self::flash)]
    flash: (),
    #[event(crosses = self.height + 0.005 * 0.005, Self::pass)]
    pass: (),
}

impl Watcher {
    fn flash(&mut self, _: &mut Context) -> Result {
        self.flashes += 1.0;
        Ok(())
    }

    fn pass(&mut self, _: &mut Context) -> Result {
        self.passes += 1.0;
        Ok(())
    }
}

impl Ode for Watcher {
    fn init(&mut self, _: &mut Context) -> Result {
        self.height = -self.top * self.top;
        Ok(())
    }

    fn rates(&self, t: f64, rate: &mut WatcherState) {
        rate.height = -2.0 * (t - self.top);
    }
}

#[test]
fn every_crossing_of_a_fast_wave_is_found() {
    assert_eq!(last(Run::until(10.0), Watcher::default(), "flashes"), 64.0);
}

proptest! {
    #![proptest_config(cases(16))]

    #[test]
    fn a_state_that_is_past_a_level_for_a_hundredth_of_a_step_crosses_twice(top in 0.1..2.9) {
        prop_assert_eq!(last(Run::until(3.0), Watcher { top, ..Watcher::default() }, "passes"), 2.0);
    }
}
