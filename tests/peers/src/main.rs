//! Prints the tables of `docs/performance.md`. Name `boids` or `sync` to run only that.
//!
//! Each time is the fastest of a few runs, and the two sides of a ratio take turns.

mod boids;
mod henad;
mod sync;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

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

fn main() -> Outcome {
    if cfg!(debug_assertions) {
        return Err("run the benchmarks with --release".into());
    }
    match std::env::args().nth(1).as_deref() {
        None => boids::report().and_then(|()| sync::report()),
        Some("boids") => boids::report(),
        Some("sync") => sync::report(),
        Some(other) => Err(format!("there is no benchmark `{other}`; choose `boids` or `sync`").into()),
    }
}
