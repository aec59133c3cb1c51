//! A method outside the subset
//~ a kernel cannot call `hypot`

use siren::prelude::*;
use siren_fixtures::*;

#[kernel]
fn act(me: &mut Bird) {
    me.energy = me.pos.y.hypot(me.pos.x);
}

fn main() {}
