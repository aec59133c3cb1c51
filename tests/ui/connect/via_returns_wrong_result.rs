//! A `via` that can fail, and returns the wrong type
//~ make `via` return `u32`, or `siren::Result<u32>` if it can fail

use siren::prelude::*;
use siren_fixtures::*;

fn main() {
    connect! {
        let tank: Tank;
        let flock: Flock;
        tank.level -> flock.rations via |level| siren::Result::Ok(level as f32);
    };
}
