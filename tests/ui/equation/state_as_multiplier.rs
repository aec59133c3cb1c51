//! A state as a multiplier
//~ `p` is a state, so it cannot be an index or a multiplier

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
        0 -> p * p2 @ bind;
    }
}

fn main() {}
