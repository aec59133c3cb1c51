//! The index for passes: agents sorted into horizontal strips, and along each strip.
//!
//! With the lanes in this order, the agents of a pack are close together, and all their neighbours
//! lie in one short stretch of each nearby strip. The pack scans those stretches in slot order,
//! broadcasting each candidate. So there are no gathers, and every agent meets its neighbours in
//! the same order however many agents share its pack.
//!
//! The order is by strip, then `x`, then id. It follows from the positions, ids and radius alone.

use std::ops::Range;

use rayon::prelude::*;

use super::Field2D;
use super::field::{Area, coordinates};
use crate::compute::{Real, Vector, reduce};
use crate::value::AgentId;

/// Lower strips fit the disc more closely, but stretch a pack further along them.
const STRIPS_PER_RADIUS: f64 = 3.0;
/// The fewest agents worth a job of their own.
const JOB: usize = 8192;
/// About how many agents are looked at to find where most are.
const SAMPLE: usize = 128;
/// A bin with more agents than this is searched, and not taken whole.
const SHORT_BIN: usize = 8;

/// Consecutive slots that may hold neighbours.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stretch {
    pub(crate) start: usize,
    pub(crate) end: usize,
    /// No pair is across an edge of the torus, and none is an agent with itself.
    pub(crate) plain: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Strips {
    layout: Layout,
    /// The first slot of each strip, and then the number of agents.
    starts: Vec<u32>,
    /// A strip of `n` agents is cut into `n` equal bins. This holds, strip after strip, the offset
    /// of each bin in its strip, and then `n`.
    bins: Vec<u32>,
    /// For each sorted slot, where its agent was before.
    order: Vec<u32>,
    /// Scratch: an agent's key above its old slot.
    entries: Vec<u64>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Layout {
    /// Around all agents.
    area: Area,
    /// The strips start at `bottom`. The first and the last also take all beyond them.
    bottom: f64,
    count: usize,
    height: f64,
    strips_per_y: f64,
    keys_per_x: f64,
}

/// The part of `area` that holds nearly all agents, so that a few far away do not set the scale.
fn core<V: Vector>(area: Area, positions: &[V], ids: &[AgentId]) -> Area {
    // Picked by id, so that the sample does not depend on the order of the lanes.
    let share = u64::MAX / (positions.len() / SAMPLE).max(1) as u64;
    let picked = |&slot: &usize| ids[slot].get().wrapping_mul(0x9e37_79b9_7f4a_7c15) <= share;
    let pick = |slots: Range<usize>| slots.filter(picked).map(|slot| coordinates(positions[slot])).collect::<Vec<_>>();
    let mut sample = reduce(positions.len(), pick, |mut all, more| {
        all.extend(more);
        all
    });
    let (len, mut core) = (sample.len(), area);
    for axis in (0..2).filter(|_| len >= SAMPLE / 2) {
        let mut ranked = |rank| sample.select_nth_unstable_by(rank, |a, b| a[axis].total_cmp(&b[axis])).1[axis];
        let (low, high) = (ranked(len / 20), ranked(len - 1 - len / 20));
        core.low[axis] = area.low[axis].max(low - (high - low) / 2.0);
        core.high[axis] = area.high[axis].min(high + (high - low) / 2.0);
    }
    core
}

impl Layout {
    fn new(area: Area, core: Area, agents: usize, radius: f64) -> Self {
        // Among sparse agents, a pack's box is smallest when strips are about two spacings high.
        let spacing = (core.side(0) * core.side(1) / agents.max(1) as f64).sqrt();
        let wanted = (radius / STRIPS_PER_RADIUS).max(2.0 * spacing);
        let count = ((core.side(1) / wanted) as usize).clamp(1, (agents / 16).max(1));
        let per = |steps: f64, side: f64| Some(steps / side).filter(|scale| scale.is_finite()).unwrap_or(0.0);
        let (strips_per_y, keys_per_x) = (per(count as f64, core.side(1)), per(u32::MAX.into(), area.side(0)));
        Self { area, bottom: core.low[1], count, height: core.side(1) / count as f64, strips_per_y, keys_per_x }
    }

    #[inline]
    fn strip(&self, y: f64) -> usize {
        (((y - self.bottom) * self.strips_per_y) as u32 as usize).min(self.count - 1)
    }

    /// How far a strip is from the band `low..=high`.
    #[inline]
    fn gap(&self, strip: usize, low: f64, high: f64) -> f64 {
        let floor = self.bottom + strip as f64 * self.height;
        if floor > high && strip > 0 {
            floor - high
        } else if low > floor + self.height && strip + 1 < self.count {
            low - (floor + self.height)
        } else {
            0.0
        }
    }

    /// `x` in fixed point. It never decreases as `x` grows.
    #[inline]
    fn key(&self, x: f64) -> u32 {
        ((x - self.area.low[0]) * self.keys_per_x) as u32
    }
}

#[inline]
fn bin(key: u32, bins: usize) -> usize {
    ((u64::from(key) * bins as u64) >> 32) as usize
}

/// Turns counts into the running totals that end each group.
fn accumulate(counts: &mut [u32]) {
    let mut total = 0;
    for count in counts {
        total += *count;
        *count = total;
    }
}

impl Strips {
    /// Indexes `positions`, and returns the old slot of each agent in sorted order.
    pub(crate) fn sort<V: Vector>(&mut self, positions: &[V], ids: &[AgentId], radius: f64) -> &[u32] {
        let len = positions.len();
        let area = reduce(len, |chunk| Area::around(&positions[chunk]), Area::union);
        let layout = Layout::new(area, core(area, positions, ids), len, radius);
        self.layout = layout;
        self.entries.resize(len, 0);
        self.order.resize(len, 0);
        self.bins.resize(len + layout.count, 0);

        // Each chunk groups its own agents by strip, so that no two jobs write to one place.
        let chunk = len.div_ceil(2 * rayon::current_num_threads()).max(JOB);
        let chunks = positions.par_chunks(chunk).zip(self.entries.par_chunks_mut(chunk)).enumerate();
        let offsets: Vec<_> = chunks.map(|(k, (from, to))| group_by_strip(&layout, from, k * chunk, to)).collect();
        let pieces = |strip: usize| {
            let chunks = self.entries.chunks(chunk).zip(&offsets);
            chunks.map(move |(entries, offsets)| &entries[offsets[strip] as usize..offsets[strip + 1] as usize])
        };

        self.starts.clear();
        self.starts.push(0);
        let (mut order, mut bins) = (&mut self.order[..], &mut self.bins[..]);
        let mut jobs = Vec::with_capacity(layout.count);
        for strip in 0..layout.count {
            let size: usize = pieces(strip).map(<[u64]>::len).sum();
            self.starts.push(self.starts[strip] + size as u32);
            jobs.push(
                order.split_off_mut(..size).zip(bins.split_off_mut(..=size)).expect("the sizes sum to the length"),
            );
        }
        let strips_per_job = (JOB / 2 * layout.count).div_ceil(len.max(1));
        jobs.into_par_iter().enumerate().with_min_len(strips_per_job).for_each_init(
            Vec::new,
            |scratch, (strip, (order, bins))| {
                sort_strip(pieces(strip), ids, scratch, bins, order);
            },
        );
        &self.order
    }

    /// The slots of the strip that holds `slot`, from that slot on.
    pub(crate) fn rest_of_strip(&self, slot: usize) -> Range<usize> {
        slot..self.starts[self.starts.partition_point(|&start| start as usize <= slot)] as usize
    }

    /// Lists, in slot order and without overlap, stretches that hold every agent within `radius` of
    /// one in `pack`. `positions` are in sorted order.
    pub(crate) fn stretches<T: Real>(
        &self,
        field: &Field2D<T>,
        positions: &[T::Vector],
        pack: Range<usize>,
        radius: T,
        found: &mut Vec<Stretch>,
    ) {
        let layout = &self.layout;
        let Area { low, high } = Area::around(&positions[pack.clone()]);
        let reach = field.reach(radius);
        let mut wrapped = false;
        found.clear();
        for shift_y in field.images(1) {
            let (bottom, top) = (low[1] + shift_y, high[1] + shift_y);
            if !layout.area.meets(1, bottom - reach, top + reach) {
                continue;
            }
            for strip in layout.strip(bottom - reach)..layout.strip(top + reach) + 1 {
                let gap = layout.gap(strip, bottom, top);
                let half_chord = (reach * reach - gap * gap).max(0.0).sqrt();
                for shift_x in field.images(0) {
                    let (left, right) = (low[0] + shift_x - half_chord, high[0] + shift_x + half_chord);
                    if layout.area.meets(0, left, right) {
                        let Range { start, end } = self.between(strip, positions, left, right);
                        let plain = shift_x == 0.0 && shift_y == 0.0;
                        wrapped |= !plain;
                        found.push(Stretch { start, end, plain });
                    }
                }
            }
        }
        if wrapped {
            merge(found);
        }
        set_apart(pack, found);
    }

    /// Slots of `strip` that include every agent from `left` to `right`.
    #[inline]
    fn between<V: Vector>(&self, strip: usize, positions: &[V], left: f64, right: f64) -> Range<usize> {
        let first = self.starts[strip] as usize;
        let size = self.starts[strip + 1] as usize - first;
        if size == 0 {
            return first..first;
        }
        let slots_of = |key| {
            let at = first + strip + bin(key, size);
            first + self.bins[at] as usize..first + self.bins[at + 1] as usize
        };
        let key_of = |point: &V| self.layout.key(coordinates(*point)[0]);
        let (left, right) = (self.layout.key(left), self.layout.key(right));
        let (low, high) = (slots_of(left), slots_of(right));
        let (mut start, mut end) = (low.start, high.end);
        if low.len() > SHORT_BIN {
            start += positions[low].partition_point(|point| key_of(point) < left);
        }
        if high.len() > SHORT_BIN {
            end = high.start + positions[high].partition_point(|point| key_of(point) <= right);
        }
        start..end
    }
}

/// Writes the entries of one chunk grouped by strip, and returns where each group starts.
fn group_by_strip<V: Vector>(layout: &Layout, positions: &[V], first_slot: usize, entries: &mut [u64]) -> Vec<u32> {
    let mut offsets = vec![0; layout.count + 1];
    for &point in positions {
        offsets[layout.strip(coordinates(point)[1])] += 1;
    }
    accumulate(&mut offsets);
    for (i, &point) in positions.iter().enumerate() {
        let [x, y] = coordinates(point);
        let next = &mut offsets[layout.strip(y)];
        *next -= 1;
        entries[*next as usize] = u64::from(layout.key(x)) << 32 | (first_slot + i) as u64;
    }
    offsets
}

/// A counting sort into bins, and then a sort of each bin.
fn sort_strip<'a>(
    pieces: impl Iterator<Item = &'a [u64]> + Clone,
    ids: &[AgentId],
    sorted: &mut Vec<u64>,
    bins: &mut [u32],
    order: &mut [u32],
) {
    let size = order.len();
    let key = |entry: u64| (entry >> 32) as u32;
    bins.fill(0);
    pieces.clone().flatten().for_each(|&entry| bins[bin(key(entry), size)] += 1);
    accumulate(bins);
    sorted.resize(size, 0);
    pieces.flatten().for_each(|&entry| {
        let next = &mut bins[bin(key(entry), size)];
        *next -= 1;
        sorted[*next as usize] = entry;
    });
    for bounds in bins.windows(2) {
        let by_id = |a: u64, b: u64| ids[a as u32 as usize].cmp(&ids[b as u32 as usize]);
        sorted[bounds[0] as usize..bounds[1] as usize]
            .sort_unstable_by(|&a, &b| key(a).cmp(&key(b)).then_with(|| by_id(a, b)));
    }
    order.iter_mut().zip(sorted).for_each(|(slot, entry)| *slot = *entry as u32);
}

/// Puts stretches in slot order and joins those that overlap, as they do when the radius is large.
fn merge(stretches: &mut Vec<Stretch>) {
    stretches.sort_unstable_by_key(|stretch| stretch.start);
    stretches.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            (kept.end, kept.plain) = (kept.end.max(next.end), false);
        }
        overlaps
    });
}

/// Gives the pack's own slots a stretch that is not plain, so that only there is each pair checked.
fn set_apart(pack: Range<usize>, stretches: &mut Vec<Stretch>) {
    if let Some(i) = stretches.iter().position(|s| s.plain && s.start <= pack.start && pack.end <= s.end) {
        let after = Stretch { start: pack.end, ..stretches[i] };
        stretches[i].end = pack.start;
        stretches.insert(i + 1, Stretch { start: pack.start, end: pack.end, plain: false });
        stretches.insert(i + 2, after);
    }
}
