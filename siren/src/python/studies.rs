//! Runs and studies, from the options that the command line and TOML also have.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::arrays::{Object, from_column, from_table, from_value};
use super::host::{Host, Served};
use super::package;
use super::problem::{Problem, type_of};
use super::values::to_value;
use crate::base::board::{Board, LogType};
use crate::base::error::{Error, Result};
use crate::cli::warn_of_untimely_plans;
use crate::data::files::Output;
use crate::data::value::{Table, Type};
use crate::run::Run;
use crate::study::config::{Entries, Entry, Options, Origin};
use crate::study::{self, Fit, choose_seed, tidy};

/// A problem with the options of one call.
#[pyclass(frozen)]
pub(super) struct Study {
    pub(super) study: Arc<study::Study>,
    given: Arc<Options>,
    pub(super) threads: usize,
    out: Option<Output>,
}

/// The fields of a study's result, if it has any to show, and the exception to raise with them.
type Outcome<'py> = (Option<Bound<'py, PyDict>>, Option<PyErr>);

fn fields<'py>(
    py: Python<'py>,
    tables: impl IntoIterator<Item = (impl AsRef<str>, Table)>,
) -> PyResult<Bound<'py, PyDict>> {
    let all = PyDict::new(py);
    tables.into_iter().try_for_each(|(name, table)| all.set_item(name.as_ref(), from_table(py, table)?))?;
    Ok(all)
}

impl Study {
    fn serve<T: Send + 'static>(
        &self,
        progress: &Object<'_>,
        work: impl FnOnce(&study::Study, &Options, Option<Output>) -> Result<T> + Send + 'static,
    ) -> PyResult<Served<T>> {
        let (mut study, given, out) = (study::Study::clone(&self.study), Arc::clone(&self.given), self.out.clone());
        let board = study.follower.insert(Board::default()).clone();
        let host = Host { threads: self.threads, progress: Some((board, progress)), ..Host::default() };
        host.serve(progress.py(), move |stop| {
            study.cancel = Some(stop.cancel.clone());
            work(&study, &given, out)
        })
    }

    /// Does a study, and makes its result a `dict`. `show` also says whether that result is a failure.
    fn carry_out<'py, T: Send + 'static>(
        &self,
        progress: &Object<'py>,
        work: impl FnOnce(&study::Study, &Options, Option<Output>) -> Result<T> + Send + 'static,
        show: impl FnOnce(Python<'py>, T) -> PyResult<(Bound<'py, PyDict>, Result)>,
    ) -> PyResult<Outcome<'py>> {
        match self.serve(progress, work)? {
            (Err(error), interruption) => Ok((None, interruption.or_else(|| Some(error.into())))),
            (Ok(result), interruption) => {
                let (fields, verdict) = show(progress.py(), result)?;
                fields.set_item("seed", self.study.seed())?;
                Ok((Some(fields), interruption.or_else(|| verdict.err().map(PyErr::from))))
            }
        }
    }
}

#[pymethods]
impl Study {
    /// Each option is the argument that gave it, its keys in a TOML file, and its value.
    #[new]
    fn new(
        problem: &Problem,
        options: Vec<(String, Vec<String>, Object<'_>)>,
        threads: usize,
        out: Option<(PathBuf, bool, bool)>,
    ) -> PyResult<Self> {
        let entry = |(argument, path, value): (String, Vec<String>, Object<'_>)| {
            Ok(Entry { path, value: to_value(&value)?, origin: Origin::Argument(argument), from_start: false })
        };
        let given = problem.problem.options(&Entries(options.into_iter().map(entry).collect::<PyResult<_>>()?))?;
        let study = study::Study::new(&problem.problem, Run::default()).named(&problem.name, package().cli.version);
        let mut study = study.with_options(&given)?;
        study.held.clone_from(&problem.held);
        let out = out.map(|(path, force, resume)| Output { force, resume, ..Output::new(path) });
        if study.run.seed.is_none() && study.problem.resumed.is_none() {
            let earlier = out.as_ref().filter(|out| out.resume).and_then(study::Study::seed_of_fit);
            let seed = *study.run.seed.insert(earlier.unwrap_or_else(choose_seed));
            crate::log!(LogType::Info, "the seed is {seed}; pass `seed={seed}` to repeat this run");
        }
        Ok(Self { study: study.into(), given: given.into(), threads, out })
    }

    /// The results of each replicate that started, and any exception to raise with them.
    fn solve(&self, progress: &Object<'_>) -> PyResult<(Vec<Solution>, Option<PyErr>)> {
        warn_of_untimely_plans(&self.study)?;
        let (solved, interruption) = self.serve(progress, |study, _, _| Ok(study.solve()))?;
        let (saved, error) = solved?.map_or_else(|it| (it.saved, Some(it.error)), |saved| (saved, None));
        let solutions = saved.into_iter().map(|it| Solution::new(&self.study, it.digest().unwrap_or(0), it));
        Ok((solutions.collect(), interruption.or_else(|| error.map(PyErr::from))))
    }

    fn sweep<'py>(&self, progress: &Object<'py>) -> PyResult<Outcome<'py>> {
        warn_of_untimely_plans(&self.study)?;
        self.carry_out(
            progress,
            |study, given, _| study.sweep(&given.sweep),
            |py, swept| {
                let study::Swept { runs, summary, series, bands, tally, strata, strata_series, differences, records } =
                    swept;
                let names = ["runs", "summary", "series", "bands", "strata", "strata_series", "differences"];
                let all = fields(
                    py,
                    names.into_iter().zip([runs, summary, series, bands, strata, strata_series, differences]),
                )?;
                all.set_item("records", fields(py, records)?)?;
                Ok((all, tally.check()))
            },
        )
    }

    fn fit<'py>(&self, progress: &Object<'py>) -> PyResult<Outcome<'py>> {
        let work = |study: &study::Study, given: &Options, out: Option<Output>| {
            let fit = Fit::given(given.fit.clone())?;
            out.map_or_else(|| study.fit(&fit), |out| study.write_fit(&fit, out))
        };
        self.carry_out(progress, work, |py, fitted| {
            let tables =
                [("history", fitted.history), ("comparison", fitted.comparison), ("intervals", fitted.intervals)];
            let (all, best) = (fields(py, tables)?, PyDict::new(py));
            fitted
                .best
                .iter()
                .try_for_each(|(name, it)| best.set_item(name, from_value(py, it, Type::Float("f64"))?))?;
            all.set_item("best", best)?;
            all.set_item("loss", fitted.loss)?;
            Ok((all, Ok(())))
        })
    }

    fn sensitivity<'py>(&self, progress: &Object<'py>) -> PyResult<Outcome<'py>> {
        self.carry_out(
            progress,
            |study, given, _| study.sensitivity(&given.sensitivity),
            |py, indices| Ok((fields(py, [("indices", indices)])?, Ok(()))),
        )
    }

    fn infer<'py>(&self, progress: &Object<'py>) -> PyResult<Outcome<'py>> {
        let work = |study: &study::Study, Options { inference, .. }: &Options, out: Option<Output>| {
            out.map_or_else(|| study.infer(inference), |out| study.write_inference(inference, out))
        };
        self.carry_out(progress, work, |py, posterior| {
            let verdict = posterior.check();
            let study::Posterior { draws, summary, predictive, particles, evaluations, doubts, cautions, .. } =
                posterior;
            let all = fields(py, [("draws", draws), ("summary", summary), ("predictive", predictive)])?;
            all.set_item("particles", particles)?;
            all.set_item("evaluations", evaluations)?;
            all.set_item("doubts", doubts)?;
            all.set_item("cautions", cautions)?;
            Ok((all, verdict))
        })
    }

    fn filter<'py>(&self, progress: &Object<'py>) -> PyResult<Outcome<'py>> {
        self.carry_out(
            progress,
            |study, given, _| study.filter(&given.inference),
            |py, filtered| {
                let all = fields(py, [("states", filtered.states)])?;
                all.set_item("log_likelihood", filtered.log_likelihood)?;
                all.set_item("standard_error", filtered.standard_error)?;
                all.set_item("particles", filtered.particles)?;
                Ok((all, Ok(())))
            },
        )
    }

    fn forecast<'py>(&self, progress: &Object<'py>) -> PyResult<Outcome<'py>> {
        warn_of_untimely_plans(&self.study)?;
        self.carry_out(
            progress,
            |study, given, _| study.forecast(&given.forecast.clone().given(given.inference.clone())),
            |py, it| {
                Ok((fields(py, [("bands", it.bands), ("differences", it.differences), ("paths", it.paths)])?, Ok(())))
            },
        )
    }
}

/// What one run has saved. It is turned into tables and arrays only when they are asked for.
#[pyclass(frozen)]
pub(super) struct Solution {
    study: Arc<study::Study>,
    solution: crate::run::Solution,
    #[pyo3(get)]
    digest: String,
}

impl Solution {
    pub(super) fn new(study: &Arc<study::Study>, digest: u64, solution: crate::run::Solution) -> Self {
        Self { study: Arc::clone(study), solution, digest: format!("{digest:016x}") }
    }
}

#[pymethods]
impl Solution {
    #[getter]
    fn seed(&self) -> u64 {
        self.solution.seed()
    }

    #[getter]
    fn rep(&self) -> u64 {
        self.solution.replicate()
    }

    fn names(&self) -> Vec<String> {
        self.solution.names().iter().map(ToString::to_string).collect()
    }

    fn times<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        numpy::PyArray1::from_slice(py, self.solution.times()).into_bound_py_any(py)
    }

    /// A saved variable, by its place among the `names`.
    fn column<'py>(&self, py: Python<'py>, place: usize) -> PyResult<Object<'py>> {
        let saved = self.study.run.save.locate(&self.study.problem.plan)?;
        let found = saved.get(place).ok_or_else(|| Error::usage("there is no such column"))?;
        from_column(py, self.solution.columns[place].clone(), type_of(found))
    }

    fn tables<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        fields(py, py.detach(|| tidy::tables(&self.study, &self.solution))?)
    }
}
