//! Who meets whom, in several layers: lasting edges, groups, and contacts that are drawn afresh in each step.
//!
//! All of it is kept by id, so it works beside any space. The large parts are shared between copies until one changes.

mod edges;
mod everyone;
mod groups;
mod loading;
mod meeting;
mod passes;
mod walk;

use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::sync::Arc;

use edges::{Batch, Clash, Edges};
pub(super) use everyone::{Everyone, Roll};
use groups::Groups;
pub use meeting::{Contact, ContactIter, ContactsOf, Sample};
pub use passes::Meets;
use rustc_hash::FxHashMap;

use super::context::Context;
use super::space::{Label, Link, Topology};
use super::{Agent, Population, Space};
use crate::Stored;
use crate::base::error::{Error, Result};
use crate::base::store::stored;
use crate::compute::random::{Random, name_hash};
use crate::data::value::{AgentId, Value};

/// The most fresh contacts that an agent has in one layer and step.
const MOST_FRESH: f64 = 1e6;

/// What names the layers of some [`Contacts`]: an enum that derives `Choice`, a number, a [`Category`](crate::Category),
/// or `()` if there is one layer.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot name a layer of contacts",
    note = "use an enum with `#[derive(Choice, Clone, Copy, PartialEq)]`, a number or a `Category`"
)]
pub trait Setting: Label + Stored + Copy + PartialEq {}

#[diagnostic::do_not_recommend]
impl<L: Label + Stored + Copy + PartialEq> Setting for L {}

/// Who meets whom among the agents of one population, in layers that are named by an `L`.
///
/// A layer can have lasting edges, groups in which everyone meets everyone, and contacts that are drawn afresh in each
/// step. A pair can meet in several layers. Keep the contacts in a private field, and hand `&contacts` to a pass, which
/// gives each agent its [`ContactsOf`]. The population can be in any space, and agents that have died are left out.
///
/// ```
/// # use siren::prelude::*;
/// #[derive(Choice, Clone, Copy, PartialEq)]
/// enum Setting {
///     Home,
///     Work,
///     Street,
/// }
///
/// #[derive(Agent, Clone)]
/// struct Person {
///     household: u32,
///     met: u32,
/// }
///
/// # fn step(ctx: &mut Context) -> Result {
/// # let (mut people, mut contacts) = (Population::<Person>::default(), Contacts::default());
/// people.spawn_all((0..100).map(|n| Person { household: n / 4, met: 0 }))?;
/// contacts.set_groups(Setting::Home, &people, |person| Some(person.household));
/// contacts.wire(Setting::Work, &people, Topology::SmallWorld { degree: 6, rewiring: 0.0 }, ctx.rng())?;
/// contacts.set_mixing(Setting::Street, 2.0)?;
///
/// people.update_with(&contacts, ctx, |me, others, _| me.met = others.degree())?;
/// assert_eq!(people.mean(|person| person.met), 3.0 + 6.0 + 2.0);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Contacts<L = ()> {
    is_directed: bool,
    edges: Arc<Edges<L>>,
    relations: Vec<Relation<L>>,
}

/// The part of a layer that is not its edges.
#[derive(Clone, Debug)]
struct Relation<L> {
    label: L,
    /// A hash of the label, so that adding one layer shifts no other's draws.
    seed: u64,
    rule: Rule,
}

#[derive(Clone, Debug, Stored)]
enum Rule {
    Groups(Arc<Groups>),
    /// The mean number of fresh contacts.
    Anyone(f64),
    /// The bands, and the running sums along each row of the matrix.
    Matrix(Arc<Groups>, Vec<f64>),
}

fn check_edge(from: AgentId, to: AgentId, weight: f64) -> Result {
    if from == to {
        return Err(Error::new(format!("the agent {from} cannot be linked to itself")));
    } else if !weight.is_finite() {
        return Err(Error::new(format!("the edge from {from} to {to} has the weight {weight}")));
    }
    Ok(())
}

fn check_mean(mean: f64) -> Result {
    match (0.0..=MOST_FRESH).contains(&mean) {
        true => Ok(()),
        false => Err(Error::usage(format!(
            "a number of contacts must be from 0 to {MOST_FRESH}, not {}",
            Value::Float(mean)
        ))),
    }
}

impl Clash {
    fn message(&self) -> String {
        format!("{} and {} are already linked in this layer, with another weight", self.ends[0], self.ends[1])
    }
}

impl<L> Default for Contacts<L> {
    fn default() -> Self {
        Self { is_directed: false, edges: Arc::default(), relations: Vec::new() }
    }
}

impl<L: Setting> Contacts<L> {
    /// No contacts yet, with edges that only the agent at their start sees. By default both ends see an edge.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let (seller, buyer) = (AgentId::new(0), AgentId::new(1));
    /// let mut trade = Contacts::directed();
    /// trade.link(seller, buyer, ())?;
    /// assert!(trade.link_between(buyer, seller, ()).is_none());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn directed() -> Self {
        Self { is_directed: true, ..Self::default() }
    }

    /// The contacts of one agent in this step, for use outside a pass. They are those that a pass would give it.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { age: u8 }
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let (people, contacts, case) = (Population::<Person>::default(), <Contacts>::default(), AgentId::new(0));
    /// let to_warn: Vec<AgentId> = contacts.of(case, &people, ctx).iter().map(|other| other.id).collect();
    /// # Ok(()) }
    /// ```
    pub fn of<'a, A: Agent, S: Space<A>>(
        &'a self,
        id: AgentId,
        agents: &'a Population<A, S>,
        ctx: &Context,
    ) -> ContactsOf<'a, A, L> {
        ContactsOf { contacts: self, everyone: agents.everyone(ctx), id }
    }

    /// Adds an edge of weight 1 to a layer, and returns true, unless the layer has it already. It takes time in
    /// proportion to the agents' numbers of edges.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Choice, Clone, Copy, PartialEq)] enum Setting { Home, Work }
    /// # let (ann, bob, mut contacts) = (AgentId::new(0), AgentId::new(1), Contacts::default());
    /// assert!(contacts.link(ann, bob, Setting::Home)? && contacts.link(ann, bob, Setting::Work)?);
    /// assert!(contacts.unlink(bob, ann, Setting::Work));
    /// assert_eq!(contacts.edges().count(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If both ends are the same.
    pub fn link(&mut self, from: AgentId, to: AgentId, layer: L) -> Result<bool> {
        self.link_with(from, to, Link { weight: 1.0, label: layer })
    }

    /// Like [`link`](Self::link), with a weight. The link's `label` is the layer.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let (ann, bob, mut contacts) = (AgentId::new(0), AgentId::new(1), Contacts::default());
    /// contacts.link_with(ann, bob, Link { weight: 2.5, label: () })?;
    /// assert_eq!(contacts.link_between(bob, ann, ()).unwrap().weight, 2.5);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// As for `link`, and if the weight is not finite.
    pub fn link_with(&mut self, from: AgentId, to: AgentId, link: Link<L>) -> Result<bool> {
        check_edge(from, to, link.weight)?;
        let edges = Arc::make_mut(&mut self.edges);
        Ok(edges.insert(from, to, link)? && (self.is_directed || edges.insert(to, from, link)?))
    }

    /// Removes an edge from a layer, and returns whether it was there.
    ///
    /// See [`link`](Self::link) for an example.
    pub fn unlink(&mut self, from: AgentId, to: AgentId, layer: L) -> bool {
        let edges = Arc::make_mut(&mut self.edges);
        edges.remove(from, to, layer) && (self.is_directed || edges.remove(to, from, layer))
    }

    /// The edge from one agent to another in a layer, if there is one.
    ///
    /// See [`link_with`](Self::link_with) for an example.
    pub fn link_between(&self, from: AgentId, to: AgentId, layer: L) -> Option<Link<L>> {
        self.edges.get(from, to, layer)
    }

    /// Every edge once, with its two ends, in order of their ids. An edge to an agent that has died stays until
    /// [`link_all`](Self::link_all), [`wire`](Self::wire) or [`load`](Self::load) is next called.
    ///
    /// See [`link`](Self::link) for an example.
    pub fn edges(&self) -> impl Iterator<Item = (AgentId, AgentId, Link<L>)> {
        self.edges.iter().filter(|(from, to, _)| self.is_directed || from < to)
    }

    /// Adds many edges of weight 1, far faster than [`link`](Self::link) would. It takes time in proportion to the
    /// agents and all the edges.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { age: u8 }
    /// # let (mut queue, mut contacts) = (Population::<Person>::default(), Contacts::default());
    /// queue.spawn_batch(10, || Person { age: 30 })?;
    /// contacts.link_all(&queue, queue.ids().windows(2).map(|pair| (pair[0], pair[1], ())))?;
    /// assert_eq!(contacts.edges().count(), 9);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If an end is not among `agents`, or as for `link`. Then no edge is added.
    pub fn link_all<A: Agent, S: Space<A>>(
        &mut self,
        agents: &Population<A, S>,
        edges: impl IntoIterator<Item = (AgentId, AgentId, L)>,
    ) -> Result {
        let mut builder = Builder::new(self, agents.ids())?;
        edges.into_iter().try_for_each(|(from, to, label)| builder.add(from, to, Link { weight: 1.0, label }))?;
        self.edges = Arc::new(builder.finish().map_err(|clash| Error::new(clash.message()))?);
        Ok(())
    }

    /// Adds the edges of a generator to a layer. Agents are taken in id order.
    ///
    /// See [`Contacts`] for an example.
    ///
    /// # Errors
    /// If there are too few agents for it, or its edges would not fit in memory.
    pub fn wire<A: Agent, S: Space<A>>(
        &mut self,
        layer: L,
        agents: &Population<A, S>,
        topology: Topology,
        rng: &mut impl Random,
    ) -> Result {
        super::space::Graph::<()>::check_memory(topology.edges(agents.len(), self.is_directed)?)?;
        let (ids, pairs) = (agents.ids(), topology.pairs(agents.len() as u32, self.is_directed, rng));
        self.link_all(agents, pairs.into_iter().map(|[from, to]| (ids[from as usize], ids[to as usize], layer)))
    }

    /// Lets the agents that have the same `key` all meet in a layer, as a household does. `None` is in no group.
    ///
    /// The groups replace any groups or fresh contacts that the layer had. They are of the agents as they are now, so
    /// call this again after births, or when keys have changed.
    ///
    /// See [`Contacts`] for an example.
    pub fn set_groups<'a, A: Agent, S: Space<A>, K: Eq + Hash>(
        &mut self,
        layer: L,
        agents: &'a Population<A, S>,
        key: impl Fn(A::Ref<'a>) -> Option<K>,
    ) {
        let (mut numbers, mut placed) = (FxHashMap::default(), Vec::new());
        for (id, agent) in agents.ids().into_iter().zip(agents.iter()) {
            let count = numbers.len() as u32;
            placed.extend(key(agent).map(|key| match numbers.entry(key) {
                Entry::Occupied(known) => (id, *known.get()),
                Entry::Vacant(new) => (id, *new.insert(count)),
            }));
        }
        self.set_rule(layer, Rule::Groups(Arc::new(Groups::new(numbers.len(), &placed))));
    }

    /// Gives each agent `count` contacts in a layer, drawn afresh in each step from all the others. With a `count` of
    /// 2.3, that is 3 with a chance of 0.3, and otherwise 2. They replace any groups or fresh contacts that the layer had.
    ///
    /// Each agent draws for itself, so those that it meets need not meet it. All passes of one step see the same contacts.
    ///
    /// See [`Contacts`] for an example.
    ///
    /// # Errors
    /// Unless `count` is from 0 to a million.
    pub fn set_mixing(&mut self, layer: L, count: f64) -> Result {
        check_mean(count).map(|()| self.set_rule(layer, Rule::Anyone(count)))
    }

    /// Like [`set_mixing`](Self::set_mixing), by a contact matrix. An agent in the band `i` meets a mean of
    /// `matrix[i][j]` agents of the band `j` in each step, if that band has any.
    ///
    /// The bands are of the agents as they are now, so call this again after births, or when agents have aged.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Person { age: u8 }
    /// # let (people, mut contacts) = (Population::<Person>::default(), Contacts::default());
    /// let children_and_adults = [[9.0, 3.0], [1.0, 6.0]];
    /// contacts.set_mixing_by((), &people, |person| usize::from(person.age >= 18), &children_and_adults)?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the matrix is not square or has a negative entry, or an agent's band is outside it.
    pub fn set_mixing_by<'a, A: Agent, S: Space<A>>(
        &mut self,
        layer: L,
        agents: &'a Population<A, S>,
        band: impl Fn(A::Ref<'a>) -> usize,
        matrix: &[impl AsRef<[f64]>],
    ) -> Result {
        let (size, mut sums, mut placed) = (matrix.len(), Vec::new(), Vec::with_capacity(agents.len()));
        for row in matrix.iter().map(AsRef::as_ref) {
            if row.len() != size {
                return Err(Error::usage(format!(
                    "a contact matrix must be square, but has {size} rows and a row of {}",
                    row.len()
                )));
            }
            row.iter().try_fold(0.0, |sum, &mean| {
                sums.push(sum + mean);
                check_mean(mean).and(check_mean(sum + mean)).map(|()| sum + mean)
            })?;
        }
        for (id, band) in agents.ids().into_iter().zip(agents.iter().map(band)) {
            if band >= size {
                return Err(Error::new(format!(
                    "the agent {id} is in band {band}, but the contact matrix has {size} bands, from 0"
                )));
            }
            placed.push((id, band as u32));
        }
        self.set_rule(layer, Rule::Matrix(Arc::new(Groups::new(size, &placed)), sums));
        Ok(())
    }

    fn set_rule(&mut self, label: L, rule: Rule) {
        match self.relations.iter_mut().find(|relation| relation.label == label) {
            Some(relation) => relation.rule = rule,
            None => self.relations.push(Relation { label, seed: name_hash(&label.label_value().to_string()), rule }),
        }
    }

    /// Removes a layer's edges, groups and fresh contacts.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Choice, Clone, Copy, PartialEq)] enum Setting { Home, School }
    /// # let (ann, bob, mut contacts) = (AgentId::new(0), AgentId::new(1), Contacts::default());
    /// contacts.link(ann, bob, Setting::School)?;
    /// contacts.clear(Setting::School);
    /// assert_eq!(contacts.edges().count(), 0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn clear(&mut self, layer: L) {
        self.relations.retain(|relation| relation.label != layer);
        Arc::make_mut(&mut self.edges).retain(|label| label != layer);
    }
}

/// Collects the edges that some contacts have between living agents, and more.
struct Builder<L> {
    ids: Vec<AgentId>,
    directory: super::directory::Directory,
    batch: Batch<L>,
    is_directed: bool,
}

impl<L: Setting> Builder<L> {
    fn new(contacts: &Contacts<L>, ids: Vec<AgentId>) -> Result<Self> {
        let (directory, mut batch) = (super::directory::Directory::of(&ids), Batch::new());
        for (from, to, link) in contacts.edges() {
            directory.get(from).zip(directory.get(to)).map_or(Ok(()), |(from, to)| batch.push([from, to], link))?;
        }
        Ok(Self { ids, directory, batch, is_directed: contacts.is_directed })
    }

    #[inline]
    fn row(&self, id: AgentId) -> Result<usize> {
        self.directory.run().slot(id).or_else(|| self.directory.get(id)).ok_or_else(|| id.missing())
    }

    #[inline]
    fn add(&mut self, from: AgentId, to: AgentId, link: Link<L>) -> Result {
        check_edge(from, to, link.weight)?;
        self.batch.push([self.row(from)?, self.row(to)?], link)
    }

    fn finish(self) -> std::result::Result<Edges<L>, Clash> {
        Edges::new(self.ids, self.batch, self.is_directed)
    }
}

stored!("Relation" [L: Setting] for Relation<L> { label, seed, rule } if |relation| match &relation.rule {
    Rule::Groups(_) => true,
    Rule::Anyone(mean) => check_mean(*mean).is_ok(),
    Rule::Matrix(bands, sums) => sums.len() == bands.count().pow(2) && sums.iter().all(|&sum| check_mean(sum).is_ok()),
});
stored!("Contacts" [L: Setting] for Contacts<L>: L { is_directed, edges, relations });
