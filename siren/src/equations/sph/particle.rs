//! A particle of any precision and dimension, as the code outside the kernels sees it.
#![allow(missing_docs, reason = "public only because `SphVector` names these")]

use glam::DVec3;

use super::laws::SphConstants;
use super::layout::Zone;
use crate::agents::context::Context;
use crate::agents::space::{Field, coordinates};
use crate::agents::{FieldIndex, Population, Positioned, Space};
use crate::base::error::Result;
use crate::compute::{Number, Vector};
use crate::data::value::{AgentId, Data};

#[derive(crate::Choice, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Part {
    #[default]
    Fluid,
    Inflow,
    Outflow,
    NoSlip,
    FreeSlip,
}

/// The lanes that are used outside the kernels. `kernels::Particle` says what they mean.
#[derive(Clone, Copy, Debug, Default)]
pub struct Plain {
    pub(super) id: Option<AgentId>,
    pub(super) part: Part,
    pub(super) buried: bool,
    pub(super) position: DVec3,
    pub(super) velocity: DVec3,
    pub(super) felt: DVec3,
    pub(super) drive: DVec3,
    pub(super) compression: f64,
    pub(super) pressure: f64,
    pub(super) pace: f64,
}

pub type Particles<V> = Population<<V as SphVector>::Particle, <V as SphVector>::Field>;

/// The type of an [`Sph`](crate::Sph)'s positions: `Vec2` or `Vec3`, or `DVec2` or `DVec3` for double precision.
#[diagnostic::on_unimplemented(
    message = "a fluid's positions must be `Vec2`, `Vec3`, `DVec2` or `DVec3`, not `{Self}`"
)]
pub trait SphVector: Vector + Data {
    #[doc(hidden)]
    type Particle: Positioned<Position = Self>;
    #[doc(hidden)]
    type Field: Field<Point = Self> + Space<Self::Particle, Index = FieldIndex<Self>>;

    #[doc(hidden)]
    fn particle(plain: Plain) -> Self::Particle;
    #[doc(hidden)]
    fn plain(particle: <Self::Particle as crate::Agent>::Ref<'_>) -> Plain;
    /// Lets `change` edit the position, velocity, compression and drive of each particle, in id order.
    #[doc(hidden)]
    fn edit_each(particles: &mut Particles<Self>, change: impl FnMut(&mut Plain)) -> Result;
    /// Moves the particles, and then finds what acts on them.
    #[doc(hidden)]
    fn step(
        particles: &mut Particles<Self>,
        laws: SphConstants<Self>,
        zones: &[Zone<Self>],
        ctx: &mut Context,
    ) -> Result;
    /// The smoothing kernel, times a particle's volume at rest.
    #[doc(hidden)]
    fn weight(distance_squared: Self::Coordinate, laws: &SphConstants<Self>) -> f64;
    /// Minus the smoothing kernel's derivative, divided by the distance.
    #[doc(hidden)]
    fn slope(distance_squared: Self::Coordinate, laws: &SphConstants<Self>) -> f64;

    #[doc(hidden)]
    #[inline(always)]
    fn widened(self) -> DVec3 {
        coordinates(self).into()
    }
    #[doc(hidden)]
    #[inline]
    fn narrowed(vector: DVec3) -> Self {
        Self::from_axes(|axis| Number::convert_scalar(vector[axis]))
    }
}

/// A kernel cannot be generic, so the file that has them is compiled for each type of vector.
macro_rules! instantiate {
    ($($module:ident: $vector:ident, $real:ident, $field:ident;)*) => {$(
        #[path = "."]
        mod $module {
            type V = glam::$vector;
            type R = $real;
            type Space = crate::agents::space::$field<R>;

            #[allow(clippy::duplicate_mod, clippy::useless_conversion, clippy::unnecessary_cast, reason = "one file serves all")]
            #[path = "kernels.rs"]
            mod kernels;
        }
    )*};
}

instantiate! {
    plane: Vec2, f32, Field2D;
    volume: Vec3, f32, Field3D;
    double_plane: DVec2, f64, Field2D;
    double_volume: DVec3, f64, Field3D;
}
