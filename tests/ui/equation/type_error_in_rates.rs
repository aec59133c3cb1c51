//! A type error in rates that are a kernel
//~ expected `f64`, found `bool`

use siren::prelude::*;

#[component(ode)]
struct Decay {
    #[state]
    x: f64,
}

impl Ode for Decay {
    #[kernel]
    fn rates(&self, _: f64, rate: &mut DecayState) {
        rate.x = self.x > 0.5;
    }
}

fn main() {}
