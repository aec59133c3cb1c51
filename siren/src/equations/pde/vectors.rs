//! Loops over all the values of a field, on threads. No result depends on how the work is shared.

use crate::agents::context::PassSettings;
use crate::compute::{Cpu, Job, parallel, reduce};

/// The fewest values of a plain loop that are worth a job of their own.
pub(super) const SMALLEST_JOB: usize = 1 << 14;
/// How many cells an error is averaged over.
pub(super) const BLOCK: usize = 64;

/// The values of each state, or their rates.
pub(super) type States = Vec<Vec<f64>>;

/// Calls `work` on consecutive parts of `out`, each with the index at which it starts.
pub(super) fn in_parts(out: &mut [f64], work: &(dyn Fn(usize, &mut [f64]) + Sync)) {
    parallel::for_each(out.chunks_mut(SMALLEST_JOB).enumerate(), |(job, part)| work(job * SMALLEST_JOB, part));
}

/// Sets each value of `out` to `value(state, cell)`, given the indices of its state and its cell.
pub(super) fn fill(out: &mut States, value: impl Fn(usize, usize) -> f64 + Sync) {
    for (k, values) in out.iter_mut().enumerate() {
        in_parts(values, &|first, part| (first..).zip(part).for_each(|(i, out)| *out = value(k, i)));
    }
}

/// Replaces each value of `out` by what `combine` makes of it and of the same cell in `other`.
pub(super) fn update(out: &mut [f64], other: &[f64], combine: impl Fn(f64, f64) -> f64 + Sync) {
    in_parts(out, &|first, part| part.iter_mut().zip(&other[first..]).for_each(|(out, &x)| *out = combine(*out, x)));
}

/// Adds `other`, times `factor`, to `out`.
pub(super) fn add_scaled(out: &mut [f64], factor: f64, other: &[f64]) {
    update(out, other, |out, x| out + factor * x);
}

/// The sum of `term` over the pairs of two slices. It keeps eight running sums, so that the loop can use SIMD.
#[inline(always)]
pub(super) fn sum_of(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let ((a, a_rest), (b, b_rest), mut sums) = (a.as_chunks::<8>(), b.as_chunks::<8>(), [0.0; 8]);
    for (a, b) in a.iter().zip(b) {
        (0..8).for_each(|k| sums[k] += term(a[k], b[k]));
    }
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum();
    ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7])) + rest
}

pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    reduce(a.len(), |cells| sum_of(&a[cells.clone()], &b[cells], |a, b| a * b), |a, b| a + b)
}

pub(super) fn sum(values: &[f64]) -> f64 {
    reduce(values.len(), |cells| sum_of(&values[cells.clone()], &values[cells], |x, _| x), |a, b| a + b)
}

/// The greater of two errors, or NaN if either is.
#[inline(always)]
pub(super) fn worse(a: f64, b: f64) -> f64 {
    if b > a || b.is_nan() { b } else { a }
}

/// The size of `values` against the tolerances, whose reciprocals are `weights`.
///
/// It is the worst root mean square over a block of a few cells. A mean over all cells would lose a local feature in a
/// large mesh.
pub(super) fn norm(values: &[f64], weights: &[f64]) -> f64 {
    let of_cells = |cells: std::ops::Range<usize>| {
        let blocks = values[cells.clone()].chunks(BLOCK).zip(weights[cells].chunks(BLOCK));
        blocks.map(|(values, weights)| sum_of(values, weights, |x, w| (x * w) * (x * w))).fold(0.0, worse)
    };
    (reduce(values.len(), of_cells, worse) / BLOCK.min(values.len()) as f64).sqrt()
}

/// Runs `work`, which must be `#[inline(always)]`, with the run's SIMD instructions enabled.
#[inline(always)]
pub(super) fn vectorized<R>(settings: PassSettings, work: impl FnOnce() -> R) -> R {
    struct Vectorized<F>(F);
    impl<R, F: FnOnce() -> R> Job for Vectorized<F> {
        type Output = R;
        inline! {
            fn scalar(self) -> R { self.0() }
            fn packed<B: Cpu>(self, _: B) -> R { self.0() }
        }
    }
    settings.simd.run(Vectorized(work))
}
