//! An agent's neighbours in a pass, one agent at a time.

use std::ops::{Deref, Range};

use super::{Positioned, Slices};
use crate::compute::Vector;
use crate::space::{Field2D, Stretch};
use crate::value::AgentId;

/// The type of the coordinates of `A`.
pub(super) type RealOf<A> = <<A as Positioned>::Position as Vector>::Real;

/// A nearby agent. Its own fields, and its `id`, are reached through `Deref`.
pub struct Neighbor<'a, A: Positioned> {
    /// The shortest vector to it, which on a torus may cross an edge.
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

/// Everyone as they were before a pass, in sorted order.
pub(super) struct Before<'a, A: Positioned> {
    pub(super) field: Field2D<RealOf<A>>,
    pub(super) lanes: Slices<'a, A>,
    pub(super) ids: &'a [AgentId],
    pub(super) radius: RealOf<A>,
}

/// The other agents within the radius of a pass, as they were before it. Loop over it with `for`.
///
/// The order follows from the agents' positions and ids, and is the same on every back end.
pub struct Neighbors<'a, A: Positioned> {
    pub(super) before: Before<'a, A>,
    pub(super) stretches: &'a [Stretch],
    pub(super) slot: usize,
}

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
    #[inline]
    pub fn iter(self) -> NeighborIter<'a, A> {
        NeighborIter { near: self, slots: 0..0, center: A::positions(self.before.lanes)[self.slot] }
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
    center: A::Position,
}

impl<'a, A: Positioned> Iterator for NeighborIter<'a, A> {
    type Item = Neighbor<'a, A>;

    #[inline]
    fn next(&mut self) -> Option<Neighbor<'a, A>> {
        let Before { field, lanes, ids, radius } = self.near.before;
        loop {
            for slot in &mut self.slots {
                let offset = field.offset(self.center, A::positions(lanes)[slot]);
                let distance_squared = Field2D::<RealOf<A>>::length_squared(offset);
                if distance_squared <= radius * radius && slot != self.near.slot {
                    return Some(Neighbor { offset, distance_squared, agent: A::read(lanes, slot, ids[slot]) });
                }
            }
            let stretch = self.near.stretches.split_off_first()?;
            self.slots = stretch.start..stretch.end;
        }
    }
}
