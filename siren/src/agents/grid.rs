//! Populations on a grid.

use std::sync::OnceLock;

use glam::IVec2;

use super::fields::Fields;
use super::placement::{AnySpace, Confining, Drawing, Indexing, Sorting, no_space};
use super::{Population, Positioned, Slices, SlicesMut, Space};
use crate::agents::space::{DenseGrid2D, Grid, Nearby, Occupancy, SparseGrid2D, Table};
use crate::base::error::{Error, Result};
use crate::compute::random::Random;
use crate::data::scene::{Color, Scene};
use crate::data::value::AgentId;
use crate::geometry::grid::{Lattice, Reach};

/// A grid's index of agents. Passes drop it. It is rebuilt from the lanes, in order, before the next query or single
/// change, so the order within a cell does not depend on whether there has been a query.
type Index<G> = OnceLock<Occupancy<<G as Grid>::Table>>;

#[inline]
fn occupancy<'a, G: Grid>(grid: &G, index: &'a Index<G>, cells: &[IVec2]) -> &'a Occupancy<G::Table> {
    index.get_or_init(|| build(grid, cells, grid.is_exclusive()))
}

pub(super) fn build<G: Grid>(grid: &G, cells: &[IVec2], exclusive: bool) -> Occupancy<G::Table> {
    let mut occupancy = Occupancy::new(grid, exclusive);
    for (slot, &cell) in cells.iter().enumerate() {
        let number = grid.number_inside(cell);
        // A failed pass has left two agents in one cell of an exclusive grid. The index must still be right.
        if exclusive && occupancy.first(number).is_some() {
            return build(grid, cells, false);
        }
        occupancy.enter(slot, number);
    }
    occupancy
}

#[inline]
fn confine(lattice: &Lattice, cell: IVec2) -> IVec2 {
    lattice.locate(cell).unwrap_or_else(|| cell.clamp(IVec2::ZERO, lattice.size() - 1))
}

#[cold]
fn outside<A: Positioned>(lattice: &Lattice, cell: IVec2) -> Error {
    Error::new(format!(
        "a new `{}` is in the cell {cell}, outside its grid, which goes from [0, 0] to {}",
        A::NAME,
        lattice.size() - 1
    ))
}

#[cold]
fn taken<A: Positioned>(cell: IVec2, [first, second]: [AgentId; 2]) -> Error {
    Error::new(format!("the cell {cell} holds one `{}`, so {first} and {second} cannot both be in it", A::NAME))
}

/// The agents that a query finds.
pub struct Found<'a, A: Positioned, T> {
    pub(super) slots: Nearby<'a, T>,
    pub(super) lanes: Slices<'a, A>,
    pub(super) ids: &'a [AgentId],
}

impl<'a, A: Positioned, T: Table> Iterator for Found<'a, A, T> {
    type Item = A::Ref<'a>;

    #[inline]
    fn next(&mut self) -> Option<A::Ref<'a>> {
        self.slots.next().map(|slot| A::read(self.lanes, slot, self.ids[slot]))
    }

    #[inline(always)]
    fn fold<B, F: FnMut(B, A::Ref<'a>) -> B>(self, sum: B, mut add: F) -> B {
        let Self { slots, lanes, ids } = self;
        let lanes = A::Fields::part(lanes, 0..ids.len());
        let mut add = |sum, slot| add(sum, A::read(lanes, slot, ids[slot]));
        match slots.in_square(&mut [0; _]) {
            Some(heads) => heads.iter().fold(sum, |sum, &head| add(sum, head as usize - 1)),
            None => slots.fold(sum, add),
        }
    }
}

macro_rules! grids {
    ($($grid:ident),*) => {$(
        impl AnySpace for $grid {
            type Index = Index<Self>;
        }

        #[diagnostic::do_not_recommend]
        impl<A: Positioned<Position = IVec2>> Space<A> for $grid {}

        impl<A: Positioned<Position = IVec2>> Confining<A> for $grid {
            inline! {
                fn admit(&self, agent: &A) -> Result {
                    let is_outside = self.size().x > 0 && self.locate(agent.position()).is_none();
                    if is_outside { Err(outside::<A>(self, agent.position())) } else { Ok(()) }
                }

                fn confine(&self, lanes: SlicesMut<'_, A>, ids: &[AgentId]) -> Result {
                    if self.size().x == 0 && !ids.is_empty() {
                        return Err(no_space::<A>("grid", concat!(stringify!($grid), "::torus(width, height)")));
                    }
                    A::positions_mut(lanes).iter_mut().filter(|cell| !self.holds(**cell)).for_each(|cell| *cell = confine(self, *cell));
                    Ok(())
                }
            }

            #[cfg(gpu)]
            fn confine_traced(&self, agent: &mut [crate::compute::gpu::Word]) {
                crate::agents::gpu::reposition::<A>(agent, |cell| self.confine_cell(cell));
            }

            #[cfg(gpu)]
            fn can_be_broken(&self) -> bool { self.is_exclusive() }

            fn check(&self, index: &Index<Self>, lanes: Slices<'_, A>, ids: &[AgentId]) -> Result {
                let cells = A::positions(lanes);
                for (slot, &cell) in cells.iter().enumerate().take_while(|_| self.is_exclusive()) {
                    if let Some(other) = occupancy(self, index, cells).first(self.number_inside(cell)).filter(|&other| other != slot) {
                        return Err(taken::<A>(cell, [ids[slot], ids[other]]));
                    }
                }
                Ok(())
            }
        }

        impl<A: Positioned<Position = IVec2>> Indexing<A> for $grid {
            type Place = IVec2;

            inline! {
                fn place(lanes: Slices<'_, A>, slot: usize) -> IVec2 { A::positions(lanes)[slot] }

                fn has_moved(agent: &A, lanes: Slices<'_, A>, slot: usize) -> bool { agent.position() != A::positions(lanes)[slot] }

                fn prepare(&self, index: &Index<Self>, lanes: Slices<'_, A>) { occupancy(self, index, A::positions(lanes)); }

                fn added(&self, index: &mut Index<Self>, lanes: Slices<'_, A>, ids: &[AgentId]) -> Result {
                    let (Some(index), slot) = (index.get_mut(), ids.len() - 1) else { return Ok(()) };
                    let cell = A::positions(lanes)[slot];
                    if let Some(other) = index.first(self.number_inside(cell)).filter(|_| self.is_exclusive()) {
                        return Err(taken::<A>(cell, [ids[other], ids[slot]]));
                    }
                    index.enter(slot, self.number_inside(cell));
                    Ok(())
                }

                fn moved(&self, index: &mut Index<Self>, mut lanes: SlicesMut<'_, A>, ids: &[AgentId], slot: usize, from: IVec2) -> Result {
                    let cell = &mut A::positions_mut(A::Fields::part_mut(&mut lanes, slot..slot + 1))[0];
                    *cell = confine(self, *cell);
                    let Some(index) = index.get_mut().filter(|_| *cell != from) else { return Ok(()) };
                    if let Some(other) = index.first(self.number_inside(*cell)).filter(|_| self.is_exclusive()) {
                        return Err(taken::<A>(std::mem::replace(cell, from), [ids[other], ids[slot]]));
                    }
                    index.leave(slot, self.number_inside(from));
                    index.enter(slot, self.number_inside(*cell));
                    Ok(())
                }

                fn removing(&self, index: &mut Index<Self>, lanes: Slices<'_, A>, _: &[AgentId], slot: usize) {
                    if let Some(index) = index.get_mut() {
                        let (cells, last) = (A::positions(lanes), A::positions(lanes).len() - 1);
                        index.leave(slot, self.number_inside(cells[slot]));
                        index.close_gap(slot, last, self.number_inside(cells[last]));
                    }
                }

                fn invalidate(index: &mut Index<Self>) { index.take(); }

                fn is_built(index: &Index<Self>) -> bool { index.get().is_some() }

                fn prefetch(&self, index: &Index<Self>, lanes: Slices<'_, A>, slot: usize) {
                    let (Some(index), cell) = (index.get(), A::positions(lanes)[slot]) else { return };
                    for dy in -2..=2 {
                        std::hint::black_box(index.first(self.number_inside(cell.with_y((cell.y + dy).max(0).min(self.size().y - 1)))));
                    }
                }
            }

            fn suspend(&self, index: &mut Index<Self>, agents: usize) -> bool {
                let cheap = !self.is_exclusive() && self.area() <= 256 * agents as u64;
                if cheap { index.take(); }
                cheap
            }
        }

        impl<A: Positioned<Position = IVec2>> Sorting<A> for $grid {}

        impl<A: Positioned<Position = IVec2>> Drawing<A> for $grid {
            fn spot(lanes: Slices<'_, A>, slot: usize) -> Option<glam::DVec2> {
                Some(A::positions(lanes)[slot].as_dvec2() + 0.5)
            }

            fn draw(agents: &Population<A, Self>, scene: &mut Scene, color: Option<Color>) {
                scene.size.get_or_insert(agents.space.size().into());
                if let Some(color) = color {
                    A::positions(agents.slices()).iter().for_each(|&cell| scene.cell(cell, color));
                }
            }
        }

        impl<A: Positioned<Position = IVec2>> Population<A, $grid> {
            #[inline]
            fn occupancy(&self) -> &Occupancy<<$grid as Grid>::Table> {
                occupancy(&self.space, &self.index, A::positions(self.slices()))
            }

            /// The agents in a cell, in an order that repeats from run to run.
            ///
            /// ```
            /// # use siren::prelude::*;
            /// # #[derive(Agent, Clone)] struct Tree { #[agent(position)] cell: IVec2 }
            /// # let mut wood = Population::<Tree, _>::new(DenseGrid2D::bounded(5, 5)?);
            /// let oak = wood.spawn(Tree { cell: IVec2::new(2, 3) })?;
            /// assert_eq!(wood.at(IVec2::new(2, 3)).next().unwrap().id, oak);
            /// # Ok::<(), Error>(())
            /// ```
            #[inline]
            pub fn at(&self, cell: IVec2) -> impl Iterator<Item = A::Ref<'_>> {
                let occupancy = self.occupancy();
                let first = self.space.number(cell).and_then(|number| occupancy.first(number));
                std::iter::successors(first, |&slot| occupancy.after(slot)).map(|slot| self.read(slot))
            }

            /// Whether a cell is inside the grid and has nobody in it.
            ///
            /// ```
            /// # use siren::prelude::*;
            /// # #[derive(Agent, Clone)] struct Tree { #[agent(position)] cell: IVec2 }
            /// # let mut wood = Population::<Tree, _>::new(DenseGrid2D::bounded(5, 5)?);
            /// wood.spawn(Tree { cell: IVec2::ZERO })?;
            /// assert!(!wood.is_vacant(IVec2::ZERO) && wood.is_vacant(IVec2::ONE));
            /// # Ok::<(), Error>(())
            /// ```
            #[inline]
            pub fn is_vacant(&self, cell: IVec2) -> bool {
                self.space.number(cell).is_some_and(|number| self.occupancy().first(number).is_none())
            }

            /// A uniformly random vacant cell, if there is one. It takes constant expected time however few there are.
            ///
            /// ```
            /// # use siren::prelude::*;
            /// # #[derive(Agent, Clone)] struct Tree { #[agent(position)] cell: IVec2 }
            /// # fn step(ctx: &mut Context) -> Result {
            /// # let mut wood = Population::<Tree, _>::new(DenseGrid2D::bounded(5, 5)?);
            /// if let Some(cell) = wood.random_vacancy(ctx.rng()) {
            ///     wood.spawn(Tree { cell })?;
            /// }
            /// # Ok(()) }
            /// ```
            #[inline]
            pub fn random_vacancy(&self, rng: &mut impl Random) -> Option<IVec2> {
                self.occupancy().random_empty(&self.space, rng)
            }

            /// Adds `count` agents in random vacant cells. `make` gets the cell, a number that counts from 0, and
            /// `rng`.
            ///
            /// ```
            /// # use siren::prelude::*;
            /// # #[derive(Agent, Clone)] struct Tree { #[agent(position)] cell: IVec2 }
            /// # fn step(ctx: &mut Context) -> Result {
            /// # let mut wood = Population::<Tree, _>::new(DenseGrid2D::bounded(5, 5)?);
            /// wood.scatter(10, ctx.rng(), |cell, _, _| Tree { cell })?;
            /// assert_eq!(wood.len(), 10);
            /// # Ok(()) }
            /// ```
            ///
            /// # Errors
            /// At once if there are too few vacant cells, or there is no room.
            pub fn scatter<R: Random>(&mut self, count: usize, rng: &mut R, mut make: impl FnMut(IVec2, usize, &mut R) -> A) -> Result {
                let vacant = self.occupancy().vacant();
                if count as u64 > vacant {
                    return Err(Error::usage(format!("{count} of `{}` do not fit in the {vacant} vacant cells of a grid of {}", A::NAME, *self.space)));
                }
                self.reserve(count)?;
                (0..count).try_for_each(|n| self.random_vacancy(rng).map_or(Ok(()), |cell| self.spawn(make(cell, n, rng)).map(drop)))
            }

            /// The agents within `reach` of `cell`, or in it, each once. There are none around a cell beyond a wall.
            ///
            /// ```
            /// # use siren::prelude::*;
            /// # #[derive(Agent, Clone)] struct Tree { #[agent(position)] cell: IVec2 }
            /// # let mut wood = Population::<Tree, _>::new(DenseGrid2D::bounded(5, 5)?);
            /// wood.spawn_all([0, 1, 4].map(|x| Tree { cell: IVec2::new(x, 0) }))?;
            /// assert_eq!(wood.within(IVec2::ZERO, Moore(1)).count(), 2);
            /// # Ok::<(), Error>(())
            /// ```
            #[inline(always)]
            pub fn within(&self, cell: IVec2, reach: Reach) -> impl Iterator<Item = A::Ref<'_>> {
                self.found(self.space.locate(cell), reach, usize::MAX)
            }

            /// The other agents within `reach` of the agent `id`, or in its cell.
            ///
            /// ```
            /// # use siren::prelude::*;
            /// # #[derive(Agent, Clone)] struct Tree { #[agent(position)] cell: IVec2 }
            /// # let mut wood = Population::<Tree, _>::new(DenseGrid2D::bounded(5, 5)?);
            /// let [oak, ash, _] = [0, 1, 4].map(|x| wood.spawn(Tree { cell: IVec2::new(x, 0) }).unwrap());
            /// assert_eq!(wood.neighbors(oak, Moore(1)).map(|tree| tree.id).collect::<Vec<_>>(), [ash]);
            /// # Ok::<(), Error>(())
            /// ```
            #[inline(always)]
            pub fn neighbors(&self, id: AgentId, reach: Reach) -> impl Iterator<Item = A::Ref<'_>> {
                let own = self.center(id);
                self.found(own.map(|slot| A::positions(self.slices())[slot]), reach, own.unwrap_or(usize::MAX))
            }

            #[inline(always)]
            fn found(&self, center: Option<IVec2>, reach: Reach, except: usize) -> impl Iterator<Item = A::Ref<'_>> {
                let (lanes, ids) = (self.slices(), &self.ids[..]);
                let slots = Nearby::new(self.occupancy(), &self.space, A::positions(lanes), center, reach, except);
                Found::<A, _> { slots, lanes, ids }
            }
        }
    )*};
}

grids!(DenseGrid2D, SparseGrid2D);
