//! Populations on a grid.

use std::fmt::Display;
use std::sync::OnceLock;

use glam::{IVec2, IVec3};

use super::fields::Fields;
use super::placement::{AnySpace, Confining, Drawing, Indexing, Sorting, no_space};
use super::{Population, Positioned, Slices, SlicesMut, Space};
use crate::agents::space::{DenseGrid2D, DenseGrid3D, Grid, Nearby, Occupancy, SparseGrid2D, SparseGrid3D, Table};
use crate::base::error::{Error, Result};
use crate::compute::random::Random;
use crate::data::scene::{Color, Drawn, Scene};
use crate::data::value::AgentId;
use crate::geometry::grid::{Lattice, Lattice3D, Numbered, Reach};

/// A grid's index of agents. Passes drop it. It is rebuilt from the lanes, in order, before the next query or single
/// change, so the order within a cell does not depend on whether there has been a query.
type Index<G, L> = OnceLock<Occupancy<<G as Grid<L>>::Table>>;

#[inline]
fn occupancy<'a, L: Numbered, G: Grid<L>>(
    grid: &G,
    index: &'a Index<G, L>,
    cells: &[L::Cell],
) -> &'a Occupancy<G::Table> {
    index.get_or_init(|| build(grid, cells, grid.is_exclusive()))
}

pub(super) fn build<L: Numbered, G: Grid<L>>(grid: &G, cells: &[L::Cell], exclusive: bool) -> Occupancy<G::Table> {
    let mut occupancy = Occupancy::of_area(grid.count(), exclusive);
    for (slot, &cell) in cells.iter().enumerate() {
        let number = grid.number_within(cell);
        // A failed pass has left two agents in one cell of an exclusive grid. The index must still be right.
        if exclusive && occupancy.first(number).is_some() {
            return build(grid, cells, false);
        }
        occupancy.enter(slot, number);
    }
    occupancy
}

#[cold]
fn outside<A: Positioned>([cell, first, last]: [impl Display; 3]) -> Error {
    Error::new(format!(
        "a new `{}` is in the cell {cell}, outside its grid, which goes from {first} to {last}",
        A::NAME
    ))
}

#[cold]
fn taken<A: Positioned>(cell: impl Display, [first, second]: [AgentId; 2]) -> Error {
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

impl Lattice {
    /// The agents within `reach` of a cell that is inside, but for the one in the slot `except`.
    #[inline(always)]
    fn search<'a, A: Positioned<Position = IVec2>, T: Table>(
        &'a self,
        occupancy: &'a Occupancy<T>,
        lanes: Slices<'a, A>,
        ids: &'a [AgentId],
        center: Option<IVec2>,
        reach: Reach,
        except: usize,
    ) -> Found<'a, A, T> {
        Found { slots: Nearby::new(occupancy, self, A::positions(lanes), center, reach, except), lanes, ids }
    }
}

impl Lattice3D {
    /// The slots of the agents within `reach` of `center`, given each agent's cell.
    #[inline]
    pub(super) fn slots_near<'a, T: Table>(
        &'a self,
        occupancy: &'a Occupancy<T>,
        cells: &'a [IVec3],
        center: IVec3,
        reach: Reach,
    ) -> impl Iterator<Item = usize> {
        // Where the reach has many more cells than there are agents, testing each agent is quicker.
        let side = 2 * u64::from(reach.extent(0)) + 1;
        let is_wide = side.saturating_pow(3).min(self.area()) > 4 * cells.len() as u64 + 256;
        let by_agent =
            (0..if is_wide { cells.len() } else { 0 }).filter(move |&slot| self.reaches(center, cells[slot], reach));
        let in_cell =
            |cell| std::iter::successors(occupancy.first(self.number_within(cell)), |&slot| occupancy.after(slot));
        by_agent.chain((!is_wide).then(|| self.within(center, reach)).into_iter().flatten().flat_map(in_cell))
    }

    /// As [`Lattice::search`].
    #[inline]
    fn search<'a, A: Positioned<Position = IVec3>, T: Table>(
        &'a self,
        occupancy: &'a Occupancy<T>,
        lanes: Slices<'a, A>,
        ids: &'a [AgentId],
        center: Option<IVec3>,
        reach: Reach,
        except: usize,
    ) -> impl Iterator<Item = A::Ref<'a>> {
        let slots =
            center.into_iter().flat_map(move |center| self.slots_near(occupancy, A::positions(lanes), center, reach));
        slots.filter(move |&slot| slot != except).map(move |slot| A::read(lanes, slot, ids[slot]))
    }
}

macro_rules! grids {
    ($($grid:ident $lattice:ident $cell:ident $sides:literal),*) => {$(
        impl $grid {
            #[inline]
            fn confined(&self, cell: $cell) -> $cell {
                self.locate(cell).unwrap_or_else(|| cell.clamp($cell::ZERO, self.size() - 1))
            }
        }

        impl AnySpace for $grid {
            type Index = Index<Self, $lattice>;
        }

        #[diagnostic::do_not_recommend]
        impl<A: Positioned<Position = $cell>> Space<A> for $grid {}

        impl<A: Positioned<Position = $cell>> Confining<A> for $grid {
            inline! {
                fn admit(&self, agent: &A) -> Result {
                    let is_outside = self.size().x > 0 && self.locate(agent.position()).is_none();
                    if is_outside { Err(outside::<A>([agent.position(), $cell::ZERO, self.size() - 1])) } else { Ok(()) }
                }

                fn confine(&self, lanes: SlicesMut<'_, A>, ids: &[AgentId]) -> Result {
                    if self.size().x == 0 && !ids.is_empty() {
                        return Err(no_space::<A>("grid", concat!(stringify!($grid), "::torus(", $sides, ")")));
                    }
                    A::positions_mut(lanes).iter_mut().filter(|cell| !self.holds(**cell)).for_each(|cell| *cell = self.confined(*cell));
                    Ok(())
                }
            }

            #[cfg(gpu)]
            fn confine_traced(&self, agent: &mut [crate::compute::gpu::Word]) {
                crate::agents::gpu::reposition::<A>(agent, |cell| crate::geometry::grid::confine_traced(cell, self.size(), self.is_torus()));
            }

            #[cfg(gpu)]
            fn can_be_broken(&self) -> bool { self.is_exclusive() }

            fn check(&self, index: &Index<Self, $lattice>, lanes: Slices<'_, A>, ids: &[AgentId]) -> Result {
                let cells = A::positions(lanes);
                for (slot, &cell) in cells.iter().enumerate().take_while(|_| self.is_exclusive()) {
                    if let Some(other) = occupancy(self, index, cells).first(self.number_within(cell)).filter(|&other| other != slot) {
                        return Err(taken::<A>(cell, [ids[slot], ids[other]]));
                    }
                }
                Ok(())
            }
        }

        impl<A: Positioned<Position = $cell>> Indexing<A> for $grid {
            type Place = $cell;

            inline! {
                fn place(lanes: Slices<'_, A>, slot: usize) -> $cell { A::positions(lanes)[slot] }

                fn has_moved(agent: &A, lanes: Slices<'_, A>, slot: usize) -> bool { agent.position() != A::positions(lanes)[slot] }

                fn prepare(&self, index: &Index<Self, $lattice>, lanes: Slices<'_, A>) { occupancy(self, index, A::positions(lanes)); }

                fn added(&self, index: &mut Index<Self, $lattice>, lanes: Slices<'_, A>, ids: &[AgentId]) -> Result {
                    let (Some(index), slot) = (index.get_mut(), ids.len() - 1) else { return Ok(()) };
                    let cell = A::positions(lanes)[slot];
                    if let Some(other) = index.first(self.number_within(cell)).filter(|_| self.is_exclusive()) {
                        return Err(taken::<A>(cell, [ids[other], ids[slot]]));
                    }
                    index.enter(slot, self.number_within(cell));
                    Ok(())
                }

                fn moved(&self, index: &mut Index<Self, $lattice>, mut lanes: SlicesMut<'_, A>, ids: &[AgentId], slot: usize, from: $cell) -> Result {
                    let cell = &mut A::positions_mut(A::Fields::part_mut(&mut lanes, slot..slot + 1))[0];
                    *cell = self.confined(*cell);
                    let Some(index) = index.get_mut().filter(|_| *cell != from) else { return Ok(()) };
                    if let Some(other) = index.first(self.number_within(*cell)).filter(|_| self.is_exclusive()) {
                        return Err(taken::<A>(std::mem::replace(cell, from), [ids[other], ids[slot]]));
                    }
                    index.leave(slot, self.number_within(from));
                    index.enter(slot, self.number_within(*cell));
                    Ok(())
                }

                fn removing(&self, index: &mut Index<Self, $lattice>, lanes: Slices<'_, A>, _: &[AgentId], slot: usize) {
                    if let Some(index) = index.get_mut() {
                        let (cells, last) = (A::positions(lanes), A::positions(lanes).len() - 1);
                        index.leave(slot, self.number_within(cells[slot]));
                        index.close_gap(slot, last, self.number_within(cells[last]));
                    }
                }

                fn invalidate(index: &mut Index<Self, $lattice>) { index.take(); }

                fn is_built(index: &Index<Self, $lattice>) -> bool { index.get().is_some() }

                fn prefetch(&self, index: &Index<Self, $lattice>, lanes: Slices<'_, A>, slot: usize) {
                    let (Some(index), cell) = (index.get(), A::positions(lanes)[slot]) else { return };
                    for dy in -2..=2 {
                        index.prefetch(self.number_within(cell.with_y((cell.y + dy).max(0).min(self.size().y - 1))));
                    }
                }
            }

            fn suspend(&self, index: &mut Index<Self, $lattice>, agents: usize) -> bool {
                let cheap = !self.is_exclusive() && self.area() <= 256 * agents as u64;
                if cheap { index.take(); }
                cheap
            }
        }

        impl<A: Positioned<Position = $cell>> Sorting<A> for $grid {}

        impl<A: Positioned<Position = $cell>> Drawing<A> for $grid {
            fn spot(agents: &Population<A, Self>, slot: usize) -> Option<glam::DVec3> {
                Some(agents.space.spot(A::positions(agents.slices())[slot]))
            }

            fn lattice(agents: &Population<A, Self>) -> Option<Lattice> {
                agents.space.flat()
            }

            fn draw(agents: &Population<A, Self>, scene: &mut Scene, color: Option<Color>) {
                agents.space.draw(A::positions(agents.slices()), scene, color);
            }
        }

        impl<A: Positioned<Position = $cell>> Population<A, $grid> {
            #[inline]
            pub(super) fn occupancy(&self) -> &Occupancy<<$grid as Grid<$lattice>>::Table> {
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
            pub fn at(&self, cell: $cell) -> impl Iterator<Item = A::Ref<'_>> {
                let occupancy = self.occupancy();
                let first = self.space.number_of(cell).and_then(|number| occupancy.first(number));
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
            pub fn is_vacant(&self, cell: $cell) -> bool {
                self.space.number_of(cell).is_some_and(|number| self.occupancy().first(number).is_none())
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
            pub fn random_vacancy(&self, rng: &mut impl Random) -> Option<$cell> {
                self.occupancy().random_empty(&*self.space, rng)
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
            pub fn scatter<R: Random>(&mut self, count: usize, rng: &mut R, mut make: impl FnMut($cell, usize, &mut R) -> A) -> Result {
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
            pub fn within(&self, cell: $cell, reach: Reach) -> impl Iterator<Item = A::Ref<'_>> {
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
            fn found(&self, center: Option<$cell>, reach: Reach, except: usize) -> impl Iterator<Item = A::Ref<'_>> {
                self.space.search::<A, _>(self.occupancy(), self.slices(), &self.ids, center, reach, except)
            }
        }
    )*};
}

grids! {
    DenseGrid2D Lattice IVec2 "width, height",
    SparseGrid2D Lattice IVec2 "width, height",
    DenseGrid3D Lattice3D IVec3 "width, height, depth",
    SparseGrid3D Lattice3D IVec3 "width, height, depth"
}
