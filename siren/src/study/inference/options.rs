//! An inference and a forecast as options, to read and to record.

use std::path::Path;

use super::forecast::Draws;
use super::observe::Family;
use super::{Forecast, Inference, Observe, Prior, Unknown};
use crate::base::error::{Error, Result};
use crate::study::Scenario;
use crate::study::config::syntax::{count, finite};
use crate::study::config::{Entry, Options, Record};
use crate::study::observed::Source;

impl Inference {
    /// Reads an inference from the `[infer]` section of a TOML file, such as the record of an earlier one.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// # fn again(study: Study) -> Result {
    /// study.configure("draws.run.toml")?.infer(&Inference::from_file("draws.run.toml")?)?.check()
    /// # }
    /// ```
    ///
    /// # Errors
    /// If the file cannot be read, or an entry is wrong. The error gives the entry's line and column.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Options::read(path.as_ref())?.inference)
    }

    /// Takes one option of the `[infer]` section. `name` is what follows the key, as in `prior.rate`.
    pub(in crate::study) fn take(&mut self, key: &str, name: &str, entry: &Entry) -> Result {
        const KEYS: [&str; 5] = ["prior", "observe", "draws", "particles", "evaluations"];
        let text = entry.text();
        match key {
            "prior" | "observe" if name.is_empty() => {
                return Err(Error::usage(format!("put each under `[infer.{key}]`, with its name as the key")));
            }
            "prior" => self.priors.push((name.to_owned(), Prior::parse(&text)?)),
            "observe" => self.observes.push((name.to_owned(), Observe::parse(&text)?)),
            "draws" => self.draws = Some(count(&text)?),
            "particles" => self.particles = Some(count(&text)?),
            "evaluations" => self.evaluations = Some(count(&text)?),
            _ if self.source.take(key, name, text) => {}
            _ => return Err(Error::unknown("an inference has no option", key, KEYS.into_iter().chain(Source::KEYS))),
        }
        Ok(())
    }

    pub(super) fn record(&self, unknowns: &[Unknown]) -> String {
        let mut record = Record::default();
        record.heading("infer");
        let counts = [("draws", self.draws), ("particles", self.particles), ("evaluations", self.evaluations)];
        counts.into_iter().for_each(|(key, count)| count.into_iter().for_each(|count| record.put(key, count)));
        self.source.record("infer", &mut record);
        (!unknowns.is_empty()).then(|| record.heading("infer.prior"));
        unknowns.iter().for_each(|unknown| record.put(&unknown.name, unknown.prior.to_string()));
        (!self.observes.is_empty()).then(|| record.heading("infer.observe"));
        for (k, (name, observe)) in self.observes.iter().enumerate() {
            match observe.family {
                _ if self.observes[k + 1..].iter().any(|(later, _)| later == name) => {}
                Family::Own(_) => record.lacks("how one of the variables is observed"),
                _ => record.put(name, observe.to_string()),
            }
        }
        record.0
    }
}

impl Forecast {
    /// Reads a forecast from the `[forecast]` and `[infer]` sections of a TOML file, such as the record of an earlier one.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// # fn again(study: Study) -> Result {
    /// let bands = study.configure("bands.run.toml")?.forecast(&Forecast::from_file("bands.run.toml")?)?.bands;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// If the file cannot be read, or an entry is wrong. The error gives the entry's line and column.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        Options::read(path.as_ref()).map(|options| options.forecast.given(options.inference))
    }

    /// Takes one option of the `[forecast]` section. `name` is what follows the key, as in `scenario.closed`.
    pub(in crate::study) fn take(&mut self, key: &str, name: &str, entry: &Entry) -> Result {
        match key {
            "draws" => self.draws = Draws::File(entry.text().into()),
            "scenario" if name.is_empty() => {
                return Err(Error::usage("put each under `[forecast.scenario]`, with its name as the key"));
            }
            "scenario" => *self = std::mem::take(self).scenario(Scenario::parse(name, &entry.texts())?),
            "quantiles" => self.quantiles = Some(entry.each(finite)?),
            _ => return Err(Error::unknown("a forecast has no option", key, ["draws", "scenario", "quantiles"])),
        }
        Ok(())
    }

    pub(super) fn record(&self) -> String {
        let mut record = Record::default();
        record.heading("forecast");
        match &self.draws {
            Draws::File(path) => record.put("draws", &*path.to_string_lossy()),
            _ => record.lacks("the draws"),
        }
        self.quantiles.iter().for_each(|quantiles| record.put("quantiles", quantiles.clone()));
        Scenario::record(&self.scenarios, "forecast.scenario", &mut record);
        record.0
    }
}
