//! The saved results of a run.

use std::ops::Index;
use std::sync::{Arc, OnceLock};

use super::clock::Tolerance;
use super::records::{self, SavedRecords};
use super::{ConnectedVariable, Located};
use crate::base::error::{Error, Result};
use crate::data::value::{Array, Data, Table, Type, Value};

/// The saved variables of one run: a row for each save time, and a column for each variable.
///
/// A name is `component.variable`, or just `variable` where that is unique.
///
/// ```
/// # use siren::prelude::*;
/// # #[component(ode)]
/// # struct Fall { #[state] pos: DVec2 }
/// # impl Ode for Fall { fn rates(&self, _: f64, rate: &mut FallState) { rate.pos.y = -2.0; } }
/// let solution = Run::until(2.0).solve(Fall::default())?;
/// assert_eq!(solution["fall.pos"].len(), 3);
/// let heights: Vec<f64> = solution.series("pos[1]")?;
/// assert!((heights[2] + 4.0).abs() < 1e-9);
/// assert!((solution.at(0.25)?.get::<f64>("pos[1]")? + 0.5).abs() < 1e-9);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Solution {
    names: Names,
    times: Vec<f64>,
    pub(crate) columns: Vec<Array>,
    types: Vec<Type>,
    borrowed: ValueCache,
    pub(crate) records: Vec<SavedRecords>,
    seed: u64,
    replicate: u64,
    pub(super) digest: Option<u64>,
}

/// A cache of columns as [`Value`]s, so that indexing can return a reference.
#[derive(Clone, Debug, Default)]
struct ValueCache(OnceLock<Vec<OnceLock<Vec<Value>>>>);

impl PartialEq for ValueCache {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// The saved variables at one time.
///
/// ```
/// # use siren::prelude::*;
/// # #[component] struct Colony { #[param(default = 2, live)] factor: u64, #[state(init = 1)] cells: u64 }
/// # impl Model for Colony { fn step(&mut self, _: &mut Context) -> Result { self.cells *= self.factor; Ok(()) } }
/// let solution = Run::steps(3).save(["cells"]).solve(Colony::default())?;
/// let row = solution.row(2).unwrap();
/// assert_eq!((row.time(), row.get::<u64>("cells")?), (2.0, 4));
/// assert_eq!(row.values(), [row.value("cells")?]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    names: Names,
    time: f64,
    values: Vec<Value>,
}

#[derive(Clone, Debug, PartialEq)]
struct Names(Arc<[ConnectedVariable]>);

impl Names {
    /// The column that holds `text`, and the name again if its indices must still be applied.
    fn find(&self, text: &str) -> Result<(usize, Option<ConnectedVariable>)> {
        let exact = |name: &ConnectedVariable| self.0.iter().position(|saved| saved == name);
        let whole = |name: &ConnectedVariable| exact(&ConnectedVariable::new(name.component(), name.variable()));
        let components = self.0.iter().map(ConnectedVariable::component);
        let found = ConnectedVariable::resolve(text, components, |name| exact(name).or_else(|| whole(name)).is_some())?;
        let column = found.and_then(|name| match exact(&name) {
            Some(column) => Some((column, None)),
            None => Some((whole(&name)?, Some(name))),
        });
        column.ok_or_else(|| {
            let full = text.contains('.');
            let names: Vec<_> = self
                .0
                .iter()
                .map(|name| if full || !name.is_whole() { name.to_string() } else { name.variable().into() })
                .collect();
            Error::unknown("nothing was saved as", text, names.iter().map(String::as_str))
        })
    }

    #[track_caller]
    fn index(&self, text: &str) -> usize {
        match self.find(text) {
            Ok((column, None)) => column,
            Ok(_) => panic!("`{text}` is only part of a saved variable, so it cannot be borrowed; use `select`"),
            Err(error) => panic!("{error}"),
        }
    }
}

fn pick(value: Value, part: Option<&ConnectedVariable>) -> Value {
    if let Some(name) = part { name.existing_in(value) } else { value }
}

fn typed<T: Data>(value: &Value, name: &str, time: f64) -> Result<T> {
    value.to().map_err(|error| error.within(format!("`{name}` at t = {time}")))
}

impl Solution {
    pub(super) fn new(saved: &[Located], records: Vec<SavedRecords>, seed: u64, replicate: u64) -> Self {
        let names = Names(saved.iter().map(|found| found.name.clone()).collect());
        let types: Vec<_> = saved.iter().map(Located::ty).collect();
        let columns = types.iter().copied().map(Array::new).collect();
        Self {
            names,
            times: Vec::new(),
            columns,
            types,
            borrowed: ValueCache::default(),
            records,
            seed,
            replicate,
            digest: None,
        }
    }

    pub(super) fn push(&mut self, time: f64, values: impl Iterator<Item = Value>) {
        self.times.push(time);
        self.borrowed.0.take();
        self.columns.iter_mut().zip(values).for_each(|(column, value)| column.push(&value));
    }

    /// Moves the results out, and leaves this solution with no rows and no records.
    pub(super) fn take(&mut self) -> Self {
        let (names, types, borrowed) = (self.names.clone(), self.types.clone(), ValueCache::default());
        let columns = types.iter().copied().map(Array::new).collect();
        std::mem::replace(
            self,
            Self { names, times: Vec::new(), columns, types, borrowed, records: Vec::new(), ..*self },
        )
    }

    /// The memory that the rows take.
    pub(super) fn bytes(&self) -> usize {
        size_of_val(self.times()) + self.columns.iter().map(Array::bytes).sum::<usize>()
    }

    pub(crate) fn clear(&mut self) {
        self.times.clear();
        self.borrowed.0.take();
        self.columns.iter_mut().for_each(Array::clear);
        self.records.iter_mut().for_each(|kept| kept.table.clear());
    }

    /// The rows that a component pushed to one of its [`Records`](crate::Records), led by the problem's time `t`.
    ///
    /// See [`Records`](crate::Records) for an example.
    ///
    /// # Errors
    /// If they were not saved.
    pub fn records(&self, name: &str) -> Result<&Table> {
        let unknown =
            || Error::unknown("no records were saved as", name, self.records.iter().map(|kept| kept.name.variable()));
        records::find(&self.records, name)?.map(|at| &self.records[at].table).ok_or_else(unknown)
    }

    /// The saved variables, in the order of their columns.
    ///
    /// See [`Save`](crate::Save) for an example.
    pub fn names(&self) -> &[ConnectedVariable] {
        &self.names.0
    }

    /// The time of each row.
    ///
    /// See [`Run`](crate::Run) for an example.
    pub fn times(&self) -> &[f64] {
        &self.times
    }

    /// The seed of the run.
    ///
    /// See [`replicate`](crate::Run::replicate) for an example.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The number of the replicate.
    ///
    /// See [`replicate`](crate::Run::replicate) for an example.
    pub fn replicate(&self) -> u64 {
        self.replicate
    }

    /// The [digest](crate::Integrator::digest) of the final state, or `None` while the run goes on.
    ///
    /// See [`replicate`](crate::Run::replicate) for an example.
    pub fn digest(&self) -> Option<u64> {
        self.digest
    }

    /// A saved variable in each row, or a part of it such as `flock.birds.vel[3]`.
    ///
    /// A selected agent or item that does not exist in a row is left out, or is [`Value::Missing`].
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Colony { #[param(default = 2, live)] factor: u64, #[state(init = 1)] cells: u64 }
    /// # impl Model for Colony { fn step(&mut self, _: &mut Context) -> Result { self.cells *= self.factor; Ok(()) } }
    /// let solution = Run::steps(2).solve(Colony::default())?;
    /// assert_eq!(solution.values("cells")?, [1.0, 2.0, 4.0]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If it was not saved.
    pub fn values(&self, name: &str) -> Result<Vec<Value>> {
        let (column, part) = self.names.find(name)?;
        Ok(self.columns[column].iter().map(|value| pick(value, part.as_ref())).collect())
    }

    /// Like [`values`](Self::values), but converts each value to a `T`.
    ///
    /// See [`Solution`] for an example.
    ///
    /// # Errors
    /// If it was not saved, or is not a `T`. Ask for an `Option` where it may be missing.
    pub fn series<T: Data>(&self, name: &str) -> Result<Vec<T>> {
        let (column, part) = self.names.find(name)?;
        let values = self.columns[column].iter().map(|value| pick(value, part.as_ref()));
        values.zip(&self.times).map(|(value, &time)| typed(&value, name, time)).collect()
    }

    /// A variable in the last row.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Colony { #[param(default = 2, live)] factor: u64, #[state(init = 1)] cells: u64 }
    /// # impl Model for Colony { fn step(&mut self, _: &mut Context) -> Result { self.cells *= self.factor; Ok(()) } }
    /// assert_eq!(Run::steps(3).solve(Colony::default())?.last::<u64>("cells")?, 8);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If it was not saved or is not a `T`, or there are no rows.
    pub fn last<T: Data>(&self, name: &str) -> Result<T> {
        self.rows().next_back().ok_or_else(|| Error::usage("no row was saved"))?.get(name)
    }

    /// One row, counting from 0.
    ///
    /// See [`Row`] for an example.
    pub fn row(&self, index: usize) -> Option<Row> {
        (index < self.times.len()).then(|| self.make_row(self.times[index], |column| column.get(index)))
    }

    /// Every row.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Colony { #[param(default = 2, live)] factor: u64, #[state(init = 1)] cells: u64 }
    /// # impl Model for Colony { fn step(&mut self, _: &mut Context) -> Result { self.cells *= self.factor; Ok(()) } }
    /// let solution = Run::steps(5).solve(Colony::default())?;
    /// let crowded = solution.rows().find(|row| row["cells"].as_f64() > Some(10.0));
    /// assert_eq!(crowded.unwrap().time(), 4.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn rows(&self) -> impl DoubleEndedIterator<Item = Row> {
        (0..self.times.len()).filter_map(|index| self.row(index))
    }

    /// The type of the saved variable that `name` is, or is a part of.
    #[cfg(feature = "pictures")]
    pub(crate) fn type_of(&self, name: &str) -> Result<Type> {
        self.names.find(name).map(|(column, _)| self.types[column])
    }

    fn make_row(&self, time: f64, value: impl Fn(&Array) -> Value) -> Row {
        Row { names: self.names.clone(), time, values: self.columns.iter().map(value).collect() }
    }

    /// The variables at any time: linear between rows for numbers, and for arrays and lanes of
    /// them, and otherwise the last saved value. An integer between two others becomes a float.
    ///
    /// See [`Solution`] for an example.
    ///
    /// # Errors
    /// If `time` is outside the saved rows.
    pub fn at(&self, time: f64) -> Result<Row> {
        let (&first, &last) =
            self.times.first().zip(self.times.last()).ok_or_else(|| Error::usage("no row was saved"))?;
        let tolerance = Tolerance { start: first };
        if time.is_nan() || tolerance.before(time, first) || tolerance.before(last, time) {
            return Err(Error::usage(format!("t = {time} is outside the solution, which runs from {first} to {last}")));
        }
        let before = self.times.partition_point(|&saved| !tolerance.before(time, saved)) - 1;
        if !tolerance.before(self.times[before], time) {
            return Ok(self.make_row(time, |column| column.get(before)));
        }
        let share = (time - self.times[before]) / (self.times[before + 1] - self.times[before]);
        Ok(self.make_row(time, |column| column.get(before).toward(&column.get(before + 1), share)))
    }
}

/// A saved variable in each row. Indexing panics if the variable was not saved; [`Solution::values`] returns an error.
impl Index<&str> for Solution {
    type Output = [Value];

    #[track_caller]
    fn index(&self, name: &str) -> &[Value] {
        let (column, borrowed) =
            (self.names.index(name), self.borrowed.0.get_or_init(|| vec![OnceLock::new(); self.columns.len()]));
        borrowed[column].get_or_init(|| self.columns[column].iter().collect())
    }
}

impl Row {
    /// The row's time.
    ///
    /// See [`Row`] for an example.
    pub fn time(&self) -> f64 {
        self.time
    }

    /// The values, in the order of [`Solution::names`].
    ///
    /// See [`Row`] for an example.
    pub fn values(&self) -> &[Value] {
        &self.values
    }

    /// A saved variable, or a part of it.
    ///
    /// See [`Row`] for an example.
    ///
    /// # Errors
    /// If it was not saved.
    pub fn value(&self, name: &str) -> Result<Value> {
        self.names.find(name).map(|(column, part)| pick(self.values[column].clone(), part.as_ref()))
    }

    /// Like [`value`](Self::value), but converts the value to a `T`.
    ///
    /// See [`Row`] for an example.
    ///
    /// # Errors
    /// If it was not saved, or is not a `T`.
    pub fn get<T: Data>(&self, name: &str) -> Result<T> {
        typed(&self.value(name)?, name, self.time)
    }
}

/// A saved variable. Indexing panics if the variable was not saved; [`Row::value`] returns an error.
impl Index<&str> for Row {
    type Output = Value;

    #[track_caller]
    fn index(&self, name: &str) -> &Value {
        &self.values[self.names.index(name)]
    }
}
