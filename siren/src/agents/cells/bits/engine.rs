//! Running a rule over a grid of bits.
//!
//! A job copies a few rows at a time into a tile, with a margin, and treats each plane of that as one
//! flat array: a row away is then a fixed distance.

use std::ops::Range;

use glam::IVec2;

use super::Program;
use super::planes::{Planes, spread};
use crate::agents::cells::stencil::Stencil;
use crate::agents::context::PassSettings;
use crate::compute::random::Key;
use crate::compute::{Cpu, Job, Scalar, parallel};

/// Loops go over whole blocks of this many words, which is a cache line and the widest register.
pub(super) const BLOCK: usize = 16;
/// About how many words a plane of a tile has.
const TILE: usize = 4096;

impl Program {
    pub(in crate::agents::cells) fn run(
        &self,
        stencil: &Stencil,
        now: &Planes,
        next: &mut Planes,
        outside: u8,
        key: Key,
        engine: PassSettings,
    ) {
        let (height, row) = (stencil.lattice.size().y as usize, now.depth * now.run());
        let share = height.div_ceil(4 * parallel::threads());
        let rows = if engine.tiny_chunks { 1 } else { share.max((2 * TILE).div_ceil(now.run())) };
        let job = |(k, next): (usize, &mut [u32])| {
            let rows = k * rows..k * rows + next.len() / row;
            engine.simd.run(Rows {
                program: self,
                tile: Tile::new(stencil, now, outside, rows.len()),
                key,
                rows,
                next,
            });
        };
        parallel::for_each(next.words.chunks_mut(rows * row).enumerate(), job);
    }
}

/// The shape of a job's tile. The tile's words are at the start of the job's memory.
pub(super) struct Tile<'a> {
    pub(super) stencil: &'a Stencil,
    pub(super) now: &'a Planes,
    outside: u8,
    /// The words of margin on each side of a row, and the length of a row with both margins.
    pub(super) halo: usize,
    pub(super) stride: usize,
    /// How many rows the tile has inside its margin.
    pub(super) rows: usize,
}

impl<'a> Tile<'a> {
    fn new(stencil: &'a Stencil, now: &'a Planes, outside: u8, most_rows: usize) -> Self {
        let halo = stencil.margin.x as usize / 32 + 1;
        let stride = now.run() + 2 * halo;
        Self {
            stencil,
            now,
            outside,
            halo,
            stride,
            rows: (TILE / stride).max(4 * stencil.margin.y as usize).clamp(1, most_rows),
        }
    }

    /// Where a plane's first row inside the margin starts, with its halo. A loop may read a little past a plane.
    #[inline]
    pub(super) fn start(&self, plane: usize) -> usize {
        let margin = self.stencil.margin.y as usize;
        plane * (self.rows + 2 * margin) * self.stride + self.halo + margin * self.stride
    }

    fn planes(&self) -> usize {
        self.now.depth + usize::from(!self.stencil.lattice.is_torus())
    }

    pub(super) fn len(&self) -> usize {
        self.start(self.planes()) + 2 * BLOCK
    }

    /// Copies `rows` of the grid into the tile. The margin is wrapped on a torus, and otherwise filled with the outside
    /// state.
    #[inline(always)]
    pub(super) fn load(&self, memory: &mut [u32], rows: Range<usize>) {
        let (now, lattice, margin, halo) = (self.now, self.stencil.lattice, self.stencil.margin, self.halo);
        for plane in 0..self.planes() {
            let beyond = if plane < now.depth { spread(self.outside, plane) } else { 0 };
            let padded = memory[self.start(plane) - margin.y as usize * self.stride..].chunks_exact_mut(self.stride);
            for (y, padded) in (rows.start as i32 - margin.y..rows.end as i32 + margin.y).zip(padded) {
                let Some(IVec2 { y, .. }) = lattice.locate(IVec2::new(0, y)) else {
                    padded.fill(beyond);
                    continue;
                };
                let (left, rest) = padded.split_at_mut(halo);
                let (row, right) = rest.split_at_mut(now.run());
                if plane < now.depth {
                    row.copy_from_slice(now.row(y as usize, plane))
                } else {
                    row.fill(u32::MAX)
                }
                // On a torus, spare bits copy a real cell, so that they bring in no state that is absent.
                let spare = if lattice.is_torus() { spread(now.row(y as usize, plane)[0] as u8, 0) } else { beyond };
                let last = if plane < now.depth { now.row(y as usize, plane)[now.run() - 1] } else { u32::MAX };
                row[now.run() - 1] = last & now.tail() | spare & !now.tail();
                // Most margins are one word, which is not worth a call to fill.
                (left[0], right[0]) = (spare, spare);
                if halo > 1 {
                    left.fill(spare);
                    right.fill(spare);
                }
                if !lattice.is_torus() {
                    continue;
                }
                let (source, start) = (now.row(y as usize, plane), 32 * halo);
                for k in 0..margin.x as usize {
                    for (from, to) in [(k, start + now.width + k), (now.width - 1 - k, start - 1 - k)] {
                        padded[to / 32] ^=
                            ((source[from / 32] >> (from % 32) ^ padded[to / 32] >> (to % 32)) & 1) << (to % 32);
                    }
                }
            }
        }
    }
}

/// One job's share of a pass.
pub(super) struct Rows<'a> {
    program: &'a Program,
    pub(super) tile: Tile<'a>,
    pub(super) key: Key,
    pub(super) rows: Range<usize>,
    pub(super) next: &'a mut [u32],
}

impl Rows<'_> {
    /// Writes the next plane of the next output row, from the start of `words`.
    #[inline(always)]
    pub(super) fn emit(&mut self, words: &[u32]) {
        let now = self.tile.now;
        let run = self.next.split_off_mut(..now.run()).expect("there is a run for each row and plane");
        run.copy_from_slice(&words[..now.run()]);
        run[now.run() - 1] = words[now.run() - 1] & now.tail();
    }
}

impl Job for Rows<'_> {
    type Output = ();

    fn scalar(self) {
        self.packed(Scalar);
    }

    #[inline(always)]
    fn packed<B: Cpu>(self, b: B) {
        match self.program {
            Program::Circuit(circuit) => b.call(
                #[inline(always)]
                || circuit.step(b, self),
            ),
            Program::LifeLike(rule) => b.call(
                #[inline(always)]
                || rule.step(b, self),
            ),
        }
    }
}
