//! Generators of networks.

use glam::DVec2;
use rustc_hash::FxHashSet;

use super::{Cells, Extent};
use crate::base::error::{Error, Result};
use crate::compute::random::Random;

/// A way to [`wire`](crate::Population::wire) a network.
///
/// On a directed network, `Random` and `Complete` count the two directions between two nodes as two pairs. Otherwise no
/// two nodes are joined twice.
///
/// ```
/// # use siren::prelude::*;
/// # #[derive(Agent, Clone)] struct Person { infected: bool }
/// # fn step(ctx: &mut Context) -> Result {
/// # let mut town = Population::<Person, Network>::default();
/// town.spawn_batch(10, || Person { infected: false })?;
/// town.wire(Topology::Random { edges: 15 }, ctx.rng())?;
/// assert_eq!(town.edges().len(), 15);
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, crate::Stored)]
#[non_exhaustive]
pub enum Topology {
    /// A given number of edges, with all pairs equally likely (Erdős and Rényi, 1959). On an undirected
    /// network, each edge has a random direction.
    Random {
        /// How many edges there are.
        edges: usize,
    },
    /// The nodes are scattered over a square, and the closest pairs are joined. Each edge has a random direction.
    Geometric {
        /// How many edges there are.
        edges: usize,
    },
    /// The first `links + 1` nodes are all joined. Each later one links to earlier ones, with chances
    /// in proportion to their degrees (Barabási and Albert, 1999).
    PreferentialAttachment {
        /// How many edges each later node brings.
        links: usize,
    },
    /// A ring of nodes joined to their nearest, after which some edges get a new far end (Watts and Strogatz, 1998).
    SmallWorld {
        /// How many neighbours each node starts with. It must be even.
        degree: usize,
        /// The chance that an edge is moved.
        rewiring: f64,
    },
    /// Every pair. On an undirected network, an edge goes from the earlier node to the later.
    Complete,
}

fn pairs_among(nodes: u64) -> u64 {
    nodes * nodes.saturating_sub(1) / 2
}

fn all_pairs(nodes: u32) -> impl Iterator<Item = [u32; 2]> {
    (0..nodes).flat_map(move |a| (a + 1..nodes).map(move |b| [a, b]))
}

fn ordered_pairs(nodes: u32) -> impl Iterator<Item = [u32; 2]> {
    (0..nodes).flat_map(move |a| (0..nodes).filter(move |&b| b != a).map(move |b| [a, b]))
}

fn unordered([a, b]: [u32; 2]) -> [u32; 2] {
    [a.min(b), a.max(b)]
}

fn either_way([a, b]: [u32; 2], rng: &mut impl Random) -> [u32; 2] {
    if rng.chance(0.5_f32) { [a, b] } else { [b, a] }
}

impl Topology {
    /// How many edges the generator makes among `nodes` nodes, or an error if its settings do not suit that many.
    pub(crate) fn edges(self, nodes: usize, is_directed: bool) -> Result<u64> {
        let goes_both_ways = is_directed && matches!(self, Self::Random { .. } | Self::Complete);
        let (n, most) = (nodes as u64, pairs_among(nodes as u64) << u32::from(goes_both_ways));
        let wrong = |message| Err(Error::usage(message));
        match self {
            Self::Random { edges } | Self::Geometric { edges } if edges as u64 > most => {
                wrong(format!("{nodes} nodes have room for {most} edges, not {edges}"))
            }
            Self::Random { edges } | Self::Geometric { edges } => Ok(edges as u64),
            Self::PreferentialAttachment { links } if links == 0 || links >= nodes => {
                wrong(format!("each node must bring at least 1 link and fewer than the {nodes} nodes, not {links}"))
            }
            Self::PreferentialAttachment { links } => Ok(most - pairs_among(n - links as u64)),
            Self::SmallWorld { degree, .. } if degree % 2 == 1 || degree >= nodes => {
                wrong(format!("a small world's degree must be even and below its {nodes} nodes, not {degree}"))
            }
            Self::SmallWorld { rewiring, .. } if !(0.0..=1.0).contains(&rewiring) => {
                wrong(format!("the chance of rewiring must be from 0 to 1, not {rewiring}"))
            }
            Self::SmallWorld { degree, .. } => Ok(n * (degree as u64 / 2)),
            Self::Complete => Ok(most),
        }
    }

    /// Generates the edges. [`edges`](Self::edges) must have accepted the settings first.
    pub(crate) fn pairs(self, nodes: u32, is_directed: bool, rng: &mut impl Random) -> Vec<[u32; 2]> {
        match self {
            Self::Random { edges } if is_directed => random_directed(nodes, edges, rng),
            Self::Complete if is_directed => ordered_pairs(nodes).collect(),
            Self::Random { edges } => random(nodes, edges, rng),
            Self::Geometric { edges } => geometric(nodes, edges, rng),
            Self::PreferentialAttachment { links } => preferential(nodes, links, rng),
            Self::SmallWorld { degree, rewiring } => small_world(nodes, degree as u32, rewiring, rng),
            Self::Complete => all_pairs(nodes).collect(),
        }
    }
}

fn random(nodes: u32, edges: usize, rng: &mut impl Random) -> Vec<[u32; 2]> {
    // Where most pairs are wanted, it is quicker to pick the pairs to leave out.
    let count = (pairs_among(nodes.into()) - edges as u64).min(edges as u64) as usize;
    let mut seen = FxHashSet::with_capacity_and_hasher(count, Default::default());
    let picks = std::iter::repeat_with(|| [rng.below(nodes), rng.below(nodes)]);
    let picked = picks.filter(|&[a, b]| a != b && seen.insert(unordered([a, b]))).take(count).collect();
    if count == edges {
        return picked;
    }
    all_pairs(nodes).filter(|pair| !seen.contains(pair)).map(|pair| either_way(pair, rng)).collect()
}

/// The edges are in the order of their sources, so that the weights of those from one node are stored together.
fn random_directed(nodes: u32, edges: usize, rng: &mut impl Random) -> Vec<[u32; 2]> {
    let count = (2 * pairs_among(nodes.into()) - edges as u64).min(edges as u64) as usize;
    let mut picked = Vec::with_capacity(count);
    while picked.len() < count {
        let picks = std::iter::repeat_with(|| [rng.below(nodes), rng.below(nodes)]).filter(|[a, b]| a != b);
        picked.extend(picks.take(count - picked.len()).map(|[a, b]| u64::from(a) << 32 | u64::from(b)));
        picked.sort();
        picked.dedup();
    }
    let picked = picked.into_iter().map(|pair| [(pair >> 32) as u32, pair as u32]);
    if count == edges {
        return picked.collect();
    }
    let mut left_out = picked.peekable();
    ordered_pairs(nodes).filter(|pair| left_out.next_if_eq(pair).is_none()).collect()
}

fn geometric(nodes: u32, edges: usize, rng: &mut impl Random) -> Vec<[u32; 2]> {
    let points: Vec<_> = (0..nodes).map(|_| DVec2::new(rng.uniform(0.0, 1.0), rng.uniform(0.0, 1.0))).collect();
    let (cells, square) = (Cells::new(&points), Extent { size: DVec2::ONE, ..Extent::default() });
    let mut radius = (edges as f64 / pairs_among(nodes.into()) as f64 / std::f64::consts::PI).sqrt();
    let mut close = Vec::new();
    while close.len() < edges {
        radius *= 1.05;
        close.clear();
        for (a, &point) in points.iter().enumerate() {
            cells.visit(&square, point, radius, |b| {
                let squared = point.distance_squared(points[b]);
                close
                    .extend((a < b && squared <= radius * radius).then_some((squared.to_bits(), [a as u32, b as u32])));
            });
        }
    }
    close.sort_unstable();
    close.into_iter().take(edges).map(|(_, pair)| either_way(pair, rng)).collect()
}

fn preferential(nodes: u32, links: usize, rng: &mut impl Random) -> Vec<[u32; 2]> {
    let mut pairs: Vec<_> = all_pairs(links as u32 + 1).collect();
    let mut chosen_by = vec![0; nodes as usize];
    for new in links as u32 + 1..nodes {
        // A node appears in `pairs` as often as its degree, so a uniform pick from them is in proportion to degree.
        let before = pairs.len();
        while pairs.len() < before + links {
            let old = pairs.as_flattened()[rng.below(2 * before as u32) as usize];
            if std::mem::replace(&mut chosen_by[old as usize], new) != new {
                pairs.push([new, old]);
            }
        }
    }
    pairs
}

fn small_world(nodes: u32, degree: u32, rewiring: f64, rng: &mut impl Random) -> Vec<[u32; 2]> {
    let ring = |step| (0..nodes).map(move |a| [a, ((u64::from(a) + u64::from(step)) % u64::from(nodes)) as u32]);
    let mut pairs: Vec<_> = (1..=degree / 2).flat_map(ring).collect();
    let mut joined: FxHashSet<_> = pairs.iter().copied().map(unordered).collect();
    let mut degrees = vec![degree; nodes as usize];
    for [a, b] in &mut pairs {
        if rng.chance(rewiring) && degrees[*a as usize] < nodes - 1 {
            let far = loop {
                let far = rng.below(nodes);
                if far != *a && joined.insert(unordered([*a, far])) {
                    break far;
                }
            };
            joined.remove(&unordered([*a, *b]));
            degrees[*b as usize] -= 1;
            degrees[far as usize] += 1;
            *b = far;
        }
    }
    pairs
}
