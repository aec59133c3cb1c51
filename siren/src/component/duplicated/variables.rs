//! The variables of a `Duplicated`: its own, and then one for each of its component's.

use super::{Duplicated, in_instance};
use crate::agents::selected;
use crate::base::error::Result;
use crate::component::support::{self, read_only};
use crate::component::{Component, Port, numbers};
use crate::data::value::{AgentId, ById, Digest, PerInstance, Role, Selection, Type, Value, Variable};

const MOST_VARIABLES: usize = 1006;

const OWN: [Variable; 6] = [
    Variable::new::<usize>("instances", Role::Setting).with_doc("How many instances there are at the start."),
    Variable::new::<Vec<AgentId>>("#ids", Role::State).with_doc("The instances' ids, in order."),
    Variable::new::<ById<Option<AgentId>>>("#parents", Role::State).with_doc("The instances, each with its parent."),
    Variable::new::<ById<Vec<f64>>>("#init_states", Role::State).with_doc("The states that new instances start with."),
    Variable::new::<ById<Vec<f64>>>("#states", Role::State).with_doc("The numbers in each instance's states."),
    Variable::of_type("#model", Role::Output, Type::Object("Duplicated")).with_doc("The whole component."),
];

/// What the component's variable number `inner` becomes, unless it is one of agents.
const fn of_instances(variable: &'static Variable, inner: usize) -> Option<Variable> {
    assert!(variable.of_instances.is_none(), "a `Duplicated` cannot hold another");
    if matches!(variable.role, Role::Agents) || variable.is_special() && matches!(variable.role, Role::Output) {
        return None;
    }
    Some(Variable { ty: Type::ById(&variable.ty), of_instances: Some(inner), ..*variable })
}

macro_rules! ports {
    ($($n:literal: $t:ty, |$this:ident| $read:expr, |$value:ident| $write:expr;)*) => {
        $(impl<C: Component> Port<$n> for Duplicated<C> {
            type Type = $t;

            fn read(&self) -> Result<$t> {
                let $this = self;
                Ok($read)
            }
            fn write(&mut self, $value: $t) -> Result {
                let $this = self;
                $write
            }
        })*

        impl<C: Component> Duplicated<C> {
            pub(super) fn get_variable(&self, variable: usize) -> Value {
                match (variable, self.declared[variable].of_instances) {
                    $(($n, _) => support::get::<Self, $n>(self),)*
                    (_, Some(inner)) => Value::ById(Box::new(self.gather(|instance| instance.get(inner)))),
                    _ => support::snapshot(self),
                }
            }

            pub(super) fn set_variable(&mut self, variable: usize, value: &Value) -> Result {
                match (variable, self.declared[variable].of_instances) {
                    $(($n, _) => support::set::<Self, $n>(self, value),)*
                    (_, Some(inner)) => self.set_each(inner, value),
                    _ => Err(read_only()),
                }
            }
        }
    };
}

ports! {
    0: usize, |all| all.membership.count, |count| all.resize(count);
    1: Vec<AgentId>, |all| all.membership.ids.clone(), |ids| all.set_ids(ids);
    2: ById<Option<AgentId>>, |all| ById::from_parts(all.membership.ids.clone(), all.membership.parents.clone()),
        |parents| all.set_members(parents.ids().to_vec(), parents.into_values());
    3: ById<Vec<f64>>, |all| all.membership.init_states.clone(), |states| all.set_init_states(states);
    4: ById<Vec<f64>>, |all| all.gather(numbers::get),
        |states| all.write_each(states.into(), |instance, states| numbers::set(instance, &states));
}

impl<C: Component> Duplicated<C> {
    /// The variables, and how many there are. The length of an array cannot depend on `C`, so the array has room to
    /// spare.
    const TABLE: &'static ([Variable; MOST_VARIABLES], usize) = &{
        let (mut table, mut len, mut inner) = ([OWN[0]; MOST_VARIABLES], 0, 0);
        while len < OWN.len() {
            (table[len], len) = (OWN[len], len + 1);
        }
        while inner < C::VARIABLES.len() {
            if let Some(variable) = of_instances(&C::VARIABLES[inner], inner) {
                assert!(len < MOST_VARIABLES, "a `Duplicated` holds a component of at most 1,000 variables");
                (table[len], len) = (variable, len + 1);
            }
            inner += 1;
        }
        (table, len)
    };
    pub(super) const DECLARED: &'static [Variable] = Self::TABLE.0.split_at(Self::TABLE.1).0;

    /// The variables, with any that the component knows of only at run time.
    pub(super) fn declare(component: &C) -> &'static [Variable] {
        if component.variables().len() == C::VARIABLES.len() {
            return Self::DECLARED;
        }
        let all = component.variables().iter().zip(0..).filter_map(|(variable, inner)| of_instances(variable, inner));
        Variable::keep(OWN.into_iter().chain(all))
    }

    fn gather<T>(&self, value: impl Fn(&C) -> T) -> ById<T> {
        ById::from_parts(self.membership.ids.clone(), self.instances.iter().map(value).collect())
    }

    /// Reads a variable from each of the `needed` instances that exists, or from all if `needed` is `None`.
    pub(crate) fn read_each<T>(&self, needed: Option<&Selection>, read: impl Fn(&C) -> Result<T>) -> Result<ById<T>> {
        let read = |(id, instance)| read(instance).map_err(in_instance(id));
        if needed.is_none() {
            let mut values = Vec::with_capacity(self.len());
            self.iter().try_for_each(|pair| read(pair).map(|value| values.push(value)))?;
            return Ok(ById::from_parts(self.membership.ids.clone(), values));
        }
        let chosen = selected(needed, self.len(), &|| Box::new(self.iter()), &|id| self.instance(id));
        chosen.into_iter().map(|pair| Ok((pair.0, read(pair)?))).collect()
    }

    /// Writes a variable of every instance, or of those that `values` names. A value for a removed instance is dropped.
    pub(crate) fn write_each<T: Clone>(
        &mut self,
        values: PerInstance<T>,
        write: impl Fn(&mut C, T) -> Result,
    ) -> Result {
        match values {
            PerInstance::All(value) => [&mut self.default]
                .into_iter()
                .chain(&mut self.instances)
                .try_for_each(|instance| write(instance, value.clone())),
            PerInstance::Each(values) => {
                let mut near = 0;
                values.into_iter().try_for_each(|(id, value)| match self.membership.place(id, &mut near)? {
                    Some(place) => write(&mut self.instances[place], value).map_err(in_instance(id)),
                    None => Ok(()),
                })
            }
        }
    }

    /// Sets the component's variable `inner` in the instances. A list gives a value for each instance, unless it is a
    /// valid value for one.
    fn set_each(&mut self, inner: usize, value: &Value) -> Result {
        let values = match value {
            Value::ById(values) => PerInstance::Each((**values).clone()),
            Value::List(values) if self.default.clone().set(inner, value).is_err() => {
                PerInstance::Each(self.gather(|_| Value::Missing).with_values(values.clone())?)
            }
            _ => PerInstance::All(value.clone()),
        };
        self.write_each(values, |instance, value| instance.set(inner, &value))
    }

    /// Adds the first four of a `Duplicated`'s own variables to `digest`. [`digest_instances`](Self::digest_instances)
    /// covers the rest.
    pub(super) fn digest_special(&self, variable: usize, digest: &mut Digest) {
        if variable < 4 {
            digest.value(&self.get_variable(variable));
        }
    }

    pub(super) fn digest_instances(&self, digest: &mut Digest) {
        for instance in [&self.default].into_iter().chain(&self.instances) {
            let stored = instance
                .variables()
                .iter()
                .enumerate()
                .filter(|(_, variable)| !matches!(variable.role, Role::Output | Role::Agents));
            stored.for_each(|(index, _)| instance.digest_variable(index, digest));
            instance.digest(digest);
        }
    }
}
