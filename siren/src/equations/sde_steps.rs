//! How an SDE chooses its own steps, for one component or for a pack of instances.
//!
//! A step is chosen before its noise is drawn and is never taken back, since that would bias the paths. It is a share
//! of the fastest time scale, which comes from how the drift and the noise change over the distance that the state may
//! move. The drift is then averaged over both ends of the step, which has weak order 2 where the noise is additive:
//! Kloeden and Platen, *Numerical Solution of Stochastic Differential Equations* (1992), 15.5.

use super::brownian::{Scheme, Terms, shifted};
use super::state::{Storage, Wide};
use super::zero::{changes_sign, forbids};
use crate::compute::random::Sequences;
use crate::compute::{Live, PackBackend};

/// How many equal steps are chosen at once.
pub(super) const STEPS: u64 = 8;
/// The longest that `STEPS` steps may be together, as a fraction of the drift's time scale and of the noise's.
const SHARE_OF_DRIFT: f64 = 0.6;
const SHARE_OF_NOISE: f64 = 0.04;
/// The most stretches that noise may cut a time step into. Noise such as `√x dW` has ever shorter time scales toward
/// zero.
const MOST_CUTS_BY_NOISE: f64 = 1e4;
/// The most evaluations that estimate the size of the noise at a point. With more sources, several share one.
const MOST_PROBES: usize = 8;

/// [`STEPS`] equal steps.
#[derive(Clone, Copy)]
pub(super) struct Stretch<B: PackBackend> {
    pub(super) from: Wide<B>,
    pub(super) to: Wide<B>,
}

impl<B: PackBackend> Stretch<B> {
    /// The time after `k` steps, and the length of each.
    #[inline(always)]
    pub(super) fn after(self, k: u64) -> [Wide<B>; 2] {
        let h = (self.to - self.from) / self.from.of(STEPS as f64);
        [self.from + h.of(k as f64) * h, h]
    }
}

inline! {
    /// Zero in place of what is not finite, since a probe may go where the terms are not defined.
    fn finite<B: PackBackend>(x: Wide<B>) -> Wide<B> { x.is_finite().select(x, x.of(0.0)) }

    /// A factor for each coordinate or source, such that no sum or difference of a few is likely to cancel.
    fn irregular(k: usize) -> f64 { [1.0, -0.83, -0.97, 0.71, 0.91, -0.77, 0.87][k % 7] }

    fn split<const N: usize, T>(mut room: &mut [T], len: usize) -> ([&mut [T]; N], &mut [T]) {
        (std::array::from_fn(|_| room.split_off_mut(..len).expect("the scheme has made room")), room)
    }
}

impl Scheme {
    inline! {
        /// Puts in `out` the drift and then the noise, for the search for pulses.
        pub(super) fn probe<B: PackBackend, T: Storage<B>>(self, terms: &mut impl Terms<B, T>, t: Wide<B>, state: &[T], out: &mut [T], room: &mut [T]) {
            let (dw, (drift, noise)) = (&mut room[..self.source_count()], out.split_at_mut(self.len));
            for (k, dw) in dw.iter_mut().enumerate() {
                *dw = T::put(t.of(irregular(k)));
            }
            terms.rates(t, state, drift);
            terms.noise(t, state, dw, noise);
        }

        /// Chooses the next stretch from `time` toward `end`, no longer than `longest`. `step_size` keeps its step
        /// length for the next call.
        pub(super) fn choose<B: PackBackend, T: Storage<B>>(
            self,
            terms: &mut impl Terms<B, T>,
            [time, end]: [Wide<B>; 2],
            step_size: &mut Wide<B>,
            [timestep, longest]: [f64; 2],
            [state, peaks]: [&[T]; 2],
            room: &mut [T],
        ) -> Stretch<B> {
            time.backend().call(#[inline(always)] || {
                let (zero, left) = (time.of(0.0), end - time);
                let most = zero.below(*step_size).select(*step_size * zero.of(2.0 * STEPS as f64), zero.of(longest)).min(zero.of(longest));
                let ([drift, reach, spread], room) = split(room, self.len);
                terms.rates(time, state, drift);
                let ([point, sums], spare) = split(room, self.len);
                self.squared_noise(terms, time, &[state], spread, spare);
                for j in 0..self.len {
                    let far = drift[j].get().abs() * most + zero.of(2.0) * (spread[j].get() * most).sqrt();
                    let peak = peaks.get(j).unwrap_or(&state[j]).get().abs();
                    reach[j] = T::put(finite(far).max(peak * zero.of(1e-3)));
                    point[j] = T::put(state[j].get() + reach[j].get().max(peak * zero.of(0.05)).copysign(state[j].get()));
                }
                self.squared_noise(terms, time, &[state, point], sums, spare);
                let mut by_noise = zero;
                for j in 0..self.len {
                    let distance = point[j].get() - state[j].get();
                    by_noise = by_noise.max(finite(sums[j].get() / (distance * distance)));
                }
                let by_drift = self.drift_rate(terms, [time, most], [state, drift], reach, spread, room);
                let for_noise = (zero.of(SHARE_OF_NOISE) / by_noise).max(zero.of(timestep / MOST_CUTS_BY_NOISE));
                let length = most.min(for_noise).min(zero.of(SHARE_OF_DRIFT) / by_drift);
                *step_size = length / zero.of(STEPS as f64);
                let count = (left * zero.of(1.0 - 1e-9) / length).ceil();
                Stretch { from: time, to: count.at_most(zero.of(1.0)).select(end, time + left / count) }
            })
        }

        /// The sum over the sources of the squared noise at one point, or of its squared change between two.
        fn squared_noise<B: PackBackend, T: Storage<B>>(self, terms: &mut impl Terms<B, T>, t: Wide<B>, points: &[&[T]], sums: &mut [T], room: &mut [T]) {
            let ([noise, change], dw) = split(room, self.len);
            let dw = &mut dw[..self.source_count()];
            sums.fill(T::put(t.of(0.0)));
            for group in 0..dw.len().min(MOST_PROBES) {
                for (k, dw) in dw.iter_mut().enumerate() {
                    *dw = T::put(t.of(f64::from(k % MOST_PROBES == group)));
                }
                change.fill(T::put(t.of(0.0)));
                for point in points {
                    terms.noise(t, point, dw, noise);
                    for j in 0..self.len {
                        change[j] = T::put(finite(noise[j].get() - change[j].get()));
                    }
                }
                for j in 0..self.len {
                    sums[j] = T::put(sums[j].get() + change[j].get() * change[j].get());
                }
            }
        }

        /// Estimates the spectral radius of the drift's Jacobian within `reach`, by a few power iterations on secants.
        fn drift_rate<B: PackBackend, T: Storage<B>>(self, terms: &mut impl Terms<B, T>, [t, span]: [Wide<B>; 2], [state, drift]: [&[T]; 2], reach: &mut [T], spread: &[T], room: &mut [T]) -> Wide<B> {
            let (([along, point, rates, change], _), zero) = (split(room, self.len), t.of(0.0));
            for j in 0..self.len {
                along[j] = T::put(reach[j].get() * t.of(irregular(j)));
            }
            let (mut of_noisy, mut growths) = (zero, [zero; 2]);
            for round in 0..4 {
                change.fill(T::put(zero));
                for sign in [1.0, -1.0] {
                    shifted(point, state, t.of(sign), along);
                    terms.rates(t, point, rates);
                    for j in 0..self.len {
                        let this = finite((rates[j].get() - drift[j].get()) * t.of(sign));
                        change[j] = T::put(change[j].get().abs().below(this.abs()).select(this, change[j].get()));
                    }
                }
                let mut growth = zero;
                for j in 0..self.len {
                    let size = change[j].get().abs();
                    reach[j] = T::put(reach[j].get().equals(zero).select(size * span, reach[j].get()));
                    let ratio = finite(size / reach[j].get());
                    growth = growth.max(ratio);
                    // Later iterations may follow a slow state that this coordinate feeds, and so miss how far noise
                    // can move this coordinate.
                    of_noisy = (zero.below(spread[j].get()) & t.constant(round == 0)).select(of_noisy.max(ratio), of_noisy);
                }
                for j in 0..self.len {
                    along[j] = T::put(finite(change[j].get() / growth));
                }
                growths = [growths[1], growth];
            }
            (growths[0] * growths[1]).sqrt().max(of_noisy * t.of(0.5))
        }

        /// Puts in `next` the state after a step of `h` from `t`, with the drift of both ends and the noise of the
        /// middle.
        pub(super) fn corrected_step<B: PackBackend, T: Storage<B>>(
            self,
            terms: &mut impl Terms<B, T>,
            draws: (&mut Sequences<B>, Live<B>),
            [t, h]: [Wide<B>; 2],
            state: &[T],
            next: &mut [T],
            room: &mut [T],
        ) {
            let (([drift, middle], room), half, live) = (split(room, self.len), h * h.of(0.5), draws.1);
            terms.rates(t, state, drift);
            shifted(middle, state, half, drift);
            shifted(next, state, h, drift);
            self.add_noise(terms, draws, [t + half, h], middle, next, room);
            let mut stopped = live.constant(false);
            for corrected in [false, true] {
                if corrected {
                    terms.rates(t + h, next, middle);
                    for j in 0..self.len {
                        let change = half * (middle[j].get() - drift[j].get());
                        next[j] = T::put(next[j].get() + (stopped & next[j].get().equals(h.of(0.0))).select(h.of(0.0), change));
                    }
                }
                let mut crossed = live.constant(false);
                for j in 0..self.len {
                    crossed = crossed | changes_sign(state[j].get(), drift[j].get(), next[j].get());
                }
                if (live & crossed).any() {
                    stopped = self.stop_at_zero(terms, t + h, [state, drift], next, room);
                }
            }
        }

        /// Puts at zero each coordinate that has crossed it, if neither its drift nor its noise there can take it
        /// across.
        fn stop_at_zero<B: PackBackend, T: Storage<B>>(self, terms: &mut impl Terms<B, T>, t: Wide<B>, [state, drift]: [&[T]; 2], next: &mut [T], room: &mut [T]) -> Live<B> {
            let ((point, room), zero) = (room.split_at_mut(self.len), t.of(0.0));
            let ((at_zero, room), mut stopped) = (room.split_at_mut(2 * self.len), t.constant(false));
            for j in 0..self.len {
                point[j] = T::put(changes_sign(state[j].get(), drift[j].get(), next[j].get()).select(zero, next[j].get()));
            }
            self.probe(terms, t, point, at_zero, room);
            for j in 0..self.len {
                let is_still = at_zero[self.len + j].get().equals(zero);
                let stops = changes_sign(state[j].get(), drift[j].get(), next[j].get()) & is_still & forbids(at_zero[j].get(), next[j].get());
                (next[j], stopped) = (T::put(stops.select(zero, next[j].get())), stopped | stops);
            }
            stopped
        }
    }
}
