//! Options as they are written, in a TOML file or as flags, before they have types.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::base::error::{Error, Result};
use crate::data::files::{Use, read_text};
use crate::data::value::Value;

const LARGEST: u64 = 16 << 20;

/// Where an option was written.
#[derive(Clone, Debug)]
pub(crate) enum Origin {
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    Flag(String),
    /// An argument of a function in Python.
    #[cfg(feature = "python")]
    Argument(String),
    File {
        name: Arc<str>,
        line: usize,
        column: usize,
    },
}

impl Origin {
    pub(crate) fn is_flag(&self) -> bool {
        !matches!(self, Self::File { .. })
    }

    pub(crate) fn blame(&self, error: Error) -> Error {
        error.within(self).with_usage(true)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(flag) => write!(f, "--{flag}"),
            #[cfg(feature = "python")]
            Self::Argument(name) => write!(f, "the argument `{name}`"),
            Self::File { name, line, column } => write!(f, "`{name}`, line {line}, column {column}"),
        }
    }
}

/// One option. Its path is such as `["seed"]`, `["set", "flock.turn"]` or `["sweep", "vary", "rate"]`.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) path: Vec<String>,
    pub(crate) value: Value,
    pub(crate) origin: Origin,
    /// Whether the entry is from a file that describes a run from its very start, and not from a checkpoint.
    pub(crate) from_start: bool,
}

impl Entry {
    /// The entry's value as text: one string for each item of a list, or else a single string.
    pub(in crate::study) fn texts(&self) -> Vec<String> {
        match &self.value {
            Value::List(items) => items.iter().map(Value::to_string).collect(),
            one => vec![one.to_string()],
        }
    }

    /// Applies `read` to each item of the value. Items may be in a list, or in one text with commas between them.
    pub(in crate::study) fn each<T>(&self, read: impl Fn(&str) -> Result<T>) -> Result<Vec<T>> {
        self.texts().iter().flat_map(|text| text.split(',')).map(|text| read(text.trim())).collect()
    }

    pub(in crate::study) fn text(&self) -> String {
        self.value.to_string()
    }
}

/// Options in the order in which they were written.
#[derive(Clone, Debug, Default)]
pub(crate) struct Entries(pub(crate) Vec<Entry>);

impl Entries {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        Self::read_for(path, Use::Settings)
    }

    pub(in crate::study) fn read_for(path: &Path, used: Use) -> Result<Self> {
        Self::parse(&read_text(path, LARGEST, used)?, &path.to_string_lossy())
    }

    pub(crate) fn parse(text: &str, name: &str) -> Result<Self> {
        let name: Arc<str> = name.into();
        let starts: Vec<_> = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let place = |at: usize| {
            let line = starts.partition_point(|&start| start <= at);
            // Counting the characters of one huge line for each of its keys would take too long.
            let before = text.get(starts[line - 1]..at).unwrap_or("");
            let column = 1 + if before.len() < 1000 { before.chars().count() } else { before.len() };
            Origin::File { name: Arc::clone(&name), line, column }
        };
        let malformed = |error: toml::de::Error| {
            let advice = if error.message().starts_with("invalid") { "; text needs quotes" } else { "" };
            Error::usage(format!("{}{advice}", error.message()))
                .within(place(error.span().map_or(0, |span| span.start)))
        };
        let (table, mut entries) = (DeTable::parse(text).map_err(malformed)?, Self::default());
        entries.add(&[], table.get_ref(), &place)?;
        let from_start = !entries.0.iter().any(|entry| entry.path == ["from"]);
        entries.0.iter_mut().for_each(|entry| entry.from_start = from_start);
        Ok(entries)
    }

    fn add(&mut self, outer: &[String], table: &DeTable<'_>, place: &dyn Fn(usize) -> Origin) -> Result {
        let mut keys: Vec<_> = table.iter().collect();
        keys.sort_by_key(|(key, _)| key.span().start);
        for (key, value) in keys {
            let path = [outer, &[key.get_ref().to_string()]].concat();
            match value.get_ref() {
                DeValue::Table(inner) => self.add(&path, inner, place)?,
                _ => self.0.push(Entry {
                    path,
                    value: plain(value, place)?,
                    origin: place(key.span().start),
                    from_start: false,
                }),
            }
        }
        Ok(())
    }
}

fn plain(value: &Spanned<DeValue<'_>>, place: &dyn Fn(usize) -> Origin) -> Result<Value> {
    let wrong = |why: &str| Error::usage(why).within(place(value.span().start));
    match value.get_ref() {
        DeValue::String(text) => Ok(text.as_ref().into()),
        DeValue::Integer(whole) => i128::from_str_radix(whole.as_str(), whole.radix())
            .map(Value::Int)
            .map_err(|_| wrong("the number is too large")),
        DeValue::Float(number) => number.as_str().parse().map(Value::Float).map_err(|_| wrong("it is not a number")),
        DeValue::Boolean(flag) => Ok(Value::Bool(*flag)),
        DeValue::Datetime(date) => Ok(date.to_string().into()),
        DeValue::Array(items) => items.iter().map(|item| plain(item, place)).collect::<Result<_>>().map(Value::List),
        DeValue::Table(_) => Err(wrong("a list cannot hold a table")),
    }
}
