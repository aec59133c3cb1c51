//! The commands and their options.

use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgGroup, Command, value_parser};

fn flag(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).help(help).action(ArgAction::SetTrue)
}

fn option(name: &'static str, value: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).value_name(value).help(help).allow_negative_numbers(true)
}

fn finite(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).ok_or("it must be a finite number")
}

fn at_least_one(text: &str) -> Result<u64, &'static str> {
    text.parse().ok().filter(|&count| count > 0).ok_or("it must be a whole number, 1 or more")
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    // A `=` can also be part of an index, as in `x[0..=2]=..`.
    let (at, _) =
        text.match_indices('=').find(|&(at, _)| !text[..at].ends_with("..")).ok_or("write it as NAME=VALUE")?;
    Ok((text[..at].trim().to_owned(), text[at + 1..].to_owned()))
}

fn timed(text: &str) -> Result<(String, f64), &'static str> {
    let (what, time) = text.rsplit_once('@').ok_or("end it with @T, the time")?;
    Ok((what.trim().to_owned(), finite(time.trim()).map_err(|_| "the time after @ must be a finite number")?))
}

fn timed_assignment(text: &str) -> Result<((String, String), f64), &'static str> {
    timed(text).and_then(|(what, time)| Ok((assignment(&what)?, time)))
}

pub(super) fn command(name: &'static str) -> Command {
    let model = Arg::new("model").value_name("MODEL").required(true).help("The model's name, from `list`");
    let list = Command::new("list").about("List the models").arg(flag("json", "Print JSON"));
    let describe = Command::new("describe")
        .about("Show a model's components, variables and wiring")
        .args([
            model.clone(),
            flag("json", "Print JSON"),
            flag("mermaid", "Print the wiring for Mermaid"),
            flag("dot", "Print the wiring for Graphviz"),
        ])
        .group(ArgGroup::new("format").args(["json", "mermaid", "dot"]));
    let run = Command::new("run")
        .about("Run a model, in the monitor if there is a terminal")
        .args_override_self(true)
        .args([
            model,
            option("set", "NAME=VALUE", "Set a parameter, starting value or solver setting")
                .value_parser(assignment)
                .action(ArgAction::Append),
            option("change", "NAME=VALUE@T", "Change a live parameter or a state at this time")
                .value_parser(timed_assignment)
                .action(ArgAction::Append),
            option("act", "NAME@T", "Take an action at this time").value_parser(timed).action(ArgAction::Append),
            option("steps", "N", "Run for this many syncs").value_parser(value_parser!(u64)).conflicts_with("until"),
            option("until", "T", "Run to this time").value_parser(finite),
            option("seed", "S", "The seed; without it, one is chosen and printed").value_parser(value_parser!(u64)),
            option("reps", "R", "How many replicates to run").value_parser(at_least_one),
            option("threads", "K", "How many threads to use; results do not depend on it")
                .value_parser(value_parser!(u64).range(1..=1024)),
            option("stepper", "NAME", "How to carry out a sync").value_parser(["minimum", "strang", "parallel"]),
            option("save", "VAR", "Save only the variables named").action(ArgAction::Append),
            option("saveat", "DT", "Save at this interval, and not at every sync").value_parser(finite),
            option("out", "FILE", "Write the saved rows as CSV").value_parser(value_parser!(PathBuf)),
            flag("force", "Overwrite the file if it exists"),
            flag("no-monitor", "Run without the monitor"),
            flag("json", "Run without the monitor, and print a line of JSON for each replicate"),
        ]);
    Command::new(name).about("Runs Siren models").subcommand_required(true).subcommands([list, describe, run])
}
