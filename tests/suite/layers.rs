//! Grids of values: reading them in passes, deposits, decay and diffusion.

use proptest::prelude::*;
use siren::prelude::*;

use crate::support::{assert_fails, assert_near, cases, engines, levels, on_threads, with_context};

#[derive(Agent, Clone, Default)]
struct Probe {
    cell: IVec2,
    amount: f64,
    seen: [f32; 9],
    here: f32,
}

fn probes(all: impl IntoIterator<Item = (IVec2, f64)>) -> Population<Probe> {
    let mut probes = Population::default();
    probes.spawn_all(all.into_iter().map(|(cell, amount)| Probe { cell, amount, ..Probe::default() })).unwrap();
    probes
}

#[kernel]
fn look(me: &mut Probe, layer: &Layer<f32>) {
    me.seen = layer.block(me.cell, -1.0);
    me.here = if layer.contains(me.cell) { layer[me.cell] } else { layer.get_or(me.cell, -layer.size().x as f32) };
}

#[kernel]
fn put(me: &mut Probe, sum: &mut Layer<f64>, high: &mut Layer<f64>, low: &mut Layer<f64>, visits: &mut Layer<u16>) {
    sum.add(me.cell, me.amount);
    high.raise(me.cell, me.amount);
    low.lower(me.cell, me.amount);
    visits.add(me.cell, 1 + visits[me.cell]);
}

#[kernel]
fn pour(me: &mut Probe, sum: &mut Layer<f64>) {
    sum.add(me.cell, me.amount);
}

fn grid<T: Clone>(size: IVec2, wraps: bool, fill: T) -> DenseNumberGrid2D<T> {
    if wraps {
        DenseNumberGrid2D::torus(size.x, size.y, fill)
    } else {
        DenseNumberGrid2D::bounded(size.x, size.y, fill)
    }
    .unwrap()
}

proptest! {
    #![proptest_config(cases(100))]

    #[test]
    fn kernels_read_what_is_there(size in [1..12, 1..12], wraps: bool, inner: bool, cells in prop::collection::vec([-14..26, -14..26], 0..40)) {
        let (size, value) = (IVec2::from(size), |cell: IVec2| (cell.x + 100 * cell.y) as f32);
        let mut layer = grid(size, wraps, 0.0);
        layer.fill_with(value);
        let at = |cell: IVec2| (wraps || cell.rem_euclid(size) == cell).then(|| value(cell.rem_euclid(size)));
        let place = |cell: [i32; 2]| if inner { IVec2::from(cell).rem_euclid((size - 2).max(IVec2::ONE)) + 1 } else { cell.into() };
        for (_, run) in engines(cells.len() % 5 == 1) {
            let mut probes = probes(cells.iter().map(|&cell| (place(cell), 0.0)));
            with_context(run, |ctx| probes.run(look, &layer, ctx)).unwrap();
            for probe in probes.iter() {
                prop_assert_eq!(probe.here, at(probe.cell).unwrap_or(-size.x as f32));
                let offsets = [-1, 0, 1].into_iter().flat_map(|dy| [-1, 0, 1].map(|dx| IVec2::new(dx, dy)));
                prop_assert_eq!(probe.seen.to_vec(), offsets.map(|offset| at(probe.cell + offset).unwrap_or(-1.0)).collect::<Vec<_>>());
            }
        }
    }

    /// The amounts are multiples of 1/64, so that their plain sum is exact.
    #[test]
    fn deposits_are_sums_maxima_and_minima(all in prop::collection::vec(([-3..9, -3..9], -4096..4096), 0..200)) {
        let (size, all) = (IVec2::new(4, 3), all.into_iter().map(|(cell, amount)| (IVec2::from(cell), f64::from(amount) / 64.0)));
        for level in levels() {
            let ([mut sum, mut high, mut low], mut visits) = ([(); 3].map(|()| grid(size, true, 1.0)), grid(size, true, 0));
            let given = (&mut sum, &mut high, &mut low, &mut visits);
            with_context(Run::steps(1).simd(level), |ctx| probes(all.clone()).run(put, given, ctx)).unwrap();
            for cell in sum.cells() {
                let here = || all.clone().filter(|other| other.0.rem_euclid(size) == cell).map(|other| other.1);
                prop_assert_eq!([sum[cell], high[cell], low[cell]], [1.0 + here().sum::<f64>(), here().fold(1.0, f64::max), here().fold(1.0, f64::min)]);
                prop_assert_eq!(usize::from(visits[cell]), here().count());
            }
        }
    }

    #[test]
    fn diffusion_keeps_the_total_and_makes_no_new_extremes(size in [1..40, 1..40], wraps: bool, rate in 0.0..3.0_f64, seed in 1..1000) {
        let mut layer = grid(size.into(), wraps, 0.0);
        layer.fill_with(|cell| f64::from((cell.x * 31 + cell.y * 17) * seed % 101));
        let before = layer.clone();
        layer.diffuse(rate).unwrap();
        assert_near(layer.sum(|&x| x), before.sum(|&x| x), 1e-8);
        prop_assert!(layer.min(|&x| x) >= before.min(|&x| x) && layer.max(|&x| x) <= before.max(|&x| x));
    }
}

#[test]
fn many_deposits_land_in_their_cells_on_any_threads() {
    let size = IVec2::new(101, 37);
    let all = || (0..60_000).map(move |n| (IVec2::new(n * 7, n / 13) % size, f64::from(n % 1000)));
    let (mut sums, mut highest) = (grid(size, false, 0.0), grid(size, false, 0.0_f64));
    for (cell, amount) in all() {
        (sums[cell], highest[cell]) = (sums[cell] + amount, highest[cell].max(amount));
    }
    for threads in [1, 2, 7] {
        let (mut sum, mut high) = (grid(size, false, 0.0), grid(size, false, 0.0));
        let pass = |ctx: &mut Context| {
            probes(all()).update_with((&mut sum, &mut high), ctx, |me, (sum, high), _| {
                sum.add(me.cell, me.amount);
                high.raise(me.cell, me.amount);
            })
        };
        on_threads(threads, || with_context(Run::steps(1), pass)).unwrap();
        assert_eq!((sum.values(), high.values()), (sums.values(), highest.values()));
    }
}

#[test]
fn a_sum_depends_on_neither_order_nor_threads_nor_scale() {
    for scale in [1e-300, 1e-15, 1.0, 1e290] {
        let amounts = || (1..=30_000).map(|n| (IVec2::ZERO, scale / f64::from(n * (n + 1))));
        let total = |mut probes: Population<Probe>, threads| {
            let mut sum = grid(IVec2::ONE, false, 0.0);
            on_threads(threads, || {
                with_context(Run::steps(1), |ctx| {
                    probes.update_with(&mut sum, ctx, |me, sum, _| sum.add(me.cell, me.amount))
                })
            })
            .unwrap();
            sum.values()[0]
        };
        assert_eq!(total(probes(amounts()), 1), total(probes(amounts().rev()), 7));
        assert_near(total(probes(amounts()), 2) / scale, 1.0 - 1.0 / 30_001.0, 1e-14);
    }
}

#[test]
fn a_deposit_that_cannot_land_is_an_error() {
    for level in levels() {
        let poured = |all: &[(IVec2, f64)]| {
            with_context(Run::steps(1).simd(level), |ctx| {
                probes(all.to_vec()).run(pour, &mut grid(IVec2::splat(2), false, 0.0), ctx)
            })
        };
        assert_fails(poured(&[(IVec2::X, f64::MAX); 2]), &["[1, 0] overflow its `f64`"]);
        assert_fails(poured(&[(IVec2::Y, f64::NAN), (IVec2::X, f64::INFINITY)]), &["[1, 0] is not finite"]);
        assert_fails(poured(&[(IVec2::new(2, 0), 1.0)]), &["depositing", "[2, 0] is outside a grid of 2 × 2"]);
    }
    let add = |amounts: &[f64]| {
        let (mut bytes, mut probes) =
            (grid(IVec2::ONE, true, 100_i8), probes(amounts.iter().map(|&amount| (IVec2::ZERO, amount))));
        with_context(Run::steps(1), |ctx| {
            probes.update_with(&mut bytes, ctx, |me, bytes, _| bytes.add(me.cell, me.amount as i8))
        })
        .map(|()| bytes.values()[0])
    };
    assert_eq!(add(&[100.0, 100.0, -100.0, -100.0, 27.0]), Ok(127));
    assert_fails(add(&[28.0]), &["overflow its `i8`"]);
    assert_fails(
        with_context(Run::steps(1), |ctx| probes([]).run(look, &DenseNumberGrid2D::default(), ctx)),
        &["make it in `init`"],
    );
}

#[test]
fn a_spike_gains_the_variance_of_its_rate_on_any_threads() {
    let spread = |threads| {
        let mut layer = grid(IVec2::new(2100, 101), true, 0.0);
        // Beside an edge, and where two jobs meet.
        layer[IVec2::new(0, 47)] = 1.0;
        on_threads(threads, || layer.diffuse(4.3)).unwrap();
        layer
    };
    let layer = spread(1);
    let variance: DVec2 =
        layer.iter().map(|(cell, &mass)| mass * layer.offset(IVec2::new(0, 47), cell).as_dvec2().powf(2.0)).sum();
    assert!(variance.abs_diff_eq(DVec2::splat(8.6), 1e-12), "{variance}");
    assert_eq!(layer, spread(7));
    assert_fails(spread(1).diffuse(-1.0), &["from 0 to 10000"]);
}

#[test]
fn decay_scales_and_clears_what_is_left() {
    let mut layer = grid(IVec2::new(200, 1), true, 0.0_f32);
    layer.values_mut()[130..134].copy_from_slice(&[8.0, -8.0, 0.1, -0.1]);
    layer.decay(0.5, 0.06);
    assert_eq!(layer.values()[129..135], [0.0, 4.0, -4.0, 0.0, 0.0, 0.0]);
}

#[test]
fn tallies_and_histograms_count_each_value_once() {
    let mut layer = grid(IVec2::new(1000, 30), true, 0_u32);
    layer.fill_with(|cell| cell.x as u32);
    assert_eq!(layer.tally(|x| x % 3).into_iter().collect::<Vec<_>>(), [(0, 334 * 30), (1, 333 * 30), (2, 333 * 30)]);
    let histogram = layer.histogram(100.0..=900.0, 4, |&x| x).unwrap();
    assert_eq!((histogram.counts(), histogram.outside()), (&[6000, 6000, 6000, 6030][..], 199 * 30));
    assert_eq!(histogram.edges(), [100.0, 300.0, 500.0, 700.0, 900.0]);
    let tenths = probes((0..10).map(|n| (IVec2::ZERO, f64::from(n) / 10.0)).chain([(IVec2::ZERO, f64::NAN)]));
    let histogram = tenths.histogram(0.0..=1.0, 10, |probe| probe.amount).unwrap();
    assert_eq!((histogram.counts(), histogram.outside()), (&[1; 10][..], 1));
    assert_fails(layer.histogram(1.0..=1.0, 4, |&x| x), &["go upward"]);
    assert_fails(layer.histogram(0.0..=1.0, 0, |&x| x), &["from 1 to 10000 bins"]);
}

#[derive(Choice, Clone, Copy, PartialEq, Debug, Default)]
enum Ground {
    #[default]
    Sand,
    Rock,
}

#[derive(Agent, Clone, Default)]
struct Crab {
    pos: Vec2,
    salt: f64,
    uphill: Vec2,
    ground: Ground,
}

#[kernel]
fn saltiness(pos: Vec2, salt: &MeshField<2>) -> f64 {
    salt.at(pos)
}

#[kernel]
fn feel(me: &mut Crab, salt: &MeshField<2>, shore: &CellGrid<Ground>) {
    me.salt = saltiness(me.pos, salt);
    me.uphill = salt.gradient(me.pos);
    // The shore ends here, so the other crabs must not read it.
    if me.pos.x < 4.0 {
        me.ground = shore.at(me.pos.as_ivec2());
    }
}

#[test]
fn a_kernel_reads_a_mesh_field_and_a_cell_grid() -> Result {
    let salt = Mesh::new([16, 8], [8.0, 4.0])?.field(|point| 1.0 + 3.0 * point.x + 0.5 * point.y);
    let mut shore = CellGrid::bounded(4, 4, Ground::Sand)?;
    shore.fill_with(|cell| if cell.x == cell.y { Ground::Rock } else { Ground::Sand });
    let places = || (0..100).map(|i| Vec2::new(0.08 * i as f32, (i % 7) as f32 * 0.5));
    for (name, run) in engines(true) {
        let mut crabs = Population::<Crab>::default();
        crabs.spawn_all(places().map(|pos| Crab { pos, ..Crab::default() }))?;
        with_context(run.clone(), |ctx| crabs.run(feel, (&salt, &shore), ctx))?;
        for crab in crabs.iter() {
            let (point, cell) = (crab.pos.as_dvec2(), crab.pos.as_ivec2());
            assert_near(crab.salt, 1.0 + 3.0 * point.x + 0.5 * point.y, 1e-12);
            assert_eq!((crab.salt, crab.uphill), (salt.at(crab.pos), Vec2::new(3.0, 0.5)), "{name}");
            assert_eq!(crab.ground == Ground::Rock, cell.x == cell.y, "{name}");
        }
        let (narrow, empty) = (CellGrid::bounded(2, 4, Ground::Sand)?, MeshField::default());
        assert_fails(with_context(run, |ctx| crabs.run(feel, (&empty, &narrow), ctx)), &["has no cells"]);
    }
    Ok(())
}
