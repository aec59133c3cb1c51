//! Stepping every agent at once, over threads and packs.
//!
//! What an agent computes depends only on the state before the pass and on its own draws. So the
//! work can be cut into jobs and packs anywhere, and no cut shows in the result.

use std::marker::PhantomData;
use std::ops::Range;

#[cfg(not(gpu))]
use self::Neighborhood as GpuNeighborhood;
use super::fields::{Fields, gather};
#[cfg(gpu)]
use super::gpu::GpuNeighborhood;
use super::turnover::Turnover;
use super::{
    Agent, Arguments, Fate, FatePack, FieldSet, Given, Kernel, Merged, One, Parameter, Population, Site, Slices,
    SlicesMut, Space,
};
use crate::agents::context::Context;
use crate::agents::space::Strips;
use crate::base::error::Result;
use crate::base::fault::{blame_kernel, fault_in};
use crate::compute::random::{DrawPack, Draws, Key};
use crate::compute::{Cpu, Job, Live, PassReport, SimdLevel, Varying, by_width, padded, parallel};
use crate::data::value::AgentId;

/// The fewest agents worth a job of their own, without and with a search for neighbours.
const SMALLEST_JOB: usize = 2048;
const SMALLEST_NEAR_JOB: usize = 256;

/// One job's share of a pass.
pub(super) struct Chunk<'a, A: Agent> {
    /// The slot of the chunk's first agent in the whole population.
    first: usize,
    lanes: SlicesMut<'a, A>,
    ids: &'a [AgentId],
    key: Key,
    /// How the lanes are sorted, if they are.
    strips: Option<&'a Strips>,
    /// How many of the chunk's agents have been stepped.
    done: usize,
}

/// What a job keeps for itself: its scratch for the neighbours `N` and the parameters `P`, and its births and deaths.
pub(super) struct JobOutput<'a, A: Agent, N: Parameter<A>, P: Parameter<A>> {
    near: N::Scratch,
    given: P::Scratch,
    turnover: &'a mut Turnover<A>,
}

/// What the agents of a pass do, with the neighbours `N` and the parameters `P`.
pub(super) trait Rule<A: Agent, N: Parameter<A>, P: Parameter<A>>: Sync {
    fn apply(
        &self,
        chunk: &mut Chunk<'_, A>,
        near: &N::Given<'_>,
        given: &P::Given<'_>,
        left: &mut JobOutput<'_, A, N, P>,
    );
}

/// One job of a pass. Behind `dyn`, it leaves the rest of the pass to be compiled once for each population.
type Work<'a, A, S> = &'a (dyn Fn(&Frozen<'_, A, S>, &mut Chunk<'_, A>, &mut Turnover<A>) + Sync);

impl<A: Agent> Chunk<'_, A> {
    /// Cuts the chunk into equal pieces, each of from `size` agents to about twice as many.
    fn cut(self, size: usize) -> Vec<Self> {
        let Self { mut first, mut lanes, ids, key, strips, done } = self;
        let size = ids.len().div_ceil((ids.len() / size).max(1)).max(1).next_multiple_of(16);
        let mut pieces = Vec::new();
        for ids in ids.chunks(size) {
            let own;
            (own, lanes) = A::Fields::split(lanes, ids.len());
            pieces.push(Self { first, lanes: own, ids, key, strips, done });
            first += ids.len();
        }
        pieces
    }

    /// The `Site` of the agents in `at`, which counts from the start of the chunk.
    #[inline(always)]
    fn site(&self, at: Range<usize>) -> Site<'_, A> {
        Site {
            slots: self.first + at.start..self.first + at.end,
            lanes: A::Fields::part(A::Fields::shared(&self.lanes), at),
        }
    }

    #[inline(always)]
    fn each<N: Parameter<A>, P: Parameter<A>>(
        &mut self,
        near: &N::Given<'_>,
        given: &P::Given<'_>,
        left: &mut JobOutput<'_, A, N, P>,
        step: impl Fn(&mut SlicesMut<'_, A>, usize, AgentId, N::One<'_>, P::One<'_>, &mut Draws, &mut Fate<A>),
    ) {
        let mut fate = Fate::default();
        for (at, &id) in self.ids.iter().enumerate().skip(self.done) {
            self.done = at;
            let site = self.site(at..at + 1);
            let (near, given) = (N::one(near, &mut left.near, &site), P::one(given, &mut left.given, &site));
            step(&mut self.lanes, at, id, near, given, &mut Draws::new(self.key, id.get()), &mut fate);
            left.turnover.record(self.first + at, id, &mut fate);
        }
    }

    /// Records a pack's deaths and births in `turnover`. Each child is built by storing its fields `F` in its parent's
    /// slot, where the lanes already hold the other fields.
    #[inline(always)]
    fn record<B: Cpu, F: FieldSet>(&mut self, at: Range<usize>, fate: FatePack<B, A>, turnover: &mut Turnover<A>) {
        turnover.dead.extend(fate.dead.set_slots().map(|i| self.first + at.start + i));
        let first = turnover.born.len();
        // The slot of each child's parent. Children are kept in that order, and then in the order of birth.
        let mut places = Vec::new();
        for (parents, pack) in fate.young {
            A::store::<B, F>(&pack, A::Fields::part_mut(&mut self.lanes, at.clone()));
            let lanes = A::Fields::shared(&self.lanes);
            for slot in parents.set_slots().map(|i| at.start + i) {
                let rank = places.partition_point(|&place| place <= slot);
                places.insert(rank, slot);
                turnover.born.insert(first + rank, (self.ids[slot], A::from_fields(Fields::cloned(lanes, slot))));
            }
        }
    }
}

/// A closure that gets the agent, its neighbours, what the pass lends, and the agent's draws.
struct Closure<F>(F);

impl<A: Agent, N: Parameter<A>, P: Parameter<A>, F: Fn(&mut A::Mut<'_>, N::One<'_>, P::One<'_>, &mut Draws) + Sync>
    Rule<A, N, P> for Closure<F>
{
    fn apply(
        &self,
        chunk: &mut Chunk<'_, A>,
        near: &N::Given<'_>,
        given: &P::Given<'_>,
        left: &mut JobOutput<'_, A, N, P>,
    ) {
        chunk.each(near, given, left, |lanes, at, id, near, given, draws, fate| {
            A::edit(lanes, at, id, fate, |me| self.0(me, near, given, draws))
        });
    }
}

/// A rule that runs the kernel `K` at a SIMD level.
struct Compiled<K>(SimdLevel, PhantomData<fn(K)>);

impl<A: Agent, N: Parameter<A>, K: Kernel<A, N>> Rule<A, N, K::Parameters> for Compiled<K> {
    fn apply(
        &self,
        chunk: &mut Chunk<'_, A>,
        near: &N::Given<'_>,
        given: &Given<'_, K::Parameters, A>,
        left: &mut JobOutput<'_, A, N, K::Parameters>,
    ) {
        // After a fault, the scalar version reruns the pack, and so stops at the agent that caused the fault.
        let mut first = None;
        for level in [self.0, SimdLevel::Scalar] {
            match (fault_in(&mut || level.run(Stepping::<A, N, K> { chunk, near, given, left })), first.take()) {
                (None, None) => return,
                (None, Some(fault)) => blame_kernel(fault, K::NAME, None),
                (Some(fault), _) if level == SimdLevel::Scalar => {
                    blame_kernel(fault, K::NAME, Some(format!("`{}` {}", A::NAME, chunk.ids[chunk.done])))
                }
                (fault, _) => first = fault,
            }
        }
    }
}

/// The fields that the kernel `K` reads or, with `WRITTEN`, those that it writes.
struct FieldsOf<A, N, K, const WRITTEN: bool>(PhantomData<(A, N, K)>);
type Read<A, N, K> = FieldsOf<A, N, K, false>;
type Written<A, N, K> = FieldsOf<A, N, K, true>;

impl<A: Agent, N: Parameter<A>, K: Kernel<A, N>, const WRITTEN: bool> FieldSet for FieldsOf<A, N, K, WRITTEN> {
    const BITS: u128 = if WRITTEN { K::FIELDS.written } else { K::FIELDS.read };
}

struct Stepping<'a, 'b, 'c, 'd, 'e, A: Agent, N: Parameter<A>, K: Kernel<A, N>> {
    chunk: &'a mut Chunk<'b, A>,
    near: &'a N::Given<'c>,
    given: &'a Given<'d, K::Parameters, A>,
    left: &'a mut JobOutput<'e, A, N, K::Parameters>,
}

impl<A: Agent, N: Parameter<A>, K: Kernel<A, N>> Job for Stepping<'_, '_, '_, '_, '_, A, N, K> {
    type Output = ();

    fn scalar(self) {
        self.chunk.each(self.near, self.given, self.left, |lanes, at, _, near, given, draws, fate| {
            // The scalar reference takes the user's own struct.
            let mut me = A::from_fields(Fields::cloned(A::Fields::shared(lanes), at));
            K::scalar(&mut me, near, given, draws, fate);
            me.into_fields().put(lanes, at);
        });
    }

    #[inline(always)]
    fn packed<B: Cpu>(self, b: B) {
        let Self { chunk, near, given, left } = self;
        let (mut start, mut stop) = (0, 0);
        while start < chunk.ids.len() {
            if start == stop {
                // A pack ends with its strip, or else its bounding box would be as wide as the field.
                let strip = chunk.strips.map_or(usize::MAX, |strips| strips.rest_of_strip(chunk.first + start).len());
                stop = start + strip.min(chunk.ids.len() - start);
            }
            let at = start..stop.min(start + B::WIDTH);
            (chunk.done, start) = (start, at.end);

            let site = chunk.site(at.clone());
            let (near, given) =
                (N::pack(b, near, &mut left.near, &site), K::Parameters::pack(b, given, &mut left.given, &site));
            let (mut me, mut fate) = (A::load::<B, Read<A, N, K>>(b, site.lanes), FatePack::new(b));
            let ids = by_width!(B, |MOST| {
                let spare: [AgentId; MOST];
                let ids = if let Some(full) = chunk.ids.get(at.start..at.start + B::WIDTH) {
                    full
                } else {
                    spare = padded(&chunk.ids[at.clone()]);
                    &spare[..B::WIDTH]
                };
                Varying::gather(
                    b,
                    #[inline(always)]
                    |i| ids[i].get(),
                )
            });
            let live = Live::between(b, 0, at.len() as i64);
            K::packed(b, live, &mut me, near, given, &mut DrawPack::new(chunk.key, ids), &mut fate);
            if const { K::TAKES_FATE } && (fate.dead.any() || !fate.young.is_empty()) {
                chunk.record::<B, Written<A, N, K>>(at.clone(), fate, left.turnover);
            }
            A::store::<B, Written<A, N, K>>(&me, A::Fields::part_mut(&mut chunk.lanes, at));
        }
    }
}

/// The parts of a population that a pass reads and does not change.
pub(super) struct Frozen<'a, A: Agent, S: Space<A>> {
    pub(super) space: &'a S,
    pub(super) index: &'a S::Index,
    /// All agents as they were before the pass, if the pass has neighbours.
    pub(super) before: Slices<'a, A>,
    pub(super) ids: &'a [AgentId],
}

/// How the agents of a population see each other in a pass.
pub(super) trait Neighborhood<A: Agent, S: Space<A>>: Sync {
    /// What a rule is given to reach an agent's neighbours.
    type Near: Parameter<A>;
    /// Whether the pass must keep a copy of the lanes from before it, for neighbours to read.
    const SEES: bool = true;

    /// The radius within which agents see each other, if the neighbourhood is defined by distance. With a radius, the
    /// pass first sorts the agents into strips of that height.
    fn radius(&self) -> Option<f64> {
        None
    }

    /// What all agents of a job share to find their neighbours. It is called once for each job.
    fn near<'a>(&self, frozen: &Frozen<'a, A, S>) -> Given<'a, Self::Near, A>;
}

impl<A: Agent, S: Space<A>> Neighborhood<A, S> for () {
    type Near = ();
    const SEES: bool = false;

    fn near<'a>(&self, _: &Frozen<'a, A, S>) -> Given<'a, (), A> {}
}

impl<A: Agent, S: Space<A>> Population<A, S> {
    /// Steps every agent with a [`kernel`](macro@crate::kernel), on threads and SIMD.
    ///
    /// `given` is usually `self.params()`; [`Given`] lists what else it can be.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
    /// #[kernel]
    /// fn graze(me: &mut Sheep, rng: &mut Draws) {
    ///     me.energy += rng.below(3);
    /// }
    ///
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut flock = Population::<Sheep>::default();
    /// flock.run(graze, (), ctx)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// If an agent's new position is not finite or is taken, or a deposit fails.
    pub fn run<K: Kernel<A>>(&mut self, kernel: K, given: Given<'_, K::Parameters, A>, ctx: &mut Context) -> Result {
        self.run_kernel((), kernel, given, ctx)
    }

    pub(super) fn run_kernel<O: GpuNeighborhood<A, S>, K: Kernel<A, O::Near>>(
        &mut self,
        neighborhood: O,
        _kernel: K,
        given: Given<'_, K::Parameters, A>,
        ctx: &mut Context,
    ) -> Result {
        #[cfg(gpu)]
        if let Some(pending) = self.offload::<O, K>(&neighborhood, &given, ctx)? {
            return self.finish_gpu_pass::<K::Parameters>(given, pending, ctx);
        }
        self.pass::<O, K::Parameters>(neighborhood, given, Compiled::<K>(ctx.pass_settings().simd, PhantomData), ctx)
    }

    /// Steps every agent with any closure, on threads. The closure gets the agent and the agent's own draws.
    ///
    /// The agent's `die()` and `spawn(child)` take effect after the pass.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut flock = Population::<Sheep>::default();
    /// flock.update(ctx, |sheep, rng| {
    ///     sheep.energy += rng.below(3);
    ///     if sheep.energy == 0 {
    ///         sheep.die();
    ///     }
    /// })?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub fn update(&mut self, ctx: &mut Context, rule: impl Fn(&mut A::Mut<'_>, &mut Draws) + Sync) -> Result {
        self.update_with((), ctx, |me, (), draws| rule(me, draws))
    }

    /// Like [`update`](Self::update), and lends the closure a [`Layer`](crate::Layer) for each `&mut` grid
    /// in `given`, and a [`Seen`](crate::Seen) for each [`Sight`](crate::passes::Sight).
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Bird { #[agent(position)] pos: Vec2 }
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut birds = Population::<Bird, Field2D>::new(Field2D::bounded(10.0, 10.0)?);
    /// let mut seeds = DenseNumberGrid2D::bounded(11, 11, 0_u32)?;
    /// birds.update_with(&mut seeds, ctx, |bird, seeds, _| seeds.add(bird.pos.as_ivec2(), 1))?;
    /// assert_eq!(seeds.sum(|&count| count), birds.len() as u64);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub fn update_with<'a, G: Arguments<'a, A>>(
        &mut self,
        given: G,
        ctx: &mut Context,
        rule: impl Fn(&mut A::Mut<'_>, One<'_, G::Parameters, A>, &mut Draws) + Sync,
    ) -> Result {
        self.pass_with::<(), G::Parameters>((), given, ctx, |me, (), given, draws| rule(me, given, draws))
    }

    pub(super) fn pass_with<O: Neighborhood<A, S>, P: Parameter<A>>(
        &mut self,
        neighborhood: O,
        given: P::Given<'_>,
        ctx: &mut Context,
        rule: impl Fn(&mut A::Mut<'_>, One<'_, O::Near, A>, P::One<'_>, &mut Draws) + Sync,
    ) -> Result {
        ctx.note(PassReport::closure(A::NAME));
        self.pass::<O, P>(neighborhood, given, Closure(rule), ctx)
    }

    fn pass<O: Neighborhood<A, S>, P: Parameter<A>>(
        &mut self,
        neighborhood: O,
        given: P::Given<'_>,
        rule: impl Rule<A, O::Near, P>,
        ctx: &mut Context,
    ) -> Result {
        self.check_idle("a pass")?;
        let (radius, scratch) = (neighborhood.radius().or(P::check(&given)?), Merged::<A, P>::default());
        let [confined, renewed] = self.run_jobs(radius, O::SEES, ctx, &|frozen, chunk, turnover| {
            let mut left = JobOutput { near: Default::default(), given: Default::default(), turnover };
            rule.apply(chunk, &neighborhood.near(frozen), &given, &mut left);
            scratch.add(left.given);
        });
        confined.and(P::finish(given, scratch.into_inner())).and(renewed)
    }

    /// Runs the jobs of a pass. Returns two outcomes: of keeping the agents inside the space, and of their births and
    /// deaths.
    fn run_jobs(&mut self, radius: Option<f64>, sees: bool, ctx: &mut Context, work: Work<'_, A, S>) -> [Result; 2] {
        S::invalidate(&mut self.index);
        let sorted = radius.is_some_and(|radius| self.sort(radius));
        let set_aside = sorted || (sees && self.set_aside());

        let frozen =
            Frozen { space: &self.space, index: &self.index, before: A::Fields::slices(&self.before), ids: &self.ids };
        let (key, strips) = (ctx.next_pass(), S::strips(&self.index).filter(|_| sorted));
        let all =
            Chunk { first: 0, lanes: A::Fields::slices_mut(&mut self.lanes), ids: &self.ids, key, strips, done: 0 };
        let smallest = if sorted { SMALLEST_NEAR_JOB } else { SMALLEST_JOB };
        let size =
            if ctx.pass_settings().tiny_chunks { 16 } else { smallest.max(all.ids.len() / (32 * parallel::threads())) };
        let done = parallel::map(all.cut(size), |mut chunk: Chunk<'_, A>| {
            if set_aside {
                let slots = chunk.first..chunk.first + chunk.ids.len();
                A::Fields::copy(A::Fields::part(frozen.before, slots), &mut chunk.lanes);
            }
            let mut turnover = Turnover::default();
            work(&frozen, &mut chunk, &mut turnover);
            (turnover, frozen.space.confine(chunk.lanes, chunk.ids))
        });
        let (mut turnovers, mut confined) = (Vec::new(), Ok(()));
        for (turnover, outcome) in done {
            turnovers.extend((turnover.len() > 0).then_some(turnover));
            confined = confined.and(outcome);
        }
        [confined, self.apply_births_and_deaths(turnovers, key, ctx.step())]
    }

    /// Puts all agents in `before`. Returns true if they were moved and not copied, so that the jobs must copy them
    /// back.
    fn set_aside(&mut self) -> bool {
        let fits = A::Fields::hold(&self.before, self.len());
        if fits {
            std::mem::swap(&mut *self.lanes, &mut self.before);
        } else {
            A::Fields::assign(&self.lanes, &mut self.before);
        }
        fits
    }

    /// Sorts the agents into strips, and returns false if the space has none. The sorted agents are left in `before`,
    /// for the jobs to copy back.
    fn sort(&mut self, radius: f64) -> bool {
        // The order follows from the positions, ids and radius, so it stands if nobody has moved since the last sort.
        if self.sorted_for == Some(radius) && S::same_places(self.slices(), A::Fields::slices(&self.before)) {
            std::mem::swap(&mut *self.lanes, &mut self.before);
            return true;
        }
        let Some(order) = S::sort(&mut self.index, A::Fields::slices(&self.lanes), &self.ids, radius) else {
            return false;
        };
        A::Fields::gather(&self.lanes, order, &mut self.before);
        gather(&self.ids, order, &mut self.spare_ids);
        std::mem::swap(&mut *self.ids, &mut self.spare_ids);
        self.parents.reorder(order, &mut self.spare_ids);
        self.forget_slots();
        self.sorted_for = Some(radius);
        true
    }
}
