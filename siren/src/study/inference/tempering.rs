//! Tempered sequential Monte Carlo (Del Moral, Doucet and Jasra, 2006).
//!
//! A population starts as a sample of the prior, and the likelihood is brought in by raising it to a *temperature* that
//! rises to 1. After each rise the population is resampled, and moved by Metropolis-Hastings steps until it has forgotten
//! where it was. A filter's likelihood is noisy but unbiased, so each member keeps its own estimate, and the posterior is
//! exact all the same (Duan and Fulop, 2015).

use super::Evaluator;
use super::evaluator::{FIRST_PARTICLES, more_particles};
use super::filter::{effective_size, offspring};
use super::mixture::Mixture;
use super::sampling::{Request, Sample};
use crate::base::error::{Error, Result};
use crate::compute::math::{exp, ln};
use crate::compute::random::{Random, Stream};
use crate::study::statistics::moments;

/// The noise in the log-likelihood that gives the most for the work is a little above 1 (Doucet and others, 2015).
const BEST_NOISE: f64 = 1.3;
/// With more noise than this, the members that were lucky stay where they are.
const MOST_NOISE: f64 = 3.5;
const MOST_RISES: u32 = 1000;

#[derive(Clone)]
struct Member {
    free: Vec<f64>,
    log_likelihood: f64,
}

struct Population<'a, 'b, 'c> {
    evaluator: &'a mut Evaluator<'b, 'c>,
    request: &'a Request,
    rng: &'a mut Stream,
    members: Vec<Member>,
    temperature: f64,
    particles: u64,
    /// The number of members for each independent one.
    redundancy: f64,
    /// The length of the steps between members, as a share of their differences.
    stride: f64,
}

pub(super) fn sample(evaluator: &mut Evaluator<'_, '_>, request: &Request, rng: &mut Stream) -> Result<Sample> {
    let particles = request.particles.unwrap_or(FIRST_PARTICLES);
    let stride = 1.68 / (evaluator.plan.unknowns.len() as f64).sqrt();
    let mut population = Population {
        evaluator,
        request,
        rng,
        members: Vec::new(),
        temperature: 0.0,
        particles,
        redundancy: 1.0,
        stride,
    };
    population.start()?;
    let mut doubts = Vec::new();
    for rises in 1.. {
        population.rise();
        let noise = population.tune()?;
        population.mix()?;
        if population.temperature == 1.0 {
            let particles = population.particles;
            doubts.extend((noise > MOST_NOISE).then(|| {
                format!("with {particles} particles the log-likelihood still has an sd of {noise:.1}, so the model may not fit the data; allow for more noise in the observations, or raise --particles")
            }));
            break;
        } else if rises == MOST_RISES || population.is_spent() {
            doubts.push(format!("the sampler stopped at a temperature of {:.2e}, short of 1", population.temperature));
            break;
        }
    }
    let Population { members, particles, redundancy, .. } = population;
    let effective = members.len() as f64 / redundancy;
    Ok(Sample {
        points: members.into_iter().map(|member| member.free).collect(),
        effective,
        particles,
        tolerance: None,
        doubts,
    })
}

/// The correlation of two lists, or 1 if either does not vary.
fn correlation(a: &[f64], b: &[f64]) -> f64 {
    let ((Some(mean_a), Some(sd_a)), (Some(mean_b), Some(sd_b))) = (moments(a), moments(b)) else { return 1.0 };
    let covariance = a.iter().zip(b).map(|(a, b)| (a - mean_a) * (b - mean_b)).sum::<f64>() / (a.len() - 1) as f64;
    if sd_a > 0.0 && sd_b > 0.0 { covariance / (sd_a * sd_b) } else { 1.0 }
}

impl Population<'_, '_, '_> {
    fn is_spent(&self) -> bool {
        self.evaluator.count >= self.request.last_evaluation
    }

    fn evaluate(&mut self, points: Vec<Vec<f64>>) -> Result<Vec<Member>> {
        let values = Vec::from_iter(points.iter().map(|free| self.evaluator.plan.values(free)));
        let log_likelihoods = self.evaluator.log_likelihoods(self.particles, &values)?;
        Ok(points
            .into_iter()
            .zip(log_likelihoods)
            .map(|(free, log_likelihood)| Member { free, log_likelihood })
            .collect())
    }

    fn points(&self) -> Vec<Vec<f64>> {
        self.members.iter().map(|member| member.free.clone()).collect()
    }

    /// Draws from the prior until half a population could have given the data.
    fn start(&mut self) -> Result {
        let size = self.request.size;
        for round in 1..=20 {
            let points = (0..size).map(|_| self.evaluator.plan.draw(self.rng)).collect();
            let possible = self.evaluate(points)?.into_iter().filter(|member| member.log_likelihood.is_finite());
            self.members.extend(possible);
            if 2 * self.members.len() >= size || self.is_spent() && self.members.len() > 1 {
                break;
            } else if round % 4 == 0 && self.request.particles.is_none() {
                self.particles *= 2;
            }
        }
        if self.members.len() > 1 {
            self.redundancy = (size as f64 / self.members.len() as f64).max(1.0);
            return Ok(());
        }
        let advice = "widen the priors, or observe the data in a way that allows for more noise";
        let error =
            Error::new(format!("hardly any of {} draws from the prior could have given the data; {advice}", 20 * size));
        Err(self
            .evaluator
            .first_failure()
            .into_iter()
            .fold(error, |error, first| error.advising(format!("some failed, and the first said: {first}"))))
    }

    /// Raises the temperature until the weights leave half the population in effect, and resamples.
    fn rise(&mut self) {
        let top = self.members.iter().map(|member| member.log_likelihood).fold(f64::NEG_INFINITY, f64::max);
        let weights =
            |rise: f64| Vec::from_iter(self.members.iter().map(|member| exp(rise * (member.log_likelihood - top))));
        let (possible, rest) =
            (self.members.iter().filter(|it| it.log_likelihood.is_finite()).count(), 1.0 - self.temperature);
        let is_gentle = |rise: f64| effective_size(&weights(rise)) >= 0.5 * possible as f64;
        let (mut low, mut high) = (-700.0, ln(rest));
        for _ in 0..40 {
            let middle = 0.5 * (low + high);
            (low, high) = if is_gentle(exp(middle)) { (middle, high) } else { (low, middle) };
        }
        let rise = if is_gentle(rest) { rest } else { exp(low) };
        let (weights, size) = (weights(rise), self.request.size);
        let counts = Vec::from_iter(offspring(&weights, size, self.rng.uniform(0.0, 1.0)));
        self.temperature = if rise == rest { 1.0 } else { self.temperature + rise };
        self.redundancy = (self.redundancy * self.members.len() as f64 / effective_size(&weights)).min(size as f64);
        self.members =
            self.members.iter().zip(counts).flat_map(|(member, count)| vec![member.clone(); count]).collect();
        self.rng.shuffle(&mut self.members);
    }

    /// Raises the number of particles, if the noise in the tempered likelihood calls for that. Returns that noise.
    fn tune(&mut self) -> Result<f64> {
        if !self.request.is_random {
            return Ok(0.0);
        }
        let some = Vec::from_iter(self.members.iter().take(8).map(|member| self.evaluator.plan.values(&member.free)));
        let (particles, noise) = match self.request.particles {
            Some(particles) => (particles, self.evaluator.noise(particles, &some)?),
            None if self.temperature == 1.0 => self.evaluator.choose_particles(self.particles, &some, BEST_NOISE)?,
            None => {
                let noise = self.temperature * self.evaluator.noise(self.particles, &some)?;
                (more_particles(self.particles, noise.min(2.5), 1.8).unwrap_or(self.particles), noise)
            }
        };
        if std::mem::replace(&mut self.particles, particles) != particles {
            // The steps that follow make up for the change in the target.
            let fresh = self.evaluate(self.points())?;
            self.members
                .iter_mut()
                .zip(fresh)
                .filter(|(_, new)| new.log_likelihood.is_finite())
                .for_each(|(old, new)| *old = new);
        }
        Ok(noise)
    }

    /// Moves the members until their places are nearly independent of those that they had.
    fn mix(&mut self) -> Result {
        let (before, axes) = (self.points(), self.evaluator.plan.unknowns.len());
        // A proposal has the errors of the population that it follows, so one sweep removes only half of them, however
        // many members it moves. Further sweeps with the same proposal remove the rest.
        let (goal, least, most) =
            if self.temperature == 1.0 { (0.25, 3, 30 + 10 * axes) } else { (0.5, 2, 6 + 2 * axes) };
        let (mut proposal, mut accepted, mut memory) = (None, 1.0, 1.0);
        for sweep in 0..most {
            let Request { run, size, .. } = *self.request;
            self.evaluator.bar.say(format!("run {run} of 2, temperature {:.3}", self.temperature));
            if sweep % 4 == 0 {
                proposal =
                    Mixture::around(&self.points(), size as f64 / (1.0 + (self.redundancy - 1.0) * memory), self.rng);
            }
            match proposal.as_ref().filter(|_| sweep % 4 == 0 || accepted > 0.1) {
                Some(mixture) => accepted = self.jump(mixture)?,
                None => self.walk()?,
            }
            let now = self.points();
            let along = |points: &[Vec<f64>], axis: usize| Vec::from_iter(points.iter().map(|point| point[axis]));
            let unmoved = before.iter().zip(&now).filter(|(before, now)| before == now).count() as f64 / size as f64;
            // A correlation of one standard error is no sign of memory.
            let each = (0..axes)
                .map(|axis| correlation(&along(&before, axis), &along(&now, axis)) - (size as f64).sqrt().recip());
            memory = each.fold(unmoved, f64::max);
            if memory <= goal && sweep + 1 >= least || self.is_spent() {
                break;
            }
        }
        self.redundancy = 1.0 + (self.redundancy - 1.0) * memory * memory;
        let mean = self.members.iter().map(|member| member.log_likelihood).sum::<f64>() / self.members.len() as f64;
        self.evaluator.bar.plot(self.evaluator.count as f64, mean);
        Ok(())
    }

    /// Offers each member a point that is independent of it, which can be in another mode.
    fn jump(&mut self, mixture: &Mixture) -> Result<f64> {
        let points = self.members.iter().map(|_| mixture.draw(self.rng)).collect();
        self.offer(points, |free| mixture.log_density(free))
    }

    /// Offers each member a step along the difference of two others (ter Braak, 2006), which suits any shape.
    fn walk(&mut self) -> Result {
        let Self { members, rng, stride, .. } = self;
        let step = |member: &Member| {
            let [a, b] = [(); 2].map(|()| &members[rng.below(members.len() as u32) as usize].free);
            let share = if rng.chance(0.1) { 1.0 } else { *stride * exp(rng.normal(0.0, 0.5)) };
            Vec::from_iter((0..a.len()).map(|k| member.free[k] + share * (a[k] - b[k]) + rng.normal(0.0, 1e-7)))
        };
        let points = members.iter().map(step).collect();
        let accepted = self.offer(points, |_| 0.0)?;
        let goal = if self.request.is_random { 0.1 } else { 0.25 };
        self.stride = (self.stride * exp(2.0 * (accepted - goal))).clamp(0.01, 1.2);
        Ok(())
    }

    /// One Metropolis-Hastings step for each member. Returns the share that moved.
    fn offer(&mut self, points: Vec<Vec<f64>>, log_proposal: impl Fn(&[f64]) -> f64) -> Result<f64> {
        let (offers, plan, mut moved) = (self.evaluate(points)?, self.evaluator.plan, 0.0);
        let merit =
            |it: &Member| plan.log_prior(&it.free) + self.temperature * it.log_likelihood - log_proposal(&it.free);
        for (member, offer) in self.members.iter_mut().zip(offers) {
            if merit(&offer) - merit(member) > -self.rng.exponential(1.0) {
                (*member, moved) = (offer, moved + 1.0);
            }
        }
        Ok(moved / self.members.len() as f64)
    }
}
