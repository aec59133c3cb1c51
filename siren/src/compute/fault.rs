//! Panics that a kernel earns, such as a division by zero.

use std::cell::Cell;
use std::fmt;

thread_local! {
    /// During a rehearsal, whether there has been a fault.
    static REHEARSAL: Cell<Option<bool>> = const { Cell::new(None) };
}

/// Panics, unless this is a rehearsal. Then the caller goes on with any value.
#[cold]
#[track_caller]
pub(crate) fn fault(message: fmt::Arguments<'_>) {
    assert!(REHEARSAL.get().is_some(), "{message}");
    REHEARSAL.set(Some(true));
}

/// Runs a twin on a case that may never arise. A fault gives `None`.
pub(crate) fn rehearse<R>(twin: impl FnOnce() -> R) -> Option<R> {
    REHEARSAL.set(Some(false));
    let result = twin();
    (REHEARSAL.take() == Some(false)).then_some(result)
}
