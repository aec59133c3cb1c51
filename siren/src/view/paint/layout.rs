//! A force layout for networks. It lives in the viewer, where no step can read it.
//!
//! Edges pull and near nodes push, as in the grid variant of Fruchterman and Reingold, "Graph drawing by
//! force-directed placement" (1991). An edge is about 1 long. Nodes keep their places from frame to frame.

use glam::{DVec2, IVec2};
use rustc_hash::FxHashMap;

use crate::data::scene::Web;
use crate::data::value::AgentId;

/// The distance within which nodes repel each other. At most `CROWD` nodes in a grid square of that side do so.
const RANGE: f64 = 2.0;
const CROWD: usize = 12;

#[derive(Default)]
pub(crate) struct Layout {
    /// Each node's position, and the furthest that it may move next, which shrinks as the node settles.
    nodes: FxHashMap<AgentId, (DVec2, f64)>,
}

/// A pseudo-random point in the square from -1 to 1, from the hash of an id.
fn scatter(id: AgentId) -> DVec2 {
    let bits = xxhash_rust::xxh64::xxh64(&id.get().to_le_bytes(), 0);
    DVec2::new(f64::from(bits as i32), f64::from((bits >> 32) as i32)) / f64::from(i32::MAX)
}

impl Layout {
    /// Moves every node once, and returns their places.
    pub(crate) fn advance(&mut self, web: &Web) -> Vec<DVec2> {
        let (known, spread) =
            (|node: u32| self.nodes.get(&web.nodes[node as usize].0), (web.nodes.len() as f64).sqrt());
        let start = |&(id, _): &(AgentId, _)| {
            self.nodes.get(&id).copied().unwrap_or((scatter(id) * spread / 2.0, spread / 4.0))
        };
        let mut nodes: Vec<_> = web.nodes.iter().map(start).collect();
        // A newcomer starts beside a neighbour.
        for (new, old) in web.edges.iter().flat_map(|&[a, b]| [(a, b), (b, a)]) {
            if let (None, Some(&(place, _))) = (known(new), known(old)) {
                nodes[new as usize] = (place + scatter(web.nodes[new as usize].0), 1.0);
            }
        }

        let square = |place: DVec2| (place / RANGE).floor().as_ivec2();
        let mut squares = FxHashMap::<IVec2, Vec<DVec2>>::default();
        nodes.iter().for_each(|&(place, _)| squares.entry(square(place)).or_default().push(place));
        let push = |place: DVec2| {
            let crowds = (0..9).filter_map(|k| squares.get(&(square(place) + IVec2::new(k % 3 - 1, k / 3 - 1))));
            let from = |other: &DVec2| {
                (place - *other) * (1.0 / place.distance_squared(*other).max(1e-4) - RANGE.powi(-2)).max(0.0)
            };
            crowds
                .map(|crowd| {
                    crowd.iter().take(CROWD).map(from).sum::<DVec2>() * (crowd.len() as f64 / CROWD as f64).max(1.0)
                })
                .sum::<DVec2>()
        };
        // A weak pull to the middle keeps separate groups in view.
        let mut forces: Vec<_> = nodes.iter().map(|&(place, _)| push(place) - place * (0.3 / spread)).collect();
        for [a, b] in web.edges.iter().map(|ends| ends.map(|node| node as usize)) {
            let along = nodes[b].0 - nodes[a].0;
            let pull = along / along.length().max(1.0);
            (forces[a], forces[b]) = (forces[a] + pull, forces[b] - pull);
        }
        for ((place, heat), force) in nodes.iter_mut().zip(forces) {
            *place += (force * 0.1 * heat.max(1.0)).clamp_length_max(*heat);
            *heat = (*heat * 0.97).max(0.1);
        }
        self.nodes = web.nodes.iter().map(|node| node.0).zip(nodes.iter().copied()).collect();
        nodes.into_iter().map(|(place, _)| place).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::scene::Color;

    #[test]
    fn two_cliques_come_apart_and_no_nodes_coincide() {
        let nodes = (0..16).map(|id| (AgentId::new(id), Color::SKY)).collect();
        let pairs = (0..16).flat_map(|a| (0..a).map(move |b| [a, b]));
        let (web, mut layout) = (
            Web { nodes, edges: pairs.clone().filter(|[a, b]| a % 2 == b % 2).collect(), total: 16 },
            Layout::default(),
        );
        let places = (0..300).map(|_| layout.advance(&web)).last().unwrap();
        let (inside, between): (Vec<_>, Vec<_>) = pairs.partition(|[a, b]| a % 2 == b % 2);
        let distances =
            |pairs: Vec<[u32; 2]>| pairs.into_iter().map(|[a, b]| places[a as usize].distance(places[b as usize]));
        assert!(distances(inside.clone()).all(|distance| distance > 0.2));
        assert!(2.0 * distances(inside).sum::<f64>() / 56.0 < distances(between).sum::<f64>() / 64.0);
    }
}
