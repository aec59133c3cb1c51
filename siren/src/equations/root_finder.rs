//! Finding where an event function passes zero.

use std::mem::swap;

use super::events::Direction;

/// The fewest parts that a step is cut into. Two crossings of one event function inside one part are missed.
const PARTS: f64 = 4.0;
/// The margin of an event function that has moved to exactly zero. A function that was set to zero has no margin.
pub(crate) const ARRIVED: f64 = f64::MIN_POSITIVE;

/// Finds where a segment's event functions cross zero, and keeps their latest values.
#[derive(Clone, Debug, Default)]
pub(super) struct RootFinder {
    directions: Vec<Direction>,
    before: Vec<f64>,
    after: Vec<f64>,
    spare: Vec<f64>,
    /// Which event functions ended the segment.
    crossed: Vec<bool>,
    /// For an event function that has just crossed, how far from zero rounding has left it. Until it gets
    /// further than that it counts as zero, so that turning back is not a second crossing.
    pub(super) margins: Vec<f64>,
    /// Whether no step of the segment has been searched yet.
    fresh: bool,
    /// The longest interval between two samples of the event functions inside a step.
    pub(super) resolution: f64,
    /// Whether the component's own event functions are linear in its states and the time.
    pub(super) is_linear: bool,
    /// Whether there are event functions beside the component's own.
    has_more: bool,
    /// The least and greatest value of each event function in a step.
    spans: Vec<[f64; 2]>,
    /// The time of the first crossing or interruption, which ends the segment.
    pub(super) hit: Option<f64>,
}

impl RootFinder {
    /// Starts a segment.
    pub(super) fn arm(&mut self, directions: &[Direction], more: &[Direction], read: impl FnOnce(&mut [f64])) {
        self.has_more = !more.is_empty();
        self.directions.clear();
        self.directions.extend(directions.iter().chain(more));
        for event_functions in [&mut self.before, &mut self.after, &mut self.spare, &mut self.margins] {
            event_functions.resize(self.directions.len(), 0.0);
        }
        self.crossed.resize(self.directions.len(), false);
        read(&mut self.after);
        self.before.fill(0.0);
        self.accept();
        (self.fresh, self.hit) = (true, None);
    }

    /// The first event function that was NaN when last seen.
    pub(super) fn unreadable(&self) -> Option<usize> {
        self.before.iter().position(|event_function| event_function.is_nan())
    }

    #[inline]
    pub(super) fn is_idle(&self) -> bool {
        self.directions.is_empty()
    }

    fn accept(&mut self) {
        for ((before, &after), margin) in self.before.iter_mut().zip(&self.after).zip(&mut self.margins) {
            (*before, *margin) = match after.abs() <= *margin {
                true if *before != 0.0 => (0.0, margin.max(ARRIVED)),
                true => (0.0, *margin),
                false => (after, 0.0),
            };
        }
    }

    /// An event function that was put at zero, as a ball is on the floor, crosses as soon as it leaves in the event's
    /// direction.
    #[inline]
    fn crosses(&self, event_function: usize, now: f64) -> bool {
        let (direction, before) = (self.directions[event_function], self.before[event_function]);
        direction.between(before, now) || before == 0.0 && self.margins[event_function] == 0.0 && direction.is_past(now)
    }

    fn first_crossed(&self, now: &[f64]) -> Option<usize> {
        (0..now.len()).find(|&i| self.crosses(i, now[i]))
    }

    /// Whether this event function is one that ended the segment.
    pub(super) fn has_crossed(&self, event_function: usize) -> bool {
        self.hit.is_some() && self.crossed[event_function]
    }

    /// Ends the segment at `time` with no event, unless a crossing has ended it already.
    pub(super) fn interrupt(&mut self, time: f64) {
        if self.hit.is_none() {
            self.hit = Some(time);
            self.crossed.fill(false);
        }
    }

    /// Ends the segment at `time`, where the event functions are as in `after`.
    fn record_hit(&mut self, time: f64, is_rounded: bool) {
        for i in 0..self.after.len() {
            self.crossed[i] = self.crosses(i, self.after[i]);
            if self.crossed[i] && (is_rounded || self.after[i] == 0.0) {
                self.margins[i] = self.after[i].abs().max(ARRIVED);
            }
        }
        self.hit = Some(time);
    }

    /// Checks a state that was reached discontinuously, as by a jump. Returns whether an event function crossed zero.
    pub(super) fn check_jump(&mut self, time: f64, read: impl FnOnce(&mut [f64])) -> bool {
        let crossed = self.look(read);
        if crossed {
            self.record_hit(time, false);
        }
        crossed
    }

    /// Returns whether an event function has crossed zero. If none has, their new values are remembered.
    fn look(&mut self, read: impl FnOnce(&mut [f64])) -> bool {
        read(&mut self.after);
        let crossed = self.first_crossed(&self.after).is_some();
        if !crossed {
            self.accept();
        }
        crossed
    }

    /// Goes on after a hit that did not end the segment.
    pub(super) fn clear_hit(&mut self) {
        self.accept();
        self.hit = None;
    }

    /// As [`inspect`](Self::inspect), for a step along which the state is a polynomial of degree 4 or less.
    ///
    /// A linear event function is then such a polynomial too, so five values of it can prove that it stays clear of
    /// zero.
    pub(super) fn inspect_quartic(&mut self, from: f64, to: f64, read: &mut dyn FnMut(f64, &mut [f64])) -> bool {
        /// How far a quartic can stray from the midrange of its values at five evenly spaced points, relative to how
        /// far those values do.
        const LEBESGUE_CONSTANT: f64 = 2.21;
        if self.is_linear && !self.has_more {
            self.spans.clear();
            self.spans.extend(self.before.iter().map(|&event_function| [event_function; 2]));
            for time in [0.25, 0.5, 0.75].map(|share| from + share * (to - from)).into_iter().chain([to]) {
                read(time, &mut self.after);
                for ([low, high], &event_function) in self.spans.iter_mut().zip(&self.after) {
                    (*low, *high) =
                        (if *low < event_function { *low } else { event_function }, high.max(event_function));
                }
            }
            if self.spans.iter().all(|[low, high]| (low + high).abs() > LEBESGUE_CONSTANT * (high - low)) {
                self.fresh = false;
                self.accept();
                return false;
            }
        }
        self.inspect(from, to, read)
    }

    /// Searches a step for a crossing, and returns whether there is one. `read` gives the event functions at any time
    /// in it.
    pub(super) fn inspect(&mut self, from: f64, to: f64, read: &mut dyn FnMut(f64, &mut [f64])) -> bool {
        let parts = ((to - from) / self.resolution).ceil().max(PARTS);
        let part = (to - from) / parts;
        // An event function that starts at zero, like a ball that has just bounced, may leave and come back in any
        // short time. So the first part is cut ever finer toward its start.
        let at_zero = std::mem::take(&mut self.fresh) && {
            read(from + part, &mut self.after);
            self.before.iter().zip(&self.after).any(|(before, after)| before.abs() < 1e-3 * (after - before).abs())
        };
        let fine = (1..=if at_zero { 16 } else { 0 }).rev().map(|k| from + part / (1u64 << (3 * k)) as f64);
        let mut left = from;
        for right in fine.chain((1..parts as u32).map(|k| from + f64::from(k) * part)).chain([to]) {
            if right > left {
                if self.look(|event_functions| read(right, event_functions)) {
                    // Leaving zero has no exact time. The hit is placed late enough for a bounce to be seen.
                    let is_leaving = self
                        .first_crossed(&self.after)
                        .is_some_and(|event_function| self.before[event_function] == 0.0);
                    self.locate(left, right, if is_leaving { 1e-9 * part } else { 0.0 }, read);
                    return true;
                }
                left = right;
            }
        }
        false
    }

    /// Narrows the hit to the first time at which an event function has crossed, by the Illinois method (Dowell and
    /// Jarratt, 1971) with an occasional bisection.
    fn locate(&mut self, mut left: f64, mut right: f64, finest: f64, read: &mut dyn FnMut(f64, &mut [f64])) {
        let mut weights = [1.0, 1.0];
        for round in 1..=400 {
            let resolution = finest.max(f64::EPSILON * left.abs().max(right.abs()));
            let inexact = (0..self.after.len()).find(|&i| self.crosses(i, self.after[i]) && self.after[i] != 0.0);
            let Some(i) = inexact.filter(|_| right - left > 2.0 * resolution) else { break };
            let (near, far) = (weights[0] * self.before[i], weights[1] * self.after[i]);
            let share = Some(near / (near - far)).filter(|share| round % 6 != 0 && share.is_finite());
            let time = (left + (right - left) * share.unwrap_or(0.5)).max(left + resolution).min(right - resolution);
            read(time, &mut self.spare);
            if self.first_crossed(&self.spare).is_some() {
                swap(&mut self.after, &mut self.spare);
                (right, weights) = (time, [if weights[1] == 1.0 && round > 1 { 0.5 * weights[0] } else { 1.0 }, 1.0]);
            } else {
                for ((before, &now), &margin) in self.before.iter_mut().zip(&self.spare).zip(&self.margins) {
                    *before = if now.abs() <= margin { 0.0 } else { now };
                }
                (left, weights) = (time, [1.0, if weights[0] == 1.0 && round > 1 { 0.5 * weights[1] } else { 1.0 }]);
            }
        }
        self.record_hit(right, true);
    }
}
