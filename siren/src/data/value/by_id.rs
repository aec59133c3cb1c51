//! Agent ids, and values keyed by them.

use std::fmt;

use crate::base::error::{Error, Result};
use crate::base::store::{Stored, stored};

/// Identifies one agent of a population for the whole run. An id is never given to another agent.
///
/// ```
/// # use siren::prelude::*;
/// let id = AgentId::new(42);
/// assert_eq!((id.get(), id.to_string().as_str()), (42, "42"));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AgentId(u64);

impl AgentId {
    /// The id with this number.
    ///
    /// See [`AgentId`] for an example.
    #[inline]
    pub const fn new(number: u64) -> Self {
        Self(number)
    }

    /// The number that files and indices use for this id.
    ///
    /// See [`AgentId`] for an example.
    #[inline]
    pub const fn get(self) -> u64 {
        self.0
    }

    pub(crate) fn missing(self) -> Error {
        Error::new(format!("there is no agent with id {self}"))
    }
}

/// Ids from here up belong to agents that were born in a pass.
pub(crate) const FIRST_INHERITED: u64 = 1 << 62;

/// The highest id so far in each of two ranges: below [`FIRST_INHERITED`], and from it up. Ids in each range rise with
/// time.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Highest([Option<AgentId>; 2]);

impl Highest {
    pub(crate) fn raise(&mut self, id: AgentId) {
        let highest = &mut self.0[usize::from(id.0 >= FIRST_INHERITED)];
        *highest = Some(id).max(*highest);
    }

    /// Whether this id is at most the highest so far in its range, so that it cannot belong to a future agent.
    pub(crate) fn covers(&self, id: AgentId) -> bool {
        Some(id) <= self.0[usize::from(id.0 >= FIRST_INHERITED)]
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
    ///
    /// See [`ids`](Self::ids) for an example.
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// Whether no agent has a value.
    ///
    /// See [`ids`](Self::ids) for an example.
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// The ids, in ascending order.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let (ewe, ram) = (AgentId::new(3), AgentId::new(7));
    /// let mass = ById::from_iter([(ram, 90.0), (ewe, 60.0)]);
    /// assert_eq!(mass.ids(), [ewe, ram]);
    /// assert_eq!(mass.values(), [60.0, 90.0]);
    /// assert_eq!((mass.len(), mass.is_empty()), (2, false));
    /// ```
    pub fn ids(&self) -> &[AgentId] {
        &self.ids
    }

    /// The values, in the order of [`ids`](Self::ids).
    ///
    /// See [`ids`](Self::ids) for an example.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// The value of one agent.
    ///
    /// See [`get_mut`](Self::get_mut) for an example.
    pub fn get(&self, id: AgentId) -> Option<&T> {
        Some(&self.values[self.ids.binary_search(&id).ok()?])
    }

    /// The value of one agent, to change.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let (ewe, ram) = (AgentId::new(3), AgentId::new(7));
    /// let mut mass = ById::from_iter([(ewe, 60.0)]);
    /// *mass.get_mut(ewe).unwrap() += 1.0;
    /// assert_eq!((mass.get(ewe), mass.get(ram)), (Some(&61.0), None));
    /// ```
    pub fn get_mut(&mut self, id: AgentId) -> Option<&mut T> {
        Some(&mut self.values[self.ids.binary_search(&id).ok()?])
    }

    /// Each id with its value.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let (ewe, ram) = (AgentId::new(3), AgentId::new(7));
    /// let mass = ById::from_iter([(ewe, 60.0), (ram, 90.0)]);
    /// assert_eq!(mass.iter().find(|(_, kg)| **kg > 80.0), Some((ram, &90.0)));
    /// ```
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (AgentId, &T)> {
        self.ids.iter().copied().zip(&self.values)
    }

    /// Converts each value, and keeps the ids.
    ///
    /// See [`ById`] for an example.
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> ById<U> {
        // `collect` would compile a much larger routine, to reuse the memory.
        let mut values = Vec::with_capacity(self.len());
        values.extend(self.values.into_iter().map(convert));
        ById { ids: self.ids, values }
    }

    /// Combines each value with the one that `other` has for the same id, and keeps the ids.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let (ewe, ram) = (AgentId::new(3), AgentId::new(7));
    /// let food = ById::from_iter([(ram, 9.0)]);
    /// let mass = ById::from_iter([(ewe, 60.0), (ram, 90.0)]);
    /// assert_eq!(food.zip_with(&mass, |food, mass| food / mass)?.values(), [0.1]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If `other` has no value for one of the ids.
    pub fn zip_with<U, V>(self, other: &ById<U>, mut combine: impl FnMut(T, &U) -> V) -> Result<ById<V>> {
        let pairs = self.values.into_iter().zip(places(&other.ids, &self.ids));
        let values = pairs.map(|(value, place)| Ok(combine(value, &other.values[place?]))).collect::<Result<_>>()?;
        Ok(ById { ids: self.ids, values })
    }

    /// Pairs ids with values. `ids` must ascend, and there must be a value for each.
    pub(crate) fn from_parts(ids: Vec<AgentId>, values: Vec<T>) -> Self {
        Self { ids, values }
    }

    /// Pairs ids in any order with a value for each. Of several values for one id, the last is kept.
    fn from_unordered(ids: Vec<AgentId>, values: Vec<T>) -> Self {
        if ids.is_sorted_by(|a, b| a < b) {
            return Self { ids, values };
        }
        let mut values: Vec<_> = values.into_iter().map(Some).collect();
        let mut all = Self::default();
        for place in id_order(&ids).into_iter().map(|place| place as usize) {
            if all.ids.last() == Some(&ids[place]) {
                all.values.pop();
            } else {
                all.ids.push(ids[place]);
            }
            all.values.extend(values[place].take());
        }
        all
    }

    pub(crate) fn try_map<U>(&self, convert: impl FnMut(&T) -> Result<U>) -> Result<ById<U>> {
        Ok(ById { ids: self.ids.clone(), values: self.values.iter().map(convert).collect::<Result<_>>()? })
    }

    /// Replaces the values with new ones, given in id order.
    pub(crate) fn with_values(self, values: Vec<T>) -> Result<Self> {
        check_length(values.len(), self.len())?;
        Ok(Self { values, ..self })
    }

    pub(crate) fn into_values(self) -> Vec<T> {
        self.values
    }
}

/// The positions in `ids`, sorted by id and then by position.
///
/// A sort compiles to much code, so generic code calls this function and does not compile its own for each type.
pub(crate) fn id_order(ids: &[AgentId]) -> Vec<u32> {
    if ids.is_sorted() {
        return (0..ids.len() as u32).collect();
    }
    if ids.iter().all(|id| u32::try_from(id.get()).is_ok()) {
        let mut pairs: Vec<_> = ids.iter().map(|id| id.get() as u32).zip(0..).collect();
        radsort::sort_by_key(&mut pairs, |&(id, _)| id);
        return pairs.into_iter().map(|(_, place)| place).collect();
    }
    let mut pairs: Vec<_> = ids.iter().copied().zip(0..).collect();
    pairs.sort_unstable();
    pairs.into_iter().map(|(_, place)| place).collect()
}

/// Sorts ids. Like [`id_order`], it is compiled once.
#[inline(never)]
pub(crate) fn sort_ids(ids: &mut [AgentId]) {
    ids.sort_unstable();
}

/// The position in `all` of each of `wanted`. Both lists must ascend.
fn places(all: &[AgentId], wanted: &[AgentId]) -> impl Iterator<Item = Result<usize>> {
    let mut next = 0;
    wanted.iter().map(move |id| {
        let place = if all.get(next) == Some(id) { next } else { all.binary_search(id).map_err(|_| id.missing())? };
        next = place + 1;
        Ok(place)
    })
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
        let (ids, values) = pairs.into_iter().unzip();
        Self::from_unordered(ids, values)
    }
}

impl<T> IntoIterator for ById<T> {
    type Item = (AgentId, T);
    type IntoIter = std::iter::Zip<std::vec::IntoIter<AgentId>, std::vec::IntoIter<T>>;

    fn into_iter(self) -> Self::IntoIter {
        self.ids.into_iter().zip(self.values)
    }
}

stored!("AgentId" for AgentId { 0 });
stored!("Highest" for Highest { 0 });
stored!("ById" [T: Stored] for ById<T>: T { ids, values } if |it| it.ids.len() == it.values.len());
