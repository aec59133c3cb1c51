//! Carrying out a forecast: for each draw, one of the filter's particles goes on in every scenario.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::evaluator::{FIRST_PARTICLES, check_particles};
use super::filter::Filter;
use super::forecast::{Draws, Paths, Track};
use super::observe::Law;
use super::plan::Target;
use super::{Evaluator, Files, Forecast, Forecasted, Inference, Own, Plan, Prior, Unknown};
use crate::base::board::LogType;
use crate::base::error::{Error, Result};
use crate::base::scope::muted;
use crate::data::files::{Output, Sheet};
use crate::data::value::Value;
use crate::run::{Intervention, Length, Located, Moment, Problem, Run, SaveAt, Tolerance};
use crate::study::bar::Bar;
use crate::study::factor::Parameter;
use crate::study::figure::checked;
use crate::study::observed::Series;
use crate::study::results::Results;
use crate::study::sweep::design;
use crate::study::{Order, Scenario, Study};

const TABLES: [&str; 2] = ["differences", "paths"];
/// The most values in the table of paths.
const MOST_VALUES: u128 = 200_000_000;

/// A forecast that has passed its checks.
struct Forecaster {
    plan: Arc<Plan>,
    draws: Vec<Vec<f64>>,
    /// The first is the baseline.
    scenarios: Vec<Scenario>,
    /// How many stages of the data come before the forecast. With none, each run starts from the beginning.
    stages: usize,
    times: Vec<f64>,
    /// The variables that are reported, and then any others that are observed.
    saved: Vec<Located>,
    reported: usize,
    run: Run,
}

fn observed_name(series: &Series) -> String {
    format!("observed {}", series.name())
}

impl Forecast {
    /// The plan of the inference, and each draw of its unknowns.
    fn plan(&self, study: &Study) -> Result<(Plan, Vec<Vec<f64>>)> {
        let (inference, has_data) = (&self.inference, !self.inference.source.is_empty());
        let unknown = |parameter: Parameter| Unknown {
            name: parameter.name.clone(),
            parameter: Some(parameter),
            prior: Prior::normal(0.0, 1.0),
        };
        let plan = |unknowns| match has_data {
            true => Plan::new(study, inference, unknowns, Vec::new()),
            false => Plan::new(
                study,
                &Inference { own: Some(Own::LogLikelihood(Arc::new(|_| Ok(vec![0.0])))), ..Inference::default() },
                unknowns,
                Vec::new(),
            ),
        };
        let (plan, columns) = match &self.draws {
            Draws::None => return Err(Error::usage("a forecast needs draws; pass --draws FILE")),
            Draws::Table(table) => {
                let own = table
                    .names()
                    .filter_map(|name| Parameter::find(&study.problem, name.trim_end_matches(".start")).ok());
                let plan = plan(own.map(unknown).collect())?;
                let columns = plan
                    .unknowns
                    .iter()
                    .map(|it| table.column::<f64>(&it.column().name))
                    .collect::<Result<Vec<_>>>()?;
                (plan, columns)
            }
            Draws::File(path) => {
                let arguments = Vec::from_iter(plan(Vec::new())?.unknowns.into_iter().map(|unknown| unknown.name));
                let axis = design::read(path, &study.problem, &arguments)?;
                if let Some(other) = axis.parameters.iter().find(|parameter| parameter.number_type().is_none()) {
                    return Err(Error::usage(format!(
                        "`{}` is not a number, so it cannot be among the draws",
                        other.name
                    )));
                }
                let of = |k: usize| axis.rows.iter().map(|row| row[k].to()).collect::<Result<Vec<f64>>>();
                let mut columns = (0..axis.parameters.len()).map(of).collect::<Result<Vec<_>>>()?;
                let sheet = Sheet::open(
                    path,
                    &Vec::from_iter(
                        arguments.iter().chain(axis.parameters.iter().map(|it| &it.name)).map(String::as_str),
                    ),
                )?;
                for name in &arguments {
                    let (column, mut values) = (sheet.require(&[name])?, Vec::new());
                    sheet.each(|line| line.get(column).map(|value| values.push(value)))?;
                    columns.push(values);
                }
                (plan(axis.parameters.into_iter().map(unknown).collect())?, columns)
            }
        };
        let count = columns.iter().map(Vec::len).min().unwrap_or(0);
        Ok((plan, (0..count).map(|row| columns.iter().map(|column| column[row]).collect()).collect()))
    }

    /// The scenarios with the baseline first, and their values typed.
    fn checked_scenarios(&self, problem: &Problem) -> Result<Vec<Scenario>> {
        let is_plain = |scenario: &Scenario| scenario.settings.is_empty() && scenario.planned.is_empty();
        let mut all = self.scenarios.clone();
        let baseline = all.iter().position(is_plain).map_or_else(|| Scenario::new("baseline"), |at| all.remove(at));
        if all.iter().any(|scenario| scenario.name == baseline.name) {
            return Err(Error::usage("the scenario `baseline` must change nothing; give it another name"));
        }
        let typed =
            |Scenario { name, settings, planned }: Scenario| {
                let settings = settings.iter().map(|(name, value)| {
                    Ok((name.clone(), Parameter::find(problem, name)?.try_on(&mut problem.clone(), value)?))
                });
                let planned = planned.into_iter().map(|(time, what)| Ok((time, problem.typed(what)?)));
                let both = settings
                    .collect::<Result<_>>()
                    .and_then(|settings| Ok((settings, planned.collect::<Result<_>>()?)));
                both.map_err(|error| error.within(format!("the scenario `{name}`")))
                    .map(|(settings, planned)| Scenario { name, settings, planned })
            };
        [baseline].into_iter().chain(all).map(typed).collect()
    }
}

impl Forecaster {
    fn new(study: &Study, forecast: &Forecast) -> Result<Self> {
        check_particles(forecast.inference.particles)?;
        let ((plan, draws), mut scenarios) = (forecast.plan(study)?, forecast.checked_scenarios(&study.problem)?);
        let (_, now, Length::Until(end)) = study.run.span_of(&study.problem)? else {
            return Err(Error::usage("say when the forecast ends, with --until"));
        };
        let (data, series) = match &plan.target {
            Target::Data { stages, rules, .. } if !rules.is_empty() => {
                (Vec::from_iter(stages.all.iter().map(|it| it.time)), &stages.series[..])
            }
            _ => (Vec::new(), &[][..]),
        };
        let change = scenarios
            .iter()
            .flat_map(|scenario| &scenario.planned)
            .map(|&(time, _)| time)
            .fold(f64::INFINITY, f64::min);
        let stages = data.partition_point(|&time| time <= change);
        let from = data[..stages].last().copied().unwrap_or(now);
        if end <= from {
            return Err(Error::usage(format!("the forecast starts at t = {from}, so give a later end with --until")));
        } else if data.is_empty() {
            crate::log!(LogType::Info, "there are no observations to filter, so each run starts from t = {from}");
        } else if stages < data.len() {
            crate::log!(
                LogType::Info,
                "a scenario changes at t = {change}, so the forecast starts from the states at t = {from}"
            );
        }
        let usual = if let [.., before, last] = data[..] {
            last - before
        } else if (10.0..=1000.0).contains(&(end - from)) {
            1.0
        } else {
            (end - from) / 100.0
        };
        let save_at = if let SaveAt::Syncs | SaveAt::Never | SaveAt::When(_) = study.run.save_at {
            SaveAt::Every(usual)
        } else {
            study.run.save_at.clone()
        };
        let mut times = match save_at {
            SaveAt::Every(interval) if interval > 0.0 && (end - from) / interval <= 1e6 => {
                let steps = (0..).map(|k| from + f64::from(k) * interval);
                steps.take_while(|&time| Tolerance { start: from }.before(time, end)).chain([end]).collect()
            }
            SaveAt::Times(times) => Vec::from_iter(times.into_iter().filter(|time| (from..=end).contains(time))),
            _ => return Err(Error::usage("a forecast saves at an interval above 0, and at most a million times")),
        };
        times.sort_by(f64::total_cmp);
        times.dedup();
        let mut saved = super::filtered::results(study)?;
        let reported = saved.len();
        for series in series {
            saved.extend(saved.iter().all(|found| found.name != series.variable.name).then(|| series.variable.clone()));
        }
        let runs = u128::from(study.count_runs((draws.len() * scenarios.len()) as u128)?);
        if runs * (times.len() * saved.len()) as u128 > MOST_VALUES {
            return Err(Error::usage(format!(
                "the forecast would have over {MOST_VALUES} values; save less, or less often"
            )));
        }
        let run = study.run.clone().save(Vec::from_iter(saved.iter().map(|found| &found.name))).save_at(times.clone());
        for scenario in &mut scenarios {
            let settings = if stages > 0 { std::mem::take(&mut scenario.settings) } else { Vec::new() };
            scenario
                .planned
                .splice(0..0, settings.into_iter().map(|(name, value)| (from, Intervention::Set(name, value))));
            let checked = Run { planned: scenario.planned.clone(), ..run.clone() }.check(&study.problem);
            checked.map_err(|error| error.within(format!("the scenario `{}`", scenario.name)))?;
        }
        Ok(Self { plan: Arc::new(plan), draws, scenarios, stages, times, saved, reported, run })
    }

    /// One state of the model where the forecast starts, given the data until then.
    fn filtered(&self, problem: &Problem, laws: &[Law<'_>], particles: u64, number: u64) -> Result<Option<Moment>> {
        let (Target::Data { stages, .. }, 1.., Some(Length::Until(end))) =
            (&self.plan.target, self.stages, self.run.span_of(problem).ok().map(|it| it.2))
        else {
            return Ok(None);
        };
        let run = self.plan.numbered(&stages.run(&self.run, end), number);
        'attempts: for count in
            [1, 4, 16].into_iter().map(|more| more * particles).take(if particles > 1 { 3 } else { 1 })
        {
            let mut filter = Filter::new(stages, problem.clone(), &run, count as usize)?;
            for stage in &stages.all[..self.stages] {
                filter.advance(stage)?;
                if !filter.weigh(laws) {
                    continue 'attempts;
                }
            }
            return Ok(Some(filter.pick().moment.clone()));
        }
        Err(Error::new("no run could have given the data"))
    }

    /// Forecasts from one draw. Its scenarios have the same start and the same random numbers.
    fn work(&self, number: u64, particles: u64) -> Result<Paths> {
        let values = &self.draws[(number / self.plan.study.replicates) as usize];
        let laws =
            self.plan.laws(values).ok_or_else(|| Error::usage("an argument of the observations is out of range"))?;
        let problem = self.plan.problem(values)?;
        let start = self.filtered(&problem, &laws, particles, number)?;
        let follow = |Scenario { settings, planned, .. }: &Scenario| {
            let mut problem = problem.clone();
            settings.iter().try_for_each(|(name, value)| problem.set(name, value.clone()).map(drop))?;
            let mut run = self.plan.numbered(&self.run, number).init(problem)?;
            let (mut moment, mut rows, mut is_over) =
                (start.clone().unwrap_or_else(|| run.moment()), vec![None; self.times.len()], false);
            run.adopt(&mut moment, planned)?;
            while !is_over && rows.last().is_some_and(Option::is_none) {
                run.advance(&mut moment, &mut |time, row: &[Value]| {
                    is_over = time.is_infinite();
                    // A run that has stopped keeps its last values.
                    let at = if is_over {
                        rows.iter().rposition(Option::is_some).map_or(0, |last| last + 1)
                    } else {
                        self.times.partition_point(|&own| own < time)
                    };
                    rows[at.min(self.times.len() - 1)..]
                        .iter_mut()
                        .take(if is_over { usize::MAX } else { 1 })
                        .for_each(|own| *own = Some(row.to_vec()));
                })?;
            }
            Ok(self.tracks(&rows, &laws, number))
        };
        self.scenarios.iter().map(follow).collect()
    }

    fn tracks(&self, rows: &[Option<Vec<Value>>], laws: &[Law<'_>], number: u64) -> Vec<Track> {
        let (mut tracks, number_in) = (Vec::new(), |value: &Value| value.as_number().unwrap_or(f64::NAN));
        for (column, found) in self.saved[..self.reported].iter().enumerate() {
            let absent = found.ty().of_each_stratum().map_or(f64::NAN, |each| number_in(&each.absent()));
            let blank = || Vec::from_iter(rows.iter().map(|row| row.as_ref().map_or(f64::NAN, |_| absent)));
            let mut parts = IndexMap::<Option<String>, Vec<f64>>::new();
            for (k, value) in rows.iter().enumerate().filter_map(|(k, row)| Some((k, &row.as_ref()?[column]))) {
                match value {
                    Value::Strata(strata) => strata.iter().for_each(|(label, value)| {
                        parts.entry(Some(label.to_string())).or_insert_with(blank)[k] = number_in(value)
                    }),
                    value => parts.entry(None).or_insert_with(blank)[k] = number_in(value),
                }
            }
            tracks.extend(parts.into_iter().map(|(stratum, values)| Track {
                variable: found.name.to_string(),
                stratum,
                absent,
                values,
            }));
        }
        let Target::Data { stages, .. } = &self.plan.target else { return tracks };
        for ((series, law), k) in stages.series.iter().zip(laws).zip(0..) {
            let column = self.saved.iter().position(|found| found.name == series.variable.name).unwrap_or(0);
            let level =
                |row: usize| rows.get(row).and_then(Option::as_ref).map_or(f64::NAN, |row| series.number(&row[column]));
            let draw = |row: usize| {
                let base = if series.is_change { level(row.wrapping_sub(1)) } else { 0.0 };
                let key = crate::compute::random::split(crate::compute::random::split(number, k), row as u64);
                law.draw(level(row) - base, &mut self.plan.noise(key))
            };
            tracks.push(Track {
                variable: observed_name(series),
                stratum: None,
                absent: f64::NAN,
                values: (0..rows.len()).map(draw).collect(),
            });
        }
        tracks
    }

    /// How many particles give a fair draw of the state.
    fn particles(&self, forecast: &Forecast) -> Result<u64> {
        let (some, study) = (&self.draws[..self.draws.len().min(8)], &self.plan.study);
        if self.stages == 0 || !study.decide_on_leader(|| self.plan.is_random(self.draws.iter().take(16).cloned()))? {
            return Ok(1);
        }
        let files = Files { output: None, beside: Vec::new(), others: Vec::new(), record: String::new() };
        let choose =
            || Evaluator::lead(&self.plan, &files, |it| Ok(it.choose_particles(4 * FIRST_PARTICLES, some, 1.3)?.0));
        forecast.inference.particles.map_or_else(choose, Ok)
    }
}

impl Study {
    /// Runs the model on from the data to the end of the study's run, once for each draw, replicate and scenario.
    ///
    /// Each draw starts from a state that the filter gives for it, and has random numbers of its own, which its scenarios
    /// share. If a scenario changes something before the data end, the forecast starts from the states there.
    ///
    /// See [`Forecast`] for an example.
    ///
    /// # Errors
    /// If a name, the draws or the data are wrong, the run has no end after the data, or over a tenth of the draws fail.
    pub fn forecast(&self, forecast: &Forecast) -> Result<Forecasted> {
        self.carry_out_forecast(forecast, None)
    }

    /// Like [`forecast`](Self::forecast), and writes the bands to a file, with the other tables and a record beside it.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// # fn write(study: Study) -> Result {
    /// study.write_forecast(&Forecast::from_draws("draws.csv"), "bands.csv")?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for `forecast`, and if a file exists or cannot be written.
    pub fn write_forecast(&self, forecast: &Forecast, output: impl Into<Output>) -> Result<Forecasted> {
        self.carry_out_forecast(forecast, Some(&output.into()))
    }

    fn carry_out_forecast(&self, forecast: &Forecast, output: Option<&Output>) -> Result<Forecasted> {
        let study = &*self.fail_on_all_ranks(self.supervised(Order::Together, output.is_some()))?;
        let quantiles = crate::study::statistics::checked_quantiles(forecast.quantiles.clone());
        let checks = quantiles.and_then(|quantiles| {
            Ok((quantiles, checked(&forecast.figure)?, Arc::new(Forecaster::new(study, forecast)?)))
        });
        let ((quantiles, figures, forecaster), mut results) = (study.fail_on_all_ranks(checks)?, None);
        study.decide_on_leader(|| {
            let beside = output.iter().flat_map(|output| TABLES.map(|name| output.table(name).path)).collect();
            let claimed = Results::claim(
                &study.supervisor.inputs,
                output,
                beside,
                figures.iter().map(|it| it.path.clone()).collect(),
            )?;
            results.insert(claimed).check_vacant().and_then(|()| figures.iter().try_for_each(|it| it.check_vacant([])))
        })?;
        let (particles, count) = (forecaster.particles(forecast)?, forecaster.draws.len() as u64 * study.replicates);
        let work = |&number: &u64| {
            let forecaster = Arc::clone(&forecaster);
            muted(|| study.run_in_parallel(move || forecaster.work(number, particles)))
        };
        study.lead(&work, |workers| {
            let (bar, mut all) = (Bar::new(study, count), BTreeMap::new());
            workers.share(0..count, |number, paths| {
                all.insert(number, paths);
                bar.advance()
            })?;
            let first = all.values().find_map(|paths| paths.as_ref().err()).cloned();
            let done = Vec::from_iter(all.into_iter().filter_map(|(number, paths)| Some((number, paths.ok()?))));
            if let (Some(first), failed) = (first, count - done.len() as u64) {
                let error = first.within(format!("{failed} of {count} draws failed, and the first said"));
                if 10 * failed > count {
                    return Err(error);
                }
                crate::log!(LogType::Warning, "{error}");
            }
            let mut forecasted = Forecasted::new(&forecaster.scenarios, &forecaster.times, &quantiles, &done)?;
            if let Target::Data { observed, rules, .. } = &forecaster.plan.target {
                let name = |series: &Series| if rules.is_empty() { series.name() } else { observed_name(series) };
                forecasted.data = observed.each().map(|(series, seen)| (name(series), seen.time, seen.value)).collect();
            }
            results.iter().try_for_each(|results| {
                results.replace(&[])?;
                output.iter().try_for_each(|output| forecasted.bands.save_in(&results.claim, output))?;
                for (output, (name, table)) in output
                    .iter()
                    .filter(|it| !it.is_stream())
                    .cycle()
                    .zip(TABLES.iter().zip([&forecasted.differences, &forecasted.paths]))
                {
                    (!table.is_empty()).then(|| table.save_in(&results.claim, &output.table(name))).transpose()?;
                }
                forecast.figure.iter().try_for_each(|it| (it.draw)(&forecasted, &results.claim, &it.output))?;
                let arguments =
                    Vec::from_iter(forecaster.plan.unknowns.iter().filter(|it| it.parameter.is_none()).cloned());
                let record = study.record(&TABLES.map(String::from))
                    + &forecast.record()
                    + &forecast.inference.record(&arguments);
                results.save_record(&record, true, study.supervisor.inputs.fingerprints(0))
            })?;
            Ok(forecasted)
        })
    }
}
