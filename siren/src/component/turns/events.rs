//! A schedule that runs with its component.

use std::fmt;
use std::marker::PhantomData;

use super::behavior::{Behavior, Hosts, Stage, take};
use super::schedule::{Cascade, Schedule};
use crate::agents::context::Context;
use crate::agents::{Agent, Space};
use crate::base::error::{Error, Result};
use crate::base::store::stored;
use crate::data::value::{AgentId, Value};

/// Something on the `#[schedule]` of the model `M`.
///
/// Each step of the model runs the events from its start up to, but not including, its end. The events come after
/// [`before_step`](crate::Model::before_step) and before [`step`](crate::Model::step). In an event,
/// [`ctx.time()`](Context::time) is that event's time.
///
/// ```
/// # use siren::prelude::*;
/// #[derive(Clone)]
/// struct Arrival;
///
/// #[component]
/// struct Clinic {
///     #[state]
///     patients: u32,
///     #[schedule]
///     schedule: Schedule<Arrival>,
/// }
///
/// impl Event<Clinic> for Arrival {
///     fn happen(self, clinic: &mut Clinic, ctx: &mut Context) -> Result {
///         clinic.patients += 1;
///         clinic.schedule.schedule_once(ctx.time() + ctx.rng().exponential(4.0), 0, Arrival)?;
///         Ok(())
///     }
/// }
///
/// impl Model for Clinic {
///     fn init(&mut self, _: &mut Context) -> Result {
///         self.schedule.schedule_once(0.0, 0, Arrival).map(drop)
///     }
/// }
///
/// assert!(Run::until(100.0).solve(Clinic::default())?.last::<u32>("patients")? > 300);
/// # Ok::<(), Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not say what happens when it is due",
    note = "write `impl Event<{M}> for {Self}`; for an agent's turn, schedule `Wake<YourAgent>`"
)]
pub trait Event<M>: Clone {
    /// Carries the event out.
    fn happen(self, model: &mut M, ctx: &mut Context) -> Result;
}

/// A model with a `#[schedule]` field. [`#[component]`](macro@crate::component) implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no schedule",
    note = "mark its `Schedule` field with `#[schedule]`"
)]
pub trait Scheduled {
    /// The type of the schedule's events.
    type Event: Clone;

    #[doc(hidden)]
    fn timetable(&mut self) -> &mut Schedule<Self::Event>;
}

/// The event of one agent's [turn](Behavior). If it repeats, it ends when the agent dies or stops.
///
/// For agents of several types, or beside other events, keep it in a variant of your own enum, and pass
/// [`happen`](Event::happen) on to it. A `Wake` cancels the event under way when its agent dies or stops, so an event
/// that is not one agent's own should call [`take_turn`](crate::Turns::take_turn) instead.
///
/// ```
/// # use siren::prelude::*;
/// # #[derive(Agent, Clone)] struct Sheep { energy: u32 }
/// # #[component] struct Meadow { #[agents] flock: Population<Sheep>, #[state] grass: u32 }
/// # impl Model for Meadow {}
/// # impl Behavior<Meadow> for Sheep { fn step(&mut self, _: &mut Meadow, _: &mut Turn) -> Result { Ok(()) } }
/// # fn step(ctx: &mut Context) -> Result {
/// # let mut meadow = Meadow::default();
/// let id = meadow.flock.spawn(Sheep { energy: 3 })?;
/// let mut schedule = Schedule::<Wake<Sheep>>::default();
/// schedule.schedule_repeating(0.0, 1.0, 0, Wake::new(id))?;
/// assert_eq!(schedule.pop().unwrap().id(), id);
/// # Ok(()) }
/// ```
pub struct Wake<A>(AgentId, PhantomData<fn(A)>);

impl<A> Wake<A> {
    /// The turn of the agent `id`.
    pub fn new(id: AgentId) -> Self {
        Self(id, PhantomData)
    }

    /// The agent's id.
    pub fn id(&self) -> AgentId {
        self.0
    }
}

impl<A> Copy for Wake<A> {}

impl<A> Clone for Wake<A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A: Agent> fmt::Debug for Wake<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Wake<{}>({})", A::NAME, self.0)
    }
}

impl<A: Behavior<M>, M: Hosts<A, Space: Space<A>> + Scheduled> Event<M> for Wake<A> {
    fn happen(self, model: &mut M, ctx: &mut Context) -> Result {
        let ticket = model.timetable().current();
        if !take::<A, M>(model, self.0, Stage::Whole, ctx)? {
            ticket.and_then(|ticket| model.timetable().cancel(ticket));
        }
        Ok(())
    }
}

/// Moves the schedule's time on to the context's. It is called before `init`, so that the schedule starts when the run
/// does.
pub fn begin<M: Scheduled>(model: &mut M, ctx: &Context) -> Result {
    model.timetable().advance(ctx.time())
}

/// Runs the events of this step, stopping early if one of them stops the run.
pub fn run_due<M: Scheduled<Event: Event<M>>>(model: &mut M, ctx: &mut Context) -> Result {
    if ctx.is_stopped() {
        return Ok(());
    }
    begin(model, ctx)?;
    let (start, end, mut cascade) = (ctx.time(), ctx.end_time(), Cascade::default());
    while !ctx.is_stopped()
        && let Some(event) = model.timetable().pop_before(end)
    {
        cascade.count(model.timetable())?;
        let time = model.timetable().time();
        ctx.set_time(time);
        let outcome = event.happen(model, ctx);
        ctx.set_time(start);
        outcome.map_err(|error: Error| error.within(format_args!("the event at t = {}", Value::Float(time))))?;
    }
    if ctx.is_stopped() { Ok(()) } else { model.timetable().advance(end) }
}

stored!("Wake" [A] for Wake<A> { 0, 1 });
