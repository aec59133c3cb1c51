//! Passes in which agents see those near them, of their own population or another.

use std::fmt;
use std::marker::PhantomData;

use super::RealOf;
use super::neighbors::{Before, Neighbor, Neighbors};
use super::packs::Candidates;
use super::placement::FieldIndex;
use crate::agents::context::Context;
use crate::agents::fields::{Fields, Lanes, gather};
use crate::agents::pass::{Frozen, Neighborhood};
use crate::agents::space::{Extent, Field, List, Lists, Stretch, Strips};
use crate::agents::{Arguments, Given, Kernel, One, Parameter, Population, Positioned, Site, Space, Subset};
use crate::base::error::Result;
use crate::compute::random::Draws;
use crate::compute::{Cpu, Varying};
use crate::data::value::AgentId;

/// Sorted agents, and the means to search them.
pub struct NeighborSearch<'a, A: Positioned> {
    before: Before<'a, A>,
    strips: &'a Strips,
    /// Each agent's list of neighbours, which takes the place of the strips if there is one.
    lists: Option<&'a Lists<A::Position>>,
}

impl<'a, A: Positioned> NeighborSearch<'a, A> {
    inline! {
        fn shorten(&self) -> NeighborSearch<'_, A> {
            let Before { field, lanes, ids, radius } = self.before;
            NeighborSearch { before: Before { field, lanes: A::Fields::shorten(lanes), ids, radius }, strips: self.strips, lists: self.lists }
        }

        /// Finds the candidates of some agents: in `stretches`, or else in the list that is returned.
        fn scan(&self, points: &[A::Position], own: Option<usize>, stretches: &mut Vec<Stretch>) -> List<'a> {
            if let Some((lists, first)) = self.lists.zip(own) {
                return lists.of(first, points.len());
            }
            let Before { field, lanes, radius, .. } = self.before;
            self.strips.stretches(&field, A::positions(lanes), points, own, radius, stretches);
            List::default()
        }

        fn one(self, points: &[A::Position], own: Option<usize>, stretches: &'a mut Vec<Stretch>) -> Neighbors<'a, A> {
            let list = self.scan(points, own, stretches);
            Neighbors { before: self.before, stretches, list, center: points[0], own }
        }

        fn pack<B: Cpu>(self, b: B, points: &[A::Position], own: Option<usize>, stretches: &'a mut Vec<Stretch>) -> Candidates<'a, B, A> {
            let list = self.scan(points, own, stretches);
            Candidates { before: self.before, stretches, list, centers: Varying::load(b, points), own }
        }
    }
}

/// Marks a kernel parameter of type `Neighbors<A>`.
pub struct InField;

impl<A: Positioned> Parameter<A> for InField {
    type Given<'a> = NeighborSearch<'a, A>;
    type Scratch = Vec<Stretch>;
    type One<'j> = Neighbors<'j, A>;
    type Pack<'j, B: Cpu> = Candidates<'j, B, A>;
    #[cfg(gpu)]
    type Traced<'j> = super::gpu::Nearby<A>;

    inline! {
        fn one<'j>(search: &'j Self::Given<'_>, stretches: &'j mut Vec<Stretch>, site: &Site<'_, 'j, A>) -> Neighbors<'j, A> {
            search.shorten().one(A::positions(site.lanes), Some(site.slots.nth(0)), stretches)
        }
        fn pack<'j, B: Cpu>(b: B, search: &'j Self::Given<'_>, stretches: &'j mut Vec<Stretch>, site: &Site<'_, 'j, A>) -> Candidates<'j, B, A> {
            search.shorten().pack(b, A::positions(site.lanes), Some(site.slots.nth(0)), stretches)
        }
    }
}

pub(super) struct Within<T>(pub(super) T);

impl<A: Positioned, F: Field<Point = A::Position> + Space<A, Index = FieldIndex<A::Position>>> Neighborhood<A, F>
    for Within<RealOf<A>>
{
    type Near = InField;

    fn radius(&self) -> Option<f64> {
        Some(self.0.into())
    }

    fn near<'a>(&'a self, frozen: &Frozen<'a, A, F>) -> Given<'a, InField, A> {
        let before = Before { field: frozen.space.extent(), lanes: frozen.before, ids: frozen.ids, radius: self.0 };
        NeighborSearch { before, strips: &frozen.index.strips, lists: frozen.listed.then_some(&frozen.index.lists) }
    }
}

/// A copy of a population for another to see in a pass, from [`Population::seen_within`].
pub struct Sight<A: Positioned> {
    pub(super) field: Extent<A::Position>,
    pub(super) radius: RealOf<A>,
    pub(super) lanes: Lanes<A>,
    pub(super) ids: Vec<AgentId>,
    strips: Strips,
}

impl<A: Positioned> Sight<A> {
    inline! {
        fn search(&self) -> NeighborSearch<'_, A> {
            let before = Before { field: self.field, lanes: A::Fields::slices(&self.lanes), ids: &self.ids, radius: self.radius };
            NeighborSearch { before, strips: &self.strips, lists: None }
        }

        /// Wraps `points` into this field if it is a torus, since the observers may live in a larger field. A point
        /// beyond a wall is left where it is.
        fn wrap<'p>(&self, points: &[A::Position], wrapped: &'p mut Vec<A::Position>) -> &'p [A::Position] {
            wrapped.clear();
            wrapped.extend(points.iter().map(|&point| self.field.confine(point).filter(|_| self.field.wraps).unwrap_or(point)));
            wrapped
        }
    }
}

impl<A: Positioned> Sight<A> {
    /// Visits the agents that are near one point, and none if it is not finite.
    pub(crate) fn around(&self, point: A::Position, visit: impl FnMut(Neighbor<'_, A>)) {
        if self.field.confine(point).is_some() && !self.ids.is_empty() {
            let (mut points, mut stretches) = (Vec::new(), Vec::new());
            self.search().one(self.wrap(&[point], &mut points), None, &mut stretches).iter().for_each(visit);
        }
    }
}

impl<A: Positioned> fmt::Debug for Sight<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sight").field("agent", &A::NAME).field("radius", &self.radius).finish_non_exhaustive()
    }
}

/// Marks a kernel parameter of type `Seen<O>`.
pub struct Senses<O>(PhantomData<O>);

impl<O: Positioned, A: Positioned<Position = O::Position>> Parameter<A> for Senses<O> {
    type Given<'a> = Sight<O>;
    type Scratch = (Vec<O::Position>, Vec<Stretch>);
    type One<'j> = Neighbors<'j, O>;
    type Pack<'j, B: Cpu> = Candidates<'j, B, O>;
    #[cfg(gpu)]
    type Traced<'j> = super::gpu::Nearby<O>;

    inline! {
        fn one<'j>(sight: &'j Self::Given<'_>, (points, stretches): &'j mut Self::Scratch, site: &Site<'_, 'j, A>) -> Neighbors<'j, O> {
            sight.search().one(sight.wrap(A::positions(site.lanes), points), None, stretches)
        }
        fn pack<'j, B: Cpu>(b: B, sight: &'j Self::Given<'_>, (points, stretches): &'j mut Self::Scratch, site: &Site<'_, 'j, A>) -> Candidates<'j, B, O> {
            sight.search().pack(b, sight.wrap(A::positions(site.lanes), points), None, stretches)
        }
    }

    fn check(sight: &Self::Given<'_>) -> Result<Option<f64>> {
        Extent::<O::Position>::check_radius(sight.radius).map(|()| Some(sight.radius.into()))
    }
}

impl<O: Positioned, A: Positioned<Position = O::Position>> Arguments<'_, A> for Sight<O> {
    type Parameters = Senses<O>;
}

impl<A: Positioned, F: Field<Point = A::Position> + Space<A, Index = FieldIndex<A::Position>>> Population<A, F> {
    /// Like [`run`](Self::run), for a kernel that sees the others within `radius` as they were before the pass.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Bird { #[agent(position)] pos: Vec2 }
    /// #[kernel]
    /// fn gather(me: &mut Bird, near: Neighbors<Bird>) {
    ///     for other in near {
    ///         me.pos += 0.01 * other.offset;
    ///     }
    /// }
    ///
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut birds = Population::<Bird, Field2D>::new(Field2D::bounded(10.0, 10.0)?);
    /// birds.run_near(2.0, gather, (), ctx)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// If `radius` is negative or NaN, or as for `run`.
    pub fn run_near<K: Kernel<A, InField>>(
        &mut self,
        radius: RealOf<A>,
        kernel: K,
        given: Given<'_, K::Parameters, A>,
        ctx: &mut Context,
    ) -> Result {
        Extent::<A::Position>::check_radius(radius)?;
        self.run_kernel(None, Within(radius), kernel, given, ctx)
    }

    /// Like [`update`](Self::update), for a closure that sees the others within `radius` as they were before the pass.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Bird { #[agent(position)] pos: Vec2 }
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut birds = Population::<Bird, Field2D>::new(Field2D::bounded(10.0, 10.0)?);
    /// birds.update_near(2.0, ctx, |bird, near, _| {
    ///     if near.iter().count() > 5 {
    ///         bird.die();
    ///     }
    /// })?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// If `radius` is negative or NaN, or as for [`run`](Self::run).
    pub fn update_near(
        &mut self,
        radius: RealOf<A>,
        ctx: &mut Context,
        rule: impl Fn(&mut A::Mut<'_>, Neighbors<'_, A>, &mut Draws) + Sync,
    ) -> Result {
        Extent::<A::Position>::check_radius(radius)?;
        self.pass_with::<Within<RealOf<A>>, ()>(None, Within(radius), (), ctx, |me, near, (), draws| {
            rule(me, near, draws)
        })
    }

    /// Like [`run_near`](Self::run_near), for the agents of `subset` alone. They see all their neighbours.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { #[agent(position)] pos: Vec2, infected: bool }
    /// #[kernel]
    /// fn cough(me: &mut Person, near: Neighbors<Person>, exposures: &mut Offers) {
    ///     for other in near {
    ///         exposures.offer(me.id, other.id, ());
    ///     }
    /// }
    ///
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut town = Population::<Person, Field2D>::default();
    /// let (infected, mut exposures) = (town.select(|person| person.infected), Offers::new(ctx));
    /// town.run_near_on(&infected, 2.0, cough, &mut exposures, ctx)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for `run_near`.
    pub fn run_near_on<K: Kernel<A, InField>>(
        &mut self,
        subset: &Subset<A>,
        radius: RealOf<A>,
        kernel: K,
        given: Given<'_, K::Parameters, A>,
        ctx: &mut Context,
    ) -> Result {
        Extent::<A::Position>::check_radius(radius)?;
        self.run_kernel(Some(subset), Within(radius), kernel, given, ctx)
    }

    /// Like [`update_near`](Self::update_near), for the agents of `subset` alone, and lends the closure what
    /// [`update_with`](Self::update_with) does.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { #[agent(position)] pos: Vec2, infected: bool }
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut town = Population::<Person, Field2D>::default();
    /// let (infected, mut exposures) = (town.select(|person| person.infected), Offers::new(ctx));
    /// town.update_near_on(&infected, 2.0, &mut exposures, ctx, |me, near, exposures, _| {
    ///     near.iter().for_each(|other| exposures.offer(me.id, other.id, ()));
    /// })?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for `update_near`.
    pub fn update_near_on<'a, G: Arguments<'a, A>>(
        &mut self,
        subset: &Subset<A>,
        radius: RealOf<A>,
        given: G,
        ctx: &mut Context,
        rule: impl Fn(&mut A::Mut<'_>, Neighbors<'_, A>, One<'_, G::Parameters, A>, &mut Draws) + Sync,
    ) -> Result {
        Extent::<A::Position>::check_radius(radius)?;
        self.pass_with::<Within<RealOf<A>>, G::Parameters>(Some(subset), Within(radius), given, ctx, rule)
    }

    /// A snapshot of these agents, for each agent of another population's pass to see within `radius`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Bird { #[agent(position)] pos: Vec2 }
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut birds = Population::<Bird, Field2D>::new(Field2D::bounded(10.0, 10.0)?);
    /// # let hawks = birds.clone();
    /// birds.update_with(hawks.seen_within(3.0), ctx, |bird, hawks, _| {
    ///     for hawk in hawks {
    ///         bird.pos -= hawk.offset.normalize_or_zero();
    ///     }
    /// })?;
    /// # Ok(()) }
    /// ```
    pub fn seen_within(&self, radius: RealOf<A>) -> Sight<A> {
        let (mut strips, mut lanes, mut ids) = (Strips::default(), Lanes::<A>::default(), Vec::new());
        let order = strips.sort(A::positions(self.slices()), &self.ids, radius.into());
        A::Fields::gather(&self.lanes, order, &mut lanes);
        gather(&self.ids, order, &mut ids);
        Sight { field: self.space.extent(), radius, lanes, ids, strips }
    }
}
