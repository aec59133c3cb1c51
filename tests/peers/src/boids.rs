//! `boids` beside Henad's, and how it scales.

use siren::SimdLevel;
use siren::prelude::*;

use crate::henad::Henad;
use crate::{Outcome, fastest};

const STEPS: u64 = 20;
const DEFAULT_COUNT: u32 = 50_000;

/// The seconds that the first steps take, at the default density.
fn time(count: u32, threads: usize, level: SimdLevel) -> Outcome<f64> {
    let side = 1000.0 * (f64::from(count) / f64::from(DEFAULT_COUNT)).sqrt();
    let mut problem = siren_gallery::boids::problem();
    problem.set("count", count)?.set("width", side)?.set("height", side)?;
    crate::time(problem, Run::steps(STEPS).simd(level), threads)
}

/// The most memory that this process has held, where Linux says.
fn peak_bytes() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.trim().strip_suffix(" kB")?;
    Some(kibibytes.parse::<f64>().ok()? * 1024.0)
}

pub fn report() -> Outcome {
    let (henad, widest) = (Henad::find()?, SimdLevel::available().last().unwrap_or(SimdLevel::Scalar));
    // First, so that the peak is this run's.
    time(1_000_000, 2, widest)?;
    let bytes = peak_bytes().map_or("unknown".to_owned(), |peak| format!("{:.0}", peak / 1e6));

    println!("| `boids`, first {STEPS} steps | Henad | Siren | Ratio |\n|---|---|---|---|");
    let siren = |threads| move || fastest(3, [&|| time(DEFAULT_COUNT, threads, widest)]).map(|[best]| best);
    let peer = |threads| henad.time("boids", STEPS, threads);
    let [peer_one, one, peer_two, two] = fastest(3, [&|| peer(1), &siren(1), &|| peer(2), &siren(2)])?;
    let row =
        |name: String, peer: f64, own: f64| println!("| {name} | {peer:.2} s | {own:.3} s | {:.1}× |", peer / own);
    row(format!("1 thread, {widest}"), peer_one, one);
    row(format!("2 threads, {widest}"), peer_two, two);
    for level in SimdLevel::available().filter(|&level| level != widest) {
        row(format!("1 thread, {level}"), peer_one, fastest(2, [&|| time(DEFAULT_COUNT, 1, level)])?[0]);
    }

    let each = |count: u32| Ok(time(count, 1, widest)? * 1e9 / f64::from(count) / STEPS as f64);
    let [small, large] = fastest(3, [&|| each(100_000), &|| each(1_000_000)])?;
    // On a shared host each core's speed drifts, and one core is at its best more often than two are.
    // So the fastest runs are not comparable here, and back-to-back pairs are.
    let gain = |_| Ok(time(DEFAULT_COUNT, 1, widest)? / time(DEFAULT_COUNT, 2, widest)?);
    let mut gains = (0..21).map(gain).collect::<Outcome<Vec<f64>>>()?;
    gains.sort_by(f64::total_cmp);
    println!("\n| Scaling | |\n|---|---|");
    println!("| 2 threads against 1 | {:.2}×, with quartiles {:.2} and {:.2} |", gains[10], gains[5], gains[15]);
    println!(
        "| Each boid and step, at 100,000 and at 1,000,000 | {small:.0} ns and {large:.0} ns, or {:.2}× |",
        large / small
    );
    println!("| Bytes for each of 1,000,000 boids | {bytes} |\n");
    Ok(())
}
