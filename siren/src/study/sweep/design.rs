//! The runs of a sweep, each known by its number.

use std::path::Path;

use super::shape::{Baseline, replicate_of};
use super::{Levels, Scenario, Sweep};
use crate::base::board::LogType;
use crate::base::error::{Error, Result};
use crate::data::files::Sheet;
use crate::data::value::{Column, Digest, Form, Role, Type, Value, items};
use crate::run::{Problem, Run};
use crate::study::config::syntax::{assignment, finite};
use crate::study::factor::{Factor, Parameter, latin_hypercube, stream};
use crate::study::supervisor::is_text;
use crate::study::{Interval, Study};

/// The most values in one list, series of steps, hypercube or file.
pub(super) const MOST_VALUES: usize = 1_000_000;

/// The most runs that are tried before a parameter counts as having no effect.
const MOST_TRIALS: u64 = 256;

/// Parameters that vary together, with a row for each set of their values.
pub(in crate::study) struct Axis {
    pub(in crate::study) parameters: Vec<Parameter>,
    pub(in crate::study) rows: Vec<Vec<Value>>,
}

/// The parameter values and the scenario of every run of a sweep.
///
/// From one run to the next, the replicate changes fastest, then the scenario, and then the axes from the last to the
/// first.
pub(super) struct Design<'a> {
    study: &'a Study,
    axes: Vec<Axis>,
    scenarios: Vec<Scenario>,
    /// The parameters that the sweep varies by name, each once and under its full name, with their values.
    pub(super) factors: Vec<(String, Levels)>,
    pub(super) runs: u64,
    /// How many runs in a row have the same replicates, if not all do.
    pub(super) noise_block: Option<u64>,
}

fn check_count(count: f64) -> Result<usize> {
    if count <= MOST_VALUES as f64 {
        Ok(count as usize)
    } else {
        Err(Error::usage(format!("it has over the limit of {MOST_VALUES} values")))
    }
}

impl Levels {
    fn parse(text: &str, parameter: &Parameter) -> Result<Self> {
        let parts: Vec<_> = text.split(':').collect();
        Ok(match (parameter.number_type(), &parts[..]) {
            (Some(_), &[start, stop, step]) if step.trim() != "log" => {
                Self::Steps([finite(start)?, finite(stop)?, finite(step)?])
            }
            (Some(_), _) if parts.len() > 1 || text.contains("..") || text.trim().is_empty() => {
                Self::Sampled(Interval::parse(text)?)
            }
            // The brackets of one vector must not be taken for those of the list.
            _ => Self::List(items(&format!("[{text}]")).map(|item| item.trim().into()).collect()),
        })
    }

    /// How many values there are, or `None` for an interval that is sampled.
    fn count(&self) -> Result<Option<usize>> {
        match *self {
            Self::List(ref values) => check_count(values.len() as f64).map(Some),
            Self::Steps([start, stop, step]) => match (stop - start) / step {
                steps if steps >= 0.0 && step.is_finite() && step != 0.0 => {
                    check_count((steps + 1e-9).floor() + 1.0).map(Some)
                }
                _ => Err(Error::usage(format!("steps of {step} do not lead from {start} to {stop}"))),
            },
            Self::Sampled(_) | Self::Written(_) => Ok(None),
        }
    }

    fn value(&self, k: usize) -> Value {
        match *self {
            Self::List(ref values) => values[k].clone(),
            Self::Steps([start, _, step]) => {
                // As many decimals as were written, so that the third step of 0.1 is 0.3.
                let decimals = [start, step].map(|it| it.to_string().split_once('.').map_or(0, |(_, rest)| rest.len()));
                let value = start + k as f64 * step;
                Value::Float(format!("{value:.*}", decimals[0].max(decimals[1])).parse().unwrap_or(value) + 0.0)
            }
            Self::Sampled(_) | Self::Written(_) => Value::Missing,
        }
    }
}

/// Reads a design from a CSV file. A column that names nothing is skipped with a warning, unless it is one of `spared`.
pub(in crate::study) fn read(path: &Path, problem: &Problem, spared: &[String]) -> Result<Axis> {
    let settable = problem
        .variables()
        .into_iter()
        .filter(|(_, it)| !matches!(it.role, Role::Output | Role::Agents) && !it.is_special());
    let mut names: Vec<_> = settable
        .flat_map(|(name, _)| [name.variable().to_owned(), name.to_string(), format!("{name}.start")])
        .collect();
    names.extend(crate::run::Timing::NAMES.map(String::from));
    let sheet = Sheet::open(path, &names.iter().map(String::as_str).collect::<Vec<_>>())?;
    let located = sheet.locate_all(&names)?;
    let (mut parameters, mut columns, mut rows, mut trial) =
        (Vec::<Parameter>::new(), Vec::new(), Vec::new(), problem.clone());
    for (column, header) in
        sheet.headers().iter().enumerate().filter(|(_, header)| !header.is_empty() && !spared.contains(header))
    {
        let known = located[column];
        let name = known
            .map_or(header.as_str(), |name| name.strip_suffix(".start").filter(|it| it.contains('.')).unwrap_or(name));
        match Parameter::find(problem, name) {
            Ok(parameter) if parameters.iter().any(|earlier| earlier.name == parameter.name) => {
                return Err(sheet.header_error(Some(column), "an earlier column sets this too"));
            }
            Ok(parameter) => {
                let unit = problem.plan.locate(&parameter.name, &[]).map_or("", |found| found.declaration.unit);
                known.map(|_| sheet.check_unit(column, format_args!("`{}`", parameter.name), unit)).transpose()?;
                parameters.push(parameter);
                columns.push(sheet.choose(column));
            }
            Err(error) if known.is_some() => return Err(sheet.header_error(Some(column), error)),
            Err(error) => crate::log!(
                LogType::Warning,
                sheet.header_error(Some(column), format!("it is passed over, since {error}"))
            ),
        }
    }
    if parameters.is_empty() && spared.is_empty() {
        return Err(sheet.header_error(None, "no header is the name of a parameter"));
    }
    sheet.mention_totals();
    sheet.each(|line| {
        check_count(rows.len() as f64 + 1.0).map_err(|error| sheet.error(line.at(), None, error))?;
        let cell = |(parameter, &column): (&Parameter, &usize)| {
            parameter.try_on(&mut trial, &line.value(column, parameter.ty)?).map_err(|error| line.error(column, error))
        };
        parameters.iter().zip(&columns).map(cell).collect::<Result<_>>().map(|row| rows.push(row))
    })?;
    if rows.is_empty() {
        Err(sheet.header_error(None, "there are no rows below it"))
    } else {
        Ok(Axis { parameters, rows })
    }
}

impl<'a> Design<'a> {
    /// Builds and checks a sweep's design. It counts the runs before it makes any value, and tries every value before
    /// any run.
    pub(super) fn new(study: &'a Study, sweep: &Sweep) -> Result<Self> {
        let (problem, mut varied) = (&study.problem, Vec::<(Parameter, Levels, Option<usize>)>::new());
        for (name, levels) in &sweep.factors {
            let (parameter, blame) =
                (Parameter::find(problem, name)?, |error: Error| error.within(format!("cannot vary `{name}`")));
            let levels = if let Levels::Written(text) = levels {
                Levels::parse(text, &parameter).map_err(blame)?
            } else {
                levels.clone()
            };
            let count = levels.count().map_err(blame)?;
            varied.retain(|(earlier, ..)| earlier.name != parameter.name);
            varied.push((parameter, levels, count));
        }
        let sampled = varied.iter().filter_map(|(parameter, levels, _)| {
            if let Levels::Sampled(it) = levels { Some((parameter.name.clone(), *it)) } else { None }
        });
        let sampled: Vec<_> = sampled.collect();
        let latin = match (sweep.latin, sampled.first()) {
            (None, Some((name, _))) => {
                return Err(Error::usage(format!(
                    "`{name}` has an interval, so give --latin N, or steps as START:STOP:STEP"
                )));
            }
            (points, _) => points
                .map(|points| check_count(points as f64).map_err(|error| error.within("the hypercube")))
                .transpose()?,
        };
        let from_file = sweep.design.as_ref().map(|path| read(path, problem, &[])).transpose()?;
        let counts = varied
            .iter()
            .filter_map(|&(.., count)| count)
            .chain(latin)
            .chain(from_file.as_ref().map(|axis| axis.rows.len()));
        let runs = study.count_runs(
            counts.fold(sweep.scenarios.len().max(1) as u128, |all, count| all.saturating_mul(count as u128)),
        )?;

        let mut axes = Vec::from_iter(from_file);
        if let Some(points) = latin {
            let factors = Factor::all(study, &sampled)?;
            let row = |shares: Vec<f64>| factors.iter().zip(shares).map(|(factor, share)| factor.at(share)).collect();
            let rows = latin_hypercube(points, factors.len(), &mut stream(study.seed())).into_iter().map(row).collect();
            axes.push(Axis { parameters: factors.into_iter().map(|factor| factor.parameter).collect(), rows });
        }
        let rows: u64 = axes.iter().map(|axis| axis.rows.len() as u64).product();
        let noise_block = (rows > 1 && !sweep.shares_noise).then(|| runs / rows);
        for (parameter, levels, count) in
            varied.iter().filter_map(|(parameter, levels, count)| Some((parameter, levels, (*count)?)))
        {
            let mut trial = problem.clone();
            let rows =
                (0..count).map(|k| Ok(vec![parameter.try_on(&mut trial, &levels.value(k))?])).collect::<Result<_>>()?;
            axes.push(Axis { parameters: vec![parameter.clone()], rows });
        }
        let factors = varied.into_iter().map(|(parameter, levels, _)| (parameter.name, levels)).collect();
        let mut design = Self { study, axes, scenarios: Vec::new(), factors, runs, noise_block };
        if let Some((_, parameter)) = design
            .parameters()
            .enumerate()
            .find(|&(k, parameter)| design.parameters().take(k).any(|it| it.name == parameter.name))
        {
            return Err(Error::usage(format!("`{}` is varied twice", parameter.name)));
        }
        study.run.check(problem)?;
        for scenario in &sweep.scenarios {
            let checked =
                design.checked(scenario).map_err(|error| error.within(format!("the scenario `{}`", scenario.name)))?;
            design.scenarios.push(checked);
        }
        Ok(design)
    }

    fn checked(&self, scenario: &Scenario) -> Result<Scenario> {
        let (mut checked, mut trial) = (Scenario::new(&scenario.name), self.study.problem.clone());
        for (name, value) in &scenario.settings {
            let parameter = Parameter::find(&trial, name)?;
            if self.parameters().any(|varied| varied.name == parameter.name) {
                return Err(Error::usage(format!("it sets `{name}`, which is also varied")));
            }
            checked.settings.push((name.clone(), parameter.try_on(&mut trial, value)?));
        }
        checked.planned = scenario
            .planned
            .iter()
            .map(|(time, what)| Ok((*time, trial.typed(what.clone())?)))
            .collect::<Result<_>>()?;
        Run { planned: checked.planned.clone(), ..Run::default() }.check(&trial).map(|()| checked)
    }

    /// Finds the baseline that is a scenario's name, or a varied value as `NAME=VALUE`.
    pub(super) fn baseline(&self, text: &str) -> Result<Baseline> {
        let (scenarios, names) = (self.scenarios.len() as u64, || self.scenarios.iter().map(|it| it.name.as_str()));
        if let Some(index) = names().position(|name| name == text.trim()) {
            return Ok(Baseline { stride: 1, count: scenarios, index: index as u64 });
        }
        let unknown =
            |_| Error::unknown("the baseline is NAME=VALUE or a scenario, and there is no scenario", text, names());
        let (name, value) = assignment(text).map_err(unknown)?;
        let (parameter, mut trial) = (Parameter::find(&self.study.problem, name)?, self.study.problem.clone());
        let is_its_axis = |axis: &Axis| matches!(&axis.parameters[..], [only] if only.name == parameter.name);
        let wrong = |why: &str| Error::usage(format!("`{text}` cannot be the baseline, since {why}"));
        let at =
            self.axes.iter().position(is_its_axis).ok_or_else(|| wrong("that parameter is not varied by itself"))?;
        let (value, rows) = (parameter.try_on(&mut trial, &value.into())?, &self.axes[at].rows);
        let index = rows.iter().position(|row| row[0] == value).ok_or_else(|| wrong("the sweep lacks that value"))?;
        let stride = self.axes[at + 1..].iter().map(|axis| axis.rows.len() as u64).product::<u64>() * scenarios.max(1);
        Ok(Baseline { stride, count: rows.len() as u64, index: index as u64 })
    }

    fn parameters(&self) -> impl Iterator<Item = &Parameter> {
        self.axes.iter().flat_map(|axis| &axis.parameters)
    }

    /// Each value that is text, and so may name a file.
    pub(super) fn texts(&self) -> impl Iterator<Item = &str> {
        let varied = self.axes.iter().flat_map(|axis| axis.rows.iter().flat_map(|row| axis.parameters.iter().zip(row)));
        let set = self.scenarios.iter().flat_map(|scenario| &scenario.settings).map(|(_, value)| value);
        let values = varied.filter(|(parameter, _)| is_text(parameter.ty)).map(|(_, value)| value).chain(set);
        values.filter_map(|value| if let Value::Text(text) = value { Some(text.as_str()) } else { None })
    }

    /// The columns that say which set of values a run has.
    pub(super) fn columns(&self) -> Vec<Column> {
        let scenario = (!self.scenarios.is_empty()).then(|| Column::new("scenario", Form::Text));
        self.parameters().flat_map(Parameter::columns).chain(scenario).collect()
    }

    fn point(&self, run: u64) -> (impl Iterator<Item = (&Parameter, &Value)>, Option<&Scenario>) {
        let (point, scenarios) = ((run / self.study.replicates) as usize, self.scenarios.len().max(1));
        let mut stride = (self.runs / self.study.replicates) as usize;
        let values = self.axes.iter().flat_map(move |axis| {
            stride /= axis.rows.len();
            axis.parameters.iter().zip(&axis.rows[point / stride % axis.rows.len()])
        });
        (values, self.scenarios.get(point % scenarios))
    }

    /// A run's cells in the [`columns`](Self::columns): its parameter values and its scenario.
    pub(super) fn cells(&self, run: u64) -> Vec<Value> {
        let ((values, scenario), mut cells) = (self.point(run), Vec::new());
        values.for_each(|(parameter, value)| Column::fill(value, parameter.ty, &mut cells));
        scenario.inspect(|scenario| Column::fill(&scenario.name.as_str().into(), Type::Text, &mut cells));
        cells
    }

    pub(super) fn prepare(&self, number: u64) -> Result<(Problem, Run)> {
        let (mut problem, mut run) = (
            self.study.problem.clone(),
            self.study.replicate(replicate_of(number, self.study.replicates, self.noise_block)),
        );
        let (values, scenario) = self.point(number);
        let own = scenario.iter().flat_map(|scenario| &scenario.settings).map(|(name, value)| (name, value));
        values
            .map(|(parameter, value)| (&parameter.name, value))
            .chain(own)
            .try_for_each(|(name, value)| problem.set(name, value.clone()).map(drop))?;
        run.planned.extend(scenario.iter().flat_map(|scenario| scenario.planned.iter().cloned()));
        Ok((problem, run))
    }

    /// Does [`Study::check_influence`] for each parameter, on runs that are spread over the whole design.
    pub(super) fn check_influence(&self) -> Result {
        let tried = self.runs.min(MOST_TRIALS);
        for (axis, k) in self.axes.iter().flat_map(|axis| (0..axis.parameters.len()).map(move |k| (axis, k))) {
            let first = &axis.rows[0][k];
            let other = axis.rows.iter().map(|row| &row[k]).rfind(|value| *value != first).unwrap_or(first);
            let mut trials = (0..tried).map(|n| self.prepare(n * (self.runs - 1) / (tried - 1).max(1)));
            self.study.check_influence(&axis.parameters[k].name, [first, other], &mut trials)?;
        }
        Ok(())
    }

    /// A hash of what the record only names: the values from a file, and the state in a checkpoint.
    pub(super) fn identity(&self) -> u64 {
        let mut digest = Digest::new();
        self.axes.iter().flat_map(|axis| axis.rows.iter().flatten()).for_each(|value| digest.value(value));
        self.study.problem.resumed.iter().for_each(|resumed| digest.word(resumed.identity));
        digest.finish()
    }

    /// A line for each axis and for the scenarios.
    pub(super) fn describe(&self) -> impl Iterator<Item = String> {
        let some = |count: usize, item: &dyn Fn(usize) -> String| {
            let shown = (0..count.min(6))
                .map(item)
                .chain((count > 7).then(|| "..".to_owned()))
                .chain((count > 6).then(|| item(count - 1)));
            format!("{count} ({})", shown.collect::<Vec<_>>().join(", "))
        };
        let axes = self.axes.iter().map(move |Axis { parameters, rows }| {
            let names: Vec<_> = parameters.iter().map(|parameter| parameter.name.as_str()).collect();
            let row = |k: usize| {
                if let [only] = &rows[k][..] { only.to_string() } else { Value::List(rows[k].clone()).to_string() }
            };
            format!("{}: {}", names.join(", "), some(rows.len(), &row))
        });
        let scenarios =
            (!self.scenarios.is_empty()).then(|| some(self.scenarios.len(), &|k| self.scenarios[k].name.clone()));
        axes.chain(scenarios.map(|names| format!("scenarios: {names}")))
    }
}
