//! Neighbours from another population
//~ a kernel sees only its own population

use siren::prelude::*;
use siren_tests::fixtures::*;

#[derive(Agent, Clone)]
struct Hawk {
    #[agent(position)]
    pos: Vec2,
}

#[kernel]
fn hunt(me: &mut Hawk, near: Neighbors<Bird>) {
    for bird in near {
        me.pos += bird.offset;
    }
}

fn main() {}
