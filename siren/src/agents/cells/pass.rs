//! Stepping every cell at once.
//!
//! Each job copies its rows into a tile, with a margin that is wrapped or filled, so that neighbours
//! are plain loads. Kernels over cells that have states try `bits` first.

use std::marker::PhantomData;
use std::ops::Range;

use glam::{IVec2, IVec3};

use super::cell::{Cell, Columns, Kind, Record, Store, Twin, fields, read};
use super::stencil::Stencil;
use super::{Around, AroundPack, CellGrid, bits};
#[cfg(gpu)]
use crate::agents::Traced;
use crate::agents::context::{Context, Now};
use crate::agents::fields::Fields;
use crate::agents::{Agent, Given, Lent, Merged, One, Pack, Parameter, Site, Slices, SlicesMut};
use crate::base::error::Result;
use crate::base::fault::{blame_kernel, fault_in};
use crate::compute::field_set::AllFields;
#[cfg(gpu)]
use crate::compute::gpu::Wgsl;
use crate::compute::random::{DrawPack, Draws, KernelWords, Key};
use crate::compute::{Cpu, Job, Live, PassReport, SimdLevel, Varying, parallel};
use crate::geometry::grid::{Lattice3D, Reach};

/// About how many cells a job takes.
const JOB: usize = 1 << 15;

/// A [`kernel`](macro@crate::kernel) that takes [`Around`], for [`CellGrid::run_near`].
#[diagnostic::on_unimplemented(
    message = "a grid of `{C}` needs a kernel that takes a `{C}` and `Around<{C}>`",
    note = "write `#[kernel] fn rule(me: {C}, near: Around<{C}>) -> {C}`, or take a struct as `me: &mut {C}`",
    note = "for a closure, use `update` or `update_near`"
)]
pub trait CellKernel<C: Cell> {
    #[doc(hidden)]
    type Parameters: Lent<Record<C>>;
    #[doc(hidden)]
    const NAME: &'static str;

    #[doc(hidden)]
    fn scalar(
        me: &mut C,
        near: Around<'_, C>,
        given: One<'_, Self::Parameters, Record<C>>,
        now: Now,
        draws: &mut Draws,
    );
    #[doc(hidden)]
    fn packed<B: Cpu>(
        b: B,
        live: Live<B>,
        me: &mut Twin<B, C>,
        near: impl AroundPack<B, C>,
        given: Pack<'_, B, Self::Parameters, Record<C>>,
        now: Now,
        draws: &mut impl KernelWords<B>,
    );
    #[doc(hidden)]
    #[cfg(gpu)]
    fn traced(
        b: Wgsl,
        live: Live<Wgsl>,
        me: &mut Twin<Wgsl, C>,
        near: impl AroundPack<Wgsl, C>,
        given: Traced<'_, Self::Parameters, Record<C>>,
        now: Now,
        draws: &mut impl KernelWords<Wgsl>,
    );
}

/// One job's rows: their old values in `tile`, and their new values in `lanes`.
struct Band<'a, 'b, C: Cell> {
    stencil: &'a Stencil,
    tile: Slices<'a, Record<C>>,
    rows: Range<i32>,
    lanes: SlicesMut<'b, Record<C>>,
    key: Key,
}

impl<'a, C: Cell> Band<'a, '_, C> {
    inline! {
        /// The neighbours of the first cell of a row, and that cell's place in the band's lanes. `rows` is scratch space.
        fn around<'r>(&self, row: i32, rows: &'r mut Vec<(i32, Range<i32>)>) -> (Around<'r, C>, usize) where 'a: 'r {
            let (stencil, tile) = (self.stencil, Columns::<C>::shorten(self.tile));
            let ((y, plane), (first_y, first_plane)) = (stencil.split(row), stencil.split(self.rows.start));
            let inside = IVec2::new(0, y - first_y + (plane - first_plane + stencil.depth_margin) * stencil.plane_rows());
            stencil.list_rows(row, rows);
            let near = Around { stencil, tile, at: stencil.shift(0, inside + stencil.margin), cell: IVec2::new(0, y), plane, rows };
            (near, (row - self.rows.start) as usize * stencil.lattice.width())
        }

        fn each(&mut self, mut draws: Draws, mut rule: impl FnMut(&mut C, Around<'_, C>, &mut Draws)) {
            let mut rows = Vec::new();
            for y in self.rows.clone() {
                let (first, place) = self.around(y, &mut rows);
                for x in 0..self.stencil.lattice.width() {
                    let near = Around { at: first.at + x, cell: first.cell.with_x(x as i32), ..first };
                    let mut me = read(near.tile, near.at);
                    rule(&mut me, near, draws.turn_to((y as u64) << 32 | x as u64));
                    fields(me).put(&mut self.lanes, place + x);
                }
            }
        }
    }
}

struct Stepping<'a, 'b, 'c, 'd, C: Cell, K: CellKernel<C>> {
    band: Band<'a, 'b, C>,
    given: &'c Given<'d, K::Parameters, Record<C>>,
    now: Now,
    kernel: PhantomData<K>,
}

impl<C: Cell, K: CellKernel<C>> Job for Stepping<'_, '_, '_, '_, C, K> {
    type Output = <K::Parameters as Parameter<Record<C>>>::Scratch;
    const NARROW: bool = Columns::<C>::WIDEST <= 2;

    fn scalar(mut self) -> Self::Output {
        let (mut scratch, site) = (Default::default(), Site::nowhere(self.band.tile));
        self.band.each(Draws::for_kernel(self.band.key, CellGrid::<C>::BITS), |me, near, draws| {
            K::scalar(me, near, K::Parameters::one(self.given, &mut scratch, &site), self.now, draws);
        });
        scratch
    }

    #[inline(always)]
    fn packed<B: Cpu>(self, b: B) -> Self::Output {
        let (Self { mut band, given, now, .. }, mut scratch) = (self, Default::default());
        let (width, site) = (band.stencil.lattice.size().x, Site::nowhere(band.tile));
        let mut rows = Vec::new();
        for y in band.rows.clone() {
            let (first, place) = band.around(y, &mut rows);
            let mut row = Columns::<C>::part_mut(&mut band.lanes, place..place + width as usize);
            if Record::<C>::HAS_OPAQUE_FIELDS {
                Columns::<C>::copy(Columns::<C>::part(first.tile, first.at..first.at + width as usize), &mut row);
            }
            for x in (0..width).step_by(B::WIDTH) {
                let near = Around { at: first.at + x as usize, cell: first.cell.with_x(x), ..first };
                let columns = Varying::gather(
                    b,
                    #[inline(always)]
                    |i| x as u32 + i as u32,
                );
                let mut draws = DrawPack::new(band.key, [columns, columns.constant(y as u32)], CellGrid::<C>::BITS);
                let (mut me, given) = (near.load(b, IVec2::ZERO), K::Parameters::pack(b, given, &mut scratch, &site));
                let live = Live::between(b, 0, (width - x).into());
                K::packed(b, live, &mut me, near, given, now, &mut draws);
                Record::<C>::store::<B, AllFields>(&me, Columns::<C>::part_mut(&mut row, x as usize..width as usize));
            }
        }
        scratch
    }
}

/// What the jobs of a pass share.
struct Sweep<'a, C: Cell> {
    grid: &'a CellGrid<C>,
    stencil: &'a Stencil,
    key: Key,
    work: &'a (dyn Fn(Band<'_, '_, C>) + Sync),
}

impl<C: Cell> Sweep<'_, C> {
    /// Makes a job of every `rows_per_job` rows. The output is `words` for a grid of bits and otherwise `lanes`; the
    /// other is empty.
    fn run(&self, rows_per_job: usize, mut lanes: SlicesMut<'_, Record<C>>, mut words: &mut [u32]) {
        let (height, mut jobs) = (self.grid.size().y, Vec::new());
        let cells_per_row = if CellGrid::<C>::BITS { 0 } else { self.grid.width() };
        let words_per_row = words.len() / height as usize;
        for first in (0..height).step_by(rows_per_job) {
            let (own_lanes, own_words);
            let rows = first..height.min(first + rows_per_job as i32);
            (own_lanes, lanes) = Columns::<C>::split(lanes, rows.len() * cells_per_row);
            (own_words, words) = words.split_at_mut(rows.len() * words_per_row);
            jobs.push((rows, own_lanes, own_words));
        }
        parallel::for_each(jobs, |(rows, lanes, words)| self.job(rows, lanes, words));
    }

    fn job(&self, rows: Range<i32>, lanes: SlicesMut<'_, Record<C>>, words: &mut [u32]) {
        let (tile, stencil, key) = (self.tile(rows.clone()), self.stencil, self.key);
        let tile = Columns::<C>::slices(&tile);
        if !CellGrid::<C>::BITS {
            return (self.work)(Band { stencil, tile, rows, lanes, key });
        }
        let (mut unpacked, count) = (Store::<C>::default(), rows.len() * self.grid.width());
        Columns::<C>::repeat(tile, count, &mut unpacked);
        (self.work)(Band { stencil, tile, rows, lanes: Columns::<C>::slices_mut(&mut unpacked), key });
        self.grid.now.planes.pack(words, |at| C::Kind::state(&read(Columns::<C>::slices(&unpacked), at)));
    }

    fn tile(&self, rows: Range<i32>) -> Store<C> {
        let (grid, margin, mut tile) = (self.grid, self.stencil.margin, Store::<C>::default());
        let (width, outside) = (grid.size().x, Columns::<C>::slices(&grid.outside));
        // A pack that starts at the last cell is loaded whole.
        const SPARE: usize = 64;
        // In three dimensions a job has whole planes, and each has its own margin.
        let Stencil { lattice: plane, block, depth_margin, .. } = self.stencil;
        let ((first_y, first_z), (last_y, last_z)) = (self.stencil.split(rows.start), self.stencil.split(rows.end - 1));
        let (planes, rows) =
            (first_z - depth_margin..last_z + 1 + depth_margin, first_y - margin.y..last_y + 1 + margin.y);
        let _ = Columns::<C>::try_reserve(&mut tile, planes.len() * rows.len() * self.stencil.stride() + SPARE);
        let locate = |y, z| match block {
            Some(block) => block.locate(IVec3::new(0, y, z)).map(|cell| block.flatten(cell)),
            None => plane.locate(IVec2::new(0, y)),
        };
        for row in planes.flat_map(|z| rows.clone().map(move |y| locate(y, z))) {
            let Some(IVec2 { y, .. }) = row else {
                Columns::<C>::repeat(outside, self.stencil.stride(), &mut tile);
                continue;
            };
            for (columns, inside) in [(width - margin.x..width, false), (0..width, true), (0..margin.x, false)] {
                if inside || grid.is_torus() {
                    grid.append(y, columns, &mut tile);
                } else {
                    Columns::<C>::repeat(outside, columns.len(), &mut tile);
                }
            }
        }
        Columns::<C>::repeat(outside, SPARE, &mut tile);
        tile
    }
}

impl<C: Cell> CellGrid<C> {
    /// Steps every cell with a [`kernel`](macro@crate::kernel) that sees the cells within `reach`, as they were before
    /// the pass, on threads and SIMD.
    ///
    /// `given` is usually `self.params()`; [`Given`] lists what else it can be.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// #[kernel]
    /// fn spread(burning: bool, near: Around<bool>) -> bool {
    ///     burning || near.count(true) > 0
    /// }
    ///
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut fire = CellGrid::bounded(3, 3, false)?;
    /// fire.run_near(VonNeumann(1), spread, (), ctx)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// If `reach` is more than 1,000 cells, or a deposit fails.
    pub fn run_near<K: CellKernel<C>>(
        &mut self,
        reach: Reach,
        _kernel: K,
        given: Given<'_, K::Parameters, Record<C>>,
        ctx: &mut Context,
    ) -> Result {
        K::Parameters::check(&given)?;
        let (stencil, key) = (Stencil::new(self.lattice, reach)?, ctx.next_pass(&[K::NAME]));
        let (now, simd) = (ctx.now(), ctx.pass_settings().simd);
        #[cfg(gpu)]
        if !stencil.is_plain() {
            ctx.note(PassReport::new(K::NAME, "cell").on_cpu("its cells are not squares in a plane"));
        } else if let Some(gpu) = ctx.gpu()
            && let Some(pending) = self.offload::<K>(gpu, &stencil, &given, now, key)
        {
            K::Parameters::settle(given, pending, gpu);
            return gpu.check();
        }
        if const { Self::BITS && !K::Parameters::WRITES }
            && simd != SimdLevel::Scalar
            && stencil.is_plain()
            && let Some(program) = bits::compile::<C, K>(&stencil, &given, now)
        {
            let outside = C::Kind::state(&read(Columns::<C>::slices(&self.outside), 0));
            program.run(&stencil, &self.now.planes, &mut self.next.planes, outside, key, ctx.pass_settings());
            std::mem::swap(&mut self.now, &mut self.next);
            return Ok(());
        }
        let scratch = Merged::<Record<C>, K::Parameters>::default();
        self.sweep(&stencil, key, ctx, &|band| {
            let rows = band.rows.clone();
            let mut job = Some(Stepping::<C, K> { band, given: &given, now, kernel: PhantomData });
            if let Some(fault) = fault_in(&mut || job.take().into_iter().for_each(|job| scratch.add(simd.run(job)))) {
                blame_kernel(fault, K::NAME, Some(format!("a cell with y from {} to {}", rows.start, rows.end - 1)));
            }
        });
        K::Parameters::finish(given, scratch.into_inner())
    }

    /// Steps every cell with any closure, on threads. The closure gets the cell and the cell's own draws.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut fire = CellGrid::bounded(3, 3, false)?;
    /// let lightning = 0.001;
    /// fire.update(ctx, |burning, rng| *burning |= rng.chance(lightning))?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// If the grid has not been made.
    pub fn update(&mut self, ctx: &mut Context, rule: impl Fn(&mut C, &mut Draws) + Sync) -> Result {
        self.update_near(Reach::Moore(0), ctx, |me, _, draws| rule(me, draws))
    }

    /// Like [`update`](Self::update), for a closure that sees the cells within `reach` as they were before the pass.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut fire = CellGrid::bounded(3, 3, false)?;
    /// fire.set(IVec2::ONE, true);
    /// fire.update_near(VonNeumann(1), ctx, |burning, near, _| *burning |= near.count(true) > 0)?;
    /// assert_eq!(fire.count(|burning| burning), 5);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// If `reach` is more than 1,000 cells.
    pub fn update_near(
        &mut self,
        reach: Reach,
        ctx: &mut Context,
        rule: impl Fn(&mut C, Around<'_, C>, &mut Draws) + Sync,
    ) -> Result {
        let (stencil, key) = (Stencil::new(self.lattice, reach)?, ctx.next_pass(&[]));
        ctx.note(PassReport::closure("cell"));
        self.sweep(&stencil, key, ctx, &|mut band| band.each(Draws::for_closure(key.short()), &rule));
        Ok(())
    }

    fn sweep(&mut self, stencil: &Stencil, key: Key, ctx: &Context, work: &(dyn Fn(Band<'_, '_, C>) + Sync)) {
        let mut next = std::mem::take(&mut self.next);
        // Few enough rows for the tile to stay in cache, and enough for its margin not to matter.
        let rows = if ctx.pass_settings().tiny_chunks {
            1
        } else {
            (JOB / self.width()).max(1 + 15 * stencil.margin.y.min(1) as usize)
        };
        let in_planes = |block: Lattice3D| {
            let (height, fewest) =
                (block.size().y as usize, if rows > 1 { 4 * stencil.depth_margin as usize } else { 1 });
            rows.div_ceil(height).max(fewest).min(block.size().z as usize) * height
        };
        let rows = stencil.block.map_or(rows, in_planes);
        let sweep = Sweep { grid: self, stencil, key, work };
        sweep.run(rows, Columns::<C>::slices_mut(&mut next.lanes), &mut next.planes.words);
        self.next = std::mem::replace(&mut self.now, next);
    }
}
