//! The turn-taking models beside krABMaga, and beside loops written by hand.
//!
//! Both rivals draw from ChaCha8. krABMaga has no shuffled order, so its agents act in the order of its heap and it
//! pays for no shuffle. Its fields are double-buffered, and only the write buffer shows a move to the next agent.

mod flocking;
mod krab;
mod schelling;
mod wolf_sheep;

use std::time::Instant;

use rand_chacha::ChaCha8Rng as Rng;
use siren::prelude::*;
use siren::rand::SeedableRng;
use siren::testing::same_distribution;

use crate::{Outcome, fastest, gallery};

/// A model that is not written with Siren.
trait Rival {
    fn step(&mut self);
    /// In the order of [`Comparison::outputs`].
    fn outputs(&self) -> Vec<f64>;

    fn run(&mut self, steps: u64) {
        (0..steps).for_each(|_| self.step());
    }
}

/// Makes a rival from the values of [`Comparison::parameters`].
type Make = fn(&[f64], Rng) -> Box<dyn Rival>;

struct Comparison {
    name: &'static str,
    parameters: &'static [&'static str],
    /// Small, large, and 100 times the large count at the same density.
    sizes: [&'static [f64]; 3],
    steps: u64,
    outputs: &'static [&'static str],
    by_hand: Make,
    krabmaga: Make,
}

const COMPARISONS: [Comparison; 3] = [schelling::COMPARISON, flocking::COMPARISON, wolf_sheep::COMPARISON];

impl Comparison {
    fn problem(&self, values: &[f64]) -> Outcome<Problem> {
        let settings = self.parameters.iter().zip(values).map(|(name, value)| format!("{name}={value} "));
        gallery(self.name, &settings.collect::<String>())
    }
}

/// The mean seconds of a run's steps, over seeds.
fn time<T>(seeds: u64, start: impl Fn(u64) -> Outcome<T>, run: impl Fn(&mut T) -> Outcome) -> Outcome<f64> {
    let one = |seed| {
        let (mut model, started) = (start(seed)?, Instant::now());
        run(&mut model).map(|()| started.elapsed().as_secs_f64() / seeds as f64)
    };
    (1..=seeds).map(one).sum()
}

pub fn report() -> Outcome {
    println!("| Model | Steps | Siren | krABMaga | Ratio | By hand | Siren ÷ by hand |\n|---|---|---|---|---|---|---|");
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    for model in &COMPARISONS {
        let runs = [("small", model.steps, 100), ("large", model.steps, 8), ("100×", 20, 1)];
        for (values, (size, steps, seeds)) in model.sizes.into_iter().zip(runs) {
            let rival = |make: Make| {
                let run = |rival: &mut Box<dyn Rival>| {
                    rival.run(steps);
                    Ok(())
                };
                time(seeds, |seed| Ok(make(values, Rng::seed_from_u64(seed))), run)
            };
            let siren = || {
                let start =
                    |seed| Ok(Run::steps(steps).seed(seed).save_at(SaveAt::Never).init(model.problem(values)?)?);
                time(seeds, start, |run| Ok((0..steps).try_for_each(|_| run.step().map(drop))?))
            };
            let siren = || Ok(pool.install(|| siren().map_err(|error| error.to_string()))?);
            let rounds = if seeds == 1 { 2 } else { 5 };
            let times = fastest(rounds, [&siren, &|| rival(model.krabmaga), &|| rival(model.by_hand)])?;
            let [own, peer, plain] = times.map(|seconds| seconds * 1e3);
            let (name, ratio, share) = (model.name, peer / own, own / plain);
            println!(
                "| `{name}`, {size} | {steps} | {own:.2} ms | {peer:.2} ms | {ratio:.1}× | {plain:.2} ms | {share:.2}× |"
            );
        }
    }
    println!();
    Ok(())
}

/// Whether Siren's models and the loops have the same distributions. krABMaga's order differs, so it has only a mean.
pub fn agreement() -> Outcome {
    const REPLICATES: u64 = 300;
    let mut outcome = Ok(());
    println!("| Mean of {REPLICATES} replicates | krABMaga | By hand | Siren | Distributions |\n|---|---|---|---|---|");
    for model in &COMPARISONS {
        for (values, size, steps) in
            [(model.sizes[0], "small", model.steps), (model.sizes[1], "large", model.steps / 5)]
        {
            let finals = |make: Make| -> Vec<_> {
                let rivals = (1..=REPLICATES).map(|seed| make(values, Rng::seed_from_u64(seed)));
                let finish = |mut rival: Box<dyn Rival>| {
                    rival.run(steps);
                    rival.outputs()
                };
                rivals.map(finish).collect()
            };
            let (peer, plain) = (finals(model.krabmaga), finals(model.by_hand));
            let ours = simulate!(model.problem(values)?, steps, REPLICATES, false)?;
            for (column, output) in model.outputs.iter().enumerate() {
                let [peer, plain] = [&peer, &plain].map(|runs| runs.iter().map(|run| run[column]).collect::<Vec<_>>());
                let ours = ours.iter().map(|run| run.last(output)).collect::<Result<Vec<f64>>>()?;
                let verdict = same_distribution(&plain, &ours);
                let [a, b, c] = [peer, plain, ours].map(|all| all.iter().sum::<f64>() / all.len() as f64);
                let (name, word) = (model.name, if verdict.is_ok() { "agree" } else { "DIFFER" });
                println!("| `{name}`, {size}: {output} at step {steps} | {a:.2} | {b:.2} | {c:.2} | {word} |");
                outcome = outcome.and(verdict);
            }
        }
    }
    println!();
    Ok(outcome?)
}
