//! The ODE solvers against reference solutions and closed forms.

use siren::Solver;
use siren::prelude::*;

use crate::support::{Counter, Decay, ODE_METHODS, assert_fails, assert_matches, assert_near, configured};

/// Every row is compared with the time step as it is, and again from the dense output of one long step.
#[test]
fn the_gallery_matches_the_reference_solutions() {
    for (model, file, floor, limit) in
        [("lotka-volterra", "lotka_volterra", 1e-2, 1e-4), ("van-der-pol", "van_der_pol_mu1", 1.0, 1e-5)]
    {
        for settings in ["timestep=0.1", "timestep=1000", "method=bdf timestep=1000", "method=esdirk34"] {
            assert_matches(configured(model, &format!("rtol=1e-8 atol=1e-10 {settings}")), file, floor, limit);
        }
    }
}

/// x' = x cos t, so x = exp(sin t).
#[component(ode)]
pub struct Swing {
    #[state(init = 1.0)]
    x: f64,
}

impl Ode for Swing {
    fn rates(&self, t: f64, rate: &mut SwingState) {
        rate.x = self.x * t.cos();
    }
}

#[test]
fn each_method_shows_its_order_at_syncs_and_between_them() {
    for (method, order) in [(Method::Euler, 1.0), (Method::Rk4, 4.0), (Method::Rk45, 5.0)] {
        for share in [0.0, 0.3] {
            let error = |h: f64| {
                let mut problem = Problem::from(Swing::default());
                // Tolerances this loose accept every step, so the adaptive method takes fixed ones.
                problem.set("method", method).unwrap().set("timestep", h).unwrap().set("atol", 1e9).unwrap();
                let times: Vec<f64> = (0..(2.0 / h) as u32).map(|k| (f64::from(k) + share) * h).collect();
                let mut run = Run::until(2.0).save_at(times.clone()).init(problem).unwrap();
                let mut solver: Solver = run.get("#integrator").unwrap();
                solver.step_size = h;
                run.set("#integrator", solver).unwrap();
                let values = run.solve().unwrap().series::<f64>("x").unwrap();
                values.iter().zip(times).map(|(x, t)| (x - t.sin().exp()).abs()).fold(0.0, f64::max)
            };
            assert_near((error(1.0 / 16.0) / error(1.0 / 32.0)).log2(), order, 0.25);
        }
    }
}

#[test]
fn a_tighter_tolerance_gives_a_smaller_error_for_more_work() {
    let outcomes = [1e-4, 1e-7, 1e-10].map(|rtol| {
        let mut problem = Problem::from(Swing::default());
        problem.set("rtol", rtol).unwrap().set("atol", 0).unwrap().set("timestep", 20).unwrap();
        let solution = Run::until(20.0).save(["x", "#integrator"]).solve(problem).unwrap();
        assert_near(solution.last("x").unwrap(), 20_f64.sin().exp(), 30.0 * rtol);
        let solver: Solver = solution.last("#integrator").unwrap();
        // Six new stages to an attempt, and one to start each of the 16 stretches in which the forcing is nearly a quartic.
        assert_eq!(solver.evaluations, 6 * (solver.steps + solver.rejected) + 16);
        solver.steps as f64
    });
    // At order 5, a thousandth of the error takes about four times the steps.
    assert!(outcomes.windows(2).all(|pair| (2.5..5.0).contains(&(pair[1] / pair[0]))), "{outcomes:?}");
}

#[test]
fn a_write_through_a_connector_needs_no_reset() {
    for (method, tolerance) in ODE_METHODS.into_iter().zip([1e-9, 1e-9, 1e-3, 1e-6, 1e-8, 1e-7]) {
        let mut problem = connect! {
            #[timestep(1e-3)] let decay: Decay;
            (decay.#time, decay.x) -> decay.x via |t, x| if t == 1.0 { 2.0 } else { x };
        };
        problem.set("method", method).unwrap();
        assert_near(Run::until(2.0).solve(problem).unwrap().last("x").unwrap(), 2.0 / std::f64::consts::E, tolerance);
    }
}

#[test]
fn a_write_before_the_first_step_equals_starting_there() {
    let written = connect! {
        let counter: Counter;
        let decay: Decay;
        (counter.n, decay.x) -> (decay.k, decay.x) via |n, x| (40.0, if n == 0.0 { 7.0 } else { x });
    };
    let started = Problem::from(Decay { k: 40.0, x: 7.0, ..Default::default() });
    for method in ODE_METHODS {
        let last = |mut problem: Problem| {
            Run::steps(2).solve(&*problem.set("method", method).unwrap()).unwrap().last::<f64>("x").unwrap()
        };
        assert_eq!(last(written.clone()), last(started.clone()));
    }
}

#[component(ode)]
struct Mixed {
    #[param(default = 3)]
    len: usize,
    #[state]
    chain: Vec<f64>,
    #[state(init = DVec2::X)]
    orbit: DVec2,
    #[state]
    pair: [f64; 2],
}

impl Ode for Mixed {
    fn init(&mut self, _: &mut Context) -> Result {
        self.chain = vec![0.0; self.len];
        Ok(())
    }

    fn rates(&self, _: f64, rate: &mut MixedState) {
        rate.chain[0] = 1.0;
        rate.chain[1..].copy_from_slice(&self.chain[..self.len - 1]);
        rate.orbit = self.orbit.perp();
        rate.pair[1] = 2.0;
    }
}

#[test]
fn states_can_be_lists_vectors_and_arrays() {
    let state: Vec<f64> = Run::until(1.0).save(["#state"]).solve(Mixed::default()).unwrap().last("#state").unwrap();
    let expected = [1.0, 0.5, 1.0 / 6.0, 1_f64.cos(), 1_f64.sin(), 0.0, 2.0];
    assert_eq!(state.len(), expected.len());
    state.into_iter().zip(expected).for_each(|(actual, expected)| assert_near(actual, expected, 1e-6));
    assert_fails(
        Run::until(1.0).init(Mixed::default()).unwrap().set("#state", vec![0.0]),
        &["length mismatch", "1 values", "7 places"],
    );
}

/// x' = x², which reaches infinity at t = 1.
#[component(ode, timestep = 0.25)]
pub struct Burst {
    #[state]
    calm: f64,
    #[state(init = 1.0)]
    x: f64,
}

impl Ode for Burst {
    fn rates(&self, _: f64, rate: &mut BurstState) {
        rate.x = self.x * self.x;
    }
}

#[test]
fn a_blow_up_names_the_component_and_the_time_and_keeps_the_rows() {
    let failure = Run::until(2.0).solve(Burst::default()).unwrap_err();
    assert_near(failure.saved()[0].at(0.75).unwrap().get("x").unwrap(), 4.0, 1e-4);
    assert_fails(Err::<(), _>(failure), &["`burst` at t = ", "blow up"]);
    let mut problem = Problem::from(Burst::default());
    assert_fails(Run::until(9.0).solve(&*problem.set("method", "euler").unwrap()), &["`x` or its rate is not finite"]);
}
