//! The command line, run as a process.

use std::process::Command;

use serde_json::{Value, json};
use siren::prelude::*;

use crate::support::{gallery, levels};

pub const PROBE: &str = env!("CARGO_BIN_EXE_probe");

struct Outcome {
    status: i32,
    out: String,
    err: String,
}

fn run_with(arguments: &str, prepare: impl FnOnce(&mut Command) -> &mut Command) -> Outcome {
    let output =
        prepare(Command::new(PROBE).args(arguments.split_whitespace()).env_remove("SIREN_SIMD")).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(!out.contains('\x1b') && !err.contains('\x1b'), "`{arguments}` wrote an escape code");
    Outcome { status: output.status.code().unwrap(), out, err }
}

#[track_caller]
fn succeed(arguments: &str) -> String {
    let outcome = run_with(arguments, |command| command);
    assert_eq!(outcome.status, 0, "{}", outcome.err);
    outcome.out
}

#[track_caller]
pub fn json(arguments: &str) -> Value {
    serde_json::from_str(&succeed(arguments)).unwrap()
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
    let keys =
        ["model", "seed", "rep", "threads", "simd", "steps", "time", "init_seconds", "step_seconds", "digest", "final"];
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
    let first = run_with("run birds --set count=50 --steps 5", |command| command);
    let seed = first.err.split("--seed ").nth(1).unwrap().split(' ').next().unwrap();
    let again = json(&format!("run birds --set count=50 --steps 5 --seed {seed} --json"));
    assert!(first.out.contains(again["digest"].as_str().unwrap()));
}

#[test]
fn the_environment_picks_the_simd_level() {
    let on =
        |name: &str| run_with("run boids --set count=99 --steps 1 --json", |command| command.env("SIREN_SIMD", name));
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
        ("run \x1b[2J", "no model"),
    ] {
        let outcome = run_with(arguments, |command| command);
        assert!(
            outcome.status == 2 && outcome.out.is_empty() && outcome.err.contains(words),
            "`{arguments}`: {}",
            outcome.err
        );
    }
}

/// Runs in a new folder, where `out.csv` starts with `existing`, and returns that file as it ends.
fn write(arguments: &str, existing: Option<&str>) -> (Outcome, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.csv");
    existing.inspect(|text| std::fs::write(&path, text).unwrap());
    let outcome = run_with(&format!("{arguments} --out out.csv"), |command| command.current_dir(&folder));
    (outcome, std::fs::read_to_string(path).unwrap())
}

#[test]
fn csv_floats_read_back_exactly() {
    let (_, text) = write("run van-der-pol --until 2.05 --saveat 0.25 --save x --save van_der_pol.v", None);
    let solution = Run::until(2.05).save_at(0.25).save(["x", "v"]).solve(gallery("van-der-pol")).unwrap();
    let mut lines = text.lines();
    assert_eq!(lines.next(), Some("t,van_der_pol.x,van_der_pol.v"));
    let rows: Vec<Vec<f64>> = lines.map(|line| line.split(',').map(|cell| cell.parse().unwrap()).collect()).collect();
    assert_eq!(
        rows,
        solution.rows().map(|row| vec![row.time(), row.get("x").unwrap(), row.get("v").unwrap()]).collect::<Vec<_>>()
    );
    assert_eq!(rows.last().unwrap()[0], 2.05);
}

#[test]
fn csv_leads_with_the_replicate_and_keeps_text_and_lanes_in_one_cell() {
    let (_, text) = write("run chatter --steps 1 --reps 2 --set label==1+1,\"x --save label --save n", None);
    assert_eq!(text.lines().collect::<Vec<_>>()[..2], ["rep,t,chatter.label,chatter.n", "0,0,\"'=1+1,\"\"x\",0"]);
    assert!(text.lines().count() == 5 && text.lines().last().unwrap().starts_with("1,1,"));
    let (_, text) = write("run boids --set count=3 --steps 0 --save boids.vel[1..]", None);
    let record = csv::Reader::from_reader(text.as_bytes()).records().next().unwrap().unwrap();
    assert!(serde_json::from_str::<Value>(&record[1]).unwrap().as_object().unwrap().keys().eq(["1", "2"]));
}

#[test]
fn results_are_overwritten_only_with_force_and_only_by_a_run_that_starts() {
    let (outcome, text) = write("run chatter --steps 1", Some("precious"));
    assert!(
        outcome.status == 2 && outcome.err.contains("--force") && !outcome.err.contains("line 1") && text == "precious"
    );
    assert_eq!(write("run chatter --save typo --force", Some("precious")).1, "precious");
    assert_eq!(write("run chatter --steps 0 --save n --force", Some("precious")).1, "t,chatter.n\n0,0\n");
}

#[test]
fn a_failed_run_exits_with_1_and_keeps_its_rows() {
    for (trouble, words) in [("failure", "`chatter` at t = 2: the mites gave up"), ("panic", "the mites revolted")] {
        let (outcome, text) = write(&format!("run chatter --set trouble={trouble} --save n"), None);
        assert!(outcome.status == 1 && outcome.err.contains(words), "{}", outcome.err);
        assert_eq!(text, "t,chatter.n\n0,0\n1,1\n2,2\n");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_a_clean_error() {
    let outcome = run_with("run van-der-pol --out /dev/full --force", |command| command);
    assert!(outcome.status == 1 && outcome.err.contains("cannot write `/dev/full`"), "{}", outcome.err);
}

#[test]
fn with_no_terminal_the_log_goes_to_standard_error_as_plain_text() {
    let outcome = run_with("run chatter --steps 2 --set label=\x1b[31mred", |command| command);
    assert!(outcome.status == 0 && outcome.err.contains("critical: \\u{1b}[31mred") && outcome.out.contains("2 steps"));
}

#[test]
fn a_setting_that_will_have_no_effect_gets_a_warning() {
    let warnings = |arguments| run_with(arguments, |command| command).err;
    assert!(warnings("run lotka-volterra-split --set prey.y=9").contains("until `predator.y -> prey.y` writes it"));
    assert!(warnings("run van-der-pol --save x").contains("without --out"));
    assert_eq!(warnings("run lotka-volterra-split --set prey.x=9 --seed 1"), "");
}
