//! An event that does not say when
//~ say when the event happens

use siren::prelude::*;

#[component(ode)]
struct Ball {
    #[state]
    y: f64,
    #[event(Self::bounce)]
    bounce: (),
}

impl Ball {
    fn bounce(&mut self, _: &mut Context) -> Result {
        Ok(())
    }
}

impl Ode for Ball {
    fn rates(&self, _: f64, _: &mut BallState) {}
}

fn main() {}
