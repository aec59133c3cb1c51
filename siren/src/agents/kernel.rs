//! What `#[kernel]` implements for a function that steps an agent.

use std::cell::Cell;

#[cfg(gpu)]
use super::Traced;
use super::context::Now;
use super::{Agent, Fate, FatePack, FieldUse, Lent, One, Pack, Parameter};
#[cfg(gpu)]
use crate::compute::gpu::Wgsl;
#[cfg(gpu)]
use crate::compute::random::TracedDraws;
use crate::compute::random::{DrawPack, Draws};
use crate::compute::{Cpu, Live};
use crate::data::value::AgentId;

/// A [`kernel`](macro@crate::kernel) that steps an `A`. `N` is the kind of neighbours that it takes.
#[diagnostic::on_unimplemented(
    message = "this pass needs a kernel that takes `&mut {A}`, and the neighbours that the pass has",
    note = "`run` takes a `#[kernel]` with no neighbours; `run_near` takes one with `Neighbors` in a field, or `Links` on a network",
    note = "for a closure, use `update` or `update_near`"
)]
pub trait Kernel<A: Agent, N: Parameter<A> = ()> {
    #[doc(hidden)]
    type Parameters: Lent<A>;
    #[doc(hidden)]
    const NAME: &'static str;
    #[doc(hidden)]
    const TAKES_FATE: bool;
    #[doc(hidden)]
    const FIELDS: FieldUse;

    #[doc(hidden)]
    fn scalar(
        me: &mut A,
        near: One<'_, N, A>,
        given: One<'_, Self::Parameters, A>,
        now: Now,
        draws: &mut Draws,
        fate: &mut Fate<A>,
    );
    #[doc(hidden)]
    #[expect(clippy::too_many_arguments, reason = "one for each kind of thing that a kernel can take")]
    fn packed<B: Cpu>(
        b: B,
        live: Live<B>,
        me: &mut A::Pack<B>,
        near: Pack<'_, B, N, A>,
        given: Pack<'_, B, Self::Parameters, A>,
        now: Now,
        draws: &mut DrawPack<B>,
        fate: &mut FatePack<B, A>,
    );
    #[doc(hidden)]
    #[cfg(gpu)]
    #[expect(clippy::too_many_arguments, reason = "as for `packed`")]
    fn traced(
        b: Wgsl,
        live: Live<Wgsl>,
        me: &mut A::Pack<Wgsl>,
        near: Traced<'_, N, A>,
        given: Traced<'_, Self::Parameters, A>,
        now: Now,
        draws: &mut TracedDraws,
        fate: &mut FatePack<Wgsl, A>,
    );
}

thread_local! {
    /// The agent that a scalar reference is stepping on this thread, if its kernel reads `me.id`.
    static STEPPING: Cell<Option<AgentId>> = const { Cell::new(None) };
}

/// Calls `work`, in which [`own_id`] is `id`.
pub(super) fn as_agent(id: AgentId, work: impl FnOnce()) {
    STEPPING.set(Some(id));
    work();
    STEPPING.set(None);
}

/// What `me.id` becomes in a scalar reference, which has only the user's struct.
pub fn own_id<A: Agent>(_me: &A) -> AgentId {
    STEPPING.get().unwrap_or_else(|| {
        crate::base::fault::fault(format_args!(
            "a kernel that reads `me.id` has been called outside its pass; pass it the id"
        ));
        AgentId::new(0)
    })
}
