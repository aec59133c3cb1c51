//! What a connector can write to a variable of a `Duplicated`.

use super::{ById, Data, Type, Value};
use crate::base::error::Result;

/// One value for all instances, or one for each of some.
#[derive(Clone, Debug)]
pub enum PerInstance<T> {
    /// One value for every instance. Instances that appear later start with it too.
    All(T),
    /// A value for each of some instances. The other instances keep their values.
    Each(ById<T>),
}

impl<T> PerInstance<T> {
    /// Replaces the values of the same instances with new ones, given in id order.
    pub(crate) fn with_values(self, values: Vec<T>) -> Result<Self> {
        let current = if let Self::Each(current) = self { current } else { ById::default() };
        current.with_values(values).map(Self::Each)
    }
}

impl<T> From<ById<T>> for PerInstance<T> {
    fn from(each: ById<T>) -> Self {
        Self::Each(each)
    }
}

impl<T: Data> Data for PerInstance<T> {
    const TYPE: Type = ById::<T>::TYPE;

    fn to_value(&self) -> Value {
        match self {
            Self::All(value) => value.to_value(),
            Self::Each(values) => values.to_value(),
        }
    }
    fn from_value(value: &Value) -> Result<Self> {
        if let Value::ById(_) = value { value.to().map(Self::Each) } else { value.to().map(Self::All) }
    }
    fn has_nan(&self) -> bool {
        match self {
            Self::All(value) => value.has_nan(),
            Self::Each(values) => values.has_nan(),
        }
    }
}
