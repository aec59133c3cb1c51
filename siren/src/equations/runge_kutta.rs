//! The arithmetic of an explicit Runge-Kutta step, for one component or for a pack of instances.
//!
//! Each slot of a pack has its own time and step, and computes exactly what it would alone.

use super::Solver;
use super::state::{Storage, Wide};
use super::tableau::{DORMAND_PRINCE, MOST_STAGES, Tableau};
use crate::compute::{Live, PackBackend};

/// With more coordinates than this, the stages of a step would not fit in registers.
pub(super) const FEW_STATES: usize = 4;
/// One attempt in this many is tested for stiffness.
pub(super) const STIFFNESS_SAMPLE: u64 = 16;

inline! {
    /// `Σ weights[i] * stages[i]`, for coordinate `j` of `len`.
    pub(super) fn weighted<B: PackBackend>(weights: &[f64], stages: &[impl Storage<B>], len: usize, j: usize) -> Wide<B> {
        let first = stages[j].get();
        let mut sum = first * first.of(weights[0]);
        for i in 1..weights.len() {
            sum = sum + stages[i * len + j].get() * first.of(weights[i]);
        }
        sum
    }

    /// `out = base + h * Σ weights[i] * stages[i]`
    pub(super) fn combine<B: PackBackend, T: Storage<B>>(out: &mut [T], base: &[T], h: Wide<B>, weights: &[f64], stages: &[T]) {
        for j in 0..base.len() {
            out[j] = T::put(base[j].get() + h * weighted(weights, stages, base.len(), j));
        }
    }

    /// The length of the fewest equal steps that cover `span`, with none over `max_step`.
    pub(super) fn even_step<B: PackBackend>(span: Wide<B>, max_step: Option<f64>) -> Wide<B> {
        // The margin keeps rounding from adding a step.
        let Some(longest) = max_step else { return span };
        span / (span * span.of((1.0 - 1e-9) / longest)).ceil().max(span.of(1.0))
    }

    /// Roughly `x` to the power -1/10, and exact at 1. A float's bits are nearly its logarithm.
    fn inverse_tenth_root<B: PackBackend>(x: Wide<B>) -> Wide<B> {
        const ONE: u64 = 1.0_f64.to_bits();
        let bits = x.bits();
        let tenth = bits.shr_all(4) + bits.shr_all(5) + bits.shr_all(7);
        x.with_bits(x.constant(ONE + (ONE >> 4) + (ONE >> 5) + (ONE >> 7)) - tenth)
    }
}

/// The buffers of one attempt at a step.
pub(super) struct Attempt<'a, T> {
    pub(super) tableau: &'static Tableau,
    pub(super) state: &'a [T],
    /// The rates at each stage, one stage after another. The first is known before the step.
    pub(super) stages: &'a mut [T],
    /// The state after the step.
    pub(super) trial: &'a mut [T],
    /// The scale of each coordinate, or nothing if the user gave `atol`.
    pub(super) scales: &'a [T],
}

impl<T> Attempt<'_, T> {
    inline! {
        pub(super) fn take<B: PackBackend>(&mut self, time: Wide<B>, h: Wide<B>, mut rates: impl FnMut(Wide<B>, &[T], &mut [T]))
        where
            T: Storage<B>,
        {
            let len = self.state.len();
            for i in 1..self.tableau.stages.len() {
                let (share, weights) = self.tableau.stages[i];
                combine(self.trial, self.state, h, weights, self.stages);
                rates(time + h.of(share) * h, self.trial, &mut self.stages[i * len..][..len]);
            }
            if self.tableau.error.is_none() {
                combine(self.trial, self.state, h, self.tableau.weights, self.stages);
            }
        }

        /// [`take`](Self::take) for the adaptive method and at most [`FEW_STATES`] coordinates. It is unrolled, so that
        /// the stages stay in registers.
        pub(super) fn take_unrolled<B: PackBackend>(&mut self, time: Wide<B>, h: Wide<B>, mut rates: impl FnMut(Wide<B>, &[T], &mut [T]))
        where
            T: Storage<B>,
        {
            let len = self.state.len();
            let (mut stages, mut trial) = ([self.stages[0]; MOST_STAGES * FEW_STATES], [self.stages[0]; FEW_STATES]);
            stages[..len].copy_from_slice(&self.stages[..len]);
            macro_rules! stages {
                ($($i:literal)*) => {$(
                    let (share, weights) = const { DORMAND_PRINCE.stages[$i] };
                    combine(&mut trial[..len], self.state, h, weights, &stages);
                    rates(time + h.of(share) * h, &trial[..len], &mut stages[$i * len..][..len]);
                )*};
            }
            stages!(1 2 3 4 5 6);
            self.stages[len..MOST_STAGES * len].copy_from_slice(&stages[len..MOST_STAGES * len]);
            self.trial.copy_from_slice(&trial[..len]);
        }

        /// The mean square of the error against the tolerances, or infinity if the step is not finite.
        fn error<B: PackBackend>(&self, weights: &[f64], h: Wide<B>, solver: &Solver) -> Wide<B>
        where
            T: Storage<B>,
        {
            let (len, mut sum) = (self.state.len(), h.of(0.0));
            for j in 0..len {
                let (before, after) = (self.state[j].get().abs(), self.trial[j].get().abs());
                let size = after.below(before).select(before, after);
                let scaled = h * weighted(weights, self.stages, len, j) / tolerance(solver, solver.floor_share(), self.scales, j, size);
                sum = sum + (scaled * scaled + size * h.of(0.0));
            }
            sum.is_nan().select(h.of(f64::INFINITY), sum * h.of(1.0 / len as f64))
        }

        /// Whether the step was near the edge of stability: Hairer and Wanner, *Solving Ordinary
        /// Differential Equations II* (1996), IV.2. The last two stages are at the same time.
        pub(super) fn was_stiff<B: PackBackend>(&self) -> Live<B>
        where
            T: Storage<B>,
        {
            let (len, last) = (self.state.len(), self.tableau.stages.len() - 1);
            let zero = self.state[0].get().of(0.0);
            let (mut rates, mut states) = (zero, zero);
            for j in 0..len {
                let rate = self.stages[last * len + j].get() - self.stages[(last - 1) * len + j].get();
                let state = weighted(self.tableau.stages[last].1, self.stages, len, j)
                    - weighted(self.tableau.stages[last - 1].1, self.stages, len, j);
                (rates, states) = (rates + rate * rate, states + state * state);
            }
            (states * zero.of(2.5 * 2.5)).below(rates)
        }
    }
}

inline! {
    /// The absolute tolerance of coordinate `j`: a `share` of its scale, or else `atol`.
    pub(super) fn floor<B: PackBackend, T: Storage<B>>(solver: &Solver, share: f64, scales: &[T], j: usize, like: Wide<B>) -> Wide<B> {
        if j < scales.len() { scales[j].get() * like.of(share) + like.of(f64::MIN_POSITIVE) } else { like.of(solver.atol) }
    }

    pub(super) fn tolerance<B: PackBackend, T: Storage<B>>(solver: &Solver, share: f64, scales: &[T], j: usize, size: Wide<B>) -> Wide<B> {
        floor(solver, share, scales, j, size) + size.of(solver.rtol) * size
    }
}

/// The step size controller: the current time, the `end` to reach, and the length of the next step to try.
#[derive(Clone, Copy)]
pub(super) struct StepControl<B: PackBackend> {
    pub(super) time: Wide<B>,
    pub(super) end: Wide<B>,
    pub(super) step_size: Wide<B>,
    /// The largest factor by which the step may grow. It is 1 straight after a rejection.
    growth: Wide<B>,
}

impl<B: PackBackend> StepControl<B> {
    inline! {
        pub(super) fn new(time: Wide<B>, end: Wide<B>, step_size: Wide<B>) -> Self {
            Self { time, end, step_size, growth: time.of(5.0) }
        }

        /// The step length at or below which rounding keeps the time from advancing.
        pub(super) fn shortest(&self) -> Wide<B> {
            let epsilon = self.time.of(f64::EPSILON);
            epsilon * epsilon.of(4.0) * self.time.abs().max((self.end - self.time) * epsilon)
        }

        /// In slots that have no step size yet, chooses one over which the state changes by about a hundredth.
        pub(super) fn estimate<T: Storage<B>>(&mut self, state: &[T], rates: &[T], scales: &[T], solver: &Solver) {
            let (zero, left) = (self.time.of(0.0), self.end - self.time);
            let unset = self.step_size.at_most(zero);
            if !unset.any() {
                return;
            }
            let (mut size, mut speed) = (zero, zero);
            for (j, (x, rate)) in state.iter().zip(rates).enumerate() {
                let tolerance = tolerance(solver, 1e-3 * solver.rtol, scales, j, x.get().abs());
                let (x, rate) = (x.get() / tolerance, rate.get() / tolerance);
                (size, speed) = (size + x * x, speed + rate * rate);
            }
            let telling = zero.of(1e-10).below(size.min(speed));
            let step = telling.select((zero.of(0.01) * (size / speed).sqrt()).min(left), zero.of(1e-4) * left);
            self.step_size = unset.select(step.max(zero.of(1e3) * self.shortest()), self.step_size);
        }

        pub(super) fn next_step(&self, tableau: &Tableau, solver: &Solver) -> Wide<B> {
            let longest = even_step(self.end - self.time, solver.max_step);
            if tableau.error.is_none() {
                return longest;
            }
            // Stretching a step slightly is cheaper than taking a sliver after it.
            longest.at_most(longest.of(1.01) * self.step_size).select(longest, self.step_size)
        }

        /// Returns which of the `live` slots met the tolerances, advances their time, and adapts the step sizes.
        pub(super) fn judge<T: Storage<B>>(&mut self, live: Live<B>, attempt: &Attempt<'_, T>, h: Wide<B>, solver: &Solver) -> Live<B> {
            let Some(weights) = attempt.tableau.error else {
                self.advance(live, h);
                return live;
            };
            let error = attempt.error(weights, h, solver);
            let accepted = live & error.at_most(h.of(1.0));
            self.conclude(live, accepted, h, h.of(0.9) * inverse_tenth_root(error));
            accepted
        }

        /// Advances the `accepted` slots by `h`, and has the `live` ones try next a step that is about `factor` times as long.
        pub(super) fn conclude(&mut self, live: Live<B>, accepted: Live<B>, h: Wide<B>, factor: Wide<B>) {
            let proposal = h * factor.clamp(h.of(0.2), self.growth);
            // A step that was cut short says little about how long a step can be.
            let kept = accepted & h.below(self.step_size) & proposal.below(self.step_size);
            self.step_size = (live & !kept).select(proposal, self.step_size);
            self.growth = accepted.select(h.of(5.0), h.of(1.0));
            self.advance(accepted, h);
        }

        fn advance(&mut self, accepted: Live<B>, h: Wide<B>) {
            let after = h.equals(self.end - self.time).select(self.end, self.time + h);
            self.time = accepted.select(after, self.time);
        }
    }
}
