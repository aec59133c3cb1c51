//! A field called `id`
//~ every agent already has an `id`

use siren::prelude::*;

#[derive(Agent, Clone)]
struct Fish {
    id: u32,
}

fn main() {}
