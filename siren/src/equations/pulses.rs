//! Finding what happens between a solver's samples, in rates that depend on the time.
//!
//! The rates are probed at evenly spaced times, with the state held. A stretch is smooth if the quartic through five of
//! its probes gives the others, since a solver's own samples then show all that there is. Any other stretch is halved.
//! The solver stops at each cut, and at each jump in a rate, which is located by bisection.

use std::ops::Range;

use super::engine::Equations;
use super::state::{Storage, Wide};
use crate::compute::{Live, PackBackend};

/// The fewest intervals between probes that can be tested as one stretch.
const SHORTEST: usize = 8;

/// The times at which a solver may ask for rates in a segment. It leaves out the very ends, where a rate may jump.
#[derive(Clone, Copy, Debug)]
pub(super) struct Window(pub(super) [f64; 2]);

impl Window {
    pub(super) const ALL_TIME: Self = Self([f64::NEG_INFINITY, f64::INFINITY]);

    #[inline]
    pub(super) fn inside(from: f64, to: f64) -> Self {
        Self([from + margin(from, to), to - margin(from, to)])
    }

    /// A window of one instant, in which the time stands still.
    pub(super) fn held_at(self, time: f64) -> Self {
        Self([self.clamp(crate::compute::single(time)).slot(0); 2])
    }

    #[inline(always)]
    pub(super) fn clamp<B: PackBackend>(self, t: Wide<B>) -> Wide<B> {
        t.clamp(t.of(self.0[0]), t.of(self.0[1]))
    }

    /// Clamps a time to the window for a single component, unless its rates are known not to read the time.
    #[inline(always)]
    pub(super) fn admit<C: Equations>(self, t: f64) -> f64 {
        if C::MAY_READ_TIME { self.clamp(crate::compute::single(t)).slot(0) } else { t }
    }
}

/// The rounding margin for times from `from` to `to`: two that are closer together than this count as equal.
#[inline]
pub(super) fn margin(from: f64, to: f64) -> f64 {
    16.0 * f64::EPSILON * from.abs().max(to.abs())
}

/// Evenly spaced times at which the rates are probed for pulses.
#[derive(Clone, Copy, Debug)]
pub struct Probes {
    from: f64,
    to: f64,
    /// The number of intervals between the probes, which is a power of two.
    pub(super) intervals: usize,
}

impl Probes {
    /// The probes from `from` to `to`, or `None` if a solver that steps no further than `max_step` cannot miss a pulse
    /// as long as `resolution`.
    pub(super) fn new(from: f64, to: f64, resolution: f64, max_step: Option<f64>) -> Option<Self> {
        let intervals = (((to - from) * (1.0 - 1e-9) / resolution).ceil() as usize).clamp(SHORTEST, 1 << 16);
        let longest = max_step.map_or(to - from, |most| most.min(to - from));
        (longest > 2.0 * resolution).then(|| Self { from, to, intervals: intervals.next_power_of_two() })
    }

    #[inline]
    pub(super) fn time(self, k: usize) -> f64 {
        let [first, last] = Window::inside(self.from, self.to).0;
        (self.from + (self.to - self.from) * (k as f64 / self.intervals as f64)).max(first).min(last)
    }

    /// The times at which to stop the solver, latest first. `rates` gives `len` numbers for a time.
    pub(super) fn cuts(self, len: usize, rates: &mut dyn FnMut(f64, &mut [f64])) -> Vec<f64> {
        let mut samples = vec![0.0; (self.intervals + 1) * len];
        samples.chunks_mut(len.max(1)).enumerate().for_each(|(k, row)| rates(self.time(k), row));
        let limits: Vec<_> = (0..len).map(|j| limit(&samples, len, j).slot(0)).collect();
        let is_rough = |stretch: &Range<usize>| {
            (0..len).any(|j| is_rough(&samples, len, j, stretch.clone(), crate::compute::single(limits[j])).any())
        };
        let (mut cuts, mut open) = (Vec::new(), Vec::from([Range { start: 0, end: self.intervals }]));
        while let Some(stretch) = open.pop() {
            let Range { start, end } = stretch;
            if !is_rough(&stretch) {
                cuts.push(self.time(start));
            } else if stretch.len() > SHORTEST {
                open.extend([start..start.midpoint(end), start.midpoint(end)..end]);
            } else {
                for k in stretch.rev() {
                    let ends = [k, k + 1].map(|k| (self.time(k), samples[k * len..][..len].to_vec()));
                    cuts.extend(locate_jump(ends, &limits, rates));
                    cuts.extend(k.is_multiple_of(2).then(|| self.time(k)));
                }
            }
        }
        // The earliest cut is the start of the stretch, where the solver need not stop.
        cuts.pop();
        cuts
    }
}

inline! {
    /// How far the probes of coordinate `j` may be from a quartic: a small fraction of their range, plus their rounding
    /// error.
    pub(super) fn limit<B: PackBackend, T: Storage<B>>(samples: &[T], len: usize, j: usize) -> Wide<B> {
        let (mut low, mut high) = (samples[j].get(), samples[j].get());
        for k in 1..samples.len() / len {
            (low, high) = (low.min(samples[k * len + j].get()), high.max(samples[k * len + j].get()));
        }
        (high - low) * low.of(1e-4) + low.abs().max(high.abs()) * low.of(1e-12)
    }

    /// Whether any probe of coordinate `j` in a stretch is further than `limit` from the quartic through five of them.
    pub(super) fn is_rough<B: PackBackend, T: Storage<B>>(samples: &[T], len: usize, j: usize, stretch: Range<usize>, limit: Wide<B>) -> Live<B> {
        let (apart, mut rough) = (stretch.len() / 4, limit.constant(false));
        // Newton's divided differences.
        let mut terms = [limit; 5];
        for (n, term) in terms.iter_mut().enumerate() {
            *term = samples[(stretch.start + n * apart) * len + j].get();
        }
        for order in 1..5 {
            for n in (order..5).rev() {
                terms[n] = (terms[n] - terms[n - 1]) * limit.of(1.0 / order as f64);
            }
        }
        for k in 1..stretch.len() {
            let (x, mut value) = (k as f64 / apart as f64, terms[4]);
            for n in (0..4).rev() {
                value = terms[n] + value * limit.of(x - n as f64);
            }
            rough = rough | limit.below((samples[(stretch.start + k) * len + j].get() - value).abs());
        }
        rough
    }
}

/// The time of a jump in the rates between two probes, if there is one.
fn locate_jump(mut ends: [(f64, Vec<f64>); 2], limits: &[f64], rates: &mut dyn FnMut(f64, &mut [f64])) -> Option<f64> {
    let change = |a: &[f64], b: &[f64]| (0..a.len()).map(|j| (a[j] - b[j]).abs() / limits[j]).fold(0.0, f64::max);
    let (whole, width) = (change(&ends[0].1, &ends[1].1), ends[1].0 - ends[0].0);
    let mut middle = ends[0].clone();
    // When the interval is halved, the change in a smooth rate halves too, but the change across a jump stays the same.
    while change(&ends[0].1, &ends[1].1) > (0.1 * whole).max(1.0) {
        let [(left, before), (right, after)] = &ends;
        if right - left <= 2.0 * f64::EPSILON * right.abs().max(left.abs()).max(1e-3 * width) {
            return Some(*right);
        }
        middle.0 = f64::midpoint(*left, *right);
        rates(middle.0, &mut middle.1);
        let replaced = usize::from(change(before, &middle.1) > change(&middle.1, after));
        std::mem::swap(&mut ends[replaced], &mut middle);
    }
    None
}

inline! {
    /// The state to hold while probing. A coordinate at zero is moved off it, since it may multiply a pulse to come.
    pub(super) fn hold<B: PackBackend, T: Storage<B>>(state: &[T], held: &mut [T]) {
        let Some(zero) = state.first().map(#[inline(always)] |x| x.get().of(0.0)) else { return };
        let mut largest = zero;
        for x in state {
            largest = largest.max(x.get().abs());
        }
        let small = largest.equals(zero).select(zero.of(1.0), largest) * zero.of(1e-3);
        for (held, x) in held.iter_mut().zip(state) {
            *held = T::put(x.get().equals(zero).select(small, x.get()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cuts(rate: impl Fn(f64) -> f64) -> Vec<f64> {
        Probes::new(5.0, 6.0, crate::agents::context::RESOLUTION, None).unwrap().cuts(1, &mut |t, out| out[0] = rate(t))
    }

    #[test]
    fn a_gentle_rate_is_not_cut() {
        assert!(cuts(|t| 3.0 + (0.1 * t).sin()).is_empty());
        assert!(cuts(|t| f64::from(t > 5.0 && t < 6.0)).is_empty());
    }

    #[test]
    fn both_edges_of_a_pulse_are_found_to_rounding_wherever_it_is() {
        for start in (1..197).map(|k| 5.0 + 0.005 * f64::from(k)) {
            let cuts = cuts(|t| t.sin() + f64::from((start..start + 0.01).contains(&t)));
            assert!(cuts.is_sorted_by(|a, b| a >= b));
            for edge in [start, start + 0.01] {
                assert!(cuts.iter().any(|cut| (cut - edge).abs() < 1e-14), "{edge}");
            }
        }
    }
}
