//! A [`Layer`](crate::Layer) in a shader.

use std::marker::PhantomData;
use std::sync::Arc;

use glam::IVec2;

use super::deposits::PendingDeposits;
use super::{Lent, Thread};
use crate::agents::deposits::DepositKind;
use crate::agents::{Agent, Amount, BLOCK, LayerPack, Reads, Writes};
use crate::compute::Packed;
use crate::compute::control::array;
use crate::compute::gpu::{Access, Bound, On, Session, Wgsl, Word, constant, session};
use crate::geometry::grid::{DenseNumberGrid2D, Lattice};

pub struct TracedLayer<'a, T> {
    lattice: Lattice,
    values: Bound,
    pending: &'a PendingDeposits,
    thread: (Word, usize),
    item: PhantomData<T>,
}

impl<T> Copy for TracedLayer<'_, T> {}

impl<T> Clone for TracedLayer<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<'a, T: Packed> TracedLayer<'a, T> {
    fn new(grid: &DenseNumberGrid2D<T>, pending: &'a PendingDeposits, thread: &Thread) -> Self {
        let values = Bound::new("layer", &grid.lend(&session()), Access::Read);
        Self { lattice: grid.lattice, values, pending, thread: (thread.number, thread.count), item: PhantomData }
    }

    fn read(self, cell: On<IVec2>, is_near: bool) -> (On<T>, On<bool>) {
        let (cell, inside) = self.lattice.locate_traced(cell, is_near);
        (self.values.item(self.lattice.number_traced(cell)), inside)
    }

    fn deposit(self, way: DepositKind, live: On<bool>, cell: On<IVec2>, amount: On<T>)
    where
        T: Amount,
    {
        let (cell, inside) = self.lattice.locate_traced(cell, false);
        (live & !inside).fault(format_args!("a deposit is outside a grid of {}", self.lattice));
        if T::IS_FLOAT {
            (live & (amount.unordered() | !amount.abs().below(amount.of(f64::INFINITY))))
                .fault(format_args!("a deposit is not finite"));
        }
        let (live, number) = (live & inside, self.lattice.number_traced(cell));
        // `-0.0` is deposited as `0.0`.
        self.pending.enter(
            way,
            self.thread,
            live,
            number,
            amount.equals(amount.of(0.0)).select(amount.of(0.0), amount),
        );
    }
}

impl<T: Packed> LayerPack<Wgsl, T> for TracedLayer<'_, T> {
    fn size(self, _: On<bool>) -> On<IVec2> {
        constant(self.lattice.size())
    }

    fn contains(self, _: On<bool>, cell: On<IVec2>) -> On<bool> {
        constant(self.lattice.is_torus()) | self.lattice.holds_traced(cell)
    }

    fn index(self, live: On<bool>, cell: On<IVec2>) -> On<T> {
        let (value, inside) = self.read(cell, false);
        (live & !inside).fault(format_args!("a cell is outside a grid of {}", self.lattice));
        value
    }

    fn get_or(self, _: On<bool>, cell: On<IVec2>, fallback: On<T>) -> On<T> {
        let (value, inside) = self.read(cell, false);
        inside.select(value, fallback)
    }

    fn block(self, _: On<bool>, cell: On<IVec2>, fallback: On<T>) -> On<[T; 9]> {
        let cell = if self.lattice.is_torus() { self.lattice.confine_cell(cell) } else { cell };
        let values = BLOCK.map(|offset| self.read(cell + constant(offset), true));
        array(Wgsl, values.map(|(value, inside)| inside.select(value, fallback)))
    }

    fn add(self, live: On<bool>, cell: On<IVec2>, amount: On<T>)
    where
        T: Amount,
    {
        self.deposit(DepositKind::Add, live, cell, amount);
    }

    fn raise(self, live: On<bool>, cell: On<IVec2>, offer: On<T>)
    where
        T: Amount,
    {
        let (value, inside) = self.read(cell, false);
        self.deposit(DepositKind::Raise, live & !(inside & offer.at_most(value)), cell, offer);
    }

    fn lower(self, live: On<bool>, cell: On<IVec2>, offer: On<T>)
    where
        T: Amount,
    {
        let (value, inside) = self.read(cell, false);
        self.deposit(DepositKind::Lower, live & !(inside & value.at_most(offer)), cell, offer);
    }
}

impl<A: Agent, T: Packed + Send + Sync> Lent<A> for Reads<T> {
    type PendingDeposits = PendingDeposits;

    fn lend<'j>(grid: &'j Self::Given<'_>, pending: &'j PendingDeposits, thread: &Thread) -> TracedLayer<'j, T> {
        TracedLayer::new(grid, pending, thread)
    }
}

impl<A: Agent, T: Amount> Lent<A> for Writes<T> {
    type PendingDeposits = PendingDeposits;

    fn lend<'j>(grid: &'j Self::Given<'_>, pending: &'j PendingDeposits, thread: &Thread) -> TracedLayer<'j, T> {
        TracedLayer::new(grid, pending, thread)
    }

    fn settle(grid: Self::Given<'_>, pending: PendingDeposits, gpu: &Arc<Session>) {
        pending.settle(grid, gpu);
    }
}
