//! The Jacobian of equations that are only code: its pattern by probing, and its entries by forward differences.

use super::Sparsity;
use crate::compute::{PackBackend, single};
use crate::equations::Solver;
use crate::equations::ode_solver::Derivatives;
use crate::equations::pulses::hold;
use crate::equations::state::{Storage, Wide};

/// The relative increment of a difference, which balances rounding against truncation.
const NUDGE: f64 = 1.0 / (1 << 26) as f64;
/// Up to this many coordinates, every entry is taken to be there.
pub(super) const MOST_DENSE: usize = 64;
const MOST_ENTRIES: usize = 20_000_000;
/// A probe moves every coordinate that has one remainder by one of these primes. The remainders that move a rate then
/// say which coordinates it reads, by the Chinese remainder theorem. Any mistake is an entry too many.
const PRIMES: [usize; 6] = [61, 59, 53, 47, 43, 41];

/// For one rate and each prime, a bit for each remainder that has moved it.
type Remainders = [u64; PRIMES.len()];

#[derive(Debug, Default)]
pub(super) struct Differences {
    pub(super) sparsity: Sparsity,
    /// What the probes found, from which the rest follows.
    found: Vec<Remainders>,
    /// For each column, the row and the number of each of its entries.
    columns: Vec<Vec<(usize, usize)>>,
    /// Columns that share no row, so that one evaluation serves them all.
    groups: Vec<Vec<usize>>,
    moved: Vec<f64>,
    moved_rates: Vec<f64>,
}

inline! {
    /// A coordinate, moved slightly away from zero. `scale` is its usual size.
    pub(super) fn nudged<B: PackBackend>(x: Wide<B>, scale: Wide<B>) -> Wide<B> {
        let by = x.of(NUDGE) * x.abs().max(scale * x.of(1e-4));
        x.below(x.of(0.0)).select(x - by, x + by)
    }

    /// A time slightly after `t`, in a segment of the length `span`.
    pub(super) fn later<B: PackBackend>(t: Wide<B>, span: f64) -> Wide<B> {
        t + t.of(NUDGE) * (t.of(span) * t.abs().max(t.of(span))).sqrt()
    }

    /// The usual size of a coordinate where the user has given `atol`, which may be far larger than any state.
    pub(super) fn usual_size<B: PackBackend, T: Storage<B>>(state: &[T], solver: &Solver) -> Wide<B> {
        let mut largest = state[0].get().abs();
        for x in state {
            largest = largest.max(x.get().abs());
        }
        largest.equals(largest.of(0.0)).select(largest.of(1.0), largest).min(largest.of(solver.atol / solver.rtol))
    }
}

fn probe(system: &mut dyn Derivatives, t: f64, state: &[f64]) -> Vec<Remainders> {
    let (len, mut base) = (state.len(), state.to_vec());
    if len <= MOST_DENSE {
        return vec![[u64::MAX; PRIMES.len()]; len];
    }
    // Coordinates that are zero or equal could hide an entry.
    hold(state, &mut base);
    let uneven = |j: usize| (j as f64 * 0.618_033_988_749_895).fract();
    let largest = base.iter().fold(0.0, |largest, x| x.abs().max(largest));
    base.iter_mut().enumerate().for_each(|(j, x)| *x += x.signum() * largest * 1e-3 * (1.0 + uneven(j)));
    let (mut found, mut moved, [mut rates, mut moved_rates]) =
        (vec![[0; PRIMES.len()]; len], base.clone(), [base.clone(), base.clone()]);
    system.rates(t, &base, &mut rates);
    for (k, &prime) in PRIMES.iter().enumerate() {
        for remainder in 0..prime {
            (remainder..len).step_by(prime).for_each(|j| moved[j] *= 1.25 + 0.25 * uneven(j));
            system.rates(t, &moved, &mut moved_rates);
            (0..len).for_each(|i| found[i][k] |= u64::from(rates[i] != moved_rates[i]) << remainder);
            (remainder..len).step_by(prime).for_each(|j| moved[j] = base[j]);
        }
    }
    found
}

/// The coordinates below `len` that have only remainders which were found.
fn decode(found: &Remainders, len: usize) -> Vec<usize> {
    let has = |j: usize, k: usize| found[k] >> (j % PRIMES[k]) & 1 == 1;
    let (mut candidates, mut period) = (vec![0], 1);
    for (k, prime) in PRIMES.into_iter().enumerate() {
        let alike = |first: usize| (first..len.min(period * prime)).step_by(period);
        candidates = candidates.into_iter().flat_map(alike).filter(|&j| has(j, k)).collect();
        period = len.min(period * prime);
    }
    candidates
}

impl Differences {
    /// Finds the pattern at a state. Returns `None` if it is too large to factor.
    pub(super) fn survey(&mut self, system: &mut dyn Derivatives, t: f64, state: &[f64]) -> Option<()> {
        let (found, len, mut entries) = (probe(system, t, state), state.len(), Vec::new());
        if found == self.found {
            return Some(());
        }
        let (mut columns, mut groups) = (vec![Vec::new(); len], Vec::<Vec<usize>>::new());
        for (i, found) in found.iter().enumerate() {
            for j in decode(found, len) {
                columns[j].push((i, entries.len()));
                entries.push((i, j));
            }
            (entries.len() <= MOST_ENTRIES).then_some(())?;
        }
        let sparsity = Sparsity::new(len, &entries)?;
        let mut taken = vec![std::collections::BTreeSet::new(); len];
        // For each row, the first group that has none of its columns.
        let mut first_free = vec![0; len];
        for (j, column) in columns.iter().enumerate() {
            let least = column.iter().map(|&(i, _)| first_free[i]).max().unwrap_or(0);
            let group = (least..).find(|group| column.iter().all(|&(i, _)| !taken[i].contains(group)))?;
            for &(i, _) in column {
                taken[i].insert(group);
                while taken[i].remove(&first_free[i]) {
                    first_free[i] += 1;
                }
            }
            groups.resize(groups.len().max(group + 1), Vec::new());
            groups[group].push(j);
        }
        *self = Self { sparsity, found, columns, groups, moved: state.to_vec(), moved_rates: state.to_vec() };
        Some(())
    }

    /// Does what [`Linearized::linearize`](super::rosenbrock::Linearized::linearize) asks, given the `rates`. `scale` gives
    /// a coordinate's usual size, and `span` is that of the time. Returns how many evaluations it took.
    pub(super) fn estimate(
        &mut self,
        system: &mut dyn Derivatives,
        ([t, span], state, rates): ([f64; 2], &[f64], &[f64]),
        scale: &dyn Fn(usize) -> f64,
        slopes: &mut [f64],
    ) -> u64 {
        self.moved.copy_from_slice(state);
        for group in &self.groups {
            group.iter().for_each(|&j| self.moved[j] = nudged(single(state[j]), single(scale(j))).slot(0));
            system.rates(t, &self.moved, &mut self.moved_rates);
            for &j in group {
                let by = std::mem::replace(&mut self.moved[j], state[j]) - state[j];
                self.columns[j].iter().for_each(|&(i, entry)| slopes[entry] = (self.moved_rates[i] - rates[i]) / by);
            }
        }
        let later = later(single(t), span).slot(0);
        system.rates(later, state, &mut self.moved_rates);
        let by_time = slopes[self.sparsity.entries()..].iter_mut();
        by_time.enumerate().for_each(|(i, slope)| *slope = (self.moved_rates[i] - rates[i]) / (later - t));
        self.groups.len() as u64 + 1
    }
}

/// About how many evaluations of the rates one step of the stiff method costs, or `None` if it cannot be taken.
pub(in crate::equations) fn cost_of_step(system: &mut dyn Derivatives, t: f64, state: &[f64]) -> Option<u64> {
    let mut differences = Differences::default();
    differences.survey(system, t, state)?;
    let (len, row) = (state.len(), differences.sparsity.size() / state.len().max(1));
    let (read, probes) = ((differences.sparsity.entries() / len.max(1)).max(1), if len > MOST_DENSE { 30 } else { 0 });
    Some((7 + probes + differences.groups.len() + row * row / (4 * read)) as u64)
}
