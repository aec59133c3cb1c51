//! What acts on a state beside its own equation: agents that take it up or secrete it, and cells that are held at a value.
#![allow(missing_docs, reason = "public only for the macros")]

use std::sync::Arc;

use super::transport::{Coefficient, Diffusivity, Transport};
use crate::base::error::{Error, Result};
use crate::base::store::stored;
use crate::data::value::{AgentId, ById, Data, Digest, Type, Value};
use crate::geometry::mesh::{Layout, MeshField, Samples};

/// What is added to one state's equation throughout a segment. A list is empty if it does not apply.
#[derive(Clone, Debug, Default)]
pub(super) struct Terms {
    /// The cells whose value is held, in order.
    pub(super) held: Vec<usize>,
    /// The faces between held cells and free ones, in the order of the free cells.
    rim: Vec<Rim>,
    /// In each cell, the agents' first-order rate of uptake and their rate of secretion.
    pub(super) sinks: Vec<f64>,
    sources: Vec<f64>,
    /// Whether the agents are to be told what they took, so that the state's integral over time is needed.
    pub(super) is_counted: bool,
}

/// A face between a free cell and a held one.
#[derive(Clone, Copy, Debug)]
struct Rim {
    free: usize,
    held: usize,
    axis: usize,
    face: [usize; 3],
}

impl Terms {
    pub(super) fn clear(&mut self) {
        self.held.clear();
        self.rim.clear();
        self.sinks.clear();
        self.sources.clear();
        self.is_counted = false;
    }

    /// Adds the agents' part to the `rates` of the cells from `first` on, which have these `values`.
    #[inline]
    pub(super) fn add_to(&self, first: usize, values: &[f64], rates: &mut [f64]) {
        if !self.sinks.is_empty() {
            let all = self.sources[first..].iter().zip(&self.sinks[first..]).zip(values);
            rates.iter_mut().zip(all).for_each(|(rate, ((source, sink), value))| *rate += source - sink * value);
        }
    }

    /// Holds the cells at these places, which may repeat.
    pub(super) fn set_held(&mut self, layout: &Layout, places: impl Iterator<Item = usize>) {
        self.held.extend(places);
        radsort::sort(&mut self.held);
        self.held.dedup();
        for &held in &self.held {
            for (axis, high) in (0..layout.dimensions).flat_map(|axis| [(axis, false), (axis, true)]) {
                let mut face = layout.cell(held);
                let free = layout.beside(held, face, axis, high).filter(|it| self.held.binary_search(it).is_err());
                face[axis] += usize::from(high);
                self.rim.extend(free.map(|free| Rim { free, held, axis, face }));
            }
        }
        self.rim.sort_by_key(|rim| rim.free);
    }

    /// Clears the rates of held cells among those from `first` on. A cell is held right up to its faces, so its
    /// neighbours are half as far from the value as `transport` took them to be, and get that diffusion once more.
    #[inline]
    pub(super) fn hold(&self, field: &Samples, transport: &Transport, first: usize, rates: &mut [f64]) {
        for &Rim { free, held, axis, face } in &self.rim[self.rim.partition_point(|rim| rim.free < first)..] {
            let Some(rate) = rates.get_mut(free - first) else { break };
            *rate += transport.conductance(&field.layout, axis, face) * (field.values[held] - field.values[free]);
        }
        let held = &self.held[self.held.partition_point(|&place| place < first)..];
        held.iter().map_while(|place| rates.get_mut(place - first).map(|rate| *rate = 0.0)).for_each(drop);
    }

    pub(super) fn include(&mut self, agents: &mut Sources, layout: &Layout) -> Result {
        if agents.agents.is_empty() {
            return Ok(());
        }
        self.is_counted |= agents.is_counted;
        for (own, more) in [&mut self.sinks, &mut self.sources].into_iter().zip(agents.on(layout)?) {
            if own.is_empty() {
                own.extend_from_slice(&more.values);
            } else {
                super::vectors::add_scaled(own, 1.0, &more.values);
            }
        }
        Ok(())
    }
}

/// The cells that a state's `held` names, as masks, each with the value for its cells.
#[diagnostic::on_unimplemented(
    message = "`held` cannot have the type `{Self}` in {D} dimensions",
    note = "write `held = (&self.mask, value)`, with a `MeshField<{D}>` that is not zero in the cells to hold, or an array of such pairs"
)]
pub trait Holding<const D: usize> {
    fn each(&self, visit: &mut dyn FnMut(&Samples, Coefficient<'_>));
}

impl<const D: usize, V: Diffusivity<D>> Holding<D> for (&MeshField<D>, V) {
    fn each(&self, visit: &mut dyn FnMut(&Samples, Coefficient<'_>)) {
        visit(&self.0.0, self.1.coefficient());
    }
}

impl<const D: usize, V: Diffusivity<D>, const N: usize> Holding<D> for [(&MeshField<D>, V); N] {
    fn each(&self, visit: &mut dyn FnMut(&Samples, Coefficient<'_>)) {
        self.iter().for_each(|pair| pair.each(visit));
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Source {
    pub(crate) position: [f64; 3],
    pub(crate) uptake: f64,
    pub(crate) secretion: f64,
}

/// An [`Exchange`] whose dimension is known only at run time.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    agents: Arc<ById<Source>>,
    is_counted: bool,
    /// How long these agents have acted, and the state's integral over that time.
    pub(super) elapsed: f64,
    pub(super) exposure: Option<Samples>,
    /// The rates of uptake and secretion in each cell, made on demand.
    densities: Option<Arc<[Samples; 2]>>,
}

impl Sources {
    pub(super) fn is_counted(&self) -> bool {
        self.is_counted && !self.agents.is_empty()
    }

    fn on(&mut self, layout: &Layout) -> Result<&[Samples; 2]> {
        if self.densities.as_ref().is_none_or(|made| made[0].layout != *layout) {
            let [mut sinks, mut sources] =
                [(); 2].map(|()| Samples { layout: *layout, values: vec![0.0; layout.len()] });
            let per_volume = 1.0 / layout.cell_volume();
            for (id, agent) in self.agents.iter() {
                layout.check_holds(id.get(), agent.position)?;
                layout.share(agent.position, |place, weight| {
                    sinks.values[place] += weight * per_volume * agent.uptake;
                    sources.values[place] += weight * per_volume * agent.secretion;
                });
            }
            self.densities = Some(Arc::new([sinks, sources]));
        }
        Ok(self.densities.as_ref().expect("they have just been made"))
    }
}

/// Agents that take up a state of a [`Pde`](crate::Pde), or secrete it.
///
/// Mark a field of this type `#[exchange(state)]`, and connect the agents to it with
/// [`maps::uptake`](crate::maps::uptake), [`maps::secretion`](crate::maps::secretion) or
/// [`maps::exchange`](crate::maps::exchange). Their rates become terms of the equation, so they are right with any time
/// step.
///
/// ```
/// # use siren::prelude::*;
/// #[derive(Agent, Clone)]
/// struct Cell { #[agent(position)] pos: Vec2, uptake: f64 }
/// # #[component] struct Tissue { #[agents] cells: Population<Cell, Field2D> }
/// # impl Model for Tissue {
/// #     fn init(&mut self, _: &mut Context) -> Result {
/// #         self.cells = Population::new(Field2D::bounded(1.0, 1.0)?);
/// #         self.cells.spawn_all([Cell { pos: Vec2::splat(0.5), uptake: 0.5 }])
/// #     }
/// # }
///
/// #[component(pde)]
/// struct Dish {
///     #[state(diffusion = 1e4)]
///     sugar: MeshField<2>,
///     #[exchange(sugar)]
///     cells: Exchange<2>,
///     #[output(self.sugar.total())]
///     left: f64,
/// }
/// # impl Pde for Dish {
/// #     fn init(&mut self, _: &mut Context) -> Result { Mesh::new([8, 8], [1.0, 1.0]).map(|mesh| self.sugar = mesh.fill(1.0)) }
/// # }
///
/// let problem = connect! {
///     let tissue: Tissue;
///     let dish: Dish;
///     (tissue.cells.pos, tissue.cells.uptake) -> dish.cells via maps::uptake;
/// };
/// // One cell clears half of the dish's volume in a unit of time.
/// let left: f64 = Run::until(2.0).solve(problem)?.last("left")?;
/// assert!((left - (-1_f64).exp()).abs() < 1e-4);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Exchange<const D: usize>(Sources);

impl<const D: usize> Exchange<D> {
    pub(crate) fn new(agents: ById<Source>, is_counted: bool) -> Result<Self> {
        let is_valid = |agent: &Source| (0.0..f64::INFINITY).contains(&agent.uptake) && agent.secretion.is_finite();
        let invalid = agents.iter().find(|(_, agent)| !is_valid(agent)).map(|(id, agent)| (id, *agent));
        match invalid {
            Some((id, Source { uptake, secretion, .. })) => Err(Error::new(format!(
                "agent {id} has an uptake of {uptake} and a secretion of {secretion}; both must be finite, and the uptake 0 or more"
            ))),
            None => Ok(Self(Sources { agents: Arc::new(agents), is_counted, ..Sources::default() })),
        }
    }

    /// What an agent has taken up, less what it has secreted, since it was connected.
    pub(crate) fn gain(&self, id: AgentId) -> f64 {
        let (Some(agent), Some(Samples { layout, values })) = (self.0.agents.get(id), &self.0.exposure) else {
            return 0.0;
        };
        let mut exposure = 0.0;
        layout.share(agent.position, |place, weight| exposure += weight * values[place]);
        agent.uptake * exposure - agent.secretion * self.0.elapsed
    }

    /// What the agents have taken from the field, less what they have secreted, that
    /// [`maps::exchange`](crate::maps::exchange) has yet to hand them. It is the missing term in a budget.
    ///
    /// ```
    /// assert_eq!(siren::Exchange::<3>::default().pending(), 0.0);
    /// ```
    pub fn pending(&self) -> f64 {
        self.0.agents.ids().iter().fold(0.0, |sum, &id| sum + self.gain(id))
    }

    #[doc(hidden)]
    pub fn sources_mut(&mut self) -> &mut Sources {
        &mut self.0
    }
}

impl<const D: usize> Data for Exchange<D> {
    const TYPE: Type = Type::Object(["Exchange", "Exchange<1>", "Exchange<2>", "Exchange<3>"][D]);

    fn to_value(&self) -> Value {
        Value::Object(Arc::new(self.clone()))
    }
    fn from_value(value: &Value) -> Result<Self> {
        value.as_object().cloned().ok_or_else(|| Error::usage(format!("`{value}` is not a valid `{}`", Self::TYPE)))
    }
    fn has_nan(&self) -> bool {
        false
    }
    fn add_to(&self, digest: &mut Digest) {
        digest.add_stored(self);
    }
}

stored!("Source" for Source { position, uptake, secretion });
stored!("Exchange" for Sources { agents, is_counted, elapsed, exposure } with { densities: None });
stored!("Exchange" [const D: usize] for Exchange<D>: [(); D] { 0 });
