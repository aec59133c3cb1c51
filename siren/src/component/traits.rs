//! The `Component` trait, and the types that describe a component.

use std::collections::BTreeMap;

use super::{Integrated, RecordSink, Series};
use crate::agents::AgentSet;
use crate::agents::context::Context;
use crate::base::error::{Error, Result};
use crate::base::store::{Layout, Reader, Writer};
use crate::data::scene::Scene;
use crate::data::value::{AgentId, Data, Digest, Role, Value, Variable};

/// How a component relates to time.
///
/// ```
/// # use siren::prelude::*;
/// # #[component(ode)] struct Decay { #[state(init = 1.0)] x: f64 }
/// # impl Ode for Decay { fn rates(&self, _: f64, rate: &mut DecayState) { rate.x = -self.x; } }
/// use siren::{Component, extending::Kind};
///
/// // `Decay` is a `#[component(ode)]`.
/// assert_eq!(Decay::KIND, Kind::Continuous);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// The component takes whole steps, and holds its state between them.
    Discrete,
    /// The component has a state at every instant. A stepper may split its steps, and a save may fall inside one.
    Continuous,
    /// The component never steps, and its outputs follow from its inputs.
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
///
/// ```
/// use siren::extending::Action;
///
/// const ACTIONS: &[Action] = &[Action::new("cull", "Removes half of the herd.")];
/// assert_eq!(ACTIONS[0].name, "cull");
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Action {
    /// The action's name.
    pub name: &'static str,
    /// A description of what the action does.
    pub doc: &'static str,
}

impl Action {
    /// The declaration of an action. `#[component]` writes these from `#[action]` fields.
    ///
    /// See [`Action`] for an example.
    pub const fn new(name: &'static str, doc: &'static str) -> Self {
        Self { name, doc }
    }
}

/// Anything that runs: it is given parameters, initialised from a seed, and then stepped.
///
/// [`#[component]`](macro@crate::component) implements this, and `docs/internals/extending.md` shows it done by
/// hand. Siren keeps the clock and offers it as `#time`. Each run starts from its own clone.
///
/// ```
/// # use siren::prelude::*;
/// use siren::{Component, Role, Value, Variable};
///
/// #[derive(Clone)]
/// struct Timer(f64);
///
/// impl Component for Timer {
///     const NAME: &'static str = "timer";
///     const VARIABLES: &'static [Variable] = &[Variable::new::<f64>("elapsed", Role::State)];
///
///     fn get(&self, _: usize) -> Value {
///         self.0.into()
///     }
///
///     fn set(&mut self, _: usize, value: &Value) -> Result {
///         self.0 = value.to()?;
///         Ok(())
///     }
///
///     fn step(&mut self, ctx: &mut Context) -> Result {
///         self.0 += ctx.dt();
///         Ok(())
///     }
/// }
///
/// assert_eq!(Run::steps(3).solve(Timer(0.0))?.last::<f64>("elapsed")?, 3.0);
/// # Ok::<(), Error>(())
/// ```
#[diagnostic::on_unimplemented(message = "`{Self}` is not a component", note = "put `#[component]` on it")]
pub trait Component: Clone + Send + Sync + 'static {
    /// The component's name when it runs alone. In `connect!` the name is the one after `let`.
    const NAME: &'static str;
    /// A description of the component, for `describe` and the monitor.
    const DESCRIPTION: &'static str = "";
    /// The component's variables. Other methods identify a variable by its position in this list.
    const VARIABLES: &'static [Variable];
    /// The component's actions. [`act`](Self::act) identifies an action by its position in this list.
    const ACTIONS: &'static [Action] = &[];
    /// How the component relates to time.
    const KIND: Kind = Kind::Discrete;

    /// The variables of a component that learns of some only at run time, as from a file.
    ///
    /// The list starts with [`VARIABLES`](Self::VARIABLES), and must not change once the component is in a problem.
    /// Only the [builder](crate::Problem::builder) can connect the added variables. [`Variable::keep`] makes the list.
    fn variables(&self) -> &'static [Variable] {
        Self::VARIABLES
    }

    /// The length of the component's next step. Siren asks for it after `init` and after each step.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # use siren::{Component, Role, Value, Variable};
    /// # #[derive(Clone)] struct Timer(f64);
    /// impl Component for Timer {
    /// #   const NAME: &'static str = "timer";
    /// #   const VARIABLES: &'static [Variable] = &[Variable::new::<f64>("elapsed", Role::State)];
    /// #   fn get(&self, _: usize) -> Value { self.0.into() }
    /// #   fn set(&mut self, _: usize, value: &Value) -> Result { value.to().map(|elapsed| self.0 = elapsed) }
    /// #   fn step(&mut self, ctx: &mut Context) -> Result { self.0 += ctx.dt(); Ok(()) }
    ///     fn init(&mut self, _: &mut Context) -> Result {
    ///         self.0 = 100.0;
    ///         Ok(())
    ///     }
    ///
    ///     fn timestep(&self) -> f64 {
    ///         0.5
    ///     }
    /// }
    ///
    /// assert_eq!(Run::steps(2).solve(Timer(0.0))?.series::<f64>("elapsed")?, [100.0, 100.5, 101.0]);
    /// # Ok::<(), Error>(())
    /// ```
    fn timestep(&self) -> f64 {
        1.0
    }

    /// Reads a variable.
    ///
    /// See [`Component`] for an example.
    fn get(&self, variable: usize) -> Value;

    /// Writes a variable that is not read-only.
    ///
    /// See [`Component`] for an example.
    ///
    /// # Errors
    /// If the value is of the wrong type or out of range.
    fn set(&mut self, variable: usize, value: &Value) -> Result;

    /// Prepares a run, once parameters are set.
    ///
    /// See [`timestep`](Self::timestep) for an example.
    fn init(&mut self, ctx: &mut Context) -> Result {
        let _ = ctx;
        Ok(())
    }

    /// Advances from [`ctx.time()`](Context::time) by [`ctx.dt()`](Context::dt).
    ///
    /// See [`Component`] for an example.
    fn step(&mut self, ctx: &mut Context) -> Result;

    /// Performs one of the component's [`ACTIONS`](Self::ACTIONS), between steps.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # use siren::{Component, Role, Value, Variable};
    /// # use siren::extending::Action;
    /// # #[derive(Clone)] struct Timer(f64);
    /// impl Component for Timer {
    /// #   const NAME: &'static str = "timer";
    /// #   const VARIABLES: &'static [Variable] = &[Variable::new::<f64>("elapsed", Role::State)];
    /// #   fn get(&self, _: usize) -> Value { self.0.into() }
    /// #   fn set(&mut self, _: usize, value: &Value) -> Result { value.to().map(|elapsed| self.0 = elapsed) }
    /// #   fn step(&mut self, ctx: &mut Context) -> Result { self.0 += ctx.dt(); Ok(()) }
    ///     const ACTIONS: &'static [Action] = &[Action::new("reset", "Starts again from 0.")];
    ///
    ///     fn act(&mut self, _action: usize, _: &mut Context) -> Result {
    ///         self.0 = 0.0;
    ///         Ok(())
    ///     }
    /// }
    ///
    /// assert_eq!(Run::steps(5).act_at(3.0, "reset").solve(Timer(0.0))?.last::<f64>("elapsed")?, 2.0);
    /// # Ok::<(), Error>(())
    /// ```
    fn act(&mut self, action: usize, ctx: &mut Context) -> Result {
        let _ = ctx;
        Err(Error::new(format!("it does not say how to take its action number {action}")))
    }

    /// For a [`Kind::Continuous`] component: takes on the state at `time`, inside the step that
    /// `ctx` describes.
    ///
    /// It is only called on a clone, with times that increase. A call at `ctx.end_time()` comes
    /// before any call for a later step.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # use siren::{Component, Role, Value, Variable};
    /// # use siren::extending::Kind;
    /// # #[derive(Clone)] struct Timer(f64);
    /// impl Component for Timer {
    /// #   const NAME: &'static str = "timer";
    /// #   const VARIABLES: &'static [Variable] = &[Variable::new::<f64>("elapsed", Role::State)];
    /// #   fn get(&self, _: usize) -> Value { self.0.into() }
    /// #   fn set(&mut self, _: usize, value: &Value) -> Result { value.to().map(|elapsed| self.0 = elapsed) }
    /// #   fn step(&mut self, ctx: &mut Context) -> Result { self.0 += ctx.dt(); Ok(()) }
    ///     const KIND: Kind = Kind::Continuous;
    ///
    ///     fn seek(&mut self, _: &mut Context, time: f64) -> Result {
    ///         self.0 = time;
    ///         Ok(())
    ///     }
    /// }
    ///
    /// assert_eq!(Run::until(1.0).save_at([0.25]).solve(Timer(0.0))?.last::<f64>("elapsed")?, 0.25);
    /// # Ok::<(), Error>(())
    /// ```
    fn seek(&mut self, ctx: &mut Context, time: f64) -> Result {
        let _ = (ctx, time);
        Ok(())
    }

    /// Draws the component.
    ///
    /// See [`Scene`] for an example.
    fn view(&self, scene: &mut Scene) {
        let _ = scene;
    }

    /// Adds any state that is not a variable to the run's digest.
    ///
    /// See [`Digest`] for an example.
    fn digest(&self, digest: &mut Digest) {
        let _ = digest;
    }

    /// Whether the component's whole state is in its writable variables, so that a checkpoint need hold no more.
    ///
    /// If this is false, a checkpoint is refused unless the component has its own [`layout`](Self::layout),
    /// [`store`](Self::store) and [`restore`](Self::restore).
    const ONLY_VARIABLES: bool = false;

    /// Describes what [`store`](Self::store) writes.
    ///
    /// See [`store`](Self::store) for an example.
    fn layout(&self, layout: &mut Layout) {
        if !Self::ONLY_VARIABLES {
            layout.refuse("which is written by hand; give it `const ONLY_VARIABLES: bool = true`, or its own `layout`, `store` and `restore`");
        }
        for (_, variable) in writable(self.variables()) {
            layout.group(variable.name, |layout| layout.name(&variable.ty.to_string()));
        }
    }

    /// Writes the component's state to a checkpoint. By default that is every variable that can be written.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # use siren::{Component, Role, Value, Variable};
    /// # use siren::extending::{Layout, Reader, Writer};
    /// # #[derive(Clone)] struct Timer(f64);
    /// impl Component for Timer {
    /// #   const NAME: &'static str = "timer";
    /// #   const VARIABLES: &'static [Variable] = &[Variable::new::<f64>("elapsed", Role::State)];
    /// #   fn get(&self, _: usize) -> Value { self.0.into() }
    /// #   fn set(&mut self, _: usize, value: &Value) -> Result { value.to().map(|elapsed| self.0 = elapsed) }
    /// #   fn step(&mut self, ctx: &mut Context) -> Result { self.0 += ctx.dt(); Ok(()) }
    ///     fn layout(&self, layout: &mut Layout) {
    ///         layout.field::<f64>("elapsed");
    ///     }
    ///
    ///     fn store(&self, out: &mut Writer) {
    ///         out.put(&self.0);
    ///     }
    ///
    ///     fn restore(&mut self, from: &mut Reader<'_>) -> Result {
    ///         self.0 = from.take()?;
    ///         Ok(())
    ///     }
    /// }
    ///
    /// let checkpoint = Run::steps(1).init(Timer(7.0))?.checkpoint()?;
    /// assert_eq!(Problem::from(Timer(0.0)).resume(&checkpoint)?.get::<f64>("elapsed")?, 7.0);
    /// # Ok::<(), Error>(())
    /// ```
    fn store(&self, out: &mut Writer) {
        writable(self.variables()).for_each(|(index, _)| out.put(&self.get(index)));
    }

    /// Reads back the state that [`store`](Self::store) wrote. A resumed run calls this in place of
    /// [`init`](Self::init).
    ///
    /// See [`store`](Self::store) for an example.
    ///
    /// # Errors
    /// If the bytes run out or make no sense.
    fn restore(&mut self, from: &mut Reader<'_>) -> Result {
        writable(self.variables()).try_for_each(|(index, _)| self.set(index, &from.take()?))
    }

    /// Runs after [`restore`](Self::restore) and after any new parameters are set. `pattern` is as for `prepare`.
    #[doc(hidden)]
    fn resume(&mut self, _ctx: &Context, _pattern: Option<&Self>) -> Result {
        Ok(())
    }

    /// The component's `#[records]` fields, each with its columns as lanes.
    #[doc(hidden)]
    const RECORDS: &'static [Variable] = &[];

    /// Whether the component's records come from the instances of a `Duplicated`.
    #[doc(hidden)]
    const INSTANCES: bool = false;

    /// Moves the rows that have been pushed to the component's records into `sink`.
    #[doc(hidden)]
    fn take_records(&mut self, _sink: &mut RecordSink<'_>) {}

    /// The position of each variable in [`VARIABLES`](Self::VARIABLES), by name.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Colony { #[param(default = 2, live)] factor: u64, #[state(init = 1)] cells: u64 }
    /// # impl Model for Colony { fn step(&mut self, _: &mut Context) -> Result { self.cells *= self.factor; Ok(()) } }
    /// use siren::Component;
    ///
    /// assert_eq!(Colony::VARIABLES[Colony::state_names()["cells"]].name, "cells");
    /// ```
    fn state_names() -> BTreeMap<&'static str, usize> {
        Self::VARIABLES.iter().map(|variable| variable.name).zip(0..).collect()
    }

    /// What `describe` shows as a variable's default.
    #[doc(hidden)]
    fn get_default(&self, variable: usize) -> Value {
        self.get(variable)
    }

    /// Does the set-up before `init` that the instances of a `Duplicated` can share. It runs first on the default
    /// instance, which the others then receive as `pattern`.
    #[doc(hidden)]
    fn prepare(&mut self, _ctx: &Context, _pattern: Option<&Self>) -> Result {
        Ok(())
    }

    /// The component as an equation, if it is one.
    #[doc(hidden)]
    fn as_equation(&self) -> Option<&dyn Integrated> {
        None
    }

    #[doc(hidden)]
    fn as_equation_mut(&mut self) -> Option<&mut dyn Integrated> {
        None
    }

    /// The component as a time series, if it is one.
    #[doc(hidden)]
    fn as_series(&self) -> Option<&dyn Series> {
        None
    }

    #[doc(hidden)]
    fn as_series_mut(&mut self) -> Option<&mut dyn Series> {
        None
    }

    /// Whether the component changes the mother's and the daughter's instances when it is told of a cell division.
    #[doc(hidden)]
    fn divides(&self) -> bool {
        false
    }

    /// Steps some instances of a `Duplicated`. `step` steps a single instance, and names it in any error.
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

/// A callback that steps one instance, given with its position in a list.
pub trait Step<C>: FnMut((usize, &mut C)) -> Result {}

impl<C, F: FnMut((usize, &mut C)) -> Result> Step<C> for F {}

/// The Rust type of a component's variable number `N`, which [`connect!`](crate::connect) needs.
///
/// The provided methods go through [`Value`]. `#[component]` replaces them with direct access.
///
/// ```
/// # use siren::prelude::*;
/// # #[component] struct Steps { #[state] taken: u32 }
/// # impl Model for Steps { fn step(&mut self, _: &mut Context) -> Result { self.taken += 1; Ok(()) } }
/// use siren::Port;
///
/// // Variable number 0 of `Steps` is a `u32`.
/// let mut steps = Steps::default();
/// Port::<0>::write(&mut steps, 5)?;
/// assert_eq!(Port::<0>::read(&steps)?, 5);
/// # Ok::<(), Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not say what type its variable number {N} has",
    note = "a component written by hand needs `impl Port<{N}> for {Self} {{ type Type = ..; }}`"
)]
pub trait Port<const N: usize>: Component {
    /// The variable's type.
    type Type: Data;

    /// Reads the variable.
    ///
    /// See [`Port`] for an example.
    fn read(&self) -> Result<Self::Type> {
        self.get(N).to()
    }

    /// Writes the variable.
    ///
    /// See [`Port`] for an example.
    fn write(&mut self, value: Self::Type) -> Result {
        self.set(N, &value.to_value())
    }
}
