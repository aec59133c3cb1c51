//! A fit as options, to read and to record.

use std::path::Path;

use super::running::Plan;
use super::{Fit, Target};
use crate::base::error::{Error, Result};
use crate::study::Interval;
use crate::study::config::syntax::count;
use crate::study::config::{Entry, Options, Record};

const KEYS: [&str; 10] =
    ["data", "vary", "search", "evaluations", "batch", "loss", "match", "origin", "time_column", "stratum_column"];

impl Fit {
    /// Reads a fit from the `[fit]` section of a TOML file, such as the record of an earlier fit.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0, range = 0.0..=10.0, live)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {
    /// #     fn step(&mut self, _: &mut Context) -> Result { self.total += self.deposit; Ok(()) }
    /// # }
    /// # let study = Study::new(Savings::default(), 3);
    /// # std::fs::write("seen.csv", "t,total\n1,2\n2,4\n")?;
    /// std::fs::write("fit.toml", "[fit]\ndata = 'seen.csv'\nevaluations = 100")?;
    /// assert_eq!(study.fit(&Fit::from_file("fit.toml")?)?.history.len(), 100);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the file cannot be read or names no `data`, or an entry is wrong. The error gives the entry's line and
    /// column.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        Self::given(Options::read(path.as_ref())?.fit)
    }

    /// The fit that some options describe, if they name its data.
    pub(crate) fn given(fit: Option<Self>) -> Result<Self> {
        fit.filter(|fit| matches!(fit.target, Target::File(_)))
            .ok_or_else(|| Error::usage("a fit needs data; pass --data FILE"))
    }

    pub(in crate::study) fn without_data() -> Self {
        Self::new(Target::Series(Vec::new()))
    }

    /// Takes one option of the `[fit]` section. `name` is what follows the key, as in `vary.rate`.
    pub(in crate::study) fn take(&mut self, key: &str, name: &str, entry: &Entry) -> Result {
        let text = entry.text();
        match key {
            "data" => self.target = Target::File(text.into()),
            "vary" => self.factors.push((name.to_owned(), Interval::parse(&text)?)),
            "search" => self.search = entry.value.to()?,
            "evaluations" => self.evaluations = Some(count(&text)?),
            "batch" => self.batch = Some(count(&text)?),
            "loss" => self.loss = entry.value.to()?,
            "match" => self.matches.push((name.to_owned(), text)),
            "origin" => self.origin = text,
            "time_column" => self.time_column = text,
            "stratum_column" => self.stratum_column = text,
            _ => return Err(Error::unknown("a fit has no option", key, KEYS)),
        }
        Ok(())
    }

    pub(super) fn record(&self, &Plan { ref factors, evaluations, batch, .. }: &Plan) -> String {
        let mut record = Record::default();
        record.heading("fit");
        match &self.target {
            Target::File(path) => record.put("data", &*path.to_string_lossy()),
            _ => record.lacks("what was fitted"),
        }
        record.put("search", self.search);
        record.put("evaluations", evaluations);
        record.put("batch", batch);
        record.put("loss", self.loss);
        (!self.origin.is_empty()).then(|| record.put("origin", self.origin.as_str()));
        (!self.time_column.is_empty()).then(|| record.put("time_column", self.time_column.as_str()));
        (!self.stratum_column.is_empty()).then(|| record.put("stratum_column", self.stratum_column.as_str()));
        record.heading("fit.vary");
        factors.iter().for_each(|factor| record.put(&factor.parameter.name, factor.interval().to_string()));
        (!self.matches.is_empty()).then(|| record.heading("fit.match"));
        let last = self
            .matches
            .iter()
            .enumerate()
            .filter(|&(k, (column, _))| self.matches[k + 1..].iter().all(|(it, _)| it != column));
        last.for_each(|(_, (column, variable))| record.put(column, variable.as_str()));
        record.0
    }
}
