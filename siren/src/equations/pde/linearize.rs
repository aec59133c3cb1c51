//! The derivatives of the reactions with respect to the states, by finite differences.

use super::operator::Operator;
use super::vectors::{States, vectorized};
use crate::compute::parallel;

/// The reactions at one time, with the first-order sinks that they amount to.
#[derive(Debug, Default)]
pub(super) struct Linearization {
    pub(super) reactions: States,
    /// How fast each state's rate falls as the state itself rises, or zero where the rate rises.
    pub(super) sinks: States,
    /// The least and the greatest of each state's sinks.
    pub(super) sink_ranges: Vec<[f64; 2]>,
    /// The fastest that each state's rate rises with the state itself.
    pub(super) growth: Vec<f64>,
    /// The largest size of the derivative of each rate with respect to each state.
    slopes: Vec<Vec<f64>>,
}

impl Linearization {
    /// Whether the reactions join state `k` to no other.
    pub(super) fn is_alone(&self, k: usize) -> bool {
        (0..self.slopes.len()).all(|other| other == k || self.slopes[k][other] + self.slopes[other][k] == 0.0)
    }

    /// Whether state `k` acts on itself by way of others.
    pub(super) fn is_in_a_cycle(&self, k: usize) -> bool {
        let (mut reached, mut next) = (vec![k], 0);
        while let Some(&cause) = reached.get(next) {
            for effect in (0..self.slopes.len()).filter(|&effect| effect != cause && self.slopes[effect][cause] != 0.0)
            {
                if effect == k {
                    return true;
                }
                reached.extend((!reached.contains(&effect)).then_some(effect));
            }
            next += 1;
        }
        false
    }

    /// Gershgorin's bound for the row of state `k`, with the geometric means of entries across the diagonal.
    pub(super) fn radius(&self, k: usize) -> f64 {
        (0..self.slopes.len()).map(|other| (self.slopes[k][other] * self.slopes[other][k]).sqrt()).sum()
    }
}

/// The least and the greatest of some values. Several are kept at once, so that the loop can use SIMD.
#[inline(always)]
fn extremes(values: &[f64]) -> [f64; 2] {
    let widen =
        |[low, high]: [f64; 2], [x, y]: [f64; 2]| [if x < low { x } else { low }, if y > high { y } else { high }];
    let ((blocks, rest), mut lows, mut highs) = (values.as_chunks::<8>(), [values[0]; 8], [values[0]; 8]);
    for block in blocks {
        (0..8).for_each(|k| [lows[k], highs[k]] = widen([lows[k], highs[k]], [block[k]; 2]));
    }
    lows.into_iter().zip(highs).map(<[f64; 2]>::from).chain(rest.iter().map(|&x| [x; 2])).fold([values[0]; 2], widen)
}

impl Operator<'_> {
    /// Puts the whole rates in `rates`, and fills in `out`. Each state is nudged by at least its entry in `floors`.
    pub(super) fn linearize(self, floors: &[f64], rates: &mut States, out: &mut Linearization) {
        let ((size, job), states, len) = (self.cut(), self.pde.counts()[0], self.layout().len());
        for all in [&mut out.reactions, &mut out.sinks] {
            all.resize_with(states, Vec::new);
            all.iter_mut().for_each(|values| values.resize(len, 0.0));
        }
        let mut blocks = self.blocks(rates.iter_mut().chain(&mut out.reactions).chain(&mut out.sinks));
        let mut found = Vec::new();
        self.pde.transports(self.t, &mut |transports| {
            found = parallel::map(blocks.chunks_mut(job).enumerate(), |(number, blocks)| {
                // For each rate, its least and greatest derivative with respect to each state, and then its sinks' range.
                let mut ranges = vec![vec![[f64::INFINITY, f64::NEG_INFINITY]; states + 1]; states];
                let (mut nudged, mut slopes) = (vec![0.0; size], vec![0.0; states * size]);
                for (first, block) in (number * job * size..).step_by(size).zip(blocks) {
                    let (rates, rest) = block.split_at_mut(states);
                    let ((reactions, sinks), len) = (rest.split_at_mut(states), rates[0].len());
                    let fields = self.block(first, len);
                    self.react(first, &fields, reactions);
                    for j in 0..states {
                        let (own, nudged, floor) = (&fields[j][..len], &mut nudged[..len], floors[j].max(1e-100));
                        nudged.iter_mut().zip(own).for_each(|(nudged, x)| *nudged = x + 1e-7 * x.abs() + floor);
                        let (mut moved, mut slopes) =
                            (fields.clone(), Vec::from_iter(slopes.chunks_mut(len).take(states)));
                        moved[j] = nudged;
                        self.react(first, &moved, &mut slopes);
                        for (k, slopes) in slopes.into_iter().enumerate() {
                            let (base, sinks, terms) = (&reactions[k][..len], &mut sinks[k][..len], &self.terms[k]);
                            let (slopes, nudged) = (&mut slopes[..len], &nudged[..len]);
                            let mut widen = |column: usize, [low, high]: [f64; 2]| {
                                ranges[k][column] = [ranges[k][column][0].min(low), ranges[k][column][1].max(high)];
                            };
                            vectorized(
                                self.pass_settings,
                                #[inline(always)]
                                || {
                                    (0..len).for_each(|i| slopes[i] = (slopes[i] - base[i]) / (nudged[i] - own[i]));
                                    widen(j, extremes(slopes));
                                    if j == k {
                                        (0..len)
                                            .for_each(|i| sinks[i] = if slopes[i] < 0.0 { -slopes[i] } else { 0.0 });
                                        let agents = terms.sinks.get(first..).unwrap_or_default();
                                        sinks.iter_mut().zip(agents).for_each(|(sink, agents)| *sink += agents);
                                        widen(states, extremes(sinks));
                                    }
                                },
                            );
                        }
                    }
                    for (k, (rates, reactions)) in rates.iter_mut().zip(reactions).enumerate() {
                        self.terms[k].add_to(first, fields[k], reactions);
                        rates.copy_from_slice(reactions);
                        self.transport(k, &transports[k], first, rates, None);
                    }
                }
                ranges
            });
        });
        let range = |k: usize, column: usize| {
            let all = found.iter().map(|ranges| ranges[k][column]);
            all.fold([f64::INFINITY, f64::NEG_INFINITY], |a, b| [a[0].min(b[0]), a[1].max(b[1])])
        };
        let largest = |[low, high]: [f64; 2]| (-low).max(high).max(0.0);
        out.slopes = (0..states).map(|k| (0..states).map(|j| largest(range(k, j))).collect()).collect();
        out.growth = (0..states).map(|k| range(k, k)[1].max(0.0)).collect();
        out.sink_ranges = (0..states).map(|k| range(k, states)).collect();
    }

    /// About the largest spectral radius of the reactions in any cell.
    ///
    /// It is Gershgorin's bound with each pair of entries across the diagonal replaced by their geometric mean, so that
    /// the units of the states do not matter. Each state is nudged by at least its entry in `floors`.
    pub(super) fn reaction_radius(self, floors: &[f64]) -> f64 {
        let ((size, job), [states, plain], len) = (self.cut(), self.pde.counts(), self.layout().len());
        let of_block = |first: usize, transports: &[super::transport::Transport<'_>]| {
            let len = size.min(len - first);
            let derived = self.derive(transports, first, len);
            let mut fields = self.block(first, len);
            fields.extend(derived.iter().map(Vec::as_slice));
            let rates_at = |fields: &[&[f64]]| {
                let mut rates = vec![0.0; states * len];
                self.react(first, fields, &mut rates.chunks_mut(len).collect::<Vec<_>>());
                rates
            };
            let base = rates_at(&fields);
            // The size of each rate's derivative with respect to a column, which moves by `gain` as a state moves by 1.
            let slopes = |column: usize, floor: f64, gain: f64| {
                let nudged: Vec<_> =
                    fields[column].iter().map(|x| x + 1e-7 * x.abs() + (gain * floor).max(1e-100)).collect();
                let mut moved = fields.clone();
                moved[column] = &nudged;
                let mut slopes = rates_at(&moved);
                for (slopes, base) in slopes.chunks_mut(len).zip(base.chunks(len)) {
                    (0..len).for_each(|i| {
                        slopes[i] = gain * ((slopes[i] - base[i]) / (nudged[i] - fields[column][i])).abs()
                    });
                }
                slopes
            };
            let mut columns: Vec<_> = (0..states).map(|j| slopes(j, floors[j], 1.0)).collect();
            for (column, &(j, derivative)) in (plain..).zip(self.pde.derived()).filter(|(_, (j, _))| *j < states) {
                let more = slopes(column, floors[j], derivative.gain(self.layout()));
                columns[j].iter_mut().zip(more).for_each(|(slope, more)| *slope += more);
            }
            for (j, terms) in self.terms.iter().enumerate() {
                let agents = terms.sinks.get(first..first + len).unwrap_or_default();
                columns[j][j * len..].iter_mut().zip(agents).for_each(|(slope, sink)| *slope += sink);
            }
            let row = |i: usize, cell: usize| -> f64 {
                (0..states).map(|j| (columns[j][i * len + cell] * columns[i][j * len + cell]).sqrt()).sum()
            };
            (0..states)
                .flat_map(|i| (0..len).map(move |cell| (i, cell)))
                .map(|(i, cell)| row(i, cell))
                .fold(0.0, f64::max)
        };
        let mut radius = 0.0;
        self.pde.transports(self.t, &mut |transports| {
            let of_job = |first: usize| {
                (first..len.min(first + job * size))
                    .step_by(size)
                    .map(|first| of_block(first, transports))
                    .fold(0.0, f64::max)
            };
            radius = parallel::map((0..len).step_by(job * size), of_job).into_iter().fold(0.0, f64::max);
        });
        radius
    }
}
