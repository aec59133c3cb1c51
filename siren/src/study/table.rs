//! Saved rows as CSV, written as the run goes so that memory stays flat.

use std::fmt::Display;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::coupling::Solution;
use crate::error::{Error, Result};
use crate::value::Value;

pub(crate) struct Table {
    path: PathBuf,
    overwrite: bool,
    with_replicate: bool,
    /// Opened with the first rows, so that a run that cannot start destroys nothing.
    writer: Option<csv::Writer<File>>,
    /// A slow run's rows reach the file within a second or a sync, so that it can be read meanwhile.
    next_flush: Instant,
}

impl Table {
    pub(crate) fn new(path: &Path, overwrite: bool, with_replicate: bool) -> Result<Self> {
        if !overwrite && path.exists() {
            return Err(Error::usage(format!(
                "`{}` already exists; choose another file, or pass --force",
                path.display()
            )));
        }
        Ok(Self { path: path.to_owned(), overwrite, with_replicate, writer: None, next_flush: Instant::now() })
    }

    pub(crate) fn append(&mut self, solution: &Solution) -> Result {
        let failed = |error| cannot_write(&self.path, error);
        let writer = match &mut self.writer {
            Some(writer) => writer,
            unopened => {
                let file = if self.overwrite { File::create(&self.path) } else { File::create_new(&self.path) };
                let writer = unopened.insert(csv::Writer::from_writer(
                    file.map_err(|error| cannot_write(&self.path, error).with_usage(true))?,
                ));
                let lead = self.with_replicate.then_some("rep").into_iter().chain(["t"]).map(String::from);
                writer
                    .write_record(lead.chain(solution.names().iter().map(|name| inert(&name.to_string()))))
                    .map_err(failed)?;
                writer
            }
        };
        for row in solution.rows() {
            let lead = self
                .with_replicate
                .then(|| solution.replicate().to_string())
                .into_iter()
                .chain([cell(&row.time().into())]);
            writer.write_record(lead.chain(row.values().iter().map(cell))).map_err(failed)?;
        }
        if Instant::now() >= self.next_flush {
            self.next_flush = Instant::now() + Duration::from_secs(1);
            self.flush()?;
        }
        Ok(())
    }

    pub(crate) fn flush(&mut self) -> Result {
        self.writer.as_mut().map_or(Ok(()), csv::Writer::flush).map_err(|error| cannot_write(&self.path, error))
    }
}

fn cannot_write(path: &Path, error: impl Display) -> Error {
    Error::new(format!("cannot write `{}`: {error}", path.display()))
}

/// A list or a lane is one cell of JSON, so that the columns do not change as agents come and go.
fn cell(value: &Value) -> String {
    match value {
        Value::Missing | Value::Object(_) => String::new(),
        Value::Text(text) => inert(text),
        Value::List(_) | Value::ById(_) | Value::Grid(_) | Value::Field(_) => to_json(value).to_string(),
        _ => value.to_string(),
    }
}

/// Text that a spreadsheet will not run as a formula.
fn inert(text: &str) -> String {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}") } else { text.to_owned() }
}

/// What JSON has no form for, such as a NaN, is `null`.
pub(crate) fn to_json(value: &Value) -> serde_json::Value {
    match value {
        Value::Missing | Value::Object(_) => serde_json::Value::Null,
        Value::Bool(flag) => json!(flag),
        Value::Int(number) => json!(serde_json::Number::from_i128(*number)),
        Value::Float(number) => json!(number),
        Value::Id(id) => json!(id.get()),
        Value::Text(text) => json!(text),
        Value::List(items) => items.iter().map(to_json).collect(),
        Value::Grid(grid) => grid
            .values()
            .chunks(grid.width().max(1))
            .map(|row| row.iter().map(to_json).collect::<serde_json::Value>())
            .collect(),
        Value::Field(field) => {
            let inner_sides = &field.layout.cells[..field.layout.dimensions - 1];
            let nest = |items: Vec<_>, &side: &usize| items.chunks(side.max(1)).map(Into::into).collect();
            inner_sides.iter().fold(field.values.iter().map(|x| json!(x)).collect(), nest).into()
        }
        Value::ById(items) => items.iter().map(|(id, item)| (id.to_string(), to_json(item))).collect(),
    }
}
