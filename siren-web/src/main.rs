//! Builds a Siren program for the browser, as three static files, and serves them.

mod build;
mod serve;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Arg, ArgAction, Command, value_parser};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The files of a page, with their media types.
const FILES: [(&str, &str); 3] = [
    ("index.html", "text/html; charset=utf-8"),
    ("model.js", "text/javascript"),
    ("model_bg.wasm", "application/wasm"),
];

/// The folder of the page that has a picture for each model.
const PICTURES: &str = "pictures";

/// Moves the program's own options in front of cargo's, since all that follows one of those goes to cargo.
fn own_first(command: &Command, mut arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let (mut own, mut cargo) = (Vec::from_iter(arguments.next()), Vec::new());
    while let Some(argument) = arguments.next() {
        let text = argument.to_string_lossy().into_owned();
        let name = text.strip_prefix("--").and_then(|rest| rest.split('=').next());
        match command.get_arguments().find(|option| name.is_some() && option.get_long() == name) {
            Some(option) if option.get_action().takes_values() && !text.contains('=') => {
                own.extend([argument].into_iter().chain(arguments.next()));
            }
            Some(_) => own.push(argument),
            None => cargo.push(argument),
        }
    }
    [own, cargo].concat()
}

fn main() -> ExitCode {
    let flag = |name: &'static str, help: &'static str| Arg::new(name).long(name).help(help).action(ArgAction::SetTrue);
    let option = |name: &'static str, value: &'static str, help: &'static str| {
        Arg::new(name).long(name).value_name(value).help(help)
    };
    let command =
        Command::new("siren-web").about("Builds the Siren program in this folder as a web page, and serves it").args([
            option("out", "FOLDER", "Where the page goes")
                .default_value("target/web")
                .value_parser(value_parser!(PathBuf)),
            option("port", "PORT", "Where to serve it; 0 takes any free port")
                .default_value("8080")
                .value_parser(value_parser!(u16)),
            option("pictures", "FOLDER", "Where to find each model's NAME.png, for the menu")
                .value_parser(value_parser!(PathBuf)),
            flag("no-serve", "Only build it"),
            flag("dev", "Build without --release, which is quicker, and runs slower"),
            Arg::new("cargo")
                .value_name("CARGO OPTIONS")
                .help("Passed to `cargo build`")
                .num_args(1..)
                .allow_hyphen_values(true),
        ]);
    let arguments = own_first(&command, std::env::args_os());
    let options = command.get_matches_from(arguments);
    let (Some(out), Some(&port)) = (options.get_one::<PathBuf>("out"), options.get_one::<u16>("port")) else {
        unreachable!("both have defaults")
    };
    let cargo = options.get_many::<String>("cargo").into_iter().flatten();
    let outcome =
        build::compile(cargo, options.get_flag("dev")).and_then(|module| build::bind(&module, out)).and_then(|()| {
            options.get_one::<PathBuf>("pictures").map_or(Ok(()), |pictures| build::copy_pictures(pictures, out))?;
            println!("The page is in `{}`, ready to publish.", out.display());
            if options.get_flag("no-serve") { Ok(()) } else { serve::serve(out, port) }
        });
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}
