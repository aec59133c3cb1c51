//! Runs the gallery from the command line.

fn main() -> std::process::ExitCode {
    siren_gallery::cli().main()
}
