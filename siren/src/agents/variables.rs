//! A population's lanes as variables. However they are stored, they are seen in id order.
#![allow(missing_docs, reason = "public only for the macros")]

use super::{Agent, Lane, Population, Space};
use crate::error::Result;
use crate::report::{Color, Scene};
use crate::value::{AgentId, ById, Digest, Digestible, Selection, Value, Variable};

/// A population whose type is not known.
pub trait AgentSet {
    /// Those of the selected agents that exist, with their values.
    fn values(&self, lane: usize, selection: Option<&Selection>) -> ById<Value>;
    fn set_values(&mut self, lane: usize, values: ById<Value>) -> Result;
    /// Frames the scene, and with a colour draws every agent.
    fn draw(&self, scene: &mut Scene, color: Option<Color>);
}

/// The type of an `#[agents]` field.
#[diagnostic::on_unimplemented(message = "an `#[agents]` field must be a `Population`, not `{Self}`")]
pub trait Agents {
    type Agent: Agent;
    const LANES: &'static [Variable] = Self::Agent::LANES;

    fn as_set(&self) -> &dyn AgentSet;
    fn as_set_mut(&mut self) -> &mut dyn AgentSet;
    fn id_list(&self) -> Vec<AgentId>;
    /// Those of the selected agents that exist, with their values.
    fn lane<const N: usize>(&self, selection: Option<&Selection>) -> ById<<Self::Agent as Lane<N>>::Item>
    where
        Self::Agent: Lane<N>;
    fn set_lane<const N: usize>(&mut self, values: ById<<Self::Agent as Lane<N>>::Item>) -> Result
    where
        Self::Agent: Lane<N>;
}

impl<A: Agent, S: Space<A>> Population<A, S> {
    fn collect<T>(&self, selection: Option<&Selection>, value: impl Fn(usize) -> T) -> ById<T> {
        let entry = |slot: usize| (self.ids[slot], value(slot));
        match selection {
            // A few ids are looked up, and a range that may be huge is not.
            Some(selection) if selection.indices().is_some_and(|mut ids| ids.nth(self.len()).is_none()) => {
                let ids = selection.indices().into_iter().flatten();
                ids.filter_map(|id| self.slot(AgentId::new(id))).map(entry).collect()
            }
            _ => {
                let selected =
                    |&slot: &usize| selection.is_none_or(|selection| selection.contains(self.ids[slot].get()));
                self.slots_in_id_order().filter(selected).map(entry).collect()
            }
        }
    }

    /// Agents with no value keep theirs. If an id is missing, nothing is written.
    fn assign<T>(&mut self, values: ById<T>, mut put: impl FnMut(&mut Self, usize, T) -> Result) -> Result {
        let slots: Vec<_> =
            values.ids().iter().map(|&id| self.slot(id).ok_or_else(|| id.missing())).collect::<Result<_>>()?;
        slots.into_iter().zip(values.into_values()).try_for_each(|(slot, value)| {
            put(self, slot, value)?;
            self.settle(slot)
        })
    }
}

impl<A: Agent, S: Space<A>> AgentSet for Population<A, S> {
    fn values(&self, lane: usize, selection: Option<&Selection>) -> ById<Value> {
        self.collect(selection, |slot| A::value(self.slices(), lane, slot))
    }

    fn set_values(&mut self, lane: usize, values: ById<Value>) -> Result {
        self.assign(values, |this, slot, value| A::set_value(this.slices_mut(), lane, slot, &value))
    }

    fn draw(&self, scene: &mut Scene, color: Option<Color>) {
        self.space.draw(self.slices(), scene, color);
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

    fn lane<const N: usize>(&self, selection: Option<&Selection>) -> ById<<A as Lane<N>>::Item>
    where
        A: Lane<N>,
    {
        self.collect(selection, |slot| A::lane(self.slices())[slot].clone())
    }

    fn set_lane<const N: usize>(&mut self, values: ById<<A as Lane<N>>::Item>) -> Result
    where
        A: Lane<N>,
    {
        self.assign(values, |this, slot, value| {
            A::lane_mut(this.slices_mut())[slot] = value;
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
            (0..A::LANES.len()).for_each(|lane| digest.value(&A::value(self.slices(), lane, slot)));
        }
    }
}
