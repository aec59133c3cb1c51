//! The derivatives of a system's rates, by forward differences.

use super::Solver;
use super::flow::System;

/// The square root of the rounding error, which balances it against the error of a difference.
const NUDGE: f64 = 1.0 / (1 << 26) as f64;
/// A change of this share of the largest coordinate keeps four digits in a sum with it.
const VISIBLE: f64 = 1e4 * f64::EPSILON;

/// A system, with what its implicit solver asks of it.
pub(super) struct Differenced<'a> {
    pub(super) system: &'a mut dyn System,
    pub(super) evaluations: u64,
    atol: f64,
    /// The point of the last derivative, its rates, and its largest coordinate.
    time: f64,
    base: Vec<f64>,
    base_rates: Vec<f64>,
    largest: f64,
    nudged: Vec<f64>,
    nudged_rates: Vec<f64>,
}

impl<'a> Differenced<'a> {
    pub(super) fn new(system: &'a mut dyn System, len: usize, solver: &Solver) -> Self {
        let [base, base_rates, nudged, nudged_rates] = std::array::from_fn(|_| vec![0.0; len]);
        let atol = solver.atol;
        Self { system, evaluations: 0, atol, time: f64::NAN, base, base_rates, largest: 0.0, nudged, nudged_rates }
    }

    #[inline]
    pub(super) fn rates(&mut self, t: f64, state: &[f64], rates: &mut [f64]) {
        self.evaluations += 1;
        self.system.rates(t, state, rates);
    }

    /// The derivative along `direction`.
    pub(super) fn derivative(&mut self, t: f64, state: &[f64], direction: &[f64], out: &mut [f64]) {
        if self.time != t || self.base != state {
            self.base.copy_from_slice(state);
            self.system.rates(t, state, &mut self.base_rates);
            self.largest = state.iter().fold(0.0, |largest, x| x.abs().max(largest));
            (self.time, self.evaluations) = (t, self.evaluations + 1);
        }
        let scale = if self.largest > 0.0 { self.largest } else { 1.0 };
        let least = if self.atol > 0.0 { self.atol.min(NUDGE * scale) } else { VISIBLE * scale };
        let allowed = |least: f64| {
            let each = state.iter().zip(direction).map(|(x, along)| (NUDGE * x.abs()).max(least) / along.abs());
            each.fold(f64::MAX, f64::min)
        };
        let (small, visible) = (allowed(least), allowed(VISIBLE * scale));
        self.nudge(direction, small);
        for (i, out) in out.iter_mut().enumerate() {
            *out = (self.nudged_rates[i] - self.base_rates[i]) / small;
        }
        // A constraint often adds small states to large ones. A nudge that is lost there makes it singular.
        if visible > small && !self.system.algebraic().is_empty() {
            self.nudge(direction, visible);
            for (i, out) in out.iter_mut().enumerate().filter(|&(i, _)| self.system.algebraic()[i]) {
                *out = (self.nudged_rates[i] - self.base_rates[i]) / visible;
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
