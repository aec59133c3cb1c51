//! Fitting a random model, by the likelihood that the particle filter gives.
//!
//! That likelihood is noisy, so the best point of a search is partly a lucky one. The search is therefore followed by
//! some rounds that each fit a quadratic surface to the log-likelihood around the best estimate so far, and move to its
//! top. The surface's curvature gives the intervals.

use std::sync::Arc;

use super::fit_files::{FITTED, INTERVALS};
use super::history::History;
use super::loss::{LEAST_RATE, Z_975, comparison};
use super::running::{Plan, intervals};
use super::{Fitted, Loss};
use crate::Stored;
use crate::base::board::LogType;
use crate::base::error::{Error, Result};
use crate::compute::random::Stream;
use crate::data::files::TableWriter;
use crate::data::value::Table;
use crate::study::Interval;
use crate::study::factor::{latin_hypercube, stream};
use crate::study::inference::{self, Cholesky, Evaluator, Files, Gaussian, Rule, Task, Unknown};
use crate::study::observed::Observed;
use crate::study::results::BEST;

/// The particles in the search, and the noise that is aimed at after it.
const SEARCH_PARTICLES: u64 = 100;
const NOISE: f64 = 1.0;
/// How many rounds follow the search, and their share of the evaluations.
const ROUNDS: u64 = 5;
const SHARE: f64 = 0.4;

/// A fit whose points are in the unit cube. Normal errors add a last coordinate, for their standard deviation.
pub(super) struct ByFilter<'a> {
    fit: &'a Plan,
    observed: &'a Observed,
    plan: Arc<inference::Plan>,
    intervals: Vec<(Interval, bool)>,
}

#[derive(Stored)]
struct Found {
    point: Vec<f64>,
    margins: Vec<f64>,
    loss: f64,
    predicted: Vec<f64>,
    history: Table,
}

impl<'a> ByFilter<'a> {
    pub(super) fn new(fit: &'a Plan, observed: &'a Observed) -> Self {
        let mut unknowns = Vec::from_iter(fit.factors.iter().cloned().map(Unknown::from));
        let mut intervals = Vec::from_iter(fit.factors.iter().map(|it| (it.interval(), it.parameter.is_whole())));
        let rule = |series| match fit.loss {
            Loss::Poisson => Rule::poisson(LEAST_RATE),
            loss => Rule::normal(fit.factors.len(), loss.scale(series).sqrt()),
        };
        let rules = observed.series.iter().map(rule).collect();
        if fit.loss != Loss::Poisson {
            let size =
                observed.series.iter().map(|it| (it.mean_square() / fit.loss.scale(it)).sqrt()).fold(0.0, f64::max);
            let size = if size > 0.0 { size } else { 1.0 };
            intervals.push((Interval::log(0.002 * size..=2.0 * size), false));
            unknowns.push(Unknown {
                name: "error_sd".into(),
                parameter: None,
                prior: intervals[unknowns.len()].0.into(),
            });
        }
        Self {
            fit,
            observed,
            plan: Arc::new(inference::Plan::of_data(&fit.study, unknowns, observed.clone(), rules)),
            intervals,
        }
    }

    fn values(&self, point: &[f64]) -> Vec<f64> {
        let value = |(&(interval, whole), &share): (&(Interval, bool), &f64)| interval.at(share, whole).as_f64();
        self.intervals.iter().zip(point).filter_map(value).collect()
    }

    /// Whether the model's values for the data differ between replicates. A model that always fails is left to the search.
    pub(super) fn is_needed(&self) -> Result<bool> {
        let points = latin_hypercube(16, self.intervals.len(), &mut stream(self.fit.study.seed()));
        self.plan
            .is_random(points.iter().map(|point| self.values(point)))
            .or_else(|_| self.fit.study.supervisor.check().map(|()| false))
    }

    pub(super) fn carry_out(&self, files: &Files<'_>) -> Result<Fitted> {
        let found = Evaluator::lead(&self.plan, files, |evaluator| {
            self.fit.study.check_factors(&self.fit.factors)?;
            let mut history = History::new(self.plan.unknowns.iter().map(Unknown::column));
            let growing = |output| TableWriter::growing(&evaluator.results.claim, output, &history.table.columns);
            let mut file = files.output.map(growing).transpose()?;
            evaluator.bar.label("evaluation", "loss");
            crate::log!(
                LogType::Info,
                "the model is random, so the fit maximises the likelihood from a particle filter"
            );
            let mut best = (f64::INFINITY, Vec::new());
            let mut judge = |evaluator: &mut Evaluator<'_, '_>, particles: u64, points: &[Vec<f64>]| {
                let values = Vec::from_iter(points.iter().map(|point| self.values(point)));
                let answers = evaluator.evaluate(&Task::Likelihood(particles), &values)?;
                let row = |(values, answer): (Vec<f64>, Result<Vec<f64>>)| {
                    let cells = self.plan.unknowns.iter().zip(values).map(|(unknown, value)| unknown.cell(value));
                    (Vec::from_iter(cells), answer.and_then(|numbers| super::history::finite(-numbers[0])))
                };
                let rows = values.iter().cloned().zip(answers).map(row);
                let losses = history.add(rows, file.as_mut(), &evaluator.bar, self.fit.evaluations)?;
                if let Some((&loss, point)) =
                    losses.iter().zip(points).filter(|it| *it.0 < best.0).min_by(|a, b| a.0.total_cmp(b.0))
                {
                    best = (loss, point.clone());
                    evaluator.bar.say(format!("best loss {loss:.4e}"));
                    evaluator
                        .results
                        .save(BEST, &self.fit.study.record_settings(&self.plan.problem(&self.values(point))?))?;
                }
                Ok(losses)
            };
            let found = self.find(evaluator, &mut judge).map_err(|error| self.fit.telling_best(error, best.0, &best.1));
            let found = file
                .map_or(Ok(()), TableWriter::finish)
                .and(found)
                .map(|found| Found { history: history.table, ..found })?;
            let fitted = self.fitted(&found)?;
            self.fit.warn_of_ends(&found.point);
            evaluator
                .save(Some(FITTED), &fitted.comparison)
                .and_then(|()| evaluator.save(Some(INTERVALS), &fitted.intervals))?;
            evaluator.results.save(BEST, &self.fit.study.record_settings(&fitted.problem)).map(|()| found)
        })?;
        self.fitted(&found)
    }

    fn find(&self, evaluator: &mut Evaluator<'_, '_>, judge: &mut Judge<'_>) -> Result<Found> {
        let (size, total) = (self.intervals.len(), self.fit.evaluations);
        let each =
            Some((SHARE * total as f64) as u64 / ROUNDS).filter(|&each| each as usize >= 2 * terms(size)).unwrap_or(0);
        let (searched, mut particles) = (total - ROUNDS * each, self.fit.particles.unwrap_or(SEARCH_PARTICLES));
        let mut tried = Vec::new();
        self.fit.search(size, searched, &mut |points| {
            let points = &points[..points.len().min(searched as usize - tried.len())];
            judge(evaluator, particles, points)
                .inspect(|losses| tried.extend(points.iter().cloned().zip(losses.iter().copied())))
        })?;
        tried.sort_by(|a: &(Vec<f64>, f64), b| a.1.total_cmp(&b.1));
        let near = tried.iter().take_while(|(_, loss)| *loss < tried[0].1 + 4.0 + size as f64).count().max(3 * size);
        let near = Vec::from_iter(tried.iter().take(near).map(|(point, _)| point.clone()));
        let (mut point, mut margins) = (tried[0].0.clone(), vec![f64::NAN; size]);
        if let Some(mut estimate) = Gaussian::fit(&near, &vec![1.0; near.len()], None).filter(|_| each > 0) {
            if self.fit.particles.is_none() {
                particles = evaluator.choose_particles(particles, &[self.values(&point)], NOISE)?.0;
            }
            let (mut rng, mut around) = (stream(!self.fit.study.seed()), Vec::new());
            for _ in 0..ROUNDS {
                let points = Vec::from_iter((0..each).map(|_| inside(&estimate.widened(1.3), &mut rng)));
                around.extend(
                    judge(evaluator, particles, &points)?.into_iter().zip(points).filter(|it| it.0.is_finite()),
                );
                estimate = climb(&estimate, &around).unwrap_or(estimate);
            }
            margins = (0..size).map(|k| Z_975 * estimate.covariance(k, k).sqrt()).collect();
            point = estimate.mean;
        } else {
            let least = (2 * terms(size)) as f64 * ROUNDS as f64 / SHARE;
            crate::log!(
                LogType::Warning,
                "the model is random, so with under {least} evaluations the best is partly luck, and has no intervals"
            );
        }
        let answer = evaluator.evaluate(&Task::Predictions(particles), &[self.values(&point)])?.remove(0);
        let answer = answer.map_err(|error| Error::new(format!("the model fails at the best estimate: {error}")))?;
        let predicted = answer[1..].iter().step_by(2).copied().collect();
        Ok(Found { point, margins, loss: -answer[0], predicted, history: Table::default() })
    }

    fn fitted(&self, Found { point, margins, loss, predicted, history }: &Found) -> Result<Fitted> {
        let (factors, values) = (&self.fit.factors, self.values(point));
        Ok(Fitted {
            problem: self.plan.problem(&values)?,
            best: self.fit.values(point).collect(),
            loss: *loss,
            history: history.clone(),
            comparison: comparison(self.observed, predicted)?,
            intervals: intervals(factors, point, margins)?,
        })
    }
}

/// Gives the loss at some points with a number of particles, and adds them to the history.
type Judge<'a> = dyn FnMut(&mut Evaluator<'_, '_>, u64, &[Vec<f64>]) -> Result<Vec<f64>> + 'a;

/// The number of terms in a quadratic of so many variables.
fn terms(size: usize) -> usize {
    (size + 1) * (size + 2) / 2
}

/// A draw that is in the unit cube.
fn inside(distribution: &Gaussian, rng: &mut Stream) -> Vec<f64> {
    let mut draws = std::iter::repeat_with(|| distribution.draw(rng)).take(100);
    draws
        .find(|point| point.iter().all(|share| (0.0..=1.0).contains(share)))
        .unwrap_or_else(|| distribution.mean.clone())
}

/// A better estimate of the top of the likelihood and of its width, from the losses at some points.
///
/// It works in coordinates in which the present estimate is standard. There the top moves by at most 2, and the width at
/// most doubles, since the surface is not to be trusted beyond its points.
fn climb(estimate: &Gaussian, around: &[(f64, Vec<f64>)]) -> Option<Gaussian> {
    let size = estimate.mean.len();
    let pairs = Vec::from_iter((0..size).flat_map(|i| (0..=i).map(move |j| (i, j))));
    let features = |(loss, point): &(f64, Vec<f64>)| {
        let x = estimate.standardised(point);
        let row = [1.0].into_iter().chain(x.iter().copied()).chain(pairs.iter().map(|&(i, j)| x[i] * x[j]));
        (x.iter().map(|x| x * x).sum::<f64>().sqrt() < 1.3 * (size as f64).sqrt() + 1.0)
            .then(|| (Vec::from_iter(row), *loss))
    };
    let rows = Some(Vec::from_iter(around.iter().filter_map(features))).filter(|rows| rows.len() > terms(size))?;
    let normal = Cholesky::new(terms(size), |a, b| rows.iter().map(|(row, _)| row[a] * row[b]).sum())?;
    let surface =
        normal.solve(&Vec::from_iter((0..terms(size)).map(|a| rows.iter().map(|(row, loss)| row[a] * loss).sum())));
    let curvature = |i: usize, j: usize| surface[1 + size + i * (i + 1) / 2 + j] * if i == j { 2.0 } else { 1.0 };
    let plus = |extra: f64| Cholesky::new(size, |i, j| curvature(i, j) + if i == j { extra } else { 0.0 });
    let extras = [0.0].into_iter().chain(std::iter::successors(Some(0.05), |extra| Some(extra * 1.5))).take(100);
    let curvature = plus({ extras }.find(|extra| plus(extra - 0.25).is_some())?)?;
    let step = curvature.solve(&surface[1..=size]);
    let shrink = -1.0 / (0.5 * step.iter().map(|x| x * x).sum::<f64>().sqrt()).max(1.0);
    let top = estimate.at(&Vec::from_iter(step.iter().map(|x| x * shrink)));
    // The axes of the present estimate take the covariance back to the cube.
    let (inverse, axes) = (curvature.inverse(), estimate.axes());
    let entry = |i: usize, j: usize| -> f64 {
        (0..=i).flat_map(|a| (0..=j).map(move |b| (a, b))).map(|(a, b)| axes[i][a] * inverse[a][b] * axes[j][b]).sum()
    };
    // No width is more than that of the cube.
    let narrowing = |i: usize| entry(i, i).sqrt().max(0.5).recip() * 0.5;
    Gaussian::new(top.into_iter().map(|share| share.clamp(0.0, 1.0)).collect(), |i, j| {
        entry(i, j) * narrowing(i) * narrowing(j)
    })
}
