//! Mistakes in code that cannot return an error, such as a division by zero in a kernel or a chance above 1.
//!
//! In a run, a fault unwinds to where the component was called, and there becomes the run's error. Elsewhere it is a panic.

use std::cell::Cell;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use crate::base::error::{Error, Result};
use crate::base::scope::Scope;

thread_local! {
    /// During a rehearsal, whether there has been a fault.
    static REHEARSAL: Cell<Option<bool>> = const { Cell::new(None) };
}

struct Fault(Error);

/// Does not return, unless this is a rehearsal. Then the caller goes on with any value.
///
/// The only call in it does not return, so a loop that checks for a fault keeps its sums in registers.
#[inline(always)]
#[track_caller]
pub(crate) fn fault(message: fmt::Arguments<'_>) {
    match REHEARSAL.get() {
        Some(_) => REHEARSAL.set(Some(true)),
        None => raise(message),
    }
}

#[cold]
#[inline(never)]
#[track_caller]
fn raise(message: fmt::Arguments<'_>) -> ! {
    unwind_run(Error::new(message));
    panic!("{message}");
}

/// Fails the run that this thread is in. It returns only if there is none, or if the build cannot unwind.
pub(crate) fn unwind_run(error: Error) {
    if cfg!(panic = "unwind") && Scope::current().in_run {
        resume_unwind(Box::new(Fault(error)));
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

/// Does `work`, and returns any fault in it.
pub(crate) fn fault_in(work: &mut dyn FnMut()) -> Option<Error> {
    catch_unwind(AssertUnwindSafe(work)).err().map(error_of)
}

/// Goes on with a fault that was caught in a kernel. `subject` is what the kernel was stepping, if that is known.
#[cold]
pub(crate) fn blame_kernel(fault: Error, name: &str, subject: Option<String>) -> ! {
    let subject = subject.map(|subject| format!(", for {subject}")).unwrap_or_default();
    resume_unwind(Box::new(Fault(fault.within(format_args!("the kernel `{name}`{subject}")))));
}

/// Runs a twin on a case that may never arise. A fault gives `None`.
pub(crate) fn rehearse<R>(twin: impl FnOnce() -> R) -> Option<R> {
    REHEARSAL.set(Some(false));
    let result = twin();
    (REHEARSAL.take() == Some(false)).then_some(result)
}
