//! A misspelt role
//~ a component has no `#[ouput]` fields; did you mean `output`?

use siren::prelude::*;

#[component]
struct Pond {
    #[ouput(1.0)]
    depth: f64,
}

impl Model for Pond {
    fn step(&mut self, _: &mut Context) -> Result {
        Ok(())
    }
}

fn main() {}
