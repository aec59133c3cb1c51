//! A misspelt key
//~ `#[agent]` does not take `postion`; did you mean `position`?

use siren::prelude::*;

#[derive(Agent, Clone)]
struct Fish {
    #[agent(postion)]
    pos: Vec2,
}

fn main() {}
