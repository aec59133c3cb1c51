//! A number passed by reference, and used without `*`
//~ `t` is a reference; write `*t` for its value

use siren::prelude::*;
use siren_fixtures::*;

#[kernel]
fn act(me: &mut Bird, t: &f32) {
    me.energy -= 0.1 * t;
}

fn main() {}
