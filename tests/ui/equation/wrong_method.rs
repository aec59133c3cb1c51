//! A method of another kind of equation
//~ `milstein` cannot solve an ODE; choose from `rk45`

use siren::prelude::*;

#[component(ode, method = Method::Milstein)]
struct Decay {
    #[state]
    x: f64,
}

impl Ode for Decay {
    fn rates(&self, _: f64, _: &mut DecayState) {}
}

fn main() {}
