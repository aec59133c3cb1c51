//! Agent ids, and values keyed by them.

use std::fmt;

use crate::error::{Error, Result};

/// Names one agent of a population for the whole run. It is never given to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AgentId(u64);

impl AgentId {
    /// The id with this number.
    pub const fn new(number: u64) -> Self {
        Self(number)
    }

    /// The number that files and indices use for this id.
    pub const fn get(self) -> u64 {
        self.0
    }

    pub(crate) fn missing(self) -> Error {
        Error::new(format!("there is no agent with id {self}"))
    }
}

impl fmt::Display for AgentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One value for each of some agents, in id order: what a lane carries through a connector.
///
/// ```
/// # use siren::prelude::*;
/// let mass: ById<f64> = [(AgentId::new(7), 2.0), (AgentId::new(3), 1.0)].into_iter().collect();
/// assert_eq!(mass.map(|m| m * 10.0).values(), [10.0, 20.0]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct ById<T> {
    ids: Vec<AgentId>,
    values: Vec<T>,
}

impl<T> ById<T> {
    /// How many agents have a value.
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// Whether no agent has a value.
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// The ids, in ascending order.
    pub fn ids(&self) -> &[AgentId] {
        &self.ids
    }

    /// The values, in the order of [`ids`](Self::ids).
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// The value of one agent.
    pub fn get(&self, id: AgentId) -> Option<&T> {
        Some(&self.values[self.ids.binary_search(&id).ok()?])
    }

    /// The value of one agent, to change.
    pub fn get_mut(&mut self, id: AgentId) -> Option<&mut T> {
        Some(&mut self.values[self.ids.binary_search(&id).ok()?])
    }

    /// Each id with its value.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (AgentId, &T)> {
        self.ids.iter().copied().zip(&self.values)
    }

    /// The same agents with each value converted.
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> ById<U> {
        ById { ids: self.ids, values: self.values.into_iter().map(convert).collect() }
    }

    pub(crate) fn try_map<U>(&self, convert: impl FnMut(&T) -> Result<U>) -> Result<ById<U>> {
        Ok(ById { ids: self.ids.clone(), values: self.values.iter().map(convert).collect::<Result<_>>()? })
    }

    /// The same agents with new values, given in id order.
    pub(crate) fn with_values(self, values: Vec<T>) -> Result<Self> {
        check_length(values.len(), self.len())?;
        Ok(Self { values, ..self })
    }

    pub(crate) fn into_values(self) -> Vec<T> {
        self.values
    }
}

pub(crate) fn check_length(given: usize, wanted: usize) -> Result {
    if given == wanted {
        return Ok(());
    }
    Err(Error::new(format!("length mismatch: {given} values were given for {wanted} places")))
}

impl<T> Default for ById<T> {
    fn default() -> Self {
        Self { ids: Vec::new(), values: Vec::new() }
    }
}

/// Of several values for one id, the last is kept, as in a map.
impl<T> FromIterator<(AgentId, T)> for ById<T> {
    fn from_iter<I: IntoIterator<Item = (AgentId, T)>>(pairs: I) -> Self {
        let mut pairs: Vec<_> = pairs.into_iter().collect();
        pairs.sort_by_key(|pair| pair.0);
        let mut all = Self::default();
        for (id, value) in pairs {
            if all.ids.last() == Some(&id) {
                all.values.pop();
            } else {
                all.ids.push(id);
            }
            all.values.push(value);
        }
        all
    }
}

impl<T> IntoIterator for ById<T> {
    type Item = (AgentId, T);
    type IntoIter = std::iter::Zip<std::vec::IntoIter<AgentId>, std::vec::IntoIter<T>>;

    fn into_iter(self) -> Self::IntoIter {
        self.ids.into_iter().zip(self.values)
    }
}
