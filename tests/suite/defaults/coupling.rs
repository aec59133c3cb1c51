//! Equations that are split over components, and what connectors see of them.

use proptest::prelude::*;
use siren::prelude::*;

use super::{Leak, assert_close, last, leak};
use crate::support::{Counter, Summer, assert_fails, assert_near, cases, with_settings};

#[component(ode)]
struct Susceptible {
    #[input]
    i: f64,
    #[state(init = 0.999)]
    s: f64,
}

impl Ode for Susceptible {
    fn rates(&self, _t: f64, rate: &mut SusceptibleState) {
        rate.s = -1.5 * self.s * self.i;
    }
}

#[component(ode)]
struct Infected {
    #[input]
    s: f64,
    #[state(init = 0.001)]
    i: f64,
    #[state]
    r: f64,
}

impl Ode for Infected {
    fn rates(&self, _t: f64, rate: &mut InfectedState) {
        rate.i = 1.5 * self.s * self.i - 0.5 * self.i;
        rate.r = 0.5 * self.i;
    }
}

fn epidemic() -> Problem {
    connect! {
        let well: Susceptible;
        let ill: Infected;
        well.s -> ill.s;
        ill.i -> well.i;
    }
}

#[test]
fn an_epidemic_in_two_components_has_its_final_size() {
    // The root of 1 - r = 0.999 exp(-3 r).
    let size = (0..200).fold(0.9, |r: f64, _| 1.0 - 0.999 * (-3.0 * r).exp());
    let solution = Run::until(100.0).solve(epidemic()).unwrap();
    assert_near(solution.last("ill.r").unwrap(), size, 1e-4);
    assert_eq!(solution.times().len(), 101);
}

#[test]
fn with_a_time_step_the_inputs_hold_still_over_it() {
    let given = with_settings(epidemic(), "well.timestep=1 ill.timestep=1");
    assert_close(last(Run::until(1.0), given, "well.s"), 0.999 * (-0.0015_f64).exp(), 1e-9);
}

#[test]
fn saving_between_syncs_changes_no_bit_and_gives_the_path() {
    let [plain, watched] = [Run::until(12.0), Run::until(12.0).save_at(0.07)].map(|run| run.solve(epidemic()).unwrap());
    assert_eq!(plain.digest(), watched.digest());
    let [s, r] = ["well.s", "ill.r"].map(|name| watched.series::<f64>(name).unwrap());
    s.into_iter().zip(r).for_each(|(s, r)| assert_close(s, 0.999 * (-3.0 * r).exp(), 1e-3));
}

/// x' = v and v' = -ω² x, as two leaks that do not leak.
fn spring(omega: f64, amplitude: f64) -> Problem {
    connect! {
        let place: Leak = leak(0.0, amplitude);
        let speed: Leak;
        speed.x -> place.u;
        place.x -> speed.u via move |x| -omega * omega * x;
    }
}

proptest! {
    #![proptest_config(cases(24))]

    #[test]
    fn splitting_an_oscillator_keeps_its_path(omega in 0.2..8.0, power in -20.0..20.0, start in -1e3..1e3, span in 0.1..4.0) {
        let (amplitude, span): (f64, f64) = (10_f64.powf(power), span);
        let x = last(Run::span(start, start + span), spring(omega, amplitude), "place.x");
        assert_near(x / amplitude, (omega * span).cos(), 1e-3);
    }

    #[test]
    fn splitting_a_chain_keeps_its_path(a in 0.1..30.0_f64, b in 31.0..60.0_f64, end in 0.05..0.5) {
        let chain = connect! {
            let first: Leak = leak(a, 1.0);
            let second: Leak = leak(b, 0.0);
            first.x -> second.u;
        };
        assert_close(last(Run::until(end), chain, "second.x"), ((-a * end).exp() - (-b * end).exp()) / (b - a), 1e-3);
    }
}

#[test]
fn instances_exchange_with_an_equation_as_often_as_they_need() {
    let problem = connect! {
        let source: Leak = leak(2.0, 1.0);
        let cells: Duplicated<Leak> = Duplicated::new(leak(3.0, 0.0)).with_instances(5);
        source.x -> cells[4].u;
    };
    assert_close(last(Run::until(2.0), problem, "cells[4].x"), (-4.0_f64).exp() - (-6.0_f64).exp(), 1e-3);
}

#[test]
fn a_connector_that_accumulates_or_observes_runs_once_in_a_sync() {
    let calls = std::sync::Arc::new(std::sync::atomic::AtomicU32::new(0));
    let seen = calls.clone();
    let problem = connect! {
        let well: Susceptible;
        let ill: Infected;
        let total: Counter;
        well.s -> ill.s;
        ill.i -> well.i;
        (well.s, total.n) -> total.n via |_, n| n + 10.0;
        ill.i -> () via move |_| _ = seen.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
    };
    assert_eq!(last(Run::until(7.0), problem, "total.n"), 77.0);
    assert_eq!(calls.load(std::sync::atomic::Ordering::Relaxed), 7);
}

#[component(dae)]
struct Binding {
    #[state(init = 10.0)]
    total: f64,
    #[state(algebraic)]
    free: f64,
}

impl Dae for Binding {
    fn rates(&self, _t: f64, _: &mut BindingState) {}

    fn constraints(&self, _t: f64, zero: &mut BindingConstraints) {
        zero.free = self.free - self.total / 2.0;
    }
}

#[test]
fn a_connector_reads_a_constraint_as_it_is_after_a_write() {
    let changed = connect! {
        let binding: Binding;
        let sum: Summer;
        binding.free -> sum.u;
    };
    assert_close(last(Run::until(2.0).set_at(1.0, "binding.total", 100.0), changed, "sum.x"), 5.0 + 50.0, 1e-9);
    let written = connect! {
        let binding: Binding;
        let source: Counter = Counter { n: 100.0 };
        let sum: Summer;
        source.n -> binding.total;
        binding.free -> sum.u;
    };
    assert_close(last(Run::until(1.0), written, "sum.x"), 50.0, 1e-9);
}

#[component]
struct Pot {
    #[state(init = 1.0)]
    x: f64,
    #[output(2.0 * self.x)]
    twice: f64,
}

impl Model for Pot {}

#[test]
fn a_loop_through_an_output_of_a_state_is_refused_and_an_update_from_one_is_not() {
    let mut looped = Problem::builder();
    looped.component("pot", Pot::default());
    looped.component("plus", crate::support::affine(1.0, 1.0));
    looped.connect(["pot.twice"], ["plus.u"]);
    looped.connect(["plus.y"], ["pot.x"]);
    assert_fails(looped.build(), &["algebraic loop", "`pot.twice` is computed from `pot.x`"]);
    let updated = connect! {
        let pot: Pot;
        pot.twice -> pot.x via |twice| twice + 1.0;
    };
    assert_eq!(last(Run::steps(3), updated, "pot.x"), 15.0);
}
