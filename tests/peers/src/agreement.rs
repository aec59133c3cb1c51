//! Whether Siren's random models and Henad's have the same distributions, over replicates.

use siren::prelude::*;
use siren::testing::same_distribution;

use crate::henad::Henad;
use crate::{Outcome, gallery};

const REPLICATES: u64 = 400;

/// A model, its settings, the same for Henad, outputs in the order of Henad's columns, and the steps to compare at.
type Case = (&'static str, &'static str, &'static str, &'static [&'static str], [usize; 2]);

const CASES: [Case; 3] = [
    (
        "sir",
        "width=64 height=64",
        "sir --set grid_width=64 --set grid_height=64",
        &["susceptible", "infected", "recovered"],
        [6, 30],
    ),
    (
        "virus",
        "count=1000 outbreak=20 check_every=2",
        "virus_network --set num_agents=1000 --set initial_outbreak_size=20 --set virus_check_frequency=2",
        &["susceptible", "infected", "resistant"],
        [30, 200],
    ),
    (
        "virus",
        "count=1000 outbreak=20 directed=true rewire=true",
        "virus_network --set num_agents=1000 --set initial_outbreak_size=20 --set directed=true --set keep_rewiring=true",
        &["susceptible", "infected", "resistant"],
        [30, 200],
    ),
];

pub fn report() -> Outcome {
    let (henad, mut outcome) = (Henad::find()?, Ok(()));
    println!("| Mean of {REPLICATES} replicates | Henad | Siren | Distributions |\n|---|---|---|---|");
    for (name, settings, theirs, outputs, steps) in CASES {
        let theirs =
            (1..=REPLICATES).map(|seed| henad.series(theirs, steps[1] as u64, seed)).collect::<Outcome<Vec<_>>>()?;
        let ours = simulate!(gallery(name, settings)?, steps[1] as u64, REPLICATES, false)?;
        for (step, (column, output)) in
            steps.into_iter().flat_map(|step| outputs.iter().enumerate().map(move |x| (step, x)))
        {
            let theirs: Vec<f64> = theirs.iter().map(|rows| rows[step][column]).collect();
            let ours = ours.iter().map(|run| run[*output][step].to()).collect::<Result<Vec<f64>>>()?;
            let (verdict, [a, b]) =
                (same_distribution(&theirs, &ours), [&theirs, &ours].map(|x| x.iter().sum::<f64>() / x.len() as f64));
            let word = if verdict.is_ok() { "agree" } else { "DIFFER" };
            println!("| `{name}` {settings}: {output} at step {step} | {a:.1} | {b:.1} | {word} |");
            outcome = outcome.and(verdict);
        }
    }
    println!();
    Ok(outcome?)
}
