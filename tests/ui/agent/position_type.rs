//! A position that is not a vector
//~ a position must be a vector, not `f32`

use siren::prelude::*;

#[derive(Agent, Clone)]
struct Fish {
    #[agent(position)]
    pos: f32,
}

fn main() {}
