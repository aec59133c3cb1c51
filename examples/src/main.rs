//! Runs the gallery from the command line.

use siren::cli::Cli;

fn main() -> std::process::ExitCode {
    let models = siren_gallery::models().into_iter();
    models.fold(Cli::new("siren-gallery"), |cli, (name, problem)| cli.model(name, problem)).main()
}
