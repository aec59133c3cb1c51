//! A PDE state that is not a field
//~ each state of a PDE is a field

use siren::prelude::*;

#[component(pde)]
struct Plate {
    #[state]
    heat: MeshField<2>,
    #[state]
    fuel: f64,
}

impl Pde for Plate {
    fn init(&mut self, _: &mut Context) -> Result {
        Ok(())
    }
}

fn main() {}
