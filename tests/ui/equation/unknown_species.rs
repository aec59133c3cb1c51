//! A species that does not exist
//~ no field `p3`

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
        2 * p -> p3 @ bind;
    }
}

fn main() {}
