//! An inference that has passed its checks, and what it computes for one set of parameters.

use std::sync::Arc;

use super::filter::Filter;
use super::observe::Law;
use super::prior::Shape;
use super::stages::Stages;
use super::{Inference, OfRun, Own, Prior, Rule};
use crate::Stored;
use crate::base::error::{Error, Result};
use crate::base::scope::muted;
use crate::compute::math::{exp, ln};
use crate::compute::random::{Key, Purpose, Stream, split};
use crate::data::value::{Column, Form, Value};
use crate::run::{Integrator, Problem, Run};
use crate::study::Study;
use crate::study::factor::{Factor, Parameter, stream};
use crate::study::measure::drive;
use crate::study::observed::{Observed, Series};

/// A number that is inferred: a variable of the model, or an argument of the observations.
#[derive(Clone)]
pub(in crate::study) struct Unknown {
    pub(in crate::study) name: String,
    pub(in crate::study) parameter: Option<Parameter>,
    pub(in crate::study) prior: Prior,
}

impl From<Factor> for Unknown {
    fn from(factor: Factor) -> Self {
        Self { name: factor.parameter.name.clone(), prior: factor.interval().into(), parameter: Some(factor.parameter) }
    }
}

impl Unknown {
    fn of_model(problem: &Problem, name: &str, prior: Prior) -> Result<Self> {
        if let Shape::Within(interval) = prior.0 {
            return Factor::new(problem, name, interval).map(Self::from);
        }
        let parameter = Parameter::find(problem, name)?;
        if parameter.number_type().is_none() {
            return Err(Error::usage(format!("cannot infer `{name}`: it is a `{}`, and not a number", parameter.ty)));
        }
        let unknown = Self { name: parameter.name.clone(), parameter: Some(parameter), prior };
        unknown.check()?;
        let (mut trial, mut rng) = (problem.clone(), stream(0));
        let mut set = |_| trial.set(name, unknown.cell(unknown.value(prior.draw(&mut rng)))).err();
        match Vec::from_iter((0..100).filter_map(&mut set)) {
            refusals if refusals.len() > 75 => {
                Err(refusals[0].clone().within(format!("most of the prior `{prior}` is out of range")))
            }
            _ => Ok(unknown),
        }
    }

    fn check(&self) -> Result {
        self.prior.check().map_err(|why| Error::usage(format!("the prior of `{}`: {why}", self.name)))
    }

    fn is_whole(&self) -> bool {
        self.parameter.as_ref().is_some_and(Parameter::is_whole)
    }

    /// The number at a free coordinate.
    pub(super) fn value(&self, free: f64) -> f64 {
        self.prior.value(free, self.is_whole())
    }

    pub(in crate::study) fn cell(&self, value: f64) -> Value {
        if self.is_whole() { Value::Int(value as i128) } else { Value::Float(value) }
    }

    pub(in crate::study) fn column(&self) -> Column {
        let own = self.parameter.as_ref().and_then(|parameter| parameter.columns().pop());
        own.unwrap_or_else(|| Column::new(&self.name, Form::Double))
    }
}

/// What to compute for a set of parameters. The number is that of the particles.
#[derive(Clone, Debug, PartialEq, Stored)]
pub(in crate::study) enum Task {
    /// The log-likelihood.
    Likelihood(u64),
    /// The log-likelihood, and then for each observation its expected value and a draw of it, given those before.
    Predictions(u64),
    /// The log-likelihood, and then for each stage its effective number of particles, and the mean and the
    /// [`QUANTILES`] of each series.
    States(u64),
    /// The summaries of one run.
    Summaries,
    /// How far those are from the observed ones, with each divided by its scale.
    Distance(Vec<f64>),
}

pub(super) const QUANTILES: [f64; 3] = [0.05, 0.5, 0.95];

pub(super) enum Target {
    /// The rules are empty if there is no likelihood.
    Data {
        observed: Observed,
        stages: Stages,
        rules: Vec<Rule>,
        run: Box<Run>,
    },
    Own(Own),
}

pub(in crate::study) struct Plan {
    pub(in crate::study) study: Study,
    pub(in crate::study) unknowns: Vec<Unknown>,
    pub(super) target: Target,
}

/// The logarithm of the mean of some numbers, from their logarithms.
pub(super) fn ln_mean(logarithms: &[f64]) -> f64 {
    let top = logarithms.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let mean = logarithms.iter().map(|it| exp(it - top)).sum::<f64>() / logarithms.len() as f64;
    if top.is_finite() { top + ln(mean) } else { top }
}

impl Inference {
    /// The unknowns that are the model's own.
    pub(super) fn parameters(&self, study: &Study) -> Result<Vec<Unknown>> {
        let mut unknowns = Vec::<Unknown>::new();
        for (name, prior) in self.priors.iter().filter(|(name, _)| study.problem.settable(name).is_ok()) {
            let unknown = Unknown::of_model(&study.problem, name, *prior)?;
            unknowns.retain(|earlier| earlier.name != unknown.name);
            unknowns.push(unknown);
        }
        Ok(unknowns)
    }
}

impl Plan {
    /// `unknowns` are the model's own. The filter also keeps the values of the `followed` series.
    pub(super) fn new(
        study: &Study,
        inference: &Inference,
        mut unknowns: Vec<Unknown>,
        followed: Vec<Series>,
    ) -> Result<Self> {
        let plan = match &inference.own {
            Some(_) if !inference.observes.is_empty() => {
                return Err(Error::usage("`observe` is for data, and not for a function of a whole run"));
            }
            Some(Own::Summaries(_, observed)) if observed.is_empty() || observed.iter().any(|it| !it.is_finite()) => {
                return Err(Error::usage("the observed summaries must be one or more finite numbers"));
            }
            Some(own) => Self { study: study.clone(), unknowns, target: Target::Own(own.clone()) },
            None if inference.source.is_empty() => return Err(Error::usage("there are no data; pass --data FILE")),
            None => {
                let observed = inference.observed(study)?;
                let rules = inference.rules(&observed, &study.problem, &mut unknowns)?;
                Self::following(study, unknowns, observed, rules, followed)
            }
        };
        for (name, _) in inference.priors.iter().filter(|(name, _)| plan.unknowns.iter().all(|it| it.name != *name)) {
            study.problem.settable(name).map_err(|error| error.within("a prior"))?;
        }
        plan.unknowns.iter().try_for_each(Unknown::check)?;
        let run = if let Target::Data { run, .. } = &plan.target { run } else { &study.run };
        run.check(&study.problem).map(|()| plan)
    }

    /// A plan for observations, with a rule for each series.
    pub(in crate::study) fn of_data(
        study: &Study,
        unknowns: Vec<Unknown>,
        observed: Observed,
        rules: Vec<Rule>,
    ) -> Self {
        Self::following(study, unknowns, observed, rules, Vec::new())
    }

    fn following(
        study: &Study,
        unknowns: Vec<Unknown>,
        observed: Observed,
        rules: Vec<Rule>,
        followed: Vec<Series>,
    ) -> Self {
        let stages = Stages::new(&observed, followed, &study.run);
        let run = Box::new(stages.run(&study.run, stages.end()));
        Self { study: study.clone(), unknowns, target: Target::Data { observed, stages, rules, run } }
    }

    /// The summaries that runs are compared with, if there is no likelihood.
    pub(super) fn summaries(&self) -> Option<Vec<f64>> {
        match &self.target {
            Target::Data { observed, rules, .. } => {
                rules.is_empty().then(|| observed.each().map(|(_, seen)| seen.value).collect())
            }
            Target::Own(Own::Summaries(_, observed)) => Some(observed.clone()),
            Target::Own(Own::LogLikelihood(_)) => None,
        }
    }

    /// A draw from the priors, in free coordinates.
    pub(super) fn draw(&self, rng: &mut Stream) -> Vec<f64> {
        self.unknowns.iter().map(|unknown| unknown.prior.draw(rng)).collect()
    }

    pub(super) fn log_prior(&self, free: &[f64]) -> f64 {
        self.unknowns.iter().zip(free).map(|(unknown, &free)| unknown.prior.log_density(free)).sum()
    }

    pub(super) fn values(&self, free: &[f64]) -> Vec<f64> {
        self.unknowns.iter().zip(free).map(|(unknown, &free)| unknown.value(free)).collect()
    }

    /// The study's problem, with the unknowns at these values.
    pub(in crate::study) fn problem(&self, values: &[f64]) -> Result<Problem> {
        let mut problem = self.study.problem.clone();
        let mut own = self.unknowns.iter().zip(values).filter(|(unknown, _)| unknown.parameter.is_some());
        own.try_for_each(|(unknown, &value)| problem.set(&unknown.name, unknown.cell(value)).map(drop))
            .map(|()| problem)
    }

    /// The law of each series, unless these values make one invalid.
    pub(super) fn laws(&self, values: &[f64]) -> Option<Vec<Law<'_>>> {
        let Target::Data { rules, .. } = &self.target else { return Some(Vec::new()) };
        rules.iter().map(|rule| Some(rule.law(values)).filter(Law::is_valid)).collect()
    }

    /// A run with the random numbers of an evaluation.
    pub(super) fn numbered(&self, run: &Run, number: u64) -> Run {
        run.clone().replicate(self.study.run.source(&self.study.problem).1.wrapping_add(number))
    }

    /// Random numbers for drawing the observations of an evaluation.
    pub(super) fn noise(&self, number: u64) -> Stream {
        Key::for_component(self.study.seed(), number, "#observations").stream(Purpose::Step, 0)
    }

    /// Does a task, with the random numbers of the evaluation `number`.
    pub(super) fn work(self: &Arc<Self>, task: &Task, values: &[f64], number: u64) -> Result<Vec<f64>> {
        let (plan, task, values) = (Arc::clone(self), task.clone(), values.to_vec());
        muted(|| self.study.run_in_parallel(move || plan.carry_out(&task, &values, number)))
    }

    fn carry_out(&self, task: &Task, values: &[f64], number: u64) -> Result<Vec<f64>> {
        let (Ok(problem), Some(laws)) = (self.problem(values), self.laws(values)) else {
            // A prior is cut off where a value is out of range.
            return Ok(vec![if let Task::Distance(_) = task { f64::INFINITY } else { f64::NEG_INFINITY }]);
        };
        match (task, &self.target) {
            (Task::Distance(scales), _) => {
                let (summaries, observed) = (self.summarise(problem, number)?, self.summaries().unwrap_or_default());
                Ok(vec![super::abc::distance(&summaries, &observed, scales)])
            }
            (Task::Summaries, _) => self.summarise(problem, number),
            (
                &(Task::Likelihood(count) | Task::Predictions(count) | Task::States(count)),
                Target::Data { stages, run, .. },
            ) => {
                let filter = Filter::new(stages, problem, &self.numbered(run, number), count as usize)?;
                self.filter(filter, stages, &laws, task, number)
            }
            (&(Task::Likelihood(count) | Task::Predictions(count) | Task::States(count)), Target::Own(_)) => {
                let each = |k| Ok(self.summarise(problem.clone(), split(number, k))?[0]);
                match ln_mean(&(0..count).map(each).collect::<Result<Vec<_>>>()?) {
                    wrong if wrong == f64::INFINITY => Err(Error::new("the log-likelihood is infinite")),
                    log_likelihood => Ok(vec![log_likelihood]),
                }
            }
        }
    }

    fn filter<'a>(
        &self,
        mut filter: Filter<'a>,
        stages: &'a Stages,
        laws: &[Law<'_>],
        task: &Task,
        number: u64,
    ) -> Result<Vec<f64>> {
        let mut noise = matches!(task, Task::Predictions(_)).then(|| self.noise(number));
        let mut answer = vec![f64::NAN; 1 + noise.as_ref().map_or(0, |_| 2 * stages.observations)];
        for stage in &stages.all {
            filter.advance(stage)?;
            if let Some(noise) = &mut noise {
                for seen in &stage.seen {
                    let expected = filter.weighted().map(|(particle, weight)| weight * particle.value(seen)).sum();
                    answer[1 + 2 * seen.place] = laws[seen.series].middle(expected);
                    answer[2 + 2 * seen.place] = laws[seen.series].draw(filter.pick().value(seen), noise);
                }
            }
            if !filter.weigh(laws) {
                break;
            } else if let Task::States(_) = task {
                answer.push(filter.effective_size());
                (0..stages.series.len()).for_each(|series| answer.extend(spread(&filter, series)));
            }
        }
        answer[0] = filter.log_likelihood;
        Ok(answer)
    }

    /// The model's value for each observation in one run, or what the user's function makes of that run.
    fn summarise(&self, problem: Problem, number: u64) -> Result<Vec<f64>> {
        match &self.target {
            Target::Data { stages, run, .. } => {
                let (mut filter, mut values) =
                    (Filter::new(stages, problem, &self.numbered(run, number), 1)?, vec![0.0; stages.observations]);
                for stage in &stages.all {
                    filter.advance(stage)?;
                    stage.seen.iter().for_each(|seen| values[seen.place] = filter.pick().value(seen));
                }
                Ok(values)
            }
            Target::Own(_) => self.probe(problem, number).map(|(values, _)| values),
        }
    }

    /// Like [`summarise`](Self::summarise), with every check, and says whether the run may have drawn a random number.
    fn probe(&self, problem: Problem, number: u64) -> Result<(Vec<f64>, bool)> {
        let (run, mut answer) = (if let Target::Data { run, .. } = &self.target { run } else { &self.study.run }, None);
        let judge = |run: &Integrator| {
            if !run.is_running() {
                let values = match &self.target {
                    Target::Data { observed, .. } => observed.predicted(run.solution(), |found| run.read(found))?,
                    Target::Own(Own::LogLikelihood(of_run)) => checked(of_run, run, 1)?,
                    Target::Own(Own::Summaries(of_run, observed)) => checked(of_run, run, observed.len())?,
                };
                answer = Some((values, run.may_have_drawn()));
            }
            Ok(())
        };
        drive(problem, &self.numbered(run, number), None, judge, drop).map(|()| answer.unwrap_or_default())
    }

    /// Whether what is compared with the data differs between replicates, at any of some sets of values.
    ///
    /// # Errors
    /// If the model fails at all of them.
    pub(in crate::study) fn is_random(self: &Arc<Self>, points: impl Iterator<Item = Vec<f64>>) -> Result<bool> {
        let (mut failure, mut same, mut drawing) = (None, 0, 0);
        for (values, pair) in points.zip(0..) {
            let probe = |number| {
                let (plan, values) = (Arc::clone(self), values.clone());
                muted(|| self.study.run_in_parallel(move || plan.probe(plan.problem(&values)?, number)))
            };
            let both = probe(2 * pair).and_then(|(first, drew)| Ok((drew, drew && probe(2 * pair + 1)?.0 != first)));
            self.study.supervisor.check()?;
            match both {
                Ok((_, true)) => return Ok(true),
                Ok((drew, false)) => (same, drawing) = (same + 1, drawing + u32::from(drew)),
                Err(error) => failure = failure.or(Some(error)),
            }
            if same >= if drawing > 0 { 16 } else { 2 } {
                break;
            }
        }
        failure
            .filter(|_| same == 0)
            .map_or(Ok(false), |error| Err(error.within("every run failed, and the first said")))
    }
}

fn checked(of_run: &OfRun, run: &Integrator, len: usize) -> Result<Vec<f64>> {
    match of_run(run.solution())? {
        values if values.len() != len => {
            Err(Error::usage(format!("a run has {} summaries, and the data have {len}", values.len())))
        }
        values if values.iter().any(|value| value.is_nan()) => Err(Error::new("the function of the run gives NaN")),
        values => Ok(values),
    }
}

/// The mean and the [`QUANTILES`] of a series over the particles.
fn spread(filter: &Filter<'_>, series: usize) -> [f64; 4] {
    let mut all = Vec::from_iter(filter.weighted().map(|(particle, weight)| (particle.level(series), weight)));
    all.sort_by(|a, b| a.0.total_cmp(&b.0));
    let [low, middle, high] = QUANTILES.map(|share| {
        let mut sums = all.iter().scan(0.0, |sum, &(level, weight)| {
            *sum += weight;
            Some((level, *sum))
        });
        sums.find(|&(_, sum)| sum >= share).map_or(f64::NAN, |(level, _)| level)
    });
    [all.iter().map(|(level, weight)| level * weight).sum(), low, middle, high]
}
