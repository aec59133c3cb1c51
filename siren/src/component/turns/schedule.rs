//! A queue of events in time order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use ordered_float::OrderedFloat;

use web_time::Instant;

use crate::base::error::{Error, Result};
use crate::base::store::{Stored, stored};
use crate::data::value::{Digest, Digestible, Value};

/// Names an event on a [`Schedule`], to [`cancel`](Schedule::cancel) it. A ticket is never reused for another event.
///
/// ```
/// # use siren::prelude::*;
/// # let mut schedule = Schedule::default();
/// let recovery: Ticket = schedule.schedule_once(14.0, 0, "recover")?;
/// schedule.pop();
/// assert_eq!(schedule.cancel(recovery), None, "it has happened already");
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ticket {
    place: u32,
    serial: u64,
}

/// When an event is due. The fields are in the order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Due {
    time: OrderedFloat<f64>,
    priority: i32,
    queued: u64,
    place: u32,
}

#[derive(Clone, Debug)]
struct Pending<E> {
    event: E,
    serial: u64,
    /// For a repeating event: its first time, its interval and how many times it has happened. Times are never a
    /// running sum, which would drift.
    repeats: Option<(f64, f64, u64)>,
}

/// Events of type `E`, each due at a time.
///
/// Events happen in order of time, then of priority with the lowest first, and then in the order in which they were
/// queued. A repeating event is queued again as it happens. As a `#[schedule]` field, a schedule runs with its
/// component; see [`Event`](crate::Event). It also works alone:
///
/// ```
/// # use siren::prelude::*;
/// let mut schedule = Schedule::default();
/// schedule.schedule_repeating(0.5, 1.0, 0, "tick")?;
/// schedule.schedule_once(1.5, -1, "alarm")?;
///
/// let mut heard = Vec::new();
/// schedule.run_until(3.0, |schedule, event| Ok(heard.push((schedule.time(), event))))?;
/// assert_eq!(heard, [(0.5, "tick"), (1.5, "alarm"), (1.5, "tick"), (2.5, "tick")]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Schedule<E> {
    /// The queue. Its top is never a cancelled event, and an index in `places` is free only once it has left the heap.
    heap: BinaryHeap<Reverse<Due>>,
    places: Vec<Option<Pending<E>>>,
    free: Vec<u32>,
    len: usize,
    queued: u64,
    /// The schedule's time, or `None` until it starts.
    now: Option<f64>,
    current: Option<Ticket>,
}

impl<E> Default for Schedule<E> {
    fn default() -> Self {
        Self {
            heap: BinaryHeap::new(),
            places: Vec::new(),
            free: Vec::new(),
            len: 0,
            queued: 0,
            now: None,
            current: None,
        }
    }
}

/// A little before `time`, so that times which differ only by rounding, as 0.3 and 3 × 0.1 do, count as one.
fn just_before(time: f64) -> f64 {
    time * (1.0 - 1e-15_f64.copysign(time))
}

/// Counts the events at one time, to notice those that queue each other for ever.
#[derive(Default)]
pub(super) struct Cascade {
    time: Option<f64>,
    left: usize,
}

impl Cascade {
    /// The most events at one time, in addition to a hundred for each event that was pending when that time came.
    const MOST: usize = 10_000_000;

    /// Counts the event that has just been taken from `schedule`.
    #[inline]
    pub(super) fn count<E>(&mut self, schedule: &Schedule<E>) -> Result {
        if self.time != schedule.now {
            *self = Self { time: schedule.now, left: Self::MOST.saturating_add(schedule.len.saturating_mul(100)) };
        }
        self.left -= 1;
        if self.left > 0 { Ok(()) } else { Err(self.endless()) }
    }

    #[cold]
    fn endless(&self) -> Error {
        Error::new(format!(
            "events keep queuing more for t = {}, so time cannot move on; the limit is {} at one time",
            Value::from(self.time),
            Self::MOST
        ))
    }
}

impl<E: Clone> Schedule<E> {
    /// The time of the event under way, or the time that the schedule has run to. Before it starts, this is the time of
    /// its first event, or else 0.
    ///
    /// See [`pop`](Self::pop) for an example.
    pub fn time(&self) -> f64 {
        self.now.or(self.next_time()).unwrap_or(0.0)
    }

    /// The time of the next event, if there is one.
    ///
    /// See [`schedule_once`](Self::schedule_once) for an example.
    #[inline]
    pub fn next_time(&self) -> Option<f64> {
        self.heap.peek().map(|due| due.0.time.0)
    }

    /// How many events are pending. A repeating one counts once.
    ///
    /// See [`schedule_repeating`](Self::schedule_repeating) for an example.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether no event is pending.
    ///
    /// See [`cancel`](Self::cancel) for an example.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The ticket of the latest event, until time moves on from it.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut schedule = Schedule::default();
    /// schedule.schedule_repeating(0.0, 7.0, 0, "dose")?;
    /// schedule.pop();
    /// schedule.cancel(schedule.current().unwrap());
    /// assert!(schedule.is_empty());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn current(&self) -> Option<Ticket> {
        self.current
    }

    /// Queues an event for one time, which may be the present.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut schedule = Schedule::default();
    /// schedule.schedule_once(14.0, 0, "recover")?;
    /// schedule.schedule_once(5.0, 0, "fall ill")?;
    /// assert_eq!(schedule.next_time(), Some(5.0));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the time is past, or is not finite.
    pub fn schedule_once(&mut self, time: f64, priority: i32, event: E) -> Result<Ticket> {
        self.add(time, priority, event, None)
    }

    /// Queues an event for `time`, and for every `interval` after it.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut schedule = Schedule::default();
    /// schedule.schedule_repeating(0.0, 7.0, 0, "census")?;
    /// schedule.pop();
    /// assert_eq!((schedule.len(), schedule.next_time()), (1, Some(7.0)));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`schedule_once`](Self::schedule_once), or unless the interval is finite and large enough to change the
    /// time.
    pub fn schedule_repeating(&mut self, time: f64, interval: f64, priority: i32, event: E) -> Result<Ticket> {
        if time.is_finite() && !(interval.is_finite() && time + interval > time) {
            let (time, interval) = (Value::Float(time), Value::Float(interval));
            return Err(Error::new(format!(
                "an event at t = {time} cannot repeat every {interval}; that must be finite and move time on"
            )));
        }
        self.add(time, priority, event, Some((time, interval, 0)))
    }

    fn add(&mut self, time: f64, priority: i32, event: E, repeats: Option<(f64, f64, u64)>) -> Result<Ticket> {
        self.check(time)?;
        let place = match self.free.pop() {
            Some(place) => place,
            None => {
                let place =
                    self.places.len().try_into().map_err(|_| Error::new("a schedule holds at most 2³² events"))?;
                self.places.push(None);
                place
            }
        };
        self.queued += 1;
        self.len += 1;
        self.places[place as usize] = Some(Pending { event, serial: self.queued, repeats });
        self.heap.push(Reverse(Due { time: time.into(), priority, queued: self.queued, place }));
        Ok(Ticket { place, serial: self.queued })
    }

    fn check(&self, time: f64) -> Result {
        match self.now {
            _ if !time.is_finite() => Err(Error::new(format!("an event's time must be finite, not {time}"))),
            Some(now) if time < just_before(now) => Err(Error::new(format!(
                "an event at t = {} is in the past, since the schedule has reached t = {}; count from `schedule.time()`",
                Value::Float(time),
                Value::Float(now)
            ))),
            _ => Ok(()),
        }
    }

    /// Takes an event off the schedule and returns it, unless it has happened or was cancelled.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut schedule = Schedule::default();
    /// let ticket = schedule.schedule_once(14.0, 0, "recover")?;
    /// assert_eq!(schedule.cancel(ticket), Some("recover"));
    /// assert!(schedule.is_empty());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cancel(&mut self, ticket: Ticket) -> Option<E> {
        let pending = self.places.get_mut(ticket.place as usize)?.take_if(|pending| pending.serial == ticket.serial)?;
        self.len -= 1;
        if self.heap.len() > 2 * self.len + 64 {
            self.heap.retain(|&Reverse(Due { place, .. })| {
                self.free.extend(self.places[place as usize].is_none().then_some(place));
                self.places[place as usize].is_some()
            });
        }
        self.skip_cancelled();
        Some(pending.event)
    }

    #[inline]
    fn skip_cancelled(&mut self) {
        while self.heap.len() > self.len
            && let Some(&Reverse(Due { place, .. })) = self.heap.peek()
            && self.places[place as usize].is_none()
        {
            self.heap.pop();
            self.free.push(place);
        }
    }

    /// Moves time on to the next event, and returns it.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut schedule = Schedule::default();
    /// schedule.schedule_once(2.5, 0, "hatch")?;
    /// assert_eq!(schedule.pop(), Some("hatch"));
    /// assert_eq!(schedule.time(), 2.5);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn pop(&mut self) -> Option<E> {
        crate::base::cancel::poll();
        let Reverse(due) = self.heap.pop()?;
        let place = &mut self.places[due.place as usize];
        let pending = place.as_mut()?;
        self.now = Some(self.now.map_or(due.time.0, |now| now.max(due.time.0)));
        self.current = Some(Ticket { place: due.place, serial: pending.serial });
        let again = pending.repeats.as_mut().map(|(first, interval, times)| {
            *times += 1;
            *first + *times as f64 * *interval
        });
        let event = if let Some(time) = again.filter(|time| time.is_finite()) {
            self.queued += 1;
            self.heap.push(Reverse(Due { time: time.into(), queued: self.queued, ..due }));
            pending.event.clone()
        } else {
            self.len -= 1;
            self.free.push(due.place);
            place.take()?.event
        };
        self.skip_cancelled();
        Some(event)
    }

    /// [`pop`](Self::pop), if the next event is before `end`.
    #[inline]
    pub(super) fn pop_before(&mut self, end: f64) -> Option<E> {
        self.next_time().filter(|&time| time < just_before(end)).and_then(|_| self.pop())
    }

    /// Moves time on to `time`, which must not be after any event.
    pub(super) fn advance(&mut self, time: f64) -> Result {
        (self.now, self.current) = (Some(self.now.map_or(time, |now| now.max(time))), None);
        self.next_time().map_or(Ok(()), |next| self.check(next))
    }

    /// Calls `handle` on every event at the next time, including any that `handle` queues for that time. Returns false
    /// if no event is pending.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut schedule = Schedule::default();
    /// schedule.schedule_once(1.0, 0, "bite")?;
    /// schedule.schedule_once(1.0, 0, "bite")?;
    /// let mut bites = 0;
    /// schedule.step(|_, _| Ok(bites += 1))?;
    /// assert_eq!(bites, 2);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If `handle` fails, or queues over ten million events for the present.
    pub fn step(&mut self, mut handle: impl FnMut(&mut Self, E) -> Result) -> Result<bool> {
        let Some(time) = self.next_time() else { return Ok(false) };
        let mut cascade = Cascade::default();
        while let Some(event) = self.next_time().filter(|&next| next <= time).and_then(|_| self.pop()) {
            cascade.count(self)?;
            handle(self, event)?;
        }
        Ok(true)
    }

    /// Takes up to `count` [steps](Self::step).
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut schedule = Schedule::default();
    /// schedule.schedule_repeating(0.0, 7.0, 0, "census")?;
    /// schedule.run_steps(3, |_, _| Ok(()))?;
    /// assert_eq!(schedule.time(), 14.0);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If `handle` fails.
    pub fn run_steps(&mut self, count: u64, handle: impl FnMut(&mut Self, E) -> Result) -> Result {
        let mut left = 0..count;
        self.run_while(|| left.next().is_some(), handle)
    }

    /// Takes steps until `budget` has passed on the wall clock. How many that is differs from run to run.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut schedule = Schedule::default();
    /// schedule.schedule_repeating(0.0, 7.0, 0, "census")?;
    /// schedule.run_for(std::time::Duration::from_millis(1), |_, _| Ok(()))?;
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If `handle` fails.
    pub fn run_for(&mut self, budget: Duration, handle: impl FnMut(&mut Self, E) -> Result) -> Result {
        let started = Instant::now();
        self.run_while(|| started.elapsed() < budget, handle)
    }

    fn run_while(&mut self, mut going: impl FnMut() -> bool, mut handle: impl FnMut(&mut Self, E) -> Result) -> Result {
        while going() && self.step(&mut handle)? {}
        Ok(())
    }

    /// Calls `handle` on every event before `end`, and moves time on to `end`. If `end` is infinite, time stops at the
    /// last event.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut schedule = Schedule::default();
    /// schedule.schedule_repeating(0.0, 7.0, 0, "census")?;
    /// let mut censuses = 0;
    /// schedule.run_until(21.0, |_, _| Ok(censuses += 1))?;
    /// assert_eq!((censuses, schedule.time()), (3, 21.0));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If `handle` fails, or `end` is NaN.
    pub fn run_until(&mut self, end: f64, mut handle: impl FnMut(&mut Self, E) -> Result) -> Result {
        if end.is_nan() {
            return Err(Error::new("a schedule cannot run until NaN"));
        }
        let mut cascade = Cascade::default();
        while let Some(event) = self.pop_before(end) {
            cascade.count(self)?;
            handle(self, event)?;
        }
        if end.is_finite() { self.advance(end) } else { Ok(()) }
    }
}

/// The times and priorities of the pending events, in order. An event's own data has no form that a digest can see.
impl<E> Digestible for Schedule<E> {
    fn digest(&self, digest: &mut Digest) {
        let mut pending: Vec<_> =
            self.heap.iter().map(|due| due.0).filter(|due| self.places[due.place as usize].is_some()).collect();
        pending.sort_unstable();
        digest.add(&self.now);
        for due in pending {
            digest.add(&due.time.0);
            digest.add(&due.priority);
            digest.word(due.queued);
        }
    }
}

stored!("Ticket" for Ticket { place, serial });
stored!("Time" for OrderedFloat<f64> { 0 });
stored!("Due" for Due { time, priority, queued, place });
stored!("Pending" [E: Stored] for Pending<E> { event, serial, repeats });
stored!("Schedule" [E: Stored] for Schedule<E>: E { heap, places, free, len, queued, now, current });
