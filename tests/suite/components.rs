//! What `#[component]` generates, and components written by hand.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use siren::prelude::*;
use siren::{Component, Port, Role, Value, Variable};

use crate::support::{Affine, Cell, Counter, Summer, affine, assert_fails};

#[derive(Choice, Clone, Copy, Debug, Default, PartialEq)]
enum Wiring {
    #[default]
    Random,
    SmallWorld,
}

/// A pond
/// with fish.
///
/// It is small.
#[component]
#[derive(Debug)]
struct FishPond {
    /// How deep it is.
    #[param(default = 2.0, range = 0.0..=10.0, unit = "m", live)]
    depth: f32,
    #[param(default = "pond")]
    label: String,
    #[param]
    wiring: Wiring,
    #[param]
    closure: Option<u8>,
    #[input(default = Vec2::X)]
    wind: Vec2,
    #[state(init = 3)]
    fish: u32,
    #[agents]
    algae: Population<Cell>,
    #[output({ self.reads.fetch_add(1, SeqCst); self.depth * 2.0 })]
    volume: f32,
    reads: Arc<AtomicUsize>,
    hidden: u64,
}

impl Model for FishPond {
    fn step(&mut self, ctx: &mut Context) -> Result {
        self.fish = self.fish.checked_sub(1).ok_or_else(|| Error::new("the fish ran out"))?;
        if self.closure.is_some_and(|day| ctx.step() == u64::from(day)) {
            ctx.stop();
        }
        Ok(())
    }
}

#[test]
fn the_macro_writes_defaults_names_accessors_and_params() {
    let mut pond = FishPond::default();
    assert_eq!(
        (pond.depth(), pond.label(), pond.wiring(), pond.fish(), pond.volume()),
        (2.0, "pond".to_owned(), Wiring::Random, 3, 4.0)
    );
    pond.set_depth(5.0).unwrap();
    assert_fails(pond.set_depth(11.0), &["11.0", "0.0..=10.0"]);
    let (params, copy) = (pond.params(), pond.params());
    assert_eq!((params.depth, copy.wind, copy.closure), (5.0, Vec2::X, None));

    assert_eq!((FishPond::NAME, FishPond::DESCRIPTION), ("fish_pond", "A pond with fish.\n\nIt is small."));
    let names = FishPond::state_names();
    let listed = [
        "#ids",
        "#model",
        "#parents",
        "algae",
        "algae.#ids",
        "algae.#parents",
        "closure",
        "depth",
        "fish",
        "label",
        "volume",
        "wind",
        "wiring",
    ];
    assert!(names.keys().eq(&listed));
    let depth = FishPond::VARIABLES[names["depth"]];
    assert_eq!((depth.role, depth.unit, depth.doc), (Role::LiveParam, "m", "How deep it is."));
    assert_eq!(pond.get(names["fish"]), 3.0);
}

#[test]
fn an_output_costs_nothing_unless_it_is_used() {
    let pond = FishPond::default();
    Run::steps(2).save(["fish"]).solve(pond.clone()).unwrap();
    assert_eq!(pond.reads.load(SeqCst), 0);
    Run::steps(2).solve(pond.clone()).unwrap();
    assert_eq!(pond.reads.load(SeqCst), 3);
}

#[test]
fn values_are_read_from_text_as_people_type_them() {
    let mut problem = Problem::from(FishPond::default());
    for (name, text, expected) in [
        ("fish", "1e3", Value::from(1000)),
        ("fish_pond.fish", " 50_000 ", 50_000.into()),
        ("depth", "3", 3.0.into()),
        ("wiring", "Small-World", "small_world".into()),
        ("closure", "7", 7.into()),
        ("closure", "none", Value::Missing),
        ("label", "a=b, c", "a=b, c".into()),
        ("wind", "[1, -2]", Vec2::new(1.0, -2.0).into()),
        ("wind", "3,4", Vec2::new(3.0, 4.0).into()),
        ("wind[1]", "9", 9.0.into()),
    ] {
        assert_eq!(problem.set_text(name, text).unwrap().value(name).unwrap(), expected);
    }
    for (name, text, words) in [
        ("fish", "1.5", "`1.5` is not a valid `u32`"),
        ("fish", "-1", "`-1` is not a valid `u32`"),
        ("closure", "256", "`u8`"),
        ("depth", "nan", "finite"),
        ("depth", "1e39", "`f32`"),
        ("depth", "1,5", "not a number"),
        ("wiring", "randon", "did you mean `random`?"),
        ("wind", "1,2,3", "`Vec2`"),
        ("volume", "1", "read-only"),
        ("algae.mass", "1", "until the run starts"),
        ("timestep", "0", "above 0"),
        ("timestpe", "1", "did you mean `timestep`?"),
    ] {
        assert_fails(problem.set_text(name, text), &[name, words]);
    }
}

#[test]
fn a_struct_literal_is_checked_when_the_run_starts() {
    assert_fails(
        Run::steps(1).init(FishPond { depth: -1.0, ..Default::default() }),
        &["`fish_pond.depth`", "outside the range"],
    );
    assert_fails(Run::steps(1).init(affine(f64::NAN, 0.0)), &["nothing in this problem takes steps"]);
    assert_fails(Run::until(1.0).init(affine(f64::NAN, 0.0)), &["`affine.gain`", "NaN"]);
    assert_fails(Run::steps(1).init(siren_fixtures::Valve::default()), &["nothing is connected to `valve.u`"]);
}

#[test]
fn a_model_can_fail_or_stop_and_what_was_saved_is_kept() {
    let failure = simulate!(FishPond::default(), 10, 2, false).unwrap_err();
    assert_eq!(failure.to_string(), "`fish_pond` at t = 3: the fish ran out");
    assert_eq!(failure.saved()[0].series::<u32>("fish").unwrap(), [3, 2, 1, 0]);
    let stopped = Run::until(10.0).save_at(5.0).solve(FishPond { closure: Some(2), ..Default::default() }).unwrap();
    assert_eq!(stopped.times(), [0.0, 2.0]);
}

#[test]
fn private_state_is_in_the_digest() {
    let digest = |hidden| Run::steps(1).solve(FishPond { hidden, ..Default::default() }).unwrap().digest();
    assert_ne!(digest(1), digest(2));
}

/// Written by hand: it fills at its inflow, and takes shorter steps as it does.
#[derive(Clone, Default)]
struct Jug {
    inflow: f64,
    level: f64,
}

impl Component for Jug {
    const NAME: &'static str = "jug";
    const VARIABLES: &'static [Variable] =
        &[Variable::new::<f64>("inflow", Role::Input), Variable::new::<f64>("level", Role::State)];

    fn timestep(&self) -> f64 {
        if self.level < 2.0 { 1.0 } else { 0.5 }
    }
    fn get(&self, variable: usize) -> Value {
        [self.inflow, self.level][variable].into()
    }
    fn set(&mut self, variable: usize, value: &Value) -> Result {
        value.to().map(|value| *[&mut self.inflow, &mut self.level][variable] = value)
    }
    fn step(&mut self, ctx: &mut Context) -> Result {
        self.level += self.inflow * ctx.dt();
        Ok(())
    }
}

impl Port<0> for Jug {
    type Type = f64;
}

impl Port<1> for Jug {
    type Type = f64;
}

#[test]
fn a_component_written_by_hand_connects_and_picks_its_own_steps() {
    let problem = connect! {
        let jug: Jug;
        jug.level -> jug.inflow via |_| 1.0;
    };
    let solution = Run::steps(4).solve(problem).unwrap();
    assert_eq!(solution.times(), [0.0, 1.0, 2.0, 2.5, 3.0]);
    assert_eq!(solution["level"], solution.times().iter().map(Clone::clone).collect::<Vec<_>>()[..]);
}

#[component(function)]
struct Square {
    #[input]
    u: f64,
    #[output]
    y: f64,
    #[output(-self.y())]
    negated: f64,
    calls: Arc<AtomicUsize>,
}

impl Function for Square {
    fn compute(&self, out: &mut SquareOutputs) {
        self.calls.fetch_add(1, SeqCst);
        out.y = self.u * self.u;
    }
}

#[test]
fn a_function_computes_once_after_each_write_and_only_when_read() {
    for (save, expected_calls) in [(Save::None, 0), (Save::Default, 4)] {
        let calls = Arc::<AtomicUsize>::default();
        let problem = connect! {
            let counter: Counter;
            let square: Square = Square { calls: Arc::clone(&calls), ..Default::default() };
            counter.n -> square.u;
        };
        let solution = Run::steps(3).save(save).solve(problem).unwrap();
        assert_eq!(calls.load(SeqCst), expected_calls);
        assert!(expected_calls == 0 || solution["negated"] == [0.0, 0.0, -1.0, -4.0]);
    }
}

/// It passes values on in the same sync, and holds them back exactly when a direct connector would.
#[test]
fn a_function_is_as_late_as_the_latest_value_it_was_given() {
    let start = Summer { x: 1.0, u: 1.0 };
    let direct = connect! {
        #[timestep(0.3)] let a: Summer = start.clone();
        #[timestep(0.2)] let b: Summer;
        a.x -> b.u via |x| 2.0 * x + 1.0;
    };
    let through = connect! {
        #[timestep(0.3)] let a: Summer = start.clone();
        #[timestep(0.2)] let b: Summer;
        let f: Affine = affine(2.0, 1.0);
        a.x -> f.u;
        f.y -> b.u;
    };
    let solve = |problem| Run::until(1.2).save(["b.x", "b.u"]).solve(problem).unwrap().rows().collect::<Vec<_>>();
    assert_eq!(solve(through), solve(direct));
}
