//! Sorting agents into bins on the GPU.
//!
//! Atomics count each bin, and leave its agents in any order. Each agent then counts the agents of its bin with a lower
//! slot, which fixes the order. Bins are numbered along `x` first, so a row of them is one stretch.

use std::sync::Arc;

use super::RealOf;
use crate::agents::Positioned;
use crate::agents::gpu::position;
use crate::agents::space::{Extent, coordinates};
use crate::compute::Vector;
use crate::compute::gpu::{Access, Array, Bound, On, Session, Word, constant, each, given, pure, scratch, session};

/// Finer bins fit a disc more closely. Along `x` they cost nothing to search.
const BINS_PER_RADIUS: [f64; 3] = [8.0, 3.0, 2.0];
/// The most bins along an axis. Up to this many, an `f32` places an agent to a few thousandths of a bin.
const MOST_ALONG: f64 = 16_384.0;
/// How many words one thread of a running total takes.
const RUN: u32 = 64;

/// How a field is divided into bins.
#[derive(Clone, Copy)]
pub(super) struct Bins {
    counts: [i32; 3],
    origin: [f64; 3],
    per_unit: [f32; 3],
    /// The radius in bins, widened to cover rounding.
    reach: [f32; 3],
}

pub(super) struct Sorted {
    pub(super) bins: Bins,
    /// The first place of each bin, and then the number of agents.
    pub(super) starts: Bound,
    /// The slot and the words of the agent at each place.
    pub(super) slots: Bound,
    pub(super) agents: Bound,
}

/// Rounds down a number of bins, which is small enough to need none of the checks of a cast.
pub(super) fn whole(bins: On<f32>) -> On<i32> {
    pure("i32(floor($0))", &[bins.arg])
}

impl Bins {
    fn new<V: Vector>(field: &Extent<V>, radius: f64, agents: usize) -> Self {
        let (size, most) = (coordinates(field.size), (4 * agents + 64).min(1 << 26) as f64);
        let mut counts: [f64; 3] = std::array::from_fn(|axis| {
            // NaN for an axis of no length and a radius of 0.
            let count = (size[axis] / radius * BINS_PER_RADIUS[axis]).floor();
            if count >= 1.0 { count.min(MOST_ALONG) } else { 1.0 }
        });
        while counts.iter().product::<f64>() > most {
            counts = counts.map(|count| (0.8 * count).floor().max(1.0));
        }
        let per_unit = std::array::from_fn(|axis| if axis < V::DIMENSIONS { counts[axis] / size[axis] } else { 0.0 });
        let reach = per_unit.map(|per_unit| (1.0001 * radius * per_unit + 0.02).min(1e6) as f32);
        Self {
            counts: counts.map(|count| count as i32),
            origin: coordinates(field.origin),
            per_unit: per_unit.map(|per_unit| per_unit as f32),
            reach,
        }
    }

    pub(super) fn count(&self, axis: usize) -> On<i32> {
        given(["columns", "rows", "levels"][axis], self.counts[axis])
    }

    pub(super) fn reach(&self, axis: usize) -> On<f32> {
        given(["reach x", "reach y", "reach z"][axis], self.reach[axis])
    }

    /// A coordinate in bins, brought inside the field.
    pub(super) fn place<V: Vector>(&self, point: On<V>, axis: usize) -> On<f32> {
        let (along, origin) = (V::split(point, axis), self.origin[axis]);
        let at = if origin == 0.0 { along } else { along - along.of(origin) }.cast::<f32>()
            * given(["scale x", "scale y", "scale z"][axis], self.per_unit[axis]);
        at.clamp(constant(0.0), self.count(axis).cast())
    }

    fn number<V: Vector>(&self, point: On<V>) -> Word {
        let along = |number: On<i32>, axis| {
            number * self.count(axis) + whole(self.place(point, axis)).min(self.count(axis) - constant(1))
        };
        (0..V::DIMENSIONS).rev().fold(constant(0), along).cast()
    }
}

/// Replaces each of the first `len` words by the sum of those before it: an exclusive prefix sum.
fn running_total(gpu: &Arc<Session>, array: &Array, len: usize, level: usize) {
    let runs = len.div_ceil(RUN as usize);
    let run =
        |thread: Word| thread * constant(RUN)..((thread + constant(1)) * constant(RUN)).min(given("len", len as u32));
    let totals = gpu.scratch("totals", level, runs);
    if runs > 1 {
        gpu.launch("total of each run", runs, |thread| {
            let (words, mut total) = (Bound::new("words", array, Access::Read), constant(0));
            each(run(thread), |at| total = total + words.get(at));
            Bound::new("totals", &totals, Access::Write).set(constant(true), thread, total);
        });
        running_total(gpu, &totals, runs, level + 1);
    }
    gpu.launch("running total", runs, |thread| {
        let words = Bound::new("words", array, Access::Write);
        let mut total = if runs > 1 { Bound::new("totals", &totals, Access::Read).get(thread) } else { constant(0) };
        each(run(thread), |at| {
            let word = words.get(at);
            words.set(constant(true), at, total);
            total = total + word;
        });
    });
}

/// Queues the sort of `len` agents, and binds its results in the shader under way.
pub(super) fn sort<A: Positioned>(
    agents: &Array,
    len: usize,
    field: &Extent<A::Position>,
    radius: RealOf<A>,
) -> Sorted {
    let (gpu, bins, always) = (session(), Bins::new(field, radius.into(), len), constant(true));
    let count = bins.counts.iter().product::<i32>() as usize + 1;
    let [starts, slots, sorted] =
        [("starts", count), ("slots", len), ("sorted", len * A::WORDS)].map(|(name, words)| scratch(name, words));
    // Each agent's bin and its rank there, and then each place's slot by those ranks.
    let (ranks, loose) = (gpu.scratch("ranks", 0, 2 * len), gpu.scratch("loose", 0, len));
    let read = |name, array| Bound::new(name, array, Access::Read);
    let write = |name, array| Bound::new(name, array, Access::Write);

    gpu.clear(&starts);
    gpu.launch("count bins", len, |slot| {
        let bin = bins.number(position::<A>(read("agents", agents).record(slot, A::WORDS)));
        let rank = Bound::new("starts", &starts, Access::Atomic).add(always, bin, constant(1));
        write("ranks", &ranks).set_record(always, slot, &[bin, rank]);
    });
    running_total(&gpu, &starts, count, 0);
    gpu.launch("fill bins", len, |slot| {
        let [bin, rank] = *read("ranks", &ranks).item::<[u32; 2]>(slot);
        write("loose", &loose).set(always, read("starts", &starts).get(bin) + rank, slot);
    });
    gpu.launch("order bins", len, |slot| {
        let (bin, starts, loose) =
            (read("ranks", &ranks).get(slot * constant(2)), read("starts", &starts), read("loose", &loose));
        let mut place = starts.get(bin);
        each(place..starts.get(bin + constant(1)), |at| {
            place = place + loose.get(at).below(slot).select(constant(1), constant(0))
        });
        write("slots", &slots).set(always, place, slot);
        write("sorted", &sorted).set_record(
            always,
            place,
            &Vec::from_iter(read("agents", agents).record(slot, A::WORDS)),
        );
    });
    Sorted { bins, starts: read("starts", &starts), slots: read("slots", &slots), agents: read("others", &sorted) }
}
