//! A schedule of something that cannot happen
//~ does not say what happens when it is due

use siren::prelude::*;

#[derive(Clone)]
struct Rain;

#[component]
struct Pond {
    #[schedule]
    weather: Schedule<Rain>,
}

impl Model for Pond {}

fn main() {}
