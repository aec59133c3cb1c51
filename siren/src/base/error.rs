//! The error type of every fallible call.

use std::fmt::{self, Display};
use std::panic::{AssertUnwindSafe, RefUnwindSafe, UnwindSafe, catch_unwind};
use std::sync::Arc;

use crate::base::text::{Message, Nearest};

/// A result whose error is Siren's. `Result` alone is `Result<(), Error>`.
///
/// ```
/// # use siren::prelude::*;
/// fn share(part: f64, whole: f64) -> Result<f64> {
///     if whole > 0.0 { Ok(part / whole) } else { Err(Error::new("the whole is empty")) }
/// }
/// assert_eq!(share(1.0, 4.0), Ok(0.25));
/// ```
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// The source of an [`Error`]: any other error, or a message.
pub(crate) type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why a run could not start or go on, in words for the modeller.
///
/// Return one from a model to fail the run. Siren adds the component and the time.
///
/// ```
/// # use siren::prelude::*;
/// fn check(mass: f64) -> Result {
///     if mass < 0.0 {
///         return Err(Error::new(format!("the mass fell to {mass}")));
///     }
///     Ok(())
/// }
/// assert_eq!(check(-1.0).unwrap_err().to_string(), "the mass fell to -1");
/// ```
#[derive(Clone)]
pub struct Error(Box<Inner>);

#[derive(Clone)]
struct Inner {
    message: String,
    kind: ErrorKind,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

/// What sort of trouble an [`Error`] is, for a program that must tell them apart.
///
/// See [`Error::kind`] for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The run could not go on, or a file could not be written.
    Failed,
    /// What was asked for is wrong, such as a name, a setting or an input file.
    Usage,
    /// A signal or the user stopped the work.
    Interrupted,
    /// A run passed its [time limit](crate::Study::time_limit).
    TimedOut,
    /// The program that was reading the results has closed its end of the pipe.
    BrokenPipe,
}

impl ErrorKind {
    /// Every kind, in the order of the numbers that they are stored as.
    pub(crate) const ALL: [Self; 5] = [Self::Failed, Self::Usage, Self::Interrupted, Self::TimedOut, Self::BrokenPipe];
}

impl Error {
    /// A failure of the run, from a message or from another error.
    ///
    /// See [`Error`] for an example.
    #[cold]
    pub fn new(message: impl Display) -> Self {
        Self::of_kind(ErrorKind::Failed, message)
    }

    /// A mistake in what was asked for, such as a parameter that makes no sense.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// assert!(Error::usage("`rate` is negative").is_usage());
    /// assert!(!Error::new("the herd died out").is_usage());
    /// ```
    #[cold]
    pub fn usage(message: impl Display) -> Self {
        Self::of_kind(ErrorKind::Usage, message)
    }

    #[cold]
    pub(crate) fn of_kind(kind: ErrorKind, message: impl Display) -> Self {
        Self::of_text(kind, &message)
    }

    /// The body of `of_kind`. It is not generic, so that it is not compiled again in each model.
    fn of_text(kind: ErrorKind, message: &dyn Display) -> Self {
        Self(Box::new(Inner { message: message.to_string(), kind, source: None }))
    }

    /// Keeps the error that led to this one, for [`source`](std::error::Error::source) to give. The message stays as it
    /// is.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// use std::error::Error as _;
    ///
    /// let cause = "many".parse::<u32>().unwrap_err();
    /// let error = Error::usage("`count` is not a number").caused_by(cause);
    /// assert!(error.source().unwrap().is::<std::num::ParseIntError>());
    /// ```
    #[cold]
    #[must_use]
    pub fn caused_by(mut self, source: impl Into<Cause>) -> Self {
        self.0.source = Some(source.into().into());
        self
    }

    /// The category of this error.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// assert_eq!(Error::usage("`rate` is negative").kind(), siren::ErrorKind::Usage);
    /// ```
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Whether the error is a mistake in the request, and not a failure of the run. The command line exits with status
    /// 2 if so, and otherwise with 1.
    ///
    /// See [`usage`](Self::usage) for an example.
    pub fn is_usage(&self) -> bool {
        self.0.kind == ErrorKind::Usage
    }

    /// A usage error of the form "`lead` `wrong`; did you mean ...?".
    pub(crate) fn unknown<'a>(lead: &str, wrong: &'a str, valid: impl IntoIterator<Item = &'a str>) -> Self {
        let mut nearest = Nearest::to(wrong);
        valid.into_iter().for_each(|name| nearest.offer(name));
        let mut message = Message::new();
        nearest.suggest(message.push(lead).push(" `").push(wrong).push("`"));
        Self::usage(message.as_str())
    }

    /// Prefixes the message with where the error happened.
    #[cold]
    pub(crate) fn within(self, place: impl Display) -> Self {
        self.put_after(&place)
    }

    /// The body of `within`. It is not generic, so that it is not compiled again in each model.
    fn put_after(mut self, place: &dyn Display) -> Self {
        self.0.message = format!("{place}: {}", self.0.message);
        self
    }

    /// Appends advice on how to fix the error to the message.
    #[cold]
    pub(crate) fn advising(mut self, advice: impl Display) -> Self {
        self.0.message = format!("{}; {advice}", self.0.message);
        self
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    /// Sets the kind to `Usage` or to `Failed`. An error of any other kind stays as it is.
    pub(crate) fn with_usage(mut self, usage: bool) -> Self {
        if matches!(self.0.kind, ErrorKind::Failed | ErrorKind::Usage) {
            self.0.kind = if usage { ErrorKind::Usage } else { ErrorKind::Failed };
        }
        self
    }
}

/// Calls `work`, and turns a panic into an error.
pub(crate) fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref().copied());
        Err(Error::new(format!("it panicked: {}", message.unwrap_or("no message"))))
    })
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

// `main` and `unwrap` print this form.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::base::text::printable(&self.0.message))
    }
}

/// Errors are equal if they have the same kind and message.
impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        (self.0.kind, &self.0.message) == (other.0.kind, &other.0.message)
    }
}

impl Eq for Error {}

// Nothing changes a source once it is kept, so a panic cannot leave one half changed.
impl UnwindSafe for Error {}
impl RefUnwindSafe for Error {}

/// An error from reading or writing a file has the [`std::io::Error`] in its chain of sources.
impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::new(&error).caused_by(error)
    }
}
