//! What a forecast is asked for, and its tables.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::{Figure, Inference, Posterior};
use crate::Stored;
use crate::base::error::Result;
use crate::data::value::{Column, Form, Rows, Table, Value};
use crate::study::Scenario;
use crate::study::statistics::describe;

#[derive(Clone, Debug, Default)]
pub(super) enum Draws {
    #[default]
    None,
    File(PathBuf),
    Table(Table),
}

/// Draws of a model's parameters, and the scenarios that a [`Study`](crate::Study) should [forecast](crate::Study::forecast).
///
/// ```
/// # use siren::prelude::*;
/// # #[component] struct Walk { #[param(live)] drift: f64, #[state] x: f64 }
/// # impl Model for Walk {
/// #     fn step(&mut self, ctx: &mut Context) -> Result { self.x += ctx.rng().normal(self.drift, 1.0); Ok(()) }
/// # }
/// let seen = Inference::from_series([("x", [(2.0, 2.1), (4.0, 3.9)])]).observe("x", Observe::normal().sd(0.5));
/// let study = Study::new(Walk::default(), Run::until(10.0));
/// let posterior = study.infer(&seen.prior("drift", 0.0..2.0).draws(200))?;
///
/// let halt = Scenario::new("halt").set_at(4.0, "drift", 0.0);
/// let forecasted = study.forecast(&Forecast::from_posterior(&posterior).scenario(halt).quantiles([0.1, 0.9]))?;
/// assert!(forecasted.differences.column::<f64>("q0.9")?.iter().all(|&gain| gain <= 0.0));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Forecast {
    pub(super) draws: Draws,
    pub(super) inference: Inference,
    pub(super) scenarios: Vec<Scenario>,
    pub(super) quantiles: Option<Vec<f64>>,
    pub(super) figure: Option<Figure<Forecasted>>,
}

impl Forecast {
    /// Goes on from a posterior, and from the states that its data imply.
    ///
    /// See [`Forecast`] for an example.
    pub fn from_posterior(posterior: &Posterior) -> Self {
        Self { draws: Draws::Table(posterior.draws.clone()), inference: posterior.inference.clone(), ..Self::default() }
    }

    /// Takes the draws from a CSV file, with a column for each parameter. Each run starts from the beginning, unless the
    /// forecast is [given](Self::given) data.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// let forecast = Forecast::from_draws("draws.csv").given(Inference::from_file("draws.run.toml")?);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn from_draws(path: impl AsRef<Path>) -> Self {
        Self { draws: Draws::File(path.as_ref().to_owned()), ..Self::default() }
    }

    /// Starts from the states that the data of an inference imply.
    ///
    /// See [`from_draws`](Self::from_draws) for an example.
    pub fn given(self, inference: Inference) -> Self {
        Self { inference, ..self }
    }

    /// Adds a scenario, in place of any of the same name. It is compared with the first that changes nothing, or else
    /// with one that is added as `baseline`. A setting with no time takes effect where the forecast starts.
    ///
    /// See [`Forecast`] for an example.
    pub fn scenario(mut self, scenario: Scenario) -> Self {
        self.scenarios.retain(|earlier| earlier.name != scenario.name);
        self.scenarios.push(scenario);
        self
    }

    /// Sets the quantiles of the bands, in place of 0.05, 0.5 and 0.95.
    ///
    /// See [`Forecast`] for an example.
    pub fn quantiles(self, quantiles: impl IntoIterator<Item = f64>) -> Self {
        Self { quantiles: Some(quantiles.into_iter().collect()), ..self }
    }

    #[cfg(feature = "pictures")]
    pub(crate) fn with_figure(self, figure: Figure<Forecasted>) -> Self {
        Self { figure: Some(figure), ..self }
    }
}

/// The tables of a [`Forecast`]. Beside each variable that has data, they have `observed VARIABLE`, which adds the noise
/// of observation.
///
/// See [`Forecast`] for an example.
#[derive(Clone, Debug, Stored)]
#[non_exhaustive]
pub struct Forecasted {
    /// A row for each scenario, variable and time, with the mean and the quantiles over all draws.
    pub bands: Table,
    /// The same for each draw's difference from its own baseline.
    pub differences: Table,
    /// A row for each scenario, variable, draw and time.
    pub paths: Table,
    /// The data, as their variable in the tables, a time and a value.
    pub(crate) data: Vec<(String, f64, f64)>,
}

/// One variable, or one of its strata, at each of a forecast's times.
#[derive(Clone, Stored)]
pub(super) struct Track {
    pub(super) variable: String,
    pub(super) stratum: Option<String>,
    /// What a stratum counts as where it is absent.
    pub(super) absent: f64,
    pub(super) values: Vec<f64>,
}

/// The tracks of one draw in each scenario.
pub(super) type Paths = Vec<Vec<Track>>;

impl Forecasted {
    /// The first of the scenarios is the baseline.
    pub(super) fn new(
        scenarios: &[Scenario],
        times: &[f64],
        quantiles: &[f64],
        draws: &[(u64, Paths)],
    ) -> Result<Self> {
        let mut all = IndexMap::new();
        for (draw, (scenario, tracks)) in
            draws.iter().enumerate().flat_map(|(k, (_, paths))| paths.iter().enumerate().map(move |it| (k, it)))
        {
            for track in tracks {
                let blank = || (track.absent, vec![vec![None; draws.len()]; scenarios.len()]);
                all.entry((&track.variable, &track.stratum)).or_insert_with(blank).1[scenario][draw] =
                    Some(&track.values);
            }
        }
        let has_strata = all.keys().any(|(_, stratum)| stratum.is_some());
        let table = |numbers: Vec<Column>| {
            let labels = ["scenario", "variable", "stratum"].map(|name| Column::new(name, Form::Text));
            Table::new([&labels[..2 + usize::from(has_strata)], &numbers].concat())
        };
        let (time, double) = (Column::new("t", Form::Double), |name: String| Column::new(name, Form::Double));
        let statistics =
            ["mean", "sd"].map(String::from).into_iter().chain(quantiles.iter().map(|share| format!("q{share}")));
        let mut bands =
            table([time.clone(), Column::new("runs", Form::Int)].into_iter().chain(statistics.map(double)).collect());
        let (mut differences, mut paths) =
            (bands.clone(), table(vec![Column::new("draw", Form::Int), time, double("value".into())]));
        for (k, scenario) in scenarios.iter().enumerate() {
            for (&(variable, stratum), (absent, tracks)) in &all {
                let labels = [scenario.name.as_str().into(), variable.as_str().into(), Value::from(stratum.clone())];
                let labels = &labels[..2 + usize::from(has_strata)];
                let at = |scenario: usize, draw: usize, row: usize| {
                    tracks[scenario][draw].map_or(*absent, |values| values[row])
                };
                for (row, &time) in times.iter().enumerate() {
                    let summed = |value: &dyn Fn(usize) -> f64| {
                        let values = Vec::from_iter((0..draws.len()).map(|draw| Value::Float(value(draw))));
                        [labels, &[time.into()], &describe(values.iter(), quantiles)].concat()
                    };
                    bands.push(&summed(&|draw| at(k, draw, row)))?;
                    (k > 0)
                        .then(|| differences.push(&summed(&|draw| at(k, draw, row) - at(0, draw, row))))
                        .transpose()?;
                }
                for (draw, &(number, _)) in draws.iter().enumerate() {
                    for (row, &time) in times.iter().enumerate() {
                        let value = Some(at(k, draw, row)).filter(|value| !value.is_nan());
                        paths.push(&[labels, &[number.into(), time.into(), value.into()]].concat())?;
                    }
                }
            }
        }
        Ok(Self { bands, differences, paths, data: Vec::new() })
    }
}
