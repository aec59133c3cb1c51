//! Approximate Bayesian computation by sequential Monte Carlo (Toni and others, 2009).
//!
//! Each generation keeps the parameters whose run comes within a *tolerance* of the observed summaries. It is proposed
//! around the nearer half of the generation before, and weighted back to the prior.

use super::filter::{effective_size, offspring};
use super::mixture::Mixture;
use super::sampling::{Request, Sample};
use super::{Evaluator, Task};
use crate::base::error::{Error, Result};
use crate::compute::math::exp;
use crate::compute::random::{Random, Stream};
use crate::study::quantile;

/// After a generation that keeps less than this share of its runs, another would cost more than it gains.
const LEAST_SHARE: f64 = 0.02;
const MOST_GENERATIONS: u32 = 50;

struct Member {
    free: Vec<f64>,
    distance: f64,
    log_weight: f64,
}

/// The root mean square of the differences between summaries, with each divided by its scale.
pub(super) fn distance(summaries: &[f64], observed: &[f64], scales: &[f64]) -> f64 {
    let gaps = summaries.iter().zip(observed).zip(scales).map(|((own, observed), scale)| (own - observed) / scale);
    (gaps.map(|gap| gap * gap).sum::<f64>() / scales.len() as f64).sqrt()
}

/// The summaries of `count` draws from the prior, without those that failed.
fn explore(evaluator: &mut Evaluator<'_, '_>, count: usize, rng: &mut Stream) -> Result<Vec<(Vec<f64>, Vec<f64>)>> {
    let points = Vec::from_iter((0..count).map(|_| evaluator.plan.draw(rng)));
    let answers =
        evaluator.evaluate(&Task::Summaries, &Vec::from_iter(points.iter().map(|it| evaluator.plan.values(it))))?;
    let kept = points.into_iter().zip(answers).filter_map(|(free, answer)| Some((free, answer.ok()?)));
    match Vec::from_iter(kept.filter(|(_, summaries)| summaries.iter().all(|it| it.is_finite()))) {
        kept if kept.len() < 10 => {
            let error =
                evaluator.first_failure().cloned().unwrap_or_else(|| Error::new("its summaries are not finite"));
            Err(error.within("nearly every run failed, and the first said"))
        }
        kept => Ok(kept),
    }
}

/// How much each summary varies under the prior, as its mean distance from its median.
pub(super) fn scales(evaluator: &mut Evaluator<'_, '_>, count: usize, rng: &mut Stream) -> Result<Vec<f64>> {
    let runs = explore(evaluator, count, rng)?;
    let scale = |k: usize| {
        let mut values = Vec::from_iter(runs.iter().map(|(_, summaries)| summaries[k]));
        values.sort_by(f64::total_cmp);
        let median = quantile(&values, 0.5);
        let spread = values.iter().map(|value| (value - median).abs()).sum::<f64>() / values.len() as f64;
        if spread > 0.0 { spread } else { 1.0 }
    };
    Ok((0..runs[0].1.len()).map(scale).collect())
}

fn weights(members: &[&Member]) -> Vec<f64> {
    let top = members.iter().map(|member| member.log_weight).fold(f64::NEG_INFINITY, f64::max);
    members.iter().map(|member| exp(member.log_weight - top)).collect()
}

/// `count` equally weighted points, and how many independent ones they are worth.
fn resampled(members: &[&Member], count: usize, rng: &mut Stream) -> (Vec<Vec<f64>>, f64) {
    let weights = weights(members);
    let counts = Vec::from_iter(offspring(&weights, count, rng.uniform(0.0, 1.0)));
    let distinct = effective_size(&Vec::from_iter(counts.iter().map(|&count| count as f64)));
    (members.iter().zip(counts).flat_map(|(member, count)| vec![member.free.clone(); count]).collect(), distinct)
}

/// If `last` is the final tolerance of another run, this one ends there too, so that the two can be compared.
pub(super) fn sample(
    evaluator: &mut Evaluator<'_, '_>,
    request: &Request,
    (scales, last): (&[f64], Option<f64>),
    rng: &mut Stream,
) -> Result<Sample> {
    let (plan, size) = (evaluator.plan, request.size);
    let observed = plan.summaries().unwrap_or_default();
    let member = |(free, summaries): (_, Vec<f64>)| Member {
        free,
        distance: distance(&summaries, &observed, scales),
        log_weight: 0.0,
    };
    let (mut members, mut tolerance) =
        (Vec::from_iter(explore(evaluator, 2 * size, rng)?.into_iter().map(member)), f64::INFINITY);
    let (task, mut share) = (Task::Distance(scales.to_vec()), 1.0_f64);
    for _ in 0..MOST_GENERATIONS {
        let mut distances = Vec::from_iter(members.iter().map(|member| member.distance).filter(|&it| it < tolerance));
        distances.sort_by(f64::total_cmp);
        let next = distances.get((members.len() * 2 / 5).min(distances.len().saturating_sub(1)));
        let Some(next) = next.map(|next| next.max(last.unwrap_or(0.0))) else { break };
        let is_done = last.map_or(share < LEAST_SHARE || next > 0.99 * tolerance, |last| tolerance <= last);
        if is_done || evaluator.count >= request.last_evaluation && last.is_none() {
            break;
        }
        let nearer = Vec::from_iter(members.iter().filter(|member| member.distance <= next));
        let (points, effective) = resampled(&nearer, nearer.len(), rng);
        let Some(proposal) = Mixture::around(&points, effective, rng) else { break };
        evaluator.bar.say(format!("run {} of 2, tolerance {next:.3}", request.run));
        let (mut kept, mut tried) = (Vec::new(), 0);
        while kept.len() < size && (tried as f64) < 10.0 * size as f64 / LEAST_SHARE {
            let count = (((size - kept.len()) as f64 / share) as usize).clamp(64, 20_000);
            let points = Vec::from_iter((0..count).map(|_| proposal.draw(rng)));
            let answers = evaluator.evaluate(&task, &Vec::from_iter(points.iter().map(|free| plan.values(free))))?;
            for (free, answer) in points.into_iter().zip(answers) {
                if let Some(distance) = answer.ok().map(|numbers| numbers[0]).filter(|&distance| distance <= next) {
                    kept.push(Member {
                        log_weight: plan.log_prior(&free) - proposal.log_density(&free),
                        free,
                        distance,
                    });
                }
            }
            tried += count;
            share = (kept.len() + 1) as f64 / (tried + 1) as f64;
        }
        if 2 * kept.len() < size {
            break;
        }
        (members, tolerance) = (kept, next);
        evaluator.bar.plot(evaluator.count as f64, tolerance);
    }
    let (points, effective) = resampled(&Vec::from_iter(&members), size, rng);
    let doubts =
        Vec::from_iter(tolerance.is_infinite().then(|| "the sampler stopped before it had used the data".to_owned()));
    Ok(Sample { points, effective, particles: 1, tolerance: Some(tolerance), doubts })
}
