//! Stepping every agent at once, over threads and packs.
//!
//! What an agent computes depends only on the state before the pass and on its own draws. So the
//! work can be cut into jobs and packs anywhere, and no cut shows in the result.

use std::marker::PhantomData;
use std::ops::Range;

use super::fields::{Fields, gather};
use super::kernel::{Candidates, occupied};
use super::neighbors::Before;
use super::{Agent, Kernel, NeighborKernel, Neighbors, Population, Positioned, SlicesMut, Space};
use crate::compute::{Cpu, Job, Live, Real, Varying};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::random::{DrawPack, Draws, Key};
use crate::space::{Field2D, Stretch, Strips};
use crate::value::AgentId;

/// The fewest agents worth a job of their own, without and with neighbours.
const SMALLEST_JOB: usize = 2048;
const SMALLEST_NEAR_JOB: usize = 256;

/// A job has from this many agents to twice as many.
fn job_size(smallest: usize, agents: usize, ctx: &Context) -> usize {
    if ctx.engine().finely_cut { 16 } else { smallest.max(agents / (32 * rayon::current_num_threads())) }
}

/// One job's share of a pass.
struct Chunk<'a, A: Agent> {
    /// The slot of its first agent in the whole population.
    first: usize,
    lanes: SlicesMut<'a, A>,
    ids: &'a [AgentId],
    key: Key,
}

impl<A: Agent> Chunk<'_, A> {
    /// Runs `work` on pieces in parallel, and brings their agents back inside `space`.
    fn spread(mut self, size: usize, space: &impl Space<A>, work: &(impl Fn(&mut Chunk<'_, A>) + Sync)) -> Result {
        if self.ids.len() < 2 * size {
            work(&mut self);
            return space.confine(self.lanes, self.ids);
        }
        let middle = (self.ids.len() / 2).next_multiple_of(16);
        let (lanes, ids) = (A::Fields::split(self.lanes, middle), self.ids.split_at(middle));
        let low = Chunk { first: self.first, lanes: lanes.0, ids: ids.0, key: self.key };
        let high = Chunk { first: self.first + middle, lanes: lanes.1, ids: ids.1, key: self.key };
        let (low, high) = rayon::join(|| low.spread(size, space, work), || high.spread(size, space, work));
        low.and(high)
    }

    fn slots(&self) -> Range<usize> {
        self.first..self.first + self.ids.len()
    }

    /// Lends the agent in `slot` of the whole population to a closure.
    #[inline]
    fn edit(&mut self, slot: usize, rule: impl FnOnce(&mut A::Mut<'_>, &mut Draws)) {
        let (slot, key) = (slot - self.first, self.key);
        let id = self.ids[slot];
        A::edit(&mut self.lanes, slot, id, |me| rule(me, &mut Draws::new(key, id.get())));
    }

    /// Lends it to a scalar reference, which takes the user's own struct.
    #[inline]
    fn step_one(&mut self, slot: usize, kernel: impl FnOnce(&mut A, &mut Draws)) {
        let slot = slot - self.first;
        let mut me = A::from_fields(Fields::cloned(A::Fields::shared(&self.lanes), slot));
        kernel(&mut me, &mut Draws::new(self.key, self.ids[slot].get()));
        me.into_fields().put(&mut self.lanes, slot);
    }

    #[inline(always)]
    fn step_pack<B: Cpu>(
        &mut self,
        b: B,
        slots: Range<usize>,
        kernel: impl FnOnce(Live<B>, &mut A::Pack<B>, &mut DrawPack<B>),
    ) {
        let slots = slots.start - self.first..slots.end - self.first;
        let ids = &self.ids[slots.clone()];
        let ids = Varying::gather(
            b,
            #[inline(always)]
            |i| ids.get(i).map_or(0, |id| id.get()),
        );
        let lanes = A::Fields::part_mut(&mut self.lanes, slots.clone());
        let mut me = A::load(b, A::Fields::shared(&lanes));
        kernel(occupied(b, &slots), &mut me, &mut DrawPack::new(self.key, ids));
        A::store(&me, lanes);
    }
}

/// Finds the candidates of one pack after another.
struct Lookout<'a, A: Positioned> {
    before: Before<'a, A>,
    strips: &'a Strips,
    stretches: Vec<Stretch>,
}

impl<A: Positioned> Lookout<'_, A> {
    fn scan(&mut self, pack: Range<usize>) -> (Before<'_, A>, &[Stretch]) {
        let Before { field, lanes, ids, radius } = self.before;
        self.strips.stretches(&field, A::positions(lanes), pack, radius, &mut self.stretches);
        (Before { field, lanes: A::Fields::shorten(lanes), ids, radius }, &self.stretches)
    }

    fn neighbors(&mut self, slot: usize) -> Neighbors<'_, A> {
        let (before, stretches) = self.scan(slot..slot + 1);
        Neighbors { before, stretches, slot }
    }
}

struct Alone<'a, 'b, A: Agent, K: Kernel<A>>(&'a mut Chunk<'b, A>, &'a K::Params, PhantomData<K>);

impl<A: Agent, K: Kernel<A>> Job for Alone<'_, '_, A, K> {
    type Output = ();

    fn scalar(self) {
        let Self(chunk, params, _) = self;
        chunk.slots().for_each(|slot| chunk.step_one(slot, |me, draws| K::scalar(me, params, draws)));
    }

    #[inline(always)]
    fn packed<B: Cpu>(self, b: B) {
        let Self(chunk, params, _) = self;
        let slots = chunk.slots();
        for first in slots.clone().step_by(B::WIDTH) {
            let pack = first..slots.end.min(first + B::WIDTH);
            chunk.step_pack(
                b,
                pack,
                #[inline(always)]
                |live, me, draws| K::packed(b, live, me, params, draws),
            );
        }
    }
}

struct Together<'a, 'b, 'c, A: Positioned, K: NeighborKernel<A>>(
    &'a mut Chunk<'b, A>,
    Lookout<'c, A>,
    &'a K::Params,
    PhantomData<K>,
);

impl<A: Positioned, K: NeighborKernel<A>> Job for Together<'_, '_, '_, A, K> {
    type Output = ();

    fn scalar(self) {
        let Self(chunk, mut lookout, params, _) = self;
        for slot in chunk.slots() {
            chunk.step_one(slot, |me, draws| K::scalar(me, lookout.neighbors(slot), params, draws));
        }
    }

    #[inline(always)]
    fn packed<B: Cpu>(self, b: B) {
        let Self(chunk, mut lookout, params, _) = self;
        let mut left = chunk.slots();
        while !left.is_empty() {
            // A pack that ran on into the next strip would have a box as wide as the field.
            let strip = left.start..lookout.strips.rest_of_strip(left.start).end.min(left.end);
            left.start = strip.end;
            for first in strip.clone().step_by(B::WIDTH) {
                let pack = first..strip.end.min(first + B::WIDTH);
                let (before, stretches) = lookout.scan(pack.clone());
                let near = Candidates { before, stretches, first };
                chunk.step_pack(
                    b,
                    pack,
                    #[inline(always)]
                    |live, me, draws| K::packed(b, live, me, near, params, draws),
                );
            }
        }
    }
}

impl<A: Agent, S: Space<A>> Population<A, S> {
    /// Steps every agent with a [`kernel`](macro@crate::kernel), on threads and SIMD.
    ///
    /// `params` is what the kernel takes by reference, usually `self.params()`, or else `()`.
    ///
    /// # Errors
    /// If an agent's new position is not finite.
    pub fn run<K: Kernel<A>>(&mut self, _kernel: K, params: K::Params, ctx: &mut Context) -> Result {
        let simd = ctx.engine().simd;
        self.pass(ctx, |chunk| simd.run(Alone::<A, K>(chunk, &params, PhantomData)))
    }

    /// Steps every agent with any closure, on threads. It gets the agent and the agent's own draws.
    ///
    /// # Errors
    /// If an agent's new position is not finite.
    pub fn update(&mut self, ctx: &mut Context, rule: impl Fn(&mut A::Mut<'_>, &mut Draws) + Sync) -> Result {
        self.pass(ctx, |chunk| chunk.slots().for_each(|slot| chunk.edit(slot, &rule)))
    }

    fn pass(&mut self, ctx: &mut Context, work: impl Fn(&mut Chunk<'_, A>) + Sync) -> Result {
        S::scattered(&mut self.index);
        let all =
            Chunk { first: 0, lanes: A::Fields::slices_mut(&mut self.lanes), ids: &self.ids, key: ctx.next_pass() };
        all.spread(job_size(SMALLEST_JOB, self.ids.len(), ctx), &self.space, &work)
    }
}

impl<T: Real, A: Positioned<Position = T::Vector>> Population<A, Field2D<T>> {
    /// Like [`run`](Self::run), for a kernel that sees the others within `radius` as they were before the pass.
    ///
    /// # Errors
    /// If `radius` is negative or NaN, or an agent's new position is not finite.
    pub fn run_near<K: NeighborKernel<A>>(
        &mut self,
        radius: T,
        _kernel: K,
        params: K::Params,
        ctx: &mut Context,
    ) -> Result {
        let simd = ctx.engine().simd;
        self.near_pass(radius, ctx, |chunk, lookout| simd.run(Together::<A, K>(chunk, lookout, &params, PhantomData)))
    }

    /// Like [`update`](Self::update), for a closure that sees the others within `radius` as they were before the pass.
    ///
    /// # Errors
    /// If `radius` is negative or NaN, or an agent's new position is not finite.
    pub fn update_near(
        &mut self,
        radius: T,
        ctx: &mut Context,
        rule: impl Fn(&mut A::Mut<'_>, Neighbors<'_, A>, &mut Draws) + Sync,
    ) -> Result {
        self.near_pass(radius, ctx, |chunk, mut lookout| {
            chunk.slots().for_each(|slot| chunk.edit(slot, |me, draws| rule(me, lookout.neighbors(slot), draws)));
        })
    }

    fn near_pass(
        &mut self,
        radius: T,
        ctx: &mut Context,
        work: impl Fn(&mut Chunk<'_, A>, Lookout<'_, A>) + Sync,
    ) -> Result {
        if !(0.0..=f64::INFINITY).contains(&radius.into()) {
            return Err(Error::new(format!("the radius of a pass must be 0 or more, not {radius}")));
        }
        self.forget_slots();
        <Field2D<T> as Space<A>>::scattered(&mut self.index);
        let order = self.index.strips.sort(A::positions(A::Fields::slices(&self.lanes)), &self.ids, radius.into());
        A::Fields::gather(&self.lanes, order, &mut self.before);
        gather(&self.ids, order, &mut self.spare_ids);
        std::mem::swap(&mut self.ids, &mut self.spare_ids);

        let before = Before { field: self.space, lanes: A::Fields::slices(&self.before), ids: &self.ids, radius };
        let all =
            Chunk { first: 0, lanes: A::Fields::slices_mut(&mut self.lanes), ids: &self.ids, key: ctx.next_pass() };
        all.spread(job_size(SMALLEST_NEAR_JOB, self.ids.len(), ctx), &self.space, &|chunk| {
            A::Fields::copy(A::Fields::part(before.lanes, chunk.slots()), &mut chunk.lanes);
            work(chunk, Lookout { before, strips: &self.index.strips, stretches: Vec::new() });
        })
    }
}
