//! Assembling a problem from names given at run time.

use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::access::Located;
use super::assembly::{Inherited, Joined, Link, Parts, Shown, link};
use super::check::{Member, Mode, Wire, Wiring};
use super::connected::is_name;
use super::typed::at;
use super::verify::{Passage, check, passage};
use super::{Clock, ConnectedVariable, Problem, Timing, assemble};
use crate::base::error::{Error, Result};
use crate::component::{Component, Erased};
use crate::data::value::Value;

type Convert = Arc<dyn Fn(&[Value]) -> Result<Vec<Value>> + Send + Sync>;

/// Assembles a [`Problem`] in a loop or from a file, with the checks and messages of [`connect!`](crate::connect).
///
/// ```
/// # use siren::prelude::*;
/// # #[component(ode)]
/// # struct Tank { #[input(default = 0.0)] inflow: f64, #[state(init = 1.0)] level: f64 }
/// # impl Ode for Tank {
/// #     fn rates(&self, _: f64, rate: &mut TankState) { rate.level = self.inflow - self.level; }
/// # }
/// let mut builder = Problem::builder();
/// for i in 0..3 {
///     builder.component(format!("tank{i}"), Tank::default()).timestep(0.1);
/// }
/// builder.connect(["tank0.level"], ["tank1.inflow"]);
/// builder.connect(["tank1.level"], ["tank2.inflow"]).via(|v| Ok(vec![(0.5 * v[0].to::<f64>()?).into()]));
/// let problem = builder.build()?;
/// assert_eq!(problem.components(), ["tank0", "tank1", "tank2"]);
/// assert!(Run::until(1.0).solve(problem)?.last::<f64>("tank1.level")? > 0.5);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Builder {
    names: Vec<String>,
    parts: Joined,
    timings: Vec<Timing>,
    connectors: Vec<Connector>,
    /// The problem that the builder started from.
    base: Option<Arc<Problem>>,
}

/// A connector in a [`Builder`].
///
/// See [`via`](Self::via) for an example.
#[derive(Clone)]
pub struct Connector {
    sides: [Vec<String>; 2],
    mode: Mode,
    via: Option<Convert>,
    /// For a connector of the problem that the builder started from: its number there, and whether it has a `via`.
    inherited: Option<(usize, bool)>,
}

impl Connector {
    /// Converts the inputs, in order, into a value for each output.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Tank { #[input(default = 0.0)] inflow: f64, #[state(init = 1.0)] level: f64 }
    /// # impl Model for Tank { fn step(&mut self, _: &mut Context) -> Result { self.level += self.inflow; Ok(()) } }
    /// # let mut builder = Problem::builder();
    /// # builder.component("upper", Tank::default());
    /// # builder.component("lower", Tank::default());
    /// builder.connect(["upper.level"], ["lower.inflow"]).via(|inputs| {
    ///     let level: f64 = inputs[0].to()?;
    ///     Ok(vec![(0.5 * level).into()])
    /// });
    /// assert_eq!(Run::steps(1).solve(builder.build()?)?.last::<f64>("lower.inflow")?, 0.5);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn via(&mut self, convert: impl Fn(&[Value]) -> Result<Vec<Value>> + Send + Sync + 'static) -> &mut Self {
        self.via = Some(Arc::new(convert));
        self
    }

    /// Makes the connector implicit: it never runs, and only tells the loop check that the outputs depend on the
    /// inputs.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Tank { #[input(default = 0.0)] inflow: f64, #[state(init = 1.0)] level: f64 }
    /// # impl Model for Tank { fn step(&mut self, _: &mut Context) -> Result { self.level += self.inflow; Ok(()) } }
    /// # let mut builder = Problem::builder();
    /// # builder.component("upper", Tank::default());
    /// # builder.component("lower", Tank::default());
    /// builder.connect(["upper.level"], ["lower.inflow"]).implicit();
    /// assert_eq!(Run::steps(1).solve(builder.build()?)?.last::<f64>("lower.inflow")?, 0.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn implicit(&mut self) -> &mut Self {
        self.mode = Mode::Implicit;
        self
    }

    /// Makes the connector read its inputs before any connector writes, which breaks an algebraic loop.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Tank { #[input(default = 0.0)] inflow: f64, #[state(init = 1.0)] level: f64 }
    /// # impl Model for Tank { fn step(&mut self, _: &mut Context) -> Result { self.level += self.inflow; Ok(()) } }
    /// # let mut builder = Problem::builder();
    /// # builder.component("upper", Tank::default());
    /// # builder.component("lower", Tank::default());
    /// builder.connect(["upper.level"], ["lower.level"]);
    /// let back = builder.connect(["lower.level"], ["upper.level"]);
    /// back.delayed(); // Without this, `build` reports an algebraic loop.
    /// assert!(builder.build().is_ok());
    /// ```
    pub fn delayed(&mut self) -> &mut Self {
        self.mode = Mode::Delayed;
        self
    }

    /// Solves the algebraic loop that this connector closes at each sync, to the relative `tolerance`, in at most
    /// `limit` iterations.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Tank { #[input(default = 0.0)] inflow: f64, #[state(init = 1.0)] level: f64 }
    /// # impl Model for Tank { fn step(&mut self, _: &mut Context) -> Result { self.level += self.inflow; Ok(()) } }
    /// # let mut builder = Problem::builder();
    /// # builder.component("upper", Tank::default());
    /// # builder.component("lower", Tank::default());
    /// // Solves x = x / 2 + 1.
    /// builder.connect(["upper.inflow"], ["lower.inflow"]);
    /// builder
    ///     .connect(["lower.inflow"], ["upper.inflow"])
    ///     .via(|x| Ok(vec![(x[0].to::<f64>()? / 2.0 + 1.0).into()]))
    ///     .iterate(1e-9, 20);
    /// let x: f64 = Run::steps(1).solve(builder.build()?)?.last("upper.inflow")?;
    /// assert!((x - 2.0).abs() < 1e-6);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn iterate(&mut self, tolerance: f64, limit: u32) -> &mut Self {
        self.mode = Mode::Iterate(tolerance, limit);
        self
    }

    /// The connector with a pair for each output, if it sends one value to several.
    fn in_pairs(&self) -> Self {
        let mut paired = self.clone();
        if let ([input], outputs @ [_, ..], None) = (&self.sides[0][..], &self.sides[1][..], &self.via)
            && self.mode != Mode::Implicit
            && self.inherited.is_none()
        {
            paired.sides[0] = vec![input.clone(); outputs.len()];
        }
        paired
    }

    fn link(&self, wire: &Wire<'_>) -> Option<Box<dyn Link<Joined>>> {
        if let Some((number, _)) = self.inherited {
            return Some(Box::new(Inherited(number)));
        }
        let [inputs, outputs] =
            [wire.inputs, wire.outputs].map(|ends| ends.iter().map(Located::new).collect::<Vec<_>>());
        let (via, count) = (self.via.clone(), outputs.len());
        let pairs = wire.inputs.iter().zip(wire.outputs).filter(|_| wire.is_pairwise());
        let passages: Vec<_> = pairs.filter_map(|(from, to)| passage(from, to).ok()).collect();
        let read = move |parts: &Joined, clocks: &[Clock]| {
            let get = |end: &Located| end.get(parts.part(end.component), clocks[end.component].local);
            let values: Vec<_> = inputs.iter().map(get).collect::<Result<_>>()?;
            let Some(via) = &via else { return Ok(values) };
            match via(&values)? {
                values if values.len() == count => Ok(values),
                values => Err(Error::new(format!(
                    "this connector writes {count} variables, but its `via` returns {}",
                    values.len()
                ))),
            }
        };
        let write = move |parts: &mut Joined, clocks: &mut [Clock], values: Vec<Value>, shown: Shown<'_>| {
            if let Some(shown) = shown {
                *shown = values;
                return Ok(());
            }
            outputs.iter().zip(values).enumerate().try_for_each(|(k, (end, mut value))| {
                let (part, clock) = (parts.part_mut(end.component), &mut clocks[end.component]);
                let Passage { becomes_float, is_repeated } = passages.get(k).copied().unwrap_or_default();
                becomes_float
                    .then(|| value.check_exact())
                    .transpose()
                    .map_err(|error| at(error, "writing", &end.name))?;
                if is_repeated {
                    value = value.for_each_of(end.get(part, clock.local)?);
                }
                end.set(part, clock, value)
            })
        };
        link(read, write).filter(|_| wire.runs())
    }
}

impl Builder {
    /// Adds a component, and returns its timing to adjust. Components step in the order added.
    ///
    /// See [`Builder`] for an example.
    pub fn component(&mut self, name: impl Into<String>, component: impl Component) -> &mut Timing {
        self.add(name.into(), Box::new(component))
    }

    pub(crate) fn add(&mut self, name: String, component: Box<dyn Erased>) -> &mut Timing {
        self.names.push(name);
        self.parts.own.push(component);
        self.timings.push(Timing::default());
        self.timings.last_mut().expect("one was just added")
    }

    /// Adds a connector between variables named in full, and returns it to adjust. Connectors run in the order added.
    ///
    /// See [`Builder`] for an example.
    pub fn connect(
        &mut self,
        inputs: impl IntoIterator<Item: fmt::Display>,
        outputs: impl IntoIterator<Item: fmt::Display>,
    ) -> &mut Connector {
        let inputs = inputs.into_iter().map(|name| name.to_string()).collect();
        let outputs = outputs.into_iter().map(|name| name.to_string()).collect();
        self.connectors.push(Connector { sides: [inputs, outputs], mode: Mode::InOrder, via: None, inherited: None });
        self.connectors.last_mut().expect("one was just added")
    }

    /// Adds a connector that writes nothing, and gives its inputs to `observe` at every sync.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Tank { #[input(default = 0.0)] inflow: f64, #[state(init = 1.0)] level: f64 }
    /// # impl Model for Tank { fn step(&mut self, _: &mut Context) -> Result { self.level += self.inflow; Ok(()) } }
    /// # let mut builder = Problem::builder();
    /// # builder.component("upper", Tank::default());
    /// # builder.component("lower", Tank::default());
    /// let (sender, levels) = std::sync::mpsc::channel();
    /// builder.observe(["upper.level"], move |values| sender.send(values[0].clone()).unwrap());
    /// Run::steps(3).solve(builder.build()?)?;
    /// assert_eq!(levels.try_iter().count(), 3);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn observe(
        &mut self,
        inputs: impl IntoIterator<Item: fmt::Display>,
        observe: impl Fn(&[Value]) + Send + Sync + 'static,
    ) -> &mut Connector {
        self.connect(inputs, [""; 0]).via(move |values| {
            observe(values);
            Ok(Vec::new())
        })
    }

    /// Checks the wiring and makes the problem.
    ///
    /// See [`Builder`] for an example.
    ///
    /// # Errors
    /// With every independent mistake, each on a line of its own.
    pub fn build(&self) -> Result<Problem> {
        let invalid = self.names.iter().filter(|name| !is_name(name));
        all(invalid.map(|name| {
            Err(Error::usage(format!("`{name}` cannot name a component; use letters, digits, `_` and `-`")))
        }))?;
        let connectors: Vec<_> = self.connectors.iter().map(Connector::in_pairs).collect();
        let texts = connectors.iter().flat_map(|connector| connector.sides.iter().flatten());
        let names: Vec<Result<ConnectedVariable>> = texts.map(|text| text.parse()).collect();
        all(names.iter().map(|name| name.clone().map(drop)))?;

        let members: Vec<_> = self
            .names
            .iter()
            .enumerate()
            .map(|(i, name)| Member { name, variables: self.parts.part(i).variables() })
            .collect();
        let positions: FxHashMap<_, _> =
            self.names.iter().map(String::as_str).enumerate().map(|(i, name)| (name, i)).rev().collect();
        let ends: Vec<_> = names
            .iter()
            .flatten()
            .map(|name| name.endpoint(&members, positions.get(name.component()).copied()))
            .collect();
        let mut rest = &ends[..];
        let wires: Vec<_> = (connectors.iter())
            .map(|connector| {
                let [inputs, outputs] =
                    connector.sides.each_ref().map(|side| rest.split_off(..side.len()).unwrap_or_default());
                let converts = connector.inherited.map_or(connector.via.is_some(), |(_, converts)| converts);
                Wire { mode: connector.mode, converts, inputs, outputs }
            })
            .collect();
        let wiring = Wiring { members: &members, wires: &wires };
        all(check(&wiring))?;
        let links = connectors.iter().zip(&wires).map(|(connector, wire)| connector.link(wire)).collect();
        let mut problem = assemble(&wiring, self.parts.clone(), self.timings.clone(), links);
        if let Some(base) = &self.base {
            (problem.length, problem.description) = (base.length, base.description.clone());
            problem.edits.clone_from(&base.edits);
        }
        Ok(problem)
    }
}

impl Problem {
    /// A builder that starts with this problem's components, connectors and settings, to add more to.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Tank { #[input(default = 0.0)] inflow: f64, #[state(init = 1.0)] level: f64 }
    /// # impl Model for Tank { fn step(&mut self, _: &mut Context) -> Result { self.level += self.inflow; Ok(()) } }
    /// let pair = connect! {
    ///     let upper: Tank;
    ///     let middle: Tank;
    ///     upper.level -> middle.inflow via |level| 2.0 * level;
    /// };
    /// let mut builder = pair.to_builder()?;
    /// builder.component("lower", Tank::default());
    /// builder.connect(["middle.level"], ["lower.inflow"]);
    /// assert_eq!(Run::steps(2).solve(builder.build()?)?.last::<f64>("lower.level")?, 1.0 + 1.0 + 3.0);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the problem starts from a checkpoint.
    pub fn to_builder(&self) -> Result<Builder> {
        self.check_unstarted()?;
        let connectors = self.plan.connections.iter().enumerate().map(|(number, it)| Connector {
            sides: [&it.inputs, &it.outputs].map(|ends| ends.iter().map(|end| end.name.to_string()).collect()),
            mode: it.mode,
            via: None,
            inherited: Some((number, it.converts)),
        });
        Ok(Builder {
            names: self.plan.names().map(String::from).collect(),
            parts: Joined { base: Some(self.assembly.clone()), inherited: self.timings.len(), own: Vec::new() },
            timings: self.timings.clone(),
            connectors: connectors.collect(),
            base: Some(Arc::new(self.clone())),
        })
    }

    /// One component with its settings, as a problem of its own.
    #[cfg(feature = "python")]
    pub(crate) fn alone(&self, name: &str) -> Result<Self> {
        self.check_unstarted()?;
        let unknown = || Error::unknown("there is no component", name, self.plan.names());
        let i = self.plan.position(name).ok_or_else(unknown)?;
        let wiring = Wiring { members: &[Member { name, variables: self.plan.entries[i].variables }], wires: &[] };
        Ok(assemble(&wiring, vec![self.clone_part(i)], vec![self.timings[i]], Vec::new()).with_length(self.length))
    }

    pub(crate) fn check_unstarted(&self) -> Result {
        match self.resumed {
            Some(_) => Err(Error::usage("a model that starts from a checkpoint cannot be wired differently")),
            None => Ok(()),
        }
    }
}

fn all(outcomes: impl IntoIterator<Item = Result>) -> Result {
    let mistakes: Vec<_> = outcomes.into_iter().filter_map(Result::err).map(|error| error.to_string()).collect();
    if mistakes.is_empty() { Ok(()) } else { Err(Error::usage(mistakes.join("\n"))) }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").field("components", &self.names).field("connectors", &self.connectors).finish()
    }
}

impl fmt::Debug for Connector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} -> {:?}", self.sides[0], self.sides[1])
    }
}
