//! Saving the rows of a run, at its syncs and between them.

use super::Integrator;
use crate::base::error::Result;
use crate::base::scope;
use crate::component::{Erased, Kind};
use crate::data::value::Value;
use crate::run::{Length, Located, SaveAt, Solution, System};

/// A callback that may take the saved rows out of a solution, as to write them to a file.
pub(super) type Drain<'a> = dyn FnMut(&mut Solution) -> Result + 'a;

/// A function that returns an equation as it is at a row's time, with the equation's own time.
type EquationAt = fn(&System, usize) -> Option<(&dyn Erased, f64)>;

/// How many rows pile up inside one sync before they are offered to a [`Drain`].
const BATCH: usize = 256;
/// From this many rows on, the run asks whether there is memory for the rest.
const MANY_ROWS: usize = 1 << 20;

impl Integrator {
    /// The current values of the saved variables, if any row is due before `time`.
    ///
    /// A row between two syncs shows each equation at the row's time, and each model as it was at the earlier sync.
    #[inline]
    pub(super) fn hold_before(&self, time: f64) -> Option<Vec<Value>> {
        let state = &self.system.state;
        let held = |x: &Located| x.observe(state.assembly.part(x.component), state.clocks[x.component].local);
        state.tolerance.before(self.save_schedule.next, time).then(|| self.saved.iter().map(held).collect())
    }

    pub(super) fn save_before(&mut self, time: f64, held: &[Value], drain: &mut Drain<'_>) -> Result {
        self.system.state.prepare_clones(time);
        while self.system.state.tolerance.before(self.save_schedule.next, time) {
            let time = self.save_schedule.take();
            self.system.seek(time)?;
            self.save_between(time, held, System::scouted);
            if self.solution.times().len().is_multiple_of(BATCH) {
                crate::base::cancel::check()
                    .and_then(|()| drain(&mut self.solution))
                    .and_then(|()| self.check_room())?;
            }
        }
        self.system.state.lookahead.forget_moves();
        Ok(())
    }

    /// Each time that the rows in memory have doubled, refuses to go on if those still to come cannot fit.
    #[inline]
    fn check_room(&self) -> Result {
        let rows = self.solution.times().len();
        if rows < MANY_ROWS || !rows.is_power_of_two() {
            return Ok(());
        }
        let (all, width) = (self.planned_rows.max(2.0 * rows as f64), self.solution.bytes() / rows);
        crate::base::memory::check(
            (all as u128 - rows as u128) * width as u128,
            format_args!("a table of {all:.0} rows"),
        )
        .map_err(|error| error.advising("save less often, or stream the rows to a file with `Study::write`"))
    }

    /// Saves a row that is not at a sync.
    pub(super) fn save_between(&mut self, time: f64, held: &[Value], equation: EquationAt) {
        let system = &self.system;
        let values = self.saved.iter().zip(held).map(|(variable, held)| {
            let i = variable.component;
            if system.plan.entries[i].follows_time {
                let (mut series, local) =
                    (system.state.assembly.part(i).boxed(), time / system.state.clocks[i].timing.timescale);
                scope::muted(|| series.follow_time(local));
                return variable.observe(&*series, system.state.clocks[i].local);
            }
            let seen = equation(system, i).filter(|_| system.kind(i) == Kind::Continuous);
            seen.map_or_else(|| held.clone(), |(part, time)| variable.observe(part, time))
        });
        self.solution.push(time, values);
        self.last_row = time;
    }

    #[inline(always)]
    pub(super) fn save_now(&mut self) -> Result {
        let now = self.time();
        match &self.save_schedule.when {
            SaveAt::Syncs => self.save_row(now),
            SaveAt::When(wanted) if wanted.0(self) => self.save_row(now),
            _ if self.system.state.tolerance.before(now, self.save_schedule.next) => Ok(()),
            _ => {
                let planned = self.save_schedule.take();
                self.save_row(if self.length == Length::Until(now) { now } else { planned })
            }
        }
    }

    pub(super) fn save_row(&mut self, time: f64) -> Result {
        if !self.saved.is_empty() {
            self.system.look()?;
        }
        let values = self.saved.iter().map(|variable| self.system.observe(variable));
        if let Some(gpu) = &self.gpu {
            // A fault on the GPU is only detected by reading, and values read after a fault are out of date.
            let values: Vec<_> = values.collect();
            gpu.check()?;
            self.solution.push(time, values.into_iter());
        } else {
            self.solution.push(time, values);
        }
        self.last_row = time;
        self.check_room()
    }
}
