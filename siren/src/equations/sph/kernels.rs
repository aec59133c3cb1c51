//! The scheme, for the vector `V` with coordinates `R`. `docs/equations/sph.md` gives its equations.
//!
//! A step is kick, drift, kick. Density moves on with the positions, at its rate halfway through the
//! drift, so that with no dissipation a step can be run backward.
#![allow(missing_docs, reason = "public only because `SphVector` names these")]

use super::{R, Space, V};
use crate::{Agent, kernel};
use crate::agents::{Fate, Neighbors};
use crate::agents::context::Context;
use crate::base::error::Result;
use crate::equations::sph::laws::SphConstants;
use crate::equations::sph::layout::Zone;
use crate::equations::sph::particle::{Part, Particles, Plain, SphVector};

const DIMENSIONS: R = <V as crate::compute::Vector>::DIMENSIONS as R;
/// The distance, in smoothing lengths, at which the smoothing kernel is cut off. Nearer to 2, its products are
/// subnormal, which processors are very slow on.
const EDGE: R = 1.999;

/// A fluid particle, or a ghost particle that stands in for fluid inside a wall or beyond an opening.
#[derive(Agent, Clone, Default)]
pub struct Particle {
    #[agent(position)]
    position: V,
    velocity: V,
    /// The velocity that its neighbours' viscosity feels. In a wall, it mirrors the fluid's.
    felt: V,
    acceleration: V,
    /// The velocity of shifting, which carries no momentum.
    shift: V,
    /// For fluid, the acceleration from outside forces. In an inflow, its velocity; in an outflow, its direction.
    drive: V,
    /// The density over the rest density, minus 1. This form keeps the significant digits of small changes.
    compression: R,
    pressure: R,
    /// The pressure over the square of the density.
    stress: R,
    /// One over the longest step that the particle can take, or infinity if the particle's state is invalid.
    pace: R,
    part: Part,
    /// Whether the particle is in a wall, below the layer at the wall's surface.
    buried: bool,
}

#[kernel]
fn weight(distance_squared: R, p: &SphConstants<V>) -> R {
    let q = distance_squared.sqrt() * p.per_h;
    let far = if q < EDGE { 2.0 - q } else { 0.0 };
    let shape = if p.cubic {
        let near = (1.0 - q).max(0.0);
        far * far * far - 4.0 * near * near * near
    } else {
        far * far * (far * far) * (2.0 * q + 1.0)
    };
    p.weight_scale * shape
}

/// The kernel's gradient is this times the offset to the other particle.
#[kernel]
fn slope(distance_squared: R, p: &SphConstants<V>) -> R {
    let q = distance_squared.sqrt() * p.per_h;
    let far = if q < EDGE { 2.0 - q } else { 0.0 };
    let shape = if p.cubic { if q < 1.0 { 4.0 - 3.0 * q } else { far * far / q } } else { far * far * far };
    p.slope_scale * shape
}

#[kernel]
fn drift(me: &mut Particle, p: &SphConstants<V>) {
    me.velocity = if me.part == Part::Inflow { p.pumping * me.drive } else { me.velocity + 0.5 * p.dt * me.acceleration };
    me.position += p.dt * (me.velocity + me.shift);
}

/// A particle that leaves an inflow is replaced at its far end. One that leaves an outflow is gone.
#[kernel]
fn cross(me: &mut Particle, zone: &Zone<V>, fate: &mut Fate<Particle>) {
    let inside = me.position.clamp(zone.low, zone.high) == me.position;
    let behind = me.position - 0.5 * zone.length;
    if !inside && me.part == zone.part && behind.clamp(zone.low, zone.high) == behind {
        if me.part == Part::Inflow {
            let position = me.position;
            me.position -= zone.length;
            fate.spawn(me);
            me.position = position;
            me.part = Part::Fluid;
            me.drive = V::ZERO;
        } else {
            fate.die();
        }
    } else if inside && me.part == Part::Fluid && zone.part == Part::Outflow {
        me.part = Part::Outflow;
        me.drive = zone.length.normalize();
        me.velocity = me.drive * me.velocity.dot(me.drive).max(0.0);
        me.acceleration = V::ZERO;
        me.shift = V::ZERO;
    }
}

/// Updates the density and pressure of a fluid particle.
#[kernel]
fn compress(me: &mut Particle, near: Neighbors<Particle>, p: &SphConstants<V>) {
    if me.part == Part::Fluid {
        if p.summation {
            let mut sum = weight(0.0, p);
            for other in near {
                sum += weight(other.distance_squared, p);
            }
            me.compression = sum - 1.0;
        } else {
            let (mut closing, mut excess): (R, R) = (0.0, 0.0);
            for other in near {
                let relative = other.velocity - me.velocity;
                let halfway = other.offset - 0.5 * p.dt * relative;
                let share = slope(halfway.length_squared(), p);
                // Shifting evens out the particles, which must not count as expanding the fluid.
                closing -= share * (relative - 2.0 * me.shift).dot(halfway);
                if other.part == Part::Fluid {
                    excess += share * (other.compression - me.compression - p.stratification.dot(halfway));
                }
            }
            me.compression += (p.dt * (closing + p.diffusion * excess) + R::EPSILON) - R::EPSILON;
        }
        let pressure = p.background + p.stiffness * ((1.0 + me.compression).powf(p.exponent) - 1.0);
        me.pressure = if p.summation { pressure.max(0.0) } else { pressure };
        me.stress = me.pressure / (1.0 + me.compression).powi(2);
        me.felt = me.velocity;
    }
}

/// Sets a ghost particle's pressure and velocity from the fluid near it.
#[kernel]
fn mirror(me: &mut Particle, near: Neighbors<Particle>, p: &SphConstants<V>) {
    if me.part != Part::Fluid {
        let (mut total, mut pressure, mut velocity, mut nearest): (R, R, V, R) = (0.0, 0.0, V::ZERO, R::INFINITY);
        for other in near {
            if other.part == Part::Fluid {
                let share = weight(other.distance_squared, p);
                total += share;
                pressure += share * (other.pressure - (1.0 + other.compression) * p.gravity.dot(other.offset));
                velocity += share * other.velocity;
                nearest = nearest.min(other.distance_squared);
            }
        }
        let (wet, per_total) = (total > 0.0, 1.0 / total.max(1e-30));
        // A wall that pulled would hold drops of fluid to itself.
        me.pressure = if wet && me.part != Part::Outflow { (pressure * per_total).max(0.0) } else { p.background };
        me.compression = (1.0 + (me.pressure - p.background) / p.stiffness).max(0.01).powf(1.0 / p.exponent) - 1.0;
        me.stress = me.pressure / (1.0 + me.compression).powi(2);
        if wet && me.part == Part::Outflow {
            me.velocity = me.drive * (velocity.dot(me.drive) * per_total).max(0.0);
        }
        me.felt = if me.part == Part::NoSlip { -per_total * velocity } else { me.velocity };
        me.pace = if me.buried && nearest < p.leak { R::INFINITY } else { 0.0 };
    }
}

/// Computes the forces on a fluid particle, applies the second kick, and finds how long its next step can be.
#[kernel]
fn accelerate(me: &mut Particle, near: Neighbors<Particle>, p: &SphConstants<V>) {
    if me.part == Part::Fluid {
        let (mut force, mut nearest): (V, R) = (V::ZERO, R::INFINITY);
        let (mut crowd, mut support, mut strain): (V, R, R) = (V::ZERO, 0.0, 0.0);
        for other in near {
            let share = slope(other.distance_squared, p);
            let relative = if other.part == Part::FreeSlip { V::ZERO } else { other.felt - me.velocity };
            let softened = 1.0 / (other.distance_squared + p.softening);
            let parting = relative.dot(other.offset) * softened;
            // The kernel's gradient vanishes at its centre, so pressure alone would let drops of spray merge.
            let contact = p.hardness * (p.core * softened - 1.0).max(0.0);
            let along = share * (p.artificial * parting - (me.stress + other.stress)) - contact;
            force += along * other.offset + share * p.viscosity * relative;
            nearest = nearest.min(other.distance_squared);
            if p.shifts {
                let close = (weight(other.distance_squared, p) * p.per_usual_weight).powi(4);
                crowd += share * (1.0 + 0.2 * close) * other.offset;
                support += share * other.distance_squared;
                strain = strain.max(parting * parting * other.distance_squared);
            }
        }
        me.acceleration = p.gravity + me.drive + ((force + p.grain) - p.grain);
        me.velocity += 0.5 * p.dt * me.acceleration;
        if p.shifts {
            // The support is the number of dimensions, and less near a free surface, where shifting would pull outward.
            let inside = (10.0 * (support / DIMENSIONS - 0.88)).clamp(0.0, 1.0);
            let speed = strain.sqrt();
            me.shift = -inside * ((20.0 * speed).min(p.stiffest_shift) * p.h * crowd).clamp_length_max(p.shifting * speed);
        }
        let (speed, push) = (me.velocity.length(), me.acceleration.length());
        let intact = speed < p.sound_speed && me.compression < 0.5 && (p.summation || me.compression > -0.5);
        let pace = ((p.sound_speed + speed) * p.per_h).max(2.0 * (push * p.per_h).sqrt());
        me.pace = if intact && nearest > p.overlap { pace } else { R::INFINITY };
    }
}

/// `#[inline]` keeps these methods from being compiled in a program that does not use them.
impl SphVector for V {
    type Particle = Particle;
    type Field = Space;

    #[inline]
    fn particle(plain: Plain) -> Particle {
        let [position, velocity, drive] = [plain.position, plain.velocity, plain.drive].map(V::narrowed);
        let Plain { part, buried, compression, .. } = plain;
        Particle { position, velocity, drive, compression: compression as R, part, buried, ..Particle::default() }
    }

    #[inline(always)]
    fn plain(me: ParticleRef<'_>) -> Plain {
        let [position, velocity, felt, drive] = [me.position, me.velocity, me.felt, me.drive].map(V::widened);
        let [compression, pressure, pace] = [me.compression, me.pressure, me.pace].map(f64::from);
        let (id, part, buried) = (Some(me.id), me.part, me.buried);
        Plain { id, part, buried, position, velocity, felt, drive, compression, pressure, pace }
    }

    fn edit_each(particles: &mut Particles<V>, mut change: impl FnMut(&mut Plain)) -> Result {
        particles.edit_each(|me| {
            let [position, velocity, drive] = [me.position, me.velocity, me.drive].map(V::widened);
            let (id, part, compression) = (Some(me.id), me.part, me.compression.into());
            let mut plain = Plain { id, part, position, velocity, drive, compression, ..Plain::default() };
            change(&mut plain);
            [me.position, me.velocity, me.drive] = [plain.position, plain.velocity, plain.drive].map(V::narrowed);
            me.compression = plain.compression as R;
        })
    }

    #[inline]
    fn step(particles: &mut Particles<V>, laws: SphConstants<V>, zones: &[Zone<V>], ctx: &mut Context) -> Result {
        let pass = crate::compute::PassReport::new("Sph", "particle").on_cpu("a fluid's solver has no GPU back end");
        ctx.keeping_on_cpu(pass, |ctx| {
        particles.run(drift, laws, ctx)?;
        zones.iter().try_for_each(|&zone| particles.run(cross, zone, ctx))?;
        particles.run_near(laws.radius, compress, laws, ctx)?;
        particles.run_near(laws.radius, mirror, laws, ctx)?;
        particles.run_near(laws.radius, accelerate, laws, ctx)
        })
    }

    #[inline]
    fn weight(distance_squared: R, laws: &SphConstants<V>) -> f64 {
        weight(distance_squared, laws).into()
    }

    #[inline]
    fn slope(distance_squared: R, laws: &SphConstants<V>) -> f64 {
        slope(distance_squared, laws).into()
    }
}
