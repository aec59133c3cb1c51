//! The command line.

fn main() -> std::process::ExitCode {
    my_model::cli().main()
}
