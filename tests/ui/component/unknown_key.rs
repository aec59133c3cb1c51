//! A misspelt key
//~ `#[param]` does not take `defualt`; did you mean `default`?

use siren::prelude::*;

#[component]
struct Pond {
    #[param(defualt = 1.0)]
    depth: f64,
}

impl Model for Pond {
    fn step(&mut self, _: &mut Context) -> Result {
        Ok(())
    }
}

fn main() {}
