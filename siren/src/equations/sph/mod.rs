//! Weakly compressible smoothed particle hydrodynamics, on Siren's own agents and kernels.

mod laws;
mod layout;
mod particle;
mod probe;
mod region;
mod settings;
mod stepping;
mod variables;

use std::fmt;
use std::sync::Arc;

pub use particle::SphVector;
pub use probe::SphProbe;
pub use region::Region;
pub use settings::{DensityBy, Smoothing};

use self::layout::{Layout, Opening, Zone};
use self::particle::{Part, Particles};
use self::settings::Settings;
use super::Solver;
use super::settings::Family;
use crate::base::store::{Reader, Stored, Writer};
use crate::data::value::{AgentId, ById};

/// What the wall of an [`Sph`] does to the fluid that moves along it.
///
/// ```
/// # use siren::prelude::*;
/// # let water = Sph::<Vec2>::new(0.1, 10.0);
/// let water = water.tank(Region::block([0.0, 0.0], [4.0, 1.0]), Wall::NoSlip);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, crate::Stored)]
#[non_exhaustive]
pub enum Wall {
    /// The fluid slides along the wall without friction.
    FreeSlip,
    /// The wall holds the fluid beside it still, through the fluid's viscosity.
    NoSlip,
}

/// One particle of an [`Sph`]'s fluid.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Particle<V> {
    /// The particle's id.
    pub id: AgentId,
    /// The particle's position.
    pub position: V,
    /// The particle's velocity.
    pub velocity: V,
    /// The fluid's density at the particle.
    pub density: f64,
    /// The fluid's pressure at the particle.
    pub pressure: f64,
}

/// A liquid made of particles, by weakly compressible SPH, in the dimensions and precision of the vector `V`.
///
/// It is a component as it is. To make its shape depend on parameters of your own, or to add outputs,
/// put it in a `#[fluid]` field of a [`#[component]`](macro@crate::component). `docs/equations/sph.md` has both.
///
/// | Variable | It is |
/// |---|---|
/// | `position`, `velocity`, `density`, `pressure` | a [`ById`] of the fluid's particles; `pressure` is read-only |
/// | `forces` | points, each with a force on the fluid there, from [`maps::push`](crate::equations::maps::push) |
/// | `#ids` | the particles' ids |
/// | `#state` | the position, velocity and density of each in turn |
/// | `#integrator` | its [`Solver`] |
/// | `#semi` | a copy of the whole `Sph`, for [`maps::velocity`](crate::equations::maps::velocity) and your own `via` |
///
/// ```
/// # use siren::prelude::*;
/// let water = Sph::<Vec2>::new(0.05, 20.0)
///     .with_gravity([0.0, -1.0])
///     .tank(Region::block([0.0, 0.0], [1.0, 2.0]), Wall::FreeSlip)
///     .fill(Region::block([0.0, 0.0], [1.0, 1.0]))
///     .start_at_pressure(|point| 1000.0 * (1.0 - point.y));
///
/// let later: Sph<Vec2> = Run::until(1.0).save(["#semi"]).solve(water)?.last("#semi")?;
/// assert!((later.probe().pressure([0.5, 0.25]) - 750.0).abs() < 15.0);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Sph<V: SphVector> {
    settings: Settings,
    gravity: V,
    layout: Layout<V>,
    solver: Solver,
    forces: ById<[V; 2]>,
    /// Whether some particles still carry the outside forces of the last time step.
    forced: bool,
    particles: Particles<V>,
    zones: Vec<Zone<V>>,
    /// The number of the time step under way, and what is left of it.
    step: u64,
    left: f64,
}

/// An `Sph` with no fluid, which cannot yet be run.
impl<V: SphVector> Default for Sph<V> {
    fn default() -> Self {
        let (settings, gravity, layout, forces, particles, zones) = Default::default();
        let solver = Family::SPH.solver();
        Self { settings, gravity, layout, solver, forces, forced: false, particles, zones, step: 0, left: 0.0 }
    }
}

impl<V: SphVector> Sph<V> {
    /// An `Sph` with no fluid yet. Particles will start `spacing` apart. Make `sound_speed` ten times the fastest flow.
    ///
    /// Particles are laid out, and all settings are checked, when a run starts. The `with_` methods change the
    /// other settings.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let syrup = Sph::<Vec2>::new(0.125, 10.0).with_rest_density(1400.0).with_viscosity(0.01);
    /// assert_eq!((syrup.spacing(), syrup.particle_mass()), (0.125, 1400.0 / 64.0));
    /// ```
    pub fn new(spacing: impl Into<f64>, sound_speed: impl Into<f64>) -> Self {
        let settings = Settings { spacing: spacing.into(), sound_speed: sound_speed.into(), ..Settings::default() };
        Self { settings, ..Self::default() }
    }

    /// The force on each unit of mass: by default none.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let water = Sph::<Vec2>::new(0.1, 10.0).with_gravity([0.0, -9.81]);
    /// ```
    pub fn with_gravity(mut self, gravity: impl Into<V>) -> Self {
        self.set_gravity(gravity);
        self
    }

    /// Changes the force on each unit of mass, during a run.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// fn slosh(water: &mut Sph<Vec2>, ctx: &Context) {
    ///     water.set_gravity([siren::math::sin(ctx.time()) as f32, -9.81]);
    /// }
    /// ```
    pub fn set_gravity(&mut self, gravity: impl Into<V>) {
        self.gravity = gravity.into();
    }

    /// Changes the factor on the speed of every inflow, during a run.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// fn beat(blood: &mut Sph<Vec2>, ctx: &Context) -> Result {
    ///     blood.set_pumping(1.0 + 0.5 * siren::math::sin(ctx.time()))
    /// }
    /// ```
    ///
    /// # Errors
    /// If `factor` is below 0.
    pub fn set_pumping(&mut self, factor: impl Into<f64>) -> crate::base::error::Result {
        self.settings.set_pumping(factor.into()).map_err(|error| error.within("`pumping`"))
    }

    /// Adds fluid, wherever the region is inside the tanks and outside the solids.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let water = Sph::<Vec2>::new(0.1, 10.0).fill(Region::block([0.0, 0.0], [1.0, 0.5]));
    /// let laid_out: Sph<Vec2> = Run::steps(0).save(["#semi"]).solve(water)?.last("#semi")?;
    /// assert_eq!(laid_out.particles().count(), 50);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn fill(mut self, region: Region<V>) -> Self {
        self.layout.fluids.push(region);
        self
    }

    /// Puts walls all around a region. Tanks that touch are joined. With none, the fluid can go anywhere.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let water = Sph::<Vec2>::new(0.1, 10.0);
    /// let dam_break = water
    ///     .tank(Region::block([0.0, 0.0], [4.0, 2.0]), Wall::FreeSlip)
    ///     .fill(Region::block([0.0, 0.0], [1.0, 1.0]));
    /// ```
    pub fn tank(mut self, inside: Region<V>, wall: Wall) -> Self {
        self.layout.tanks.push((inside, wall));
        self
    }

    /// Adds an obstacle or a floor. Make it at least three spacings thick, or six with fluid on both sides.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let water = Sph::<Vec2>::new(0.1, 10.0);
    /// let around_pillar = water.solid(Region::ball([2.0, 0.5], 0.3), Wall::NoSlip);
    /// ```
    pub fn solid(mut self, region: Region<V>, wall: Wall) -> Self {
        self.layout.solids.push((region, wall));
        self
    }

    /// Makes an axis periodic from 0 to `length`. Axis 0 is `x`. The length must be a whole number of spacings.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let water = Sph::<Vec2>::new(0.1, 10.0);
    /// let endless_channel = water.periodic(0, 4.0);
    /// ```
    ///
    /// # Panics
    /// If there is no such axis.
    #[track_caller]
    pub fn periodic(mut self, axis: usize, length: impl Into<f64>) -> Self {
        assert!(axis < V::DIMENSIONS, "this fluid has no axis {axis}; `x` is 0");
        self.layout.periods[axis] = Some(length.into()).filter(|&length| length > 0.0).unwrap_or(f64::NAN);
        self
    }

    /// Keeps a block full of fluid, which flows out of it along an axis at the `speed` for each point.
    ///
    /// The block is inside the tank, and at least three spacings long.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let water = Sph::<Vec2>::new(0.1, 10.0);
    /// let mouth = Region::block([0.0, 0.0], [0.4, 1.0]);
    /// let channel = water.inflow(mouth, Vec2::X, |point| 4.0 * point.y * (1.0 - point.y));
    /// ```
    pub fn inflow(
        mut self,
        region: Region<V>,
        direction: impl Into<V>,
        speed: impl Fn(V) -> V::Coordinate + Send + Sync + 'static,
    ) -> Self {
        let speed: layout::Profile<V, f64> = Arc::new(move |point| speed(point).into());
        self.layout.openings.push(Opening { region, direction: direction.into().widened(), speed: Some(speed) });
        self
    }

    /// Removes the fluid that flows through a block along an axis, and holds the background pressure there.
    ///
    /// The block is inside the tank, and at least three spacings long.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let water = Sph::<Vec2>::new(0.1, 10.0);
    /// let channel = water.outflow(Region::block([3.6, 0.0], [4.0, 1.0]), Vec2::X);
    /// ```
    pub fn outflow(mut self, region: Region<V>, direction: impl Into<V>) -> Self {
        self.layout.openings.push(Opening { region, direction: direction.into().widened(), speed: None });
        self
    }

    /// Gives the fluid at each point a starting velocity, in place of rest.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let water = Sph::<Vec2>::new(0.1, 10.0);
    /// let sheared = water.start_at_velocity(|point| Vec2::new(point.y, 0.0));
    /// ```
    pub fn start_at_velocity(mut self, velocity: impl Fn(V) -> V + Send + Sync + 'static) -> Self {
        self.layout.velocity = Some(Arc::new(velocity));
        self
    }

    /// Gives the fluid at each point a starting pressure. Under gravity the fluid bounces unless this pressure is
    /// hydrostatic.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let water = Sph::<Vec2>::new(0.1, 10.0);
    /// let (density, gravity, surface) = (1000.0, 9.81, 1.0);
    /// let at_rest = water.start_at_pressure(move |point| density * gravity * (surface - point.y));
    /// ```
    pub fn start_at_pressure(mut self, pressure: impl Fn(V) -> V::Coordinate + Send + Sync + 'static) -> Self {
        self.layout.pressure = Some(Arc::new(move |point| pressure(point).into()));
        self
    }

    /// The fluid's particles, in id order. The particles of walls, inflows and outflows are left out.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// fn kinetic_energy(water: &Sph<DVec2>) -> f64 {
    ///     water.particles().map(|particle| 0.5 * water.particle_mass() * particle.velocity.length_squared()).sum()
    /// }
    /// ```
    pub fn particles(&self) -> impl Iterator<Item = Particle<V>> {
        self.particles.iter().map(V::plain).filter(|it| it.part == Part::Fluid).filter_map(|it| {
            let [position, velocity] = [it.position, it.velocity].map(V::narrowed);
            let density = self.settings.rest_density * (1.0 + it.compression);
            Some(Particle { id: it.id?, position, velocity, density, pressure: self.settings.pressure(it.compression) })
        })
    }

    /// The distance between particles at the start.
    ///
    /// See [`new`](Self::new) for an example.
    pub fn spacing(&self) -> f64 {
        self.settings.spacing
    }

    /// The mass of each particle. In a plane, that is for a unit of depth.
    ///
    /// See [`particles`](Self::particles) for an example.
    pub fn particle_mass(&self) -> f64 {
        (0..V::DIMENSIONS).fold(self.settings.rest_density, |mass, _| mass * self.settings.spacing)
    }
}

impl<V: SphVector> fmt::Debug for Sph<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sph")
            .field("spacing", &self.spacing())
            .field("particles", &self.particles.len())
            .finish_non_exhaustive()
    }
}

/// Regions and profiles only say how a run starts, so they are left out.
impl<V: SphVector> Stored for Sph<V> {
    fn layout(layout: &mut crate::base::store::Layout) {
        layout.name("Sph");
        V::layout(layout);
    }

    fn store(&self, out: &mut Writer) {
        crate::component::Component::store(&self.settings, out);
        out.put(&(self.gravity, self.layout.periods, self.solver, self.forced, self.step, self.left));
        out.put(&self.forces);
        out.put(&self.particles);
        out.put(&self.zones);
    }

    fn load(from: &mut Reader<'_>) -> crate::base::error::Result<Self> {
        let mut it = Self::default();
        crate::component::Component::restore(&mut it.settings, from)?;
        (it.gravity, it.layout.periods, it.solver, it.forced, it.step, it.left) = from.take()?;
        (it.forces, it.particles, it.zones) = from.take()?;
        Ok(it)
    }
}
