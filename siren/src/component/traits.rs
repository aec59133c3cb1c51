//! What a component is.

use std::collections::BTreeMap;

use super::{Integrated, RecordSink, Series};
use crate::agents::AgentSet;
use crate::agents::context::Context;
use crate::base::error::{Error, Result};
use crate::base::store::{Layout, Reader, Writer};
use crate::data::scene::Scene;
use crate::data::value::{AgentId, Data, Digest, Role, Value, Variable};

/// How a component relates to time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// It takes whole steps, and holds its state between them.
    Discrete,
    /// It has a state at every instant. A stepper may split its steps, and a save may fall inside one.
    Continuous,
    /// It never steps, and its outputs follow from its inputs.
    Function,
}

impl Kind {
    #[cfg(any(feature = "cli", monitor))]
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Discrete => "model",
            Self::Continuous => "equation",
            Self::Function => "function",
        }
    }
}

/// Something that a user can do to a component between steps, such as seeding an outbreak.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Action {
    /// Its name.
    pub name: &'static str,
    /// What it does.
    pub doc: &'static str,
}

impl Action {
    /// The declaration of an action. `#[component]` writes these from `#[action]` fields.
    pub const fn new(name: &'static str, doc: &'static str) -> Self {
        Self { name, doc }
    }
}

/// Anything that runs: it is given parameters, initialised from a seed, and then stepped.
///
/// [`#[component]`](macro@crate::component) implements this, and `docs/internals/extending.md` shows it done by
/// hand. Siren keeps the clock and offers it as `#time`. Each run starts from its own clone.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a component", note = "put `#[component]` on it")]
pub trait Component: Clone + Send + Sync + 'static {
    /// Its name when it runs alone. In `connect!` the name is the one after `let`.
    const NAME: &'static str;
    /// What it is, for `describe` and the monitor.
    const DESCRIPTION: &'static str = "";
    /// Its variables. Other methods know a variable by its position here.
    const VARIABLES: &'static [Variable];
    /// Its actions. [`act`](Self::act) knows one by its position here.
    const ACTIONS: &'static [Action] = &[];
    /// How it relates to time.
    const KIND: Kind = Kind::Discrete;

    /// Its variables, for a component that learns of some only at run time, as from a file.
    ///
    /// They start with [`VARIABLES`](Self::VARIABLES), and must not change once it is in a problem. Only
    /// the [builder](crate::Problem::builder) can connect the rest. [`Variable::keep`] makes the list.
    fn variables(&self) -> &'static [Variable] {
        Self::VARIABLES
    }

    /// The length of its next step. It is asked after `init` and after each step.
    fn timestep(&self) -> f64 {
        1.0
    }

    /// Reads a variable.
    fn get(&self, variable: usize) -> Value;

    /// Writes a variable that is not read-only.
    ///
    /// # Errors
    /// If the value is of the wrong type or out of range.
    fn set(&mut self, variable: usize, value: &Value) -> Result;

    /// Prepares a run, once parameters are set.
    fn init(&mut self, ctx: &mut Context) -> Result {
        let _ = ctx;
        Ok(())
    }

    /// Advances from [`ctx.time()`](Context::time) by [`ctx.dt()`](Context::dt).
    fn step(&mut self, ctx: &mut Context) -> Result;

    /// Takes one of its [`ACTIONS`](Self::ACTIONS), between steps.
    fn act(&mut self, action: usize, ctx: &mut Context) -> Result {
        let _ = ctx;
        Err(Error::new(format!("it does not say how to take its action number {action}")))
    }

    /// For a [`Kind::Continuous`] component: takes on the state at `time`, inside the step that
    /// `ctx` describes.
    ///
    /// It is only called on a clone, with times that increase. A call at `ctx.end_time()` comes
    /// before any call for a later step.
    fn seek(&mut self, ctx: &mut Context, time: f64) -> Result {
        let _ = (ctx, time);
        Ok(())
    }

    /// Draws it.
    fn view(&self, scene: &mut Scene) {
        let _ = scene;
    }

    /// Adds any state that is not a variable to the run's digest.
    fn digest(&self, digest: &mut Digest) {
        let _ = digest;
    }

    /// Says that it has no state but the variables that can be written, so that a checkpoint need hold no more.
    ///
    /// Otherwise a checkpoint is refused, unless it has its own [`layout`](Self::layout), [`store`](Self::store) and [`restore`](Self::restore).
    const ONLY_VARIABLES: bool = false;

    /// Describes what [`store`](Self::store) writes.
    fn layout(&self, layout: &mut Layout) {
        if !Self::ONLY_VARIABLES {
            layout.refuse("which is written by hand; give it `const ONLY_VARIABLES: bool = true`, or its own `layout`, `store` and `restore`");
        }
        for (_, variable) in writable(self.variables()) {
            layout.group(variable.name, |layout| layout.name(&variable.ty.to_string()));
        }
    }

    /// Writes its state to a checkpoint. By default that is every variable that can be written.
    fn store(&self, out: &mut Writer) {
        writable(self.variables()).for_each(|(index, _)| out.put(&self.get(index)));
    }

    /// Takes on the state that [`store`](Self::store) wrote. It comes in place of [`init`](Self::init).
    ///
    /// # Errors
    /// If the bytes run out or make no sense.
    fn restore(&mut self, from: &mut Reader<'_>) -> Result {
        writable(self.variables()).try_for_each(|(index, _)| self.set(index, &from.take()?))
    }

    /// Comes after [`restore`](Self::restore) and any new parameters, with a `pattern` as for `prepare`.
    #[doc(hidden)]
    fn resume(&mut self, _ctx: &Context, _pattern: Option<&Self>) -> Result {
        Ok(())
    }

    /// Its `#[records]`, each with its columns as lanes.
    #[doc(hidden)]
    const RECORDS: &'static [Variable] = &[];

    /// Whether its records are those of instances.
    #[doc(hidden)]
    const INSTANCES: bool = false;

    /// Gives up what has been pushed to those.
    #[doc(hidden)]
    fn take_records(&mut self, _sink: &mut RecordSink<'_>) {}

    /// The position of each variable in [`VARIABLES`](Self::VARIABLES), by name.
    fn state_names() -> BTreeMap<&'static str, usize> {
        Self::VARIABLES.iter().map(|variable| variable.name).zip(0..).collect()
    }

    /// What `describe` shows as a variable's default.
    #[doc(hidden)]
    fn get_default(&self, variable: usize) -> Value {
        self.get(variable)
    }

    /// Does before `init` what the instances of a `Duplicated` can share: first on its default, which is then their `pattern`.
    #[doc(hidden)]
    fn prepare(&mut self, _ctx: &Context, _pattern: Option<&Self>) -> Result {
        Ok(())
    }

    /// What it can do as an equation, if it is one.
    #[doc(hidden)]
    fn as_equation(&self) -> Option<&dyn Integrated> {
        None
    }

    #[doc(hidden)]
    fn as_equation_mut(&mut self) -> Option<&mut dyn Integrated> {
        None
    }

    /// What it can do as a series of values over time, if it is one.
    #[doc(hidden)]
    fn as_series(&self) -> Option<&dyn Series> {
        None
    }

    #[doc(hidden)]
    fn as_series_mut(&mut self) -> Option<&mut dyn Series> {
        None
    }

    /// Whether it changes a mother and her daughter when it is told of a division.
    #[doc(hidden)]
    fn divides(&self) -> bool {
        false
    }

    /// Steps some instances of a `Duplicated`. `step` takes one by itself, and says which failed.
    #[doc(hidden)]
    fn step_many(many: &mut [Self], _ids: &[AgentId], _ctx: &Context, step: impl Step<Self>) -> Result {
        many.iter_mut().enumerate().try_for_each(step)
    }

    /// Adds what [`get`](Self::get) gives to a digest.
    #[doc(hidden)]
    fn digest_variable(&self, variable: usize, digest: &mut Digest) {
        digest.value(&self.get(variable));
    }

    #[doc(hidden)]
    fn agent_set(&self, _variable: usize) -> Option<&dyn AgentSet> {
        None
    }

    #[doc(hidden)]
    fn agent_set_mut(&mut self, _variable: usize) -> Option<&mut dyn AgentSet> {
        None
    }
}

fn writable(variables: &[Variable]) -> impl Iterator<Item = (usize, &Variable)> {
    variables.iter().enumerate().filter(|(_, variable)| !matches!(variable.role, Role::Output | Role::Agents))
}

/// Steps the instance that is at some place in a list.
pub trait Step<C>: FnMut((usize, &mut C)) -> Result {}

impl<C, F: FnMut((usize, &mut C)) -> Result> Step<C> for F {}

/// The Rust type of a component's variable number `N`, which [`connect!`](crate::connect) needs.
///
/// The provided methods go through [`Value`]. `#[component]` replaces them with direct access.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not say what type its variable number {N} has",
    note = "a component written by hand needs `impl Port<{N}> for {Self} {{ type Type = ..; }}`"
)]
pub trait Port<const N: usize>: Component {
    /// The variable's type.
    type Type: Data;

    /// Reads the variable.
    fn read(&self) -> Result<Self::Type> {
        self.get(N).to()
    }

    /// Writes the variable.
    fn write(&mut self, value: Self::Type) -> Result {
        self.set(N, &value.to_value())
    }
}
