//! The files that a run writes.

use siren::Output;
use siren::prelude::*;

use crate::folder::Folder;
use crate::support::{
    Colony, Counter, Decay, assert_fails, configured, flags, gallery, on_threads, python, small_gallery, sorted,
};

#[test]
fn floats_read_back_exactly() {
    let folder = Folder::new();
    folder.succeed("run van-der-pol --until 2.05 --saveat 0.25 --save x --save van_der_pol.v --out r.csv");
    let (text, solution) =
        (folder.read("r.csv"), Run::until(2.05).save_at(0.25).solve(gallery("van-der-pol")).unwrap());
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
fn the_replicate_leads_and_text_never_becomes_a_formula() {
    let folder = Folder::new();
    folder.succeed("run chatter --steps 1 --reps 2 --set label==1+1,\"x;@y --save label --save n --out r.csv");
    let cell = "\"'=1+1,\"\"x;'@y\"";
    let rows = ["0,0.0,_,0", "0,1.0,_,1", "1,0.0,_,0", "1,1.0,_,1"].map(|row| row.replace('_', cell));
    assert_eq!(folder.read("r.csv"), format!("rep,t,chatter.label,chatter.n\n{}\n", rows.join("\n")));
}

#[test]
fn agents_have_a_row_each_as_they_come_and_go() -> Result {
    let (folder, colony) = (Folder::new(), Colony { turnover: true, ..Default::default() });
    let run = Run::steps(1).save(["levels[1]", "cells.mass[1:3]", "colony[3:4].cells.genes[2]"]);
    Study::new(colony, run).write(folder.path("r.csv"))?;
    assert_eq!(folder.read("r.csv"), "t,colony.levels[1]\n0.0,0.0\n1.0,0.0\n");
    let rows =
        "t,id,mass,genes[2]\n0.0,1,10.0,\n0.0,2,20.0,\n0.0,3,30.0,32.0\n1.0,1,10.0,\n1.0,3,30.0,32.0\n1.0,4,,42.0\n";
    assert_eq!(folder.read("r.cells.csv"), rows);

    let instances = Duplicated::new(Decay { k: 0.0, ..Default::default() }).with_instances(2);
    Study::new(instances, Run::steps(0).save(["x", "k"])).write(folder.path("d.csv"))?;
    assert_eq!(folder.read("d.csv"), "t,id,x,k\n0.0,0,1.0,0.0\n0.0,1,1.0,0.0\n");
    Ok(())
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Diet {
    PlantEater,
}

#[derive(Agent, Clone)]
struct Animal {
    pos: DVec2,
    diet: Diet,
}

#[derive(Record, Clone)]
struct Feeding {
    grams: u16,
}

/// Every type of column, with the values that `data/read_back.py` expects.
#[component]
struct Zoo {
    k: usize,
    #[output([0.0, 0.1 + 0.2, 5e-324, f64::MIN, f64::INFINITY][self.k])]
    double: f64,
    #[output(0.1)]
    single: f32,
    #[output(i64::MIN + 1 + self.k as i64)]
    signed: i64,
    #[output(u64::MAX - 1 - self.k as u64)]
    unsigned: u64,
    #[output(self.k.is_multiple_of(2))]
    flag: bool,
    #[output(Some(self.k).filter(|k| k % 2 == 1))]
    maybe: Option<usize>,
    #[output(["plain", "a,\"b\"\nc", "é", "=1+1", "@x"][self.k].into())]
    text: String,
    #[output((1..=self.k).collect())]
    list: Vec<usize>,
    #[agents]
    animals: Population<Animal>,
    #[records]
    feedings: Records<Feeding>,
}

impl Model for Zoo {
    fn init(&mut self, _: &mut Context) -> Result {
        self.animals
            .spawn_with_id(AgentId::new((1 << 60) + 1), Animal { pos: DVec2::new(1.0, 2.0), diet: Diet::PlantEater })
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        self.k += 1;
        self.feedings.push(ctx.time() + 0.5, Feeding { grams: self.k as u16 });
        Ok(())
    }
}

#[test]
fn pandas_reads_csv_and_parquet_with_the_right_types_and_exact_values() -> Result {
    let folder = Folder::new();
    let saved = ["double", "single", "signed", "unsigned", "flag", "maybe", "text", "list", "animals", "feedings"];
    for ending in ["csv", "parquet"] {
        Study::new(Zoo::default(), Run::steps(4).save(saved)).write(folder.path(&format!("zoo.{ending}")))?;
        let swept = Study::new(Counter::default(), 3).sweep(&Sweep::default().vary("n", [1, 2]))?;
        swept.runs.save(folder.path(&format!("sweep.{ending}")))?;
        std::fs::remove_file(folder.path("zoo.run.toml"))?;
    }
    let Some(mut python) = python() else { return Ok(()) };
    let output = python.arg("data/read_back.py").arg(folder.path("")).output()?;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

#[test]
fn records_have_the_problems_time_and_their_instance() -> Result {
    let mut problem = Problem::from(Duplicated::new(Zoo::default()).with_instances(2));
    let solution = Run::steps(2).save(["feedings"]).solve(&*problem.set("timescale", 10.0)?)?;
    let table = solution.records("zoo.feedings")?;
    assert_eq!(
        (table.column("t")?, table.column("instance")?),
        (vec![5.0, 5.0, 15.0, 15.0], [0, 1, 0, 1].map(AgentId::new).to_vec())
    );
    assert_fails(
        Run::steps(1).save(Save::None).solve(Zoo::default())?.records("feedings"),
        &["no records were saved as `feedings`"],
    );
    Ok(())
}

#[test]
fn the_record_repeats_a_run_of_every_gallery_model() {
    for (name, settings) in small_gallery() {
        let folder = Folder::new();
        let first = folder.digest(&format!("run {name} --steps 3 --out a.csv {}", flags(&settings)));
        assert_eq!(folder.digest(&format!("run {name} --config a.run.toml --out b.csv")), first, "{name}");
        assert_eq!(
            (folder.read("a.csv"), folder.read("a.run.toml")),
            (folder.read("b.csv"), folder.read("b.run.toml"))
        );
    }
}

#[test]
fn the_record_has_every_option_and_flags_win_over_it() {
    let folder = Folder::new();
    let options = "--set width=40 --set height=30 --set timestep=0.5 --seed 18446744073709551615 --rep 2 --reps 2 --until 40 \
        --act seed_outbreak@3 --change infection_rate=0.05@3 --stop recovered>=500 --stepper strang --save infected --saveat 1.5";
    folder.succeed(&format!("run sir {options} --out a.csv"));
    folder.succeed("run sir --config a.run.toml --out b.csv");
    assert!(folder.read("a.csv") == folder.read("b.csv") && folder.rows("a.csv")[0]["rep"] == "2");
    assert!(folder.read("a.run.toml").starts_with("model = \"sir\"\nversion = "));
    let line = folder.json("run sir --config a.run.toml --reps 1 --steps 2 --set width=50 --json");
    assert!(line["steps"] == 2 && line["final"]["sir.width"] == 50 && line["final"]["sir.height"] == 30);
    folder.fail("run life --config a.run.toml", 2, "`a.run.toml`, line 1, column 1: it is for the model `sir`");
}

#[test]
fn the_record_of_instances_repeats_each_ones_values() -> Result {
    let (folder, model) = (Folder::new(), Duplicated::new(Decay::default()));
    let mut problem = Problem::from(model.clone());
    problem.set("instances", 3)?.set("x", [1.0, 2.0, 3.0])?.set("decay[1].k", 0.5)?;
    Study::new(problem, Run::steps(2).save(["x", "k"])).write(folder.path("a.csv"))?;
    Study::new(model, 0).configure(folder.path("a.run.toml"))?.write(folder.path("b.csv"))?;
    assert!(folder.read("a.csv") == folder.read("b.csv") && folder.read("a.csv").contains("0.0,1,2.0,0.5"));
    Ok(())
}

#[test]
fn results_are_overwritten_only_with_force_and_only_by_a_run_that_starts() {
    for (existing, command) in [
        ("r.csv", "run plodder"),
        ("r.run.toml", "run plodder"),
        ("r.infections.csv", "run outbreak"),
        ("r.csv", "sweep plodder"),
        ("r.csv", "sweep plodder --resume"),
        ("r.bands.csv", "sweep plodder"),
        ("r.best.toml", "fit plodder --data d.csv --vary x=0..1"),
        ("r.csv", "sensitivity plodder --vary x=0..1"),
    ] {
        let folder = Folder::new();
        folder.write("d.csv", "t,x\n1,1");
        folder.write(existing, "precious");
        folder.fail(
            &format!("{command} --out r.csv"),
            2,
            &format!("`{existing}` already exists; choose another file, or overwrite it with --force"),
        );
        assert!(folder.read(existing) == "precious" && !folder.path("started").exists());
    }
    let folder = Folder::new();
    folder.write("r.csv", "precious");
    folder.fail("run chatter --save typo --out r.csv --force", 2, "typo");
    folder.fail("run outbreak --set people_file=nowhere --out r.csv --force", 2, "nowhere");
    assert_eq!(folder.read("r.csv"), "precious");
    folder.succeed("run chatter --steps 0 --save n --out r.csv --force");
    assert_eq!(folder.read("r.csv"), "t,chatter.n\n0.0,0\n");
}

#[test]
fn a_failed_run_exits_with_1_and_keeps_its_rows() {
    for (trouble, words) in [("failure", "`chatter` at t = 2: the mites gave up"), ("panic", "the mites revolted")] {
        let folder = Folder::new();
        folder.fail(&format!("run chatter --set trouble={trouble} --save n --out r.csv"), 1, words);
        assert_eq!(folder.read("r.csv"), "t,chatter.n\n0.0,0\n1.0,1\n2.0,2\n");
        folder.fail(&format!("run chatter --set trouble={trouble} --out p.parquet"), 1, words);
        let bytes = std::fs::read(folder.path("p.parquet")).unwrap();
        assert!(bytes.len() > 8 && bytes.ends_with(b"PAR1"));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_a_clean_error() {
    let folder = Folder::new();
    std::os::unix::fs::symlink("/dev/full", folder.path("full.parquet")).unwrap();
    for command in
        ["run van-der-pol", "sweep van-der-pol --reps 3", "sensitivity van-der-pol --vary mu=1..2 --samples 2"]
    {
        folder.fail(&format!("{command} --out /dev/full"), 1, "cannot write `/dev/full`: No space left");
        folder.fail(&format!("{command} --out full.parquet"), 1, "No space left");
    }
}

/// The most that is allocated at once while `work` runs on one thread.
pub fn peak_bytes(work: impl FnOnce() + Send) -> u64 {
    on_threads(1, || allocation_counter::measure(work).bytes_max)
}

#[test]
fn memory_does_not_grow_with_the_rows_that_are_written() {
    let folder = Folder::new();
    let [short, long] = [3, 30].map(|steps| {
        let study = Study::new(configured("virus", "count=100000"), Run::steps(steps).save(["nodes.health"]));
        let peak = peak_bytes(|| study.write(Output::new(folder.path("r.csv")).force()).unwrap());
        assert_eq!(folder.lines("r.csv") as u64, 1 + 100_000 * (steps + 1));
        peak
    });
    assert!(long < short + short / 50, "{short} bytes, and then {long}");
}

#[test]
fn force_leaves_no_earlier_table_behind_and_spares_the_inputs() {
    let (folder, small) = (Folder::new(), "outbreak --set count=20 --steps 2 --out r.csv --force");
    let files =
        || sorted(std::fs::read_dir(folder.path("")).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()));
    folder.succeed(&format!("run {small} --save infected --save people"));
    folder.succeed(&format!("sweep {small} --reps 2"));
    assert_eq!(files(), ["r.csv", "r.journal", "r.run.toml", "r.summary.csv"]);
    folder.succeed(&format!("run {small} --save infected"));
    assert_eq!(files(), ["r.csv", "r.run.toml"]);
    folder.fail(&format!("fit {small} --data ./r.csv --vary recovery=0..1"), 2, "is an input");
    folder.fail(&format!("run {small} --set people_file=r.csv"), 2, "is an input");
    folder.fail(&format!("run {small} --checkpoint ./r.run.toml"), 2, "a file of its own");
}

#[test]
fn a_saved_lane_takes_little_more_memory_than_its_numbers() {
    let solve = |steps| Run::steps(steps).save(["boids.vel"]).solve(configured("boids", "count=2000")).unwrap();
    let [short, long] = [1, 65].map(|steps| peak_bytes(|| drop(solve(steps))));
    // A vector that grows may have room for twice what it holds, and is copied as it grows.
    assert!(long - short < 3 * 66 * 2000 * size_of::<Vec2>() as u64, "{short} bytes, and then {long}");
}

#[test]
fn an_error_from_a_file_has_the_systems_error_as_its_source() {
    let error = Checkpoint::load(Folder::new().path("none")).unwrap_err();
    let mut causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    let cause = causes.find_map(|cause| cause.downcast_ref::<std::io::Error>());
    assert_eq!(cause.map(std::io::Error::kind), Some(std::io::ErrorKind::NotFound));
}
