//! One row of a file, and what its cells mean.

use std::fmt::Display;

use csv::StringRecord;

use super::{Sheet, numbers};
use crate::base::error::{Error, Result};
use crate::data::value::{Data, Type, Value};

/// Excel writes whole numbers from this size up with an exponent, and rounded.
const EXACT: f64 = 1e11;
/// How R, Excel, pandas and databases write a missing value.
const MISSING: [&str; 6] = ["", "na", "n/a", "#n/a", "nan", "null"];

/// A row that is not blank.
pub(crate) struct Line<'a> {
    pub(super) sheet: &'a Sheet,
    pub(super) record: &'a StringRecord,
}

impl Line<'_> {
    /// The byte at which the row starts in the file.
    pub(crate) fn at(&self) -> usize {
        self.sheet.header.end + self.record.position().map_or(0, |position| position.byte() as usize)
    }

    #[inline]
    pub(crate) fn text(&self, column: usize) -> &str {
        self.record.get(column).unwrap_or("").trim_ascii()
    }

    #[cold]
    pub(crate) fn error(&self, column: usize, message: impl Display) -> Error {
        self.sheet.error(self.at(), Some(column), message)
    }

    #[inline]
    pub(crate) fn get<T: Data>(&self, column: usize) -> Result<T> {
        match T::from_plain(self.plain(column)) {
            Some(value) => Ok(value),
            None => self.value(column, T::TYPE)?.to().map_err(|error| self.error(column, error)),
        }
    }

    /// The cell's text, for the fast parsers. If its `.` might separate thousands, this returns `?`, which they all
    /// reject.
    #[inline]
    pub(super) fn plain(&self, column: usize) -> &str {
        let text = self.text(column);
        let doubtful = || (5..=8).contains(&text.len()) && text.as_bytes()[text.len() - 4] == b'.';
        if (!self.sheet.is_plain || self.sheet.header.separator != b',') && doubtful() { "?" } else { text }
    }

    /// Parses a cell as a value of type `ty`. The value is `Missing` only if `ty` is an `Option`.
    pub(crate) fn value(&self, column: usize, ty: Type) -> Result<Value> {
        self.interpret(column, ty).map_err(|error| self.error(column, error))
    }

    fn interpret(&self, column: usize, ty: Type) -> Result<Value> {
        let cell = self.text(column).trim();
        let is = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(cell));
        match ty {
            Type::Optional(_) if is(&MISSING) => Ok(Value::Missing),
            Type::Optional(&inner) => self.interpret(column, inner),
            Type::Text => Ok(cell.into()),
            Type::Choice(_, names) if is(names) => Ok(cell.into()),
            _ if cell.len() > 1 << 20 => Err(Error::usage("the cell is over the limit of 1 MiB")),
            _ if cell.is_empty() => Err(Error::usage("the cell is empty")),
            _ if is(&MISSING) => Err(Error::usage(format!("the value is missing (`{cell}`)"))),
            Type::Bool if is(&["1", "t", "y", "yes"]) => Ok(true.into()),
            Type::Bool if is(&["0", "f", "n", "no"]) => Ok(false.into()),
            Type::Choice(..) => Ok(cell.trim_matches('"').replace(' ', "_").into()),
            Type::Int(_) | Type::Id | Type::Float(_) => {
                let (whole, sheet) = (!matches!(ty, Type::Float(_)), self.sheet);
                let plain =
                    numbers::plain(cell.trim_matches('"'), whole, sheet.header.separator, || sheet.marks(column))?;
                let exact_below = if cell.contains(['e', 'E']) { EXACT } else { 9e15 };
                match ty.parse_cell(&plain)? {
                    Value::Float(number) if whole && number.abs() >= exact_below => {
                        Err(Error::usage(format!("`{cell}` may have lost its last digits; save it as a whole number")))
                    }
                    value => Ok(value),
                }
            }
            _ => ty.parse_cell(cell),
        }
    }

    /// Whether the cell is empty, or says that a value is missing.
    pub(crate) fn is_missing(&self, column: usize) -> bool {
        MISSING.iter().any(|word| word.eq_ignore_ascii_case(self.text(column).trim()))
    }
}
