//! Tau-leaping: Cao, Gillespie and Petzold, "Efficient step size selection for the tau-leaping simulation
//! method" (2006).
//!
//! Here a leap is also bounded by how much of a species flows out, and not only by its net change. In
//! equilibrium the net change is zero, and a leap past the relaxation time would inflate the variance.

use rand::RngExt;

use super::exact::next_jump;
use super::reaction::{bad_rate, is_valid, overflow};
use super::survey::ReactionGraph;
use super::{Jump, JumpRng, Sampler};
use crate::base::error::Result;
use crate::compute::random::poisson;
use crate::equations::engine::Segment;

/// A reaction is critical, and is drawn one jump at a time, if this many firings would use up a reactant.
const CRITICAL: u64 = 10;
/// A leap over fewer jumps than this costs more than simulating those jumps one by one.
const FEWEST_JUMPS: f64 = 10.0;
/// How many single jumps are taken before a leap is considered again.
const SINGLE_JUMPS: u32 = 100;

#[derive(Debug, Default)]
pub(super) struct Leaper {
    survey: ReactionGraph,
    rates: Vec<f64>,
    critical: Vec<bool>,
    /// For each species: its inflow, its outflow and the variance of its change, in a unit of time.
    flows: Vec<[f64; 3]>,
    /// The proposed change: how many times each chosen reaction fires, and the counts afterwards.
    firings: Vec<(usize, u64)>,
    counts: Vec<i128>,
    singles: u32,
}

impl Leaper {
    pub(super) fn begin(&mut self, process: &impl Jump, now: f64) {
        self.survey.take(process, now);
        self.singles = 0;
    }

    /// The longest leap in which no rate should change by more than the fraction `tolerance`.
    fn longest(&mut self, tolerance: f64) -> f64 {
        let Self { survey, rates, critical, flows, .. } = self;
        critical.clear();
        flows.clear();
        flows.resize(survey.species.len(), [0.0; 3]);
        for (reaction, &rate) in rates.iter().enumerate() {
            let scarce = |(species, change): (usize, i64)| {
                change < 0 && survey.species[species].count < CRITICAL.saturating_mul(change.unsigned_abs())
            };
            critical.push(survey.changes(reaction).any(scarce));
            for (species, change) in survey.changes(reaction).filter(|_| !critical[reaction]) {
                flows[species][usize::from(change < 0)] += change.abs() as f64 * rate;
                flows[species][2] += (change as f64).powi(2) * rate;
            }
        }
        let order = |reaction: usize| survey.reactions[reaction].order;
        let opaque = survey.opaque.iter().map(|&reaction| order(reaction)).max();
        let bound = |(species, &[inflow, outflow, variance]): (usize, &[f64; 3])| {
            let order = survey.readers(species).map(order).max().max(opaque)?;
            let allowed = (tolerance * survey.species[species].count as f64 / order as f64).max(1.0);
            Some((allowed / outflow.max(inflow - outflow)).min(allowed * allowed / variance))
        };
        flows.iter().enumerate().filter_map(bound).fold(f64::INFINITY, f64::min)
    }

    /// Draws one reaction in proportion to its rate, from the critical reactions or from `all`.
    fn choose(&self, all: bool, total: f64, jump_rng: &mut JumpRng) -> Option<(usize, u64)> {
        let (target, mut sum) = (jump_rng.random::<f64>() * total, 0.0);
        let chosen = (0..self.rates.len()).filter(|&k| all || self.critical[k]).find(|&k| {
            sum += self.rates[k];
            sum > target
        });
        chosen.map(|reaction| (reaction, 1))
    }

    /// Computes the counts after the proposed firings, and returns whether none is below zero.
    fn tally(&mut self) -> bool {
        self.counts.clear();
        self.counts.extend(self.survey.species.iter().map(|species| i128::from(species.count)));
        for &(reaction, times) in &self.firings {
            for (species, change) in self.survey.changes(reaction) {
                self.counts[species] = self.counts[species].saturating_add(i128::from(change) * i128::from(times));
            }
        }
        self.counts.iter().all(|&count| count >= 0)
    }

    /// Proposes the next leap or single jump from the current rates, and returns its time.
    fn plan(&mut self, total: f64, now: f64, segment: &mut Segment, jump_rng: &mut JumpRng) -> f64 {
        let mut longest = if self.singles > 0 { 0.0 } else { self.longest(segment.solver.rtol) };
        while longest * total >= FEWEST_JUMPS {
            let rare: f64 = self.rates.iter().zip(&self.critical).filter(|pair| *pair.1).map(|pair| pair.0).sum();
            let span = longest.min(segment.solver.max_step.unwrap_or(f64::INFINITY));
            let (end, single) = ((now + span).min(segment.to), next_jump(now, rare, jump_rng));
            self.firings.clear();
            if single < end {
                self.firings.extend(self.choose(false, rare, jump_rng));
            }
            let due = single.min(end);
            for reaction in (0..self.rates.len()).filter(|&k| !self.critical[k]) {
                let mean = self.rates[reaction] * (due - now);
                self.firings.extend((mean > 0.0).then(|| (reaction, poisson(jump_rng, mean))));
            }
            if self.tally() {
                return due;
            }
            (longest, segment.solver.rejected) = (0.5 * (due - now), segment.solver.rejected + 1);
        }
        self.singles = self.singles.checked_sub(1).unwrap_or(SINGLE_JUMPS);
        self.firings.clear();
        self.firings.extend(self.choose(true, total, jump_rng));
        self.tally();
        next_jump(now, total, jump_rng)
    }
}

impl Sampler for Leaper {
    fn propose<C: Jump>(
        &mut self,
        process: &C,
        now: f64,
        segment: &mut Segment,
        jump_rng: &mut JumpRng,
    ) -> Result<f64> {
        self.rates.clear();
        process.places(|place| self.rates.push(process.reaction(now, place, &())));
        let total = self.rates.iter().sum();
        if !(is_valid(total) && self.rates.iter().all(|&rate| is_valid(rate))) {
            return Err(bad_rate(process, now, 0.0));
        }
        Ok(if now < segment.to { self.plan(total, now, segment, jump_rng) } else { f64::INFINITY })
    }

    fn commit<C: Jump>(&mut self, process: &mut C, now: f64, _: &mut JumpRng) -> Result {
        let survey = &mut self.survey;
        for &(reaction, _) in &self.firings {
            let overflows = |(species, change): (usize, i64)| {
                change > 0 && self.counts[species] > survey.species[species].most.into()
            };
            if survey.changes(reaction).any(overflows) {
                return Err(overflow::<C>(survey.reactions[reaction].place, now));
            }
        }
        // A count may wrap around between firings, but it ends at the value that `tally` computed.
        for &(reaction, times) in &self.firings {
            process.react(survey.reactions[reaction].place, times);
        }
        survey.species.iter_mut().zip(&self.counts).for_each(|(species, &count)| species.count = count as u64);
        Ok(())
    }
}
