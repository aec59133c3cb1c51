//! What the code from `#[component]` calls.
#![allow(missing_docs, reason = "public only for the macros")]

use std::fmt;
use std::ops::RangeBounds;
use std::sync::{Arc, OnceLock};

use super::{Component, Function, Port};
use crate::agents::context::Context;
use crate::agents::{AgentSet, Agents};
use crate::base::error::{Error, Result};
use crate::data::scene::{Color, Scene};
use crate::data::value::{AgentId, Data, Digest, Role, Value, Variable};

/// The `#[agents]` field that is a component's variable number `N`.
pub trait Holds<const N: usize>: Component {
    type Agents: Agents;

    fn agents(&self) -> &Self::Agents;
    fn agents_mut(&mut self) -> &mut Self::Agents;
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a function component",
    note = "put `#[component(function)]` on it"
)]
pub trait HasOutputs {
    type Outputs: Default;
}

/// A function component's outputs, from their first read until the next write.
#[derive(Clone, Default)]
pub struct Memo<T>(OnceLock<T>);

impl<T: Default> Memo<T> {
    #[inline]
    pub fn get(&self, function: &impl Function<Outputs = T>) -> &T {
        self.0.get_or_init(|| {
            let mut outputs = T::default();
            function.compute(&mut outputs);
            outputs
        })
    }

    #[inline]
    pub fn clear(&mut self) {
        self.0.take();
    }
}

impl<T> fmt::Debug for Memo<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

#[inline]
pub fn check_range<T: Data + PartialOrd + fmt::Debug>(value: &T, range: impl RangeBounds<T>, written: &str) -> Result {
    if range.contains(value) {
        return Ok(());
    }
    Err(Error::usage(format!("{value:?} is outside the range {written}")))
}

/// Checks what a struct literal may have got wrong, in a component that is inside another.
pub(crate) fn check_parameters<C: Component>(component: &mut C) -> Result {
    for (index, variable) in component.variables().iter().enumerate() {
        if matches!(variable.role, Role::Param | Role::LiveParam) {
            let value = component.get(index);
            let valid = if value.any_float(f64::is_nan) {
                Err(Error::usage("it is NaN"))
            } else {
                component.set(index, &value)
            };
            valid.map_err(|error| error.within(format!("the parameter `{}`", variable.name)))?;
        }
    }
    Ok(())
}

#[cold]
pub fn read_only() -> Error {
    Error::usage("it is read-only")
}

pub fn get<C: Port<N>, const N: usize>(component: &C) -> Value {
    value_or_missing(component.read())
}

/// Apart from [`get`], it is compiled once for each type, and not for each variable.
fn value_or_missing<T: Data>(read: Result<T>) -> Value {
    read.map_or(Value::Missing, |value| value.to_value())
}

pub fn set<C: Port<N>, const N: usize>(component: &mut C, value: &Value) -> Result {
    component.write(value.to()?)
}

pub fn digest<C: Component>(component: &C, variable: usize, digest: &mut Digest) {
    digest.value(&component.get(variable));
}

/// Checks the type of an action's method.
pub fn action<C>(method: fn(&mut C, &mut Context) -> Result) -> fn(&mut C, &mut Context) -> Result {
    method
}

// These ask only for `Holds`, so a population that is wrong is reported once, at that impl.

pub const fn lanes<C: Holds<N>, const N: usize>() -> &'static [Variable] {
    C::Agents::LANES
}

pub fn ids<C: Holds<N>, const N: usize>(component: &C) -> Vec<AgentId> {
    component.agents().id_list()
}

pub fn parents<C: Holds<N>, const N: usize>(component: &C) -> crate::data::value::ById<Option<AgentId>> {
    component.agents().parents()
}

pub fn agent_set<C: Holds<N>, const N: usize>(component: &C) -> &dyn AgentSet {
    component.agents().as_set()
}

pub fn agent_set_mut<C: Holds<N>, const N: usize>(component: &mut C) -> &mut dyn AgentSet {
    component.agents_mut().as_set_mut()
}

/// The value of `#model`.
pub fn snapshot<C: Component>(component: &C) -> Value {
    Value::Object(Arc::new(component.clone()))
}

/// Completes a model's picture with its fields and, if it drew nothing itself, its agents.
pub fn view<C: Component>(model: &C, scene: &mut Scene, own: impl FnOnce(&C, &mut Scene)) {
    let before = scene.len();
    own(model, scene);
    let drawn = scene.len() > before;
    for (name, agents) in
        C::VARIABLES.iter().enumerate().filter_map(|(i, variable)| Some((variable.name, model.agent_set(i)?)))
    {
        let (labels, before) = (scene.legend.len(), scene.len());
        let color = Color::nth(labels);
        agents.draw(scene, (!drawn).then_some(color));
        if scene.len() > before && scene.legend.len() == labels {
            scene.legend(name, color);
        }
    }
}

/// Takes the port's type, so that a field of a wrong type is not reported again here.
pub fn digest_stored<C: Port<N>, const N: usize>(field: &C::Type, digest: &mut Digest) {
    digest.add(field);
}
