//! Equations with no time step that follow or feed each other much faster than their slow processes go.

use siren::prelude::*;

use super::{assert_close, last};
use crate::support::assert_fails;

/// x' = trade (other - x) - loss x
#[component(ode)]
struct Pool {
    #[param(live)]
    trade: f64,
    #[param]
    loss: f64,
    #[input(default = 0.0)]
    other: f64,
    #[state(init = 1.0)]
    x: f64,
}

impl Ode for Pool {
    fn rates(&self, _t: f64, rate: &mut PoolState) {
        rate.x = self.trade * (self.other - self.x) - self.loss * self.x;
    }
}

fn pool(trade: f64, loss: f64) -> Pool {
    Pool { trade, loss, ..Pool::default() }
}

fn pair(trade: f64, loss: f64) -> Problem {
    connect! {
        let a: Pool = pool(trade, loss);
        let b: Pool = pool(trade, 0.0);
        a.x -> b.other;
        b.x -> a.other;
    }
}

/// The second pool of a [`pair`], from the eigenvalues of its matrix. It starts at 1, with a slope of 0.
fn exact(trade: f64, loss: f64, time: f64) -> f64 {
    let fast = -trade - loss / 2.0 - trade.hypot(loss / 2.0);
    let slow = trade * loss / fast;
    (fast * (slow * time).exp() - slow * (fast * time).exp()) / (fast - slow)
}

#[test]
fn pools_that_trade_quickly_drain_at_the_right_rate() {
    for (trade, loss, end) in [(1.0, 1.0, 2.0), (100.0, 1.0, 2.0), (3000.0, 1.0, 1.0), (1.0, 3e-4, 3000.0)] {
        assert_close(last(Run::until(end), pair(trade, loss), "b.x"), exact(trade, loss, end), 3e-4);
    }
}

#[test]
fn a_pool_that_is_fed_by_a_flux_drains_at_the_right_rate() {
    /// x' = flux
    #[component(ode)]
    struct Tank {
        #[input]
        flux: f64,
        #[state(init = 1.0)]
        x: f64,
    }
    impl Ode for Tank {
        fn rates(&self, _t: f64, rate: &mut TankState) {
            rate.x = self.flux;
        }
    }
    let problem = connect! {
        let a: Pool = pool(1000.0, 1.0);
        let b: Tank;
        b.x -> a.other;
        (a.x, b.x) -> b.flux via |a, b| 1000.0 * (a - b);
    };
    assert_close(last(Run::until(2.0), problem, "b.x"), exact(1000.0, 1.0, 2.0), 3e-4);
}

#[test]
fn pools_that_trade_too_quickly_to_solve_apart_are_refused() {
    let words = ["`a` and `b` feed each other so quickly", "one component"];
    for trade in [1e5, 1e7, 1e9] {
        assert_fails(Run::until(2.0).solve(pair(trade, 1.0)), &words);
    }
    let later = Run::until(2.0).set_at(1.0, "a.trade", 1e7).set_at(1.0, "b.trade", 1e7);
    assert_fails(later.solve(pair(1.0, 1.0)), &words);
}

#[test]
fn cells_that_trade_quickly_with_their_own_mean_drain_at_the_right_rate() {
    let problem = connect! {
        let cells: Duplicated<Pool> = Duplicated::new(pool(300.0, 0.01)).with_instances(3);
        cells.x -> cells.other via |x| x.values().iter().sum::<f64>() / 3.0;
    };
    assert_close(1.0 - last(Run::until(2.0), problem, "cells[0].x"), 1.0 - (-0.02_f64).exp(), 1e-3);
}

#[test]
fn noisy_pools_that_trade_quickly_drain_at_the_right_rate() {
    #[component(sde)]
    struct Noisy {
        #[param]
        loss: f64,
        #[input(default = 0.0)]
        other: f64,
        #[state(init = 1.0)]
        x: f64,
    }
    impl Sde for Noisy {
        fn rates(&self, _t: f64, rate: &mut NoisyState) {
            rate.x = 300.0 * (self.other - self.x) - self.loss * self.x;
        }
        fn noise(&self, _t: f64, dw: &NoisyState, change: &mut NoisyState) {
            change.x = 1e-5 * dw.x;
        }
    }
    let problem = connect! {
        let a: Noisy = Noisy { loss: 1.0, ..Noisy::default() };
        let b: Noisy;
        a.x -> b.other;
        b.x -> a.other;
    };
    // The noise has a deviation of under 1e-5, which is a tenth of the band.
    assert_close(last(Run::until(2.0).seed(1), problem, "b.x"), exact(300.0, 1.0, 2.0), 3e-4);
}

#[test]
fn counts_that_trade_quickly_drain_at_the_right_rate() {
    #[component(jump, method = Method::TauLeap)]
    struct Molecules {
        #[param]
        loss: f64,
        #[input(default = 0)]
        other: u64,
        #[state(init = 100_000_000)]
        x: u64,
    }
    impl Jump for Molecules {
        reactions! {
            0 -> x @ 100.0 * self.other as f64;
            x -> 0 @ 100.0 + self.loss;
        }
    }
    let problem = connect! {
        let a: Molecules = Molecules { loss: 1.0, ..Molecules::default() };
        let b: Molecules;
        a.x -> b.other;
        b.x -> a.other;
    };
    // A leap may change the rates by 3%. The 5e10 jumps give the result a deviation of only a tenth of that.
    let left: u64 = Run::until(2.0).seed(1).solve(problem).unwrap().last("b.x").unwrap();
    assert_close(left as f64, 1e8 * exact(100.0, 1.0, 2.0), 0.03);
}

#[test]
fn stiff_states_follow_a_slow_source_even_through_a_loop_that_loses_half() {
    let follower = connect! {
        let source: Pool = pool(0.0, 1.0);
        let b: Pool = pool(1e9, 0.0);
        source.x -> b.other;
    };
    let with_loop = connect! {
        let source: Pool = pool(0.0, 1.0);
        let a: Pool = pool(1e9, 1e9);
        let b: Pool = pool(1e9, 0.0);
        (b.x, source.x) -> a.other via |b, source| b + source;
        a.x -> b.other;
    };
    for problem in [follower, with_loop] {
        assert_close(last(Run::until(1.0), problem, "b.x"), (-1.0_f64).exp(), 1e-4);
    }
}

#[test]
fn a_run_that_its_feedback_limits_resumes_to_the_same_bits() -> Result {
    let finished = |steps, problem: &Problem| -> Result<siren::Integrator> {
        let mut run = Run::steps(steps).seed(1).init(problem)?;
        while run.step()? {}
        Ok(run)
    };
    let problem = pair(3.0, 1e-4);
    let resumed = problem.resume(&finished(3, &problem)?.checkpoint()?)?;
    assert_eq!(finished(4, &resumed)?.digest(), finished(7, &problem)?.digest());
    Ok(())
}
