//! The bootstrap particle filter of Gordon, Salmond and Smith (1993). Each particle is a copy of the whole run.
//!
//! Its likelihood is unbiased for any number of particles. With one particle it is just a run of the model.

use smallvec::{SmallVec, smallvec};

use super::observe::Law;
use super::stages::{Seen, Stage, Stages};
use crate::base::cancel;
use crate::base::error::{Error, Result};
use crate::compute::math::{exp, ln};
use crate::compute::random::{SplitMix, fraction, split};
use crate::data::value::Value;
use crate::run::{Integrator, Moment, Problem, Run};

type Numbers = SmallVec<[f64; 2]>;

#[derive(Clone)]
pub(super) struct Particle {
    pub(super) moment: Moment,
    /// The value of each series at this stage, and then at any later ones that the last sync has passed.
    rows: Numbers,
    /// The value from which each series' change is counted.
    bases: Numbers,
}

impl Particle {
    /// The value of a series' variable at this stage.
    pub(super) fn level(&self, series: usize) -> f64 {
        self.rows[series]
    }

    /// The model's value for an observation of this stage.
    pub(super) fn value(&self, seen: &Seen) -> f64 {
        self.rows[seen.series] - self.bases[seen.series]
    }
}

pub(super) struct Filter<'a> {
    stages: &'a Stages,
    run: Integrator,
    particles: Vec<Particle>,
    /// They add up to 1. A particle with none is no longer stepped.
    weights: Vec<f64>,
    /// The stage that the particles have reached.
    stage: Option<&'a Stage>,
    pub(super) log_likelihood: f64,
    rng: SplitMix,
    branches: u64,
    /// Room for each particle's log-likelihood at one stage, and then for its number of offspring.
    scratch: Vec<f64>,
}

/// The effective size of a sample with these weights (Kish, 1965).
pub(super) fn effective_size(weights: &[f64]) -> f64 {
    let (sum, squares) =
        weights.iter().fold((0.0, 0.0), |(sum, squares), weight| (sum + weight, squares + weight * weight));
    if sum > 0.0 { sum * sum / squares } else { 0.0 }
}

/// Systematic resampling: how many of `count` draws fall on each weight. `offset` is uniform from 0 to 1.
pub(super) fn offspring(weights: &[f64], count: usize, offset: f64) -> impl Iterator<Item = usize> {
    let (total, mut sum, mut taken) = (weights.iter().fold(0.0, |sum, weight| sum + weight), 0.0, 0);
    weights.iter().map(move |weight| {
        sum += weight;
        let reached = ((sum / total * count as f64 + offset) as usize).min(count);
        reached - std::mem::replace(&mut taken, reached)
    })
}

impl<'a> Filter<'a> {
    /// Starts `count` particles. `run` is one that the stages have made.
    pub(super) fn new(stages: &'a Stages, problem: Problem, run: &Run, count: usize) -> Result<Self> {
        let (seed, replicate) = run.source(&problem);
        let (mut rng, mut moments) = (SplitMix(split(seed, replicate)), Vec::with_capacity(count));
        let spare = (count > 1).then(|| problem.clone());
        let first = run.init(problem)?;
        for number in 0..count as u64 {
            moments.push(match &spare {
                // A start that is random is drawn afresh for each particle.
                Some(problem) if number > 0 && first.may_have_drawn() => {
                    run.clone().replicate(rng.next()).init(problem)?.moment()
                }
                _ => {
                    let mut moment = first.moment();
                    (number > 0).then(|| moment.redraw(number));
                    moment
                }
            });
        }
        let particle = |moment| Particle { moment, rows: Numbers::new(), bases: smallvec![0.0; stages.series.len()] };
        Ok(Self {
            stages,
            run: first,
            particles: moments.into_iter().map(particle).collect(),
            weights: vec![1.0 / count as f64; count],
            stage: None,
            log_likelihood: 0.0,
            rng,
            branches: count as u64,
            scratch: vec![0.0; count],
        })
    }

    /// The particles that are left, with their weights.
    pub(super) fn weighted(&self) -> impl Iterator<Item = (&Particle, f64)> {
        self.particles.iter().zip(self.weights.iter().copied()).filter(|&(_, weight)| weight > 0.0)
    }

    pub(super) fn effective_size(&self) -> f64 {
        effective_size(&self.weights)
    }

    /// One particle, drawn by weight.
    pub(super) fn pick(&mut self) -> &Particle {
        let place = offspring(&self.weights, 1, fraction(self.rng.next())).position(|count| count > 0);
        &self.particles[place.unwrap_or(0)]
    }

    /// Takes the particles to the next stage, after resampling them if their weights are too uneven. A particle whose
    /// run fails is dropped.
    ///
    /// # Errors
    /// If every particle fails.
    pub(super) fn advance(&mut self, stage: &'a Stage) -> Result {
        if self.effective_size() < 0.5 * self.weights.len() as f64 {
            self.resample();
        }
        let (Stages { series, columns, .. }, mut failure) = (self.stages, None);
        let bases = self.stage.replace(stage).map_or(&[][..], |earlier| &earlier.bases);
        for (particle, weight) in self.particles.iter_mut().zip(&mut self.weights).filter(|(_, weight)| **weight > 0.0)
        {
            let Particle { moment, rows, .. } = particle;
            bases.iter().for_each(|&k| particle.bases[k] = rows[k]);
            let mut outcome = Ok(());
            if rows.len() > series.len() {
                rows.drain(..series.len());
            } else {
                rows.clear();
                outcome = self.run.advance(moment, &mut |_, row: &[Value]| {
                    series.iter().zip(columns).for_each(|(series, &column)| rows.push(series.number(&row[column])));
                });
            }
            let lost = |seen: &&Seen| !particle.value(seen).is_finite();
            let outcome = outcome.and_then(|()| match stage.seen.iter().find(lost) {
                Some(seen) => Err(Error::new(format!(
                    "`{}` is not a finite number at t = {}",
                    series[seen.series].name(),
                    stage.time
                ))),
                None => Ok(()),
            });
            if let Err(error) = outcome {
                cancel::check()?;
                (*weight, failure) = (0.0, failure.or(Some(error)));
            }
        }
        failure.filter(|_| self.weighted().next().is_none()).map_or(Ok(()), Err)
    }

    /// Weights the particles by this stage's observations. Returns false if none could have given them.
    pub(super) fn weigh(&mut self, laws: &[Law<'_>]) -> bool {
        self.scratch.fill(0.0);
        for seen in self.stage.iter().flat_map(|stage| &stage.seen) {
            let log_likelihood = laws[seen.series].log_likelihood(seen.value);
            for ((particle, &weight), sum) in self.particles.iter().zip(&self.weights).zip(&mut self.scratch) {
                *sum += if weight > 0.0 { log_likelihood(particle.value(seen)) } else { f64::NEG_INFINITY };
            }
        }
        let top = self.scratch.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        for (weight, &sum) in self.weights.iter_mut().zip(&self.scratch) {
            *weight *= if sum > f64::NEG_INFINITY { exp(sum - top) } else { 0.0 };
        }
        let total: f64 = self.weights.iter().sum();
        self.weights.iter_mut().for_each(|weight| *weight /= total);
        self.log_likelihood = if total > 0.0 { self.log_likelihood + top + ln(total) } else { f64::NEG_INFINITY };
        total > 0.0
    }

    /// Replaces each particle that has no offspring by a copy of one that has several.
    fn resample(&mut self) {
        let count = self.particles.len();
        let offspring = Vec::from_iter(offspring(&self.weights, count, fraction(self.rng.next())));
        let parents = (0..count).flat_map(|parent| std::iter::repeat_n(parent, offspring[parent].saturating_sub(1)));
        for (place, parent) in (0..count).filter(|&place| offspring[place] == 0).zip(parents) {
            let mut child = self.particles[parent].clone();
            self.branches += 1;
            self.run.branch(&mut child.moment, self.branches);
            self.particles[place] = child;
        }
        self.weights.fill(1.0 / count as f64);
    }
}
