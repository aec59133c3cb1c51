//! Prints the tables of `docs/reference/performance.md`. Name some benchmarks to run only those.
//!
//! Each time is the fastest or the median of a few runs, and the two sides of a ratio take turns.

mod agreement;
mod boids;
mod building;
mod engine;
mod epidemics;
mod equations;
mod gpu;
mod henad;
mod inference;
mod monitor;
mod sbml;
mod scale;
mod studies;
mod sync;
mod threads;
mod tissue;
mod turns;

use std::time::Instant;

use siren::prelude::*;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

type Benchmark = (&'static str, fn() -> Outcome);

const BENCHMARKS: &[Benchmark] = &[
    ("boids", boids::report),
    ("engine", engine::report),
    ("agreement", agreement::report),
    ("scale", scale::report),
    ("threads", threads::report),
    ("turns", turns::report),
    ("turns-agreement", turns::agreement),
    ("sync", sync::report),
    ("defaults", equations::defaults::report),
    ("instances", equations::instances::report),
    ("jumps", equations::jumps::report),
    ("stiff", equations::stiff::report),
    ("colony", equations::colony::report),
    ("sph", equations::sph::report),
    ("surrogate", equations::surrogate::report),
    ("gpu", gpu::report),
    ("epidemics", epidemics::report),
    ("inference", inference::report),
    ("calibration", inference::calibration),
    ("tissue", tissue::report),
    ("tissue-scale", tissue::scale),
    ("sbml", sbml::report),
    ("studies", studies::report),
    ("monitor", monitor::report),
    ("building", building::report),
];

/// A gallery model, with settings written as `name=value name=value`.
fn gallery(name: &str, settings: &str) -> Outcome<Problem> {
    let (_, mut problem) = siren_gallery::models().into_iter().find(|model| model.0 == name).ok_or("no such model")?;
    for (name, value) in settings.split_whitespace().filter_map(|setting| setting.split_once('=')) {
        problem.set_text(name, value)?;
    }
    Ok(problem)
}

/// The seconds that a run's steps take.
fn time(problem: Problem, run: Run, threads: usize) -> Outcome<f64> {
    let seconds = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?.install(|| {
        let mut run = run.seed(1).save_at(SaveAt::Never).init(problem)?;
        let started = Instant::now();
        while run.step()? {}
        Ok::<_, Error>(started.elapsed().as_secs_f64())
    });
    Ok(seconds?)
}

/// The smallest result of each contender over `rounds` rounds.
fn fastest<const N: usize>(rounds: usize, contenders: [&dyn Fn() -> Outcome<f64>; N]) -> Outcome<[f64; N]> {
    let mut best = [f64::INFINITY; N];
    for _ in 0..rounds {
        for (best, contender) in best.iter_mut().zip(contenders) {
            *best = best.min(contender()?);
        }
    }
    Ok(best)
}

/// The first contender's median result, and for each other, that times the median of its ratio to the one in the same round.
///
/// Where rounds are short, the fastest of each may come from moments when the host ran at different speeds.
fn paired<const N: usize>(rounds: usize, contenders: [&dyn Fn() -> Outcome<f64>; N]) -> Outcome<[f64; N]> {
    let all = (0..rounds).map(|_| fastest(1, contenders)).collect::<Outcome<Vec<_>>>()?;
    let median = |of: &dyn Fn(&[f64; N]) -> f64| {
        *Vec::from_iter(all.iter().map(of)).select_nth_unstable_by(rounds / 2, f64::total_cmp).1
    };
    Ok(std::array::from_fn(|k| median(&|round| round[0]) * median(&|round| round[k] / round[0])))
}

fn main() -> Outcome {
    if cfg!(debug_assertions) {
        return Err("run the benchmarks with --release".into());
    }
    let names: Vec<_> = std::env::args().skip(1).collect();
    if names.first().is_some_and(|first| first == monitor::CHILD) {
        return monitor::child(&names[1..]);
    } else if let Some(name) = names.iter().find(|name| BENCHMARKS.iter().all(|(known, _)| known != name)) {
        let known: Vec<_> = BENCHMARKS.iter().map(|(known, _)| *known).collect();
        return Err(format!("there is no benchmark `{name}`; choose from {}", known.join(", ")).into());
    }
    let chosen = BENCHMARKS.iter().filter(|(name, _)| names.is_empty() || names.iter().any(|wanted| wanted == name));
    chosen.map(|(_, report)| report).try_for_each(|report| report())
}
