//! Deciding which connectors run in a sync, and running them.

use super::assembly::Phase;
use super::check::Mode;
use super::plan::{Connection, Plan, Turn};
use super::system::State;
use super::{Clock, System};
use crate::base::error::{Error, Result};
use crate::component::Kind;
use crate::data::value::Value;

impl System {
    /// Runs the connectors in the order written, each only if none of its inputs is later than any
    /// of its outputs. Call it once in a sync.
    ///
    /// See [`Stepper`](crate::Stepper) for an example.
    ///
    /// # Errors
    /// If a value is NaN, of the wrong length or for a missing agent, or a loop does not converge.
    #[inline]
    pub fn connect(&mut self) -> Result {
        if self.state.is_connected { Ok(()) } else { self.connect_those(|_| true) }
    }

    /// Like [`connect`](Self::connect), but skips observers. It is for a copy of the system, in which they would see a
    /// sync that never happens.
    pub(super) fn connect_without_observers(&mut self) -> Result {
        self.connect_those(|connection| !connection.outputs.is_empty())
    }

    #[inline]
    fn connect_those(&mut self, chosen: impl Fn(&Connection) -> bool) -> Result {
        let (plan, state) = (&*self.plan, &mut self.state);
        let runs = |state: &State, k: usize| chosen(&plan.connections[k]) && state.is_eligible(&plan.connections[k]);
        for &k in &plan.leading {
            if runs(state, k) {
                state.fire(
                    plan,
                    k,
                    if plan.connections[k].mode == Mode::Delayed { Phase::Read } else { Phase::Whole },
                )?;
            }
        }
        state.run_connectors(plan, runs)
    }

    /// Brings inputs up to date in the middle of a sync, whatever the clocks say.
    ///
    /// It runs again those connectors that only set inputs and `live` parameters. The others (delayed
    /// ones, observers, accumulators, and those that write a state) run once, in [`connect`](Self::connect).
    ///
    /// See [`Stepper`](crate::Stepper) for an example.
    ///
    /// # Errors
    /// As for `connect`.
    pub fn refresh(&mut self) -> Result {
        self.state.run_connectors(&self.plan, |_, k| self.plan.connections[k].repeatable)
    }
}

impl State {
    #[inline]
    pub(super) fn run_connectors(&mut self, plan: &Plan, runs: impl Fn(&Self, usize) -> bool) -> Result {
        for (k, connection) in plan.connections.iter().enumerate() {
            match &connection.turn {
                // A delayed connector holds a value only if it was eligible when it read.
                Turn::Fire if matches!(connection.mode, Mode::Delayed) => self.fire(plan, k, Phase::Write)?,
                Turn::Fire if runs(self, k) => self.fire(plan, k, Phase::Whole)?,
                Turn::Solve(cycle) => cycle.solve(self, plan, &runs)?,
                Turn::Fire | Turn::Skip => {}
            }
        }
        Ok(())
    }

    #[inline]
    fn is_eligible(&self, connection: &Connection) -> bool {
        let is_in_time = |&(from, to): &(usize, usize)| {
            !self.tolerance.before(self.clocks[to].connector_time, self.clocks[from].global)
        };
        connection.gates.iter().all(is_in_time)
            && connection.answers.is_none_or(|[inner, outer]| self.may_deliver_results(inner, outer))
    }

    /// Whether the agents in `outer` may be given the results of their instances in `inner`. If the agents have already
    /// divided on those results, the division must have changed them.
    fn may_deliver_results(&self, inner: usize, outer: usize) -> bool {
        let Clock { global, dt, timing, .. } = self.clocks[outer];
        self.tolerance.before(global, self.clocks[inner].global + dt * timing.timescale)
            || self.assembly.part(inner).divides()
    }

    #[inline(always)]
    pub(super) fn fire(&mut self, plan: &Plan, k: usize, phase: Phase) -> Result {
        let connection = &plan.connections[k];
        self.assembly
            .run(k, phase, &mut self.clocks, None)
            .map_err(|error| self.connector_failed(error, connection))?;
        if !connection.watchers.is_empty() && !matches!(phase, Phase::Read) {
            self.tell_watchers(plan, connection);
        }
        Ok(())
    }

    fn tell_watchers(&mut self, plan: &Plan, connection: &Connection) {
        for &(i, kind) in &connection.watchers {
            if kind == Kind::Continuous {
                self.lookahead.note_write(i);
                if plan.entries[i].has_constraints {
                    self.assembly.part_mut(i).settle();
                }
                continue;
            }
            // A function's clock moves to the time of the latest value that it was given.
            let times = connection.inputs.iter().map(|input| self.clocks[input.component].global);
            let (latest, clock) = (times.fold(f64::MIN, f64::max), &mut self.clocks[i]);
            if latest > clock.global {
                clock.move_to(latest / clock.timing.timescale);
            }
        }
    }

    #[cold]
    pub(super) fn connector_failed(&self, error: Error, connection: &Connection) -> Error {
        error.within(format_args!("the connector `{connection}` at t = {}", Value::Float(self.now))).with_usage(false)
    }
}
