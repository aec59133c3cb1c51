//! The cell, layer and network models beside Henad's.

use siren::prelude::*;

use crate::henad::Henad;
use crate::{Outcome, fastest, gallery, time};

/// A model, its settings, the same for Henad, and the number of steps.
const CASES: [(&str, &str, &str, u64); 5] = [
    ("life", "width=4096 height=4096", "game_of_life --set grid_width=4096 --set grid_height=4096", 200),
    ("sir", "width=4096 height=4096", "sir --set grid_width=4096 --set grid_height=4096", 100),
    (
        "ants",
        "count=1000000 width=4472 height=4472",
        "ants --set num_agents=1000000 --set world_width=4472 --set world_height=4472",
        50,
    ),
    (
        "virus",
        "count=1000000 outbreak=10000",
        "virus_network --set num_agents=1000000 --set initial_outbreak_size=10000",
        100,
    ),
    ("teams", "", "team_assembly", 1_000_000),
];

pub fn report() -> Outcome {
    let henad = Henad::find()?;
    println!("| Model | Steps | Henad, 1 thread | Siren | Ratio | Henad, 2 threads | Siren | Ratio |");
    println!("|---|---|---|---|---|---|---|---|");
    for (name, settings, theirs, steps) in CASES {
        let siren = |threads| time(gallery(name, settings)?, Run::steps(steps), threads);
        let peer = |threads| henad.time(theirs, steps, threads);
        let [peer_one, one, peer_two, two] = fastest(3, [&|| peer(1), &|| siren(1), &|| peer(2), &|| siren(2)])?;
        let cells = |peer: f64, own: f64| format!("{peer:.2} s | {own:.3} s | {:.2}×", peer / own);
        println!("| `{name}` | {steps} | {} | {} |", cells(peer_one, one), cells(peer_two, two));
    }
    println!();
    Ok(())
}
