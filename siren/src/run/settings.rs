//! Setting a problem's parameters by name.

use std::sync::Arc;

use super::access::Located;
use super::check::Place;
use super::{Clock, ConnectedVariable, Intervention, Problem, Timing};
use crate::base::error::{Error, Result};
use crate::component::Kind;
use crate::data::value::{Role, Type, Value, Variable};

/// What [`Problem::set`] can change.
enum Setting {
    Timing(usize, &'static str),
    Variable(Located),
}

impl Setting {
    fn ty(&self) -> Type {
        match self {
            Self::Timing(_, "substeps") => Type::Int("u32"),
            Self::Timing(..) => Type::Float("f64"),
            Self::Variable(found) => match found.each() {
                // One value, for every instance.
                Some(each) if found.name.selections().0.is_none() && found.declaration.of_instances.is_some() => each,
                Some(_) => found.ty().item().map_or(found.ty(), Type::List),
                None => found.ty(),
            },
        }
    }
}

/// A write that has been made to a problem.
#[derive(Clone)]
pub(crate) struct Edit {
    pub(crate) name: String,
    pub(crate) value: Arc<Value>,
    pub(super) component: usize,
}

impl Problem {
    /// Sets a parameter, a starting value, a solver setting, or `timestep`, `timescale` or `substeps`.
    ///
    /// A name is `component.field`, or just `field` where that is unique.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Colony { #[param(default = 2, live)] factor: u64, #[state(init = 1)] cells: u64 }
    /// # impl Model for Colony { fn step(&mut self, _: &mut Context) -> Result { self.cells *= self.factor; Ok(()) } }
    /// let mut problem = Problem::from(Colony::default());
    /// problem.set("factor", 3)?.set("colony.cells", 10)?;
    /// assert_eq!(Run::steps(2).solve(problem)?.last::<u64>("cells")?, 90);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If there is no such name, or the value is of the wrong type or out of range.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) -> Result<&mut Self> {
        let setting = self.setting(name)?;
        self.apply(&setting, value.into())
    }

    /// Like [`set`](Self::set), from text such as `0.5`, `1e6`, `true` or `[1, 2]`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Colony { #[param(default = 2, live)] factor: u64, #[state(init = 1)] cells: u64 }
    /// # impl Model for Colony { fn step(&mut self, _: &mut Context) -> Result { self.cells *= self.factor; Ok(()) } }
    /// let mut problem = Problem::from(Colony::default());
    /// problem.set_text("cells", "1e6")?;
    /// assert_eq!(problem.get::<u64>("cells")?, 1_000_000);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// As for `set`, and if a number is not finite.
    pub fn set_text(&mut self, name: &str, text: &str) -> Result<&mut Self> {
        self.set(name, self.given(name, &text.into())?)
    }

    /// Converts a value, any part of which may be text, to the type of the setting `name`.
    pub(crate) fn given(&self, name: &str, value: &Value) -> Result<Value> {
        let setting = self.setting(name)?;
        setting.ty().adopt(value).map_err(|error| self.cannot_set(&setting, error))
    }

    /// Like [`given`](Self::given), for the value of a write during a run.
    pub(crate) fn typed(&self, intervention: Intervention) -> Result<Intervention> {
        let Intervention::Set(name, value) = intervention else { return Ok(intervention) };
        let setting = Setting::Variable(self.plan.locate(&name, &[])?);
        Ok(Intervention::Set(name, setting.ty().adopt(&value).map_err(|error| self.cannot_set(&setting, error))?))
    }

    /// The full name of a setting, its type, and its declaration unless it is one of a component's timings.
    pub(crate) fn settable(&self, name: &str) -> Result<(String, Type, Option<&'static Variable>)> {
        let setting = self.setting(name)?;
        let declaration = if let Setting::Variable(found) = &setting { Some(found.declaration) } else { None };
        Ok((self.full_name(&setting), setting.ty(), declaration))
    }

    /// The connector, if any, that writes over this variable before any connector has read it.
    pub(crate) fn overwriter(&self, name: &str) -> Option<String> {
        let found = self.plan.locate(name, &[]).ok()?;
        let is_it = |end: &Located| end.component == found.component && end.place == found.place;
        let reads_it = |end: &Located| {
            is_it(end) || end.component == found.component && end.declaration.reads.contains(&found.declaration.name)
        };
        let connectors = self.plan.connections.iter().filter(|it| it.mode != super::check::Mode::Implicit);
        let mut unread = connectors.take_while(|it| !it.inputs.iter().any(reads_it));
        unread.find(|it| it.outputs.iter().any(|end| is_it(end) && end.name.is_whole())).map(ToString::to_string)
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
        let (Setting::Timing(component, _) | Setting::Variable(Located { component, .. })) = *setting;
        let edit = Edit { name: self.full_name(setting), value: Arc::new(value.clone()), component };
        let current = |problem: &Self| match setting {
            Setting::Timing(component, _) => (problem.timings[*component], None),
            Setting::Variable(found) => (Timing::default(), problem.starting_value(found).ok()),
        };
        let before = self.resumed.is_some().then(|| current(self));
        let outcome = match setting {
            Setting::Timing(_, "timescale") if value == self.timings[component].timescale => Ok(()),
            Setting::Timing(_, "timescale") if self.resumed.is_some() => {
                Err(Error::usage("a run cannot go on from a checkpoint on another timescale"))
            }
            Setting::Timing(component, field) => self.timings[*component].set(field, &value),
            Setting::Variable(found) => {
                found.store(self.assembly.part_mut(found.component), &mut Clock::new(Timing::default(), 0.0), value)
            }
        };
        outcome.map_err(|error| self.cannot_set(setting, error))?;
        // Setting a value that the checkpoint already has does not count as an edit, so it makes no branch.
        if before.is_none_or(|before| before != current(self)) {
            self.edits.retain(|earlier| earlier.name != edit.name);
            self.edits.push(edit);
        }
        Ok(self)
    }

    fn full_name(&self, setting: &Setting) -> String {
        match setting {
            Setting::Timing(component, field) => format!("{}.{field}", self.plan.entries[*component].name),
            Setting::Variable(found) => found.name.to_string(),
        }
    }

    fn cannot_set(&self, setting: &Setting, error: Error) -> Error {
        error.within(format!("cannot set `{}`", self.full_name(setting))).with_usage(true)
    }
}
