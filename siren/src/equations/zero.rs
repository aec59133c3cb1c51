//! Keeping a state from crossing zero where its own rate forbids that.
//!
//! A step can jump over a narrow layer, as that in which `-v s / (K + s)` falls to nothing, and meet the same rate on
//! the far side. So when a step changes a sign, the rates are evaluated at zero. If they do not lead across, the step
//! ends there.

use smallvec::SmallVec;

use super::ode_solver::Derivatives;
use super::state::Wide;
use crate::compute::{Live, PackBackend, single};

inline! {
    /// Whether a step ends on the other side of zero from `before` or, if that is zero, from where `rate` led.
    pub(super) fn changes_sign<B: PackBackend>(before: Wide<B>, rate: Wide<B>, after: Wide<B>) -> Live<B> {
        let zero = before.of(0.0);
        let side = before.equals(zero).select(rate, before);
        (zero.below(side) & after.below(zero)) | (side.below(zero) & zero.below(after))
    }

    /// Whether the `rate` at zero does not lead to the side that `after` is on. NaN forbids nothing.
    pub(super) fn forbids<B: PackBackend>(rate: Wide<B>, after: Wide<B>) -> Live<B> {
        let zero = rate.of(0.0);
        after.below(zero).select(zero.at_most(rate), rate.at_most(zero))
    }
}

/// An accepted step: its times, and the state and the rates at each of its ends.
#[derive(Clone, Copy)]
pub(super) struct Ends<'a> {
    pub(super) times: [f64; 2],
    pub(super) states: [&'a [f64]; 2],
    pub(super) rates: [&'a [f64]; 2],
}

impl Ends<'_> {
    #[inline]
    fn changes_sign(&self, j: usize) -> bool {
        changes_sign(single(self.states[0][j]), single(self.rates[0][j]), single(self.states[1][j])).any()
    }

    #[inline]
    pub(super) fn changes_any_sign(&self) -> bool {
        (0..self.states[0].len()).fold(false, |any, j| any | self.changes_sign(j))
    }
}

/// The coordinates that a step has taken across zero against their own rates.
#[derive(Debug, Default)]
pub(super) struct SignGuard {
    /// The index of each such coordinate, and whether it ended below zero.
    coordinates: SmallVec<[(usize, bool); 4]>,
    /// Whether all of `coordinates` ended within their absolute tolerances of zero.
    slight: bool,
    point: SmallVec<[f64; 4]>,
    rates: SmallVec<[f64; 4]>,
}

impl SignGuard {
    /// Finds the coordinates that `step` took across zero against their rates, and returns whether there are any.
    /// `floor` gives a coordinate's absolute tolerance.
    #[cold]
    pub(super) fn find(&mut self, system: &mut dyn Derivatives, step: Ends<'_>, floor: &dyn Fn(usize) -> f64) -> bool {
        let [_, after] = step.states;
        let crossed = (0..after.len()).filter(|&j| step.changes_sign(j) && system.algebraic().get(j) != Some(&true));
        self.coordinates.clear();
        self.coordinates.extend(crossed.map(|j| (j, after[j] < 0.0)));
        self.point.clear();
        self.point.extend_from_slice(after);
        self.coordinates.iter().for_each(|&(j, _)| self.point[j] = 0.0);
        self.rates.resize(after.len(), 0.0);
        system.rates(step.times[1], &self.point, &mut self.rates);
        self.coordinates.retain(|&mut (j, _)| {
            let is_back = |rate: f64| rate != 0.0 && forbids(single(rate), single(after[j])).any();
            let rights_itself = after[j].abs() <= floor(j) && is_back(self.rates[j]) && is_back(step.rates[1][j]);
            forbids(single(self.rates[j]), single(after[j])).any() && !rights_itself
        });
        self.slight = self.coordinates.iter().all(|&(j, _)| after[j].abs() <= floor(j));
        !self.coordinates.is_empty()
    }

    fn shows_in(&self, state: &[f64]) -> bool {
        self.coordinates.iter().any(|&(j, below)| if below { state[j] < 0.0 } else { state[j] > 0.0 })
    }

    /// The time at which the first of `coordinates` crosses zero, and the state then, with that coordinate at zero.
    /// `sample` gives the state inside the step.
    #[cold]
    pub(super) fn locate(&mut self, [from, to]: [f64; 2], sample: &mut dyn FnMut(f64, &mut [f64])) -> (f64, &[f64]) {
        let (mut left, mut right, mut point) = (from, to, std::mem::take(&mut self.point));
        while !self.slight && right - left > 2.0 * f64::EPSILON * right.abs().max(to - from) {
            let middle = f64::midpoint(left, right);
            sample(middle, &mut point);
            *(if self.shows_in(&point) { &mut right } else { &mut left }) = middle;
        }
        sample(right, &mut point);
        for &(j, below) in &self.coordinates {
            point[j] = if below { point[j].max(0.0) } else { point[j].min(0.0) };
        }
        self.point = point;
        (right, &self.point)
    }
}

inline! {
    /// Whether a coordinate is within a hundred `floor`s of zero, and falls fast enough to underflow within `span`.
    ///
    /// If its rate at zero is zero, it may as well be set to zero. Until then, it keeps an explicit method's steps
    /// short.
    pub(super) fn is_vanishing<B: PackBackend>(x: Wide<B>, rate: Wide<B>, floor: Wide<B>, span: Wide<B>) -> Live<B> {
        x.abs().at_most(floor * x.of(100.0)) & !x.equals(x.of(0.0)) & (rate / x * span).below(x.of(-700.0))
    }
}
