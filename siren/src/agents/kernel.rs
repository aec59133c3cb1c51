//! What `#[kernel]` implements for a function that steps an agent.

#[cfg(gpu)]
use super::Traced;
use super::{Agent, Fate, FatePack, FieldUse, Lent, One, Pack, Parameter};
#[cfg(gpu)]
use crate::compute::gpu::Wgsl;
#[cfg(gpu)]
use crate::compute::random::TracedDraws;
use crate::compute::random::{DrawPack, Draws};
use crate::compute::{Cpu, Live};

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
        draws: &mut Draws,
        fate: &mut Fate<A>,
    );
    #[doc(hidden)]
    fn packed<B: Cpu>(
        b: B,
        live: Live<B>,
        me: &mut A::Pack<B>,
        near: Pack<'_, B, N, A>,
        given: Pack<'_, B, Self::Parameters, A>,
        draws: &mut DrawPack<B>,
        fate: &mut FatePack<B, A>,
    );
    #[doc(hidden)]
    #[cfg(gpu)]
    fn traced(
        b: Wgsl,
        live: Live<Wgsl>,
        me: &mut A::Pack<Wgsl>,
        near: Traced<'_, N, A>,
        given: Traced<'_, Self::Parameters, A>,
        draws: &mut TracedDraws,
        fate: &mut FatePack<Wgsl, A>,
    );
}
