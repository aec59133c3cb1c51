//! The commands of `docs/studies/worked-study.md`, as they are printed.

use std::process::Command;

use crate::folder::{Folder, PROBE};
use crate::support::{assert_near, python};

/// Runs each task of the array in turn.
const SBATCH: &str =
    "sbatch() { for task in 1 2 3 4; do SLURM_CPUS_PER_TASK=2 SLURM_ARRAY_TASK_ID=$task sh $2; done; }\n";

fn listings(language: &str) -> String {
    let blocks = include_str!("../../docs/studies/worked-study.md").split("```").skip(1).step_by(2);
    blocks.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

#[test]
fn the_worked_study_runs_and_finds_that_an_early_closure_helps_most() -> std::io::Result<()> {
    let folder = Folder::new();
    for name in ["people.csv", "contacts.csv", "boarding-school.csv"] {
        std::fs::copy(format!("../examples/data/{name}"), folder.path(name))?;
    }
    std::os::unix::fs::symlink(PROBE, folder.path("siren-gallery"))?;
    let mut shell = Command::new("sh");
    shell.args(["-ec", &format!("PATH=$PWD:$PATH\n{SBATCH}{}", listings("sh"))]);
    let analysis = python().map(|mut python| {
        python.args(["-c", &listings("python")]);
        python
    });
    for mut command in [shell].into_iter().chain(analysis) {
        let output = command.current_dir(folder.path("")).output()?;
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    let differences = folder.rows("closure.differences.csv");
    let last = differences.iter().filter(|row| row["variable"] == "flu.r" && row["t"] == "30.0");
    let [early, late] = Vec::from_iter(last.map(|row| row["q0.5"].parse::<f64>().unwrap()))[..] else {
        panic!("{differences:?}")
    };
    assert!(
        early < late
            && late < 0.0
            && include_str!("../../docs/studies/worked-study.md").contains(&format!(" {early:.1} "))
    );
    let from_files = "run outbreak --set people_file=people.csv --set contacts_file=contacts.csv --steps 0 --json";
    assert_near(folder.json(from_files)["final"]["outbreak.susceptible"].as_f64().unwrap(), 232.0, 0.0);
    Ok(())
}
