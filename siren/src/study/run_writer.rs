//! Writing a run's files and checkpoints as it goes, and leaving them whole on a signal.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use web_time::Instant;

use super::Study;
use super::continued::Files;
use super::results::Results;
use super::serial::{Cost, Ending, Recorder};
use super::signals::{self, AtExit};
use super::tidy_files::TidyTables;
use crate::base::error::{Error, Result};
use crate::data::files::{Claim, Output};
use crate::data::value::Value;
use crate::run::{Integrator, Solution};

/// A run's files. They are shared so that another thread can finish them if the run does not return from a step.
struct Shared {
    files: Option<Mutex<Files>>,
    results: Results,
}

impl Shared {
    fn files(&self) -> Option<MutexGuard<'_, Files>> {
        self.files.as_ref().map(|files| files.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn finish(&self, is_finished: bool) -> Result {
        self.files().map_or(Ok(()), |mut files| files.finish(&self.results, is_finished))
    }
}

/// A recorder that writes a run's files and checkpoints, and passes every call on to another recorder.
pub(crate) struct RunWriter<'a> {
    study: &'a Study,
    _at_exit: AtExit,
    shared: Arc<Shared>,
    /// When the last checkpoint was written.
    saved: Option<Instant>,
    /// Whether the checkpoint file to write is the same file that the run was resumed from.
    is_own_checkpoint: bool,
    inner: &'a mut dyn Recorder,
}

impl<'a> RunWriter<'a> {
    /// Claims the tables, the checkpoint and any `pictures`, and refuses now whatever it could not write later.
    ///
    /// The study must be [supervised](Study::supervised).
    pub(crate) fn new(
        study: &'a Study,
        output: Option<&Output>,
        pictures: &[Output],
        inner: &'a mut dyn Recorder,
    ) -> Result<Self> {
        let (resumed, branches) = (study.problem.resumed.as_ref(), study.problem.branches(&study.run));
        resumed.filter(|_| branches).map_or(Ok(()), |resumed| resumed.origin.check_more(&study.run))?;
        let (inputs, mut others, mut is_own_checkpoint) = (&study.supervisor.inputs, pictures.to_vec(), false);
        if let Some((file, _)) = &study.checkpoint {
            if study.replicates != 1 {
                return Err(Error::usage(
                    "a checkpoint is of one replicate; for many, use a sweep, which can be resumed",
                ));
            } else if file.is_stream() {
                return Err(Error::usage("a checkpoint needs a file of its own"));
            }
            study.problem.check_stored()?;
            is_own_checkpoint =
                !branches && resumed.and_then(|it| it.path.as_ref()).is_some_and(|from| file.is(from.as_ref()));
            // Without `force`, the error that the file exists is more helpful than the error that it is an input.
            (is_own_checkpoint || !file.force).then(|| inputs.release(&file.path));
            others.push(Output { force: file.force || is_own_checkpoint, ..file.clone() });
            signals::catch();
        }
        let output = output.map(|output| Output { is_of_a_run: true, ..output.clone() });
        let output = output.as_ref();
        let tidy = output.map(|output| TidyTables::new(study, output)).transpose()?;
        let beside = tidy.iter().flat_map(|tidy| tidy.files().skip(1)).collect();
        let results = Results::claim(inputs, output, beside, others.iter().map(|file| file.path.clone()).collect())?;
        let files = output.zip(tidy).map(|(output, tidy)| Files::new(study, output, tidy, &results)).transpose()?;
        others.iter().try_for_each(|file| file.check_vacant([]))?;
        let shared = Arc::new(Shared { files: files.map(Mutex::new), results });
        let ending = Arc::clone(&shared);
        Ok(Self {
            study,
            _at_exit: AtExit::new(move || drop(ending.finish(false))),
            shared,
            saved: None,
            is_own_checkpoint,
            inner,
        })
    }

    #[cfg_attr(not(all(feature = "cli", feature = "pictures")), expect(dead_code))]
    pub(crate) fn claim(&self) -> Claim {
        self.shared.results.claim.clone()
    }

    /// Finishes the files, whether or not the run succeeded.
    pub(crate) fn finish(self, outcome: Result<Ending>) -> Result<Ending> {
        let finished = self.shared.finish(outcome == Ok(Ending::Finished));
        outcome.and_then(|ending| finished.map(|()| ending))
    }

    fn save(&mut self, run: &Integrator) -> Result {
        let Some((file, _)) = &self.study.checkpoint else { return Ok(()) };
        let (mut checkpoint, claim) = (run.checkpoint()?, &self.shared.results.claim);
        checkpoint.notes = self.shared.files().map_or(Ok(Vec::new()), |mut files| files.notes())?;
        if self.saved.is_none() && !self.is_own_checkpoint {
            claim.begin(std::slice::from_ref(&file.path))?;
        }
        checkpoint.save_in(claim, &file.path)?;
        self.study.supervisor.advise(|| format!("resume it from `{}`", file.path.display()));
        self.saved = Some(Instant::now());
        Ok(())
    }
}

impl Recorder for RunWriter<'_> {
    fn drain(&mut self, rows: &mut Solution) -> Result {
        if let Some(mut files) = self.shared.files() {
            files.tidy.append(rows).map(|()| rows.clear())?;
        }
        self.inner.drain(rows)
    }

    fn record(&mut self, run: &mut Integrator) -> Result {
        let (checkpoint, results) = (self.study.checkpoint.as_ref(), &self.shared.results);
        if let Some(mut files) = self.shared.files() {
            files.open(results).and_then(|()| files.amend(results, run.live_edits()))?;
            // Mark the files before the final row, since a longer run that resumes from here would not have that row.
            (checkpoint.is_some() && !run.is_running()).then(|| files.mark()).transpose()?;
            files.tidy.append(run.solution())?;
            run.solution_mut().clear();
        }
        self.inner.record(run)?;
        if !run.is_running() {
            return Ok(());
        }
        let is_signalled = self.study.supervisor.is_signalled();
        if checkpoint
            .is_some_and(|(_, interval)| is_signalled || self.saved.is_none_or(|saved| saved.elapsed() >= *interval))
        {
            self.shared.files().map_or(Ok(()), |mut files| files.mark())?;
            self.save(run)?;
        }
        if is_signalled {
            return Err(self
                .study
                .supervisor
                .interrupted(format!("the run was interrupted at t = {}", Value::Float(run.time()))));
        }
        Ok(())
    }

    fn close(&mut self, run: &mut Integrator, cost: Option<Cost>) -> Result {
        let saved = if cost.is_some() { self.save(run) } else { Ok(()) };
        let amended = self.shared.files().map_or(Ok(()), |mut files| {
            files.tidy.last = None;
            files.amend(&self.shared.results, run.live_edits())
        });
        saved.and(amended).and(self.inner.close(run, cost))
    }
}
