//! A command line for your models: `list`, `describe` and `run`.
//!
//! ```no_run
//! # use siren::prelude::*;
//! # #[component(ode)]
//! # struct Decay { #[state(init = 1.0)] x: f64 }
//! # impl Ode for Decay { fn rates(&self, _: f64, rate: &mut DecayState) { rate.x = -self.x; } }
//! fn main() -> std::process::ExitCode {
//!     siren::cli::Cli::new("my-models").model("decay", Decay::default()).main()
//! }
//! ```

mod arguments;
mod describe;
mod run;

use std::io::{Write, stderr, stdout};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use clap::ArgMatches;

use crate::coupling::Problem;
use crate::error::{Error, Result};
use crate::text::printable;

/// A program that lists, describes and runs some models. With no arguments it runs the first.
#[derive(Debug)]
pub struct Cli {
    name: &'static str,
    models: Vec<(String, Problem)>,
}

impl Cli {
    /// A program with no models yet. Its help calls it `name`.
    pub fn new(name: &'static str) -> Self {
        Self { name, models: Vec::new() }
    }

    /// Adds a problem or a lone component.
    pub fn model(mut self, name: impl Into<String>, model: impl Into<Problem>) -> Self {
        self.models.push((name.into(), model.into()));
        self
    }

    /// Does what the process's arguments say. The status is 0, or 2 for bad usage, or 1 for a failed run.
    pub fn main(&self) -> ExitCode {
        #[cfg(feature = "monitor")]
        crate::view::monitor::catch_signals();
        let mut arguments: Vec<_> = std::env::args_os().collect();
        if let ([_], [(first, _), ..]) = (&arguments[..], &self.models[..]) {
            arguments.extend(["run".into(), first.into()]);
        }
        let outcome = match arguments::command(self.name).try_get_matches_from(arguments) {
            // The panic has printed its own message.
            Ok(matches) => catch_unwind(AssertUnwindSafe(|| self.dispatch(&matches)))
                .unwrap_or_else(|_| Err(Error::new("the model panicked"))),
            Err(help) if !help.use_stderr() => print(help.to_string().trim_end()),
            Err(error) => Err(Error::usage(error.to_string().trim_start_matches("error: ").trim_end())),
        };
        let Err(error) = outcome else { return ExitCode::SUCCESS };
        let _ = writeln!(stderr(), "error: {}", printable(&error.to_string()));
        ExitCode::from(if error.is_usage() { 2 } else { 1 })
    }

    fn dispatch(&self, matches: &ArgMatches) -> Result {
        let Some((command, options)) = matches.subcommand() else { return Ok(()) };
        if command == "list" {
            return print(&describe::list(&self.models, options.get_flag("json")));
        }
        let name = options.get_one::<String>("model").map_or("", String::as_str);
        let unknown = || Error::unknown("there is no model", name, self.models.iter().map(|(name, _)| name.as_str()));
        let (_, problem) = self.models.iter().find(|(known, _)| known == name).ok_or_else(unknown)?;
        match command {
            "run" => run::run(name, problem.clone(), options),
            _ if options.get_flag("json") => print(&describe::json(name, problem).to_string()),
            _ if options.get_flag("mermaid") => print(problem.to_mermaid().trim_end()),
            _ if options.get_flag("dot") => print(problem.to_dot().trim_end()),
            _ => print(&describe::text(name, problem)),
        }
    }
}

/// Prints a line. JSON has escaped all but a few control characters, and `\u{..}` is not JSON.
fn print(text: &str) -> Result {
    let safe =
        text.chars().map(|c| if c.is_control() && c != '\n' { format!("\\u{:04x}", u32::from(c)) } else { c.into() });
    writeln!(stdout(), "{}", safe.collect::<String>())
        .map_err(|error| Error::new(format!("cannot write the output: {error}")))
}
