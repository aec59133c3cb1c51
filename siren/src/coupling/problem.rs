//! A problem: components, their connections and their settings, ready to run any number of times.

use std::fmt;
use std::sync::Arc;

use super::access::Located;
use super::assembly::{Assembled, Assembly, Boxes, Link, Parts};
use super::check::{Member, Place, Wiring};
use super::plan::{Entry, Plan, checked};
use super::{Builder, Clock, ConnectedVariable, Timing};
use crate::component::{Component, Erased, Kind};
use crate::error::{Error, Result};
use crate::value::{Role, Selection, Type, Value, Variable};

/// How long a run is.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Length {
    /// This many syncs.
    Steps(u64),
    /// Up to this time.
    Until(f64),
}

/// Components and the connectors between them. Running it does not change it.
///
/// Make one with [`connect!`](crate::connect) or [`Problem::builder`], and run it with
/// [`Run`](crate::Run) or [`simulate!`](crate::simulate). A lone component converts into one.
#[derive(Clone)]
pub struct Problem {
    pub(crate) plan: Arc<Plan>,
    pub(super) assembly: Box<dyn Assembly>,
    pub(crate) timings: Vec<Timing>,
    pub(crate) length: Length,
    description: Option<String>,
}

/// Makes a problem from parts whose wiring has passed its checks.
pub fn assemble<P: Parts>(
    wiring: &Wiring<'_>,
    parts: P,
    timings: Vec<Timing>,
    links: Vec<Option<Box<dyn Link<P>>>>,
) -> Problem {
    let entry = |(i, member): (usize, &Member<'_>)| {
        let part = parts.part(i);
        Entry {
            name: member.name.to_owned(),
            description: part.description(),
            kind: part.kind(),
            variables: member.variables,
            actions: part.actions(),
        }
    };
    let plan = Arc::new(Plan::new(wiring.members.iter().enumerate().map(entry).collect(), wiring));
    Problem {
        plan,
        assembly: Box::new(Assembled { parts, links }),
        timings,
        length: Length::Steps(100),
        description: None,
    }
}

/// Gives a `connect!` with a syntax error its type, so that the code around it is still checked.
pub fn unreachable_problem() -> Problem {
    unreachable!("this call is only written beside a compile error")
}

/// What [`Problem::set`] can change.
enum Setting {
    Timing(usize, &'static str),
    Variable(Located),
}

impl Problem {
    /// Starts a problem whose names are given at run time.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Sets how long a run is when nothing else says. Otherwise it is 100 steps.
    pub fn with_length(self, length: Length) -> Self {
        Self { length, ..self }
    }

    /// Says what the problem is, in place of its components' doc comments.
    pub fn with_description(self, description: impl Into<String>) -> Self {
        Self { description: Some(description.into()), ..self }
    }

    /// What the problem is.
    pub fn description(&self) -> String {
        let entries = &self.plan.entries;
        let paragraph = |entry: &Entry| match entries.len() {
            1 => entry.description.to_owned(),
            _ => format!("{}: {}", entry.name, entry.description),
        };
        let own = entries.iter().filter(|entry| !entry.description.is_empty()).map(paragraph);
        self.description.clone().unwrap_or_else(|| own.collect::<Vec<_>>().join("\n\n"))
    }

    /// The components' names, in order.
    pub fn components(&self) -> Vec<&str> {
        self.plan.names().collect()
    }

    /// Every variable and lane, special ones too.
    pub fn variables(&self) -> Vec<(ConnectedVariable, &'static Variable)> {
        self.plan.variables().into_iter().map(|found| (found.name, found.declaration)).collect()
    }

    /// The connectors in order, as text.
    pub fn connectors(&self) -> Vec<String> {
        self.plan.connections.iter().map(ToString::to_string).collect()
    }

    /// A variable's value before `init`.
    ///
    /// # Errors
    /// If there is no such variable.
    pub fn get(&self, name: &str) -> Result<Value> {
        self.starting_value(&self.plan.locate(name, &[])?)
    }

    pub(crate) fn clone_part(&self, component: usize) -> Box<dyn Erased> {
        self.assembly.part(component).boxed()
    }

    pub(crate) fn starting_value(&self, found: &Located) -> Result<Value> {
        found.get(self.assembly.part(found.component), 0.0)
    }

    #[cfg(feature = "cli")]
    pub(crate) fn default_of(&self, component: usize, variable: usize) -> Value {
        self.assembly.part(component).get_default(variable)
    }

    #[cfg(feature = "cli")]
    pub(crate) fn timestep(&self, component: usize) -> f64 {
        self.timings[component].timestep.unwrap_or_else(|| self.assembly.part(component).timestep())
    }

    /// Sets a parameter, a starting value, a solver setting, or `timestep`, `timescale` or `substeps`.
    ///
    /// A name is `component.field`, or just `field` where that is unique.
    ///
    /// # Errors
    /// If there is no such name, or the value is of the wrong type or out of range.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) -> Result<&mut Self> {
        let setting = self.setting(name)?;
        self.apply(&setting, value.into())
    }

    /// Like [`set`](Self::set), from text such as `0.5`, `1e6`, `true` or `[1, 2]`.
    ///
    /// # Errors
    /// As for `set`, and if a number is not finite.
    pub fn set_text(&mut self, name: &str, text: &str) -> Result<&mut Self> {
        let setting = self.setting(name)?;
        self.apply(&setting, self.parse(&setting, text)?)
    }

    /// A value for a variable, from text.
    #[cfg(feature = "cli")]
    pub(crate) fn value_of(&self, name: &str, text: &str) -> Result<Value> {
        self.parse(&Setting::Variable(self.plan.locate(name, &[])?), text)
    }

    fn parse(&self, setting: &Setting, text: &str) -> Result<Value> {
        let ty = match setting {
            Setting::Timing(..) => Type::Float("f64"),
            Setting::Variable(Located { name, declaration, .. }) => {
                let select = |ty: Type, selection| match (selection, ty.item()) {
                    (Some(&Selection::One(_)), Some(item)) => *item,
                    (Some(_), Some(item)) => Type::List(item),
                    _ => ty,
                };
                match (name.selections(), declaration.ty) {
                    // One value, for every instance.
                    ((None, _), Type::ById(item)) if declaration.of_instances.is_some() => *item,
                    ((first, second), ty) => select(select(ty, first), second),
                }
            }
        };
        ty.parse(text).map_err(|error| self.cannot_set(setting, error))
    }

    /// The connector, if any, that writes over this variable without reading it first.
    #[cfg(feature = "cli")]
    pub(crate) fn overwriter(&self, name: &str) -> Option<String> {
        let found = self.plan.locate(name, &[]).ok()?;
        let has = |ends: &[Located]| {
            ends.iter().any(|end| end.component == found.component && end.place == found.place && end.name.is_whole())
        };
        let writer = self
            .plan
            .connections
            .iter()
            .find(|connection| connection.mode != super::check::Mode::Implicit && has(&connection.outputs))?;
        (!has(&writer.inputs)).then(|| writer.to_string())
    }

    fn setting(&self, name: &str) -> Result<Setting> {
        let timed = |name: &ConnectedVariable| {
            let steps = |i: usize| self.plan.entries[i].kind != Kind::Function;
            name.is_whole()
                && Timing::NAMES.contains(&name.variable())
                && self.plan.position(name.component()).is_some_and(steps)
        };
        if let Some(name) = ConnectedVariable::resolve(name, self.plan.names(), timed)? {
            let field = Timing::NAMES.into_iter().find(|field| *field == name.variable());
            let (component, field) = self.plan.position(name.component()).zip(field).expect("it was just found");
            return Ok(Setting::Timing(component, field));
        }
        let found = self.plan.locate(name, &Timing::NAMES)?;
        let reason = match (found.place, found.declaration.role) {
            (Place::Time | Place::Lane(..), _) => "it does not exist until the run starts",
            (_, Role::Output) => "it is an output, so it is read-only",
            _ => return Ok(Setting::Variable(found)),
        };
        Err(self.cannot_set(&Setting::Variable(found), Error::usage(reason)))
    }

    fn apply(&mut self, setting: &Setting, value: Value) -> Result<&mut Self> {
        let outcome = match setting {
            Setting::Timing(component, field) => self.timings[*component].set(field, &value),
            Setting::Variable(found) => {
                found.store(self.assembly.part_mut(found.component), &mut Clock::new(Timing::default(), 0.0), value)
            }
        };
        outcome.map_err(|error| self.cannot_set(setting, error))?;
        Ok(self)
    }

    fn cannot_set(&self, setting: &Setting, error: Error) -> Error {
        let name = match setting {
            Setting::Timing(component, field) => format!("{}.{field}", self.plan.entries[*component].name),
            Setting::Variable(found) => found.name.to_string(),
        };
        error.within(format!("cannot set `{name}`")).with_usage(true)
    }

    /// Checks what a struct literal or a lone component may have got wrong.
    pub(super) fn check(&mut self) -> Result {
        let plan = Arc::clone(&self.plan);
        if plan.connections.is_empty() {
            let wiring = Wiring { members: &plan.members(), wires: &[] };
            (0..plan.entries.len()).try_for_each(|i| checked(|message| wiring.check_member(i, true, message)))?;
        }
        for (i, entry) in plan.entries.iter().enumerate() {
            self.timings[i].check().map_err(|error| error.within(format!("`{}`", entry.name)))?;
            let part = self.assembly.part_mut(i);
            for (index, variable) in entry.variables.iter().enumerate() {
                if matches!(variable.role, Role::Param | Role::LiveParam) {
                    let value = part.get(index);
                    let valid =
                        if value.any_float(f64::is_nan) { Err(super::typed::nan()) } else { part.set(index, &value) };
                    valid.map_err(|error| error.within(format!("the parameter `{}.{}`", entry.name, variable.name)))?;
                }
            }
        }
        Ok(())
    }
}

impl<C: Component> From<C> for Problem {
    fn from(component: C) -> Self {
        let wiring = Wiring { members: &[Member { name: C::NAME, variables: C::VARIABLES }], wires: &[] };
        let parts: Boxes = vec![Box::new(component)];
        assemble(&wiring, parts, vec![Timing::default()], Vec::new())
    }
}

impl From<&Problem> for Problem {
    fn from(problem: &Problem) -> Self {
        problem.clone()
    }
}

impl fmt::Debug for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Problem");
        fields.field("components", &self.components()).field("connectors", &self.connectors()).finish_non_exhaustive()
    }
}
