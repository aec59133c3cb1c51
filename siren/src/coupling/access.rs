//! Reading and writing variables that were named at run time.

use super::check::{Endpoint, Member, Place};
use super::typed::{at, nan};
use super::{Clock, ConnectedVariable};
use crate::component::Erased;
use crate::error::{Error, Result};
use crate::value::lens::{Each, Lens, Then};
use crate::value::{Selection, Value, Variable};

/// A name that has been found in a problem.
#[derive(Clone, Debug)]
pub(crate) struct Located {
    pub(crate) name: ConnectedVariable,
    pub(crate) component: usize,
    pub(crate) place: Place,
    pub(crate) declaration: &'static Variable,
}

impl ConnectedVariable {
    pub(super) fn endpoint(&self, members: &[Member<'_>], component: Option<usize>) -> Endpoint<'_> {
        Endpoint::new(members, component, &self.component, self.instances(), &self.variable, self.indices())
    }

    /// The selection that applies to the variable itself, and the one that applies to its items.
    pub(super) fn selections(&self) -> (Option<&Selection>, Option<&Selection>) {
        self.endpoint(&[], None).selections()
    }

    /// As much of the named part of `whole` as exists.
    pub(super) fn existing_in(&self, whole: Value) -> Value {
        match self.selections() {
            (None, _) => whole,
            (Some(first), None) => whole.existing(first),
            (Some(first), Some(second)) => match whole.existing(first) {
                Value::ById(each) => Value::ById(Box::new(each.map(|value| value.existing(second)))),
                one => one.existing(second),
            },
        }
    }

    fn lens(&self) -> Option<Box<dyn Lens<Value, Part = Value> + '_>> {
        Some(match self.selections() {
            (None, _) => return None,
            (Some(first), None) => Box::new(first),
            (Some(first @ Selection::One(_)), Some(second)) => Box::new(Then(first, second)),
            (Some(first), Some(second)) => Box::new(Then(first, Each(second))),
        })
    }
}

impl Located {
    /// `end` has passed its checks.
    pub(super) fn new(end: &Endpoint<'_>) -> Self {
        let (instances, indices) = (end.instances.cloned(), end.indices.cloned());
        let name = ConnectedVariable { instances, indices, ..ConnectedVariable::new(end.name, end.path) };
        let ((component, place), declaration) =
            end.component.zip(end.place).zip(end.declaration()).expect("it was checked");
        Self { name, component, place, declaration }
    }

    fn load(&self, part: &dyn Erased, time: f64) -> Value {
        match self.place {
            Place::Time => Value::Float(time),
            Place::Variable(index) => part.get(index),
            Place::Lane(index, lane) => part
                .agent_set(index)
                .map_or(Value::Missing, |agents| Value::ById(Box::new(agents.values(lane, self.name.selections().0)))),
        }
    }

    /// Reads the variable of `part`, whose own time is `time`.
    pub(super) fn get(&self, part: &dyn Erased, time: f64) -> Result<Value> {
        let whole = self.load(part, time);
        match self.name.lens() {
            Some(lens) => lens.get(&whole).map_err(|error| at(error, "reading", &self.name)),
            None => Ok(whole),
        }
    }

    /// Like [`get`](Self::get), but leaves out what does not exist.
    pub(super) fn observe(&self, part: &dyn Erased, time: f64) -> Value {
        self.name.existing_in(self.load(part, time))
    }

    pub(super) fn set(&self, part: &mut dyn Erased, clock: &mut Clock, value: Value) -> Result {
        self.store(part, clock, value).map_err(|error| at(error, "writing", &self.name))
    }

    pub(super) fn store(&self, part: &mut dyn Erased, clock: &mut Clock, value: Value) -> Result {
        if value.any_float(f64::is_nan) {
            return Err(nan());
        }
        let whole = match (self.name.lens(), value) {
            (Some(lens), value) => {
                let mut whole = self.load(part, clock.local);
                let value = value.shaped_like(|| lens.get(&whole))?;
                lens.put(&mut whole, value)?;
                whole
            }
            (None, value) if self.declaration.of_instances.is_some() => value,
            (None, value) => value.shaped_like(|| Ok(self.load(part, clock.local)))?,
        };
        match (self.place, whole) {
            (Place::Time, time) => clock.set_time(time.to()?),
            (Place::Variable(index), value) => part.set(index, &value),
            (Place::Lane(index, lane), Value::ById(values)) => {
                part.agent_set_mut(index).map_or(Ok(()), |agents| agents.set_values(lane, *values))
            }
            (Place::Lane(..), value) => {
                Err(Error::usage(format!("a lane takes a value for each agent, not `{value}`")))
            }
        }
    }
}
