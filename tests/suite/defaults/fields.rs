//! Advection, and what agents read of a field.

use siren::maps;
use siren::prelude::*;

use super::assert_close;
use crate::support::{assert_fails, assert_near, by_id};

#[component(pde)]
struct Ring {
    #[state(diffusion = 0.001, velocity = 1.0)]
    u: MeshField<1>,
}

impl Pde for Ring {
    fn init(&mut self, _: &mut Context) -> Result {
        Ok(())
    }
}

/// A field at each time step of one lap.
fn lap(shape: impl Fn(f64) -> f64 + Sync) -> Vec<MeshField<1>> {
    let u = Mesh::new([100], [100.0]).unwrap().periodic().field(shape);
    Run::until(100.0).save(["u"]).solve(Ring { u, ..Ring::default() }).unwrap().series("u").unwrap()
}

#[test]
fn a_smooth_peak_survives_a_lap() {
    let fields = lap(|x| (-(x - 50.5) * (x - 50.5) / 18.0).exp());
    assert!((0.93..1.0).contains(&fields[100][50]), "{}", fields[100][50]);
    assert_close(fields[100].total(), fields[0].total(), 1e-12);
    assert!(fields.iter().flat_map(|field| field.values()).all(|&u| u >= 0.0));
}

#[test]
fn a_front_makes_no_new_extreme() {
    for floor in [0.0, 1.0] {
        let fields = lap(|x| floor + f64::from((30.0..60.0).contains(&x)));
        assert!(
            fields
                .iter()
                .flat_map(|field| field.values())
                .all(|u| (floor * (1.0 - 1e-9)..=floor + 1.0 + 1e-9).contains(u))
        );
        assert_close(fields[100].total(), fields[0].total(), 1e-12);
    }
}

#[test]
fn a_straight_line_is_read_right_up_to_the_walls() {
    let field = Mesh::new([10, 4], [1.0, 2.0]).unwrap().field(|at: DVec2| 3.0 * at.x + 0.5 * at.y);
    for point in [[0.0, 0.0], [0.01, 1.9], [0.07, 0.3], [0.5, 1.0], [0.98, 0.1], [1.0, 2.0]].map(DVec2::from) {
        assert_near(field.at(point), 3.0 * point.x + 0.5 * point.y, 1e-12);
        assert_near(field.gradient(point).distance(DVec2::new(3.0, 0.5)), 0.0, 1e-12);
    }
}

#[test]
fn a_field_that_is_not_negative_is_not_read_as_negative_at_a_wall() {
    assert_eq!(Mesh::new([4], [4.0]).unwrap().field(|x| f64::from(x > 1.0)).at(0.0), 0.0);
}

#[test]
fn an_agent_over_a_cell_outside_the_mesh_is_an_error() {
    let field = Mesh::new([10, 10], [1.0, 1.0]).unwrap().fill(2.0);
    let (at, amounts) = (|x: f64| by_id([(7, DVec2::new(x, 0.5))]), || by_id([(7, 1.0)]));
    assert_eq!(maps::sample(field.clone(), at(1.09)).unwrap().values(), [2.0]);
    let words = ["agent 7", "[1.2, 0.5]", "[0.0, 0.0] to [1.0, 1.0]"];
    assert_fails(maps::sample(field.clone(), at(1.2)), &words);
    assert_fails(maps::gradient(field.clone(), at(1.2)), &words);
    assert_fails(maps::density(field.clone(), at(1.2), amounts()), &words);
    assert_fails(maps::withdraw(field, at(1.2), amounts()), &words);
}
