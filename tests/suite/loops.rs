//! Finding algebraic loops, breaking them and solving them.

use proptest::prelude::*;
use siren::prelude::*;

use crate::support::{Affine, Counter, Summer, affine, assert_fails, assert_near, cases};

/// `y` reads `u`, `z` reads `u` and `v`, and `w` reads the state `x`.
#[component]
struct Node {
    #[state]
    x: f64,
    #[input(default = 0.0)]
    u: f64,
    #[input(default = 0.0)]
    v: f64,
    #[output(self.u)]
    y: f64,
    #[output(self.u + self.v)]
    z: f64,
    #[output(self.x)]
    w: f64,
}

impl Model for Node {
    fn step(&mut self, _: &mut Context) -> Result {
        Ok(())
    }
}

const NAMES: [&str; 6] = ["x", "u", "v", "y", "z", "w"];
const NODES: usize = 4;

proptest! {
    #![proptest_config(cases(2_000))]

    /// The independent search is Warshall's transitive closure over all variables.
    #[test]
    fn the_check_agrees_with_a_transitive_closure(
        wires in prop::collection::vec((prop::collection::vec((0..NODES, 0..6_usize), 1..3), prop::collection::vec((0..NODES, 0..3_usize), 1..3), 0..6), 1..7),
    ) {
        let mut builder = Problem::builder();
        let mut edges = [[false; 6 * NODES]; 6 * NODES];
        for node in 0..NODES {
            builder.component(format!("n{node}"), Node::default());
            [(1, 3), (1, 4), (2, 4), (0, 5)].into_iter().for_each(|(from, to)| edges[6 * node + from][6 * node + to] = true);
        }
        for (inputs, outputs, style) in &wires {
            let names = |ends: &[(usize, usize)]| ends.iter().map(|(node, name)| format!("n{node}.{}", NAMES[*name])).collect::<Vec<_>>();
            let connector = builder.connect(names(inputs), names(outputs));
            let pairwise = *style == 2 && inputs.len() == outputs.len();
            match style {
                0 => connector.implicit(),
                1 => connector.via(|_| unreachable!()).delayed(),
                _ if pairwise => connector,
                _ => connector.via(|_| unreachable!()),
            };
            for ((i, from), (o, to)) in inputs.iter().enumerate().flat_map(|from| outputs.iter().enumerate().map(move |to| (from, to))) {
                let update = outputs.contains(from) && inputs.contains(to) || (from.0, from.1, to.1) == (to.0, 5, 0);
                edges[6 * from.0 + from.1][6 * to.0 + to.1] |= *style != 1 && !update && (i == o || !pairwise);
            }
        }
        let mut paths = edges;
        for via in 0..6 * NODES {
            for from in 0..6 * NODES {
                for to in 0..6 * NODES {
                    paths[from][to] |= paths[from][via] && paths[via][to];
                }
            }
        }
        let message = builder.build().err().map(|error| error.to_string()).unwrap_or_default();
        let cycles: Vec<_> = message.lines().filter_map(|line| line.strip_prefix("algebraic loop: ")).collect();
        prop_assert_eq!(!cycles.is_empty(), (0..6 * NODES).any(|i| paths[i][i]), "{}", &message);
        // What it names is really a cycle.
        for cycle in cycles {
            let number = |name: &str| 6 * name[1..2].parse::<usize>().unwrap() + NAMES.iter().position(|known| *known == &name[3..]).unwrap();
            let stops: Vec<_> = cycle.split(" -> ").map(number).collect();
            prop_assert!(stops.first() == stops.last() && stops.windows(2).all(|pair| edges[pair[0]][pair[1]]), "{}", cycle);
        }
    }
}

#[test]
fn a_delayed_connector_reads_before_any_connector_writes() {
    let problem = connect! {
        let a: Summer = Summer { x: 1.0, u: 0.0 };
        let b: Summer = Summer { x: 2.0, u: 0.0 };
        a.x -> b.x;
        #[delayed] b.x -> a.x;
    };
    let solution = Run::steps(2).solve(problem).unwrap();
    assert_eq!(solution["a.x"], [1.0, 2.0, 1.0]);
    assert_eq!(solution["b.x"], [2.0, 1.0, 2.0]);
}

#[test]
fn an_implicit_connector_never_runs() {
    let problem = connect! {
        let counter: Counter;
        let summer: Summer;
        #[implicit] counter.n -> summer.u;
    };
    assert_eq!(Run::steps(3).solve(problem).unwrap()["u"], [0.0; 4]);
}

/// u = gain u + n has the solution n / (1 - gain), whichever way the loop is written.
#[test]
fn a_linear_loop_is_solved_at_each_sync_whatever_its_gain() {
    for gain in [0.5, -0.9, 3.0, -40.0] {
        let problem = connect! {
            let counter: Counter;
            let f: Affine = affine(gain, 0.0);
            let g: Affine;
            let h: Affine;
            let summer: Summer;
            g.y -> h.u;
            #[iterate(1e-12, 10)] (h.y, counter.n) -> f.u via |y, n| y + n;
            f.y -> g.u;
            f.u -> summer.u;
        };
        for (sync, u) in
            Run::steps(4).solve(problem).unwrap().series::<f64>("summer.u").unwrap()[1..].iter().enumerate()
        {
            assert_near(*u, sync as f64 / (1.0 - gain), 1e-10);
        }
    }
}

#[test]
fn nonlinear_and_coupled_loops_reach_their_fixed_points() {
    let problem = connect! {
        let counter: Counter;
        let cosine: Affine;
        let p: Affine;
        let q: Affine;
        #[iterate(1e-12, 20)] cosine.y -> cosine.u via f64::cos;
        #[iterate(1e-12, 100)] (p.y, q.y) -> (p.u, q.u) via |p, q| (0.5 * p + 0.2 * q + 1.0, 0.3 * p - 0.4 * q);
    };
    let solution = Run::steps(1).solve(problem).unwrap();
    assert_near(solution.last("cosine.y").unwrap(), 0.739_085_133_215_160_6, 1e-11);
    assert_near(solution.last("p.y").unwrap(), 1.4 / 0.64, 1e-10);
    assert_near(solution.last("q.y").unwrap(), 0.3 / 0.64, 1e-10);
}

/// u = u² + n / 10 has a real solution only while n is at most 2.5.
#[test]
fn a_loop_with_no_solution_is_an_error_naming_it_and_the_time() {
    let problem = connect! {
        let counter: Counter;
        let f: Affine;
        let g: Affine;
        (f.y, counter.n) -> g.u via |u, n| u * u + n / 10.0;
        #[iterate(1e-9, 40)] g.y -> f.u;
    };
    let failure = Run::steps(9).solve(problem).unwrap_err();
    assert_eq!(failure.saved()[0].times().len(), 4);
    assert_fails(
        Err::<(), _>(failure),
        &["(f.y, counter.n) -> g.u", "g.y -> f.u", "at t = 3", "did not converge in 40 rounds"],
    );
}
