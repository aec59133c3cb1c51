//! Three dimensions, and one population seeing another, against brute force.

use proptest::prelude::*;
use siren::prelude::*;

use crate::support::{assert_fails, cases, levels, sorted, with_context};

#[derive(Agent, Clone, Default)]
struct Mote {
    #[agent(position)]
    pos: DVec3,
    mark: u64,
    /// The sums of the marks of its own kind and of the other, and a hash of their order.
    own: u64,
    others: u64,
    order: u64,
    spin: DVec3,
}

type Motes = Population<Mote, Field3D<f64>>;

#[kernel]
fn sense(me: &mut Mote, near: Neighbors<Mote>, prey: Seen<Mote>) {
    // What an agent sees does not depend on where it has moved to.
    me.pos += DVec3::new(1.0, -2.0, 3.0);
    for other in near {
        me.own = me.own.wrapping_add(other.mark);
        me.spin += other.offset.cross(DVec3::splat(0.5)).normalize_or_zero();
    }
    watch(me, prey);
}

#[kernel]
fn watch(me: &mut Mote, prey: Seen<Mote>) {
    for other in prey {
        me.others = me.others.wrapping_add(other.mark);
        me.order = me.order.wrapping_mul(31).wrapping_add(other.mark);
    }
}

fn points() -> impl Strategy<Value = Vec<[f64; 3]>> {
    let share = || prop_oneof![3 => 0.0..1.0, 1 => (0..=8).prop_map(|i| f64::from(i) / 8.0)];
    prop::collection::vec([share(), share(), share()], 0..300)
}

fn motes(field: Field3D<f64>, points: &[[f64; 3]]) -> Motes {
    let mut motes = Motes::new(field);
    let mote = |(n, &point): (u64, _)| Mote {
        pos: DVec3::from(point) * field.size(),
        mark: n.wrapping_mul(0x9e37_79b9_7f4a_7c15),
        ..Mote::default()
    };
    motes.spawn_all((1..).zip(points).map(mote)).unwrap();
    motes
}

/// The ids and marks of those within `radius`, by trying every image of each.
fn brute_force(motes: &Motes, from: DVec3, radius: f64) -> Vec<(AgentId, u64)> {
    let (size, images) = (motes.space().size(), if motes.space().is_torus() { 3 } else { 1 });
    let along = |to: DVec3, k: usize| {
        [to[k] - from[k], (to[k] - size[k]) - from[k], to[k] - (from[k] - size[k])].map(f64::abs)[..images]
            .iter()
            .copied()
            .fold(f64::MAX, f64::min)
    };
    let near = motes
        .iter()
        .filter(|mote| DVec3::from([0, 1, 2].map(|k| along(mote.pos, k))).length_squared() <= radius * radius);
    near.map(|mote| (mote.id, mote.mark)).collect()
}

proptest! {
    #![proptest_config(cases(60))]

    #[test]
    fn passes_and_queries_find_everyone_once(
        size in [1.0..16.0, 1.0..16.0, 1.0..16.0],
        wraps: bool,
        (hunters, prey) in (points(), points()),
        radii in [0.0..3.0, 0.0..9.0],
    ) {
        let field = if wraps { Field3D::torus } else { Field3D::bounded }(size[0], size[1], size[2]).unwrap();
        let (hunters, prey) = (motes(field, &hunters), motes(field, &prey));
        let total = |found: Vec<(AgentId, u64)>| found.iter().fold(0_u64, |sum, other| sum.wrapping_add(other.1));
        let mut reference = None;
        for level in levels() {
            let (mut both, mut one, mut closure) = (hunters.clone(), hunters.clone(), hunters.clone());
            with_context(Run::steps(1).simd(level), |ctx| {
                both.run_near(radii[0], sense, prey.seen_within(radii[1]), ctx)?;
                one.run(watch, prey.seen_within(radii[1]), ctx)?;
                closure.update_with(prey.seen_within(radii[1]), ctx, |me, prey, _| me.others = prey.iter().count() as u64)
            }).unwrap();
            for (((before, both), one), closure) in hunters.iter().zip(both.iter()).zip(one.iter()).zip(closure.iter()) {
                let seen = brute_force(&prey, before.pos, radii[1]);
                prop_assert_eq!(sorted(prey.within(before.pos, radii[1]).map(|other| (other.id, other.mark))), seen.clone());
                prop_assert_eq!(closure.others, seen.len() as u64);
                prop_assert_eq!([both.others, one.others], [total(seen); 2]);
                prop_assert_eq!(both.own, total(brute_force(&hunters, before.pos, radii[0])).wrapping_sub(before.mark));
            }
            let state: Vec<_> = both.iter().map(|mote| (mote.pos, mote.order, mote.spin)).collect();
            prop_assert_eq!(reference.get_or_insert(state.clone()), &state);
        }
    }
}

#[test]
fn a_seer_outside_a_smaller_torus_sees_its_image() -> Result {
    let mut hunters = motes(Field3D::bounded(100.0, 100.0, 100.0)?, &[[0.52, 0.52, 0.52]]);
    let prey = motes(Field3D::torus(10.0, 10.0, 10.0)?, &[[0.2, 0.2, 0.2]]);
    with_context(Run::steps(1), |ctx| hunters.run(watch, prey.seen_within(0.1), ctx))?;
    assert_eq!(hunters.count(|mote| mote.others != 0), 1);
    assert_fails(with_context(Run::steps(1), |ctx| hunters.run(watch, prey.seen_within(-1.0), ctx)), &["0 or more"]);
    Ok(())
}
