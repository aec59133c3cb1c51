//! A loop through an output that reads a state
//~ algebraic loop: pot.twice -> plus.a -> plus.b -> pot.x -> pot.twice
//~ `pot.twice` is computed from `pot.x`

use siren::prelude::*;

#[component]
struct Pot {
    #[state(init = 1.0)]
    x: f64,
    #[output(2.0 * self.x)]
    twice: f64,
}

impl Model for Pot {}

#[component(function)]
struct Plus {
    #[input]
    a: f64,
    #[output(self.a + 1.0)]
    b: f64,
}

fn main() {
    let _ = connect! {
        let pot: Pot;
        let plus: Plus;

        pot.twice -> plus.a;
        plus.b -> pot.x;
    };
}
