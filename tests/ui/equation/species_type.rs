//! A reactant that is not a count
//~ a reaction counts with unsigned integers, not with `f64`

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
