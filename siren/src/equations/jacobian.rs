//! The derivatives of a system's rates, by forward differences.

use super::Solver;
use super::ode_solver::Derivatives;

/// The relative increment of a finite difference: the square root of machine epsilon, which balances rounding error
/// against truncation error.
const NUDGE: f64 = 1.0 / (1 << 26) as f64;
/// A change of this fraction of a sum's terms keeps four significant digits when it is added to the sum.
const VISIBLE: f64 = 1e4 * f64::EPSILON;

/// A system of equations, with the Jacobian products and tolerances that an implicit solver needs.
pub(super) struct FiniteDifferences<'a> {
    pub(super) system: &'a mut dyn Derivatives,
    pub(super) evaluations: u64,
    /// The absolute tolerance of each coordinate, and whether the tolerances follow the coordinates' scales.
    floors: Vec<f64>,
    self_scaling: bool,
    /// The time and state at which the last derivative was taken, with the rates and the largest magnitude there.
    time: f64,
    base: Vec<f64>,
    base_rates: Vec<f64>,
    largest: f64,
    /// For each constraint, the size of the terms that it adds up at `base`.
    terms: Vec<f64>,
    nudged: Vec<f64>,
    nudged_rates: Vec<f64>,
}

impl<'a> FiniteDifferences<'a> {
    pub(super) fn new(system: &'a mut dyn Derivatives, len: usize, solver: &Solver, scales: &[f64]) -> Self {
        let [base, base_rates, terms, nudged, nudged_rates] = std::array::from_fn(|_| vec![0.0; len]);
        Self {
            system,
            evaluations: 0,
            floors: (0..len).map(|j| solver.floor(scales, j)).collect(),
            self_scaling: !scales.is_empty(),
            time: f64::NAN,
            base,
            base_rates,
            largest: 0.0,
            terms,
            nudged,
            nudged_rates,
        }
    }

    #[inline]
    pub(super) fn rates(&mut self, t: f64, state: &[f64], rates: &mut [f64]) {
        self.evaluations += 1;
        self.system.rates(t, state, rates);
    }

    /// The absolute tolerance of each coordinate. diffsol divides by it, and squares the result.
    ///
    /// An algebraic coordinate is known only to within the rounding error of a constraint that determines it.
    pub(super) fn tolerances(&mut self, t: f64, state: &[f64]) -> Vec<f64> {
        let (algebraic, mut all) =
            (self.system.algebraic().to_vec(), Vec::from_iter(self.floors.iter().map(|floor| floor.max(1e-150))));
        let chosen = || (0..algebraic.len()).filter(|&i| algebraic[i]);
        let (mut direction, mut column) = (vec![0.0; algebraic.len()], vec![0.0; algebraic.len()]);
        for k in chosen() {
            direction[k] = 1.0;
            self.derivative(t, state, &direction, &mut column);
            direction[k] = 0.0;
            let grains = chosen().map(|i| self.terms[i] / column[i].abs()).filter(|grain| grain.is_finite());
            all[k] = all[k].max(32.0 * f64::EPSILON * grains.reduce(f64::min).unwrap_or(0.0));
        }
        all
    }

    fn move_to(&mut self, t: f64, state: &[f64]) {
        self.base.copy_from_slice(state);
        self.system.rates(t, state, &mut self.base_rates);
        self.largest = state.iter().fold(0.0, |largest, x| x.abs().max(largest));
        (self.time, self.evaluations) = (t, self.evaluations + 1);
        self.terms.iter_mut().zip(&self.base_rates).for_each(|(terms, rate)| *terms = rate.abs());
        for j in 0..self.system.algebraic().len() {
            self.nudged.copy_from_slice(state);
            self.nudged[j] += NUDGE * state[j];
            self.system.rates(t, &self.nudged, &mut self.nudged_rates);
            self.evaluations += 1;
            for ((terms, nudged), base) in self.terms.iter_mut().zip(&self.nudged_rates).zip(&self.base_rates) {
                *terms += (nudged - base).abs() / NUDGE;
            }
        }
    }

    /// Puts in `out` the derivative of the rates along `direction`: the Jacobian times that vector.
    pub(super) fn derivative(&mut self, t: f64, state: &[f64], direction: &[f64], out: &mut [f64]) {
        if self.time != t || self.base != state {
            self.move_to(t, state);
        }
        let scale = if self.largest > 0.0 { self.largest } else { 1.0 };
        // A state near zero is perturbed by its absolute tolerance. A tolerance that the user gave may be too large for
        // that.
        let least = |floor: f64| if self.self_scaling { floor } else { floor.min(NUDGE * scale) };
        let allowed = |least: &dyn Fn(usize) -> f64| {
            (0..state.len())
                .map(|j| (NUDGE * state[j].abs()).max(least(j)) / direction[j].abs())
                .fold(f64::MAX, f64::min)
        };
        let mut by = allowed(&|j| least(self.floors[j]));
        self.nudge(direction, by);
        for (i, out) in out.iter_mut().enumerate() {
            *out = (self.nudged_rates[i] - self.base_rates[i]) / by;
        }
        // A constraint often adds small states to large ones. A perturbation that is lost to rounding there makes the
        // Jacobian singular, so it grows until it shows, or until it is clear that the constraint does not read that
        // state.
        let rows = 0..self.system.algebraic().len();
        let most = if rows.is_empty() { 0.0 } else { allowed(&|_| VISIBLE * scale) };
        while by < most {
            let is_lost = |own: &Self, i: usize, slope: f64, by: f64| {
                own.system.algebraic()[i] && slope.abs() * by <= VISIBLE * own.terms[i]
            };
            if !rows.clone().any(|i| is_lost(self, i, out[i], by)) {
                break;
            }
            let before = by;
            by = most.min(1e4 * before);
            self.nudge(direction, by);
            for i in rows.clone() {
                if is_lost(self, i, out[i], before) {
                    out[i] = (self.nudged_rates[i] - self.base_rates[i]) / by;
                }
            }
        }
    }

    fn nudge(&mut self, direction: &[f64], by: f64) {
        for ((nudged, base), along) in self.nudged.iter_mut().zip(&self.base).zip(direction) {
            *nudged = base + by * along;
        }
        self.system.rates(self.time, &self.nudged, &mut self.nudged_rates);
        self.evaluations += 1;
    }
}
