//! A sweep as options, to read and to record.

use std::path::Path;

use super::{Levels, Scenario, Sweep};
use crate::base::error::{Error, Result};
use crate::data::value::Value;
use crate::study::config::syntax::{assignment, count, finite, intervention, whole, write_intervention};
use crate::study::config::{Entry, Options, Record};

const KEYS: [&str; 9] =
    ["vary", "latin", "design", "common_noise", "scenario", "baseline", "reduce", "quantiles", "shard"];

impl Scenario {
    pub(in crate::study) fn record(all: &[Self], heading: &str, record: &mut Record) {
        (!all.is_empty()).then(|| record.heading(heading));
        for Self { name, settings, planned } in all {
            let settings = settings.iter().map(|(name, value)| format!("{name}={value}"));
            record.put(name, settings.chain(planned.iter().map(write_intervention)).collect::<Vec<_>>());
        }
    }

    /// Reads a scenario from text. Each item is `NAME=VALUE`, `NAME=VALUE@T` or `ACTION@T`.
    pub(in crate::study) fn parse(name: &str, items: &[String]) -> Result<Self> {
        items.iter().map(|item| item.trim()).filter(|item| !item.is_empty()).try_fold(
            Self::new(name),
            |mut scenario, item| {
                match (intervention(item), assignment(item)) {
                    (Ok(planned), _) => scenario.planned.push(planned),
                    (_, Ok((name, value))) => scenario.settings.push((name.to_owned(), value.into())),
                    _ => return Err(Error::usage(format!("write `{item}` as NAME=VALUE, NAME=VALUE@T or ACTION@T"))),
                }
                Ok(scenario)
            },
        )
    }
}

impl Sweep {
    /// Reads a sweep from the `[sweep]` section of a TOML file, such as the record of an earlier sweep.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// # let study = Study::new(Savings::default(), 3);
    /// std::fs::write("sweep.toml", "[sweep.vary]\ndeposit = [1, 2, 5]")?;
    /// assert_eq!(study.sweep(&Sweep::from_file("sweep.toml")?)?.runs.len(), 3);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the file cannot be read, or an entry is wrong. The error gives the entry's line and column.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Options::read(path.as_ref())?.sweep)
    }

    /// Takes one option of the `[sweep]` section. `name` is what follows the key, as in `vary.rate`.
    pub(in crate::study) fn take(&mut self, key: &str, name: &str, entry: &Entry) -> Result {
        let (so_far, text) = (std::mem::take(self), entry.text());
        *self = match (key, &entry.value) {
            ("vary" | "scenario", _) if name.is_empty() => {
                return Err(Error::usage(format!("put each under `[sweep.{key}]`, with its name as the key")));
            }
            ("vary", Value::List(values)) => so_far.with(name, Levels::List(values.clone())),
            ("vary", _) => so_far.with(name, Levels::Written(text)),
            ("latin", _) => so_far.latin(count(&text)?),
            ("baseline", _) => so_far.baseline(text),
            ("common_noise", value) => Self { shares_noise: value.to()?, ..so_far },
            ("design", _) => so_far.design(text),
            ("scenario", _) => so_far.scenario(Scenario::parse(name, &entry.texts())?),
            ("reduce", _) => so_far.reduce(entry.each(|word| Value::from(word).to())?),
            ("quantiles", _) => so_far.quantiles(entry.each(finite)?),
            ("shard", _) => {
                let (index, of) = text.split_once('/').ok_or_else(|| Error::usage("write it as I/N, such as 2/10"))?;
                so_far.shard(whole(index)?, count(of)?)
            }
            _ => return Err(Error::unknown("a sweep has no option", key, KEYS)),
        };
        Ok(())
    }

    #[cfg(feature = "cli")]
    pub(crate) fn is_shard(&self) -> bool {
        self.shard.is_some()
    }

    /// The sweep's sections of the record, as TOML. The shard is left out, so that all shards have the same record.
    pub(super) fn record(&self, factors: &[(String, Levels)]) -> String {
        let mut record = Record::default();
        record.heading("sweep");
        self.latin.inspect(|&points| record.put("latin", points));
        self.design.iter().for_each(|path| record.put("design", &*path.to_string_lossy()));
        self.shares_noise.then(|| record.put("common_noise", true));
        self.baseline.iter().for_each(|baseline| record.put("baseline", baseline.as_str()));
        record.list("reduce", self.reducers.iter().copied());
        self.quantiles.iter().for_each(|quantiles| record.put("quantiles", quantiles.clone()));
        (!factors.is_empty()).then(|| record.heading("sweep.vary"));
        for (name, levels) in factors {
            match levels {
                Levels::List(values) => record.put(name, Value::List(values.clone())),
                Levels::Steps(numbers) => record.put(name, numbers.map(|it| Value::Float(it).to_string()).join(":")),
                Levels::Sampled(interval) => record.put(name, interval.to_string()),
                Levels::Written(text) => record.put(name, text.as_str()),
            }
        }
        Scenario::record(&self.scenarios, "sweep.scenario", &mut record);
        record.0
    }
}
