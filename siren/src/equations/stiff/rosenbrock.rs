//! The arithmetic of a step of RODAS, for one component or for a pack of instances.
//!
//! That is the L-stable Rosenbrock method of order 4 in Hairer and Wanner, *Solving Ordinary Differential Equations II*
//! (1996), VI.4. A step solves six linear systems with one matrix. It has no iteration and no history.

use super::Sparsity;
use crate::compute::{Live, PackBackend};
use crate::equations::Solver;
use crate::equations::runge_kutta::{StepControl, floor, tolerance, weighted};
use crate::equations::state::{Storage, Wide};
use crate::equations::zero::{changes_sign, forbids};

const GAMMA: f64 = 0.25;

/// One of the stages after the first.
struct Stage {
    /// How far through the step it is.
    share: f64,
    /// The weights of the earlier stages in its state, and in its right-hand side.
    in_state: &'static [f64],
    in_rates: &'static [f64],
    /// The weight of the rates' derivative by the time.
    of_time: f64,
}

/// The weights of all the stages in the new state. The last stage is the error estimate.
const WEIGHTS: &[f64] = &[1.221224509226641, 6.019134481288629, 12.53708332932087, -0.687886036105895, 1.0, 1.0];
const STAGES: [Stage; 5] = [
    Stage { share: 0.386, in_state: &[1.544], in_rates: &[-5.6688], of_time: -0.1043 },
    Stage {
        share: 0.21,
        in_state: &[0.9466785280815826, 0.2557011698983284],
        in_rates: &[-2.430093356833875, -0.2063599157091915],
        of_time: 0.1035,
    },
    Stage {
        share: 0.63,
        in_state: &[3.314825187068521, 2.896124015972201, 0.9986419139977817],
        in_rates: &[-0.1073529058151375, -9.594562251023355, -20.47028614809616],
        of_time: -0.0362,
    },
    Stage {
        share: 1.0,
        in_state: WEIGHTS.split_at(4).0,
        in_rates: &[7.496443313967647, -10.24680431464352, -33.99990352819905, 11.7089089320616],
        of_time: 0.0,
    },
    Stage {
        share: 1.0,
        in_state: WEIGHTS.split_at(5).0,
        in_rates: &[8.083246795921522, -7.981132988064893, -31.52159432874371, 16.31930543123136, -6.058818238834054],
        of_time: 0.0,
    },
];
/// The weights of the stages in the two upper terms of the cubic through a step.
const DENSE: [[f64; 5]; 2] = [
    [10.12623508344586, -7.487995877610167, -34.80091861555747, -7.992771707568823, 1.025137723295662],
    [-0.6762803392801253, 6.087714651680015, 16.43084320892478, 24.76722511418386, -6.594389125716872],
];

/// Equations as the method sees them.
pub(in crate::equations) trait Linearized<B: PackBackend, T> {
    fn sparsity(&self) -> &Sparsity;
    fn rates(&mut self, t: Wide<B>, state: &[T], rates: &mut [T]);
    /// Gives the `rates`, and in `slopes` the Jacobian's entries and then each rate's derivative by the time.
    /// `scales` has each coordinate's usual size, unless the user gave `atol`.
    fn linearize(&mut self, t: Wide<B>, state: &[T], scales: &[T], rates: &mut [T], slopes: &mut [T]);
}

#[derive(Debug)]
pub(in crate::equations) struct Rosenbrock<T> {
    pub(in crate::equations) state: Vec<T>,
    /// The rates at `state`, as of the latest [`linearize`](Self::linearize).
    pub(in crate::equations) rates: Vec<T>,
    /// The state after an attempt. Once that is accepted, this has the state before it.
    pub(super) other: Vec<T>,
    stages: Vec<T>,
    slopes: Vec<T>,
    factors: Vec<T>,
    spare: Vec<T>,
}

impl<T> Default for Rosenbrock<T> {
    fn default() -> Self {
        let [state, rates, other, stages, slopes, factors, spare] = Default::default();
        Self { state, rates, other, stages, slopes, factors, spare }
    }
}

impl<T: Copy> Rosenbrock<T> {
    /// Makes room for equations with as many coordinates as `state` has.
    pub(in crate::equations) fn reserve(&mut self, sparsity: &Sparsity, zero: T) {
        let len = self.state.len();
        self.rates.resize(len, zero);
        self.other.resize(len, zero);
        self.stages.resize(WEIGHTS.len() * len, zero);
        self.slopes.resize(sparsity.entries() + len, zero);
        self.factors.resize(sparsity.size(), zero);
        self.spare.resize(2 * len, zero);
    }

    inline! {
        pub(in crate::equations) fn linearize<B: PackBackend>(&mut self, system: &mut impl Linearized<B, T>, time: Wide<B>, scales: &[T]) {
            system.linearize(time, &self.state, scales, &mut self.rates, &mut self.slopes);
        }

        /// Computes the stages, and leaves the new state in `other`.
        fn take<B: PackBackend>(&mut self, system: &mut impl Linearized<B, T>, time: Wide<B>, h: Wide<B>)
        where
            T: Storage<B>,
        {
            let (len, per_step, zero) = (self.state.len(), h.of(1.0) / h, h.of(0.0));
            let (entries, by_time) = self.slopes.split_at(self.slopes.len() - len);
            system.sparsity().factor(T::put(per_step * h.of(1.0 / GAMMA)), entries, &mut self.factors, &mut self.spare);
            let drift = &mut self.spare[..len];
            for j in 0..len {
                drift[j] = T::put(by_time[j].get().is_finite().select(h * by_time[j].get(), zero));
                self.stages[j] = T::put(self.rates[j].get() + h.of(GAMMA) * drift[j].get());
            }
            system.sparsity().solve(&self.factors, &mut self.stages[..len]);
            for (i, stage) in STAGES.iter().enumerate() {
                let (earlier, own) = self.stages.split_at_mut((i + 1) * len);
                let own = &mut own[..len];
                for j in 0..len {
                    self.other[j] = T::put(self.state[j].get() + weighted(stage.in_state, earlier, len, j));
                }
                system.rates(time + h.of(stage.share) * h, &self.other, own);
                for j in 0..len {
                    let more = per_step * weighted(stage.in_rates, earlier, len, j) + h.of(stage.of_time) * drift[j].get();
                    own[j] = T::put(own[j].get() + more);
                }
                system.sparsity().solve(&self.factors, own);
            }
            for j in 0..len {
                self.other[j] = T::put(self.other[j].get() + self.stages[STAGES.len() * len + j].get());
            }
        }

        /// The latest attempt's error in one coordinate, against its tolerance. It is NaN if the new state is not finite.
        pub(super) fn error<B: PackBackend>(&self, j: usize, solver: &Solver, scales: &[T]) -> Wide<B>
        where
            T: Storage<B>,
        {
            let (before, after) = (self.state[j].get().abs(), self.other[j].get().abs());
            let size = after.below(before).select(before, after);
            let allowed = tolerance(solver, solver.floor_share(), scales, j, size);
            self.stages[STAGES.len() * self.state.len() + j].get() / allowed + size * size.of(0.0)
        }

        /// Finds the `live` slots in which a coordinate has gone well past zero, although its rate there forbids that. One
        /// that has gone only just past is put at zero.
        fn stop_at_zero<B: PackBackend>(&mut self, system: &mut impl Linearized<B, T>, end: Wide<B>, live: Live<B>, solver: &Solver, scales: &[T]) -> Live<B>
        where
            T: Storage<B>,
        {
            let (len, zero, mut any) = (self.state.len(), end.of(0.0), live.constant(false));
            let (point, at_zero) = self.spare.split_at_mut(len);
            for (j, point) in point.iter_mut().enumerate() {
                let has_crossed = live & changes_sign(self.state[j].get(), self.rates[j].get(), self.other[j].get());
                (*point, any) = (T::put(has_crossed.select(zero, self.other[j].get())), any | has_crossed);
            }
            let mut is_far = live.constant(false);
            if any.any() {
                system.rates(end, point, at_zero);
                for (j, at_zero) in at_zero.iter().enumerate() {
                    let after = self.other[j].get();
                    let is_wrong = live & changes_sign(self.state[j].get(), self.rates[j].get(), after) & forbids(at_zero.get(), after);
                    let near = floor(solver, solver.floor_share(), scales, j, end) * end.of(100.0);
                    is_far = is_far | (is_wrong & near.below(after.abs()));
                    self.other[j] = T::put(is_wrong.select(zero, after));
                }
            }
            is_far
        }

        /// Attempts a step of `h` in the `live` slots, which have been linearized. Returns those that have taken it.
        pub(in crate::equations) fn attempt<B: PackBackend>(
            &mut self,
            system: &mut impl Linearized<B, T>,
            (pace, h): (&mut StepControl<B>, Wide<B>),
            live: Live<B>,
            solver: &Solver,
            scales: &[T],
        ) -> Live<B>
        where
            T: Storage<B>,
        {
            self.take(system, pace.time, h);
            let mut sum = h.of(0.0);
            for j in 0..self.state.len() {
                let error = self.error(j, solver, scales);
                sum = sum + error * error;
            }
            let error = sum.is_nan().select(h.of(f64::INFINITY), sum * h.of(1.0 / self.state.len() as f64));
            let is_accurate = live & error.at_most(h.of(1.0));
            let has_overshot = self.stop_at_zero(system, pace.time + h, is_accurate, solver, scales);
            let accepted = is_accurate & !has_overshot;
            pace.conclude(live, accepted, h, has_overshot.select(h.of(0.5), h.of(0.9) / error.sqrt().sqrt().sqrt()));
            for (state, other) in self.state.iter_mut().zip(&mut self.other) {
                let (before, after) = (state.get(), other.get());
                (*state, *other) = (T::put(accepted.select(after, before)), T::put(accepted.select(before, after)));
            }
            accepted
        }
    }
}

impl Rosenbrock<f64> {
    /// The state at some `share` of the way through the step that has just been accepted.
    pub(super) fn sample(&mut self, share: f64) -> &[f64] {
        let len = self.state.len();
        for j in 0..len {
            let [second, third] = DENSE.each_ref().map(|weights| weighted(weights, &self.stages, len, j).slot(0));
            self.spare[j] =
                self.other[j] + share * (self.state[j] - self.other[j] + (1.0 - share) * (second + share * third));
        }
        &self.spare[..len]
    }
}
