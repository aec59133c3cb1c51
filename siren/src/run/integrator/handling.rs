//! Reading and changing a run between its syncs.

use std::any::Any;

use super::{Integrator, Progress};
use crate::base::error::{Error, Result};
use crate::base::fault::catching_faults;
use crate::component::{Component, Kind};
use crate::data::value::{Data, Role, Value, Variable};
use crate::run::assembly::Phase;
use crate::run::{ConnectedVariable, Located};

impl Integrator {
    /// The name and declaration of every variable and lane, including special ones such as `#time`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Colony { #[param(default = 2, live)] factor: u64, #[state(init = 1)] cells: u64 }
    /// # impl Model for Colony { fn step(&mut self, _: &mut Context) -> Result { self.cells *= self.factor; Ok(()) } }
    /// let run = Run::steps(1).init(Colony::default())?;
    /// assert!(run.variables().iter().any(|(name, _)| name.to_string() == "colony.#time"));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn variables(&self) -> Vec<(ConnectedVariable, &'static Variable)> {
        self.system.plan.variables().into_iter().map(|found| (found.name, found.declaration)).collect()
    }

    /// Reads a variable at its component's own time, which is `component.#time`. Once the run has finished, an equation
    /// is read at the end time.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Colony { #[param(default = 2, live)] factor: u64, #[state(init = 1)] cells: u64 }
    /// # impl Model for Colony { fn step(&mut self, _: &mut Context) -> Result { self.cells *= self.factor; Ok(()) } }
    /// let mut run = Run::steps(5).init(Colony::default())?;
    /// run.step()?;
    /// assert_eq!(run.value("cells")?, 2.0);
    /// assert_eq!(run.value("colony.#time")?, 1.0);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If there is no such variable, index or agent.
    pub fn value(&self, name: &str) -> Result<Value> {
        self.read(&self.system.plan.locate(name, &[])?)
    }

    #[cfg(feature = "python")]
    pub(crate) fn wait_for_gpu(&self) -> Result {
        self.check_gpu()
    }

    pub(crate) fn read(&self, variable: &Located) -> Result<Value> {
        if self.progress != Progress::Finished {
            return self.system.get(variable).and_then(|value| self.check_gpu().map(|()| value));
        }
        let (part, time) = self.system.seen(variable.component);
        variable.get(part, time)
    }

    /// The names of the states that hold a NaN.
    pub(crate) fn nan_states(&self) -> Vec<String> {
        let mut names = Vec::new();
        for (i, entry) in self.system.plan.entries.iter().enumerate() {
            let part = self.system.state.assembly.part(i);
            let states =
                entry.variables.iter().enumerate().filter(|(_, it)| it.role == Role::State && !it.is_special());
            let lost = states.filter(|&(k, _)| part.get(k).any_float(f64::is_nan));
            names.extend(lost.map(|(_, state)| format!("{}.{}", entry.name, state.name)));
        }
        names
    }

    /// The digest that the run would have if `parameter` were set to `value`.
    pub(crate) fn digest_with(mut self, parameter: &Located, value: Value) -> Result<u64> {
        let state = &mut self.system.state;
        parameter.set(state.assembly.part_mut(parameter.component), &mut state.clocks[parameter.component], value)?;
        Ok(self.digest())
    }

    /// Like [`value`](Self::value), but converts the value to a `T`.
    ///
    /// See [`Integrator`] for an example.
    ///
    /// # Errors
    /// As for `value`, and if it is not a `T`.
    pub fn get<T: Data>(&self, name: &str) -> Result<T> {
        self.value(name)?.to().map_err(|error| error.within(format!("reading `{name}`")))
    }

    /// Writes an input, a state, a `live` parameter, a lane or a clock (`component.#time`).
    ///
    /// See [`Integrator`] for an example.
    ///
    /// # Errors
    /// If there is no such variable, it is read-only, the value does not fit, or the run has ended.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) -> Result {
        let variable = self.system.plan.locate_target(name)?;
        self.check_running()?;
        self.system.state.set(&variable, value.into())?;
        self.update_timestep(variable.component).map_err(|error| error.within(format!("writing `{name}`")))
    }

    /// Takes an action: `component.action`, or just `action` where that is unique.
    ///
    /// An action has a random stream of its own, so it does not change the random numbers of any step.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// #[component]
    /// struct Herd {
    ///     #[state(init = 10)]
    ///     animals: u32,
    ///     #[action(Self::halve)]
    ///     cull: (),
    /// }
    /// # impl Herd { fn halve(&mut self, _: &mut Context) -> Result { self.animals /= 2; Ok(()) } }
    /// # impl Model for Herd {}
    ///
    /// let mut run = Run::steps(5).init(Herd::default())?;
    /// assert_eq!(run.actions(), ["herd.cull"]);
    /// run.act("cull")?;
    /// assert_eq!(run.get::<u32>("animals")?, 5);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If there is no such action, it fails, or the run has ended.
    pub fn act(&mut self, name: &str) -> Result {
        let [i, action] = self.system.plan.action(name)?;
        self.check_running()?;
        let (_entered, state) = (self.enter(), &mut self.system.state);
        state.lookahead.note_write(i);
        let part = state.assembly.part_mut(i);
        let outcome = state.contexts[i].act(state.clocks[i].local, |ctx| catching_faults(|| part.act(action, ctx)));
        part.settle();
        state.stopped |= state.contexts[i].is_stopped();
        self.collect_records();
        outcome
            .and_then(|()| self.update_timestep(i))
            .map_err(|error| error.within(format!("taking the action `{name}`")))
    }

    /// Every action, as `component.action`.
    ///
    /// See [`act`](Self::act) for an example.
    pub fn actions(&self) -> Vec<String> {
        self.system.plan.actions().map(|(name, _)| name.to_string()).collect()
    }

    /// Asks a component that has been changed for its time step again, unless it has begun its next step.
    fn update_timestep(&mut self, i: usize) -> Result {
        let state = &mut self.system.state;
        if self.system.plan.entries[i].kind != Kind::Function
            && !state.is_connected
            && !state.tolerance.before(state.clocks[i].connector_time, state.now)
        {
            state.clocks[i].pace(|| state.assembly.part(i).timestep())?;
        }
        Ok(())
    }

    fn check_running(&self) -> Result {
        if self.is_running() { Ok(()) } else { Err(Error::usage("the run has ended, so nothing can be written")) }
    }

    /// Borrows a component by its name and type, to read its fields directly.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Colony { #[param(default = 2, live)] factor: u64, #[state(init = 1)] cells: u64 }
    /// # impl Model for Colony { fn step(&mut self, _: &mut Context) -> Result { self.cells *= self.factor; Ok(()) } }
    /// let mut run = Run::steps(5).init(Colony::default())?;
    /// run.step()?;
    /// assert_eq!(run.component::<Colony>("colony")?.cells, 2);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If there is no such component, or it is of another type.
    pub fn component<C: Component>(&self, name: &str) -> Result<&C> {
        let plan = &self.system.plan;
        let i = plan.position(name).ok_or_else(|| Error::unknown("there is no component", name, plan.names()))?;
        let part: &dyn Any = self.system.state.assembly.part(i);
        part.downcast_ref().ok_or_else(|| Error::usage(format!("`{name}` is not a `{}`", std::any::type_name::<C>())))
    }

    fn check_connector(&self, connector: usize) -> Result {
        let count = self.system.plan.connections.len();
        if connector < count {
            Ok(())
        } else {
            Err(Error::usage(format!("there is no connector {connector}; there are {count}")))
        }
    }

    /// What a connector would write now, without writing it. Connectors count from 0 in the order written.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Tank { #[input(default = 0.0)] inflow: f64, #[state(init = 1.0)] level: f64 }
    /// # impl Model for Tank { fn step(&mut self, _: &mut Context) -> Result { self.level += self.inflow; Ok(()) } }
    /// # let mut builder = Problem::builder();
    /// # builder.component("upper", Tank::default());
    /// # builder.component("lower", Tank::default());
    /// builder.connect(["upper.level"], ["lower.inflow"]);
    /// let mut run = Run::steps(5).init(builder.build()?)?;
    /// assert_eq!(run.evaluate(0)?, [1.0]);
    /// assert_eq!(run.get::<f64>("lower.inflow")?, 0.0);
    /// run.fire(0)?;
    /// assert_eq!(run.get::<f64>("lower.inflow")?, 1.0);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If there is no such connector, or it cannot read its inputs.
    pub fn evaluate(&mut self, connector: usize) -> Result<Vec<Value>> {
        self.check_connector(connector)?;
        let (state, mut values) = (&mut self.system.state, Vec::new());
        let outcome = state.assembly.run(connector, Phase::Whole, &mut state.clocks, Some(&mut values));
        outcome
            .map(|()| values)
            .map_err(|error| state.connector_failed(error, &self.system.plan.connections[connector]))
    }

    /// Runs a connector now, whatever the clocks say.
    ///
    /// See [`evaluate`](Self::evaluate) for an example.
    ///
    /// # Errors
    /// If there is no such connector, it fails, or the run has ended.
    pub fn fire(&mut self, connector: usize) -> Result {
        self.check_connector(connector).and_then(|()| self.check_running())?;
        self.system.state.fire(&self.system.plan, connector, Phase::Whole)
    }
}
