//! Doing work on Rust's threads while Python waits, with the interpreter's lock released.
//!
//! The thread that called from Python serves the work meanwhile. It runs any Python code that the work needs, so that
//! such code can be interrupted and debugged as usual. It also watches for Ctrl-C, and reports progress.

use std::cell::OnceCell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use pyo3::exceptions::{PyException, PyKeyboardInterrupt};
use pyo3::prelude::*;

use super::errors::failure;
use crate::base::board::{Board, LogType, Progress};
use crate::base::cancel::Cancel;
use crate::base::error::{Error, ErrorKind, Result, guarded};

const TICK: Duration = Duration::from_millis(50);
/// How long work may take to stop before the user is told how to abandon it.
const SLOW_TO_STOP: Duration = Duration::from_secs(1);
/// How many pools are kept for later calls.
const MOST_IDLE: usize = 4;

/// Python code to run. It returns any exception that should stop all the work, such as `KeyboardInterrupt`.
type Call = Box<dyn FnOnce(Python<'_>) -> Option<PyErr> + Send>;

enum Message {
    Call(Call),
    Done,
}

thread_local! {
    /// On a thread of a [`Pool`], the way to the thread that is waiting for its work.
    static CALLER: OnceCell<Sender<Message>> = const { OnceCell::new() };
}

/// Threads for one call at a time. Rayon's global pool is never used, since it would hang in a process that
/// `multiprocessing` has forked.
struct Pool {
    threads: rayon::ThreadPool,
    /// The number of threads that was asked for, where 0 is the default.
    asked: usize,
    process: u32,
    outbox: Sender<Message>,
    inbox: Receiver<Message>,
}

impl Pool {
    /// The pools that are not in use. Only a thread with the interpreter's lock may hold this, so no fork copies it locked.
    fn idle(_: Python<'_>) -> MutexGuard<'static, Vec<Self>> {
        static IDLE: Mutex<Vec<Pool>> = Mutex::new(Vec::new());
        IDLE.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(py: Python<'_>, asked: usize) -> Result<Self> {
        let (mut idle, process) = (Self::idle(py), std::process::id());
        // A fork copies no threads, and may copy their locks in any state.
        idle.extract_if(.., |pool| pool.process != process).for_each(std::mem::forget);
        if let Some(at) = idle.iter().rposition(|pool| pool.asked == asked) {
            return Ok(idle.remove(at));
        }
        let (outbox, inbox) = channel();
        let caller = outbox.clone();
        let builder = rayon::ThreadPoolBuilder::new().num_threads(asked);
        let threads = builder.start_handler(move |_| CALLER.with(|own| drop(own.set(caller.clone())))).build();
        let threads = threads.map_err(|error| Error::new(format!("cannot start the threads: {error}")))?;
        Ok(Self { threads, asked, process, outbox, inbox })
    }

    fn give_back(self, py: Python<'_>) {
        let mut idle = Self::idle(py);
        if idle.len() == MOST_IDLE {
            idle.remove(0);
        }
        idle.push(self);
    }
}

fn interrupted() -> Error {
    Error::of_kind(ErrorKind::Interrupted, "it was interrupted")
}

/// Runs Python code, on the thread that called from Python if this is one of a pool's threads.
pub(super) fn call_python<T: Send + 'static>(
    code: impl FnOnce(Python<'_>) -> PyResult<T> + Send + 'static,
) -> Result<T> {
    let Some(caller) = CALLER.with(|caller| caller.get().cloned()) else {
        return Python::try_attach(|py| code(py).map_err(failure)).unwrap_or_else(|| Err(interrupted()));
    };
    let (sender, answer) = channel();
    let call = move |py: Python<'_>| {
        let (outcome, stop) = match code(py) {
            Err(exception) if !exception.is_instance_of::<PyException>(py) => (Err(interrupted()), Some(exception)),
            outcome => (outcome.map_err(failure), None),
        };
        let _ = sender.send(outcome);
        stop
    };
    // If the work has been abandoned, the call is dropped with its sender.
    let _ = caller.send(Message::Call(Box::new(call)));
    answer.recv().unwrap_or_else(|_| Err(interrupted()))
}

/// How the work learns that it should stop.
#[derive(Clone, Default)]
pub(super) struct Stop {
    is_asked: Arc<AtomicBool>,
    /// This stops a run even in the middle of a step, after which it cannot go on.
    pub(super) cancel: Cancel,
}

impl Stop {
    pub(super) fn is_asked(&self) -> bool {
        self.is_asked.load(Relaxed)
    }
}

/// How to do a piece of work.
#[derive(Default)]
pub(super) struct Host<'a, 'py> {
    /// The number of threads, or 0 for the default.
    pub(super) threads: usize,
    /// How long the work has to stop by itself, before it is cancelled.
    pub(super) patience: Duration,
    /// A study's board, and the function that is told its progress.
    pub(super) progress: Option<(Board, &'a Bound<'py, PyAny>)>,
}

/// What some work returned, and the exception that it was asked to stop for.
pub(super) type Served<T> = (Result<T>, Option<PyErr>);

impl Host<'_, '_> {
    /// Does `work` to its end, or until it has stopped after Ctrl-C. A second Ctrl-C abandons it on its threads.
    pub(super) fn serve<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Stop) -> Result<T> + Send + 'static,
    ) -> PyResult<Served<T>> {
        let (mut pool, stop, (sender, outcome)) = (Pool::take(py, self.threads)?, Stop::default(), channel());
        let (outbox, own_stop) = (pool.outbox.clone(), stop.clone());
        pool.threads.spawn(move || {
            let _ = sender.send(guarded(|| work(&own_stop)));
            let _ = outbox.send(Message::Done);
        });
        let interruption = self.wait(py, &mut pool.inbox, &stop)?;
        pool.give_back(py);
        Ok((outcome.recv().unwrap_or_else(|_| Err(interrupted())), interruption.map(|it| as_interrupted(py, it))))
    }

    /// Like [`serve`](Self::serve), for work that has nothing to show if it is interrupted.
    pub(super) fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Stop) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let (outcome, interruption) = self.serve(py, work)?;
        interruption.map_or_else(|| Ok(outcome?), Err)
    }

    fn wait(&self, py: Python<'_>, inbox: &mut Receiver<Message>, stop: &Stop) -> PyResult<Option<PyErr>> {
        let (mut interruption, mut next_tick, mut has_advised) = (None, Instant::now() + TICK, false);
        loop {
            let (own_inbox, wait) = (&mut *inbox, next_tick.saturating_duration_since(Instant::now()));
            let mut raised = match py.detach(move || own_inbox.recv_timeout(wait)) {
                Ok(Message::Done) => return Ok(interruption.map(|(exception, _)| exception)),
                Ok(Message::Call(call)) => call(py),
                Err(_) => None,
            };
            if raised.is_none() && Instant::now() >= next_tick {
                next_tick = Instant::now() + TICK;
                raised = py.check_signals().and_then(|()| self.report()).err();
            }
            match (raised, &interruption) {
                (Some(exception), Some(_)) => {
                    stop.cancel.cancel(interrupted());
                    return Err(exception);
                }
                (Some(exception), None) => interruption = Some((exception, Instant::now())),
                (None, _) => {}
            }
            let Some(waited) = interruption.as_ref().map(|(_, since)| since.elapsed()) else { continue };
            stop.is_asked.store(true, Relaxed);
            if waited >= self.patience {
                stop.cancel.cancel(interrupted());
            }
            if waited >= SLOW_TO_STOP && !std::mem::replace(&mut has_advised, true) {
                crate::log!(LogType::Warning, "the run is stopping; interrupt it again to abandon it and its results");
            }
        }
    }

    fn report(&self) -> PyResult<()> {
        let Some((board, report)) = &self.progress else { return Ok(()) };
        let progress = {
            let Progress { done, total, note, .. } = &board.lock().progress;
            (*done, *total, note.clone())
        };
        report.call1(progress).map(drop)
    }
}

/// Ctrl-C becomes the package's own kind of `KeyboardInterrupt`, which can carry results. Other exceptions stay as they are.
fn as_interrupted(py: Python<'_>, exception: PyErr) -> PyErr {
    if exception.is_instance_of::<PyKeyboardInterrupt>(py) { interrupted().into() } else { exception }
}
