//! Too few boundaries
//~ `boundary` cannot have the type

use siren::prelude::*;

#[component(pde)]
struct Plate {
    #[state(diffusion = 1.0, boundary = [Boundary::Value(1.0), Boundary::Outflow])]
    heat: MeshField<2>,
}

impl Pde for Plate {
    fn init(&mut self, _: &mut Context) -> Result {
        Ok(())
    }
}

fn main() {}
