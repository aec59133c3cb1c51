//! Keeping a study under control while its runs are in a model's code: time limits, signals and inputs.
//!
//! A run that must stop is first [cancelled](crate::base::cancel), which Siren's own loops notice. A loop in the
//! model's code does not. If such a run is one of many, it is abandoned on its threads. Otherwise Siren ends the
//! process, where it is allowed to.

use std::ops::Deref;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError::Timeout};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use web_time::Instant;

use super::Study;
use super::signals::{self, Hold, Signal};
use crate::base::cancel::Cancel;
use crate::base::error::{Error, ErrorKind, Result, guarded};
use crate::base::inputs::{Input, Inputs, Since};
use crate::base::scope::{Entered, Job, Scope};
use crate::data::value::{Role, Type, Value};
use crate::run::Intervention;

/// How long a run has to stop by itself: after a signal, and again after it has been cancelled.
const GRACE: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(50);

/// Whether a study does its runs one after another or in parallel.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Order {
    InTurn,
    Together,
}

/// What the threads of one study share.
#[derive(Debug, Default)]
pub(crate) struct Supervisor {
    cancel: Cancel,
    pub(super) inputs: Inputs,
    heeds_signals: bool,
    has_checkpoint: bool,
    /// How many threads are in a run.
    working: AtomicUsize,
    /// When the step under way passes the time limit, and that limit.
    deadline: Mutex<Option<(Instant, Duration)>>,
    longest_step_millis: AtomicU64,
    /// How many runs are being shared out, or 0 if that is not known.
    runs: AtomicUsize,
    /// Advice on how to resume, which is added to the error after an interruption.
    advice: OnceLock<String>,
}

pub(super) fn timed_out(limit: Duration) -> Error {
    Error::of_kind(ErrorKind::TimedOut, format!("the run passed its time limit of {limit:?}"))
}

/// Counts a thread as being in a run.
struct Working<'a>(&'a AtomicUsize);

impl Drop for Working<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

impl Supervisor {
    fn deadline(&self) -> MutexGuard<'_, Option<(Instant, Duration)>> {
        self.deadline.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn working(&self) -> Working<'_> {
        self.working.fetch_add(1, Relaxed);
        Working(&self.working)
    }

    fn scope(&self, own: Cancel) -> Scope {
        Scope::of_job(Job { cancels: [self.cancel.clone(), own], inputs: self.inputs.clone() })
    }

    pub(super) fn advise(&self, advice: impl FnOnce() -> String) {
        self.advice.get_or_init(advice);
    }

    pub(super) fn expect_runs(&self, runs: Option<usize>) {
        self.runs.store(runs.unwrap_or(0), Relaxed);
    }

    pub(super) fn interrupted(&self, message: impl std::fmt::Display) -> Error {
        self.advice.get().into_iter().fold(Error::of_kind(ErrorKind::Interrupted, message), Error::advising)
    }

    pub(super) fn is_signalled(&self) -> bool {
        self.heeds_signals && signals::is_signalled()
    }

    /// Fails if no more runs should start.
    pub(super) fn check(&self) -> Result {
        if self.is_signalled() { Err(self.interrupted("the study was interrupted")) } else { self.cancel.check() }
    }

    pub(super) fn note_step(&self, taken: Duration) {
        if taken > GRACE / 2 {
            self.longest_step_millis.fetch_max(taken.as_millis() as u64, Relaxed);
        }
    }

    /// How long a step may go on after a signal. With a checkpoint the wait is longer, since a step that ends is saved.
    fn patience(&self, signal: Signal) -> Duration {
        match signal {
            _ if !self.has_checkpoint => GRACE,
            Signal::Interrupt => 2 * GRACE.max(Duration::from_millis(self.longest_step_millis.load(Relaxed))),
            Signal::Terminate => Duration::MAX,
        }
    }

    /// Cancels the study after a signal or when the deadline passes, and ends the process if a run then does not stop.
    /// It returns when `alive` is closed.
    fn watch(&self, alive: &mpsc::Receiver<()>) {
        let (mut signalled, mut stuck) = (None, None);
        while alive.recv_timeout(TICK) == Err(Timeout) {
            let signal = signals::received().filter(|_| self.heeds_signals);
            if signal
                .is_some_and(|signal| signalled.get_or_insert_with(Instant::now).elapsed() >= self.patience(signal))
            {
                self.cancel.cancel(self.interrupted("the run was interrupted in the middle of a step"));
            } else if let Some((_, limit)) = self.deadline().filter(|&(deadline, _)| Instant::now() > deadline) {
                self.cancel.cancel(timed_out(limit));
            }
            let Some(reason) = self.cancel.check().err().filter(|_| self.working.load(Relaxed) > 0) else { continue };
            let may_exit = signals::owns_main() || reason.kind() == ErrorKind::Interrupted && signals::are_caught();
            if stuck.get_or_insert_with(Instant::now).elapsed() >= GRACE && may_exit {
                signals::end_process(&reason);
            }
        }
    }
}

/// A study that is being carried out. Until it is dropped, what this thread reads is among the study's inputs.
pub(crate) struct Supervised {
    study: Study,
    _entered: Entered,
    _watcher: mpsc::Sender<()>,
    _hold: Option<Hold>,
}

impl Deref for Supervised {
    type Target = Study;

    fn deref(&self) -> &Study {
        &self.study
    }
}

/// Whether a value of this type could be the name of a file.
pub(super) fn is_text(ty: Type) -> bool {
    matches!(ty, Type::Text | Type::Optional(&Type::Text))
}

impl Study {
    /// Sets up the study to be carried out. If `has_results` is true, there are results that a signal would lose, so a
    /// signal stops the study cleanly.
    pub(crate) fn supervised(&self, order: Order, has_results: bool) -> Result<Supervised> {
        let (cancel, hold) = (self.cancel.clone().unwrap_or_default(), (has_results || Hold::is_any()).then(Hold::new));
        let supervisor = Arc::new(Supervisor {
            inputs: Inputs::new(cancel.clone(), order == Order::Together || self.replicates > 1),
            cancel,
            heeds_signals: hold.is_some(),
            has_checkpoint: self.checkpoint.is_some() && order == Order::InTurn,
            ..Supervisor::default()
        });
        let (sender, alive) = mpsc::channel();
        if hold.is_some() || self.time_limit.is_some() && order == Order::InTurn {
            let watching = Arc::clone(&supervisor);
            // Without the thread, as in a browser, a run stops only between its steps.
            let _ = std::thread::Builder::new().spawn(move || watching.watch(&alive));
        }
        let entered = supervisor.scope(Cancel::default()).enter();
        let study = Self { supervisor, ..self.clone() };
        study.gather_inputs().map(|()| Supervised { study, _entered: entered, _watcher: sender, _hold: hold })
    }

    /// Adds to the study's inputs the files that were read to set it up, and the files that its parameters name.
    fn gather_inputs(&self) -> Result {
        let (Self { problem, run, .. }, inputs) = (self, &self.supervisor.inputs);
        inputs.expect(&self.recorded, Since::Record);
        inputs.add_prepared(self.prepared.iter().cloned().chain(Input::prepared()))?;
        problem.resumed.iter().flat_map(|resumed| &resumed.path).try_for_each(|path| inputs.protect(path))?;
        let variables = problem.plan.variables().into_iter().filter(|found| {
            matches!(found.declaration.role, Role::Param | Role::LiveParam) && is_text(found.declaration.ty)
        });
        let planned = run
            .planned
            .iter()
            .filter_map(|(_, plan)| if let Intervention::Set(_, value) = plan { Some(value.clone()) } else { None });
        variables.filter_map(|found| problem.starting_value(&found).ok()).chain(planned).try_for_each(|value| {
            match value {
                // After a checkpoint there is no `init`, and the file may never be read again.
                Value::Text(name) if problem.resumed.is_some() => inputs.protect(&name),
                Value::Text(name) => inputs.add_named(&name),
                _ => Ok(()),
            }
        })
    }

    /// Does the `init` or a step of a run, in a study that does one run at a time. `taken` is how much of its time
    /// limit the run has used.
    #[inline]
    pub(super) fn run_serially<T>(&self, taken: Duration, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let _working = self.supervisor.working();
        let Some(limit) = self.time_limit else { return work() };
        let left = limit.checked_sub(taken).ok_or_else(|| timed_out(limit))?;
        *self.supervisor.deadline() = Instant::now().checked_add(left).map(|deadline| (deadline, limit));
        let outcome = work();
        *self.supervisor.deadline() = None;
        outcome
    }

    /// Does one of several parallel runs. With a time limit the run has its own thread pool, and is abandoned if it
    /// does not stop.
    pub(super) fn run_in_parallel<T: Send + 'static>(
        &self,
        run: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (cancel, _working) = (Cancel::default(), self.supervisor.working());
        let scope = self.supervisor.scope(cancel.clone());
        let work = move || {
            let _entered = scope.enter();
            guarded(run)
        };
        let Some(limit) = self.time_limit else { return work() };
        let threads = rayon::current_num_threads().checked_div(self.supervisor.runs.load(Relaxed)).unwrap_or(1).max(1);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        let (sender, outcome) = mpsc::channel();
        pool.map_err(|error| Error::new(format!("cannot start the threads: {error}")))?
            .spawn(move || drop(sender.send(work())));
        outcome.recv_timeout(limit).unwrap_or_else(|_| {
            cancel.cancel(timed_out(limit));
            outcome.recv_timeout(GRACE).unwrap_or_else(|_| Err(timed_out(limit)))
        })
    }
}
