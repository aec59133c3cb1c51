//! The implicit methods, and DAEs.

use siren::Solver;
use siren::prelude::*;

use crate::ode::Burst;
use crate::ode::Swing;
use crate::support::{assert_fails, assert_matches, assert_near, configured};

const IMPLICIT: [&str; 3] = ["bdf", "esdirk34", "tr_bdf2"];

#[test]
fn the_stiff_models_match_the_reference_solutions() {
    for method in IMPLICIT {
        for timestep in ["", "timestep=1e11"] {
            let problem = configured("robertson", &format!("rtol=1e-8 atol=1e-16 method={method} {timestep}"));
            assert_matches(problem, "robertson", 1e-10, 1e-3);
        }
        for timestep in [0.1, 3000.0] {
            let problem =
                configured("van-der-pol", &format!("mu=1000 rtol=1e-8 atol=1e-10 method={method} timestep={timestep}"));
            assert_matches(problem, "van_der_pol_mu1000", 1e-3, 1e-3);
        }
    }
}

/// The error falls as the number of steps to the power of the order. That of BDF climbs to 5 on the way.
#[test]
fn each_implicit_method_shows_its_order() {
    for (method, order) in [(Method::TrBdf2, 1.7..2.3), (Method::Esdirk34, 2.7..3.3), (Method::Bdf, 4.0..6.0)] {
        let [loose, tight] = [1e-6, 1e-11].map(|rtol| {
            let mut problem = Problem::from(Swing::default());
            problem
                .set("method", method)
                .unwrap()
                .set("rtol", rtol)
                .unwrap()
                .set("atol", 0)
                .unwrap()
                .set("timestep", 20)
                .unwrap();
            let solution = Run::until(20.0).save(["x", "#integrator"]).save_at(0.5).solve(problem).unwrap();
            let errors = solution.rows().map(|row| (row.get::<f64>("x").unwrap() - row.time().sin().exp()).abs());
            (errors.fold(0.0, f64::max), solution.last::<Solver>("#integrator").unwrap().steps as f64)
        });
        let shown = (loose.0 / tight.0).ln() / (tight.1 / loose.1).ln();
        assert!(order.contains(&shown), "{method:?} shows {shown}, from {loose:?} and {tight:?}");
    }
}

#[test]
fn the_default_method_changes_when_it_meets_stiffness_and_a_fixed_one_says_what_to_do() {
    let end = |settings: &str| {
        let run = Run::until(30.0).save(["#integrator", "x"]);
        let solution = run.solve(configured("van-der-pol", settings)).unwrap();
        (solution.last::<Solver>("#integrator").unwrap(), solution.last::<f64>("x").unwrap())
    };
    let (mild, _) = end("mu=1");
    assert_eq!((mild.method, mild.stiff), (Method::Rk45, 0));
    for settings in ["mu=1000 timestep=1", "mu=1e7 timestep=30"] {
        let (solver, x) = end(settings);
        assert!(solver.method == Method::Rosenbrock && solver.steps < 1000, "{solver:?}");
        assert_near(x, end(&format!("{settings} method=bdf rtol=1e-9")).1, 1e-5);
    }
    let fixed = configured("van-der-pol", "mu=1000 method=rk4");
    assert_fails(Run::until(30.0).solve(fixed), &["not finite", "--set method=rosenbrock"]);
}

/// x' = -x, with y + y³ = (1 - x) + (1 - x)³, so that x + y = 1.
#[component(dae, rtol = 1e-9, atol = 1e-12)]
struct Shares {
    #[param]
    impossible: bool,
    #[state(algebraic, init = 7.0)]
    y: f64,
    #[state(init = 0.25)]
    x: f64,
}

impl Dae for Shares {
    fn rates(&self, _: f64, rate: &mut SharesState) {
        rate.x = -self.x;
    }

    fn constraints(&self, _: f64, zero: &mut SharesConstraints) {
        let cubic = |z: f64| z + z * z * z;
        zero.y = if self.impossible { self.y * self.y + 1.0 } else { cubic(self.y) - cubic(1.0 - self.x) };
    }
}

#[test]
fn a_dae_is_consistent_from_the_start_and_after_a_write() {
    for method in IMPLICIT {
        let mut problem = Problem::from(Shares::default());
        problem.set("method", method).unwrap();
        let run = Run::until(3.0).set_at(1.0, "x", 2.0).set_at(2.0, "y", 30.0).save_at(0.25);
        for row in run.solve(problem).unwrap().rows() {
            let (t, x) = (row.time(), row.get::<f64>("x").unwrap());
            assert_near(x, if t <= 1.0 { 0.25 * (-t).exp() } else { 2.0 * (1.0 - t).exp() }, 1e-5);
            assert_near(x + row.get::<f64>("y").unwrap(), 1.0, 1e-6);
        }
    }
}

/// A drug is cleared from its free part, in molar units, beside a count that no constraint reads.
#[component(dae)]
struct Plasma {
    #[state]
    cells: f64,
    #[state(init = 1e-5)]
    total: f64,
    #[state(algebraic)]
    free: f64,
}

impl Dae for Plasma {
    fn rates(&self, _: f64, rate: &mut PlasmaState) {
        rate.total = -self.free;
    }

    fn constraints(&self, _: f64, zero: &mut PlasmaConstraints) {
        zero.free = self.free + self.free * self.free / 4e-6 - self.total;
    }
}

/// With `f` for `free`, `f' (1 + 2 f / K) = -f`, so `ln f + 2 f / K` falls at the rate 1.
#[test]
fn a_large_state_does_not_blunt_a_small_constraint() {
    for cells in [0.0, 1e8, 1e12] {
        let free: Vec<f64> =
            Run::until(2.0).solve(Plasma { cells, ..Default::default() }).unwrap().series("free").unwrap();
        let potential = |free: f64| free.ln() + free / 2e-6;
        assert_near(potential(free[0]) - potential(free[2]), 2.0, 0.01);
    }
}

#[test]
fn a_dae_with_no_solution_or_an_explicit_method_is_refused() {
    assert_fails(
        Run::until(1.0).solve(Shares { impossible: true, ..Default::default() }),
        &["`shares`", "satisfy the constraints"],
    );
    assert_fails(Problem::from(Shares::default()).set("method", "rk4"), &["`rk4` cannot solve a DAE", "`bdf`"]);
}

#[test]
fn a_blow_up_under_an_implicit_method_is_an_error() {
    for method in IMPLICIT {
        let mut problem = Problem::from(Burst::default());
        assert_fails(
            Run::until(2.0).solve(&*problem.set("method", method).unwrap()),
            &["`burst` at t = ", "its own time"],
        );
    }
}
