//! Observations, and the variables of a model that they are compared with.

mod series;
mod source;

use std::path::Path;

use indexmap::IndexMap;

pub(super) use self::series::{Observation, Series, Timeline};
use self::source::Given;
pub(super) use self::source::Source;
use crate::base::board::LogType;
use crate::base::error::{Error, Result};
use crate::data::files::{Hints, Origin, Sheet, TIME_HEADERS, TimeColumn, is_same_unit};
use crate::data::value::{Role, Value};
use crate::run::{Length, Located, Problem, Run, Solution, Tolerance};
use crate::study::Study;

#[derive(Clone)]
pub(super) struct Observed {
    pub(super) series: Vec<Series>,
}

/// Says why a value cannot be an observation of a series, if it cannot.
pub(super) type Objection<'a> = &'a dyn Fn(&Series, f64) -> Option<String>;

/// Adds an observation, or says why it cannot be used.
fn admit(series: &mut Series, seen: Observation, study: &Study, objection: Objection<'_>) -> Result<(), String> {
    let start = study.problem.resumed.as_ref().map_or(study.run.start, |resumed| resumed.origin.time);
    let Observation { since, time, value } = seen;
    Err(match since {
        _ if !(time.is_finite() && value.is_finite()) => format!("{value} at t = {time} is not finite"),
        _ if time < start => format!("t = {time} is before the run starts at {start}"),
        Some(since) if Tolerance { start: time }.before(since, start) => {
            format!("it counts from t = {since}, before the run starts at {start}; start earlier, or leave it out")
        }
        _ => {
            objection(series, value).map_or(Ok(()), Err)?;
            series.observations.push(Observation { since: since.map(|since| since.max(start)), ..seen });
            return Ok(());
        }
    })
}

pub(super) fn is_result(found: &Located) -> bool {
    matches!(found.declaration.role, Role::State | Role::Output)
        && !found.declaration.is_special()
        && (found.is_number() || found.ty().of_each_stratum().is_some())
}

/// The result of which a header such as `cases[2]` or `cases[north]` names a part. The brackets may hold a unit instead.
fn part_of(problem: &Problem, header: &str) -> Option<Series> {
    let series = Series::new(problem, header).ok().filter(|it| header.ends_with(']') && is_result(&it.variable))?;
    let unit = series.variable.declaration.unit;
    let is_unit = |label: &str| !unit.is_empty() && is_same_unit(label, unit);
    (!series.stratum.as_deref().is_some_and(is_unit)).then_some(series)
}

/// A column, and the variable that it is compared with.
type Matched = (usize, Series);

/// The columns that are compared, and the column of strata if one is needed.
fn matched(
    sheet: &Sheet,
    clock: &TimeColumn,
    problem: &Problem,
    source: &Source,
    names: &[String],
) -> Result<(Vec<Matched>, Option<usize>)> {
    let mut matched = Vec::new();
    for (header, variable) in &source.matches {
        let column = sheet.require(&[header])?;
        matched.retain(|&(earlier, _)| earlier != column);
        matched.push((column, Series { header: header.clone(), ..Series::new(problem, variable)? }));
    }
    let (named, mut unused, known) = (matched.len(), Vec::new(), sheet.locate_all(names)?);
    for (column, header) in
        sheet.headers().iter().enumerate().filter(|&(column, header)| !clock.has(column) && !header.is_empty())
    {
        if matched[..named].iter().any(|&(taken, _)| taken == column) {
            continue;
        }
        let Some(name) = part_of(problem, header).map(|_| header.as_str()).or(known[column]) else {
            unused.push(column);
            continue;
        };
        let found = Series::new(problem, name).map_err(|error| sheet.header_error(Some(column), error))?;
        if matched[named..].iter().any(|(_, earlier)| earlier.name() == found.name()) {
            return Err(sheet.header_error(Some(column), format!("an earlier column is `{name}` too")));
        } else if matched[..named].iter().all(|(_, earlier)| earlier.name() != found.name()) {
            matched.push((sheet.choose(column), Series { header: header.clone(), ..found }));
        }
    }
    if matched.is_empty() {
        let short: Vec<_> = names.iter().filter(|name| !name.contains('.')).take(20).map(String::as_str).collect();
        return Err(sheet.header_error(
            None,
            format!("no header is one of `{}`; say which is, with --match COLUMN=VARIABLE", short.join("`, `")),
        ));
    }
    let strata = matched.iter().find(|(_, series)| series.lacks_stratum());
    let strata = strata.map(|(_, series)| stratum_column(sheet, source, &unused, series)).transpose()?;
    let unused =
        Vec::from_iter(unused.into_iter().filter(|&it| Some(it) != strata).map(|it| sheet.headers()[it].as_str()));
    if !unused.is_empty() {
        crate::log!(
            LogType::Info,
            "the data's `{:.200}` is no state or output, so it is not fitted",
            unused.join("`, `")
        );
    }
    for (column, Series { variable, is_change, .. }) in &matched {
        // A change since the last row may be headed as a rate.
        (!is_change)
            .then(|| sheet.check_unit(*column, format_args!("`{}`", variable.name), variable.declaration.unit))
            .transpose()?;
        let checked = clock.unit(sheet).map_or(Ok(()), |unit| problem.check_time_unit(unit, variable.component));
        let advice = "convert them, or take the unit out of the header";
        checked.map_err(|error| sheet.header_error(Some(clock.column), error.advising(advice)))?;
    }
    sheet.mention_totals();
    Ok((matched, strata))
}

/// The column that says which stratum of `series` each row is of.
fn stratum_column(sheet: &Sheet, source: &Source, unused: &[usize], series: &Series) -> Result<usize> {
    if !source.stratum_column.is_empty() {
        return sheet.require(&[&source.stratum_column]);
    }
    let advice = format!("`{}` has strata, so name the column of their labels with --stratum-column", series.name());
    let only = if let [only] = *unused { Some(only) } else { None };
    sheet.find(&["stratum"])?.or(only).ok_or_else(|| sheet.header_error(None, advice))
}

impl Observed {
    pub(super) fn new(source: &Source, study: &Study, objection: Objection<'_>) -> Result<Self> {
        match &source.file {
            Some(path) => Self::read(path, study, source, objection),
            None => Self::given(&source.given, study, objection),
        }
    }

    fn read(path: &Path, study: &Study, source: &Source, objection: Objection<'_>) -> Result<Self> {
        let results = study.problem.plan.variables().into_iter().filter(is_result);
        let mut names: Vec<_> =
            results.flat_map(|found| [found.name.variable().to_owned(), found.name.to_string()]).collect();
        let wanted =
            names.iter().chain(source.matches.iter().map(|(header, _)| header)).map(String::as_str).chain(TIME_HEADERS);
        let sheet = Sheet::open(path, &wanted.collect::<Vec<_>>())?;
        let parts = sheet.headers().iter().filter_map(|header| part_of(&study.problem, header));
        for Series { variable, .. } in parts.filter(|part| part.stratum.is_some()) {
            // The file has a column for each stratum, and so none for the whole.
            names.retain(|name| name != variable.name.variable() && *name != variable.name.to_string());
        }
        let shared = study.problem.epoch()?;
        let origin = if source.origin.is_empty() {
            shared.as_deref().map_or(Origin::Earliest, Origin::Shared)
        } else {
            Origin::Given(&source.origin)
        };
        let data = source.matches.iter().map(|(header, _)| sheet.require(&[header])).collect::<Result<Vec<_>>>()?;
        let option = "--time-column (`time_column`)";
        let clock = TimeColumn::read(
            &sheet,
            &Hints { named: &source.time_column, option, data: &data, variables: &names },
            origin,
        )?;
        let (matched, strata) = matched(&sheet, &clock, &study.problem, source, &names)?;
        let (columns, series): (Vec<_>, Vec<_>) = matched.into_iter().unzip();
        let TimeColumn { mut times, epoch, .. } = clock;
        if let Some(mut epoch) = epoch.filter(|_| source.origin.is_empty()) {
            // Move time 0 back by one period, so that the first count has a period to cover.
            if shared.is_none() && series.iter().any(|series| series.is_change) {
                let lead = Timeline::new(times.iter().copied()).first_span();
                times.iter_mut().for_each(|time| *time += lead);
                epoch = format!("{lead} day{} before {epoch}", if lead == 1.0 { "" } else { "s" });
            }
            crate::log!(LogType::Info, "time 0 is {epoch}; pass --origin to choose another date");
        }
        let (rows, mut times) = (Timeline::new(times.iter().copied()), times.into_iter());
        // A column of a variable with strata becomes a series for each label.
        let mut all = IndexMap::new();
        sheet.each(|line| {
            let time = times.next();
            for (k, (&column, whole)) in columns.iter().zip(&series).enumerate() {
                let Some((time, value)) = time.zip(line.get::<Option<f64>>(column)?) else { continue };
                let label = strata.filter(|_| whole.lacks_stratum()).map(|column| line.text(column).trim().to_owned());
                let part = |(_, label): &(usize, Option<String>)| Series {
                    stratum: label.clone().or(whole.stratum.clone()),
                    ..whole.clone()
                };
                let series = all.entry((k, label)).or_insert_with_key(part);
                let seen = series.observation(&rows, time, value);
                admit(series, seen, study, objection).map_err(|fault| line.error(column, fault))?;
            }
            Ok(())
        })?;
        all.sort_by_cached_key(|&(k, _), _| k);
        let series = Vec::from_iter(all.into_values());
        if series.is_empty() {
            return Err(sheet.header_error(Some(columns[0]), "it has no values"));
        }
        Ok(Self { series })
    }

    fn given(given: &Given, study: &Study, objection: Objection<'_>) -> Result<Self> {
        let mut all = Vec::new();
        for (name, pairs) in given {
            let (mut series, rows) =
                (Series::new(&study.problem, name)?, Timeline::new(pairs.iter().map(|pair| pair.0)));
            if series.lacks_stratum() {
                return Err(Error::usage(format!("`{name}` has strata; name one, as in `{name}[north]`")));
            }
            for &(time, value) in pairs {
                let seen = series.observation(&rows, time, value);
                admit(&mut series, seen, study, objection)
                    .map_err(|fault| Error::usage(format!("the series of `{name}`: {fault}")))?;
            }
            all.push(series);
        }
        let observed = Self { series: all };
        if observed.each().next().is_none() {
            Err(Error::usage("there are no observations to fit"))
        } else {
            Ok(observed)
        }
    }

    pub(super) fn each(&self) -> impl Iterator<Item = (&Series, &Observation)> {
        self.series.iter().flat_map(|series| series.observations.iter().map(move |seen| (series, seen)))
    }

    /// The times at which the model must be read, in order.
    pub(super) fn times(&self) -> Vec<f64> {
        Timeline::new(self.each().flat_map(|(_, seen)| seen.since.into_iter().chain([seen.time]))).into_times()
    }

    /// A run that ends at the last observation, and saves what the observations need.
    pub(super) fn run(&self, run: &Run) -> Run {
        let times = self.times();
        let run = Run { length: times.last().copied().map(Length::Until), ..run.clone() };
        run.save(self.series.iter().map(|series| &series.variable.name).collect::<Vec<_>>()).save_at(times)
    }

    /// The model's value for each observation. `last` gives a variable's final value, for observations after a run that
    /// stopped early.
    pub(super) fn predicted(&self, solution: &Solution, last: impl Fn(&Located) -> Result<Value>) -> Result<Vec<f64>> {
        let mut all = Vec::new();
        for series @ Series { variable, observations, .. } in &self.series {
            let mut saved = solution.values(&variable.name.to_string())?;
            saved.push(last(variable)?);
            series.pick_stratum(&mut saved)?;
            let at = |time: f64| {
                let row = solution.times().partition_point(|&saved| Tolerance { start: 0.0 }.before(saved, time));
                let value = &saved[row];
                let unfit = || Error::new(format!("`{}` is {value} at t = {time}", variable.name));
                value.as_number().filter(|number| number.is_finite()).ok_or_else(unfit)
            };
            for seen in observations {
                all.push(at(seen.time)? - seen.since.map_or(Ok(0.0), at)?);
            }
        }
        Ok(all)
    }
}
