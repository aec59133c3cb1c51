//! Stepping every agent at once, over threads and packs.
//!
//! What an agent computes depends only on the state before the pass and on its own draws. So the
//! work can be cut into jobs and packs anywhere, and no cut shows in the result.

use std::marker::PhantomData;

#[cfg(not(gpu))]
use self::Neighborhood as GpuNeighborhood;
use super::contacts::{Everyone, Roll};
use super::directory::Directory;
use super::fields::{Fields, gather};
#[cfg(gpu)]
use super::gpu::GpuNeighborhood;
use super::jobs::{Chunk, Closure, Compiled, JobOutput, Packing, Rule};
use super::parameter::Slots;
use super::reading::IdOrder;
use super::turnover::Turnover;
use super::{Agent, Arguments, Given, Kernel, Lanes, Merged, One, Parameter, Population, Slices, Space, Subset};
use crate::agents::context::Context;
use crate::base::error::Result;
use crate::compute::random::{Draws, Key};
use crate::compute::{PassReport, parallel};
use crate::data::value::AgentId;

/// The fewest agents worth a job of their own, without and with a search for neighbours.
const SMALLEST_JOB: usize = 2048;
const SMALLEST_NEAR_JOB: usize = 256;

/// One job of a pass. Behind `dyn`, it leaves the rest of the pass to be compiled once for each population.
type Work<'a, A, S> = &'a (dyn Fn(&Frozen<'_, A, S>, &mut Chunk<'_, A>, &mut Turnover<A>) + Sync);

/// Whom a pass steps, and what they need.
struct Plan<'a, A> {
    subset: Option<&'a Subset<A>>,
    /// The largest radius within which the agents see others, of any population.
    radius: Option<f64>,
    /// Whether they read their neighbours, and whether they read their contacts.
    sees: bool,
    meets: bool,
    key: Key,
}

/// The parts of a population that a pass reads and does not change.
pub(super) struct Frozen<'a, A: Agent, S: Space<A>> {
    pub(super) space: &'a S,
    pub(super) index: &'a S::Index,
    /// All agents as they were before the pass, if the pass has neighbours.
    pub(super) before: Slices<'a, A>,
    pub(super) ids: &'a [AgentId],
    /// Whether the agents find their neighbours in lists, and are not freshly sorted.
    pub(super) listed: bool,
}

impl<A: Agent, S: Space<A>> Frozen<'_, A, S> {
    fn shortened(&self) -> Frozen<'_, A, S> {
        Frozen {
            space: self.space,
            index: self.index,
            before: A::Fields::shorten(self.before),
            ids: self.ids,
            listed: self.listed,
        }
    }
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
    fn near<'a>(&'a self, frozen: &Frozen<'a, A, S>) -> Given<'a, Self::Near, A>;
}

impl<A: Agent, S: Space<A>> Neighborhood<A, S> for () {
    type Near = ();
    const SEES: bool = false;

    fn near<'a>(&'a self, _: &Frozen<'a, A, S>) -> Given<'a, (), A> {}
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
        self.run_kernel(None, (), kernel, given, ctx)
    }

    pub(super) fn run_kernel<O: GpuNeighborhood<A, S>, K: Kernel<A, O::Near>>(
        &mut self,
        subset: Option<&Subset<A>>,
        neighborhood: O,
        _kernel: K,
        given: Given<'_, K::Parameters, A>,
        ctx: &mut Context,
    ) -> Result {
        let key = ctx.next_pass(&[K::NAME, A::NAME]);
        #[cfg(gpu)]
        if let Some(pending) = self.offload::<O, K>(subset.is_some(), &neighborhood, &given, key, ctx)? {
            return self.finish_gpu_pass::<K::Parameters>(given, pending, ctx);
        }
        let rule = Compiled::<K>(ctx.pass_settings().simd, PhantomData);
        self.pass::<O, K::Parameters>(subset, neighborhood, given, rule, key, ctx)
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

    /// Like [`update`](Self::update), and lends the closure what it could not capture: a [`Layer`](crate::Layer) for each
    /// `&mut` grid in `given`, a [`Seen`](crate::Seen) for each [`Sight`](crate::passes::Sight), the agent's
    /// [`ContactsOf`](crate::ContactsOf) for each `&Contacts`, and any `&mut` offers, timers and records.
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
        self.pass_with::<(), G::Parameters>(None, (), given, ctx, |me, (), given, draws| rule(me, given, draws))
    }

    pub(super) fn pass_with<O: Neighborhood<A, S>, P: Parameter<A>>(
        &mut self,
        subset: Option<&Subset<A>>,
        neighborhood: O,
        given: P::Given<'_>,
        ctx: &mut Context,
        rule: impl Fn(&mut A::Mut<'_>, One<'_, O::Near, A>, P::One<'_>, &mut Draws) + Sync,
    ) -> Result {
        ctx.note(PassReport::closure(A::NAME));
        self.pass::<O, P>(subset, neighborhood, given, Closure(rule), ctx.next_pass(&[]), ctx)
    }

    fn pass<O: Neighborhood<A, S>, P: Parameter<A>>(
        &mut self,
        subset: Option<&Subset<A>>,
        neighborhood: O,
        given: P::Given<'_>,
        rule: impl Rule<A, O::Near, P>,
        key: Key,
        ctx: &Context,
    ) -> Result {
        self.check_idle("a pass")?;
        let (radius, scratch) = (neighborhood.radius().or(P::check(&given)?), Merged::<A, P>::default());
        let plan = Plan { subset, radius, sees: O::SEES, meets: P::MEETS, key };
        let [confined, renewed] = self.run_jobs(plan, ctx, &|frozen, chunk, turnover| {
            let mut left = JobOutput { near: Default::default(), given: Default::default(), turnover };
            rule.apply(chunk, &neighborhood.near(&frozen.shortened()), &given, &mut left);
            scratch.add(left.given);
        });
        confined.and(P::finish(given, scratch.into_inner())).and(renewed)
    }

    /// Runs the jobs of a pass. Returns two outcomes: of keeping the agents inside the space, and of their births and
    /// deaths.
    ///
    /// A whole population is stepped in its own lanes, with a copy in `before` for others to read. A subset is stepped in
    /// a copy of its agents, and others read the population's own lanes.
    fn run_jobs(&mut self, plan: Plan<'_, A>, ctx: &Context, work: Work<'_, A, S>) -> [Result; 2] {
        let Plan { subset, radius, sees, meets, key } = plan;
        S::invalidate(&mut self.index);
        let radius = radius.filter(|_| subset.is_none_or(|subset| !subset.is_empty()));
        let (lanes, simd) = (A::Fields::slices(&self.lanes), ctx.pass_settings().simd);
        let listed = sees && radius.is_some_and(|it| self.space.has_lists(&mut self.index, lanes, &self.ids, it, simd));
        let sorted = radius.filter(|_| !listed && (sees || subset.is_none())).is_some_and(|radius| self.sort(radius));
        let (chosen, mut copies) = (subset.map(|subset| self.locate(subset)), Lanes::<A>::default());
        let set_aside = chosen.is_none() && (sorted || ((sees || meets) && self.set_aside()));

        let (before, lanes, ids, slots) = match &chosen {
            None => (&self.before, &mut *self.lanes, &self.ids[..], Slots::From(0)),
            Some((slots, ids)) => {
                sorted.then(|| A::Fields::assign(&self.before, &mut self.lanes));
                A::Fields::gather(&self.lanes, slots, &mut copies);
                (&*self.lanes, &mut copies, &ids[..], Slots::Listed(slots))
            }
        };
        let everyone = meets.then(|| {
            let directory = self.slots.get_or_init(|| Directory::new(&self.ids, self.issued.next));
            let in_id_order = || self.in_id_order.get_or_init(|| IdOrder::of(&self.ids));
            Everyone { lanes: before, roll: Roll::new(&self.ids, directory, self.issued.next, in_id_order, ctx) }
        });
        let frozen = Frozen {
            space: &self.space,
            index: &self.index,
            before: A::Fields::slices(before),
            ids: &self.ids,
            listed,
        };
        let packing = match S::strips(&self.index).filter(|_| sorted) {
            _ if chosen.is_some() && radius.is_some() => Packing::Singly,
            strips => strips.map_or(Packing::Freely, Packing::InStrips),
        };
        let (lanes, everyone) = (A::Fields::slices_mut(lanes), everyone.as_ref());
        let all = Chunk { slots, lanes, ids, key, now: ctx.now(), everyone, packing, done: 0 };
        let smallest = if radius.is_some() || meets { SMALLEST_NEAR_JOB } else { SMALLEST_JOB };
        let size =
            if ctx.pass_settings().tiny_chunks { 16 } else { smallest.max(ids.len() / (32 * parallel::threads())) };
        let done = parallel::map(all.cut(size), |mut chunk: Chunk<'_, A>| {
            if set_aside {
                let first = chunk.slots.nth(0);
                A::Fields::copy(A::Fields::part(frozen.before, first..first + chunk.ids.len()), &mut chunk.lanes);
            }
            let mut turnover = Turnover::default();
            work(&frozen, &mut chunk, &mut turnover);
            (turnover, frozen.space.confine(chunk.lanes, chunk.ids))
        });
        if let Some((slots, _)) = chosen {
            A::Fields::scatter(&mut copies, &slots, &mut self.lanes);
        }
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
        self.sorted_for = None;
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
