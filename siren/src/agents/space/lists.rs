//! Lists of neighbours, for agents that have few and move slowly: Verlet's lists, with a skin.
//!
//! Scanning [strips](super::Strips) gives each agent of a pack the candidates of all, which wastes most of the pack when
//! each has only a dozen neighbours. A list has an agent's own candidates, and serves until some agent has moved by half
//! the skin. Meanwhile the agents are not sorted again.
//!
//! An agent meets its neighbours in slot order, from a list as from the strips. So no result depends on when the lists
//! are made, and only the positions at the last sort are state, since they decide when the next one is.

use std::ops::Range;
use std::sync::Arc;

use super::{Extent, Stretch, Strips};
use crate::base::store::stored;
use crate::compute::{Cpu, Job, Live, Number, Scalar, SimdLevel, Varying, Vector, parallel, reduce, splat};
use crate::data::value::AgentId;

/// How many agents have their lists side by side. No pack is wider.
pub(crate) const BUNDLE: usize = 16;
/// How many agents' lists are made and kept together.
const PAGE: usize = 1024;
/// How much further than the radius a list reaches, as a share of it.
const SKIN: f64 = 0.15;
/// In two and in three dimensions, the most agents on a mean list with which it is quicker than the strips.
const MOST_LISTED: [usize; 2] = [32, 96];
/// The most agents on any list. A clump with more would take too much memory.
const LONGEST: usize = 256;
const FEWEST_AGENTS: usize = 128;
/// After this many passes in which no agent has moved, lists are worth making too.
const IDLE_PASSES: u32 = 4;

/// The agents as they were at the last sort.
#[derive(Clone, Debug, Default)]
struct Anchors<V> {
    radius: f64,
    ids: Vec<AgentId>,
    positions: Vec<V>,
}

/// The lists of [`PAGE`] agents.
#[derive(Debug)]
struct Page {
    /// For each bundle: the first candidate of each of its agents, then the second of each, and so on. Both this and
    /// `counts` have a spare bundle at the end, so that a pack can be loaded from any agent on.
    slots: Vec<u32>,
    starts: Vec<u32>,
    counts: Vec<u32>,
}

/// The candidates of some consecutive agents of one bundle.
#[derive(Clone, Copy, Default)]
pub(crate) struct List<'a> {
    /// Candidate `k` of agent `i` is at `k * BUNDLE + i`, if `k` is below `counts[i]`.
    pub(crate) slots: &'a [u32],
    pub(crate) counts: &'a [u32],
    /// The greatest of the agents' counts.
    pub(crate) len: usize,
}

#[derive(Debug, Default)]
pub(crate) struct Lists<V> {
    anchors: Arc<Anchors<V>>,
    /// How many passes there have been since the sort, or `u32::MAX` once lists have served one.
    passes: u32,
    /// The lists, once they have been made, or `None` inside if they would be too long.
    pages: Option<Option<Arc<[Page]>>>,
    /// Whether the population's strips are those of the anchors. A copy of a population has none at first.
    has_strips: bool,
}

impl<V> Clone for Lists<V> {
    fn clone(&self) -> Self {
        Self { anchors: self.anchors.clone(), passes: self.passes, pages: self.pages.clone(), has_strips: false }
    }
}

impl<V: Vector> Lists<V> {
    /// Records that the agents are being put in this `order`.
    pub(crate) fn note_sort(&mut self, positions: &[V], ids: &[AgentId], order: &[u32], radius: f64) {
        self.has_strips = true;
        // A population may or may not skip a sort that would change nothing, so such a sort must leave no trace.
        if self.anchors.radius == radius && self.anchors.positions == positions && self.anchors.ids == ids {
            return;
        }
        let anchors = Arc::make_mut(&mut self.anchors);
        let order = if order.len() < FEWEST_AGENTS { &[] } else { order };
        crate::agents::fields::gather(positions, order, &mut anchors.positions);
        crate::agents::fields::gather(ids, order, &mut anchors.ids);
        (anchors.radius, self.passes, self.pages) = (radius, 0, None);
    }

    /// Whether lists can serve a pass with this `radius`. If so, they are made ready.
    pub(crate) fn serve(
        &mut self,
        field: &Extent<V>,
        strips: &mut Strips,
        positions: &[V],
        ids: &[AgentId],
        radius: f64,
        simd: SimdLevel,
    ) -> bool {
        let anchors = &*self.anchors;
        if ids.is_empty() || !(0.7 * anchors.radius..=anchors.radius).contains(&radius) || anchors.ids != ids {
            return false;
        }
        // Lists that would last only a step or two are not worth making.
        let reach = (1.0 + SKIN) * anchors.radius;
        let leeway = (reach - 1.001 * field.reach(Number::convert_scalar(radius)))
            / if self.passes == u32::MAX { 2.0 } else { 8.0 };
        let furthest = |slots: Range<usize>| {
            let pairs = anchors.positions[slots.clone()].iter().zip(&positions[slots]);
            pairs
                .map(|(&from, &to)| field.offset(from, to).1.into())
                .fold(0.0, |most: f64, far| if far > most { far } else { most })
        };
        // Where agents are fast, the first few show it.
        let mut moved = furthest(0..FEWEST_AGENTS).sqrt();
        if moved <= leeway {
            moved = reduce(ids.len(), furthest, f64::max).sqrt();
        }
        self.passes = self.passes.saturating_add(1);
        if moved > leeway || moved == 0.0 && self.passes < IDLE_PASSES {
            return false;
        }
        if !std::mem::replace(&mut self.has_strips, true) {
            // The anchors are in this order already.
            strips.sort(&anchors.positions, &anchors.ids, anchors.radius);
        }
        let serves = self.pages.get_or_insert_with(|| make(field, strips, &anchors.positions, reach, simd)).is_some();
        self.passes = if serves { u32::MAX } else { IDLE_PASSES };
        serves
    }

    /// The lists of `count` agents from the slot `first` on, which must be in one bundle.
    #[inline(always)]
    pub(crate) fn of(&self, first: usize, count: usize) -> List<'_> {
        let Some(Some(pages)) = &self.pages else { unreachable!("a pass has lists only once they are made") };
        let (Page { slots, starts, counts }, at) = (&pages[first / PAGE], first % PAGE);
        let len = counts[at..at + count].iter().fold(0, |most, &count| count.max(most)) as usize;
        List { slots: &slots[starts[at / BUNDLE] as usize + at % BUNDLE..], counts: &counts[at..], len }
    }
}

/// Lists who is within `reach` of each anchor, unless that is too many.
fn make<V: Vector>(
    field: &Extent<V>,
    strips: &Strips,
    positions: &[V],
    reach: f64,
    simd: SimdLevel,
) -> Option<Arc<[Page]>> {
    let list = |slots: Range<usize>| {
        simd.run(Listing { field, strips, positions, reach: Number::convert_scalar(reach), slots })
    };
    // A few bundles show whether the lists are short enough on the whole.
    let sample = (0..8).map(|k| k * (positions.len() - BUNDLE) / 7).map(|first| list(first..first + BUNDLE));
    let listed: u32 = sample.map(|page| Some(page?.counts.iter().sum::<u32>())).sum::<Option<_>>()?;
    if listed as usize > 8 * BUNDLE * MOST_LISTED[V::DIMENSIONS - 2] {
        return None;
    }
    let page = |number: usize| list(number * PAGE..positions.len().min((number + 1) * PAGE));
    parallel::map_indices(positions.len().div_ceil(PAGE), &page).into_iter().collect()
}

/// The job of making the lists of some agents.
struct Listing<'a, V: Vector> {
    field: &'a Extent<V>,
    strips: &'a Strips,
    positions: &'a [V],
    reach: V::Coordinate,
    slots: Range<usize>,
}

impl<V: Vector> Job for Listing<'_, V> {
    type Output = Option<Page>;

    fn scalar(self) -> Option<Page> {
        self.packed(Scalar)
    }

    #[inline(always)]
    fn packed<B: Cpu>(self, b: B) -> Option<Page> {
        let Self { field, strips, positions, reach, slots } = self;
        let mut page = Page { slots: Vec::new(), starts: Vec::new(), counts: Vec::new() };
        let (mut stretches, mut hits, mut rows) = (Vec::new(), Vec::new(), vec![0; (LONGEST + 1) * BUNDLE]);
        for bundle in slots.clone().step_by(BUNDLE) {
            let (mut first, end, mut counts) = (bundle, slots.end.min(bundle + BUNDLE), [0; BUNDLE]);
            while first < end {
                let last = end.min(first + B::WIDTH).min(strips.rest_of_strip(first).end);
                strips.stretches(field, positions, &positions[first..last], Some(first), reach, &mut stretches);
                let (centers, live) =
                    (Varying::load(b, &positions[first..last]), Live::between(b, 0, (last - first) as i64));
                let limit: Varying<B, V::Coordinate> = splat(b, reach * reach);
                let limit = live.select(limit, limit.of(-1.0));
                // Each candidate that is near any of the pack, with a bit for each that it is near.
                hits.resize(hits.len().max(stretches.iter().map(|it| it.end - it.start).sum::<usize>() + 1), (0, 0));
                let mut found = 0;
                for &Stretch { start, end, plain } in &stretches {
                    for (slot, &other) in (start..).zip(&positions[start..end]) {
                        let (offset, own) = match plain {
                            true => (
                                Varying::<B, V>::zip(
                                    splat(b, other),
                                    centers,
                                    #[inline(always)]
                                    |to, from| to - from,
                                ),
                                0,
                            ),
                            false => (
                                field.offsets(centers, splat(b, other)),
                                u32::from((first..last).contains(&slot)) << (slot.wrapping_sub(first) % BUNDLE),
                            ),
                        };
                        let near = offset.inner(offset).at_most(limit).to_bits() as u32 & !own;
                        hits[found] = (slot as u32, near);
                        found += usize::from(near != 0);
                    }
                }
                // Whether a candidate is near cannot be predicted, so each is written down and only then counted or not.
                for (lane, count) in counts.iter_mut().enumerate().take(last - bundle).skip(first - bundle) {
                    for &(slot, near) in &hits[..found] {
                        rows[LONGEST.min(*count as usize) * BUNDLE + lane] = slot;
                        *count += near >> (bundle + lane - first) & 1;
                    }
                }
                first = last;
            }
            let longest = Some(counts.into_iter().max()? as usize).filter(|&longest| longest <= LONGEST)?;
            page.starts.push(page.slots.len() as u32);
            page.slots.extend_from_slice(&rows[..longest * BUNDLE]);
            page.counts.extend(counts);
        }
        page.slots.extend([0; BUNDLE]);
        page.counts.extend([0; BUNDLE]);
        Some(page)
    }
}

stored!("Anchors" [V: Vector] for Anchors<V> { radius, ids, positions } if |it| it.ids.len() == it.positions.len() && !(1..FEWEST_AGENTS).contains(&it.ids.len()));
stored!("Lists" [V: Vector] for Lists<V> { anchors, passes } with { pages: None, has_strips: false });
