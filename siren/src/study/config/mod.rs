//! A study's options as text. A TOML file and the command line give the same ones, under the same names.

mod apply;
mod record;
pub(crate) mod syntax;

use std::path::Path;

pub(super) use record::{Record, with_length, with_outcome, with_plans};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::base::error::{Error, Result};
use crate::base::inputs::Fingerprint;
use crate::data::files::{Use, read_text};
use crate::data::value::Value;
use crate::run::Length;

const LARGEST: u64 = 16 << 20;

/// One option. Its path is such as `["seed"]`, `["set", "flock.turn"]` or `["sweep", "vary", "rate"]`.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) path: Vec<String>,
    pub(crate) value: Value,
    /// The flag, or the file, line and column.
    pub(crate) place: String,
    /// It comes from a file that describes a run from its very start.
    pub(crate) from_start: bool,
}

impl Entry {
    pub(crate) fn is(&self, key: &str) -> bool {
        self.path == [key]
    }

    /// Its value, which may be a list, as the texts of one or more.
    pub(super) fn texts(&self) -> Vec<String> {
        match &self.value {
            Value::List(items) => items.iter().map(Value::to_string).collect(),
            one => vec![one.to_string()],
        }
    }

    /// The same, where a text may hold several with commas between them.
    pub(super) fn each<T>(&self, read: impl Fn(&str) -> Result<T>) -> Result<Vec<T>> {
        self.texts().iter().flat_map(|text| text.split(',')).map(|text| read(text.trim())).collect()
    }

    pub(super) fn text(&self) -> String {
        self.value.to_string()
    }

    pub(super) fn blame(&self, error: Error) -> Error {
        error.within(&self.place).with_usage(true)
    }
}

/// Options in order. Of two with one name, the later wins, or adds to a list.
#[derive(Clone, Debug, Default)]
pub(crate) struct Config(pub(crate) Vec<Entry>);

impl Config {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        Self::read_for(path, Use::Settings)
    }

    pub(super) fn read_for(path: &Path, used: Use) -> Result<Self> {
        Self::parse(&read_text(path, LARGEST, used)?, &path.to_string_lossy())
    }

    /// The length of the run, if this is a record.
    pub(super) fn length(&self) -> Option<Length> {
        self.0.iter().find_map(|entry| match entry {
            _ if entry.is("steps") => entry.value.to().ok().map(Length::Steps),
            _ if entry.is("until") => entry.value.to().ok().map(Length::Until),
            _ => None,
        })
    }

    /// The files that the run read, if this is a record.
    pub(super) fn fingerprints(&self) -> Result<Vec<Fingerprint>> {
        let mut all = Vec::new();
        self.section("record", |key, name, entry| {
            let hash =
                || u64::from_str_radix(&entry.text(), 16).map_err(|_| Error::usage("it is not the hash of a file"));
            all.extend((key == "inputs").then(hash).transpose()?.map(|hash| (name.to_owned(), hash)));
            Ok(())
        })?;
        Ok(all)
    }

    pub(crate) fn parse(text: &str, name: &str) -> Result<Self> {
        let starts: Vec<_> = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let place = |at: usize| {
            let line = starts.partition_point(|&start| start <= at);
            // Counting the characters of one huge line for each of its keys would take too long.
            let before = text.get(starts[line - 1]..at).unwrap_or("");
            format!(
                "`{name}`, line {line}, column {}",
                1 + if before.len() < 1000 { before.chars().count() } else { before.len() }
            )
        };
        let malformed = |error: toml::de::Error| {
            let advice = if error.message().starts_with("invalid") { "; text needs quotes" } else { "" };
            Error::usage(format!("{}{advice}", error.message()))
                .within(place(error.span().map_or(0, |span| span.start)))
        };
        let (table, mut config) = (DeTable::parse(text).map_err(malformed)?, Self::default());
        config.add(&[], table.get_ref(), &place)?;
        let from_start = !config.0.iter().any(|entry| entry.is("from"));
        config.0.iter_mut().for_each(|entry| entry.from_start = from_start);
        Ok(config)
    }

    fn add(&mut self, outer: &[String], table: &DeTable<'_>, place: &dyn Fn(usize) -> String) -> Result {
        let mut entries: Vec<_> = table.iter().collect();
        entries.sort_by_key(|(key, _)| key.span().start);
        for (key, value) in entries {
            let path = [outer, &[key.get_ref().to_string()]].concat();
            match value.get_ref() {
                DeValue::Table(inner) => self.add(&path, inner, place)?,
                _ => self.0.push(Entry {
                    path,
                    value: plain(value, place)?,
                    place: place(key.span().start),
                    from_start: false,
                }),
            }
        }
        Ok(())
    }

    /// Gives `take` each option of a section: its key, the name that follows that, and the option.
    pub(super) fn section(&self, section: &str, mut take: impl FnMut(&str, &str, &Entry) -> Result) -> Result {
        self.0.iter().try_for_each(|entry| match &entry.path[..] {
            [own, key, name @ ..] if own == section => {
                take(key, &name.join("."), entry).map_err(|error| entry.blame(error))
            }
            _ => Ok(()),
        })
    }
}

fn plain(value: &Spanned<DeValue<'_>>, place: &dyn Fn(usize) -> String) -> Result<Value> {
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
