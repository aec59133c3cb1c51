//! A species that is not a state
//~ a reaction changes `p`, so it must be a `#[state]`

use siren::prelude::*;

#[component(jump)]
struct Dimer {
    #[param]
    bind: f64,
    #[param]
    p: u64,
    #[state]
    p2: u64,
}

impl Jump for Dimer {
    reactions! {
        2 * p -> p2 @ bind;
    }
}

fn main() {}
