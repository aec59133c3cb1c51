//! Fields, meshes and grids that do not start at zero.

use proptest::prelude::*;
use siren::prelude::*;

use crate::support::{assert_fails, assert_near, by_id, cases, engines, sorted, with_context};

#[derive(Agent, Clone)]
struct Tree {
    #[agent(position)]
    pos: Vec2,
    near: u32,
}

#[kernel]
fn shift(me: &mut Tree, near: Neighbors<Tree>, by: &Vec2) {
    for _ in near {
        me.near += 1;
    }
    me.pos += *by;
}

proptest! {
    #![proptest_config(cases(40))]

    #[test]
    fn agents_stay_inside_and_queries_are_exact(origin in [-500.0..500.0_f32, -9.0..9.0], is_torus: bool, radius in 0.0..14.0_f32) {
        let field = if is_torus { Field2D::torus(20.0, 7.5) } else { Field2D::bounded(20.0, 7.5) }?.with_origin(origin.into())?;
        let mut trees = Population::new(field);
        with_context(Run::steps(1), |ctx| {
            trees.scatter(60, ctx.rng(), |pos, _, _| Tree { pos, near: 0 })?;
            trees.update(ctx, |me, rng| me.pos += 6.0 * rng.direction())
        })?;
        let all = Vec::from_iter(trees.iter().map(|tree| (tree.id, tree.pos)));
        for &(id, pos) in &all {
            prop_assert_eq!(pos.clamp(field.origin(), field.origin() + field.size()), pos);
            let mut others = Vec::from_iter(all.iter().filter(|it| it.0 != id).map(|it| (field.offset(pos, it.1).length_squared(), it.0)));
            let near = others.iter().filter(|it| it.0 <= radius * radius).map(|it| it.1);
            prop_assert_eq!(sorted(trees.neighbors(id, radius).map(|it| it.id)), sorted(near));
            others.sort_by(|a, b| a.partial_cmp(b).unwrap());
            prop_assert_eq!(trees.nearest_neighbors(id, 3)[2].id, others[2].1);
        }
    }
}

#[test]
fn a_pass_wraps_and_finds_neighbors_across_the_edges_on_every_back_end() -> Result {
    for (name, run) in engines(true) {
        let mut trees = Population::new(Field2D::torus(16.0, 8.0)?.with_origin(Vec2::new(-8.0, 96.0))?);
        trees.spawn_all([[-7.5, 96.5], [7.5, 103.5], [0.0, 100.0]].map(|pos| Tree { pos: pos.into(), near: 0 }))?;
        with_context(run, |ctx| trees.run_near(1.5, shift, Vec2::new(1.0, -1.0), ctx))?;
        let found =
            [0, 1, 2].map(|id| trees.get(AgentId::new(id)).map(|tree| (tree.pos.to_array(), tree.near)).unwrap());
        assert_eq!(found, [([-6.5, 103.5], 1), ([-7.5, 102.5], 1), ([1.0, 99.0], 0)], "{name}");
    }
    Ok(())
}

#[test]
fn what_is_outside_or_too_coarse_is_refused() -> Result {
    let mut trees = Population::new(Field2D::bounded(10.0, 10.0)?.centered());
    assert_fails(trees.spawn(Tree { pos: Vec2::new(6.0, 0.0), near: 0 }), &["from (-5, -5) to (5, 5)"]);
    assert_fails(Field2D::bounded(1e3_f32, 1e3)?.with_origin(Vec2::new(5e5, 4.2e6)), &["`f64` positions"]);
    assert_fails(Field2D::bounded(1_f32, 1.0)?.with_origin(Vec2::NAN), &["cannot start at"]);
    assert_fails(Mesh::new([4], [1.0])?.with_origin([f64::INFINITY]), &["origin"]);
    let field = Mesh::new([4], [4.0])?.centered().fill(1.0);
    assert_fails(maps::sample(field.clone(), by_id([(3, 3.5)])), &["agent 3", "from [-2.0] to [2.0]"]);
    assert_fails(maps::resample(field, Mesh::new([4], [4.0])?.fill(0.0)), &["different regions"]);
    Ok(())
}

#[component(pde)]
struct Slope {
    #[state]
    u: MeshField<2>,
}

impl Pde for Slope {
    fn init(&mut self, _: &mut Context) -> Result {
        Mesh::new([8, 5], [80.0, 50.0])?.with_origin([5e5, -30.0]).map(|mesh| self.u = mesh.fill(0.0))
    }

    fn rates(&self, _: f64, here: &SlopeCell, rate: &mut SlopeState) {
        rate.u = here.position.x - 5e5 + 2.0 * here.position.y + 100.0;
    }
}

#[test]
fn a_mesh_has_its_values_at_map_coordinates() -> Result {
    let mut field: MeshField<2> = Run::until(1.0).save(["u"]).solve(Slope::default())?.last("u")?;
    let (point, total) = (DVec2::new(500_001.0, 13.0), field.total());
    assert_near(field.at(point), 127.0, 1e-9);
    assert!(field.gradient(point).abs_diff_eq(DVec2::new(1.0, 2.0), 1e-9));
    let grid = field.to_grid()?;
    assert_eq!((grid.cell_at(point), grid.cell_at(DVec2::ZERO)), (Some(IVec2::new(0, 4)), None));
    field.add(grid.center(IVec2::new(2, 1)), 300.0);
    assert_near(field[[2, 1]] - grid[IVec2::new(2, 1)], 3.0, 1e-9);
    assert_near(field.total() - total, 300.0, 1e-6);
    Ok(())
}
