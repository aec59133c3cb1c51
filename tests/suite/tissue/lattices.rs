//! Grids in three dimensions, hexagonal grids and shared grids, against searches of every cell.

use proptest::prelude::*;
use siren::prelude::*;
use siren::testing::Kit;

use crate::support::{assert_fails, assert_near, cases, engines, reaches, sorted, with_context};

/// Whether two cells are within reach, by the nearest of the copies of a torus. In a plane, they are hexagons.
fn is_near(size: IVec3, wraps: bool, is_hexagonal: bool, [a, b]: [IVec3; 2], reach: Reach) -> bool {
    let copies = Lattice3D::bounded(3, 3, 3).unwrap().cells().map(|copy| b + (copy - 1) * size * i32::from(wraps));
    let within = |b: IVec3| {
        // Axial coordinates, in which a hexagon's neighbours are at fixed offsets.
        let (step, q) = (b - a, (b.x - b.y.div_euclid(2)) - (a.x - a.y.div_euclid(2)));
        let (steps, squared) =
            ((q.abs() + step.y.abs() + (q + step.y).abs()) / 2, q * q + q * step.y + step.y * step.y);
        match reach {
            Moore(r) | VonNeumann(r) if is_hexagonal => steps as u32 <= r,
            Moore(r) => step.abs().max_element() as u32 <= r,
            VonNeumann(r) => step.abs().element_sum() as u32 <= r,
            Euclidean(r) => f64::from(if is_hexagonal { squared } else { step.length_squared() }) <= r * r,
            _ => unreachable!(),
        }
    };
    copies.into_iter().any(within)
}

#[derive(Agent, Clone)]
struct Ant {
    #[agent(position)]
    cell: IVec2,
    near: usize,
}

#[derive(Agent, Clone)]
struct Mite {
    #[agent(position)]
    cell: IVec3,
    near: usize,
}

#[kernel]
fn total(_: u32, near: Around<u32>) -> u32 {
    let mut sum = 1_000_000 * near.degree();
    for other in near {
        sum += other;
    }
    sum
}

fn label(cell: IVec3) -> u32 {
    (cell.dot(IVec3::new(7, 59, 401)) % 997) as u32
}

proptest! {
    #![proptest_config(cases(60))]

    #[test]
    fn a_hexagon_has_just_the_neighbors_within_reach(width in 1..20, half in 1..6, wraps: bool, reach in reaches(), count in 0..120_usize) {
        let size = IVec3::new(width, 2 * half, 1);
        let lattice = if wraps { Lattice::torus(size.x, size.y) } else { Lattice::bounded(size.x, size.y) }?.hexagonal()?;
        let near = |cell: IVec2| lattice.cells().filter(move |it| *it != cell && is_near(size, wraps, true, [cell.extend(0), it.extend(0)], reach));
        let (grid, mut start) = (DenseGrid2D::like(&lattice)?, CellGrid::like(&lattice, 0)?);
        let mut ants = Population::new(if count % 2 == 0 { grid.exclusive() } else { grid });
        start.fill_with(|cell| label(cell.extend(0)));
        with_context(Run::steps(1), |ctx| {
            ants.scatter(count.min(lattice.area() as usize), ctx.rng(), |cell, _, _| Ant { cell, near: 0 })?;
            let step = lattice.random_step(IVec2::ZERO, reach, ctx.rng());
            assert!(near(IVec2::ZERO).any(|it| it == step) || near(IVec2::ZERO).count() == 0);
            ants.update_near(reach, ctx, |me, near, _| me.near = near.iter().count())
        })?;
        for ant in ants.iter() {
            let expected = near(ant.cell).filter(|&cell| !ants.is_vacant(cell)).count();
            prop_assert_eq!((ant.near, ants.neighbors(ant.id, reach).count()), (expected, expected));
        }
        let sums = Vec::from_iter(lattice.cells().map(|cell| near(cell).map(|it| 1_000_000 + start.at(it)).sum::<u32>()));
        for (name, run) in engines(false) {
            let mut cells = start.clone();
            with_context(run, |ctx| cells.run_near(reach, total, (), ctx))?;
            prop_assert_eq!(&Vec::from_iter(cells.iter().map(|it| it.1)), &sums, "{}", name);
        }
        for cell in lattice.cells() {
            prop_assert_eq!(sorted(lattice.around(cell, reach).map(|it| it.to_array())), sorted(near(cell).map(|it| it.to_array())));
            prop_assert_eq!(lattice.cell_at(lattice.center(cell) + DVec2::new(0.3, -0.35)), Some(cell));
        }
    }

    #[test]
    fn a_cube_has_just_the_neighbors_within_reach(size in [1..11, 1..5, 1..7], wraps: bool, reach in reaches(), count in 0..60_usize) {
        let ([x, y, z], size) = (size, IVec3::from(size));
        let lattice = if wraps { Lattice3D::torus(x, y, z) } else { Lattice3D::bounded(x, y, z) }?;
        let near = |cell: IVec3| lattice.cells().filter(move |&it| it != cell && is_near(size, wraps, false, [cell, it], reach));
        let (mut mites, mut start) = (Population::new(SparseGrid3D::like(&lattice)?), CellGrid3D::like(&lattice, 0)?);
        start.fill_with(label);
        with_context(Run::steps(1), |ctx| {
            mites.spawn_batch(count, || Mite { cell: lattice.random_cell(ctx.rng()), near: 0 })?;
            let step = lattice.random_step(IVec3::ZERO, reach, ctx.rng());
            assert!(near(IVec3::ZERO).any(|it| it == step) || near(IVec3::ZERO).count() == 0);
            mites.update_near(reach, ctx, |me, near, _| me.near = near.count())
        })?;
        for mite in mites.iter() {
            let expected = near(mite.cell).chain([mite.cell]).map(|cell| mites.at(cell).count()).sum::<usize>() - 1;
            prop_assert_eq!((mite.near, mites.neighbors(mite.id, reach).count()), (expected, expected));
            prop_assert_eq!(sorted(lattice.around(mite.cell, reach).map(|it| it.to_array())), sorted(near(mite.cell).map(|it| it.to_array())));
        }
        let sums = Vec::from_iter(lattice.cells().map(|cell| near(cell).map(|it| 1_000_000 + label(it)).sum::<u32>()));
        for (name, run) in engines(false) {
            let mut cells = start.clone();
            with_context(run, |ctx| cells.run_near(reach, total, (), ctx))?;
            prop_assert_eq!(&Vec::from_iter(cells.iter().map(|it| it.1)), &sums, "{}", name);
        }
    }
}

#[kernel]
fn fall(_: bool, near: Around<bool>, wind: &Layer3D<i32>) -> bool {
    near.at_3d(wind[near.cell_3d()], 0, 1)
}

#[kernel]
fn climb(me: &mut Mite, snow: &CellGrid3D<bool>, trail: &mut Layer3D<i32>) {
    trail.add(me.cell, trail.get_or(me.cell - IVec3::Z, 10) + 1);
    me.cell += IVec3::new(0, snow.at(me.cell) as i32, 1);
}

#[component]
struct Drift {
    #[agents]
    snow: CellGrid3D<bool>,
    #[agents]
    mites: Population<Mite, DenseGrid3D>,
    wind: DenseNumberGrid3D<i32>,
    #[state]
    trail: DenseNumberGrid3D<i32>,
}

impl Model for Drift {
    fn init(&mut self, _: &mut Context) -> Result {
        (self.snow, self.trail) = (CellGrid3D::torus(21, 3, 40, false)?, DenseNumberGrid3D::bounded(21, 3, 4, 0)?);
        (self.wind, self.mites) =
            (DenseNumberGrid3D::like(&self.snow, 0)?, Population::new(DenseGrid3D::like(&self.snow)?.exclusive()));
        self.wind.update(|cell, wind| *wind = cell.z % 2);
        self.snow.set(IVec3::new(0, 1, 2), true);
        self.mites.spawn_all([Mite { cell: IVec3::new(20, 1, 0), near: 0 }])
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        self.snow.run_near(Moore(1), fall, &self.wind, ctx)?;
        self.mites.run(climb, (&self.snow, &mut self.trail), ctx)
    }
}

#[test]
fn kernels_read_and_deposit_in_three_dimensions() -> Result {
    for (name, run) in engines(true) {
        let mut drift = Drift::default();
        let outcome = with_context(run, |ctx| {
            Model::init(&mut drift, ctx)?;
            (0..3).try_for_each(|_| Model::step(&mut drift, ctx))?;
            assert_eq!(Vec::from_iter(drift.snow.iter().filter(|it| it.1)), [(IVec3::new(19, 1, 39), true)], "{name}");
            assert_eq!([0, 1, 2].map(|z| drift.trail[IVec3::new(20, 1, z)]), [11, 12, 13], "{name}");
            Ok::<_, Error>(drift.mites.iter().next().map(|mite| mite.cell))
        });
        assert_eq!(outcome?, Some(IVec3::new(20, 1, 3)));
    }
    assert_fails(Run::steps(5).solve(Drift::default()), &["[20, 1, 4]", "21 × 3 × 4"]);
    Kit::default().steps(3).check(Drift::default())
}

#[test]
fn a_spike_spreads_alike_on_hexagons_and_cubes() -> Result {
    let mut hexagons = DenseNumberGrid2D::like(&Lattice::bounded(41, 41)?.hexagonal()?, 0.0)?;
    let mut cubes = DenseNumberGrid3D::torus(25, 25, 25, 0.0)?;
    (hexagons[IVec2::splat(20)], cubes[IVec3::splat(12)]) = (1.0, 1.0);
    hexagons.diffuse(1.5).and(cubes.diffuse(1.5))?;
    let spread: DVec2 = hexagons
        .iter()
        .map(|(cell, u)| u * (hexagons.center(cell) - hexagons.center(IVec2::splat(20))).powf(2.0))
        .sum();
    assert!(spread.abs_diff_eq(DVec2::splat(3.0), 1e-9), "{spread}");
    assert_near(cubes.iter().map(|(cell, u)| u * f64::from(cell.z - 12).powi(2)).sum(), 3.0, 1e-9);
    assert_near(hexagons.sum(|&u| u) + cubes.sum(|&u| u), 2.0, 1e-12);
    Ok(())
}

#[test]
fn paths_are_shortest_and_bad_sizes_are_refused() -> Result {
    let (_, length) =
        Lattice::bounded(9, 9)?.hexagonal()?.path(IVec2::ZERO, IVec2::new(2, 6), Moore(1), |_| true).unwrap();
    assert_near(length, 6.0, 1e-12);
    let path = Lattice3D::bounded(3, 3, 3)?.path(IVec3::ZERO, 2 * IVec3::Z, VonNeumann(1), |it| it.z != 1 || it.x == 2);
    assert_eq!(path.map(|it| it.1), Some(6.0));
    assert_fails(Lattice::torus(4, 5)?.hexagonal(), &["even number of rows"]);
    assert_fails(Lattice3D::torus(4, -2, -2), &["height times its depth"]);
    assert_fails(DenseNumberGrid3D::torus(100_000, 30_000, 30_000, 0.0), &["memory"]);
    assert_fails(Lattice::on(Mesh::new([4, 4], [1.0; 2])?.periodic_along(1)), &["a torus or has walls"]);
    Ok(())
}

#[derive(Agent, Clone)]
struct Beetle {
    #[agent(position)]
    cell: IVec2,
}

#[component]
struct Log {
    is_careful: bool,
    #[agents(shared)]
    ants: Population<Ant, DenseGrid2D>,
    #[agents(shared)]
    beetles: Population<Beetle, SparseGrid2D>,
}

impl Model for Log {
    fn init(&mut self, ctx: &mut Context) -> Result {
        self.ants = Population::new(DenseGrid2D::torus(6, 6)?.exclusive());
        self.beetles = Population::new(SparseGrid2D::like(self.ants.space())?.exclusive());
        self.ants.scatter(20, ctx.rng(), |cell, _, _| Ant { cell, near: 0 })?;
        for _ in 0..10 {
            let cell = self.shared_grid().random_vacancy(ctx.rng()).unwrap();
            self.beetles.spawn(Beetle { cell })?;
        }
        Ok(())
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        for id in self.ants.ids() {
            let cell = self.ants.space().random_step(self.ants.get(id).unwrap().cell, Moore(1), ctx.rng());
            if if self.is_careful { self.shared_grid().is_vacant(cell) } else { self.ants.is_vacant(cell) } {
                self.ants.edit(id, |ant| ant.cell = cell)?;
            }
        }
        Ok(())
    }
}

#[test]
fn populations_that_share_a_grid_cannot_share_a_cell() -> Result {
    assert_fails(Run::steps(20).solve(Log::default()), &["of `ants` and", "of `beetles` are both in it"]);
    Kit::default().steps(20).check(Log { is_careful: true, ..Default::default() })
}
