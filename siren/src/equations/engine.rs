//! Solving a time step as segments from one event to the next, for every kind of equation.
#![allow(missing_docs, reason = "public only for the macros")]

use std::fmt;

use super::events::Events;
use super::failure::STIFF_FIX;
use super::pulses::{Probes, Window, margin};
use super::root_finder::RootFinder;
use super::scale::{Peaks, Scales};
use super::settings::Family;
use super::state::{Flat, Spread, Twin};
use super::{Method, Solver};
use crate::agents::context::Context;
use crate::base::error::{Error, Result};
use crate::base::scope;
use crate::base::store::{Layout, Reader, Stored, Writer, migration};
use crate::component::{Measure, Step};
use crate::compute::control::Handle;
use crate::compute::{Cpu, PackBackend};
use crate::data::value::Digest;

/// The most events in one time step.
pub(super) const MOST_EVENTS: u32 = 1_000_000;
/// A crossing event that recurs within this fraction of the current time, or of the time step, is chattering.
const SHORTEST_GAP: f64 = 1e-11;
/// After this many steps that were limited by stability, an implicit method would have been faster.
const STIFF_ENOUGH: u64 = 5_000;

/// What `#[component]` implements for every kind of equation. `Flat` covers the continuous states.
pub trait Equations: Flat + Events + Handle + Clone + Send + Sync {
    /// A struct with a rate for each state.
    type State: Spread;
    type SegmentSolver: Default;
    const FAMILY: Family;
    /// False if the rates are known not to depend on the time, so that they need not be probed for pulses.
    const MAY_READ_TIME: bool;
    /// For each state of a DAE, in order, whether it has a constraint in place of a rate.
    const ALGEBRAIC: &[bool] = &[];

    /// A `State` of the right size, with arbitrary values.
    fn blank_state(&self) -> Self::State;
    fn solver_state(&self) -> &SolverState<Self::SegmentSolver>;
    fn solver_state_mut(&mut self) -> &mut SolverState<Self::SegmentSolver>;

    /// Gathers the fields of several instances into a pack, with one instance in each slot.
    fn gather<'a, B: Cpu>(b: B, instance: impl Fn(usize) -> &'a Self) -> Twin<Self, B>
    where
        Self: 'a;
    /// Swaps the state fields of a pack of instances with `state`. Only ODEs and SDEs implement this.
    fn swap_state<B: PackBackend>(_instances: &mut Twin<Self, B>, _state: &mut Twin<Self::State, B>) {}
}

/// A stretch of time that ends with a time step, at an event, or where the solver must start afresh.
#[derive(Debug)]
pub struct Segment {
    pub(super) from: f64,
    pub(super) to: f64,
    pub(super) solver: Solver,
    pub(super) root_finder: RootFinder,
    pub(super) scales: Scales,
    pub(super) window: Window,
    /// The length of the whole time step.
    pub(super) timestep: f64,
    /// Whether the component is a lookahead clone, which is read at times inside the segment.
    pub(super) is_lookahead: bool,
}

/// How one kind of component `C` is solved across a segment.
pub trait SegmentSolver<C: Equations> {
    /// Whether a crossing is found in continuous time, and not just after a step or a jump.
    const LOCATES: bool = true;

    /// Checks or completes the fields, after `init` and after an event.
    fn settle(&mut self, _component: &mut C, _time: f64) -> Result {
        Ok(())
    }

    /// Whether the solutions are stochastic by any method.
    const IS_RANDOM: bool = false;
    /// Whether the solver keeps one peak magnitude for each field, and not one for each coordinate.
    const PEAKS_BY_FIELD: bool = false;

    /// Where to stop the solver so that it misses no pulse in a rate, latest first.
    fn cuts(&mut self, component: &mut C, probes: Probes) -> Vec<f64>;

    /// The end of the solver step that contains `time`. The solver must have reached `time` already.
    fn horizon(&self, segment: &Segment, time: f64) -> f64;

    /// Starts a time step.
    fn open(&mut self, _ctx: &Context) {}

    /// Starts a segment from the component's current fields.
    fn begin(&mut self, component: &mut C, segment: &mut Segment) -> Result;

    /// Advances the component's fields to `time`, or to an earlier hit of the root finder. Stopping there changes no
    /// later result.
    fn reach(&mut self, component: &mut C, segment: &mut Segment, time: f64) -> Result;

    /// Gives the root finder the event functions' values at the start of the segment.
    fn arm(&mut self, component: &C, segment: &mut Segment) {
        segment
            .root_finder
            .arm(C::CROSSINGS, &[], |event_functions| component.event_functions(segment.from, event_functions));
    }
}

/// The solver's state, which `#[component]` keeps in a hidden field of every equation component.
pub struct SolverState<K> {
    pub solver: Solver,
    /// The component's own time, for a `timestep` that depends on the time.
    pub time: f64,
    /// Whether an event has stopped the run, after which the component advances no further.
    halted: bool,
    /// The root finder's margin for each event, kept from one time step to the next.
    margins: Vec<f64>,
    pub(super) peaks: Peaks,
    /// For a lookahead clone that has advanced, the end of the solver step that contains its time.
    pub horizon: f64,
    /// The time step in progress. Only a lookahead clone needs it between calls; others keep it to reuse its buffers.
    step_progress: Option<Box<StepProgress<K>>>,
}

impl<K> Clone for SolverState<K> {
    fn clone(&self) -> Self {
        Self { margins: self.margins.clone(), peaks: Peaks::from_slice(&self.peaks), step_progress: None, ..*self }
    }
}

impl<K> fmt::Debug for SolverState<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.solver.fmt(f)
    }
}

impl<K> SolverState<K> {
    pub fn new(family: Family) -> Self {
        let (margins, peaks) = Default::default();
        Self { solver: family.solver(), time: 0.0, halted: false, margins, peaks, horizon: 0.0, step_progress: None }
    }

    /// Adds what affects later results to `digest`. The settings are left out because they are variables already, and
    /// the counters because they change no result.
    pub fn digest(&self, digest: &mut Digest) {
        digest.add(&self.solver.step_size);
        digest.add(&self.halted);
        digest.add(&self.margins);
        self.peaks.iter().for_each(|peak| digest.add(peak));
    }

    pub fn configure(&mut self, family: Family, change: impl FnOnce(&mut Solver)) -> Result {
        let mut solver = self.solver;
        change(&mut solver);
        family.check(&solver).map(|()| self.solver = solver)
    }

    /// Warns once if the equations have proved too stiff for an explicit method.
    #[inline]
    pub(super) fn review(&self, ctx: &Context) {
        if self.solver.stiff >= STIFF_ENOUGH
            && let Some(name) = ctx.claim_warning()
        {
            crate::log!(
                crate::base::board::LogType::Warning,
                "`{name}` is stiff, so `rk45` must take very short steps; {STIFF_FIX}"
            );
        }
    }
}

/// A time step in progress.
struct StepProgress<K> {
    segment_solver: K,
    segment: Segment,
    /// The number of the step, and whether its segment has begun.
    step: Option<u64>,
    under_way: bool,
    /// For each event: when it last crossed in this step, or when it is next due.
    times: Vec<f64>,
    events: u32,
    /// How many segments the solver has ended early.
    interruptions: u32,
    /// The times at which segments must end so that no pulse is missed, latest first. The rates have been probed for
    /// pulses up to `probed`.
    cuts: Vec<f64>,
    probed: f64,
}

/// A time a few rounding errors after `time`, so that any time between the two can be treated as equal to `time`.
#[inline]
pub(super) fn just_after(time: f64) -> f64 {
    time + 8.0 * f64::EPSILON * time.abs()
}

fn in_event<C: Events>(event: usize, time: f64) -> impl Fn(Error) -> Error {
    move |error| error.within(format_args!("the event `{}` at its own time {time}", C::EVENTS[event]))
}

fn handle<C: Equations>(component: &mut C, event: usize, time: f64, ctx: &mut Context) -> Result {
    let (start, stopped) = (ctx.time(), ctx.take_stop());
    ctx.set_time(time);
    let outcome = match ctx.is_lookahead() {
        true => scope::muted(|| component.handle(event, ctx)),
        false => component.handle(event, ctx),
    };
    ctx.set_time(start);
    if ctx.is_stopped() {
        component.solver_state_mut().halted = true;
        ctx.halt(time);
    } else if stopped {
        ctx.stop();
    }
    outcome.map_err(in_event::<C>(event, time))
}

impl<K> StepProgress<K> {
    #[inline]
    fn go<C: Equations>(&mut self, component: &mut C, ctx: &mut Context, time: f64) -> Result
    where
        K: SegmentSolver<C>,
    {
        if !(ctx.is_lookahead() && self.step == Some(ctx.step())) {
            (self.step, self.under_way, self.events) = (Some(ctx.step()), false, 0);
            (self.segment.from, self.segment.is_lookahead, self.segment.timestep) =
                (ctx.time(), ctx.is_lookahead(), ctx.timestep());
            (self.interruptions, self.probed) = (0, f64::NEG_INFINITY);
            self.segment.root_finder.resolution =
                if C::CROSSINGS.is_empty() { f64::INFINITY } else { ctx.resolution() };
            self.segment.root_finder.is_linear = C::LINEAR_CROSSINGS;
            self.times.clear();
            self.times.resize(C::EVENTS.len(), f64::NEG_INFINITY);
            self.segment_solver.open(ctx);
        }
        loop {
            if !std::mem::replace(&mut self.under_way, true) {
                self.begin(component, ctx)?;
            }
            let goal = if self.segment.to <= just_after(time) { self.segment.to } else { time };
            self.segment_solver.reach(component, &mut self.segment, goal)?;
            let now = match self.segment.root_finder.hit {
                Some(hit) if hit <= goal => hit,
                _ if goal == self.segment.to => goal,
                _ => return Ok(()),
            };
            self.fire(component, now, ctx)?;
            (self.segment.from, self.under_way) = (now, false);
            if now >= time || component.solver_state().halted {
                return Ok(());
            }
        }
    }

    #[inline]
    fn begin<C: Equations>(&mut self, component: &mut C, ctx: &Context) -> Result
    where
        K: SegmentSolver<C>,
    {
        let (from, end) = (self.segment.from, ctx.end_time());
        self.segment.to = end;
        for event in C::CROSSINGS.len()..C::EVENTS.len() {
            let due = component.next_time(event, just_after(from)).map_err(in_event::<C>(event, from))?;
            self.times[event] = due;
            if just_after(due) < end {
                self.segment.to = self.segment.to.min(due);
            }
        }
        self.segment.window = Window::ALL_TIME;
        if const { C::MAY_READ_TIME } && self.segment.solver.is_adaptive() {
            self.stop_at_next_cut(ctx.resolution(), &mut |segment_solver, probes| {
                segment_solver.cuts(component, probes)
            });
        }
        self.segment_solver.begin(component, &mut self.segment)?;
        self.segment_solver.arm(component, &mut self.segment);
        match self.segment.root_finder.unreadable().filter(|&event| event < C::CROSSINGS.len()) {
            Some(event) => Err(in_event::<C>(event, from)(Error::new("its expression is NaN"))),
            None => Ok(()),
        }
    }

    /// Shortens the segment so that no pulse is inside it. `find` probes the rates, unless they have been probed since
    /// they last changed.
    fn stop_at_next_cut(&mut self, resolution: f64, find: &mut dyn FnMut(&mut K, Probes) -> Vec<f64>) {
        let Segment { from, to, solver, .. } = self.segment;
        if from >= self.probed {
            let probes = Probes::new(from, to, resolution, solver.max_step);
            (self.cuts, self.probed) =
                (probes.map(|probes| find(&mut self.segment_solver, probes)).unwrap_or_default(), to);
        }
        while self.cuts.pop_if(|cut| *cut <= from + margin(from, *cut)).is_some() {}
        self.segment.to = self.cuts.last().copied().filter(|cut| *cut < to - margin(*cut, to)).unwrap_or(to);
        self.segment.window = Window::inside(from, self.segment.to);
    }

    /// Handles the events that end a segment.
    #[inline]
    fn fire<C: Equations>(&mut self, component: &mut C, now: f64, ctx: &mut Context) -> Result
    where
        K: SegmentSolver<C>,
    {
        let before = self.events;
        for event in 0..C::EVENTS.len() {
            let crossing = event < C::CROSSINGS.len();
            if if crossing { self.segment.root_finder.has_crossed(event) } else { self.times[event] <= just_after(now) }
            {
                let gap = now - std::mem::replace(&mut self.times[event], now);
                self.events += 1;
                if self.events > MOST_EVENTS
                    || (crossing && K::LOCATES && gap < SHORTEST_GAP * now.abs().max(self.segment.timestep))
                {
                    return Err(in_event::<C>(event, now)(chatter(self.events)));
                }
                handle(component, event, now, ctx)?;
            }
        }
        if self.events > before {
            self.probed = f64::NEG_INFINITY;
            return self.segment_solver.settle(component, now);
        }
        self.interruptions += u32::from(self.segment.root_finder.hit.is_some());
        if self.interruptions > MOST_EVENTS { Err(held_at_zero(now)) } else { Ok(()) }
    }
}

#[cold]
fn chatter(events: u32) -> Error {
    let symptom = match events > MOST_EVENTS {
        true => format!("there have been over {MOST_EVENTS} events in one time step"),
        false => "it has recurred with almost no time in between".to_owned(),
    };
    Error::new(format!(
        "it chatters without end: {symptom}; have its handler move the state clear of the event, or stop the run"
    ))
}

#[cold]
fn held_at_zero(time: f64) -> Error {
    Error::new(format!(
        "a state has been driven back to zero over {MOST_EVENTS} times in one time step, by its own time {time}, so the \
         equations are stiff or have a rate that jumps there; {STIFF_FIX}"
    ))
}

/// Resets the solver, calls the user's `init`, which is `own`, and handles the events that are due at the start.
pub fn init<C: Equations<SegmentSolver: SegmentSolver<C>>>(
    component: &mut C,
    ctx: &mut Context,
    own: impl FnOnce(&mut C, &mut Context) -> Result,
) -> Result {
    let (solver, time) = (component.solver_state().solver, ctx.time());
    C::FAMILY.check(&solver)?;
    *component.solver_state_mut() = SolverState { solver, time, ..SolverState::new(C::FAMILY) };
    own(component, ctx)?;
    for event in C::CROSSINGS.len()..C::EVENTS.len() {
        let just_before = (-just_after(-time)).next_down();
        if component.next_time(event, just_before).map_err(in_event::<C>(event, time))? <= just_after(time) {
            handle(component, event, time, ctx)?;
        }
    }
    C::SegmentSolver::default().settle(component, time)
}

#[inline]
pub fn step<C: Equations<SegmentSolver: SegmentSolver<C>>>(component: &mut C, ctx: &mut Context) -> Result {
    seek(component, ctx, ctx.end_time())
}

pub fn seek<C: Equations<SegmentSolver: SegmentSolver<C>>>(component: &mut C, ctx: &mut Context, time: f64) -> Result {
    let engine = component.solver_state_mut();
    if engine.halted {
        return Ok(());
    }
    let solver = engine.solver;
    let mut step_progress = engine.step_progress.take().unwrap_or_else(|| {
        let segment = Segment::new(solver);
        let (segment_solver, times, cuts) = Default::default();
        Box::new(StepProgress {
            segment_solver,
            segment,
            step: None,
            under_way: false,
            times,
            events: 0,
            interruptions: 0,
            cuts,
            probed: 0.0,
        })
    });
    step_progress.segment.solver = solver;
    step_progress.segment.trade(engine);
    let outcome = step_progress.go(component, ctx, time);
    let engine = component.solver_state_mut();
    step_progress.segment.trade(engine);
    if ctx.is_lookahead() {
        let StepProgress { segment_solver, segment, under_way, .. } = &*step_progress;
        let end = segment.root_finder.hit.unwrap_or(segment.to);
        engine.horizon =
            if *under_way { SegmentSolver::<C>::horizon(segment_solver, segment, time).min(end) } else { time };
    }
    (engine.solver, engine.time, engine.step_progress) = (step_progress.segment.solver, time, Some(step_progress));
    engine.review(ctx);
    outcome
}

impl Segment {
    pub(super) fn new(solver: Solver) -> Self {
        let (root_finder, scales, window) = (RootFinder::default(), Scales::default(), Window::ALL_TIME);
        Self { from: 0.0, to: 0.0, solver, root_finder, scales, window, timestep: 0.0, is_lookahead: false }
    }

    /// Swaps the root finder's margins and the peaks with those that `engine` keeps from one time step to the next.
    #[inline]
    fn trade<K>(&mut self, engine: &mut SolverState<K>) {
        std::mem::swap(&mut self.root_finder.margins, &mut engine.margins);
        std::mem::swap(&mut self.scales.peaks, &mut engine.peaks);
    }
}

/// Solves a DAE's constraints again after a write. If they have no solution yet, the DAE's next step reports that.
pub fn settle<C: Equations<SegmentSolver: SegmentSolver<C>>>(component: &mut C) {
    if const { !C::ALGEBRAIC.is_empty() } {
        let (before, time) = (super::state::state(component), component.solver_state().time);
        if C::SegmentSolver::default().settle(component, time).is_err() {
            super::state::scatter(&before, component);
        }
    }
}

/// Adds to `out` the states and tolerances that are used to estimate the error of coupling with other equations.
pub fn measure<C: Equations<SegmentSolver: SegmentSolver<C>>>(component: &C, out: &mut Measure) {
    let SolverState { solver, peaks, .. } = component.solver_state();
    // A PDE's `rtol` is a hundred times an ODE's for about the same accuracy at the end of a run.
    out.tolerate(if matches!(solver.method, Method::Rkc | Method::Auto) { solver.rtol } else { 20.0 * solver.rtol });
    out.solver_steps = out.solver_steps.max(solver.steps);
    out.is_random |= C::SegmentSolver::IS_RANDOM || solver.method.is_random();
    out.has_jumps |= matches!(solver.method, Method::Direct | Method::SumTree | Method::TauLeap);
    out.is_abrupt |= C::MAY_READ_TIME || !C::EVENTS.is_empty();
    (out.floor_share, out.least) =
        (if C::SegmentSolver::PEAKS_BY_FIELD { 1e-2 } else { 1e-6 }, solver.atol / solver.rtol);
    let (mut field, mut first) = (0, 0);
    component.each(|_, values| {
        let peak = |j: usize| {
            peaks.get(if C::SegmentSolver::PEAKS_BY_FIELD { field } else { first + j }).copied().unwrap_or(0.0)
        };
        if C::ALGEBRAIC.get(field) != Some(&true) {
            out.values.extend_from_slice(values);
            out.peaks.extend((0..values.len()).map(peak));
        }
        (field, first) = (field + 1, first + values.len());
    });
}

/// Steps the instances at the indices `places`, one at a time. They all reuse one set of solver buffers.
pub fn step_each<C: Equations>(many: &mut [C], places: impl Iterator<Item = usize>, mut step: impl Step<C>) -> Result {
    let mut step_progress = None;
    for place in places {
        many[place].solver_state_mut().step_progress = step_progress;
        step((place, &mut many[place]))?;
        step_progress = many[place].solver_state_mut().step_progress.take();
    }
    Ok(())
}

impl<K> Stored for SolverState<K> {
    fn layout(layout: &mut Layout) {
        layout.name("Engine");
    }

    fn store(&self, out: &mut Writer) {
        out.put(&(self.solver, self.time, self.halted));
        out.put(&self.margins);
        out.put(&self.peaks.to_vec());
    }

    fn load(from: &mut Reader<'_>) -> Result<Self> {
        let ((solver, time, halted), mut margins): (_, Vec<f64>) = from.take()?;
        let peaks = migration::since(2, from, Vec::new)?.into();
        if from.version() < 2 {
            // Version 1 did not record whether an event function at zero had moved there, and leaving zero never
            // counted as a crossing.
            margins.iter_mut().for_each(|margin| *margin = margin.max(super::root_finder::ARRIVED));
        }
        Ok(Self { solver, time, halted, margins, peaks, horizon: 0.0, step_progress: None })
    }
}
