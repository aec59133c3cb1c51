//! A run that Python steps by hand.

use std::sync::{Arc, Mutex, TryLockError};
use std::time::Duration;

use pyo3::prelude::*;

use super::arrays::{Object, from_lane, from_table, from_value};
use super::host::{Host, Stop};
use super::problem::{Checkpoint, type_of};
use super::studies::{Solution, Study};
use super::values::to_value;
use crate::agents::{AgentSet, Storage};
use crate::base::cancel::Cancel;
use crate::base::error::{Error, Result, guarded};
use crate::base::inputs::Inputs;
use crate::base::scope::{Job, Scope};
use crate::cli::warn_of_untimely_plans;
use crate::data::scene::{Focus, Viewpoint};
use crate::data::value::{Column, Form, Rows, Table, Type, Value};
use crate::run::check::Place;
use crate::run::{Integrator, Located, Save, Tolerance};
use crate::view::pictures::{Film, ScenePainter};

/// How long a step may go on after Ctrl-C. A run whose step ends in that time can be stepped again.
const PATIENCE: Duration = Duration::from_millis(600);

#[pyclass(frozen)]
pub(super) struct Simulation {
    study: Arc<crate::study::Study>,
    threads: usize,
    run: Arc<Mutex<Integrator>>,
}

fn borrow<T>(run: &Mutex<Integrator>, work: impl FnOnce(&mut Integrator) -> T) -> Result<T> {
    match run.try_lock() {
        Ok(mut run) => Ok(work(&mut run)),
        Err(TryLockError::WouldBlock) => Err(Error::usage("the simulation is in the middle of another call")),
        Err(TryLockError::Poisoned(_)) => Err(Error::usage("the model has panicked, so its run cannot go on")),
    }
}

/// Lets the run that this thread is in be cancelled, until the guard is dropped.
fn cancellable(stop: &Stop) -> impl Drop + use<> {
    Scope::of_job(Job { cancels: [stop.cancel.clone(), Cancel::default()], inputs: Inputs::default() }).enter()
}

/// The agents and the lane that a name is the whole of, if it is.
fn whole_lane<'a>(run: &'a Integrator, found: &Located) -> Option<(&'a dyn AgentSet, usize)> {
    let Place::Lane(variable, lane) = found.place else { return None };
    Some((run.agent_set(found.component, variable).filter(|_| found.name.is_whole())?, lane))
}

/// Takes a step. After a panic the run has failed, and keeps its rows.
fn step(run: &mut Integrator) -> Result<bool> {
    guarded(|| run.step()).inspect_err(|error| run.fail(error))
}

/// A row for each agent, with its id and its `lanes`.
fn table_of(run: &Integrator, lanes: &[Located]) -> Result<Table> {
    let types: Vec<Type> = lanes.iter().map(|lane| lane.declaration.ty).collect();
    let columns = lanes.iter().flat_map(|lane| Column::all(lane.declaration.name, lane.declaration.ty));
    let mut table = Table::ending_with([Column::new("id", Form::Int)].into_iter().chain(columns).collect(), &types);
    let values = lanes.iter().map(|lane| run.read(lane)).collect::<Result<Vec<_>>>()?;
    let values: Vec<_> =
        values.iter().filter_map(|it| if let Value::ById(lane) = it { Some(lane) } else { None }).collect();
    let mut row = Vec::new();
    for (at, &id) in values.first().into_iter().flat_map(|lane| lane.ids()).enumerate() {
        row.clear();
        row.push(Value::Id(id));
        values.iter().zip(&types).for_each(|(lane, &ty)| Column::fill(&lane.values()[at], ty, &mut row));
        table.push(&row)?;
    }
    Ok(table)
}

impl Simulation {
    fn on_threads<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Integrator, &Stop) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let run = Arc::clone(&self.run);
        Host { threads: self.threads, patience: PATIENCE, progress: None }.run(py, move |stop| {
            let _entered = cancellable(stop);
            borrow(&run, |run| work(run, stop))?
        })
    }

    fn locate(&self, name: &str) -> Result<Located> {
        self.study.problem.plan.locate(name, &[])
    }
}

#[pymethods]
impl Simulation {
    #[new]
    fn new(py: Python<'_>, study: &Study) -> PyResult<Self> {
        let (own, threads) = (Arc::clone(&study.study), study.threads);
        warn_of_untimely_plans(&own)?;
        let run = Host { threads, ..Host::default() }.run(py, move |stop| {
            let _entered = cancellable(stop);
            own.run.check(&own.problem).and_then(|()| own.start(0, &[]))
        })?;
        Ok(Self { study: Arc::clone(&study.study), threads, run: Arc::new(run.into()) })
    }

    /// The time, the number of syncs, the seed, and whether the run can go on.
    fn status(&self) -> PyResult<(f64, u64, u64, bool)> {
        Ok(borrow(&self.run, |run| (run.time(), run.steps(), run.solution().seed(), run.is_running()))?)
    }

    /// Takes up to `count` syncs, while the time is before `until`. Returns false if the run ends first.
    fn step(&self, py: Python<'_>, count: u64, until: Option<f64>) -> PyResult<bool> {
        let tolerance = Tolerance { start: self.study.run.start };
        self.on_threads(py, move |run, stop| {
            for _ in 0..count {
                if stop.is_asked() || until.is_some_and(|until| !tolerance.before(run.time(), until)) {
                    break;
                } else if !step(run)? {
                    return Ok(false);
                }
            }
            Ok(true)
        })
    }

    fn get<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Object<'py>> {
        let found = self.locate(name)?;
        let lane = borrow(&self.run, |run| {
            let (agents, lane) = whole_lane(run, &found)?;
            Some(from_lane(py, agents, lane, found.declaration.ty).and_then(|it| Ok(run.wait_for_gpu().map(|()| it)?)))
        })?;
        let ty = type_of(&found);
        lane.unwrap_or_else(|| from_value(py, &self.on_threads(py, move |run, _| run.read(&found))?, ty))
    }

    fn set(&self, py: Python<'_>, name: String, value: &Object<'_>) -> PyResult<()> {
        let (found, mut value) = (self.locate(&name)?, to_value(value)?);
        self.on_threads(py, move |run, _| {
            if let (Some((agents, lane)), Value::List(_)) = (whole_lane(run, &found), &value)
                && let Storage::Cells(lattice) = agents.storage(lane)
            {
                let cells = value.flattened(&lattice.layout().shape());
                value = Value::List(cells.map_err(|error| error.within(format!("writing `{name}`")))?);
            }
            run.set(&name, value).map_err(|error| error.with_usage(true))
        })
    }

    fn agents<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Object<'py>> {
        let lanes = Save::Only(vec![name.to_owned()]).locate(&self.study.problem.plan)?;
        if lanes.first().is_none_or(|lane| !matches!(lane.place, Place::Lane(..)) || !lane.name.is_whole()) {
            return Err(Error::usage(format!("`{name}` is not a population or a cell grid")).into());
        }
        from_table(py, self.on_threads(py, move |run, _| table_of(run, &lanes))?)
    }

    fn act(&self, py: Python<'_>, name: String) -> PyResult<()> {
        self.on_threads(py, move |run, _| run.act(&name))
    }

    fn digest(&self, py: Python<'_>) -> PyResult<String> {
        self.on_threads(py, |run, _| Ok(format!("{:016x}", run.digest())))
    }

    fn solution(&self, py: Python<'_>) -> PyResult<Solution> {
        let (digest, solution) = self.on_threads(py, |run, _| Ok((run.digest(), run.solution().clone())))?;
        Ok(Solution::new(&self.study, digest, solution))
    }

    fn checkpoint(&self, py: Python<'_>) -> PyResult<Checkpoint> {
        self.on_threads(py, |run, _| run.checkpoint()).map(Checkpoint)
    }

    fn png(&self, py: Python<'_>, pixels: u32, view: Option<&str>, slice: Option<&str>) -> PyResult<Vec<u8>> {
        let focus = Focus::of_picture(pixels, Viewpoint::parse(view, slice)?);
        self.on_threads(py, move |run, _| ScenePainter::new(pixels)?.png(run.scene_in(focus)))
    }

    /// Runs to the end, and draws up to `frames` scenes at even intervals.
    fn gif(
        &self,
        py: Python<'_>,
        frames: u32,
        pixels: u32,
        view: Option<&str>,
        slice: Option<&str>,
    ) -> PyResult<Vec<u8>> {
        let focus = Focus::of_picture(pixels, Viewpoint::parse(view, slice)?);
        self.on_threads(py, move |run, stop| {
            let (mut film, mut filmed) = (Film::new(ScenePainter::new(pixels)?), 0);
            loop {
                let due = run.frames_due(frames);
                if std::mem::replace(&mut filmed, due) < due {
                    film.add(run.scene_in(focus), || Ok(Vec::new()))?;
                }
                if stop.is_asked() || !run.is_running() {
                    return film.finish();
                }
                step(run)?;
            }
        })
    }
}
