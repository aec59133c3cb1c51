//! Inference: the posterior of a model's parameters, the states that its data imply, and forecasts.
//!
//! A `Plan` says what one set of parameters gives, such as its likelihood by the particle `filter`. The samplers in
//! `tempering` and `abc` ask an `Evaluator` for many of those at once, which shares them among threads and ranks, and
//! keeps a journal.

mod abc;
mod evaluator;
mod filter;
mod filtered;
mod forecast;
mod forecasting;
mod gaussian;
mod mixture;
mod observe;
mod options;
mod plan;
mod posterior;
mod prior;
mod rules;
mod sampling;
mod stages;
mod tempering;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

pub(super) use self::evaluator::{Evaluator, Files, check_particles};
pub use self::filtered::Filtered;
pub use self::forecast::{Forecast, Forecasted};
pub(super) use self::gaussian::{Cholesky, Gaussian};
pub use self::observe::{Argument, Observe};
pub(super) use self::plan::{Plan, Task, Unknown};
pub use self::posterior::Posterior;
pub use self::prior::Prior;
pub(super) use self::rules::Rule;
use super::observed::Source;
use crate::base::error::Result;
use crate::data::files::{Claim, Output};
use crate::run::Solution;

/// What a user's function makes of a run's saved rows.
type OfRun = Arc<dyn Fn(&Solution) -> Result<Vec<f64>> + Send + Sync>;

/// What stands in for the data, when the user gives a function of a whole run.
#[derive(Clone)]
enum Own {
    LogLikelihood(OfRun),
    /// The function, and what it gives for the data.
    Summaries(OfRun, Vec<f64>),
}

type Figure<T> = super::figure::Figure<fn(&T, &Claim, &Output) -> Result>;

/// Data, how they were observed, and priors, from which a [`Study`](crate::Study) can [infer](crate::Study::infer) a
/// posterior.
///
/// ```
/// # use siren::prelude::*;
/// #[component(ode)]
/// struct Decay {
///     #[param]
///     rate: f64,
///     #[state(init = 100.0)]
///     left: f64,
/// }
///
/// impl Ode for Decay {
///     fn rates(&self, _t: f64, rate: &mut DecayState) {
///         rate.left = -self.rate * self.left;
///     }
/// }
///
/// let inference = Inference::from_series([("left", [(1.0, 58.0), (2.0, 39.0), (4.0, 13.0)])])
///     .prior("rate", Prior::lognormal(0.0, 1.0))
///     .observe("left", Observe::poisson())
///     .draws(400);
/// let posterior = Study::new(Decay::default(), Run::default()).infer(&inference)?;
/// posterior.check()?;
/// assert!((posterior.summary.column::<f64>("mean")?[0] - 0.5).abs() < 0.03);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Inference {
    source: Source,
    own: Option<Own>,
    priors: Vec<(String, Prior)>,
    observes: Vec<(String, Observe)>,
    draws: Option<u64>,
    particles: Option<u64>,
    evaluations: Option<u64>,
    figure: Option<Figure<Posterior>>,
}

impl Inference {
    /// Takes the data from a CSV file, which is read as by [`Fit::to_data`](crate::Fit::to_data).
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let inference = Inference::from_data("weekly.csv")
    ///     .matching("cases", "diff(reported)")
    ///     .time_column("week ending")
    ///     .stratum_column("district")
    ///     .origin("2024-03-01");
    /// ```
    pub fn from_data(path: impl AsRef<Path>) -> Self {
        Self { source: Source::of_file(path.as_ref().to_owned()), ..Self::default() }
    }

    /// Takes data in memory. Each series is a variable's name and its `(time, value)` pairs.
    ///
    /// See [`Inference`] for an example.
    pub fn from_series<'a>(series: impl IntoIterator<Item = (&'a str, impl IntoIterator<Item = (f64, f64)>)>) -> Self {
        Self { source: Source::of_series(series), ..Self::default() }
    }

    /// Takes any log-likelihood, of the rows that the study's run saves. If the model is random, the likelihood is
    /// averaged over as many runs as its noise needs.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let inference = Inference::from_log_likelihood(|run| Ok(-0.5 * (run.last::<f64>("size")? - 12.0).powi(2)));
    /// ```
    pub fn from_log_likelihood(of_run: impl Fn(&Solution) -> Result<f64> + Send + Sync + 'static) -> Self {
        Self { own: Some(Own::LogLikelihood(Arc::new(move |run| Ok(vec![of_run(run)?])))), ..Self::default() }
    }

    /// Has no likelihood, and looks for the parameters whose runs have summaries near the `observed` ones. That is
    /// approximate Bayesian computation. `of_run` gets the rows that the study's run saves.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let peak_and_size = |run: &Solution| {
    ///     Ok(vec![run.series::<f64>("infected")?.into_iter().fold(0.0, f64::max), run.last("recovered")?])
    /// };
    /// let inference = Inference::from_summaries([298.0, 512.0], peak_and_size);
    /// ```
    pub fn from_summaries(
        observed: impl IntoIterator<Item = f64>,
        of_run: impl Fn(&Solution) -> Result<Vec<f64>> + Send + Sync + 'static,
    ) -> Self {
        Self { own: Some(Own::Summaries(Arc::new(of_run), Vec::from_iter(observed))), ..Self::default() }
    }

    /// Infers a parameter, a starting value or an [argument](Argument) of the observations. A range is a uniform prior.
    /// With no priors at all, each parameter whose declared range has two ends is uniform on that.
    ///
    /// See [`Inference`] for an example.
    pub fn prior(mut self, name: &str, prior: impl Into<Prior>) -> Self {
        self.priors.push((name.to_owned(), prior.into()));
        self
    }

    /// Says how the data of a variable or a column scatter around the model. Other columns are then left out. If this
    /// is said of none, the data are summaries for approximate Bayesian computation.
    ///
    /// See [`Inference`] for an example.
    pub fn observe(mut self, name: &str, how: Observe) -> Self {
        self.observes.push((name.to_owned(), how));
        self
    }

    /// Sets the number of draws, from 40 to 100,000. The default is 2,000, or 1,000 if the model is random and has a
    /// likelihood. The work is in proportion.
    ///
    /// See [`Inference`] for an example.
    pub fn draws(self, draws: u64) -> Self {
        Self { draws: Some(draws), ..self }
    }

    /// Fixes how many copies of a random model the filter runs. By default that follows from the noise in the
    /// likelihood.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let inference = Inference::from_data("counts.csv").particles(500).evaluations(50_000);
    /// ```
    pub fn particles(self, particles: u64) -> Self {
        Self { particles: Some(particles), ..self }
    }

    /// Stops once about this many sets of parameters have been tried, even if the posterior has not converged.
    ///
    /// See [`particles`](Self::particles) for an example.
    pub fn evaluations(self, evaluations: u64) -> Self {
        Self { evaluations: Some(evaluations), ..self }
    }

    /// As [`Fit::matching`](crate::Fit::matching).
    ///
    /// See [`from_data`](Self::from_data) for an example.
    pub fn matching(mut self, column: &str, variable: &str) -> Self {
        self.source.matches.push((column.to_owned(), variable.to_owned()));
        self
    }

    /// As [`Fit::time_column`](crate::Fit::time_column).
    ///
    /// See [`from_data`](Self::from_data) for an example.
    pub fn time_column(mut self, column: impl Into<String>) -> Self {
        self.source.time_column = column.into();
        self
    }

    /// As [`Fit::stratum_column`](crate::Fit::stratum_column).
    ///
    /// See [`from_data`](Self::from_data) for an example.
    pub fn stratum_column(mut self, column: impl Into<String>) -> Self {
        self.source.stratum_column = column.into();
        self
    }

    /// As [`Fit::origin`](crate::Fit::origin).
    ///
    /// See [`from_data`](Self::from_data) for an example.
    pub fn origin(mut self, date: impl Into<String>) -> Self {
        self.source.origin = date.into();
        self
    }

    #[cfg(feature = "pictures")]
    pub(crate) fn with_figure(self, figure: Figure<Posterior>) -> Self {
        Self { figure: Some(figure), ..self }
    }
}

impl fmt::Debug for Inference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Inference")
            .field("priors", &self.priors)
            .field("observes", &self.observes)
            .finish_non_exhaustive()
    }
}
