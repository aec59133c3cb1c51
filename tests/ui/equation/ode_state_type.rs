//! An ODE state that is not made of `f64`
//~ the state of an equation cannot have the type `u32`

use siren::prelude::*;

#[component(ode)]
struct Pond {
    #[state]
    fish: u32,
}

impl Ode for Pond {
    fn rates(&self, _: f64, _: &mut PondState) {}
}

fn main() {}
