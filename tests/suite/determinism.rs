//! One seed, one result; and the gallery's `boids` against its description.

use siren::SimdLevel;
use siren::prelude::*;

use crate::support::{configured, gallery, levels, on_threads, table};

/// A seeded result changes only on purpose. `data/make_digests` then renews the table, and the changelog says why.
#[test]
fn every_gallery_model_has_its_pinned_digest() {
    let rows = table("digests");
    assert!(rows.iter().map(|row| &row["model"]).eq(siren_gallery::models().iter().map(|model| model.0)));
    for row in rows {
        let run = Run::steps(row["steps"].parse().unwrap()).seed(1).save(Save::None);
        let digest = run.solve(configured(&row["model"], &row["settings"])).unwrap().digest().unwrap();
        assert_eq!(format!("{digest:016x}"), row["digest"], "{}", row["model"]);
    }
}

/// The counts fill no whole pack or chunk. That of `boids` is enough to cut the sort into jobs.
#[test]
fn digests_do_not_depend_on_threads_or_simd() {
    for (name, count, steps) in [("boids", 16_411, 3), ("birds", 1_237, 40)] {
        let mut problem = gallery(name);
        problem.set("count", count).unwrap();
        let digest = |seed, threads, level| {
            on_threads(threads, || Run::steps(steps).seed(seed).simd(level).solve(&problem).unwrap().digest())
        };
        let reference = digest(5, 1, SimdLevel::Scalar);
        for level in levels() {
            for threads in [1, 2, 7] {
                assert_eq!(digest(5, threads, level), reference, "{name} on {threads} threads of {level}");
            }
        }
        assert_ne!(digest(6, 2, *levels().last().unwrap()), reference);
    }
}

#[test]
fn drawing_and_reading_change_nothing() {
    let mut problem = gallery("birds");
    problem.set("count", 301).unwrap();
    let mut watched = Run::steps(20).save(Save::All).init(&problem).unwrap();
    while watched.step().unwrap() {
        assert_eq!(watched.scene().len(), 302);
        watched.value("flock.birds.pos[7]").unwrap();
    }
    assert_eq!(Some(watched.digest()), Run::steps(20).save(Save::None).solve(&problem).unwrap().digest());
}

#[test]
fn the_digest_sees_the_last_bit_of_one_agent() {
    let mut problem = gallery("boids");
    let mut run = Run::steps(1).init(&*problem.set("count", 100).unwrap()).unwrap();
    let (before, speed) = (run.digest(), run.get::<f32>("boids[42].boids.vel[1]").unwrap());
    run.set("boids[42].boids.vel[1]", speed.next_up()).unwrap();
    assert_ne!(run.digest(), before);
    run.set("boids[42].boids.vel[1]", speed).unwrap();
    assert_eq!(run.digest(), before);
}

/// The rule in plain `f64`, over all pairs.
#[test]
fn one_step_of_boids_follows_the_rule() {
    let mut problem = gallery("boids");
    problem.set("count", 600).unwrap().set("width", 300).unwrap().set("height", 200).unwrap();
    let solution = Run::steps(6).save(["boids.pos", "boids.vel"]).solve(problem).unwrap();
    let lane = |row, name| solution.row(row).unwrap().get::<Vec<DVec2>>(name).unwrap();
    let (pos, vel, size) = (lane(5, "boids.pos"), lane(5, "boids.vel"), DVec2::new(300.0, 200.0));
    let wrap = |offset: DVec2| offset - size * (offset / size).round();
    for (i, (new_pos, new_vel)) in lane(6, "boids.pos").into_iter().zip(lane(6, "boids.vel")).enumerate() {
        let others = (0..pos.len()).filter(|&j| j != i).map(|j| (wrap(pos[j] - pos[i]), vel[j]));
        let near: Vec<_> = others.filter(|(offset, _)| offset.length() <= 50.0).collect();
        let crowding: DVec2 = near.iter().map(|other| other.0).filter(|offset| offset.length() < 8.0).sum();
        let mean = |pick: fn(&(DVec2, DVec2)) -> DVec2| near.iter().map(pick).sum::<DVec2>() / near.len() as f64;
        let expected =
            vel[i] - 0.05 * crowding + 0.05 * (mean(|other| other.1) - vel[i]) + 0.0005 * mean(|other| other.0);
        let expected = expected.clamp_length(3.0, 15.0);
        assert!(new_vel.distance(expected) < 1e-4 && wrap(new_pos - pos[i] - expected).length() < 1e-3, "boid {i}");
    }
}

#[test]
fn birds_gather_at_the_food_and_slow_it_down() {
    let solve = |name, value| {
        let mut problem = gallery("birds");
        problem.set("count", 300).unwrap().set(name, value).unwrap();
        Run::steps(900).solve(problem).unwrap()
    };
    let distance = |solution: &Solution| solution.series::<f64>("mean_distance").unwrap().iter().sum::<f64>();
    let first_crossing =
        |solution: &Solution| solution.series::<f64>("food.x").unwrap().iter().position(|&x| x < 0.0).unwrap();
    let normal = solve("drag", 12.0);
    assert!(distance(&normal) < distance(&solve("turn", 0.0)));
    assert!(first_crossing(&normal) > first_crossing(&solve("drag", 0.0)));
}
