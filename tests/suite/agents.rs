//! Lanes, ids, closure passes and reductions.

use std::collections::BTreeMap;

use proptest::prelude::*;
use siren::prelude::*;

use crate::support::{Cell, assert_fails, cases, on_threads, with_context};

fn cell(mass: f64) -> Cell {
    Cell { mass, ..Cell::default() }
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn a_population_behaves_like_a_map_whose_keys_are_never_reused(changes in prop::collection::vec((0..5, 0..40_u64), 0..120)) {
        let (mut cells, mut map, mut born) = (Population::<Cell>::default(), BTreeMap::new(), 0);
        for (kind, number) in changes {
            let id = AgentId::new(number);
            match kind {
                0 | 1 => {
                    prop_assert_eq!(cells.spawn(cell(number as f64)).unwrap(), AgentId::new(born));
                    map.insert(AgentId::new(born), number as f64);
                    born += 1;
                }
                2 => prop_assert_eq!(cells.remove(id).map(|cell| cell.mass), map.remove(&id)),
                3 => prop_assert_eq!(cells.edit(id, |cell| cell.mass += 0.5).ok(), map.get_mut(&id).map(|mass| *mass += 0.5)),
                _ => {
                    cells.retain(|cell| cell.mass != number as f64);
                    map.retain(|_, mass| *mass != number as f64);
                }
            }
            prop_assert_eq!(cells.get(id).map(|cell| cell.mass), map.get(&id).copied());
            prop_assert!(cells.iter().map(|cell| (cell.id, cell.mass)).eq(map.clone()));
        }
    }
}

#[test]
fn an_id_is_given_out_once() {
    let mut cells = Population::<Cell>::default();
    let first = cells.spawn(cell(1.0)).unwrap();
    cells.spawn_with_id(AgentId::new(7), cell(2.0)).unwrap();
    assert_fails(cells.spawn_with_id(AgentId::new(7), cell(3.0)), &["id 7", "two agents"]);
    assert_eq!(cells.get(AgentId::new(7)).unwrap().mass, 2.0);
    cells.remove(first);
    assert_fails(cells.spawn_with_id(first, cell(4.0)), &["id 0"]);
    assert_eq!(cells.spawn(cell(5.0)).unwrap().get(), 8);
    cells.spawn_with_id(AgentId::new(3), cell(6.0)).unwrap();
    assert!(cells.get(first).is_none());
}

#[test]
fn a_population_that_cannot_fit_is_refused_before_any_agent_is_made() {
    assert_fails(Population::<Cell>::default().spawn_batch(usize::MAX, || unreachable!()), &["at most"]);
}

#[derive(Clone, Debug, PartialEq)]
struct Secret(String);

#[derive(Agent, Clone)]
struct Diarist {
    #[agent(position)]
    pos: Vec2,
    diary: Vec<usize>,
    secret: Secret,
}

#[kernel]
fn wander(me: &mut Diarist, near: Neighbors<Diarist>, rng: &mut Draws) {
    for other in near {
        me.pos += 0.01 * other.offset;
    }
    me.pos += 30.0 * rng.direction();
}

#[test]
fn fields_that_own_memory_follow_their_agent_through_every_pass() {
    let field = Field2D::torus(100.0, 100.0).unwrap();
    let mut diarists = Population::new(field);
    with_context(Run::steps(1), |ctx| {
        for id in 0..300 {
            diarists
                .spawn(Diarist {
                    pos: field.random_point(ctx.rng()),
                    diary: Vec::new(),
                    secret: Secret(id.to_string()),
                })
                .unwrap();
        }
        for _ in 0..5 {
            diarists.run_near(5.0, wander, (), ctx).unwrap();
            // Each sees the others' diaries as they were before anyone wrote today's page.
            let page = |near: Neighbors<Diarist>| near.iter().map(|other| other.diary.len()).max().unwrap();
            diarists.update_near(40.0, ctx, |me, near, _| me.diary.push(page(near))).unwrap();
        }
    });
    for diarist in diarists.iter() {
        assert_eq!((&diarist.diary[..], diarist.secret), (&[0, 1, 2, 3, 4][..], &Secret(diarist.id.to_string())));
    }
}

#[test]
fn reductions_match_closed_forms() {
    let mut cells = Population::<Cell>::default();
    assert!(cells.mean(|cell| cell.mass).is_nan() && cells.max(|cell| cell.mass).is_none());
    cells.spawn_all((1..=10_001).map(|mass| cell(mass.into()))).unwrap();
    assert_eq!(cells.sum(|cell| cell.mass as u32), 10_001 * 10_002 / 2);
    assert_eq!(cells.mean(|cell| Vec2::new(cell.mass as f32, 1.0)), DVec2::new(5_001.0, 1.0));
    assert_eq!(cells.count(|cell| cell.mass > 1.0), 10_000);
    cells.edit(AgentId::new(0), |cell| cell.mass = f64::NAN).unwrap();
    assert_eq!((cells.min(|cell| cell.mass), cells.max(|cell| cell.mass)), (Some(2.0), Some(10_001.0)));
}

#[test]
fn a_sum_that_rounds_is_the_same_on_any_threads() {
    let mut cells = Population::<Cell>::default();
    with_context(Run::steps(1), |ctx| cells.spawn_batch(50_003, || cell(siren::math::exp(ctx.rng().normal(0.0, 8.0)))))
        .unwrap();
    let [one, two, seven] = [1, 2, 7].map(|threads| on_threads(threads, || cells.sum(|cell| cell.mass)).to_bits());
    assert_eq!([two, seven], [one, one]);
}

#[test]
fn agents_can_be_changed_in_turn_and_copied() {
    let mut diarists = Population::new(Field2D::torus(4.0, 4.0).unwrap());
    for id in [2, 0, 1] {
        let diarist = Diarist { pos: Vec2::splat(3.0), diary: Vec::new(), secret: Secret(id.to_string()) };
        diarists.spawn_with_id(AgentId::new(id), diarist).unwrap();
    }
    let mut young = Vec::new();
    diarists
        .edit_each(|me| {
            me.diary.push(young.len());
            me.pos.x += 2.0;
            young.push(me.id);
        })
        .unwrap();
    assert_eq!(young, diarists.ids());
    let child = diarists.get(AgentId::new(2)).unwrap().to_agent();
    assert_eq!((child.pos, child.diary, child.secret), (Vec2::new(1.0, 3.0), vec![2], Secret("2".into())));
}
