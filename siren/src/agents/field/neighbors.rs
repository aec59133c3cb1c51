//! An agent's neighbours in a pass, one agent at a time.

use std::ops::{Deref, Range};

use super::RealOf;
use crate::agents::space::{BUNDLE, Extent, List, Stretch};
use crate::agents::{Positioned, Slices};
use crate::data::value::AgentId;

/// A nearby agent. Its own fields, and its `id`, are reached through `Deref`.
pub struct Neighbor<'a, A: Positioned> {
    /// The shortest vector to the neighbour, which on a torus may cross an edge.
    pub offset: A::Position,
    /// The squared length of `offset`.
    pub distance_squared: RealOf<A>,
    pub(super) agent: A::Ref<'a>,
}

impl<'a, A: Positioned> Deref for Neighbor<'a, A> {
    type Target = A::Ref<'a>;

    #[inline]
    fn deref(&self) -> &A::Ref<'a> {
        &self.agent
    }
}

/// All agents as they were before a pass, in sorted order.
pub(super) struct Before<'a, A: Positioned> {
    pub(super) field: Extent<A::Position>,
    pub(super) lanes: Slices<'a, A>,
    pub(super) ids: &'a [AgentId],
    pub(super) radius: RealOf<A>,
}

/// The other agents within the radius of a pass, as they were before the pass. Loop over them with `for`.
///
/// The order has no meaning. It is the same on any threads and at any SIMD level, and in a run that is resumed.
///
/// ```
/// # use siren::prelude::*;
/// # #[derive(Agent, Clone)] struct Bird { #[agent(position)] pos: Vec2 }
/// #[kernel]
/// fn avoid(me: &mut Bird, near: Neighbors<Bird>) {
///     for other in near {
///         me.pos -= other.offset / (1.0 + other.distance_squared);
///     }
/// }
/// ```
pub struct Neighbors<'a, A: Positioned> {
    pub(super) before: Before<'a, A>,
    pub(super) stretches: &'a [Stretch],
    pub(super) list: List<'a>,
    pub(super) center: A::Position,
    /// The slot of the agent whose neighbours these are, if it is in the same population.
    pub(super) own: Option<usize>,
}

/// The agents of another population that are near, from its [`seen_within`](crate::Population::seen_within).
///
/// ```
/// # use siren::prelude::*;
/// # #[derive(Agent, Clone)]
/// # struct Animal { #[agent(position)] pos: Vec2 }
/// #[kernel]
/// fn flee(me: &mut Animal, wolves: Seen<Animal>) {
///     for wolf in wolves {
///         me.pos -= wolf.offset.normalize_or_zero();
///     }
/// }
///
/// type Herd = Population<Animal, Field2D>;
///
/// fn step(sheep: &mut Herd, wolves: &Herd, ctx: &mut Context) -> Result {
///     sheep.run(flee, wolves.seen_within(5.0), ctx)
/// }
/// ```
pub type Seen<'a, A> = Neighbors<'a, A>;

macro_rules! copy {
    ($($name:ident),*) => {$(
        impl<A: Positioned> Copy for $name<'_, A> {}

        impl<A: Positioned> Clone for $name<'_, A> {
            fn clone(&self) -> Self {
                *self
            }
        }
    )*};
}

copy!(Neighbor, Before, Neighbors);

impl<'a, A: Positioned> Neighbors<'a, A> {
    /// The neighbours, for use with iterator methods in a closure pass.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Bird { #[agent(position)] pos: Vec2 }
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut birds = Population::<Bird, Field2D>::new(Field2D::bounded(10.0, 10.0)?);
    /// birds.update_near(2.0, ctx, |bird, near, _| {
    ///     bird.pos += 0.01 * near.iter().map(|other| other.offset).sum::<Vec2>();
    /// })?;
    /// # Ok(()) }
    /// ```
    #[inline]
    pub fn iter(self) -> NeighborIter<'a, A> {
        NeighborIter { near: self, slots: 0..0 }
    }
}

impl<'a, A: Positioned> IntoIterator for Neighbors<'a, A> {
    type Item = Neighbor<'a, A>;
    type IntoIter = NeighborIter<'a, A>;

    #[inline]
    fn into_iter(self) -> NeighborIter<'a, A> {
        self.iter()
    }
}

/// The iterator of [`Neighbors`].
pub struct NeighborIter<'a, A: Positioned> {
    near: Neighbors<'a, A>,
    slots: Range<usize>,
}

impl<'a, A: Positioned> Iterator for NeighborIter<'a, A> {
    type Item = Neighbor<'a, A>;

    #[inline]
    fn next(&mut self) -> Option<Neighbor<'a, A>> {
        let Before { field, lanes, ids, radius } = self.near.before;
        loop {
            for slot in &mut self.slots {
                let (offset, distance_squared) = field.offset(self.near.center, A::positions(lanes)[slot]);
                if distance_squared <= radius * radius && Some(slot) != self.near.own {
                    return Some(Neighbor { offset, distance_squared, agent: A::read(lanes, slot, ids[slot]) });
                }
            }
            self.slots = if let List { slots: [slot, rest @ ..], len: len @ 1.., .. } = self.near.list {
                (self.near.list.slots, self.near.list.len) = (&rest[BUNDLE - 1..], len - 1);
                *slot as usize..*slot as usize + 1
            } else {
                self.near.stretches.split_off_first().map(|stretch| stretch.start..stretch.end)?
            };
        }
    }
}

debug_by_name!([A: Positioned] Neighbor<'_, A>);
debug_by_name!([A: Positioned] Neighbors<'_, A>);
debug_by_name!([A: Positioned] NeighborIter<'_, A>);
