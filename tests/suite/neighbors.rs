//! Neighbour queries and passes against brute force.

use proptest::prelude::*;
use siren::prelude::*;

use crate::support::{assert_fails, cases, levels, sorted, with_context};

/// The shortest offset along one axis, found by trying each image. Exact for `f32` coordinates.
fn shortest(from: f64, to: f64, side: f64, wraps: bool) -> f64 {
    let images = [to - from, (to - side) - from, to - (from - side)];
    images.into_iter().take(if wraps { 3 } else { 1 }).min_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap()
}

#[derive(Debug, Clone)]
struct World {
    size: [f64; 2],
    wraps: bool,
    points: Vec<[f64; 2]>,
    radius: f64,
}

/// Uniform, clumped and lattice points, so that there are ties, edges and exact hits of the radius.
fn worlds() -> impl Strategy<Value = World> {
    let side = || prop_oneof![Just(16.0), 0.01..200.0, Just(1e7)];
    let share = || prop_oneof![3 => 0.0..1.0, 1 => 0.49..0.5, 2 => (0..=16).prop_map(|i| f64::from(i) / 16.0)];
    let reach = prop_oneof![4 => 0.0..0.3, 1 => 0.3..3.0, 1 => Just(0.125), 1 => Just(0.0), 1 => Just(f64::INFINITY)];
    ([side(), side()], any::<bool>(), prop::collection::vec([share(), share()], 0..150), reach).prop_map(
        |(size, wraps, shares, reach)| {
            let points = shares.into_iter().map(|[x, y]| [x * size[0], y * size[1]]).collect();
            World { size, wraps, points, radius: reach * size[0].min(size[1]) }
        },
    )
}

macro_rules! precision {
    ($module:ident, $real:ty, $vector:ident) => {
        mod $module {
            use super::*;

            #[derive(Agent, Clone, Default)]
            struct Dot {
                #[agent(position)]
                pos: $vector,
                mark: u64,
                /// The sum of the neighbours' marks, and a hash of their order.
                marks: u64,
                order: u64,
                pull: $vector,
            }

            type Dots = Population<Dot, Field2D<$real>>;

            fn dot(point: [f64; 2], mark: u64) -> Dot {
                Dot { pos: point.map(|x| x as $real).into(), mark: mark.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1, ..Dot::default() }
            }

            fn populate(world: &World) -> Dots {
                let [width, height] = world.size.map(|side| side as $real);
                let mut dots = Dots::new(if world.wraps { Field2D::coarse_torus(width, height) } else { Field2D::coarse_bounded(width, height) }.unwrap());
                for (i, &point) in (0..).zip(&world.points) {
                    dots.spawn(dot(point, i * i + i)).unwrap();
                }
                dots
            }

            /// Every agent with its squared distance, in id order.
            fn distances(dots: &Dots, from: $vector) -> Vec<(AgentId, $real)> {
                let (size, wraps) = (dots.space().size(), dots.space().is_torus());
                let along = |to: $vector, axis: usize| shortest(from[axis].into(), to[axis].into(), size[axis].into(), wraps) as $real;
                dots.iter().map(|dot| (dot.id, $vector::new(along(dot.pos, 0), along(dot.pos, 1)).length_squared())).collect()
            }

            fn brute_force(dots: &Dots, from: $vector, radius: $real, except: Option<AgentId>) -> Vec<AgentId> {
                let near = distances(dots, from).into_iter().filter(|&(id, squared)| squared <= radius * radius && Some(id) != except);
                near.map(|(id, _)| id).collect()
            }

            fn check_queries(dots: &Dots, id: AgentId, radius: $real, count: usize) {
                let ids = |found: Vec<siren::passes::Neighbor<'_, Dot>>| found.iter().map(|other| other.id).collect::<Vec<_>>();
                let from = dots.get(id).unwrap().pos;
                assert_eq!(sorted(ids(dots.within(from, radius).collect())), brute_force(dots, from, radius, None));
                assert_eq!(sorted(ids(dots.neighbors(id, radius).collect())), brute_force(dots, from, radius, Some(id)));
                let mut ranked = distances(dots, from);
                ranked.sort_by(|a, b| a.1.total_cmp(&b.1));
                let ranked = || ranked.iter().map(|&(id, _)| id);
                assert_eq!(ids(dots.nearest(from, count)), ranked().take(count).collect::<Vec<_>>());
                assert_eq!(ids(dots.nearest_neighbors(id, count)), ranked().filter(|&other| other != id).take(count).collect::<Vec<_>>());
            }

            #[kernel]
            fn tally(me: &mut Dot, near: Neighbors<Dot>) {
                for other in near {
                    me.marks = me.marks.wrapping_add(other.mark);
                    me.order = me.order.wrapping_mul(31).wrapping_add(other.mark);
                    me.pull += other.offset;
                }
            }

            #[kernel]
            fn first_few(me: &mut Dot, near: Neighbors<Dot>) {
                for other in near {
                    if other.offset.x < 0.0 {
                        continue;
                    }
                    if me.marks == 2 {
                        break;
                    }
                    me.marks += 1;
                }
                for other in near {
                    me.order = other.mark;
                    if other.offset.y > 0.0 {
                        return;
                    }
                }
                me.pull.x = 1.0;
            }

            fn results(dots: &Dots) -> Vec<(u64, u64, $vector)> {
                dots.iter().map(|dot| (dot.marks, dot.order, dot.pull)).collect()
            }

            proptest! {
                #![proptest_config(cases(250))]

                #[test]
                fn queries_equal_brute_force_while_agents_come_go_and_move(
                    world in worlds(),
                    changes in prop::collection::vec((0..4, any::<prop::sample::Index>(), [-1.0..2.0, -1.0..2.0], 0..6_usize), 1..60),
                ) {
                    let mut dots = populate(&world);
                    for (kind, pick, [x, y], count) in changes {
                        let new = dot([x * world.size[0], y * world.size[1]], 0);
                        let pos = if world.wraps { new.pos } else { new.pos.clamp($vector::ZERO, dots.space().size()) };
                        let id = if dots.is_empty() || kind == 0 { dots.spawn(Dot { pos, ..new.clone() }).unwrap() } else { *pick.get(&dots.ids()) };
                        if kind == 1 {
                            dots.edit(id, |dot| dot.pos = new.pos).unwrap();
                        }
                        check_queries(&dots, id, world.radius as $real, count);
                        if kind == 2 {
                            prop_assert!(dots.remove(id).is_some());
                        }
                    }
                }

                #[test]
                fn passes_see_exactly_the_neighbours_and_in_one_order(world in worlds()) {
                    let (start, radius) = (populate(&world), world.radius as $real);
                    let mut by_closure = start.clone();
                    with_context(Run::steps(1), |ctx| {
                        by_closure.update_near(radius, ctx, |me, near, _| {
                            for other in near {
                                me.marks = me.marks.wrapping_add(other.mark);
                                me.order = me.order.wrapping_mul(31).wrapping_add(other.mark);
                                me.pull += other.offset;
                            }
                        })
                    })
                    .unwrap();
                    for dot in by_closure.iter() {
                        let near = brute_force(&start, dot.pos, radius, Some(dot.id));
                        prop_assert_eq!(dot.marks, near.iter().fold(0_u64, |sum, &id| sum.wrapping_add(start.get(id).unwrap().mark)));
                    }
                    let mut with_exits = Vec::new();
                    for level in levels() {
                        let (mut all, mut few) = (start.clone(), start.clone());
                        with_context(Run::steps(1).simd(level), |ctx| all.run_near(radius, tally, (), ctx).and(few.run_near(radius, first_few, (), ctx))).unwrap();
                        prop_assert_eq!(results(&all), results(&by_closure), "on {}", level);
                        with_exits.push(results(&few));
                    }
                    prop_assert!(with_exits.iter().all(|results| *results == with_exits[0]));
                }
            }

            /// Large enough for the sort and the pass to be cut into jobs.
            #[test]
            fn a_large_pass_agrees_with_single_queries() {
                let mut dots = Dots::new(Field2D::torus(300.0, 200.0).unwrap());
                with_context(Run::steps(1), |ctx| {
                    dots.spawn_batch(20_011, || dot([ctx.rng().normal(0.0, 60.0), ctx.rng().normal(0.0, 60.0)], ctx.rng().below(1 << 30).into())).unwrap();
                    dots.run_near(3.0, tally, (), ctx).unwrap();
                });
                for dot in dots.iter() {
                    assert_eq!(dot.marks, dots.neighbors(dot.id, 3.0).fold(0_u64, |sum, other| sum.wrapping_add(other.mark)));
                }
            }

            #[test]
            fn agents_far_from_the_rest_still_find_each_other() {
                let near = (0..900).map(|i| [500.0 + f64::from(i % 30), 500.0 + f64::from(i / 30)]);
                let far = [[0.5, 0.0], [0.0, 9999.5], [510.0, 400.0], [511.0, 401.0], [9000.0, 700.0], [9001.0, 699.0]];
                let mut dots = populate(&World { size: [1e4; 2], wraps: true, points: near.chain(far).collect(), radius: 0.0 });
                with_context(Run::steps(1), |ctx| dots.run_near(2.0, tally, (), ctx)).unwrap();
                for dot in dots.iter() {
                    let near = brute_force(&dots, dot.pos, 2.0, Some(dot.id));
                    assert!(!near.is_empty());
                    assert_eq!(dot.marks, near.iter().fold(0_u64, |sum, &id| sum.wrapping_add(dots.get(id).unwrap().mark)));
                    check_queries(&dots, dot.id, 2.0, 3);
                }
            }

            #[test]
            fn a_radius_past_the_torus_finds_each_agent_once() {
                let world = World { size: [20.0; 2], wraps: true, points: vec![[2.0, 2.0], [8.0, 2.0], [19.0, 19.0]], radius: 0.0 };
                for radius in [12.0, 500.0] {
                    let mut found: Vec<_> = populate(&world).neighbors(AgentId::new(0), radius).map(|other| (other.id.get(), other.offset)).collect();
                    found.sort_by_key(|found| found.0);
                    assert_eq!(found, [(1, $vector::new(6.0, 0.0)), (2, $vector::splat(-3.0))]);
                }
            }

            #[test]
            fn a_tiny_step_back_from_zero_stays_inside() {
                let mut dots = populate(&World { size: [1.0; 2], wraps: true, points: vec![[0.0, 0.0]], radius: 0.0 });
                dots.edit(AgentId::new(0), |dot| dot.pos.x -= 1e-18).unwrap();
                assert!((0.0..1.0).contains(&dots.get(AgentId::new(0)).unwrap().pos.x));
                assert_eq!(dots.within($vector::ZERO, 1e-3).count(), 1);
            }

            #[test]
            fn the_far_corner_is_the_origin_on_a_torus_and_a_wall_otherwise() {
                for (wraps, expected) in [(true, $vector::ZERO), (false, $vector::new(8.0, 5.0))] {
                    let mut dots = populate(&World { size: [8.0, 5.0], wraps, points: vec![[7.0, 4.0], [8.0, 5.0]], radius: 0.0 });
                    dots.edit(AgentId::new(0), |dot| dot.pos += if wraps { 1.0 } else { 9.0 }).unwrap();
                    assert!(dots.iter().all(|dot| dot.pos == expected));
                }
            }

            #[test]
            fn what_is_not_finite_is_refused() {
                let mut dots = populate(&World { size: [8.0; 2], wraps: true, points: vec![[1.0, 1.0]; 2], radius: 0.0 });
                assert_fails(dots.spawn(dot([f64::NAN, 0.0], 0)), &["`Dot` 2", "not finite"]);
                assert_eq!(dots.len(), 2);
                assert!(dots.nearest($vector::NAN, 1).is_empty() && dots.within($vector::ZERO, <$real>::NAN).next().is_none());
                with_context(Run::steps(1), |ctx| {
                    assert_fails(dots.run_near(-1.0, tally, (), ctx), &["radius", "-1"]);
                    assert_fails(dots.update(ctx, |me, _| me.pos.x /= (1 - me.id.get()) as $real), &["`Dot` 1", "inf"]);
                });
                assert_fails(Field2D::<$real>::torus(0.0, 1.0), &["above 0"]);
                assert_fails(Dots::default().spawn(Dot::default()), &["no field yet"]);
            }
        }
    };
}

precision!(single, f32, Vec2);
precision!(double, f64, DVec2);

#[test]
fn agents_are_scattered_evenly_over_a_field() {
    #[derive(Agent, Clone)]
    struct Mote {
        #[agent(position)]
        pos: DVec3,
        number: usize,
    }
    with_context(Run::steps(1), |ctx| {
        let mut motes = Population::new(Field3D::bounded(2.0, 30.0, 400.0).unwrap());
        motes.scatter(8_000, ctx.rng(), |pos, number, _| Mote { pos, number }).unwrap();
        assert!(motes.iter().map(|mote| mote.number).eq(0..8_000));
        let octants = motes.tally(|mote| mote.pos.cmplt(DVec3::new(1.0, 15.0, 200.0)).bitmask());
        let band = siren::testing::binomial_band(8_000, 0.125);
        assert!(octants.len() == 8 && octants.values().all(|&count| band.contains(&(count as u64))), "{octants:?}");
        assert_fails(motes.scatter(usize::MAX, ctx.rng(), |pos, number, _| Mote { pos, number }), &["holds at most"]);
    });
}
