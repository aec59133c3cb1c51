//! `infer`, `filter` and `forecast`.

use std::path::Path;

use clap::ArgMatches;
use serde_json::json;

use super::arguments::{is_set, output};
use crate::base::error::{Error, Result};
use crate::base::text::aligned;
use crate::data::files::{Output, to_json};
use crate::data::value::{Table, Value};
use crate::study::config::{Entries, Options};
use crate::study::{Forecast, Inference, Posterior, Study};

/// A number with about four digits.
pub(super) fn rounded(value: &Value) -> String {
    match *value {
        Value::Float(number) if number.is_finite() => {
            Value::Float(format!("{number:.3e}").parse().unwrap_or(number)).to_string()
        }
        Value::Missing => "-".to_owned(),
        ref other => other.to_string(),
    }
}

/// The columns of a table that `keep` names, as aligned text.
pub(super) fn shown(table: &Table, rows: impl Iterator<Item = Vec<Value>>, keep: impl Fn(&str) -> bool) -> String {
    let kept = |cells: Vec<String>| Vec::from_iter(table.names().zip(cells).filter(|it| keep(it.0)).map(|it| it.1));
    let header = kept(table.names().map(String::from).collect());
    let rows = rows.map(|row| kept(row.iter().map(rounded).collect()));
    aligned("  ", &Vec::from_iter([header].into_iter().chain(rows))).join("\n")
}

/// An object with each row's other columns under its first.
pub(super) fn by_name(table: &Table) -> serde_json::Value {
    let others = |row: &[Value]| -> serde_json::Value {
        table.names().zip(row).skip(1).map(|(name, it)| (name, to_json(it))).collect()
    };
    table.rows().map(|row| (row[0].to_string(), others(&row))).collect()
}

/// The options of a forecast, after those of the inference that made its draws, if its record is beside them.
pub(super) fn with_record_of_draws(Entries(own): Entries) -> Result<Entries> {
    const INHERITED: [&str; 9] =
        ["model", "set", "infer", "change", "act", "start", "stepper", "from", "from_checksum"];
    let draws = own.iter().rfind(|entry| entry.path == ["forecast", "draws"]);
    let record = draws.map(|entry| Output::new(entry.value.to_string()).beside("run.toml"));
    let is_whole = own.iter().any(|entry| entry.path == ["siren"]);
    let mut all = record
        .as_deref()
        .filter(|path| !is_whole && Path::exists(path))
        .map(Entries::read)
        .transpose()?
        .unwrap_or_default();
    all.0.retain(|entry| INHERITED.contains(&entry.path[0].as_str()));
    all.0.extend(own);
    Ok(all)
}

#[cfg(feature = "pictures")]
fn plotting<T>(study: T, flags: &ArgMatches, plot: fn(T, Output) -> T) -> Result<T> {
    Ok(output(flags, "plot").into_iter().fold(study, plot))
}

#[cfg(not(feature = "pictures"))]
fn plotting<T>(study: T, flags: &ArgMatches) -> Result<T> {
    output(flags, "plot").map_or(Ok(study), |_| Err(Error::usage("--plot needs Siren's `pictures` feature")))
}

fn describe(posterior: &Posterior) -> String {
    let method = match (posterior.particles, posterior.tolerance) {
        (Some(particles), _) => format!("a filter of {particles} particles"),
        (_, Some(tolerance)) => format!("no likelihood, and a final tolerance of {}", rounded(&tolerance.into())),
        _ => "an exact likelihood".to_owned(),
    };
    let table = shown(&posterior.summary, posterior.summary.rows(), |name| {
        !["q0.025", "q0.25", "q0.75", "q0.975"].contains(&name)
    });
    format!("{} draws from {} evaluations, with {method}\n{table}", posterior.draws.len(), posterior.evaluations)
}

/// Does one of the commands, and returns what to print, with a failure that should follow it.
pub(super) fn carry_out(
    command: &str,
    study: &Study,
    given: &Options,
    flags: &ArgMatches,
    out: Option<Output>,
) -> Result<(String, Result)> {
    let (inference, is_json) = (given.inference.clone(), is_set(flags, "json"));
    match command {
        "infer" => {
            let inference = plotting::<Inference>(
                inference,
                flags,
                #[cfg(feature = "pictures")]
                Inference::plot,
            )?;
            let posterior =
                out.map_or_else(|| study.infer(&inference), |out| study.write_inference(&inference, out))?;
            let Posterior { evaluations, particles, tolerance, doubts, cautions, .. } = &posterior;
            let json = || {
                json!({
                    "seed": study.seed(), "draws": posterior.draws.len(), "evaluations": evaluations, "particles": particles,
                    "tolerance": tolerance, "converged": doubts.is_empty(), "doubts": doubts, "cautions": cautions,
                    "parameters": by_name(&posterior.summary),
                })
            };
            Ok((if is_json { json().to_string() } else { describe(&posterior) }, posterior.check()))
        }
        "filter" => {
            let filtered = out.map_or_else(|| study.filter(&inference), |out| study.write_filter(&inference, out))?;
            let (value, error, particles) = (filtered.log_likelihood, filtered.standard_error, filtered.particles);
            let json = json!({ "seed": study.seed(), "log_likelihood": value, "standard_error": error, "particles": particles });
            let text = format!(
                "the log-likelihood is {value:.3} ± {error:.3}, with {particles} particle{}",
                if particles == 1 { "" } else { "s" }
            );
            Ok((if is_json { json.to_string() } else { text }, Ok(())))
        }
        _ => {
            let forecast = plotting::<Forecast>(
                given.forecast.clone().given(inference),
                flags,
                #[cfg(feature = "pictures")]
                Forecast::plot,
            )?;
            let bands =
                out.map_or_else(|| study.forecast(&forecast), |out| study.write_forecast(&forecast, out))?.bands;
            let (time, rows) = (
                bands.names().position(|name| name == "t").ok_or_else(|| Error::new("the bands have no times"))?,
                Vec::from_iter(bands.rows()),
            );
            let last = rows.iter().filter(|row| rows.last().is_some_and(|last| last[time] == row[time])).cloned();
            Ok((shown(&bands, last, |name| name != "runs"), Ok(())))
        }
    }
}
