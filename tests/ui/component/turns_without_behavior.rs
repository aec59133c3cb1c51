//! Turns for agents with no behaviour
//~ impl Behavior<Pond>

use siren::prelude::*;

#[derive(Agent, Clone)]
struct Frog {
    hunger: f32,
}

#[component]
struct Pond {
    #[agents]
    frogs: Population<Frog>,
}

impl Model for Pond {
    fn step(&mut self, ctx: &mut Context) -> Result {
        self.take_turns::<Frog>(Order::Shuffled, ctx)
    }
}

fn main() {}
