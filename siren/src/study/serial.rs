//! Replicates one after another, for a monitor to show and for files to take as they go.

use std::ops::ControlFlow;
use std::time::Duration;

use web_time::Instant;

use super::Study;
use crate::base::error::Result;
use crate::run::{Integrator, Intervention, Solution};

/// A viewer of a study, which can pause a run or end it. The later replicates repeat any changes that it makes in the
/// first.
pub(crate) trait Watcher {
    /// Called before each replicate's `init`.
    fn starting(&mut self) {}
    /// Called before each step. `Break` ends the study there.
    fn before_step(&mut self, _run: &mut Integrator) -> Result<ControlFlow<()>> {
        Ok(ControlFlow::Continue(()))
    }
    fn finished(&mut self, _run: Integrator) {}
}

impl Watcher for () {}

/// Keeps a study's results.
pub(crate) trait Recorder {
    /// Called before each replicate's `init`.
    fn starting(&mut self) {}
    /// Called inside a step that saves many rows. Any rows that the recorder leaves in the solution are passed to it
    /// again.
    fn drain(&mut self, _rows: &mut Solution) -> Result {
        Ok(())
    }
    /// Called after `init` and after each step, even one that failed.
    fn record(&mut self, _run: &mut Integrator) -> Result {
        Ok(())
    }
    /// Called for each replicate that started. `cost` is `None` if it failed.
    fn close(&mut self, run: &mut Integrator, cost: Option<Cost>) -> Result;
}

impl Recorder for Vec<Solution> {
    fn close(&mut self, run: &mut Integrator, _: Option<Cost>) -> Result {
        self.push(run.take_solution());
        Ok(())
    }
}

impl Recorder for () {
    fn close(&mut self, _: &mut Integrator, _: Option<Cost>) -> Result {
        Ok(())
    }
}

/// The time that a replicate took, without pauses or output.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
pub(crate) struct Cost {
    pub(crate) init: Duration,
    pub(crate) steps: Duration,
}

/// How a study ended, if it did not fail.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Ending {
    Finished,
    /// The user quit in this replicate, counting from 0, and at this time.
    Quit(u64, f64),
}

impl Study {
    /// Initialises a replicate, with the changes and actions in `planned` added to the run's own.
    pub(crate) fn start(&self, replicate: u64, planned: &[(f64, Intervention)]) -> Result<Integrator> {
        let mut run = self.replicate(replicate);
        run.board.iter().for_each(|board| board.lock().renew(replicate > 0));
        run.planned.extend_from_slice(planned);
        run.init(&self.problem)
    }

    /// Runs the replicates one after another. The study must be [supervised](Self::supervised).
    pub(crate) fn carry_out(&self, watcher: &mut dyn Watcher, recorder: &mut dyn Recorder) -> Result<Ending> {
        (self.replicates > 0).then(|| self.count_runs(1)).transpose()?;
        let mut live_edits = Vec::new();
        for k in 0..self.replicates {
            watcher.starting();
            recorder.starting();
            let started = Instant::now();
            let mut run = self.run_serially(Duration::ZERO, || self.start(k, &live_edits))?;
            let mut cost = Cost { init: started.elapsed(), steps: Duration::ZERO };
            let outcome = step_through(self, &mut run, &mut cost, watcher, recorder);
            let closed = recorder.close(&mut run, outcome.is_ok().then_some(cost));
            live_edits.extend_from_slice(run.live_edits());
            let (time, is_all_done) = (run.time(), run.share() >= 1.0 && k + 1 == self.replicates);
            watcher.finished(run);
            if outcome.and_then(|flow| closed.map(|()| flow))?.is_break() && !is_all_done {
                return Ok(Ending::Quit(k, time));
            }
        }
        Ok(Ending::Finished)
    }
}

fn step_through(
    study: &Study,
    run: &mut Integrator,
    cost: &mut Cost,
    watcher: &mut dyn Watcher,
    recorder: &mut dyn Recorder,
) -> Result<ControlFlow<()>> {
    recorder.record(run)?;
    loop {
        let flow = watcher.before_step(run)?;
        if flow.is_break() {
            run.stop();
        }
        let started = Instant::now();
        let stepped =
            study.run_serially(cost.init + cost.steps, || run.step_draining(&mut |rows| recorder.drain(rows)));
        let taken = started.elapsed();
        study.supervisor.note_step(taken);
        cost.steps += taken;
        let recorded = recorder.record(run);
        if !stepped.and_then(|stepped| recorded.map(|()| stepped))? {
            return Ok(flow);
        }
    }
}
