//! Models as a newcomer writes them, with no setting chosen, against closed forms and invariants.

mod agents;
mod between_syncs;
mod coupling;
mod draws;
mod feedback;
mod fields;
mod noise;
mod partners;
mod pulses;
mod scales;
mod studies;
mod zero;

use siren::prelude::*;

fn last(run: Run, problem: impl Into<Problem>, name: &str) -> f64 {
    run.save([name]).solve(problem).unwrap().last(name).unwrap()
}

#[track_caller]
fn assert_close(actual: f64, expected: f64, share: f64) {
    crate::support::assert_near(actual, expected, share * expected.abs());
}

/// x' = u - k x
#[component(ode)]
struct Leak {
    #[param(live)]
    k: f64,
    #[input(default = 0.0)]
    u: f64,
    #[state]
    x: f64,
}

impl Ode for Leak {
    #[kernel]
    fn rates(&self, _t: f64, rate: &mut LeakState) {
        rate.x = self.u - self.k * self.x;
    }
}

fn leak(k: f64, x: f64) -> Leak {
    Leak { k, x, ..Leak::default() }
}
