//! Running a circuit over a grid.
//!
//! A job copies a few rows at a time into a tile, with a margin, and treats each plane of that as one
//! flat array: a row away is then a fixed distance. Each gate is one loop over a stretch of it that is
//! short enough for all wires to stay in the fastest cache.

use std::ops::Range;

use rayon::prelude::*;

use super::circuit::{Circuit, Gate, Wire};
use super::planes::{Planes, spread};
use crate::cells::stencil::Stencil;
use crate::compute::{Cpu, Job, Scalar, Varying, splat};
use crate::context::Engine;
use crate::random::{Key, flip_words};

/// Loops go over whole blocks of this many words, which is a cache line and the widest register.
const BLOCK: usize = 16;
/// About how many words a gate takes at once, and how many a tile and the smallest job have.
const STRETCH: usize = 512;
const TILE: usize = 8192;

/// A circuit without the gates that it does not need, and with somewhere to keep each wire.
pub(in crate::cells) struct Program {
    circuit: Circuit,
    steps: Vec<Wire>,
    /// By wire. A source stays in the tile, and has none.
    registers: Vec<usize>,
    register_count: usize,
}

impl Program {
    /// `None` if it would be slower than a pass over bytes.
    pub(super) fn new(circuit: Circuit) -> Option<Self> {
        let mut last_use = vec![None; circuit.gates.len()];
        circuit.outputs.iter().for_each(|&wire| last_use[wire] = Some(usize::MAX));
        for (wire, gate) in circuit.gates.iter().enumerate().rev() {
            if last_use[wire].is_some() {
                gate.inputs().into_iter().for_each(|input| _ = last_use[input].get_or_insert(wire));
            }
        }
        // The two constants keep the first two registers.
        let (mut steps, mut registers, mut free, mut register_count) = (vec![], vec![0, 1], vec![], 2);
        registers.resize(circuit.gates.len(), 0);
        for (wire, gate) in circuit.gates.iter().enumerate().skip(2) {
            if last_use[wire].is_some() && !matches!(gate, Gate::Source { .. }) {
                steps.push(wire);
                registers[wire] = free.pop().unwrap_or(register_count);
                register_count = register_count.max(registers[wire] + 1);
                let done =
                    |&input: &Wire| registers[input] > 1 && last_use[input].take_if(|&mut last| last == wire).is_some();
                free.extend(gate.inputs().into_iter().filter(done).map(|input| registers[input]));
            }
        }
        (steps.len() <= 4000).then_some(Self { circuit, steps, registers, register_count })
    }

    pub(in crate::cells) fn run(
        &self,
        stencil: &Stencil,
        now: &Planes,
        next: &mut Planes,
        outside: u8,
        key: Key,
        engine: Engine,
    ) {
        let (height, row) = (stencil.lattice.size().y as usize, now.depth * now.run());
        let share = height.div_ceil(4 * rayon::current_num_threads());
        let rows = if engine.finely_cut { 1 } else { share.max(TILE.div_ceil(now.run())) };
        let job = |(k, next): (usize, &mut [u32])| {
            engine.simd.run(Rows { program: self, stencil, now, outside, key, first: k * rows, next });
        };
        if rows >= height {
            job((0, &mut next.words))
        } else {
            next.words.par_chunks_mut(rows * row).enumerate().for_each(job)
        }
    }
}

struct Rows<'a> {
    program: &'a Program,
    stencil: &'a Stencil,
    now: &'a Planes,
    outside: u8,
    key: Key,
    first: usize,
    next: &'a mut [u32],
}

/// Words that start on a cache line, with room on both sides for a shift to read.
#[derive(Default)]
struct Register {
    words: Vec<u32>,
    start: usize,
}

impl Register {
    fn new(len: usize, halo: usize, fill: u32) -> Self {
        let words = vec![fill; len + 2 * (halo + BLOCK)];
        Self { start: halo + words[halo..].as_ptr().align_offset(4 * BLOCK).min(BLOCK), words }
    }
}

/// One job's memory.
struct Bench {
    /// The words of margin on each side of a row, and the length of a row with those.
    halo: usize,
    stride: usize,
    tile: Vec<Register>,
    registers: Vec<Register>,
    /// For each word of a stretch, its place in its row and its row in the stretch.
    places: [Vec<u32>; 2],
}

impl Bench {
    /// Some words of a wire, from `skip` words on. `at` is where the stretch starts in the tile.
    #[inline(always)]
    fn read(&self, program: &Program, wire: Wire, at: usize, skip: isize, len: usize) -> &[u32] {
        let (register, skip) = match program.circuit.gates[wire] {
            Gate::Source { plane, dy } => (&self.tile[plane], skip + at as isize + dy as isize * self.stride as isize),
            _ => (&self.registers[program.registers[wire]], skip),
        };
        &register.words[register.start.wrapping_add_signed(skip)..][..len]
    }
}

inline! {
    fn combine(out: &mut [u32], [a, b, c]: [&[u32]; 3], op: impl Fn(u32, u32, u32) -> u32) {
        let (out, a, b, c) = (out.as_chunks_mut::<BLOCK>().0, a.as_chunks::<BLOCK>().0, b.as_chunks::<BLOCK>().0, c.as_chunks::<BLOCK>().0);
        for (((out, a), b), c) in out.iter_mut().zip(a).zip(b).zip(c) {
            // Computed apart from where it is stored, so that the compiler need not fear an overlap.
            let mut block = [0; BLOCK];
            for i in 0..BLOCK {
                block[i] = op(a[i], b[i], c[i]);
            }
            *out = block;
        }
    }
}

impl Rows<'_> {
    /// Copies rows into the tile. The margin is wrapped, or filled with what is outside.
    #[inline(always)]
    fn load(&self, bench: &mut Bench, rows: Range<usize>) {
        let (now, lattice, margin, halo) = (self.now, self.stencil.lattice, self.stencil.margin, bench.halo);
        for (plane, tile) in bench.tile.iter_mut().enumerate() {
            let beyond = if plane < now.depth { spread(self.outside, plane) } else { 0 };
            let padded = tile.words[tile.start..].chunks_exact_mut(bench.stride);
            for (y, padded) in (rows.start as i32 - margin.y..rows.end as i32 + margin.y).zip(padded) {
                let Some(y) = lattice.locate(glam::IVec2::new(0, y)).map(|cell| cell.y as usize) else {
                    padded.fill(beyond);
                    continue;
                };
                let (left, rest) = padded.split_at_mut(halo);
                let (row, right) = rest.split_at_mut(now.run());
                if plane < now.depth {
                    row.copy_from_slice(now.row(y, plane))
                } else {
                    row.fill(u32::MAX)
                }
                row[now.run() - 1] = row[now.run() - 1] & now.tail() | beyond & !now.tail();
                left.iter_mut().chain(right).for_each(|word| *word = beyond);
                for k in 0..if lattice.is_torus() { margin.x as usize } else { 0 } {
                    let start = 32 * halo;
                    for (from, to) in [(start + k, start + now.width + k), (start + now.width - 1 - k, start - 1 - k)] {
                        padded[to / 32] ^=
                            ((padded[from / 32] >> (from % 32) ^ padded[to / 32] >> (to % 32)) & 1) << (to % 32);
                    }
                }
            }
        }
    }

    /// Runs every gate on `len` words, which start at `at` in the tile and at row `y` of the grid.
    #[inline(always)]
    fn evaluate<B: Cpu>(&self, b: B, bench: &mut Bench, at: usize, y: usize, len: usize) {
        let program = self.program;
        for &wire in &program.steps {
            let mut register = std::mem::take(&mut bench.registers[program.registers[wire]]);
            let (out, read) =
                (&mut register.words[register.start..][..len], |wire| bench.read(program, wire, at, 0, len));
            match program.circuit.gates[wire] {
                Gate::Parity([a, b, c]) => combine(out, [read(a), read(b), read(c)], |a, b, c| a ^ b ^ c),
                Gate::Majority([a, b, c]) => combine(out, [read(a), read(b), read(c)], |a, b, c| a & b | c & (a | b)),
                Gate::Select([a, b, c]) => combine(out, [read(a), read(b), read(c)], |a, b, c| a & b | !a & c),
                Gate::Shift(input, dx) => {
                    let (skip, by) = (dx.div_euclid(32) as isize, dx.rem_euclid(32) as u32);
                    let (low, high) =
                        (bench.read(program, input, at, skip, len), bench.read(program, input, at, skip + 1, len));
                    if by == 0 {
                        out.copy_from_slice(low)
                    } else {
                        combine(out, [low, high, low], |low, high, _| low >> by | high << (32 - by))
                    }
                }
                Gate::Flip(number, ref classes) => {
                    let classes = classes.iter().map(|&(cells, digits)| (read(cells), digits));
                    let classes: Vec<_> =
                        classes.filter(|(cells, _)| cells.iter().fold(0, |any, word| any | word) != 0).collect();
                    let mut packs = Vec::with_capacity(classes.len());
                    for start in (0..len).step_by(B::WIDTH) {
                        packs.clear();
                        for &(cells, digits) in &classes {
                            packs.push((Varying::load(b, &cells[start..]), digits));
                        }
                        let (word, row) =
                            (Varying::load(b, &bench.places[0][start..]), Varying::load(b, &bench.places[1][start..]));
                        flip_words(self.key, [word, row + splat(b, y as u32)], number, &packs).store(&mut out[start..]);
                    }
                }
                Gate::Constant(_) | Gate::Source { .. } => {}
            }
            bench.registers[program.registers[wire]] = register;
        }
    }
}

impl Job for Rows<'_> {
    type Output = ();

    fn scalar(self) {
        self.packed(Scalar);
    }

    #[inline(always)]
    fn packed<B: Cpu>(mut self, b: B) {
        let (now, margin, mut next) = (self.now, self.stencil.margin, std::mem::take(&mut self.next));
        let (end, halo) = (self.first + next.len() / (now.depth * now.run()), margin.x as usize / 32 + 1);
        let stride = now.run() + 2 * halo;
        let stretch_rows = STRETCH.div_ceil(stride).min(end - self.first);
        let tile_rows =
            (TILE / stride).max(2 * margin.y as usize).clamp(1, end - self.first).next_multiple_of(stretch_rows);
        let len = (stretch_rows * stride).next_multiple_of(BLOCK);
        let planes = 0..now.depth + usize::from(!self.stencil.lattice.is_torus());
        let place = |of: &dyn Fn(usize) -> usize| (0..len).map(|i| of(i) as u32).collect();
        let flips = self.program.circuit.gates.iter().any(|gate| matches!(gate, Gate::Flip(..)));
        let mut bench = Bench {
            halo,
            stride,
            tile: planes
                .map(|_| Register::new((tile_rows + 2 * margin.y as usize) * stride + BLOCK, halo, 0))
                .collect(),
            registers: (0..self.program.register_count)
                .map(|k| Register::new(len, halo, if k == 1 { u32::MAX } else { 0 }))
                .collect(),
            places: if flips {
                [place(&|i| (i % stride).wrapping_sub(halo)), place(&|i| i / stride)]
            } else {
                Default::default()
            },
        };
        for top in (self.first..end).step_by(tile_rows) {
            let bottom = end.min(top + tile_rows);
            self.load(&mut bench, top..bottom);
            for y in (top..bottom).step_by(stretch_rows) {
                let (at, rows) = ((y - top + margin.y as usize) * stride, stretch_rows.min(bottom - y));
                self.evaluate(b, &mut bench, at, y, (rows * stride).next_multiple_of(BLOCK));
                for row in 0..rows {
                    for &wire in &self.program.circuit.outputs {
                        let run = next.split_off_mut(..now.run()).expect("there is a run for each row and plane");
                        run.copy_from_slice(bench.read(
                            self.program,
                            wire,
                            at,
                            (row * stride + halo) as isize,
                            now.run(),
                        ));
                        run[now.run() - 1] &= now.tail();
                    }
                }
            }
        }
    }
}
