//! What `#[event]` fields declare.
#![allow(missing_docs, reason = "public only for the macros")]

use crate::agents::context::Context;
use crate::base::error::{Error, Result};

/// Which way an event function must pass zero.
#[derive(Clone, Copy, Debug)]
pub enum Direction {
    Rises,
    Falls,
    Crosses,
}

impl Direction {
    /// Whether going from `before` to `after` is a crossing. Reaching zero counts, and leaving zero does not.
    #[inline]
    pub(super) fn between(self, before: f64, after: f64) -> bool {
        let (rose, fell) = (before < 0.0 && after >= 0.0, before > 0.0 && after <= 0.0);
        match self {
            Self::Rises => rose,
            Self::Falls => fell,
            Self::Crosses => rose || fell,
        }
    }

    /// Whether an event function's value is on the side of zero that this direction leads to. `Crosses` has no such
    /// side.
    #[inline]
    pub(super) fn is_past(self, event_function: f64) -> bool {
        match self {
            Self::Rises => event_function > 0.0,
            Self::Falls => event_function < 0.0,
            Self::Crosses => false,
        }
    }
}

/// A component's events. The crossings are numbered first, and then those at fixed times.
pub trait Events {
    const EVENTS: &[&str] = &[];
    const CROSSINGS: &[Direction] = &[];
    /// Whether the expression of a crossing takes the time.
    const TIMED_CROSSINGS: bool = false;
    /// Whether every crossing's expression is linear in the states and the time, as `self.y - self.floor` is.
    const LINEAR_CROSSINGS: bool = false;

    /// Evaluates each crossing's expression, which is its event function.
    fn event_functions(&self, _t: f64, _event_functions: &mut [f64]) {}

    /// The first time of an event that is later than `after`, or infinity.
    fn next_time(&self, _event: usize, _after: f64) -> Result<f64> {
        Ok(f64::INFINITY)
    }

    fn handle(&mut self, _event: usize, _ctx: &mut Context) -> Result {
        Ok(())
    }
}

/// A type that `#[event(at = ..)]` accepts: one time or several.
#[diagnostic::on_unimplemented(
    message = "the time of an event cannot have the type `{Self}`",
    note = "use `f64`, or an `Option`, an array or a `Vec` of those"
)]
pub trait Times {
    fn times(&self) -> &[f64];
}

macro_rules! times {
    ($([$($generics:tt)*] $t:ty, $times:expr;)*) => {$(
        impl<$($generics)*> Times for $t {
            fn times(&self) -> &[f64] {
                $times(self)
            }
        }
    )*};
}

times! {
    [] f64, std::slice::from_ref;
    [] Option<f64>, Option::as_slice;
    [] Vec<f64>, Vec::as_slice;
    [const N: usize] [f64; N], <[f64; N]>::as_slice;
}

/// The earliest time later than `after` among `firsts`, each of which repeats with the period `every` if that is given.
pub fn next_time(firsts: &[f64], every: Option<f64>, after: f64) -> Result<f64> {
    if let Some(every) = every.filter(|every| every.is_nan() || *every <= 0.0) {
        return Err(Error::usage(format!("`every` must be above 0, not {every}")));
    } else if firsts.iter().any(|first| first.is_nan()) {
        return Err(Error::usage("its time is NaN"));
    }
    let next = |&first: &f64| match every {
        _ if first > after => first,
        // Rounding may put the quotient on either side of a whole number.
        Some(every) => {
            let passed = ((after - first) / every).floor();
            let times = [0.0, 1.0, 2.0].map(|more| first + (passed + more) * every);
            times.into_iter().find(|&time| time > after).unwrap_or(after.next_up())
        }
        None => f64::INFINITY,
    };
    Ok(firsts.iter().map(next).fold(f64::INFINITY, f64::min))
}
