//! A value whose type is known only at run time.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use super::{AgentId, ById, Data, Strata};
use crate::base::error::Result;
use crate::geometry::grid::DenseNumberGrid2D;
use crate::geometry::mesh::Samples;

/// The value of a variable that was named at run time: in a solution, a builder or on the command line.
///
/// ```
/// # use siren::{prelude::*, Value};
/// let value = Value::from(Vec2::new(1.0, 2.0));
/// assert_eq!(value.to::<Vec2>()?.y, 2.0);
/// assert_eq!(value.to_string(), "[1, 2]");
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Value {
    /// `None`, or an agent that does not exist at that time.
    Missing,
    /// A `bool`.
    Bool(bool),
    /// Any integer.
    Int(i128),
    /// An `f64`, or an `f32` held exactly.
    Float(f64),
    /// An agent's id.
    Id(AgentId),
    /// A string, or the name of an enum's variant.
    Text(String),
    /// A vector, an array or a `Vec`.
    List(Vec<Value>),
    /// A lane.
    ById(Box<ById<Value>>),
    /// A grid of values. One in three dimensions has the rows of each plane in turn, and [`to`](Self::to) gives it back.
    Grid(Box<DenseNumberGrid2D<Value>>),
    /// A [`MeshField`](crate::MeshField) of any dimension, which [`to`](Self::to) gives back.
    #[non_exhaustive]
    Field(Box<Samples>),
    /// A value for each stratum.
    Strata(Box<Strata<Value>>),
    /// A copy of something with no plainer form, such as `#model`.
    Object(Arc<dyn Any + Send + Sync>),
}

impl Value {
    /// The value as a `T`.
    ///
    /// See [`Value`] for an example.
    ///
    /// # Errors
    /// If it is of another kind, or does not fit in a `T`.
    pub fn to<T: Data>(&self) -> Result<T> {
        T::from_value(self)
    }

    /// The value as a float, if it is a number.
    ///
    /// ```
    /// # use siren::Value;
    /// assert_eq!((Value::from(3).as_f64(), Value::from("three").as_f64()), (Some(3.0), None));
    /// ```
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Self::Float(number) => Some(number),
            // Converting 128 bits takes a call.
            Self::Int(number) => Some(i64::try_from(number).map_or_else(|_| number as f64, |short| short as f64)),
            _ => None,
        }
    }

    /// Like [`as_f64`](Self::as_f64), with a flag as 0 or 1.
    pub(crate) fn as_number(&self) -> Option<f64> {
        if let Self::Bool(flag) = *self { Some(u8::from(flag).into()) } else { self.as_f64() }
    }

    /// The object inside, if it is a `T`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Colony { #[param(default = 2, live)] factor: u64, #[state(init = 1)] cells: u64 }
    /// # impl Model for Colony { fn step(&mut self, _: &mut Context) -> Result { self.cells *= self.factor; Ok(()) } }
    /// let run = Run::steps(1).init(Colony::default())?;
    /// assert_eq!(run.value("colony.#model")?.as_object::<Colony>().unwrap().cells, 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn as_object<T: Any>(&self) -> Option<&T> {
        match self {
            Self::Object(object) => object.downcast_ref(),
            _ => None,
        }
    }

    /// Visits every float inside.
    pub(crate) fn each_float(&self, visit: &mut impl FnMut(f64)) {
        match self {
            Self::Float(number) => visit(*number),
            Self::List(items) => items.iter().for_each(|item| item.each_float(visit)),
            Self::ById(items) => items.values().iter().for_each(|item| item.each_float(visit)),
            Self::Grid(items) => items.values().iter().for_each(|item| item.each_float(visit)),
            Self::Strata(items) => items.iter().for_each(|(_, item)| item.each_float(visit)),
            Self::Field(field) => field.values.iter().copied().for_each(visit),
            _ => {}
        }
    }

    /// Replaces every float inside, in the order of [`each_float`](Self::each_float).
    pub(crate) fn map_floats(self, convert: &mut impl FnMut(f64) -> f64) -> Self {
        match self {
            Self::Float(number) => Self::Float(convert(number)),
            Self::List(items) => Self::List(items.into_iter().map(|item| item.map_floats(convert)).collect()),
            Self::ById(items) => Self::ById(Box::new(items.map(|item| item.map_floats(convert)))),
            Self::Grid(items) => Self::Grid(Box::new(items.map(|item| item.clone().map_floats(convert)))),
            Self::Field(field) => Self::Field(Box::new(field.with(field.values.iter().copied().map(convert)))),
            Self::Strata(items) => Self::Strata(Box::new(items.map(|item| item.clone().map_floats(convert)))),
            other => other,
        }
    }

    pub(crate) fn any_float(&self, test: impl Fn(f64) -> bool) -> bool {
        let mut found = false;
        self.each_float(&mut |number| found |= test(number));
        found
    }

    /// The value `share` of the way to `later`: linear where both are numbers, and otherwise this one.
    pub(crate) fn toward(&self, later: &Self, share: f64) -> Self {
        match (self, later, self.as_f64().zip(later.as_f64())) {
            _ if self == later => self.clone(),
            (_, _, Some((a, b))) => Self::Float(a + (b - a) * share),
            (Self::List(a), Self::List(b), _) if a.len() == b.len() => {
                Self::List(a.iter().zip(b).map(|(a, b)| a.toward(b, share)).collect())
            }
            (Self::ById(a), Self::ById(b), _) => {
                Self::ById(Box::new(a.iter().map(|(id, a)| (id, a.toward(b.get(id).unwrap_or(a), share))).collect()))
            }
            (Self::Strata(a), Self::Strata(b), _) => Self::Strata(Box::new(
                a.iter().map(|(label, a)| (label, a.toward(b.get(label).unwrap_or(a), share))).collect(),
            )),
            (Self::Grid(a), Self::Grid(b), _) if a.lattice == b.lattice => {
                let values =
                    a.values.iter().zip(b.values()).map(|(a, b)| a.toward(b, share)).collect::<Vec<_>>().into();
                Self::Grid(Box::new(DenseNumberGrid2D { lattice: a.lattice, values }))
            }
            (Self::Field(a), Self::Field(b), _) if a.layout == b.layout => {
                Self::Field(Box::new(a.with(a.values.iter().zip(&b.values).map(|(a, b)| a + (b - a) * share))))
            }
            _ => self.clone(),
        }
    }
}

impl<T: Data> From<T> for Value {
    fn from(data: T) -> Self {
        data.to_value()
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

/// Objects are equal only if they are the same copy.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Missing, Self::Missing) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a == b,
            (Self::Id(a), Self::Id(b)) => a == b,
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::List(a), Self::List(b)) => a == b,
            (Self::ById(a), Self::ById(b)) => a == b,
            (Self::Grid(a), Self::Grid(b)) => a == b,
            (Self::Field(a), Self::Field(b)) => a == b,
            (Self::Strata(a), Self::Strata(b)) => a == b,
            (Self::Object(a), Self::Object(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }
}

impl PartialEq<f64> for Value {
    fn eq(&self, other: &f64) -> bool {
        self.as_f64() == Some(*other)
    }
}

/// A float is printed in the fewest digits that read back exactly.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |i| if i == 0 { "" } else { ", " };
        match self {
            Self::Missing => f.write_str("none"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) if *value == 0.0 || (1e-5..1e16).contains(&value.abs()) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:e}"),
            Self::Id(id) => write!(f, "{id}"),
            Self::Text(text) => f.write_str(text),
            Self::List(items) => {
                f.write_str("[")?;
                items.iter().enumerate().try_for_each(|(i, item)| write!(f, "{}{item}", comma(i)))?;
                f.write_str("]")
            }
            Self::ById(items) => {
                f.write_str("{")?;
                items.iter().enumerate().try_for_each(|(i, (id, item))| write!(f, "{}{id}: {item}", comma(i)))?;
                f.write_str("}")
            }
            Self::Strata(items) => {
                f.write_str("{")?;
                items.iter().enumerate().try_for_each(|(i, (label, item))| write!(f, "{}{label}: {item}", comma(i)))?;
                f.write_str("}")
            }
            Self::Grid(grid) => write!(f, "(a grid of {})", grid.lattice),
            Self::Field(field) if field.values.is_empty() => f.write_str("(a field with no mesh)"),
            Self::Field(field) => write!(f, "(a field on {})", field.layout),
            Self::Object(_) => f.write_str("(object)"),
        }
    }
}
