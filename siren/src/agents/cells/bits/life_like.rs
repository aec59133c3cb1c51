//! Two-state rules that depend only on a cell and on how many of its eight neighbours are alive.
//!
//! Their circuits are so small that moving wires through memory would take most of the time. So these
//! run as one loop, which sums each row across and then three such sums down.

use glam::IVec2;

use super::engine::Rows;
use super::survey::{Question, Tree};
use crate::agents::cells::stencil::Stencil;
use crate::compute::{Cpu, Varying, splat};

/// A count of live cells in the 3 × 3 block at which a cell can be alive next. Each bit is a word of all 0s or all 1s.
#[derive(Clone, Copy, Default)]
struct Term {
    /// The complement of each bit of the count.
    total: [u32; 4],
    /// Whether a dead cell is born at this count, and whether the outcome differs for a live cell.
    born: u32,
    differs: u32,
}

pub(in crate::agents::cells) struct LifeLike {
    terms: Vec<Term>,
    /// Bit `2 * total + own` is the next state.
    table: u32,
}

impl LifeLike {
    /// Recognises a Life-like rule in a decision tree, or returns `None`.
    pub(super) fn new(root: &Tree, stencil: &Stencil, states: usize) -> Option<Self> {
        let torus = stencil.lattice.is_torus();
        if states != 2 || stencil.rows != [-1, 0, 1].map(|dy| (dy, -1..2)) {
            return None;
        }
        let next = |own: usize, total: usize| {
            let (mut tree, alive) = (root, total.saturating_sub(own).min(8));
            loop {
                tree = match tree {
                    Tree::Becomes(state) => return Some(u32::from(*state).wrapping_neg()),
                    Tree::Asks(Question::State(IVec2::ZERO), branches) => &branches[own],
                    Tree::Asks(Question::Count(1), branches) => &branches[alive],
                    Tree::Asks(Question::Count(0), branches) if torus => &branches[8 - alive],
                    Tree::Asks(..) => return None,
                }
            }
        };
        let term = |total: usize| {
            let (born, survives) = (next(0, total)?, next(1, total)?);
            Some(Term {
                total: [0, 1, 2, 3].map(|bit| (total as u32 >> bit & 1).wrapping_sub(1)),
                born,
                differs: born ^ survives,
            })
        };
        let terms: Vec<_> = (0..=9).map(term).collect::<Option<_>>()?;
        let table = terms.iter().rfold(0, |table, term| table << 2 | (term.born ^ term.differs) & 2 | term.born & 1);
        Some(Self { terms: terms.into_iter().filter(|term| term.born | term.differs != 0).collect(), table })
    }

    #[inline(always)]
    pub(super) fn step<B: Cpu>(&self, b: B, job: Rows<'_>) {
        match self.terms.len() {
            0..=2 => self.step_with::<B, 2>(b, job),
            3..=5 => self.step_with::<B, 5>(b, job),
            _ => self.step_with::<B, 10>(b, job),
        }
    }

    /// Steps a job's rows, reading and writing them where they are stored. The loop therefore mistakes the ends of
    /// other rows for neighbours of the first and last columns, so those two columns are then redone cell by cell.
    #[inline(always)]
    fn step_with<B: Cpu, const TERMS: usize>(&self, b: B, job: Rows<'_>) {
        let (now, lattice, mut next) = (job.tile.now, job.tile.stencil.lattice, job.next);
        let (run, len, last) = (now.run(), now.run().next_multiple_of(B::WIDTH), now.width - 1);
        let terms: [Term; TERMS] = std::array::from_fn(|k| self.terms.get(k).copied().unwrap_or_default());
        let (mut spare, mut sums) = ([(); 2].map(|()| vec![0; len + 2]), vec![[splat(b, 0_u32); 5]; len / B::WIDTH]);
        // For the first and last columns, the three cells across in each of the last three rows.
        let mut ends = [0_u32; 2];
        // Each iteration sums the row after the one that it steps. The first two iterations only fill `sums`.
        for y in job.rows.start as i32 - 2..job.rows.end as i32 {
            let [spare_in, spare_out] = &mut spare;
            let after = lattice.locate(IVec2::new(0, y + 1)).map(|cell| cell.y as usize);
            let words = match after.and_then(|y| now.words.get((y * run).checked_sub(1)?..)?.get(..len + 2)) {
                Some(words) => words,
                None => {
                    spare_in.fill(0);
                    after.into_iter().for_each(|y| spare_in[1..=run].copy_from_slice(now.row(y, 0)));
                    spare_in
                }
            };
            // What is written past the end of the row is overwritten by the next row.
            let direct = y >= job.rows.start as i32 && next.len() >= len;
            let out = if direct { &mut next[..len] } else { &mut spare_out[..len] };
            let packs = |skip: usize| words[skip..][..len].chunks_exact(B::WIDTH);
            for ((((left, middle), right), sums), out) in
                packs(0).zip(packs(1)).zip(packs(2)).zip(&mut sums).zip(out.chunks_exact_mut(B::WIDTH))
            {
                let (left, middle, right) = (Varying::load(b, left), Varying::load(b, middle), Varying::load(b, right));
                let (ones, twos) =
                    add(middle.shl_all(1) | left.shr_all(31), middle, middle.shr_all(1) | right.shl_all(31));
                let [ones_before, twos_before, ones_here, twos_here, own] = *sums;
                *sums = [ones_here, twos_here, ones, twos, middle];
                let ((ones, carry), (twos, fours)) =
                    (add(ones_before, ones_here, ones), add(twos_before, twos_here, twos));
                let (total, mut alive) =
                    ([ones, twos ^ carry, fours ^ (twos & carry), fours & twos & carry], splat(b, 0));
                for term in &terms {
                    let mut wanted = splat(b, term.born) ^ own & splat(b, term.differs);
                    for (&bit, flip) in total.iter().zip(term.total) {
                        wanted = wanted & (bit ^ splat(b, flip));
                    }
                    alive = alive | wanted;
                }
                alive.store(out);
            }

            let (cell, wraps) = (|x: usize| words[1 + x / 32] >> (x % 32) & 1, u32::from(lattice.is_torus()));
            let across = [
                cell(last) & wraps | cell(0) << 1 | cell(1) << 2,
                cell(last - 1) | cell(last) << 1 | (cell(0) & wraps) << 2,
            ];
            ends = [0, 1].map(|end| (ends[end] << 3 | across[end]) & 0o777);
            if y >= job.rows.start as i32 {
                let row = next.split_off_mut(..run).expect("there is a run for each row");
                if !direct {
                    row.copy_from_slice(&spare_out[..run]);
                }
                for (x, block) in [0, last].into_iter().zip(ends) {
                    let alive = self.table >> (2 * block.count_ones() + (block >> 4 & 1)) & 1;
                    row[x / 32] = row[x / 32] & !(1 << (x % 32)) | alive << (x % 32);
                }
                row[run - 1] &= now.tail();
            }
        }
    }
}

inline! {
    /// A full adder: the sum and the carry.
    fn add<B: Cpu>(a: Varying<B, u32>, b: Varying<B, u32>, c: Varying<B, u32>) -> (Varying<B, u32>, Varying<B, u32>) {
        (a ^ b ^ c, a & b | c & (a ^ b))
    }
}
