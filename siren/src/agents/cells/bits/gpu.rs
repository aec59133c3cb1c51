//! Bits on the GPU. A thread takes one word of a few rows through a circuit.

use std::sync::Arc;

use glam::IVec2;
use rustc_hash::FxHashMap;

use super::circuit::{Circuit, Gate, Wire};
use super::planes::{Planes, spread};
use super::survey::survey;
use crate::agents::Given;
use crate::agents::cells::CellKernel;
use crate::agents::cells::cell::{Cell, Kind, Record};
use crate::agents::cells::stencil::Stencil;
use crate::agents::context::Now;
use crate::compute::PassReport;
use crate::compute::gpu::{Access, Array, Bound, On, Session, Word, constant, each, given, pure};
use crate::compute::random::{Key, TracedDraws};
use crate::geometry::grid::Lattice;

/// A thread takes about this many gates, in up to 8 rows. Rows side by side share what they read.
const GATES: usize = 400;

pub(in crate::agents::cells) fn compile<C: Cell, K: CellKernel<C>>(
    stencil: &Stencil,
    given: &Given<'_, K::Parameters, Record<C>>,
    now: Now,
) -> Option<Circuit> {
    Circuit::new(&survey::<C, K>(stencil, given, now)?, stencil, C::Kind::STATES)
}

impl Planes {
    fn place(&self, y: Word, plane: usize, word: Word) -> Word {
        y * constant((self.depth * self.run()) as u32) + constant((plane * self.run()) as u32) + word
    }

    /// The bits of a word that are cells.
    fn cells_of(&self, word: Word) -> Word {
        word.equals(constant(self.run() as u32 - 1)).select(constant(self.tail()), constant(u32::MAX))
    }

    pub(in crate::agents::cells) fn get_traced(&self, words: Bound, cell: On<IVec2>) -> Word {
        let (x, y) = (cell.x.cast::<u32>(), cell.y.cast());
        let bit =
            |plane| (words.get(self.place(y, plane, x.shr_all(5))).shift_right(x) & constant(1)).shl_all(plane as u32);
        (1..self.depth).map(bit).fold(bit(0), |state, bit| state | bit)
    }

    /// Writes a cell's state in a shader, by atomic additions. The words must start as zeros.
    pub(in crate::agents::cells) fn put_traced(&self, words: Bound, cell: On<IVec2>, state: Word) {
        let (x, y) = (cell.x.cast::<u32>(), cell.y.cast::<u32>());
        for plane in 0..self.depth {
            let is_set = !(state & constant(1 << plane)).equals(constant(0));
            words.add(is_set, self.place(y, plane, x.shr_all(5)), constant(1_u32).shift_left(x));
        }
    }

    /// Does [`count`](Self::count) on the GPU, if the words are only there. Only one sum for each thread is copied
    /// back.
    pub(super) fn count_away(&self, state: u8) -> Option<usize> {
        let (gpu, array) = self.words.only_away()?;
        let all = (array.len() / self.depth) as u32;
        let share = all.div_ceil(1024).min(4096);
        let threads = all.div_ceil(share);
        let sums = gpu.scratch("counts", threads as usize, threads as usize);
        gpu.launch("count", threads as usize, |thread| {
            let (words, run, mut sum) =
                (Bound::new("cells", array, Access::Read), constant(self.run() as u32), constant(0));
            each(
                constant(0)..(constant(all + threads - 1) - thread).quotient(constant(threads), constant(true)),
                |k| {
                    let at = thread + k * constant(threads);
                    let y = at.quotient(run, constant(true));
                    let same =
                        |plane| words.get(self.place(y, plane, at - y * run)) ^ given("wanted", !spread(state, plane));
                    let same = (0..self.depth).map(same).fold(self.cells_of(at - y * run), |a, b| a & b);
                    sum = sum + pure("countOneBits($0)", &[same.arg]);
                },
            );
            Bound::new("counts", &sums, Access::Write).set(constant(true), thread, sum);
        });
        Some(gpu.download(&sums)?.into_iter().map(|sum| sum as usize).sum())
    }
}

/// Traces a circuit for one thread of a shader.
struct CircuitTracer<'a> {
    circuit: &'a Circuit,
    lattice: &'a Lattice,
    planes: &'a Planes,
    outside: u8,
    key: Key,
    cells: Bound,
    /// The thread's word in a row, and its first row.
    at: [Word; 2],
    /// The wires, and in `sources` the planes, that have been traced, keyed by their offset from `at` in words and
    /// rows.
    wires: FxHashMap<(Wire, IVec2), Word>,
    sources: FxHashMap<(usize, IVec2), Word>,
}

impl CircuitTracer<'_> {
    /// 32 cells of a plane. A row of a torus goes on from its start, wherever in a word it ends.
    fn source(&self, plane: usize, offset: IVec2) -> Word {
        let (planes, size, always) = (self.planes, self.lattice.size(), constant(true));
        let [word, y] = [0, 1].map(|axis| self.at[axis].cast::<i32>() + constant(offset[axis]));
        let (run, height) = (constant(planes.run() as i32), constant(size.y));
        if !self.lattice.is_torus() {
            let is_inside = word.cast::<u32>().below(run.cast()) & y.cast::<u32>().below(height.cast());
            let inside = is_inside.select(planes.cells_of(word.cast()), constant(0));
            if plane == planes.depth {
                return inside;
            }
            let bits = self.cells.get(is_inside.select(planes.place(y.cast(), plane, word.cast()), constant(0)));
            return bits & inside | (inside ^ constant(u32::MAX)) & constant(spread(self.outside, plane));
        }
        let wrap = |at: On<i32>, size: On<i32>, is_near: bool| {
            if is_near { at } else { at.remainder(size, always) }.wrap_once(size).cast::<u32>()
        };
        let y = wrap(y, height, offset.y.abs() <= size.y);
        let get = |word| self.cells.get(planes.place(y, plane, word));
        if size.x % 32 == 0 {
            return get(if offset.x == 0 { self.at[0] } else { wrap(word, run, 32 * offset.x.abs() <= size.x) });
        }
        let (width, mut x) = (constant(size.x as u32), wrap(word * constant(32), constant(size.x), false));
        let (mut bits, mut filled) = (constant(0), constant(0));
        always.repeat(|_| {
            let taken = (constant(32) - (x & constant(31))).min(width - x);
            bits = bits | get(x.shr_all(5)).shift_right(x).shift_left(filled);
            (filled, x) = (filled + taken, (x + taken).equals(width).select(constant(0), x + taken));
            filled.below(constant(32))
        });
        bits
    }

    fn wire(&mut self, wire: Wire, offset: IVec2) -> Word {
        if let Some(&known) = self.wires.get(&(wire, offset)) {
            return known;
        }
        let circuit = self.circuit;
        let mut three = |wires: [Wire; 3], text| pure(text, &wires.map(|wire| self.wire(wire, offset).arg));
        let value = match circuit.gates[wire] {
            Gate::Constant(is_set) => constant(spread(is_set.into(), 0)),
            Gate::Parity(wires) => three(wires, "($0 ^ $1 ^ $2)"),
            Gate::Majority(wires) => three(wires, "(($0 & $1) | (($0 ^ $1) & $2))"),
            Gate::Select(wires) => three(wires, "(($0 & $1) | (~$0 & $2))"),
            Gate::Source { plane, dy } => {
                let key = (plane, offset + IVec2::new(0, dy));
                let value = self.sources.get(&key).copied().unwrap_or_else(|| self.source(plane, key.1));
                *self.sources.entry(key).or_insert(value)
            }
            Gate::Shift(input, dx) => {
                let (low, by) = (offset + IVec2::new(dx.div_euclid(32), 0), dx.rem_euclid(32) as u32);
                let first = self.wire(input, low);
                if by == 0 { first } else { first.shr_all(by) | self.wire(input, low + IVec2::X).shl_all(32 - by) }
            }
            Gate::Flip(number, ref classes) => {
                let cells = self.planes.cells_of(self.at[0]);
                let classes: Vec<_> =
                    classes.iter().map(|(wire, digits)| (self.wire(*wire, offset) & cells, digits)).collect();
                TracedDraws::new(self.key, [self.at[0], self.at[1] + constant(offset.y as u32)], true)
                    .flip_words(number, &classes)
            }
        };
        *self.wires.entry((wire, offset)).or_insert(value)
    }
}

impl Circuit {
    /// Queues the circuit's pass. The grid is given as its geometry, its planes and the state beyond its walls.
    pub(in crate::agents::cells) fn launch(
        &self,
        gpu: &Arc<Session>,
        pass: PassReport,
        (lattice, planes, outside): (&Lattice, &Planes, u8),
        [now, next]: [&Array; 2],
        key: Key,
    ) -> bool {
        let (height, run) = (lattice.size().y as u32, planes.run() as u32);
        let draws = self.gates.iter().any(|gate| matches!(gate, Gate::Flip(..)));
        let rows = if draws { 1 } else { (GATES / self.gates.len()).clamp(1, 8).min(height as usize) as u32 };
        gpu.pass(pass, run as usize * height.div_ceil(rows) as usize, |thread| {
            let band = thread.quotient(constant(run), constant(true));
            // The last band overlaps the one before, and writes only the rows that are its own.
            let (own, word) = (band * constant(rows), thread - band * constant(run));
            let (at, cells) = ([word, own.min(constant(height - rows))], Bound::new("cells", now, Access::Read));
            let (wires, sources) = Default::default();
            let mut walk = CircuitTracer { circuit: self, lattice, planes, outside, key, cells, at, wires, sources };
            for (row, (plane, &output)) in
                (0..rows).flat_map(|row| self.outputs.iter().enumerate().map(move |it| (row, it)))
            {
                let (y, bits) = (at[1] + constant(row), walk.wire(output, IVec2::new(0, row as i32)));
                let is_own = constant(height % rows == 0) | own.at_most(y);
                Bound::new("next", next, Access::Write).set(
                    is_own,
                    planes.place(y, plane, word),
                    bits & planes.cells_of(word),
                );
            }
        })
    }
}
