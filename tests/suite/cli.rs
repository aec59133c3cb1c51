//! The command line, run as a process.

use serde_json::{Value, json};
use siren::prelude::*;

use crate::folder::{Folder, Outcome};
use crate::support::{gallery, levels};

fn run(arguments: &str) -> Outcome {
    Folder::new().run(arguments)
}

#[track_caller]
fn succeed(arguments: &str) -> String {
    Folder::new().succeed(arguments)
}

#[track_caller]
pub fn json(arguments: &str) -> Value {
    Folder::new().json(arguments)
}

#[test]
fn list_and_describe() {
    assert!(succeed("list").lines().any(|line| line.starts_with("van-der-pol ") && line.contains("oscillator")));
    assert_eq!(json("list --json")[1]["name"], "boids");
    let text = succeed("describe birds");
    assert!(
        ["food: equation", "timescale 100", "birds.vel", "0.0..=1.0", "food.position -> flock.food"]
            .iter()
            .all(|words| text.contains(words))
    );
    let cohesion = json("describe boids --json")["components"][0]["variables"][7].clone();
    assert_eq!(
        (&cohesion["name"], &cohesion["default"], &cohesion["live"]),
        (&json!("cohesion"), &json!(0.0005), &json!(true))
    );
    assert_eq!(json("describe lotka-volterra-split --json")["connectors"][0]["outputs"], json!(["predator.x"]));
    assert!(succeed("describe birds --mermaid").contains("c0 -->|\"position → food\"| c1"));
    assert!(succeed("describe birds --dot").contains("c1 -> c0 [label=\"feeding → crowd\"];"));
}

#[test]
fn json_has_a_line_for_each_replicate_that_matches_the_library() {
    let out = succeed("run boids --set count=200 --set boids.width=90 --steps 4 --seed 3 --reps 2 --threads 3 --json");
    let lines: Vec<Value> = out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let keys = "model seed rep threads simd gpu steps time init_seconds step_seconds digest final".split(' ');
    assert!(lines.len() == 2 && lines[1].as_object().unwrap().keys().eq(keys));
    let mut problem = gallery("boids");
    problem.set("count", 200).unwrap().set("width", 90).unwrap();
    let solution = Run::steps(4).seed(3).replicate(1).solve(problem).unwrap();
    assert_eq!(lines[1]["digest"], format!("{:016x}", solution.digest().unwrap()));
    assert_eq!(lines[1]["final"]["boids.order"], solution.last::<f64>("order").unwrap());
    assert_eq!([&lines[1]["rep"], &lines[1]["threads"], &lines[1]["steps"]], [1, 3, 4]);
    assert_eq!(json("run chatter --steps 1 --json")["final"]["chatter.undefined"], Value::Null);
}

#[test]
fn a_chosen_seed_is_printed_and_repeats_the_run() {
    let first = run("run birds --set count=50 --steps 5");
    let seed = first.err.split("--seed ").nth(1).unwrap().split(' ').next().unwrap();
    let again = json(&format!("run birds --set count=50 --steps 5 --seed {seed} --json"));
    assert!(first.out.contains(again["digest"].as_str().unwrap()));
}

#[test]
fn the_environment_picks_the_simd_level() {
    let (folder, arguments) = (Folder::new(), "run boids --set count=99 --steps 1 --json");
    let on = |name: &str| Outcome::of(folder.command(arguments).env("SIREN_SIMD", name).spawn().unwrap());
    for level in siren::SimdLevel::ALL {
        let outcome = on(level.name());
        if levels().contains(level) {
            assert!(outcome.out.contains(&format!("\"simd\":\"{level}\"")));
        } else {
            assert!(outcome.status == 2 && outcome.err.contains(&format!("lacks the SIMD level `{level}`")));
        }
    }
    assert!(on("avx3").err.contains("SIREN_SIMD: there is no SIMD level `avx3`; did you mean `avx2`?"));
}

#[test]
fn steppers_are_chosen_by_name() {
    let x = |stepper| {
        json(&format!("run lotka-volterra-split --until 1 --json --stepper {stepper}"))["final"]["prey.x"]
            .as_f64()
            .unwrap()
    };
    let unsplit = json("run lotka-volterra --until 1 --json")["final"]["lotka_volterra.x"].as_f64().unwrap();
    assert_eq!(x("parallel"), x("minimum"));
    assert!((x("strang") - unsplit).abs() < (x("minimum") - unsplit).abs() / 50.0);
}

#[test]
fn bad_usage_names_the_cause_and_exits_with_2() {
    for (arguments, words) in [
        ("run bords", "did you mean `birds`?"),
        ("describe nothing", "there is no model `nothing`"),
        ("frobnicate", "frobnicate"),
        ("run boids --set cuont=5", "did you mean `count`?"),
        ("run birds --set flock.trun=0.1", "did you mean `flock.turn`?"),
        ("run boids --set count=many", "`boids.count`: `many` is not a whole number"),
        ("run boids --set count=-5", "`boids.count`"),
        ("run boids --set count=1e15", "at most"),
        ("run boids --set width=0", "`boids.width`: 0.0 is outside the range"),
        ("run boids --set cohesion=inf", "`boids.cohesion`: `inf` is not a finite number"),
        ("run boids --set min_speed=20", "`min_speed`"),
        ("run boids --set order=1", "read-only"),
        ("run boids --set count", "NAME=VALUE"),
        ("run birds --set timestep=2", "ambiguous"),
        ("run van-der-pol --set method=rk5", "did you mean `rk45`?"),
        ("run van-der-pol --set rtol=0", "`rtol`"),
        ("run van-der-pol --until nan", "--until"),
        ("run van-der-pol --until -1", "-1"),
        ("run van-der-pol --steps 1 --until 1", "--until"),
        ("run van-der-pol --reps 0", "--reps"),
        ("run van-der-pol --threads 0", "--threads"),
        ("run van-der-pol --saveat 0", "between saves"),
        ("run van-der-pol --save w", "`w`"),
        ("run van-der-pol --stepper strong", "strang"),
        ("run van-der-pol --out /no/such/folder/x.csv", "x.csv"),
        ("run van-der-pol --stop x", "comparison"),
        ("run van-der-pol --stop w<1", "`w`"),
        ("run van-der-pol --config nothing.toml", "cannot read `nothing.toml`"),
        ("run van-der-pol --checkpoint c --reps 2", "one replicate"),
        ("run van-der-pol --checkpoint c --out c", "a file of its own"),
        ("sweep van-der-pol --vary mu=1,2", "--out"),
        ("sweep van-der-pol --dry-run --vary um=1,2", "did you mean `mu`?"),
        ("sweep van-der-pol --dry-run --vary mu=1,two", "`two` is not a number"),
        ("sweep van-der-pol --dry-run --vary mu=1:0:0.1", "do not lead"),
        ("sweep van-der-pol --dry-run --vary mu=0:1:0", "do not lead"),
        ("sweep van-der-pol --dry-run --vary mu=0..1", "--latin"),
        ("sweep van-der-pol --dry-run --vary mu=0..1:log --latin 5", "above 0"),
        ("sweep van-der-pol --dry-run --vary mu=0:1:1e-300", "limit of 1000000 values"),
        (
            "sweep van-der-pol --dry-run --vary mu=1:1e6:1 --vary x=1:1e6:1",
            "1000000000000 runs, and the limit is 10000000",
        ),
        ("sweep van-der-pol --dry-run --reduce paek", "did you mean `peak`?"),
        ("sweep van-der-pol --dry-run --quantiles 5,95", "from 0 to 1"),
        ("sweep van-der-pol --dry-run --scenario a:jump@3", "no action `jump`"),
        ("sweep van-der-pol --dry-run --scenario a:mu=2 --vary mu=1,2", "also varied"),
        ("sweep van-der-pol --dry-run --shard 1/3", "--seed"),
        ("sweep van-der-pol --dry-run --shard 4/3 --seed 1", "no shard 4 of 3"),
        ("sweep boids --dry-run --vary width=100,0", "outside the range"),
        ("sweep boids --dry-run --save boids.pos", "only numbers"),
        ("fit van-der-pol --vary mu=0..1", "--data"),
        ("fit lotka-volterra --data d.csv", "say what to vary"),
        ("sensitivity lotka-volterra --vary a", "no declared range"),
        ("sensitivity lotka-volterra --vary a=1..2 --samples 1e6", "65536"),
        ("merge nothing.csv --out all.csv", "cannot read `nothing.journal`"),
        ("run \x1b[2J", "no model"),
    ] {
        let outcome = run(arguments);
        assert!(
            outcome.status == 2 && outcome.out.is_empty() && outcome.err.contains(words),
            "`{arguments}`: {}",
            outcome.err
        );
    }
}

#[test]
fn with_no_terminal_the_log_goes_to_standard_error_as_plain_text() {
    let outcome = run("run chatter --steps 2 --set label=\x1b[31mred");
    assert!(outcome.status == 0 && outcome.err.contains("critical: \\u{1b}[31mred") && outcome.out.contains("2 steps"));
}

#[test]
fn a_setting_that_will_have_no_effect_gets_a_warning() {
    let warnings = |arguments| run(arguments).err;
    assert!(warnings("run lotka-volterra-split --set prey.y=9").contains("until `predator.y -> prey.y` writes it"));
    assert!(warnings("run van-der-pol --save x").contains("without --out"));
    assert_eq!(warnings("run lotka-volterra-split --set prey.x=9 --seed 1"), "");
}

#[test]
fn a_model_that_needs_a_feature_is_listed_and_says_which() {
    let folder = Folder::new();
    assert!(folder.succeed("list").lines().any(|line| line.contains("absent") && line.contains("extra")));
    folder.fail("run absent", 2, "--features extra");
}
