//! A grid of values in three dimensions, as the agents of a pass see it: a [`Layer`] whose planes are stacked.
#![allow(missing_docs, reason = "the packs and markers are public only for the macros")]

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::Deref;

use glam::{IVec2, IVec3};

use super::deposits::{Amount, Deposits};
use super::{Agent, Arguments, Layer, LayerPack, Parameter, Reads, Site, Writes};
use crate::base::error::Result;
use crate::base::fault::fault;
#[cfg(gpu)]
use crate::compute::gpu::{On, Wgsl, refuse};
use crate::compute::{Cpu, Live, PackBackend, Packed, Varying};
use crate::geometry::grid::DenseNumberGrid3D;

/// A [`DenseNumberGrid3D`] in a pass. It has the methods of a [`Layer`] but `block`, for cells that are `IVec3`s.
///
/// ```
/// # use siren::prelude::*;
/// # #[derive(Agent, Clone)] struct Cell { #[agent(position)] site: IVec3, dose: f32 }
/// #[kernel]
/// fn signal(me: &mut Cell, cytokine: &mut Layer3D<f32>) {
///     me.dose += cytokine[me.site] + cytokine.get_or(me.site + IVec3::Z, 0.0);
///     cytokine.add(me.site, 1.0);
/// }
/// ```
pub struct Layer3D<'a, T> {
    grid: &'a DenseNumberGrid3D<T>,
    deposits: &'a RefCell<Deposits<T>>,
}

impl<T> Copy for Layer3D<'_, T> {}
impl<T> Clone for Layer3D<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Deref for Layer3D<'_, T> {
    type Target = DenseNumberGrid3D<T>;
    inline! { fn deref(&self) -> &DenseNumberGrid3D<T> { self.grid } }
}

impl<'a, T> Layer3D<'a, T> {
    inline! {
        fn stacked(self) -> Layer<'a, T> { Layer { grid: &self.grid.stacked, deposits: self.deposits } }

        /// The cell of the stacked layer. One beyond a wall is a fault.
        fn flat(self, cell: IVec3) -> IVec2 {
            self.flatten(self.locate(cell).unwrap_or_else(|| {
                fault(format_args!("{}", self.grid.stacked.outside(cell)));
                IVec3::ZERO
            }))
        }

        /// The cells of the stacked layer, and which are inside. With `must_be_inside`, a live one that is not is a fault.
        fn flat_pack<B: Cpu>(self, live: Live<B>, mut cell: Varying<B, IVec3>, must_be_inside: bool) -> (Varying<B, IVec2>, Live<B>) {
            let (b, size) = (live.backend(), self.grid.size());
            let sides = live.constant(size);
            let mut inside = cell.x.cast::<u32>().below(sides.x.cast()) & cell.y.cast::<u32>().below(sides.y.cast()) & cell.z.cast::<u32>().below(sides.z.cast());
            match (live & !inside).set_slots().next() {
                Some(_) if self.is_torus() => {
                    (cell, inside) = (b.call(#[inline(always)] || Varying::gather(b, |i| cell.slot(i).rem_euclid(size))), live);
                }
                Some(i) if must_be_inside => fault(format_args!("{}", self.grid.stacked.outside(cell.slot(i)))),
                _ => {}
            }
            let flat = Varying::<B, IVec2>::new(cell.x, cell.y + cell.z * live.constant(size.y));
            (inside.select(flat, live.constant(IVec2::ZERO)), inside)
        }
    }
}

impl<T: Copy> Layer3D<'_, T> {
    /// The value of a cell, or `fallback` beyond a wall.
    #[inline]
    pub fn get_or(&self, cell: IVec3, fallback: T) -> T {
        self.get(cell).copied().unwrap_or(fallback)
    }
}

macro_rules! deposits {
    ($($name:ident $doc:literal),*) => {
        impl<T: Amount> Layer3D<'_, T> {
            $(#[doc = $doc] #[inline] pub fn $name(&self, cell: IVec3, amount: T) { Layer::$name(&self.stacked(), self.flat(cell), amount) })*
        }

        /// What [`Layer3D`] becomes in a kernel's twin.
        pub trait Layer3DPack<B: PackBackend, T: Packed>: Copy {
            fn size(self, live: Live<B>) -> Varying<B, IVec3>;
            fn contains(self, live: Live<B>, cell: Varying<B, IVec3>) -> Live<B>;
            fn index(self, live: Live<B>, cell: Varying<B, IVec3>) -> Varying<B, T>;
            fn get_or(self, live: Live<B>, cell: Varying<B, IVec3>, fallback: Varying<B, T>) -> Varying<B, T>;
            $(fn $name(self, _: Live<B>, _: Varying<B, IVec3>, _: Varying<B, T>) where T: Amount {})*
        }

        impl<B: Cpu, T: Packed> Layer3DPack<B, T> for Layer3D<'_, T> {
            inline! {
                fn size(self, live: Live<B>) -> Varying<B, IVec3> { live.constant(self.grid.size()) }
                fn contains(self, live: Live<B>, cell: Varying<B, IVec3>) -> Live<B> { self.flat_pack(live, cell, false).1 }
                fn index(self, live: Live<B>, cell: Varying<B, IVec3>) -> Varying<B, T> {
                    LayerPack::index(self.stacked(), live, self.flat_pack(live, cell, true).0)
                }
                fn get_or(self, live: Live<B>, cell: Varying<B, IVec3>, fallback: Varying<B, T>) -> Varying<B, T> {
                    let (cell, inside) = self.flat_pack(live, cell, false);
                    inside.select(LayerPack::index(self.stacked(), live, cell), fallback)
                }
                $(fn $name(self, live: Live<B>, cell: Varying<B, IVec3>, amount: Varying<B, T>) where T: Amount {
                    LayerPack::$name(self.stacked(), live, self.flat_pack(live, cell, true).0, amount);
                })*
            }
        }
    };
}

deposits!(add "As [`Layer::add`].", raise "As [`Layer::raise`].", lower "As [`Layer::lower`].");

/// Stands for a layer while a kernel is traced for the GPU, which leaves the pass to the CPU.
#[cfg(gpu)]
#[derive(Clone, Copy)]
pub struct Refused;

#[cfg(gpu)]
impl<T: Packed> Layer3DPack<Wgsl, T> for Refused {
    fn size(self, live: On<bool>) -> On<IVec3> {
        live.constant(IVec3::ONE)
    }
    fn contains(self, live: On<bool>, _: On<IVec3>) -> On<bool> {
        live
    }
    fn index(self, live: On<bool>, _: On<IVec3>) -> On<T> {
        live.constant(T::BLANK)
    }
    fn get_or(self, _: On<bool>, _: On<IVec3>, fallback: On<T>) -> On<T> {
        fallback
    }
}

/// Marks a kernel parameter of type `&Layer3D<T>`.
pub struct Reads3D<T>(PhantomData<T>);
/// Marks a kernel parameter of type `&mut Layer3D<T>`.
pub struct Writes3D<T>(PhantomData<T>);

macro_rules! layers {
    ($($marker:ident [$($bound:tt)*] $given:ty { $($more:tt)* })*) => {$(
        impl<A: Agent, T: $($bound)*> Parameter<A> for $marker<T> {
            type Given<'a> = $given;
            type Scratch = RefCell<Deposits<T>>;
            type One<'j> = Layer3D<'j, T>;
            type Pack<'j, B: Cpu> = Layer3D<'j, T>;
            #[cfg(gpu)]
            type Traced<'j> = Refused;

            inline! {
                fn one<'j>(grid: &'j Self::Given<'_>, deposits: &'j mut Self::Scratch, _: &Site<'_, 'j, A>) -> Layer3D<'j, T> {
                    Layer3D { grid, deposits }
                }
                fn pack<'j, B: Cpu>(_: B, grid: &'j Self::Given<'_>, deposits: &'j mut Self::Scratch, _: &Site<'_, 'j, A>) -> Layer3D<'j, T> {
                    Layer3D { grid, deposits }
                }
            }

            fn check(grid: &Self::Given<'_>) -> Result<Option<f64>> {
                <Reads<T> as Parameter<A>>::check(&&grid.stacked)
            }

            $($more)*
        }

        #[cfg(gpu)]
        impl<A: Agent, T: $($bound)*> super::Lent<A> for $marker<T> {
            type PendingDeposits = ();

            fn lend<'j>(_: &'j Self::Given<'_>, (): &'j (), _: &super::gpu::Thread) -> Self::Traced<'j> {
                refuse("it takes a layer in three dimensions");
                Refused
            }
        }
    )*};
}

layers! {
    Reads3D [Send + Sync + 'static] &'a DenseNumberGrid3D<T> {}
    Writes3D [Amount] &'a mut DenseNumberGrid3D<T> {
        const WRITES: bool = true;

        fn merge(deposits: &mut Self::Scratch, other: Self::Scratch) {
            <Writes<T> as Parameter<A>>::merge(deposits, other);
        }

        fn finish(grid: Self::Given<'_>, deposits: Self::Scratch) -> Result {
            <Writes<T> as Parameter<A>>::finish(&mut grid.stacked, deposits)
        }
    }
}

impl<'a, A: Agent, T: Amount> Arguments<'a, A> for &'a mut DenseNumberGrid3D<T> {
    type Parameters = Writes3D<T>;
}

debug_by_name!([T] Layer3D<'_, T>);
