//! A variable of a type that cannot be saved
//~ a variable cannot have the type `Duration`

use siren::prelude::*;

#[component]
struct Pond {
    #[state]
    age: std::time::Duration,
}

impl Model for Pond {
    fn step(&mut self, _: &mut Context) -> Result {
        Ok(())
    }
}

fn main() {}
