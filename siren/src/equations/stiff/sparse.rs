//! LU factors of a sparse matrix whose pattern is known beforehand.
//!
//! The pivots are on the diagonal, in an order that is chosen once, so every slot of a pack does the same arithmetic. The
//! matrix of a stiff method has `1 / h` on its diagonal, so a step that fails for a poor pivot succeeds when it is shorter.

use std::collections::BTreeSet;

use crate::compute::PackBackend;
use crate::equations::state::Storage;

/// The most multiplications in one factorisation.
const MOST_WORK: usize = 400_000_000;

#[derive(Debug, Default)]
pub(in crate::equations) struct Sparsity {
    /// The rows, in the order of their pivots.
    rows: Vec<Row>,
    /// The columns of the factors' entries, row after row, and in each row in the order of their pivots.
    columns: Vec<u32>,
    /// For each row, the place of its pivot, and the end of its entries.
    upper: Vec<[usize; 2]>,
    /// The place among the factors of each of the matrix's own entries.
    places: Vec<usize>,
}

#[derive(Clone, Copy, Debug)]
struct Row {
    index: usize,
    start: usize,
}

/// The pivots in the order of Markowitz (1957), and the columns that each row has once it has filled in.
fn eliminate(len: usize, entries: &[(usize, usize)]) -> Option<(Vec<usize>, Vec<Vec<u32>>)> {
    let (mut rows, mut columns) = (vec![BTreeSet::new(); len], vec![BTreeSet::new(); len]);
    for &(i, j) in entries.iter().filter(|(i, j)| i != j) {
        rows[i].insert(j);
        columns[j].insert(i);
    }
    let mut costs: Vec<_> = (0..len).map(|k| rows[k].len() * columns[k].len()).collect();
    let (mut queue, mut order, mut work) = (BTreeSet::from_iter(costs.iter().copied().zip(0..)), Vec::new(), 0);
    let mut filled: Vec<_> = (0..len as u32).map(|k| vec![k]).collect();
    while let Some((cost, k)) = queue.pop_first() {
        let left = queue.len();
        if left > 8 && 2 * cost >= left * left {
            // What is left is all but dense, so its order no longer matters.
            let rest = Vec::from_iter([k].into_iter().chain(queue.iter().map(|it| it.1)));
            if work + left.saturating_pow(3) / 3 > MOST_WORK {
                return None;
            }
            rest.iter().for_each(|&i| filled[i].extend(rest.iter().filter(|&&j| j != i).map(|&j| j as u32)));
            order.extend(rest);
            break;
        }
        work += cost;
        if work > MOST_WORK {
            return None;
        }
        let (right, below) = (std::mem::take(&mut rows[k]), std::mem::take(&mut columns[k]));
        for &i in &below {
            rows[i].remove(&k);
            rows[i].extend(right.iter().filter(|&&j| j != i));
            filled[i].push(k as u32);
        }
        for &j in &right {
            columns[j].remove(&k);
            columns[j].extend(below.iter().filter(|&&i| i != j));
            filled[k].push(j as u32);
        }
        for &other in right.union(&below) {
            queue.remove(&(costs[other], other));
            costs[other] = rows[other].len() * columns[other].len();
            queue.insert((costs[other], other));
        }
        order.push(k);
    }
    Some((order, filled))
}

impl Sparsity {
    /// The pattern of a square matrix with these rows and columns of entries, or `None` if its factors would be too large.
    pub(in crate::equations) fn new(len: usize, entries: &[(usize, usize)]) -> Option<Self> {
        let ((order, mut filled), mut rank) = (eliminate(len, entries)?, vec![0; len]);
        order.iter().enumerate().for_each(|(k, &index)| rank[index] = k);
        let mut whole = Self { upper: vec![[0; 2]; len], ..Self::default() };
        let place = |row: &[u32], j: usize| row.partition_point(|&other| rank[other as usize] < rank[j]);
        for index in order {
            let (row, start) = (&mut filled[index], whole.columns.len());
            row.sort_unstable_by_key(|&j| rank[j as usize]);
            whole.rows.push(Row { index, start });
            whole.upper[index] = [start + place(row, index), start + row.len()];
            whole.columns.extend(&*row);
        }
        whole.places = entries.iter().map(|&(i, j)| whole.rows[rank[i]].start + place(&filled[i], j)).collect();
        Some(whole)
    }

    pub(super) fn entries(&self) -> usize {
        self.places.len()
    }

    /// How many numbers the factors have.
    pub(super) fn size(&self) -> usize {
        self.columns.len()
    }

    inline! {
        /// Factors `shift` times the identity, minus the matrix with these `entries`. Pivots are stored as reciprocals.
        /// An entry that is not finite, as is the slope of a square root at zero, counts as zero.
        pub(super) fn factor<B: PackBackend, T: Storage<B>>(&self, shift: T, entries: &[T], factors: &mut [T], row: &mut [T]) {
            let zero = shift.get().of(0.0);
            factors.fill(T::put(zero));
            for (&place, entry) in self.places.iter().zip(entries) {
                factors[place] = T::put(entry.get().is_finite().select(zero - entry.get(), zero));
            }
            for &Row { index, start } in &self.rows {
                let [pivot, end] = self.upper[index];
                for at in start..end {
                    row[self.columns[at] as usize] = factors[at];
                }
                row[index] = T::put(row[index].get() + shift.get());
                for &k in &self.columns[start..pivot] {
                    let [above, end] = self.upper[k as usize];
                    let multiple = row[k as usize].get() * factors[above].get();
                    row[k as usize] = T::put(multiple);
                    for (&j, upper) in self.columns[above + 1..end].iter().zip(&factors[above + 1..end]) {
                        row[j as usize] = T::put(row[j as usize].get() - multiple * upper.get());
                    }
                }
                row[index] = T::put(zero.of(1.0) / row[index].get());
                for at in start..end {
                    factors[at] = row[self.columns[at] as usize];
                }
            }
        }

        /// Replaces a right-hand side with the solution.
        pub(super) fn solve<B: PackBackend, T: Storage<B>>(&self, factors: &[T], x: &mut [T]) {
            for &Row { index, start } in &self.rows {
                let (places, mut rest) = (start..self.upper[index][0], x[index].get());
                for (&j, lower) in self.columns[places.clone()].iter().zip(&factors[places]) {
                    rest = rest - lower.get() * x[j as usize].get();
                }
                x[index] = T::put(rest);
            }
            for &Row { index, .. } in self.rows.iter().rev() {
                let ([pivot, end], mut rest) = (self.upper[index], x[index].get());
                for (&j, upper) in self.columns[pivot + 1..end].iter().zip(&factors[pivot + 1..end]) {
                    rest = rest - upper.get() * x[j as usize].get();
                }
                x[index] = T::put(rest * factors[pivot].get());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Sparsity;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_solution_satisfies_its_equations(
            len in 1..30_usize,
            given in prop::collection::btree_map((0..30_usize, 0..30_usize), -1.0..1.0_f64, 0..700),
        ) {
            let (entries, values): (Vec<_>, Vec<_>) = given.into_iter().filter(|&((i, j), _)| i.max(j) < len).unzip();
            let (sparsity, right) = (Sparsity::new(len, &entries).unwrap(), Vec::from_iter((0..len).map(|i| i as f64 - 3.0)));
            let (mut factors, mut x) = (vec![0.0; sparsity.size()], right.clone());
            sparsity.factor(31.0, &values, &mut factors, &mut vec![0.0; len]);
            sparsity.solve(&factors, &mut x);
            let mut left = Vec::from_iter(x.iter().map(|x| 31.0 * x));
            entries.iter().zip(&values).for_each(|(&(i, j), value)| left[i] -= value * x[j]);
            prop_assert!(left.iter().zip(&right).all(|(left, right)| (left - right).abs() < 1e-12));
        }
    }
}
