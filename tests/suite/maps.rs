//! Moving values between fields and agents.

use proptest::prelude::*;
use siren::prelude::*;

use crate::support::{assert_fails, assert_near, by_id, cases};

fn meshes() -> impl Strategy<Value = Mesh<2>> {
    ([1..12_usize, 1..12], any::<bool>()).prop_map(|(cells, wraps)| {
        let mesh = Mesh::new(cells, [3.0, 2.0]).unwrap();
        if wraps { mesh.periodic() } else { mesh }
    })
}

/// Each with an amount, and some a little outside the mesh.
fn agents() -> impl Strategy<Value = (ById<DVec2>, ById<f64>)> {
    prop::collection::vec([-0.25..3.25, -0.15..2.15, 0.0..2.0], 0..30).prop_map(|all| {
        let with_ids = || (0..).step_by(3).zip(&all);
        (by_id(with_ids().map(|(id, a)| (id, DVec2::new(a[0], a[1])))), by_id(with_ids().map(|(id, a)| (id, a[2]))))
    })
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn deposits_and_withdrawals_keep_the_total(mesh in meshes(), (positions, amounts) in agents()) {
        let (field, sum) = (mesh.field(|p| p.x * p.y), |values: &ById<f64>| values.values().iter().sum::<f64>());
        assert_near(maps::deposit(field.clone(), positions.clone(), amounts.clone()).unwrap().total(), field.total() + sum(&amounts), 1e-11);
        assert_near(maps::density(field.clone(), positions.clone(), amounts.clone()).unwrap().total(), sum(&amounts), 1e-11);
        let (left, given) = maps::withdraw(field.clone(), positions, amounts.clone()).unwrap();
        assert_near(left.total() + sum(&given), field.total(), 1e-11);
        prop_assert!(left.min(|value| value) >= Some(0.0));
        prop_assert!(given.values().iter().zip(amounts.values()).all(|(&given, asked)| (0.0..=asked * (1.0 + 1e-12)).contains(&given)));
    }

    #[test]
    fn resampling_keeps_the_total_and_the_range(from in meshes(), onto in meshes()) {
        let field = from.field(|p| (p.x * 17.0 + p.y * 29.0).fract());
        let moved = maps::resample(field.clone(), onto.fill(0.0)).unwrap();
        assert_near(moved.total(), field.total(), 1e-12);
        prop_assert!(moved.mesh() == onto && moved.values().iter().all(|value| (0.0..=1.0).contains(value)));
    }

    #[test]
    fn a_linear_field_is_sampled_exactly(point in [0.5..2.5, 0.5..1.5, 0.5..3.5]) {
        let (slope, point) = (DVec3::new(2.0, -3.0, 0.5), DVec3::from(point));
        let field = Mesh::new([6, 8, 10], [3.0, 2.0, 4.0]).unwrap().field(|p| 1.0 + slope.dot(p));
        assert_near(maps::sample(field.clone(), by_id([(7, point)])).unwrap().values()[0], 1.0 + slope.dot(point), 1e-12);
        prop_assert!(maps::gradient(field, by_id([(7, point)])).unwrap().values()[0].distance(slope) < 1e-11);
    }
}

#[test]
fn a_coarse_cell_has_the_mean_of_those_that_it_covers_and_a_periodic_axis_wraps() {
    let line = |cells| Mesh::new([cells], [6.0]).unwrap();
    assert_eq!(line(6).field(f64::floor).resampled(line(2)).values(), [1.0, 4.0]);
    assert_eq!([line(6), line(6).periodic()].map(|mesh| mesh.field(f64::floor).at(6.0)), [5.5, 2.5]);
}

#[test]
fn mistakes_are_errors() {
    let (field, position) = (Mesh::new([4], [1.0]).unwrap().fill(0.0), by_id([(1, 0.5)]));
    assert_fails(maps::sample(MeshField::<1>::default(), position.clone()), &["no mesh"]);
    assert_fails(maps::deposit(field.clone(), position, by_id([(2, 1.0)])), &["no agent with id 2"]);
    assert_fails(maps::resample(field, Mesh::new([4], [2.0]).unwrap().fill(0.0)), &["different regions"]);
}
