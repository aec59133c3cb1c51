//! The filter beside a loop written for `flu`, ABC beside pyABC, and how well the estimates are calibrated.
//!
//! `python3`, or the program that `SIREN_PYTHON` names, needs pyabc.

use std::time::Instant;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rand_distr::Distribution;
use siren::Loss;
use siren::prelude::*;

use crate::epidemics::{column, python, seconds};
use crate::{Outcome, gallery, paired};

const IN_BED: [f64; 14] = [3.0, 8.0, 26.0, 76.0, 225.0, 298.0, 258.0, 233.0, 189.0, 128.0, 68.0, 29.0, 14.0, 4.0];
const PARTICLES: usize = 500;
const FILTERS: u64 = 40;

fn daily(counts: &[f64]) -> [(&'static str, Vec<(f64, f64)>); 1] {
    [("i", (1..).map(f64::from).zip(counts.iter().copied()).collect())]
}

fn with_priors(counts: &[f64]) -> Inference {
    Inference::from_series(daily(counts)).prior("beta", 0.5..5.0).prior("gamma", 0.1..1.5)
}

fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> Result<T> + Send) -> Outcome<(T, f64)> {
    let (pool, started) = (rayon::ThreadPoolBuilder::new().num_threads(threads).build()?, Instant::now());
    Ok((pool.install(work)?, started.elapsed().as_secs_f64()))
}

/// The boarding school's log-likelihood, by Gillespie's direct method and systematic resampling on every day.
fn plain_filter(rng: &mut SmallRng) -> f64 {
    let (mut particles, mut sum) = (vec![(762_u32, 1_u32); PARTICLES], 0.0);
    for seen in IN_BED {
        let constant: f64 = (1..=seen as u32).map(|k| f64::from(k).ln()).sum();
        let (mut sums, mut total) = (Vec::with_capacity(PARTICLES), 0.0);
        for (s, i) in &mut particles {
            let mut now = 0.0;
            while *i > 0 {
                let infections = 1.8 / 763.0 * f64::from(*s) * f64::from(*i);
                let (rate, wait): (f64, f64) = (infections + 0.48 * f64::from(*i), rand_distr::Exp1.sample(rng));
                now += wait / rate;
                if now > 1.0 {
                    break;
                }
                let infects = u32::from(rng.random::<f64>() * rate < infections);
                (*s, *i) = (*s - infects, *i + 2 * infects - 1);
            }
            total += (seen * f64::from(*i).ln() - f64::from(*i) - constant).exp();
            sums.push(total);
        }
        sum += (total / PARTICLES as f64).ln();
        let (offset, mut parent) = (rng.random::<f64>(), 0);
        let mut pick = |k: usize| {
            while parent < PARTICLES - 1 && sums[parent] < (k as f64 + offset) / PARTICLES as f64 * total {
                parent += 1;
            }
            particles[parent]
        };
        particles = (0..PARTICLES).map(&mut pick).collect();
    }
    sum
}

pub fn report() -> Outcome {
    let study = Study::new(gallery("flu", "")?, Run::default().seed(1));
    let counts = Inference::from_series(daily(&IN_BED)).observe("i", Observe::poisson()).particles(PARTICLES as u64);
    let filter = || on_threads(1, || study.clone().replicates(FILTERS).filter(&counts));
    let by_hand = || {
        let mut rng = SmallRng::seed_from_u64(1);
        ((0..FILTERS).map(|_| plain_filter(&mut rng).exp()).sum::<f64>() / FILTERS as f64).ln()
    };
    let [ours, theirs] = paired(9, [&|| Ok(filter()?.1), &|| seconds(by_hand)])?.map(|all| 1e3 * all / FILTERS as f64);
    println!("| A filter of {PARTICLES} particles on the boarding school | Time | Log-likelihood |\n|---|---|---|");
    println!(
        "| Siren | {ours:.1} ms, which is {:.2} times as long | {:.1} |",
        ours / theirs,
        filter()?.0.log_likelihood
    );
    println!("| a loop written for it | {theirs:.1} ms | {:.1} |\n", by_hand());

    let abc = || on_threads(1, || study.infer(&with_priors(&IN_BED).draws(400).evaluations(10_000)));
    let pyabc =
        || python("flu_abc.py", &["10000"]).map(|rows| column(&rows, "seconds")[0] / column(&rows, "simulations")[0]);
    let [ours, theirs] = paired(3, [&|| abc().map(|(found, all)| all / found.evaluations as f64), &pyabc])?;
    println!(
        "ABC takes {:.0} µs for each simulation, and pyABC {:.0}, which is {:.0} times as long.\n",
        1e6 * ours,
        1e6 * theirs,
        theirs / ours
    );

    let (posterior, all) = on_threads(2, || study.infer(&with_priors(&IN_BED).observe("i", Observe::poisson())))?;
    println!("The boarding school's posterior takes {all:.1} s on two threads.\n");
    Ok(posterior.check()?)
}

/// Poisson counts of one run of `flu`, and the most that were infectious.
fn outbreak(settings: &str, rng: &mut SmallRng, seed: u64) -> Outcome<(Vec<f64>, f64)> {
    let infectious = Run::until(14.0).seed(seed).solve(gallery("flu", settings)?)?.series::<f64>("i")?;
    Ok((
        infectious[1..].iter().map(|&mean| rng.poisson(mean).into()).collect(),
        infectious.into_iter().fold(0.0, f64::max),
    ))
}

fn coverage(rng: &mut SmallRng) -> Outcome {
    let (mut covered, mut unconverged) = ([0; 2], 0);
    for seed in 0..100 {
        let truth = [rng.uniform(0.5, 5.0), rng.uniform(0.1, 1.5)];
        let (counts, _) = outbreak(&format!("population=50 beta={} gamma={}", truth[0], truth[1]), rng, seed)?;
        let study = Study::new(gallery("flu", "population=50")?, Run::default().seed(1000 + seed));
        let posterior = study.infer(&with_priors(&counts).observe("i", Observe::poisson()))?;
        let (low, high) = (posterior.summary.column::<f64>("q0.05")?, posterior.summary.column::<f64>("q0.95")?);
        (0..2).for_each(|k| covered[k] += u32::from((low[k]..=high[k]).contains(&truth[k])));
        unconverged += u32::from(posterior.check().is_err());
    }
    println!(
        "Of 100 truths, 90% intervals cover {} for `beta` and {} for `gamma`, and {unconverged} do not converge.",
        covered[0], covered[1]
    );
    Ok(())
}

fn bias(rng: &mut SmallRng) -> Outcome {
    let (mut estimates, mut covered) = (Vec::new(), 0);
    for seed in 0.. {
        let (counts, peak) = outbreak("", rng, seed)?;
        if estimates.len() == 30 {
            break;
        } else if peak >= 50.0 {
            let fit = Fit::to_series(daily(&counts)).loss(Loss::Poisson).vary("beta", 0.5..5.0).vary("gamma", 0.1..1.5);
            let intervals = Study::new(gallery("flu", "")?, Run::default().seed(1000 + seed)).fit(&fit)?.intervals;
            let (best, low, high) =
                (intervals.column::<f64>("best")?, intervals.column::<f64>("low")?, intervals.column::<f64>("high")?);
            covered += (0..2).filter(|&k| (low[k]..=high[k]).contains(&[1.8, 0.48][k])).count();
            estimates.push(best[0] / best[1]);
        }
    }
    let (mean, above) = (estimates.iter().sum::<f64>() / 30.0, estimates.iter().filter(|&&it| it > 3.75).count());
    println!(
        "In 30 outbreaks with an R0 of 3.75, `fit` gives a mean of {mean:.2}, and {above} above it. Its 95% intervals cover {covered} of 60 truths."
    );
    Ok(())
}

pub fn calibration() -> Outcome {
    let mut rng = SmallRng::seed_from_u64(1);
    coverage(&mut rng).and_then(|()| bias(&mut rng))
}
