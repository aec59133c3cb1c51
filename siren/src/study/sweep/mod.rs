//! Running a problem over many values of its parameters.

mod design;
mod disk;
mod merge;
mod options;
mod running;
mod tables;

use std::path::{Path, PathBuf};

use super::{Interval, Reducer};
use crate::Stored;
use crate::data::value::{Table, Value};
use crate::run::Intervention;

/// What to vary in a [`Study`](crate::Study), and what to make of each run.
///
/// Every combination is run: of each list or series of steps, the points of the hypercube, the rows of the design,
/// the scenarios, and the replicates. With nothing to vary, it is the replicates alone.
///
/// ```
/// # use siren::prelude::*;
/// # #[component(ode)]
/// # struct Decay { #[param(default = 1.0, live)] k: f64, #[state(init = 1.0)] x: f64 }
/// # impl Ode for Decay { fn rates(&self, _: f64, rate: &mut DecayState) { rate.x = -self.k * self.x; } }
/// let sweep = Sweep::default()
///     .vary("k", [0.5, 1.0])
///     .scenario(Scenario::new("as usual"))
///     .scenario(Scenario::new("halted").set_at(1.0, "k", 0.0));
/// let swept = Study::new(Decay::default(), Run::until(2.0)).sweep(&sweep)?;
/// let x: Vec<f64> = swept.runs.column("x")?;
/// assert!((x[3] - (-1.0_f64).exp()).abs() < 1e-6);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Sweep {
    factors: Vec<(String, Levels)>,
    latin: Option<u64>,
    design: Option<PathBuf>,
    scenarios: Vec<Scenario>,
    reducers: Vec<Reducer>,
    quantiles: Option<Vec<f64>>,
    shard: Option<[u64; 2]>,
}

/// The values of one parameter.
#[derive(Clone, Debug)]
enum Levels {
    List(Vec<Value>),
    /// The start, the stop and the step.
    Steps([f64; 3]),
    Sampled(Interval),
    /// Any of those as text, whose meaning depends on the parameter's type.
    Written(String),
}

impl Sweep {
    fn with(mut self, name: &str, levels: Levels) -> Self {
        self.factors.push((name.to_owned(), levels));
        self
    }

    /// Gives each of these values to anything that [`Problem::set`](crate::Problem::set) takes.
    pub fn vary(self, name: &str, values: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        // One too many is enough to refuse, even if there is no end to them.
        self.with(name, Levels::List(values.into_iter().take(design::MOST_VALUES + 1).map(Into::into).collect()))
    }

    /// Varies a number from `start` up to and including `stop`, without the drift of adding `step` again and again.
    pub fn vary_by(self, name: &str, start: f64, stop: f64, step: f64) -> Self {
        self.with(name, Levels::Steps([start, stop, step]))
    }

    /// Makes a number an axis of the [Latin hypercube](Self::latin).
    pub fn sample(self, name: &str, interval: impl Into<Interval>) -> Self {
        self.with(name, Levels::Sampled(interval.into()))
    }

    /// Sets how many points the hypercube has. Each of so many equal slices of each axis gets one.
    pub fn latin(self, points: u64) -> Self {
        Self { latin: Some(points), ..self }
    }

    /// Takes a set of values from each row of a CSV file, whose headers are the parameters' names.
    pub fn design(self, path: impl AsRef<Path>) -> Self {
        Self { design: Some(path.as_ref().to_owned()), ..self }
    }

    /// Adds a scenario. All have the same random numbers.
    pub fn scenario(mut self, scenario: Scenario) -> Self {
        self.scenarios.retain(|earlier| earlier.name != scenario.name);
        self.scenarios.push(scenario);
        self
    }

    /// Says what to take from each variable's course. The default is [`Reducer::Final`].
    pub fn reduce(self, reducers: impl IntoIterator<Item = Reducer>) -> Self {
        Self { reducers: reducers.into_iter().collect(), ..self }
    }

    /// Sets the quantiles across replicates, in place of 0.05, 0.5 and 0.95.
    pub fn quantiles(self, quantiles: impl IntoIterator<Item = f64>) -> Self {
        Self { quantiles: Some(quantiles.into_iter().collect()), ..self }
    }

    /// Does only one of `count` equal shares of the runs, for [`merge`](Self::merge) to join.
    ///
    /// They may be numbered from 0 or from 1, since the share `count` is the share 0.
    pub fn shard(self, index: u64, count: u64) -> Self {
        Self { shard: Some([index, count]), ..self }
    }
}

/// A named set of settings, changes and actions, to compare with others in a [`Sweep`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Scenario {
    name: String,
    settings: Vec<(String, Value)>,
    planned: Vec<(f64, Intervention)>,
}

impl Scenario {
    /// A scenario that changes nothing yet.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), settings: Vec::new(), planned: Vec::new() }
    }

    /// Like [`Problem::set`](crate::Problem::set).
    pub fn set(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.settings.push((name.to_owned(), value.into()));
        self
    }

    /// Like [`Run::set_at`](crate::Run::set_at).
    pub fn set_at(mut self, time: f64, name: &str, value: impl Into<Value>) -> Self {
        self.planned.push((time, Intervention::Set(name.to_owned(), value.into())));
        self
    }

    /// Like [`Run::act_at`](crate::Run::act_at).
    pub fn act_at(mut self, time: f64, action: &str) -> Self {
        self.planned.push((time, Intervention::Act(action.to_owned())));
        self
    }
}

/// The tables of a sweep, in the order of its runs. `docs/studies/studies.md` lists their columns.
#[derive(Clone, Debug, PartialEq, Stored)]
#[non_exhaustive]
pub struct Swept {
    /// A row for each run, with its parameters, its status and its reduced variables.
    pub runs: Table,
    /// The mean, deviation and quantiles of those across replicates.
    pub summary: Table,
    /// Each run's variables over time, if the study's run has an interval or times to save at.
    pub series: Table,
    /// The mean, deviation and quantiles of those across replicates.
    pub bands: Table,
    /// How many runs came to what.
    pub tally: RunCounts,
}

/// How many of a sweep's runs came to what.
#[derive(Clone, Debug, Default, PartialEq, Eq, Stored)]
#[non_exhaustive]
pub struct RunCounts {
    /// Those that reached their end.
    pub done: u64,
    /// Those that failed or panicked.
    pub failed: u64,
    /// Those that passed the time limit. A sweep that is resumed tries them again.
    pub timed_out: u64,
    /// Those of all three kinds whose results were on the disk already.
    pub reused: u64,
    /// The first run that failed or timed out, and why.
    pub first_trouble: Option<(u64, String)>,
}
