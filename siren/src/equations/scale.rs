//! Absolute tolerances that follow each state's own scale, so that units do not matter.
//!
//! Unless the user gives `atol`, a coordinate's absolute tolerance is a fraction of its scale, the largest magnitude
//! that it has had. A coordinate that has only ever been zero has no scale. It borrows the scale of the largest
//! coordinate, and if it then turns out to be much smaller, the segment is solved again with what has been learnt.

use smallvec::SmallVec;

use super::Solver;
use super::state::{Storage, Wide};
use crate::compute::{Live, PackBackend};

/// The largest magnitude that each coordinate has had. A small component keeps them without an allocation.
pub(super) type Peaks = SmallVec<[f64; 4]>;

/// No scale is less than this share of the largest, so that the far tail of a spreading state is not followed to
/// underflow.
const WIDEST_RATIO: f64 = 1e-40;
/// A borrowed scale may be this many times the true one.
const SLACK: f64 = 1e4;
/// A coordinate that has stayed below this share of the largest may be nothing but the rounding errors of the others.
const ROUNDING: f64 = 1e-13;

impl Solver {
    /// Whether absolute tolerances follow the states' scales.
    #[inline(always)]
    pub(super) fn is_self_scaling(&self) -> bool {
        self.atol == 0.0
    }

    /// Whether the solver tracks the peak magnitude of each coordinate.
    #[inline(always)]
    pub(super) fn follows_peaks(&self) -> bool {
        self.is_self_scaling() && self.is_adaptive()
    }

    /// The absolute tolerance of a coordinate whose scale is 1.
    #[inline(always)]
    pub(super) fn floor_share(&self) -> f64 {
        (1e-6 * self.rtol).max(1e-15)
    }

    /// The absolute tolerance of one coordinate. `scales` is empty if the user gave `atol`.
    pub(super) fn floor(&self, scales: &[f64], coordinate: usize) -> f64 {
        scales.get(coordinate).map_or(self.atol, |scale| self.floor_share() * scale)
    }
}

inline! {
    /// Raises each of `peaks` to the magnitude of its coordinate, in the `live` slots.
    pub(super) fn raise<B: PackBackend, T: Storage<B>>(peaks: &mut [T], state: &[T], live: Live<B>) {
        for (peak, x) in peaks.iter_mut().zip(state) {
            let (old, size) = (peak.get(), x.get().abs());
            *peak = T::put((live & old.below(size)).select(size, old));
        }
    }

    fn largest<B: PackBackend, T: Storage<B>>(peaks: &[T]) -> Wide<B> {
        let mut largest = peaks[0].get();
        for peak in peaks {
            largest = largest.max(peak.get());
        }
        largest
    }

    /// The scales to start a segment with. `peaks` is not empty.
    pub(super) fn assume<B: PackBackend, T: Storage<B>>(peaks: &[T], scales: &mut [T]) {
        let (largest, zero) = (largest(peaks), peaks[0].get().of(0.0));
        let borrowed = largest.equals(zero).select(zero.of(1.0), largest);
        for (scale, peak) in scales.iter_mut().zip(peaks) {
            *scale = T::put(peak.get().equals(zero).select(borrowed, peak.get().max(largest * zero.of(WIDEST_RATIO))));
        }
    }

    /// Whether a coordinate has turned out to be much smaller than its scale.
    pub(super) fn is_too_loose<B: PackBackend, T: Storage<B>>(peaks: &[T], scales: &[T]) -> Live<B> {
        let (least, zero) = (largest(peaks) * peaks[0].get().of(WIDEST_RATIO), peaks[0].get().of(0.0));
        let mut loose = zero.constant(false);
        for (peak, scale) in peaks.iter().zip(scales) {
            loose = loose | (zero.below(peak.get()) & (peak.get().max(least) * zero.of(SLACK)).below(scale.get()));
        }
        loose
    }

    /// Whether any coordinate is small enough for [`Scales::ignore_rounding_noise`] to consider.
    pub(super) fn may_hold_noise<B: PackBackend, T: Storage<B>>(peaks: &[T]) -> Live<B> {
        let limit = largest(peaks) * peaks[0].get().of(ROUNDING);
        let mut small = limit.constant(false);
        for peak in peaks {
            small = small | peak.get().at_most(limit);
        }
        small
    }
}

/// The scales of one component.
#[derive(Clone, Debug, Default)]
pub(super) struct Scales {
    pub(super) peaks: Peaks,
    /// The scales that the absolute tolerances are fractions of in this segment, or nothing if they do not follow the
    /// states.
    pub(super) current: Vec<f64>,
}

impl Scales {
    /// Starts a segment from `state`. Returns whether any scale is borrowed.
    #[inline]
    pub(super) fn begin(&mut self, state: &[f64], solver: &Solver) -> bool {
        self.current.clear();
        if !solver.follows_peaks() || state.is_empty() {
            return false;
        }
        self.peaks.resize(state.len(), 0.0);
        self.current.resize(state.len(), 0.0);
        self.note(state);
        assume(&self.peaks, &mut self.current);
        self.peaks.contains(&0.0)
    }

    /// Raises the peaks and scales to cover a state that the solver has accepted.
    #[inline]
    pub(super) fn note(&mut self, state: &[f64]) {
        if !self.current.is_empty() {
            raise(&mut self.peaks, state, crate::compute::single(true));
            raise(&mut self.current, state, crate::compute::single(true));
        }
    }

    /// After a segment that began with the scales `assumed`, lowers those that were too loose. Returns whether any was.
    pub(super) fn tighten(&self, assumed: &mut [f64]) -> bool {
        let loose = is_too_loose(&self.peaks, &self.current).any();
        let least = WIDEST_RATIO * largest(&self.peaks).slot(0);
        for (scale, &peak) in assumed.iter_mut().zip(&self.peaks).filter(|(_, peak)| loose && **peak > 0.0) {
            *scale = scale.min(peak.max(least));
        }
        loose
    }

    /// Gives the largest scale to each tiny coordinate for which `is_noise(index, peak)` holds. Returns whether there
    /// was any.
    ///
    /// A rate such as `a - b` can be zero but for rounding. No step is short enough to follow that to a share of its
    /// own size.
    #[cold]
    pub(super) fn ignore_rounding_noise(&mut self, is_noise: impl Fn(usize, f64) -> bool) -> bool {
        let (largest, mut any) = (self.peaks.iter().copied().fold(0.0, f64::max), false);
        for (j, (peak, scale)) in self.peaks.iter_mut().zip(&mut self.current).enumerate() {
            if *scale <= ROUNDING * largest && is_noise(j, *peak) {
                (*peak, *scale, any) = (largest, largest, true);
            }
        }
        any
    }
}
