//! The index for queries within a radius: square cells, which follow agents as they move one by one.
//!
//! The cells follow from the field and the radius, and each bucket is in id order. So the order in
//! which a query finds agents does not depend on when the index was built, or on what has happened since.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::{Extent, coordinates};
use crate::compute::Vector;
use crate::data::value::{AgentId, id_order};

/// The number of levels. At level `k` the longest side has 2ᵏ cells, and at the last a cell's number still fits in 64
/// bits.
const LEVELS: usize = 21;

/// The buckets of each level that has been asked for.
#[derive(Debug, Default)]
pub(crate) struct Levels {
    built: AtomicU32,
    levels: [OnceLock<Box<Buckets>>; LEVELS],
}

#[derive(Debug)]
pub(crate) struct Buckets {
    shape: [i32; 3],
    origin: [f64; 3],
    per_unit: [f64; 3],
    /// The slots of the agents in each bucket. Where there are many more cells than agents, cells share buckets by a
    /// hash.
    buckets: Vec<Vec<u32>>,
    shared: bool,
    /// The most agents that this level can hold before it must be rebuilt.
    most: usize,
}

impl Levels {
    /// Buckets whose side is within a factor of √2 of `radius`.
    #[inline]
    pub(crate) fn get<V: Vector>(&self, field: &Extent<V>, radius: f64, positions: &[V], ids: &[AgentId]) -> &Buckets {
        let longest = coordinates(field.size).into_iter().fold(0.0, |a, b| if b > a { b } else { a });
        let level = (((longest / radius * std::f64::consts::SQRT_2) as u32).max(1).ilog2() as usize).min(LEVELS - 1);
        self.levels[level].get_or_init(|| {
            self.built.fetch_or(1 << level, Relaxed);
            Box::new(Buckets::new(field, f64::from(1 << level) / longest, positions, ids))
        })
    }

    /// Changes each level that has been built, or drops it if `agents` have outgrown it.
    #[inline]
    pub(crate) fn update(&mut self, agents: usize, mut change: impl FnMut(&mut Buckets)) {
        let mut left = *self.built.get_mut();
        while left != 0 {
            let level = left.trailing_zeros() as usize;
            left &= left - 1;
            match self.levels[level].get_mut() {
                Some(buckets) if agents <= buckets.most => change(buckets),
                _ => {
                    self.levels[level].take();
                    *self.built.get_mut() &= !(1 << level);
                }
            }
        }
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        self.update(usize::MAX, |_| ());
    }
}

impl Buckets {
    fn new<V: Vector>(field: &Extent<V>, per_unit: f64, positions: &[V], ids: &[AgentId]) -> Self {
        let size = coordinates(field.size);
        let shape = size.map(|side| ((side * per_unit).round() as i32).max(1));
        let (cells, room) =
            (shape.iter().map(|&n| n as u64).product::<u64>(), (2 * positions.len() + 64).next_power_of_two());
        let mut all = Self {
            shape,
            origin: coordinates(field.origin),
            per_unit: [0, 1, 2]
                .map(|axis| if axis < V::DIMENSIONS { f64::from(shape[axis]) / size[axis] } else { 0.0 }),
            buckets: vec![Vec::new(); cells.min(room as u64) as usize],
            shared: cells > room as u64,
            most: if cells > room as u64 { room } else { usize::MAX - 1 },
        };
        id_order(&ids[..positions.len()])
            .into_iter()
            .for_each(|slot| all.bucket_mut(positions[slot as usize]).push(slot));
        all
    }

    #[inline]
    fn along(&self, axis: usize, at: f64) -> i32 {
        (((at - self.origin[axis]) * self.per_unit[axis]) as i32).clamp(0, self.shape[axis] - 1)
    }

    #[inline]
    fn number(&self, [x, y, z]: [i32; 3]) -> u64 {
        (z as u64 * self.shape[1] as u64 + y as u64) * self.shape[0] as u64 + x as u64
    }

    #[inline]
    fn cell<V: Vector>(&self, point: V) -> u64 {
        let [x, y, z] = coordinates(point);
        self.number([self.along(0, x), self.along(1, y), if V::DIMENSIONS == 3 { self.along(2, z) } else { 0 }])
    }

    #[inline]
    fn place(&self, cell: u64) -> usize {
        if self.shared {
            (cell.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - self.buckets.len().ilog2())) as usize
        } else {
            cell as usize
        }
    }

    #[inline]
    fn bucket_mut<V: Vector>(&mut self, point: V) -> &mut Vec<u32> {
        let place = self.place(self.cell(point));
        &mut self.buckets[place]
    }

    /// The bucket of a point, and where in it the agent in `slot` is or would be.
    #[inline]
    fn find<V: Vector>(&mut self, point: V, slot: usize, ids: &[AgentId]) -> (&mut Vec<u32>, usize) {
        let bucket = self.bucket_mut(point);
        let at = bucket.partition_point(|&other| ids[other as usize] < ids[slot]);
        (bucket, at)
    }

    #[inline]
    pub(crate) fn insert<V: Vector>(&mut self, slot: usize, point: V, ids: &[AgentId]) {
        let (bucket, at) = self.find(point, slot, ids);
        bucket.insert(at, slot as u32);
    }

    #[inline]
    fn remove<V: Vector>(&mut self, slot: usize, point: V, ids: &[AgentId]) {
        let (bucket, at) = self.find(point, slot, ids);
        bucket.remove(at);
    }

    #[inline]
    pub(crate) fn shift<V: Vector>(&mut self, slot: usize, from: V, to: V, ids: &[AgentId]) {
        if self.cell(from) != self.cell(to) {
            self.remove(slot, from, ids);
            self.insert(slot, to, ids);
        }
    }

    /// Forgets `slot`, which the last agent is about to take.
    pub(crate) fn swap_remove<V: Vector>(&mut self, slot: usize, positions: &[V], ids: &[AgentId]) {
        let last = ids.len() - 1;
        self.remove(slot, positions[slot], ids);
        if slot != last {
            let (bucket, at) = self.find(positions[last], last, ids);
            bucket[at] = slot as u32;
        }
    }

    /// An iterator over the cells that together hold every agent within `radius` of `center`.
    #[inline]
    pub(crate) fn walk<V: Vector>(&self, field: &Extent<V>, center: V, radius: V::Coordinate) -> BucketIter<'_> {
        let (center, reach) = (coordinates(center), field.reach(radius));
        let (mut first, mut count, mut crosses) = ([0; 3], [1; 3], false);
        for axis in 0..V::DIMENSIONS {
            let (low, high, cells) = (center[axis] - reach, center[axis] + reach, self.shape[axis]);
            let (start, end) = (self.along(axis, low), self.along(axis, high));
            (first[axis], count[axis]) = (start, end - start + 1);
            let (side, origin) = (coordinates(field.size)[axis], self.origin[axis]);
            if field.wraps && (low < origin || high >= origin + side) {
                crosses = true;
                let before = if low < origin { cells - self.along(axis, low + side) } else { 0 };
                let after = if high >= origin + side { self.along(axis, high - side) + 1 } else { 0 };
                (first[axis], count[axis]) =
                    ((start - before).rem_euclid(cells), cells.min(count[axis] + before + after));
            }
        }
        BucketIter { buckets: self, first, count, done: [0; 3], cell: 0, crosses }
    }
}

/// The cells of a query, row by row.
#[derive(Clone)]
pub(crate) struct BucketIter<'a> {
    buckets: &'a Buckets,
    first: [i32; 3],
    count: [i32; 3],
    done: [i32; 3],
    cell: u64,
    /// Whether the query reaches over the edge of a torus.
    pub(crate) crosses: bool,
}

impl<'a> BucketIter<'a> {
    /// The slots of the next cell, and perhaps of others that share its bucket.
    #[inline]
    pub(crate) fn next_bucket<V: Vector>(&mut self) -> Option<&'a [u32]> {
        let (last, shape) = (V::DIMENSIONS - 1, self.buckets.shape);
        if self.done[last] == self.count[last] {
            return None;
        }
        let wrap = |axis: usize| match self.first[axis] + self.done[axis] {
            at if at >= shape[axis] => at - shape[axis],
            at => at,
        };
        self.cell = self.buckets.number([wrap(0), wrap(1), if last == 2 { wrap(2) } else { 0 }]);
        self.done[0] += 1;
        for axis in 0..last {
            if self.done[axis] == self.count[axis] {
                (self.done[axis], self.done[axis + 1]) = (0, self.done[axis + 1] + 1);
            }
        }
        Some(&self.buckets.buckets[self.buckets.place(self.cell)])
    }

    /// Whether an agent of the latest bucket is in the latest cell.
    #[inline]
    pub(crate) fn holds<V: Vector>(&self, point: V) -> bool {
        !self.buckets.shared || self.buckets.cell(point) == self.cell
    }
}
