//! Several populations on one exclusive grid.

use std::fmt;

use super::{Population, Positioned};
use crate::agents::space::{DenseGrid2D, DenseGrid3D, Grid, SparseGrid2D, SparseGrid3D};
use crate::base::error::{Error, Result};
use crate::compute::random::Random;
use crate::data::value::AgentId;
use crate::geometry::grid::{Lattice, Lattice3D, Numbered};

/// A population on a grid whose geometry is an `L`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot share a grid with the other `#[agents(shared)]`",
    note = "each must be a `Population` on a grid, and all in two dimensions or all in three"
)]
#[allow(missing_docs, reason = "public only for the macros")]
pub trait Tenant<L: Numbered> {
    fn lattice(&self) -> &L;
    fn is_exclusive(&self) -> bool;
    /// Each agent's cell, and its id.
    fn agents(&self) -> (&[L::Cell], &[AgentId]);
    /// The agent in the cell with this number.
    fn occupant(&self, number: u64) -> Option<AgentId>;
}

macro_rules! tenants {
    ($($grid:ident $lattice:ident),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<A: Positioned<Position = <$lattice as Numbered>::Cell>> Tenant<$lattice> for Population<A, $grid> {
            fn lattice(&self) -> &$lattice {
                &self.space
            }
            fn is_exclusive(&self) -> bool {
                self.space.is_exclusive()
            }
            fn agents(&self) -> (&[A::Position], &[AgentId]) {
                (A::positions(self.slices()), &self.ids)
            }
            fn occupant(&self, number: u64) -> Option<AgentId> {
                self.occupancy().first(number).map(|slot| self.ids[slot])
            }
        }
    )*};
}

tenants!(DenseGrid2D Lattice, SparseGrid2D Lattice, DenseGrid3D Lattice3D, SparseGrid3D Lattice3D);

/// The one exclusive grid of a model's `N` populations that are marked `#[agents(shared)]`, from its `shared_grid()`.
///
/// A cell holds one agent of any of them. Siren checks that after `init` and after each step.
///
/// ```
/// # use siren::prelude::*;
/// # #[derive(Agent, Clone)] struct Oak { #[agent(position)] cell: IVec2 }
/// # #[derive(Agent, Clone)] struct Ash { #[agent(position)] cell: IVec2 }
/// #[component]
/// struct Wood {
///     #[agents(shared)]
///     oaks: Population<Oak, DenseGrid2D>,
///     #[agents(shared)]
///     ashes: Population<Ash, DenseGrid2D>,
/// }
///
/// impl Model for Wood {
///     fn init(&mut self, ctx: &mut Context) -> Result {
///         let ground = DenseGrid2D::torus(10, 10)?.exclusive();
///         (self.oaks, self.ashes) = (Population::new(ground), Population::new(ground));
///         self.oaks.scatter(60, ctx.rng(), |cell, _, _| Oak { cell })?;
///         while let Some(cell) = self.shared_grid().random_vacancy(ctx.rng()) {
///             self.ashes.spawn(Ash { cell })?;
///         }
///         assert!(self.ashes.len() == 40 && !self.shared_grid().is_vacant(IVec2::ZERO));
///         Ok(())
///     }
/// }
/// # Run::steps(1).solve(Wood::default())?;
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct SharedGrid<'a, L: Numbered, const N: usize>(#[doc(hidden)] pub [(&'static str, &'a dyn Tenant<L>); N]);

impl<L: Numbered + PartialEq, const N: usize> SharedGrid<'_, L, N> {
    fn lattice(&self) -> &L {
        self.0[0].1.lattice()
    }

    fn is_free(&self, number: u64) -> bool {
        self.0.iter().all(|(_, agents)| agents.lattice().count() <= number || agents.occupant(number).is_none())
    }

    /// Whether a cell is inside the grid, and has no agent of any of the populations.
    ///
    /// See [`SharedGrid`] for an example.
    pub fn is_vacant(&self, cell: L::Cell) -> bool {
        self.lattice().number_of(cell).is_some_and(|number| self.is_free(number))
    }

    /// A uniformly random vacant cell, if there is one. It takes about as many tries as there are cells for each vacancy.
    ///
    /// See [`SharedGrid`] for an example.
    pub fn random_vacancy(&self, rng: &mut impl Random) -> Option<L::Cell> {
        let (lattice, agents) = (self.lattice(), self.0.iter().map(|(_, it)| it.agents().1.len() as u64).sum::<u64>());
        let is_vacant = |cell: &L::Cell| self.is_free(lattice.number_within(*cell));
        (agents < lattice.count()).then(|| std::iter::repeat_with(|| lattice.any_cell(rng)).find(is_vacant)).flatten()
    }

    /// Fails unless the populations are on one exclusive grid, and in different cells.
    #[doc(hidden)]
    pub fn check(&self) -> Result {
        for (k, &(name, own)) in self.0.iter().enumerate() {
            if !own.is_exclusive() || own.lattice() != self.lattice() {
                return Err(Error::usage(format!(
                    "`{name}` is `shared`, so make it on the same `exclusive()` grid as the others, in `init`"
                )));
            }
            let (cells, ids) = own.agents();
            for (other_name, others) in &self.0[..k] {
                let rival = |(cell, id): (&L::Cell, _)| {
                    Some((*cell, id, others.occupant(self.lattice().number_within(*cell))?))
                };
                if let Some((cell, id, other)) = cells.iter().zip(ids).find_map(rival) {
                    return Err(Error::new(format!(
                        "the cell {cell} holds one agent, but {other} of `{other_name}` and {id} of `{name}` are both in it; find room with `self.shared_grid()`"
                    )));
                }
            }
        }
        Ok(())
    }
}

impl<L: Numbered, const N: usize> fmt::Debug for SharedGrid<'_, L, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SharedGrid").field(&self.0.map(|(name, _)| name)).finish()
    }
}
