//! Passes in which the agents of a grid see those near them.

use std::marker::PhantomData;

use glam::IVec2;

use super::fields::Fields;
use super::grid::{Found, build};
use super::pass::{Frozen, Neighborhood};
use super::{Given, Parameter, Population, Positioned, Site, Slices, Space};
use crate::agents::context::Context;
use crate::agents::space::{DenseGrid2D, Grid, Nearby, Occupancy, SparseGrid2D};
use crate::base::error::Result;
use crate::compute::Cpu;
use crate::compute::random::Draws;
use crate::data::value::AgentId;
use crate::geometry::grid::Reach;

/// The other agents within reach of an agent on a grid, as they were before the pass. Loop over them with `for`.
///
/// ```
/// # use siren::prelude::*;
/// # fn step(ctx: &mut Context) -> Result {
/// # #[derive(Agent, Clone)] struct Tree { #[agent(position)] cell: IVec2, burning: bool }
/// # let mut wood = Population::<Tree, _>::new(DenseGrid2D::bounded(5, 5)?);
/// wood.update_near(VonNeumann(1), ctx, |tree, near, _| {
///     tree.burning |= near.iter().any(|other| other.burning);
/// })?;
/// # Ok(()) }
/// ```
pub struct GridNeighbors<'a, A: Positioned, G: Grid = DenseGrid2D> {
    grid: &'a G,
    occupancy: &'a Occupancy<G::Table>,
    lanes: Slices<'a, A>,
    ids: &'a [AgentId],
    reach: Reach,
    own: usize,
}

impl<A: Positioned, G: Grid> Copy for GridNeighbors<'_, A, G> {}

impl<A: Positioned, G: Grid> Clone for GridNeighbors<'_, A, G> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<'a, A: Positioned<Position = IVec2>, G: Grid> GridNeighbors<'a, A, G> {
    /// The neighbours, for use with iterator methods.
    #[inline(always)]
    pub fn iter(self) -> impl Iterator<Item = A::Ref<'a>> {
        self.into_iter()
    }
}

impl<'a, A: Positioned<Position = IVec2>, G: Grid> IntoIterator for GridNeighbors<'a, A, G> {
    type Item = A::Ref<'a>;
    type IntoIter = Found<'a, A, G::Table>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        let (Self { grid, occupancy, lanes, ids, reach, own }, cells) = (self, A::positions(self.lanes));
        Found { slots: Nearby::new(occupancy, grid, cells, Some(cells[own]), reach, own), lanes, ids }
    }
}

debug_by_name!([A: Positioned, G: Grid] GridNeighbors<'_, A, G>);

/// The agents of a grid and their cells, as they were before the pass.
struct GridSnapshot<'a, A: Positioned, G: Grid> {
    grid: &'a G,
    occupancy: Occupancy<G::Table>,
    lanes: Slices<'a, A>,
    ids: &'a [AgentId],
    reach: Reach,
}

struct OnGrid<G>(PhantomData<G>);

impl<A: Positioned, G: Grid + Space<A>> Parameter<A> for OnGrid<G> {
    type Given<'a> = GridSnapshot<'a, A, G>;
    type Scratch = ();
    type One<'j> = GridNeighbors<'j, A, G>;
    type Pack<'j, B: Cpu> = ();
    #[cfg(gpu)]
    type Traced<'j> = ();

    inline! {
        fn one<'j>(snapshot_of_members: &'j Self::Given<'_>, (): &'j mut (), site: &Site<'_, 'j, A>) -> GridNeighbors<'j, A, G> {
            let GridSnapshot { grid, ref occupancy, lanes, ids, reach } = *snapshot_of_members;
            GridNeighbors { grid, occupancy, lanes: A::Fields::shorten(lanes), ids, reach, own: site.slots.nth(0) }
        }
        fn pack<'j, B: Cpu>(_: B, _: &'j Self::Given<'_>, (): &'j mut (), _: &Site<'_, 'j, A>) {}
    }
}

struct InReach(Reach);

impl<A: Positioned<Position = IVec2>, G: Grid + Space<A>> Neighborhood<A, G> for InReach {
    type Near = OnGrid<G>;

    fn near<'a>(&'a self, frozen: &Frozen<'a, A, G>) -> Given<'a, OnGrid<G>, A> {
        let Frozen { space: grid, before: lanes, ids, .. } = *frozen;
        GridSnapshot {
            grid,
            occupancy: build(grid, A::positions(lanes), grid.is_exclusive()),
            lanes,
            ids,
            reach: self.0,
        }
    }
}

macro_rules! grids {
    ($($grid:ident),*) => {$(
        impl<A: Positioned<Position = IVec2>> Population<A, $grid> {
            /// Like [`update`](Self::update), for a closure that sees the others within `reach` as they were before the
            /// pass.
            ///
            /// ```
            /// # use siren::prelude::*;
            /// # #[derive(Agent, Clone)] struct Tree { #[agent(position)] cell: IVec2 }
            /// # fn step(ctx: &mut Context) -> Result {
            /// # let mut wood = Population::<Tree, _>::new(DenseGrid2D::bounded(5, 5)?);
            /// wood.update_near(Moore(1), ctx, |tree, near, _| {
            ///     if near.iter().count() > 6 {
            ///         tree.die();
            ///     }
            /// })?;
            /// # Ok(()) }
            /// ```
            ///
            /// # Errors
            /// As for [`run`](Self::run).
            pub fn update_near(
                &mut self,
                reach: Reach,
                ctx: &mut Context,
                rule: impl Fn(&mut A::Mut<'_>, GridNeighbors<'_, A, $grid>, &mut Draws) + Sync,
            ) -> Result {
                self.pass_with::<InReach, ()>(None, InReach(reach), (), ctx, |me, near, (), draws| rule(me, near, draws))
            }
        }
    )*};
}

grids!(DenseGrid2D, SparseGrid2D);
