//! A component with no rule
//~ `Pond` does not say how it steps

use siren::prelude::*;

#[component]
struct Pond {
    #[state]
    depth: f64,
}

fn main() {}
