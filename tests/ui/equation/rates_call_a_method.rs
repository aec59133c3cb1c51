//! A method called from rates that are a kernel
//~ a kernel cannot call your own methods

use siren::prelude::*;

#[component(ode)]
struct Decay {
    #[state]
    x: f64,
}

impl Decay {
    fn loss(&self) -> f64 {
        0.5 * self.x
    }
}

impl Ode for Decay {
    #[kernel]
    fn rates(&self, _: f64, rate: &mut DecayState) {
        rate.x = -self.loss();
    }
}

fn main() {}
