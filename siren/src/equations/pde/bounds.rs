//! What a PDE's solver knows of the range of each state: its scale, and whether it is to stay above zero.

use super::vectors::States;
use crate::compute::reduce;
use crate::equations::Solver;

/// The lowest value of a field, and its largest magnitude. NaNs are passed over.
pub(super) fn range(values: &[f64]) -> [f64; 2] {
    let widen = |[low, size]: [f64; 2], [x, magnitude]: [f64; 2]| {
        [if x < low { x } else { low }, if magnitude > size { magnitude } else { size }]
    };
    let of_cells = |cells: std::ops::Range<usize>| {
        // Several running values at once, so that the loop can use SIMD.
        let (blocks, rest) = values[cells].as_chunks::<8>();
        let (mut lows, mut sizes) = ([f64::INFINITY; 8], [0.0; 8]);
        for block in blocks {
            (0..8).for_each(|k| [lows[k], sizes[k]] = widen([lows[k], sizes[k]], [block[k], block[k].abs()]));
        }
        let all = lows.into_iter().zip(sizes).map(<[f64; 2]>::from).chain(rest.iter().map(|&x| [x, x.abs()]));
        all.fold([f64::INFINITY, 0.0], widen)
    };
    reduce(values.len(), of_cells, widen)
}

/// The range of one state at the start of a step.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Bounds {
    pub(super) lowest: f64,
    /// The largest magnitude that the state has had.
    pub(super) peak: f64,
    /// Whether the reactions are given zero in place of a negative value, which only numerical error has made.
    pub(super) clipped: bool,
    /// Whether the reactions change sharply within the relative tolerance of zero, as a saturating uptake does. The
    /// solver does not resolve that kink.
    pub(super) kinked: bool,
}

impl Bounds {
    pub(super) fn is_non_negative(&self) -> bool {
        self.lowest >= 0.0
    }

    /// The absolute tolerance where the field is smooth, if it also reaches a magnitude of `size`.
    pub(super) fn fine_floor(&self, size: f64, solver: &Solver) -> f64 {
        let own = if solver.is_self_scaling() { 1e-3 * solver.rtol * self.peak.max(size) } else { solver.atol };
        own.max(f64::MIN_POSITIVE)
    }

    pub(super) fn coarse_floor(&self, size: f64, solver: &Solver) -> f64 {
        self.fine_floor(size, solver).max(solver.rtol * self.peak)
    }

    pub(super) fn floor(&self, size: f64, solver: &Solver) -> f64 {
        if self.kinked { self.coarse_floor(size, solver) } else { self.fine_floor(size, solver) }
    }
}

/// Sets negative values to zero, and takes the amount that this adds from the others in proportion, so that the total
/// is conserved. The cells that are `held` keep their values.
pub(super) fn clip_conserving_total(values: &mut [f64], held: &[usize]) {
    let fixed: Vec<_> = held.iter().map(|&place| std::mem::take(&mut values[place])).collect();
    let sums = |cells: std::ops::Range<usize>| {
        values[cells].iter().fold([0.0; 2], |[debt, rest], x| [debt - x.min(0.0), rest + x.max(0.0)])
    };
    let [debt, rest] = reduce(values.len(), sums, |a, b| [a[0] + b[0], a[1] + b[1]]);
    let kept = (1.0 - debt / rest).max(0.0);
    values.iter_mut().for_each(|x| *x = x.max(0.0) * kept);
    held.iter().zip(fixed).for_each(|(&place, value)| values[place] = value);
}

pub(super) fn first_not_finite(states: &States) -> Option<usize> {
    states.iter().flatten().position(|value| !value.is_finite())
}
