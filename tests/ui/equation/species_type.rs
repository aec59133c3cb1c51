//! A reactant that is not a count
//~ a reaction takes from `p`, which is not a count

use siren::prelude::*;

#[component(jump)]
struct Dimer {
    #[param]
    bind: f64,
    #[state]
    p: f64,
    #[state]
    p2: u64,
}

impl Jump for Dimer {
    reactions! {
        2 * p -> p2 @ bind;
    }
}

fn main() {}
