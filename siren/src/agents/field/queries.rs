//! Finding the agents near a point.

use std::cmp::Ordering;

use super::placement::FieldIndex;
use super::{Neighbor, RealOf};
use crate::agents::{Population, Positioned, Space};
use crate::compute::Number;
use crate::space::{Cells, Field};
use crate::value::AgentId;

impl<A: Positioned, F: Field<Point = A::Position> + Space<A, Index = FieldIndex>> Population<A, F> {
    /// The agents no further than `radius` from `point`, each once, in id order.
    ///
    /// The first query after a pass builds an index, and later ones cost about what they find. To
    /// query around every agent, [`update_near`](Self::update_near) is much faster.
    pub fn within(&self, point: A::Position, radius: RealOf<A>) -> Vec<Neighbor<'_, A>> {
        self.in_range(point, radius, None)
    }

    /// The other agents no further than `radius` from the agent `id`, in id order.
    pub fn neighbors(&self, id: AgentId, radius: RealOf<A>) -> Vec<Neighbor<'_, A>> {
        self.position(id).map_or_else(Vec::new, |point| self.in_range(point, radius, Some(id)))
    }

    /// The `count` agents nearest to `point`, or all if there are fewer: nearest first, and then by id.
    pub fn nearest(&self, point: A::Position, count: usize) -> Vec<Neighbor<'_, A>> {
        self.closest(point, count, None)
    }

    /// The `count` other agents nearest to the agent `id`: nearest first, and then by id.
    pub fn nearest_neighbors(&self, id: AgentId, count: usize) -> Vec<Neighbor<'_, A>> {
        self.position(id).map_or_else(Vec::new, |point| self.closest(point, count, Some(id)))
    }

    fn position(&self, id: AgentId) -> Option<A::Position> {
        self.slot(id).map(|slot| A::positions(self.slices())[slot])
    }

    fn cells(&self) -> &Cells {
        self.index.cells.get_or_init(|| Cells::new(A::positions(self.slices())))
    }

    fn in_range(&self, point: A::Position, radius: RealOf<A>, except: Option<AgentId>) -> Vec<Neighbor<'_, A>> {
        let mut found = self.search(point, radius, except);
        found.sort_unstable_by_key(|&(id, _)| id);
        found.into_iter().map(|(_, neighbor)| neighbor).collect()
    }

    fn closest(&self, point: A::Position, count: usize, except: Option<AgentId>) -> Vec<Neighbor<'_, A>> {
        let wanted = count.min(self.len() - usize::from(except.is_some()));
        let mut radius = self.cells().spacing(point).unwrap_or(f64::INFINITY);
        let mut found = Vec::new();
        while found.len() < wanted && self.space.extent().confine(point).is_some() {
            found = self.search(point, Number::convert_scalar(radius), except);
            radius *= 2.0;
        }
        found.sort_unstable_by(|(a, near), (b, far)| {
            near.distance_squared.partial_cmp(&far.distance_squared).unwrap_or(Ordering::Equal).then(a.cmp(b))
        });
        found.into_iter().take(count).map(|(_, neighbor)| neighbor).collect()
    }

    fn search(
        &self,
        point: A::Position,
        radius: RealOf<A>,
        except: Option<AgentId>,
    ) -> Vec<(AgentId, Neighbor<'_, A>)> {
        let mut found = Vec::new();
        let Some(inside) = self.space.extent().confine(point).filter(|_| radius >= Default::default()) else {
            return found;
        };
        // A point beyond a wall is measured from where it is.
        let point = if self.space.extent().wraps { inside } else { point };
        let positions = A::positions(self.slices());
        self.cells().visit(&self.space.extent(), point, radius, |slot| {
            let (offset, distance_squared) = self.space.extent().offset(point, positions[slot]);
            if distance_squared <= radius * radius && Some(self.ids[slot]) != except {
                found.push((self.ids[slot], Neighbor { offset, distance_squared, agent: self.read(slot) }));
            }
        });
        found
    }
}
