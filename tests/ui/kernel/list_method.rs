//! A method of a list
//~ a kernel cannot call `len` on a list

use siren::prelude::*;
use siren_fixtures::*;

#[kernel]
fn act(me: &mut Bird, prices: &Vec<f32>) {
    me.energy -= prices.len() as f32;
}

fn main() {}
