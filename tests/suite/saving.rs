//! What is saved and when, reading it back, and that none of it changes a run.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use proptest::prelude::*;
use siren::prelude::*;
use siren::{ParallelStepper, StrangStepper, Value};

use crate::support::{Colony, Counter, Decay, Summer, affine, assert_fails, assert_near, by_id, cases};

fn mixed() -> Problem {
    connect! {
        let colony: Colony = Colony { turnover: true, ..Default::default() };
        let counter: Counter;
        let decay: Decay;
        counter.n -> colony.levels via |n| [n, 2.0 * n, 0.0, 0.0];
    }
}

#[test]
fn the_default_set_all_none_or_a_list() {
    let names = |save: Save| {
        Run::steps(1).save(save).solve(mixed()).unwrap().names().iter().map(ToString::to_string).collect::<Vec<_>>()
    };
    let plain = [
        "colony.turnover",
        "colony.unit",
        "colony.levels",
        "colony.list",
        "counter.n",
        "decay.k",
        "decay.u",
        "decay.x",
    ];
    assert_eq!(names(Save::Default), plain);
    let all = names(Save::All);
    assert!(
        ["colony.cells.mass", "colony.#ids", "colony.#model", "decay.#state", "decay.#integrator", "decay.#time"]
            .iter()
            .chain(&plain)
            .all(|name| all.contains(&name.to_string()))
    );
    assert_eq!(
        names(["n", "levels[0..2]", "colony[1].cells.genes"].into()),
        ["counter.n", "colony.levels[0:1]", "colony[1].cells.genes"]
    );
    let nothing = Run::steps(2).save(Save::None).solve(mixed()).unwrap();
    assert_eq!((nothing.names().len(), nothing.times()), (0, &[0.0, 1.0, 2.0][..]));
    assert_fails(Run::steps(1).save(["levels[4]"]).init(mixed()), &["index 4 is outside"]);
    assert_fails(Run::steps(1).save(["decy.x"]).init(mixed()), &["did you mean `decay`?"]);
}

#[test]
fn at_syncs_intervals_given_times_or_when_a_predicate_says() {
    let times = |save_at: SaveAt| Run::until(3.5).save_at(save_at).solve(mixed()).unwrap().times().to_vec();
    assert_eq!(times(SaveAt::Syncs), [0.0, 1.0, 2.0, 3.0, 3.5]);
    assert_eq!(times(1.5.into()), [0.0, 1.5, 3.0, 3.5]);
    assert_eq!(times(1.75.into()), [0.0, 1.75, 3.5]);
    assert_eq!(times([3.25, 0.5, 2.0, 2.0].into()), [0.5, 2.0, 3.25]);
    assert_eq!(times(SaveAt::when(|run| run.get::<u32>("n").unwrap() % 2 == 0)), [0.0, 2.0]);
    assert!(times(SaveAt::Never).is_empty());
    assert_fails(Run::until(1.0).save_at([2.0]).init(mixed()), &["2 is outside the run"]);
    assert_fails(Run::until(1.0).save_at(0.0).init(mixed()), &["above 0"]);
    assert_fails(Run::steps(1).save_at(1e-12).init(mixed()), &["rows"]);
}

#[test]
fn a_solution_is_indexed_by_name_selection_or_row() {
    let solution = Run::steps(2).save(["n", "levels", "cells.mass", "colony.cells.mass[2]"]).solve(mixed()).unwrap();
    assert_eq!(solution["counter.n"], [0.0, 1.0, 2.0]);
    assert_eq!(solution.series::<[f64; 2]>("levels[1, 0]").unwrap(), [[0.0, 0.0], [0.0, 0.0], [2.0, 1.0]]);
    assert_eq!(solution["cells.mass[2]"], [Value::Float(20.0), Value::Missing, Value::Missing]);
    assert_eq!(solution.series::<Option<f64>>("colony[4].cells.mass").unwrap(), [None, Some(40.0), Some(40.0)]);
    assert_eq!(solution.last::<ById<f64>>("cells.mass[2:4]").unwrap(), by_id([(3, 30.0), (4, 40.0)]));
    let row = solution.row(1).unwrap();
    assert_eq!((row.time(), &row["n"]), (1.0, &Value::Float(1.0)));
    assert!(solution.row(3).is_none());
    assert_fails(solution.values("decay.x"), &["nothing was saved as `decay.x`"]);
    assert_fails(solution.series::<bool>("n"), &["`n` at t = 0", "`bool`"]);
}

#[test]
fn sampling_is_linear_for_numbers_and_holds_the_rest() {
    let solution = Run::steps(2).save(Save::All).solve(mixed()).unwrap();
    let row = solution.at(1.25).unwrap();
    assert_eq!(
        (row.get("n").unwrap(), row.get("levels").unwrap(), row.get("turnover").unwrap()),
        (1.25, [0.25, 0.5, 0.0, 0.0], true)
    );
    let early = solution.at(0.75).unwrap();
    assert_eq!(early.get::<Vec<AgentId>>("colony.#ids").unwrap(), [1, 2, 3].map(AgentId::new));
    assert_eq!(early.get::<ById<f64>>("cells.mass").unwrap(), by_id([(1, 10.0), (2, 20.0), (3, 30.0)]));
    assert_eq!(early["counter.#model"].as_object::<Counter>().unwrap().n, 0.0);
    assert_eq!(solution.at(2.0).unwrap(), solution.row(2).unwrap());
    [-0.1, 2.1, f64::NAN]
        .into_iter()
        .for_each(|time| assert_fails(solution.at(time), &["outside the solution", "from 0 to 2"]));
}

/// With x' = u - x from 0, and u = 1 delivered at the first sync, x = 1 - exp(-t) throughout.
#[test]
fn between_its_syncs_an_equation_shows_the_path_that_it_takes() {
    for (save_at, substeps) in [(SaveAt::Syncs, 1), (SaveAt::Every(0.07), 1), (SaveAt::Every(0.07), 3)] {
        let problem = connect! {
            #[timestep(0.25)] let counter: Counter;
            #[timestep(0.5)] #[timescale(2)] #[substeps(substeps)] let decay: Decay = Decay { x: 0.0, ..Default::default() };
            counter.n -> decay.u via |_| 1.0;
        };
        for row in Run::until(2.6).save_at(save_at).solve(problem).unwrap().rows() {
            assert_near(row.get("x").unwrap(), 1.0 - (-row.time() / 2.0).exp(), 1e-9);
            assert_eq!(row["n"], (row.time() / 0.25 + 1e-9).floor());
        }
    }
}

/// Adds noise to `x`.
#[component]
struct Jitter {
    #[state]
    x: f64,
    #[input(default = 0.0)]
    u: f64,
}

impl Model for Jitter {
    fn step(&mut self, ctx: &mut Context) -> Result {
        self.x += ctx.rng().normal(self.u, 1.0) * ctx.dt();
        Ok(())
    }
}

/// Models, equations and functions with uneven steps, each fed by a random other in a random way.
fn problems() -> impl Strategy<Value = Problem> {
    let timestep = prop::sample::select(vec![0.1, 0.2, 0.25, 0.3, 1.0, 0.7391]);
    let component =
        (0..4, timestep, prop::sample::select(vec![1.0, 0.5, 3.0]), 1..3_u32, any::<prop::sample::Index>(), 0..4);
    prop::collection::vec(component, 1..6)
        .prop_map(|specs| {
            let mut builder = Problem::builder();
            builder.component("clock", Counter::default());
            for (i, &(kind, timestep, timescale, substeps, from, how)) in specs.iter().enumerate() {
                let name = format!("c{i}");
                let timing = match kind {
                    0 => builder.component(&name, Summer::default()),
                    1 => builder.component(&name, Jitter::default()),
                    2 => builder.component(&name, Decay::default()),
                    _ => builder.component(&name, affine(0.5, 1.0)),
                };
                timing.timestep(timestep).timescale(timescale).substeps(substeps);
                let from = from.index(specs.len());
                let (source, input) =
                    (format!("c{from}.{}", if specs[from].0 == 3 { "y" } else { "x" }), format!("{name}.u"));
                let average = |v: &[Value]| Ok(vec![f64::midpoint(v[0].to()?, v[1].to()?).into()]);
                let connector = match how {
                    0 => builder.connect([&source, &input], [&input]).via(average),
                    1 if kind != 3 => {
                        builder.connect([source, format!("{name}.x")], [format!("{name}.x")]).via(average)
                    }
                    _ => builder.connect([&source], [&input]),
                };
                // Delaying these leaves no loop.
                if how == 3 || (from >= i && (specs[from].0 == 3 || how == 1)) {
                    connector.delayed();
                }
            }
            builder.build()
        })
        .prop_filter_map("it has a loop", Result::ok)
}

proptest! {
    #![proptest_config(cases(300))]

    #[test]
    fn no_choice_of_what_or_when_to_save_changes_the_run(
        problem in problems(),
        end in 0.0..4.0_f64,
        interval in 0.01..1.5_f64,
        shares in prop::collection::vec(0.0..=1.0_f64, 0..8),
        strang: bool,
    ) {
        let run = if strang { Run::until(end).stepper(StrangStepper) } else { Run::until(end) };
        let unseen = run.clone().save(Save::None).save_at(SaveAt::Never).solve(&problem).unwrap().digest();
        let times: Vec<f64> = shares.iter().map(|share| share * end).collect();
        let last_row = run.solve(&problem).unwrap().rows().next_back().unwrap();
        for save_at in [SaveAt::Syncs, interval.into(), times.into(), SaveAt::when(|run| run.steps() % 3 == 1)] {
            for save in [Save::Default, Save::All, Save::None, ["c0.u"].into()] {
                prop_assert_eq!(run.clone().save(save).save_at(save_at.clone()).solve(&problem).unwrap().digest(), unseen);
            }
        }
        prop_assert_eq!(last_row.time(), end);
        prop_assert_eq!(run.save_at(interval).solve(&problem).unwrap().rows().next_back().unwrap(), last_row);
    }

    #[test]
    fn the_parallel_stepper_gives_the_defaults_results(problem in problems(), interval in 0.05..1.0_f64) {
        let run = Run::until(3.0).save_at(interval);
        prop_assert_eq!(run.clone().stepper(ParallelStepper).solve(&problem).unwrap(), run.solve(&problem).unwrap());
    }
}

/// Splitting has the second equation cross the step at the first's middle value, which is 0.5.
#[test]
fn under_strang_a_row_inside_a_sync_is_on_the_path_taken() {
    let problem = connect! {
        #[timestep(1.0)]
        let ramp: Decay = Decay { k: 0.0, u: 1.0, x: 0.0, ..Default::default() };
        #[timestep(1.0)]
        let sum: Decay = Decay { k: 0.0, x: 0.0, ..Default::default() };
        ramp.x -> sum.u;
    };
    for row in Run::until(1.0).stepper(StrangStepper).save_at(0.1).solve(problem).unwrap().rows() {
        assert_near(row.get("ramp.x").unwrap(), row.time(), 1e-12);
        assert_near(row.get("sum.x").unwrap(), 0.5 * row.time(), 1e-12);
    }
}

#[component(ode, timestep = 200.0)]
struct Counted {
    #[param(default = 1.0)]
    gain: f64,
    #[input]
    u: f64,
    #[state(init = DVec2::ONE)]
    orbit: DVec2,
    calls: Arc<AtomicUsize>,
}

impl Ode for Counted {
    fn rates(&self, _: f64, rate: &mut CountedState) {
        self.calls.fetch_add(1, SeqCst);
        rate.orbit = self.gain * self.u * self.orbit.perp();
    }
}

#[test]
fn saving_inside_a_long_step_costs_one_more_solve_even_if_its_input_is_written_again() {
    let calls = |save_at| {
        let calls = Arc::<AtomicUsize>::default();
        let problem = connect! {
            let counter: Counter;
            let slow: Counted = Counted { calls: Arc::clone(&calls), ..Default::default() };
            () -> slow.u via || 1.0;
        };
        Run::until(200.0).save_at(save_at).solve(problem).unwrap();
        calls.load(SeqCst)
    };
    assert!(calls(SaveAt::Syncs) <= 2 * calls(SaveAt::Never));
}

#[test]
fn saving_a_parameter_inside_a_long_step_solves_nothing_again() {
    let calls = |name: &str, save_at| {
        let calls = Arc::<AtomicUsize>::default();
        let problem = connect! {
            let counter: Counter;
            let slow: Counted = Counted { calls: Arc::clone(&calls), ..Default::default() };
            () -> slow.u via || 1.0;
        };
        Run::until(200.0).save([name]).save_at(save_at).solve(problem).unwrap();
        calls.load(SeqCst)
    };
    let unsaved = calls("slow.gain", SaveAt::Never);
    assert_eq!(calls("slow.gain", SaveAt::default()), unsaved);
    assert!(calls("slow.orbit", SaveAt::default()) > unsaved);
}
