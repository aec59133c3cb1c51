//! Columnar storage for any list of fields, written as nested pairs: `(A, (B, ()))`.
//!
//! The derive only converts an agent to and from such a list, and everything else is here.

use std::collections::TryReserveError;
use std::ops::Range;

use prefetch_index::prefetch_index;

use super::Agent;
use crate::compute::field_set::{FieldSet, field_bits};
use crate::compute::parallel;

/// A part of every lane of `A`.
pub type Slices<'a, A> = <<A as Agent>::Fields as Fields>::Slices<'a>;
/// A part of every lane of `A`, to change.
pub type SlicesMut<'a, A> = <<A as Agent>::Fields as Fields>::SlicesMut<'a>;
/// Every lane of `A`.
pub type Lanes<A> = <<A as Agent>::Fields as Fields>::Lanes;

/// A bit for each lane of `A` that is in `F`, the first lowest.
pub(super) const fn lanes_in<A: Agent, F: FieldSet>() -> u128 {
    let (mut bits, mut lanes) = (0, A::LANES);
    while let [earlier @ .., last] = lanes {
        (bits, lanes) = (bits << 1 | (F::BITS & field_bits(&[last.name]) != 0) as u128, earlier);
    }
    bits
}

pub trait Fields: Sized + 'static {
    type Lanes: Default + Clone + Send + Sync;
    type Slices<'a>: Copy + Send + Sync;
    type SlicesMut<'a>: Send;
    /// The size of the largest field.
    const WIDEST: usize;

    fn try_reserve(lanes: &mut Self::Lanes, more: usize) -> Result<(), TryReserveError>;
    fn push(self, lanes: &mut Self::Lanes);
    fn swap_remove(lanes: &mut Self::Lanes, slot: usize) -> Self;
    /// Makes `to` hold the slots of `from` that `order` lists.
    fn gather(from: &Self::Lanes, order: &[u32], to: &mut Self::Lanes);
    /// The reverse of [`gather`](Self::gather): moves each item of `from` to the slot that `order` lists for it.
    fn scatter(from: &mut Self::Lanes, order: &[u32], to: &mut Self::Lanes);
    fn append(from: Self::Slices<'_>, to: &mut Self::Lanes);
    /// Appends `count` copies of the first of `from`.
    fn repeat(from: Self::Slices<'_>, count: usize, to: &mut Self::Lanes);
    fn extend(lanes: &mut Self::Lanes, more: &mut Self::Lanes);
    fn truncate(lanes: &mut Self::Lanes, len: usize);
    /// The `Vec` of one lane, for a caller that knows its type only at run time.
    #[cfg(feature = "python")]
    fn lane(lanes: &Self::Lanes, _lane: usize) -> &dyn std::any::Any {
        lanes
    }
    /// Whether each lane is `len` long.
    fn hold(lanes: &Self::Lanes, len: usize) -> bool;

    fn clear(lanes: &mut Self::Lanes) {
        Self::truncate(lanes, 0);
    }

    /// Does `clone_from` lane by lane, reusing the allocations, which a tuple's own `clone_from` does not.
    fn assign(from: &Self::Lanes, to: &mut Self::Lanes) {
        Self::clear(to);
        Self::append(Self::slices(from), to);
    }

    /// A copy of `lanes`. A tuple's own `clone` is slow to compile, with a path to unwind from each lane.
    fn duplicate(lanes: &Self::Lanes) -> Self::Lanes {
        let mut copy = Self::Lanes::default();
        Self::append(Self::slices(lanes), &mut copy);
        copy
    }

    fn slices(lanes: &Self::Lanes) -> Self::Slices<'_>;
    fn slices_mut(lanes: &mut Self::Lanes) -> Self::SlicesMut<'_>;
    fn part(slices: Self::Slices<'_>, slots: Range<usize>) -> Self::Slices<'_>;
    fn part_mut<'b>(slices: &'b mut Self::SlicesMut<'_>, slots: Range<usize>) -> Self::SlicesMut<'b>;
    fn shared<'b>(slices: &'b Self::SlicesMut<'_>) -> Self::Slices<'b>;
    /// Shortens the lifetime of `slices`. Generic code cannot make this coercion for itself.
    fn shorten<'a: 'b, 'b>(slices: Self::Slices<'a>) -> Self::Slices<'b>;
    fn split(slices: Self::SlicesMut<'_>, at: usize) -> (Self::SlicesMut<'_>, Self::SlicesMut<'_>);

    /// Asks the processor to bring `slot` into its cache, in each lane that has a bit in `lanes`, the first lowest.
    fn prefetch(slices: Self::Slices<'_>, slot: usize, lanes: u128);
    fn cloned(slices: Self::Slices<'_>, slot: usize) -> Self;
    fn put(self, slices: &mut Self::SlicesMut<'_>, slot: usize);
    fn copy(from: Self::Slices<'_>, to: &mut Self::SlicesMut<'_>);
    fn swap(these: &mut Self::SlicesMut<'_>, this: usize, those: &mut Self::SlicesMut<'_>, that: usize);
}

impl Fields for () {
    type Lanes = ();
    type Slices<'a> = ();
    type SlicesMut<'a> = ();
    const WIDEST: usize = 0;

    inline! {
        fn try_reserve((): &mut (), _: usize) -> Result<(), TryReserveError> { Ok(()) }
        fn push(self, (): &mut ()) {}
        fn swap_remove((): &mut (), _: usize) {}
        fn gather((): &(), _: &[u32], (): &mut ()) {}
        fn scatter((): &mut (), _: &[u32], (): &mut ()) {}
        fn append((): Self::Slices<'_>, (): &mut ()) {}
        fn repeat((): Self::Slices<'_>, _: usize, (): &mut ()) {}
        fn extend((): &mut (), (): &mut ()) {}
        fn truncate((): &mut (), _: usize) {}
        fn hold((): &(), _: usize) -> bool { true }
        fn slices((): &()) {}
        fn slices_mut((): &mut ()) {}
        fn part((): Self::Slices<'_>, _: Range<usize>) -> Self::Slices<'_> {}
        fn part_mut<'b>((): &'b mut Self::SlicesMut<'_>, _: Range<usize>) -> Self::SlicesMut<'b> {}
        fn shared<'b>((): &'b Self::SlicesMut<'_>) -> Self::Slices<'b> {}
        fn shorten<'a: 'b, 'b>((): Self::Slices<'a>) -> Self::Slices<'b> {}
        fn split((): Self::SlicesMut<'_>, _: usize) -> (Self::SlicesMut<'_>, Self::SlicesMut<'_>) { ((), ()) }
        fn prefetch((): Self::Slices<'_>, _: usize, _: u128) {}
        fn cloned((): Self::Slices<'_>, _: usize) {}
        fn put(self, (): &mut Self::SlicesMut<'_>, _: usize) {}
        fn copy((): Self::Slices<'_>, (): &mut Self::SlicesMut<'_>) {}
        fn swap((): &mut Self::SlicesMut<'_>, _: usize, (): &mut Self::SlicesMut<'_>, _: usize) {}
    }
}

/// Makes `to` hold the items of `from` that `order` lists.
#[inline(never)]
pub(crate) fn gather<T: Clone + Send + Sync>(from: &[T], order: &[u32], to: &mut Vec<T>) {
    /// The fewest items worth a job of their own.
    const JOB: usize = 8192;
    let Some(filler) = from.first() else { return to.clear() };
    to.resize(order.len(), filler.clone());
    parallel::for_each(to.chunks_mut(JOB).zip(order.chunks(JOB)), |(to, order)| {
        to.iter_mut().zip(order).for_each(|(item, &slot)| item.clone_from(&from[slot as usize]));
    });
}

// These work on a whole lane. They are not inlined, so that each is compiled once for a type and not for each lane.

#[inline(never)]
fn scatter<T>(from: &mut Vec<T>, order: &[u32], to: &mut [T]) {
    from.drain(..).zip(order).for_each(|(item, &slot)| to[slot as usize] = item);
}

#[inline(never)]
fn append<T: Clone>(from: &[T], to: &mut Vec<T>) {
    to.extend_from_slice(from);
}

#[inline(never)]
fn move_to_end<T>(from: &mut Vec<T>, to: &mut Vec<T>) {
    to.append(from);
}

#[inline(never)]
fn try_reserve<T>(lane: &mut Vec<T>, more: usize) -> Result<(), TryReserveError> {
    lane.try_reserve(more)
}

impl<T: Clone + Send + Sync + 'static, Rest: Fields> Fields for (T, Rest) {
    type Lanes = (Vec<T>, Rest::Lanes);
    type Slices<'a> = (&'a [T], Rest::Slices<'a>);
    type SlicesMut<'a> = (&'a mut [T], Rest::SlicesMut<'a>);
    const WIDEST: usize = if size_of::<T>() > Rest::WIDEST { size_of::<T>() } else { Rest::WIDEST };

    #[cfg(feature = "python")]
    fn lane(lanes: &Self::Lanes, lane: usize) -> &dyn std::any::Any {
        if lane == 0 { &lanes.0 } else { Rest::lane(&lanes.1, lane - 1) }
    }

    inline! {
        fn try_reserve(lanes: &mut Self::Lanes, more: usize) -> Result<(), TryReserveError> {
            try_reserve(&mut lanes.0, more)?;
            Rest::try_reserve(&mut lanes.1, more)
        }
        fn push(self, lanes: &mut Self::Lanes) {
            lanes.0.push(self.0);
            self.1.push(&mut lanes.1);
        }
        fn swap_remove(lanes: &mut Self::Lanes, slot: usize) -> Self {
            (lanes.0.swap_remove(slot), Rest::swap_remove(&mut lanes.1, slot))
        }
        fn gather(from: &Self::Lanes, order: &[u32], to: &mut Self::Lanes) {
            gather(&from.0, order, &mut to.0);
            Rest::gather(&from.1, order, &mut to.1);
        }
        fn scatter(from: &mut Self::Lanes, order: &[u32], to: &mut Self::Lanes) {
            scatter(&mut from.0, order, &mut to.0);
            Rest::scatter(&mut from.1, order, &mut to.1);
        }
        fn append(from: Self::Slices<'_>, to: &mut Self::Lanes) {
            append(from.0, &mut to.0);
            Rest::append(from.1, &mut to.1);
        }
        fn repeat(from: Self::Slices<'_>, count: usize, to: &mut Self::Lanes) {
            to.0.resize(to.0.len() + count, from.0[0].clone());
            Rest::repeat(from.1, count, &mut to.1);
        }
        fn extend(lanes: &mut Self::Lanes, more: &mut Self::Lanes) {
            move_to_end(&mut more.0, &mut lanes.0);
            Rest::extend(&mut lanes.1, &mut more.1);
        }
        fn truncate(lanes: &mut Self::Lanes, len: usize) {
            lanes.0.truncate(len);
            Rest::truncate(&mut lanes.1, len);
        }
        fn hold(lanes: &Self::Lanes, len: usize) -> bool { lanes.0.len() == len && Rest::hold(&lanes.1, len) }
        fn slices(lanes: &Self::Lanes) -> Self::Slices<'_> { (&lanes.0, Rest::slices(&lanes.1)) }
        fn slices_mut(lanes: &mut Self::Lanes) -> Self::SlicesMut<'_> { (&mut lanes.0, Rest::slices_mut(&mut lanes.1)) }
        fn part(slices: Self::Slices<'_>, slots: Range<usize>) -> Self::Slices<'_> {
            (&slices.0[slots.clone()], Rest::part(slices.1, slots))
        }
        fn part_mut<'b>(slices: &'b mut Self::SlicesMut<'_>, slots: Range<usize>) -> Self::SlicesMut<'b> {
            (&mut slices.0[slots.clone()], Rest::part_mut(&mut slices.1, slots))
        }
        fn shared<'b>(slices: &'b Self::SlicesMut<'_>) -> Self::Slices<'b> { (&*slices.0, Rest::shared(&slices.1)) }
        fn shorten<'a: 'b, 'b>(slices: Self::Slices<'a>) -> Self::Slices<'b> { (slices.0, Rest::shorten(slices.1)) }
        fn split(slices: Self::SlicesMut<'_>, at: usize) -> (Self::SlicesMut<'_>, Self::SlicesMut<'_>) {
            let ((low, high), rest) = (slices.0.split_at_mut(at), Rest::split(slices.1, at));
            ((low, rest.0), (high, rest.1))
        }
        fn prefetch(slices: Self::Slices<'_>, slot: usize, lanes: u128) {
            if lanes & 1 == 1 {
                prefetch_index(slices.0, slot);
            }
            Rest::prefetch(slices.1, slot, lanes >> 1);
        }
        fn cloned(slices: Self::Slices<'_>, slot: usize) -> Self { (slices.0[slot].clone(), Rest::cloned(slices.1, slot)) }
        fn put(self, slices: &mut Self::SlicesMut<'_>, slot: usize) {
            slices.0[slot] = self.0;
            self.1.put(&mut slices.1, slot);
        }
        fn copy(from: Self::Slices<'_>, to: &mut Self::SlicesMut<'_>) {
            to.0.clone_from_slice(from.0);
            Rest::copy(from.1, &mut to.1);
        }
        fn swap(these: &mut Self::SlicesMut<'_>, this: usize, those: &mut Self::SlicesMut<'_>, that: usize) {
            std::mem::swap(&mut these.0[this], &mut those.0[that]);
            Rest::swap(&mut these.1, this, &mut those.1, that);
        }
    }
}
