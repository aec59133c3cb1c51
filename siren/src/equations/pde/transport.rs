//! Diffusion, advection and walls, as flows through the faces between cells.
//!
//! Both cells at a face compute the same flow, so what one loses the other gains.
#![allow(missing_docs, reason = "public only for the macros")]

use std::ops::Range;

use glam::{DVec2, DVec3, Vec2, Vec3};

use super::advection::carry;
use crate::base::error::{Error, Result};
use crate::geometry::mesh::{Layout, MeshField, Point, Samples};

/// What a wall does to one state of a [`Pde`](crate::Pde). A periodic axis has no walls.
///
/// Give one for all walls, or an array with one for each: low `x`, high `x`, low `y`, and so on.
///
/// ```
/// # use siren::prelude::*;
/// // A tube that is held at a concentration of 1 at one end, and closed at the other.
/// let walls = [Boundary::Value(1.0), Boundary::Flux(0.0)];
/// ```
#[derive(Clone, Copy, Debug, PartialEq, crate::Stored)]
#[non_exhaustive]
pub enum Boundary {
    /// The state has this value at the wall.
    Value(f64),
    /// This amount comes in, for each unit of time and of the wall's area. `Flux(0.0)`, a closed wall, is the default.
    Flux(f64),
    /// What the velocity carries out leaves, and nothing else crosses.
    Outflow,
}

#[derive(Clone, Copy, Debug)]
pub enum Coefficient<'a> {
    Uniform(f64),
    Field(&'a Samples),
}

impl Coefficient<'_> {
    /// The coefficient's lowest and highest values, or NaN if any value is NaN.
    fn range(self) -> [f64; 2] {
        match self {
            Self::Uniform(value) => [value; 2],
            Self::Field(field) if field.values.iter().any(|value| value.is_nan()) => [f64::NAN; 2],
            Self::Field(field) => field.values.iter().fold([0.0; 2], |[low, high], &x| [x.min(low), x.max(high)]),
        }
    }

    #[inline(always)]
    fn at(self, place: usize) -> f64 {
        match self {
            Self::Uniform(value) => value,
            Self::Field(field) => field.values[place],
        }
    }
}

#[diagnostic::on_unimplemented(
    message = "`diffusion` cannot have the type `{Self}`",
    note = "use `f64` or `MeshField<{D}>`"
)]
pub trait Diffusivity<const D: usize> {
    fn coefficient(&self) -> Coefficient<'_>;
}

impl<const D: usize> Diffusivity<D> for f64 {
    fn coefficient(&self) -> Coefficient<'_> {
        Coefficient::Uniform(*self)
    }
}

impl<const D: usize> Diffusivity<D> for MeshField<D> {
    /// A field that has not been given a mesh counts as zero.
    fn coefficient(&self) -> Coefficient<'_> {
        if self.is_empty() { Coefficient::Uniform(0.0) } else { Coefficient::Field(&self.0) }
    }
}

#[diagnostic::on_unimplemented(
    message = "`velocity` cannot have the type `{Self}` in {D} dimensions",
    note = "use `f64`, `DVec2` or `DVec3`, or an array with a `&MeshField<{D}>` for each axis"
)]
pub trait Velocity<const D: usize> {
    fn along(&self, axis: usize) -> Coefficient<'_>;
}

/// The velocity of a state that is given none.
pub struct Still;

macro_rules! velocities {
    ($([$($generics:tt)*] $d:tt $t:ty, |$this:tt, $axis:tt| $along:expr;)*) => {$(
        impl<$($generics)*> Velocity<$d> for $t {
            fn along(&self, $axis: usize) -> Coefficient<'_> {
                let $this = self;
                $along
            }
        }
    )*};
}

velocities! {
    [const D: usize] D Still, |_, _| Coefficient::Uniform(0.0);
    [] 1 f64, |speed, _| Coefficient::Uniform(*speed);
    [] 2 Vec2, |v, axis| Coefficient::Uniform(v.padded()[axis]);
    [] 2 DVec2, |v, axis| Coefficient::Uniform(v[axis]);
    [] 3 Vec3, |v, axis| Coefficient::Uniform(v.padded()[axis]);
    [] 3 DVec3, |v, axis| Coefficient::Uniform(v[axis]);
    [] 1 MeshField<1>, |field, _| field.coefficient();
    [const D: usize] D [MeshField<D>; D], |fields, axis| fields[axis].coefficient();
    [const D: usize] D [&MeshField<D>; D], |fields, axis| fields[axis].coefficient();
}

#[diagnostic::on_unimplemented(
    message = "`boundary` cannot have the type `{Self}` in {D} dimensions",
    note = "use one `Boundary`, or an array with two for each axis: low `x`, high `x`, low `y`, and so on"
)]
pub trait Boundaries<const D: usize> {
    fn walls(&self) -> &[Boundary];
}

impl<const D: usize> Boundaries<D> for Boundary {
    fn walls(&self) -> &[Boundary] {
        std::slice::from_ref(self)
    }
}

macro_rules! walls {
    ($($d:literal $n:literal),*) => {$(
        impl Boundaries<$d> for [Boundary; $n] {
            fn walls(&self) -> &[Boundary] {
                self
            }
        }
    )*};
}

walls!(1 2, 2 4, 3 6);

/// The diffusion, velocity and boundaries of one state, at one time.
#[derive(Debug)]
pub struct Transport<'a> {
    diffusion: Coefficient<'a>,
    velocity: [Coefficient<'a>; 3],
    walls: &'a [Boundary],
}

impl<'a> Transport<'a> {
    pub fn new<const D: usize>(
        diffusion: &'a impl Diffusivity<D>,
        velocity: &'a impl Velocity<D>,
        boundary: &'a impl Boundaries<D>,
    ) -> Self {
        let velocity = [0, 1, 2].map(|axis| if axis < D { velocity.along(axis) } else { Coefficient::Uniform(0.0) });
        Self { diffusion: diffusion.coefficient(), velocity, walls: boundary.walls() }
    }

    /// Whether the coefficients that are fields are on this mesh.
    pub(super) fn fits(&self, layout: &Layout) -> bool {
        let fits = |coefficient: &Coefficient<'_>| !matches!(coefficient, Coefficient::Field(field) if field.layout != *layout);
        fits(&self.diffusion) && self.velocity.iter().all(fits)
    }

    /// Gershgorin's bound on the spectral radius of diffusion, and the share of a cell that can flow out in a unit of
    /// time.
    pub(super) fn bounds(&self, layout: &Layout) -> Result<[f64; 2]> {
        let [lowest, highest] = self.diffusion.range();
        if !self.fits(layout) {
            return Err(Error::new("`diffusion` or `velocity` is a field on another mesh"));
        } else if !(lowest >= 0.0 && highest.is_finite()) {
            let wrong = if lowest >= 0.0 { highest } else { lowest };
            return Err(Error::new(format!("`diffusion` must be a finite number of 0 or more, not {wrong}")));
        }
        let (mut radius, mut courant) = (0.0, 0.0);
        for axis in 0..layout.dimensions {
            let ([low, high], spacing) = (self.velocity[axis].range(), layout.spacing(axis));
            if !(high - low).is_finite() {
                return Err(Error::new("`velocity` is not finite"));
            }
            radius += 4.0 * highest / (spacing * spacing);
            courant += (high.max(0.0) - low.min(0.0)) / spacing;
        }
        Ok([radius, courant])
    }

    /// Adds the net inflow by diffusion and advection to `rates`, which are those of the cells from `first` on.
    #[inline(always)]
    pub(super) fn apply(&self, layout: &Layout, values: &[f64], first: usize, rates: &mut [f64]) {
        let end = first + rates.len();
        for axis in 0..layout.dimensions {
            let (stride, per_length) = (layout.stride(axis), 1.0 / layout.spacing(axis));
            let period = stride * layout.cells[axis];
            if !matches!(self.velocity[axis], Coefficient::Uniform(0.0)) {
                carry(layout, axis, self.velocity[axis], values, first, rates);
            }
            for high in [false, true] {
                let side = Side { transport: self, values, axis, per_length, outward: if high { 1.0 } else { -1.0 } };
                // Each period has a layer of cells at the wall, and the others have a neighbour on this side.
                for start in (first - first % period..end).step_by(period) {
                    let (edge, inner) = if high { (start + period - stride, start) } else { (start, start + stride) };
                    let clipped = |from: usize, len: usize| from.clamp(first, end)..(from + len).clamp(first, end);
                    let (edge, inner) = (clipped(edge, stride), clipped(inner, period - stride));
                    let beside = |cells: &Range<usize>, by: usize, up: bool| {
                        if up { cells.start + by } else { cells.start - by }
                    };
                    if !inner.is_empty() {
                        side.exchange(
                            inner.start,
                            beside(&inner, stride, high),
                            &mut rates[inner.start - first..inner.end - first],
                        );
                    }
                    let at_edge = &mut rates[edge.start - first..edge.end - first];
                    if layout.periodic[axis] && !edge.is_empty() {
                        side.exchange(edge.start, beside(&edge, period - stride, !high), at_edge);
                    } else {
                        side.wall(self.walls[(2 * axis + usize::from(high)) % self.walls.len()], edge.start, at_edge);
                    }
                }
            }
        }
    }
}

/// The faces on one side of cells.
struct Side<'a> {
    transport: &'a Transport<'a>,
    values: &'a [f64],
    axis: usize,
    per_length: f64,
    /// The sign of a velocity that leaves a cell through these faces.
    outward: f64,
}

impl Side<'_> {
    inline! {
        /// The inflow through a wall to a cell with the value `own`, when the value outside is `other`.
        fn inflow(&self, own: f64, other: f64, diffusion: f64, velocity: f64) -> f64 {
            let leaving = self.outward * velocity;
            (diffusion * self.per_length * (other - own) - leaving * if leaving > 0.0 { own } else { other }) * self.per_length
        }

        /// Diffusion for a run of cells from `own` on, whose neighbours are from `other` on.
        fn exchange(&self, own: usize, other: usize, rates: &mut [f64]) {
            let pairs = self.values[own..][..rates.len()].iter().zip(&self.values[other..][..rates.len()]);
            let per_area = self.per_length * self.per_length;
            match self.transport.diffusion {
                Coefficient::Uniform(0.0) => {}
                Coefficient::Uniform(diffusion) => {
                    let share = diffusion * self.per_length * self.per_length;
                    for (rate, (own, other)) in rates.iter_mut().zip(pairs) {
                        *rate += share * (other - own);
                    }
                }
                diffusion => {
                    for (i, (rate, (near, far))) in rates.iter_mut().zip(pairs).enumerate() {
                        // Two halves of a cell conduct in series, so a cell where nothing diffuses is a barrier.
                        let (a, b) = (diffusion.at(own + i), diffusion.at(other + i));
                        *rate += 2.0 * (a * b) / (a + b + f64::MIN_POSITIVE) * per_area * (far - near);
                    }
                }
            }
        }

        fn wall(&self, boundary: Boundary, first: usize, rates: &mut [f64]) {
            if boundary == Boundary::Flux(0.0) {
                return;
            }
            for (place, rate) in (first..).zip(rates) {
                let (own, velocity) = (self.values[place], self.transport.velocity[self.axis].at(place));
                *rate += match boundary {
                    // The wall is half a cell away.
                    Boundary::Value(value) => self.inflow(own, value, 2.0 * self.transport.diffusion.at(place), velocity),
                    Boundary::Flux(flux) => flux * self.per_length,
                    Boundary::Outflow => self.inflow(own, 0.0, 0.0, velocity),
                };
            }
        }
    }
}
