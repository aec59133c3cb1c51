//! The gallery's `forest`, `gray-scott` and `colony` against their descriptions.

use siren::prelude::*;

use crate::support::{assert_near, configured, gallery};

/// With no lightning, each tree is logistic. Its lane is one sync behind its equation.
#[test]
fn a_forest_grows_logistically_until_it_burns() {
    let calm = Run::steps(21).solve(configured("forest", "lightning=0")).unwrap();
    assert_near(calm.last("mean_life").unwrap(), 10.0 / (1.0 + 1.5 * (-2.0_f64).exp()), 1e-5);

    let mut run = Run::steps(9).init(configured("forest", "size=3 density=1 lightning=0")).unwrap();
    run.set("forest[0].trees.heat", 20.0).unwrap();
    run.step().unwrap();
    let heat: Vec<f64> = run.get("trees.heat").unwrap();
    let expected = [19.0, 0.35, 0.0, 0.35, 0.2, 0.0, 0.0, 0.0, 0.0];
    heat.iter().zip(expected).for_each(|(&heat, expected)| assert_near(heat, expected, 1e-12));
    // Under a heat of 20, life' = -1.9 life - 0.01 life².
    let burnt = 1.0 / ((0.25 + 0.01 / 1.9) * 1.9_f64.exp() - 0.01 / 1.9);
    assert_near(run.get("growth[0].life").unwrap(), burnt, 1e-5);
}

/// Euler's method on the same differences, with a step whose error is well under the limit.
#[test]
fn gray_scott_agrees_with_a_plain_loop() {
    const SIZE: usize = 24;
    let solution =
        Run::steps(2).save(["u", "v"]).solve(configured("gray-scott", "size=24 rtol=1e-7 atol=1e-9")).unwrap();
    let fields = |row| ["u", "v"].map(|name| solution.row(row).unwrap().get::<MeshField<2>>(name).unwrap());
    let mut now = fields(0);
    for _ in 0..4_000 {
        let [u, v] = now.clone();
        for (x, y) in (0..SIZE * SIZE).map(|i| (i % SIZE, i / SIZE)) {
            let around =
                [[(x + 1) % SIZE, y], [(x + SIZE - 1) % SIZE, y], [x, (y + 1) % SIZE], [x, (y + SIZE - 1) % SIZE]];
            let laplacian = |field: &MeshField<2>| around.iter().map(|&cell| field[cell] - field[[x, y]]).sum::<f64>();
            let converted = u[[x, y]] * v[[x, y]] * v[[x, y]];
            now[0][[x, y]] += 0.005 * (0.2 * laplacian(&u) - converted + 0.037 * (1.0 - u[[x, y]]));
            now[1][[x, y]] += 0.005 * (0.1 * laplacian(&v) + converted - 0.097 * v[[x, y]]);
        }
    }
    for (own, plain) in fields(2).iter().zip(&now) {
        own.values().iter().zip(plain.values()).for_each(|(&own, &plain)| assert_near(own, plain, 3e-4));
    }
}

/// Beside the model's own `mass_error`, the budget is added up here from the equations' states.
#[test]
fn the_colony_grows_to_its_limit_with_its_budget_closed() {
    let mut run = Run::until(100.0).seed(1).save_at(SaveAt::Never).init(gallery("colony")).unwrap();
    assert_eq!(run.get::<usize>("alive").unwrap(), 4);
    while run.get::<usize>("alive").unwrap() < 20_000 {
        assert!(run.step().unwrap() && run.get::<f64>("mass_error").unwrap() < 1e-9);
        if run.steps() == 300 {
            let held: f64 = run.get::<Vec<f64>>("growth.share").unwrap().iter().sum();
            assert!(held > 1_000.0);
            assert_near(run.get::<f64>("nutrient").unwrap() + held, 2.0 * 240.0 * 240.0 + 4.0, 1e-5);
        }
    }
}

#[test]
fn cells_starve_and_the_budget_keeps_their_share() {
    let solution = Run::until(40.0)
        .solve(configured("colony", "richness=0.2 diffusion=0.01 upkeep=0.15 initial_cells=50"))
        .unwrap();
    let alive: Vec<usize> = solution.series("alive").unwrap();
    assert!(alive.last() < alive.iter().max());
    assert!(solution.series::<f64>("mass_error").unwrap().iter().all(|&error| error < 1e-9));
}

/// A division waits for the end of a step. That error is of order 1 too, but it does not shrink smoothly, so
/// once there have been divisions the order is taken over two halvings at a time.
#[test]
fn the_colony_converges_as_the_coupling_step_is_halved() {
    for (end, cells, apart, tolerance) in [(0.8, 4, 1, 0.05), (5.0, 64, 2, 0.3)] {
        let biomass = [0.05, 0.025, 0.0125, 0.00625, 0.003125, 0.0015625].map(|dt| {
            let steps = format!("colony.timestep={dt} medium.timestep={dt} growth.timestep={dt}");
            let solution = Run::until(end).seed(1).save_at([end]).solve(configured("colony", &steps)).unwrap();
            assert_eq!(solution.last::<usize>("alive").unwrap(), cells);
            solution.last::<f64>("biomass").unwrap()
        });
        for run in biomass.windows(2 * apart + 1) {
            let shrinks = (run[0] - run[apart]) / (run[apart] - run[2 * apart]);
            assert_near(shrinks.log2() / apart as f64, 1.0, tolerance);
        }
    }
}

#[test]
fn a_colony_that_divides_and_starves_passes_the_kit() {
    let problem = configured("colony", "initial_cells=37 uptake=8 upkeep=0.5 richness=2 diffusion=0.1");
    let alive: Vec<usize> = Run::steps(80).seed(1).solve(&problem).unwrap().series("alive").unwrap();
    assert!(
        alive.windows(2).any(|pair| pair[1] > pair[0]) && alive.windows(2).any(|pair| pair[1] < pair[0]),
        "{alive:?}"
    );
    siren::testing::Kit::default().steps(80).check(problem).unwrap();
}

#[test]
fn each_run_warns_of_a_start_that_init_replaces() {
    let folder = crate::folder::Folder::new();
    let warnings = |options| folder.run(&format!("run {options} --steps 1 --reps 2 --seed 1 --json")).err;
    assert!(!warnings("lotka-volterra --set x=2").contains("`init` has changed it"));
    assert_eq!(warnings("chatter --set n=5").matches("`init` has changed it").count(), 2);
}

/// A division halves the mass that a cell has been told of. If that were told again, the halves would divide too.
#[test]
fn cells_that_step_more_often_than_their_equations_divide_once_on_each_result() {
    let alive = |settings: &str| {
        let solution = Run::until(4.0).seed(1).solve(configured("colony", settings)).unwrap();
        assert!(solution.series::<f64>("mass_error").unwrap().iter().all(|&error| error < 1e-12), "{settings}");
        solution.last::<usize>("alive").unwrap()
    };
    assert!(alive("") > 4);
    assert_eq!(alive("growth.timestep=0.25"), alive(""));
}
