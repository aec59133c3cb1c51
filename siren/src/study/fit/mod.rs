//! Searching for the parameters that fit some data, or that make an objective smallest.

#[cfg(feature = "bayesian")]
mod bayesian;
mod fit_files;
#[cfg(feature = "genetic")]
mod genetic;
mod observed;
mod options;
mod running;
mod series;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Interval;
use crate::Choice;
use crate::base::error::Result;
use crate::data::value::{Table, Value};
use crate::run::{Problem, Solution};

/// A way to look for the best parameters. Each gives the same result on any number of threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Choice)]
#[non_exhaustive]
pub enum Search {
    /// Uniform draws: a baseline, and a way to see the whole landscape.
    Random,
    /// Differential evolution. It is the default, and needs the `genetic` feature, which is on by default.
    Genetic,
    /// A Gaussian process and expected improvement, from `egobox`, for runs that are slow. It needs the `bayesian` feature.
    Bayesian,
}

/// How far a model is from the data. With several replicates, the model is their mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Choice)]
#[non_exhaustive]
pub enum Loss {
    /// The mean squared difference.
    #[default]
    Squares,
    /// The same, with each series divided by its own root mean square, so that small ones count as much as large.
    Scaled,
    /// The mean Poisson deviance, for counts.
    Poisson,
}

type Objective = Arc<dyn Fn(&Solution) -> Result<f64> + Send + Sync>;

#[derive(Clone)]
enum Target {
    File(PathBuf),
    /// Variables, each with its times and values.
    Series(Vec<(String, Vec<(f64, f64)>)>),
    Objective(Objective),
}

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
    target: Target,
    factors: Vec<(String, Interval)>,
    search: Search,
    evaluations: Option<u64>,
    batch: Option<u64>,
    loss: Loss,
    /// Headers, each with its variable.
    matches: Vec<(String, String)>,
    origin: String,
    time_column: String,
}

impl Fit {
    fn new(target: Target) -> Self {
        let search = if cfg!(feature = "genetic") { Search::Genetic } else { Search::Random };
        let (evaluations, batch, loss) = (None, None, Loss::default());
        Self {
            target,
            factors: Vec::new(),
            search,
            evaluations,
            batch,
            loss,
            matches: Vec::new(),
            origin: String::new(),
            time_column: String::new(),
        }
    }

    /// Fits the columns of a CSV file to the states and outputs of the same names. Each run ends at the last row.
    ///
    /// Times are as for a [`TimeSeries`](crate::TimeSeries), and may repeat. Empty cells are passed over.
    pub fn to_data(path: impl AsRef<Path>) -> Self {
        Self::new(Target::File(path.as_ref().to_owned()))
    }

    /// The same, for variables that each have some pairs of a time and a value.
    pub fn to_series<'a>(series: impl IntoIterator<Item = (&'a str, impl IntoIterator<Item = (f64, f64)>)>) -> Self {
        Self::new(Target::Series(
            series.into_iter().map(|(name, pairs)| (name.to_owned(), Vec::from_iter(pairs))).collect(),
        ))
    }

    /// Makes the mean of `objective` over the replicates as small as it can. It gets what the study's run saves.
    pub fn minimizing(objective: impl Fn(&Solution) -> Result<f64> + Send + Sync + 'static) -> Self {
        Self::new(Target::Objective(Arc::new(objective)))
    }

    /// Searches over a number. If none is named, it is every parameter whose declared range has two ends.
    pub fn vary(mut self, name: &str, interval: impl Into<Interval>) -> Self {
        self.factors.push((name.to_owned(), interval.into()));
        self
    }

    /// Says how to search.
    pub fn search(self, search: Search) -> Self {
        Self { search, ..self }
    }

    /// Sets how many sets of parameters are tried: by default 1,000 for each that varies, or 25 in a Bayesian search.
    pub fn evaluations(self, evaluations: u64) -> Self {
        Self { evaluations: Some(evaluations), ..self }
    }

    /// Sets how many are tried at once: the population of a genetic search, or the points that a Bayesian one suggests.
    ///
    /// By default that is 10 for each parameter and at least 20, or else 1.
    pub fn batch(self, batch: u64) -> Self {
        Self { batch: Some(batch), ..self }
    }

    /// Says how to measure the distance from the data.
    pub fn loss(self, loss: Loss) -> Self {
        Self { loss, ..self }
    }

    /// Compares a column of the file with a variable of another name, or with `diff(variable)`, which is its change since
    /// the row before. That suits daily counts, for a model that keeps a running total.
    pub fn matching(mut self, column: &str, variable: &str) -> Self {
        self.matches.push((column.to_owned(), variable.to_owned()));
        self
    }

    /// Names the column of times, for a file in which two could be that. `"date+time"` joins a date and a time of day.
    pub fn time_column(self, column: impl Into<String>) -> Self {
        Self { time_column: column.into(), ..self }
    }

    /// Sets the date, such as `2024-03-31`, that is time 0 in the file. Otherwise it is that of the problem's time series, or the earliest.
    pub fn origin(self, date: impl Into<String>) -> Self {
        Self { origin: date.into(), ..self }
    }
}

impl fmt::Debug for Fit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fit").field("factors", &self.factors).field("search", &self.search).finish_non_exhaustive()
    }
}

/// What a search found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fitted {
    /// The study's problem, with the best parameters set.
    pub problem: Problem,
    /// Those parameters, under their full names.
    pub best: Vec<(String, Value)>,
    /// Their loss.
    pub loss: f64,
    /// A row for each set that was tried, with its loss or its error, and the best loss until then.
    pub history: Table,
    /// A row for each observation, beside the best fit's value for it.
    pub comparison: Table,
}

/// Gives the loss at some points of the unit cube, which is infinite where the model failed.
///
/// Once the evaluations run out, it gives fewer losses than there were points.
type Judge<'a> = &'a mut dyn FnMut(&[Vec<f64>]) -> Result<Vec<f64>>;
