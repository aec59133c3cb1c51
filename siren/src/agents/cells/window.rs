//! The neighbours of a pack of cells that are side by side in a row.

use glam::{IVec2, IVec3};

use super::around::Around;
use super::cell::{Cell, Columns, Kind, Record, Twin};
use crate::agents::Agent;
use crate::agents::fields::Fields;
use crate::compute::control::repeat;
use crate::compute::field_set::AllFields;
use crate::compute::{Cpu, Live, PackBackend, Varying, splat};

/// What `Around` becomes in a kernel's twin.
#[allow(missing_docs, reason = "public only for the macros")]
pub trait AroundPack<B: PackBackend, C: Cell>: Copy {
    fn count(self, live: Live<B>, value: Twin<B, C>) -> Varying<B, u32>;
    fn degree(self, live: Live<B>) -> Varying<B, u32>;
    fn at(self, live: Live<B>, dx: Varying<B, i32>, dy: Varying<B, i32>) -> Twin<B, C>;
    fn cell(self, live: Live<B>) -> Varying<B, IVec2>;

    // Unless a type says otherwise, the grid is a plane.
    inline! {
        fn at_3d(self, live: Live<B>, dx: Varying<B, i32>, dy: Varying<B, i32>, dz: Varying<B, i32>) -> Twin<B, C> {
            (live & !dz.equals(live.constant(0))).fault(format_args!("`at_3d` has a `dz` that is beyond this pass"));
            self.at(live, dx, dy)
        }
        fn cell_3d(self, live: Live<B>) -> Varying<B, IVec3> {
            let cell = self.cell(live);
            Varying::<B, IVec3>::new(cell.x, cell.y, live.constant(0))
        }
    }

    /// Calls `body` on the neighbours row by row, each with a mask of the slots that have that neighbour.
    fn scan(self, live: Live<B>, body: impl FnMut(Live<B>, Twin<B, C>));

    #[inline(always)]
    fn each(self, live: Live<B>, mut body: impl FnMut(Live<B>, Twin<B, C>)) {
        if const { C::Kind::STATES == 0 } {
            return self.scan(live, body);
        }
        for state in 0..C::Kind::STATES {
            let value = C::Kind::splat(live.backend(), state as u8);
            repeat(
                live,
                live.constant(0),
                self.count(live, value),
                false,
                #[inline(always)]
                |live, _| {
                    body(live, value);
                    live
                },
            );
        }
    }
}

impl<C: Cell> Around<'_, C> {
    inline! {
        pub(super) fn load<B: Cpu>(self, b: B, offset: IVec2) -> Twin<B, C> {
            let first = self.stencil.shift(self.at, offset);
            Record::<C>::load::<B, AllFields>(b, Columns::<C>::part(self.tile, first..first + B::WIDTH))
        }

        /// Counts the neighbours that pass `test`, in 8-bit counters if the stencil is small enough.
        fn tally<B: Cpu>(self, live: Live<B>, test: impl Fn(Twin<B, C>) -> Live<B>) -> Varying<B, u32> {
            let (mut few, mut many, short) = (live.constant(0u8), live.constant(0u32), self.stencil.size < 256);
            AroundPack::scan(self, live, #[inline(always)] |live, other| {
                let one = (live & test(other)).select(few.of(1.0), few.of(0.0));
                if short { few = few + one } else { many = many + one.cast() }
            });
            if short { few.cast() } else { many }
        }
    }
}

/// The first cell's `Around` serves for its whole pack.
impl<B: Cpu, C: Cell> AroundPack<B, C> for Around<'_, C> {
    inline! {
        fn count(self, live: Live<B>, value: Twin<B, C>) -> Varying<B, u32> {
            self.tally(live, #[inline(always)] |other| C::Kind::same(live, other, value))
        }

        fn degree(self, live: Live<B>) -> Varying<B, u32> { self.tally(live, #[inline(always)] |_| live) }

        fn at(self, live: Live<B>, dx: Varying<B, i32>, dy: Varying<B, i32>) -> Twin<B, C> {
            AroundPack::at_3d(self, live, dx, dy, live.constant(0))
        }

        fn at_3d(self, live: Live<B>, dx: Varying<B, i32>, dy: Varying<B, i32>, dz: Varying<B, i32>) -> Twin<B, C> {
            let (b, offset) = (live.backend(), Varying::<B, IVec3>::new(dx, dy, dz));
            let first = offset.slot(0);
            if !(!(dx.equals(splat(b, first.x)) & dy.equals(splat(b, first.y)) & dz.equals(splat(b, first.z)))).any() {
                return self.load(b, if live.any() { self.stencil.reduce_3d(first) } else { IVec2::ZERO });
            }
            b.call(#[inline(always)] || {
                let mut places = [0; 64];
                for i in live.set_slots() {
                    places[i] = self.stencil.shift(self.at + i, self.stencil.reduce_3d(offset.slot(i))) as u32;
                }
                Record::<C>::gather::<B, AllFields>(b, self.tile, &places)
            })
        }

        fn cell_3d(self, live: Live<B>) -> Varying<B, IVec3> {
            let cell = AroundPack::cell(self, live);
            Varying::<B, IVec3>::new(cell.x, cell.y, live.constant(self.plane))
        }

        fn cell(self, live: Live<B>) -> Varying<B, IVec2> {
            Varying::gather(live.backend(), #[inline(always)] |i| self.cell + IVec2::new(i as i32, 0))
        }

        fn scan(self, live: Live<B>, mut body: impl FnMut(Live<B>, Twin<B, C>)) {
            let (b, lattice, margin, x) = (live.backend(), &self.stencil.lattice, self.stencil.margin, self.cell.x);
            let walled = !lattice.is_torus() && (x < margin.x || x + B::WIDTH as i32 + margin.x > lattice.size().x);
            for (dy, columns) in self.rows {
                for dx in columns.clone() {
                    if (dx, *dy) != (0, 0) {
                        let start = -i64::from(x + dx);
                        let inside = if walled { live & Live::between(b, start, start + i64::from(lattice.size().x)) } else { live };
                        body(inside, self.load(b, IVec2::new(dx, *dy)));
                    }
                }
            }
        }
    }
}
