//! The filter by itself, at the parameters that a study has.

use std::sync::Arc;

use super::evaluator::{FIRST_PARTICLES, check_particles};
use super::plan::{QUANTILES, Target, ln_mean};
use super::{Evaluator, Files, Inference, Plan, Task};
use crate::Stored;
use crate::base::error::{Error, Result};
use crate::compute::math::exp;
use crate::data::files::Output;
use crate::data::value::{Column, Form, Rows, Table, Value};
use crate::run::{Located, Save};
use crate::study::observed::{Series, is_result};
use crate::study::results::JOURNAL;
use crate::study::statistics::moments;
use crate::study::{Order, Study};

/// How many independent filters give the likelihood of a random model, and the noise that is aimed at in each.
const FILTERS: u64 = 16;
const NOISE: f64 = 0.2;

/// What the particle filter has found.
///
/// See [`Study::filter`] for an example.
#[derive(Clone, Debug, Stored)]
#[non_exhaustive]
pub struct Filtered {
    /// The logarithm of the mean likelihood of 16 independent filters, or of as many as the study has replicates.
    pub log_likelihood: f64,
    /// The standard error of that.
    pub standard_error: f64,
    /// The number of particles in each filter.
    pub particles: u64,
    /// A row for each variable and time of observation, with its `mean` and quantiles given the data until then, and the
    /// effective number of particles `ess`. It is from one of the filters.
    pub states: Table,
}

/// The variables that a study names in `save`, or else its states and outputs.
pub(super) fn results(study: &Study) -> Result<Vec<Located>> {
    let mut variables = study.run.save.locate(&study.problem.plan)?;
    let is_named = matches!(study.run.save, Save::Only(_));
    match variables.iter().find(|found| is_named && !found.is_number() && found.ty().of_each_stratum().is_none()) {
        Some(found) => Err(Error::usage(format!("`{}` is not a number; name one item, as in `x[0]`", found.name))),
        None => {
            variables.retain(|found| is_named || is_result(found));
            Ok(variables)
        }
    }
}

impl Inference {
    /// A plan with no unknowns, which follows the study's results too.
    fn plan_of_filter(&self, study: &Study) -> Result<Arc<Plan>> {
        check_particles(self.particles)?;
        let numbers = results(study)?.into_iter().filter(Located::is_number);
        let followed =
            numbers.map(|found| Series::new(&study.problem, &found.name.to_string())).collect::<Result<_>>()?;
        let plan = Plan::new(study, self, Vec::new(), followed)?;
        match (&plan.target, plan.unknowns.first()) {
            (Target::Data { rules, .. }, None) if !rules.is_empty() => Ok(Arc::new(plan)),
            (_, Some(unknown)) => Err(Error::usage(format!(
                "the filter infers nothing, so give `{}` a number in --observe",
                unknown.name
            ))),
            _ => {
                Err(Error::usage("the filter needs data, and how they were observed, as in `--observe cases=poisson`"))
            }
        }
    }
}

fn states(plan: &Plan, answer: &[f64]) -> Result<Table> {
    let names = ["t", "mean"].map(String::from).into_iter().chain(QUANTILES.map(|share| format!("q{share}")));
    let numbers = names.chain(["ess".to_owned()]).map(|name| Column::new(name, Form::Double));
    let mut table = Table::new([Column::new("variable", Form::Text)].into_iter().chain(numbers).collect());
    let Target::Data { stages, .. } = &plan.target else { return Ok(table) };
    let names = stages.series.iter().map(|series| Series { is_change: false, ..series.clone() }.name());
    for (name, k) in names.zip(0..).collect::<indexmap::IndexMap<_, usize>>() {
        for (stage, numbers) in stages.all.iter().zip(answer[1..].chunks(1 + 4 * stages.series.len())) {
            let numbers = [stage.time].into_iter().chain(numbers[1 + 4 * k..][..4].iter().copied()).chain([numbers[0]]);
            table.push(&Vec::from_iter([name.as_str().into()].into_iter().chain(numbers.map(Value::Float))))?;
        }
    }
    Ok(table)
}

impl Study {
    /// Runs the particle filter at the study's own parameters, for the log-likelihood of some data and the states that
    /// they imply. It uses no priors of the model's parameters.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Walk { #[state] x: f64 }
    /// # impl Model for Walk {
    /// #     fn step(&mut self, ctx: &mut Context) -> Result { self.x += ctx.rng().normal(0.0, 1.0); Ok(()) }
    /// # }
    /// let seen = Inference::from_series([("x", [(1.0, 2.0)])]).observe("x", Observe::normal().sd(1.0)).particles(500);
    /// let filtered = Study::new(Walk::default(), Run::default()).filter(&seen)?;
    /// assert!((filtered.log_likelihood + 2.266).abs() < 0.1 && (filtered.states.column::<f64>("mean")?[0] - 1.0).abs() < 0.2);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If a name or the data is wrong, the model fails, or no particle could have given the data.
    pub fn filter(&self, inference: &Inference) -> Result<Filtered> {
        self.carry_out_filter(inference, None)
    }

    /// Like [`filter`](Self::filter), and writes the states to a file with a record beside it.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// # fn write(study: Study, inference: Inference) -> Result {
    /// println!("{}", study.write_filter(&inference, "states.csv")?.log_likelihood);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for `filter`, and if a file exists or cannot be written.
    pub fn write_filter(&self, inference: &Inference, output: impl Into<Output>) -> Result<Filtered> {
        self.carry_out_filter(inference, Some(&output.into()))
    }

    fn carry_out_filter(&self, inference: &Inference, output: Option<&Output>) -> Result<Filtered> {
        let study = &*self.fail_on_all_ranks(self.supervised(Order::Together, true))?;
        let plan = study.fail_on_all_ranks(study.count_runs(1).and_then(|_| inference.plan_of_filter(study)))?;
        let record = study.record(&[JOURNAL.to_owned()]) + &inference.record(&[]);
        Evaluator::lead(&plan, &Files { output, beside: Vec::new(), others: Vec::new(), record }, |evaluator| {
            let (particles, filters) = match (plan.is_random(std::iter::repeat_n(Vec::new(), 16))?, inference.particles)
            {
                (false, _) => (1, 1),
                (true, Some(particles)) => (particles, FILTERS),
                (true, None) => (evaluator.choose_particles(8 * FIRST_PARTICLES, &[Vec::new()], NOISE)?.0, FILTERS),
            };
            let filters = if study.replicates > 1 { study.replicates } else { filters };
            let answers = evaluator.evaluate(&Task::Likelihood(particles), &vec![Vec::new(); filters as usize - 1])?;
            let mut each = answers.into_iter().map(|answer| Ok(answer?[0])).collect::<Result<Vec<_>>>()?;
            let mut with_states = || evaluator.evaluate(&Task::States(particles), &[Vec::new()])?.remove(0);
            let mut last = with_states()?;
            each.push(last[0]);
            let log_likelihood = ln_mean(&each);
            for _ in (0..FILTERS).take_while(|_| log_likelihood.is_finite()) {
                last = if last[0].is_finite() { break } else { with_states()? };
            }
            if !last[0].is_finite() {
                return Err(Error::new(
                    "hardly any run could have given the data, so the likelihood is 0 or too small to estimate",
                ));
            }
            let ratios = Vec::from_iter(each.iter().map(|own| exp(own - log_likelihood)));
            let standard_error = moments(&ratios).1.map_or(0.0, |sd| sd / (filters as f64).sqrt());
            let states = states(&plan, &last)?;
            evaluator.save(None, &states).map(|()| Filtered { log_likelihood, standard_error, particles, states })
        })
    }
}
