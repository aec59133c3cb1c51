//! Ready-made functions for `via`, between agents and the fields or fluids around them.
//!
//! ```text
//! (medium.level, colony.cells.pos) -> colony.cells.food via maps::sample;
//! (medium.level, colony.cells.pos, colony.cells.waste) -> medium.level via maps::deposit;
//! (colony.cells.pos, colony.cells.uptake) -> medium.cells via maps::uptake;
//! (coarse.level, fine.level) -> fine.level via maps::resample;
//! (water.#semi, colony.cells.pos) -> colony.cells.flow via maps::velocity;
//! (colony.cells.pos, colony.cells.drag) -> water.forces via maps::push;
//! ```
//!
//! `docs/coupling/colony.md` uses these functions in a whole model. They go through the agents in id order.

use crate::base::error::{Error, Result};
use crate::data::value::ById;
use crate::equations::pde::Source;
use crate::equations::{Exchange, Sph, SphVector};
use crate::geometry::mesh::{MeshField, Point};

fn check_mesh<const D: usize>(field: &MeshField<D>) -> Result {
    if field.is_empty() { Err(Error::new("the field has no mesh; give it one in `init`")) } else { Ok(()) }
}

fn check_positions<const D: usize>(field: &MeshField<D>, positions: &ById<impl Point<D>>) -> Result {
    check_mesh(field)?;
    positions.iter().try_for_each(|(id, position)| field.0.layout.check_holds(id.get(), position.padded()))
}

/// The field's value [`at`](MeshField::at) each agent's position.
///
/// ```
/// # use siren::prelude::*;
/// # let cell = AgentId::new(0);
/// # let positions = ById::from_iter([(cell, DVec2::new(1.5, 2.5))]);
/// let sugar = Mesh::new([4, 4], [4.0, 4.0])?.fill(2.0);
/// assert_eq!(maps::sample(sugar, positions)?.get(cell), Some(&2.0));
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// If the field has no mesh, or an agent is over a cell outside it.
pub fn sample<const D: usize>(field: MeshField<D>, positions: ById<impl Point<D>>) -> Result<ById<f64>> {
    check_positions(&field, &positions).map(|()| positions.map(|position| field.at(position)))
}

/// The field's [`gradient`](MeshField::gradient) at each agent's position.
///
/// ```
/// # use siren::prelude::*;
/// # let cell = AgentId::new(0);
/// # let positions = ById::from_iter([(cell, DVec2::new(1.5, 2.5))]);
/// let sugar = Mesh::new([4, 4], [4.0, 4.0])?.field(|point| 3.0 * point.x);
/// assert_eq!(maps::gradient(sugar, positions)?.get(cell), Some(&DVec2::new(3.0, 0.0)));
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// If the field has no mesh, or an agent is over a cell outside it.
pub fn gradient<const D: usize, P: Point<D>>(field: MeshField<D>, positions: ById<P>) -> Result<ById<P>> {
    check_positions(&field, &positions).map(|()| positions.map(|position| field.gradient(position)))
}

/// The field with each agent's amount [added](MeshField::add) at its position. Its total rises by their sum.
///
/// ```
/// # use siren::prelude::*;
/// # let cell = AgentId::new(0);
/// # let positions = ById::from_iter([(cell, DVec2::new(1.5, 2.5))]);
/// let waste = Mesh::new([4, 4], [4.0, 4.0])?.fill(1.0);
/// let secreted = ById::from_iter([(cell, 2.0)]);
/// assert_eq!(maps::deposit(waste, positions, secreted)?.total(), 16.0 + 2.0);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// As for [`sample`], and if an agent has an amount and no position.
pub fn deposit<const D: usize>(
    mut field: MeshField<D>,
    positions: ById<impl Point<D>>,
    amounts: ById<impl Into<f64>>,
) -> Result<MeshField<D>> {
    check_positions(&field, &positions)?;
    amounts.zip_with(&positions, |amount, &position| field.add(position, amount.into()))?;
    Ok(field)
}

/// Like [`deposit`], on a field of zeros with the mesh of `like`. Its total is the sum of the amounts.
///
/// ```
/// # use siren::prelude::*;
/// # let sugar = Mesh::new([4, 4], [4.0, 4.0])?.fill(1.0);
/// # let cell = AgentId::new(0);
/// # let positions = ById::from_iter([(cell, DVec2::new(1.5, 2.5))]);
/// let masses = ById::from_iter([(cell, 2.0)]);
/// let biomass = maps::density(sugar, positions, masses)?;
/// assert_eq!(biomass.total(), 2.0);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// As for `deposit`.
pub fn density<const D: usize>(
    like: MeshField<D>,
    positions: ById<impl Point<D>>,
    amounts: ById<impl Into<f64>>,
) -> Result<MeshField<D>> {
    deposit(like.map(|_| 0.0), positions, amounts)
}

/// The field with each agent's demand taken out at its position, and what each got.
///
/// Where a cell holds less than is asked of it, those who ask get equal fractions. So no cell is taken
/// below zero, and the total falls by the sum of what they got. A demand below zero counts as zero.
///
/// ```
/// # use siren::prelude::*;
/// # let cell = AgentId::new(0);
/// # let positions = ById::from_iter([(cell, DVec2::new(1.5, 2.5))]);
/// let sugar = Mesh::new([4, 4], [4.0, 4.0])?.fill(1.0);
/// let demands = ById::from_iter([(cell, 5.0)]);
/// let (sugar, eaten) = maps::withdraw(sugar, positions, demands)?;
/// assert_eq!((sugar.total(), eaten.get(cell)), (15.0, Some(&1.0)));
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// As for [`sample`], and if an agent has a demand and no position.
pub fn withdraw<const D: usize>(
    mut field: MeshField<D>,
    positions: ById<impl Point<D>>,
    demands: ById<impl Into<f64>>,
) -> Result<(MeshField<D>, ById<f64>)> {
    check_positions(&field, &positions)?;
    let demands = demands.map(|demand| demand.into().clamp(0.0, f64::INFINITY));
    let mut granted = field.mesh().fill(0.0);
    demands.clone().zip_with(&positions, |demand, &position| granted.add(position, demand))?;
    for (held, asked) in field.values_mut().iter_mut().zip(granted.values_mut()) {
        let taken = asked.min(held.max(0.0));
        (*held, *asked) = (*held - taken, if taken < *asked { taken / *asked } else { 1.0 });
    }
    Ok((field, demands.zip_with(&positions, |demand, &position| demand * granted.mean_around(position))?))
}

/// Agents that take up a field in proportion to its value where they are, for a PDE's [`Exchange`].
///
/// An agent's `uptake` is the volume that it clears in a unit of time: its own volume times a first-order rate.
///
/// See [`Exchange`] for an example.
///
/// # Errors
/// If an uptake is negative or not finite, or an agent has one and no position.
pub fn uptake<const D: usize>(positions: ById<impl Point<D>>, uptake: ById<impl Into<f64>>) -> Result<Exchange<D>> {
    let source = |uptake: _, position: &_| Source {
        position: Point::padded(*position),
        uptake: Into::into(uptake),
        secretion: 0.0,
    };
    Exchange::new(uptake.zip_with(&positions, source)?, false)
}

/// Agents that each add an amount to a field in a unit of time, for a PDE's [`Exchange`].
///
/// ```
/// # use siren::prelude::*;
/// let id = AgentId::new(0);
/// let gland: Exchange<2> = maps::secretion(ById::from_iter([(id, Vec2::ONE)]), ById::from_iter([(id, 3.0)]))?;
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// If a secretion is not finite, or an agent has one and no position.
pub fn secretion<const D: usize>(
    positions: ById<impl Point<D>>,
    secretion: ById<impl Into<f64>>,
) -> Result<Exchange<D>> {
    let source = |secretion: _, position: &_| Source {
        position: Point::padded(*position),
        uptake: 0.0,
        secretion: Into::into(secretion),
    };
    Exchange::new(secretion.zip_with(&positions, source)?, false)
}

/// [`uptake`] and [`secretion`] at once, with each agent's amount raised by what it has taken and lowered by what it has
/// secreted since this last ran. What the agents gain is what the field has lost to them, to rounding.
///
/// ```text
/// (dish.cells, tissue.cells.pos, tissue.cells.uptake, tissue.cells.secretion, tissue.cells.store)
///     -> (dish.cells, tissue.cells.store) via maps::exchange;
/// ```
///
/// An agent that has died in the meantime takes its share with it.
///
/// # Errors
/// As for `uptake` and `secretion`.
pub fn exchange<const D: usize>(
    earlier: Exchange<D>,
    positions: ById<impl Point<D>>,
    uptake: ById<impl Into<f64>>,
    secretion: ById<impl Into<f64> + Copy>,
    amounts: ById<f64>,
) -> Result<(Exchange<D>, ById<f64>)> {
    let rates = uptake.zip_with(&secretion, |uptake, &secretion| (uptake.into(), secretion.into()))?;
    let agents = rates.zip_with(&positions, |(uptake, secretion), position| Source {
        position: position.padded(),
        uptake,
        secretion,
    })?;
    Ok((Exchange::new(agents, true)?, amounts.iter().map(|(id, amount)| (id, amount + earlier.gain(id))).collect()))
}

/// The first field, [resampled](MeshField::resampled) onto the mesh of the second. Its total is kept.
///
/// ```
/// # use siren::prelude::*;
/// let (coarse, fine) = (Mesh::new([2], [4.0])?.fill(3.0), Mesh::new([4], [4.0])?.fill(0.0));
/// assert_eq!(maps::resample(coarse, fine)?.values(), [3.0; 4]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// If either has no mesh, or the meshes cover different regions.
pub fn resample<const D: usize>(field: MeshField<D>, onto: MeshField<D>) -> Result<MeshField<D>> {
    check_mesh(&field).and_then(|()| check_mesh(&onto))?;
    let (from, to) = (field.0.layout, onto.0.layout);
    let differs =
        |axis: usize| (from.size[axis] - to.size[axis]).abs().max((from.origin[axis] - to.origin[axis]).abs());
    if (0..D).any(|axis| differs(axis) > 1e-12 * to.size[axis]) {
        return Err(Error::new(format!("the meshes cover different regions: {from}, and {to}")));
    }
    Ok(field.resampled(onto.mesh()))
}

/// The fluid's [velocity](crate::sph::SphProbe::velocity) at each agent's position.
///
/// ```
/// # use siren::prelude::*;
/// # let water = Sph::<Vec2>::new(0.1, 20.0).periodic(0, 1.0).periodic(1, 1.0);
/// # let water = water.fill(Region::block([0.0, 0.0], [1.0, 1.0]));
/// # let water = water.start_at_velocity(|_| Vec2::X);
/// # let water: Sph<Vec2> = Run::steps(0).save(["#semi"]).solve(water)?.last("#semi")?;
/// let positions = ById::from_iter([(AgentId::new(0), Vec2::splat(0.5))]);
/// let flow = maps::velocity(water, positions);
/// assert!(flow.values()[0].distance(Vec2::X) < 0.01);
/// # Ok::<(), Error>(())
/// ```
pub fn velocity<V: SphVector>(fluid: Sph<V>, positions: ById<V>) -> ById<V> {
    let probe = fluid.probe();
    positions.map(|position| probe.velocity(position))
}

/// The fluid's [pressure](crate::sph::SphProbe::pressure) at each agent's position.
///
/// ```
/// # use siren::prelude::*;
/// # let water = Sph::<Vec2>::new(0.1, 20.0).periodic(0, 1.0).periodic(1, 1.0);
/// # let water = water.fill(Region::block([0.0, 0.0], [1.0, 1.0]));
/// # let water = water.start_at_pressure(|_| 100.0);
/// # let water: Sph<Vec2> = Run::steps(0).save(["#semi"]).solve(water)?.last("#semi")?;
/// let positions = ById::from_iter([(AgentId::new(0), Vec2::splat(0.5))]);
/// let pressures = maps::pressure(water, positions);
/// assert!((pressures.values()[0] - 100.0).abs() < 1.0);
/// # Ok::<(), Error>(())
/// ```
pub fn pressure<V: SphVector>(fluid: Sph<V>, positions: ById<V>) -> ById<f64> {
    let probe = fluid.probe();
    positions.map(|position| probe.pressure(position))
}

/// Each agent's force on a fluid, at its position, for the fluid's `forces`.
///
/// The particles near it share the force, so the fluid gains exactly that momentum. Where there are none, it is lost.
///
/// ```
/// # use siren::prelude::*;
/// # let swimmer = AgentId::new(0);
/// let (positions, thrusts) = (ById::from_iter([(swimmer, Vec2::ONE)]), ById::from_iter([(swimmer, Vec2::X)]));
/// assert_eq!(maps::push(positions, thrusts)?.get(swimmer), Some(&[Vec2::ONE, Vec2::X]));
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// If an agent has a force and no position.
pub fn push<V: SphVector>(positions: ById<V>, forces: ById<V>) -> Result<ById<[V; 2]>> {
    forces.zip_with(&positions, |force, &position| [position, force])
}
