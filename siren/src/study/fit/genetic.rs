//! Differential evolution (Storn and Price, 1997) in the unit cube, as rand-to-best/1/bin.
//!
//! A whole generation is judged at once, so that threads and ranks can share its runs.

use super::LossFunction;
use crate::base::error::Result;
use crate::compute::random::{Random, Stream};
use crate::study::factor::stream;

/// The chance that a trial takes each coordinate from the mutant, and not from the point that it may replace.
const CROSSOVER: f64 = 0.9;

/// Goes on until `judge` returns fewer losses than it was given points. `population` is at least 4.
pub(super) fn search(size: usize, population: usize, seed: u64, judge: LossFunction<'_>) -> Result {
    let mut rng = stream(seed);
    let mut trials: Vec<Vec<f64>> =
        (0..population).map(|_| (0..size).map(|_| rng.uniform(0.0, 1.0)).collect()).collect();
    let (mut points, mut losses) = (trials.clone(), vec![f64::INFINITY; population]);
    loop {
        let judged = judge(&trials)?;
        if judged.len() < population {
            return Ok(());
        }
        for (i, (trial, loss)) in trials.into_iter().zip(judged).enumerate() {
            if loss <= losses[i] {
                (points[i], losses[i]) = (trial, loss);
            }
        }
        let best = (0..population).min_by(|&a, &b| losses[a].total_cmp(&losses[b])).unwrap_or(0);
        // A new scale for each generation, known as dither, helps where the best scale is not known.
        let scale = rng.uniform(0.5, 1.0);
        trials = (0..population).map(|target| trial(&points, target, best, scale, &mut rng)).collect();
    }
}

/// A point that competes with `points[target]`.
fn trial(points: &[Vec<f64>], target: usize, best: usize, scale: f64, rng: &mut Stream) -> Vec<f64> {
    let mut chosen = vec![target];
    while chosen.len() < 4 {
        let other = rng.below(points.len() as u32) as usize;
        chosen.extend((!chosen.contains(&other)).then_some(other));
    }
    let [own, base, plus, minus, best] = [target, chosen[1], chosen[2], chosen[3], best].map(|i| &points[i]);
    let always = rng.below(own.len() as u32) as usize;
    let coordinate = |k: usize| {
        if k != always && !rng.chance(CROSSOVER) {
            return own[k];
        }
        let mutant = base[k] + scale * (best[k] - base[k] + plus[k] - minus[k]);
        if (0.0..=1.0).contains(&mutant) { mutant } else { rng.uniform(0.0, 1.0) }
    };
    (0..own.len()).map(coordinate).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rosenbrock's valley in four dimensions, on the box from -2 to 2. Its least value is 0.
    #[test]
    fn follows_a_curved_valley_to_its_end() {
        let valley = |point: &Vec<f64>| {
            let x: Vec<f64> = point.iter().map(|share| 4.0 * share - 2.0).collect();
            x.windows(2).map(|x| 100.0 * (x[1] - x[0] * x[0]).powi(2) + (1.0 - x[0]).powi(2)).sum::<f64>()
        };
        for seed in 0..5 {
            let (mut generations, mut least) = (0, f64::INFINITY);
            let mut judge = |points: &[Vec<f64>]| {
                assert!(points.iter().flatten().all(|share| (0.0..=1.0).contains(share)));
                let losses: Vec<f64> = points.iter().map(valley).collect();
                (generations, least) = (generations + 1, losses.iter().copied().fold(least, f64::min));
                Ok(if generations < 400 { losses } else { Vec::new() })
            };
            search(4, 40, seed, &mut judge).unwrap();
            assert!(least < 1e-8, "{least} with seed {seed}");
        }
    }
}
