//! A result of the wrong type
//~ expected `f32`, found `Vec2`

use siren::prelude::*;
use siren_fixtures::*;

#[kernel]
fn speed(me: &mut Bird, fast: bool) -> f32 {
    if fast {
        return me.pos;
    }
    me.energy
}

fn main() {}
