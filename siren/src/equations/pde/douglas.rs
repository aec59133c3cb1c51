//! Short steps for stiff diffusion, implicit along one axis at a time: Douglas, "Alternating direction methods for
//! three space variables" (1962).
//!
//! The change in a step solves `(1 + h Ax / 2)(1 + h Ay / 2)(1 + h Az / 2)(1 + h S / 2) change = h F`, where `S` has
//! the sinks and `F` is the whole rate. Since no change is made where the rate is zero, the splitting has no error in a
//! steady state. It has order 2, and keeps the total.

use super::operator::PdeSystem;
use super::stepper::Stepper;
use super::transport::Transport;
use super::vectors::{BLOCK, SMALLEST_JOB, in_parts, sum_of, vectorized, worse};
use crate::agents::context::PassSettings;
use crate::compute::parallel;
use crate::equations::Solver;
use crate::geometry::mesh::Layout;

/// The factors of a tridiagonal matrix, for Thomas's algorithm. For each cell they are the share of its right-hand side,
/// of the cell before it on the way out, and of the cell after it on the way back.
fn factor(layout: &Layout, transport: &Transport<'_>, axis: usize, half_step: f64) -> Vec<[f64; 3]> {
    let face =
        |at: usize| half_step * transport.conductance(layout, axis, [0, 1, 2].map(|k| if k == axis { at } else { 0 }));
    let mut carried = 0.0;
    let of_cell = |at: usize| {
        let own = 1.0 / (1.0 + face(at) * (1.0 - carried) + face(at + 1));
        carried = face(at + 1) * own;
        [own, face(at) * own, carried]
    };
    (0..layout.cells[axis]).map(of_cell).collect()
}

/// Solves along `N` rows side by side, so that each waits less for the value before it.
#[inline(always)]
fn solve_rows<const N: usize>(factors: &[[f64; 3]], scale: f64, wanted: &[f64], out: &mut [f64]) {
    let (width, mut parts) = (factors.len(), out.chunks_exact_mut(factors.len()));
    let rows: [_; N] = std::array::from_fn(|_| &mut parts.next().expect("there are N rows")[..width]);
    let (wanted, mut last): ([_; N], _) = (std::array::from_fn(|k| &wanted[k * width..][..width]), [0.0; N]);
    for (i, [own, before, _]) in factors.iter().enumerate() {
        for k in 0..N {
            last[k] = scale * own * wanted[k][i] + before * last[k];
            rows[k][i] = last[k];
        }
    }
    last = [0.0; N];
    for (i, [.., after]) in factors.iter().enumerate().rev() {
        for k in 0..N {
            last[k] = rows[k][i] + after * last[k];
            rows[k][i] = last[k];
        }
    }
}

/// Puts in `out` the solution along `x` for `wanted` times `scale`.
fn solve_along_x(factors: &[[f64; 3]], scale: f64, wanted: &[f64], out: &mut [f64]) {
    const ROWS: usize = 4;
    let (width, size) = (factors.len(), SMALLEST_JOB.next_multiple_of(ROWS * factors.len()));
    parallel::for_each(out.chunks_mut(size).zip(wanted.chunks(size)), |(out, wanted)| {
        for (out, wanted) in out.chunks_mut(ROWS * width).zip(wanted.chunks(ROWS * width)) {
            if out.len() == ROWS * width {
                solve_rows::<ROWS>(factors, scale, wanted, out);
            } else {
                let rows = out.chunks_mut(width).zip(wanted.chunks(width));
                rows.for_each(|(out, wanted)| solve_rows::<1>(factors, scale, wanted, out));
            }
        }
    });
}

/// Solves in place along an axis whose cells are `stride` apart. Many lines are side by side in each SIMD loop.
fn solve_across(settings: PassSettings, factors: &[[f64; 3]], stride: usize, values: &mut [f64]) {
    const LINES: usize = 512;
    // For each bundle of lines, its cells in each layer along the axis.
    let mut bundles: Vec<Vec<&mut [f64]>> = Vec::new();
    for period in values.chunks_mut(stride * factors.len()) {
        let first = bundles.len();
        bundles.extend((0..stride.div_ceil(LINES)).map(|_| Vec::with_capacity(factors.len())));
        for layer in period.chunks_mut(stride) {
            bundles[first..].iter_mut().zip(layer.chunks_mut(LINES)).for_each(|(bundle, part)| bundle.push(part));
        }
    }
    let in_a_job = SMALLEST_JOB.div_ceil(stride.min(LINES) * factors.len());
    parallel::for_each(bundles.chunks_mut(in_a_job), |bundles| {
        vectorized(
            settings,
            #[inline(always)]
            || {
                for layers in bundles {
                    layers[0].iter_mut().for_each(|x| *x *= factors[0][0]);
                    for (k, &[own, before, _]) in factors.iter().enumerate().skip(1) {
                        let [last, layer] = &mut layers[k - 1..=k] else { unreachable!() };
                        layer.iter_mut().zip(&**last).for_each(|(x, last)| *x = own * *x + before * last);
                    }
                    for (k, &[.., after]) in factors.iter().enumerate().rev().skip(1) {
                        let [layer, last] = &mut layers[k..=k + 1] else { unreachable!() };
                        layer.iter_mut().zip(&**last).for_each(|(x, last)| *x += after * last);
                    }
                }
            },
        )
    });
}

impl Stepper {
    /// Takes a step, and leaves the result in `last_state`. Returns its error against the tolerances, or `None` if
    /// diffusion or a wall has changed within it.
    pub(super) fn take_douglas_step(&mut self, system: &mut PdeSystem<'_>, h: f64, solver: &Solver) -> Option<f64> {
        let Self { time, state: start, slope, last_state: end, spare: [late, _], gain, bounds, implicit, .. } = self;
        let (settings, half, linear) = (system.pass_settings, 0.5 * h, &implicit.linear);
        let mut at_start = Vec::new();
        system.at(start, *time, &[], |operator| {
            operator.pde.transports(operator.t, &mut |transports| {
                at_start = transports.iter().map(Transport::constants).collect();
                for ((transport, slope), change) in transports.iter().zip(&*slope).zip(&mut *end) {
                    let (layout, factors) =
                        (operator.layout(), |axis| factor(operator.layout(), transport, axis, half));
                    solve_along_x(&factors(0), h, slope, change);
                    (1..layout.dimensions)
                        .for_each(|axis| solve_across(settings, &factors(axis), layout.stride(axis), change));
                }
            });
        });
        for ((end, start), sinks) in end.iter_mut().zip(&*start).zip(&linear.sinks) {
            in_parts(end, &|first, part| {
                let all = part.iter_mut().zip(start[first..].iter().zip(&sinks[first..]));
                vectorized(
                    settings,
                    #[inline(always)]
                    || all.for_each(|(end, (start, sink))| *end = start + *end / (1.0 + half * sink)),
                );
            });
        }
        let mut is_unchanged = false;
        system.at(end, *time + h, &[], |operator| {
            operator.reactions(late);
            operator.pde.transports(operator.t, &mut |transports| {
                is_unchanged = transports.iter().map(Transport::constants).eq(at_start.drain(..));
            });
        });
        let mut error: f64 = 0.0;
        for (k, end) in end.iter_mut().enumerate() {
            let (floor, in_a_block) = (bounds[k].floor(0.0, solver).max(1e-150), BLOCK.min(end.len()) as f64);
            let of_job = |(job, end): (usize, &mut [f64])| {
                let all = [&start[k], &slope[k], &linear.sinks[k], &linear.reactions[k], &late[k]];
                vectorized(
                    settings,
                    #[inline(always)]
                    || {
                        let mut worst = 0.0;
                        for (first, end) in (job * SMALLEST_JOB..).step_by(BLOCK).zip(end.chunks_mut(BLOCK)) {
                            let part = |k: usize| &all[k][first..][..end.len()];
                            let parts = [part(0), part(1), part(2), part(3), part(4)];
                            worst = worse(worst, finish_block(parts, end, h, floor, solver.rtol));
                        }
                        worst
                    },
                )
            };
            let worst = parallel::map(end.chunks_mut(SMALLEST_JOB).enumerate(), of_job).into_iter().fold(0.0, worse);
            error = worse(error, worst / in_a_block.sqrt());
            in_parts(&mut gain[k], &|first, part| {
                (first..).zip(part).for_each(|(i, gain)| *gain = half * (start[k][i] + end[i]))
            });
        }
        is_unchanged.then_some(error)
    }
}

/// Corrects a block for the part of its reactions that the sinks left out. Returns the root sum of the squares of its
/// errors.
///
/// The step falls short of Euler's by some `lag`. In any mode of a linear problem, the error is at most 0.15 of that, and
/// in a slow one about `2 lag² / (3 change)`. The whole correction counts as an error too.
#[inline(always)]
fn finish_block([start, slope, sink, early, late]: [&[f64]; 5], end: &mut [f64], h: f64, floor: f64, rtol: f64) -> f64 {
    let [mut euler, mut lag, mut corrections] = [[0.0; BLOCK]; 3];
    for i in 0..end.len().min(BLOCK) {
        let (change, size) =
            (end[i] - start[i], if end[i].abs() > start[i].abs() { end[i].abs() } else { start[i].abs() });
        let correction = 0.5 * h * (late[i] - early[i] + sink[i] * change) / (1.0 + 0.5 * h * sink[i]);
        let weight = 1.0 / (floor + rtol * size);
        (euler[i], lag[i]) = (h * slope[i] * weight, (h * slope[i] - change) * weight);
        (end[i], corrections[i]) = (end[i] + correction, correction * weight);
    }
    let size = |values: &[f64; BLOCK]| sum_of(values, values, |x, _| x * x).sqrt();
    let (euler, lag) = (size(&euler), size(&lag));
    lag * (2.0 * lag / (3.0 * euler + f64::MIN_POSITIVE)).clamp(0.03, 0.15) + size(&corrections)
}
