//! Carrying out an inference: two independent runs of a sampler, which are compared and pooled.

use std::sync::Arc;

use super::evaluator::check_particles;
use super::{Evaluator, Files, Inference, Plan, Posterior, Unknown, abc, tempering};
use crate::base::board::LogType;
use crate::base::error::{Error, Result};
use crate::data::files::Output;
use crate::study::factor::{Factor, stream};
use crate::study::figure::checked;
use crate::study::results::JOURNAL;
use crate::study::{MOST_RUNS, Order, Study};

const DRAWS: std::ops::RangeInclusive<u64> = 40..=100_000;
const MOST_UNKNOWNS: usize = 100;
const TABLES: [&str; 2] = ["summary", "predictive"];

/// What one run of a sampler is asked for.
#[derive(Clone, Copy)]
pub(super) struct Request {
    /// Which of the runs it is, from 1, and how many draws it makes.
    pub(super) run: u64,
    pub(super) size: usize,
    pub(super) is_random: bool,
    /// The number of particles, unless the sampler is to choose it.
    pub(super) particles: Option<u64>,
    /// The count of evaluations at which it must stop.
    pub(super) last_evaluation: u64,
}

/// What one run of a sampler has found.
pub(super) struct Sample {
    /// Equally weighted draws in free coordinates, and how many independent ones they are worth.
    pub(super) points: Vec<Vec<f64>>,
    pub(super) effective: f64,
    pub(super) particles: u64,
    /// The final tolerance, if there was no likelihood.
    pub(super) tolerance: Option<f64>,
    pub(super) doubts: Vec<String>,
}

impl Inference {
    pub(super) fn plan(&self, study: &Study) -> Result<Arc<Plan>> {
        if self.draws.is_some_and(|draws| !DRAWS.contains(&draws)) {
            return Err(Error::usage(format!("an inference makes from {} to {} draws", DRAWS.start(), DRAWS.end())));
        }
        check_particles(self.particles)?;
        let mut unknowns = self.parameters(study)?;
        if self.priors.is_empty() {
            let lacking = |_| Error::usage("say what to infer, as in `--prior rate=0.5..2`");
            unknowns = Factor::all(study, &[]).map_err(lacking)?.into_iter().map(Unknown::from).collect();
        }
        match Plan::new(study, self, unknowns, Vec::new())? {
            plan if plan.unknowns.len() > MOST_UNKNOWNS => {
                Err(Error::usage(format!("at most {MOST_UNKNOWNS} numbers can be inferred")))
            }
            plan => Ok(Arc::new(plan)),
        }
    }

    fn sample(&self, evaluator: &mut Evaluator<'_, '_>, is_random: bool) -> Result<Vec<Sample>> {
        let (plan, has_likelihood) = (evaluator.plan, evaluator.plan.summaries().is_none());
        let draws = self.draws.unwrap_or(if is_random && has_likelihood { 1000 } else { 2000 });
        let (mut rng, mut samples) = (stream(plan.study.seed()), Vec::<Sample>::new());
        let scales =
            if has_likelihood { Vec::new() } else { abc::scales(evaluator, (draws as usize).min(1000), &mut rng)? };
        evaluator.bar.label("evaluation", if has_likelihood { "log-likelihood" } else { "tolerance" });
        for (run, size) in [(1, draws.div_ceil(2)), (2, draws / 2)] {
            let request = Request {
                run,
                size: size as usize,
                is_random,
                particles: if is_random { self.particles } else { Some(1) },
                last_evaluation: evaluator.count.saturating_add(self.evaluations.unwrap_or(MOST_RUNS) / 2),
            };
            samples.push(match has_likelihood {
                true => tempering::sample(evaluator, &request, &mut rng)?,
                false => {
                    abc::sample(evaluator, &request, (&scales, samples.first().and_then(|it| it.tolerance)), &mut rng)?
                }
            });
        }
        Ok(samples)
    }
}

impl Study {
    /// Draws from the posterior of a model's parameters. The method follows from the model:
    ///
    /// | With | It is |
    /// |---|---|
    /// | a likelihood, and a model that is not random | tempered sequential Monte Carlo |
    /// | a likelihood, and a random model | the same, with a particle filter for each likelihood |
    /// | no likelihood | approximate Bayesian computation, by sequential Monte Carlo |
    ///
    /// Call [`Posterior::check`] before you trust the result.
    ///
    /// See [`Inference`] for an example.
    ///
    /// # Errors
    /// If a name, a prior or the data is wrong, or hardly any parameters could have given the data.
    pub fn infer(&self, inference: &Inference) -> Result<Posterior> {
        self.carry_out_inference(inference, None)
    }

    /// Like [`infer`](Self::infer), and writes the draws to a file, with the other tables and a record beside it. An
    /// inference that was cut short can be [resumed](Output::resume).
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// # fn write(study: Study, inference: Inference) -> Result {
    /// study.write_inference(&inference, "draws.csv")?.check()
    /// # }
    /// ```
    ///
    /// # Errors
    /// As for `infer`, and if a file exists, is in use, is of another inference or cannot be written.
    pub fn write_inference(&self, inference: &Inference, output: impl Into<Output>) -> Result<Posterior> {
        self.carry_out_inference(inference, Some(&output.into()))
    }

    fn carry_out_inference(&self, inference: &Inference, output: Option<&Output>) -> Result<Posterior> {
        let study = &*self.fail_on_all_ranks(self.supervised(Order::Together, true))?;
        let (plan, others) =
            study.fail_on_all_ranks(inference.plan(study).and_then(|plan| Ok((plan, checked(&inference.figure)?))))?;
        let beside = output.iter().flat_map(|output| TABLES.map(|name| output.table(name).path)).collect();
        let record =
            study.record(&[TABLES[0], TABLES[1], JOURNAL].map(String::from)) + &inference.record(&plan.unknowns);
        let files = Files { output, beside, others, record };
        let is_random = study.decide_on_leader(|| {
            let (_claimed, mut rng) = (files.claim(study)?, stream(!study.seed()));
            match plan.is_random((0..64).map(|_| plan.values(&plan.draw(&mut rng))))? {
                false if plan.summaries().is_some() => Err(Error::usage(
                    "the model is not random, so say how the data scatter around it, as in `--observe cases=poisson`",
                )),
                is_random => Ok(is_random),
            }
        })?;
        let found = Evaluator::lead(&plan, &files, |evaluator| {
            let samples = inference.sample(evaluator, is_random)?;
            let found = super::posterior::pool(evaluator, samples, is_random)?;
            let posterior = Posterior::new(&found, &plan, inference)?;
            posterior.cautions.iter().for_each(|caution| crate::log!(LogType::Warning, "{caution}"));
            evaluator.save(None, &posterior.draws)?;
            evaluator
                .save(Some(TABLES[0]), &posterior.summary)
                .and_then(|()| evaluator.save(Some(TABLES[1]), &posterior.predictive))?;
            inference.figure.iter().try_for_each(|it| (it.draw)(&posterior, &evaluator.results.claim, &it.output))?;
            Ok(found)
        })?;
        Posterior::new(&found, &plan, inference)
    }
}
