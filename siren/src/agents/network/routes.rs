//! Shortest paths and connected components.

use std::cell::Cell;

use ordered_float::OrderedFloat;
use pathfinding::directed::bfs::bfs_reach;
use pathfinding::directed::dijkstra::dijkstra;

use crate::agents::space::{Label, Network, Side};
use crate::agents::{Agent, Population, Space};
use crate::base::error::{Error, Result};
use crate::data::value::{AgentId, sort_ids};

impl<A: Agent, L: Label> Population<A, Network<L>> {
    /// The shortest path, if there is one: its nodes from `from` to `to`, and the sum of its weights.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { age: u8 }
    /// # let mut town = Population::<Person, Network>::default();
    /// # let [ann, bob, cy] = [70, 40, 9].map(|age| town.spawn(Person { age }).unwrap());
    /// town.link_with(ann, bob, 2.0)?;
    /// town.link_with(bob, cy, 0.5)?;
    /// assert_eq!(town.path(ann, cy)?, Some((vec![ann, bob, cy], 2.5)));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If a node does not exist, or the search meets a weight that is negative or NaN.
    pub fn path(&self, from: AgentId, to: AgentId) -> Result<Option<(Vec<AgentId>, f64)>> {
        let (graph, start, goal, wrong) = (&self.index, self.find(from)?, self.find(to)?, &Cell::new(None));
        let steps = |&slot: &usize| {
            graph.entries(slot, self.space.side(Side::Outgoing)).filter_map(move |entry| {
                let (next, weight) =
                    (graph.others()[entry] as usize, graph.link_of(entry, graph.links().first()?).weight);
                if weight >= 0.0 {
                    return Some((next, OrderedFloat(weight)));
                }
                wrong.set(Some((self.ids[slot], self.ids[next], weight)));
                None
            })
        };
        let found = dijkstra(&start, steps, |&slot| slot == goal);
        if let Some((a, b, weight)) = wrong.get() {
            return Err(Error::new(format!("a path cannot use the edge from {a} to {b}, whose weight is {weight}")));
        }
        Ok(found.map(|(slots, length)| (slots.into_iter().map(|slot| self.ids[slot]).collect(), length.0)))
    }

    /// The groups of nodes that edges join, whatever their direction: the largest first, and each in id order.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { age: u8 }
    /// # let mut town = Population::<Person, Network>::default();
    /// # let [ann, bob, cy] = [70, 40, 9].map(|age| town.spawn(Person { age }).unwrap());
    /// town.link(bob, cy)?;
    /// assert_eq!(town.connected_components(), [vec![bob, cy], vec![ann]]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn connected_components(&self) -> Vec<Vec<AgentId>> {
        self.partition(|start| bfs_reach(start, |&slot| self.adjacent(slot)).map(|slot| self.ids[slot]).collect())
    }
}

impl<A: Agent, S: Space<A>> Population<A, S> {
    /// Splits the agents into groups, given the group of a slot.
    pub(in crate::agents) fn partition(&self, group_of: impl Fn(usize) -> Vec<AgentId>) -> Vec<Vec<AgentId>> {
        let (mut seen, mut groups) = (vec![false; self.len()], Vec::new());
        for start in self.slots_in_id_order() {
            if !seen[start] {
                let mut group = group_of(start);
                sort_ids(&mut group);
                group.iter().filter_map(|&id| self.slot(id)).for_each(|slot| seen[slot] = true);
                groups.push(group);
            }
        }
        largest_first(groups)
    }
}

fn largest_first(mut groups: Vec<Vec<AgentId>>) -> Vec<Vec<AgentId>> {
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    groups
}
