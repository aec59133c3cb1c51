//! A fit as options, to read and to record.

use std::path::Path;

use super::Fit;
use super::running::Plan;
use crate::base::error::{Error, Result};
use crate::study::Interval;
use crate::study::config::syntax::count;
use crate::study::config::{Entry, Options, Record};
use crate::study::observed::Source;

const KEYS: [&str; 6] = ["vary", "search", "evaluations", "batch", "loss", "particles"];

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
        fit.filter(|fit| fit.source.file.is_some()).ok_or_else(|| Error::usage("a fit needs data; pass --data FILE"))
    }

    pub(in crate::study) fn without_data() -> Self {
        Self::new(Source::default(), None)
    }

    /// Takes one option of the `[fit]` section. `name` is what follows the key, as in `vary.rate`.
    pub(in crate::study) fn take(&mut self, key: &str, name: &str, entry: &Entry) -> Result {
        let text = entry.text();
        match key {
            "vary" => self.factors.push((name.to_owned(), Interval::parse(&text)?)),
            "search" => self.search = entry.value.to()?,
            "evaluations" => self.evaluations = Some(count(&text)?),
            "batch" => self.batch = Some(count(&text)?),
            "loss" => self.loss = entry.value.to()?,
            "particles" => self.particles = Some(count(&text)?),
            _ if self.source.take(key, name, text) => {}
            _ => return Err(Error::unknown("a fit has no option", key, KEYS.into_iter().chain(Source::KEYS))),
        }
        Ok(())
    }

    pub(super) fn record(&self, &Plan { ref factors, evaluations, batch, .. }: &Plan) -> String {
        let mut record = Record::default();
        record.heading("fit");
        record.put("search", self.search);
        record.put("evaluations", evaluations);
        record.put("batch", batch);
        record.put("loss", self.loss);
        self.particles.inspect(|&particles| record.put("particles", particles));
        self.source.record("fit", &mut record);
        record.heading("fit.vary");
        factors.iter().for_each(|factor| record.put(&factor.parameter.name, factor.interval().to_string()));
        record.0
    }
}
