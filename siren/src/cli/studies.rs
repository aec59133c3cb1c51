//! `sweep`, `merge`, `fit` and `sensitivity`.

use std::path::PathBuf;

use clap::ArgMatches;
use serde_json::json;

use super::arguments::{is_set, output};
use super::inference::{by_name, rounded};
use super::{announce, print};
use crate::base::error::{Error, Result};
use crate::base::text::aligned;
use crate::data::files::{Output, to_json};
use crate::data::value::Value;
use crate::study::config::Options;
use crate::study::{Fit, RunCounts, Study, Sweep, choose_seed};

/// Does any command that is a study. `prints` says whether to print, and is false on all but one rank of
/// a cluster.
pub(super) fn carry_out(
    command: &str,
    model: &str,
    mut study: Study,
    given: &Options,
    flags: &ArgMatches,
    prints: bool,
) -> Result {
    if prints {
        crate::view::warn_if_unoptimized();
    }
    let out = output(flags, "out").map(|out| Output { resume: is_set(flags, "resume"), ..out });
    if study.run.seed.is_none() && study.problem.resumed.is_none() {
        let earlier = || {
            out.as_ref().filter(|out| out.resume).and_then(if command != "sweep" {
                Study::seed_of_fit
            } else {
                Study::seed_of_sweep
            })
        };
        let choose = || match command == "sweep" && given.sweep.is_shard() {
            true => Err(Error::usage("the shards of a sweep need the same seed, so give --seed")),
            _ => Ok(Some(choose_seed()).inspect(|&seed| announce(seed))),
        };
        study.run.seed = study.decide_on_leader(|| earlier().map_or_else(choose, |seed| Ok(Some(seed))))?;
    }
    let study = if is_set(flags, "no-monitor") { study } else { study.progress() };
    let say = |text: &str| if prints && !out.as_ref().is_some_and(Output::is_stream) { print(text) } else { Ok(()) };
    let is_shown = !["no-monitor", "mpi", "json"].into_iter().any(|flag| is_set(flags, flag));
    let title = (is_shown && !out.as_ref().is_some_and(Output::is_stream)).then(|| format!("{command} {model}"));
    match (command, out.clone()) {
        ("sweep", Some(out)) if !is_set(flags, "dry-run") => {
            let sweep = with_figure(given.sweep.clone(), output(flags, "plot"))?;
            report(&follow(title, &study, |study| study.write_sweep(&sweep, out.clone()))?, &out, say)
        }
        ("sweep", _) => say(&study.plan(&given.sweep)?),
        ("fit", out) => {
            let fit = Fit::given(given.fit.clone())?;
            let fitted =
                follow(title, &study, |study| out.map_or_else(|| study.fit(&fit), |out| study.write_fit(&fit, out)))?;
            let (loss, evaluations) = (fitted.loss, fitted.history.len());
            if is_set(flags, "json") {
                let best: serde_json::Value = fitted.best.iter().map(|(name, value)| (name, to_json(value))).collect();
                let intervals = by_name(&fitted.intervals);
                let all = json!({ "seed": study.seed(), "evaluations": evaluations, "loss": loss, "best": best, "intervals": intervals });
                return say(&all.to_string());
            }
            let row = |((name, value), row): (&(String, Value), Vec<Value>)| {
                let interval = format!("95% from {} to {}", rounded(&row[2]), rounded(&row[3]));
                [name.clone(), value.to_string(), if row[2] == Value::Missing { String::new() } else { interval }]
            };
            let rows: Vec<_> = fitted.best.iter().zip(fitted.intervals.rows()).map(row).collect();
            say(&format!(
                "the best of {evaluations} evaluations has a loss of {}\n{}",
                Value::Float(loss),
                aligned("  ", &rows).join("\n")
            ))
        }
        ("infer" | "filter" | "forecast", out) => {
            let (text, outcome) =
                follow(title, &study, |study| super::inference::carry_out(command, study, given, flags, out))?;
            say(&text).and(outcome)
        }
        (_, out) => {
            let analysis = &given.sensitivity;
            let table = follow(title, &study, |study| {
                out.map_or_else(|| study.sensitivity(analysis), |out| study.write_sensitivity(analysis, out))
            })?;
            let index = |cells: &[Value]| {
                cells[0]
                    .as_f64()
                    .zip(cells[1].as_f64())
                    .map_or_else(|| "     -".to_owned(), |(it, error)| format!("{it:6.3} ± {error:.3}"))
            };
            let rows = table.rows().map(|row| {
                [row[0].to_string(), row[1].to_string(), row[2].to_string(), index(&row[3..]), index(&row[5..])]
            });
            let header = ["variable", "reducer", "parameter", " first", " total"].map(String::from);
            say(&aligned("", &std::iter::once(header).chain(rows).collect::<Vec<_>>()).join("\n"))
        }
    }
}

/// Does `work`, and shows its progress in the monitor if `title` is given.
#[cfg_attr(not(monitor), expect(unused_variables))]
fn follow<T>(title: Option<String>, study: &Study, work: impl FnOnce(&Study) -> Result<T>) -> Result<T> {
    #[cfg(monitor)]
    if let Some(title) = title {
        return crate::view::monitor::follow(&title, |follower| {
            let mut study = study.clone();
            study.follower = follower;
            work(&study)
        });
    }
    work(study)
}

fn with_figure(sweep: Sweep, figure: Option<Output>) -> Result<Sweep> {
    match figure {
        None => Ok(sweep),
        #[cfg(feature = "pictures")]
        Some(figure) => Ok(sweep.plot(figure)),
        #[cfg(not(feature = "pictures"))]
        Some(_) => Err(Error::usage("--plot needs Siren's `pictures` feature")),
    }
}

pub(super) fn merge(flags: &ArgMatches) -> Result {
    let (shards, Some(out)) = (flags.get_many::<PathBuf>("shards").into_iter().flatten(), output(flags, "out")) else {
        return Ok(());
    };
    let tally = if is_set(flags, "partial") {
        Sweep::merge_partial(shards, out.clone())
    } else {
        Sweep::merge(shards, out.clone())
    }?;
    report(&RunCounts { reused: 0, ..tally }, &out, |text| if out.is_stream() { Ok(()) } else { print(text) })
}

fn report(tally: &RunCounts, out: &Output, say: impl Fn(&str) -> Result) -> Result {
    let RunCounts { done, failed, timed_out, reused, .. } = tally;
    let (runs, earlier) = (
        done + failed + timed_out,
        if *reused > 0 { format!(", {reused} of them from before") } else { String::new() },
    );
    say(&format!("`{}` has {runs} run{}{earlier}", out.path.display(), if runs == 1 { "" } else { "s" }))?;
    tally.check()
}
