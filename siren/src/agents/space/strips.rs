//! The index for passes: agents sorted into strips that run along `x`, and along each strip.
//!
//! With the lanes in this order, the agents of a pack are close together, and all their neighbours
//! lie in one short stretch of each nearby strip. The pack scans those stretches in slot order,
//! broadcasting each candidate. So there are no gathers, and every agent meets its neighbours in
//! the same order however many agents share its pack.
//!
//! The order is by strip, then `x`, then id. It follows from the positions, ids and radius alone.

use std::ops::Range;

use super::extent::{Area, Extent, coordinates};
use crate::compute::{Vector, parallel, reduce};
use crate::data::value::AgentId;

/// Thinner strips fit the disc or ball more closely, but stretch a pack further along them.
const STRIPS_PER_RADIUS: [f64; 2] = [3.0, 1.5];
/// The fewest agents worth a job of their own.
const JOB: usize = 8192;
/// About how many agents are sampled to find the region where most agents are.
const SAMPLE: usize = 128;
/// A bin with more agents than this is searched, and not taken whole.
const SHORT_BIN: usize = 8;

/// Consecutive slots that may hold neighbours.
#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    pub(crate) start: usize,
    pub(crate) end: usize,
    /// Whether no pair of agents is across an edge of the torus, and none is an agent with itself.
    pub(crate) plain: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Strips {
    layout: Layout,
    /// The first slot of each strip, and then the number of agents.
    starts: Vec<u32>,
    /// A strip of `n` agents is cut into `n` equal bins. This holds, strip after strip, the offset
    /// of each bin in its strip, and then `n`.
    bins: Vec<u32>,
    /// For each sorted slot, where its agent was before.
    order: Vec<u32>,
    /// Scratch space: each entry has an agent's sort key in its high 32 bits, and its old slot in the low 32.
    entries: Vec<u64>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Layout {
    /// The bounding box of all agents.
    area: Area,
    /// How `y` and `z` are cut. Strips are numbered along `y` first.
    cuts: [Cuts; 2],
    count: usize,
    keys_per_x: f64,
}

/// Equal bands of one axis, from `start`. The first and last bands also hold everything beyond them.
#[derive(Clone, Copy, Debug, Default)]
struct Cuts {
    start: f64,
    count: usize,
    width: f64,
    per_unit: f64,
}

/// The part of `area` that holds nearly all agents, so that a few far away do not set the scale.
fn core<V: Vector>(area: Area, positions: &[V], ids: &[AgentId]) -> Area {
    // Picked by id, so that the sample does not depend on the order of the lanes.
    let share = u64::MAX / (positions.len() / SAMPLE).max(1) as u64;
    let picked = |&slot: &usize| ids[slot].get().wrapping_mul(0x9e37_79b9_7f4a_7c15) <= share;
    let pick = |slots: Range<usize>| slots.filter(picked).map(|slot| coordinates(positions[slot])).collect::<Vec<_>>();
    let sample = reduce(positions.len(), pick, |mut all, more| {
        all.extend(more);
        all
    });
    trim(area, sample, V::DIMENSIONS)
}

/// Narrows `area` to twice the span of the middle nine tenths of `sample`.
fn trim(area: Area, mut sample: Vec<[f64; 3]>, axes: usize) -> Area {
    let (len, mut core) = (sample.len(), area);
    for axis in (0..axes).filter(|_| len >= SAMPLE / 2) {
        let mut ranked = |rank| sample.select_nth_unstable_by(rank, |a, b| a[axis].total_cmp(&b[axis])).1[axis];
        let (low, high) = (ranked(len / 20), ranked(len - 1 - len / 20));
        core.low[axis] = area.low[axis].max(low - (high - low) / 2.0);
        core.high[axis] = area.high[axis].min(high + (high - low) / 2.0);
    }
    core
}

fn per(steps: f64, side: f64) -> f64 {
    Some(steps / side).filter(|scale| scale.is_finite()).unwrap_or(0.0)
}

impl Cuts {
    #[inline]
    fn band(&self, at: f64) -> usize {
        (((at - self.start) * self.per_unit) as u32 as usize).min(self.count - 1)
    }

    /// How far a band is from `low..=high`.
    #[inline]
    fn gap(&self, band: usize, low: f64, high: f64) -> f64 {
        let floor = self.start + band as f64 * self.width;
        if floor > high && band > 0 {
            floor - high
        } else if low > floor + self.width && band + 1 < self.count {
            low - (floor + self.width)
        } else {
            0.0
        }
    }
}

impl Layout {
    fn new(area: Area, core: Area, axes: usize, agents: usize, radius: f64) -> Self {
        // Among sparse agents, a pack's box is smallest when strips are about two spacings high.
        let room = (0..axes).map(|axis| core.side(axis)).product::<f64>() / agents.max(1) as f64;
        let (spacing, most) = if axes == 2 {
            (room.sqrt(), agents / 16)
        } else {
            (crate::compute::math::powf(room, 1.0 / 3.0), (agents / 16).isqrt())
        };
        let wanted = (radius / STRIPS_PER_RADIUS[axes - 2]).max(2.0 * spacing);
        let cuts = [1, 2].map(|axis| {
            let (side, start) = (core.side(axis), core.low[axis]);
            let count = ((side / wanted) as usize).clamp(1, most.max(1));
            Cuts { start, count, width: side / count as f64, per_unit: per(count as f64, side) }
        });
        Self { area, cuts, count: cuts[0].count * cuts[1].count, keys_per_x: per(u32::MAX.into(), area.side(0)) }
    }

    #[inline]
    fn strip<V: Vector>(&self, point: V) -> usize {
        let ([_, y, z], [rows, slabs]) = (coordinates(point), &self.cuts);
        rows.band(y) + if V::DIMENSIONS == 3 { slabs.band(z) * rows.count } else { 0 }
    }

    /// Visits each band of `axis` that is within `reach` of `around`, with its squared distance and whether it is
    /// across an edge.
    #[inline(always)]
    fn bands<V: Vector>(
        &self,
        field: &Extent<V>,
        axis: usize,
        around: &Area,
        reach: f64,
        mut visit: impl FnMut(usize, f64, bool),
    ) {
        if axis == V::DIMENSIONS {
            return visit(0, 0.0, false);
        }
        let cuts = &self.cuts[axis - 1];
        for shift in field.images(axis) {
            let (low, high) = (around.low[axis] + shift, around.high[axis] + shift);
            if self.area.meets(axis, low - reach, high + reach) {
                for band in cuts.band(low - reach)..cuts.band(high + reach) + 1 {
                    let gap = cuts.gap(band, low, high);
                    visit(band, gap * gap, shift != 0.0);
                }
            }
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
        let layout = Layout::new(area, core(area, positions, ids), V::DIMENSIONS, len, radius);
        self.layout = layout;
        self.entries.resize(len, 0);
        self.order.resize(len, 0);
        self.bins.resize(len + layout.count, 0);

        // Each chunk groups its own agents by strip, so that no two jobs write to one place.
        let chunk = len.div_ceil(2 * parallel::threads()).max(JOB);
        let chunks = positions.chunks(chunk).zip(self.entries.chunks_mut(chunk)).enumerate();
        let offsets = parallel::map(chunks, |(k, (from, to))| group_by_strip(&layout, from, k * chunk, to));
        self.sort_strips(chunk, &offsets, ids);
        &self.order
    }

    /// Orders each strip along `x`. The entries are in chunks, and `offsets` says where each strip's entries start in
    /// each chunk.
    fn sort_strips(&mut self, chunk: usize, offsets: &[Vec<u32>], ids: &[AgentId]) {
        let (layout, len) = (self.layout, ids.len());
        let pieces = |strip: usize| {
            let chunks = self.entries.chunks(chunk).zip(offsets);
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
        parallel::for_each(jobs.chunks_mut(strips_per_job).enumerate(), |(job, strips)| {
            let mut scratch = Vec::new();
            for (strip, (order, bins)) in (job * strips_per_job..).zip(strips) {
                sort_strip(pieces(strip), ids, &mut scratch, bins, order);
            }
        });
    }

    /// The slots of the strip that holds `slot`, from that slot on.
    pub(crate) fn rest_of_strip(&self, slot: usize) -> Range<usize> {
        slot..self.starts[self.starts.partition_point(|&start| start as usize <= slot)] as usize
    }

    /// Lists, in slot order and without overlap, stretches that hold every agent within `radius` of
    /// one of `points`. `positions` are in sorted order, and `own` is where `points` are among them, if they are.
    pub(crate) fn stretches<V: Vector>(
        &self,
        field: &Extent<V>,
        positions: &[V],
        points: &[V],
        own: Option<usize>,
        radius: V::Coordinate,
        found: &mut Vec<Stretch>,
    ) {
        let (layout, around, reach) = (&self.layout, Area::around(points), field.reach(radius));
        let mut wrapped = false;
        found.clear();
        layout.bands(field, 2, &around, reach, |slab, slab_gap, slab_wraps| {
            layout.bands(field, 1, &around, reach, |row, row_gap, row_wraps| {
                let half_chord = (reach * reach - slab_gap - row_gap).max(0.0).sqrt();
                for shift in field.images(0) {
                    let (left, right) = (around.low[0] + shift - half_chord, around.high[0] + shift + half_chord);
                    if layout.area.meets(0, left, right) {
                        let Range { start, end } =
                            self.between(slab * layout.cuts[0].count + row, positions, left, right);
                        let plain = shift == 0.0 && !row_wraps && !slab_wraps;
                        wrapped |= !plain;
                        found.push(Stretch { start, end, plain });
                    }
                }
            });
        });
        if wrapped {
            merge(found);
        }
        if let Some(first) = own {
            set_apart(first..first + points.len(), found);
        }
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
        offsets[layout.strip(point)] += 1;
    }
    accumulate(&mut offsets);
    for (i, &point) in positions.iter().enumerate() {
        let next = &mut offsets[layout.strip(point)];
        *next -= 1;
        entries[*next as usize] = u64::from(layout.key(point.axis(0).into())) << 32 | (first_slot + i) as u64;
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
