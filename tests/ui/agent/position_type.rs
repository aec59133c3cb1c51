//! A position that is not a vector
//~ a position must be a `Vec2` or a `DVec2`, not `f32`

use siren::prelude::*;

#[derive(Agent, Clone)]
struct Fish {
    #[agent(position)]
    pos: f32,
}

fn main() {}
