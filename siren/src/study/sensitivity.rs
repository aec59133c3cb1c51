//! How much of a result's variance is due to each parameter.
//!
//! Source: Saltelli and others, "Variance based sensitivity analysis of model output" (2010), table 2, (b) and (f).

use std::path::Path;

use super::bar::Bar;
use super::config::syntax::count;
use super::config::{Entry, Options, Record};
use super::factor::{Factor, set_all};
use super::measure::{Measure, Outcome};
use super::results::Results;
use super::{Interval, Order, Reducer, Study};
use crate::base::error::{Error, Result};
use crate::data::files::Output;
use crate::data::value::{Column, Form, Rows, Table, Value};
use crate::run::SaveAt;

/// The limits of the Sobol sequence: the number of its points, and half its dimensions, as each factor takes two.
const MOST_SAMPLES: u64 = 1 << 16;
const MOST_FACTORS: usize = sobol_burley::NUM_DIMENSIONS as usize / 2;

/// The parameters and results whose Sobol indices a [`Study`] should estimate.
///
/// A parameter's `first` index is the share of a result's variance that it explains alone. Its `total` index adds
/// what it explains together with others. With several replicates, the result is their mean.
///
/// ```
/// # use siren::prelude::*;
/// # #[component(function)]
/// # struct Sum { #[param] a: f64, #[param] b: f64, #[output] y: f64 }
/// # impl Function for Sum { fn compute(&self, out: &mut SumOutputs) { out.y = self.a + 2.0 * self.b; } }
/// let sensitivity = Sensitivity::default().vary("a", 0.0..=1.0).vary("b", 0.0..=1.0).samples(256);
/// let indices = Study::new(Sum::default(), Run::until(0.0)).sensitivity(&sensitivity)?;
/// assert!((indices.column::<f64>("total")?[1] - 0.8).abs() < 0.02);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Sensitivity {
    factors: Vec<(String, Interval)>,
    samples: u64,
    reducers: Vec<Reducer>,
}

impl Default for Sensitivity {
    fn default() -> Self {
        Self { factors: Vec::new(), samples: 1024, reducers: Vec::new() }
    }
}

impl Sensitivity {
    /// Varies a number over an interval. Without this call, the analysis varies every parameter whose declared range
    /// has two ends.
    ///
    /// See [`Sensitivity`] for an example.
    pub fn vary(mut self, name: &str, interval: impl Into<Interval>) -> Self {
        self.factors.push((name.to_owned(), interval.into()));
        self
    }

    /// Sets the number of base samples, in place of 1,024. Each takes two runs, and one more for each parameter.
    ///
    /// A power of two is best, and the limit is 65,536.
    ///
    /// See [`Sensitivity`] for an example.
    pub fn samples(self, samples: u64) -> Self {
        Self { samples, ..self }
    }

    /// Sets how each variable is summed up over a run. The default is [`Reducer::Final`].
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// # let study = Study::new(Savings::default(), 3);
    /// let analysis = Sensitivity::default().samples(8).reduce([Reducer::Peak, Reducer::Mean]);
    /// assert_eq!(study.sensitivity(&analysis)?.column::<String>("reducer")?, ["peak", "mean"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn reduce(self, reducers: impl IntoIterator<Item = Reducer>) -> Self {
        Self { reducers: reducers.into_iter().collect(), ..self }
    }

    /// Reads an analysis from the `[sensitivity]` section of a TOML file, such as the record of an earlier analysis.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// # let study = Study::new(Savings::default(), 3);
    /// std::fs::write("analysis.toml", "[sensitivity]\nsamples = 64\nvary.deposit = '1..2'")?;
    /// assert_eq!(study.sensitivity(&Sensitivity::from_file("analysis.toml")?)?.len(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the file cannot be read, or an entry is wrong. The error gives the entry's line and column.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Options::read(path.as_ref())?.sensitivity)
    }

    /// Takes one option of the `[sensitivity]` section. `name` is what follows the key, as in `vary.rate`.
    pub(super) fn take(&mut self, key: &str, name: &str, entry: &Entry) -> Result {
        match key {
            "vary" => self.factors.push((name.to_owned(), Interval::parse(&entry.text())?)),
            "samples" => self.samples = count(&entry.text())?,
            "reduce" => self.reducers = entry.each(|word| Value::from(word).to())?,
            _ => {
                return Err(Error::unknown("a sensitivity analysis has no option", key, ["vary", "samples", "reduce"]));
            }
        }
        Ok(())
    }
}

/// An analysis that has passed its checks.
struct Plan {
    study: Study,
    factors: Vec<Factor>,
    measure: std::sync::Arc<Measure>,
    samples: u64,
}

/// The mean of some terms, and the standard error that it would have if they were independent.
fn estimate(terms: impl Iterator<Item = f64>) -> [f64; 2] {
    let terms: Vec<_> = terms.collect();
    let (count, mean) = (terms.len() as f64, terms.iter().sum::<f64>() / terms.len() as f64);
    [mean, (terms.iter().map(|x| (x - mean) * (x - mean)).sum::<f64>() / (count - 1.0) / count).sqrt()]
}

/// Whether some results differ only by rounding, as those of a total that is conserved do.
fn is_rounding(results: &[f64], form: Form) -> bool {
    let (low, high) =
        results.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &y| (low.min(y), high.max(y)));
    let (size, noise) = (low.abs().max(high.abs()), if form == Form::Single { 1e-5 } else { 1e-12 });
    // The difference of two nearly equal numbers is tiny, and has only a few significant bits.
    let is_remainder = |y: &f64| y.to_bits().trailing_zeros() >= 40;
    let is_whole = matches!(form, Form::Int | Form::Unsigned) && high - low >= 1.0;
    !is_whole && (high - low <= noise * size || size < 1e-6 && results.iter().all(is_remainder))
}

impl Plan {
    fn new(study: &Study, analysis: &Sensitivity) -> Result<Self> {
        let (factors, samples) = (Factor::all(study, &analysis.factors)?, analysis.samples);
        if !(2..=MOST_SAMPLES).contains(&samples) || factors.len() > MOST_FACTORS {
            return Err(Error::usage(format!(
                "an analysis takes from 2 to {MOST_SAMPLES} samples, and at most {MOST_FACTORS} parameters"
            )));
        }
        study.count_runs(u128::from(samples) * (factors.len() as u128 + 2))?;
        let study = Study { run: study.run.clone().save_at(SaveAt::Never), ..study.clone() };
        study.run.check(&study.problem)?;
        Ok(Self { measure: Measure::of_numbers(&study, &analysis.reducers)?, study, factors, samples })
    }

    /// The number of points in each sample: a point A, a point B, and for each factor, A with B's value of that factor.
    fn width(&self) -> usize {
        self.factors.len() + 2
    }

    /// The results at one point, as means over the replicates.
    fn work(&self, &point: &usize) -> Result<Vec<f64>> {
        let (sample, which, seed) = (point / self.width(), point % self.width(), self.study.seed());
        let share = |axis: usize| {
            let dimension = 2 * axis + usize::from(which == 1 || which == axis + 2);
            f64::from(sobol_burley::sample(sample as u32, dimension as u32, (seed ^ seed >> 32) as u32))
        };
        let shares: Vec<_> = (0..self.factors.len()).map(share).collect();
        let mut means = vec![0.0; self.measure.columns.len() * self.measure.reducers.len()];
        for replicate in 0..self.study.replicates {
            let problem = set_all(&self.study.problem, &self.factors, &shares)?;
            match self.measure.take(&self.study, problem, self.study.replicate(replicate)) {
                Outcome::Done(done) => means.iter_mut().zip(&done.reduced).for_each(|(mean, value)| {
                    *mean += value.as_number().unwrap_or(f64::NAN) / self.study.replicates as f64;
                }),
                Outcome::Failed(why) | Outcome::TimedOut(why) => {
                    let values: Vec<_> = self
                        .factors
                        .iter()
                        .zip(shares)
                        .map(|(it, share)| format!("{} = {}", it.parameter.name, it.at(share)))
                        .collect();
                    return Err(Error::new(format!(
                        "the indices need every run, and one with {} failed: {why}",
                        values.join(", ")
                    )));
                }
            }
        }
        Ok(means)
    }

    fn indices(&self, results: &[Vec<f64>]) -> Result<Table> {
        let names = ["variable", "reducer", "parameter"].map(|name| Column::new(name, Form::Text));
        let numbers = ["first", "first_error", "total", "total_error"].map(|name| Column::new(name, Form::Double));
        let (mut table, samples) = (Table::new([&names[..], &numbers].concat()), || results.chunks(self.width()));
        let reduced =
            self.measure.columns.iter().flat_map(|column| self.measure.reducers.iter().map(move |&it| (column, it)));
        for (k, (variable, reducer)) in reduced.enumerate() {
            let base = || samples().flat_map(|points| [points[0][k], points[1][k]]);
            let [mean, _] = estimate(base());
            let [variance, _] = estimate(base().map(|y| (y - mean) * (y - mean)));
            let varies = !is_rounding(&base().collect::<Vec<_>>(), variable.form);
            for (axis, factor) in self.factors.iter().enumerate() {
                let change = |points: &[Vec<f64>]| points[axis + 2][k] - points[0][k];
                let first = estimate(samples().map(|points| (points[1][k] - mean) * change(points)));
                let total = estimate(samples().map(|points| change(points) * change(points) / 2.0));
                let shares = first
                    .into_iter()
                    .chain(total)
                    .map(|part| Some(part / variance).filter(|it| varies && it.is_finite()).into());
                let names = [variable.name.as_str().into(), reducer.into(), factor.parameter.name.as_str().into()];
                table.push(&names.into_iter().chain(shares).collect::<Vec<_>>())?;
            }
        }
        Ok(table)
    }

    fn record(&self) -> String {
        let mut record = Record(self.study.record(&[]));
        record.heading("sensitivity");
        record.put("samples", self.samples);
        record.list("reduce", self.measure.reducers.iter().copied());
        record.heading("sensitivity.vary");
        self.factors.iter().for_each(|factor| record.put(&factor.parameter.name, factor.interval().to_string()));
        record.0
    }
}

impl Study {
    /// Estimates Sobol indices. The table has a row for each variable, reducer and parameter, with the `first` and
    /// `total` indices and their standard errors.
    ///
    /// The standard errors are computed as if the points were random, so they overstate the true error. A result that
    /// varies only by rounding has no indices.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// # let study = Study::new(Savings::default(), 3);
    /// // The deposit explains all of the variance.
    /// let indices = study.sensitivity(&Sensitivity::default().vary("deposit", 1.0..=2.0).samples(128))?;
    /// assert!((indices.column::<f64>("first")?[0] - 1.0).abs() < 0.05);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If a name or an interval is wrong, or any run fails.
    pub fn sensitivity(&self, analysis: &Sensitivity) -> Result<Table> {
        self.analyse(analysis, None)
    }

    /// Like [`sensitivity`](Self::sensitivity), and writes the table to a file with a record beside it.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// # let study = Study::new(Savings::default(), 3);
    /// let indices = study.write_sensitivity(&Sensitivity::default().samples(64), "indices.csv")?;
    /// assert_eq!(std::fs::read_to_string("indices.csv")?.lines().count(), 1 + indices.len());
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// As for `sensitivity`, and if a file exists or cannot be written.
    pub fn write_sensitivity(&self, analysis: &Sensitivity, output: impl Into<Output>) -> Result<Table> {
        self.analyse(analysis, Some(&output.into()))
    }

    fn analyse(&self, analysis: &Sensitivity, output: Option<&Output>) -> Result<Table> {
        let study = &*self.fail_on_all_ranks(self.supervised(Order::Together, output.is_some()))?;
        let plan = study.fail_on_all_ranks(Plan::new(study, analysis))?;
        study.lead(&|point| plan.work(point), |workers| {
            let inputs = &study.supervisor.inputs;
            let files = Results::claim(inputs, output, Vec::new(), Vec::new())?;
            files.check_vacant().and_then(|()| plan.study.check_factors(&plan.factors))?;
            let mut results = vec![Vec::new(); plan.samples as usize * plan.width()];
            let bar = Bar::new(study, results.len() as u64 * study.replicates);
            workers.share(0..results.len(), |point, means| {
                (0..study.replicates).try_for_each(|_| bar.advance())?;
                means.map(|means| results[point] = means)
            })?;
            let table = plan.indices(&results)?;
            files.replace(&[]).and_then(|()| output.map_or(Ok(()), |output| table.save_in(&files.claim, output)))?;
            files.save_record(&plan.record(), true, inputs.fingerprints(0)).map(|()| table)
        })
    }
}
