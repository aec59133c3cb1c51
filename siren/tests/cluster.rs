//! Studies over MPI give the tables of one process. Given a command this is a command line, and it runs itself under `mpirun`.

use std::path::Path;
use std::process::{Command, ExitCode, Output};

use siren::cli::Cli;
use siren::prelude::*;

/// A random walk, which fails if it drifts by 3 and notes the rank of each run.
#[component]
struct Walk {
    #[param(range = 0.0..=2.5)]
    push: f64,
    #[param]
    drift: u32,
    #[state]
    x: f64,
}

impl Model for Walk {
    fn init(&mut self, _: &mut Context) -> Result {
        std::env::var("OMPI_COMM_WORLD_RANK")
            .into_iter()
            .try_for_each(|rank| std::fs::write(format!("rank{rank}"), ""))?;
        std::thread::sleep(std::time::Duration::from_millis(2));
        assert!(self.drift != 3, "it drifted off");
        Ok(())
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        self.x += ctx.rng().normal(self.push + f64::from(self.drift), 1.0);
        Ok(())
    }
}

fn run(folder: &Path, ranks: Option<u32>, arguments: &str) -> Result<Output> {
    let mut command = Command::new(if ranks.is_some() { "mpirun".into() } else { std::env::current_exe()? });
    if let Some(ranks) = ranks {
        command.args(["--oversubscribe", "--timeout", "120", "-n", &ranks.to_string()]).arg(std::env::current_exe()?);
    }
    Ok(command.args(arguments.split_whitespace()).args(ranks.map(|_| "--mpi")).current_dir(folder).output()?)
}

fn check() -> Result {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cluster");
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder)?;
    std::fs::write(folder.join("data.csv"), "t,x\n10,12\n20,25")?;
    let cases = [
        (
            "sweep",
            "--vary drift=0:4:1 --vary push --latin 6 --reps 8 --saveat 1 --reduce peak,mean",
            1,
            &["csv", "summary.csv", "series.csv", "bands.csv"][..],
        ),
        ("fit", "--data data.csv --reps 2 --evaluations 150", 0, &["csv", "fitted.csv", "best.toml"]),
        (
            "infer",
            "--data data.csv --prior push=0..2 --observe x=normal(sd=9) --draws 200 --particles 4",
            0,
            &["csv", "summary.csv"],
        ),
        ("sensitivity", "--vary push --vary x=0..50 --samples 64", 0, &["csv"]),
    ];
    for (command, options, status, endings) in cases {
        // With no seed given, the ranks must agree on one.
        let shared = run(&folder, Some(3), &format!("{command} walk {options} --threads 2 --out {command}3.csv"))?;
        assert_eq!(shared.status.code(), Some(status), "{}", String::from_utf8_lossy(&shared.stderr));
        (0..3).try_for_each(|rank| std::fs::remove_file(folder.join(format!("rank{rank}"))))?;
        let alone = run(
            &folder,
            None,
            &format!("{command} walk --config {command}3.run.toml --threads 1 --out {command}1.csv"),
        )?;
        assert_eq!(
            String::from_utf8_lossy(&alone.stdout).replace("1.csv", "3.csv"),
            String::from_utf8_lossy(&shared.stdout)
        );
        for ending in endings {
            let [three, one] = [3, 1].map(|ranks| std::fs::read(folder.join(format!("{command}{ranks}.{ending}"))));
            assert!(three? == one?, "the {ending} of {command} differs");
        }
    }
    for (arguments, words) in
        [("sweep walk --set pish=1 --out new.csv", "`push`"), ("sweep walk --out sweep3.csv", "already exists")]
    {
        let refused = run(&folder, Some(3), arguments)?;
        assert_eq!(
            (refused.status.code(), String::from_utf8_lossy(&refused.stderr).matches(words).count()),
            (Some(2), 1)
        );
    }
    for trouble in ["returns", "panics"] {
        let ended = run(&folder, Some(3), trouble)?;
        let message = String::from_utf8_lossy(&ended.stderr);
        assert!(
            !ended.status.success() && message.contains("rank 1 gave up") && !message.contains("time limit"),
            "{message}"
        );
    }
    let large = run(&folder, Some(2), "large")?;
    assert!(large.status.success(), "{}", String::from_utf8_lossy(&large.stderr));
    let mut apart = Command::new(std::env::current_exe()?);
    let apart = apart.args(["sweep", "walk", "--mpi", "--dry-run"]).env("SLURM_STEP_NUM_TASKS", "4").output()?;
    assert!(apart.status.code() == Some(2) && String::from_utf8_lossy(&apart.stderr).contains("one of 4 tasks"));
    println!("3 ranks gave the tables of 1 process");
    Ok(())
}

/// A program in which one rank leaves early, or whose result takes several messages.
fn program(trouble: &str) -> Result {
    let cluster = siren::Cluster::join()?;
    if std::env::var("OMPI_COMM_WORLD_RANK").is_ok_and(|rank| rank == "1") && trouble != "large" {
        assert!(trouble != "panics", "rank 1 gave up");
        return Err(Error::new("rank 1 gave up"));
    }
    let study = Study::new(Walk::default(), Run::until(500_000.0).save_at(1.0)).on(&cluster);
    assert_eq!(study.sweep(&Sweep::default())?.series.len(), 500_001);
    Ok(())
}

fn main() -> Result<ExitCode> {
    if let Some(trouble) = std::env::args().nth(1).filter(|it| ["returns", "panics", "large"].contains(&it.as_str())) {
        return program(&trouble).map(|()| ExitCode::SUCCESS);
    }
    if std::env::args().nth(2).is_some_and(|model| model == "walk") {
        return Ok(Cli::new("cluster").model("walk", Walk::default()).main());
    }
    check().map(|()| ExitCode::SUCCESS)
}
