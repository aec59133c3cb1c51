//! Running a circuit. Each gate is one loop over a stretch of rows, short enough to stay in cache.
//!
//! Gates are run on demand. Where no cell of a stretch is in some state, nothing that only such cells
//! need is computed, so the parts of a grid that have settled cost little.

use super::circuit::{Circuit, Gate, ONE, Wire, ZERO};
use super::engine::{BLOCK, Rows};
use crate::compute::random::flip_words;
use crate::compute::{Cpu, Varying, splat};

/// About how many words a gate takes at once.
const STRETCH: usize = 512;

/// Evaluates gates over a stretch of rows, and records where in the job's memory each wire's result is.
struct GateEvaluator<'a, B> {
    backend: B,
    memory: &'a mut [u32],
    len: usize,
    places: Vec<Option<usize>>,
    /// Where the next result goes, which is after every input that it can have.
    free: usize,
    /// The gap from one result to the next, which leaves a shift room to read past either end.
    pitch: usize,
}

impl<B: Cpu> GateEvaluator<'_, B> {
    inline! {
        /// Allocates a result. Returns its offset, all the memory before it, and the result's own words.
        fn claim(&mut self) -> (usize, &[u32], &mut [u32]) {
            let place = self.free;
            self.free += self.pitch;
            let (before, rest) = self.memory.split_at_mut(place);
            (place, before, &mut rest[..self.len])
        }

        /// Applies `op` to three inputs and returns the offset of the result. It uses packs, since with plain words the
        /// compiler would vectorise across blocks, by gathers and scatters.
        fn combine(&mut self, inputs: [usize; 3], op: impl Fn([Varying<B, u32>; 3]) -> Varying<B, u32>) -> usize {
            let (b, (place, before, out)) = (self.backend, self.claim());
            let (len, [p, q, r]) = (out.len(), inputs);
            let (p, q, r) = (&before[p..][..len], &before[q..][..len], &before[r..][..len]);
            for k in 0..len / B::WIDTH {
                let at = k * B::WIDTH..(k + 1) * B::WIDTH;
                let packs = [Varying::load(b, &p[at.clone()]), Varying::load(b, &q[at.clone()]), Varying::load(b, &r[at.clone()])];
                op(packs).store(&mut out[at]);
            }
            place
        }

        fn is_all(&self, place: usize, word: u32) -> bool {
            let blocks = self.memory[place..][..self.len].as_chunks::<BLOCK>().0;
            blocks.iter().all(|block| block.iter().fold(0, |odd, &other| odd | other ^ word) == 0)
        }
    }
}

impl Circuit {
    #[inline(always)]
    pub(super) fn step<B: Cpu>(&self, b: B, mut job: Rows<'_>) {
        let (stride, halo, tile_rows) = (job.tile.stride, job.tile.halo, job.tile.rows);
        let stretch_rows = STRETCH.div_ceil(stride).min(tile_rows);
        let longest = (stretch_rows * stride).next_multiple_of(BLOCK);
        let pitch = longest + (halo + 1).next_multiple_of(BLOCK);
        // After the tile come the two constants, the column and row of each word, and the results.
        let zero = job.tile.len().next_multiple_of(BLOCK);
        let [one, columns, rows, results] = [1, 2, 3, 4].map(|k| zero + k * pitch);
        let mut memory = vec![0; results + self.gates.len() * pitch + BLOCK];
        let aligned = memory.as_ptr().align_offset(4 * BLOCK).min(BLOCK);
        let memory = &mut memory[aligned..];
        memory[one..columns].fill(u32::MAX);
        for i in 0..longest {
            (memory[columns + i], memory[rows + i]) = ((i % stride).wrapping_sub(halo) as u32, (i / stride) as u32);
        }
        let mut evaluator =
            GateEvaluator { backend: b, memory, len: 0, places: vec![None; self.gates.len()], free: 0, pitch };
        let (mut wanted, mut classes, mut packs) = (Vec::<Wire>::new(), Vec::new(), Vec::new());

        for top in job.rows.clone().step_by(tile_rows) {
            let bottom = job.rows.end.min(top + tile_rows);
            job.tile.load(evaluator.memory, top..bottom);
            for y in (top..bottom).step_by(stretch_rows) {
                let height = stretch_rows.min(bottom - y);
                (evaluator.len, evaluator.free) = ((height * stride).next_multiple_of(BLOCK), results);
                evaluator.places.fill(None);
                (evaluator.places[ZERO], evaluator.places[ONE]) = (Some(zero), Some(one));
                wanted.extend(&self.outputs);
                'gates: while let Some(&wire) = wanted.last() {
                    // The offset of an input's result. If the input has not been run yet, this gate is put off until it
                    // has.
                    macro_rules! need {
                        ($input:expr) => {{
                            let Some(place) = evaluator.places[$input] else {
                                wanted.push($input);
                                continue 'gates;
                            };
                            place
                        }};
                    }
                    if evaluator.places[wire].is_some() {
                        wanted.pop();
                        continue;
                    }
                    let place = match self.gates[wire] {
                        Gate::Constant(set) => [zero, one][usize::from(set)],
                        Gate::Source { plane, dy } => job
                            .tile
                            .start(plane)
                            .wrapping_add_signed(((y - top) as isize + dy as isize) * stride as isize),
                        Gate::Parity([p, q, r]) => evaluator.combine(
                            [need!(p), need!(q), need!(r)],
                            #[inline(always)]
                            |[p, q, r]| p ^ q ^ r,
                        ),
                        Gate::Majority([p, q, r]) => evaluator.combine(
                            [need!(p), need!(q), need!(r)],
                            #[inline(always)]
                            |[p, q, r]| p & q | r & (p | q),
                        ),
                        Gate::Select([which, yes, no]) => match need!(which) {
                            place if place == zero || evaluator.is_all(place, 0) => {
                                evaluator.places[which] = Some(zero);
                                need!(no)
                            }
                            place if place == one || evaluator.is_all(place, u32::MAX) => {
                                evaluator.places[which] = Some(one);
                                need!(yes)
                            }
                            place if (need!(yes), need!(no)) == (one, zero) => place,
                            which => evaluator.combine(
                                [which, need!(yes), need!(no)],
                                #[inline(always)]
                                |[which, yes, no]| no ^ which & (yes ^ no),
                            ),
                        },
                        Gate::Shift(input, dx) => match (need!(input), dx.rem_euclid(32)) {
                            (place, _) if place == zero || place == one => place,
                            (place, 0) => place.wrapping_add_signed(dx as isize / 32),
                            (place, by) => {
                                let low = place.wrapping_add_signed(dx.div_euclid(32) as isize);
                                evaluator.combine(
                                    [low, low + 1, low],
                                    #[inline(always)]
                                    |[low, high, _]| low.shr_all(by as u32) | high.shl_all(32 - by as u32),
                                )
                            }
                        },
                        Gate::Flip(number, ref all) => {
                            classes.clear();
                            for (cells, digits) in all {
                                classes.push((need!(*cells), digits));
                            }
                            classes.retain(|&(cells, _)| cells != zero && !evaluator.is_all(cells, 0));
                            packs.clear();
                            packs.extend(classes.iter().map(|&(_, digits)| (splat(b, 0), digits)));
                            let (place, before, out) = evaluator.claim();
                            for start in (0..out.len()).step_by(B::WIDTH) {
                                let words = |place: usize| &before[place + start..][..B::WIDTH];
                                for (pack, &(cells, _)) in packs.iter_mut().zip(&classes) {
                                    pack.0 = Varying::load(b, words(cells));
                                }
                                flip_words(
                                    job.key,
                                    [
                                        Varying::load(b, words(columns)),
                                        Varying::load(b, words(rows)) + splat(b, y as u32),
                                    ],
                                    number,
                                    &packs,
                                )
                                .store(&mut out[start..][..B::WIDTH]);
                            }
                            place
                        }
                    };
                    evaluator.places[wire] = Some(place);
                    wanted.pop();
                }
                for row in 0..height {
                    for place in self.outputs.iter().filter_map(|&wire| evaluator.places[wire]) {
                        job.emit(&evaluator.memory[place + row * stride + halo..]);
                    }
                }
            }
        }
    }
}
