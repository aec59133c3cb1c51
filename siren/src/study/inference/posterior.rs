//! A posterior's tables, and the reasons not to trust it.

use super::plan::{QUANTILES, Target};
use super::prior::{Shape, logistic};
use super::sampling::Sample;
use super::{Evaluator, Inference, Plan, Task};
use crate::Stored;
use crate::base::error::{Error, Result};
use crate::compute::random::Random;
use crate::data::value::{Column, Form, Rows, Table, Value};
use crate::study::factor::stream;
use crate::study::quantile;
use crate::study::statistics::moments;

/// The limits within which a posterior counts as converged.
const LEAST_EFFECTIVE: f64 = 100.0;
const MOST_R_HAT: f64 = 1.05;
/// How many draws make the predictive band, and how many from the prior a posterior is compared with.
const PREDICTIONS: usize = 200;
const PRIOR_DRAWS: usize = 4000;

/// What an [`Inference`] has found.
///
/// See [`Inference`] for an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Posterior {
    /// A row for each equally weighted draw, and a column for each parameter.
    pub draws: Table,
    /// A row for each parameter: its `mean`, `sd` and quantiles, its effective sample size `ess`, the agreement `rhat`
    /// of two independent runs, and how far the data have `moved` it from its prior, from 0 to 1.
    pub summary: Table,
    /// A row for each observation, beside the quantiles of what the model predicts for it from those before.
    pub predictive: Table,
    /// The number of particles in the filter, if the model is random and has a likelihood.
    pub particles: Option<u64>,
    /// The final tolerance, if there is no likelihood.
    pub tolerance: Option<f64>,
    /// How many sets of parameters were tried.
    pub evaluations: u64,
    /// Why the posterior has not converged. It is empty if it has.
    pub doubts: Vec<String>,
    /// What a reader should know even so, such as a parameter that the data did not move.
    pub cautions: Vec<String>,
    /// Draws from each parameter's prior.
    #[cfg_attr(not(feature = "pictures"), expect(dead_code))]
    pub(crate) priors: Vec<Vec<f64>>,
    pub(super) inference: Inference,
}

/// The pooled runs, in the form in which they go to every rank.
#[derive(Stored)]
pub(super) struct Found {
    /// The draws of each run, in free coordinates.
    runs: Vec<Vec<Vec<f64>>>,
    effective: f64,
    /// For each observation, some draws of it.
    predictions: Vec<Vec<f64>>,
    particles: Option<u64>,
    tolerance: Option<f64>,
    evaluations: u64,
    doubts: Vec<String>,
}

/// The draws of all runs, taken in turn.
fn interleaved(runs: &[Vec<Vec<f64>>]) -> impl Iterator<Item = &Vec<f64>> {
    (0..runs[0].len()).flat_map(move |k| runs.iter().filter_map(move |run| run.get(k)))
}

pub(super) fn pool(evaluator: &mut Evaluator<'_, '_>, mut samples: Vec<Sample>, is_random: bool) -> Result<Found> {
    let (plan, mut rng) = (evaluator.plan, stream(evaluator.count));
    samples.iter_mut().for_each(|sample| rng.shuffle(&mut sample.points));
    let (particles, tolerance) =
        (samples.iter().map(|it| it.particles).max(), samples.iter().filter_map(|it| it.tolerance).reduce(f64::max));
    let mut doubts = Vec::from_iter(samples.iter().flat_map(|sample| sample.doubts.clone()));
    doubts.truncate(1);
    let (effective, evaluations) = (samples.iter().map(|sample| sample.effective).sum(), evaluator.count);
    let (runs, mut predictions) = (Vec::from_iter(samples.into_iter().map(|sample| sample.points)), Vec::new());
    if let Target::Data { stages, .. } = &plan.target {
        let some = Vec::from_iter(interleaved(&runs).take(PREDICTIONS).map(|free| plan.values(free)));
        let (task, first, step) = if tolerance.is_some() {
            (Task::Summaries, 0, 1)
        } else {
            (Task::Predictions(particles.unwrap_or(1)), 2, 2)
        };
        let answers = Vec::from_iter(evaluator.evaluate(&task, &some)?.into_iter().flatten());
        let draws = |k: usize| {
            answers
                .iter()
                .filter_map(|answer| answer.get(first + step * k))
                .copied()
                .filter(|it| it.is_finite())
                .collect()
        };
        predictions = (0..stages.observations).map(draws).collect();
    }
    let particles = particles.filter(|_| is_random && tolerance.is_none());
    Ok(Found { runs, effective, predictions, particles, tolerance, evaluations, doubts })
}

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values
}

/// The share of some sorted numbers that is below `x`, with those equal to it counted as half.
fn rank(sorted: &[f64], x: f64) -> f64 {
    (sorted.partition_point(|&it| it < x) + sorted.partition_point(|&it| it <= x)) as f64 / (2 * sorted.len()) as f64
}

/// Gelman and Rubin's ratio of the spread of all runs to that within each. It is the larger of that for the draws' ranks
/// and that for their distance from the middle rank, so that it notices a difference in width too (Vehtari and others,
/// 2021).
fn r_hat(runs: &[Vec<f64>], all: &[f64]) -> f64 {
    let of = |form: fn(f64) -> f64| {
        let each = runs.iter().map(|run| moments(&Vec::from_iter(run.iter().map(|&x| form(rank(all, x))))));
        let (means, variances): (Vec<_>, Vec<_>) =
            each.map(|(mean, sd)| (mean.unwrap_or(0.0), sd.unwrap_or(0.0).powi(2))).unzip();
        let (between, within) = (moments(&means).1.unwrap_or(0.0).powi(2), moments(&variances).0.unwrap_or(0.0));
        if between == 0.0 { 1.0 } else { (1.0 + between / within).sqrt() }
    };
    of(|rank| rank).max(of(|rank| (rank - 0.5).abs()))
}

impl Posterior {
    pub(super) fn new(found: &Found, plan: &Plan, inference: &Inference) -> Result<Self> {
        const SHARES: [f64; 7] = [0.025, 0.05, 0.25, 0.5, 0.75, 0.95, 0.975];
        let mut draws = Table::new(plan.unknowns.iter().map(|unknown| unknown.column()).collect());
        for free in interleaved(&found.runs) {
            draws.push(&Vec::from_iter(plan.unknowns.iter().zip(free).map(|(it, &free)| it.cell(it.value(free)))))?;
        }
        let names = ["mean", "sd"].map(String::from).into_iter().chain(SHARES.map(|share| format!("q{share}")));
        let numbers =
            names.chain(["ess", "rhat", "moved"].map(String::from)).map(|name| Column::new(name, Form::Double));
        let mut summary = Table::new([Column::new("parameter", Form::Text)].into_iter().chain(numbers).collect());
        let (mut doubts, mut cautions, mut priors, mut rng) = (found.doubts.clone(), Vec::new(), Vec::new(), stream(0));
        if found.effective < LEAST_EFFECTIVE {
            doubts.push(format!("the draws are worth only {:.0} independent ones", found.effective));
        }
        for (k, unknown) in plan.unknowns.iter().enumerate() {
            let runs = Vec::from_iter(
                found.runs.iter().map(|run| Vec::from_iter(run.iter().map(|free| unknown.value(free[k])))),
            );
            let (all, name) = (sorted(runs.concat().into_iter()), unknown.column().name);
            let prior = sorted((0..PRIOR_DRAWS).map(|_| unknown.value(unknown.prior.draw(&mut rng))));
            // The distance of Kolmogorov and Smirnov.
            let moved = all.iter().chain(&prior).map(|&x| (rank(&all, x) - rank(&prior, x)).abs()).fold(0.0, f64::max);
            let ((mean, sd), r_hat) = (moments(&all), r_hat(&runs, &all));
            let numbers =
                SHARES.map(|share| quantile(&all, share)).into_iter().chain([found.effective.round(), r_hat, moved]);
            summary.push(
                &[name.as_str().into(), mean.into(), sd.into()]
                    .into_iter()
                    .chain(numbers.map(Value::Float))
                    .collect::<Vec<_>>(),
            )?;
            let at_an_end = interleaved(&found.runs).filter(|free| !(0.01..=0.99).contains(&logistic(free[k]))).count();
            if r_hat > MOST_R_HAT {
                doubts.push(format!("two independent runs disagree about `{name}`, with an R-hat of {r_hat:.2}"));
            } else if moved < 0.05 + 1.4 / found.effective.sqrt() {
                cautions.push(format!("the data have hardly moved `{name}` from its prior"));
            } else if matches!(unknown.prior.0, Shape::Within(_)) && at_an_end > all.len() / 10 {
                cautions.push(format!("`{name}` is pressed against an end of its prior, {}", unknown.prior));
            }
            priors.push(prior);
        }
        let (predictive, missed) = predictive(found, plan)?;
        cautions.extend((missed > 2 + predictive.len() / 4).then(|| {
            format!(
                "{missed} of {} observations are outside their 90% predictive bands, so the model may not fit",
                predictive.len()
            )
        }));
        let Found { particles, tolerance, evaluations, .. } = *found;
        let inference = Inference { particles: particles.or(inference.particles), figure: None, ..inference.clone() };
        Ok(Self { draws, summary, predictive, particles, tolerance, evaluations, doubts, cautions, priors, inference })
    }

    /// Fails unless the posterior has converged: the sampler reached its end, its draws are worth 100 independent ones,
    /// and its two runs agree to an R-hat of 1.05.
    ///
    /// See [`Inference`] for an example.
    ///
    /// # Errors
    /// With the [`doubts`](Self::doubts), if there are any.
    pub fn check(&self) -> Result {
        match self.doubts.is_empty() {
            true => Ok(()),
            false => Err(Error::new(format!(
                "the posterior has not converged: {}; more --draws or narrower priors may help",
                self.doubts.join("; ")
            ))),
        }
    }
}

/// The table of predictions, and how many observations are outside their bands.
fn predictive(found: &Found, plan: &Plan) -> Result<(Table, usize)> {
    let names = ["t", "observed"].map(String::from).into_iter().chain(QUANTILES.map(|share| format!("q{share}")));
    let numbers = names.map(|name| Column::new(name, Form::Double));
    let (mut table, mut missed) =
        (Table::new([Column::new("variable", Form::Text)].into_iter().chain(numbers).collect()), 0);
    let Target::Data { observed, .. } = &plan.target else { return Ok((table, 0)) };
    for ((series, seen), draws) in observed.each().zip(&found.predictions) {
        let draws = sorted(draws.iter().copied());
        let band = QUANTILES.map(|share| (!draws.is_empty()).then(|| quantile(&draws, share)));
        missed += usize::from(band[0] > Some(seen.value) || band[2].is_some_and(|high| high < seen.value));
        table.push(&[[series.name().into(), seen.time.into(), seen.value.into()], band.map(Value::from)].concat())?;
    }
    Ok((table, missed))
}
