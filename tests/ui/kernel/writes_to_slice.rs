//! Writing to a slice
//~ a kernel can only read a slice

use siren::prelude::*;
use siren_fixtures::*;

#[kernel]
fn act(me: &mut Bird, totals: &mut [f32]) {
    totals[0] += me.energy;
}

fn main() {}
