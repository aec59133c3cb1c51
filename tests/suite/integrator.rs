//! Stepping by hand, and errors of time.

use siren::prelude::*;
use siren::{Integrator, Value};

use crate::support::{Colony, Counter, Decay, Summer, assert_fails, assert_near};

fn pair() -> Integrator {
    let problem = connect! {
        let counter: Counter = Counter { n: 4.0 };
        let summer: Summer;
        counter.n -> summer.u via |n| 10.0 * n;
    };
    Run::until(3.0).init(problem).unwrap()
}

#[test]
fn steps_run_to_the_end_of_the_span_and_no_further() {
    let mut run = pair();
    assert!(run.step().unwrap());
    assert_eq!((run.time(), run.steps(), run.get("x").unwrap()), (1.0, 1, 40.0));
    assert_eq!(run.component::<Counter>("counter").unwrap().n, 5.0);
    assert_eq!([(); 4].map(|()| run.step().unwrap()), [true, true, false, false]);
    assert_fails(run.set("n", 0.0), &["has ended"]);
    assert_eq!(run.solve().unwrap()["x"], [0.0, 40.0, 90.0, 150.0]);
}

#[test]
fn variables_are_listed_with_their_special_ones() {
    let names = |run: Integrator| run.variables().iter().map(|(name, _)| name.to_string()).collect::<Vec<_>>();
    assert_eq!(
        names(pair()),
        ["counter.n", "counter.#model", "counter.#time", "summer.x", "summer.u", "summer.#model", "summer.#time"]
    );
    assert!(names(Run::steps(0).init(Colony::default()).unwrap()).contains(&"colony.cells.mass".into()));
}

#[test]
fn any_variable_or_clock_can_be_set_between_steps() {
    let mut run = pair();
    run.step().unwrap();
    run.set("counter.n", 100).unwrap();
    run.set("summer.#time", 2.0).unwrap();
    run.step().unwrap();
    // The summer was put ahead, so it sat this sync out.
    assert_eq!((run.get("u").unwrap(), run.get("x").unwrap(), run.get("summer.#time").unwrap()), (1000.0, 40.0, 2.0));

    let mut run = Run::steps(1).init(Colony::default()).unwrap();
    run.set("cells.mass[2]", 7.0).unwrap();
    assert_eq!(run.get::<Vec<f64>>("cells.mass").unwrap(), [10.0, 7.0, 30.0]);
    assert_eq!(run.value("#model").unwrap().as_object::<Colony>().unwrap().cells.len(), 3);
    assert_fails(run.set("unit", 1.0), &["`colony.unit` is a parameter that is fixed during a run"]);
    assert_fails(run.set("#ids", vec![1]), &["read-only"]);
    assert_fails(run.set("levels[0]", "high"), &["`colony.levels[0]`", "`high` is not a valid `f64`"]);
    assert_fails(run.get::<f64>("colony.level"), &["did you mean `levels`?"]);
    assert_fails(run.component::<Counter>("colony"), &["is not a"]);
    assert_fails(pair().value("#time"), &["ambiguous", "counter.#time"]);
}

#[test]
fn a_connector_can_be_evaluated_without_writing_or_run() {
    let mut run = pair();
    let before = run.digest();
    assert_eq!(run.evaluate(0).unwrap(), [Value::Float(40.0)]);
    assert_eq!(run.digest(), before);
    run.fire(0).unwrap();
    assert_eq!(run.get::<f64>("u").unwrap(), 40.0);
    assert_fails(run.fire(1), &["no connector 1"]);
}

#[test]
fn a_finished_equation_is_read_at_the_end_time() {
    let mut run = Run::until(1.5).save_at(SaveAt::Never).init(Decay::default()).unwrap();
    while run.step().unwrap() {}
    assert_eq!((run.steps(), run.time()), (1, 1.5));
    assert_near(run.get("x").unwrap(), (-1.5_f64).exp(), 1e-9);
}

/// Its time step is its state, which each step multiplies.
#[component(timestep = self.dt)]
struct Hasty {
    #[param(default = 0.5)]
    factor: f64,
    #[state(init = 1.0)]
    dt: f64,
}

impl Model for Hasty {
    fn step(&mut self, _: &mut Context) -> Result {
        self.dt *= self.factor;
        Ok(())
    }
}

#[test]
fn a_time_step_can_depend_on_state() {
    let mut run = Run::steps(4).init(Hasty::default()).unwrap();
    (0..3).for_each(|_| assert!(run.step().unwrap()));
    run.set("dt", 2.0).unwrap();
    assert_eq!(run.solve().unwrap().times(), [0.0, 1.0, 1.5, 1.75, 3.75]);
}

#[test]
fn a_time_step_that_cannot_advance_is_an_error() {
    for (factor, words) in [(0.0, "not 0"), (-1.0, "not -1"), (f64::INFINITY, "not inf"), (1e-30, "fails to advance")] {
        let failure = Run::until(5.0).solve(Hasty { factor, dt: 1.0 }).unwrap_err();
        assert_eq!(failure.saved()[0].times()[0], 0.0);
        assert_fails(Err::<(), _>(failure), &["`hasty` at t = 1", words]);
    }
    assert_fails(Run::steps(1).init(Hasty { factor: 1.0, dt: f64::NAN }), &["`hasty` at t = 0", "`timestep`", "NaN"]);
    assert_fails(Run::steps(1).init(connect! { #[timescale(-2)] let c: Counter; }), &["`c`", "`timescale`", "-2"]);
    assert_fails(Run::until(1.0).init(Hasty { factor: 1.0, dt: f64::INFINITY }), &["`hasty` at t = 0", "not inf"]);
    assert_fails(Run::span(1.0, 0.0).init(Counter::default()), &["forward"]);
}

#[test]
fn a_sync_that_saves_nothing_allocates_nothing() {
    let problem = connect! {
        let summer: Summer;
        let decay: Decay;
        summer.x -> decay.u;
        decay.x -> summer.u via |x| -x;
    };
    let mut run = Run::steps(100).save_at(SaveAt::Never).init(problem).unwrap();
    // The first step makes the solver's work space.
    run.step().unwrap();
    assert_eq!(allocation_counter::measure(|| (0..50).for_each(|_| assert!(run.step().unwrap()))).count_total, 0);
}
