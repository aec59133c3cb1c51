//! Mistakes in code that cannot return an error, such as a division by zero in a kernel or a chance above 1.
//!
//! In a run, a fault unwinds to where the component was called, and there becomes the run's error. Elsewhere it is a
//! panic.

use std::cell::Cell;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use crate::base::error::{Error, Result};
use crate::base::scope::Scope;

thread_local! {
    /// `Some` during [`run_speculatively`], holding whether a fault has occurred so far.
    static REHEARSAL: Cell<Option<bool>> = const { Cell::new(None) };
}

struct Fault(Error);

/// Raises a fault. It returns only inside [`run_speculatively`], where the caller may go on with any value.
///
/// The only function that this calls never returns, so a loop that checks for a fault keeps its sums in registers.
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

/// Fails the run that this thread is in, by unwinding. It returns only outside a run, or if the build cannot unwind.
pub(crate) fn unwind_run(error: Error) {
    if cfg!(panic = "unwind") && Scope::current().in_run {
        resume_unwind(Box::new(Fault(error)));
    }
}

/// Calls `work`, and turns a fault into an error. An ordinary panic keeps unwinding.
#[inline(always)]
pub(crate) fn catching_faults<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| Err(error_of(payload)))
}

#[cold]
fn error_of(payload: Box<dyn std::any::Any + Send>) -> Error {
    payload.downcast::<Fault>().unwrap_or_else(|panic| resume_unwind(panic)).0
}

/// Calls `work`, and returns the fault that it raised, if any.
pub(crate) fn fault_in(work: &mut dyn FnMut()) -> Option<Error> {
    catch_unwind(AssertUnwindSafe(work)).err().map(error_of)
}

/// Raises again a fault that was caught in a kernel, with the kernel's name added. `subject` is what the kernel was
/// stepping, if that is known.
#[cold]
pub(crate) fn blame_kernel(fault: Error, name: &str, subject: Option<String>) -> ! {
    let subject = subject.map(|subject| format!(", for {subject}")).unwrap_or_default();
    resume_unwind(Box::new(Fault(fault.within(format_args!("the kernel `{name}`{subject}")))));
}

/// Runs generated kernel code speculatively, on a case that may never arise. Returns `None` if the code faults.
pub(crate) fn run_speculatively<R>(twin: impl FnOnce() -> R) -> Option<R> {
    REHEARSAL.set(Some(false));
    let result = twin();
    (REHEARSAL.take() == Some(false)).then_some(result)
}
