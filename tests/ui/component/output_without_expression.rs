//! An output with no expression
//~ say how to compute the output

use siren::prelude::*;

#[component]
struct Pond {
    #[output]
    depth: f64,
}

impl Model for Pond {
    fn step(&mut self, _: &mut Context) -> Result {
        Ok(())
    }
}

fn main() {}
