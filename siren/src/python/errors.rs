//! Siren's errors as Python's exceptions, and the reverse.

use pyo3::prelude::*;

use super::sibling;
use crate::base::error::{Error, ErrorKind};

/// The exception that a model's Python code raised, if that is what led to an error.
fn raised(error: &Error) -> Option<&PyErr> {
    let first: &(dyn std::error::Error + 'static) = error;
    std::iter::successors(Some(first), |error| error.source()).find_map(|error| error.downcast_ref())
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        let class = match error.kind() {
            ErrorKind::Usage => "UsageError",
            ErrorKind::TimedOut => "TimeLimitError",
            ErrorKind::Interrupted => "Interrupted",
            ErrorKind::Failed | ErrorKind::BrokenPipe => "RunError",
        };
        Python::attach(|py| {
            let made = sibling(py, "_errors").and_then(|errors| errors.call_method1(class, (error.to_string(),)));
            let exception = made.map_or_else(|failure| failure, Self::from_value);
            exception.set_cause(py, raised(&error).map(|cause| cause.clone_ref(py)));
            exception
        })
    }
}

/// An exception in a model's Python code, as the failure of its run.
pub(super) fn failure(exception: PyErr) -> Error {
    Error::new(&exception).caused_by(exception)
}
