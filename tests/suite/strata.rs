//! Results by stratum, and a sweep's records, differences and figure.

use siren::prelude::*;
use siren::{Chart, Output, Table};

use crate::folder::Folder;
use crate::support::{Walk, assert_fails, assert_near, on_threads};

#[derive(Record, Clone)]
struct Case {
    district: Category,
}

/// In each step the north has `rate` cases and the south twice as many. In replicate 1 the east has one in step 2.
#[component]
struct Districts {
    #[param(default = 1.0, range = 0.0..=5.0)]
    rate: f64,
    #[state]
    total: f64,
    #[state(init = [("north", 0.0), ("South End", 0.0)].into_iter().collect())]
    cases: Strata<f64>,
    #[records]
    log: Records<Case>,
}

impl Model for Districts {
    fn step(&mut self, ctx: &mut Context) -> Result {
        self.cases.add("north", self.rate);
        self.cases.add("South End", 2.0 * self.rate);
        self.total += 3.0 * self.rate;
        if (ctx.replicate(), ctx.step()) == (1, 2) {
            self.cases.add("east", 1.0);
            self.log.push(ctx.time(), Case { district: "east".into() });
        }
        Ok(())
    }
}

/// The rows of a table in which each of some words is a cell, with their cells joined by spaces.
fn rows(table: &Table, with: &[&str]) -> Vec<String> {
    let all = table.rows().map(|row| Vec::from_iter(row.iter().map(ToString::to_string)));
    all.filter(|row| with.iter().all(|word| row.iter().any(|cell| cell == word))).map(|row| row.join(" ")).collect()
}

#[test]
fn a_run_has_a_row_for_each_time_and_stratum() {
    let folder = Folder::new();
    Study::new(Districts::default(), Run::steps(2).replicate(1)).write(folder.path("r.csv")).unwrap();
    let expected = "t,stratum,cases\n0.0,north,0.0\n0.0,South End,0.0\n1.0,north,1.0\n1.0,South End,2.0\n2.0,north,2.0\n2.0,South End,4.0\n2.0,east,1.0\n";
    assert_eq!(folder.read("r.cases.csv"), expected);
    assert!(folder.read("r.csv").starts_with("t,districts.rate,districts.total\n"));
    let runs = Study::new(Districts::default(), 2).replicates(2).solve().unwrap();
    let svg = Chart::new("day", "cases").runs("", &runs, "cases").unwrap().to_svg();
    assert!(["north", "South End", "east"].iter().all(|label| svg.contains(label)));
}

#[test]
fn a_sweep_sums_up_each_stratum_and_counts_an_absent_one_as_zero() {
    let study =
        Study::new(Districts::default(), Run::steps(4).save_at(2.0).save(["total", "cases", "log"])).replicates(2);
    let sweep = Sweep::default()
        .vary("rate", [3.0, 1.0])
        .reduce([Reducer::Final, Reducer::Mean])
        .quantiles([1.0])
        .baseline("rate=1");
    let swept = study.sweep(&sweep).unwrap();
    assert_eq!(
        Vec::from_iter(swept.summary.names()),
        ["districts.rate", "variable", "stratum", "reducer", "runs", "mean", "sd", "q1"]
    );
    assert_eq!(rows(&swept.summary, &["3", "South End", "final"]), ["3 districts.cases South End final 2 24 0 24"]);
    assert_eq!(
        rows(&swept.summary, &["3", "east", "final"]),
        [format!("3 districts.cases east final 2 0.5 {} 1", 0.5_f64.sqrt())]
    );
    // The east is 0, 0, 1, 1, 1 in the replicate that has it.
    assert_eq!(
        rows(&swept.strata, &["east", "mean"]),
        ["1 3 1 districts.cases east mean 0.625", "3 1 1 districts.cases east mean 0.625"]
    );
    assert_eq!(
        rows(&swept.strata_series, &["east"])[..2],
        ["1 3 1 districts.cases east 0 0", "1 3 1 districts.cases east 2 1"]
    );
    assert_eq!(rows(&swept.bands, &["3", "north", "4"]), ["3 districts.cases north 4 2 12 0 12"]);
    assert_eq!(
        rows(&swept.differences, &["final"])[..2],
        ["3 districts.total none final 2 24 0 24 24", "3 districts.cases north final 2 8 0 8 8"]
    );
    assert_eq!(rows(swept.records("log").unwrap(), &[]), ["1 3 1 1 east", "3 1 1 1 east"]);

    // The files are the same from one process, from shards, and after resuming.
    let folder = Folder::new();
    on_threads(3, || study.write_sweep(&sweep.clone().plot(folder.path("a.svg")), folder.path("a.csv"))).unwrap();
    (0..2).for_each(|k| _ = study.write_sweep(&sweep.clone().shard(k, 2), folder.path(&format!("s{k}.csv"))).unwrap());
    Sweep::merge(["s0.csv", "s1.csv"].map(|name| folder.path(name)), folder.path("b.csv")).unwrap();
    assert_eq!(study.write_sweep(&sweep, Output::new(folder.path("a.csv")).resume()).unwrap().reused, 4);
    for (name, table) in [
        ("strata", &swept.strata),
        ("strata_series", &swept.strata_series),
        ("differences", &swept.differences),
        ("log", swept.records("log").unwrap()),
    ] {
        assert_eq!(folder.read(&format!("a.{name}.csv")), folder.read(&format!("b.{name}.csv")));
        assert_eq!(folder.lines(&format!("a.{name}.csv")), 1 + table.len());
    }
    assert!(
        ["rate = 3", "districts.cases, South End", "time"].iter().all(|words| folder.read("a.svg").contains(words))
    );
    assert_fails(
        study.write_sweep(&sweep.clone().plot(folder.path("a.svg")), folder.path("c.csv")),
        &["a.svg", "exists"],
    );
    assert_fails(study.write_sweep(&sweep.plot(folder.path("c.pdf")), folder.path("c.csv")), &[".svg or .png"]);
    assert!(!folder.path("c.csv").exists());
}

#[test]
fn a_difference_is_of_the_same_replicate_with_students_interval() {
    let study = Study::new(Walk::default(), 4).replicates(6);
    let scenarios =
        Sweep::default().scenario(Scenario::new("reset").set_at(2.0, "x", 0.0)).scenario(Scenario::new("usual"));
    let swept = study.sweep(&scenarios.clone().vary("drift", [0.0, 1.0]).baseline("usual")).unwrap();
    let ends: Vec<f64> = swept.runs.column("x").unwrap();
    assert_eq!(swept.differences.column::<String>("scenario").unwrap(), ["reset"; 2]);
    for (row, block) in ends.chunks(12).enumerate() {
        let differences = Vec::from_iter((0..6).map(|rep| block[rep] - block[6 + rep]));
        let mean = differences.iter().sum::<f64>() / 6.0;
        let sd = (differences.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / 5.0).sqrt();
        // Student's t with 5 degrees of freedom is below 2.570582 with a chance of 0.975.
        let margin = 2.570_582 * sd / 6.0_f64.sqrt();
        for (name, expected) in [("mean", mean), ("sd", sd), ("low", mean - margin), ("high", mean + margin)] {
            assert_near(swept.differences.column::<f64>(name).unwrap()[row], expected, 1e-5);
        }
    }
    assert_fails(study.sweep(&scenarios.clone().baseline("usaul")), &["did you mean `usual`"]);
    assert_fails(study.sweep(&scenarios.clone().baseline("drift=0")), &["not varied"]);
    assert_fails(study.sweep(&scenarios.vary("drift", [1.0]).baseline("drift=0")), &["lacks that value"]);
}

#[test]
fn a_fit_takes_strata_from_tidy_rows_or_from_columns() {
    let (folder, study) = (Folder::new(), Study::new(Districts::default(), Run::default()));
    let fit = |text: &str, with: fn(Fit) -> Fit| {
        study.fit(&with(Fit::to_data(folder.write("seen.csv", text)).evaluations(300)))
    };
    let same: fn(Fit) -> Fit = |fit| fit;
    for (text, with) in [
        ("t,district,cases\n1,north,2\n1,south end,4\n3,north,6\n3,south end,12\n", same),
        ("t,cases[north],cases[South End]\n1,2,4\n3,6,12\n", same),
        ("t,source,area,new\n1,a,north,2\n2,b,north,2\n1,a,South End,4\n2,b,South End,4\n", |fit| {
            fit.matching("new", "diff(cases)").stratum_column("area")
        }),
    ] {
        let fitted = fit(text, with).unwrap();
        assert_near(fitted.problem.get("rate").unwrap(), 2.0, 0.01);
        assert_eq!(rows(&fitted.comparison, &[]).iter().filter(|row| row.contains("cases[north]")).count(), 2);
    }
    assert_fails(fit("t,stratum,cases\n1,nort,2\n", same), &["no stratum `nort`", "did you mean `north`"]);
    assert_fails(fit("t,source,area,cases\n1,a,north,2\n", same), &["--stratum-column"]);
}

#[derive(Agent, Clone)]
struct Farm {
    county: Category,
    cattle: u32,
}

#[component]
struct Farms {
    #[param]
    file: std::path::PathBuf,
    #[agents]
    farms: Population<Farm>,
    #[output(self.farms.sum_by(|farm| farm.county, |farm| farm.cattle))]
    cattle: Strata<u64>,
    /// The first run to start overwrites the file, and keeps its length and its time of change.
    #[param]
    tampers: bool,
}

impl Model for Farms {
    fn init(&mut self, _: &mut Context) -> Result {
        self.farms.load(&self.file)?;
        if self.tampers {
            let changed = self.file.metadata()?.modified()?;
            std::fs::write(&self.file, std::fs::read_to_string(&self.file)?.replace('7', "8"))?;
            std::fs::File::options().write(true).open(&self.file)?.set_modified(changed)?;
        }
        self.farms.edit_each(|farm| farm.cattle += 1)
    }
}

#[test]
fn labels_come_from_a_file_that_is_read_once_for_all_runs() {
    let folder = Folder::new();
    let file = folder.write("farms.csv", "county,cattle\nKent,7\nDevon,2\nKent,3\n");
    let study = Study::new(Farms { file, tampers: true, ..Default::default() }, 1).replicates(3);
    let swept = on_threads(1, || study.sweep(&Sweep::default())).unwrap();
    assert_eq!(swept.strata.column::<String>("stratum").unwrap(), ["Devon", "Kent"].repeat(3));
    assert_eq!(swept.strata.column::<f64>("value").unwrap(), [3.0, 12.0].repeat(3));
}
