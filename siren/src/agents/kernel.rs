//! What `#[kernel]` implements, and the neighbours of a whole pack.

use std::ops::{Deref, Range};

use super::fields::Fields;
use super::neighbors::{Before, RealOf};
use super::{Agent, Neighbors, Positioned};
use crate::compute::{Backend, Cpu, Live, Varying, Vector, Xy, splat};
use crate::random::{DrawPack, Draws};
use crate::space::Stretch;

/// A [`kernel`](macro@crate::kernel) that steps an `A` by itself, for [`Population::run`](crate::Population::run).
#[diagnostic::on_unimplemented(
    message = "`run` needs a kernel that takes `&mut {A}` and no neighbours",
    note = "put `#[kernel]` on the function; if it takes `Neighbors`, use `run_near`; for a closure, use `update`"
)]
pub trait Kernel<A: Agent> {
    /// The parameters that the kernel takes by reference, or `()`.
    type Params: Sync;

    #[doc(hidden)]
    fn scalar(me: &mut A, params: &Self::Params, draws: &mut Draws);
    #[doc(hidden)]
    fn packed<B: Backend>(b: B, live: Live<B>, me: &mut A::Pack<B>, params: &Self::Params, draws: &mut DrawPack<B>);
}

/// A [`kernel`](macro@crate::kernel) that takes [`Neighbors`], for [`Population::run_near`](crate::Population::run_near).
#[diagnostic::on_unimplemented(
    message = "`run_near` needs a kernel that takes `&mut {A}` and `Neighbors<{A}>`",
    note = "put `#[kernel]` on the function; if it takes no neighbours, use `run`; for a closure, use `update_near`"
)]
pub trait NeighborKernel<A: Positioned> {
    /// The parameters that the kernel takes by reference, or `()`.
    type Params: Sync;

    #[doc(hidden)]
    fn scalar(me: &mut A, near: Neighbors<'_, A>, params: &Self::Params, draws: &mut Draws);
    #[doc(hidden)]
    fn packed<B: Backend>(
        b: B,
        live: Live<B>,
        me: &mut A::Pack<B>,
        near: impl Near<B, A>,
        params: &Self::Params,
        draws: &mut DrawPack<B>,
    );
}

/// What `Neighbors` becomes in a kernel's twin.
pub trait Near<B: Backend, A: Positioned>: Copy {
    /// Calls `body` on each candidate, with the slots that have it as a neighbour.
    fn each(self, live: Live<B>, body: impl FnMut(Live<B>, &NeighborPack<B, A>));
}

/// One candidate, as each agent of a pack sees it.
pub struct NeighborPack<B: Backend, A: Positioned> {
    pub offset: Varying<B, A::Position>,
    pub distance_squared: Varying<B, RealOf<A>>,
    agent: A::Pack<B>,
}

impl<B: Backend, A: Positioned> Deref for NeighborPack<B, A> {
    type Target = A::Pack<B>;
    inline! { fn deref(&self) -> &A::Pack<B> { &self.agent } }
}

/// The candidates of the pack at slots `first..`.
pub(super) struct Candidates<'a, A: Positioned> {
    pub(super) before: Before<'a, A>,
    pub(super) stretches: &'a [Stretch],
    pub(super) first: usize,
}

impl<A: Positioned> Copy for Candidates<'_, A> {}

impl<A: Positioned> Clone for Candidates<'_, A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<B: Cpu, A: Positioned> Near<B, A> for Candidates<'_, A> {
    #[inline(always)]
    fn each(self, live: Live<B>, mut body: impl FnMut(Live<B>, &NeighborPack<B, A>)) {
        let b = live.backend();
        let Before { field, lanes, radius, .. } = self.before;
        let center = A::Position::split(Varying::load(b, &A::positions(lanes)[self.first..]));
        // Nothing is within a negative limit, which spares the loop a second mask.
        let limit = live.select(splat(b, radius * radius), center.x.of(-1.0));
        for &Stretch { start, end, plain } in self.stretches {
            // Slices of one known length need no bounds checks.
            let lanes = A::Fields::part(lanes, start..end);
            let positions = A::positions(lanes);
            macro_rules! scan {
                (|$i:ident, $other:ident| $offset:expr, $allowed:expr) => {
                    for $i in 0..end - start {
                        let $other = A::Position::split(splat(b, positions[$i]));
                        let offset: Xy<B, RealOf<A>> = $offset;
                        let distance_squared = offset.x * offset.x + offset.y * offset.y;
                        let agent = A::broadcast(b, lanes, $i);
                        let pack = NeighborPack { offset: A::Position::join(offset), distance_squared, agent };
                        body(distance_squared.at_most(limit) & $allowed, &pack);
                    }
                };
            }
            if plain {
                scan!(|i, other| Xy { x: other.x - center.x, y: other.y - center.y }, splat(b, true));
            } else {
                let own = slot_numbers(b) + splat(b, self.first as u32);
                scan!(|i, other| field.offsets(center, other), !own.equals(splat(b, (start + i) as u32)));
            }
        }
    }
}

inline! {
    fn slot_numbers<B: Cpu>(b: B) -> Varying<B, u32> { Varying::gather(b, #[inline(always)] |i| i as u32) }

    /// The slots of a pack that hold one of the agents in `slots`.
    pub(super) fn occupied<B: Cpu>(b: B, slots: &Range<usize>) -> Live<B> {
        slot_numbers(b).below(splat(b, slots.len() as u32))
    }
}
