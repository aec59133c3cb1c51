//! Tidy tables: named columns, with one plain value in each cell.

use std::fmt;

use super::{Array, Data, Type, Value, Variable};
use crate::Stored;
use crate::base::error::{Error, Result};
use crate::base::store::{Layout, Reader, Writer};
use crate::base::text::{aligned, printable};

/// The longest array that gets a column for each item.
const WIDEST: usize = 64;

/// How a file holds the cells of a column.
#[derive(Clone, Copy, Debug, PartialEq, Stored)]
pub(crate) enum Form {
    Bool,
    Int,
    /// An integer that may exceed `i64::MAX`.
    Unsigned,
    Single,
    Double,
    Text,
}

impl Form {
    /// An empty column for cells of this form.
    pub(crate) fn array(self) -> Array {
        Array::new(match self {
            Self::Bool => bool::TYPE,
            Self::Int => i64::TYPE,
            Self::Unsigned => u64::TYPE,
            Self::Single => f32::TYPE,
            Self::Double => f64::TYPE,
            Self::Text => Type::Text,
        })
    }
}

/// The heading of a column.
#[derive(Clone, Debug, PartialEq, Stored)]
pub(crate) struct Column {
    pub(crate) name: String,
    pub(crate) form: Form,
}

impl Column {
    pub(crate) fn new(name: impl Into<String>, form: Form) -> Self {
        Self { name: name.into(), form }
    }

    /// A column for a value of this type, or one for each coordinate of a vector or item of a short array.
    pub(crate) fn all(name: &str, ty: Type) -> Vec<Self> {
        let form = match ty {
            Type::Optional(&inner) => return Self::all(name, inner),
            Type::Vector(_, &item, len) => {
                return ["x", "y", "z"][..len]
                    .iter()
                    .flat_map(|axis| Self::all(&format!("{name}.{axis}"), item))
                    .collect();
            }
            Type::Array(&item, len @ ..=WIDEST) => {
                return (0..len).flat_map(|i| Self::all(&format!("{name}[{i}]"), item)).collect();
            }
            Type::Bool => Form::Bool,
            Type::Int("u64") => Form::Unsigned,
            Type::Int(_) | Type::Id => Form::Int,
            Type::Float("f32") => Form::Single,
            Type::Float(_) => Form::Double,
            _ => Form::Text,
        };
        vec![Self::new(name, form)]
    }

    /// Adds a cell to `row` for each of the columns that [`all`](Self::all) gives for this type.
    pub(crate) fn fill(value: &Value, ty: Type, row: &mut Vec<Value>) {
        Self::each_cell(value, &ty, &mut |cell, _| row.push(cell.clone()));
    }

    /// Calls `add` with each of the cells that [`fill`](Self::fill) adds, and its type.
    fn each_cell(value: &Value, ty: &Type, add: &mut impl FnMut(&Value, &Type)) {
        match *ty {
            Type::Optional(inner) => Self::each_cell(value, inner, add),
            Type::Vector(_, item, len) | Type::Array(item, len @ ..=WIDEST) => {
                let items = if let Value::List(items) = value { &items[..] } else { &[] };
                (0..len).for_each(|i| Self::each_cell(items.get(i).unwrap_or(&Value::Missing), item, add));
            }
            _ => add(value, ty),
        }
    }

    /// Makes the names unique, by appending `_` to a name that an earlier column has.
    pub(crate) fn distinct(mut columns: Vec<Self>) -> Vec<Self> {
        let mut seen = rustc_hash::FxHashSet::default();
        for column in &mut columns {
            while !seen.insert(column.name.clone()) {
                column.name.push('_');
            }
        }
        columns
    }
}

/// Where the rows of a table go: to memory, or to a file.
pub(crate) trait Rows {
    fn push(&mut self, row: &[Value]) -> Result;
}

/// Results as rows and named columns: a model's [records](crate::Records), or what a [`Study`](crate::Study) found.
///
/// A vector has a column for each coordinate, such as `pos.x`, and an array of up to 64 has one for each item.
///
/// ```
/// # use siren::prelude::*;
/// # #[component(function)]
/// # struct Square { #[param] x: f64, #[output] y: f64 }
/// # impl Function for Square { fn compute(&self, out: &mut SquareOutputs) { out.y = self.x * self.x; } }
/// let sweep = Sweep::default().vary("x", [2.0, 3.0]);
/// let table = Study::new(Square::default(), Run::until(0.0).save(["y"])).sweep(&sweep)?.runs;
/// assert_eq!(table.len(), 2);
/// assert_eq!(table.column::<f64>("x")?, [2.0, 3.0]);
/// println!("{table}");
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub(crate) columns: Vec<Column>,
    cells: Vec<Array>,
}

impl Table {
    pub(crate) fn new(columns: Vec<Column>) -> Self {
        let cells = columns.iter().map(|column| column.form.array()).collect();
        Self { columns: Column::distinct(columns), cells }
    }

    /// A table with the column `t`, and then the columns of some fields.
    pub(crate) fn of_records(fields: &[Variable]) -> Self {
        let columns = fields.iter().flat_map(|field| Column::all(field.name, field.ty));
        let columns = [Column::new("t", Form::Double)].into_iter().chain(columns).collect();
        Self::ending_with(columns, &Vec::from_iter(fields.iter().map(|field| field.ty)))
    }

    /// A table whose last columns are those of some types. Their ids and choices are kept as compactly as numbers.
    pub(crate) fn ending_with(columns: Vec<Column>, types: &[Type]) -> Self {
        let (mut table, mut cell_types) = (Self::new(columns), Vec::new());
        types.iter().for_each(|ty| Column::each_cell(&Value::Missing, ty, &mut |_, &ty| cell_types.push(ty)));
        for (column, ty) in table.cells.iter_mut().rev().zip(cell_types.into_iter().rev()) {
            if let Type::Id | Type::Choice(..) = ty {
                *column = Array::new(ty);
            }
        }
        table
    }

    #[cfg(feature = "python")]
    pub(crate) fn into_columns(self) -> impl Iterator<Item = (String, Array)> {
        self.columns.into_iter().map(|column| column.name).zip(self.cells)
    }

    /// Adds a row to a table [of records](Self::of_records), from the value and the type of each field.
    pub(crate) fn push_record(&mut self, time: f64, values: &[Value], types: &[Type]) {
        let mut columns = self.cells.iter_mut();
        let mut add = |cell: &Value, _: &Type| columns.next().map_or((), |column| column.push(cell));
        add(&Value::Float(time), &f64::TYPE);
        values.iter().zip(types).for_each(|(value, ty)| Column::each_cell(value, ty, &mut add));
    }

    pub(crate) fn clear(&mut self) {
        self.cells.iter_mut().for_each(Array::clear);
    }

    /// The columns' names.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Record, Clone)] struct Catch { mass: f64 }
    /// # #[component] struct Fishery { #[records] catches: Records<Catch> }
    /// # impl Model for Fishery {
    /// #     fn step(&mut self, ctx: &mut Context) -> Result {
    /// #         self.catches.push(ctx.time(), Catch { mass: 2.5 });
    /// #         Ok(())
    /// #     }
    /// # }
    /// let solution = Run::steps(2).solve(Fishery::default())?;
    /// let table = solution.records("catches")?;
    /// assert_eq!(Vec::from_iter(table.names()), ["t", "mass"]);
    /// assert_eq!(table.rows().last().unwrap(), [1.0, 2.5]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.columns.iter().map(|column| column.name.as_str())
    }

    /// How many rows there are.
    ///
    /// See [`Table`] for an example.
    pub fn len(&self) -> usize {
        self.cells.first().map_or(0, Array::len)
    }

    /// Whether there are no rows.
    ///
    /// ```
    /// assert!(siren::Table::default().is_empty());
    /// ```
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Every row, with its values in the order of [`names`](Self::names).
    ///
    /// See [`names`](Self::names) for an example.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Vec<Value>> {
        (0..self.len()).map(|at| self.cells.iter().map(|column| column.get(at)).collect())
    }

    /// One column, as `T`s. A component's name may be left out of its name where the rest is unique.
    ///
    /// See [`Table`] for an example.
    ///
    /// # Errors
    /// If there is no such column, or it holds something else. Ask for an `Option` where a cell may be missing.
    pub fn column<T: Data>(&self, name: &str) -> Result<Vec<T>> {
        let short =
            self.names().enumerate().filter(|(_, own)| own.split_once('.').is_some_and(|(_, rest)| rest == name));
        let at = match (self.names().position(|own| own == name), &short.collect::<Vec<_>>()[..]) {
            (Some(at), _) | (None, &[(at, _)]) => at,
            _ => return Err(Error::unknown("there is no column", name, self.names())),
        };
        self.cells[at]
            .iter()
            .map(|cell| cell.to().map_err(|error| error.within(format!("the column `{name}`"))))
            .collect()
    }
}

/// Prints the names and every row, with the cells aligned in columns.
impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cell = |value: &Value| if *value == Value::Missing { String::new() } else { printable(&value.to_string()) };
        let rows = self.rows().map(|row| row.iter().map(cell).collect());
        let all: Vec<Vec<_>> = std::iter::once(self.names().map(String::from).collect()).chain(rows).collect();
        f.write_str(&aligned("", &all).join("\n"))
    }
}

impl Rows for Table {
    fn push(&mut self, row: &[Value]) -> Result {
        self.cells.iter_mut().zip(row).for_each(|(column, cell)| column.push(cell));
        Ok(())
    }
}

mod stored {
    use super::{Column, Stored, Value};

    /// A table as a checkpoint holds it, row by row.
    #[derive(Stored)]
    pub(super) struct Table {
        pub(super) columns: Vec<Column>,
        pub(super) cells: Vec<Value>,
    }
}

impl Stored for Table {
    fn layout(layout: &mut Layout) {
        stored::Table::layout(layout);
    }

    fn store(&self, out: &mut Writer) {
        out.put(&stored::Table { columns: self.columns.clone(), cells: self.rows().flatten().collect() });
    }

    fn load(from: &mut Reader<'_>) -> Result<Self> {
        let stored::Table { columns, cells } = from.take()?;
        let (width, mut table) = (columns.len().max(1), Self::new(columns));
        cells.chunks_exact(width).try_for_each(|row| table.push(row)).map(|()| table)
    }
}
