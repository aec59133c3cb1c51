//! One job of a pass: stepping its agents by a closure, a kernel's scalar reference, or a kernel's twin.

use std::marker::PhantomData;
use std::ops::Range;

use super::contacts::Everyone;
use super::context::Now;
use super::fields::Fields;
use super::kernel::as_agent;
use super::parameter::Slots;
use super::turnover::Turnover;
use super::{Agent, Fate, FatePack, FieldSet, Given, Kernel, Parameter, Site, SlicesMut};
use crate::agents::space::Strips;
use crate::base::fault::{blame_kernel, fault_in};
use crate::compute::field_set::ID;
use crate::compute::random::{DrawPack, Draws, Key};
use crate::compute::{Cpu, Job, Live, SimdLevel, Varying};
use crate::data::value::AgentId;

/// One job's share of a pass.
pub(super) struct Chunk<'a, A: Agent> {
    /// The agents' slots in the whole population.
    pub(super) slots: Slots<'a>,
    pub(super) lanes: SlicesMut<'a, A>,
    pub(super) ids: &'a [AgentId],
    pub(super) key: Key,
    pub(super) now: Now,
    pub(super) everyone: Option<&'a Everyone<'a, A>>,
    pub(super) packing: Packing<'a>,
    /// How many of the chunk's agents have been stepped.
    pub(super) done: usize,
}

/// Which agents may share a pack. Those that search for neighbours together must be near each other.
#[derive(Clone, Copy)]
pub(super) enum Packing<'a> {
    Freely,
    InStrips(&'a Strips),
    Singly,
}

/// What a job keeps for itself: its scratch for the neighbours `N` and the parameters `P`, and its births and deaths.
pub(super) struct JobOutput<'a, A: Agent, N: Parameter<A>, P: Parameter<A>> {
    pub(super) near: N::Scratch,
    pub(super) given: P::Scratch,
    pub(super) turnover: &'a mut Turnover<A>,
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

impl<'a, A: Agent> Chunk<'a, A> {
    /// Cuts the chunk into equal pieces, each of from `size` agents to about twice as many.
    pub(super) fn cut(self, size: usize) -> Vec<Self> {
        let Self { slots: all, mut lanes, ids, key, now, everyone, packing, done } = self;
        let size = ids.len().div_ceil((ids.len() / size).max(1)).max(1).next_multiple_of(16);
        let mut pieces = Vec::new();
        for (ids, first) in ids.chunks(size).zip((0..).step_by(size)) {
            let (own, slots);
            ((own, lanes), slots) = (A::Fields::split(lanes, ids.len()), all.part(first..first + ids.len()));
            pieces.push(Self { slots, lanes: own, ids, key, now, everyone, packing, done });
        }
        pieces
    }

    /// The `Site` of the agents in `at`, which counts from the start of the chunk.
    #[inline(always)]
    fn site(&self, at: Range<usize>) -> Site<'_, 'a, A> {
        Site {
            lanes: A::Fields::part(A::Fields::shared(&self.lanes), at.clone()),
            ids: &self.ids[at.clone()],
            slots: self.slots.part(at),
            everyone: self.everyone,
        }
    }

    /// Reads ahead for the next block of agents, if those in `at` start one. A whole population needs none of this, since
    /// the processor foresees reads that are in order.
    #[inline(always)]
    fn warm<P: Parameter<A>>(&self, given: &P::Given<'_>, at: Range<usize>) {
        const BLOCK: usize = 64;
        if P::MEETS && at.start % BLOCK < at.len() && matches!(self.slots, Slots::Listed(_)) {
            P::warm(given, &self.ids[at.start..self.ids.len().min(at.start + BLOCK)]);
        }
    }

    #[inline(always)]
    fn each<N: Parameter<A>, P: Parameter<A>>(
        &mut self,
        (near, given): (&N::Given<'_>, &P::Given<'_>),
        left: &mut JobOutput<'_, A, N, P>,
        mut draws: Draws,
        step: impl Fn(&mut SlicesMut<'_, A>, usize, AgentId, N::One<'_>, P::One<'_>, &mut Draws, &mut Fate<A>),
    ) {
        let mut fate = Fate::default();
        for (at, &id) in self.ids.iter().enumerate().skip(self.done) {
            self.done = at;
            self.warm::<P>(given, at..at + 1);
            let site = self.site(at..at + 1);
            let (near, given) = (N::one(near, &mut left.near, &site), P::one(given, &mut left.given, &site));
            step(&mut self.lanes, at, id, near, given, draws.turn_to(id.get()), &mut fate);
            if fate.is_pending() {
                left.turnover.record(self.slots.nth(at), id, &mut fate);
            }
        }
    }

    /// Records a pack's deaths and births in `turnover`. Each child is built by storing its fields `F` in its parent's
    /// slot, where the lanes already hold the other fields.
    #[inline(always)]
    fn record<B: Cpu, F: FieldSet>(&mut self, at: Range<usize>, fate: FatePack<B, A>, turnover: &mut Turnover<A>) {
        turnover.dead.extend(fate.dead.set_slots().map(|i| self.slots.nth(at.start + i)));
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
pub(super) struct Closure<F>(pub(super) F);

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
        let draws = Draws::for_closure(chunk.key.short());
        chunk.each((near, given), left, draws, |lanes, at, id, near, given, draws, fate| {
            A::edit(lanes, at, id, fate, |me| self.0(me, near, given, draws))
        });
    }
}

/// A rule that runs the kernel `K` at a SIMD level.
pub(super) struct Compiled<K>(pub(super) SimdLevel, pub(super) PhantomData<fn(K)>);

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
        let (now, draws) = (self.chunk.now, Draws::for_kernel(self.chunk.key, false));
        self.chunk.each((self.near, self.given), self.left, draws, |lanes, at, id, near, given, draws, fate| {
            // The scalar reference takes the user's own struct.
            let mut me = A::from_fields(Fields::cloned(A::Fields::shared(lanes), at));
            let step = || K::scalar(&mut me, near, given, now, draws, fate);
            if const { K::FIELDS.read & ID != 0 } {
                as_agent(id, step)
            } else {
                step()
            }
            me.into_fields().put(lanes, at);
        });
    }

    #[inline(always)]
    fn packed<B: Cpu>(self, b: B) {
        let Self { chunk, near, given, left } = self;
        let (mut start, mut stop) = (0, 0);
        while start < chunk.ids.len() {
            if start == stop {
                let strip = match chunk.packing {
                    Packing::Freely => usize::MAX,
                    Packing::InStrips(strips) => strips.rest_of_strip(chunk.slots.nth(start)).len(),
                    Packing::Singly => 1,
                };
                stop = start + strip.min(chunk.ids.len() - start);
            }
            let at = start..stop.min(start + B::WIDTH);
            (chunk.done, start) = (start, at.end);

            chunk.warm::<K::Parameters>(given, at.clone());
            let site = chunk.site(at.clone());
            let (near, given) =
                (N::pack(b, near, &mut left.near, &site), K::Parameters::pack(b, given, &mut left.given, &site));
            let (mut me, mut fate) = (A::load::<B, Read<A, N, K>>(b, site.lanes), FatePack::new(b));
            let (ids, live) = (Varying::load(b, site.ids), Live::between(b, 0, at.len() as i64));
            A::identify(&mut me, ids);
            K::packed(b, live, &mut me, near, given, chunk.now, &mut DrawPack::new(chunk.key, *ids, false), &mut fate);
            if const { K::TAKES_FATE } && (fate.dead.any() || !fate.young.is_empty()) {
                chunk.record::<B, Written<A, N, K>>(at.clone(), fate, left.turnover);
            }
            A::store::<B, Written<A, N, K>>(&me, A::Fields::part_mut(&mut chunk.lanes, at));
        }
    }
}
