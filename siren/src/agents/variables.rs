//! A population's lanes as variables. However they are stored, they are seen in id order.
#![allow(missing_docs, reason = "public only for the macros")]

use glam::DVec3;

use super::fields::Fields;
use super::{Agent, Lane, Population, SlicesMut, Space};
use crate::base::error::Result;
use crate::data::scene::{Color, Place, Scene};
use crate::data::value::{AgentId, ById, Digest, Digestible, Selection, Value, Variable};
use crate::geometry::grid::Lattice;

/// A population or cell grid whose type is not known.
pub trait AgentSet {
    /// A lane's values for the selected agents that exist.
    fn values(&self, lane: usize, selection: Option<&Selection>) -> ById<Value>;
    fn set_values(&mut self, lane: usize, values: ById<Value>) -> Result;
    /// Sets the scene's size if it has none, and draws every agent if a colour is given.
    fn draw(&self, scene: &mut Scene, color: Option<Color>);
    /// The grid that the agents are on, if they are on one in two dimensions.
    fn lattice(&self) -> Option<Lattice>;
    /// Where an agent is in the scene.
    fn spot(&self, id: AgentId) -> Option<DVec3>;
    /// The agent nearest to a place in the scene, if any is within `reach`, and its distance. A grid's cell counts as
    /// exactly `reach` away.
    fn nearest(&self, place: Place, reach: f64) -> Option<(f64, AgentId)>;
    /// How many agents there are, and a lane's values for an evenly spread sample of them.
    fn sample(&self, lane: usize) -> (u64, Vec<Value>);
    /// Gives `visit` each agent's value in turn.
    #[cfg(feature = "python")]
    fn visit(&self, lane: usize, visit: &mut dyn FnMut(Value));
    #[cfg(feature = "python")]
    fn storage(&self, lane: usize) -> Storage<'_>;
}

/// How a lane is held.
#[cfg(feature = "python")]
pub enum Storage<'a> {
    /// A `Vec` of the lane's type, and its slots in id order. That list is empty if it is their own order.
    Population(&'a dyn std::any::Any, &'a [u32]),
    Cells(crate::geometry::grid::Lattice),
}

/// Sample indices below `len`: all of them for a short list, or one from each of 20,000 equal parts of a long list.
pub(crate) fn spread(len: u64) -> std::vec::IntoIter<u64> {
    let count = len.min(20_000);
    let start = move |k: u64| (u128::from(k) * u128::from(len) / u128::from(count)) as u64;
    let pick = |k: u64| start(k) + (k.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 24) % (start(k + 1) - start(k));
    Vec::from_iter((0..count).map(pick)).into_iter()
}

/// The type of an `#[agents]` field.
#[diagnostic::on_unimplemented(message = "an `#[agents]` field must be a `Population` or a `CellGrid`, not `{Self}`")]
pub trait Agents {
    type Agent: Agent;
    const LANES: &'static [Variable] = Self::Agent::LANES;

    fn as_set(&self) -> &dyn AgentSet;
    fn as_set_mut(&mut self) -> &mut dyn AgentSet;
    fn id_list(&self) -> Vec<AgentId>;
    fn parents(&self) -> ById<Option<AgentId>> {
        self.id_list().into_iter().map(|id| (id, None)).collect()
    }
    /// The values of lane `N` for the selected agents that exist.
    fn lane<const N: usize>(&self, selection: Option<&Selection>) -> ById<<Self::Agent as Lane<N>>::Item>
    where
        Self::Agent: Lane<N>;
    fn set_lane<const N: usize>(&mut self, values: ById<<Self::Agent as Lane<N>>::Item>) -> Result
    where
        Self::Agent: Lane<N>;
}

/// The selected agents that exist, among `len` agents, each with its place in storage. `all` lists every agent in id
/// order, and `find` looks one up.
pub(crate) fn selected<'a, P>(
    selection: Option<&Selection>,
    len: usize,
    all: &dyn Fn() -> Box<dyn Iterator<Item = (AgentId, P)> + 'a>,
    find: &dyn Fn(AgentId) -> Option<P>,
) -> ById<P> {
    match selection {
        // A short selection is looked up id by id. A longer one may be a huge range, so the agents are filtered
        // instead.
        Some(selection) if selection.indices().is_some_and(|mut ids| ids.nth(len).is_none()) => {
            let ids = selection.indices().into_iter().flatten().map(AgentId::new);
            ids.filter_map(|id| Some((id, find(id)?))).collect()
        }
        _ => all().filter(|(id, _)| selection.is_none_or(|selection| selection.contains(id.get()))).collect(),
    }
}

impl<A: Agent, S: Space<A>> Population<A, S> {
    /// The slots of the selected agents that exist.
    fn slots_of(&self, selection: Option<&Selection>) -> ById<usize> {
        if selection.is_none() {
            return ById::from_parts(self.ids(), self.slots_in_id_order().collect());
        }
        let all = || Box::new(self.slots_in_id_order().map(|slot| (self.ids[slot], slot))) as _;
        selected(selection, self.len(), &all, &|id| self.slot(id))
    }

    /// Writes a value to each agent in `values`. Other agents keep theirs, and a value for a dead agent is dropped. If
    /// an id has never been used, nothing is written. All agents move at once.
    fn assign<T>(&mut self, values: ById<T>, put: impl Fn(SlicesMut<'_, A>, usize, T) -> Result) -> Result {
        let slots = self.slots_to_write(values.ids())?;
        let mut values = values.into_values().into_iter();
        self.write_slots(&slots, &mut |skipped, lanes| put(lanes, 0, values.nth(skipped).expect("each id has a value")))
    }

    fn slots_to_write(&self, ids: &[AgentId]) -> Result<Vec<Option<usize>>> {
        let mut slots = Vec::with_capacity(ids.len());
        for &id in ids {
            match self.slot(id) {
                None if !self.issued.may_have(id) => return Err(id.missing()),
                slot => slots.push(slot),
            }
        }
        Ok(slots)
    }

    /// Calls `put` with the lanes of each living agent in turn, and with how many dead agents were skipped since the
    /// last call.
    fn write_slots(
        &mut self,
        slots: &[Option<usize>],
        put: &mut dyn FnMut(usize, SlicesMut<'_, A>) -> Result,
    ) -> Result {
        match *slots {
            [] | [None] => return Ok(()),
            [Some(slot)] => return self.change(slot, |lanes| put(0, A::Fields::part_mut(lanes, slot..slot + 1)))?,
            _ => S::invalidate(&mut self.index),
        }
        let mut skipped = 0;
        for &slot in slots {
            let Some(slot) = slot else {
                skipped += 1;
                continue;
            };
            let mut lanes = A::Fields::slices_mut(&mut self.lanes);
            put(std::mem::take(&mut skipped), A::Fields::part_mut(&mut lanes, slot..slot + 1))?;
            self.space.confine(A::Fields::part_mut(&mut lanes, slot..slot + 1), &self.ids[slot..=slot])?;
        }
        self.space.check(&self.index, self.slices(), &self.ids)
    }
}

impl<A: Agent, S: Space<A>> AgentSet for Population<A, S> {
    fn values(&self, lane: usize, selection: Option<&Selection>) -> ById<Value> {
        self.slots_of(selection).map(|slot| A::value(self.slices(), lane, slot))
    }

    fn set_values(&mut self, lane: usize, values: ById<Value>) -> Result {
        self.assign(values, |lanes, slot, value| A::set_value(lanes, lane, slot, &value))
    }

    fn draw(&self, scene: &mut Scene, color: Option<Color>) {
        S::draw(self, scene, color);
    }

    fn lattice(&self) -> Option<Lattice> {
        S::lattice(self)
    }

    fn spot(&self, id: AgentId) -> Option<DVec3> {
        S::spot(self, self.slot(id)?)
    }

    fn nearest(&self, place: Place, reach: f64) -> Option<(f64, AgentId)> {
        let distances = (0..self.len()).filter_map(|slot| Some((place.distance(S::spot(self, slot)?), slot)));
        distances.filter(|it| it.0 <= reach).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(far, slot)| (far, self.ids[slot]))
    }

    fn sample(&self, lane: usize) -> (u64, Vec<Value>) {
        let len = self.len() as u64;
        (len, spread(len).map(|slot| A::value(self.slices(), lane, slot as usize)).collect())
    }

    #[cfg(feature = "python")]
    fn visit(&self, lane: usize, visit: &mut dyn FnMut(Value)) {
        self.slots_in_id_order().for_each(|slot| visit(A::value(self.slices(), lane, slot)));
    }

    #[cfg(feature = "python")]
    fn storage(&self, lane: usize) -> Storage<'_> {
        Storage::Population(A::Fields::lane(&self.lanes, lane), &self.in_id_order().0)
    }
}

impl<A: Agent, S: Space<A>> Agents for Population<A, S> {
    type Agent = A;

    fn as_set(&self) -> &dyn AgentSet {
        self
    }

    fn as_set_mut(&mut self) -> &mut dyn AgentSet {
        self
    }

    fn id_list(&self) -> Vec<AgentId> {
        self.ids()
    }

    fn parents(&self) -> ById<Option<AgentId>> {
        self.slots_of(None).map(|slot| self.parents.get(slot))
    }

    fn lane<const N: usize>(&self, selection: Option<&Selection>) -> ById<<A as Lane<N>>::Item>
    where
        A: Lane<N>,
    {
        self.slots_of(selection).map(|slot| A::lane(self.slices())[slot].clone())
    }

    fn set_lane<const N: usize>(&mut self, values: ById<<A as Lane<N>>::Item>) -> Result
    where
        A: Lane<N>,
    {
        self.assign(values, |lanes, slot, value| {
            A::lane_mut(lanes)[slot] = value;
            Ok(())
        })
    }
}

impl<A: Agent, S: Space<A>> Digestible for Population<A, S> {
    fn digest(&self, digest: &mut Digest) {
        digest.word(self.issued.next);
        digest.word(self.len() as u64);
        for slot in self.slots_in_id_order() {
            digest.word(self.ids[slot].get());
            A::digest(self.slices(), slot, digest);
        }
        self.space.digest(&self.index, &self.ids, digest);
    }
}
