//! Drawing one jump at a time: Gillespie, "Exact stochastic simulation of coupled chemical reactions" (1977).

use rand::RngExt;

use super::reaction::{Place, bad_rate, fire, is_valid, overflow};
use super::survey::ReactionGraph;
use super::{Jump, JumpRng, Sampler};
use crate::base::error::Result;
use crate::compute::random::unit_exponential;
use crate::equations::engine::Segment;

/// With up to this many reactions, firing all but one of them 0 times is quicker than a branch that cannot be predicted.
const FEW: usize = 3;

/// Rates are added up in groups of this many, so that each addition need not wait for all those before it.
const GROUP: usize = 4;

/// Draws the time of the next jump, given that the rates add up to `total`.
#[inline(always)]
pub(super) fn next_jump(now: f64, total: f64, jump_rng: &mut JumpRng) -> f64 {
    if total > 0.0 { now + unit_exponential(jump_rng) / total } else { f64::INFINITY }
}

/// Gillespie's direct method, which computes every rate after each jump.
#[derive(Debug, Default)]
pub(super) struct Direct {
    places: Vec<Place>,
    /// The running sums of the rates.
    sums: Vec<f64>,
}

impl Direct {
    pub(super) fn begin(&mut self, process: &impl Jump) {
        self.places.clear();
        process.places(|place| self.places.push(place));
        self.sums.resize(self.places.len(), 0.0);
    }

    /// The running sums. With no loops among the reactions their length is a constant, so the compiler unrolls loops
    /// over them.
    #[inline(always)]
    fn sums<C: Jump>(&mut self) -> &mut [f64] {
        if C::LOOPS { &mut self.sums } else { &mut self.sums[..C::REACTIONS.len()] }
    }

    /// Adds up the rates of all reactions, passing each through `adjust` first.
    #[inline(always)]
    pub(super) fn add_up<C: Jump>(&mut self, process: &C, now: f64, mut adjust: impl FnMut(f64) -> f64) -> f64 {
        let (mut sums, mut total) = (self.sums::<C>().iter_mut(), -0.0);
        let (mut count, mut base, mut group) = (0_usize, -0.0, -0.0);
        process.places(
            #[inline(always)]
            |place| {
                if count.is_multiple_of(GROUP) {
                    (base, group) = (total, -0.0);
                }
                group += adjust(process.reaction(now, place, &()));
                (total, count) = (base + group, count + 1);
                if let Some(sum) = sums.next() {
                    *sum = total;
                }
            },
        );
        total
    }

    /// Draws a reaction in proportion to the rates that were last added up.
    #[inline(always)]
    pub(super) fn choose<C: Jump>(&mut self, jump_rng: &mut JumpRng) -> Place {
        let (total, before) = self.sums::<C>().split_last().expect("there is a reaction, since one is due");
        // The factor is at most 1 - 2⁻⁵³, so the product is below the total, and a rate of zero is never chosen.
        let target = jump_rng.random::<f64>() * total;
        if C::LOOPS {
            let chosen = before.partition_point(|&sum| sum <= target);
            self.places[chosen]
        } else {
            Place(before.iter().map(|&sum| usize::from(sum <= target)).sum(), [0; 3])
        }
    }
}

impl Sampler for Direct {
    inline! {
        fn propose<C: Jump>(&mut self, process: &C, now: f64, _: &mut Segment, jump_rng: &mut JumpRng) -> Result<f64> {
            let mut lowest = 0.0;
            let total = self.add_up(process, now, #[inline(always)] |rate| {
                lowest = if rate < lowest { rate } else { lowest };
                rate
            });
            if lowest >= 0.0 && total <= f64::MAX { Ok(next_jump(now, total, jump_rng)) } else { Err(bad_rate(process, now, 0.0)) }
        }

        fn commit<C: Jump>(&mut self, process: &mut C, now: f64, jump_rng: &mut JumpRng) -> Result {
            let chosen = self.choose::<C>(jump_rng);
            if C::LOOPS || C::REACTIONS.len() > FEW {
                return fire(process, chosen, now);
            }
            let mut fits = true;
            for k in 0..C::REACTIONS.len() {
                fits &= process.react(Place(k, [0; 3]), (k == chosen.0).into()) | (k != chosen.0);
            }
            if fits { Ok(()) } else { Err(overflow::<C>(chosen, now)) }
        }
    }
}

/// Computes only the rates that a jump changes, and keeps their sums in a binary tree: Gibson and Bruck,
/// "Efficient exact stochastic simulation of chemical systems with many species and many channels" (2000).
#[derive(Debug, Default)]
pub(super) struct SumTree {
    survey: ReactionGraph,
    /// The tree: node `k` is the sum of nodes `2k` and `2k + 1`, and the second half holds the rates.
    nodes: Vec<f64>,
}

impl SumTree {
    pub(super) fn begin(&mut self, process: &impl Jump, now: f64) -> Result {
        self.survey.take(process, now);
        let half = self.survey.reactions.len().next_power_of_two();
        self.nodes.clear();
        self.nodes.resize(2 * half, 0.0);
        for (rate, reaction) in self.nodes[half..].iter_mut().zip(&self.survey.reactions) {
            *rate = process.reaction(now, reaction.place, &());
        }
        (1..half).rev().for_each(|k| self.nodes[k] = self.nodes[2 * k] + self.nodes[2 * k + 1]);
        if self.nodes.iter().all(|&rate| is_valid(rate)) { Ok(()) } else { Err(bad_rate(process, now, 0.0)) }
    }
}

impl Sampler for SumTree {
    #[inline]
    fn propose<C: Jump>(&mut self, _: &C, now: f64, _: &mut Segment, jump_rng: &mut JumpRng) -> Result<f64> {
        Ok(next_jump(now, self.nodes[1], jump_rng))
    }

    #[inline]
    fn commit<C: Jump>(&mut self, process: &mut C, now: f64, jump_rng: &mut JumpRng) -> Result {
        let Self { survey, nodes } = self;
        let (half, mut node, mut target) = (nodes.len() / 2, 1, jump_rng.random::<f64>() * nodes[1]);
        while node < half {
            // Rounding may leave the target past the end, where the rate is zero.
            let right = (nodes[2 * node] <= target) & (nodes[2 * node + 1] > 0.0);
            target -= f64::from(u8::from(right)) * nodes[2 * node];
            node = 2 * node + usize::from(right);
        }
        fire(process, survey.reactions[node - half].place, now)?;
        let mut valid = true;
        let seen = survey.changes(node - half).flat_map(|(species, _)| survey.readers(species));
        seen.chain(survey.opaque.iter().copied()).for_each(|reaction| {
            let (mut node, mut sum) = (half + reaction, process.reaction(now, survey.reactions[reaction].place, &()));
            valid &= is_valid(sum);
            while node > 1 {
                nodes[node] = sum;
                (sum, node) = (sum + nodes[node ^ 1], node / 2);
            }
            nodes[1] = sum;
        });
        if valid && is_valid(nodes[1]) { Ok(()) } else { Err(bad_rate(process, now, 0.0)) }
    }
}
