//! Replicates, sweeps and shards.

use std::time::Duration;

use proptest::prelude::*;
use siren::Output;
use siren::prelude::*;

use crate::folder::{Folder, wait_until};
use crate::support::{Counter, Decay, Walk, assert_fails, assert_near, cases, configured, gallery, on_threads, sorted};
use crate::tables::peak_bytes;

#[test]
fn an_ensemble_is_the_same_on_any_threads_and_each_replicate_alone() -> Result {
    let (problem, run) = (configured("boids", "count=3000"), Run::steps(3).seed(8));
    let study = Study::new(&problem, run.clone()).replicates(10);
    let all = on_threads(1, || study.solve())?;
    assert_eq!(on_threads(7, || study.solve())?, all);
    assert_eq!(run.replicate(6).solve(problem)?, all[6]);
    assert!(sorted(all.iter().map(Solution::digest)).windows(2).all(|pair| pair[0] != pair[1]));
    let digests = on_threads(7, || study.sweep(&Sweep::default()))?.runs.column::<String>("digest")?;
    assert_eq!(digests, all.iter().map(|it| format!("{:016x}", it.digest().unwrap())).collect::<Vec<_>>());
    Ok(())
}

#[test]
fn a_grid_has_every_combination_with_the_last_name_changing_fastest() -> Result {
    let sweep = Sweep::default().vary("x", [2, 4]).vary_by("k", 0.1, 0.3, 0.1);
    let runs = Study::new(Decay::default(), Run::until(2.0)).sweep(&sweep)?.runs;
    let (starts, rates) = (runs.column::<f64>("x.start")?, runs.column::<f64>("k")?);
    assert_eq!((&starts[..], &rates[..]), (&[2.0, 2.0, 2.0, 4.0, 4.0, 4.0][..], &[0.1, 0.2, 0.3, 0.1, 0.2, 0.3][..]));
    for (k, x) in runs.column::<f64>("x")?.into_iter().enumerate() {
        assert_near(x, starts[k] * (-2.0 * rates[k]).exp(), 1e-8);
    }
    assert_fails(Study::new(Decay::default(), 1).plan(&Sweep::default().vary("k", 0..)), &["over the limit"]);
    Ok(())
}

proptest! {
    #![proptest_config(cases(30))]

    #[test]
    fn a_hypercube_has_one_point_in_each_slice_of_each_axis(points in 1..40_u64, seed: u64) {
        let sweep = Sweep::default().sample("drift", Interval::DECLARED).sample("x", Interval::log(1.0..=1e4)).sample("substeps", 1.0..=points as f64 * 2.0);
        let runs = Study::new(Walk::default(), Run::steps(0).seed(seed)).sweep(&sweep.latin(points))?.runs;
        let slices = |name, share: &dyn Fn(f64) -> f64| runs.column(name).map(|all| sorted(all.into_iter().map(|x| (share(x) * points as f64) as u64)));
        let all = Vec::from_iter(0..points);
        prop_assert_eq!(&slices("drift", &|x| (x + 10.0) / 20.0)?, &all);
        prop_assert_eq!(&slices("x.start", &|x| x.log10() / 4.0)?, &all);
        prop_assert_eq!(&slices("substeps", &|x| (x - 0.5) / (2 * points) as f64)?, &all);
    }

    #[test]
    fn steps_are_the_decimals_that_a_person_would_write(start in -500..500_i32, step in 1..300_i32, count in 0..30_i32) {
        let at = |k: i32| f64::from(start + k * step) / 100.0;
        let sweep = Sweep::default().vary_by("n", at(0), at(count), f64::from(step) / 100.0);
        prop_assert_eq!(Study::new(Counter::default(), 0).sweep(&sweep)?.runs.column::<f64>("n")?, Vec::from_iter((0..=count).map(at)));
    }
}

#[test]
fn a_design_file_gives_a_set_of_values_in_each_row() -> Result {
    let (folder, study) = (Folder::new(), Study::new(Decay::default(), Run::until(1.0)));
    let from = |contents| study.sweep(&Sweep::default().design(folder.write("d.csv", contents)));
    let runs = from("My design\nK;decay.X;Method;note\n0;2,5;RK4;first\n\n1;1;rk45;second")?.runs;
    assert_eq!((runs.column("method")?, runs.column::<f64>("x")?[0]), (vec!["rk4".to_owned(), "rk45".to_owned()], 2.5));
    assert_fails(from("k\n1\n-1"), &["d.csv`, line 3, column 1 (`k`): cannot set `decay.k`"]);
    assert_fails(from("a,b\n1,2"), &["no header is the name of a parameter"]);
    Ok(())
}

/// The ball rises as 10 t - 5 t², so from 0 to 1.5 its mean is 3.75.
#[test]
fn reducers_match_closed_forms_whatever_is_saved() -> Result {
    let problem = configured("bouncing-ball", "gravity=10 y=1e-9 v=10 timestep=0.01");
    let sweep = Sweep::default().reduce([Reducer::Final, Reducer::Peak, Reducer::PeakTime, Reducer::Mean]);
    let runs = Study::new(problem, Run::until(1.5).save(["y"]).save_at(0.7)).sweep(&sweep)?.runs;
    for (name, expected) in [("y", 3.75), ("y.peak", 5.0), ("y.peak_time", 1.0), ("y.mean", 3.75)] {
        assert_near(runs.column(name)?[0], expected, 1e-7);
    }
    Ok(())
}

/// After t steps the walk is normal with deviation √t. The errors are those of a mean, a deviation and a quantile.
#[test]
fn summaries_and_bands_match_the_normal_distribution() -> Result {
    let (count, z) = (4000.0_f64, 1.281_551_565_5_f64);
    let study =
        Study::new(Walk { drift: 1.0, ..Default::default() }, Run::steps(16).save_at(4.0)).replicates(count as u64);
    let swept = study.sweep(&Sweep::default().quantiles([0.9]))?;
    let density = (-z * z / 2.0).exp() / std::f64::consts::TAU.sqrt();
    assert_eq!((swept.bands.column("t")?, swept.series.len()), (vec![0.0, 4.0, 8.0, 12.0, 16.0], 5 * 4000));
    for (row, t) in swept.bands.column::<f64>("t")?.into_iter().enumerate() {
        let (deviation, error) = (t.sqrt(), 4.5 * (t / count).sqrt());
        assert_near(swept.bands.column("mean")?[row], t, error);
        assert_near(swept.bands.column("sd")?[row], deviation, error / 2_f64.sqrt());
        assert_near(swept.bands.column("q0.9")?[row], t + z * deviation, error * 0.3 / density);
    }
    assert_eq!(swept.summary.column::<f64>("q0.9")?, swept.bands.column::<f64>("q0.9")?[4..]);
    Ok(())
}

/// Replicate k counts up to k + 1, and stops there.
#[component]
struct Quitter {
    #[state]
    n: u64,
}

impl Model for Quitter {
    fn step(&mut self, ctx: &mut Context) -> Result {
        self.n += 1;
        if self.n > ctx.replicate() {
            ctx.stop();
        }
        Ok(())
    }
}

/// In R, `quantile(1:4, c(0.05, 0.5))` is 1.15 and 2.5.
#[test]
fn a_run_that_stops_keeps_its_last_value_in_the_bands() -> Result {
    let swept = Study::new(Quitter::default(), Run::steps(9).save_at(2.0)).replicates(4).sweep(&Sweep::default())?;
    assert_eq!((swept.bands.column("mean")?, swept.bands.column("runs")?), (vec![0.0, 1.75, 2.5], vec![4, 4, 4]));
    let listed =
        Study::new(Quitter::default(), Run::steps(9).save_at([0.0, 3.0, 8.0])).replicates(4).sweep(&Sweep::default())?;
    assert_eq!(listed.bands.column::<f64>("mean")?, [0.0, 2.25, 2.5]);
    assert!(listed.bands.to_string().starts_with("variable   t  runs  mean  sd"));
    assert_near(swept.summary.column("q0.05")?[0], 1.15, 1e-12);
    assert_eq!(swept.summary.column::<f64>("q0.5")?, [2.5]);
    let stopped = Study::new(Counter::default(), Run::steps(99).stop_when("n", 5.0..))
        .sweep(&Sweep::default().vary("n", [0, 3]))?;
    assert_eq!(stopped.runs.column::<u64>("steps")?, [5, 2]);
    Ok(())
}

#[test]
fn scenarios_share_their_random_numbers() -> Result {
    let sweep = Sweep::default()
        .scenario(Scenario::new("usual"))
        .scenario(Scenario::new("pushed").set("x", 1.0).set_at(6.0, "drift", 0.5));
    let x: Vec<f64> = Study::new(Walk::default(), 10).replicates(5).sweep(&sweep)?.runs.column("x")?;
    (0..5).for_each(|rep| assert_near(x[5 + rep] - x[rep], 1.0 + 4.0 * 0.5, 1e-12));
    assert_ne!(x[0], x[1]);
    Ok(())
}

#[test]
fn a_sweep_can_branch_from_a_checkpoint() {
    let folder = Folder::new();
    let whole = folder.digest("run birth-death --seed 2 --steps 10");
    folder.succeed("run birth-death --seed 2 --steps 4 --checkpoint c");
    folder.succeed("sweep birth-death --from c --steps 6 --reps 2 --vary birth=0.1,0.3 --out r.csv");
    let rows = folder.rows("r.csv");
    assert!(rows[0]["digest"] == whole && rows[1..].iter().all(|row| row["digest"] != whole && row["steps"] == "10"));
}

#[test]
fn a_dry_run_prints_the_plan_and_runs_nothing() {
    let folder = Folder::new();
    let plan = folder.succeed(
        "sweep plodder --vary number=1:20:1 --scenario a --scenario b:x=1 --reps 3 --seed 4 --dry-run --out r.csv",
    );
    for words in [
        "120 runs from seed 4",
        "plodder.number: 20 (1, 2, 3, 4, 5, 6, .., 20)",
        "scenarios: 2 (a, b)",
        "measured: plodder.x",
    ] {
        assert!(plan.contains(words), "{plan}");
    }
    assert!(!folder.path("started").exists() && !folder.path("r.csv").exists());
}

#[test]
fn when_the_fourth_of_ten_runs_panics_the_other_nine_go_on() {
    let folder = Folder::new();
    folder.fail(
        "sweep plodder --vary number=1:10:1 --set unlucky=4 --seed 9 --out r.csv",
        1,
        "1 of 10 runs failed, starting with run 3",
    );
    let mut rows = folder.rows("r.csv");
    let failed = rows.remove(3);
    assert_eq!(
        ["plodder.number", "seed", "status", "error", "plodder.x"].map(|name| &failed[name]),
        ["4", "9", "failed", "it panicked: it was unlucky", ""]
    );
    assert!(rows.len() == 9 && rows.iter().all(|row| row["status"] == "ok" && row["plodder.x"].parse::<f64>().is_ok()));
}

#[test]
fn a_run_past_its_time_limit_is_recorded_and_tried_again_on_resuming() {
    let (folder, sweep) = (Folder::new(), "sweep plodder --vary milliseconds=0,700 --steps 2 --out r.csv");
    folder.fail(&format!("{sweep} --time-limit 0.6"), 1, "1 of 2 runs timed out");
    assert_eq!(folder.rows("r.csv")[1]["status"], "timed_out");
    assert!(folder.succeed(&format!("{sweep} --resume")).contains("2 runs, 1 of them from before"));
    assert!(folder.rows("r.csv").iter().all(|row| row["status"] == "ok") && folder.lines("started") == 3);
}

#[test]
fn a_sweep_that_is_killed_after_five_runs_of_ten_resumes_with_the_rest() {
    let (folder, sweep) = (Folder::new(), "sweep plodder --vary number=0:9:1 --set gated=5 --saveat 10 --threads 1");
    let mut child = folder.start(&format!("{sweep} --out r.csv"));
    wait_until(|| folder.lines("started") == 6);
    folder.fail(&format!("{sweep} --out r.csv --resume"), 2, "another process is writing");
    child.kill().and_then(|()| child.wait()).unwrap();
    let five = folder.rows("r.csv");
    folder.fail("merge r.csv --out m.csv", 2, "5 of 10 runs are missing, starting with run 5");
    folder.succeed("merge r.csv --partial --out m.csv");
    assert!(five.len() == 5 && five == folder.rows("m.csv"));

    folder.write("gate", "");
    folder.write("started", "");
    folder.fail(&format!("{sweep} --out r.csv"), 2, "pass --resume");
    folder.fail(&format!("{sweep} --out r.csv --resume --steps 7"), 2, "it has `steps = 100` in place of `steps = 7`");
    folder.succeed(&format!("{sweep} --out r.csv --resume"));
    assert_eq!(folder.read("started"), "5\n6\n7\n8\n9\n");
    folder.succeed("sweep plodder --config r.run.toml --out whole.csv");
    assert!(
        folder.read("r.csv") == folder.read("whole.csv")
            && folder.read("r.series.csv") == folder.read("whole.series.csv")
    );
}

/// Only a run that was under way at a kill may start again: at most one for each of the two threads.
#[test]
fn killing_at_random_moments_never_loses_a_finished_run() {
    let (folder, sweep) =
        (Folder::new(), "sweep plodder --vary number=0:599:1 --set milliseconds=1 --steps 2 --seed 1 --threads 2");
    for round in 0..12 {
        let (before, mut child) = (folder.lines("started"), folder.start(&format!("{sweep} --out r.csv --resume")));
        wait_until(|| round % 3 == 0 || folder.lines("started") > before || child.try_wait().unwrap().is_some());
        std::thread::sleep(Duration::from_micros(round * 7_919 % 23_000));
        child.kill().and_then(|()| child.wait()).unwrap();
    }
    folder.succeed(&format!("{sweep} --out r.csv --resume"));
    assert!(folder.lines("started") <= 600 + 12 * 2);
    folder.succeed(&format!("{sweep} --out whole.csv"));
    assert_eq!(folder.read("r.csv"), folder.read("whole.csv"));
}

#[test]
fn a_journal_that_is_cut_anywhere_loses_only_the_runs_after_that() -> Result {
    let (folder, study, sweep) = (Folder::new(), Study::new(Walk::default(), 3).replicates(4), Sweep::default());
    study.write_sweep(&sweep, folder.path("whole.csv"))?;
    let (journal, mut reused) = (std::fs::read(folder.path("whole.journal"))?, Vec::new());
    for lost in (0..200).step_by(7) {
        folder.write("r.journal", [&journal[..journal.len() - lost], &[0; 40][..lost % 40]].concat());
        reused.push(study.write_sweep(&sweep, Output::new(folder.path("r.csv")).resume())?.reused);
        assert_eq!(folder.read("r.csv"), folder.read("whole.csv"));
    }
    assert!(reused[..2] == [4, 3] && reused.is_sorted_by(|a, b| a >= b), "{reused:?}");
    Ok(())
}

#[test]
fn the_tables_are_the_same_on_1_thread_7_threads_and_3_shards() {
    let sweep = "sweep outbreak --set count=300 --until 30 --seed 6 --reps 5 --saveat 5 --reduce final,peak,peak_time,mean \
        --vary transmission=0.02..0.2:log --latin 4 --vary initial=3,301 --scenario open --scenario closed:closure_day=5";
    for ending in ["csv", "parquet"] {
        let folder = Folder::new();
        let failing = |arguments: String| folder.fail(&arguments, 1, "runs failed");
        failing(format!("{sweep} --threads 1 --out one.{ending}"));
        failing(format!("sweep outbreak --config one.run.toml --threads 7 --out seven.{ending}"));
        (1..=3).for_each(|shard| failing(format!("{sweep} --shard {shard}/3 --out part0.{shard}.{ending}")));
        failing(format!("merge part0.3.{ending} part0.1.{ending} part0.2.journal --out merged.{ending}"));
        for table in [
            ending.to_owned(),
            format!("summary.{ending}"),
            format!("series.{ending}"),
            format!("bands.{ending}"),
            "run.toml".into(),
        ] {
            let [one, seven, merged] =
                ["one", "seven", "merged"].map(|name| std::fs::read(folder.path(&format!("{name}.{table}"))).unwrap());
            assert!(one == seven && one == merged, "{table}");
        }
        failing(format!("{sweep} --seed 7 --shard 0/3 --out other.{ending}"));
        folder.fail(
            &format!("merge part0.1.{ending} other.{ending} --out x.csv"),
            2,
            "it has `seed = 7` in place of `seed = 6`",
        );
    }
}

/// All that is kept of a run is where it is in the journal, in 9 bytes.
#[test]
fn memory_does_not_grow_with_the_results_that_are_written() {
    let folder = Folder::new();
    let [few, many] = [1, 100].map(|hundreds| {
        let (study, sweep) =
            (Study::new(gallery("van-der-pol"), Run::steps(5).save_at(0.1)).replicates(10), Sweep::default());
        let sweep = sweep.vary("mu", 1..=10).vary_by("x", 0.01, 0.01 * hundreds as f64, 0.01);
        let peak = peak_bytes(|| drop(study.write_sweep(&sweep, Output::new(folder.path("r.csv")).force()).unwrap()));
        assert_eq!(folder.lines("r.csv"), 1 + 100 * hundreds);
        peak
    });
    assert!(many < few + 12 * 10_000, "{few} bytes, and then {many}");
}
