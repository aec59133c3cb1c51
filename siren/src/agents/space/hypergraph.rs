//! Hypergraphs, and their storage.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use super::{Label, Link};
use crate::base::store::stored;
use crate::data::value::AgentId;

/// A space whose agents belong to any number of hyperedges, such as households and classes. Each
/// hyperedge has a weight, and a label of type `L`.
///
/// ```
/// # use siren::prelude::*;
/// #[derive(Agent, Clone)]
/// struct Person {
///     age: u8,
/// }
///
/// let mut town: Population<Person, HNetwork<String>> = Population::default();
/// town.spawn_all([40, 38, 9].map(|age| Person { age }))?;
/// let home = town.link_with(town.ids(), Link { weight: 2.0, label: "home".to_owned() })?;
/// assert_eq!(town.members(home).map(|person| person.age).min(), Some(9));
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, PartialEq, Eq)]
pub struct HNetwork<L = ()>(PhantomData<L>);

impl<L> Default for HNetwork<L> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<L> Clone for HNetwork<L> {
    fn clone(&self) -> Self {
        Self::default()
    }
}

/// Names one hyperedge of an [`HNetwork`] for the whole run. Ids count up from 0, and are never reused.
///
/// ```
/// # use siren::prelude::*;
/// # #[derive(Agent, Clone)] struct Person { age: u8 }
/// # let mut town = Population::<Person, HNetwork>::default();
/// # let [ann, bob] = [70, 40].map(|age| town.spawn(Person { age }).unwrap());
/// let home: siren::HyperedgeId = town.link([ann, bob])?;
/// assert_eq!(home.get(), 0);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HyperedgeId(pub(crate) u64);

impl HyperedgeId {
    /// The id as a number.
    pub const fn get(self) -> u64 {
        self.0
    }
}

impl fmt::Display for HyperedgeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Debug)]
pub struct Hypergraph<L> {
    /// Each hyperedge, with its members in id order.
    pub(crate) edges: BTreeMap<HyperedgeId, (Vec<AgentId>, Link<L>)>,
    /// For each slot, the hyperedges that its agent belongs to, in order.
    pub(crate) memberships: Vec<Vec<HyperedgeId>>,
    pub(crate) next: u64,
}

impl<L> Default for Hypergraph<L> {
    fn default() -> Self {
        Self { edges: BTreeMap::new(), memberships: Vec::new(), next: 0 }
    }
}

stored!("HNetwork" [L: Label] for HNetwork<L>: Link<L> { 0 });
stored!("HyperedgeId" for HyperedgeId { 0 });
stored!("Hypergraph" [L: Label] for Hypergraph<L> { edges, memberships, next });
