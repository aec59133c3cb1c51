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
    for name in ["people.csv", "contacts.csv", "absences.csv"] {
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
    let summary = folder.rows("closure.summary.csv");
    let sizes = summary.iter().filter(|row| row["variable"] == "outbreak.recovered" && row["reducer"] == "final");
    let sizes: Vec<f64> = sizes.map(|row| row["mean"].parse().unwrap()).collect();
    let [open, early, late] = [3, 4, 5].map(|row| sizes[row]);
    assert!(early < late && late < open && early < sizes[1], "{sizes:?}");
    assert_near(open, sizes[0], 0.0);
    Ok(())
}
