//! Changes to agents that are set for later times.

use std::collections::BTreeMap;

use ordered_float::OrderedFloat;

use super::context::Context;
use super::offers::Addressed;
use super::outbox::Outbox;
use crate::base::error::Result;
use crate::base::store::{Layout, Reader, Stored, Writer, stored};
use crate::compute::single;
use crate::data::value::AgentId;

/// Values that are due to agents at later times, such as the next stage of an illness. A timer costs nothing until then.
///
/// Keep it in a private field. A pass can set timers too, if it is handed `&mut timers`. For something that must happen
/// at its exact time within a step, use a [`Schedule`](crate::Schedule).
///
/// ```
/// # use siren::prelude::*;
/// #[derive(Agent, Clone)]
/// struct Egg {
///     has_hatched: bool,
/// }
///
/// #[component]
/// struct Nest {
///     #[agents]
///     eggs: Population<Egg>,
///     hatching: Timers,
///     #[output(self.eggs.count(|egg| egg.has_hatched))]
///     chicks: usize,
/// }
///
/// impl Model for Nest {
///     fn init(&mut self, _: &mut Context) -> Result {
///         for day in [1.0, 1.5, 3.0] {
///             self.hatching.set(self.eggs.spawn(Egg { has_hatched: false })?, day, ());
///         }
///         Ok(())
///     }
///
///     fn step(&mut self, ctx: &mut Context) -> Result {
///         self.eggs.apply(self.hatching.due(ctx), |egg, _| egg.has_hatched = true)
///     }
/// }
///
/// // The steps start at the times 0, 1, 2 and 3.
/// assert_eq!(Run::steps(4).solve(Nest::default())?.series::<usize>("chicks")?, [0, 0, 1, 2, 3]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Timers<T = ()> {
    /// The timers that have been set since `due` was last called.
    fresh: Vec<Due<T>>,
    /// The others, each under its time in units of `width`. A bucket keeps the order in which its timers were set.
    buckets: BTreeMap<i64, Vec<Due<T>>>,
    width: f64,
}

/// One of some [`Timers`].
///
/// See [`Timers::retain`] for an example.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Due<T = ()> {
    /// The agent that the timer is for.
    pub id: AgentId,
    /// The time that it was set for.
    pub time: f64,
    /// The value that it was set with.
    pub value: T,
}

impl<T> Timers<T> {
    /// Sets a timer for an agent, beside any that it has. An infinite time never comes, and a NaN fails the run.
    ///
    /// See [`Timers`] for an example.
    #[inline]
    pub fn set(&mut self, id: AgentId, time: f64, value: T) {
        single(time.is_nan()).fault(format_args!("the time of a timer for the agent {id} is NaN"));
        if time < f64::INFINITY {
            self.fresh.push(Due { id, time, value });
        }
    }

    /// Takes out the timers whose time has come by [`ctx.time()`](Context::time), for
    /// [`Population::apply`](crate::Population::apply). They are in order of time, and then in the order in which they
    /// were set.
    ///
    /// See [`Timers`] for an example.
    #[must_use = "the timers are gone, so give them to `Population::apply`"]
    pub fn due(&mut self, ctx: &Context) -> Vec<Due<T>> {
        // Times that differ only by rounding, as 0.3 and 3 × 0.1 do, count as one.
        self.take_until(ctx.time() + 1e-15 * ctx.time().abs() + 1e-9 * ctx.dt(), ctx.dt())
    }

    fn take_until(&mut self, limit: f64, step: f64) -> Vec<Due<T>> {
        if step > 0.0 && !(0.25..=4.0).contains(&(step / self.width)) {
            self.fresh.splice(0..0, std::mem::take(&mut self.buckets).into_values().flatten());
            self.width = step;
        }
        let rate = self.width.recip();
        let bucket = |time: f64| (time * rate) as i64;
        // Sorted roughly, timers that share a bucket come together, so that the bucket is looked up once for them all.
        radsort::sort_by_key(&mut self.fresh, |timer| bucket(timer.time) as u8);
        let mut fresh = self.fresh.drain(..);
        while let Some(first) = fresh.as_slice().first().map(|timer| bucket(timer.time)) {
            let count = fresh.as_slice().iter().take_while(|timer| bucket(timer.time) == first).count();
            self.buckets.entry(first).or_default().extend(fresh.by_ref().take(count));
        }
        let mut due = Vec::new();
        while let Some(mut first) = self.buckets.first_entry().filter(|first| *first.key() <= bucket(limit)) {
            due.extend(first.get_mut().extract_if(.., |timer| timer.time <= limit));
            if !first.get().is_empty() {
                break;
            }
            first.remove();
        }
        // Nearly all of them fell due in the last step, so a radix sort by the time within it leaves little to compare.
        let scale = f64::from(u16::MAX) / step.max(self.width);
        let rough = |timer: &Due<T>| u16::MAX - ((limit - timer.time) * scale) as u16;
        radsort::sort_by_key(&mut due, rough);
        for close in due.chunk_by_mut(|a, b| rough(a) == rough(b)).filter(|close| close.len() > 1) {
            close.sort_by_key(|timer| OrderedFloat(timer.time));
        }
        due
    }

    /// Cancels the timers for which `keep` is false. It takes time in proportion to all of them, so it is often quicker
    /// to let a timer come due and ignore it then.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let (cured, mut course) = (AgentId::new(4), Timers::default());
    /// course.set(cured, 14.0, "die");
    /// course.retain(|timer| timer.id != cured);
    /// assert!(course.is_empty());
    /// ```
    pub fn retain(&mut self, mut keep: impl FnMut(&Due<T>) -> bool) {
        self.buckets.values_mut().chain([&mut self.fresh]).for_each(|timers| timers.retain(&mut keep));
    }

    /// Whether no timer is waiting.
    ///
    /// See [`retain`](Self::retain) for an example.
    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    fn iter(&self) -> impl Iterator<Item = &Due<T>> {
        self.buckets.values().flatten().chain(&self.fresh)
    }
}

impl<T> Default for Timers<T> {
    fn default() -> Self {
        Self { fresh: Vec::new(), buckets: BTreeMap::new(), width: 1.0 }
    }
}

impl<T> Addressed for Due<T> {
    inline! { fn target(&self) -> AgentId { self.id } }
}

impl<T: Send + Sync + 'static> Outbox for Timers<T> {
    type Item = Due<T>;

    fn empty() -> Self {
        Self::default()
    }

    inline! { fn items(&mut self) -> &mut Vec<Due<T>> { &mut self.fresh } }
}

stored!("Due" [T: Stored] for Due<T> { id, time, value } if |timer| timer.time < f64::INFINITY);

/// The timers are stored in the order in which they will come due.
impl<T: Stored> Stored for Timers<T> {
    fn layout(layout: &mut Layout) {
        layout.name("Timers");
        T::layout(layout);
    }

    fn store(&self, out: &mut Writer) {
        let mut all = Vec::from_iter(self.iter());
        all.sort_by_key(|timer| OrderedFloat(timer.time));
        crate::base::store::store_all(all.into_iter(), out);
    }

    fn load(from: &mut Reader<'_>) -> Result<Self> {
        Ok(Self { fresh: from.take()?, ..Self::default() })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn timers_come_due_as_from_a_sorted_list_whatever_the_steps(
            rounds in prop::collection::vec((prop::collection::vec(-8..40, 0..6), 0..9, any::<bool>()), 1..20),
        ) {
            let (mut timers, mut list, mut now) = (Timers::default(), Vec::new(), -5.0);
            for (round, (delays, step, is_reloaded)) in rounds.into_iter().enumerate() {
                for (id, delay) in (0..).map(AgentId::new).zip(delays) {
                    timers.set(id, now + f64::from(delay) / 4.0, round);
                    list.push(Due { id, time: now + f64::from(delay) / 4.0, value: round });
                }
                if is_reloaded {
                    timers = Reader::whole(&Writer::whole(&timers).unwrap()).unwrap();
                }
                let step = f64::from(step * step) / 16.0;
                list.sort_by(|a, b| a.time.total_cmp(&b.time));
                prop_assert_eq!(timers.take_until(now, step), Vec::from_iter(list.extract_if(.., |timer| timer.time <= now)));
                now += step;
            }
        }
    }
}
