//! A `via` that returns the wrong type
//~ `via` returns `f32`, which cannot feed a variable of type `u32`

use siren::prelude::*;
use siren_fixtures::*;

fn main() {
    connect! {
        let tank: Tank;
        let flock: Flock;
        tank.level -> flock.rations via |level| level as f32;
    };
}
