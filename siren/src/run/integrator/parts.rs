//! A sync in parts, so that nothing that happens to an equation between two syncs is lost.
//!
//! A part ends at each planned change to an equation, and at each row of a time series that feeds one. Inside a part,
//! the equations that were given no time step exchange values as often as their tolerance needs. Connectors still run
//! once at the start of the sync, and only those that set the inputs concerned run again. A model takes its whole step
//! at the end.

use super::Integrator;
use super::rows::Drain;
use crate::base::error::Result;
use crate::base::scope;
use crate::component::Kind;
use crate::data::value::Value;
use crate::run::agenda::Intervention;
use crate::run::downstream::Downstream;
use crate::run::exchange::Exchanges;
use crate::run::plan::Plan;
use crate::run::{StepperChoice, System};

/// What can split the syncs of a run into parts, apart from its planned changes.
#[derive(Default)]
pub(super) struct Splitters {
    exchanges: Option<Exchanges>,
    /// Each time series that feeds an equation, with all the equations that it feeds.
    series: Vec<(usize, Downstream)>,
}

impl Splitters {
    pub(super) fn find(System { plan, state }: &System, stepper: &StepperChoice) -> Self {
        let followers = (0..plan.entries.len()).filter(|&i| plan.entries[i].follows_time);
        let series = followers.map(|source| (source, plan.downstream(&|i| i == source, &|_| true)));
        // A user-defined stepper decides when values are exchanged. So does Strang splitting, if there are models or
        // fixed time steps.
        let is_free = |i: usize| state.clocks[i].timing.leaves_step_open(state.assembly.part(i));
        let is_left_to_siren = match stepper.name {
            "strang" => (0..plan.entries.len()).all(|i| plan.entries[i].kind == Kind::Function || is_free(i)),
            name => !name.is_empty(),
        };
        Self {
            exchanges: is_left_to_siren.then(|| Exchanges::find(plan, state)).flatten(),
            series: series.filter(|(_, downstream)| !downstream.equations.is_empty()).collect(),
        }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.exchanges.is_none() && self.series.is_empty()
    }
}

impl Plan {
    /// The equations that an intervention changes, directly or through functions, and the connectors that carry the
    /// change.
    fn affected_by(&self, intervention: &Intervention) -> Downstream {
        let target = match intervention {
            Intervention::Act(name) => self.action(name).map(|[component, _]| component),
            Intervention::Set(name, _) => self.locate(name, &[]).map(|found| found.component),
        };
        let mut affected = Downstream::default();
        match target.map(|i| (i, self.entries[i].kind)) {
            Ok((target, Kind::Function)) => affected = self.downstream(&|i| i == target, &|_| true),
            Ok((target, Kind::Continuous)) => affected.equations.push(target),
            _ => {}
        }
        affected
    }
}

impl Integrator {
    /// Makes a planned change now. An equation that is behind is first advanced to this time, so that it is not changed
    /// early.
    pub(super) fn apply(&mut self, intervention: Intervention) -> Result {
        let (affected, now) = (self.system.plan.affected_by(&intervention), self.time());
        affected.equations.iter().try_for_each(|&i| self.system.catch_up(i, now))?;
        match intervention {
            Intervention::Act(name) => self.act(&name)?,
            Intervention::Set(name, value) => self.set(&name, value)?,
        }
        let System { plan, state } = &mut self.system;
        if state.is_connected { state.refresh(plan, &affected) } else { Ok(()) }
    }

    /// Carries out the sync at `end` in parts. Returns the time reached, which is earlier if an event has stopped the
    /// run.
    #[inline(never)]
    pub(super) fn sync_in_parts(&mut self, end: f64, drain: &mut Drain<'_>) -> Result<f64> {
        let held = self.hold_before(end);
        self.system.connect()?;
        self.cross_parts(end, held, true, drain)
    }

    /// Advances through each part up to `end`. If any row is due before `end`, `held` has the saved variables as they
    /// were before the connectors ran.
    fn cross_parts(
        &mut self,
        end: f64,
        mut held: Option<Vec<Value>>,
        steps: bool,
        drain: &mut Drain<'_>,
    ) -> Result<f64> {
        let (mut splitters, start) = (std::mem::take(&mut self.splitters), self.time());
        splitters.exchanges.iter_mut().for_each(|exchanges| exchanges.tried = 0);
        self.system.state.is_connected = true;
        let mut cross = || loop {
            let until = self.next_split(&splitters, end);
            self.cross_part(&mut splitters, [start, until], held.as_deref_mut(), steps, drain)?;
            if until == end {
                return Ok(());
            }
            self.begin_part(&splitters, until, held.as_deref_mut())?;
        };
        let outcome = cross();
        let state = &mut self.system.state;
        (self.splitters, state.is_connected, state.now, state.next) = (splitters, false, start, end);
        outcome.map(|()| if self.system.state.stopped { self.system.reached(start) } else { end })
    }

    /// The time of a series' next row, in the problem's time.
    fn next_row(&self, series: usize) -> f64 {
        let state = &self.system.state;
        let (part, timescale) = (state.assembly.part(series), state.clocks[series].timing.timescale);
        let rows =
            std::iter::successors(Some(state.now / timescale), |&after| Some(part.as_series()?.next_change(after)));
        rows.map(|row| row * timescale).find(|&row| state.tolerance.before(state.now, row)).unwrap_or(f64::INFINITY)
    }

    /// The times of the planned changes still to be made by `time`, earliest first, with the equations that each
    /// changes.
    fn plans_by(&self, time: f64) -> impl Iterator<Item = (f64, Downstream)> {
        let tolerance = self.system.state.tolerance;
        let due = self.agenda.pending().take_while(move |(planned, _)| !tolerance.before(time, *planned));
        due.map(|(planned, intervention)| (*planned, self.system.plan.affected_by(intervention)))
    }

    /// The time at which the next part ends.
    fn next_split(&self, splitters: &Splitters, end: f64) -> f64 {
        let rows = splitters.series.iter().map(|&(series, _)| self.next_row(series));
        let mut plans =
            self.plans_by(end).filter(|(time, affected)| *time > self.time() && !affected.equations.is_empty());
        let first = rows.chain(plans.next().map(|(time, _)| time)).fold(f64::INFINITY, f64::min);
        if self.system.state.tolerance.before(first, end) && !self.system.state.stopped { first } else { end }
    }

    /// Advances each component that must reach `until`, and saves the rows on the way. The sync began at `start`.
    fn cross_part(
        &mut self,
        splitters: &mut Splitters,
        [start, until]: [f64; 2],
        mut held: Option<&mut [Value]>,
        steps: bool,
        drain: &mut Drain<'_>,
    ) -> Result {
        let (tolerance, mut time) = (self.system.state.tolerance, self.time());
        self.system.state.next = until;
        while let Some(exchanges) = splitters.exchanges.as_mut().filter(|_| time < until) {
            self.system.state.lookahead.recording = tolerance.before(self.save_schedule.next, until);
            time = exchanges.take(&mut self.system, time, until)?;
            self.save_moves(Ok(()), [start, time], held.as_deref_mut(), drain)?;
        }
        self.system.state.lookahead.recording = tolerance.before(self.save_schedule.next, until);
        let fed = splitters.series.iter().filter(|&&(series, _)| !tolerance.before(until, self.next_row(series)));
        let mut behind: Vec<_> = fed.flat_map(|(_, downstream)| &downstream.equations).copied().collect();
        behind.extend(self.plans_by(until).flat_map(|(_, affected)| affected.equations));
        let outcome = if steps { self.stepper.sync(&mut self.system) } else { Ok(()) };
        let outcome = outcome.and_then(|()| behind.into_iter().try_for_each(|i| self.system.catch_up(i, until)));
        self.save_moves(outcome, [start, until], held, drain)
    }

    /// Saves the rows before `time` that fall in the moves just made. After a failure, the rows before the failure are
    /// kept.
    fn save_moves(
        &mut self,
        outcome: Result,
        [start, time]: [f64; 2],
        held: Option<&mut [Value]>,
        drain: &mut Drain<'_>,
    ) -> Result {
        let time = if self.system.state.stopped { self.system.reached(start).min(time) } else { time };
        let is_due = self.system.state.tolerance.before(self.save_schedule.next, time);
        let saved = match held.filter(|_| is_due && (outcome.is_ok() || self.system.state.lookahead.has_moves())) {
            Some(held) => self.save_before(time, self.hold_functions(held), drain),
            None => Ok(()),
        };
        self.system.state.lookahead.forget_moves();
        outcome.and(saved)
    }

    /// Brings up to date the values of functions among `held`, since their inputs change inside the sync.
    fn hold_functions<'a>(&self, held: &'a mut [Value]) -> &'a [Value] {
        let functions =
            self.saved.iter().zip(&mut *held).filter(|(it, _)| self.system.kind(it.component) == Kind::Function);
        functions.for_each(|(variable, value)| *value = self.system.observe(variable));
        held
    }

    /// Makes the changes that are due at `time`. A row at that time is saved first, as one at a sync is.
    fn begin_part(&mut self, splitters: &Splitters, time: f64, held: Option<&mut [Value]>) -> Result {
        let tolerance = self.system.state.tolerance;
        self.system.state.now = time;
        if self.system.state.stopped {
            return Ok(());
        } else if let Some(held) = held.filter(|_| !tolerance.before(time, self.save_schedule.next)) {
            self.system.look()?;
            let row = self.save_schedule.take();
            self.save_between(row, self.hold_functions(held), |system, i| Some(system.seen(i)));
        }
        let System { plan, state } = &mut self.system;
        for (series, downstream) in &splitters.series {
            state.assembly.part_mut(*series).follow_time(time / state.clocks[*series].timing.timescale);
            state.refresh(plan, downstream)?;
        }
        while let Some(intervention) = self.agenda.take_first(
            |planned| !tolerance.before(time, planned),
            |what| !self.system.plan.affected_by(what).equations.is_empty(),
        ) {
            self.apply(intervention)?;
        }
        Ok(())
    }

    /// Takes the equations from the last sync to `end`, which is before the next, saving the rows on the way.
    ///
    /// The equations advance as they would in a longer run, but in a copy of the system, so that a checkpoint holds
    /// only whole syncs. A scout (a clone) of each is left at `end`, and is read in its place.
    pub(super) fn cross_last_stretch(&mut self, end: f64, drain: &mut Drain<'_>) -> Result {
        let (plan, held) = (&self.system.plan, self.hold_before(end));
        let is_written = |i: usize| plan.entries[i].kind == Kind::Continuous;
        let has_inputs = plan.connections.iter().any(|it| it.outputs.iter().any(|output| is_written(output.component)));
        if !has_inputs && self.plans_by(end).all(|(_, affected)| affected.equations.is_empty()) {
            held.map_or(Ok(()), |held| self.save_before(end, &held, drain))?;
            self.system.state.trace_until(end);
            return Ok(());
        }
        let (agenda, records) = (self.agenda.clone(), std::mem::take(&mut self.solution.records));
        let real = self.system.state.fork();
        let outcome = scope::muted(|| {
            self.system.connect_without_observers()?;
            self.cross_parts(end, held, false, drain)?;
            self.system.state.trace_until(end);
            self.system.leave_scouts(end)
        });
        self.system.state.rejoin(real);
        (self.agenda, self.solution.records) = (agenda, records);
        outcome
    }
}
