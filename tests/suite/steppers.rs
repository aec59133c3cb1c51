//! The order of the coupling error, and steppers other than the default.

use std::sync::{Arc, Barrier};

use siren::prelude::*;
use siren::{ParallelStepper, Stepper, StrangStepper, System};

use crate::support::{Affine, Counter, Decay, Summer, affine, assert_fails, assert_near, gallery, on_threads, table};

/// The state of `lotka-volterra-split` at t = 1.
fn split(run: Run, prey_step: f64, predator_step: f64) -> DVec2 {
    let mut problem = gallery("lotka-volterra-split");
    for (name, step) in [("prey", prey_step), ("predator", predator_step)] {
        for (setting, value) in [("timestep", step), ("rtol", 1e-11), ("atol", 1e-13)] {
            problem.set(&format!("{name}.{setting}"), value).unwrap();
        }
    }
    let solution = run.solve(problem).unwrap();
    DVec2::new(solution.last("prey.x").unwrap(), solution.last("predator.y").unwrap())
}

fn point(row: &std::collections::HashMap<String, String>) -> DVec2 {
    DVec2::new(row["x"].parse().unwrap(), row["y"].parse().unwrap())
}

#[test]
fn the_default_stepper_matches_the_split_reference() {
    for row in table("lotka_volterra_split") {
        let h = row["h"].parse().unwrap();
        assert!(split(Run::until(1.0), h, h).abs_diff_eq(point(&row), 1e-6), "h = {h}");
    }
}

#[test]
fn strang_is_of_second_order_even_at_two_rates() {
    let exact = point(table("lotka_volterra").iter().find(|row| row["t"] == "1.0").unwrap());
    for ratio in [1.0, 4.0] {
        let errors = [8.0, 16.0, 32.0, 64.0, 128.0]
            .map(|n| split(Run::until(1.0).stepper(StrangStepper), 1.0 / n, ratio / n).distance(exact));
        errors.windows(2).for_each(|pair| assert_near((pair[0] / pair[1]).log2(), 2.0, 0.1));
    }
}

/// a' = b, b' = c and c' = -b, partly through a function, so that a = sin t from (0, 1, 0).
#[test]
fn strang_is_of_second_order_for_three_equations_and_a_function() {
    let error = |h: f64| {
        let from = |x| Decay { k: 0.0, x, ..Default::default() };
        let problem = connect! {
            #[timestep(h)] let a: Decay = from(0.0);
            #[timestep(h)] let b: Decay = from(1.0);
            let minus: Affine = affine(-1.0, 0.0);
            #[timestep(h)] let c: Decay = from(0.0);
            (b.x, b.x, c.x) -> (a.u, minus.u, b.u);
            minus.y -> c.u;
        };
        (Run::until(2.0).stepper(StrangStepper).solve(problem).unwrap().last::<f64>("a.x").unwrap() - 2_f64.sin()).abs()
    };
    assert_near((error(0.05) / error(0.025)).log2(), 2.0, 0.1);
}

#[test]
fn strang_steps_models_once_and_runs_accumulators_once() {
    let problem = connect! {
        let ramp: Decay = Decay { k: 0.0, u: 1.0, x: 0.0, ..Default::default() };
        let midpoint: Summer;
        let tally: Summer;
        let counter: Counter;
        ramp.x -> midpoint.u;
        tally.u -> tally.u via |u| u + 1.0;
    };
    let solution = Run::until(4.0).stepper(StrangStepper).solve(problem).unwrap();
    assert_eq!((solution.last("n").unwrap(), solution.last("tally.u").unwrap()), (4.0, 4.0));
    // The model sees the ramp in the middle of each step, and the midpoint rule is exact for a line.
    assert_near(solution.last("midpoint.x").unwrap(), 8.0, 1e-9);
}

/// Its step ends only once another's has begun.
#[component]
struct Meeting {
    place: Option<Arc<Barrier>>,
    #[param]
    fails: bool,
}

impl Model for Meeting {
    fn step(&mut self, _: &mut Context) -> Result {
        self.place.as_deref().map(Barrier::wait);
        if self.fails { Err(Error::new("no")) } else { Ok(()) }
    }
}

#[test]
fn the_parallel_stepper_overlaps_steps_and_reports_the_first_failure() {
    let meeting = Meeting { place: Some(Arc::new(Barrier::new(2))), fails: true };
    let problem = connect! {
        let first: Meeting = meeting.clone();
        let second: Meeting = meeting;
    };
    assert_fails(on_threads(2, || Run::steps(1).stepper(ParallelStepper).solve(problem)), &["`first` at t = 0: no"]);
}

#[derive(Clone)]
struct InTurn {
    skip: Option<usize>,
}

impl Stepper for InTurn {
    fn sync(&mut self, system: &mut System) -> Result {
        system.connect()?;
        system
            .components()
            .filter(|&i| Some(i) != self.skip)
            .try_for_each(|i| system.refresh().and_then(|()| system.step(i)))
    }
}

#[test]
fn a_stepper_can_be_written_by_hand() {
    let problem = connect! {
        let counter: Counter;
        let summer: Summer;
        counter.n -> summer.u;
    };
    assert_eq!(Run::steps(3).stepper(InTurn { skip: None }).solve(&problem).unwrap()["x"], [0.0, 1.0, 3.0, 6.0]);
    assert_fails(Run::steps(3).stepper(InTurn { skip: Some(1) }).solve(&problem), &["`summer`", "fails to advance"]);
}
