//! Doing a plan's tasks on all threads and ranks, and keeping the answers in a journal.
//!
//! A sampler is determined by its seed and the answers that it is given. So one that is resumed starts again from the
//! beginning, and takes from the journal each answer that is there.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use web_time::Instant;

use super::{Plan, Task};
use crate::Stored;
use crate::base::board::LogType;
use crate::base::error::{Error, Result};
use crate::base::store::Writer;
use crate::base::store::sealed::Format;
use crate::data::files::Output;
use crate::data::value::Table;
use crate::study::Study;
use crate::study::bar::Bar;
use crate::study::journal::{Head, Journal, difference};
use crate::study::results::{JOURNAL, Results};
use crate::study::statistics::moments;
use crate::study::workers::WorkerPool;

/// The most particles in a filter.
pub(super) const MOST_PARTICLES: u64 = 1_000_000;
/// The fewest and the most particles that are chosen for the user.
const CHOSEN_PARTICLES: [u64; 2] = [32, 8192];

pub(in crate::study) type Answer = Result<Vec<f64>>;

/// A task at some points, each with the number of its evaluation.
#[derive(Stored)]
struct Job {
    task: Task,
    points: Vec<(u64, Vec<f64>)>,
}

#[derive(Stored)]
struct Heading {
    record: String,
    seed: u64,
}

impl Head for Heading {
    /// For each of some evaluations: its number, a hash of what was asked, and the answer.
    type Entry = Vec<(u64, u64, Answer)>;
    const FORMAT: Format = Format { what: "Siren inference's journal", magic: *b"SIRENINF", version: 1 };

    fn fits(&self, _: &Self::Entry) -> bool {
        true
    }
}

/// The files that an evaluator's study writes.
pub(in crate::study) struct Files<'a> {
    pub(in crate::study) output: Option<&'a Output>,
    /// Those beside the output, apart from the journal and the record, and those with names of their own.
    pub(in crate::study) beside: Vec<PathBuf>,
    pub(in crate::study) others: Vec<Output>,
    pub(in crate::study) record: String,
}

pub(in crate::study) struct Evaluator<'a, 'b> {
    pub(in crate::study) plan: &'a Arc<Plan>,
    workers: &'a mut WorkerPool<'b, Job, Vec<Answer>>,
    pub(in crate::study) bar: Bar,
    pub(in crate::study) results: &'a Results,
    output: Option<&'a Output>,
    journal: Option<Journal<Heading>>,
    earlier: HashMap<u64, (u64, Answer)>,
    /// The last answer from the journal, until it has been seen to repeat.
    unconfirmed: Option<(Job, Answer)>,
    /// How many evaluations there have been.
    pub(in crate::study) count: u64,
    failures: (u64, Option<Error>),
    /// How many evaluations make a job. It changes no result.
    block: usize,
}

fn hash(task: &Task, point: &[f64]) -> Result<u64> {
    Ok(xxhash_rust::xxh64::xxh64(&Writer::whole(&(task.clone(), point.to_vec()))?, 0))
}

impl Files<'_> {
    fn journal(&self) -> Option<PathBuf> {
        self.output.filter(|output| !output.is_stream()).map(|output| output.beside(JOURNAL))
    }

    /// Claims the files, and checks that they are free or can be resumed. No file is changed yet.
    pub(in crate::study) fn claim(&self, study: &Study) -> Result<Results> {
        let (journal, others) = (self.journal(), self.others.iter().map(|other| other.path.clone()).collect());
        let beside = self.beside.iter().chain(&journal).cloned().collect();
        let results = Results::claim(&study.supervisor.inputs, self.output, beside, others)?;
        let is_begun = journal.is_some_and(|path| path.exists());
        if !(is_begun && self.output.is_some_and(|output| output.resume)) {
            results.check_vacant().map_err(|error| match is_begun {
                true => error.advising("to finish a study that was cut short, pass --resume (`Output::resume`)"),
                false => error,
            })?;
            self.others.iter().try_for_each(|other| other.check_vacant([]))?;
        }
        Ok(results)
    }

    /// Claims the files, and opens or resumes the journal.
    fn open(
        &self,
        study: &Study,
        earlier: &mut HashMap<u64, (u64, Answer)>,
    ) -> Result<(Results, Option<Journal<Heading>>)> {
        let (inputs, path, results) = (&study.supervisor.inputs, self.journal(), self.claim(study)?);
        let journal = match self.output.zip(path.as_ref()) {
            Some((output, path)) if output.resume && path.exists() => {
                let mut journal = Journal::<Heading>::reopen(&results.claim, path)?;
                let mut resume = || {
                    if let Some(reason) = difference(&journal.head.record, &self.record) {
                        return Err(Error::usage(format!("it is of another study: {reason}")));
                    }
                    journal.scan(|entry, _| {
                        earlier.extend(entry.into_iter().map(|(number, hash, answer)| (number, (hash, answer))));
                        Ok(())
                    })?;
                    journal.check_inputs(inputs)
                };
                resume().map_err(|error| error.within(format!("cannot resume `{}`", output.path.display())))?;
                results.resume_files().and_then(|()| journal.cut()).map(|()| Some(journal))?
            }
            _ => {
                results.replace(&[])?;
                let head = Heading { record: self.record.clone(), seed: study.seed() };
                path.map(|path| Journal::create(&results.claim, &path, &head)).transpose()?
            }
        };
        journal
            .iter()
            .for_each(|_| study.supervisor.advise(|| "to go on, pass --resume (`Output::resume`)".to_owned()));
        results.save_record(&self.record, false, inputs.fingerprints(0)).map(|()| (results, journal))
    }
}

impl Evaluator<'_, '_> {
    /// Calls `lead` on the first rank, with an evaluator for which every rank works. Every rank gets what it returns.
    pub(in crate::study) fn lead<T: Stored>(
        plan: &Arc<Plan>,
        files: &Files<'_>,
        lead: impl FnOnce(&mut Evaluator<'_, '_>) -> Result<T>,
    ) -> Result<T> {
        let work =
            |Job { task, points }: &Job| points.iter().map(|(number, point)| plan.work(task, point, *number)).collect();
        plan.study.lead(&work, |workers| {
            let mut earlier = HashMap::new();
            let ((results, journal), bar) = (files.open(&plan.study, &mut earlier)?, Bar::new(&plan.study, 0));
            let mut evaluator = Evaluator {
                plan,
                workers,
                bar,
                results: &results,
                output: files.output,
                journal,
                earlier,
                unconfirmed: None,
                count: 0,
                failures: (0, None),
                block: 1,
            };
            let outcome = lead(&mut evaluator).and_then(|found| evaluator.confirm().map(|()| found));
            if let ((failed, Some(first)), Ok(_)) = (&evaluator.failures, &outcome) {
                let all = evaluator.count;
                crate::log!(
                    LogType::Warning,
                    "{failed} of {all} evaluations failed, and count as impossible; the first said: {first}"
                );
            }
            let inputs = plan.study.supervisor.inputs.fingerprints(0);
            let recorded = results.save_record(&files.record, outcome.is_ok(), inputs);
            outcome.and_then(|found| recorded.map(|()| found))
        })
    }

    /// Writes a table to the output, or beside it under a name.
    pub(in crate::study) fn save(&self, name: Option<&str>, table: &Table) -> Result {
        match (self.output, name) {
            (Some(output), None) => table.save_in(&self.results.claim, output),
            (Some(output), Some(name)) if !(output.is_stream() || table.is_empty()) => {
                table.save_in(&self.results.claim, &output.table(name))
            }
            _ => Ok(()),
        }
    }

    pub(in crate::study) fn first_failure(&self) -> Option<&Error> {
        self.failures.1.as_ref()
    }

    /// Does a task at each of some points. Each evaluation has random numbers of its own.
    pub(in crate::study) fn evaluate(&mut self, task: &Task, points: &[Vec<f64>]) -> Result<Vec<Answer>> {
        let first = self.count;
        self.count += points.len() as u64;
        self.bar.expect(points.len() as u64);
        let (mut answers, mut new) = (vec![Ok(Vec::new()); points.len()], Vec::new());
        for ((point, number), answer) in points.iter().zip(first..).zip(&mut answers) {
            match self.earlier.remove(&number).filter(|(known, _)| hash(task, point) == Ok(*known)) {
                Some((_, known)) => {
                    if known.as_ref().is_ok_and(|numbers| numbers[0].is_finite()) {
                        self.unconfirmed =
                            Some((Job { task: task.clone(), points: vec![(number, point.clone())] }, known.clone()));
                    }
                    *answer = known;
                    self.bar.count(1);
                }
                None => new.push((number, point.clone())),
            }
        }
        if !new.is_empty() {
            self.confirm()?;
            let (started, blocks) = (Instant::now(), new.chunks(self.block.min(new.len().div_ceil(32))));
            let Self { plan, workers, bar, journal, .. } = &mut *self;
            workers.share(blocks.map(|points| Job { task: task.clone(), points: points.to_vec() }), |job, done| {
                // An evaluation that was cancelled with the study has not failed.
                done.iter().any(Result::is_err).then(|| plan.study.supervisor.check()).transpose()?;
                if let Some(journal) = journal {
                    let noted = |((number, point), answer): (&(u64, Vec<f64>), &Answer)| {
                        Ok((*number, hash(task, point)?, answer.clone()))
                    };
                    let entry = job.points.iter().zip(&done).map(noted).collect::<Result<_>>()?;
                    journal.append(&entry, &plan.study.supervisor.inputs)?;
                }
                job.points
                    .iter()
                    .zip(done)
                    .for_each(|((number, _), answer)| answers[(number - first) as usize] = answer);
                bar.count(job.points.len() as u64);
                plan.study.supervisor.check()
            })?;
            self.block = ((0.002 * new.len() as f64 / started.elapsed().as_secs_f64()) as usize).max(1);
        }
        for error in answers.iter().filter_map(|answer| answer.as_ref().err()) {
            self.failures = (self.failures.0 + 1, self.failures.1.take().or_else(|| Some(error.clone())));
        }
        Ok(answers)
    }

    /// Checks that the program still gives an answer that the journal has.
    fn confirm(&mut self) -> Result {
        let Some((job, known)) = self.unconfirmed.take() else { return Ok(()) };
        let supervisor = &self.plan.study.supervisor;
        self.workers.share([job].into_iter(), |job, done| match Writer::whole(&done[0])? == Writer::whole(&known)? {
            true => Ok(()),
            false => supervisor.check().and(Err(Error::usage(format!(
                "cannot resume, since evaluation {} no longer gives the same result; start again with --force",
                job.points[0].0
            )))),
        })
    }

    /// The log-likelihood at each of some points, which is minus infinity where the model fails.
    pub(in crate::study) fn log_likelihoods(&mut self, particles: u64, points: &[Vec<f64>]) -> Result<Vec<f64>> {
        let answers = self.evaluate(&Task::Likelihood(particles), points)?;
        Ok(answers.into_iter().map(|answer| answer.map_or(f64::NEG_INFINITY, |numbers| numbers[0])).collect())
    }

    /// The standard deviation of the filter's log-likelihood at a typical one of some points.
    pub(in crate::study) fn noise(&mut self, particles: u64, points: &[Vec<f64>]) -> Result<f64> {
        let repeats = 48_usize.div_ceil(points.len());
        let repeated = Vec::from_iter(points.iter().flat_map(|point| vec![point.clone(); repeats]));
        let deviation = |values: &[f64]| {
            let top = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            let mut finite = Vec::from_iter(values.iter().copied().filter(|it| it.is_finite()));
            let least = finite.iter().copied().fold(top, f64::min);
            // A filter that loses all its particles is very noisy, but not infinitely so.
            finite.resize(values.len(), least - 4.0);
            moments(&finite).1.filter(|_| top.is_finite()).unwrap_or(f64::INFINITY)
        };
        let mut each = Vec::from_iter(self.log_likelihoods(particles, &repeated)?.chunks(repeats).map(deviation));
        each.sort_by(f64::total_cmp);
        Ok(crate::study::quantile(&each, 0.5))
    }

    /// How many particles bring the noise at some points down to `goal`, and the noise with that many.
    pub(in crate::study) fn choose_particles(
        &mut self,
        mut particles: u64,
        points: &[Vec<f64>],
        goal: f64,
    ) -> Result<(u64, f64)> {
        loop {
            let noise = self.noise(particles, points)?;
            match more_particles(particles, noise, goal) {
                Some(more) => particles = more,
                None => return Ok((particles, noise)),
            }
        }
    }
}

pub(in crate::study) const FIRST_PARTICLES: u64 = CHOSEN_PARTICLES[0];

/// A larger number of particles, if the noise is too far above its goal and there can be more.
pub(super) fn more_particles(particles: u64, noise: f64, goal: f64) -> Option<u64> {
    let factor = ((noise / goal) * (noise / goal)).min(4.0);
    (factor > 1.5 && particles < CHOSEN_PARTICLES[1])
        .then(|| ((particles as f64 * factor) as u64).min(CHOSEN_PARTICLES[1]))
}

/// Fails unless a number of particles is allowed.
pub(in crate::study) fn check_particles(particles: Option<u64>) -> Result {
    match particles {
        None | Some(1..=MOST_PARTICLES) => Ok(()),
        Some(_) => Err(Error::usage(format!("a filter has from 1 to {MOST_PARTICLES} particles"))),
    }
}

#[cfg(feature = "cli")]
impl Study {
    /// The seed of the inference, or of the fit of a random model, that was begun at an output.
    pub(crate) fn seed_of_inference(output: &Output) -> Option<u64> {
        Journal::<Heading>::open(&output.beside(JOURNAL)).ok().map(|journal| journal.head.seed)
    }
}
