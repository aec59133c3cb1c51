//! Keeping agents inside a field, and its indexes up to date.

use std::sync::OnceLock;

use glam::DVec3;

use crate::agents::fields::Fields;
use crate::agents::placement::{AnySpace, Confining, Drawing, Indexing, Sorting, no_space};
use crate::agents::space::{Cells, Extent, Field, Field2D, Field3D, Levels, Lists, Strips, coordinates};
use crate::agents::{Population, Positioned, Slices, SlicesMut, Space};
use crate::base::error::{Error, Result};
use crate::base::store::stored;
use crate::compute::random::Random;
use crate::compute::{Float, Real, SimdLevel, Vector};
use crate::data::scene::{Color, Scene};
use crate::data::value::AgentId;

/// A field's spatial indexes, each built on demand. No result depends on when one is built, so a query changes nothing.
#[derive(Debug, Default)]
pub struct FieldIndex<V> {
    pub(super) cells: OnceLock<Cells>,
    pub(super) levels: Levels,
    pub(super) strips: Strips,
    pub(super) lists: Lists<V>,
}

impl<V: Vector> Clone for FieldIndex<V> {
    fn clone(&self) -> Self {
        Self { lists: self.lists.clone(), ..Self::default() }
    }
}

impl<V> FieldIndex<V> {
    #[inline]
    fn update(&mut self, change: impl FnOnce(&mut Cells)) {
        match self.cells.get_mut() {
            Some(cells) if cells.needs_rebuild() => self.cells = OnceLock::new(),
            Some(cells) => change(cells),
            None => {}
        }
    }
}

#[inline]
fn confine<A: Positioned>(field: Extent<A::Position>, positions: &mut [A::Position], ids: &[AgentId]) -> Result {
    if !field.is_set() && !ids.is_empty() {
        let plane = A::Position::DIMENSIONS == 2;
        return Err(no_space::<A>(
            "field",
            if plane { "Field2D::torus(width, height)" } else { "Field3D::torus(width, height, depth)" },
        ));
    }
    let mut outcome = Ok(());
    for (position, &id) in positions.iter_mut().zip(ids) {
        *position = field.confine(*position).unwrap_or_else(|| {
            if outcome.is_ok() {
                outcome = Err(not_finite::<A>(id, *position));
            }
            field.origin
        });
    }
    outcome
}

fn listed(point: impl Vector, dimensions: usize) -> String {
    (0..dimensions).map(|axis| point.axis(axis).to_string()).collect::<Vec<_>>().join(", ")
}

#[cold]
fn not_finite<A: Positioned>(id: AgentId, position: A::Position) -> Error {
    Error::new(format!(
        "the position of `{}` {id} is not finite: ({})",
        A::NAME,
        listed(position, A::Position::DIMENSIONS)
    ))
}

#[cold]
fn outside<A: Positioned>(field: Extent<A::Position>, position: A::Position) -> Error {
    let [position, low, high] = [position, field.origin, field.end()].map(|it| listed(it, A::Position::DIMENSIONS));
    Error::new(format!(
        "a new `{}` is at ({position}), outside its field, which goes from ({low}) to ({high})",
        A::NAME
    ))
}

fn in_space(point: impl Vector) -> DVec3 {
    coordinates(point).into()
}

macro_rules! fields {
    ($($field:ident $vector:ident),*) => {$(
        impl<T: Real> AnySpace for $field<T> {
            type Index = FieldIndex<T::$vector>;
        }

        #[diagnostic::do_not_recommend]
        impl<T: Real<$vector = A::Position>, A: Positioned<Position: Vector<Coordinate = T>>> Space<A> for $field<T> {}

        impl<T: Real<$vector = A::Position>, A: Positioned<Position: Vector<Coordinate = T>>> Confining<A> for $field<T> {
            inline! {
                fn admit(&self, agent: &A) -> Result {
                    if self.extent().is_beyond_a_wall(agent.position()) { Err(outside::<A>(self.extent(), agent.position())) } else { Ok(()) }
                }

                fn confine(&self, lanes: SlicesMut<'_, A>, ids: &[AgentId]) -> Result {
                    confine::<A>(self.extent(), A::positions_mut(lanes), ids)
                }
            }

            #[cfg(gpu)]
            fn confine_traced(&self, agent: &mut [crate::compute::gpu::Word]) {
                crate::agents::gpu::reposition::<A>(agent, |point| self.extent().confine_traced(point, A::NAME));
            }
        }

        impl<T: Real<$vector = A::Position>, A: Positioned<Position: Vector<Coordinate = T>>> Indexing<A> for $field<T> {
            type Place = A::Position;

            inline! {
                fn place(lanes: Slices<'_, A>, slot: usize) -> A::Position { A::positions(lanes)[slot] }

                fn has_moved(agent: &A, lanes: Slices<'_, A>, slot: usize) -> bool { agent.position() != A::positions(lanes)[slot] }

                fn added(&self, index: &mut Self::Index, lanes: Slices<'_, A>, ids: &[AgentId]) -> Result {
                    let (slot, point) = (ids.len() - 1, A::positions(lanes)[ids.len() - 1]);
                    index.update(|cells| cells.place(slot, point));
                    index.levels.update(ids.len(), |buckets| buckets.insert(slot, point, ids));
                    Ok(())
                }

                fn moved(&self, index: &mut Self::Index, mut lanes: SlicesMut<'_, A>, ids: &[AgentId], slot: usize, from: A::Position) -> Result {
                    let position = A::positions_mut(A::Fields::part_mut(&mut lanes, slot..slot + 1));
                    if position[0] == from {
                        return Ok(());
                    }
                    let outcome = confine::<A>(self.extent(), position, &ids[slot..=slot]);
                    index.update(|cells| cells.place(slot, position[0]));
                    index.levels.update(ids.len(), |buckets| buckets.shift(slot, from, position[0], ids));
                    outcome
                }

                fn removing(&self, index: &mut Self::Index, lanes: Slices<'_, A>, ids: &[AgentId], slot: usize) {
                    index.update(|cells| cells.swap_remove(slot));
                    index.levels.update(ids.len(), |buckets| buckets.swap_remove(slot, A::positions(lanes), ids));
                }

                fn invalidate(index: &mut Self::Index) {
                    index.cells = OnceLock::new();
                    index.levels.clear();
                }
            }
        }

        impl<T: Real<$vector = A::Position>, A: Positioned<Position: Vector<Coordinate = T>>> Sorting<A> for $field<T> {
            inline! {
                fn strips(index: &Self::Index) -> Option<&Strips> { Some(&index.strips) }
            }

            fn sort<'a>(index: &'a mut Self::Index, lanes: Slices<'_, A>, ids: &[AgentId], radius: f64) -> Option<&'a [u32]> {
                let order = index.strips.sort(A::positions(lanes), ids, radius);
                index.lists.note_sort(A::positions(lanes), ids, order, radius);
                Some(order)
            }

            fn has_lists(&self, index: &mut Self::Index, lanes: Slices<'_, A>, ids: &[AgentId], radius: f64, simd: SimdLevel) -> bool {
                index.lists.serve(&self.extent(), &mut index.strips, A::positions(lanes), ids, radius, simd)
            }

            fn same_places(lanes: Slices<'_, A>, others: Slices<'_, A>) -> bool {
                A::positions(lanes) == A::positions(others)
            }
        }

        impl<T: Real<$vector = A::Position>, A: Positioned<Position: Vector<Coordinate = T>>> Drawing<A> for $field<T> {
            fn spot(agents: &Population<A, Self>, slot: usize) -> Option<DVec3> {
                Some(in_space(A::positions(agents.slices())[slot]))
            }

            fn draw(agents: &Population<A, Self>, scene: &mut Scene, color: Option<Color>) {
                scene.frame_space(in_space(agents.space.origin()), in_space(agents.space.size()), A::Position::DIMENSIONS);
                let points = A::positions(agents.slices()).iter().map(|&point| in_space(point));
                match color {
                    Some(color) if A::Position::DIMENSIONS == 3 => scene.points_in_space(points, color),
                    Some(color) => points.for_each(|point| scene.point(point.truncate(), color)),
                    None => {}
                }
            }
        }
    )*};
}

fields!(Field2D Vector2, Field3D Vector3);

stored!("FieldIndex" [V: Vector] for FieldIndex<V> {} since 2 { lists } with { cells: OnceLock::new(), levels: Levels::default(), strips: Strips::default() });

impl<A: Positioned, F: Field<Point = A::Position> + Space<A, Index = FieldIndex<A::Position>>> Population<A, F>
where
    super::RealOf<A>: Float,
{
    /// Adds `count` agents at uniformly random points. `make` gets the point, a number that counts from 0, and `rng`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Bird { #[agent(position)] pos: Vec2 }
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut birds = Population::<Bird, Field2D>::new(Field2D::bounded(10.0, 10.0)?);
    /// birds.scatter(100, ctx.rng(), |pos, _, _| Bird { pos })?;
    /// assert_eq!(birds.len(), 100);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// At once if there is no room for that many, or as for [`spawn`](Self::spawn).
    pub fn scatter<R: Random>(
        &mut self,
        count: usize,
        rng: &mut R,
        mut make: impl FnMut(A::Position, usize, &mut R) -> A,
    ) -> Result {
        let field = self.space.extent();
        self.reserve(count)?;
        self.spawn_all((0..count).map(|n| make(field.random_point(rng), n, rng)))
    }
}
