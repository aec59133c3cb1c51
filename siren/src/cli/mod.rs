//! A command line for your models: `list`, `describe`, `run`, `sweep`, `merge`, `fit` and `sensitivity`.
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

#[cfg(any(test, all(web, feature = "visualization")))]
mod address;
mod arguments;
pub(crate) mod describe;
mod inference;
mod package;
mod run;
mod studies;

use std::ffi::OsString;
use std::io::{Write, stderr, stdout};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::sync::Arc;

use clap::ArgMatches;

use self::arguments::is_set;
use crate::base::board::LogType;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text::printable;
use crate::data::files::cannot_send;
use crate::run::{Problem, Run};
use crate::study::Study;
use crate::study::config::Options;
use crate::study::config::syntax::write_intervention;
use crate::view::Menu;

/// A program that lists, describes and runs some models. With no arguments it runs the first model, and its viewer
/// offers the others.
///
/// ```no_run
/// # use siren::prelude::*;
/// # #[component]
/// # struct Walk { #[state] x: f64 }
/// # impl Model for Walk {
/// #     fn step(&mut self, ctx: &mut Context) -> Result { self.x += ctx.rng().normal(0.0, 1.0); Ok(()) }
/// # }
/// fn main() -> std::process::ExitCode {
///     siren::cli::Cli::new("my-models")
///         .version("1.2.0")
///         .model("walk", Walk::default())
///         .model("far-walk", Walk { x: 100.0, ..Walk::default() })
///         .main()
/// }
/// ```
#[derive(Debug)]
#[must_use]
pub struct Cli {
    name: &'static str,
    pub(crate) version: &'static str,
    pub(crate) models: Vec<(String, Problem)>,
    left_out: Vec<LeftOut>,
}

/// A model that was not compiled in, for want of a cargo feature.
#[derive(Debug)]
struct LeftOut {
    name: String,
    description: String,
    feature: String,
}

impl Cli {
    /// A program with no models yet. Its help calls it `name`.
    ///
    /// See [`Cli`] for an example.
    pub fn new(name: &'static str) -> Self {
        Self { name, version: "unknown", models: Vec::new(), left_out: Vec::new() }
    }

    /// Sets the version that goes in the record beside results, such as `env!("CARGO_PKG_VERSION")`.
    ///
    /// See [`Cli`] for an example.
    pub fn version(self, version: &'static str) -> Self {
        Self { version, ..self }
    }

    /// Adds a problem or a lone component, which commands then call `name`.
    ///
    /// See [`Cli`] for an example.
    pub fn model(mut self, name: impl Into<String>, model: impl Into<Problem>) -> Self {
        self.models.push((name.into(), model.into()));
        self
    }

    /// Names a model that this build lacks, since it needs a cargo `feature` that is off.
    ///
    /// `list` shows it with that feature, and asking for it gives an error that says how to build it.
    ///
    /// ```
    /// let cli = siren::cli::Cli::new("my-models").model_needing("stiff", "kinetics", "Fast and slow reactions.");
    /// ```
    pub fn model_needing(mut self, feature: &str, name: &str, description: &str) -> Self {
        self.left_out.push(LeftOut { name: name.into(), description: description.into(), feature: feature.into() });
        self
    }

    /// Does what the process's arguments say. The status is 0, or 2 for bad usage, or 1 for a failed run.
    ///
    /// In a browser, the page's address has the arguments, as in `?model=decay&until=10`.
    ///
    /// See [`Cli`] for an example.
    pub fn main(&self) -> ExitCode {
        crate::study::signals::own_main();
        print_panics_as_text();
        let outcome = match (std::env::args_os().len(), &self.models[..]) {
            #[cfg(all(web, feature = "visualization"))]
            (..=1, [(first, _), ..]) => self.read_address(first).map_or(Ok(()), |given| self.obey(given, None)),
            #[cfg(not(all(web, feature = "visualization")))]
            (..=1, [_, ..]) => self.browse(),
            _ => self.obey(std::env::args_os().skip(1), None),
        };
        // A reader such as `head` has had all that it wanted.
        let Some(error) = outcome.err().filter(|error| error.kind() != ErrorKind::BrokenPipe) else {
            return ExitCode::SUCCESS;
        };
        let _ = writeln!(stderr(), "error: {}", printable(&error.to_string()));
        #[cfg(all(web, feature = "visualization"))]
        crate::view::window::document::report(&format!(
            "error: {error}\n\nAdd ?help to the address to see what it takes."
        ));
        ExitCode::from(if error.is_usage() { 2 } else { 1 })
    }

    fn obey(&self, arguments: impl IntoIterator<Item: Into<OsString>>, menu: Option<Arc<Menu>>) -> Result {
        let program = std::env::args_os().next().unwrap_or(self.name.into());
        let arguments = [program].into_iter().chain(arguments.into_iter().map(Into::into));
        match arguments::command(self.name).version(self.version).try_get_matches_from(arguments) {
            // The panic has printed its own message.
            Ok(matches) => catch_unwind(AssertUnwindSafe(|| self.dispatch(&matches, menu)))
                .unwrap_or_else(|_| Err(Error::new("the model panicked"))),
            Err(help) if !help.use_stderr() => print(help.to_string().trim_end()),
            Err(error) => Err(Error::usage(error.to_string().trim_start_matches("error: ").trim_end())),
        }
    }

    /// Runs the first model, and then each that the user chooses from the viewer's menu.
    #[cfg(not(all(web, feature = "visualization")))]
    fn browse(&self) -> Result {
        let mut next = Some(0);
        while let Some(current) = next {
            let summary = |problem: &Problem| problem.description().lines().take(1).collect();
            let models = self.models.iter().map(|(name, problem)| (name.clone(), summary(problem))).collect();
            let menu = Arc::new(Menu { models, current, chosen: Default::default() });
            let outcome = self.obey(["run", "--", &self.models[current].0], Some(Arc::clone(&menu)));
            next = menu.chosen.get().copied();
            // A viewer has already shown the failure of a run that the user left for another.
            outcome.or_else(|error| next.map(drop).ok_or(error))?;
        }
        Ok(())
    }

    /// Offers the models in the page's menu. Returns the arguments in its address, unless it shows a message instead.
    #[cfg(all(web, feature = "visualization"))]
    fn read_address(&self, first: &str) -> Option<Vec<String>> {
        use crate::view::window::document::{offer, query, report};
        let query = query();
        let name = address::model(&query, first);
        offer(name, self.models.iter().map(|(name, problem)| (name.as_str(), problem.description())));
        let problem = self.find(name);
        match address::read(&query, first, |name| problem.as_ref().is_ok_and(|it| it.settable(name).is_ok())) {
            Ok(address::Address::Run(arguments)) => return Some(arguments),
            Ok(address::Address::Help) => report(&address::help()),
            Err(error) => report(&format!("error: {error}")),
        }
        None
    }

    pub(crate) fn find(&self, name: &str) -> Result<Problem> {
        if let Some((_, problem)) = self.models.iter().find(|(known, _)| known == name) {
            return Ok(problem.clone());
        } else if is_sbml(name) {
            #[cfg(feature = "sbml")]
            return Problem::of_sbml(name);
            #[cfg(not(feature = "sbml"))]
            return Err(Error::usage(format!("`{name}` needs Siren's `sbml` feature")));
        } else if let Some(LeftOut { feature, .. }) = self.left_out.iter().find(|model| model.name == name) {
            return Err(Error::usage(format!(
                "`{name}` needs the `{feature}` feature; build with `--features {feature}`"
            )));
        }
        let names = self.models.iter().map(|(name, _)| name).chain(self.left_out.iter().map(|model| &model.name));
        Err(Error::unknown("there is no model", name, names.map(String::as_str)))
    }

    fn dispatch(&self, matches: &ArgMatches, menu: Option<Arc<Menu>>) -> Result {
        let Some((command, flags)) = matches.subcommand() else { return Ok(()) };
        if command == "list" {
            return print(&describe::list(&self.models, &self.left_out, flags.get_flag("json")));
        } else if command == "merge" {
            return studies::merge(flags);
        }
        let name = flags.get_one::<String>("model").map_or("", String::as_str);
        let problem = &self.find(name)?;
        let study = || Study::new(problem, Run::default()).named(name, self.version);
        match command {
            "run" => {
                let (study, given, pool) = configure(command, &study(), flags, true)?;
                run::run(name, study, &given, flags, &pool, menu)
            }
            "sweep" | "fit" | "sensitivity" | "infer" | "filter" | "forecast" => {
                carry_out(command, name, study(), flags)
            }
            _ if flags.get_flag("json") => print(&describe::json(name, problem).to_string()),
            _ if flags.get_flag("mermaid") => print(problem.to_mermaid().trim_end()),
            _ if flags.get_flag("dot") => print(problem.to_dot().trim_end()),
            _ if flags.get_flag("wgsl") => print(describe::wgsl(problem)?.trim_end()),
            _ => print(&describe::text(name, problem)),
        }
    }
}

/// On a cluster, the first rank reports a failure and sets the job's status, and the others end quietly.
#[cfg(feature = "mpi")]
fn carry_out(command: &str, model: &str, study: Study, flags: &ArgMatches) -> Result {
    if !is_set(flags, "mpi") {
        return configured(command, model, study, flags, true);
    }
    let cluster = crate::study::Cluster::join()?;
    let outcome =
        crate::base::error::guarded(|| configured(command, model, study.on(&cluster), flags, cluster.is_leader()));
    // If another rank has failed alone, this call brings its error to the leader.
    let heard = cluster.fail_on_all_ranks(outcome.clone());
    if cluster.is_leader() { outcome.and(heard) } else { Ok(()) }
}

#[cfg(not(feature = "mpi"))]
fn carry_out(command: &str, model: &str, study: Study, flags: &ArgMatches) -> Result {
    if is_set(flags, "mpi") {
        return Err(Error::usage("--mpi needs Siren's `mpi` feature"));
    }
    configured(command, model, study, flags, true)
}

fn configured(command: &str, model: &str, study: Study, flags: &ArgMatches, prints: bool) -> Result {
    let (study, given, pool) = configure(command, &study, flags, prints)?;
    pool.install(|| studies::carry_out(command, model, study, &given, flags, prints))
}

/// Applies a command's options to a study, and warns of those that will have no effect if `prints` is true.
fn configure(command: &str, study: &Study, flags: &ArgMatches, prints: bool) -> Result<(Study, Options, Pool)> {
    let prepare = || {
        let given = study.problem.options(&arguments::entries(command, flags)?)?;
        Ok((study.clone().with_options(&given)?, given, Pool::new(flags)?))
    };
    let (study, given, pool) = study.fail_on_all_ranks(prepare())?;
    if prints {
        let flagged = given.assignments.iter().filter(|it| it.entry.origin.is_flag());
        flagged.for_each(|it| warn_if_overwritten(&study.problem, &it.name));
    }
    if prints && !["fit", "infer", "filter"].contains(&command) {
        warn_of_untimely_plans(&study)?;
    }
    Ok((study, given, pool))
}

fn is_sbml(name: &str) -> bool {
    let ending = std::path::Path::new(name).extension();
    ending.is_some_and(|ending| ending.eq_ignore_ascii_case("xml") || ending.eq_ignore_ascii_case("sbml"))
}

/// Warns that a setting is idle, if a connector writes over it.
pub(crate) fn warn_if_overwritten(problem: &Problem, name: &str) {
    if let Some(connector) = problem.overwriter(name) {
        crate::log!(LogType::Warning, "`{name}` keeps that value only until `{connector}` writes it");
    }
}

pub(crate) fn warn_of_untimely_plans(study: &Study) -> Result {
    for (plan, fate) in study.problem.untimely(&study.run)? {
        crate::log!(LogType::Warning, "`{}` {fate}", write_intervention(plan));
    }
    Ok(())
}

/// The threads that `--threads` asks for. A browser has only its own.
struct Pool(Option<rayon::ThreadPool>);

impl Pool {
    fn new(flags: &ArgMatches) -> Result<Self> {
        let threads = flags.get_one::<u64>("threads").map_or(0, |&threads| threads as usize);
        let pool = cfg!(not(web)).then(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build());
        pool.transpose().map(Self).map_err(|error| Error::new(format!("cannot start the threads: {error}")))
    }

    fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        if let Some(pool) = &self.0 { pool.install(work) } else { work() }
    }
}

fn announce(seed: u64) {
    crate::log!(LogType::Info, "the seed is {seed}; pass --seed {seed} to repeat this run");
}

/// Prints a line, with control characters escaped as `\u00XX`. JSON leaves a few of them unescaped, and Rust's `\u{..}`
/// would not be valid JSON.
fn print(text: &str) -> Result {
    let safe =
        text.chars().map(|c| if c.is_control() && c != '\n' { format!("\\u{:04x}", u32::from(c)) } else { c.into() });
    writeln!(stdout(), "{}", safe.collect::<String>()).map_err(|error| cannot_send("standard output".as_ref(), error))
}

/// Installs a panic hook that escapes any control characters in the message, since a terminal would obey them.
fn print_panics_as_text() {
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let message = panic.to_string();
        match printable(&message) {
            shown if shown == message => usual(panic),
            shown => drop(writeln!(stderr(), "{shown}")),
        }
    }));
}
