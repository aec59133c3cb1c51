//! Mistakes in code that cannot return an error, such as a division by zero in a kernel or a chance above 1.
//!
//! In a run, a fault unwinds to where the component was called, and there becomes the run's error. Elsewhere it is a panic.

use std::cell::Cell;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use crate::error::{Error, Result};
use crate::report::scope::Scope;

thread_local! {
    /// During a rehearsal, whether there has been a fault.
    static REHEARSAL: Cell<Option<bool>> = const { Cell::new(None) };
}

struct Fault(Error);

/// Does not return, unless this is a rehearsal. Then the caller goes on with any value.
#[cold]
#[track_caller]
pub(crate) fn fault(message: fmt::Arguments<'_>) {
    if REHEARSAL.get().is_some() {
        REHEARSAL.set(Some(true));
    } else if cfg!(panic = "unwind") && Scope::current().in_run {
        resume_unwind(Box::new(Fault(Error::new(message))));
    } else {
        panic!("{message}");
    }
}

/// Does `work`, with a fault as its error. A panic goes on as it was.
#[inline(always)]
pub(crate) fn catching_faults<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| Err(error_of(payload)))
}

#[cold]
fn error_of(payload: Box<dyn std::any::Any + Send>) -> Error {
    payload.downcast::<Fault>().unwrap_or_else(|panic| resume_unwind(panic)).0
}

/// Does `work`, and has any fault in it name a kernel.
pub(crate) fn in_kernel(name: &str, work: &mut dyn FnMut()) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(work)) {
        resume_unwind(Box::new(Fault(error_of(payload).within(format_args!("the kernel `{name}`")))));
    }
}

/// Runs a twin on a case that may never arise. A fault gives `None`.
pub(crate) fn rehearse<R>(twin: impl FnOnce() -> R) -> Option<R> {
    REHEARSAL.set(Some(false));
    let result = twin();
    (REHEARSAL.take() == Some(false)).then_some(result)
}
