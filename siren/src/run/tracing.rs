//! Following an equation along its whole path, for the peak and the mean of its variables.
//!
//! A clone retraces each move, and is read at five points in each of its solver's steps.

use super::Timing;
use super::access::Located;
use super::path::PathSummary;
use super::scout::LookaheadClone;
use crate::base::error::Result;
use crate::data::value::{Column, Role, Value};

/// After this many sampled intervals in one move, each further interval covers at least the move's length divided by
/// this number.
const MOST_STRETCHES: u32 = 4096;
/// The fewest sampled intervals in a time step when an output is traced, since it may bend where the states do not.
/// `FEWEST_UNGUIDED` is for a component that does not say where its solver's steps end.
const FEWEST_FOR_OUTPUTS: f64 = 8.0;
const FEWEST_UNGUIDED: f64 = 32.0;

/// The variables of one equation that are followed, each with a summary for each of its columns.
#[derive(Default)]
pub(super) struct Tracing(pub(super) Vec<(Located, Vec<PathSummary>)>);

impl Tracing {
    fn read(&self, scout: &LookaheadClone, row: &mut Vec<Value>) {
        row.clear();
        self.0
            .iter()
            .for_each(|(variable, _)| Column::fill(&variable.observe(&*scout.part, scout.time), variable.ty(), row));
    }

    fn summaries(&mut self) -> impl Iterator<Item = &mut PathSummary> {
        self.0.iter_mut().flat_map(|(_, summaries)| summaries)
    }

    /// Follows a scout up to its own time `end`, or until an event stops the run.
    pub(super) fn follow(&mut self, scout: &mut LookaheadClone, end: f64, timing: Timing) -> Result {
        let has_outputs = self.0.iter().any(|(variable, _)| variable.declaration.role == Role::Output);
        let (mut rows, whole): ([Vec<Value>; 5], _) = (Default::default(), end - scout.time);
        self.read(scout, &mut rows[0]);
        for count in 0.. {
            let from = scout.time;
            // A tiny time offset, to see which step of the solver is next, and what the value is just before that step
            // ends.
            let epsilon = (1e-12 * whole).max(32.0 * f64::EPSILON * from.abs().max(end.abs()));
            if from >= end || scout.is_halted() {
                break;
            }
            scout.seek(end.min(from + epsilon), timing.substeps)?;
            let fewest = if has_outputs { FEWEST_FOR_OUTPUTS } else { 1.0 };
            let horizon = scout.part.as_equation().and_then(|equation| equation.horizon());
            let longest = scout.span.timestep / horizon.map_or(FEWEST_UNGUIDED, |_| fewest);
            let shortest = if count < MOST_STRETCHES { 8.0 * epsilon } else { whole / f64::from(MOST_STRETCHES) };
            let to = horizon.unwrap_or(end).min(from + longest).max(from + shortest);
            let to = if to + 8.0 * epsilon < end { to } else { end };
            for (k, row) in (1..).zip(&mut rows[1..]) {
                scout.seek((from + (to - from) * f64::from(k) / 4.0).min(to - epsilon), timing.substeps)?;
                self.read(scout, row);
            }
            let times = [from, to].map(|time| time * timing.timescale);
            self.summaries()
                .enumerate()
                .for_each(|(j, summary)| summary.see_stretch(times, rows.each_ref().map(|row| &row[j])));
            scout.seek(to, timing.substeps)?;
            self.read(scout, &mut rows[0]);
            self.summaries().zip(&rows[0]).for_each(|(summary, value)| summary.raise(times[1], value));
        }
        Ok(())
    }
}
