//! A cell grid's passes on the GPU, a thread to a cell. A rule that is a circuit goes to `bits` instead.

use std::sync::Arc;

use glam::IVec2;

use super::cell::{Cell, Kind, Record, Twin};
use super::grid::Cells;
use super::stencil::Stencil;
use super::{AroundPack, CellGrid, CellKernel, bits};
use crate::agents::context::Now;
use crate::agents::gpu::{Thread, decode_lanes, encode_lanes};
use crate::agents::{Agent, Given, Lent, Parameter};
use crate::compute::PassReport;
use crate::compute::gpu::{Access, Array, Bound, On, Session, Wgsl, Word, constant, each, refuse, session, skip_if};
use crate::compute::random::{Key, TracedDraws};

/// The loop over more neighbours than this is not unrolled.
const MOST_UNROLLED: u32 = 24;

struct Window<'a, C: Cell> {
    grid: &'a CellGrid<C>,
    stencil: &'a Stencil,
    cells: Bound,
    cell: On<IVec2>,
}

impl<C: Cell> Copy for Window<'_, C> {}

impl<C: Cell> Clone for Window<'_, C> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<C: Cell> Window<'_, C> {
    /// The words of the cell at an offset, and whether that cell is inside the grid.
    fn read(self, offset: On<IVec2>, is_near: bool) -> (Vec<Word>, On<bool>) {
        let (cell, inside) = self.grid.locate_traced(self.cell + offset, is_near);
        if CellGrid::<C>::BITS {
            return (vec![self.grid.now.planes.get_traced(self.cells, cell)], inside);
        }
        (self.cells.record(self.grid.number_traced(cell), Record::<C>::WORDS).collect(), inside)
    }

    fn tally(self, live: On<bool>, test: impl Fn(Twin<Wgsl, C>) -> On<bool>) -> Word {
        let mut count = constant(0);
        self.scan(live, |live, other| count = count + (live & test(other)).select(constant(1), constant(0)));
        count
    }
}

impl<C: Cell> AroundPack<Wgsl, C> for Window<'_, C> {
    fn count(self, live: On<bool>, value: Twin<Wgsl, C>) -> Word {
        self.tally(live, |other| C::Kind::same(live, other, value))
    }

    fn degree(self, live: On<bool>) -> Word {
        self.tally(live, |_| live)
    }

    fn at(self, live: On<bool>, dx: On<i32>, dy: On<i32>) -> Twin<Wgsl, C> {
        let (radius, offset) = (self.stencil.radius, On::<IVec2>::new(dx, dy));
        let is_far = |along: On<i32>| constant(radius).below(along.abs().cast());
        (live & (is_far(dx) | is_far(dy)))
            .fault(format_args!("`at` is beyond the radius of this pass, which is {radius}"));
        let (words, inside) = self.read(offset, radius <= self.stencil.margin.min_element() as u32);
        let outside = encode_lanes::<Record<C>>(&self.grid.outside, 1).into_iter().map(constant);
        Record::<C>::from_words(
            Wgsl,
            &mut words.into_iter().zip(outside).map(|(word, outside)| inside.select(word, outside)),
        )
    }

    fn cell(self, _: On<bool>) -> On<IVec2> {
        self.cell
    }

    fn scan(self, live: On<bool>, mut body: impl FnMut(On<bool>, Twin<Wgsl, C>)) {
        let mut visit = |offset| {
            let (words, inside) = self.read(offset, true);
            body(live & inside, Record::<C>::from_words(Wgsl, &mut words.into_iter()));
        };
        let rows = &self.stencil.rows;
        if self.stencil.size <= MOST_UNROLLED {
            let offsets = rows.iter().flat_map(|(dy, columns)| columns.clone().map(|dx| IVec2::new(dx, *dy)));
            return offsets.filter(|&offset| offset != IVec2::ZERO).map(constant).for_each(visit);
        }
        let table = rows.iter().flat_map(|(dy, columns)| [*dy as u32, columns.start as u32, columns.len() as u32]);
        let table = Bound::new("stencil", &session().table(table.collect()), Access::Read);
        each(constant(0)..live.select(constant(rows.len() as u32), constant(0)), |row| {
            let [dy, first, len] = *table.item::<[u32; 3]>(row);
            each(constant(0)..len, |k| {
                skip_if(((first + k) | dy).equals(constant(0)));
                visit(On::<IVec2>::new((first + k).cast(), dy.cast()));
            });
        });
    }
}

impl<C: Cell> Cells<C> {
    fn lend(&self, gpu: &Arc<Session>, len: usize) -> Array {
        match CellGrid::<C>::BITS {
            true => self.planes.words.lend(gpu, Vec::clone),
            false => self.lanes.lend(gpu, |lanes| encode_lanes::<Record<C>>(lanes, len)),
        }
    }

    fn lend_mut(&mut self, gpu: &Arc<Session>, len: usize) -> Array {
        match CellGrid::<C>::BITS {
            true => self.planes.words.lend_mut(gpu, Vec::clone, |_, words| words),
            false => self.lanes.lend_mut(gpu, |lanes| encode_lanes::<Record<C>>(lanes, len), decode_lanes::<Record<C>>),
        }
    }
}

impl<C: Cell> CellGrid<C> {
    /// Queues a kernel's pass on the GPU, or returns `None` if it must run on the CPU.
    pub(super) fn offload<K: CellKernel<C>>(
        &mut self,
        gpu: &Arc<Session>,
        stencil: &Stencil,
        given: &Given<'_, K::Parameters, Record<C>>,
        time: Now,
        key: Key,
    ) -> Option<<K::Parameters as Lent<Record<C>>>::PendingDeposits> {
        let (pass, pending, count) = (PassReport::new(K::NAME, "cell"), Default::default(), self.len());
        if Record::<C>::HAS_OPAQUE_FIELDS {
            gpu.note(pass.on_cpu("a cell has a field that kernels cannot see"));
            return None;
        }
        let (now, next) = (self.now.lend(gpu, count), self.next.lend_mut(gpu, count));
        let is_queued = if const { Self::BITS && !K::Parameters::WRITES }
            && let Some(circuit) = bits::gpu::compile::<C, K>(stencil, given, time)
        {
            let outside = encode_lanes::<Record<C>>(&self.outside, 1)[0] as u8;
            circuit.launch(gpu, pass, (&self.lattice, &self.now.planes, outside), [&now, &next], key)
        } else {
            Self::BITS.then(|| gpu.clear(&next));
            gpu.pass(pass, count, |number| {
                if count > u32::MAX as usize / 2 {
                    return refuse("it is no circuit, and has 2³¹ cells or more");
                }
                let (cell, live) = (self.cell_traced(number), constant(true));
                let near = Window { grid: self, stencil, cells: Bound::new("cells", &now, Access::Read), cell };
                let thread = Thread { number, count, me: near.read(constant(IVec2::ZERO), true).0 };
                let (mut me, mut words) = (Record::<C>::from_words(Wgsl, &mut thread.me.iter().copied()), Vec::new());
                let mut draws = TracedDraws::new(key, [cell.x.cast(), cell.y.cast()], Self::BITS);
                K::traced(Wgsl, live, &mut me, near, K::Parameters::lend(given, &pending, &thread), time, &mut draws);
                Record::<C>::to_words(me, &mut words);
                match Self::BITS {
                    true => self.now.planes.put_traced(Bound::new("next", &next, Access::Atomic), cell, words[0]),
                    false => Bound::new("next", &next, Access::Write).set_record(live, number, &words),
                }
            })
        };
        is_queued.then(|| std::mem::swap(&mut self.now, &mut self.next)).map(|()| pending)
    }
}
