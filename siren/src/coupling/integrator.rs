//! One run in progress: when it syncs, saves and ends.

use std::any::Any;
use std::fmt;
use std::time::Instant;

use super::access::Located;
use super::agenda::{Agenda, Intervention};
use super::assembly::Phase;
use super::saving::Calendar;
use super::{ConnectedVariable, Failure, Length, Problem, Run, SaveAt, Solution, Stepper, System};
use crate::component::{Component, Kind};
use crate::compute::SimdLevel;
use crate::context::{Context, Engine};
use crate::error::{Error, Result};
use crate::report::Scene;
use crate::value::{Data, Value, Variable};

/// A run in progress, from [`Run::init`]. Between steps, any variable or clock can be read or set.
///
/// ```
/// # use siren::prelude::*;
/// # #[component(ode)]
/// # struct Decay { #[state(init = 1.0)] x: f64 }
/// # impl Ode for Decay { fn rates(&self, _: f64, rate: &mut DecayState) { rate.x = -self.x; } }
/// let mut run = Run::until(10.0).init(Decay::default())?;
/// while run.step()? {
///     if run.get::<f64>("x")? < 0.1 {
///         run.set("x", 1.0)?;
///     }
/// }
/// assert_eq!(run.solution().times().len(), 11);
/// # Ok::<(), Error>(())
/// ```
pub struct Integrator {
    system: System,
    stepper: Box<dyn Stepper>,
    length: Length,
    simd: SimdLevel,
    steps: u64,
    progress: Progress,
    calendar: Calendar,
    agenda: Agenda,
    deadline: Option<Instant>,
    saved: Vec<Located>,
    solution: Solution,
    /// The time of the latest row, which may have been taken out of the solution.
    last_row: f64,
}

#[derive(Clone, Debug, PartialEq)]
enum Progress {
    Ready,
    Running,
    Finished,
    Failed(Error),
}

impl Integrator {
    pub(super) fn new(problem: Problem, run: &Run) -> Result<Self> {
        let (start, length) = (run.start, run.length.unwrap_or(problem.length));
        let end = if let Length::Until(end) = length { Some(end) } else { None };
        if !(start.is_finite() && end.is_none_or(|end| end.is_finite() && start <= end)) {
            let end = end.unwrap_or(start);
            return Err(Error::usage(format!("a run must go forward between finite times, not from {start} to {end}")));
        }
        let needs_syncs = end.is_none() || !problem.plan.connections.is_empty();
        if needs_syncs && problem.plan.entries.iter().all(|entry| entry.kind == Kind::Function) {
            return Err(Error::usage(
                "nothing in this problem takes steps, so it has no syncs; add a model or an equation",
            ));
        }
        let (saved, simd) = (run.save.locate(&problem.plan)?, SimdLevel::choose(run.simd)?);
        let agenda = Agenda::new(run.planned.clone(), &problem.plan)?;
        let engine = Engine { simd, finely_cut: run.finely_cut };
        let mut system = System::new(problem, start, run.seed, run.replicate, engine)?;
        system.state.lookahead.watch(&system.plan, saved.iter().map(|variable| variable.component));
        let horizon = match length {
            Length::Until(end) => end,
            Length::Steps(count) => start + count as f64 * (system.next_sync()? - start),
        };
        let calendar = Calendar::new(run.save_at.clone(), start, end, horizon)?;
        let solution = Solution::new(saved.iter().map(|found| found.name.clone()).collect(), run.seed, run.replicate);
        let (stepper, progress) = ((run.stepper)(), Progress::Ready);
        Ok(Self {
            system,
            stepper,
            length,
            simd,
            steps: 0,
            progress,
            calendar,
            agenda,
            deadline: run.budget.and_then(|budget| Instant::now().checked_add(budget)),
            saved,
            solution,
            last_row: f64::NAN,
        })
    }

    /// Carries out the next sync. Returns `false`, and finishes the run, if there is none left.
    ///
    /// # Errors
    /// If a component or connector fails. The run then stays failed, and keeps what it has saved.
    #[inline]
    pub fn step(&mut self) -> Result<bool> {
        match &self.progress {
            Progress::Finished => Ok(false),
            Progress::Failed(error) => Err(error.clone()),
            Progress::Ready | Progress::Running => {
                self.sync().inspect_err(|error| self.progress = Progress::Failed(error.clone()))
            }
        }
    }

    /// Runs to the end.
    ///
    /// # Errors
    /// As for [`step`](Self::step), with what was saved until then.
    pub fn solve(mut self) -> Result<Solution, Failure> {
        loop {
            match self.step() {
                Ok(true) => {}
                Ok(false) => return Ok(self.into_solution()),
                Err(error) => return Err(Failure { error, saved: vec![self.into_solution()] }),
            }
        }
    }

    #[inline]
    fn sync(&mut self) -> Result<bool> {
        if let Progress::Ready = self.progress {
            self.progress = Progress::Running;
            self.save_now()?;
        }
        let tolerance = self.system.state.tolerance;
        let end = match self.length {
            _ if self.system.state.stopped => return self.finish(self.time()),
            Length::Steps(count) if self.steps == count => return self.finish(self.time()),
            Length::Until(end) if !tolerance.before(self.time(), end) => return self.finish(end),
            Length::Steps(_) => f64::INFINITY,
            Length::Until(end) => end,
        };
        while let Some(intervention) = self.agenda.take_if(|time| !tolerance.before(self.system.state.now, time)) {
            match intervention {
                Intervention::Act(name) => self.act(&name)?,
                Intervention::Set(name, value) => self.set(&name, value)?,
            }
            if self.system.state.stopped {
                return self.finish(self.time());
            }
        }
        let next = self.system.next_sync()?;
        if tolerance.before(end, next) {
            return self.finish(end);
        }
        let next = if tolerance.before(next, end) { next } else { end };
        self.system.state.next = next;

        // Rows before this sync show equations as they move through it, and all else as it was.
        let held = tolerance.before(self.calendar.next, next).then(|| self.hold());
        self.system.state.lookahead.recording = held.is_some();
        let outcome = self.stepper.sync(&mut self.system);
        let next = if self.system.state.stopped { self.system.reached() } else { next };
        match held {
            // After a failure, the rows up to it are kept if any equation got under way.
            Some(held) if outcome.is_ok() || self.system.state.lookahead.has_moves() => {
                let saved = self.save_before(next, &held);
                outcome.and(saved)?;
            }
            _ => outcome?,
        }
        self.system.state.now = next;
        self.system.state.stopped |= self.deadline.is_some_and(|deadline| Instant::now() >= deadline);
        self.steps += 1;
        self.save_now()?;
        Ok(true)
    }

    /// Ends the run at `end`, which is before the next sync.
    fn finish(&mut self, end: f64) -> Result<bool> {
        let tolerance = self.system.state.tolerance;
        let moved = tolerance.before(self.time(), end);
        if tolerance.before(self.calendar.next, end) {
            self.save_before(end, &self.hold())?;
        }
        self.system.state.now = end;
        self.system.state.lookahead.watch(&self.system.plan, self.system.components());
        self.system.look()?;
        self.progress = Progress::Finished;
        if moved {
            self.save_now()?;
        }
        let saved = !self.last_row.is_nan() && !tolerance.before(self.last_row, end);
        if matches!(self.calendar.when, SaveAt::Every(_)) && !saved {
            self.save_row(end)?;
        }
        Ok(false)
    }

    /// Ends the run where it is, as [`Context::stop`] does.
    pub fn stop(&mut self) {
        self.system.state.stopped = true;
    }

    /// The saved variables as the components hold them.
    fn hold(&self) -> Vec<Value> {
        let state = &self.system.state;
        self.saved
            .iter()
            .map(|x| x.observe(state.assembly.part(x.component), state.clocks[x.component].local))
            .collect()
    }

    fn save_before(&mut self, time: f64, held: &[Value]) -> Result {
        self.system.state.send_scouts(time);
        while self.system.state.tolerance.before(self.calendar.next, time) {
            let time = self.calendar.take();
            self.system.seek(time)?;
            let values = self.saved.iter().zip(held).map(|(variable, held)| {
                self.system
                    .scouted(variable.component)
                    .map_or_else(|| held.clone(), |(part, time)| variable.observe(part, time))
            });
            self.solution.push(time, values);
            self.last_row = time;
        }
        self.system.state.lookahead.forget_moves();
        Ok(())
    }

    #[inline(always)]
    fn save_now(&mut self) -> Result {
        let now = self.time();
        match &self.calendar.when {
            SaveAt::Syncs => self.save_row(now),
            SaveAt::When(wanted) if wanted.0(self) => self.save_row(now),
            _ if self.system.state.tolerance.before(now, self.calendar.next) => Ok(()),
            _ => {
                let planned = self.calendar.take();
                self.save_row(if self.length == Length::Until(now) { now } else { planned })
            }
        }
    }

    fn save_row(&mut self, time: f64) -> Result {
        if !self.saved.is_empty() {
            self.system.look()?;
        }
        self.solution.push(time, self.saved.iter().map(|variable| self.system.observe(variable)));
        self.last_row = time;
        Ok(())
    }

    /// The problem's time: that of the last sync or, once the run has finished, its end.
    #[inline]
    pub fn time(&self) -> f64 {
        self.system.state.now
    }

    /// How many syncs there have been.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The level that kernels run on.
    pub fn simd(&self) -> SimdLevel {
        self.simd
    }

    /// Every variable and lane, special ones too.
    pub fn variables(&self) -> Vec<(ConnectedVariable, &'static Variable)> {
        self.system.plan.variables().into_iter().map(|found| (found.name, found.declaration)).collect()
    }

    /// A variable at its component's own clock, which is `component.#time`. Once the run has
    /// finished, an equation is read at the end time.
    ///
    /// # Errors
    /// If there is no such variable, index or agent.
    pub fn value(&self, name: &str) -> Result<Value> {
        self.read(&self.system.plan.locate(name, &[])?)
    }

    pub(crate) fn read(&self, variable: &Located) -> Result<Value> {
        if self.progress != Progress::Finished {
            return self.system.get(variable);
        }
        let (part, time) = self.system.seen(variable.component);
        variable.get(part, time)
    }

    /// Like [`value`](Self::value), as a `T`.
    ///
    /// # Errors
    /// As for `value`, and if it is not a `T`.
    pub fn get<T: Data>(&self, name: &str) -> Result<T> {
        self.value(name)?.to().map_err(|error| error.within(format!("reading `{name}`")))
    }

    /// Writes an input, a state, a `live` parameter, a lane or a clock (`component.#time`).
    ///
    /// # Errors
    /// If there is no such variable, it is read-only, the value does not fit, or the run has ended.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) -> Result {
        let variable = self.system.plan.locate_target(name)?;
        self.check_running()?;
        self.system.state.set(&variable, value.into())?;
        self.repace(variable.component).map_err(|error| error.within(format!("writing `{name}`")))
    }

    /// Takes an action: `component.action`, or just `action` where that is unique.
    ///
    /// It has random numbers of its own, so it shifts no step's.
    ///
    /// # Errors
    /// If there is no such action, it fails, or the run has ended.
    pub fn act(&mut self, name: &str) -> Result {
        let [i, action] = self.system.plan.action(name)?;
        self.check_running()?;
        let state = &mut self.system.state;
        state.lookahead.note_write(i);
        let outcome = state.contexts[i].act(state.clocks[i].local, |ctx| state.assembly.part_mut(i).act(action, ctx));
        state.stopped |= state.contexts[i].is_stopped();
        outcome.and_then(|()| self.repace(i)).map_err(|error| error.within(format!("taking the action `{name}`")))
    }

    /// Every action, as `component.action`.
    pub fn actions(&self) -> Vec<String> {
        self.system.plan.actions().map(|(name, _)| name.to_string()).collect()
    }

    /// A component that has changed, and has not begun its next step, may now want another length for it.
    fn repace(&mut self, i: usize) -> Result {
        let state = &mut self.system.state;
        if self.system.plan.entries[i].kind != Kind::Function
            && !state.tolerance.before(state.clocks[i].global, state.now)
        {
            state.clocks[i].pace(|| state.assembly.part(i).timestep())?;
        }
        Ok(())
    }

    fn check_running(&self) -> Result {
        match self.progress {
            Progress::Ready | Progress::Running => Ok(()),
            Progress::Finished | Progress::Failed(_) => {
                Err(Error::usage("the run has ended, so nothing can be written"))
            }
        }
    }

    /// A component by its name and type, as it holds itself.
    ///
    /// # Errors
    /// If there is no such component, or it is of another type.
    pub fn component<C: Component>(&self, name: &str) -> Result<&C> {
        let plan = &self.system.plan;
        let i = plan.position(name).ok_or_else(|| Error::unknown("there is no component", name, plan.names()))?;
        let part: &dyn Any = self.system.state.assembly.part(i);
        part.downcast_ref().ok_or_else(|| Error::usage(format!("`{name}` is not a `{}`", std::any::type_name::<C>())))
    }

    fn check_connector(&self, connector: usize) -> Result {
        let count = self.system.plan.connections.len();
        if connector < count {
            Ok(())
        } else {
            Err(Error::usage(format!("there is no connector {connector}; there are {count}")))
        }
    }

    /// What a connector would write now, without writing it. Connectors count from 0 in the order written.
    ///
    /// # Errors
    /// If there is no such connector, or it cannot read its inputs.
    pub fn evaluate(&mut self, connector: usize) -> Result<Vec<Value>> {
        self.check_connector(connector)?;
        let (state, mut values) = (&mut self.system.state, Vec::new());
        let outcome = state.assembly.run(connector, Phase::Whole, &mut state.clocks, Some(&mut values));
        outcome
            .map(|()| values)
            .map_err(|error| state.connector_failed(error, &self.system.plan.connections[connector]))
    }

    /// Runs a connector now, whatever the clocks say.
    ///
    /// # Errors
    /// If there is no such connector, it fails, or the run has ended.
    pub fn fire(&mut self, connector: usize) -> Result {
        self.check_connector(connector).and_then(|()| self.check_running())?;
        self.system.state.fire(&self.system.plan, connector, Phase::Whole)
    }

    /// A hash of the whole state, in id order. Two runs that agree to the bit have the same one.
    ///
    /// It covers clocks, streams, solvers, and every field and lane whose type implements [`Data`].
    pub fn digest(&self) -> u64 {
        self.system.digest()
    }

    /// What the components draw.
    pub fn scene(&self) -> Scene {
        let mut scene = Scene::default();
        self.system.components().for_each(|i| self.system.state.assembly.part(i).view(&mut scene));
        scene
    }

    /// What has been saved so far.
    pub fn solution(&self) -> &Solution {
        &self.solution
    }

    /// Whether any component has used `ctx.rng()`.
    pub(crate) fn has_drawn(&self) -> bool {
        self.system.state.contexts.iter().any(Context::has_drawn)
    }

    pub(crate) fn solution_mut(&mut self) -> &mut Solution {
        &mut self.solution
    }

    /// What has been saved, with the digest of the state as it is now.
    pub fn into_solution(mut self) -> Solution {
        self.solution.digest = Some(self.digest());
        self.solution
    }
}

impl fmt::Debug for Integrator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Integrator");
        fields
            .field("time", &self.time())
            .field("steps", &self.steps)
            .field("progress", &self.progress)
            .finish_non_exhaustive()
    }
}
