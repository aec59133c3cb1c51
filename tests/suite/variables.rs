//! Names, indices and special variables, in `connect!` and as text.

use std::sync::{Arc, Mutex};

use proptest::prelude::*;
use siren::prelude::*;
use siren::{ConnectedVariable, Selection, Solver};

use crate::support::{Colony, Counter, Decay, Summer, assert_fails, by_id, cases};

#[test]
fn every_form_parses_and_prints() {
    for (text, printed) in [
        ("comp.var", "comp.var"),
        ("comp.var[1:5]", "comp.var[1:5]"),
        ("comp[2].var", "comp[2].var"),
        ("comp[1:3].var[4]", "comp[1:3].var[4]"),
        ("comp.var[1, 3]", "comp.var[1, 3]"),
        ("comp[[1,3]].var[[2]]", "comp[1, 3].var[2,]"),
        ("comp[1..4].var[0..=2]", "comp[1:3].var[0:2]"),
        ("comp.var[2..]", "comp.var[2..]"),
        ("comp.var[..3]", "comp.var[0:2]"),
        (" flock.birds.vel [ 7 ] ", "flock.birds.vel[7]"),
        ("comp.#time", "comp.#time"),
    ] {
        let name: ConnectedVariable = text.parse().unwrap();
        assert_eq!(name.to_string(), printed);
        assert_eq!(printed.parse::<ConnectedVariable>().unwrap(), name);
    }
    let name: ConnectedVariable = "comp[1:3].var[4]".parse().unwrap();
    assert_eq!((name.component(), name.variable()), ("comp", "var"));
    assert_eq!((name.instances(), name.indices()), (Some(&Selection::Range(1, Some(4))), Some(&Selection::One(4))));
    for text in
        ["var", ".x", "a.", "a.b[", "a.b[]", "a.b[-1]", "a.b[5:1]", "a.b[1][2]", "a b.c", "a.b[0:18446744073709551615]"]
    {
        assert_fails(text.parse::<ConnectedVariable>(), &[text]);
    }
}

proptest! {
    #![proptest_config(cases(3_000))]

    #[test]
    fn any_text_is_refused_or_survives_printing(text in r"[a#é]{0,2}(\[[0-9:.,= \[\]]{0,6}\])?\.?[b#.]{0,3}(\[[0-9:.,= \[\]-]{0,6}\]?)?") {
        if let Ok(name) = text.parse::<ConnectedVariable>() {
            prop_assert_eq!(name.to_string().parse::<ConnectedVariable>().unwrap(), name);
        }
    }
}

fn source() -> Colony {
    Colony { levels: [1.0, 2.0, 3.0, 4.0], list: vec![5.0, 6.0, 7.0], ..Default::default() }
}

fn target() -> Colony {
    Colony { unit: 0.0, list: vec![0.0; 2], ..Default::default() }
}

/// Runs one connector from `a` to `b`, written for `connect!` and again as text, and checks a variable of `b`.
macro_rules! check {
    ([$($from:tt)*] -> [$($to:tt)*], $name:literal, $expected:expr) => {{
        let typed = connect! {
            let a: Colony = source();
            let b: Colony = target();
            $($from)* -> $($to)*;
        };
        let mut builder = Problem::builder();
        builder.component("a", source());
        builder.component("b", target());
        let text = |tokens: &str| tokens.replace([' ', '\n'], "");
        builder.connect([text(stringify!($($from)*))], [text(stringify!($($to)*))]);
        let named = builder.build().unwrap();
        assert_eq!(typed.connectors(), named.connectors());
        for problem in [typed, named] {
            let outcome = Run::steps(1).save([$name]).solve(problem).map(|solution| solution[$name][1].clone());
            let expected: Result<_, &str> = $expected;
            match expected {
                Ok(value) => assert_eq!(outcome.unwrap(), siren::Value::from(value)),
                Err(words) => assert_fails(outcome, &[words, "at t = 0", "the connector `a"]),
            }
        }
    }};
}

#[test]
fn indices_select_from_arrays_and_lists() {
    check!([a.levels[2]] -> [b.levels[0]], "b.levels", Ok([3.0, 0.0, 0.0, 0.0]));
    check!([a.levels[1:2]] -> [b.levels[2..4]], "b.levels", Ok([0.0, 0.0, 2.0, 3.0]));
    check!([a.levels[3, 0]] -> [b.levels[[1, 2]]], "b.levels", Ok([0.0, 4.0, 1.0, 0.0]));
    check!([a.list[1..]] -> [b.levels[..=1]], "b.levels", Ok([6.0, 7.0, 0.0, 0.0]));
    check!([a.levels] -> [b.list], "b.list", Ok([1.0, 2.0, 3.0, 4.0]));
    check!([a.levels[0..4]] -> [b.levels], "b.levels", Ok([1.0, 2.0, 3.0, 4.0]));
}

#[test]
fn an_index_on_a_lane_is_an_agent_id() {
    check!([a.cells.mass] -> [b.cells.mass], "b.cells.mass", Ok(by_id([(1, 10.0), (2, 20.0), (3, 30.0)])));
    check!([a.cells.mass[3]] -> [b.cells.mass[1]], "b.cells.mass", Ok(by_id([(1, 30.0), (2, 0.0), (3, 0.0)])));
    check!([a.cells.mass[1, 3]] -> [b.cells.mass], "b.cells.mass", Ok(by_id([(1, 10.0), (2, 0.0), (3, 30.0)])));
    check!([a.cells.mass[2..]] -> [b.list], "b.list", Ok([20.0, 30.0]));
    check!([a.list] -> [b.cells.mass], "b.cells.mass", Ok(by_id([(1, 5.0), (2, 6.0), (3, 7.0)])));
    check!([a.levels[0..2]] -> [b.cells.mass[2:3]], "b.cells.mass", Ok(by_id([(1, 0.0), (2, 1.0), (3, 2.0)])));
    check!([a[2].cells.genes[1]] -> [b[3].cells.genes[0]], "b[3].cells.genes", Ok([21.0, 1.0, 2.0]));
    check!([a[1:2].cells.genes[2]] -> [b.cells.mass], "b.cells.mass", Ok(by_id([(1, 12.0), (2, 22.0), (3, 0.0)])));
    check!([a[1:2].cells.mass] -> [b[1:2].cells.genes[1]], "b[1:3].cells.genes[1]", Ok(by_id([(1, 10.0), (2, 20.0), (3, 1.0)])));
}

#[test]
fn a_wrong_length_or_a_missing_id_names_the_variable_and_the_time() {
    check!([a.list] -> [b.levels], "b.list", Err::<f64, _>("writing `b.levels`: length mismatch: 3 values were given for 4 places"));
    check!([a.levels] -> [b.cells.mass], "b.list", Err::<f64, _>("writing `b.cells.mass`: length mismatch: 4 values were given for 3"));
    check!([a.list[3]] -> [b.levels[0]], "b.list", Err::<f64, _>("reading `a.list[3]`: index 3 is outside a list of length 3"));
    check!([a.cells.mass[9]] -> [b.levels[0]], "b.list", Err::<f64, _>("reading `a.cells.mass[9]`: there is no agent with id 9"));
    check!([a.cells.mass[1..4000000000000]] -> [b.list], "b.list", Err::<f64, _>("there is no agent with id 4"));
    check!([a.levels[0]] -> [b.cells.mass[0]], "b.list", Err::<f64, _>("writing `b.cells.mass[0]`: there is no agent with id 0"));
}

#[test]
fn values_follow_identity_while_the_population_changes() {
    let wired = |turnover| {
        connect! {
            let a: Colony = Colony { turnover: true, ..source() };
            let b: Colony = Colony { turnover, ..target() };
            a.cells.mass -> b.cells.mass via |mass| mass.map(|mass| mass + 0.5);
        }
    };
    let solution = Run::steps(2).save(["b.cells.mass", "b.#ids"]).solve(wired(true)).unwrap();
    assert_eq!(solution.last::<ById<f64>>("b.cells.mass").unwrap(), by_id([(1, 10.5), (3, 30.5), (4, 40.5)]));
    assert_eq!(solution.last::<Vec<AgentId>>("b.#ids").unwrap(), [1, 3, 4].map(AgentId::new));
    assert_fails(Run::steps(2).solve(wired(false)), &["`b.cells.mass`", "at t = 1", "no agent with id 4"]);
}

#[test]
fn a_nan_does_not_cross_a_connector() {
    let problem = connect! {
        let counter: Counter;
        let colony: Colony;
        counter.n -> colony.levels via |n| [0.0, (1.0 - n).sqrt(), 0.0, 0.0];
    };
    let failure = Run::steps(5).solve(problem).unwrap_err();
    assert_eq!(failure.saved()[0].times(), [0.0, 1.0, 2.0]);
    assert!(!failure.error().is_usage());
    assert_fails(Err::<(), _>(failure), &["`colony.levels`", "at t = 2", "NaN"]);
}

#[test]
fn special_variables_reach_observers() {
    const SECOND: usize = 1;
    let seen = Arc::new(Mutex::new(Vec::new()));
    let notes = Arc::clone(&seen);
    let problem = connect! {
        #[timestep(0.5)] #[timescale(2)] let colony: Colony = Colony { turnover: true, ..source() };
        let decay: Decay;
        (colony.#time, colony.#model, colony.#ids[SECOND], decay.#state, decay.#integrator) -> () via |time, model, id, state, solver| {
            notes.lock().unwrap().push((time, model.cells.sum(|cell| cell.mass), id.get(), state.len(), solver.steps > 0));
        };
    };
    Run::steps(2).solve(problem).unwrap();
    assert_eq!(*seen.lock().unwrap(), [(0.0, 60.0, 2, 1, false), (0.5, 80.0, 3, 1, true)]);
}

#[test]
fn the_state_the_solver_and_the_clock_can_be_written() {
    let problem = connect! {
        let a: Decay = Decay { x: 8.0, ..Default::default() };
        let b: Decay;
        let late: Summer;
        a.#state -> b.#state;
        b.#integrator -> b.#integrator via |mut solver: Solver| { solver.method = Method::Euler; solver };
        () -> late.#time via || 5.0;
    };
    let solution = Run::steps(1).save(["b.x", "late.#time"]).solve(problem).unwrap();
    assert_eq!((solution.last("b.x").unwrap(), solution.last("late.#time").unwrap()), (0.0, 5.0));
}

#[test]
fn a_model_can_take_several_steps_to_a_sync() {
    let problem = connect! {
        #[timestep(5)] #[substeps(5)] let counter: Counter;
        #[timestep(5)] #[substeps(4)] let summer: Summer;
        counter.n -> summer.u;
    };
    let solution = Run::steps(2).solve(problem).unwrap();
    assert_eq!((solution.times(), &solution["n"]), (&[0.0, 5.0, 10.0][..], &[0.0, 5.0, 10.0].map(Into::into)[..]));
    assert_eq!(solution["x"], [0.0, 0.0, 25.0]);
}
