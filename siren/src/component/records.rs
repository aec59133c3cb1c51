//! Rows that a model writes when something happens, or reads from a file.

use std::fmt;
use std::path::Path;

use crate::agents::Outbox;
use crate::base::error::Result;
use crate::base::parsed::read_once;
use crate::data::files::{Cells, Sheet, Source, places};
use crate::data::value::{Value, Variable};

/// One row of a [`Records`], or of a file. Implement it with [`derive(Record)`](macro@crate::Record).
///
/// See [`Records`] for an example.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a record", note = "put `#[derive(Record)]` on it")]
pub trait Record: Clone + Send + Sync + 'static {
    #[doc(hidden)]
    const COLUMNS: &'static [Variable];

    #[doc(hidden)]
    fn lend_values(&self, to: &mut RowSink<'_>);

    #[doc(hidden)]
    fn from_row(row: &Cells<'_>) -> Result<Self>;

    /// Reads a record from each row of a CSV file, for data that are not agents, such as the rates of each age band.
    ///
    /// Each field is read from the column with its name. An `Option` needs no column, and its cells may be empty.
    /// `docs/running/files.md` has the format.
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// #[derive(Record, Clone)]
    /// struct Band {
    ///     age: u32,
    ///     mortality: f64,
    /// }
    ///
    /// std::fs::write("bands.csv", "age,mortality\n0,0.02\n65,0.1")?;
    /// let bands = Band::load_all("bands.csv")?;
    /// assert_eq!((bands[1].age, bands[1].mortality), (65, 0.1));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// With the file, line and column of whatever is wrong or ambiguous.
    fn load_all(path: impl AsRef<Path>) -> Result<Vec<Self>> {
        let source = |column: &Variable| Source { column: column.name, has_default: false, is_position: false };
        let sources: Vec<_> = Self::COLUMNS.iter().map(source).collect();
        let headers: Vec<_> =
            sources.iter().zip(Self::COLUMNS).flat_map(|(source, column)| source.headers(column)).collect();
        let mut rows = Vec::new();
        read_once(path.as_ref(), &(), &mut rows, |rows| {
            let sheet = Sheet::open(path.as_ref(), &headers.iter().map(String::as_str).collect::<Vec<_>>())?;
            let places = places(&sources, Self::COLUMNS, &sheet, "make the field an `Option`")?;
            sheet.each(|line| Self::from_row(&Cells { line, places: &places }).map(|row| rows.push(row)))
        })?;
        Ok(rows)
    }
}

/// A callback that receives each record: the number of the component's table, the component's time and the row.
pub type RecordSink<'a> = dyn FnMut(usize, f64, &[Value]) + 'a;

/// Takes the values of one record.
type RowSink<'a> = dyn FnMut(&[Value]) + 'a;

/// A table that a model adds to when something happens, such as an infection. Mark the field `#[records]`.
///
/// The run takes the rows away after each sync, to its [`Solution`](crate::Solution::records) or to a file. A
/// pass can add rows too, if it is handed `&mut records`. Those come in the order of the agents' ids.
///
/// ```
/// # use siren::prelude::*;
/// #[derive(Record, Clone)]
/// struct Catch {
///     mass: f64,
/// }
///
/// #[component]
/// struct Fishery {
///     #[records]
///     catches: Records<Catch>,
/// }
///
/// impl Model for Fishery {
///     fn step(&mut self, ctx: &mut Context) -> Result {
///         self.catches.push(ctx.time(), Catch { mass: 2.5 });
///         Ok(())
///     }
/// }
///
/// let solution = Run::steps(3).solve(Fishery::default())?;
/// assert_eq!(solution.records("catches")?.column::<f64>("t")?, [0.0, 1.0, 2.0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Records<R>(Vec<(f64, R)>);

impl<R> Records<R> {
    /// Adds a row at a time of the component's own, such as [`ctx.time()`](crate::Context::time).
    ///
    /// See [`Records`] for an example.
    pub fn push(&mut self, time: f64, record: R) {
        self.0.push((time, record));
    }

    #[doc(hidden)]
    pub fn drain(&mut self, table: usize, lend: fn(&R, &mut RowSink<'_>), sink: &mut RecordSink<'_>) {
        self.0.drain(..).for_each(|(time, record)| lend(&record, &mut |values| sink(table, time, values)));
    }
}

impl<R: Record> Outbox for Records<R> {
    type Item = (f64, R);

    fn empty() -> Self {
        Self::default()
    }

    inline! { fn items(&mut self) -> &mut Vec<(f64, R)> { &mut self.0 } }
}

impl<R> Default for Records<R> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<R> fmt::Debug for Records<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Records({} rows)", self.0.len())
    }
}
