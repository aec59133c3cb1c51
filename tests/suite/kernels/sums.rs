//! Variables that only add up, which a twin updates in a cheaper way, and those that merely look like them.

use proptest::prelude::*;
use siren::prelude::*;

use super::{Probe, check, probes};
use crate::support::{assert_fails, cases, engines, with_context};

#[kernel]
fn add_up(me: &mut Probe) {
    let (mut plain, mut wide, mut vector) = (0.0, 0.0_f64, Vec2::ZERO);
    let (mut whole, mut byte) = (0_i64, 0_u8);
    let (mut negative, mut flipped, mut part, mut hidden) = (-0.0_f32, 0.0_f32, Vec2::ZERO, 0.0_f32);
    flipped *= -1.0;
    part.x = -0.0;
    hidden += 1.0;
    me.y = hidden as f64;
    let mut hidden = -0.0_f32;
    for k in 0..3 {
        if me.flag ^ (me.j % 3 == k) {
            plain += me.a;
            plain -= me.b;
            wide -= me.x;
            vector += me.v;
            vector -= me.b;
            whole += me.i as i64;
            byte += me.small / 4;
        }
        if me.small > 250 {
            negative += me.a;
            flipped += me.a;
            part += me.v;
            hidden += me.b;
        }
    }
    me.out = [plain, vector.x, vector.y, negative, flipped, part.x, part.y, hidden];
    me.wide[0] = wide;
    me.ints[0] = whole;
    me.small = byte;
}

proptest! {
    #![proptest_config(cases(64))]

    #[test]
    fn sums_agree_to_the_sign_of_zero(probes in probes()) {
        check(add_up, (), &probes);
    }
}

#[derive(Agent, Clone, Default)]
struct Node {
    odd: bool,
    found: i32,
}

#[kernel]
fn count_in_a_word(me: &mut Node, near: Links<Node>) {
    let mut found = 0;
    for other in near {
        if other.odd {
            found += 1;
        }
    }
    me.found = found;
}

#[kernel]
fn count_in_a_byte(me: &mut Node, near: Links<Node>) {
    let mut found: u8 = 0;
    for other in near {
        if other.odd {
            found += 1;
        }
    }
    me.found = found as i32;
}

/// A hub, which comes first, with so many odd neighbours and as many others.
fn star(odd: usize) -> Population<Node, Network> {
    let mut nodes = Population::<Node, Network>::default();
    let hub = nodes.spawn(Node::default()).unwrap();
    for k in 0..2 * odd {
        let leaf = nodes.spawn(Node { odd: k % 2 == 1, found: 0 }).unwrap();
        nodes.link(hub, leaf).unwrap();
    }
    nodes
}

#[test]
fn a_count_of_neighbours_is_exact_or_fails_where_it_overflows() {
    for (name, run) in engines(false) {
        with_context(run, |ctx| {
            let (mut large, mut full) = (star(256), star(255));
            large.run_near(count_in_a_word, (), ctx).unwrap();
            full.run_near(count_in_a_byte, (), ctx).unwrap();
            assert_eq!([&large, &full].map(|nodes| nodes.sum(|node| node.found)), [256, 255], "{name}");
        });
    }
    #[component]
    struct Crowded {
        #[agents]
        nodes: Population<Node, Network>,
    }
    impl Model for Crowded {
        fn step(&mut self, ctx: &mut Context) -> Result {
            self.nodes = star(256);
            self.nodes.run_near(count_in_a_byte, (), ctx)
        }
    }
    for (_, run) in engines(true) {
        assert_fails(run.solve(Crowded::default()), &["`count_in_a_byte`", "overflowed"]);
    }
}
