//! Running a problem over many values of its parameters.

pub(super) mod design;
mod disk;
mod merge;
mod options;
mod running;
mod shape;
mod tables;

use std::path::{Path, PathBuf};

use super::{Interval, Reducer};
use crate::Stored;
use crate::base::error::{Error, Result};
use crate::data::files::{Claim, Output};
use crate::data::value::{Table, Value};
use crate::run::Intervention;

/// What to vary in a [`Study`](crate::Study), and what to make of each run.
///
/// A sweep runs every combination of its lists, its series of steps, the points of its hypercube, the rows of its
/// design, its scenarios, and the study's replicates. With nothing to vary, it runs the replicates alone.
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
    baseline: Option<String>,
    shares_noise: bool,
    figure: Option<Figure>,
}

/// The most sets of values that a figure draws a curve for.
pub(crate) const MOST_CURVES: usize = 12;

/// Draws the bands or the summary, whose first so many columns are the factors.
type Figure = super::figure::Figure<fn(&Table, usize, &Claim, &Output) -> Result>;

/// The values of one parameter.
#[derive(Clone, Debug)]
enum Levels {
    List(Vec<Value>),
    /// The start, the stop and the step.
    Steps([f64; 3]),
    Sampled(Interval),
    /// A list, steps or an interval as text, whose meaning depends on the parameter's type.
    Written(String),
}

impl Sweep {
    fn with(mut self, name: &str, levels: Levels) -> Self {
        self.factors.push((name.to_owned(), levels));
        self
    }

    /// Varies `name` over a list of values. `name` can be anything that [`Problem::set`](crate::Problem::set) takes.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// # let study = Study::new(Savings::default(), 3);
    /// let swept = study.sweep(&Sweep::default().vary("deposit", [1.0, 5.0]))?;
    /// assert_eq!(swept.runs.column::<f64>("total")?, [3.0, 15.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn vary(self, name: &str, values: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        // Taking one value over the limit is enough to refuse the list later, even if the iterator is endless.
        self.with(name, Levels::List(values.into_iter().take(design::MOST_VALUES + 1).map(Into::into).collect()))
    }

    /// Varies a number from `start` up to and including `stop`, without the rounding error of adding `step` repeatedly.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// # let study = Study::new(Savings::default(), 3);
    /// let swept = study.sweep(&Sweep::default().vary_by("deposit", 0.1, 0.3, 0.1))?;
    /// assert_eq!(swept.runs.column::<f64>("deposit")?, [0.1, 0.2, 0.3]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn vary_by(self, name: &str, start: f64, stop: f64, step: f64) -> Self {
        self.with(name, Levels::Steps([start, stop, step]))
    }

    /// Makes a number an axis of the [Latin hypercube](Self::latin).
    ///
    /// See [`latin`](Self::latin) for an example.
    pub fn sample(self, name: &str, interval: impl Into<Interval>) -> Self {
        self.with(name, Levels::Sampled(interval.into()))
    }

    /// Sets how many points the Latin hypercube has. Each axis is cut into `points` equal slices, and each slice gets
    /// one point.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// # let study = Study::new(Savings::default(), 3);
    /// let swept = study.sweep(&Sweep::default().sample("deposit", 0.0..=4.0).latin(4))?;
    /// let mut deposits: Vec<f64> = swept.runs.column("deposit")?;
    /// deposits.sort_by(f64::total_cmp);
    /// assert!(deposits.into_iter().map(f64::floor).eq([0.0, 1.0, 2.0, 3.0]));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn latin(self, points: u64) -> Self {
        Self { latin: Some(points), ..self }
    }

    /// Takes a set of values from each row of a CSV file, whose headers are the parameters' names.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// # let study = Study::new(Savings::default(), 3);
    /// std::fs::write("design.csv", "deposit\n2\n7\n")?;
    /// let swept = study.sweep(&Sweep::default().design("design.csv"))?;
    /// assert_eq!(swept.runs.column::<f64>("total")?, [6.0, 21.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn design(self, path: impl AsRef<Path>) -> Self {
        Self { design: Some(path.as_ref().to_owned()), ..self }
    }

    /// Adds a scenario, in place of any earlier one with the same name. All scenarios get the same random numbers.
    ///
    /// See [`Scenario`] for an example.
    pub fn scenario(mut self, scenario: Scenario) -> Self {
        self.scenarios.retain(|earlier| earlier.name != scenario.name);
        self.scenarios.push(scenario);
        self
    }

    /// Sets how each variable is summed up over a run. The default is [`Reducer::Final`].
    ///
    /// See [`Reducer`] for an example.
    pub fn reduce(self, reducers: impl IntoIterator<Item = Reducer>) -> Self {
        Self { reducers: reducers.into_iter().collect(), ..self }
    }

    /// Sets the quantiles across replicates, in place of 0.05, 0.5 and 0.95.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Walk { #[state] x: f64 }
    /// # impl Model for Walk {
    /// #     fn step(&mut self, ctx: &mut Context) -> Result { self.x += ctx.rng().normal(0.0, 1.0); Ok(()) }
    /// # }
    /// let study = Study::new(Walk::default(), 10).replicates(20);
    /// let summary = study.sweep(&Sweep::default().quantiles([0.25, 0.75]))?.summary;
    /// assert!(summary.column::<f64>("q0.25")?[0] < summary.column::<f64>("q0.75")?[0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn quantiles(self, quantiles: impl IntoIterator<Item = f64>) -> Self {
        Self { quantiles: Some(quantiles.into_iter().collect()), ..self }
    }

    /// Compares every run with the same replicate of a baseline, which is a scenario's name or one of the varied values
    /// as `NAME=VALUE`. The two share their random numbers, so their difference varies far less than either does.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Walk { #[param] drift: f64, #[state] x: f64 }
    /// # impl Model for Walk {
    /// #     fn step(&mut self, ctx: &mut Context) -> Result { self.x += ctx.rng().normal(self.drift, 9.0); Ok(()) }
    /// # }
    /// let sweep = Sweep::default().vary("drift", [0.0, 0.1]).baseline("drift=0");
    /// let differences = Study::new(Walk::default(), 10).replicates(5).sweep(&sweep)?.differences;
    /// assert!(differences.column::<f64>("low")?[0] > 0.99 && differences.column::<f64>("high")?[0] < 1.01);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn baseline(self, baseline: impl Into<String>) -> Self {
        Self { baseline: Some(baseline.into()), ..self }
    }

    /// Gives every row of a [design](Self::design) or a [hypercube](Self::latin) the same random numbers. By default each
    /// has its own, so that the spread of their runs includes that of chance.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let smooth = Sweep::default().sample("rate", 0.0..=1.0).latin(50).common_noise();
    /// ```
    pub fn common_noise(self) -> Self {
        Self { shares_noise: true, ..self }
    }

    #[cfg(feature = "pictures")]
    pub(crate) fn with_figure(self, figure: Figure) -> Self {
        Self { figure: Some(figure), ..self }
    }

    /// Does only one of `count` equal shares of the runs, for [`merge`](Self::merge) to join.
    ///
    /// Shards may be numbered from 0 or from 1, since shard `count` is the same as shard 0.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// # let study = Study::new(Savings::default(), 3);
    /// let sweep = Sweep::default().vary("deposit", [1.0, 2.0, 3.0, 4.0]).shard(1, 2);
    /// assert_eq!(study.sweep(&sweep)?.runs.column::<f64>("deposit")?, [2.0, 4.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn shard(self, index: u64, count: u64) -> Self {
        Self { shard: Some([index, count]), ..self }
    }
}

/// A named set of settings, changes and actions, to compare with others in a [`Sweep`].
///
/// ```
/// # use siren::prelude::*;
/// # #[component]
/// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
/// # impl Model for Savings {
/// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
/// # }
/// # let study = Study::new(Savings::default(), 3);
/// let sweep = Sweep::default()
///     .scenario(Scenario::new("as usual"))
///     .scenario(Scenario::new("doubled").set("deposit", 2.0));
/// let runs = study.sweep(&sweep)?.runs;
/// assert_eq!(runs.column::<String>("scenario")?, ["as usual", "doubled"]);
/// assert_eq!(runs.column::<f64>("total")?, [3.0, 6.0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Scenario {
    pub(super) name: String,
    pub(super) settings: Vec<(String, Value)>,
    pub(super) planned: Vec<(f64, Intervention)>,
}

impl Scenario {
    /// A scenario that changes nothing yet.
    ///
    /// See [`Scenario`] for an example.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), settings: Vec::new(), planned: Vec::new() }
    }

    /// Sets a variable before each of the scenario's runs starts, as [`Problem::set`](crate::Problem::set) does.
    ///
    /// See [`Scenario`] for an example.
    pub fn set(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.settings.push((name.to_owned(), value.into()));
        self
    }

    /// Changes a variable at `time` in each of the scenario's runs, as [`Run::set_at`](crate::Run::set_at) does.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// # let study = Study::new(Savings::default(), 3);
    /// let halted = Scenario::new("halted").set_at(2.0, "deposit", 0.0);
    /// assert_eq!(study.sweep(&Sweep::default().scenario(halted))?.runs.column::<f64>("total")?, [2.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn set_at(mut self, time: f64, name: &str, value: impl Into<Value>) -> Self {
        self.planned.push((time, Intervention::Set(name.to_owned(), value.into())));
        self
    }

    /// Takes an action at `time` in each of the scenario's runs, as [`Run::act_at`](crate::Run::act_at) does.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[state] total: f64, #[action(Self::empty)] withdraw: () }
    /// # impl Savings { fn empty(&mut self, _: &mut Context) -> Result { self.total = 0.0; Ok(()) } }
    /// # impl Model for Savings { fn step(&mut self, _: &mut Context) -> Result { self.total += 1.0; Ok(()) } }
    /// let sweep = Sweep::default().scenario(Scenario::new("spent").act_at(8.0, "withdraw"));
    /// let swept = Study::new(Savings::default(), 10).sweep(&sweep)?;
    /// assert_eq!(swept.runs.column::<f64>("total")?, [2.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn act_at(mut self, time: f64, action: &str) -> Self {
        self.planned.push((time, Intervention::Act(action.to_owned())));
        self
    }
}

/// The tables of a sweep, in the order of its runs. `docs/studies/studies.md` lists their columns.
///
/// ```
/// # use siren::prelude::*;
/// # #[component]
/// # struct Walk { #[state] x: f64 }
/// # impl Model for Walk {
/// #     fn step(&mut self, ctx: &mut Context) -> Result { self.x += ctx.rng().normal(0.0, 1.0); Ok(()) }
/// # }
/// let study = Study::new(Walk::default(), Run::steps(10).save_at(5.0)).replicates(4);
/// let swept = study.sweep(&Sweep::default())?;
/// assert_eq!((swept.runs.len(), swept.summary.len(), swept.series.len()), (4, 1, 4 * 3));
/// assert_eq!(swept.bands.column::<f64>("t")?, [0.0, 5.0, 10.0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Stored)]
#[non_exhaustive]
pub struct Swept {
    /// A row for each run, with its parameters, its status and its reduced variables.
    pub runs: Table,
    /// The mean, standard deviation and quantiles of each reduced variable across replicates.
    pub summary: Table,
    /// Each run's variables over time, if the study's run has an interval or times to save at.
    pub series: Table,
    /// The mean, standard deviation and quantiles of each variable across replicates, at each time in `series`.
    pub bands: Table,
    /// How many runs finished, failed or timed out.
    pub tally: RunCounts,
    /// A row for each run, stratum and reducer, of the variables that are [`Strata`](crate::Strata).
    pub strata: Table,
    /// Those variables over time, if there is a `series`.
    pub strata_series: Table,
    /// The mean difference of each reduced variable from the [baseline](Sweep::baseline), with its 95% confidence interval.
    pub differences: Table,
    pub(crate) records: Vec<(String, Table)>,
}

impl Swept {
    /// The rows of all runs in one table of [`Records`](crate::Records), which the study's run must name in
    /// [`save`](crate::Run::save).
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Record, Clone)] struct Catch { mass: f64 }
    /// # #[component] struct Fishery { #[records] catches: Records<Catch> }
    /// # impl Model for Fishery {
    /// #     fn step(&mut self, ctx: &mut Context) -> Result { self.catches.push(ctx.time(), Catch { mass: 2.5 }); Ok(()) }
    /// # }
    /// let study = Study::new(Fishery::default(), Run::steps(2).save(["catches"])).replicates(2);
    /// assert_eq!(study.sweep(&Sweep::default())?.records("catches")?.column::<u64>("run")?, [0, 0, 1, 1]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If no records were saved under that name.
    pub fn records(&self, name: &str) -> Result<&Table> {
        let unknown = || Error::unknown("no records were saved as", name, self.records.iter().map(|it| it.0.as_str()));
        self.records.iter().find(|(own, _)| own == name).map(|(_, table)| table).ok_or_else(unknown)
    }
}

/// How many of a sweep's runs finished, failed or timed out.
///
/// ```
/// # use siren::prelude::*;
/// # #[component]
/// # struct Share { #[param(default = 1)] heirs: u32, #[state] each: f64 }
/// # impl Model for Share {
/// #     fn step(&mut self, _: &mut Context) -> Result {
/// #         if self.heirs == 0 { return Err(Error::new("there are no heirs")); }
/// #         self.each = 1.0 / f64::from(self.heirs);
/// #         Ok(())
/// #     }
/// # }
/// // This model fails if `heirs` is 0.
/// let counts = Study::new(Share::default(), 1).sweep(&Sweep::default().vary("heirs", [2, 1, 0]))?.tally;
/// assert_eq!((counts.done, counts.failed), (2, 1));
/// assert!(matches!(counts.first_trouble, Some((2, why)) if why.contains("no heirs")));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Stored)]
#[non_exhaustive]
pub struct RunCounts {
    /// The number of runs that reached their end.
    pub done: u64,
    /// The number of runs that failed or panicked.
    pub failed: u64,
    /// The number of runs that passed the time limit. A sweep that is resumed tries them again.
    pub timed_out: u64,
    /// How many of the counted runs were not run again, since their results were on the disk already.
    pub reused: u64,
    /// The number of the first run that failed or timed out, and its error message.
    pub first_trouble: Option<(u64, String)>,
}

#[cfg(feature = "cli")]
impl RunCounts {
    /// Fails if any run has failed or timed out.
    pub(crate) fn check(&self) -> Result {
        let Some((run, why)) = &self.first_trouble else { return Ok(()) };
        let runs = self.done + self.failed + self.timed_out;
        let kinds =
            [(self.failed, "failed"), (self.timed_out, "timed out")].into_iter().filter(|&(count, _)| count > 0);
        let kinds: Vec<_> = kinds.map(|(count, kind)| format!("{count} of {runs} runs {kind}")).collect();
        Err(Error::new(format!("{}, starting with run {run}: {why}", kinds.join(" and "))))
    }
}
