//! The arithmetic of one step of an SDE, for one component or for a pack of instances.
//!
//! Source: Kloeden and Platen, *Numerical Solution of Stochastic Differential Equations* (1992), 10.2
//! and, for Milstein's method with differences in place of derivatives, 11.1.

use super::Method;
use super::state::{Storage, Wide};
use crate::compute::random::{Sequences, Words};
use crate::compute::{Live, PackBackend};

/// The two terms of an SDE, on flat lists of coordinates.
pub(super) trait Terms<B: PackBackend, T> {
    fn rates(&mut self, t: Wide<B>, state: &[T], rates: &mut [T]);
    fn noise(&mut self, t: Wide<B>, state: &[T], dw: &[T], change: &mut [T]);
}

/// The method and dimensions of an SDE: everything that decides a step, apart from the state.
#[derive(Clone, Copy)]
pub(super) struct Scheme {
    pub(super) method: Method,
    pub(super) len: usize,
    /// How many sources of noise there are, unless each coordinate has its own.
    pub(super) sources: Option<usize>,
}

inline! {
    fn normals<B: PackBackend, T: Storage<B>>(draws: &mut Sequences<B>, live: Live<B>, deviation: Wide<B>, out: &mut [T]) {
        for pair in out.chunks_mut(2) {
            let (radius, angle) = draws.polar::<f64>(live);
            let ((sin, cos), radius) = (angle.sin_cos(), radius * deviation);
            pair[0] = T::put(radius * cos);
            if let Some(second) = pair.get_mut(1) {
                *second = T::put(radius * sin);
            }
        }
    }

    /// `out = base + share * more`
    pub(super) fn shifted<B: PackBackend, T: Storage<B>>(out: &mut [T], base: &[T], share: Wide<B>, more: &[T]) {
        for j in 0..base.len() {
            out[j] = T::put(base[j].get() + share * more[j].get());
        }
    }

    fn accumulate<B: PackBackend, T: Storage<B>>(sum: &mut [T], more: &[T]) {
        for j in 0..sum.len() {
            sum[j] = T::put(sum[j].get() + more[j].get());
        }
    }
}

impl Scheme {
    /// The length of the scratch buffer, `room`, that is enough for any method of this scheme.
    pub(super) fn room(self) -> usize {
        8 * self.len + 2 * self.source_count() + self.sources.map_or(0, |sources| sources * sources)
    }

    inline! {
        pub(super) fn source_count(self) -> usize { self.sources.unwrap_or(self.len) }

        /// Puts in `next` the state after a step of `h` from `t`.
        pub(super) fn step<B: PackBackend, T: Storage<B>>(
            self,
            terms: &mut impl Terms<B, T>,
            draws: (&mut Sequences<B>, Live<B>),
            [t, h]: [Wide<B>; 2],
            state: &[T],
            next: &mut [T],
            room: &mut [T],
        ) {
            terms.rates(t, state, &mut room[..self.len]);
            shifted(next, state, h, room);
            self.add_noise(terms, draws, [t, h], state, next, room);
        }

        /// Adds to `next` the random change over a step of `h`, with the noise as it is at `t` and `state`.
        pub(super) fn add_noise<B: PackBackend, T: Storage<B>>(
            self,
            terms: &mut impl Terms<B, T>,
            (draws, live): (&mut Sequences<B>, Live<B>),
            [t, h]: [Wide<B>; 2],
            state: &[T],
            next: &mut [T],
            room: &mut [T],
        ) {
            let (root, sources) = (h.sqrt(), self.source_count());
            let (change, room) = room.split_at_mut(self.len);
            let (size, room) = room.split_at_mut(self.len);
            let (beside, room) = room.split_at_mut(self.len);
            let (dw, room) = room.split_at_mut(sources);
            let (probe, integrals) = room.split_at_mut(sources);
            normals(draws, live, root, dw);
            if self.method == Method::Milstein && self.sources.is_none() {
                probe.fill(T::put(t.of(1.0)));
                terms.noise(t, state, probe, size);
                shifted(beside, state, root, size);
                terms.noise(t, beside, probe, change);
                for j in 0..self.len {
                    let integral = (dw[j].get() * dw[j].get() - h) * (t.of(0.5) / root);
                    next[j] = T::put(next[j].get() + (change[j].get() - size[j].get()) * integral);
                }
            } else if self.method == Method::Milstein {
                iterated_integrals(draws, live, h, dw, probe, integrals);
                for k in 0..sources {
                    probe.fill(T::put(t.of(0.0)));
                    probe[k] = T::put(t.of(1.0));
                    terms.noise(t, state, probe, size);
                    shifted(beside, state, root, size);
                    // The noise is linear in its increments, so the half of each difference that is taken at `state` is
                    // folded into `dw`, for the last call below.
                    for j in 0..sources {
                        probe[j] = T::put(integrals[k * sources + j].get() * (t.of(1.0) / root));
                        dw[j] = T::put(dw[j].get() - probe[j].get());
                    }
                    terms.noise(t, beside, probe, change);
                    accumulate(next, change);
                }
            }
            terms.noise(t, state, dw, change);
            accumulate(next, change);
        }
    }
}

inline! {
    /// Puts the iterated Itô integral of source `k` against source `j` in `integrals`, at `k * sources + j`.
    ///
    /// The Lévy areas are normal, with the right mean and covariance given `dw`, which keeps order 1 in
    /// distribution: Davie, "KMT theory applied to approximations of SDE" (2014). They cancel where the
    /// sources commute.
    fn iterated_integrals<B: PackBackend, T: Storage<B>>(
        draws: &mut Sequences<B>,
        live: Live<B>,
        h: Wide<B>,
        dw: &[T],
        bridge: &mut [T],
        integrals: &mut [T],
    ) {
        let (sources, half) = (dw.len(), live.constant(0.5_f64));
        if sources > 1 {
            normals(draws, live, (h / h.of(12.0)).sqrt(), bridge);
        }
        for k in 0..sources {
            normals(draws, live, h / h.of(12.0_f64.sqrt()), &mut integrals[k * sources..][k + 1..sources]);
            integrals[k * sources + k] = T::put(half * (dw[k].get() * dw[k].get() - h));
            for j in k + 1..sources {
                let area = bridge[k].get() * dw[j].get() - bridge[j].get() * dw[k].get() + integrals[k * sources + j].get();
                let shared = half * dw[k].get() * dw[j].get();
                (integrals[k * sources + j], integrals[j * sources + k]) = (T::put(shared + area), T::put(shared - area));
            }
        }
    }
}
