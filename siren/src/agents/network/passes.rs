//! Passes in which nodes see their neighbours.

use std::marker::PhantomData;
use std::ops::Deref;

use super::links::{Links, Nodes};
use crate::agents::context::Context;
use crate::agents::fields::{Fields, lanes_in};
use crate::agents::parameter::Slots;
use crate::agents::pass::{Frozen, Neighborhood};
use crate::agents::space::{Label, Network, Side};
use crate::agents::{Agent, Arguments, Given, Kernel, One, Parameter, Population, Site, Subset};
use crate::base::error::Result;
use crate::compute::field_set::{FieldSet, ID, field_bits};
use crate::compute::random::Draws;
use crate::compute::{Cpu, Live, PackBackend, Packed, Varying, array_of, splat};

/// With fewer nodes than this, a lane tends to stay in the processor's cache, and prefetching would only add work.
const MANY_NODES: usize = 1 << 17;

/// What `Links` becomes in a kernel's twin.
#[allow(missing_docs, reason = "public only for the macros")]
pub trait LinkPacks<B: PackBackend, A: Agent, L: Packed = ()>: Copy {
    /// Calls `body` on each node's first neighbour, then on each node's second, and so on.
    fn each<F: FieldSet>(self, used: F, live: Live<B>, body: impl FnMut(Live<B>, &LinkedPack<B, A, L>));
    fn degree(self, live: Live<B>) -> Varying<B, u32>;
}

pub struct LinkPack<B: PackBackend, L: Packed> {
    pub weight: Varying<B, f64>,
    pub label: Varying<B, L>,
}

/// A neighbour for each node of a pack.
pub struct LinkedPack<B: PackBackend, A: Agent, L: Packed> {
    pub link: LinkPack<B, L>,
    pub(in crate::agents) agent: A::Pack<B>,
}

impl<B: PackBackend, A: Agent, L: Packed> Deref for LinkedPack<B, A, L> {
    type Target = A::Pack<B>;
    inline! { fn deref(&self) -> &A::Pack<B> { &self.agent } }
}

/// The adjacency rows of a pack of nodes.
pub struct Rows<'a, B: PackBackend, A: Agent, L> {
    nodes: Nodes<'a, A, L>,
    start: Varying<B, u32>,
    end: Varying<B, u32>,
    /// The neighbours of the nodes that come next, to prefetch.
    ahead: &'a [u32],
}

impl<B: PackBackend, A: Agent, L> Copy for Rows<'_, B, A, L> {}

impl<B: PackBackend, A: Agent, L> Clone for Rows<'_, B, A, L> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<B: Cpu, A: Agent, L: Packed> LinkPacks<B, A, L> for Rows<'_, B, A, L> {
    inline! {
        fn each<F: FieldSet>(self, _: F, mut live: Live<B>, mut body: impl FnMut(Live<B>, &LinkedPack<B, A, L>)) {
            let (b, Nodes { graph, lanes, ids }, mut next) = (live.backend(), self.nodes, self.start);
            let (Some(any), others) = (graph.links().first(), graph.others()) else { return };
            // Lanes of one known length share their bounds checks.
            let lanes = A::Fields::part(lanes, 0..ids.len());
            let mut ahead = self.ahead.chunks_exact(B::WIDTH);
            loop {
                live = live & next.below(self.end);
                if !live.any() {
                    return;
                }
                for &slot in ahead.next().unwrap_or_default() {
                    A::Fields::prefetch(lanes, slot as usize, const { lanes_in::<A, F>() });
                }
                // A slot that has no neighbours left stays at one entry, whose node is then in the cache.
                let slots = Varying::look_up(others, next);
                let slots: [u32; 16] = array_of(#[inline(always)] |i| slots.slot(i % B::WIDTH));
                let link = if const { F::BITS & field_bits(&["link"]) == 0 } {
                    LinkPack { weight: splat(b, 0.0), label: splat(b, L::BLANK) }
                } else {
                    LinkPack {
                        weight: Varying::gather(b, #[inline(always)] |i| graph.link_of(next.slot(i) as usize, any).weight),
                        label: Varying::gather(b, #[inline(always)] |i| graph.link_of(next.slot(i) as usize, any).label),
                    }
                };
                let mut agent = A::gather::<B, F>(b, lanes, &slots);
                if const { F::BITS & ID != 0 } {
                    A::identify(&mut agent, Varying::pick(b, ids, &slots));
                }
                body(live, &LinkedPack { link, agent });
                next = next + u32::or_blank(live, next.of(1.0));
            }
        }

        fn degree(self, _: Live<B>) -> Varying<B, u32> { self.end - self.start }
    }
}

/// Marks a kernel parameter of type `Links<A, L>`.
pub struct OnNetwork<L = ()>(PhantomData<L>);

pub struct Wiring<'a, A: Agent, L>(Nodes<'a, A, L>, Side);

impl<A: Agent, L> Wiring<'_, A, L> {
    inline! { fn nodes(&self) -> Nodes<'_, A, L> { Nodes { graph: self.0.graph, lanes: A::Fields::shorten(self.0.lanes), ids: self.0.ids } } }
}

impl<A: Agent, L: Label> Parameter<A> for OnNetwork<L> {
    type Given<'a> = Wiring<'a, A, L>;
    type Scratch = ();
    type One<'j> = Links<'j, A, L>;
    type Pack<'j, B: Cpu> = Rows<'j, B, A, L>;
    #[cfg(gpu)]
    type Traced<'j> = super::gpu::TracedRow<'j, L>;

    inline! {
        fn one<'j>(wiring: &'j Self::Given<'_>, (): &'j mut (), site: &Site<'_, 'j, A>) -> Links<'j, A, L> {
            let entries = wiring.0.graph.entries(site.slots.nth(0), wiring.1);
            Links { nodes: wiring.nodes(), start: entries.start, end: entries.end }
        }

        fn pack<'j, B: Cpu>(b: B, wiring: &'j Self::Given<'_>, (): &'j mut (), site: &Site<'_, 'j, A>) -> Rows<'j, B, A, L> {
            let [start, end] = wiring.0.graph.entries_of_pack(b, site.slots, site.ids.len(), wiring.1);
            let is_worthwhile = wiring.0.ids.len() >= MANY_NODES && matches!(site.slots, Slots::From(_));
            let ahead = wiring.0.graph.others().get(end.slot(B::WIDTH - 1) as usize..).filter(|_| is_worthwhile);
            Rows { nodes: wiring.nodes(), start, end, ahead: ahead.unwrap_or_default() }
        }
    }
}

/// The neighbours on one side of each node.
pub(super) struct AlongEdges(pub(super) Side);

impl<A: Agent, L: Label> Neighborhood<A, Network<L>> for AlongEdges {
    type Near = OnNetwork<L>;

    fn near<'a>(&'a self, frozen: &Frozen<'a, A, Network<L>>) -> Given<'a, OnNetwork<L>, A> {
        Wiring(Nodes { graph: frozen.index, lanes: frozen.before, ids: frozen.ids }, frozen.space.side(self.0))
    }
}

impl<A: Agent, L: Label> Population<A, Network<L>> {
    pub(in crate::agents) fn tidy(&mut self) {
        if self.check_idle("").is_ok()
            && let Some(order) = self.index.tidy()
        {
            A::Fields::gather(&self.lanes, &order, &mut self.before);
            std::mem::swap(&mut *self.lanes, &mut self.before);
            *self.ids = order.iter().map(|&slot| self.ids[slot as usize]).collect();
            self.parents.reorder(&order, &mut self.spare_ids);
            self.forget_slots();
        }
    }

    /// Like [`run`](Self::run), for a kernel that sees its [`Links`] as they were before the pass.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { infected: bool }
    /// #[kernel]
    /// fn catch(me: &mut Person, contacts: Links<Person>, rng: &mut Draws) {
    ///     for other in contacts {
    ///         if other.infected && rng.chance(0.1) {
    ///             me.infected = true;
    ///         }
    ///     }
    /// }
    ///
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut town = Population::<Person, Network>::default();
    /// town.run_near(catch, (), ctx)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for `run`.
    pub fn run_near<K: Kernel<A, OnNetwork<L>>>(
        &mut self,
        kernel: K,
        given: Given<'_, K::Parameters, A>,
        ctx: &mut Context,
    ) -> Result {
        self.tidy();
        self.run_kernel(None, AlongEdges(Side::Incoming), kernel, given, ctx)
    }

    /// Like [`update`](Self::update), for a closure that sees its [`Links`] as they were before the pass.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { infected: bool }
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut town = Population::<Person, Network>::default();
    /// town.update_near(ctx, |person, contacts, rng| {
    ///     person.infected |= contacts.iter().any(|other| other.infected && rng.chance(0.1));
    /// })?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub fn update_near(
        &mut self,
        ctx: &mut Context,
        rule: impl Fn(&mut A::Mut<'_>, Links<'_, A, L>, &mut Draws) + Sync,
    ) -> Result {
        self.tidy();
        self.pass_with::<AlongEdges, ()>(None, AlongEdges(Side::Incoming), (), ctx, |me, near, (), draws| {
            rule(me, near, draws)
        })
    }

    /// Like [`run_near`](Self::run_near), for the agents of `subset` alone. They see all their neighbours.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { #[agent(position)] pos: Vec2, infected: bool }
    /// #[kernel]
    /// fn cough(me: &mut Person, near: Links<Person>, exposures: &mut Offers) {
    ///     for other in near {
    ///         exposures.offer(me.id, other.id, ());
    ///     }
    /// }
    ///
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut town = Population::<Person, Network>::default();
    /// let (infected, mut exposures) = (town.select(|person| person.infected), Offers::new(ctx));
    /// town.run_near_on(&infected, cough, &mut exposures, ctx)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for `run_near`.
    pub fn run_near_on<K: Kernel<A, OnNetwork<L>>>(
        &mut self,
        subset: &Subset<A>,
        kernel: K,
        given: Given<'_, K::Parameters, A>,
        ctx: &mut Context,
    ) -> Result {
        self.tidy();
        self.run_kernel(Some(subset), AlongEdges(Side::Incoming), kernel, given, ctx)
    }

    /// Like [`update_near`](Self::update_near), for the agents of `subset` alone, and lends the closure what
    /// [`update_with`](Self::update_with) does.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { #[agent(position)] pos: Vec2, infected: bool }
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut town = Population::<Person, Network>::default();
    /// let (infected, mut exposures) = (town.select(|person| person.infected), Offers::new(ctx));
    /// town.update_near_on(&infected, &mut exposures, ctx, |me, near, exposures, _| {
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
        given: G,
        ctx: &mut Context,
        rule: impl Fn(&mut A::Mut<'_>, Links<'_, A, L>, One<'_, G::Parameters, A>, &mut Draws) + Sync,
    ) -> Result {
        self.tidy();
        self.pass_with::<AlongEdges, G::Parameters>(Some(subset), AlongEdges(Side::Incoming), given, ctx, rule)
    }

    /// Like [`run_near_on`](Self::run_near_on), but on a directed network each agent sees those that it has an edge
    /// *to*. Use it to send along edges.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Neuron { v: f64 }
    /// #[kernel]
    /// fn fire(me: &mut Neuron, targets: Links<Neuron>, kicks: &mut Offers<f64>) {
    ///     me.v = 0.0;
    ///     for target in targets {
    ///         kicks.offer(me.id, target.id, target.link.weight);
    ///     }
    /// }
    ///
    /// # fn step(brain: &mut Population<Neuron, Network>, ctx: &mut Context) -> Result {
    /// let (spiking, mut kicks) = (brain.select(|neuron| neuron.v > 20.0), Offers::new(ctx));
    /// brain.run_outward_on(&spiking, fire, &mut kicks, ctx)?;
    /// brain.apply(kicks, |neuron, kick| neuron.v += kick.value)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for `run_near`.
    pub fn run_outward_on<K: Kernel<A, OnNetwork<L>>>(
        &mut self,
        subset: &Subset<A>,
        kernel: K,
        given: Given<'_, K::Parameters, A>,
        ctx: &mut Context,
    ) -> Result {
        self.tidy();
        self.run_kernel(Some(subset), AlongEdges(Side::Outgoing), kernel, given, ctx)
    }

    /// Like [`run_outward_on`](Self::run_outward_on), for a closure.
    ///
    /// See [`update_near_on`](Self::update_near_on) for an example.
    ///
    /// # Errors
    /// As for `update_near`.
    pub fn update_outward_on<'a, G: Arguments<'a, A>>(
        &mut self,
        subset: &Subset<A>,
        given: G,
        ctx: &mut Context,
        rule: impl Fn(&mut A::Mut<'_>, Links<'_, A, L>, One<'_, G::Parameters, A>, &mut Draws) + Sync,
    ) -> Result {
        self.tidy();
        self.pass_with::<AlongEdges, G::Parameters>(Some(subset), AlongEdges(Side::Outgoing), given, ctx, rule)
    }
}
