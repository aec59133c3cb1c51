//! Copies of a run that go their own ways, as the particles of a filter do.
//!
//! One `Integrator` steps any number of [`Moment`]s in turn, so a copy costs only what a step can change.

use super::{Integrator, Progress};
use crate::agents::context::Context;
use crate::base::error::Result;
use crate::component::Kind;
use crate::data::value::Value;
use crate::run::agenda::Agenda;
use crate::run::assembly::Assembly;
use crate::run::saving::SavePosition;
use crate::run::{Clock, Intervention};

/// All that changes in a run, as of a sync.
#[derive(Clone)]
pub(crate) struct Moment {
    assembly: Box<dyn Assembly>,
    clocks: Vec<Clock>,
    contexts: Vec<Context>,
    now: f64,
    stopped: bool,
    steps: u64,
    progress: Progress,
    saves: SavePosition,
    agenda: Agenda,
    met: bool,
    /// The branches that have been put off: an equation, the end of its present step, and the branch's number.
    deferred: Vec<(usize, f64, u64)>,
}

impl Moment {
    /// Gives a run that has drawn nothing yet other random numbers, as if it were another replicate.
    pub(crate) fn redraw(&mut self, number: u64) {
        self.contexts.iter_mut().for_each(|ctx| ctx.redraw(number));
    }
}

impl Integrator {
    /// A copy of the run as it is now.
    pub(crate) fn moment(&self) -> Moment {
        let state = &self.system.state;
        Moment {
            assembly: state.assembly.clone(),
            clocks: state.clocks.clone(),
            contexts: state.contexts.clone(),
            now: state.now,
            stopped: state.stopped,
            steps: self.steps,
            progress: self.progress.clone(),
            saves: self.save_schedule.position(),
            agenda: self.agenda.clone(),
            met: self.met,
            deferred: Vec::new(),
        }
    }

    #[inline]
    fn swap(&mut self, moment: &mut Moment) {
        use std::mem::swap;
        let state = &mut self.system.state;
        swap(&mut state.assembly, &mut moment.assembly);
        swap(&mut state.clocks, &mut moment.clocks);
        swap(&mut state.contexts, &mut moment.contexts);
        swap(&mut state.now, &mut moment.now);
        swap(&mut state.stopped, &mut moment.stopped);
        swap(&mut self.steps, &mut moment.steps);
        swap(&mut self.progress, &mut moment.progress);
        swap(&mut self.agenda, &mut moment.agenda);
        swap(&mut self.met, &mut moment.met);
        self.save_schedule.swap_position(&mut moment.saves);
    }

    /// Whether any component may have drawn a random number.
    pub(crate) fn may_have_drawn(&self) -> bool {
        self.system.state.contexts.iter().any(Context::may_have_drawn)
    }

    /// Gives a moment other random numbers from here on. Each branch must have a `number` of its own.
    pub(crate) fn branch(&self, moment: &mut Moment, number: u64) {
        for (i, (clock, ctx)) in moment.clocks.iter().zip(&mut moment.contexts).enumerate() {
            // An equation that is behind has been read on the path that it is about to take, so it must take that.
            if self.system.kind(i) == Kind::Continuous && self.system.state.tolerance.before(clock.global, moment.now) {
                moment.deferred.push((i, clock.due, number));
            } else {
                ctx.branch(number);
            }
        }
    }

    /// Makes a moment of another run of the same problem save this run's rows, and adds some changes to its plans.
    pub(crate) fn adopt(&mut self, moment: &mut Moment, planned: &[(f64, Intervention)]) -> Result {
        moment.agenda = std::mem::take(&mut moment.agenda).with(planned, &self.system.plan)?;
        moment.saves = self.save_schedule.position_at(moment.now);
        if !matches!(moment.progress, Progress::Failed(_)) {
            moment.progress = Progress::Ready;
        }
        Ok(())
    }

    /// Steps a moment until it has saved a row. `take` gets each row that it has saved, with its time. Once the run has
    /// ended, it gets the final values with an infinite time.
    pub(crate) fn advance(&mut self, moment: &mut Moment, take: &mut impl FnMut(f64, &[Value])) -> Result {
        self.swap(moment);
        self.system.state.lookahead.forget_scouts();
        let outcome = self.step_to_a_row(&mut moment.deferred);
        let mut row = smallvec::SmallVec::<[Value; 4]>::new();
        if outcome.is_ok() && self.solution.times().is_empty() {
            row.extend(self.saved.iter().map(|variable| self.system.observe(variable)));
            take(f64::INFINITY, &row);
        }
        for (k, &time) in self.solution.times().iter().enumerate() {
            row.clear();
            row.extend(self.solution.columns.iter().map(|column| column.get(k)));
            take(time, &row);
        }
        self.solution.clear();
        self.swap(moment);
        outcome
    }

    #[inline]
    fn step_to_a_row(&mut self, deferred: &mut Vec<(usize, f64, u64)>) -> Result {
        // A row that is due already is saved without a step, so that the run can still be changed at this time.
        if self.progress == Progress::Ready {
            self.progress = Progress::Running;
            self.save_now()?;
        }
        while self.solution.times().is_empty() && self.step_in_scope(&mut |_| Ok(()))? {
            let state = &mut self.system.state;
            deferred.retain(|&(i, due, number)| {
                let is_behind = state.tolerance.before(state.clocks[i].global, due);
                (!is_behind).then(|| state.contexts[i].branch(number));
                is_behind
            });
        }
        Ok(())
    }
}
