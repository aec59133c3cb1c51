//! Finding the agents near a point.

use std::cmp::Ordering;
use std::ops::Range;

use super::placement::FieldIndex;
use super::{Neighbor, RealOf};
use crate::agents::fields::Fields;
use crate::agents::space::{BucketIter, Cells, Extent, Field};
use crate::agents::{Population, Positioned, Slices, Space};
use crate::compute::Number;
use crate::data::value::AgentId;

/// The most agents that a query finds ahead of giving them.
const BATCH: usize = 32;

/// The agents that a query finds.
struct Found<'a, A: Positioned> {
    field: Extent<A::Position>,
    lanes: Slices<'a, A>,
    ids: &'a [AgentId],
    center: A::Position,
    limit: RealOf<A>,
    except: usize,
    walk: Option<BucketIter<'a>>,
    /// What is left of the latest bucket.
    bucket: &'a [u32],
    /// The slots of some agents that are in range, and which of them are still to be given.
    hits: [u32; BATCH],
    unseen: Range<usize>,
}

impl<A: Positioned> Found<'_, A> {
    /// Lists the next agents that are in range, and returns how many. Whether one is cannot be predicted, so nothing
    /// here branches on it.
    #[inline(never)]
    fn refill(&mut self) -> usize {
        let Some(mut walk) = self.walk.take() else { return 0 };
        let (positions, mut bucket, mut found) = (A::positions(self.lanes), self.bucket, 0);
        let Self { field, center, limit, except, .. } = *self;
        while found < BATCH / 2 {
            if bucket.is_empty() {
                let Some(next) = walk.next_bucket::<A::Position>() else { return found };
                bucket = next;
            }
            for &slot in bucket.split_off(..bucket.len().min(BATCH / 2)).unwrap_or_default() {
                let point = positions[slot as usize];
                let is_near = field.offset(center, point).1 <= limit;
                self.hits[found % BATCH] = slot;
                found += usize::from(is_near & (slot as usize != except) & walk.holds(point));
            }
        }
        (self.walk, self.bucket) = (Some(walk), bucket);
        found
    }
}

impl<'a, A: Positioned> Iterator for Found<'a, A> {
    type Item = Neighbor<'a, A>;

    #[inline(always)]
    fn next(&mut self) -> Option<Neighbor<'a, A>> {
        if self.unseen.is_empty() && self.walk.is_some() {
            self.unseen = 0..self.refill();
        }
        let slot = self.hits[self.unseen.next()? % BATCH] as usize;
        let (offset, distance_squared) = self.field.offset(self.center, A::positions(self.lanes)[slot]);
        Some(Neighbor { offset, distance_squared, agent: A::read(self.lanes, slot, self.ids[slot]) })
    }
}

impl<A: Positioned, F: Field<Point = A::Position> + Space<A, Index = FieldIndex<A::Position>>> Population<A, F> {
    /// The agents no further than `radius` from `point`, each once. Their order follows from their positions and ids.
    ///
    /// The first query after a pass builds an index, and later ones cost about what they find. To
    /// query around every agent at once, [`update_near`](Self::update_near) is much faster.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Bird { #[agent(position)] pos: Vec2 }
    /// # let mut birds = Population::<Bird, Field2D>::new(Field2D::bounded(10.0, 10.0)?);
    /// birds.spawn_all([1.0, 2.0, 6.0].map(|x| Bird { pos: Vec2::new(x, 0.0) }))?;
    /// assert_eq!(birds.within(Vec2::ZERO, 2.5).count(), 2);
    /// # Ok::<(), Error>(())
    /// ```
    #[inline]
    pub fn within(&self, point: A::Position, radius: RealOf<A>) -> impl Iterator<Item = Neighbor<'_, A>> {
        self.in_range(self.origin(point), radius, usize::MAX)
    }

    /// The other agents no further than `radius` from the agent `id`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Bird { #[agent(position)] pos: Vec2 }
    /// # let mut birds = Population::<Bird, Field2D>::new(Field2D::bounded(10.0, 10.0)?);
    /// let [robin, wren, _] = [1.0, 2.0, 6.0].map(|x| birds.spawn(Bird { pos: Vec2::new(x, 0.0) }).unwrap());
    /// let near: Vec<_> = birds.neighbors(robin, 2.5).map(|other| (other.id, other.offset)).collect();
    /// assert_eq!(near, [(wren, Vec2::X)]);
    /// # Ok::<(), Error>(())
    /// ```
    #[inline]
    pub fn neighbors(&self, id: AgentId, radius: RealOf<A>) -> impl Iterator<Item = Neighbor<'_, A>> {
        let slot = self.center(id);
        self.in_range(slot.map(|slot| A::positions(self.slices())[slot]), radius, slot.unwrap_or(usize::MAX))
    }

    /// The `count` agents nearest to `point`, or all if there are fewer: nearest first, and then by id.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Bird { #[agent(position)] pos: Vec2 }
    /// # let mut birds = Population::<Bird, Field2D>::new(Field2D::bounded(10.0, 10.0)?);
    /// birds.spawn_all([1.0, 2.0, 6.0].map(|x| Bird { pos: Vec2::new(x, 0.0) }))?;
    /// let nearest = birds.nearest(Vec2::new(5.0, 0.0), 2);
    /// assert_eq!((nearest[0].pos.x, nearest[1].pos.x), (6.0, 2.0));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn nearest(&self, point: A::Position, count: usize) -> Vec<Neighbor<'_, A>> {
        self.origin(point).map_or_else(Vec::new, |point| self.closest(point, count, None))
    }

    /// The `count` other agents nearest to the agent `id`: nearest first, and then by id.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Bird { #[agent(position)] pos: Vec2 }
    /// # let mut birds = Population::<Bird, Field2D>::new(Field2D::bounded(10.0, 10.0)?);
    /// let [robin, wren, _] = [1.0, 2.0, 6.0].map(|x| birds.spawn(Bird { pos: Vec2::new(x, 0.0) }).unwrap());
    /// assert_eq!(birds.nearest_neighbors(robin, 1)[0].id, wren);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn nearest_neighbors(&self, id: AgentId, count: usize) -> Vec<Neighbor<'_, A>> {
        self.center(id).map_or_else(Vec::new, |slot| self.closest(A::positions(self.slices())[slot], count, Some(slot)))
    }

    /// The centre of a query at `point`: wrapped on a torus, unchanged beyond a wall, and `None` if it is not finite.
    #[inline]
    fn origin(&self, point: A::Position) -> Option<A::Position> {
        let field = self.space.extent();
        field.confine(point).map(|inside| if field.wraps { inside } else { point })
    }

    #[inline(always)]
    fn in_range(&self, center: Option<A::Position>, radius: RealOf<A>, except: usize) -> Found<'_, A> {
        let (field, lanes, ids) = (self.space.extent(), A::Fields::part(self.slices(), 0..self.len()), &self.ids[..]);
        let walk = center.filter(|_| radius >= Default::default() && !ids.is_empty()).map(
            #[inline(always)]
            |center| {
                self.index
                    .levels
                    .get(&field, field.reach(radius), A::positions(lanes), ids)
                    .walk(&field, center, radius)
            },
        );
        Found {
            field: Extent { wraps: walk.as_ref().is_some_and(|walk| walk.crosses), ..field },
            lanes,
            ids,
            center: center.unwrap_or_default(),
            limit: radius * radius,
            except,
            walk,
            bucket: &[],
            hits: [0; BATCH],
            unseen: 0..0,
        }
    }

    fn closest(&self, point: A::Position, count: usize, except: Option<usize>) -> Vec<Neighbor<'_, A>> {
        let (field, positions) = (self.space.extent(), A::positions(self.slices()));
        let (cells, wanted) = (
            self.index.cells.get_or_init(|| Cells::new(positions)),
            count.min(self.len() - usize::from(except.is_some())),
        );
        let (mut reach, mut found) =
            (cells.spacing(point).unwrap_or(f64::INFINITY), Vec::<(AgentId, Neighbor<'_, A>)>::new());
        while found.len() < wanted {
            let radius: RealOf<A> = Number::convert_scalar(reach);
            found.clear();
            cells.visit(&field, point, radius, |slot| {
                let (offset, distance_squared) = field.offset(point, positions[slot]);
                if distance_squared <= radius * radius && Some(slot) != except {
                    found.push((self.ids[slot], Neighbor { offset, distance_squared, agent: self.read(slot) }));
                }
            });
            reach *= 2.0;
        }
        found.sort_unstable_by(|(a, near), (b, far)| {
            near.distance_squared.partial_cmp(&far.distance_squared).unwrap_or(Ordering::Equal).then(a.cmp(b))
        });
        found.into_iter().take(count).map(|(_, neighbor)| neighbor).collect()
    }
}
