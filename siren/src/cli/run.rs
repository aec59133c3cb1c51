//! `run`.

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;

use clap::ArgMatches;
use serde_json::json;

use super::describe::aligned;
use super::print;
use crate::coupling::{Integrator, Located, ParallelStepper, Problem, Run, Save, SaveAt, StrangStepper};
use crate::error::{Error, Result};
use crate::report::LogType;
use crate::study::table::{Table, to_json};
use crate::study::{Cost, Recorder, Study};
use crate::value::{Role, Value};

pub(super) fn run(model: &str, mut problem: Problem, options: &ArgMatches) -> Result {
    for (name, value) in options.get_many::<(String, String)>("set").into_iter().flatten() {
        if let Some(connector) = problem.set_text(name, value)?.overwriter(name) {
            crate::log!(LogType::Warning, "`{name}` keeps that value only until `{connector}` writes it");
        }
    }
    if !options.contains_id("out") && (options.contains_id("save") || options.contains_id("saveat")) {
        crate::log!(LogType::Warning, "nothing is kept without --out");
    }
    let (replicates, as_json) = (options.get_one("reps").copied().unwrap_or(1), options.get_flag("json"));
    let table = options
        .get_one::<PathBuf>("out")
        .map(|path| Table::new(path, options.get_flag("force"), replicates > 1))
        .transpose()?;
    let shown = problem.plan.summarised();
    // Small enough to type, and for a JSON reader to hold exactly.
    let seed = options.get_one("seed").copied().unwrap_or_else(|| RandomState::new().hash_one(()) >> 32);
    let announce = (!options.contains_id("seed")).then_some(seed);
    let mut run = settings(options, table.is_some()).seed(seed);
    for ((name, text), time) in options.get_many::<((String, String), f64)>("change").into_iter().flatten() {
        run = run.set_at(*time, name, problem.value_of(name, text)?);
    }
    for (name, time) in options.get_many::<(String, f64)>("act").into_iter().flatten() {
        run = run.act_at(*time, name);
    }
    let study = Study { problem, run, replicates };
    let mut report = Report { model, as_json, announce, shown, table, summaries: Vec::new() };

    let threads = options.get_one::<u64>("threads").map_or(0, |&threads| threads as usize);
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .map_err(|error| Error::new(format!("cannot start the threads: {error}")))?;
    let show = !as_json && !options.get_flag("no-monitor");
    let outcome = pool.install(|| crate::view::carry_out(&study, model, show, &mut report));
    let printed = report.summaries.iter().try_for_each(|summary| print(summary));
    outcome
        .map_err(|error| if error.is_usage() { error } else { error.within(format!("{model}, seed {seed}")) })
        .and(printed)
}

fn settings(options: &ArgMatches, kept: bool) -> Run {
    let run = match (options.get_one("steps"), options.get_one("until")) {
        (Some(&steps), _) => Run::steps(steps),
        (_, Some(&end)) => Run::until(end),
        _ => Run::default(),
    };
    let run = match options.get_one::<String>("stepper").map(String::as_str) {
        Some("strang") => run.stepper(StrangStepper),
        Some("parallel") => run.stepper(ParallelStepper),
        _ => run,
    };
    let (save, save_at) = if kept { (Save::Default, SaveAt::Syncs) } else { (Save::None, SaveAt::Never) };
    let save = options.get_many::<String>("save").map_or(save, |names| Save::Only(names.cloned().collect()));
    run.save(save).save_at(options.get_one("saveat").copied().map_or(save_at, SaveAt::Every))
}

struct Report<'a> {
    model: &'a str,
    as_json: bool,
    /// A seed that was chosen, until it has been printed.
    announce: Option<u64>,
    shown: Vec<Located>,
    table: Option<Table>,
    /// Held back until the monitor has gone.
    summaries: Vec<String>,
}

impl Recorder for Report<'_> {
    fn record(&mut self, run: &mut Integrator) -> Result {
        if let Some(seed) = self.announce.take() {
            crate::log!(LogType::Info, "the seed is {seed}; pass --seed {seed} to repeat this run");
        }
        self.table.as_mut().map_or(Ok(()), |table| table.append(run.solution()))?;
        run.solution_mut().clear();
        Ok(())
    }

    fn close(&mut self, run: Integrator, cost: Option<Cost>) -> Result {
        self.table.as_mut().map_or(Ok(()), Table::flush)?;
        let Some(cost) = cost else { return Ok(()) };
        let finals = self.shown.iter().map(|found| (found, run.read(found).unwrap_or(Value::Missing)));
        let (seed, replicate, digest) =
            (run.solution().seed(), run.solution().replicate(), format!("{:016x}", run.digest()));
        if self.as_json {
            let scalars = finals.filter(|(found, _)| found.declaration.ty.is_scalar());
            let finals: serde_json::Value =
                scalars.map(|(found, value)| (found.name.to_string(), to_json(&value))).collect();
            return print(
                &json!({
                    "model": self.model, "seed": seed, "rep": replicate,
                    "threads": rayon::current_num_threads(), "simd": run.simd().name(),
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
