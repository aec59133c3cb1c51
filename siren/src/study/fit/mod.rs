//! Searching for the parameters that fit some data, or that make an objective smallest.

#[cfg(feature = "bayesian")]
mod bayesian;
mod by_filter;
mod fit_files;
#[cfg(feature = "genetic")]
mod genetic;
mod history;
mod loss;
mod options;
mod running;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::Interval;
use super::observed::Source;
use crate::Choice;
use crate::base::error::Result;
use crate::data::value::{Table, Value};
use crate::run::{Problem, Solution};

/// A way to look for the best parameters. Each method gives the same result on any number of threads.
///
/// See [`Fit::search`] for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Choice)]
#[non_exhaustive]
pub enum Search {
    /// Uniform draws: a baseline, and a way to see the whole landscape.
    Random,
    /// Differential evolution. It is the default, and needs the `genetic` feature, which is on by default.
    Genetic,
    /// A Gaussian process and expected improvement, from `egobox`, for runs that are slow. It needs the `bayesian`
    /// feature.
    Bayesian,
}

/// How far a model is from the data.
///
/// For a random model it says how the data are observed: with normal errors of one unknown size, with normal errors in
/// proportion to each series' size, or as Poisson counts. The loss is then minus the particle filter's log-likelihood.
///
/// See [`Fit::loss`] for an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Choice)]
#[non_exhaustive]
pub enum Loss {
    /// The mean squared difference.
    #[default]
    Squares,
    /// The mean squared difference, with each series divided by its own root mean square, so that small series count as
    /// much as large ones.
    Scaled,
    /// The mean Poisson deviance, for counts.
    Poisson,
}

type Objective = Arc<dyn Fn(&Solution) -> Result<f64> + Send + Sync>;

/// What a [`Study`](crate::Study) should fit, and how to search.
///
/// ```
/// # use siren::prelude::*;
/// # #[component(ode)]
/// # struct Decay { #[param(default = 1.0)] k: f64, #[state(init = 1.0)] x: f64 }
/// # impl Ode for Decay { fn rates(&self, _: f64, rate: &mut DecayState) { rate.x = -self.k * self.x; } }
/// let fit = Fit::to_series([("x", [(1.0, 0.5), (2.0, 0.25)])]).vary("k", 0.1..=3.0).evaluations(400);
/// let fitted = Study::new(Decay::default(), Run::default()).fit(&fit)?;
/// assert!((fitted.problem.get::<f64>("k")? - 2_f64.ln()).abs() < 1e-3);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Fit {
    source: Source,
    /// What is minimised in place of a distance from data.
    objective: Option<Objective>,
    factors: Vec<(String, Interval)>,
    search: Search,
    evaluations: Option<u64>,
    batch: Option<u64>,
    loss: Loss,
    particles: Option<u64>,
}

impl Fit {
    fn new(source: Source, objective: Option<Objective>) -> Self {
        let search = if cfg!(feature = "genetic") { Search::Genetic } else { Search::Random };
        let (factors, evaluations, batch, loss, particles) = Default::default();
        Self { source, objective, factors, search, evaluations, batch, loss, particles }
    }

    /// Fits the columns of a CSV file to the states and outputs of the same names. Each run ends at the last row.
    ///
    /// Times are as for a [`TimeSeries`](crate::TimeSeries), and may repeat. Empty cells are skipped.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// # let study = Study::new(Savings::default(), 3);
    /// std::fs::write("observed.csv", "t,total\n1,2\n2,4\n")?;
    /// let fitted = study.fit(&Fit::to_data("observed.csv"))?;
    /// assert!((fitted.problem.get::<f64>("deposit")? - 2.0).abs() < 0.05);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn to_data(path: impl AsRef<Path>) -> Self {
        Self::new(Source::of_file(path.as_ref().to_owned()), None)
    }

    /// Fits variables to observations in memory. Each series is a variable's name and its `(time, value)` pairs, and
    /// each run ends at the last time.
    ///
    /// See [`Fit`] for an example.
    pub fn to_series<'a>(series: impl IntoIterator<Item = (&'a str, impl IntoIterator<Item = (f64, f64)>)>) -> Self {
        Self::new(Source::of_series(series), None)
    }

    /// Minimises the mean of `objective` over the replicates. `objective` gets the rows that the study's run saves.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// # let study = Study::new(Savings::default(), 3);
    /// let fit = Fit::minimizing(|run| Ok((run.last::<f64>("total")? - 12.0).abs())).evaluations(300);
    /// assert!((study.fit(&fit)?.problem.get::<f64>("deposit")? - 4.0).abs() < 0.1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn minimizing(objective: impl Fn(&Solution) -> Result<f64> + Send + Sync + 'static) -> Self {
        Self::new(Source::default(), Some(Arc::new(objective)))
    }

    /// Searches over an interval of a number. Without this call, the search varies every parameter whose declared range
    /// has two ends.
    ///
    /// See [`Fit`] for an example.
    pub fn vary(mut self, name: &str, interval: impl Into<Interval>) -> Self {
        self.factors.push((name.to_owned(), interval.into()));
        self
    }

    /// Sets the search method.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// # let study = Study::new(Savings::default(), 3);
    /// let fit = Fit::to_series([("total", [(3.0, 6.0)])]).search(Search::Random).evaluations(200);
    /// assert!((study.fit(&fit)?.problem.get::<f64>("deposit")? - 2.0).abs() < 0.2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn search(self, search: Search) -> Self {
        Self { search, ..self }
    }

    /// Sets how many sets of parameters are tried. The default is 1,000 for each parameter that varies, or 25 for each
    /// in a Bayesian search.
    ///
    /// See [`batch`](Self::batch) for an example.
    pub fn evaluations(self, evaluations: u64) -> Self {
        Self { evaluations: Some(evaluations), ..self }
    }

    /// Sets how many sets of parameters are tried at once: the population of a genetic search, or the number of points
    /// that a Bayesian search suggests.
    ///
    /// The default is 10 for each parameter and at least 20 in a genetic search, 1 in a Bayesian search, and 1,024 in a
    /// random search.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// # let study = Study::new(Savings::default(), 3);
    /// // Five batches of eight.
    /// let fit = Fit::to_series([("total", [(3.0, 6.0)])]).batch(8).evaluations(40);
    /// assert_eq!(study.fit(&fit)?.history.len(), 40);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn batch(self, batch: u64) -> Self {
        Self { batch: Some(batch), ..self }
    }

    /// Sets how the distance between the model and the data is measured. The default is [`Loss::Squares`].
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// # let study = Study::new(Savings::default(), 3);
    /// let counts = [(1.0, 1.0), (2.0, 5.0)];
    /// let fit = Fit::to_series([("total", counts)]).loss(siren::Loss::Poisson).evaluations(300);
    /// // Least squares would give 2.2.
    /// assert!((study.fit(&fit)?.problem.get::<f64>("deposit")? - 2.0).abs() < 0.1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn loss(self, loss: Loss) -> Self {
        Self { loss, ..self }
    }

    /// Fixes how many copies of a random model the filter runs for each evaluation. By default there are 100 in the
    /// search, and then as many as the noise in the likelihood needs.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let fit = Fit::to_data("counts.csv").particles(20);
    /// ```
    pub fn particles(self, particles: u64) -> Self {
        Self { particles: Some(particles), ..self }
    }

    /// Compares a column of the file with a variable of another name, or with `diff(variable)`, which is the variable's
    /// change since the row before. `diff` suits daily counts, for a model that keeps a running total.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// # let study = Study::new(Savings::default(), 3);
    /// // Each row is compared with the rise in `total` over one unit of time.
    /// std::fs::write("paid.csv", "t,paid in\n1,3\n2,3\n3,3\n")?;
    /// let fitted = study.fit(&Fit::to_data("paid.csv").matching("paid in", "diff(total)"))?;
    /// assert!((fitted.problem.get::<f64>("deposit")? - 3.0).abs() < 0.05);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn matching(mut self, column: &str, variable: &str) -> Self {
        self.source.matches.push((column.to_owned(), variable.to_owned()));
        self
    }

    /// Names the column of times, for a file in which several columns could hold the times. `"date+time"` joins a
    /// column of dates with a column of times of day.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// # let study = Study::new(Savings::default(), 3);
    /// std::fs::write("weekly.csv", "week,day,total\n1,7,14\n2,14,28\n")?;
    /// let fitted = study.fit(&Fit::to_data("weekly.csv").time_column("day"))?;
    /// assert_eq!(fitted.comparison.column::<f64>("t")?, [7.0, 14.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn time_column(mut self, column: impl Into<String>) -> Self {
        self.source.time_column = column.into();
        self
    }

    /// Names the column that says which stratum a row is of, for a variable with [`Strata`](crate::Strata). By default it
    /// is the column `stratum`, or else the only column that is neither the time nor a variable.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// std::fs::write("cases.csv", "t,district,source,cases\n7,north,lab,12\n7,south,lab,3\n")?;
    /// let fit = Fit::to_data("cases.csv").stratum_column("district");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn stratum_column(mut self, column: impl Into<String>) -> Self {
        self.source.stratum_column = column.into();
        self
    }

    /// Sets the date, such as `2024-03-31`, that is time 0 in the file. By default it is the date that is time 0 in the
    /// problem's time series, or else the file's earliest date.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// # let study = Study::new(Savings::default(), 3);
    /// std::fs::write("dated.csv", "date,total\n2024-04-02,4\n2024-04-05,10\n")?;
    /// let fitted = study.fit(&Fit::to_data("dated.csv").origin("2024-03-31"))?;
    /// assert_eq!(fitted.comparison.column::<f64>("t")?, [2.0, 5.0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn origin(mut self, date: impl Into<String>) -> Self {
        self.source.origin = date.into();
        self
    }
}

impl fmt::Debug for Fit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fit").field("factors", &self.factors).field("search", &self.search).finish_non_exhaustive()
    }
}

/// What a search found.
///
/// ```
/// # use siren::prelude::*;
/// # #[component]
/// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
/// # impl Model for Savings {
/// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
/// # }
/// # let study = Study::new(Savings::default(), 3);
/// let fitted = study.fit(&Fit::to_series([("total", [(1.0, 2.0), (3.0, 6.0)])]).evaluations(300))?;
/// assert_eq!(fitted.best[0].0, "savings.deposit");
/// assert!(fitted.loss < 0.05);
/// assert_eq!((fitted.history.len(), fitted.comparison.len()), (300, 2));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fitted {
    /// The study's problem, with the best parameters set.
    pub problem: Problem,
    /// The best value of each parameter that was varied, under its full name.
    pub best: Vec<(String, Value)>,
    /// The loss with the best parameters.
    pub loss: f64,
    /// A row for each set of parameters that was tried, with its loss or its error, and the best loss until then.
    pub history: Table,
    /// A row for each observation, beside the best fit's value for it. For a random model, that is the value that is
    /// expected from the observations before.
    pub comparison: Table,
    /// A row for each parameter, with its `best` value and the `low` and `high` ends of its 95% confidence interval. That
    /// is from the curvature of the likelihood, and is cut off at the interval that was searched.
    pub intervals: Table,
}

/// Gives the loss at some points of the unit cube, which is infinite where the model failed.
///
/// Once the evaluations run out, it gives fewer losses than there were points.
type LossFunction<'a> = &'a mut dyn FnMut(&[Vec<f64>]) -> Result<Vec<f64>>;
