//! The models, for the command line and for Python.

mod model;
#[cfg(test)]
mod tests;

/// The models under their names.
pub fn cli() -> siren::cli::Cli {
    let cli = siren::cli::Cli::new(env!("CARGO_PKG_NAME")).version(env!("CARGO_PKG_VERSION"));
    cli.model("pasture", model::problem())
}

siren::python!(my_model, cli());
