//! A problem: components, their connections and their settings, ready to run any number of times.

use std::fmt;
use std::sync::Arc;

use super::access::Located;
use super::assembly::{Assembled, Assembly, Boxes, Link, Parts};
use super::check::{Member, Wiring};
use super::checkpoint::Resumed;
use super::plan::{Entry, Plan, checked};
use super::settings::Edit;
use super::{Builder, ConnectedVariable, Timing};
use crate::agents::context::{Context, PassSettings};
use crate::base::error::Result;
use crate::component::{Component, Erased};
use crate::compute::SimdLevel;
use crate::data::value::{Role, Value, Variable};

/// How long a run is.
///
/// See [`Problem::with_length`] for an example.
#[derive(Clone, Copy, Debug, PartialEq, crate::Stored)]
#[non_exhaustive]
pub enum Length {
    /// The run lasts for this many syncs.
    Steps(u64),
    /// The run lasts until this time.
    Until(f64),
}

/// Components and the connectors between them. Running it does not change it.
///
/// Make one with [`connect!`](crate::connect) or [`Problem::builder`], and run it with
/// [`Run`](crate::Run) or [`simulate!`](crate::simulate). A lone component converts into one.
///
/// ```
/// # use siren::prelude::*;
/// # #[component] struct Tank { #[input(default = 0.0)] inflow: f64, #[state(init = 1.0)] level: f64 }
/// # impl Model for Tank { fn step(&mut self, _: &mut Context) -> Result { self.level += self.inflow; Ok(()) } }
/// let problem = connect! {
///     let upper: Tank;
///     let lower: Tank;
///
///     upper.level -> lower.inflow;
/// };
/// assert_eq!(problem.components(), ["upper", "lower"]);
/// assert_eq!(problem.connectors(), ["upper.level -> lower.inflow"]);
/// assert_eq!(Run::steps(2).solve(&problem)?.last::<f64>("lower.level")?, 3.0);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Problem {
    pub(crate) plan: Arc<Plan>,
    pub(super) assembly: Box<dyn Assembly>,
    pub(crate) timings: Vec<Timing>,
    pub(crate) length: Length,
    pub(super) description: Option<String>,
    pub(crate) resumed: Option<Resumed>,
    /// The latest write to each name, in order, since the problem was made or resumed.
    pub(crate) edits: Vec<Edit>,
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
            records: part.records(),
            is_bare: false,
            follows_time: part.as_series().is_some(),
            has_constraints: part.as_equation().is_some_and(|equation| equation.has_constraints()),
        }
    };
    let plan = Arc::new(Plan::new(wiring.members.iter().enumerate().map(entry).collect(), wiring));
    Problem {
        plan,
        assembly: Box::new(Assembled { parts, links }),
        timings,
        length: Length::Steps(100),
        description: None,
        resumed: None,
        edits: Vec::new(),
    }
}

/// Gives a `connect!` with a syntax error its type, so that the code around it is still checked.
pub fn unreachable_problem() -> Problem {
    unreachable!("this call is only written beside a compile error")
}

impl Problem {
    /// Starts a problem whose names are given at run time.
    ///
    /// See [`Builder`] for an example.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// The problem of an SBML file that is named in place of a model.
    #[cfg(all(feature = "cli", feature = "sbml"))]
    pub(crate) fn of_sbml(path: &str) -> Result<Self> {
        let model = crate::equations::Sbml::load(path)?;
        let title = model.title().to_owned();
        let mut problem = Self::from(model).with_description(title).with_length(Length::Until(100.0));
        Arc::get_mut(&mut problem.plan).expect("it has just been made").entries[0].is_bare = true;
        Ok(problem)
    }

    /// Sets the length of a run that does not give its own. The default is 100 steps.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Steps { #[state] taken: u32 }
    /// # impl Model for Steps { fn step(&mut self, _: &mut Context) -> Result { self.taken += 1; Ok(()) } }
    /// let problem = Problem::from(Steps::default()).with_length(Length::Steps(7));
    /// assert_eq!(Run::default().solve(problem)?.last::<u32>("taken")?, 7);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn with_length(self, length: Length) -> Self {
        Self { length, ..self }
    }

    /// Sets the problem's description, in place of its components' doc comments.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Colony { #[param(default = 2, live)] factor: u64, #[state(init = 1)] cells: u64 }
    /// # impl Model for Colony { fn step(&mut self, _: &mut Context) -> Result { self.cells *= self.factor; Ok(()) } }
    /// let problem = Problem::from(Colony::default()).with_description("Yeast in a flask.");
    /// assert_eq!(problem.description(), "Yeast in a flask.");
    /// ```
    pub fn with_description(self, description: impl Into<String>) -> Self {
        Self { description: Some(description.into()), ..self }
    }

    /// The problem's description, which by default is made of its components' doc comments.
    ///
    /// See [`with_description`](Self::with_description) for an example.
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
    ///
    /// See [`Problem`] for an example.
    pub fn components(&self) -> Vec<&str> {
        self.plan.names().collect()
    }

    /// The name and declaration of every variable and lane, including special ones such as `#time`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Colony { #[param(default = 2, live)] factor: u64, #[state(init = 1)] cells: u64 }
    /// # impl Model for Colony { fn step(&mut self, _: &mut Context) -> Result { self.cells *= self.factor; Ok(()) } }
    /// let (name, declaration) = &Problem::from(Colony::default()).variables()[0];
    /// assert_eq!(name.to_string(), "colony.factor");
    /// assert_eq!(declaration.role, siren::Role::LiveParam);
    /// ```
    pub fn variables(&self) -> Vec<(ConnectedVariable, &'static Variable)> {
        self.plan.variables().into_iter().map(|found| (found.name, found.declaration)).collect()
    }

    /// The connectors in order, as text.
    ///
    /// See [`Problem`] for an example.
    pub fn connectors(&self) -> Vec<String> {
        self.plan.connections.iter().map(ToString::to_string).collect()
    }

    /// A variable's value before `init`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Colony { #[param(default = 2, live)] factor: u64, #[state(init = 1)] cells: u64 }
    /// # impl Model for Colony { fn step(&mut self, _: &mut Context) -> Result { self.cells *= self.factor; Ok(()) } }
    /// let problem = Problem::from(Colony::default());
    /// assert_eq!(problem.value("cells")?.to_string(), "1");
    /// assert_eq!(problem.get::<u64>("colony.factor")?, 2);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If there is no such variable.
    pub fn value(&self, name: &str) -> Result<Value> {
        self.starting_value(&self.plan.locate(name, &[])?)
    }

    /// Like [`value`](Self::value), but converts the value to a `T`.
    ///
    /// See [`value`](Self::value) for an example.
    ///
    /// # Errors
    /// If there is no such variable, or it is not a `T`.
    pub fn get<T: crate::data::value::Data>(&self, name: &str) -> Result<T> {
        self.value(name)?.to().map_err(|error| error.within(format!("reading `{name}`")))
    }

    /// The date that is time 0, if the problem has a time series with dates.
    pub(crate) fn epoch(&self) -> Result<Option<String>> {
        let (mut assembly, engine) =
            (self.assembly.clone(), PassSettings { simd: SimdLevel::Scalar, tiny_chunks: false });
        for (i, entry) in
            self.plan.entries.iter().enumerate().filter(|(_, entry)| entry.follows_time && self.resumed.is_none())
        {
            assembly.part_mut(i).init(&mut Context::new(0, 0, &entry.name, 0.0, engine))?;
        }
        Ok(self.plan.epoch(|i| assembly.part(i))?.map(String::from))
    }

    pub(crate) fn clone_part(&self, component: usize) -> Box<dyn Erased> {
        self.assembly.part(component).boxed()
    }

    pub(crate) fn starting_value(&self, found: &Located) -> Result<Value> {
        found.get(self.assembly.part(found.component), 0.0)
    }

    /// The value that variable number `index` has unless it is set, or `None` if that follows from other variables.
    pub(crate) fn default_of(&self, found: &Located, index: usize) -> Option<Value> {
        let value = self.assembly.part(found.component).get_default(index);
        let ty = found.declaration.ty;
        let is_number = matches!(found.each().unwrap_or(ty), crate::data::value::Type::Float(_));
        (!(is_number && value == Value::Missing)).then_some(value)
    }

    #[cfg(feature = "cli")]
    pub(crate) fn timestep(&self, component: usize) -> f64 {
        let own_step = |i: usize| self.timings[i].timestep.unwrap_or_else(|| self.assembly.part(i).timestep());
        let part = |i: usize| (self.assembly.part(i), self.timings[i]);
        own_step(component).min(self.plan.longest_default_step(component, &part, &own_step))
    }

    /// Checks the parameters and timings, since a struct literal bypasses their ranges, and the inputs of a lone
    /// component.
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
        let wiring =
            Wiring { members: &[Member { name: C::NAME, variables: Component::variables(&component) }], wires: &[] };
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
