//! The `run` command.

use std::sync::Arc;
use std::time::Duration;

use clap::ArgMatches;
use serde_json::json;

use super::arguments::output;
use super::{Pool, announce, print};
use crate::base::board::LogType;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text::aligned;
use crate::compute::{GpuReport, PassReport};
use crate::data::files::{Output, to_json};
use crate::data::value::{Role, Value};
use crate::run::{Integrator, Located, Save, SaveAt, Solution};
use crate::study::config::Options;
use crate::study::config::syntax::seconds;
use crate::study::{Cost, Ending, FileNotes, Order, Recorder, RunWriter, Study, choose_seed};
use crate::view::{Files, Menu, Showing};

/// The flags that name a file to write.
const FILES: [&str; 4] = ["out", "checkpoint", "plot", "picture"];

pub(super) fn run(
    model: &str,
    mut study: Study,
    given: &Options,
    flags: &ArgMatches,
    pool: &Pool,
    menu: Option<Arc<Menu>>,
) -> Result {
    let (out, as_json) = (output(flags, "out"), flags.get_flag("json"));
    match (&out, FileNotes::of(&study.problem)) {
        (None, _) if flags.contains_id("plot") => {}
        (None, _) if flags.contains_id("save") || flags.contains_id("saveat") => {
            crate::log!(LogType::Warning, "nothing is kept without --out or --plot");
        }
        (None, _) => (study.run.save, study.run.save_at) = (Save::None, SaveAt::Never),
        // A run that is resumed saves what it did before, unless it is told otherwise.
        (Some(_), Some(notes)) => {
            let Options { save, save_at, .. } = notes.options()?;
            study.save_as(save.filter(|_| given.save.is_none()), save_at.filter(|_| given.save_at.is_none()));
        }
        (Some(_), None) => {}
    }
    let every = flags.get_one::<String>("checkpoint-every").map_or(Ok(Duration::from_secs(300)), |text| seconds(text));
    let every = every.map_err(|error| error.within("--checkpoint-every"))?;
    let mut chosen = (study.run.seed.is_none() && study.problem.resumed.is_none()).then(choose_seed);
    study.run.seed = study.run.seed.or(chosen);
    let piped = out.as_ref().is_some_and(|out| out.path.as_os_str() == "-");
    if piped && as_json {
        return Err(Error::usage("--json and `--out -` cannot both have standard output"));
    }
    let has_files = FILES.into_iter().any(|flag| flags.contains_id(flag));
    if has_files && cfg!(web) {
        return Err(Error::usage("a page cannot write files"));
    }
    let is_fixed = study.problem.resumed.is_some() || out.as_ref().is_some_and(Output::is_stream);
    let showing = (!(as_json || piped || flags.get_flag("no-monitor"))).then(|| Showing {
        title: model.to_owned(),
        paused: flags.get_flag("paused"),
        files: match (has_files, is_fixed) {
            (false, _) => Files::None,
            (true, false) => Files::Replaceable,
            (true, true) => Files::Fixed,
        },
        menu,
    });
    let mut summaries = Vec::new();
    let outcome = crate::view::carry_out(&study, showing, &mut |study, watcher, again| {
        let file = |flag: &str| output(flags, flag).map(|file| if again { file.force() } else { file });
        let study = file("checkpoint").into_iter().fold(study.clone(), |study, file| study.checkpoint(file, every));
        let study = study.saving_for(file("out").as_ref())?;
        summaries.clear();
        let (chosen, shown) = (chosen.take(), study.problem.plan.summarised());
        let mut report = Report { model, as_json, chosen, shown, summaries: &mut summaries };
        let outcome = pool.install(|| {
            let study = study.supervised(Order::InTurn, has_files)?;
            let pictures: Vec<_> = ["plot", "picture"].into_iter().filter_map(file).collect();
            let mut run_writer =
                RunWriter::new(&study, file("out").map(Output::resume).as_ref(), &pictures, &mut report)?;
            let outcome = with_pictures(&study, flags, file, &mut run_writer, |study, recorder| {
                study.carry_out(watcher, recorder)
            });
            match run_writer.finish(outcome)? {
                // Quitting is an error only with files or several replicates. Otherwise it is the usual way to end a
                // run.
                Ending::Quit(k, time) if has_files || study.replicates > 1 => {
                    Err(unfinished(k, study.replicates, time))
                }
                _ => Ok(()),
            }
        });
        outcome.map_err(
            |error| if error.is_usage() { error } else { error.within(format!("{model}, seed {}", study.seed())) },
        )
    });
    let printed = summaries.iter().filter(|_| !piped).try_for_each(|summary| print(summary));
    outcome.and(printed)
}

fn unfinished(replicate: u64, replicates: u64, time: f64) -> Error {
    let which = if replicates > 1 { format!(" in replicate {} of {replicates}", replicate + 1) } else { String::new() };
    Error::of_kind(
        ErrorKind::Interrupted,
        format!("the run is unfinished, since it was quit at t = {}{which}", Value::Float(time)),
    )
}

/// Calls `work` with a recorder that writes the run's files, and also draws what `--plot` and `--picture` ask for.
#[cfg(feature = "pictures")]
fn with_pictures(
    study: &Study,
    flags: &ArgMatches,
    file: impl Fn(&str) -> Option<Output>,
    run_writer: &mut RunWriter<'_>,
    work: impl FnOnce(&Study, &mut dyn Recorder) -> Result<Ending>,
) -> Result<Ending> {
    use crate::view::pictures::{PictureOptions, PictureRecorder};
    let number = |flag, default| flags.get_one(flag).copied().unwrap_or(default);
    let (pixels, frames, log_scale) = (number("picture-size", 640), number("frames", 100), flags.get_flag("plot-log"));
    let text = |flag| flags.get_one::<String>(flag).map(String::as_str);
    let viewpoint = crate::data::scene::Viewpoint::parse(text("view"), text("slice"))?;
    let orders = PictureOptions {
        viewpoint: text("view").or(text("slice")).and(Some(viewpoint)),
        scale_bar: text("scale-bar").map(String::from),
        timestamp: text("timestamp").map(String::from),
        plot: file("plot"),
        log_scale,
        picture: file("picture"),
        pixels,
        frames,
        claim: run_writer.claim(),
    };
    let needs_board = orders.plot.is_some() && study.run.board.is_none();
    let study = if needs_board { &study.clone().posting_to(crate::base::board::Board::open()) } else { study };
    let mut picture_recorder = PictureRecorder::new(orders, study, run_writer)?;
    work(study, &mut picture_recorder).and_then(|ending| picture_recorder.finish().map(|()| ending))
}

#[cfg(not(feature = "pictures"))]
fn with_pictures(
    study: &Study,
    _: &ArgMatches,
    file: impl Fn(&str) -> Option<Output>,
    run_writer: &mut RunWriter<'_>,
    work: impl FnOnce(&Study, &mut dyn Recorder) -> Result<Ending>,
) -> Result<Ending> {
    match file("plot").or_else(|| file("picture")) {
        Some(_) => Err(Error::usage("--plot and --picture need Siren's `pictures` feature")),
        None => work(study, run_writer),
    }
}

fn gpu_json(gpu: GpuReport) -> serde_json::Value {
    let pass = |pass: &PassReport| json!({ "name": pass.name(), "over": pass.over(), "why_on_cpu": pass.why_on_cpu() });
    json!({ "adapter": gpu.adapter, "passes": gpu.passes.iter().map(pass).collect::<Vec<_>>() })
}

struct Report<'a> {
    model: &'a str,
    as_json: bool,
    /// The seed, if Siren chose it and has not yet printed it.
    chosen: Option<u64>,
    shown: Vec<Located>,
    /// The lines that sum up each replicate, which are printed after the monitor has closed.
    summaries: &'a mut Vec<String>,
}

impl Recorder for Report<'_> {
    fn drain(&mut self, rows: &mut Solution) -> Result {
        rows.clear();
        Ok(())
    }

    fn record(&mut self, run: &mut Integrator) -> Result {
        self.chosen.take().into_iter().for_each(announce);
        run.solution_mut().clear();
        Ok(())
    }

    fn close(&mut self, run: &mut Integrator, cost: Option<Cost>) -> Result {
        let Some(cost) = cost else { return Ok(()) };
        let finals = self.shown.iter().map(|found| (found, run.read(found).unwrap_or(Value::Missing)));
        let (seed, replicate, digest) =
            (run.solution().seed(), run.solution().replicate(), format!("{:016x}", run.digest()));
        if self.as_json {
            let scalars = finals.filter(|(found, _)| found.ty().is_scalar() || found.ty().of_each_stratum().is_some());
            let finals: serde_json::Value =
                scalars.map(|(found, value)| (found.name.to_string(), to_json(&value))).collect();
            return print(
                &json!({
                    "model": self.model, "seed": seed, "rep": replicate,
                    "threads": rayon::current_num_threads(), "simd": run.simd().name(), "gpu": run.gpu().map(gpu_json),
                    "steps": run.steps(), "time": run.time(),
                    "init_seconds": cost.init.as_secs_f64(), "step_seconds": cost.steps.as_secs_f64(),
                    "digest": digest, "final": finals,
                })
                .to_string(),
            );
        }
        let results = finals.filter(|(found, _)| matches!(found.declaration.role, Role::State | Role::Output));
        let rows: Vec<_> = results.map(|(found, value)| [found.name.to_string(), value.to_string()]).collect();
        let (model, steps, time) = (self.model, run.steps(), Value::Float(run.time()));
        let plural = if steps == 1 { "" } else { "s" };
        self.summaries.push(format!(
            "{model}, seed {seed}, rep {replicate}: {steps} step{plural} to t = {time} in {:.2?}, digest {digest}",
            cost.steps
        ));
        self.summaries.extend(aligned("  ", &rows));
        Ok(())
    }
}
