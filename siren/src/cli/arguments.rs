//! The commands and their options. Most are read together with those of a `--config` file, into one `Options`.

use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgGroup, ArgMatches, Command, value_parser};

use crate::base::error::{Error, Result};
use crate::data::files::Output;
use crate::data::value::Value;
use crate::study::config::syntax::assignment;
use crate::study::config::{Entries, Entry, Origin};

fn flag(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).help(help).action(ArgAction::SetTrue)
}

fn option(name: &'static str, value: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).value_name(value).help(help).allow_negative_numbers(true)
}

fn repeated(name: &'static str, value: &'static str, help: &'static str) -> Arg {
    option(name, value, help).action(ArgAction::Append)
}

fn file(name: &'static str, help: &'static str) -> Arg {
    option(name, "FILE", help).value_parser(value_parser!(PathBuf))
}

/// An option of `--picture` that may name a unit.
fn unit(name: &'static str, help: &'static str) -> Arg {
    option(name, "UNIT", help).num_args(0..=1).require_equals(true).default_missing_value("").requires("picture")
}

fn model() -> Arg {
    Arg::new("model").value_name("MODEL").required(true).help("The model's name, from `list`, or an SBML file")
}

fn force() -> Arg {
    flag("force", "Overwrite files that exist")
}

/// A command that runs a model.
fn running(name: &'static str, about: &'static str, own: impl IntoIterator<Item = Arg>) -> Command {
    let shared = [
        repeated("set", "NAME=VALUE", "Set a parameter, starting value or solver setting"),
        file("config", "Take settings and options from TOML, such as an earlier run's record")
            .action(ArgAction::Append),
        repeated("change", "NAME=VALUE@T", "Change a live parameter or a state at this time"),
        repeated("act", "NAME@T", "Take an action at this time"),
        option("steps", "N", "Run for this many syncs").conflicts_with("until"),
        option("until", "T", "Run to this time"),
        repeated("stop", "CONDITION", "End a run early, as in 'infected<1'"),
        option("time-limit", "SECONDS", "Give up on a run that takes longer"),
        option("seed", "S", "The seed; without it, one is chosen and printed"),
        option("reps", "R", "How many replicates to run"),
        option("rep", "K", "The number of the first replicate [default: 0]"),
        option("threads", "K", "How many threads to use; results do not depend on it")
            .value_parser(value_parser!(u64).range(1..=1024)),
        option("stepper", "NAME", "How to carry out a sync: minimum, strang or parallel"),
        option("backend", "NAME", "Where kernels run: cpu or gpu [default: cpu]"),
        force(),
    ];
    let shared = shared.map(|arg| arg.help_heading("Each run"));
    Command::new(name).about(about).args_override_self(true).arg(model()).args(own).args(shared)
}

/// A command that runs a model many times.
fn studying(name: &'static str, about: &'static str, own: impl IntoIterator<Item = Arg>) -> Command {
    let shared = [
        option("from", "FILE", "Start every run from this checkpoint"),
        flag("mpi", "Share the runs among the ranks of an MPI job"),
        flag("no-monitor", "Show no progress"),
    ];
    running(name, about, own.into_iter().chain(shared))
}

pub(super) fn command(name: &'static str) -> Command {
    let list = Command::new("list").about("List the models").arg(flag("json", "Print JSON"));
    let describe = Command::new("describe")
        .about("Show a model's components, variables and wiring")
        .args([
            model(),
            flag("json", "Print JSON"),
            flag("mermaid", "Print the wiring for Mermaid"),
            flag("dot", "Print the wiring for Graphviz"),
            flag("wgsl", "Take a step on the GPU, and print the shader of each kernel"),
        ])
        .group(ArgGroup::new("format").args(["json", "mermaid", "dot", "wgsl"]));
    let run = [
        file("out", "Write the saved rows as CSV, or as Parquet if FILE ends in .parquet"),
        repeated("save", "VAR", "Save only the variables, populations and records named"),
        option("saveat", "DT", "Save at this interval, and not at every sync"),
        file("checkpoint", "Keep the whole state here: at intervals, on a signal, and at the end"),
        option("checkpoint-every", "SECONDS", "The interval between checkpoints [default: 300]").requires("checkpoint"),
        option("resume", "FILE", "Go on from this checkpoint; --steps then counts from there"),
        file("plot", "Chart the run as SVG or PNG, with bands across replicates"),
        flag("plot-log", "Give those charts a logarithmic scale").requires("plot"),
        file("picture", "Draw the world: its end as PNG, or its course as GIF"),
        option("picture-size", "PIXELS", "The longer side of that picture [default: 640]")
            .value_parser(value_parser!(u32))
            .requires("picture"),
        option("frames", "N", "The most frames in a GIF [default: 100]")
            .value_parser(value_parser!(u32).range(2..=10_000))
            .requires("picture"),
        option("view", "VIEW", "See a 3D picture along x, y or z, or from RIGHT,UP in degrees [default: 30,20]")
            .allow_hyphen_values(true)
            .requires("picture"),
        option("slice", "AXIS=AT", "Cut a 3D picture open, as in z=0, or z for the middle").requires("picture"),
        unit("scale-bar", "Give the picture a scale bar, as in --scale-bar=µm"),
        unit("timestamp", "Write the time on the picture, as in --timestamp=min"),
        flag("paused", "Open the monitor or the window paused"),
        flag("no-monitor", "Run without the monitor or the window"),
        flag("json", "Run without the monitor, and print a line of JSON for each replicate"),
    ];
    let measured = || {
        [
            repeated("save", "VAR", "Measure only the variables named; a sweep also keeps any records named"),
            option("reduce", "LIST", "What to take from each: any of final, peak, peak_time and mean [default: final]"),
        ]
    };
    let scenario = || {
        repeated(
            "scenario",
            "NAME:ITEMS",
            "Add a scenario of NAME=VALUE, NAME=VALUE@T and ACTION@T, with ; between them",
        )
    };
    let quantiles = || option("quantiles", "LIST", "The quantiles of the bands [default: 0.05,0.5,0.95]");
    let sweep = [
        repeated("vary", "NAME=VALUES", "Vary over A,B,C or START:STOP:STEP, or with --latin over LOW..HIGH[:log]"),
        option("latin", "N", "Take N points of a Latin hypercube over the intervals"),
        option("design", "FILE", "Take a set of values from each row of a CSV file"),
        flag("common-noise", "Give every row of a design or a hypercube the same random numbers"),
        scenario(),
        file("out", "Write a row for each run here, and summaries beside it").required_unless_present("dry-run"),
        option("saveat", "DT", "Also keep each run's course at this interval, with bands across replicates"),
        quantiles(),
        option("baseline", "NAME", "Compare each run with the same replicate of this scenario, or of NAME=VALUE"),
        file("plot", "Draw the results as SVG or PNG"),
        flag("dry-run", "Check everything and print the plan, but run nothing"),
        flag("resume", "Do only the runs that --out lacks").conflicts_with("force"),
        option("shard", "I/N", "Do one share of the runs, for `merge` to join"),
    ];
    let interval = || repeated("vary", "NAME[=LOW..HIGH[:log]]", "What to vary [default: all with a declared range]");
    let data = || {
        [
            option("data", "FILE", "The observations: a column of times or dates, and one for each variable"),
            repeated("match", "COLUMN=VAR", "Compare a column with a variable of another name"),
            option("time-column", "COLUMN", "The column of times, if the data has several"),
            option("stratum-column", "COLUMN", "The column that says which stratum a row is of"),
            option("origin", "DATE", "The date that is time 0 [default: the earliest]"),
            option("particles", "N", "How many copies of a random model the filter runs [default: by its noise]"),
        ]
    };
    let observed = || {
        let help = "poisson, negative_binomial, binomial, normal or lognormal, as in `cases=poisson(reporting=0.3)`";
        data().into_iter().chain([repeated("observe", "VAR=HOW", help)])
    };
    let infer = [
        repeated(
            "prior",
            "NAME=PRIOR",
            "LOW..HIGH[:log], normal(MEAN,SD), lognormal(MU,SIGMA), gamma(SHAPE,SCALE) or beta(A,B)",
        ),
        option("draws", "N", "How many draws to make [default: 2000, or 1000 with a filter]"),
        option("evaluations", "N", "Stop after about this many sets of parameters"),
        file("out", "Write the draws here, and their summary beside them"),
        file("plot", "Draw the fit, the marginals and the pairs as SVG or PNG"),
        flag("resume", "Go on with the inference that --out has").requires("out").conflicts_with("force"),
        flag("json", "Print the summary as JSON"),
    ];
    let reported = || repeated("save", "VAR", "Report only the variables named");
    let filter =
        [reported(), file("out", "Write the filtered states here"), flag("json", "Print the log-likelihood as JSON")];
    let forecast = [
        option("draws", "FILE", "The draws from `infer`; its data and settings are taken from the record beside them"),
        scenario(),
        reported(),
        option("saveat", "DT", "The interval between rows [default: that of the data]"),
        quantiles(),
        file("out", "Write the bands here, and the differences and the paths beside them"),
        file("plot", "Draw the bands and the data as SVG or PNG"),
    ];
    let fit = [
        interval(),
        option("loss", "NAME", "squares, scaled or poisson [default: squares]"),
        option("search", "NAME", "random, genetic or bayesian [default: genetic]"),
        option("evaluations", "N", "How many sets of parameters to try"),
        option("batch", "N", "How many to try at once"),
        file("out", "Write the history here, and the best parameters beside it"),
        flag("resume", "Go on with the fit that --out has").requires("out").conflicts_with("force"),
        flag("json", "Print the best parameters as JSON"),
    ];
    let sensitivity = [
        interval(),
        option("samples", "N", "How many base samples [default: 1024]"),
        file("out", "Write the indices here"),
    ];
    let merge = Command::new("merge").about("Join the shards of a sweep").args([
        Arg::new("shards")
            .value_name("FILE")
            .required(true)
            .num_args(1..)
            .value_parser(value_parser!(PathBuf))
            .help("The --out of each shard"),
        file("out", "Write the whole sweep's tables here").required(true),
        flag("partial", "Take whatever runs have ended"),
        force(),
    ]);
    Command::new(name).about("Runs Siren models").subcommand_required(true).subcommands([
        list,
        describe,
        running("run", "Run a model, in the monitor if there is a terminal", run),
        studying(
            "sweep",
            "Run a model over many values, scenarios and replicates",
            sweep.into_iter().chain(measured()),
        ),
        merge,
        studying("fit", "Search for the parameters that fit some data", data().into_iter().chain(fit)),
        studying("infer", "Draw from the posterior of the parameters, given some data", observed().chain(infer)),
        studying(
            "filter",
            "Find the likelihood of some data, and the states that they imply",
            observed().chain(filter),
        ),
        studying(
            "forecast",
            "Run on from some data with the draws of a posterior",
            forecast.into_iter().chain(observed()),
        ),
        studying(
            "sensitivity",
            "Estimate how much each parameter matters, as Sobol indices",
            sensitivity.into_iter().chain(measured()),
        ),
    ])
}

/// Whether a flag is given, in a command that may not have it.
pub(super) fn is_set(flags: &ArgMatches, flag: &str) -> bool {
    matches!(flags.try_get_one(flag), Ok(Some(true)))
}

pub(super) fn output(flags: &ArgMatches, name: &str) -> Option<Output> {
    Some(Output { force: is_set(flags, "force"), ..Output::new(flags.get_one::<PathBuf>(name)?) })
}

/// The options in any `--config` files, and then those of the flags.
pub(super) fn entries(command: &str, flags: &ArgMatches) -> Result<Entries> {
    let mut entries = Entries::default();
    for path in flags.get_many::<PathBuf>("config").into_iter().flatten() {
        entries.0.extend(Entries::read(path)?.0);
    }
    let not_of_a_study = ["model", "checkpoint-every", "view", "slice", "scale-bar", "timestamp"];
    for flag in flags.ids().map(|id| id.as_str()).filter(|flag| !not_of_a_study.contains(flag)) {
        for text in flags.try_get_many::<String>(flag).ok().flatten().into_iter().flatten() {
            let origin = Origin::Flag(flag.to_owned());
            let named = || {
                assignment(text)
                    .map(|(name, value)| (name, Value::from(value)))
                    .map_err(|error: Error| origin.blame(error))
            };
            let section = match (command, flag) {
                ("forecast", "draws" | "scenario" | "quantiles") => command,
                ("filter" | "forecast", _) => "infer",
                _ => command,
            };
            let (path, value) = match flag {
                "set" => named().map(|(name, value)| (vec!["set", name], value))?,
                "match" | "observe" => named().map(|(name, value)| (vec![section, flag, name], value))?,
                "vary" | "prior" => match named() {
                    Ok((name, value)) => (vec![section, flag, name], value),
                    Err(_) => (vec![section, flag, text.trim()], "".into()),
                },
                "scenario" => {
                    let (name, items) = text.split_once(':').unwrap_or((text, ""));
                    if name.contains(['=', '@']) {
                        return Err(Error::usage("--scenario: start it with a name, as in `closure:closure_day=20`"));
                    }
                    (vec![section, flag, name.trim()], Value::List(items.split(';').map(Value::from).collect()))
                }
                "save" => (vec![flag], vec![text.clone()].into()),
                "resume" => (vec!["from"], text.as_str().into()),
                "time-limit" => (vec!["time_limit"], text.as_str().into()),
                "time-column" => (vec![section, "time_column"], text.as_str().into()),
                "stratum-column" => (vec![section, "stratum_column"], text.as_str().into()),
                "change" | "act" | "steps" | "until" | "stop" | "seed" | "reps" | "rep" | "stepper" | "backend"
                | "saveat" | "from" => (vec![flag], text.as_str().into()),
                _ => (vec![section, flag], text.as_str().into()),
            };
            entries.0.push(Entry {
                path: path.into_iter().map(String::from).collect(),
                value,
                origin,
                from_start: false,
            });
        }
    }
    if is_set(flags, "common-noise") {
        let (path, origin) = (vec![command.to_owned(), "common_noise".to_owned()], Origin::Flag("common-noise".into()));
        entries.0.push(Entry { path, value: true.into(), origin, from_start: false });
    }
    if command == "forecast" { super::inference::with_record_of_draws(entries) } else { Ok(entries) }
}
