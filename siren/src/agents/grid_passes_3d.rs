//! Passes in which the agents of a grid in three dimensions see those near them.

use std::marker::PhantomData;

use glam::IVec3;

use super::fields::Fields;
use super::grid::build;
use super::pass::{Frozen, Neighborhood};
use super::{Given, Parameter, Population, Positioned, Site, Slices, Space};
use crate::agents::context::Context;
use crate::agents::space::{DenseGrid3D, Grid, Occupancy, SparseGrid3D};
use crate::base::error::Result;
use crate::compute::Cpu;
use crate::compute::random::Draws;
use crate::data::value::AgentId;
use crate::geometry::grid::{Lattice3D, Reach};

/// The other agents within reach of an agent on a grid in three dimensions, as they were before the pass. It is an
/// iterator.
pub struct GridNeighbors3D<'a, A: Positioned> {
    slots: &'a [usize],
    lanes: Slices<'a, A>,
    ids: &'a [AgentId],
}

impl<A: Positioned> GridNeighbors3D<'_, A> {
    /// The neighbours that are left, to go through without using them up.
    pub fn iter(&self) -> Self {
        Self { ..*self }
    }
}

impl<'a, A: Positioned> Iterator for GridNeighbors3D<'a, A> {
    type Item = A::Ref<'a>;

    #[inline]
    fn next(&mut self) -> Option<A::Ref<'a>> {
        self.slots.split_off_first().map(|&slot| A::read(self.lanes, slot, self.ids[slot]))
    }
}

debug_by_name!([A: Positioned] GridNeighbors3D<'_, A>);

struct OnGrid<G>(PhantomData<G>);

impl<A: Positioned<Position = IVec3>, G: Grid<Lattice3D> + Space<A>> Parameter<A> for OnGrid<G> {
    type Given<'a> = (&'a G, &'a Occupancy<G::Table>, Reach, GridNeighbors3D<'a, A>);
    type Scratch = Vec<usize>;
    type One<'j> = GridNeighbors3D<'j, A>;
    type Pack<'j, B: Cpu> = ();
    #[cfg(gpu)]
    type Traced<'j> = ();

    inline! {
        fn one<'j>((grid, occupancy, reach, all): &'j Self::Given<'_>, slots: &'j mut Vec<usize>, site: &Site<'_, 'j, A>) -> GridNeighbors3D<'j, A> {
            let (cells, own) = (A::positions(all.lanes), site.slots.nth(0));
            slots.clear();
            grid.slots_near(occupancy, cells, cells[own], *reach).filter(|&slot| slot != own).for_each(|slot| slots.push(slot));
            GridNeighbors3D { slots, lanes: A::Fields::shorten(all.lanes), ids: all.ids }
        }
        fn pack<'j, B: Cpu>(_: B, _: &'j Self::Given<'_>, _: &'j mut Vec<usize>, _: &Site<'_, 'j, A>) {}
    }
}

/// A reach, with the index of the agents as they are before the pass.
struct InReach<T>(Reach, Occupancy<T>);

impl<A: Positioned<Position = IVec3>, G: Grid<Lattice3D> + Space<A>> Neighborhood<A, G> for InReach<G::Table> {
    type Near = OnGrid<G>;

    fn near<'a>(&'a self, frozen: &Frozen<'a, A, G>) -> Given<'a, OnGrid<G>, A> {
        (frozen.space, &self.1, self.0, GridNeighbors3D { slots: &[], lanes: frozen.before, ids: frozen.ids })
    }
}

macro_rules! grids {
    ($($grid:ident),*) => {$(
        impl<A: Positioned<Position = IVec3>> Population<A, $grid> {
            /// Like [`update`](Self::update), for a closure that sees the others within `reach` as they were before the
            /// pass.
            ///
            /// # Errors
            /// As for [`run`](Self::run).
            pub fn update_near(
                &mut self,
                reach: Reach,
                ctx: &mut Context,
                rule: impl Fn(&mut A::Mut<'_>, GridNeighbors3D<'_, A>, &mut Draws) + Sync,
            ) -> Result {
                let near = InReach(reach, build(&self.space, A::positions(self.slices()), self.space.is_exclusive()));
                self.pass_with::<InReach<_>, ()>(None, near, (), ctx, |me, near, (), draws| rule(me, near, draws))
            }
        }
    )*};
}

grids!(DenseGrid3D, SparseGrid3D);
