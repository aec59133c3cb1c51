//! What agents put on a layer in a pass. The result does not depend on the order of the deposits.

use std::fmt::Display;

use glam::IVec2;

use crate::base::error::{Error, Result};
use crate::compute::{Number, parallel};
use crate::geometry::grid::DenseNumberGrid2D;

/// A number that can be deposited on a [`Layer`](crate::Layer): a float or an integer.
#[diagnostic::on_unimplemented(message = "only numbers can be deposited, not `{Self}`")]
pub trait Amount: Number + Display {
    /// `self` plus all of `amounts`, unless that overflows.
    #[doc(hidden)]
    fn total(self, amounts: impl Iterator<Item = Self> + Clone) -> Option<Self>;
    /// The number with `-0.0` turned into `0.0`, or `None` if it is not finite.
    #[doc(hidden)]
    fn tidy(self) -> Option<Self>;
}

macro_rules! integers {
    ($($t:ty)*) => {$(
        impl Amount for $t {
            fn total(self, amounts: impl Iterator<Item = $t> + Clone) -> Option<$t> {
                amounts.fold(self as i128, |sum, amount| sum + amount as i128).try_into().ok()
            }
            inline! { fn tidy(self) -> Option<$t> { Some(self) } }
        }
    )*};
}

integers!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

/// The sum in fixed point, with a unit of 2⁻⁶² of the largest amount's power of two.
fn fixed_sum(amounts: impl Iterator<Item = f64> + Clone) -> f64 {
    const EXPONENT: u64 = 0x7ff << 52;
    const UNITS: f64 = (1u64 << 62) as f64;
    let largest = amounts.clone().map(|amount| amount.to_bits() & EXPONENT).max().unwrap_or(0);
    let scale = f64::from_bits(largest).max(f64::MIN_POSITIVE);
    amounts.map(|amount| i128::from((amount / scale * UNITS) as i64)).sum::<i128>() as f64 / UNITS * scale
}

macro_rules! floats {
    ($($t:ty)*) => {$(
        impl Amount for $t {
            fn total(self, amounts: impl Iterator<Item = $t> + Clone) -> Option<$t> {
                Some((f64::from(self) + fixed_sum(amounts.map(f64::from))) as $t).filter(|total| total.is_finite())
            }
            inline! { fn tidy(self) -> Option<$t> { self.is_finite().then_some(self + 0.0) } }
        }
    )*};
}

floats!(f32 f64);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum DepositKind {
    Raise,
    Lower,
    Add,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Problem {
    Outside,
    NotFinite,
    Overflow,
}

/// The fewest deposits worth a job of their own.
const JOB: usize = 8192;

/// A list of deposits for each [`DepositKind`]. A deposit is a cell's number and an amount.
type Lists<T> = [Vec<(u32, T)>; 3];

pub struct Deposits<T> {
    lists: Lists<T>,
    /// The lists that have been merged in from other jobs.
    others: Vec<Lists<T>>,
    /// The problem to report, with its row and column. The least is kept, so that the order of deposits does not
    /// matter.
    problem: Option<(Problem, i32, i32)>,
}

impl<T> Default for Deposits<T> {
    fn default() -> Self {
        Self { lists: Default::default(), others: Vec::new(), problem: None }
    }
}

impl<T: Amount> Deposits<T> {
    #[inline]
    pub(super) fn push(&mut self, grid: &DenseNumberGrid2D<T>, way: DepositKind, cell: IVec2, amount: T) {
        match (grid.number(cell), amount.tidy()) {
            (Some(number), Some(amount)) => self.lists[way as usize].push((number as u32, amount)),
            (None, _) => self.note((Problem::Outside, cell.y, cell.x)),
            (_, None) => self.note((Problem::NotFinite, cell.y, cell.x)),
        }
    }

    fn note(&mut self, problem: (Problem, i32, i32)) {
        self.problem = Some(self.problem.map_or(problem, |known| known.min(problem)));
    }

    pub(super) fn merge(&mut self, other: Self) {
        other.problem.into_iter().for_each(|problem| self.note(problem));
        self.others.extend(Some(other.lists).filter(|lists| count(lists) > 0).into_iter().chain(other.others));
    }

    pub(super) fn apply(mut self, grid: &mut DenseNumberGrid2D<T>) -> Result {
        let (own, mut jobs) = (std::mem::take(&mut self.lists), std::mem::take(&mut self.others));
        let overflow = if parallel::threads() == 1 || jobs.iter().map(count).sum::<usize>() < 2 * JOB {
            apply_deposits(&mut grid.values, 0, jobs.iter().chain([&own]))
        } else {
            jobs.push(own);
            apply_in_bands(&mut grid.values, &jobs)
        };
        if let Some(cell) = overflow.map(|number| grid.cell(number.into())) {
            self.note((Problem::Overflow, cell.y, cell.x));
        }
        let Some((problem, y, x)) = self.problem else { return Ok(()) };
        let cell = IVec2::new(x, y);
        Err(match problem {
            Problem::Outside => grid.outside(cell).within("depositing"),
            Problem::NotFinite => Error::new(format!("a deposit in the cell {cell} is not finite")),
            Problem::Overflow => {
                Error::new(format!("the deposits in the cell {cell} overflow its `{}`", std::any::type_name::<T>()))
            }
        })
    }
}

fn count<T>(lists: &Lists<T>) -> usize {
    lists.iter().map(Vec::len).sum()
}

/// Applies deposits to `values`, the cells from number `first` on. Returns the first cell whose sum would overflow.
fn apply_deposits<'a, T: Amount>(
    values: &mut [T],
    first: u32,
    jobs: impl Iterator<Item = &'a Lists<T>> + Clone,
) -> Option<u32> {
    for (way, upward) in [(DepositKind::Raise, true), (DepositKind::Lower, false)] {
        jobs.clone().flat_map(|lists| &lists[way as usize]).for_each(|&(number, offer)| {
            let value = &mut values[(number - first) as usize];
            if (upward && offer > *value) || (!upward && offer < *value) {
                *value = offer;
            }
        });
    }
    let (mut added, mut overflow) = (Vec::new(), None);
    jobs.for_each(|lists| added.extend_from_slice(&lists[DepositKind::Add as usize]));
    added.sort_unstable_by_key(|&(number, _)| number);
    for same in added.chunk_by(|a, b| a.0 == b.0) {
        let value = &mut values[(same[0].0 - first) as usize];
        match value.total(same.iter().map(|&(_, amount)| amount)) {
            Some(total) => *value = total,
            None => overflow = overflow.or(Some(same[0].0)),
        }
    }
    overflow
}

/// Applies deposits on threads. Each thread first sorts some jobs' deposits into bands of cells, and then applies some
/// of the bands.
fn apply_in_bands<T: Amount>(values: &mut [T], jobs: &[Lists<T>]) -> Option<u32> {
    let threads = parallel::threads();
    let shift = values.len().div_ceil(8 * threads).next_power_of_two().ilog2();
    let share_out = |jobs: &[Lists<T>]| {
        let mut bands = vec![Lists::default(); values.len().div_ceil(1 << shift)];
        for (way, list) in jobs.iter().flat_map(|lists| lists.iter().enumerate()) {
            list.iter().for_each(|&deposit| bands[deposit.0 as usize >> shift][way].push(deposit));
        }
        bands
    };
    let shared = parallel::map(jobs.chunks(jobs.len().div_ceil(2 * threads)), share_out);
    let band = |(k, values): (usize, &mut [T])| {
        apply_deposits(values, (k << shift) as u32, shared.iter().map(|bands| &bands[k]))
    };
    parallel::map(values.chunks_mut(1 << shift).enumerate(), band).into_iter().flatten().min()
}
