//! `reactions!` in an ODE
//~ `reactions!` belongs in `impl Jump`

use siren::prelude::*;

#[component(ode)]
struct Decay {
    #[state]
    x: f64,
}

impl Ode for Decay {
    reactions! {
        x -> 0 @ 0.5;
    }
}

fn main() {}
