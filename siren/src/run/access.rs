//! Reading and writing variables that were named at run time.

use super::check::{Endpoint, Member, Place};
use super::typed::{at, nan};
use super::{Clock, ConnectedVariable};
use crate::base::error::{Error, Result};
use crate::component::Erased;
use crate::data::value::lens::{Each, Lens, Then};
use crate::data::value::{Column, Form, Selection, Type, Value, Variable};

/// A variable's name, resolved to its component and its place in that component.
#[derive(Clone, Debug)]
pub(crate) struct Located {
    pub(crate) name: ConnectedVariable,
    pub(crate) component: usize,
    pub(crate) place: Place,
    pub(crate) declaration: &'static Variable,
    pub(super) is_bare: bool,
}

impl ConnectedVariable {
    pub(super) fn endpoint(&self, members: &[Member<'_>], component: Option<usize>) -> Endpoint<'_> {
        Endpoint::new(members, component, &self.component, self.instances(), &self.variable, self.indices())
    }

    /// The selection that applies to the variable itself, and the one that applies to its items.
    pub(crate) fn selections(&self) -> (Option<&Selection>, Option<&Selection>) {
        self.endpoint(&[], None).selections()
    }

    /// The part of `whole` that this name selects, leaving out agents and items that do not exist.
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
    /// Resolves an endpoint, which must have passed its checks.
    pub(super) fn new(end: &Endpoint<'_>) -> Self {
        let (instances, indices) = (end.instances.cloned(), end.indices.cloned());
        let name = ConnectedVariable { instances, indices, ..ConnectedVariable::new(end.name, end.path) };
        let ((component, place), declaration) =
            end.component.zip(end.place).zip(end.declaration()).expect("it was checked");
        Self { name, component, place, declaration, is_bare: false }
    }

    /// The type of what the name selects.
    pub(crate) fn ty(&self) -> Type {
        let select = |ty: &'static Type, selection| match (selection, ty.item()) {
            (Some(&Selection::One(_)), Some(item)) => *item,
            (Some(_), Some(item)) => Type::List(item),
            _ => *ty,
        };
        match (self.of_each(), self.name.selections()) {
            (Some(each), (Some(Selection::One(_)), second)) => select(each, second),
            (Some(each), _) => Type::ById(each),
            (None, (first, None)) => select(&self.declaration.ty, first),
            (None, (first, second)) => self.declaration.ty.item().map_or(self.declaration.ty, |item| match first {
                Some(Selection::One(_)) => select(item, second),
                _ => Type::List(item),
            }),
        }
    }

    /// The declared type of each agent's or instance's value, if the variable has one for each.
    fn of_each(&self) -> Option<&'static Type> {
        match (self.place, self.declaration.ty) {
            (Place::Lane(..), _) => Some(&self.declaration.ty),
            (_, Type::ById(each)) => Some(each),
            _ => None,
        }
    }

    /// The type of each value, if the name selects one for each of some agents or instances.
    pub(crate) fn each(&self) -> Option<Type> {
        let Type::ById(each) = self.ty() else { return None };
        Some(match (self.name.selections().1, each.item()) {
            (Some(Selection::One(_)), Some(item)) => *item,
            (Some(_), Some(item)) => Type::List(item),
            _ => *each,
        })
    }

    /// Whether the variable is one number or flag, which may be missing.
    pub(crate) fn is_number(&self) -> bool {
        self.ty().is_scalar() && self.columns()[0].form != Form::Text
    }

    pub(crate) fn columns(&self) -> Vec<Column> {
        Column::all(&self.heading(), self.ty())
    }

    /// The variable's name in a table.
    pub(crate) fn heading(&self) -> String {
        if self.is_bare { self.name.variable().to_owned() } else { self.name.to_string() }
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

    /// Like [`get`](Self::get), but leaves out agents and items that do not exist, and so cannot fail.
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
