//! Carrying out a fit, and keeping its history.

use super::observed::Observed;
use super::{Fit, Fitted, Judge, Objective, Search, Target};
use crate::coupling::Integrator;
use crate::error::{Error, Result};
use crate::files::{Output, TableWriter};
use crate::random::Random;
use crate::report::LogType;
use crate::study::bar::Bar;
use crate::study::crew::Crew;
use crate::study::factor::{Factor, set_all, stream};
use crate::study::{Study, config};
use crate::value::{Column, Form, Rows, Table, Value};

/// The time of each suggestion grows with the cube of the number of points.
const MOST_BAYESIAN: u64 = 1000;
const LARGEST_BATCH: u64 = 100_000;
const BEST: &str = "best.toml";

/// A point's place in its batch, the point, and a replicate.
type Job = (usize, Vec<f64>, u64);
/// The model's value for each observation, or the objective.
type Answer = Result<Vec<f64>>;

enum Aim<'a> {
    Data(Observed),
    Objective(&'a Objective),
}

/// A fit that has passed its checks.
struct Plan<'a> {
    /// With the run that the aim needs.
    study: Study,
    search: Search,
    aim: Aim<'a>,
    factors: Vec<Factor>,
    evaluations: u64,
    batch: u64,
}

/// The best point so far.
#[derive(crate::Stored)]
struct Best {
    loss: f64,
    point: Vec<f64>,
    answer: Vec<f64>,
}

impl<'a> Plan<'a> {
    fn new(study: &Study, fit: &'a Fit) -> Result<Self> {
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
        let aim = match &fit.target {
            Target::File(path) => Aim::Data(Observed::read(path, study, fit)?),
            Target::Series(series) => Aim::Data(Observed::given(series, study, fit.loss)?),
            Target::Objective(objective) => Aim::Objective(objective),
        };
        let mut study = study.clone();
        if let Aim::Data(observed) = &aim {
            study.run = observed.run(&study.run);
        }
        study.run.check(&study.problem).map(|()| Self { study, search, aim, factors, evaluations, batch })
    }

    fn work(&self, (_, point, replicate): &Job) -> Answer {
        let (problem, mut answer) = (set_all(&self.study.problem, &self.factors, point)?, Ok(Vec::new()));
        let judge = |run: &Integrator| {
            answer = match &self.aim {
                _ if run.is_running() => return Ok(()),
                Aim::Data(observed) => observed.predicted(run.solution(), |found| run.read(found)),
                Aim::Objective(objective) => objective(run.solution()).map(|loss| vec![loss]),
            };
            Ok(())
        };
        self.study
            .drive(problem, &self.study.replicate(*replicate), judge, drop)
            .map_err(|trouble| trouble.error)
            .and(answer)
    }

    /// The loss of the replicates' mean, and that mean.
    fn score(&self, answers: &[Answer]) -> Result<(f64, Vec<f64>)> {
        let mut mean: Vec<f64> = Vec::new();
        for answer in answers {
            let answer = answer.as_ref().map_err(Error::clone)?;
            mean.resize(answer.len(), 0.0);
            mean.iter_mut().zip(answer).for_each(|(sum, value)| *sum += value);
        }
        mean.iter_mut().for_each(|sum| *sum /= answers.len() as f64);
        let loss = if let Aim::Data(observed) = &self.aim { observed.loss(&mean) } else { mean[0] };
        if loss.is_finite() { Ok((loss, mean)) } else { Err(Error::new(format!("the loss is {loss}"))) }
    }

    fn search(&self, judge: Judge<'_>) -> Result {
        let (size, batch, seed) = (self.factors.len(), self.batch as usize, self.study.seed());
        match self.search {
            #[cfg(feature = "genetic")]
            Search::Genetic => super::genetic::search(size, batch, seed, judge),
            #[cfg(feature = "bayesian")]
            Search::Bayesian => super::bayesian::search(size, batch, self.evaluations as usize, seed, judge),
            _ => {
                let mut rng = stream(seed);
                let mut point = |_| (0..size).map(|_| rng.uniform(0.0, 1.0)).collect();
                while judge(&(0..batch).map(&mut point).collect::<Vec<_>>())?.len() == batch {}
                Ok(())
            }
        }
    }

    fn columns(&self) -> Vec<Column> {
        let results = [
            Column::new("loss", Form::Double),
            Column::new("best_loss", Form::Double),
            Column::new("error", Form::Text),
        ];
        let factors = self.factors.iter().flat_map(|factor| factor.knob.columns());
        [Column::new("evaluation", Form::Int)].into_iter().chain(factors).chain(results).collect()
    }

    /// Searches, and adds each batch to the history as it ends.
    fn lead(&self, crew: &mut Crew<'_, Job, Answer>, mut file: Option<&mut TableWriter>) -> Result<(Best, Table)> {
        self.study.check_factors(&self.factors)?;
        let (replicates, mut history) = (self.study.replicates, Table::new(self.columns()));
        let (bar, mut best, mut failures) =
            (Bar::new(&self.study, self.evaluations * replicates), None::<Best>, (0, None));
        bar.label("evaluation", "loss");
        self.search(&mut |points| {
            let points = &points[..points.len().min(self.evaluations as usize - history.len())];
            let mut answers = vec![Ok(Vec::new()); points.len() * replicates as usize];
            let jobs = points
                .iter()
                .enumerate()
                .flat_map(|(k, point)| (0..replicates).map(move |rep| (k, point.clone(), rep)));
            crew.share(jobs, |(k, _, replicate), answer| {
                answers[k * replicates as usize + replicate as usize] = answer;
                bar.advance()
            })?;
            let mut losses = Vec::new();
            for (point, answers) in points.iter().zip(answers.chunks(replicates as usize)) {
                let score = self.score(answers);
                let (loss, error) =
                    (score.as_ref().ok().map(|&(loss, _)| loss), score.as_ref().err().map(Error::to_string));
                match score {
                    Ok((loss, answer)) if best.as_ref().is_none_or(|best| loss < best.loss) => {
                        bar.say(format!("best loss {loss:.4e}"));
                        best = Some(Best { loss, point: point.clone(), answer });
                    }
                    Ok(_) => {}
                    Err(error) => failures = (failures.0 + 1, failures.1.take().or(Some(error))),
                }
                let values = self.factors.iter().zip(point).map(|(factor, &share)| factor.at(share));
                let results = [loss.into(), best.as_ref().map(|best| best.loss).into(), error.into()];
                let row: Vec<_> = [history.len().into()].into_iter().chain(values).chain(results).collect();
                history.push(&row).and(file.iter_mut().try_for_each(|file| file.push(&row)))?;
                bar.plot(history.len() as f64, loss.unwrap_or(f64::NAN));
                losses.push(loss.unwrap_or(f64::INFINITY));
            }
            file.iter_mut().try_for_each(|file| file.flush())?;
            match &failures {
                // With nothing to go by, the search would only waste the rest.
                (count, Some(first)) if best.is_none() && *count >= self.evaluations.min(100) => {
                    Err(first.clone().within(format!("all {count} evaluations failed, and the first said")))
                }
                _ => Ok(losses),
            }
        })?;
        if let (count, Some(first)) = failures {
            crate::log!(
                LogType::Warning,
                "{count} of {} evaluations failed, and the first said: {first}",
                history.len()
            );
        }
        for (factor, &share) in self.factors.iter().zip(best.iter().flat_map(|best| &best.point)) {
            if factor.is_at_an_end(share) {
                let (name, interval) = (&factor.knob.name, factor.interval());
                crate::log!(
                    LogType::Warning,
                    "the best `{name}` is at an end of {interval}, so a better one may lie beyond"
                );
            }
        }
        best.map(|best| (best, history)).ok_or_else(|| Error::new("the search tried nothing"))
    }

    fn fitted(&self, best: &Best, history: Table) -> Result<Fitted> {
        let values =
            self.factors.iter().zip(&best.point).map(|(factor, &share)| (factor.knob.name.clone(), factor.at(share)));
        Ok(Fitted {
            problem: set_all(&self.study.problem, &self.factors, &best.point)?,
            best: values.collect(),
            loss: best.loss,
            history,
            comparison: if let Aim::Data(observed) = &self.aim {
                observed.comparison(&best.answer)?
            } else {
                Table::default()
            },
        })
    }
}

impl Study {
    /// Searches for the parameters that fit best. A set whose run fails counts as the worst, and the search goes on.
    ///
    /// # Errors
    /// If a name, an interval or the data is wrong, or every run fails.
    pub fn fit(&self, fit: &Fit) -> Result<Fitted> {
        let plan = self.together(Plan::new(self, fit))?;
        let (best, history) = self.lead(&|job| plan.work(job), |crew| plan.lead(crew, None))?;
        plan.fitted(&best, history)
    }

    /// Like [`fit`](Self::fit), and writes the history to a file as it goes. Beside `fit.csv` go the comparison in
    /// `fit.fitted.csv`, and the best parameters in `fit.best.toml` for [`configure`](Self::configure).
    ///
    /// # Errors
    /// As for `fit`, and if a file exists or cannot be written.
    pub fn write_fit(&self, fit: &Fit, output: impl Into<Output>) -> Result<Fitted> {
        let (plan, output) = (self.together(Plan::new(self, fit))?, output.into());
        let (best, history) = self.lead(&|job| plan.work(job), |crew| {
            self.check_apart(&output, if let Target::File(data) = &fit.target { Some(data) } else { None })?;
            output.check([output.table("fitted").path, output.beside(BEST), output.beside(config::ENDING)])?;
            config::clear_earlier(&output, false)?;
            let mut file = TableWriter::growing(&output, &plan.columns())?;
            config::save(
                &output,
                config::ENDING,
                &(self.record(&["fitted", BEST].map(String::from))
                    + &fit.record(&plan.factors, plan.evaluations, plan.batch)),
            )?;
            let outcome = plan.lead(crew, Some(&mut file));
            let (best, history) = file.finish().and(outcome)?;
            let Fitted { problem, comparison, .. } = plan.fitted(&best, Table::default())?;
            if !(comparison.is_empty() || output.is_stream()) {
                comparison.save(output.table("fitted"))?;
            }
            config::save(&output, BEST, &self.record_settings(&problem)).map(|()| (best, history))
        })?;
        plan.fitted(&best, history)
    }
}
