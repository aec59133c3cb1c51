//! A reaction with no rate
//~ give the reaction a rate

use siren::prelude::*;

#[component(jump)]
struct Dimer {
    #[param]
    bind: f64,
    #[state]
    p: u64,
    #[state]
    p2: u64,
}

impl Jump for Dimer {
    reactions! {
        2 * p -> p2;
    }
}

fn main() {}
