//! Measurements over time, from a file, as a component.

use std::path::Path;
use std::sync::Arc;

use super::support::{self, read_only};
use super::{Component, Kind, Port};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::files::{self, Origin, Sheet, TIME_HEADERS};
use crate::report::LogType;
use crate::store::{Layout, Reader, Stored, Writer};
use crate::value::{Role, Value, Variable};

/// A column of a CSV file, such as rainfall, whose `value` follows the problem's time and can drive inputs.
///
/// Times are in a column `t`, `time`, `date` or `day`. Dates count in days from the earliest, or from `origin`.
/// A value holds until the next row unless `interpolate` is set, and rows with no value are passed over. Outside
/// its rows it keeps the nearest value, with a warning. It adds no syncs, but an equation that it feeds takes each row at its own time.
///
/// ```
/// # use siren::prelude::*;
/// # #[component(ode)]
/// # struct Pond { #[input] rain: f64, #[state] level: f64 }
/// # impl Ode for Pond { fn rates(&self, _: f64, rate: &mut PondState) { rate.level = self.rain; } }
/// # let file = std::env::temp_dir().join(format!("siren-weather-{}.csv", std::process::id()));
/// std::fs::write(&file, "date,rain\n2024-03-01,4\n2024-03-03,1\n2024-03-04,0")?;
/// let problem = connect! {
///     let rain: TimeSeries = TimeSeries::new(&file, "rain");
///     let pond: Pond;
///
///     rain.value -> pond.rain;
/// };
/// assert!((Run::until(3.0).solve(problem)?.last::<f64>("level")? - 9.0).abs() < 1e-9);
/// # std::fs::remove_file(file)?;
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default, crate::Stored)]
pub struct TimeSeries {
    file: String,
    column: String,
    interpolate: bool,
    origin: String,
    /// The file, column and origin that `rows` were read with.
    read_with: [String; 3],
    rows: Arc<Vec<(f64, f64)>>,
    /// The date that they count from.
    epoch: Option<String>,
    time: f64,
    warned: bool,
}

impl TimeSeries {
    /// A series from one column of a file, which is read when a run starts.
    pub fn new(file: impl AsRef<Path>, column: impl Into<String>) -> Self {
        Self { file: file.as_ref().to_string_lossy().into(), column: column.into(), ..Self::default() }
    }

    /// Draws a straight line from each row to the next.
    pub fn interpolated(self) -> Self {
        Self { interpolate: true, ..self }
    }

    /// Sets the date, such as `2024-03-31`, that is time 0.
    pub fn with_origin(self, date: impl Into<String>) -> Self {
        Self { origin: date.into(), ..self }
    }

    fn read_file(&mut self) -> Result {
        if self.file.is_empty() || self.column.is_empty() {
            return Err(Error::usage("a time series needs its `file` and its `column`"));
        }
        let sheet = Sheet::open(self.file.as_ref(), &[&TIME_HEADERS[..], &[&self.column]].concat())?;
        let (clock, column) = (files::clock(&sheet)?, sheet.require(&[&self.column])?);
        let origin = if self.origin.is_empty() { Origin::Earliest } else { Origin::Given(&self.origin) };
        let (times, epoch) = files::times(&sheet, clock, origin)?;
        let (mut times, mut rows) = (times.into_iter(), Vec::new());
        sheet.each(|line| {
            rows.extend(times.next().zip(line.get::<Option<f64>>(column)?).map(|row| (row, line.at())));
            Ok(())
        })?;
        rows.sort_by(|((a, _), _), ((b, _), _)| a.total_cmp(b));
        let differs = |pair: &&[((f64, f64), usize)]| pair[0].0.0 == pair[1].0.0 && pair[0].0.1 != pair[1].0.1;
        if let Some(&[(_, first), (_, second)]) = rows.windows(2).find(differs) {
            let message = format!("line {} has another value for this time", sheet.line_number(first));
            return Err(sheet.error(second, Some(clock), message));
        } else if rows.is_empty() {
            return Err(sheet.header_error(Some(column), "it has no values"));
        }
        self.rows = Arc::new(rows.into_iter().map(|(row, _)| row).collect());
        self.epoch = epoch;
        self.read_with = [&self.file, &self.column, &self.origin].map(String::clone);
        Ok(())
    }

    fn value(&self) -> f64 {
        // A clock that has reached a row may be short of it by rounding, as 3 × 0.3 is of 0.9.
        let after = self.rows.partition_point(|&(time, _)| time <= self.time + 8.0 * f64::EPSILON * self.time.abs());
        match (after.checked_sub(1).map(|before| self.rows[before]), self.rows.get(after)) {
            (Some((from, a)), Some(&(to, b))) if self.interpolate => {
                a + (b - a) * (self.time - from).max(0.0) / (to - from)
            }
            (Some((_, value)), _) | (None, Some(&(_, value))) => value,
            (None, None) => 0.0,
        }
    }
}

macro_rules! ports {
    ($($n:literal $field:ident: $t:ty, $doc:literal;)*) => {
        $(impl Port<$n> for TimeSeries {
            type Type = $t;

            fn read(&self) -> Result<$t> {
                Ok(self.$field.clone())
            }
            fn write(&mut self, value: $t) -> Result {
                self.$field = value;
                Ok(())
            }
        })*

        impl TimeSeries {
            const DECLARED: &[Variable] = &[
                $(Variable::new::<$t>(stringify!($field), Role::Param).with_doc($doc),)*
                Variable::new::<f64>("value", Role::Output).with_doc("The value at the problem's time."),
            ];

            fn get_variable(&self, variable: usize) -> Value {
                match variable { $($n => support::get::<Self, $n>(self),)* _ => self.value().into() }
            }
            fn set_variable(&mut self, variable: usize, value: &Value) -> Result {
                match variable { $($n => support::set::<Self, $n>(self, value),)* _ => Err(read_only()) }
            }
        }
    };
}

ports! {
    0 file: String, "The CSV file.";
    1 column: String, "The header of the column to read.";
    2 interpolate: bool, "Whether to draw straight lines between rows.";
    3 origin: String, "The date that is time 0, if not the earliest.";
}

impl Port<4> for TimeSeries {
    type Type = f64;

    fn read(&self) -> Result<f64> {
        Ok(self.value())
    }
}

impl Component for TimeSeries {
    const NAME: &'static str = "time_series";
    const DESCRIPTION: &'static str = "Values over time, from a file.";
    const VARIABLES: &'static [Variable] = Self::DECLARED;
    const KIND: Kind = Kind::Function;
    const FOLLOWS_TIME: bool = true;

    fn get(&self, variable: usize) -> Value {
        self.get_variable(variable)
    }

    fn set(&mut self, variable: usize, value: &Value) -> Result {
        self.set_variable(variable, value)
    }

    fn init(&mut self, _: &mut Context) -> Result {
        self.read_file()
    }

    fn step(&mut self, _: &mut Context) -> Result {
        Ok(())
    }

    fn next_change(&self, after: f64) -> f64 {
        let next = self.rows.partition_point(|&(time, _)| time <= after);
        self.rows.get(next).map_or(f64::INFINITY, |&(time, _)| time)
    }

    fn changes_smoothly(&self) -> bool {
        self.interpolate
    }

    fn epoch(&self) -> Option<(&str, bool)> {
        self.epoch.as_deref().map(|date| (date, !self.origin.is_empty()))
    }

    fn skip_to(&mut self, time: f64) {
        self.time = time;
        let (Some(&(first, _)), Some(&(last, _))) = (self.rows.first(), self.rows.last()) else { return };
        // The last row is taken to stand for as long as the others do on average.
        let end = last + 1.001 * (last - first) / (self.rows.len() - 1).max(1) as f64;
        if !(first..=end).contains(&time) && !std::mem::replace(&mut self.warned, true) {
            let Self { file, column, .. } = self;
            crate::log!(
                LogType::Warning,
                "`{column}` in `{file}` runs from t = {first} to {last}, so at {time} it keeps the nearest value"
            );
        }
    }

    fn layout(&self, layout: &mut Layout) {
        layout.name("TimeSeries");
    }

    fn store(&self, out: &mut Writer) {
        out.put(self);
    }

    fn restore(&mut self, from: &mut Reader<'_>) -> Result {
        Self::load(from).map(|loaded| *self = loaded)
    }

    fn resume(&mut self, _: &Context, _: Option<&Self>) -> Result {
        if self.read_with.each_ref() == [&self.file, &self.column, &self.origin] { Ok(()) } else { self.read_file() }
    }
}
