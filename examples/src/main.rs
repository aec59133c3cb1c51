//! Runs the gallery from the command line.

use siren::cli::Cli;

fn main() -> std::process::ExitCode {
    let models = siren_gallery::models().into_iter();
    let cli = Cli::new("siren-gallery").version(env!("CARGO_PKG_VERSION"));
    let cli = models.fold(cli, |cli, (name, problem)| cli.model(name, problem));
    let left_out = siren_gallery::LEFT_OUT.iter();
    left_out.fold(cli, |cli, &(name, description, feature)| cli.model_needing(feature, name, description)).main()
}
