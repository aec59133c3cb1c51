//! A population's passes on the GPU.
//!
//! An agent is a record of words, and one thread steps it in place. Agents never change slots there, so
//! their ids, their other fields and the host's indexes stay valid.
#![allow(missing_docs, reason = "public only for the macros")]

mod deposits;
mod layer;

use std::sync::Arc;

pub use layer::TracedLayer;

use super::fields::Fields;
use super::pass::Neighborhood;
use super::{Agent, FatePack, Given, Kernel, Lanes, Listed, Parameter, Population, Positioned, Shared, Space};
use crate::agents::context::Context;
use crate::base::error::Result;
use crate::compute::field_set::AllFields;
use crate::compute::gpu::{Access, Array, Bound, Encoder, On, Session, Wgsl, Word, constant, encode, words_of};
use crate::compute::random::{Key, TracedDraws};
use crate::compute::{PackBackend, Packed, PassReport, Scalar, single};

pub type Traced<'j, P, A> = <P as Parameter<A>>::Traced<'j>;

/// The thread that steps an agent or a cell.
pub struct Thread {
    pub(crate) number: Word,
    /// How many threads the pass has.
    pub(crate) count: usize,
    /// The words of the thread's agent before the pass.
    pub(crate) me: Vec<Word>,
}

/// A parameter of a kernel that a shader can be given.
pub trait Lent<A: Agent>: Parameter<A> {
    /// The work that tracing finds must be done after the pass, such as applying deposits.
    type PendingDeposits: Default;

    fn lend<'j>(given: &'j Self::Given<'_>, pending: &'j Self::PendingDeposits, thread: &Thread) -> Self::Traced<'j>;
    fn settle(_given: Self::Given<'_>, _ledger: Self::PendingDeposits, _gpu: &Arc<Session>) {}
}

impl<A: Agent, P: Sync + 'static> Lent<A> for Shared<P> {
    type PendingDeposits = ();

    fn lend<'j>(given: &'j Self::Given<'_>, (): &'j (), _: &Thread) -> &'j P {
        given
    }
}

impl<A: Agent, T: Sync + 'static> Lent<A> for Listed<T> {
    type PendingDeposits = ();

    fn lend<'j>(list: &'j Self::Given<'_>, (): &'j (), _: &Thread) -> &'j [T] {
        list
    }
}

/// A [`Neighborhood`] in a shader.
pub(super) trait GpuNeighborhood<A: Agent, S: Space<A>>: Neighborhood<A, S> {
    /// The slot that a thread steps, and its neighbours. The pass changes `agents`, so neighbours must be read from a
    /// copy.
    fn look<'a>(
        &self,
        population: &'a Population<A, S>,
        agents: &Array,
        thread: Word,
    ) -> (Word, Traced<'a, Self::Near, A>);
}

impl<A: Agent, S: Space<A>> GpuNeighborhood<A, S> for () {
    fn look<'a>(&self, _: &'a Population<A, S>, _: &Array, thread: Word) -> (Word, Traced<'a, (), A>) {
        (thread, ())
    }
}

pub(crate) fn encode_lanes<A: Agent>(lanes: &Lanes<A>, len: usize) -> Vec<u32> {
    let (lanes, mut words) = (A::Fields::slices(lanes), Encoder(Vec::with_capacity(len * A::WORDS)));
    (0..len).for_each(|slot| A::to_words(A::broadcast::<_, AllFields>(Scalar, lanes, slot), &mut words));
    words.0
}

/// Decodes agents that were copied back from the GPU. Fields that kernels cannot see are taken from `old`.
pub(crate) fn decode_lanes<A: Agent>(old: &Lanes<A>, words: Vec<u32>) -> Lanes<A> {
    let (len, mut lanes) = (words.len().checked_div(A::WORDS).unwrap_or(0), old.clone());
    let (mut words, mut all) = (words.into_iter().map(single), A::Fields::slices_mut(&mut lanes));
    for slot in 0..len {
        A::store::<_, AllFields>(&A::from_words(Scalar, &mut words), A::Fields::part_mut(&mut all, slot..slot + 1));
    }
    drop(all);
    lanes
}

pub(super) fn position<A: Positioned>(agent: impl IntoIterator<Item = Word>) -> On<A::Position> {
    On::from_words(Wgsl, &mut agent.into_iter().skip(A::WORDS_BEFORE))
}

pub(super) fn reposition<A: Positioned>(agent: &mut [Word], to: impl FnOnce(On<A::Position>) -> On<A::Position>) {
    let words = words_of(to(position::<A>(agent.iter().copied())));
    agent[A::WORDS_BEFORE..][..A::Position::WORDS].copy_from_slice(&words);
}

impl<A: Agent, S: Space<A>> Population<A, S> {
    /// Queues a kernel's pass on the GPU, or returns `None` if it must run on the CPU.
    #[inline]
    pub(super) fn offload<O: GpuNeighborhood<A, S>, K: Kernel<A, O::Near>>(
        &mut self,
        is_subset: bool,
        neighborhood: &O,
        given: &Given<'_, K::Parameters, A>,
        key: Key,
        ctx: &Context,
    ) -> Result<Option<<K::Parameters as Lent<A>>::PendingDeposits>> {
        let (Some(gpu), count) = (ctx.gpu().filter(|_| !self.is_empty()), self.len()) else { return Ok(None) };
        let pass = PassReport::new(K::NAME, A::NAME);
        if K::TAKES_FATE || is_subset {
            gpu.note(pass.on_cpu(if is_subset { "it is over a subset" } else { "it has births or deaths" }));
            return Ok(None);
        }
        self.check_idle("a pass")?;
        K::Parameters::check(given)?;
        S::invalidate(&mut self.index);
        let array = self.lanes.lend_mut(gpu, |lanes| encode_lanes::<A>(lanes, count), decode_lanes::<A>);
        let (ids, pending) = (self.ids.lend(gpu, |ids| encode(ids.iter().map(|id| id.get()))), Default::default());
        let is_queued = gpu.pass(pass, count, |number| {
            let (agents, live) = (Bound::new("agents", &array, Access::Write), constant(true));
            let (slot, near) = neighborhood.look(self, &array, number);
            Wgsl.begin("me");
            let thread = Thread { number, count, me: agents.record(slot, A::WORDS).collect() };
            let mut me = A::from_words(Wgsl, &mut thread.me.iter().copied());
            Wgsl.end();
            let id: Vec<_> = Bound::new("ids", &ids, Access::Read).record(slot, 2).collect();
            let (mut draws, mut words) = (TracedDraws::new(key, [id[0], id[1]], false), Vec::new());
            A::identify(&mut me, On::from_words(Wgsl, &mut id.into_iter()));
            let given = K::Parameters::lend(given, &pending, &thread);
            K::traced(Wgsl, live, &mut me, near, given, ctx.now(), &mut draws, &mut FatePack::new(Wgsl));
            A::to_words(me, &mut words);
            self.space.confine_traced(&mut words);
            agents.set_record(live, slot, &words);
        });
        Ok(is_queued.then_some(pending))
    }

    /// Ends a pass that has been queued.
    pub(super) fn finish_gpu_pass<P: Lent<A>>(
        &mut self,
        given: P::Given<'_>,
        pending: P::PendingDeposits,
        ctx: &Context,
    ) -> Result {
        let Some(gpu) = ctx.gpu() else { return Ok(()) };
        P::settle(given, pending, gpu);
        let kept =
            if self.space.can_be_broken() { self.space.check(&self.index, self.slices(), &self.ids) } else { Ok(()) };
        gpu.check().and(kept)
    }
}
