//! A variable's type as data, and reading a value of that type from text.

use std::fmt;
use std::num::ParseFloatError;

use super::Value;
use crate::base::error::{Error, Result};

/// The type of a variable. It prints as it is spelt in Rust.
///
/// ```
/// use siren::{Data, Type};
///
/// assert_eq!(<Vec<u32>>::TYPE, Type::List(&Type::Int("u32")));
/// assert_eq!(<Vec<u32>>::TYPE.to_string(), "Vec<u32>");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Type {
    /// `bool`
    Bool,
    /// The named integer type.
    Int(&'static str),
    /// `f32` or `f64`.
    Float(&'static str),
    /// [`AgentId`](crate::AgentId)
    Id,
    /// `String`
    Text,
    /// The named enum, with its variants.
    Choice(&'static str, &'static [&'static str]),
    /// The named vector, with the type of its coordinates and their number.
    Vector(&'static str, &'static Type, usize),
    /// `[T; N]`
    Array(&'static Type, usize),
    /// `Vec<T>`
    List(&'static Type),
    /// `Option<T>`
    Optional(&'static Type),
    /// [`ById<T>`](crate::ById)
    ById(&'static Type),
    /// [`DenseNumberGrid2D<T>`](crate::DenseNumberGrid2D)
    Grid(&'static Type),
    /// [`DenseNumberGrid3D<T>`](crate::DenseNumberGrid3D)
    Grid3D(&'static Type),
    /// [`MeshField<D>`](crate::MeshField), with its number of dimensions.
    Field(usize),
    /// [`Strata<T>`](crate::Strata)
    Strata(&'static Type),
    /// The named type, held as a [`Value::Object`].
    Object(&'static str),
    /// The named type, which does not implement [`Data`](crate::Data).
    Opaque(&'static str),
}

impl Type {
    /// Whether a value of this type is a single number, flag, id, text or choice, or an `Option` of one.
    ///
    /// ```
    /// # use siren::{Data, Vec2};
    /// assert!(<Option<f64>>::TYPE.is_scalar());
    /// assert!(!Vec2::TYPE.is_scalar());
    /// ```
    pub const fn is_scalar(self) -> bool {
        match self {
            Self::Bool | Self::Int(_) | Self::Float(_) | Self::Id | Self::Text | Self::Choice(..) => true,
            Self::Optional(inner) => inner.is_scalar(),
            _ => false,
        }
    }

    /// Whether a value is an integer or a float, or an `Option` of one.
    pub(crate) const fn is_numeric(self) -> bool {
        matches!(self, Self::Int(_) | Self::Float(_) | Self::Optional(Self::Int(_) | Self::Float(_)))
    }

    /// The type of each stratum's value, if a value of this type has strata.
    pub(crate) fn of_each_stratum(self) -> Option<Self> {
        if let Self::Strata(&item) = self { Some(item) } else { None }
    }

    /// Whether a value fits on one line, whatever the model's size.
    #[cfg(any(feature = "cli", viewer))]
    pub(crate) fn is_short(self) -> bool {
        self.is_scalar()
            || (self.fixed_len().is_some_and(|len| len <= 4) && self.item().is_some_and(|item| item.is_scalar()))
    }

    /// The variants of a choice.
    #[cfg(any(feature = "cli", viewer))]
    pub(crate) fn choices(self) -> &'static [&'static str] {
        if let Self::Choice(_, names) | Self::ById(&Self::Choice(_, names)) = self { names } else { &[] }
    }

    /// The type of the item that an index selects, if this type can be indexed.
    pub(crate) const fn item(self) -> Option<&'static Type> {
        match self {
            Self::Vector(_, item, _) | Self::Array(item, _) | Self::List(item) | Self::ById(item) => Some(item),
            Self::Field(_) => Some(&Self::Float("f64")),
            _ => None,
        }
    }

    pub(crate) const fn fixed_len(self) -> Option<usize> {
        match self {
            Self::Vector(_, _, len) | Self::Array(_, len) => Some(len),
            _ => None,
        }
    }

    /// Parses any text inside `value` as the corresponding part of this type.
    pub(crate) fn adopt(self, value: &Value) -> Result<Value> {
        match (self, value) {
            (_, Value::Text(text)) => self.parse(text),
            (Self::Optional(inner), _) => inner.adopt(value),
            (_, Value::List(items)) => items
                .iter()
                .map(|item| self.item().unwrap_or(&self).adopt(item))
                .collect::<Result<_>>()
                .map(Value::List),
            _ => Ok(value.clone()),
        }
    }

    /// Reads a value as a person types it: `0.5`, `1/12`, `1e6`, `50_000`, `true`, `[1, 2]` or `1,2`.
    pub(crate) fn parse(self, text: &str) -> Result<Value> {
        self.parse_with(text, |number| match number.split_once('/') {
            Some((above, below)) => Ok(above.parse::<f64>()? / below.parse::<f64>()?),
            None => number.parse(),
        })
    }

    /// Reads a value from a file's cell. It takes no fractions, since there `1/12` is as likely to be a date.
    pub(crate) fn parse_cell(self, text: &str) -> Result<Value> {
        self.parse_with(text, str::parse)
    }

    fn parse_with(self, text: &str, real: fn(&str) -> Result<f64, ParseFloatError>) -> Result<Value> {
        let word = text.trim();
        let wrong = |wanted| Error::usage(format!("`{word}` is not {wanted}"));
        let number = |wanted| {
            let digits = word.replace('_', "");
            match (digits.parse(), real(&digits)) {
                (Ok(whole), _) if !matches!(self, Self::Float(_)) => Ok(Value::Int(whole)),
                (_, Ok(real)) if real.is_finite() => Ok(Value::Float(real)),
                (_, Ok(_)) => Err(wrong("a finite number")),
                _ => Err(wrong(wanted)),
            }
        };
        match self {
            Self::Bool => word.to_lowercase().parse().map(Value::Bool).map_err(|_| wrong("`true` or `false`")),
            Self::Int(_) | Self::Id => number("a whole number"),
            Self::Float(_) => number("a number"),
            Self::Text => Ok(text.into()),
            Self::Choice(..) => Ok(word.into()),
            Self::Optional(_) if word.is_empty() || word.eq_ignore_ascii_case("none") => Ok(Value::Missing),
            Self::Optional(inner) => inner.parse_with(text, real),
            Self::Vector(_, item, _) | Self::Array(item, _) | Self::List(item) => {
                items(word).map(|part| item.parse_with(part.trim(), real)).collect::<Result<_>>().map(Value::List)
            }
            Self::ById(_)
            | Self::Grid(_)
            | Self::Grid3D(_)
            | Self::Field(_)
            | Self::Strata(_)
            | Self::Object(_)
            | Self::Opaque(_) => Err(Error::usage(format!("a `{self}` cannot be given as text"))),
        }
    }
}

/// The comma-separated parts of a list, with or without its brackets.
pub(crate) fn items(list: &str) -> impl Iterator<Item = &str> {
    let inside = list.strip_prefix(['[', '(']).and_then(|rest| rest.strip_suffix([']', ')']));
    let mut depth = 0_i64;
    inside.unwrap_or(list).trim().split_terminator(move |c| {
        depth += i64::from("[(".contains(c)) - i64::from("])".contains(c));
        c == ',' && depth == 0
    })
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Id => f.write_str("AgentId"),
            Self::Text => f.write_str("String"),
            Self::Int(name)
            | Self::Float(name)
            | Self::Choice(name, _)
            | Self::Vector(name, ..)
            | Self::Object(name)
            | Self::Opaque(name) => f.write_str(name),
            Self::Array(item, len) => write!(f, "[{item}; {len}]"),
            Self::List(item) => write!(f, "Vec<{item}>"),
            Self::Optional(item) => write!(f, "Option<{item}>"),
            Self::Strata(item) => write!(f, "Strata<{item}>"),
            Self::ById(item) => write!(f, "ById<{item}>"),
            Self::Field(dimensions) => write!(f, "MeshField<{dimensions}>"),
            Self::Grid3D(item) => write!(f, "DenseNumberGrid3D<{item}>"),
            Self::Grid(item) => write!(f, "DenseNumberGrid2D<{item}>"),
        }
    }
}
