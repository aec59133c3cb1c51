//! Measurements over time, from a file, as a component.

use std::path::Path;
use std::sync::Arc;

use super::Series;
use super::gaps::{self, Gaps, Row};
use super::support::{self, read_only};
use super::{Component, Kind, Port};
use crate::agents::context::Context;
use crate::base::board::LogType;
use crate::base::error::{Error, Result};
use crate::base::store::{Layout, Reader, Stored, Writer, migration};
use crate::data::files::{Hints, Origin, Sheet, TIME_HEADERS, TimeColumn, unit_of};
use crate::data::value::{Role, Value, Variable};

/// A column of a CSV file, such as rainfall, whose `value` follows the problem's time and can drive inputs.
///
/// Times are in a column `t`, `time`, `date` or `day`. Dates count in days from the earliest, or from `origin`. A value
/// holds until the next row unless `interpolate` is set, and two rows at one time make a step change. Up to three
/// consecutive empty cells are skipped, and more need [`with_gaps`](Self::with_gaps). Before its first row and after
/// its last, the series keeps the nearest value, with a warning. The series adds no syncs, but an equation that it
/// feeds takes each row at that row's time.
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
    /// The date that the times in `rows` count from, if the file has dates.
    epoch: Option<String>,
    time: f64,
    warned: bool,
    reading: Reading,
}

/// How the file is read, and what its headers say. Version 1 of checkpoints has none of this.
#[derive(Clone, Debug, Default)]
struct Reading {
    time_column: String,
    gaps: Gaps,
    /// The values that `time_column` and `gaps` had when the file was read.
    read_with: (String, Gaps),
    /// The units that the headers give for the times and for the values.
    units: [Option<String>; 2],
}

impl Stored for Reading {
    fn layout(_: &mut Layout) {}

    fn store(&self, out: &mut Writer) {
        out.put(&(self.time_column.clone(), self.gaps, self.read_with.clone(), self.units.clone()));
    }

    fn load(from: &mut Reader<'_>) -> Result<Self> {
        let (time_column, gaps, read_with, units) = migration::since(2, from, Default::default)?;
        Ok(Self { time_column, gaps, read_with, units })
    }
}

impl TimeSeries {
    /// A series from one column of a file, which is read when a run starts.
    ///
    /// See [`TimeSeries`] for an example.
    pub fn new(file: impl AsRef<Path>, column: impl Into<String>) -> Self {
        Self { file: file.as_ref().to_string_lossy().into(), column: column.into(), ..Self::default() }
    }

    /// Interpolates linearly between rows, where the default is to hold each value until the next row.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// std::fs::write("river.csv", "t,depth\n0,1\n2,5")?;
    /// let depth = TimeSeries::new("river.csv", "depth").interpolated();
    /// assert_eq!(Run::until(1.0).solve(depth)?.last::<f64>("value")?, 3.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn interpolated(self) -> Self {
        Self { interpolate: true, ..self }
    }

    /// Sets the date, such as `2024-03-31`, that is time 0.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// std::fs::write("rain.csv", "date,rain\n2024-03-01,4\n2024-03-02,1")?;
    /// let rain = TimeSeries::new("rain.csv", "rain").with_origin("2024-03-02");
    /// assert_eq!(Run::until(0.0).solve(rain)?.last::<f64>("value")?, 1.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn with_origin(self, date: impl Into<String>) -> Self {
        Self { origin: date.into(), ..self }
    }

    /// Names the column of times, for a file in which more than one column could hold them. `"date+time"` joins a date
    /// and a time of day.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// std::fs::write("trial.csv", "time,elapsed,dose\n9,0,5\n10,1,7")?;
    /// let dose = TimeSeries::new("trial.csv", "dose").with_time_column("elapsed");
    /// assert_eq!(Run::until(1.0).solve(dose)?.last::<f64>("value")?, 7.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn with_time_column(mut self, column: impl Into<String>) -> Self {
        self.reading.time_column = column.into();
        self
    }

    /// Sets how empty cells are filled.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// std::fs::write("weather.csv", "t,rain\n0,4\n1,\n2,3")?;
    /// let rain = TimeSeries::new("weather.csv", "rain").with_gaps(siren::Gaps::Zero);
    /// assert_eq!(Run::until(1.0).solve(rain)?.last::<f64>("value")?, 0.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn with_gaps(mut self, gaps: Gaps) -> Self {
        self.reading.gaps = gaps;
        self
    }

    fn read_file(&mut self) -> Result {
        if self.file.is_empty() || self.column.is_empty() {
            return Err(Error::usage("a time series needs its `file` and its `column`"));
        }
        let sheet = Sheet::open(self.file.as_ref(), &[&TIME_HEADERS[..], &[&self.column]].concat())?;
        let column = sheet.require(&[&self.column])?;
        let origin = if self.origin.is_empty() { Origin::Earliest } else { Origin::Given(&self.origin) };
        let hints =
            Hints { named: &self.reading.time_column, option: "`time_column`", data: &[column], variables: &[] };
        let (clock, mut rows) = (TimeColumn::read(&sheet, &hints, origin)?, Vec::new());
        sheet.each(|line| {
            rows.push(Row {
                time: clock.times[rows.len()],
                value: line.get(column)?,
                at: line.at(),
                number: rows.len(),
            });
            Ok(())
        })?;
        gaps::put_in_order(&mut rows, self.interpolate).map_err(|[first, second]| {
            let message = format!("line {} has another value for this time", sheet.line_number(first.at));
            sheet.error(second.at, Some(clock.column), message)
        })?;
        if rows.iter().all(|row| row.value.is_none()) {
            return Err(sheet.header_error(Some(column), "it has no values"));
        }
        self.rows = Arc::new(self.reading.gaps.fill(&rows).map_err(|gap| {
            let (count, from, to) = (gap.len(), Value::Float(gap[0].time), Value::Float(gap[gap.len() - 1].time));
            let advice = "say how to fill them, by setting `gaps` to `hold`, `interpolate` or `zero`";
            sheet.error(
                gap[0].at,
                Some(column),
                format!("{count} cells in a row have no value, from t = {from} to {to}; {advice}"),
            )
        })?);
        sheet.mention_totals();
        self.reading.units = [clock.unit(&sheet), unit_of(&sheet.headers()[column])].map(|unit| unit.map(String::from));
        self.reading.read_with = (self.reading.time_column.clone(), self.reading.gaps);
        self.epoch = clock.epoch;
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
    ($($n:literal $field:ident $(in $group:ident)?: $t:ty, $doc:literal;)*) => {
        $(impl Port<$n> for TimeSeries {
            type Type = $t;

            fn read(&self) -> Result<$t> {
                Ok(Clone::clone(&self$(.$group)?.$field))
            }
            fn write(&mut self, value: $t) -> Result {
                self$(.$group)?.$field = value;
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
    4 time_column in reading: String, "The header of the column of times, if two could be that.";
    5 gaps in reading: Gaps, "How to fill empty cells.";
}

impl Port<6> for TimeSeries {
    type Type = f64;

    fn read(&self) -> Result<f64> {
        Ok(self.value())
    }
}

impl Series for TimeSeries {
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

    fn file_units(&self) -> [Option<&str>; 2] {
        self.reading.units.each_ref().map(Option::as_deref)
    }

    fn skip_to(&mut self, time: f64) {
        self.time = time;
        let (Some(&(first, _)), Some(&(last, _))) = (self.rows.first(), self.rows.last()) else { return };
        // The last row is taken to last for the average interval between rows.
        let end = last + 1.001 * (last - first) / (self.rows.len() - 1).max(1) as f64;
        if !(first..=end).contains(&time) && !std::mem::replace(&mut self.warned, true) {
            let Self { file, column, .. } = self;
            crate::log!(
                LogType::Warning,
                "`{column}` in `{file}` runs from t = {first} to {last}, so at {time} it keeps the nearest value"
            );
        }
    }
}

impl Component for TimeSeries {
    const NAME: &'static str = "time_series";
    const DESCRIPTION: &'static str = "Values over time, from a file.";
    const VARIABLES: &'static [Variable] = Self::DECLARED;
    const KIND: Kind = Kind::Function;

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

    fn as_series(&self) -> Option<&dyn Series> {
        Some(self)
    }

    fn as_series_mut(&mut self) -> Option<&mut dyn Series> {
        Some(self)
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
        let Reading { time_column, gaps, read_with, .. } = &self.reading;
        let is_same = self.read_with.each_ref() == [&self.file, &self.column, &self.origin];
        if is_same && (&read_with.0, &read_with.1) == (time_column, gaps) { Ok(()) } else { self.read_file() }
    }
}
