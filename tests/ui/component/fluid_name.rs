//! A field with the name of one of its fluid's variables
//~ a `#[fluid]` gives its component the variable `density`

use siren::prelude::*;

#[component]
struct Pond {
    #[param]
    density: f64,
    #[fluid]
    water: Sph<Vec2>,
}

impl Model for Pond {}

fn main() {}
