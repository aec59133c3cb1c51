//! A type that is not a component
//~ `Pond` is not a component

use siren::prelude::*;

#[derive(Clone, Default)]
struct Pond;

fn problem() -> Problem {
    connect! {
        let pond: Pond;
    }
}

fn main() {}
