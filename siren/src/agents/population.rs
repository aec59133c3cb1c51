//! A population's storage and membership.

use std::fmt;
use std::sync::OnceLock;

use super::directory::Directory;
use super::fields::{Fields, Lanes};
use super::ids::IdAllocator;
use super::lending::{IndexUpkeep, Loan, SelfQueries};
use super::parents::Parents;
use super::placement::AnySpace;
use super::reading::IdOrder;
use super::turnover::Turnover;
use super::{Agent, Fate, NoSpace, Slices, SlicesMut, Space};
use crate::base::error::{Error, Result};
use crate::compute::Resident;
use crate::compute::random::Random;
use crate::data::value::AgentId;

/// The most agents in a population, since a slot number is 32 bits wide.
const MOST_AGENTS: usize = u32::MAX as usize - 1;

/// Agents of one type, stored one lane per field, together with the space that they live in.
///
/// Step them all at once with [`run`](Self::run), [`run_near`](Self::run_near),
/// [`update`](Self::update) or [`update_near`](Self::update_near).
///
/// ```
/// # use siren::prelude::*;
/// #[derive(Agent, Clone)]
/// struct Sheep {
///     #[agent(position)]
///     pos: Vec2,
///     energy: f32,
/// }
///
/// let mut flock = Population::new(Field2D::torus(8.0, 5.0)?);
/// let id = flock.spawn(Sheep { pos: Vec2::new(7.0, 4.0), energy: 3.0 })?;
/// flock.edit(id, |sheep| {
///     sheep.pos += Vec2::ONE;
///     sheep.energy -= 1.0;
/// })?;
/// assert_eq!(flock.get(id).unwrap().pos, Vec2::ZERO);
/// assert_eq!(flock.mean(|sheep| sheep.energy), 2.0);
/// # Ok::<(), Error>(())
/// ```
pub struct Population<A: Agent, S: AnySpace = NoSpace> {
    pub(super) space: S,
    pub(super) index: S::Index,
    pub(super) lanes: Resident<Lanes<A>>,
    pub(super) ids: Resident<Vec<AgentId>>,
    pub(super) parents: Parents,
    /// In a pass with neighbours, all agents as they were before the pass.
    pub(super) before: Lanes<A>,
    /// The radius that `before` was sorted for, until an agent is added or removed.
    pub(super) sorted_for: Option<f64>,
    pub(super) spare_ids: Vec<AgentId>,
    pub(super) issued: IdAllocator,
    pub(super) loan: Loan,
    pub(super) self_queries: SelfQueries,
    pub(super) upkeep: IndexUpkeep,
    /// The slot of each id. It is made on the first look-up, and kept up to date until the lanes are next sorted.
    pub(super) slots: OnceLock<Directory>,
    /// The slots in id order, made on demand.
    pub(super) in_id_order: OnceLock<IdOrder>,
}

impl<A: Agent, S: Space<A>> Population<A, S> {
    /// An empty population in `space`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Bird { #[agent(position)] pos: Vec2 }
    /// let birds: Population<Bird, Field2D> = Population::new(Field2D::torus(8.0, 5.0)?);
    /// assert_eq!(birds.space().size(), Vec2::new(8.0, 5.0));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn new(space: S) -> Self {
        Self { space, ..Self::default() }
    }

    /// The space that the agents live in.
    ///
    /// See [`new`](Self::new) for an example.
    pub fn space(&self) -> &S {
        &self.space
    }

    /// How many agents there are.
    ///
    /// See [`spawn_batch`](Self::spawn_batch) for an example.
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// Whether there are no agents.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
    /// # let mut flock = Population::<Sheep>::default();
    /// assert!(flock.is_empty());
    /// ```
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// Adds an agent. Ids count up from 0. During the turn of another agent of this population, that agent becomes the
    /// parent.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
    /// # let mut flock = Population::<Sheep>::default();
    /// let lamb = flock.spawn(Sheep { energy: 3 })?;
    /// assert_eq!(lamb, AgentId::new(0));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If its position is not finite, is beyond a wall or is taken, or there is no room.
    #[inline]
    pub fn spawn(&mut self, agent: A) -> Result<AgentId> {
        self.space.admit(&agent)?;
        self.add(self.acting(), agent)
    }

    /// Adds an agent as the child of `parent`, for a birth that is not in the parent's own turn, pass or edit.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
    /// # let mut flock = Population::<Sheep>::default();
    /// let ewe = flock.spawn(Sheep { energy: 8 })?;
    /// let lamb = flock.spawn_child(ewe, Sheep { energy: 1 })?;
    /// assert_eq!((flock.parent(lamb), flock.parent(ewe)), (Some(ewe), None));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If there has been no such parent, or as for [`spawn`](Self::spawn).
    pub fn spawn_child(&mut self, parent: AgentId, child: A) -> Result<AgentId> {
        if !self.issued.may_have(parent) {
            return Err(parent.missing());
        }
        self.space.admit(&child)?;
        self.add(Some(parent), child)
    }

    /// The parent of a living agent, if it was born to one. The parent may have died since.
    ///
    /// See [`spawn_child`](Self::spawn_child) for an example.
    pub fn parent(&self, id: AgentId) -> Option<AgentId> {
        self.parents.get(self.slot(id)?)
    }

    #[inline]
    fn add(&mut self, parent: Option<AgentId>, agent: A) -> Result<AgentId> {
        self.reserve(1)?;
        self.prepare();
        let id = self.issued.fresh();
        self.insert(id, parent, agent).map(|()| id)
    }

    /// Adds an agent under an id of your choosing, such as one from a file.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
    /// # let mut flock = Population::<Sheep>::default();
    /// flock.spawn_with_id(AgentId::new(1042), Sheep { energy: 3 })?;
    /// assert!(flock.contains(AgentId::new(1042)));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the id has been used, even by an agent that has died, or as for [`spawn`](Self::spawn).
    pub fn spawn_with_id(&mut self, id: AgentId, agent: A) -> Result {
        self.reserve(1)?;
        self.space.admit(&agent)?;
        self.issued.claim(id)?;
        self.prepare();
        self.insert(id, self.acting(), agent)
    }

    /// Adds `count` agents, each made by `make`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
    /// # let mut flock = Population::<Sheep>::default();
    /// flock.spawn_batch(100, || Sheep { energy: 3 })?;
    /// assert_eq!(flock.len(), 100);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// At once if there is no room for that many, or as for [`spawn`](Self::spawn).
    pub fn spawn_batch(&mut self, count: usize, make: impl FnMut() -> A) -> Result {
        self.reserve(count)?;
        self.spawn_all(std::iter::repeat_with(make).take(count))
    }

    /// Adds each of `agents`, in order.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
    /// # let mut flock = Population::<Sheep>::default();
    /// flock.spawn_all([2, 4, 9].map(|energy| Sheep { energy }))?;
    /// assert_eq!(flock.count(|sheep| sheep.energy > 3), 2);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`spawn`](Self::spawn).
    pub fn spawn_all(&mut self, agents: impl IntoIterator<Item = A>) -> Result {
        agents.into_iter().try_for_each(|agent| self.spawn(agent).map(drop))
    }

    #[inline]
    pub(super) fn reserve(&mut self, more: usize) -> Result {
        if more > self.ids.capacity().min(MOST_AGENTS) - self.len() { self.grow(more) } else { Ok(()) }
    }

    fn grow(&mut self, more: usize) -> Result {
        if more > MOST_AGENTS - self.len() {
            return Err(Error::usage(format!(
                "a population holds at most {MOST_AGENTS} agents, so it cannot take {more} more"
            )));
        }
        // The estimate includes the copies and indexes that a pass will need.
        crate::base::memory::check(
            more as u128 * (2 * size_of::<A>() as u128 + 32),
            format_args!("{more} more of `{}`", A::NAME),
        )?;
        let reserved = self.ids.try_reserve(more).and_then(|()| A::Fields::try_reserve(&mut self.lanes, more));
        reserved.map_err(|_| Error::new(format!("there is not enough memory for {more} more of `{}`", A::NAME)))
    }

    /// Builds the spatial index, if needed, before a change to one agent.
    #[inline]
    pub(super) fn prepare(&mut self) {
        if self.upkeep != IndexUpkeep::Suspended {
            self.space.prepare(&self.index, self.slices());
        }
    }

    #[inline]
    pub(super) fn insert(&mut self, id: AgentId, parent: Option<AgentId>, agent: A) -> Result {
        let slot = self.len();
        agent.into_fields().push(&mut self.lanes);
        self.ids.push(id);
        let mut lanes = A::Fields::slices_mut(&mut self.lanes);
        let confined = self.space.confine(A::Fields::part_mut(&mut lanes, slot..slot + 1), &[id]);
        let outcome = confined.and_then(|()| self.space.added(&mut self.index, A::Fields::shared(&lanes), &self.ids));
        drop(lanes);
        if outcome.is_err() {
            self.ids.pop();
            A::Fields::swap_remove(&mut self.lanes, slot);
            return outcome;
        }
        parent.into_iter().for_each(|parent| self.parents.extend(slot, [parent]));
        match self.slots.get_mut() {
            Some(slots) if slots.needs_rebuild(slot) => self.slots = OnceLock::new(),
            Some(slots) => slots.set(id, slot),
            None => {}
        }
        (self.in_id_order, self.sorted_for) = (OnceLock::new(), None);
        Ok(())
    }

    /// Calls `change` on the lanes to edit one agent, and then brings that agent inside the space and updates the
    /// index.
    #[inline(always)]
    pub(super) fn change<R>(&mut self, slot: usize, change: impl FnOnce(&mut SlicesMut<'_, A>) -> R) -> Result<R> {
        self.prepare();
        let mut lanes = A::Fields::slices_mut(&mut self.lanes);
        let from = S::place(A::Fields::shared(&lanes), slot);
        let result = change(&mut lanes);
        self.space.moved(&mut self.index, lanes, &self.ids, slot, from).map(|()| result)
    }

    /// Removes an agent and returns it, if it is there.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
    /// # let mut flock = Population::<Sheep>::default();
    /// let id = flock.spawn(Sheep { energy: 3 })?;
    /// assert_eq!(flock.remove(id).unwrap().energy, 3);
    /// assert!(flock.is_empty() && !flock.contains(id));
    /// # Ok::<(), Error>(())
    /// ```
    #[inline]
    pub fn remove(&mut self, id: AgentId) -> Option<A> {
        self.prepare();
        self.slot(id).map(|slot| self.remove_slot(slot))
    }

    /// Removes every agent for which `keep` is false. An agent that is having its turn is judged as it was before the
    /// turn.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
    /// # let mut flock = Population::<Sheep>::default();
    /// flock.spawn_all([0, 4, 9].map(|energy| Sheep { energy }))?;
    /// flock.retain(|sheep| sheep.energy > 0);
    /// assert_eq!(flock.len(), 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn retain(&mut self, keep: impl Fn(A::Ref<'_>) -> bool) {
        self.prepare();
        let mut end = self.len();
        loop {
            let Some(slot) = self.items(0..end).rposition(|agent| !keep(agent)) else { return };
            self.remove_slot(slot);
            end = slot;
        }
    }

    #[inline]
    pub(super) fn remove_slot(&mut self, slot: usize) -> A {
        self.space.removing(&mut self.index, A::Fields::slices(&self.lanes), &self.ids, slot);
        let last = self.ids.len() - 1;
        self.loan.follow(slot, last, self.ids[slot]);
        self.parents.fill(slot, last);
        self.parents.truncate(last);
        let id = self.ids.swap_remove(slot);
        if let Some(slots) = self.slots.get_mut() {
            slots.remove(id);
            if let Some(&moved) = self.ids.get(slot) {
                slots.set(moved, slot);
            }
        }
        (self.in_id_order, self.sorted_for) = (OnceLock::new(), None);
        A::from_fields(A::Fields::swap_remove(&mut self.lanes, slot))
    }

    /// Whether the agent is alive.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
    /// # let mut flock = Population::<Sheep>::default();
    /// let id = flock.spawn(Sheep { energy: 3 })?;
    /// assert!(flock.contains(id) && !flock.contains(AgentId::new(7)));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn contains(&self, id: AgentId) -> bool {
        self.slot(id).is_some()
    }

    /// Whether the id may be that of an agent, alive or dead.
    pub(crate) fn may_have_had(&self, id: AgentId) -> bool {
        self.issued.may_have(id)
    }

    /// The agent `id`, if it is alive.
    ///
    /// See [`edit`](Self::edit) for an example.
    #[inline]
    pub fn get(&self, id: AgentId) -> Option<A::Ref<'_>> {
        self.slot(id).map(|slot| self.read(slot))
    }

    /// A uniformly random agent, if there are any.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut flock = Population::<Sheep>::default();
    /// if let Some(prey) = flock.random(ctx.rng()).map(|sheep| sheep.id) {
    ///     flock.remove(prey);
    /// }
    /// # Ok(()) }
    /// ```
    #[inline]
    pub fn random(&self, rng: &mut impl Random) -> Option<A::Ref<'_>> {
        (!self.is_empty()).then(|| self.read(rng.below(self.len() as u32) as usize))
    }

    /// Changes one agent. Queries see the change at once.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
    /// # let mut flock = Population::<Sheep>::default();
    /// let id = flock.spawn(Sheep { energy: 3 })?;
    /// flock.edit(id, |sheep| sheep.energy += 2)?;
    /// assert_eq!(flock.get(id).unwrap().energy, 5);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If there is no such agent, it is having its turn, or its new position is not finite or is taken.
    #[inline]
    pub fn edit<R>(&mut self, id: AgentId, change: impl FnOnce(&mut A::Mut<'_>) -> R) -> Result<R> {
        let (slot, mut fate) = (self.find(id)?, Fate::default());
        self.check_not_lent(slot)?;
        let result = self.change(slot, |lanes| A::edit(lanes, slot, id, &mut fate, change))?;
        if fate.is_pending() {
            let mut turnover = Turnover::default();
            turnover.record(slot, id, &mut fate);
            self.carry_out(turnover)?;
        }
        Ok(result)
    }

    /// Changes every agent in turn, in id order and on this thread, so `change` can change other things too.
    ///
    /// An agent's `die()` and `spawn(child)` take effect after all agents have been changed.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
    /// # let mut flock = Population::<Sheep>::default();
    /// flock.spawn_batch(3, || Sheep { energy: 0 })?;
    /// let mut hay = 2;
    /// flock.edit_each(|sheep| if hay > 0 { hay -= 1; sheep.energy += 1 } else { sheep.die() })?;
    /// assert_eq!((flock.len(), hay), (2, 0));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If an agent's new position is not finite or is taken.
    pub fn edit_each(&mut self, mut change: impl FnMut(&mut A::Mut<'_>)) -> Result {
        self.check_idle("`edit_each`")?;
        let (mut turnover, mut fate) = (Turnover::default(), Fate::default());
        for slot in self.slots_in_id_order().collect::<Vec<_>>() {
            let id = self.ids[slot];
            self.change(slot, |lanes| A::edit(lanes, slot, id, &mut fate, &mut change))?;
            turnover.record(slot, id, &mut fate);
        }
        self.carry_out(turnover)
    }

    fn carry_out(&mut self, Turnover { dead, born }: Turnover<A>) -> Result {
        descending(dead).into_iter().for_each(|slot| drop(self.remove_slot(slot)));
        born.into_iter().try_for_each(|(parent, child)| self.add(Some(parent), child).map(drop))
    }

    #[inline]
    pub(super) fn read(&self, slot: usize) -> A::Ref<'_> {
        A::read(self.slices(), slot, self.ids[slot])
    }

    #[inline]
    pub(super) fn slices(&self) -> Slices<'_, A> {
        A::Fields::slices(&self.lanes)
    }

    #[inline]
    pub(super) fn slot(&self, id: AgentId) -> Option<usize> {
        let directory = self.directory();
        directory.run().slot(id).or_else(|| directory.get(id))
    }

    #[inline]
    pub(super) fn directory(&self) -> &Directory {
        self.slots.get_or_init(|| Directory::new(&self.ids, self.issued.next))
    }

    #[inline]
    pub(super) fn find(&self, id: AgentId) -> Result<usize> {
        self.slot(id).ok_or_else(|| id.missing())
    }

    pub(super) fn forget_slots(&mut self) {
        self.slots = OnceLock::new();
        self.in_id_order = OnceLock::new();
    }
}

fn descending(mut slots: Vec<usize>) -> Vec<usize> {
    slots.sort_unstable();
    slots.reverse();
    slots
}

impl<A: Agent, S: AnySpace> Default for Population<A, S> {
    fn default() -> Self {
        Self {
            space: S::default(),
            index: Default::default(),
            lanes: Default::default(),
            ids: Resident::default(),
            parents: Parents::default(),
            before: Default::default(),
            sorted_for: None,
            spare_ids: Vec::new(),
            issued: IdAllocator::default(),
            loan: Loan::None,
            self_queries: SelfQueries::default(),
            upkeep: IndexUpkeep::Unasked,
            slots: OnceLock::new(),
            in_id_order: OnceLock::new(),
        }
    }
}

impl<A: Agent, S: AnySpace> Clone for Population<A, S> {
    fn clone(&self) -> Self {
        Self {
            lanes: A::Fields::duplicate(&self.lanes).into(),
            ids: self.ids.clone(),
            parents: self.parents.clone(),
            issued: self.issued.clone(),
            space: self.space.clone(),
            index: self.index.clone(),
            upkeep: if self.upkeep == IndexUpkeep::Suspended { IndexUpkeep::Unasked } else { self.upkeep },
            ..Self::default()
        }
    }
}

impl<A: Agent, S: AnySpace> fmt::Debug for Population<A, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Population").field("agent", &A::NAME).field("len", &self.ids.len()).finish_non_exhaustive()
    }
}
