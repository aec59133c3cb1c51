//! The running state of a problem, and the moves that a stepper can make on it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::base::fault::catching_faults;
use crate::compute::parallel;
use web_time::Instant;

use super::access::Located;
use super::assembly::Assembly;
use super::clock::{Span, Tolerance};
use super::lookahead::Lookahead;
use super::plan::Plan;
use super::records::SavedRecords;
use super::{Clock, Problem};
use crate::agents::context::{Context, PassSettings};
use crate::base::error::{Error, Result};
use crate::component::{Erased, Kind};
use crate::compute::gpu::Session;
use crate::data::value::{Digest, Role, Value};

/// The components of a run during one sync, as a [`Stepper`](crate::Stepper) sees them.
///
/// Components are numbered in the order declared.
///
/// ```
/// # use siren::prelude::*;
/// # #[component(ode)] struct Decay { #[state(init = 1.0)] x: f64 }
/// # impl Ode for Decay { fn rates(&self, _: f64, rate: &mut DecayState) { rate.x = -self.x; } }
/// use siren::{Stepper, System, extending::Kind};
///
/// /// Stops each equation in the middle of the sync, to bring its inputs up to date.
/// #[derive(Clone)]
/// struct Halves;
///
/// impl Stepper for Halves {
///     fn sync(&mut self, system: &mut System) -> Result {
///         let middle = (system.previous_time() + system.time()) / 2.0;
///         system.connect()?;
///         for i in system.components() {
///             if system.kind(i) == Kind::Continuous && system.is_due(i) {
///                 system.advance(i, middle)?;
///             }
///         }
///         system.refresh()?;
///         system.step_in_parallel()
///     }
/// }
///
/// let x: f64 = Run::until(1.0).stepper(Halves).solve(Decay::default())?.last("x")?;
/// assert!((x - (-1.0_f64).exp()).abs() < 1e-3);
/// # Ok::<(), Error>(())
/// ```
pub struct System {
    pub(super) plan: Arc<Plan>,
    pub(super) state: State,
}

/// The changing state of a run. It is separate from the plan, so that it can change while the plan is borrowed.
pub(super) struct State {
    pub(super) assembly: Box<dyn Assembly>,
    pub(super) clocks: Vec<Clock>,
    pub(super) contexts: Vec<Context>,
    pub(super) lookahead: Lookahead,
    pub(super) tolerance: Tolerance,
    /// The time of the last sync. `next` is the time of the sync under way.
    pub(super) now: f64,
    pub(super) next: f64,
    pub(super) stopped: bool,
    /// Whether the sync is being taken in parts, and its connectors have already run.
    pub(super) is_connected: bool,
    /// The wall-clock time that each component has taken. It is empty unless a viewer wants it.
    pub(super) costs: Vec<Duration>,
}

#[inline(always)]
fn timed<T>(cost: Option<&mut Duration>, work: impl FnOnce() -> T) -> T {
    let timer = cost.map(|cost| (cost, Instant::now()));
    let result = work();
    if let Some((cost, started)) = timer {
        *cost += started.elapsed();
    }
    result
}

#[cold]
pub(super) fn failed(error: Error, name: &str, time: f64) -> Error {
    error.within(format_args!("`{name}` at t = {}", Value::Float(time))).with_usage(false)
}

#[inline(always)]
fn run_span(part: &mut dyn Erased, ctx: &mut Context, span: Span, substeps: u32) -> Result {
    catching_faults(
        #[inline(always)]
        || {
            crate::base::cancel::poll();
            if substeps == 1 {
                span.begin(ctx);
                return part.step(ctx);
            }
            run_substeps(part, ctx, span, substeps)
        },
    )
}

/// Steps through each substep. It is kept out of line, so that the code of the usual single step stays small.
#[inline(never)]
fn run_substeps(part: &mut dyn Erased, ctx: &mut Context, span: Span, substeps: u32) -> Result {
    for k in 0..substeps {
        crate::base::cancel::poll();
        span.piece(k, substeps).begin(ctx);
        part.step(ctx)?;
    }
    Ok(())
}

/// Takes a component to its next tick, and asks for its next time step.
#[inline(always)]
fn finish_step(part: &mut dyn Erased, ctx: &mut Context, clock: &mut Clock) -> Result {
    run_span(part, ctx, clock.rest_of_step(), clock.timing.substeps)?;
    if let Some(time) = ctx.halted() {
        clock.move_to(time);
        return Ok(());
    }
    clock.tick();
    clock.pace(|| part.timestep())
}

impl System {
    pub(super) fn new(
        mut problem: Problem,
        start: f64,
        [seed, replicate]: [u64; 2],
        engine: PassSettings,
        gpu: &Option<Arc<Session>>,
    ) -> Result<Self> {
        problem.check()?;
        let Problem { plan, mut assembly, timings, resumed, edits, .. } = problem;
        let now = resumed.as_ref().map_or(start, |resumed| resumed.origin.time);
        let tolerance = Tolerance { start };
        let (mut clocks, mut contexts, mut followers) = (Vec::new(), Vec::new(), Vec::new());
        for (i, entry) in plan.entries.iter().enumerate() {
            let (part, mut clock) = (assembly.part_mut(i), Clock::new(timings[i], start));
            let mut ctx = Context::new(seed, replicate, &entry.name, clock.local, engine)
                .on(gpu.clone())
                .paced(timings[i].timestep, timings[i].substeps);
            let (started, paced) = match resumed.as_ref().map(|resumed| &resumed.origin) {
                None => {
                    let edits = edits.iter().filter(|edit| edit.component == i);
                    let started = super::pitfalls::watching_init(&plan, edits, part, |part| {
                        catching_faults(|| part.init(&mut ctx))
                    });
                    (started.map(|()| ctx.finish_init()), true)
                }
                Some(origin) => {
                    (clock, ctx) = (origin.clocks[i], ctx.resumed(origin.marks[i]));
                    clock.timing = timings[i];
                    // A component that is in the middle of a step keeps that step's length.
                    let edited = edits.iter().any(|edit| edit.component == i);
                    let resumed = part.resume(&ctx).map(|()| edited.then(|| part.settle())).map(drop);
                    (resumed, edited && !tolerance.before(clock.connector_time, now))
                }
            };
            started.map_err(|error| error.within(format!("starting `{}`", entry.name)))?;
            if clock.timing.leaves_step_open(part) {
                followers.extend((paced || !tolerance.before(clock.connector_time, now)).then_some(i));
            } else if paced && entry.kind != Kind::Function {
                clock.pace(|| part.timestep()).map_err(|error| failed(error, &entry.name, now).with_usage(true))?;
            }
            clocks.push(clock);
            contexts.push(ctx);
        }
        plan.keep_pace(&|i| assembly.part(i), &mut clocks, resumed.as_ref().map(|it| &it.origin.clocks[..]));
        for i in followers {
            let paced = clocks[i].pace(|| assembly.part(i).timestep());
            paced.map_err(|error| failed(error, &plan.entries[i].name, now).with_usage(true))?;
        }
        if plan.entries.iter().any(|entry| entry.follows_time) {
            plan.epoch(|i| assembly.part(i)).and(plan.check_file_units(|i| assembly.part(i), &timings))?;
        }
        let (stopped, lookahead) = (contexts.iter().any(Context::is_stopped), Lookahead::new(&plan));
        Ok(Self {
            plan,
            state: State {
                assembly,
                clocks,
                contexts,
                lookahead,
                tolerance,
                now,
                next: now,
                stopped,
                is_connected: false,
                costs: Vec::new(),
            },
        })
    }

    /// Moves each time series to the current time, and takes every component's records. Rows of tables that are not in
    /// `kept` are dropped.
    #[inline(never)]
    pub(super) fn collect_records(&mut self, kept: &mut [SavedRecords]) {
        for &i in &self.plan.collected {
            let (part, timescale) = (self.state.assembly.part_mut(i), self.state.clocks[i].timing.timescale);
            if self.plan.entries[i].follows_time {
                part.follow_time(self.state.now / timescale);
            }
            part.take_records(&mut |table, time, values| {
                kept.iter_mut()
                    .filter(|kept| kept.source == [i, table])
                    .for_each(|kept| kept.push(time * timescale, values));
            });
        }
    }

    /// The components' numbers.
    ///
    /// See [`System`] for an example.
    #[inline]
    pub fn components(&self) -> std::ops::Range<usize> {
        0..self.state.clocks.len()
    }

    /// How a component relates to time.
    ///
    /// See [`System`] for an example.
    #[inline]
    pub fn kind(&self, component: usize) -> Kind {
        self.plan.entries[component].kind
    }

    /// The time of the last sync.
    ///
    /// See [`System`] for an example.
    pub fn previous_time(&self) -> f64 {
        self.state.now
    }

    /// The time of this sync: the earliest at which any component's step ends.
    ///
    /// See [`System`] for an example.
    pub fn time(&self) -> f64 {
        self.state.next
    }

    /// Whether a component's step ends at this sync, and has yet to be taken.
    ///
    /// See [`System`] for an example.
    #[inline]
    pub fn is_due(&self, component: usize) -> bool {
        !self.state.tolerance.before(self.state.next, self.state.clocks[component].due)
    }

    /// Steps a component if it is due.
    ///
    /// See [`Stepper`](crate::Stepper) for an example.
    ///
    /// # Errors
    /// If the component fails, or asks for a time step that is not a finite number above 0.
    #[inline(always)]
    pub fn step(&mut self, component: usize) -> Result {
        if self.is_due(component) { self.finish(component) } else { Ok(()) }
    }

    #[inline(always)]
    fn finish(&mut self, component: usize) -> Result {
        self.announce(component, Clock::rest_of_step);
        self.drive(component, finish_step)
    }

    /// Tells the lookahead that a component is about to move, if the component is an equation.
    #[inline]
    fn announce(&mut self, component: usize, span: impl FnOnce(&Clock) -> Span) {
        if self.kind(component) == Kind::Continuous {
            self.state.note_move(component, span(&self.state.clocks[component]), None);
        }
    }

    /// Takes a continuous component to any `time` up to that of this sync.
    ///
    /// See [`System`] for an example.
    ///
    /// # Errors
    /// If the component is not continuous, the time is past this sync, or the component fails.
    pub fn advance(&mut self, component: usize, time: f64) -> Result {
        let (clock, tolerance) = (&self.state.clocks[component], self.state.tolerance);
        if self.kind(component) != Kind::Continuous || tolerance.before(self.state.next, time) {
            let error = Error::new("a stepper can only advance a continuous component, and not past the sync");
            Err(failed(error, &self.plan.entries[component].name, self.state.now))
        } else if !tolerance.before(time, clock.due) {
            self.finish(component)
        } else if tolerance.before(clock.global, time) {
            let span = clock.span_until(time);
            self.announce(component, |_| span);
            self.drive(component, |part, ctx, clock| {
                run_span(part, ctx, span, clock.timing.substeps)
                    .map(|()| clock.move_to(ctx.halted().unwrap_or(span.to)))
            })
        } else {
            Ok(())
        }
    }

    /// Takes an equation to `time`, which is not past its next tick, if it is behind.
    pub(super) fn catch_up(&mut self, component: usize, time: f64) -> Result {
        let span = self.state.clocks[component].span_toward(time, self.state.tolerance);
        span.into_iter().for_each(|span| self.announce(component, |_| span));
        self.move_early(component, time)
    }

    /// Like [`catch_up`](Self::catch_up), but does not tell the lookahead, since the move may be rolled back.
    pub(super) fn move_early(&mut self, component: usize, time: f64) -> Result {
        let (clock, tolerance) = (&self.state.clocks[component], self.state.tolerance);
        match clock.span_toward(time, tolerance) {
            None => Ok(()),
            Some(_) if !tolerance.before(time, clock.due) => self.drive(component, finish_step),
            Some(span) => self.drive(component, |part, ctx, clock| {
                run_span(part, ctx, span, clock.timing.substeps)
                    .map(|()| clock.move_early(ctx.halted().unwrap_or(span.to)))
            }),
        }
    }

    #[inline(always)]
    fn drive(&mut self, i: usize, action: impl FnOnce(&mut dyn Erased, &mut Context, &mut Clock) -> Result) -> Result {
        let state = &mut self.state;
        let outcome = timed(state.costs.get_mut(i), || {
            action(state.assembly.part_mut(i), &mut state.contexts[i], &mut state.clocks[i])
        });
        state.stopped |= state.contexts[i].is_stopped();
        outcome.map_err(|error| failed(error, &self.plan.entries[i].name, state.clocks[i].global))
    }

    /// Steps every due component, on several threads. No step can see another, so the order is free.
    ///
    /// See [`System`] for an example.
    ///
    /// # Errors
    /// As for [`step`](Self::step), from the first component to fail in the order declared.
    pub fn step_in_parallel(&mut self) -> Result {
        if self.components().filter(|&i| self.is_due(i)).nth(1).is_none() {
            return self.components().try_for_each(|i| self.step(i));
        }
        let due: Vec<bool> = self.components().map(|i| self.is_due(i)).collect();
        (0..due.len()).filter(|&i| due[i]).for_each(|i| self.announce(i, Clock::rest_of_step));
        let state = &mut self.state;
        let all = state
            .assembly
            .all_mut()
            .into_iter()
            .zip(&mut state.contexts)
            .zip(&mut state.clocks)
            .zip(&self.plan.entries)
            .zip(state.costs.iter_mut().map(Some).chain(std::iter::repeat_with(|| None)));
        let jobs = all.zip(due).filter_map(|(job, due)| due.then_some(job));
        let outcomes = parallel::map(jobs, |((((part, ctx), clock), entry), cost)| {
            timed(cost, || finish_step(part, ctx, clock)).map_err(|error| failed(error, &entry.name, clock.global))
        });
        state.stopped |= state.contexts.iter().any(Context::is_stopped);
        outcomes.into_iter().collect()
    }

    /// The time of the next sync, which is infinite if nothing steps.
    #[inline]
    pub(super) fn next_sync(&self) -> Result<f64> {
        let State { clocks, tolerance, now, .. } = &self.state;
        let earliest = clocks
            .iter()
            .fold(f64::INFINITY, |earliest, clock| if clock.due < earliest { clock.due } else { earliest });
        if tolerance.before(*now, earliest) { Ok(earliest) } else { Err(self.stuck(earliest)) }
    }

    /// The time reached by a sync that began at `start`. It is before the sync's time if an event stopped the run and
    /// no component went further.
    #[cold]
    pub(super) fn reached(&self, start: f64) -> f64 {
        let State { clocks, contexts, next, tolerance, .. } = &self.state;
        let latest = clocks.iter().fold(start, |latest, clock| latest.max(clock.global));
        let halted = contexts.iter().any(|ctx| ctx.halted().is_some());
        if halted && tolerance.before(latest, *next) { latest } else { *next }
    }

    #[cold]
    fn stuck(&self, due: f64) -> Error {
        let i = self.state.clocks.iter().position(|clock| clock.due == due).unwrap_or(0);
        let error = Error::new(format!(
            "it fails to advance, since its step ends at t = {}; its time step may be too small, or its clock set back, or the stepper may have skipped it",
            Value::Float(due)
        ));
        failed(error, &self.plan.entries[i].name, self.state.now)
    }

    /// Reads a variable from the component itself, and not from a scout.
    pub(super) fn get(&self, variable: &Located) -> Result<Value> {
        variable.get(self.state.assembly.part(variable.component), self.state.clocks[variable.component].local)
    }

    pub(super) fn digest(&self) -> u64 {
        let mut digest = Digest::new();
        self.components().for_each(|i| self.state.digest(i, &mut digest));
        digest.finish()
    }
}

impl State {
    pub(super) fn digest(&self, component: usize, digest: &mut Digest) {
        let part = self.assembly.part(component);
        digest.add(&self.clocks[component].local);
        self.contexts[component].digest(digest);
        for (index, variable) in part.variables().iter().enumerate() {
            if !matches!(variable.role, Role::Output | Role::Agents) {
                part.digest_variable(index, digest);
            }
        }
        part.digest(digest);
    }

    pub(super) fn set(&mut self, variable: &Located, value: Value) -> Result {
        let i = variable.component;
        self.lookahead.note_write(i);
        variable.set(self.assembly.part_mut(i), &mut self.clocks[i], value)?;
        self.assembly.part_mut(i).settle();
        Ok(())
    }

    /// Returns the real state, and leaves a copy in its place. The lookahead stays with the copy.
    pub(super) fn fork(&mut self) -> Self {
        let (assembly, clocks, contexts) = (self.assembly.clone(), self.clocks.clone(), self.contexts.clone());
        let copy = Self {
            assembly,
            clocks,
            contexts,
            lookahead: std::mem::take(&mut self.lookahead),
            costs: Vec::new(),
            ..*self
        };
        std::mem::replace(self, copy)
    }

    /// Puts back the state that [`fork`](Self::fork) returned.
    pub(super) fn rejoin(&mut self, real: Self) {
        *self = Self { lookahead: std::mem::take(&mut self.lookahead), ..real };
    }
}

impl fmt::Debug for System {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("System")
            .field("time", &self.state.next)
            .field("clocks", &self.state.clocks)
            .finish_non_exhaustive()
    }
}
