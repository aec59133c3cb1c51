//! A population's storage, membership and reductions.

use std::fmt;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::fields::{Fields, Lanes};
use super::ids::Issued;
use super::placement::AnySpace;
use super::{Agent, NoSpace, Slices, SlicesMut, Space};
use crate::compute::{Summable, reduce};
use crate::error::{Error, Result};
use crate::value::AgentId;

/// Slots are 32 bits wide.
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
    pub(super) lanes: Lanes<A>,
    pub(super) ids: Vec<AgentId>,
    /// In a pass with neighbours, everyone as they were before it.
    pub(super) before: Lanes<A>,
    pub(super) spare_ids: Vec<AgentId>,
    pub(super) issued: Issued,
    /// Made on the first look-up, and kept up to date until the lanes are next sorted.
    slots: OnceLock<FxHashMap<AgentId, u32>>,
    /// The slots in id order, made on demand.
    in_id_order: OnceLock<Vec<u32>>,
}

impl<A: Agent, S: Space<A>> Population<A, S> {
    /// An empty population in `space`.
    pub fn new(space: S) -> Self {
        Self { space, ..Self::default() }
    }

    /// The space that the agents live in.
    pub fn space(&self) -> &S {
        &self.space
    }

    /// How many agents there are.
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// Whether there are no agents.
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// Adds an agent, with an id above all that this population has had. The first is 0.
    ///
    /// # Errors
    /// If its position is not finite, or there is no room.
    pub fn spawn(&mut self, agent: A) -> Result<AgentId> {
        self.reserve(1)?;
        let id = self.issued.fresh();
        self.insert(id, agent).map(|()| id)
    }

    /// Adds an agent under an id of your choosing, such as one from a file.
    ///
    /// # Errors
    /// If the id has been used, even by an agent that has died, or as for [`spawn`](Self::spawn).
    pub fn spawn_with_id(&mut self, id: AgentId, agent: A) -> Result {
        self.reserve(1)?;
        self.issued.claim(id)?;
        self.insert(id, agent)
    }

    /// Adds `count` agents, each made by `make`.
    ///
    /// # Errors
    /// At once if there is no room for that many, or as for [`spawn`](Self::spawn).
    pub fn spawn_batch(&mut self, count: usize, make: impl FnMut() -> A) -> Result {
        self.reserve(count)?;
        self.spawn_all(std::iter::repeat_with(make).take(count))
    }

    /// Adds each of `agents`, in order.
    ///
    /// # Errors
    /// As for [`spawn`](Self::spawn).
    pub fn spawn_all(&mut self, agents: impl IntoIterator<Item = A>) -> Result {
        agents.into_iter().try_for_each(|agent| self.spawn(agent).map(drop))
    }

    fn reserve(&mut self, more: usize) -> Result {
        if more > MOST_AGENTS - self.len() {
            return Err(Error::usage(format!(
                "a population holds at most {MOST_AGENTS} agents, so it cannot take {more} more"
            )));
        }
        // Each lane may be granted where all together are not, so ask once for what a pass will need.
        let whole =
            Vec::<u8>::new().try_reserve_exact(if more > 1 { more.saturating_mul(2 * size_of::<A>() + 32) } else { 0 });
        let reserved = whole
            .and_then(|()| self.ids.try_reserve(more))
            .and_then(|()| A::Fields::try_reserve(&mut self.lanes, more));
        reserved.map_err(|_| Error::new(format!("there is not enough memory for {more} more of `{}`", A::NAME)))
    }

    fn insert(&mut self, id: AgentId, agent: A) -> Result {
        let slot = self.len();
        agent.into_fields().push(&mut self.lanes);
        self.ids.push(id);
        if let Some(slots) = self.slots.get_mut() {
            slots.insert(id, slot as u32);
        }
        self.in_id_order = OnceLock::new();
        self.settle(slot).inspect_err(|_| drop(self.remove_slot(slot)))
    }

    /// Brings the agent in `slot` inside the space, and tells the index.
    pub(super) fn settle(&mut self, slot: usize) -> Result {
        let mut lanes = A::Fields::slices_mut(&mut self.lanes);
        let outcome = self.space.confine(A::Fields::part_mut(&mut lanes, slot..slot + 1), &self.ids[slot..=slot]);
        S::placed(&mut self.index, A::Fields::shared(&lanes), slot);
        outcome
    }

    /// Removes an agent and returns it, if it is there.
    pub fn remove(&mut self, id: AgentId) -> Option<A> {
        self.slot(id).map(|slot| self.remove_slot(slot))
    }

    /// Removes every agent for which `keep` is false. They are asked in id order.
    pub fn retain(&mut self, mut keep: impl FnMut(A::Ref<'_>) -> bool) {
        let mut gone: Vec<_> = self.slots_in_id_order().filter(|&slot| !keep(self.read(slot))).collect();
        gone.sort_unstable();
        gone.into_iter().rev().for_each(|slot| drop(self.remove_slot(slot)));
    }

    fn remove_slot(&mut self, slot: usize) -> A {
        let id = self.ids.swap_remove(slot);
        if let Some(slots) = self.slots.get_mut() {
            slots.remove(&id);
            slots.extend(self.ids.get(slot).map(|&moved| (moved, slot as u32)));
        }
        self.in_id_order = OnceLock::new();
        S::removed(&mut self.index, slot);
        A::from_fields(A::Fields::swap_remove(&mut self.lanes, slot))
    }

    /// Whether the agent is alive.
    pub fn contains(&self, id: AgentId) -> bool {
        self.slot(id).is_some()
    }

    /// One agent, if it is alive.
    pub fn get(&self, id: AgentId) -> Option<A::Ref<'_>> {
        self.slot(id).map(|slot| self.read(slot))
    }

    /// Changes one agent. Queries see the change at once.
    ///
    /// # Errors
    /// If there is no such agent, or its new position is not finite.
    pub fn edit<R>(&mut self, id: AgentId, change: impl FnOnce(&mut A::Mut<'_>) -> R) -> Result<R> {
        let slot = self.slot(id).ok_or_else(|| id.missing())?;
        let result = A::edit(&mut self.slices_mut(), slot, id, change);
        self.settle(slot).map(|()| result)
    }

    /// Changes every agent in turn, in id order and on this thread, so `change` can change other things too.
    ///
    /// # Errors
    /// If an agent's new position is not finite.
    pub fn edit_each(&mut self, mut change: impl FnMut(&mut A::Mut<'_>)) -> Result {
        self.slots_in_id_order().collect::<Vec<_>>().into_iter().try_for_each(|slot| {
            let id = self.ids[slot];
            A::edit(&mut self.slices_mut(), slot, id, &mut change);
            self.settle(slot)
        })
    }

    /// Every agent, in id order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = A::Ref<'_>> {
        self.slots_in_id_order().map(|slot| self.read(slot))
    }

    /// Every id, in order.
    pub fn ids(&self) -> Vec<AgentId> {
        self.slots_in_id_order().map(|slot| self.ids[slot]).collect()
    }

    /// The sum of `value` over all agents, in parallel, and the same on any number of threads.
    pub fn sum<T: Summable>(&self, value: impl Fn(A::Ref<'_>) -> T + Sync) -> T::Sum {
        self.fold(T::Sum::default(), |agent| value(agent).widen(), |a, b| a + b)
    }

    /// The mean of `value` over all agents, or NaN if there are none.
    pub fn mean<T: Summable>(&self, value: impl Fn(A::Ref<'_>) -> T + Sync) -> T::Mean {
        T::mean(self.sum(value), self.len())
    }

    /// How many agents pass `test`.
    pub fn count(&self, test: impl Fn(A::Ref<'_>) -> bool + Sync) -> usize {
        self.sum(test) as usize
    }

    /// The smallest `value` of any agent, leaving out NaNs.
    pub fn min<T: PartialOrd + Copy + Send + Sync>(&self, value: impl Fn(A::Ref<'_>) -> T + Sync) -> Option<T> {
        self.best(value, |a, b| a < b)
    }

    /// The largest `value` of any agent, leaving out NaNs.
    pub fn max<T: PartialOrd + Copy + Send + Sync>(&self, value: impl Fn(A::Ref<'_>) -> T + Sync) -> Option<T> {
        self.best(value, |a, b| a > b)
    }

    fn best<T: PartialOrd + Copy + Send + Sync>(
        &self,
        value: impl Fn(A::Ref<'_>) -> T + Sync,
        beats: impl Fn(T, T) -> bool + Sync,
    ) -> Option<T> {
        let ordered = |agent: A::Ref<'_>| Some(value(agent)).filter(|x| x.partial_cmp(x).is_some());
        self.fold(None, ordered, |a, b| if a.zip(b).is_some_and(|(a, b)| beats(b, a)) { b } else { a.or(b) })
    }

    /// Merges `value` over all agents, starting each chunk from `zero`.
    ///
    /// Chunks have a fixed size and are merged in order, so the result does not depend on the
    /// threads even if `merge` rounds.
    pub fn fold<T: Clone + Send + Sync>(
        &self,
        zero: T,
        value: impl Fn(A::Ref<'_>) -> T + Sync,
        merge: impl Fn(T, T) -> T + Sync,
    ) -> T {
        reduce(self.len(), |slots| slots.map(|slot| value(self.read(slot))).fold(zero.clone(), &merge), &merge)
    }

    #[inline]
    pub(super) fn read(&self, slot: usize) -> A::Ref<'_> {
        A::read(self.slices(), slot, self.ids[slot])
    }

    pub(super) fn slices(&self) -> Slices<'_, A> {
        A::Fields::slices(&self.lanes)
    }

    pub(super) fn slices_mut(&mut self) -> SlicesMut<'_, A> {
        A::Fields::slices_mut(&mut self.lanes)
    }

    pub(super) fn slot(&self, id: AgentId) -> Option<usize> {
        let slots = self.slots.get_or_init(|| self.ids.iter().copied().zip(0..).collect());
        slots.get(&id).map(|&slot| slot as usize)
    }

    pub(super) fn slots_in_id_order(&self) -> impl ExactSizeIterator<Item = usize> {
        let order = self.in_id_order.get_or_init(|| {
            let mut order: Vec<u32> = (0..self.len() as u32).collect();
            order.sort_unstable_by_key(|&slot| self.ids[slot as usize]);
            order
        });
        order.iter().map(|&slot| slot as usize)
    }

    /// The agents have changed slots.
    pub(super) fn forget_slots(&mut self) {
        self.slots = OnceLock::new();
        self.in_id_order = OnceLock::new();
    }
}

impl<A: Agent, S: AnySpace> Default for Population<A, S> {
    fn default() -> Self {
        Self {
            space: S::default(),
            index: Default::default(),
            lanes: Default::default(),
            ids: Vec::new(),
            before: Default::default(),
            spare_ids: Vec::new(),
            issued: Issued::default(),
            slots: OnceLock::new(),
            in_id_order: OnceLock::new(),
        }
    }
}

impl<A: Agent, S: AnySpace> Clone for Population<A, S> {
    fn clone(&self) -> Self {
        Self {
            lanes: self.lanes.clone(),
            ids: self.ids.clone(),
            issued: self.issued.clone(),
            space: self.space.clone(),
            ..Self::default()
        }
    }
}

impl<A: Agent, S: AnySpace> fmt::Debug for Population<A, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Population").field("agent", &A::NAME).field("len", &self.ids.len()).finish_non_exhaustive()
    }
}
