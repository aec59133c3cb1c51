//! A field with a name that is taken
//~ this component already has `timestep`

use siren::prelude::*;

#[component]
struct Pond {
    #[param(default = 1.0)]
    timestep: f64,
}

impl Model for Pond {
    fn step(&mut self, _: &mut Context) -> Result {
        Ok(())
    }
}

fn main() {}
