//! A [`MeshField`] or a [`CellGrid`] as a kernel reads it.
//!
//! Each slot of a pack is read by the grid's own method, so a kernel gets the same bits as any other code.
#![allow(missing_docs, reason = "public only for the macros")]

use std::marker::PhantomData;

use glam::{IVec2, IVec3};

use super::cells::{Cell, CellGrid, CellGrid3D};
use super::{Agent, Parameter, Site};
use crate::base::error::{Error, Result};
#[cfg(gpu)]
use crate::compute::gpu::{On, Wgsl, refuse};
use crate::compute::{Cpu, Live, PackBackend, Packed, Varying};
use crate::geometry::mesh::{MeshField, Point};

/// A grid that a kernel can take by reference.
pub trait Sampled: Sync + 'static {
    fn has_cells(&self) -> bool;
}

/// A grid with a value at each `P`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot read `{Self}` at a `{P}`",
    note = "read a field at a point, and a grid of `bool`s, numbers or choices at an `IVec2`"
)]
pub trait ValueAt<P> {
    type Value: Packed;

    fn value_at(&self, place: P) -> Self::Value;
    /// A value for the slots of a pack that are not live.
    fn any_value(&self) -> Self::Value;
}

/// A grid with a gradient at each `P`.
pub trait GradientAt<P> {
    fn gradient_at(&self, place: P) -> P;
}

impl<const D: usize> Sampled for MeshField<D> {
    fn has_cells(&self) -> bool {
        !self.is_empty()
    }
}

impl<const D: usize, P: Point<D>> ValueAt<P> for MeshField<D> {
    type Value = f64;

    inline! {
        fn value_at(&self, point: P) -> f64 { self.at(point) }
        fn any_value(&self) -> f64 { 0.0 }
    }
}

impl<const D: usize, P: Point<D>> GradientAt<P> for MeshField<D> {
    inline! { fn gradient_at(&self, point: P) -> P { self.gradient(point) } }
}

macro_rules! cell_grids {
    ($($grid:ident $cell:ident),*) => {$(
        impl<C: Cell> Sampled for $grid<C> {
            fn has_cells(&self) -> bool {
                self.area() > 0
            }
        }

        impl<C: Cell + Packed> ValueAt<$cell> for $grid<C> {
            type Value = C;

            inline! {
                fn value_at(&self, cell: $cell) -> C { self.at(cell) }
                fn any_value(&self) -> C { self.at($cell::ZERO) }
            }
        }
    )*};
}

cell_grids!(CellGrid IVec2, CellGrid3D IVec3);

/// What `&G` becomes in a kernel's twin.
pub trait SamplePack<B: PackBackend, G>: Copy {
    fn at<P: Packed>(self, live: Live<B>, place: Varying<B, P>) -> Varying<B, G::Value>
    where
        G: ValueAt<P>;
    fn gradient<P: Packed>(self, live: Live<B>, place: Varying<B, P>) -> Varying<B, P>
    where
        G: GradientAt<P>;
}

impl<B: Cpu, G> SamplePack<B, G> for &G {
    inline! {
        fn at<P: Packed>(self, live: Live<B>, place: Varying<B, P>) -> Varying<B, G::Value> where G: ValueAt<P> {
            let (b, unused) = (live.backend(), self.any_value());
            b.call(#[inline(always)] || Varying::gather(b, |i| if live.slot(i) { self.value_at(place.slot(i)) } else { unused }))
        }

        fn gradient<P: Packed>(self, live: Live<B>, place: Varying<B, P>) -> Varying<B, P> where G: GradientAt<P> {
            let b = live.backend();
            b.call(#[inline(always)] || Varying::gather(b, |i| if live.slot(i) { self.gradient_at(place.slot(i)) } else { place.slot(i) }))
        }
    }
}

/// Marks a kernel parameter of type `&G`.
pub struct Samples<G>(PhantomData<G>);

impl<A: Agent, G: Sampled> Parameter<A> for Samples<G> {
    type Given<'a> = &'a G;
    type Scratch = ();
    type One<'j> = &'j G;
    type Pack<'j, B: Cpu> = &'j G;
    #[cfg(gpu)]
    type Traced<'j> = Refused<'j, G>;

    inline! {
        fn one<'j>(grid: &'j Self::Given<'_>, (): &'j mut (), _: &Site<'_, 'j, A>) -> &'j G { grid }
        fn pack<'j, B: Cpu>(_: B, grid: &'j Self::Given<'_>, (): &'j mut (), _: &Site<'_, 'j, A>) -> &'j G { grid }
    }

    fn check(grid: &Self::Given<'_>) -> Result<Option<f64>> {
        let empty = || Error::new("a field or cell grid of this pass has no cells; make it in `init`");
        grid.has_cells().then_some(None).ok_or_else(empty)
    }
}

/// Stands for a grid while a kernel is traced for the GPU, which leaves the pass to the CPU.
#[cfg(gpu)]
pub struct Refused<'a, G>(&'a G);

#[cfg(gpu)]
impl<G> Copy for Refused<'_, G> {}

#[cfg(gpu)]
impl<G> Clone for Refused<'_, G> {
    fn clone(&self) -> Self {
        *self
    }
}

#[cfg(gpu)]
impl<G> SamplePack<Wgsl, G> for Refused<'_, G> {
    fn at<P: Packed>(self, live: On<bool>, _: On<P>) -> On<G::Value>
    where
        G: ValueAt<P>,
    {
        live.constant(self.0.any_value())
    }

    fn gradient<P: Packed>(self, _: On<bool>, place: On<P>) -> On<P> {
        place
    }
}

#[cfg(gpu)]
impl<A: Agent, G: Sampled> super::Lent<A> for Samples<G> {
    type PendingDeposits = ();

    fn lend<'j>(grid: &'j Self::Given<'_>, (): &'j (), _: &super::gpu::Thread) -> Refused<'j, G> {
        refuse("it reads a field on a mesh, or another cell grid");
        Refused(grid)
    }
}
