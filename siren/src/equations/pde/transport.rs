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
    /// A wall with a resistance, such as a membrane: `transfer * (outside - c)` comes in, where `c` is the state's value
    /// at the wall. It is closed to the velocity.
    Robin {
        /// The permeability of the wall, as a length in a unit of time.
        transfer: f64,
        /// The value beyond the wall.
        outside: f64,
    },
}

impl Boundary {
    /// The flux by diffusion from the wall to the centre of the cell beside it, for a difference of 1.
    #[inline]
    fn permeability(self, diffusion: f64, spacing: f64) -> f64 {
        match self {
            Self::Value(_) => 2.0 * diffusion / spacing,
            // The wall and half a cell conduct in series.
            Self::Robin { transfer, .. } => 1.0 / (1.0 / transfer + 0.5 * spacing / diffusion),
            Self::Flux(_) | Self::Outflow => 0.0,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Coefficient<'a> {
    Uniform(f64),
    Field(&'a Samples),
    /// A velocity through the high face of each cell, which is zero at the walls.
    Faces(&'a Samples),
}

impl Coefficient<'_> {
    /// The coefficient's lowest and highest values, or NaN if any value is NaN.
    pub(super) fn range(self) -> [f64; 2] {
        match self {
            Self::Uniform(value) => [value; 2],
            Self::Field(field) | Self::Faces(field) if field.values.iter().any(|value| value.is_nan()) => [f64::NAN; 2],
            Self::Field(field) | Self::Faces(field) => {
                field.values.iter().fold([field.values[0]; 2], |[low, high], &x| [x.min(low), x.max(high)])
            }
        }
    }

    /// The value in a cell. For a velocity through faces, it is the one at a wall.
    #[inline(always)]
    pub(super) fn at(self, place: usize) -> f64 {
        match self {
            Self::Uniform(value) => value,
            Self::Field(field) => field.values[place],
            Self::Faces(_) => 0.0,
        }
    }

    pub(super) fn fits(self, layout: &Layout) -> bool {
        !matches!(self, Self::Field(field) | Self::Faces(field) if field.layout != *layout)
    }
}

#[diagnostic::on_unimplemented(
    message = "a coefficient such as `diffusion` cannot have the type `{Self}`",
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

impl<const D: usize> Diffusivity<D> for &MeshField<D> {
    fn coefficient(&self) -> Coefficient<'_> {
        (**self).coefficient()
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
    note = "use `f64`, `DVec2` or `DVec3`, an array with a `&MeshField<{D}>` for each axis, or `self.field.uphill(..)`"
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
    pub(super) diffusion: Coefficient<'a>,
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
        self.diffusion.fits(layout) && self.velocity.iter().all(|velocity| velocity.fits(layout))
    }

    pub(super) fn is_still(&self) -> bool {
        self.velocity.iter().all(|velocity| matches!(velocity, Coefficient::Uniform(0.0)))
    }

    /// The diffusion and the walls, if those are all that there is and the diffusion is uniform.
    pub(super) fn constants(&self) -> Option<(f64, Vec<Boundary>)> {
        let Coefficient::Uniform(diffusion) = self.diffusion else { return None };
        self.is_still().then(|| (diffusion, self.walls.to_vec()))
    }

    #[inline(always)]
    pub(super) fn wall(&self, axis: usize, high: bool) -> Boundary {
        self.walls[(2 * axis + usize::from(high)) % self.walls.len()]
    }

    /// The rate at which diffusion through a face moves a cell toward the value beyond it. Along `axis`, face `k` is the
    /// one before cell `k`.
    pub(super) fn conductance(&self, layout: &Layout, axis: usize, mut face: [usize; 3]) -> f64 {
        let (along, count, spacing) = (std::mem::take(&mut face[axis]), layout.cells[axis], layout.spacing(axis));
        let line: usize = (0..3).map(|axis| face[axis] * layout.stride(axis)).sum();
        let diffusion = |cell: usize| self.diffusion.at(line + cell * layout.stride(axis));
        let is_end = along == 0 || along == count;
        if is_end && !layout.periodic[axis] {
            return self.wall(axis, along > 0).permeability(diffusion(along.min(count - 1)), spacing) / spacing;
        }
        let (a, b) =
            if is_end { (diffusion(count - 1), diffusion(0)) } else { (diffusion(along - 1), diffusion(along)) };
        let mean = if a == b { a } else { 2.0 * (a * b) / (a + b) };
        if count > 1 { mean / (spacing * spacing) } else { 0.0 }
    }

    fn open_walls(&self, layout: &Layout, axis: usize) -> impl Iterator<Item = Boundary> {
        let walls = [false, true].map(|high| self.wall(axis, high)).into_iter();
        walls.filter(move |wall| !layout.periodic[axis] && wall.permeability(1.0, 1.0) > 0.0)
    }

    /// Whether what diffuses to a wall can leave.
    pub(super) fn leaks(&self, layout: &Layout) -> bool {
        (0..layout.dimensions).any(|axis| self.open_walls(layout, axis).next().is_some())
    }

    /// A lower bound on the rate at which diffusion to the walls makes any mode decay.
    pub(super) fn slowest_decay(&self, layout: &Layout) -> f64 {
        let diffusion = self.diffusion.range()[0];
        let along = |axis: usize| {
            let (open, spacing) = (self.open_walls(layout, axis).count() as f64, layout.spacing(axis));
            let angle = open * std::f64::consts::FRAC_PI_4 / layout.cells[axis] as f64;
            let held = diffusion * (2.0 * crate::compute::math::sin(angle) / spacing).powi(2);
            // The time to diffuse to a Robin wall and the time to cross it add up to a bound (Dunkerley's).
            let resistance = |wall| if let Boundary::Robin { transfer, .. } = wall { 1.0 / transfer } else { 0.0 };
            let resistance = self.open_walls(layout, axis).map(resistance).fold(0.0, f64::max);
            if held > 0.0 { 1.0 / (1.0 / held + resistance * layout.size[axis] / open) } else { 0.0 }
        };
        (0..layout.dimensions).map(along).sum()
    }

    /// The value that a cell beyond a wall would need, for the boundary to hold between it and a cell with the value `own`.
    pub(super) fn mirrored(&self, axis: usize, high: bool, place: usize, own: f64, spacing: f64) -> f64 {
        let diffusion = self.diffusion.at(place);
        own + match self.wall(axis, high) {
            Boundary::Value(value) => 2.0 * (value - own),
            Boundary::Flux(flux) if diffusion > 0.0 => flux * spacing / diffusion,
            wall @ Boundary::Robin { outside, .. } if diffusion > 0.0 => {
                wall.permeability(diffusion, spacing) * (outside - own) * spacing / diffusion
            }
            _ => 0.0,
        }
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
        for wall in self.walls {
            if let Boundary::Robin { transfer: transfer @ (..0.0 | f64::INFINITY), .. } = wall {
                return Err(Error::new(format!(
                    "a wall's `transfer` must be a finite number of 0 or more, not {transfer}"
                )));
            }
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
        let ([width, height, depth], end) = (layout.cells, first + rates.len());
        let plain = match self.diffusion {
            Coefficient::Uniform(diffusion)
                if diffusion != 0.0 && self.is_still() && layout.dimensions > 1 && width > 2 =>
            {
                Some(diffusion)
            }
            _ => None,
        };
        let mut start = first;
        while start < end {
            // The next run of whole rows that are away from the ends of `y` and `z`.
            let [_, y, z] = layout.cell(start.next_multiple_of(width));
            let (y, z) = if y + 1 >= height { (1, z + 1) } else { (y.max(1), z) };
            let (y, z) = if layout.dimensions == 3 && z == 0 { (1, 1) } else { (y, z) };
            let (from, is_inner) =
                (width * (y + height * z), y + 1 < height && z + usize::from(layout.dimensions == 3) < depth);
            let rows =
                if is_inner && plain.is_some() { (height - 1 - y).min(end.saturating_sub(from) / width) } else { 0 };
            let from = if rows > 0 { from } else { end };
            self.apply_by_faces(layout, values, start, &mut rates[start - first..from - first]);
            start = from + rows * width;
            self.diffuse_rows(layout, plain.unwrap_or(0.0), values, from, &mut rates[from - first..start - first]);
        }
    }

    /// What [`apply_by_faces`](Self::apply_by_faces) does for uniform diffusion, to the bit, in one loop for each row. The
    /// rows must be whole, and have others on both sides along `y` and `z`.
    #[inline(always)]
    fn diffuse_rows(&self, layout: &Layout, diffusion: f64, values: &[f64], first: usize, rates: &mut [f64]) {
        let (width, per_length) = (layout.cells[0], [0, 1, 2].map(|axis| 1.0 / layout.spacing(axis)));
        let ([x, y, z], is_plane) =
            (per_length.map(|per_length| diffusion * per_length * per_length), layout.dimensions == 2);
        let side = |outward| Side { transport: self, values, axis: 0, per_length: per_length[0], outward };
        let (walls, layer) =
            ([false, true].map(|high| self.wall(0, high)), if is_plane { 0 } else { layout.stride(2) });
        for (place, rates) in (first..).step_by(width).zip(rates.chunks_exact_mut(width)) {
            let row = |start: usize| &values[start..][..width];
            let (own, south, north, below, above) =
                (row(place), row(place - width), row(place + width), row(place - layer), row(place + layer));
            let last = width - 1;
            rates[last] += x * (own[last - 1] - own[last]);
            if layout.periodic[0] {
                rates[0] += x * (own[last] - own[0]);
                rates[last] += x * (own[0] - own[last]);
            } else {
                side(-1.0).wall(walls[0], place, &mut rates[..1]);
                side(1.0).wall(walls[1], place + last, &mut rates[last..]);
            }
            rates[0] += x * (own[1] - own[0]);
            macro_rules! finish {
                ($i:expr, $rate:expr) => {{
                    let rate = $rate + y * (south[$i] - own[$i]) + y * (north[$i] - own[$i]);
                    rates[$i] =
                        if is_plane { rate } else { rate + z * (below[$i] - own[$i]) + z * (above[$i] - own[$i]) };
                }};
            }
            finish!(0, rates[0]);
            finish!(last, rates[last]);
            for i in 1..last {
                finish!(i, rates[i] + x * (own[i - 1] - own[i]) + x * (own[i + 1] - own[i]));
            }
        }
    }

    #[inline(always)]
    fn apply_by_faces(&self, layout: &Layout, values: &[f64], first: usize, rates: &mut [f64]) {
        let end = first + rates.len();
        for axis in (0..layout.dimensions).filter(|_| first < end) {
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
                        side.wall(self.wall(axis, high), edge.start, at_edge);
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
                    Boundary::Robin { outside, .. } => {
                        boundary.permeability(self.transport.diffusion.at(place), 1.0 / self.per_length) * (outside - own) * self.per_length
                    }
                    Boundary::Outflow => self.inflow(own, 0.0, 0.0, velocity),
                };
            }
        }
    }
}
