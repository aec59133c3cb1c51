//! The small pieces of text that options are made of.

use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::time::Duration;

use crate::base::error::{Error, Result};
use crate::data::value::{Type, Value};
use crate::run::{Intervention, Stop};

pub(crate) fn finite(text: &str) -> Result<f64> {
    Type::Float("f64").parse(text)?.to()
}

pub(crate) fn whole(text: &str) -> Result<u64> {
    Type::Int("u64").parse(text)?.to()
}

pub(crate) fn count(text: &str) -> Result<u64> {
    whole(text).ok().filter(|&count| count > 0).ok_or_else(|| Error::usage("it must be a whole number, 1 or more"))
}

pub(crate) fn seconds(text: &str) -> Result<Duration> {
    Duration::try_from_secs_f64(finite(text)?).map_err(|_| Error::usage("it must be a number of seconds, 0 or more"))
}

/// Splits `NAME=VALUE` into the name and the value. A `=` can also be part of an index, as in `x[0..=2]=..`.
pub(crate) fn assignment(text: &str) -> Result<(&str, &str)> {
    let at = text.match_indices('=').find(|&(at, _)| !text[..at].ends_with(".."));
    at.map(|(at, _)| (text[..at].trim(), &text[at + 1..])).ok_or_else(|| Error::usage("write it as NAME=VALUE"))
}

/// Reads `NAME` or `NAME(A, B, ..)`. The name is one of `known`, in any case and with any marks between its words.
/// `unknown` starts the error for any other.
pub(crate) fn call<'a>(text: &'a str, known: &[&'static str], unknown: &str) -> Result<(&'static str, Vec<&'a str>)> {
    let (name, arguments) = text.trim().split_once('(').unwrap_or((text, ")"));
    let arguments = arguments.strip_suffix(')').ok_or_else(|| Error::usage(format!("`{text}` lacks its last `)`")))?;
    let letters = |name: &str| name.replace(['_', '-', ' '], "").to_lowercase();
    let found = known.iter().find(|known| letters(known) == letters(name));
    let name = found.ok_or_else(|| Error::unknown(unknown, name.trim(), known.iter().copied()))?;
    Ok((name, arguments.split(',').map(str::trim).filter(|_| !arguments.trim().is_empty()).collect()))
}

/// Reads `NAME=VALUE@T` or `ACTION@T`. The value stays as text.
pub(crate) fn intervention(text: &str) -> Result<(f64, Intervention)> {
    let (what, time) = text.rsplit_once('@').ok_or_else(|| Error::usage("end it with @T, the time"))?;
    let what = match assignment(what) {
        Ok((name, value)) => Intervention::Set(name.to_owned(), value.into()),
        Err(_) => Intervention::Act(what.trim().to_owned()),
    };
    Ok((finite(time).map_err(|error| error.within("the time after @"))?, what))
}

pub(crate) fn write_intervention((time, what): &(f64, Intervention)) -> String {
    match what {
        Intervention::Act(name) => format!("{name}@{}", Value::Float(*time)),
        Intervention::Set(name, value) => format!("{name}={value}@{}", Value::Float(*time)),
    }
}

/// Reads a stop condition: `NAME<X`, with any comparison, or `X<NAME<Y`.
pub(crate) fn stop(text: &str) -> Result<Stop> {
    fn bound(text: &str, closed: bool) -> Result<Bound<f64>> {
        finite(text).map(if closed { Included } else { Excluded })
    }
    /// What is before a sign and after it, and whether a `=` follows it.
    fn split(text: &str, sign: char) -> Option<(&str, &str, bool)> {
        text.split_once(sign)
            .map(|(before, after)| (before.trim(), after.strip_prefix('=').unwrap_or(after), after.starts_with('=')))
    }
    let (name, range) = match (split(text, '<'), split(text, '>'), split(text, '=')) {
        (Some((before, after, closed)), None, _) => match split(after, '<') {
            Some((name, high, high_closed)) => (name, (bound(before, closed)?, bound(high, high_closed)?)),
            None => (before, (Unbounded, bound(after, closed)?)),
        },
        (None, Some((name, low, closed)), _) => (name, (bound(low, closed)?, Unbounded)),
        (None, None, Some((name, value, _))) => (name, (bound(value, true)?, bound(value, true)?)),
        _ => return Err(Error::usage("write it as a comparison, such as `infected<1` or `mass>=20`")),
    };
    Ok(Stop { name: name.to_owned(), range })
}

pub(crate) fn write_stop(Stop { name, range }: &Stop) -> String {
    let end = |bound: Bound<f64>| match bound {
        Included(at) if at.is_finite() => Some(("=", Value::Float(at))),
        Excluded(at) if at.is_finite() => Some(("", Value::Float(at))),
        _ => None,
    };
    match (end(range.0), end(range.1)) {
        (Some((a, low)), Some((b, high))) => format!("{low}<{a}{name}<{b}{high}"),
        (Some((equal, low)), None) => format!("{name}>{equal}{low}"),
        (None, high) => format!(
            "{name}<{}",
            high.map_or_else(|| format!("={:e}", f64::MAX), |(equal, high)| format!("{equal}{high}"))
        ),
    }
}
