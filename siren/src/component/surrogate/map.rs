//! A trained map, as it is used and as it is stored.

use std::fmt;
use std::io::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::domain::{Axis, Domain, Fixed};
use super::{Predictor, Regressor};
use crate::base::error::{Error, Result};
use crate::base::store::{Reader, Writer, migration};
use crate::data::files::{Use, claim_like, read_text};
use crate::data::value::Value;

const FORMAT: &str = "siren-surrogate";
const VERSION: u32 = 1;
const MOST_BYTES: u64 = 1 << 30;

/// How far a [`Surrogate`](crate::Surrogate)'s step is from the real one, on samples that training did not see.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Accuracy {
    /// How many unseen samples the map was tested on.
    pub samples: usize,
    /// The error of one step, for each number in the states.
    pub errors: Vec<StepError>,
    /// The largest error in whole runs of up to 64 steps, as a share of the bounds.
    #[serde(skip)]
    pub over_runs: f64,
    /// If errors accumulate, how many learned steps keep them within 1% of the bounds. Later steps are real ones.
    #[serde(skip)]
    pub trusted_steps: Option<u64>,
}

/// The error in one number after one step, as a share of the width of its bounds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StepError {
    /// The state, with an index if it has several numbers.
    pub name: String,
    /// The largest error over the unseen samples.
    pub largest: f64,
    /// The root mean square error over the unseen samples.
    pub typical: f64,
}

impl Accuracy {
    /// The largest error of all, in one step or over a run.
    pub fn largest(&self) -> f64 {
        self.errors.iter().map(|error| error.largest).fold(self.over_runs, f64::max)
    }
}

impl fmt::Display for Accuracy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "on {} unseen samples, the error of a step as a share of the bounds is", self.samples)?;
        self.errors.iter().enumerate().try_for_each(|(i, StepError { name, largest, typical })| {
            let comma = if i > 0 { ";" } else { "" };
            write!(f, "{comma} {:.3}% in `{name}`, and at most {:.3}%", 100.0 * typical, 100.0 * largest)
        })?;
        write!(f, ". Over whole runs it is at most {:.3}%", 100.0 * self.over_runs)?;
        self.trusted_steps
            .iter()
            .try_for_each(|steps| write!(f, ", and it grows, so only {steps} steps of a run are learned"))
    }
}

/// What a map was trained for. A map that was trained for anything else cannot be used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Purpose {
    pub(super) component: String,
    pub(super) timestep: f64,
    pub(super) fixed: Vec<Fixed>,
    pub(super) bounds: Vec<Axis>,
    pub(super) regressor: String,
}

impl Purpose {
    /// Fails if `self`, which is from a file, differs from `wanted`, and says how.
    pub(super) fn check(&self, wanted: &Self) -> Result {
        let other = |theirs: String, ours: String| Err(Error::usage(format!("it was trained {theirs}, not {ours}")));
        let bounds = |axis: &Axis| {
            let scale = if axis.logarithmic { " on a log scale" } else { "" };
            format!("for `{}` in {:?}..={:?}{scale}", axis.name, axis.low, axis.high)
        };
        let value = |fixed: &Fixed| format!("with `{}` = {}", fixed.name, fixed.value);
        // The default `atol` of 0 follows the states. Whether a map that was trained with a fixed `atol` still fits is
        // left to its `witnesses`.
        let differs =
            |(theirs, ours): &(&Fixed, &Fixed)| theirs != ours && (&*ours.name, &*ours.value) != ("atol", "0");
        if self.component != wanted.component {
            other(format!("for `{}`", self.component), format!("`{}`", wanted.component))
        } else if !is_same_step(self.timestep, wanted.timestep) {
            other(
                format!("for a time step of {}", Value::Float(self.timestep)),
                Value::Float(wanted.timestep).to_string(),
            )
        } else if let Some((theirs, ours)) = self.bounds.iter().zip(&wanted.bounds).find(|(a, b)| a != b) {
            other(bounds(theirs), bounds(ours))
        } else if (self.bounds.len(), self.fixed.len()) != (wanted.bounds.len(), wanted.fixed.len()) {
            other("for other variables".into(), "these".into())
        } else if let Some((theirs, ours)) = self.fixed.iter().zip(&wanted.fixed).find(differs) {
            other(value(theirs), value(ours))
        } else if self.regressor != wanted.regressor {
            other(format!("as {}", self.regressor), wanted.regressor.clone())
        } else {
            Ok(())
        }
    }
}

#[inline]
pub(super) fn is_same_step(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-9 * b
}

/// How one scaled state comes from the scaled row and from what the regressor predicts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Output {
    /// A coefficient for each axis, and then a constant.
    pub(super) trend: Vec<f64>,
    pub(super) scale: f64,
    /// The limits of a prediction: the bounds, widened to hold every sample's result. So the map never makes a state
    /// negative if no sample did.
    pub(super) limits: [f64; 2],
}

impl Output {
    #[inline]
    pub(super) fn trend(&self, row: &[f64]) -> f64 {
        row.iter().chain(&[1.0]).zip(&self.trend).map(|(value, coefficient)| value * coefficient).sum()
    }
}

/// Everything about a map that is stored in its file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) purpose: Purpose,
    pub(super) accuracy: Accuracy,
    /// A few scaled rows with the real step's results, which are rerun to detect that the equations have been edited.
    pub(super) witnesses: Vec<[Vec<f64>; 2]>,
    pub(super) outputs: Vec<Output>,
    pub(super) weights: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
struct File<T> {
    format: String,
    version: u32,
    /// The checksum of the map, as compact JSON.
    checksum: String,
    map: T,
}

impl Record {
    fn checksum(&self) -> Result<String> {
        Ok(format!("{:016x}", xxhash_rust::xxh64::xxh64(&serde_json::to_vec(self).map_err(Error::new)?, 0)))
    }

    /// Writes the map to a file. A map that is already there stays intact until the new one is complete.
    pub(super) fn save(&self, path: &Path) -> Result {
        let file = File { format: FORMAT.to_owned(), version: VERSION, checksum: self.checksum()?, map: self };
        let bytes = serde_json::to_vec_pretty(&file).map_err(Error::new)?;
        claim_like(path, "surrogate's map", FORMAT.as_bytes())?.save(path, |draft| draft.write_all(&bytes))
    }

    pub(super) fn read(path: &Path) -> Result<Self> {
        Self::parse(&read_text(path, MOST_BYTES, Use::Data)?).map_err(super::in_file(path))
    }

    fn parse(text: &str) -> Result<Self> {
        let damaged = |error| Error::new(format!("it is damaged, or is not a surrogate ({error})"));
        let File::<serde::de::IgnoredAny> { format, version, .. } = serde_json::from_str(text).map_err(damaged)?;
        if format != FORMAT || version != VERSION {
            return Err(Error::new(format!(
                "it is version {version} of `{format}`, and this Siren reads version {VERSION} of `{FORMAT}`"
            )));
        }
        let File::<Self> { checksum, map, .. } = serde_json::from_str(text).map_err(damaged)?;
        if checksum == map.checksum()? {
            Ok(map)
        } else {
            Err(Error::new("it is damaged, since its checksum is wrong"))
        }
    }
}

/// A record, made ready to predict.
pub(super) struct Map {
    pub(super) record: Record,
    pub(super) domain: Domain,
    predictor: Predictor,
}

impl Map {
    pub(super) fn new(record: Record, domain: Domain, regressor: &dyn Regressor) -> Result<Self> {
        crate::data::value::check_length(record.outputs.len(), domain.states)?;
        Ok(Self { predictor: regressor.predictor(&record.weights, domain.axes.len(), domain.states)?, record, domain })
    }

    pub(super) fn store(&self, out: &mut Writer) {
        match serde_json::to_vec(&self.record) {
            Ok(record) => out.blob(&record),
            Err(error) => out.fail(Error::new(error)),
        }
        out.put(&(self.record.accuracy.over_runs, self.record.accuracy.trusted_steps));
        out.put(&self.domain);
    }

    pub(super) fn load(from: &mut Reader<'_>, regressor: &dyn Regressor) -> Result<Self> {
        let mut record: Record = serde_json::from_slice(from.blob()?).map_err(|_| Reader::invalid_data())?;
        (record.accuracy.over_runs, record.accuracy.trusted_steps) = migration::since(2, from, Default::default)?;
        record.purpose.check(&Purpose { regressor: regressor.name(), ..record.purpose.clone() })?;
        Self::new(record, from.take()?, regressor)
    }

    /// Predicts the scaled states after one step from each of `rows`. Both the rows and the results lie end to end.
    pub(super) fn predict(&self, rows: &[f64]) -> Vec<f64> {
        let (width, outputs) = (self.domain.axes.len(), &self.record.outputs);
        let mut states = vec![0.0; rows.len() / width * outputs.len()];
        (self.predictor)(rows, &mut states);
        for (row, states) in rows.chunks(width).zip(states.chunks_mut(outputs.len())) {
            for (state, output) in states.iter_mut().zip(outputs) {
                let (value, [low, high]) = (output.trend(row) + output.scale * *state, output.limits);
                *state = if value < low {
                    low
                } else if value > high {
                    high
                } else {
                    value
                };
            }
        }
        states
    }
}
