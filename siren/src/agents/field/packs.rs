//! The neighbours of a whole pack.

use std::ops::Deref;

use super::RealOf;
use super::neighbors::Before;
use crate::agents::Positioned;
use crate::agents::fields::Fields;
use crate::agents::space::{BUNDLE, List, Stretch};
use crate::compute::field_set::{FieldSet, ID};
use crate::compute::{Cpu, Live, PackBackend, Varying, splat};

/// What `Neighbors` becomes in a kernel's twin.
pub trait Near<B: PackBackend, A: Positioned>: Copy {
    /// Calls `body` on each candidate, with the slots that have it as a neighbour.
    fn each<F: FieldSet>(self, used: F, live: Live<B>, body: impl FnMut(Live<B>, &NeighborPack<B, A>));
}

/// One candidate, as each agent of a pack sees it.
pub struct NeighborPack<B: PackBackend, A: Positioned> {
    pub offset: Varying<B, A::Position>,
    pub distance_squared: Varying<B, RealOf<A>>,
    pub(super) agent: A::Pack<B>,
}

impl<B: PackBackend, A: Positioned> Deref for NeighborPack<B, A> {
    type Target = A::Pack<B>;
    inline! { fn deref(&self) -> &A::Pack<B> { &self.agent } }
}

/// The possible neighbours of a pack of agents at `centers`.
pub struct Candidates<'a, B: PackBackend, A: Positioned> {
    pub(super) before: Before<'a, A>,
    pub(super) stretches: &'a [Stretch],
    pub(super) list: List<'a>,
    pub(super) centers: Varying<B, A::Position>,
    /// The pack's first slot, if it is among the candidates itself.
    pub(super) own: Option<usize>,
}

impl<B: PackBackend, A: Positioned> Copy for Candidates<'_, B, A> {}

impl<B: PackBackend, A: Positioned> Clone for Candidates<'_, B, A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<B: Cpu, A: Positioned> Near<B, A> for Candidates<'_, B, A> {
    #[inline(always)]
    fn each<F: FieldSet>(self, _: F, live: Live<B>, mut body: impl FnMut(Live<B>, &NeighborPack<B, A>)) {
        let (b, centers, Before { field, lanes, ids, radius }) = (live.backend(), self.centers, self.before);
        // Nothing is within a negative limit, which spares the loop a second mask.
        let limit: Varying<B, RealOf<A>> = splat(b, radius * radius);
        let limit = live.select(limit, limit.of(-1.0));
        if self.list.len > 0 {
            let (lanes, counts) =
                (A::Fields::part(lanes, 0..ids.len()), Varying::load(b, &self.list.counts[..B::WIDTH]));
            for (k, row) in (0_u32..).zip(self.list.slots.chunks_exact(BUNDLE).take(self.list.len)) {
                let slots = &row[..B::WIDTH];
                let offset = field.offsets(centers, Varying::pick(b, A::positions(lanes), slots));
                let mut pack = NeighborPack::<B, A> {
                    offset,
                    distance_squared: offset.inner(offset),
                    agent: A::gather::<B, F>(b, lanes, slots),
                };
                if const { F::BITS & ID != 0 } {
                    A::identify(&mut pack.agent, Varying::pick(b, ids, slots));
                }
                body(pack.distance_squared.at_most(limit) & splat::<B, u32>(b, k).below(counts), &pack);
            }
        }
        for &Stretch { start, end, plain } in self.stretches {
            // Slices of one known length need no bounds checks.
            let lanes = A::Fields::part(lanes, start..end);
            let positions = A::positions(lanes);
            macro_rules! scan {
                (|$i:ident, $other:ident| $offset:expr, $allowed:expr) => {
                    for $i in 0..end - start {
                        let $other: Varying<B, A::Position> = splat(b, positions[$i]);
                        let offset: Varying<B, A::Position> = $offset;
                        let mut pack = NeighborPack::<B, A> {
                            offset,
                            distance_squared: offset.inner(offset),
                            agent: A::broadcast::<B, F>(b, lanes, $i),
                        };
                        if const { F::BITS & ID != 0 } {
                            A::identify(&mut pack.agent, splat(b, ids[start + $i]));
                        }
                        body(pack.distance_squared.at_most(limit) & $allowed, &pack);
                    }
                };
            }
            if plain {
                scan!(
                    |i, other| Varying::<B, A::Position>::zip(
                        other,
                        centers,
                        #[inline(always)]
                        |to, from| to - from
                    ),
                    splat(b, true)
                );
            } else {
                let own = Varying::gather(
                    b,
                    #[inline(always)]
                    |i| self.own.map_or(u32::MAX, |first| (first + i) as u32),
                );
                scan!(|i, other| field.offsets(centers, other), !own.equals(splat(b, (start + i) as u32)));
            }
        }
    }
}
