//! The numbers and choices that describe a fluid and its scheme.
#![allow(missing_docs, reason = "public only because the types of variables come from here")]

use super::{Sph, SphVector};
use crate::Choice;
use crate::component::Model;

/// The shape of the weight that an [`Sph`] particle gives its neighbours.
#[derive(Choice, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Smoothing {
    /// Wendland's C² kernel, under which particles do not pair up.
    #[default]
    Wendland,
    /// The cubic spline.
    Cubic,
}

/// How an [`Sph`] finds each particle's density.
#[derive(Choice, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DensityBy {
    /// The density follows the continuity equation. Use this wherever there is a free surface.
    #[default]
    Continuity,
    /// The density is the weighted sum of the masses around, so it cannot drift. Pressure is kept from going below
    /// zero.
    Summation,
}

macro_rules! settings {
    ($($(#[doc = $doc:literal])* #[param $($rules:tt)?] $name:ident: $t:ty $(= $method:ident($given:ident))?,)*) => {
        #[crate::component]
        #[derive(Debug)]
        pub struct Settings {
            $($(#[doc = $doc])* #[param $($rules)?] pub(super) $name: $t,)*
        }

        impl<V: SphVector> Sph<V> {
            $(settings!(@method $(#[doc = $doc])* $name $($method($given))?);)*
        }
    };
    (@method $(#[$doc:meta])* $name:ident) => {};
    (@method $(#[$doc:meta])* $name:ident $method:ident(f64)) => {
        $(#[$doc])*
        pub fn $method(mut self, value: impl Into<f64>) -> Self {
            self.settings.$name = Into::<f64>::into(value).into();
            self
        }
    };
    (@method $(#[$doc:meta])* $name:ident $method:ident($given:ident)) => {
        $(#[$doc])*
        pub fn $method(mut self, value: $given) -> Self {
            self.settings.$name = value;
            self
        }
    };
}

settings! {
    /// The distance between particles at the start.
    #[param(default = 1.0, range = 1e-12..=1e12)]
    spacing: f64,
    /// The speed of sound. Ten times the fastest flow keeps the density within about 1%.
    #[param(default = 10.0, range = 1e-12..=1e12)]
    sound_speed: f64,
    /// The density at rest: by default 1,000.
    #[param(default = 1000.0, range = 1e-30..=1e30)]
    rest_density: f64 = with_rest_density(f64),
    /// The exponent of Cole's equation of state: by default 7.
    #[param(default = 7.0, range = 1.0..=20.0)]
    exponent: f64 = with_exponent(f64),
    /// The pressure at the rest density: by default 0. In a closed flow, it keeps voids from opening.
    #[param(range = 0.0..=1e30)]
    background_pressure: f64 = with_background_pressure(f64),
    /// The kinematic viscosity: by default 0.
    #[param(range = 0.0..=1e30, live)]
    viscosity: f64 = with_viscosity(f64),
    /// Monaghan's α: by default 0.02, or 0 if the fluid has a viscosity.
    #[param(range = None..=Some(10.0))]
    artificial_viscosity: Option<f64> = with_artificial_viscosity(f64),
    /// The δ of density diffusion, which smooths the pressure: by default 0.1.
    #[param(default = 0.1, range = 0.0..=2.0)]
    density_diffusion: f64 = with_density_diffusion(f64),
    /// How fast particles may be shifted to stay evenly spread, against their neighbours' speed: by default 0. Use 1 in a sheared flow.
    #[param(range = 0.0..=4.0)]
    shifting: f64 = with_shifting(f64),
    /// The smoothing kernel: by default Wendland's.
    #[param]
    smoothing: Smoothing = with_smoothing(Smoothing),
    /// The smoothing length, in spacings: by default 1.5, or 1.2 for the cubic. Particles see twice as far.
    #[param(range = None..=Some(4.0))]
    smoothing_length: Option<f64> = with_smoothing_length(f64),
    /// How density is found: by default from the continuity equation.
    #[param]
    density_by: DensityBy = with_density_by(DensityBy),
    /// The solver's step, as a share of the time that sound takes to cross a smoothing length: by default 0.5.
    #[param(default = 0.5, range = 1e-3..=10.0)]
    cfl: f64 = with_cfl(f64),
    /// A factor on the speed of every inflow: by default 1.
    #[param(default = 1.0, range = 0.0..=1e6, live)]
    pumping: f64 = with_pumping(f64),
}

impl Model for Settings {}

impl Settings {
    pub(super) fn smoothing_ratio(&self) -> f64 {
        self.smoothing_length.unwrap_or(if self.smoothing == Smoothing::Cubic { 1.2 } else { 1.5 })
    }

    /// How far a particle sees, in whole spacings.
    pub(super) fn layers(&self) -> usize {
        (2.0 * self.smoothing_ratio()).ceil() as usize
    }

    pub(super) fn alpha(&self) -> f64 {
        self.artificial_viscosity.unwrap_or(if self.viscosity > 0.0 { 0.0 } else { 0.02 })
    }

    /// The pressure at which the density is `1 + compression` times that at rest.
    pub(super) fn pressure(&self, compression: f64) -> f64 {
        let pressure = self.background_pressure
            + self.stiffness() * (crate::compute::math::powf(1.0 + compression, self.exponent) - 1.0);
        if self.density_by == DensityBy::Summation { pressure.max(0.0) } else { pressure }
    }

    /// The inverse of [`pressure`](Self::pressure): the compression that gives this pressure.
    pub(super) fn compression(&self, pressure: f64) -> f64 {
        crate::compute::math::powf(1.0 + (pressure - self.background_pressure) / self.stiffness(), 1.0 / self.exponent)
            - 1.0
    }

    pub(super) fn stiffness(&self) -> f64 {
        self.rest_density * self.sound_speed * self.sound_speed / self.exponent
    }
}
