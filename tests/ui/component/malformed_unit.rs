//! A unit that cannot be read
//~ cannot read the unit "mg/kg day"

use siren::prelude::*;

#[component]
struct Pond {
    #[param(unit = "mg/kg day")]
    dose: f64,
}

impl Model for Pond {
    fn step(&mut self, _: &mut Context) -> Result {
        Ok(())
    }
}

fn main() {}
