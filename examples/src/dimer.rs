//! A protein that binds to itself: mass action with two of one species.

use siren::prelude::*;

/// Molecules that pair up and fall apart.
#[component(jump)]
struct Dimer {
    /// The rate at which any one pair binds.
    #[param(default = 0.001, range = 0.0.., live)]
    bind: f64,
    /// The rate at which a dimer splits.
    #[param(default = 0.01, range = 0.0.., live)]
    split: f64,
    /// Single molecules.
    #[state(init = 100)]
    p: u64,
    /// Dimers.
    #[state]
    p2: u64,
}

impl Jump for Dimer {
    fn init(&mut self, _: &mut Context) -> Result {
        addplot!("Molecules", "time", "count");
        Ok(())
    }

    reactions! {
        2 * p -> p2 @ bind;
        p2 -> 2 * p @ split;
    }
}

/// The model, ready to run.
pub fn problem() -> Problem {
    connect! {
        let dimer: Dimer;

        (dimer.#time, dimer.p, dimer.p2) -> () via |t, p, p2| {
            plot!("Molecules", "p", t, p);
            plot!("Molecules", "p2", t, p2);
        };
    }
    .with_length(Length::Until(50.0))
}
