//! Gradients and Laplacians of fields, for the rates of a cell, and velocities that follow a gradient.
#![allow(missing_docs, reason = "public only for the macros")]

use std::ops::Add;

use super::operator::Operator;
use super::transport::{Coefficient, Diffusivity, Transport, Velocity};
use crate::geometry::mesh::{Layout, MeshField, Samples};

/// A number that a cell is given about the values around it.
#[derive(Clone, Copy, Debug)]
pub enum Derivative {
    /// The gradient's coordinate along this axis.
    Along(usize),
    Laplacian,
}

impl Derivative {
    /// The most that the derivative changes when no value changes by more than 1.
    pub(super) fn gain(self, layout: &Layout) -> f64 {
        match self {
            Self::Along(axis) => f64::from(axis < layout.dimensions) * 2.0 / layout.spacing(axis),
            Self::Laplacian => (0..layout.dimensions).map(|axis| 4.0 / layout.spacing(axis).powi(2)).sum(),
        }
    }
}

/// The value of the next cell along an axis. Beyond a wall, a state has the value that its boundary implies, and any
/// other field continues the parabola through its last cells.
fn beside(
    field: &Samples,
    transport: Option<&Transport<'_>>,
    place: usize,
    cell: [usize; 3],
    axis: usize,
    high: bool,
) -> f64 {
    let Samples { layout, values } = field;
    let inward =
        |by: usize| values[if high { place - by * layout.stride(axis) } else { place + by * layout.stride(axis) }];
    let continued = || match layout.cells[axis] {
        1 => inward(0),
        2 => 2.0 * inward(0) - inward(1),
        _ => 3.0 * (inward(0) - inward(1)) + inward(2),
    };
    let beyond =
        || transport.map_or_else(continued, |it| it.mirrored(axis, high, place, values[place], layout.spacing(axis)));
    layout.beside(place, cell, axis, high).map_or_else(beyond, |other| values[other])
}

impl Operator<'_> {
    /// Each derivative that the component has asked for, in `len` cells from `first` on, by central differences.
    pub(super) fn derive(&self, transports: &[Transport<'_>], first: usize, len: usize) -> Vec<Vec<f64>> {
        let layout = self.layout();
        let column = |&(k, derivative): &(usize, Derivative)| {
            let (field, transport) = (self.pde.field(k).1, transports.get(k).filter(|it| it.fits(layout)));
            let in_cell = |place: usize| {
                let cell = layout.cell(place);
                let sides = |axis| {
                    [false, true].map(|high| beside(field, transport, place, cell, axis, high) - field.values[place])
                };
                let curvature = |axis| sides(axis).iter().sum::<f64>() / (layout.spacing(axis) * layout.spacing(axis));
                match derivative {
                    Derivative::Along(axis) if axis >= layout.dimensions => 0.0,
                    Derivative::Along(axis) => {
                        let [low, high] = sides(axis);
                        (high - low) / (2.0 * layout.spacing(axis))
                    }
                    Derivative::Laplacian => (0..layout.dimensions).map(curvature).sum(),
                }
            };
            if field.values.is_empty() { vec![0.0; len] } else { (first..first + len).map(in_cell).collect() }
        };
        self.pde.derived().iter().map(column).collect()
    }
}

/// A velocity that follows the gradients of fields, from [`MeshField::uphill`]. Add several with `+`.
#[derive(Clone, Debug)]
pub struct Taxis<const D: usize>([Samples; D]);

impl<const D: usize> MeshField<D> {
    /// The velocity `sensitivity ∇self`, for the `velocity` of a state that moves up this field, as in chemotaxis.
    ///
    /// The sensitivity is an `f64` or a field, and a negative one leads downhill. Nothing is carried through a wall.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// #[component(pde)]
    /// struct Swarm {
    ///     #[state(diffusion = 0.1, velocity = self.scent.uphill(0.5))]
    ///     density: MeshField<1>,
    ///     scent: MeshField<1>,
    ///     #[output(self.density.at(0.9) / self.density.at(0.7))]
    ///     ratio: f64,
    /// }
    ///
    /// impl Pde for Swarm {
    ///     fn init(&mut self, _: &mut Context) -> Result {
    ///         let mesh = Mesh::new([100], [1.0])?;
    ///         (self.density, self.scent) = (mesh.fill(1.0), mesh.field(|x| x));
    ///         Ok(())
    ///     }
    /// }
    ///
    /// // At rest, the density is in proportion to exp(5 x).
    /// let ratio: f64 = Run::until(10.0).solve(Swarm::default())?.last("ratio")?;
    /// assert!((ratio - 1_f64.exp()).abs() < 0.01);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn uphill(&self, sensitivity: impl Diffusivity<D>) -> Taxis<D> {
        let (Samples { layout, values }, sensitivity) = (&self.0, sensitivity.coefficient());
        Taxis(std::array::from_fn(|axis| match sensitivity {
            // The solver reports a velocity on another mesh.
            Coefficient::Field(other) if other.layout != *layout && !self.is_empty() => other.clone(),
            _ => self.0.with((0..values.len()).map(|place| {
                layout.beside(place, layout.cell(place), axis, true).map_or(0.0, |next| {
                    0.5 * (sensitivity.at(place) + sensitivity.at(next)) * (values[next] - values[place])
                        / layout.spacing(axis)
                })
            })),
        }))
    }
}

impl<const D: usize> Add for Taxis<D> {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        for (own, other) in self.0.iter_mut().zip(other.0).filter(|(_, other)| !other.values.is_empty()) {
            if own.layout == other.layout {
                own.values.iter_mut().zip(other.values).for_each(|(own, other)| *own += other);
            } else if own.values.is_empty() {
                *own = other;
            } else {
                // No mesh has no dimensions, so the solver reports this as a velocity on another mesh.
                own.layout.dimensions = 0;
            }
        }
        self
    }
}

impl<const D: usize> Velocity<D> for Taxis<D> {
    fn along(&self, axis: usize) -> Coefficient<'_> {
        if self.0[axis].values.is_empty() { Coefficient::Uniform(0.0) } else { Coefficient::Faces(&self.0[axis]) }
    }
}
