//! Stopping a run from another thread, in the middle of a step.
//!
//! Siren's long loops call [`poll`], which unwinds to where the component was called, as a fault does.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use crate::base::error::{Error, Result};
use crate::base::scope::Scope;

/// How many tokens in the process have been cancelled and not yet dropped. While this is 0, a poll is one atomic load.
static CANCELLED: AtomicUsize = AtomicUsize::new(0);

/// A token by which work is cancelled. Its clones are the same token.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cancel(Arc<Reason>);

#[derive(Debug, Default)]
struct Reason(OnceLock<Error>);

impl Drop for Reason {
    fn drop(&mut self) {
        CANCELLED.fetch_sub(usize::from(self.0.get().is_some()), Relaxed);
    }
}

impl Cancel {
    /// Cancels the work. If it has been cancelled already, the first reason is kept.
    pub(crate) fn cancel(&self, reason: Error) {
        CANCELLED.fetch_add(usize::from(self.0.0.set(reason).is_ok()), Relaxed);
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        self.check().is_err_and(|reason| reason.kind() == super::error::ErrorKind::Interrupted)
    }

    pub(crate) fn check(&self) -> Result {
        self.0.0.get().map_or(Ok(()), |reason| Err(reason.clone()))
    }
}

/// Fails if the work that this thread is doing has been cancelled.
#[inline]
pub(crate) fn check() -> Result {
    if CANCELLED.load(Relaxed) == 0 { Ok(()) } else { check_scope() }
}

#[cold]
fn check_scope() -> Result {
    Scope::current().job.iter().flat_map(|job| &job.cancels).try_for_each(Cancel::check)
}

/// Unwinds out of the current run if the run has been cancelled, and otherwise returns.
#[inline(always)]
pub(crate) fn poll() {
    if CANCELLED.load(Relaxed) != 0 {
        unwind_if_cancelled();
    }
}

#[cold]
#[inline(never)]
fn unwind_if_cancelled() {
    if let Err(reason) = check_scope() {
        crate::base::fault::unwind_run(reason);
    }
}
