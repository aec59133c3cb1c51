//! How long a user's model takes to build, on two cores.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use crate::Outcome;

const MAIN: &str =
    "mod model;\nfn main() -> siren::Result {\n    siren::simulate!(model::problem(), 10, 1)?;\n    Ok(())\n}\n";

/// The seconds that a command takes.
fn cargo(project: &Path, arguments: &str) -> Outcome<f64> {
    let (mut command, started) = (Command::new("cargo"), Instant::now());
    let output = command.args(arguments.split(' ')).current_dir(project).env_remove("CARGO_TARGET_DIR").output()?;
    if output.status.success() {
        Ok(started.elapsed().as_secs_f64())
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into())
    }
}

/// Builds a program afresh, and again after `edit` has replaced a text in its last file.
fn row(name: &str, defaults: bool, files: &[(&str, &str)], edit: [&str; 2]) -> Outcome {
    let (folder, siren) = (tempfile::tempdir()?, Path::new(env!("CARGO_MANIFEST_DIR")).join("../../siren"));
    let (project, package) = (folder.path(), "[package]\nname = 'small'\nedition = '2024'");
    let manifest = format!("{package}\n[dependencies]\nsiren = {{ path = {siren:?}, default-features = {defaults} }}");
    std::fs::create_dir(project.join("src"))?;
    std::fs::write(project.join("Cargo.toml"), manifest)?;
    files.iter().try_for_each(|(file, text)| std::fs::write(project.join(file), text))?;
    cargo(project, "fetch")?;
    let clean = cargo(project, "build --release -j2")?;
    let (file, text) = files[files.len() - 1];
    std::fs::write(project.join(file), text.replace(edit[0], edit[1]))?;
    println!("| {name} | {clean:.0} s | {:.1} s |", cargo(project, "build --release -j2")?);
    Ok(())
}

pub fn report() -> Outcome {
    let template = [("src/main.rs", MAIN), ("src/model.rs", include_str!("../../../examples/template/src/model.rs"))];
    let faster = ["rng.direction()", "2.0 * rng.direction()"];
    println!("| A release build | Clean | After an edit |\n|---|---|---|");
    row("the template", true, &template, faster)?;
    row("the template, with no features", false, &template, faster)?;
    row(
        "four kernels on a network",
        true,
        &[("src/main.rs", include_str!("../slow_to_build.rs"))],
        ["Health", "Stage"],
    )?;
    println!();
    Ok(())
}
