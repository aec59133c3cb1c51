//! Carrying out a fit, and keeping its history.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::by_filter::ByFilter;
use super::fit_files::{Evaluation, FitFiles};
use super::history::{History, finite};
use super::loss::comparison;
use super::{Fit, Fitted, Loss, LossFunction, Objective, Search};
use crate::base::board::LogType;
use crate::base::error::{Error, ErrorKind, Result};
use crate::compute::random::Random;
use crate::data::files::Output;
use crate::data::value::{Column, Form, Rows, Table, Value};
use crate::run::Integrator;
use crate::study::bar::Bar;
use crate::study::factor::{Factor, set_all, stream};
use crate::study::inference::{Files, check_particles};
use crate::study::measure::drive;
use crate::study::observed::Observed;
use crate::study::workers::WorkerPool;
use crate::study::{Order, Study};

/// The most evaluations in a Bayesian search, since the time of each suggestion grows with the cube of the number of
/// points.
const MOST_BAYESIAN: u64 = 1000;
const LARGEST_BATCH: u64 = 100_000;

/// A point's place in its batch, the point, and a replicate.
type Job = (usize, Vec<f64>, u64);
/// The model's value for each observation, or the objective.
type Answer = Result<Vec<f64>>;

#[derive(Clone)]
enum FitTarget {
    Data(Arc<Observed>),
    Objective(Objective),
}

/// A fit that has passed its checks.
pub(super) struct Plan {
    /// The study, with its run changed to end at the last observation and save what is compared, if the fit has data.
    pub(super) study: Study,
    search: Search,
    aim: FitTarget,
    pub(super) factors: Vec<Factor>,
    pub(super) evaluations: u64,
    pub(super) batch: u64,
    pub(super) loss: Loss,
    pub(super) particles: Option<u64>,
}

/// The best point so far.
#[derive(crate::Stored)]
pub(super) struct Best {
    loss: f64,
    pub(super) evaluation: u64,
    point: Vec<f64>,
    /// The replicates' mean [`Answer`]. It is empty for a point from the journal, until the point has been run again.
    answer: Vec<f64>,
    /// Half the width of each parameter's 95% interval, as a share of what is searched. It is empty until the end.
    margins: Vec<f64>,
}

/// A search under way.
struct Progress<'a> {
    plan: &'a Plan,
    bar: Bar,
    best: Option<Best>,
    history: History,
    fit_files: Option<&'a mut FitFiles>,
}

impl Plan {
    fn new(study: &Study, fit: &Fit) -> Result<Self> {
        let factors = Factor::all(study, &fit.factors)?;
        let (size, search) = (factors.len() as u64, fit.search);
        let (each, usual, batches, feature) = match search {
            Search::Random => (1000, 1024, 1..=LARGEST_BATCH, true),
            Search::Genetic => (1000, (10 * size).max(20), 4..=LARGEST_BATCH, cfg!(feature = "genetic")),
            Search::Bayesian => (25, 1, 1..=MOST_BAYESIAN, cfg!(feature = "bayesian")),
        };
        let (evaluations, batch, name) =
            (fit.evaluations.unwrap_or(each * size), fit.batch.unwrap_or(usual), Value::from(search));
        if !feature {
            return Err(Error::usage(format!("a {name} search needs Siren's `{name}` feature")));
        } else if !batches.contains(&batch) {
            return Err(Error::usage(format!(
                "the batch of a {name} search is from {} to {}",
                batches.start(),
                batches.end()
            )));
        } else if search == Search::Bayesian && evaluations > MOST_BAYESIAN {
            return Err(Error::usage(format!(
                "a Bayesian search makes at most {MOST_BAYESIAN} evaluations; for more, use a genetic one"
            )));
        }
        study.count_runs(evaluations.into())?;
        check_particles(fit.particles)?;
        let aim = match &fit.objective {
            Some(objective) => FitTarget::Objective(Arc::clone(objective)),
            None => FitTarget::Data(Observed::new(&fit.source, study, &|_, value| fit.loss.objection(value))?.into()),
        };
        let mut study = study.clone();
        if let FitTarget::Data(observed) = &aim {
            study.run = observed.run(&study.run);
        }
        let Fit { loss, particles, .. } = *fit;
        study.run.check(&study.problem).map(|()| Self {
            study,
            search,
            aim,
            factors,
            evaluations,
            batch,
            loss,
            particles,
        })
    }

    fn work(&self, (_, point, replicate): &Job) -> Answer {
        let (problem, run) = (set_all(&self.study.problem, &self.factors, point)?, self.study.replicate(*replicate));
        let (aim, limit) = (self.aim.clone(), self.study.time_limit);
        self.study.run_in_parallel(move || {
            let mut answer = Ok(Vec::new());
            let judge = |run: &Integrator| {
                answer = match &aim {
                    _ if run.is_running() => return Ok(()),
                    FitTarget::Data(observed) => observed.predicted(run.solution(), |found| run.read(found)),
                    FitTarget::Objective(objective) => objective(run.solution()).map(|loss| vec![loss]),
                };
                Ok(())
            };
            drive(problem, &run, limit, judge, drop).and(answer)
        })
    }

    /// The loss of the mean of the replicates' answers, and the mean itself.
    fn score(&self, answers: &[Answer]) -> Result<(f64, Vec<f64>)> {
        let mut mean: Vec<f64> = Vec::new();
        for answer in answers {
            let answer = answer.as_ref().map_err(Error::clone)?;
            mean.resize(answer.len(), 0.0);
            mean.iter_mut().zip(answer).for_each(|(sum, value)| *sum += value);
        }
        mean.iter_mut().for_each(|sum| *sum /= answers.len() as f64);
        let loss = if let FitTarget::Data(observed) = &self.aim { self.loss.of(observed, &mean) } else { mean[0] };
        finite(loss).map(|loss| (loss, mean))
    }

    /// Searches a unit cube of `size` dimensions.
    #[cfg_attr(not(feature = "bayesian"), expect(unused_variables))]
    pub(super) fn search(&self, size: usize, evaluations: u64, judge: LossFunction<'_>) -> Result {
        let (batch, seed) = (self.batch as usize, self.study.seed());
        match self.search {
            #[cfg(feature = "genetic")]
            Search::Genetic => super::genetic::search(size, batch, seed, judge),
            #[cfg(feature = "bayesian")]
            Search::Bayesian => super::bayesian::search(size, batch, evaluations as usize, seed, judge),
            _ => {
                let mut rng = stream(seed);
                let mut point = |_| (0..size).map(|_| rng.uniform(0.0, 1.0)).collect();
                while judge(&(0..batch).map(&mut point).collect::<Vec<_>>())?.len() == batch {}
                Ok(())
            }
        }
    }

    pub(super) fn history(&self) -> History {
        History::new(self.factors.iter().flat_map(|factor| factor.parameter.columns()))
    }

    /// The margins of the best point, from how the predictions change on each side of it.
    fn margins(&self, workers: &mut WorkerPool<'_, Job, Answer>, best: &Best) -> Result<Vec<f64>> {
        let FitTarget::Data(observed) = &self.aim else { return Ok(Vec::new()) };
        let sides = |(axis, factor): (usize, &Factor)| {
            let ends = |step: f64| [-step, step].map(|step| (best.point[axis] + step).clamp(0.0, 1.0));
            // A whole number needs a step that changes it.
            let step = (0..12)
                .map(|k| 2.5e-4 * f64::from(1 << k))
                .map(ends)
                .find(|ends| factor.at(ends[0]) != factor.at(ends[1]));
            step.unwrap_or([0.0, 1.0]).map(|end| [&best.point[..axis], &[end], &best.point[axis + 1..]].concat())
        };
        let points = Vec::from_iter(self.factors.iter().enumerate().flat_map(sides));
        let mut answers = vec![Ok(Vec::new()); points.len()];
        workers.share(points.iter().cloned().enumerate().map(|(k, point)| (k, point, 0)), |(k, ..), answer| {
            answers[k] = answer;
            self.study.supervisor.check()
        })?;
        let slope = |axis: usize| {
            let side = |k: usize| {
                answers[k].as_ref().map_or((best.point[axis], &best.answer), |answer| (points[k][axis], answer))
            };
            let ((from, before), (to, after)) = (side(2 * axis), side(2 * axis + 1));
            before.iter().zip(after).map(|(before, after)| (after - before) / (to - from).max(f64::EPSILON)).collect()
        };
        Ok(self.loss.margins(observed, &best.answer, &Vec::from_iter((0..self.factors.len()).map(slope))))
    }

    pub(super) fn warn_of_ends(&self, point: &[f64]) {
        for (factor, _) in self.factors.iter().zip(point).filter(|&(factor, &share)| factor.is_at_an_end(share)) {
            let (name, interval) = (&factor.parameter.name, factor.interval());
            crate::log!(
                LogType::Warning,
                "the best `{name}` is at an end of {interval}, so a better one may lie beyond"
            );
        }
    }

    /// Runs each replicate of some numbered points, and gives `done` the score of each point as soon as it has one.
    fn evaluate(
        &self,
        workers: &mut WorkerPool<'_, Job, Answer>,
        points: &[(usize, &Vec<f64>)],
        bar: &Bar,
        mut done: impl FnMut(usize, Result<(f64, Vec<f64>)>) -> Result + Send,
    ) -> Result {
        let (replicates, mut open) = (self.study.replicates, BTreeMap::<usize, BTreeMap<u64, Answer>>::new());
        let jobs = (0..points.len() as u64 * replicates).map(|job| {
            let (k, point) = points[(job / replicates) as usize];
            (k, point.clone(), job % replicates)
        });
        workers.share(jobs, |(k, _, replicate), answer| {
            // A run that was cancelled with the study has not failed.
            answer.is_err().then(|| self.study.supervisor.check()).transpose()?;
            let answers = open.entry(k).or_default();
            answers.insert(replicate, answer);
            if answers.len() as u64 == replicates {
                done(k, self.score(&Vec::from_iter(open.remove(&k).unwrap_or_default().into_values())))?;
            }
            bar.advance()
        })
    }

    /// Searches, and adds each batch to the history as it ends.
    fn lead(
        &self,
        workers: &mut WorkerPool<'_, Job, Answer>,
        fit_files: Option<&mut FitFiles>,
    ) -> Result<(Best, Table)> {
        let bar = Bar::new(&self.study, self.evaluations * self.study.replicates);
        bar.label("evaluation", "loss");
        let mut progress = Progress { plan: self, bar, best: None, history: self.history(), fit_files };
        let searched = self.search(self.factors.len(), self.evaluations, &mut |points| progress.judge(workers, points));
        let searched = searched.and_then(|()| progress.confirm_best(workers));
        let Progress { mut best, history: History { table: history, failures, .. }, fit_files, .. } = progress;
        let searched = searched.and_then(|()| {
            best.iter_mut().try_for_each(|best| self.margins(workers, best).map(|it| best.margins = it))
        });
        let kept = fit_files.zip(best.as_ref()).map_or(Ok(()), |(fit_files, best)| fit_files.keep_best(self, best));
        let told = |error| best.iter().fold(error, |error, best| self.telling_best(error, best.loss, &best.point));
        searched.map_err(told).and(kept)?;
        if let (count, Some(first)) = failures {
            crate::log!(
                LogType::Warning,
                "{count} of {} evaluations failed, and the first said: {first}",
                history.len()
            );
        }
        best.iter().for_each(|best| self.warn_of_ends(&best.point));
        best.map(|best| (best, history)).ok_or_else(|| Error::new("the search tried nothing"))
    }

    pub(super) fn values(&self, point: &[f64]) -> impl Iterator<Item = (String, Value)> {
        self.factors.iter().zip(point).map(|(factor, &share)| (factor.parameter.name.clone(), factor.at(share)))
    }

    /// An error, or if it is an interruption and there is a best point so far, one that gives that point.
    pub(super) fn telling_best(&self, error: Error, loss: f64, point: &[f64]) -> Error {
        if error.kind() != ErrorKind::Interrupted || point.is_empty() {
            return error;
        }
        let values = Vec::from_iter(self.values(point).map(|(name, value)| format!("{name} = {value}"))).join(", ");
        let loss = Value::Float(loss);
        self.study
            .supervisor
            .interrupted(format!("the fit was interrupted, and the best so far has a loss of {loss}, with {values}"))
    }

    pub(super) fn fitted(&self, best: &Best, history: Table) -> Result<Fitted> {
        Ok(Fitted {
            problem: set_all(&self.study.problem, &self.factors, &best.point)?,
            best: self.values(&best.point).collect(),
            loss: best.loss,
            history,
            intervals: intervals(&self.factors, &best.point, &best.margins)?,
            comparison: if let FitTarget::Data(observed) = &self.aim {
                comparison(observed, &best.answer)?
            } else {
                Table::default()
            },
        })
    }
}

/// The table of [`Fitted::intervals`]. A margin that is not known is NaN.
pub(super) fn intervals(factors: &[Factor], point: &[f64], margins: &[f64]) -> Result<Table> {
    let numbers = ["best", "low", "high"].map(|name| Column::new(name, Form::Double));
    let mut table = Table::new([Column::new("parameter", Form::Text)].into_iter().chain(numbers).collect());
    for ((factor, &share), &margin) in factors.iter().zip(point).zip(margins) {
        let at = |share: f64| Value::from(factor.at(share.clamp(0.0, 1.0)).as_f64().filter(|_| !share.is_nan()));
        table.push(&[factor.parameter.name.as_str().into(), at(share), at(share - margin), at(share + margin)])?;
    }
    Ok(table)
}

impl Best {
    /// Replaces `best` if this point is better, and returns whether it did. In a tie the lower evaluation number wins,
    /// whichever run ended first.
    fn replace_if_better(self, best: &mut Option<Self>) -> bool {
        let wins = best.as_ref().is_none_or(|best| (self.loss, self.evaluation) < (best.loss, best.evaluation));
        if wins {
            *best = Some(self);
        }
        wins
    }
}

impl Progress<'_> {
    /// The loss at each of a batch of points. Points that the journal has are not run again.
    fn judge(&mut self, workers: &mut WorkerPool<'_, Job, Answer>, points: &[Vec<f64>]) -> Result<Vec<f64>> {
        let (plan, first) = (self.plan, self.history.table.len() as u64);
        let points = &points[..points.len().min((plan.evaluations - first) as usize)];
        let mut recall = |(point, evaluation): (&Vec<f64>, u64)| {
            let loss = self.fit_files.as_mut()?.recall(evaluation, point)?;
            if let Ok(loss) = loss {
                Best { loss, evaluation, point: point.clone(), answer: Vec::new(), margins: Vec::new() }
                    .replace_if_better(&mut self.best);
            }
            self.bar.count(plan.study.replicates);
            Some(loss)
        };
        let mut losses: Vec<_> = points.iter().zip(first..).map(&mut recall).collect();
        let new: Vec<_> = points.iter().enumerate().filter(|&(k, _)| losses[k].is_none()).collect();
        if !new.is_empty() {
            self.confirm_best(workers)?;
        }
        let Self { bar, best, fit_files, .. } = self;
        plan.evaluate(workers, &new, bar, |k, score| {
            let loss = score.as_ref().map(|&(loss, _)| loss).map_err(Error::clone);
            let evaluation = Evaluation { number: first + k as u64, point: points[k].clone(), loss };
            fit_files.iter_mut().try_for_each(|fit_files| fit_files.append(&evaluation))?;
            let Evaluation { number, point, loss } = evaluation;
            losses[k] = Some(loss);
            if let Ok((loss, answer)) = score
                && (Best { loss, evaluation: number, point, answer, margins: Vec::new() }).replace_if_better(best)
            {
                bar.say(format!("best loss {loss:.4e}"));
            }
            fit_files.iter_mut().zip(best.as_ref()).try_for_each(|(fit_files, best)| fit_files.offer_best(plan, best))
        })?;
        let values =
            points.iter().map(|point| plan.factors.iter().zip(point).map(|(it, &share)| it.at(share)).collect());
        let file = self.fit_files.as_mut().map(|fit_files| &mut fit_files.history);
        self.history.add(values.zip(losses.into_iter().flatten()), file, &self.bar, plan.evaluations)
    }

    /// If the best point is from the journal, runs it again for its values, and checks that its loss repeats.
    fn confirm_best(&mut self, workers: &mut WorkerPool<'_, Job, Answer>) -> Result {
        let Some(mut best) = self.best.take_if(|best| best.answer.is_empty()) else { return Ok(()) };
        self.plan.evaluate(workers, &[(0, &best.point)], &self.bar, |_, score| match score {
            Ok((loss, answer)) if loss == best.loss => {
                best.answer = answer;
                Ok(())
            }
            _ => Err(Error::usage(format!(
                "cannot resume the fit, since evaluation {} no longer gives the same loss; start again with --force",
                best.evaluation
            ))),
        })?;
        self.best = Some(best);
        Ok(())
    }
}

impl Study {
    /// Searches for the parameters that fit best. A set of parameters whose run fails counts as the worst, and the
    /// search goes on. If the model is random, the fit maximises the likelihood that a particle filter gives.
    ///
    /// See [`Fit`] for an example.
    ///
    /// # Errors
    /// If a name, an interval or the data is wrong, or every run fails.
    pub fn fit(&self, fit: &Fit) -> Result<Fitted> {
        self.carry_out_fit(fit, None)
    }

    /// Like [`fit`](Self::fit), and writes the history to a file as the search goes. Beside `fit.csv` go the comparison
    /// in `fit.fitted.csv`, and the best parameters in `fit.best.toml` for [`configure`](Self::configure).
    ///
    /// During the search, the comparison and the parameters are the best so far. A fit that was cut short can be
    /// [resumed](Output::resume).
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// # let study = Study::new(Savings::default(), 3);
    /// study.write_fit(&Fit::to_series([("total", [(3.0, 6.0)])]), "fit.csv")?;
    /// let best = study.configure("fit.best.toml")?.solve()?;
    /// assert!((best[0].last::<f64>("total")? - 6.0).abs() < 0.1);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// As for `fit`, and if a file exists, is in use, is of another fit or cannot be written, or an input has changed.
    pub fn write_fit(&self, fit: &Fit, output: impl Into<Output>) -> Result<Fitted> {
        self.carry_out_fit(fit, Some(&output.into()))
    }

    fn carry_out_fit(&self, fit: &Fit, output: Option<&Output>) -> Result<Fitted> {
        let study = &*self.fail_on_all_ranks(self.supervised(Order::Together, true))?;
        let plan = study.fail_on_all_ranks(Plan::new(study, fit))?;
        let (record, beside) = (study.record(&FitFiles::tables()) + &fit.record(&plan), output.map(FitFiles::beside));
        let files = Files { output, beside: beside.into_iter().flatten().collect(), others: Vec::new(), record };
        if let FitTarget::Data(observed) = &plan.aim {
            let by_filter = ByFilter::new(&plan, observed);
            if study.decide_on_leader(|| files.claim(study).and_then(|_claimed| by_filter.is_needed()))? {
                return by_filter.carry_out(&files);
            }
        }
        let (best, history) = study.lead(&|job| plan.work(job), |workers| {
            let Some(output) = output else {
                return plan.study.check_factors(&plan.factors).and_then(|()| plan.lead(workers, None));
            };
            let mut fit_files = FitFiles::open(&plan, &files.record, output)?;
            let outcome = plan.lead(workers, Some(&mut fit_files));
            let finished = fit_files.finish(outcome.is_ok());
            outcome.and_then(|found| finished.map(|()| found))
        })?;
        plan.fitted(&best, history)
    }
}
