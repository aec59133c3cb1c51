//! An action with no method
//~ write an action as

use siren::prelude::*;

#[component]
struct Pond {
    #[action]
    harvest: (),
}

impl Model for Pond {
    fn step(&mut self, _: &mut Context) -> Result {
        Ok(())
    }
}

fn main() {}
