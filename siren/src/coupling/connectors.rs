//! Deciding which connectors run in a sync, and running them.

use super::System;
use super::assembly::Phase;
use super::check::Mode;
use super::plan::{Connection, Plan, Turn};
use super::system::State;
use crate::component::Kind;
use crate::error::{Error, Result};
use crate::value::Value;

impl System {
    /// Runs the connectors in the order written, each only if none of its inputs is later than any
    /// of its outputs. Call it once in a sync.
    ///
    /// # Errors
    /// If a value is NaN, of the wrong length or for a missing agent, or a loop does not converge.
    #[inline]
    pub fn connect(&mut self) -> Result {
        let (plan, state) = (&*self.plan, &mut self.state);
        for &k in &plan.delayed {
            if state.is_eligible(&plan.connections[k]) {
                state.fire(plan, k, Phase::Read)?;
            }
        }
        state.run_connectors(plan, State::is_eligible)
    }

    /// Brings inputs up to date in the middle of a sync, whatever the clocks say.
    ///
    /// It runs again those connectors that only set inputs and `live` parameters. The others (delayed
    /// ones, observers, accumulators, and those that write a state) run once, in [`connect`](Self::connect).
    ///
    /// # Errors
    /// As for `connect`.
    pub fn refresh(&mut self) -> Result {
        self.state.run_connectors(&self.plan, |_, connection| connection.repeatable)
    }
}

impl State {
    #[inline]
    fn run_connectors(&mut self, plan: &Plan, runs: impl Fn(&Self, &Connection) -> bool) -> Result {
        for (k, connection) in plan.connections.iter().enumerate() {
            match &connection.turn {
                // It holds a value only if it was eligible when it read.
                Turn::Fire if matches!(connection.mode, Mode::Delayed) => self.fire(plan, k, Phase::Write)?,
                Turn::Fire if runs(self, connection) => self.fire(plan, k, Phase::Whole)?,
                Turn::Solve(cycle) => cycle.solve(self, plan, &runs)?,
                Turn::Fire | Turn::Skip => {}
            }
        }
        Ok(())
    }

    #[inline]
    fn is_eligible(&self, connection: &Connection) -> bool {
        connection
            .gates
            .iter()
            .all(|&(from, to)| !self.tolerance.before(self.clocks[to].global, self.clocks[from].global))
    }

    #[inline(always)]
    pub(super) fn fire(&mut self, plan: &Plan, k: usize, phase: Phase) -> Result {
        let connection = &plan.connections[k];
        self.assembly
            .run(k, phase, &mut self.clocks, None)
            .map_err(|error| self.connector_failed(error, connection))?;
        if !connection.watchers.is_empty() && !matches!(phase, Phase::Read) {
            self.tell_watchers(connection);
        }
        Ok(())
    }

    fn tell_watchers(&mut self, connection: &Connection) {
        for &(i, kind) in &connection.watchers {
            if kind == Kind::Continuous {
                self.lookahead.note_write(i);
                continue;
            }
            // A function is as late as the latest value that it was given.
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
