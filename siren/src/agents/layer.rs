//! A grid of values as the agents of a pass see it.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::Deref;

use glam::IVec2;

use super::deposits::{Amount, DepositKind, Deposits};
use super::{Agent, Arguments, Parameter, Site};
use crate::base::error::{Error, Result};
use crate::base::fault::fault;
use crate::compute::control::array;
use crate::compute::{Cpu, Live, PackBackend, Packed, Varying, array_of, by_width};
use crate::geometry::grid::DenseNumberGrid2D;

/// The offsets of a 3 × 3 [`block`](Layer::block), row by row. Number 4 is the middle.
pub const BLOCK: [IVec2; 9] = {
    let (mut offsets, mut k) = ([IVec2::ZERO; 9], 0);
    while k < 9 {
        offsets[k as usize] = IVec2::new(k % 3 - 1, k / 3 - 1);
        k += 1;
    }
    offsets
};

/// A [`DenseNumberGrid2D`] in a pass. Agents read it as it was before the pass, and their deposits are applied
/// afterwards.
///
/// A kernel takes `&Layer<T>` to read, with `layer[cell]`, `get_or`, `block`, `contains` and `size`, or
/// `&mut Layer<T>` to deposit too.
///
/// ```
/// # use siren::prelude::*;
/// # #[derive(Agent, Clone)]
/// # struct Snail { #[agent(position)] pos: Vec2 }
/// #[kernel]
/// fn crawl(me: &mut Snail, damp: &Layer<f32>, slime: &mut Layer<f32>, rng: &mut Draws) {
///     slime.add(me.pos.as_ivec2(), 1.0);
///     me.pos += damp[me.pos.as_ivec2()] * rng.direction();
/// }
/// ```
///
/// The pass fails if a deposit is beyond a wall or not finite, or if a sum overflows `T`. Where a cell
/// gets several kinds of deposit, it is raised, then lowered, and then added to.
pub struct Layer<'a, T> {
    pub(super) grid: &'a DenseNumberGrid2D<T>,
    pub(super) deposits: &'a RefCell<Deposits<T>>,
}

impl<T> Copy for Layer<'_, T> {}

impl<T> Clone for Layer<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Deref for Layer<'_, T> {
    type Target = DenseNumberGrid2D<T>;
    inline! { fn deref(&self) -> &DenseNumberGrid2D<T> { self.grid } }
}

impl<T: Copy> Layer<'_, T> {
    /// The value of a cell, or `fallback` beyond a wall.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Ant { #[agent(position)] cell: IVec2, scent: f32 }
    /// #[kernel]
    /// fn sniff(me: &mut Ant, trail: &Layer<f32>) {
    ///     me.scent = trail.get_or(me.cell + IVec2::new(1, 0), 0.0);
    /// }
    /// ```
    #[inline]
    pub fn get_or(&self, cell: IVec2, fallback: T) -> T {
        self.get(cell).copied().unwrap_or(fallback)
    }

    /// The values at `cell + BLOCK[k]`, with `fallback` beyond a wall. In a kernel this is much faster than nine reads.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Ant { #[agent(position)] cell: IVec2 }
    /// #[kernel]
    /// fn climb(me: &mut Ant, trail: &Layer<f32>) {
    ///     let scent = trail.block(me.cell, 0.0);
    ///     if scent[5] > scent[4] {
    ///         me.cell += BLOCK[5];
    ///     }
    /// }
    /// ```
    #[inline]
    pub fn block(&self, cell: IVec2, fallback: T) -> [T; 9] {
        BLOCK.map(|offset| self.get_or(cell.wrapping_add(offset), fallback))
    }
}

impl<T: Amount> Layer<'_, T> {
    /// Adds to a cell. Floats are summed in fixed point, to 2⁻⁶² of the cell's largest deposit.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[derive(Agent, Clone)] struct Tree { #[agent(position)] cell: IVec2 }
    /// # fn step(ctx: &mut Context) -> Result {
    /// # let mut wood = Population::<Tree, _>::new(DenseGrid2D::bounded(5, 5)?);
    /// let mut leaf_litter = DenseNumberGrid2D::like(wood.space(), 0.0_f32)?;
    /// wood.update_with(&mut leaf_litter, ctx, |tree, litter, _| litter.add(tree.cell, 0.5))?;
    /// # Ok(()) }
    /// ```
    #[inline]
    pub fn add(&self, cell: IVec2, amount: T) {
        self.deposits.borrow_mut().push(self.grid, DepositKind::Add, cell, amount);
    }

    /// Offers a value to a cell, which keeps the largest of its own and all offers.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// # #[derive(Agent, Clone)] struct Tree { #[agent(position)] cell: IVec2, height: f32 }
    /// # let mut wood = Population::<Tree, _>::new(DenseGrid2D::bounded(5, 5)?);
    /// let mut canopy = DenseNumberGrid2D::like(wood.space(), 0.0_f32)?;
    /// wood.update_with(&mut canopy, ctx, |tree, canopy, _| canopy.raise(tree.cell, tree.height))?;
    /// # Ok(()) }
    /// ```
    #[inline]
    pub fn raise(&self, cell: IVec2, offer: T) {
        if !self.get(cell).is_some_and(|&value| offer <= value) {
            self.deposits.borrow_mut().push(self.grid, DepositKind::Raise, cell, offer);
        }
    }

    /// Offers a value to a cell, which keeps the smallest of its own and all offers.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn step(ctx: &mut Context) -> Result {
    /// # #[derive(Agent, Clone)] struct Tree { #[agent(position)] cell: IVec2, age: u32 }
    /// # let mut wood = Population::<Tree, _>::new(DenseGrid2D::bounded(5, 5)?);
    /// let mut youngest = DenseNumberGrid2D::like(wood.space(), u32::MAX)?;
    /// wood.update_with(&mut youngest, ctx, |tree, youngest, _| youngest.lower(tree.cell, tree.age))?;
    /// # Ok(()) }
    /// ```
    #[inline]
    pub fn lower(&self, cell: IVec2, offer: T) {
        if !self.get(cell).is_some_and(|&value| offer >= value) {
            self.deposits.borrow_mut().push(self.grid, DepositKind::Lower, cell, offer);
        }
    }
}

/// What [`Layer`] becomes in a kernel's twin.
#[allow(missing_docs, reason = "public only for the macros")]
pub trait LayerPack<B: PackBackend, T: Packed>: Copy {
    fn size(self, live: Live<B>) -> Varying<B, IVec2>;
    fn contains(self, live: Live<B>, cell: Varying<B, IVec2>) -> Live<B>;
    fn index(self, live: Live<B>, cell: Varying<B, IVec2>) -> Varying<B, T>;
    fn get_or(self, live: Live<B>, cell: Varying<B, IVec2>, fallback: Varying<B, T>) -> Varying<B, T>;
    fn block(self, live: Live<B>, cell: Varying<B, IVec2>, fallback: Varying<B, T>) -> Varying<B, [T; 9]>;
    fn add(self, live: Live<B>, cell: Varying<B, IVec2>, amount: Varying<B, T>)
    where
        T: Amount;
    fn raise(self, live: Live<B>, cell: Varying<B, IVec2>, offer: Varying<B, T>)
    where
        T: Amount;
    fn lower(self, live: Live<B>, cell: Varying<B, IVec2>, offer: Varying<B, T>)
    where
        T: Amount;
}

impl<T: Packed> Layer<'_, T> {
    inline! {
        fn holds<B: Cpu>(self, cell: Varying<B, IVec2>) -> Live<B> {
            let size = cell.constant(self.grid.size());
            cell.x.cast::<u32>().below(size.x.cast()) & cell.y.cast::<u32>().below(size.y.cast())
        }

        /// The values of a pack of cells, and which of those cells are inside the grid. Cells outside get an arbitrary
        /// value.
        fn read<B: Cpu>(self, live: Live<B>, mut cell: Varying<B, IVec2>) -> (Varying<B, T>, Live<B>) {
            let (b, size, values) = (live.backend(), self.grid.size(), &self.grid.values[..]);
            let mut inside = self.holds(cell);
            if self.grid.is_torus() && (live & !inside).any() {
                cell = b.call(#[inline(always)] || Varying::gather(b, #[inline(always)] |i| cell.slot(i).rem_euclid(size)));
                inside = live;
            }
            (Varying::look_up(values, (cell.y * cell.constant(size.x) + cell.x).cast()), inside)
        }

        /// Reads a 3 × 3 block for each slot. Away from the edges, each row of a block is one load of four values, one
        /// of them unused.
        fn blocks<B: Cpu, const N: usize>(self, live: Live<B>, cell: Varying<B, IVec2>, fallback: Varying<B, T>) -> Varying<B, [T; 9]> {
            let (b, width, values) = (live.backend(), self.grid.width(), &self.grid.values[..]);
            let corner = cell - live.constant(IVec2::ONE);
            let clear = self.holds(corner) & self.holds(cell + live.constant(IVec2::new(2, 1)));
            let mut rows = [[[values[0]; 4]; N]; 3];
            if clear.any() {
                let first = clear.select(corner.y * live.constant(width as i32) + corner.x, live.constant(0)).cast::<u32>();
                for i in 0..B::WIDTH {
                    let block = &values[first.slot(i) as usize..][..2 * width + 4];
                    for (dy, row) in rows.iter_mut().enumerate() {
                        row[i].copy_from_slice(&block[dy * width..][..4]);
                    }
                }
            }
            for i in (live & !clear).set_slots() {
                for (k, value) in Layer::block(&self, cell.slot(i), fallback.slot(i)).into_iter().enumerate() {
                    rows[k / 3][i][k % 3] = value;
                }
            }
            array(b, array_of(#[inline(always)] |k| Varying::gather(b, #[inline(always)] |i| rows[k / 3][i][k % 3])))
        }

        fn deposit<B: Cpu>(self, way: DepositKind, live: Live<B>, cell: Varying<B, IVec2>, amount: Varying<B, T>) where T: Amount {
            for i in live.set_slots() {
                self.deposits.borrow_mut().push(self.grid, way, cell.slot(i), amount.slot(i));
            }
        }
    }
}

impl<B: Cpu, T: Packed> LayerPack<B, T> for Layer<'_, T> {
    inline! {
        fn size(self, live: Live<B>) -> Varying<B, IVec2> { live.constant(self.grid.size()) }
        fn contains(self, live: Live<B>, cell: Varying<B, IVec2>) -> Live<B> { live.constant(self.grid.is_torus()) | self.holds(cell) }

        fn index(self, live: Live<B>, cell: Varying<B, IVec2>) -> Varying<B, T> {
            let (values, inside) = self.read(live, cell);
            if let Some(i) = (live & !inside).set_slots().next() {
                fault(format_args!("{}", self.outside(cell.slot(i))));
            }
            values
        }

        fn get_or(self, live: Live<B>, cell: Varying<B, IVec2>, fallback: Varying<B, T>) -> Varying<B, T> {
            let (values, inside) = self.read(live, cell);
            inside.select(values, fallback)
        }

        fn block(self, live: Live<B>, cell: Varying<B, IVec2>, fallback: Varying<B, T>) -> Varying<B, [T; 9]> {
            by_width!(B, |N| self.blocks::<B, N>(live, cell, fallback))
        }

        fn add(self, live: Live<B>, cell: Varying<B, IVec2>, amount: Varying<B, T>) where T: Amount {
            self.deposit(DepositKind::Add, live, cell, amount);
        }

        fn raise(self, live: Live<B>, cell: Varying<B, IVec2>, offer: Varying<B, T>) where T: Amount {
            let (values, inside) = self.read(live, cell);
            self.deposit(DepositKind::Raise, live & !(inside & offer.at_most(values)), cell, offer);
        }

        fn lower(self, live: Live<B>, cell: Varying<B, IVec2>, offer: Varying<B, T>) where T: Amount {
            let (values, inside) = self.read(live, cell);
            self.deposit(DepositKind::Lower, live & !(inside & values.at_most(offer)), cell, offer);
        }
    }
}

/// Marks a kernel parameter of type `&Layer<T>`.
pub struct Reads<T>(PhantomData<T>);

/// Marks a kernel parameter of type `&mut Layer<T>`.
pub struct Writes<T>(PhantomData<T>);

macro_rules! layer {
    () => {
        type Scratch = RefCell<Deposits<T>>;
        type One<'j> = Layer<'j, T>;
        type Pack<'j, B: Cpu> = Layer<'j, T>;
        #[cfg(gpu)]
        type Traced<'j> = super::gpu::TracedLayer<'j, T>;

        inline! {
            fn one<'j>(grid: &'j Self::Given<'_>, deposits: &'j mut Self::Scratch, _: &Site<'_, 'j, A>) -> Layer<'j, T> {
                Layer { grid, deposits }
            }
            fn pack<'j, B: Cpu>(_: B, grid: &'j Self::Given<'_>, deposits: &'j mut Self::Scratch, _: &Site<'_, 'j, A>) -> Layer<'j, T> {
                Layer { grid, deposits }
            }
        }

        fn check(grid: &Self::Given<'_>) -> Result<Option<f64>> {
            match grid.area() {
                0 => Err(Error::new("a layer of this pass has no cells; make it in `init`, with `torus` or `bounded`")),
                1..=0xffff_ffff => Ok(None),
                _ => Err(Error::usage(format!("a layer of a pass has fewer than 2³² cells, so it cannot be {}", grid.lattice))),
            }
        }
    };
}

impl<A: Agent, T: Send + Sync + 'static> Parameter<A> for Reads<T> {
    type Given<'a> = &'a DenseNumberGrid2D<T>;
    layer!();
}

impl<A: Agent, T: Amount> Parameter<A> for Writes<T> {
    type Given<'a> = &'a mut DenseNumberGrid2D<T>;
    const WRITES: bool = true;
    layer!();

    fn merge(deposits: &mut Self::Scratch, other: Self::Scratch) {
        deposits.get_mut().merge(other.into_inner());
    }

    fn finish(grid: Self::Given<'_>, deposits: Self::Scratch) -> Result {
        deposits.into_inner().apply(grid)
    }
}

impl<'a, A: Agent, T: Amount> Arguments<'a, A> for &'a mut DenseNumberGrid2D<T> {
    type Parameters = Writes<T>;
}

debug_by_name!([T] Layer<'_, T>);
