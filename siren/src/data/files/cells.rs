//! Matching the fields of an agent or a record to the columns of a file.
#![allow(missing_docs, missing_debug_implementations, reason = "public only for the macros")]

use super::{Line, Sheet, key};
use crate::base::error::Result;
use crate::base::text::is_near;
use crate::data::value::{Column, Data, Type, Value, Variable};

/// What a field's `#[agent(..)]` says about files.
pub struct Source {
    pub column: &'static str,
    pub has_default: bool,
    pub is_position: bool,
}

/// Which columns of a file hold a field.
pub(crate) enum Place {
    Absent,
    One(usize),
    /// A column for each coordinate or item.
    Split(Vec<usize>),
}

fn plain(ty: Type) -> Type {
    if let Type::Optional(&inner) = ty { inner } else { ty }
}

impl Source {
    /// The headers that each coordinate or item may have, if the field can be split.
    fn parts(&self, lane: &Variable) -> Vec<Vec<String>> {
        let split = plain(lane.ty).fixed_len().is_some() && plain(lane.ty).item().is_some_and(|item| item.is_scalar());
        let columns =
            Column::all(self.column, lane.ty).into_iter().filter(|column| split && column.name != self.column);
        let bare = |name: &str| name.rsplit_once('.').filter(|_| self.is_position).map(|(_, axis)| axis.to_owned());
        columns.map(|Column { name, .. }| [Some(name.clone()), bare(&name)].into_iter().flatten().collect()).collect()
    }

    pub(crate) fn headers(&self, lane: &Variable) -> impl Iterator<Item = String> {
        self.parts(lane).into_iter().flatten().chain([self.column.to_owned()])
    }

    /// Finds the columns of a field. `or_else` is the advice, for an error, on how the field can do without a column.
    fn place(&self, lane: &Variable, sheet: &Sheet, or_else: &str) -> Result<Place> {
        let find = |names: &[&str]| {
            let found = sheet.find(names)?;
            let checked =
                found.map(|column| sheet.check_unit(column, format_args!("the field `{}`", lane.name), lane.unit));
            checked.transpose().map(|_| found)
        };
        let parts = self.parts(lane);
        let found = parts.iter().map(|names| find(&names.iter().map(String::as_str).collect::<Vec<_>>()));
        let found = found.collect::<Result<Vec<_>>>()?;
        let lacking = found.iter().position(Option::is_none).map(|part| parts[part].join("` or `"));
        match (find(&[self.column])?, lacking) {
            _ if matches!(lane.ty, Type::Opaque(_)) && self.has_default => Ok(Place::Absent),
            _ if matches!(lane.ty, Type::Opaque(_)) => {
                let advice = format!(
                    "a file cannot give `{}`, a `{}`; derive `Choice` if that is a plain enum, or else {or_else}",
                    lane.name, lane.ty
                );
                Err(sheet.header_error(None, advice))
            }
            (_, None) if !parts.is_empty() => Ok(Place::Split(found.into_iter().flatten().collect())),
            (_, Some(name)) if found.iter().any(Option::is_some) => Err(sheet.lacks(&name, "")),
            (Some(column), _) => Ok(Place::One(column)),
            _ if self.has_default || matches!(lane.ty, Type::Optional(_)) => Ok(Place::Absent),
            (_, part) => Err(sheet.lacks(part.as_deref().unwrap_or(self.column), &format!("; add it, or {or_else}"))),
        }
    }
}

/// Finds the columns of all the fields, and warns of each absent field that may be under a misspelt header.
pub(crate) fn places(sources: &[Source], lanes: &[Variable], sheet: &Sheet, or_else: &str) -> Result<Vec<Place>> {
    let places = sources.iter().zip(lanes).map(|(source, lane)| source.place(lane, sheet, or_else));
    let places = places.collect::<Result<Vec<_>>>()?;
    for (source, _) in sources.iter().zip(&places).filter(|(_, place)| matches!(place, Place::Absent)) {
        let wanted = key(source.column);
        sheet.warn_of_absent(source.column, |header| is_near(header, &wanted));
    }
    sheet.mention_totals();
    Ok(places)
}

/// The row of one agent or record.
pub struct Cells<'a> {
    pub(crate) line: &'a Line<'a>,
    pub(crate) places: &'a [Place],
}

impl Cells<'_> {
    pub fn get<T: Data>(&self, lane: usize) -> Result<T> {
        self.get_or(lane, || None)
    }

    pub(crate) fn get_or<T: Data>(&self, lane: usize, default: fn() -> Option<T>) -> Result<T> {
        let quick = match &self.places[lane] {
            Place::Absent => None,
            Place::One(column) => {
                Some(self.line.plain(*column)).filter(|text| !text.is_empty()).and_then(T::from_plain)
            }
            Place::Split(columns) => T::from_plain_parts(|part| self.line.plain(columns[part])),
        };
        quick.map_or_else(|| self.slowly(&self.places[lane], default), Ok)
    }

    #[inline(never)]
    fn slowly<T: Data>(&self, place: &Place, default: fn() -> Option<T>) -> Result<T> {
        let columns = match place {
            Place::Absent => &[],
            Place::One(column) => std::slice::from_ref(column),
            Place::Split(columns) => &columns[..],
        };
        let missing = columns.iter().all(|&column| self.line.is_missing(column));
        if let Some(value) = missing.then(default).flatten() {
            return Ok(value);
        } else if missing && matches!(T::TYPE, Type::Optional(_)) {
            return Value::Missing.to();
        }
        match (place, plain(T::TYPE).item()) {
            (Place::Split(_), Some(&item)) => {
                let items = columns.iter().map(|&column| self.line.value(column, item)).collect::<Result<_>>()?;
                Value::List(items).to().map_err(|error| self.line.error(columns[0], error))
            }
            _ => self.line.get(columns[0]),
        }
    }
}
