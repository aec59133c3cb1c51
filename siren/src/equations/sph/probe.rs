//! Between the fluid and points in it: reading the flow there, and pushing on it.

use std::collections::BTreeMap;
use std::fmt;

use glam::DVec3;

use super::laws::SphConstants;
use super::particle::{Part, Plain};
use super::{Sph, SphVector};
use crate::agents::Sight;
use crate::base::error::Result;

/// A fluid as it was at one time, to read at any points. It comes from [`Sph::probe`].
pub struct SphProbe<V: SphVector> {
    sight: Sight<V::Particle>,
    laws: SphConstants<V>,
    rest_density: f64,
}

impl<V: SphVector> SphProbe<V> {
    /// Each particle near a point, with its weight.
    fn around(&self, point: V) -> Vec<(Plain, f64)> {
        let mut found = Vec::new();
        self.sight.around(point, |other| found.push((V::plain(*other), V::weight(other.distance_squared, &self.laws))));
        found
    }

    /// The weighted mean of what `value` gives, or zero where there is no fluid.
    fn mean(&self, point: V, value: impl Fn(&Plain) -> Option<DVec3>) -> DVec3 {
        let near = self.around(point);
        let wet = near.iter().any(|(it, _)| !matches!(it.part, Part::NoSlip | Part::FreeSlip));
        let shares = near.iter().filter_map(|(it, weight)| Some((value(it)?, *weight)));
        let (sum, total) =
            shares.fold((DVec3::ZERO, 0.0), |(sum, total), (value, share)| (sum + share * value, total + share));
        if wet && total > 0.0 { sum / total } else { DVec3::ZERO }
    }

    /// The velocity at a point, or zero if no fluid is near. It falls to about zero at a no-slip wall.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// fn flow_profile(water: &Sph<Vec2>) -> [f32; 3] {
    ///     let probe = water.probe();
    ///     [0.25, 0.5, 0.75].map(|y| probe.velocity([2.0, y]).x)
    /// }
    /// ```
    pub fn velocity(&self, point: impl Into<V>) -> V {
        let felt = |it: &Plain| match it.part {
            Part::FreeSlip => None,
            Part::NoSlip => Some(it.felt),
            _ => Some(it.velocity),
        };
        V::narrowed(self.mean(point.into(), felt))
    }

    /// The pressure at a point, or zero if no fluid is near.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// fn pressure_drop(water: &Sph<Vec2>) -> f64 {
    ///     let probe = water.probe();
    ///     probe.pressure([1.0, 0.5]) - probe.pressure([3.0, 0.5])
    /// }
    /// ```
    pub fn pressure(&self, point: impl Into<V>) -> f64 {
        self.rest_density * self.mean(point.into(), |it| Some(DVec3::splat(it.pressure))).x
    }
}

impl<V: SphVector> fmt::Debug for SphProbe<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SphProbe").finish_non_exhaustive()
    }
}

impl<V: SphVector> Sph<V> {
    /// Prepares to read the flow at any points. That costs about half a step, so keep it for many readings.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let water = Sph::<Vec2>::new(0.1, 20.0).periodic(0, 1.0).periodic(1, 1.0);
    /// # let water = water.fill(Region::block([0.0, 0.0], [1.0, 1.0]));
    /// let water = water.start_at_velocity(|_| Vec2::X);
    /// let later: Sph<Vec2> = Run::steps(1).save(["#semi"]).solve(water)?.last("#semi")?;
    /// assert!(later.probe().velocity([0.5, 0.5]).distance(Vec2::X) < 0.01);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn probe(&self) -> SphProbe<V> {
        let laws = self.laws();
        SphProbe { sight: self.particles.seen_within(laws.radius), laws, rest_density: self.settings.rest_density }
    }

    /// Shares each outside force among the fluid particles near it, which bear it for this time step.
    pub(super) fn spread_forces(&mut self) -> Result {
        if !std::mem::replace(&mut self.forced, !self.forces.is_empty()) && self.forces.is_empty() {
            return Ok(());
        }
        let (probe, mass, mut drives) = (self.probe(), self.particle_mass(), BTreeMap::<_, DVec3>::new());
        for &[position, force] in self.forces.values() {
            let mut near = probe.around(position);
            near.retain(|&(it, weight)| it.part == Part::Fluid && weight > 0.0);
            let total: f64 = near.iter().map(|(_, weight)| weight).sum();
            for (it, weight) in near {
                *drives.entry(it.id).or_default() += force.widened() * (weight / total / mass);
            }
        }
        V::edit_each(&mut self.particles, |it| {
            if it.part == Part::Fluid {
                it.drive = drives.get(&it.id).copied().unwrap_or_default();
            }
        })
    }
}
