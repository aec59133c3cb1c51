//! A network in a scene.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::Color;
use crate::data::value::AgentId;

const MOST_NODES: usize = 5_000;
const MOST_EDGES: usize = 50_000;

/// A network, or a part of one, that has not been laid out.
#[derive(Clone, Debug, Default)]
pub(crate) struct Web {
    pub(crate) nodes: Vec<(AgentId, Color)>,
    pub(crate) edges: Vec<[u32; 2]>,
    /// How many nodes the whole network has.
    pub(crate) total: usize,
}

impl Web {
    /// Takes nodes breadth first from `starts`, so that a part still has its edges.
    pub(crate) fn new<N: Copy + Eq + Hash, I: IntoIterator<Item = N>>(
        mut starts: impl Iterator<Item = N>,
        total: usize,
        adjacent: impl Fn(N) -> I,
        mark: impl Fn(N) -> (AgentId, Color),
    ) -> Self {
        let (mut shown, mut places, mut edges) = (Vec::new(), FxHashMap::default(), Vec::new());
        for next in 0..MOST_NODES as u32 {
            if next as usize == shown.len() {
                let Some(start) = starts.find(|node| !places.contains_key(node)) else { break };
                places.insert(start, next);
                shown.push(start);
            }
            for other in adjacent(shown[next as usize]) {
                if shown.len() < MOST_NODES && !places.contains_key(&other) {
                    places.insert(other, shown.len() as u32);
                    shown.push(other);
                }
                edges.extend(
                    places
                        .get(&other)
                        .filter(|&&place| place > next && edges.len() < MOST_EDGES)
                        .map(|&place| [next, place]),
                );
            }
        }
        Self { nodes: shown.into_iter().map(mark).collect(), edges, total }
    }
}
