//! The constants that the kernels are given.
#![allow(missing_docs, reason = "public only because `SphVector` names these")]

use glam::DVec3;

use super::settings::Settings;
use super::{DensityBy, Smoothing, SphVector};
use crate::compute::{Number, Vector};

/// The constants of the scheme. Densities and pressures are divided by the rest density, and the smoothing kernel
/// includes a particle's volume at rest.
#[derive(Clone, Copy, Debug)]
pub struct SphConstants<V: Vector> {
    pub(super) dt: V::Coordinate,
    pub(super) radius: V::Coordinate,
    /// The smoothing length, and one over it.
    pub(super) h: V::Coordinate,
    pub(super) per_h: V::Coordinate,
    pub(super) cubic: bool,
    pub(super) weight_scale: V::Coordinate,
    pub(super) slope_scale: V::Coordinate,
    /// One over the weight at one spacing.
    pub(super) per_usual_weight: V::Coordinate,
    pub(super) summation: bool,
    pub(super) sound_speed: V::Coordinate,
    pub(super) stiffness: V::Coordinate,
    pub(super) exponent: V::Coordinate,
    pub(super) background: V::Coordinate,
    pub(super) gravity: V,
    /// The gradient of compression in still water.
    pub(super) stratification: V,
    /// Adding this to a force and taking it away again rounds the tiniest to zero, as is also done to a change of
    /// density. Ahead of a wave in still fluid they would fade to subnormal numbers, which processors are very slow on.
    pub(super) grain: V,
    /// The coefficients of density diffusion, viscosity and artificial viscosity: 2δhc, 2ν and αhc.
    pub(super) diffusion: V::Coordinate,
    pub(super) viscosity: V::Coordinate,
    pub(super) artificial: V::Coordinate,
    /// What is added to a squared distance before dividing by it, and the squared distance inside which particles
    /// repel.
    pub(super) softening: V::Coordinate,
    pub(super) core: V::Coordinate,
    /// The strength of the repulsion inside `core`. It stops a collision at a fifth of the speed of sound, and is
    /// stable at the step that this speed allows.
    pub(super) hardness: V::Coordinate,
    pub(super) shifts: bool,
    pub(super) shifting: V::Coordinate,
    /// The cap on the strength of shifting, above which one step would overshoot.
    pub(super) stiffest_shift: V::Coordinate,
    pub(super) pumping: V::Coordinate,
    /// The squared distances at which two particles overlap, and at which one is deep in a wall.
    pub(super) overlap: V::Coordinate,
    pub(super) leak: V::Coordinate,
    /// The rate at which the fastest ripple is damped, which limits the step as a particle's pace does.
    pub(super) damping: f64,
}

pub(super) fn real<R: Number>(value: f64) -> R {
    R::convert_scalar(value)
}

impl<V: SphVector> SphConstants<V> {
    /// Derives the constants from the settings. `weight` is the part of `gravity` that pressure can balance.
    pub(super) fn new(settings: &Settings, gravity: V, weight: DVec3) -> Self {
        let Settings { spacing, sound_speed, rest_density, .. } = *settings;
        let (h, dimensions) = (settings.smoothing_ratio() * spacing, V::DIMENSIONS as f64);
        let (diffusion, artificial) =
            (settings.density_diffusion * h * sound_speed, settings.alpha() * h * sound_speed);
        let rounding = if size_of::<V::Coordinate>() == 4 { f32::EPSILON.into() } else { f64::EPSILON };
        let mut laws = Self {
            dt: real(0.0),
            radius: real(2.0 * h),
            h: real(h),
            per_h: real(1.0 / h),
            cubic: settings.smoothing == Smoothing::Cubic,
            weight_scale: real(1.0),
            slope_scale: real(1.0),
            per_usual_weight: real(1.0),
            summation: settings.density_by == DensityBy::Summation,
            sound_speed: real(sound_speed),
            stiffness: real(settings.stiffness() / rest_density),
            exponent: real(settings.exponent),
            background: real(settings.background_pressure / rest_density),
            gravity,
            stratification: V::narrowed(weight / (sound_speed * sound_speed)),
            grain: V::narrowed(DVec3::splat(rounding * sound_speed * sound_speed / h)),
            diffusion: real(2.0 * diffusion),
            viscosity: real(2.0 * settings.viscosity),
            artificial: real(artificial),
            softening: real(0.0225 * spacing * spacing),
            core: real(0.16 * spacing * spacing),
            hardness: real(0.25 * (sound_speed / h) * (sound_speed / h)),
            shifts: settings.shifting > 0.0,
            shifting: real(settings.shifting),
            stiffest_shift: real(0.35 * sound_speed / settings.cfl),
            pumping: real(settings.pumping),
            overlap: real(1e-6 * spacing * spacing),
            leak: real(0.27 * dimensions * spacing * spacing),
            damping: 0.0,
        };

        // The kernel is scaled by its sums over the lattice, not by its integrals. So fluid at rest has
        // exactly its rest density, and the gradient of a linear pressure is exact there.
        let reach = settings.layers() as i32;
        let (along, deep) = (-reach..=reach, if V::DIMENSIONS == 3 { -reach..=reach } else { 0..=0 });
        let (mut weights, mut slopes, mut moments) = (0.0, 0.0, 0.0);
        for (x, y, z) in along
            .clone()
            .flat_map(|x| along.clone().map(move |y| (x, y)))
            .flat_map(|(x, y)| deep.clone().map(move |z| (x, y, z)))
        {
            let squared = f64::from(x * x + y * y + z * z) * spacing * spacing;
            let slope = if squared > 0.0 { V::slope(real(squared), &laws) } else { 0.0 };
            weights += V::weight(real(squared), &laws);
            (slopes, moments) = (slopes + slope, moments + slope * squared);
        }
        (laws.weight_scale, laws.slope_scale) = (real(1.0 / weights), real(dimensions / moments));
        laws.per_usual_weight = real(1.0 / V::weight(real(spacing * spacing), &laws));
        let viscosity = settings.viscosity + artificial / dimensions;
        laws.damping = viscosity.max(if laws.summation { 0.0 } else { diffusion }) * slopes * dimensions / moments;
        laws
    }
}
