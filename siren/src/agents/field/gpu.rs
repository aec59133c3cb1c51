//! An agent's neighbours in a shader.

use super::bins::{Bins, Sorted, sort, whole};
use super::packs::NeighborPack;
use super::passes::Within;
use super::{FieldIndex, InField, Near, RealOf, Senses};
use crate::agents::gpu::{GpuNeighborhood, Lent, Thread, Traced, encode_lanes, position};
use crate::agents::space::{Extent, Field};
use crate::agents::{Population, Positioned, Space};
use crate::compute::field_set::ID;
use crate::compute::gpu::{Array, Bound, On, Wgsl, Word, constant, each, given, refuse, session, skip_if};
use crate::compute::{Number, PackBackend, Vector};

pub struct Nearby<A: Positioned> {
    bins: Bins,
    starts: Bound,
    others: Bound,
    field: Extent<A::Position>,
    radius: RealOf<A>,
    center: On<A::Position>,
    /// The agent's own index among `others`, or `u32::MAX` if it is not among them.
    own: Word,
}

impl<A: Positioned> Copy for Nearby<A> {}

impl<A: Positioned> Clone for Nearby<A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A: Positioned> Nearby<A> {
    /// The first bin within `reach` along an axis, how many there are, and whether those go all round a torus.
    fn span(&self, axis: usize, reach: On<f32>) -> (On<i32>, On<i32>, On<bool>) {
        let (at, count, zero) = (self.bins.place(self.center, axis), self.bins.count(axis), constant(0));
        let (first, end) = (whole(at - reach), whole(at + reach) + constant(1));
        if !self.field.wraps {
            return (first.max(zero), end.min(count) - first.max(zero), constant(false));
        }
        let is_all = count.below(end - first);
        (is_all.select(zero, first), (end - first).min(count), is_all)
    }

    /// Calls `body` on each row of bins in reach, with its number and the share of the squared radius that is left for
    /// `x`.
    fn rows(&self, live: On<bool>, axis: usize, outer: (On<i32>, On<f32>), body: &mut dyn FnMut(On<i32>, On<f32>)) {
        if axis == 0 {
            return body(outer.0, outer.1);
        }
        let (at, reach, count) = (self.bins.place(self.center, axis), self.bins.reach(axis), self.bins.count(axis));
        let (first, len, is_all) = self.span(axis, reach);
        each(constant(0)..live.select(len, constant(0)).cast(), |k| {
            let (band, zero) = (first + k.cast(), constant(0.0));
            let gap =
                is_all.select(zero, (band.cast::<f32>() - at).max(at - band.cast() - constant(1.0)).max(zero) / reach);
            self.rows(live, axis - 1, (outer.0 * count + band.wrap_once(count), outer.1 - gap * gap), body);
        });
    }
}

impl<A: Positioned> Near<Wgsl, A> for Nearby<A> {
    fn each<F: crate::compute::field_set::FieldSet>(
        self,
        _: F,
        live: On<bool>,
        mut body: impl FnMut(On<bool>, &NeighborPack<Wgsl, A>),
    ) {
        if F::BITS & ID != 0 {
            refuse("it reads the ids of neighbours");
        }
        let (columns, limit) = (self.bins.count(0), given("radius squared", self.radius * self.radius));
        Wgsl.begin("row");
        self.rows(live, A::Position::DIMENSIONS - 1, (constant(0), constant(1.0)), &mut |row, left| {
            let (first, len, _) = self.span(0, self.bins.reach(0) * left.max(constant(0.0)).sqrt() + constant(0.02));
            let start = |column: On<i32>| self.starts.get((row * columns + column).cast());
            // On a torus, the stretch may run off the end of the row and on from its start.
            let (first, row_end) = (first.wrap_once(columns), start(columns));
            let (row_len, is_split) =
                (row_end - start(constant(0)), columns.below(first + len) & constant(self.field.wraps));
            let end =
                start(is_split.select(first + len - columns, first + len)) + is_split.select(row_len, constant(0));
            each(start(first)..end, |at| {
                Wgsl.begin("other");
                let at = (row_end.at_most(at) & is_split).select(at - row_len, at);
                let words: Vec<_> = self.others.record(at, A::WORDS).collect();
                let offset = self.field.offsets(self.center, position::<A>(words.iter().copied()));
                let (distance_squared, agent) = (offset.inner(offset), A::from_words(Wgsl, &mut words.into_iter()));
                skip_if(!distance_squared.at_most(limit) | at.equals(self.own));
                Wgsl.end();
                Wgsl.begin("");
                body(constant(true), &NeighborPack { offset, distance_squared, agent });
                Wgsl.end();
            });
        });
        Wgsl.end();
    }
}

impl<A: Positioned, F: Field<Point = A::Position> + Space<A, Index = FieldIndex<A::Position>>> GpuNeighborhood<A, F>
    for Within<RealOf<A>>
{
    /// Threads take agents in sorted order, so adjacent threads search the same bins.
    fn look<'a>(
        &self,
        population: &'a Population<A, F>,
        agents: &Array,
        thread: Word,
    ) -> (Word, Traced<'a, InField, A>) {
        let (field, radius) = (population.space.extent(), self.0);
        let Sorted { bins, starts, slots, agents: others } = sort::<A>(agents, population.len(), &field, radius);
        let center = position::<A>(others.record(thread, A::WORDS));
        (slots.get(thread), Nearby { bins, starts, others, field, radius, center, own: thread })
    }
}

impl<O: Positioned, A: Positioned<Position = O::Position>> Lent<A> for Senses<O> {
    type PendingDeposits = ();

    fn lend<'j>(sight: &'j Self::Given<'_>, (): &'j (), thread: &Thread) -> Nearby<O> {
        let (len, radius) = (sight.ids.len(), sight.radius);
        // An empty population may have no field.
        let field = if len == 0 {
            Extent { size: O::Position::from_axes(|_| Number::convert_scalar(1.0)), ..Extent::default() }
        } else {
            sight.field
        };
        let Sorted { bins, starts, agents: others, .. } =
            sort::<O>(&session().upload(&encode_lanes::<O>(&sight.lanes, len)), len, &field, radius);
        let center = position::<A>(thread.me.iter().copied());
        let center = if field.wraps { field.confine_traced(center, A::NAME) } else { center };
        Nearby { bins, starts, others, field, radius, center, own: constant(u32::MAX) }
    }
}
