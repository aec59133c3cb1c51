//! A value for each stratum, such as each age group or district.

use std::hash::Hash;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::{Category, Data, Type, Value};
use crate::base::error::{Error, Result};
use crate::base::store::{Layout, Reader, Stored, Writer};

/// A value for each of some labels, such as the cases in each district. The labels need not be known until the model
/// runs.
///
/// As a state or an output, it is a row for each stratum in the tables of runs and sweeps, a curve for each in a plot,
/// and a series for each in a fit. Where one run lacks a stratum that another has, that counts as 0, or as missing if
/// `T` is an `Option`. Make one with [`count_by`](crate::Population::count_by) and its like, by [`add`](Self::add), or
/// by collecting pairs.
///
/// ```
/// # use siren::prelude::*;
/// let mut cases: Strata<u32> = [("north", 0), ("south", 2)].into_iter().collect();
/// cases.add("north", 5);
/// assert_eq!((cases.get("north"), cases.get("east")), (Some(&5), None));
/// assert_eq!(cases.iter().map(|(_, count)| count).sum::<u32>(), 7);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Strata<T>(IndexMap<Category, T, FxBuildHasher>);

/// What can name a stratum: text, a [`Category`], a whole number, a `bool`, or an enum that derives `Choice`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot name a stratum",
    note = "use text, a `Category`, a whole number, or an enum that derives `Choice`, `Eq`, `Ord` and `Hash`"
)]
pub trait Stratum: Ord + Hash + Send {
    /// The label in tables.
    fn label(&self) -> Category;
}

#[diagnostic::do_not_recommend]
impl<T: Data + Ord + Hash> Stratum for T {
    #[inline]
    fn label(&self) -> Category {
        self.to_category()
    }
}

impl Stratum for &str {
    fn label(&self) -> Category {
        Category::new(self)
    }
}

impl Stratum for &String {
    fn label(&self) -> Category {
        Category::new(self)
    }
}

impl<T> Strata<T> {
    /// The value of one stratum.
    ///
    /// See [`Strata`] for an example.
    pub fn get(&self, stratum: impl Stratum) -> Option<&T> {
        self.0.get(&stratum.label())
    }

    /// Adds to a stratum's value. A stratum that is new goes last, and starts at 0.
    ///
    /// See [`Strata`] for an example.
    #[inline]
    pub fn add(&mut self, stratum: impl Stratum, amount: T)
    where
        T: Default + std::ops::AddAssign,
    {
        *self.0.entry(stratum.label()).or_default() += amount;
    }

    /// Each label with its value, in order.
    ///
    /// See [`Strata`] for an example.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Category, &T)> {
        self.0.iter().map(|(&label, value)| (label, value))
    }

    /// Converts each value, and keeps the labels.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let cases: Strata<u32> = [("north", 50)].into_iter().collect();
    /// assert_eq!(cases.map(|&count| f64::from(count) / 1000.0).get("north"), Some(&0.05));
    /// ```
    pub fn map<U>(&self, mut convert: impl FnMut(&T) -> U) -> Strata<U> {
        Strata(self.iter().map(|(label, value)| (label, convert(value))).collect())
    }
}

impl<T> Default for Strata<T> {
    fn default() -> Self {
        Self(IndexMap::default())
    }
}

/// Of several values for one label, the last is kept, as in a map.
impl<K: Stratum, T> FromIterator<(K, T)> for Strata<T> {
    fn from_iter<I: IntoIterator<Item = (K, T)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(stratum, value)| (stratum.label(), value)).collect())
    }
}

impl<T: Data> Data for Strata<T> {
    const TYPE: Type = {
        assert!(T::TYPE.is_numeric(), "the values of `Strata` must be numbers, or `Option`s of numbers");
        Type::Strata(&T::TYPE)
    };

    fn to_value(&self) -> Value {
        Value::Strata(Box::new(self.map(T::to_value)))
    }
    fn from_value(value: &Value) -> Result<Self> {
        let Value::Strata(strata) = value else {
            return Err(Error::usage(format!("`{value}` is not a valid `{}`", Self::TYPE)));
        };
        strata.iter().map(|(label, value)| Ok((label, value.to()?))).collect()
    }
    fn has_nan(&self) -> bool {
        self.0.values().any(T::has_nan)
    }
}

impl<T: Stored> Stored for Strata<T> {
    fn layout(layout: &mut Layout) {
        layout.name("Strata");
        T::layout(layout);
    }
    fn store(&self, out: &mut Writer) {
        crate::base::store::store_all(self.0.keys(), out);
        self.0.values().for_each(|value| out.put(value));
    }
    fn load(from: &mut Reader<'_>) -> Result<Self> {
        from.take::<Vec<Category>>()?.into_iter().map(|label| Ok((label, from.take()?))).collect()
    }
}

impl Type {
    /// What a stratum whose values have this type counts as where it is absent.
    pub(crate) fn absent(self) -> Value {
        match self {
            Self::Int(_) => Value::Int(0),
            Self::Float(_) => Value::Float(0.0),
            _ => Value::Missing,
        }
    }
}
