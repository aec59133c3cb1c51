//! Networks against a plain list of edges, and their generators against their definitions.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use siren::prelude::*;
use siren::testing::binomial_band;

use crate::support::{assert_fails, assert_near, cases, engines, sorted, with_context};

#[derive(Choice, Clone, Copy, Debug, Default, PartialEq)]
enum Tie {
    #[default]
    Work,
    Home,
}

#[derive(Agent, Clone, Default)]
struct Node {
    mark: u32,
    heard: f64,
    degree: u32,
}

type Nodes = Population<Node, Network<Tie>>;

fn nodes(count: u32) -> Nodes {
    let mut nodes = Nodes::default();
    nodes.spawn_all((0..count).map(|mark| Node { mark, ..Node::default() })).unwrap();
    nodes
}

#[kernel]
fn listen(me: &mut Node, near: Links<Node, Tie>) {
    me.heard = 0.0;
    me.degree = near.degree();
    for other in near {
        me.heard += other.mark as f64 * other.link.weight * if other.link.label == Tie::Home { 100.0 } else { 1.0 };
    }
}

#[derive(Clone, Debug)]
enum Edit {
    Spawn,
    Remove(u64),
    Link(u64, u64, u8),
    Unlink(u64, u64),
    Direct(bool),
    Pass,
}

fn edits() -> impl Strategy<Value = Vec<Edit>> {
    let id = || 0..30_u64;
    let edit = prop_oneof![
        2 => Just(Edit::Spawn),
        1 => id().prop_map(Edit::Remove),
        20 => (id(), id(), 0..8_u8).prop_map(|(a, b, weight)| Edit::Link(a, b, weight)),
        8 => (id(), id()).prop_map(|(a, b)| Edit::Unlink(a, b)),
        1 => any::<bool>().prop_map(Edit::Direct),
        1 => Just(Edit::Pass),
    ];
    prop::collection::vec(edit, 0..500)
}

/// The edges by their ends, in the direction that they were made with.
type List = BTreeMap<(AgentId, AgentId), Link<Tie>>;

fn check(nodes: &mut Nodes, list: &List) {
    let directed = nodes.space().is_directed();
    assert_eq!(&nodes.edges().map(|edge| ((edge.from, edge.to), *edge.link)).collect::<List>(), list);
    assert_eq!(nodes.edges().len(), list.len());
    let arrows = || {
        list.iter()
            .flat_map(|(&(a, b), link)| [(a, b, link), (b, a, link)].into_iter().take(if directed { 1 } else { 2 }))
    };
    for (_, run) in engines(true) {
        with_context(run, |ctx| nodes.run_near(listen, (), ctx)).unwrap();
        for node in nodes.iter() {
            let incoming = || arrows().filter(|arrow| arrow.1 == node.id);
            let heard = incoming().map(|(from, _, link)| {
                from.get() as f64 * link.weight * if link.label == Tie::Home { 100.0 } else { 1.0 }
            });
            assert_eq!((node.heard, node.degree as usize), (heard.sum(), incoming().count()));
        }
    }
    for id in nodes.ids() {
        assert_eq!(
            sorted(nodes.neighbors(id).map(|node| node.id)),
            sorted(arrows().filter(|x| x.0 == id).map(|x| x.1))
        );
        assert_eq!(
            sorted(nodes.in_neighbors(id).map(|node| node.id)),
            sorted(arrows().filter(|x| x.1 == id).map(|x| x.0))
        );
    }
}

proptest! {
    #![proptest_config(cases(80))]

    #[test]
    fn any_edits_leave_the_rows_in_step_with_the_edge_list(edits in edits()) {
        let (mut nodes, mut list, mut next) = (nodes(20), List::new(), 20);
        for edit in edits {
            let directed = nodes.space().is_directed();
            let joined = |list: &List, a, b| list.contains_key(&(a, b)) || (!directed && list.contains_key(&(b, a)));
            match edit {
                Edit::Spawn => {
                    nodes.spawn(Node { mark: next, ..Node::default() }).unwrap();
                    next += 1;
                }
                Edit::Remove(id) => {
                    nodes.remove(AgentId::new(id));
                    list.retain(|(a, b), _| a.get() != id && b.get() != id);
                }
                Edit::Link(a, b, weight) => {
                    let ([a, b], link) = ([a, b].map(AgentId::new), Link { weight: weight.into(), label: if weight < 3 { Tie::Home } else { Tie::Work } });
                    let expected = (a != b && nodes.contains(a) && nodes.contains(b)).then(|| !joined(&list, a, b));
                    prop_assert_eq!(nodes.link_with(a, b, link).ok(), expected);
                    list.extend((expected == Some(true)).then_some(((a, b), link)));
                }
                Edit::Unlink(a, b) => {
                    let [a, b] = [a, b].map(AgentId::new);
                    prop_assert_eq!(nodes.unlink(a, b).is_some(), joined(&list, a, b));
                    // Of two edges between a pair, either may have gone.
                    let left: BTreeSet<_> = nodes.edges().map(|edge| (edge.from, edge.to)).collect();
                    let gone = [(a, b), (b, a)].into_iter().take(if directed { 1 } else { 2 }).find(|ends| list.contains_key(ends) && !left.contains(ends));
                    gone.map(|ends| list.remove(&ends));
                }
                Edit::Direct(directed) => nodes.set_directed(directed),
                Edit::Pass => check(&mut nodes, &list),
            }
        }
        check(&mut nodes.clone(), &list);
    }
}

#[test]
fn removing_a_node_removes_its_edges_and_nothing_else() -> Result {
    let (mut line, [a, b, c, d]) = (nodes(4), [0, 1, 2, 3].map(AgentId::new));
    [(a, b), (b, c), (c, d)].into_iter().try_for_each(|(from, to)| line.link(from, to).map(drop))?;
    line.remove(b);
    assert_eq!(line.edges().map(|edge| (edge.from, edge.to)).collect::<Vec<_>>(), [(c, d)]);
    assert_eq!(line.iter().map(|node| (node.id, node.mark)).collect::<Vec<_>>(), [(a, 0), (c, 2), (d, 3)]);
    assert_fails(line.link(a, b), &["no agent with id 1"]);
    assert_fails(line.link(a, a), &["itself"]);
    assert_fails(line.link_with(a, c, f64::NAN), &["weight NaN"]);
    Ok(())
}

#[test]
fn a_node_that_dies_in_a_pass_takes_its_edges_and_a_newborn_has_none() -> Result {
    let mut all = wired(5000, Topology::Random { edges: 20_000 }, 0);
    let kept = all.edges().filter(|edge| edge.from.get() % 3 != 0 && edge.to.get() % 3 != 0).count();
    with_context(Run::steps(1), |ctx| {
        all.update_near(ctx, |me, _, _| if me.mark % 3 == 0 { me.die() } else { me.spawn(Node::default()) })
    })?;
    assert_eq!((all.len(), all.edges().len()), (2 * 3333, kept));
    assert!(all.iter().all(|node| node.mark != 0 || all.neighbors(node.id).len() == 0));
    Ok(())
}

fn wired(count: u32, topology: Topology, seed: u64) -> Nodes {
    let mut nodes = nodes(count);
    with_context(Run::steps(1).seed(seed), |ctx| nodes.wire(topology, ctx.rng())).unwrap();
    let pairs: BTreeSet<_> = nodes
        .edges()
        .filter(|edge| edge.from != edge.to)
        .map(|edge| (edge.from.min(edge.to), edge.from.max(edge.to)))
        .collect();
    assert_eq!(pairs.len(), nodes.edges().len(), "{topology:?} is not simple");
    nodes
}

/// Three times the triangles over the paths of two edges.
fn transitivity(nodes: &Nodes) -> f64 {
    let (mut closed, mut paths) = (0, 0);
    for id in nodes.ids() {
        for (a, b) in
            nodes.neighbors(id).flat_map(|a| nodes.neighbors(id).map(move |b| (a.id, b.id))).filter(|(a, b)| a < b)
        {
            (closed, paths) = (closed + u32::from(nodes.are_linked(a, b)), paths + 1);
        }
    }
    f64::from(closed) / f64::from(paths)
}

#[test]
fn a_random_network_has_every_pair_and_direction_equally_often() {
    for edges in [3, 8] {
        let mut times = BTreeMap::<_, u64>::new();
        (0..1500).for_each(|seed| {
            wired(5, Topology::Random { edges }, seed)
                .edges()
                .for_each(|edge| *times.entry((edge.from, edge.to)).or_default() += 1)
        });
        assert_eq!((times.len(), times.values().sum()), (20, 1500 * edges as u64));
        assert!(times.values().all(|count| binomial_band(1500, edges as f64 / 20.0).contains(count)), "{times:?}");
    }
}

#[test]
fn the_other_generators_have_their_known_shapes() {
    // 1 - 3√3 / 4π, from Dall and Christensen (2002). The square's edges add about 0.005, and it varies by as much.
    let geometric = wired(20_000, Topology::Geometric { edges: 80_000 }, 1);
    assert_eq!(geometric.edges().len(), 80_000);
    assert_near(transitivity(&geometric), 0.5865, 0.015);

    // A ring has 3 (k - 2) / 4 (k - 1), and each triangle survives with chance (1 - p)³ (Barrat and Weigt, 2000).
    assert_eq!(transitivity(&wired(100, Topology::SmallWorld { degree: 6, rewiring: 0.0 }, 1)), 0.6);
    let world = wired(20_000, Topology::SmallWorld { degree: 6, rewiring: 0.1 }, 1);
    let moved =
        world.edges().filter(|edge| !(1..=3).contains(&((edge.to.get() + 20_000 - edge.from.get()) % 20_000))).count();
    assert!(binomial_band(60_000, 0.1).contains(&(moved as u64)));

    // The share with degree k is 2m (m + 1) / k (k + 1) (k + 2), from Dorogovtsev, Mendes and Samukhin (2000).
    let hubs = wired(30_000, Topology::PreferentialAttachment { links: 2 }, 1);
    assert_eq!(hubs.edges().len(), 3 + 2 * 29_997);
    let degrees = hubs.tally(|node| hubs.neighbors(node.id).len());
    for k in 2..8 {
        assert!(binomial_band(30_000, 12.0 / (k * (k + 1) * (k + 2)) as f64).contains(&(degrees[&k] as u64)), "{k}");
    }

    for full in [
        Topology::Complete,
        Topology::Random { edges: 21 },
        Topology::Geometric { edges: 21 },
        Topology::SmallWorld { degree: 6, rewiring: 1.0 },
    ] {
        assert_eq!(wired(7, full, 1).edges().len(), 21);
    }
    assert_eq!(wired(0, Topology::Geometric { edges: 0 }, 1).edges().len(), 0);
}

#[test]
fn a_network_that_cannot_be_made_is_refused() {
    let wire = |count, topology| with_context(Run::steps(1), |ctx| nodes(count).wire(topology, ctx.rng()));
    assert_fails(wire(4, Topology::Random { edges: 7 }), &["room for 6 edges, not 7"]);
    assert_fails(wire(4, Topology::PreferentialAttachment { links: 4 }), &["fewer than the 4 nodes"]);
    assert_fails(wire(9, Topology::SmallWorld { degree: 3, rewiring: 0.1 }), &["even"]);
    assert_fails(wire(9, Topology::SmallWorld { degree: 2, rewiring: f64::NAN }), &["from 0 to 1"]);
    assert_fails(wire(100_000, Topology::Complete), &["at most 250000000 edges"]);
}

proptest! {
    #![proptest_config(cases(100))]

    #[test]
    fn paths_and_components_agree_with_floyd_and_warshall(directed: bool, edges in prop::collection::vec((0..9_usize, 1..9_usize, 0..9_u8), 0..16)) {
        let (mut nodes, id) = (nodes(9), |n: usize| AgentId::new(n as u64));
        nodes.set_directed(directed);
        let mut lengths = [[[f64::INFINITY; 9]; 9]; 2];
        for (a, b, weight) in edges.into_iter().map(|(a, step, weight)| (a, (a + step) % 9, f64::from(weight))) {
            if nodes.link_with(id(a), id(b), weight).unwrap() {
                (lengths[0][a][b], lengths[1][a][b], lengths[1][b][a]) = (weight, weight, weight);
            }
        }
        for lengths in &mut lengths {
            (0..9).for_each(|a| lengths[a][a] = 0.0);
            (0..729).map(|n| (n / 81, n / 9 % 9, n % 9)).for_each(|(via, a, b)| lengths[a][b] = lengths[a][b].min(lengths[a][via] + lengths[via][b]));
        }
        let groups = nodes.connected_components();
        prop_assert!(groups.is_sorted_by(|a, b| a.len() >= b.len()) && groups.concat().len() == 9);
        for (a, b) in (0..81).map(|n| (n / 9, n % 9)) {
            let path = nodes.path(id(a), id(b)).unwrap();
            prop_assert_eq!(path.as_ref().map_or(f64::INFINITY, |path| path.1), lengths[usize::from(!directed)][a][b]);
            if let Some((stops, length)) = path {
                prop_assert_eq!((stops[0], stops[stops.len() - 1]), (id(a), id(b)));
                prop_assert_eq!(stops.windows(2).map(|hop| nodes.link_between(hop[0], hop[1]).unwrap().weight).sum::<f64>(), length);
            }
            prop_assert_eq!(groups.iter().any(|group| group.contains(&id(a)) && group.contains(&id(b))), lengths[1][a][b].is_finite());
        }
    }
}

fn wired_one_way(count: usize, topology: Topology) -> Nodes {
    let mut nodes = Nodes::new(Network::directed());
    nodes.spawn_batch(count, Node::default).unwrap();
    with_context(Run::steps(1), |ctx| nodes.wire(topology, ctx.rng())).unwrap();
    nodes
}

#[test]
fn a_directed_generator_treats_each_direction_as_a_pair_of_its_own() {
    let pairs = |nodes: &Nodes| BTreeSet::from_iter(nodes.edges().map(|edge| (edge.from, edge.to)));
    assert_eq!(pairs(&wired_one_way(10, Topology::Complete)).len(), 90);
    for edges in [3_000, 6_000] {
        let pairs = pairs(&wired_one_way(100, Topology::Random { edges }));
        assert!(pairs.len() == edges && pairs.iter().all(|(from, to)| from != to));
        let mutual = pairs.iter().filter(|&&(from, to)| from < to && pairs.contains(&(to, from))).count();
        assert!(binomial_band(4_950, (edges as f64 / 9_900.0).powi(2)).contains(&(mutual as u64)), "{mutual}");
    }
}

#[kernel]
fn send(me: &mut Node, targets: Links<Node, Tie>, sent: &mut Offers<f64>) {
    for target in targets {
        sent.offer(me.id, target.id, target.link.weight);
    }
}

#[test]
fn weights_are_set_from_both_ends_and_sent_along_outgoing_edges() {
    for (name, run) in engines(false) {
        let mut nodes = wired_one_way(60, Topology::Random { edges: 500 });
        nodes.update_links(|from, to, link| link.weight = (100 * from.id.get() + to.id.get()) as f64).unwrap();
        let senders = nodes.select(|node| node.id.get() % 3 == 0);
        let edges = nodes.edges().map(|edge| [edge.from.get(), edge.to.get()]).filter(|[from, _]| from % 3 == 0);
        let expected = sorted(edges.flat_map(|[from, to]| [[from, to, 100 * from + to]; 2]));
        let sent = with_context(run, |ctx| {
            let mut sent = Offers::new(ctx);
            nodes.run_outward_on(&senders, send, &mut sent, ctx).unwrap();
            let by_closure = nodes.update_outward_on(&senders, &mut sent, ctx, |me, targets, sent, _| {
                targets.iter().for_each(|target| sent.offer(me.id, target.id, target.link.weight));
            });
            by_closure.map(|()| sent).unwrap()
        });
        assert_eq!(
            sorted(sent.into_iter().map(|it| [it.from.get(), it.to.get(), it.value as u64])),
            expected,
            "{name}"
        );
        assert_fails(nodes.update_links(|_, _, link| link.weight = f64::NAN), &["has the weight NaN"]);
    }
}
