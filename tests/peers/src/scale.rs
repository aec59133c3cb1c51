//! The largest runs that should fit in 24 GiB, beside runs of a hundredth the size.

use std::time::Instant;

use siren::prelude::*;

use crate::{Outcome, gallery};

/// The most bytes that this process has held since the last call, where Linux says.
pub fn peak() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    std::fs::write("/proc/self/clear_refs", "5").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.trim().strip_suffix(" kB")?;
    Some(kibibytes.parse::<f64>().ok()? * 1024.0)
}

/// The seconds of the fastest step, on two threads.
fn step(problem: Problem, steps: u64) -> Outcome<f64> {
    let seconds = rayon::ThreadPoolBuilder::new().num_threads(2).build()?.install(|| {
        let mut run = Run::steps(steps).seed(1).save_at(SaveAt::Never).init(problem)?;
        (0..steps).try_fold(f64::INFINITY, |best, _| {
            let started = Instant::now();
            run.step().map(|_| best.min(started.elapsed().as_secs_f64()))
        })
    });
    Ok(seconds?)
}

fn row(name: &str, steps: u64, [small, large]: [(f64, String); 2]) -> Outcome {
    let each = step(gallery(name, &small.1)?, steps)? / small.0;
    peak();
    let seconds = step(gallery(name, &large.1)?, steps)?;
    let memory = peak().map_or("unknown".to_owned(), |bytes| format!("{:.1} GiB", bytes / f64::from(1 << 30)));
    let picoseconds = [seconds / large.0, each].map(|each| each * 1e12);
    let [own, other] =
        picoseconds.map(|ps| if ps < 1e3 { format!("{ps:.1} ps") } else { format!("{:.0} ns", ps / 1e3) });
    let ratio = picoseconds[0] / picoseconds[1];
    println!("| `{name}` | {:.0} | {seconds:.3} s | {memory} | {own} | {other} | {ratio:.2}× |", large.0);
    Ok(())
}

pub fn report() -> Outcome {
    println!("| Model | Size | A step | Memory | Each agent or cell | At a hundredth | Ratio |");
    println!("|---|---|---|---|---|---|---|");
    let flock = |count: f64| {
        let side = 1000.0 * (count / 50_000.0).sqrt();
        (count, format!("count={count} width={side} height={side}"))
    };
    row("boids", 4, [5e5, 5e7].map(flock))?;
    row("life", 30, [6_554.0, 65_536.0].map(|side: f64| (side * side, format!("width={side} height={side}"))))?;
    println!();
    Ok(())
}
