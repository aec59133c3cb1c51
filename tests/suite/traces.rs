//! The stepping rules, against traces worked in exact fractions by another program.

use std::sync::{Arc, Mutex};

use siren::ParallelStepper;
use siren::builder::Builder;
use siren::prelude::*;

use crate::support::{Counter, Decay, Summer, assert_near, table};

/// The names of the connectors that have fired.
type Fired = Arc<Mutex<Vec<&'static str>>>;

/// A conversion that also notes that it ran.
fn noting<T>(fired: &Fired, name: &'static str, convert: fn(f64) -> T) -> impl Fn(f64) -> T + use<T> {
    let fired = Arc::clone(fired);
    move |value| {
        fired.lock().unwrap().push(name);
        convert(value)
    }
}

fn summer(x: f64) -> Summer {
    Summer { x, u: 0.0 }
}

/// Compares every saved row, and what fired and stepped in each sync. The traces name components in capitals.
#[track_caller]
fn check(file: &str, problem: &Problem, fired: Option<&Fired>, save_at: SaveAt) {
    let rows = table(&format!("coupling/{file}"));
    let number = |text: &String| text.parse::<f64>().unwrap();
    let columns: Vec<_> = rows[0].keys().filter(|key| key.contains('.')).collect();
    let names: Vec<_> = columns.iter().map(|column| column.to_lowercase()).collect();
    let run = Run::until(number(&rows.last().unwrap()["t"])).save(names).save_at(save_at);
    for run in [run.clone(), run.stepper(ParallelStepper)] {
        let mut run = run.init(problem).unwrap();
        let clocks = |run: &siren::Integrator| -> Vec<f64> {
            problem.components().iter().map(|name| run.get(&format!("{name}.#time")).unwrap()).collect()
        };
        for row in rows.iter().filter(|row| !row["stepped"].is_empty()) {
            let before = clocks(&run);
            assert!(run.step().unwrap());
            assert_near(run.time(), number(&row["t"]), 1e-12);
            let stepped = problem
                .components()
                .into_iter()
                .zip(before.into_iter().zip(clocks(&run)))
                .filter(|(_, (before, after))| before != after);
            assert_eq!(stepped.map(|(name, _)| name.to_uppercase()).collect::<Vec<_>>().join(" "), row["stepped"]);
            fired.inspect(|fired| {
                assert_eq!(std::mem::take(&mut *fired.lock().unwrap()).join(" "), row["fired"], "at {}", row["t"])
            });
        }
        assert!(!run.step().unwrap());
        assert!(fired.is_none_or(|fired| fired.lock().unwrap().is_empty()));
        let saved: Vec<_> = rows.iter().filter(|row| row["saved"] == "yes").collect();
        assert_eq!(run.solution().times().len(), saved.len());
        for (actual, expected) in run.solution().rows().zip(saved) {
            assert_near(actual.time(), number(&expected["t"]), 1e-12);
            columns.iter().for_each(|&column| {
                assert_near(actual.get(&column.to_lowercase()).unwrap(), number(&expected[column]), 1e-12)
            });
        }
    }
}

#[test]
fn trace_1_equal_steps() {
    let fired = Fired::default();
    let problem = connect! {
        #[timestep(0.5)] let a: Summer = summer(1.0);
        #[timestep(0.5)] let b: Summer;
        a.x -> b.u via noting(&fired, "c1", |a| a);
        b.x -> a.u via noting(&fired, "c2", |a| -a);
    };
    check("1_equal_steps", &problem, Some(&fired), SaveAt::Syncs);
}

#[test]
fn trace_2_steps_1_and_a_quarter() {
    let fired = Fired::default();
    let problem = connect! {
        let s: Summer = summer(1.0);
        #[timestep(0.25)] let f: Summer = summer(2.0);
        s.x -> f.u via noting(&fired, "c1", |a| a);
        f.x -> s.u via noting(&fired, "c2", |a| a);
    };
    check("2_steps_1_and_quarter", &problem, Some(&fired), SaveAt::Syncs);
}

#[test]
fn traces_3_and_4_uneven_steps_and_timescales() {
    for (file, a_step, b_step, b_scale) in [("3_steps_03_and_02", 0.3, 0.2, 1.0), ("4_timescales", 1.0, 2.5, 0.1)] {
        let fired = Fired::default();
        let problem = connect! {
            #[timestep(a_step)] let a: Summer = summer(1.0);
            #[timestep(b_step)] #[timescale(b_scale)] let b: Summer = summer(2.0);
            a.x -> b.u via noting(&fired, "c1", |a| a);
            b.x -> a.u via noting(&fired, "c2", |a| a);
        };
        check(file, &problem, Some(&fired), SaveAt::Syncs);

        let mut builder = Builder::default();
        builder.component("a", summer(1.0)).timestep(a_step);
        builder.component("b", summer(2.0)).timestep(b_step).timescale(b_scale);
        builder.connect(["a.x"], ["b.u"]);
        builder.connect(["b.x"], ["a.u"]);
        check(file, &builder.build().unwrap(), None, SaveAt::Syncs);
    }
}

#[test]
fn trace_5_connectors_run_in_the_order_written() {
    let fired = Fired::default();
    let in_order = connect! {
        let c: Counter;
        let a: Summer;
        let b: Summer;
        c.n -> a.u via noting(&fired, "feed", |a| a + 1.0);
        a.u -> b.u via noting(&fired, "relay", |a| 10.0 * a);
    };
    check("5a_chain_in_order", &in_order, Some(&fired), SaveAt::Syncs);
    let reversed = connect! {
        let c: Counter;
        let a: Summer;
        let b: Summer;
        a.u -> b.u via noting(&fired, "relay", |a| 10.0 * a);
        c.n -> a.u via noting(&fired, "feed", |a| a + 1.0);
    };
    check("5b_chain_reversed", &reversed, Some(&fired), SaveAt::Syncs);
}

#[test]
fn trace_6_the_end_is_not_on_a_step() {
    let problem = connect! {
        #[timestep(0.75)] let a: Counter;
        #[timestep(2)] let b: Counter;
    };
    check("6_end_off_step", &problem, None, SaveAt::Syncs);
}

#[test]
fn trace_7_saves_between_steps() {
    let fired = Fired::default();
    let problem = connect! {
        let c: Counter;
        let a: Summer;
        c.n -> a.u via noting(&fired, "feed", |a| a + 1.0);
    };
    check("7_saveat_between_steps", &problem, Some(&fired), [0.0, 0.5, 1.5, 2.0].into());
}

#[test]
fn trace_8_a_save_does_not_fire_an_accumulator() {
    let fired = Fired::default();
    let add = noting(&fired, "add", |a| a + 1.0);
    let problem = connect! {
        let c: Counter;
        let a: Summer;
        (a.u, c.n) -> a.u via |a, b| add(a + b);
    };
    check("8a_accumulate", &problem, Some(&fired), SaveAt::Syncs);
    check("8b_accumulate_saveat", &problem, Some(&fired), 0.5.into());
}

#[test]
fn trace_9_outputs_at_two_rates() {
    let fired = Fired::default();
    let problem = connect! {
        let c: Counter;
        #[timestep(2)] let a: Summer;
        #[timestep(3)] let b: Summer;
        c.n -> (a.u, b.u) via noting(&fired, "both", |a| (a + 1.0, a + 1.0));
    };
    check("9_two_outputs", &problem, Some(&fired), SaveAt::Syncs);
}

#[test]
fn ten_steps_of_a_tenth_end_at_exactly_one() {
    for save_at in [SaveAt::Syncs, SaveAt::Every(0.1)] {
        let problem = connect! { #[timestep(0.1)] let c: Counter; };
        let solution = Run::until(1.0).save_at(save_at).solve(problem).unwrap();
        assert_eq!((solution.times().len(), solution.times()[10], solution.last("n").unwrap()), (11, 1.0, 10.0));
    }
}

#[test]
fn steps_of_a_tenth_and_three_tenths_meet_without_slivers() {
    let problem = connect! {
        #[timestep(0.1)] let fast: Counter;
        #[timestep(0.3)] let slow: Counter;
    };
    let solution = Run::until(3.0).solve(problem).unwrap();
    assert_eq!(solution.series::<u32>("fast.n").unwrap(), (0..=30).collect::<Vec<_>>());
    assert_eq!(solution.series::<u32>("slow.n").unwrap(), (0..=30).map(|k| k / 3).collect::<Vec<_>>());
    assert_eq!(solution.times()[30], 3.0);
}

#[test]
fn a_million_steps_do_not_drift() {
    let problem = connect! { #[timestep(0.1)] let c: Counter; };
    let mut run = Run::steps(1_000_000).save_at(SaveAt::Never).init(problem).unwrap();
    while run.step().unwrap() {}
    assert_eq!((run.time(), run.get("c.#time").unwrap()), (100_000.0, 100_000.0));
}

#[test]
fn a_span_can_start_anywhere() {
    let problem = connect! {
        #[timestep(0.1)] let c: Counter;
        #[timestep(0.15)] #[timescale(2)] let d: Decay;
    };
    let solution = Run::span(-0.9, 0.9).save(["c.n", "d.#time", "d.x"]).solve(problem).unwrap();
    assert_eq!((solution.times().len(), solution.last("c.n").unwrap()), (19, 18.0));
    assert_near(solution.last("d.#time").unwrap(), 0.45, 1e-12);
    assert_near(solution.last("d.x").unwrap(), (-0.9_f64).exp(), 1e-9);
}
