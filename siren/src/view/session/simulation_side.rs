//! The simulation's side: pausing, pacing, making changes and taking snapshots.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use web_time::Instant;

use super::catalogue::Catalogue;
use super::edits::Edits;
use super::history::HistoryRecorder;
use super::inspect::{Chosen, Pick};
use super::knob::ParameterControl;
use super::link::{Control, Link, Request};
use super::snapshot::{Phase, Snapshot};
use crate::base::board::LogType;
use crate::base::error::{Error, Result};
use crate::data::value::Value;
use crate::run::{Integrator, Intervention};
use crate::study::{Study, Watcher};
use crate::view::words::{brief, short};

/// The shortest and longest time in seconds for a paced study. Within these limits, it takes 60 steps a second.
const PACED_SECONDS: (f64, f64) = (5.0, 60.0);
/// Except at full speed, snapshots and the recording of variables each take at most `1 / PACED_THRIFT` of the time.
const PACED_THRIFT: u32 = 5;
const IDLE: Duration = Duration::from_secs(3600);

pub(crate) enum Next {
    Step,
    /// Wait for this long, or until the viewer sends a command or a request.
    Wait(Duration),
    Restart,
    Quit,
}

pub(crate) struct SimulationSide {
    pub(crate) study: Study,
    link: Arc<Link>,
    catalogue: Catalogue,
    time_budget_divisor: u32,
    control: Control,
    history_keeper: HistoryRecorder,
    edits: Edits,
    /// `Some` if the user has asked for a restart, holding whether it should have a new seed.
    restart: Option<bool>,
    /// What to go back to if a restart fails to start.
    fallback: Option<(Study, Edits)>,
    chosen: Option<(Pick, Option<Chosen>)>,
    /// How many replicates have started.
    started: u64,
    total_steps: u64,
    /// The latest replicate that ended. `ending` is the final phase, once the whole study has ended.
    last: Option<Integrator>,
    ending: Option<Phase>,
    /// Whether the run has moved since its variables were recorded. `unshown` is the same for its last snapshot.
    unrecorded: bool,
    unshown: bool,
    held: bool,
    next_step: Instant,
    next_snapshot: Instant,
}

impl SimulationSide {
    pub(super) fn new(study: &Study, link: Arc<Link>, catalogue: Catalogue, time_budget_divisor: u32) -> Self {
        Self {
            study: study.clone().posting_to(link.board.clone()),
            control: link.control(),
            link,
            catalogue,
            time_budget_divisor,
            history_keeper: HistoryRecorder::default(),
            edits: Edits::default(),
            restart: None,
            fallback: None,
            chosen: None,
            started: 0,
            total_steps: 0,
            last: None,
            ending: None,
            unrecorded: true,
            unshown: true,
            held: false,
            next_step: Instant::now(),
            next_snapshot: Instant::now(),
        }
    }

    /// The default speed of a paced run, in steps a second.
    fn pace(&self, run: &Integrator) -> f64 {
        let total = (run.steps() as f64 / run.share() * self.study.replicates as f64).max(1.0);
        if run.steps() == 0 {
            60.0
        } else {
            (total / (total / 60.0).clamp(PACED_SECONDS.0, PACED_SECONDS.1)).clamp(4.0, 1e7)
        }
    }

    fn time_budget_divisor(&self) -> u32 {
        if self.control.full_speed { self.time_budget_divisor } else { PACED_THRIFT }
    }

    fn record(&mut self, run: &Integrator, time_budget_divisor: u32) {
        self.history_keeper.record(
            run,
            &self.link,
            &self.catalogue.sources,
            &self.control.wish.charted,
            time_budget_divisor,
        );
    }

    fn publish(&mut self, run: &mut Integrator) {
        // One costly output must not hold up the picture.
        let time_budget_divisor = if self.held || self.ending.is_some() { 0 } else { 2 * self.time_budget_divisor() };
        let results = self.history_keeper.list(run, &self.catalogue.results, time_budget_divisor);
        let (started, plan, wish) = (Instant::now(), &self.catalogue.plan, &self.control.wish);
        self.chosen = wish
            .pick
            .map(|pick| self.chosen.filter(|it| it.0 == pick).unwrap_or_else(|| (pick, pick.choose(run, plan))));
        let mut snapshot = Snapshot {
            phase: self.ending.clone().unwrap_or(if self.held { Phase::Held } else { Phase::Running }),
            replicate: self.started - 1,
            progress: ((self.started - 1) as f64 + run.share()) / self.study.replicates as f64,
            total_steps: Some((self.total_steps, started)),
            pace: self.pace(run),
            results,
            inspected: self.chosen.and_then(|(_, chosen)| chosen?.inspect(run, plan)),
            ..Snapshot::of(run, &self.catalogue, wish)
        };
        for (knob, (value, wanted)) in self.catalogue.knobs.iter().zip(&mut snapshot.knobs) {
            *wanted = self.edits.wanted(knob).filter(|wanted| wanted != value);
        }
        self.link.publish(snapshot);
        (self.unshown, self.next_snapshot) = (false, started + started.elapsed() * self.time_budget_divisor());
    }

    fn tell(&self, level: LogType, message: String) {
        crate::log!(level, message);
        *self.link.notice() = Some(message);
    }

    fn grant(&mut self, request: Request, run: Option<&mut Integrator>) -> Result {
        // Only the first replicate takes live changes, since later replicates repeat what was done in the first.
        let run = run.filter(|run| run.is_running() && run.share() < 1.0 && self.started == 1);
        let (run, what, deed) = match request {
            Request::Follow(source) => {
                self.catalogue.sources.push(source);
                return Ok(());
            }
            Request::Restart { reseed } => {
                self.restart = Some(reseed);
                return Ok(());
            }
            Request::Act(k) => {
                let (name, shown, _) = &self.catalogue.actions[k];
                let run = run.ok_or_else(|| Error::usage("an action can be taken only during the first replicate"))?;
                (run, Intervention::Act(name.clone()), shown.clone())
            }
            Request::Set(k, value) => {
                let knob = &self.catalogue.knobs[k];
                let value = self.edits.want(&self.study, knob, &value)?;
                let deed = format!("{} = {}", knob.name, brief(&value));
                let Some(run) = run.filter(|_| knob.is_live) else {
                    *self.link.notice() = Some(format!("{deed} after a restart"));
                    return Ok(());
                };
                (run, Intervention::Set(knob.found.name.to_string(), value), deed)
            }
        };
        let outcome = run.edit_live(what);
        self.edits.live_edits = run.live_edits().to_vec();
        outcome.map(|()| self.tell(LogType::Info, format!("{deed} at t = {}", short(run.time()))))
    }

    /// Takes the viewer's new controls and carries out its requests. Returns whether there was anything new.
    fn read_mail(&mut self, mut run: Option<&mut Integrator>) -> bool {
        let Some((control, requests)) = self.link.collect() else { return false };
        self.control = control;
        for request in requests {
            if let Err(error) = self.grant(request, run.as_deref_mut()) {
                *self.link.notice() = Some(error.to_string());
            }
        }
        true
    }

    /// Does what the viewer wants, without waiting, and says what is to happen next.
    #[inline]
    pub(crate) fn poll(&mut self, run: &mut Integrator) -> Next {
        if std::mem::take(&mut self.unrecorded) {
            self.record(run, if self.control.paused { 0 } else { 2 * self.time_budget_divisor() });
        }
        let (hungry, is_new) = (self.link.take_attention(), run.steps() == 0 && self.unshown && self.started == 1);
        let next = match self.control.full_speed && !self.control.paused && !self.control.quit {
            true if !hungry && !is_new => Next::Step,
            _ => self.decide(run, hungry, is_new),
        };
        if let Next::Step = next {
            (self.unrecorded, self.unshown, self.fallback) = (true, true, None);
            self.total_steps += 1;
        }
        next
    }

    fn decide(&mut self, run: &mut Integrator, hungry: bool, is_new: bool) -> Next {
        let (urgent, now) = (self.read_mail(Some(run)) || is_new, Instant::now());
        let interval = Duration::from_secs_f64(1.0 / self.control.rate.unwrap_or_else(|| self.pace(run)));
        // A little lateness is made up, so that short sleeps need not be exact.
        self.next_step =
            self.next_step.clamp(now.checked_sub(Duration::from_millis(40)).unwrap_or(now), now + interval);
        let next = match self.control {
            Control { quit: true, .. } => return Next::Quit,
            _ if self.restart.is_some() => return Next::Restart,
            // The run is at its end, so one more call of `step` only finishes it, and need not wait.
            _ if run.share() >= 1.0 || !run.is_running() => Next::Step,
            Control { paused: true, .. } if self.link.take_single_step() => Next::Step,
            Control { paused: true, .. } => Next::Wait(IDLE),
            Control { full_speed: true, .. } => Next::Step,
            _ if now < self.next_step => Next::Wait(self.next_step - now),
            _ => {
                self.next_step += interval;
                Next::Step
            }
        };
        let held = matches!(next, Next::Wait(IDLE));
        let idles = matches!(next, Next::Wait(wait) if wait > Duration::from_millis(30));
        let due = self.unshown && (idles || hungry && now >= self.next_snapshot);
        if std::mem::replace(&mut self.held, held) != held || urgent || due {
            if held {
                self.record(run, 0);
            }
            self.publish(run);
        }
        next
    }

    /// Notes how the study ended. Until there is a [`Next::Restart`], the last run is still there to look at.
    pub(crate) fn end(&mut self, outcome: &Result) {
        self.ending = Some(match outcome {
            Ok(()) => Phase::Finished(self.last.as_ref().map_or(0, Integrator::digest)),
            Err(error) => Phase::Failed(error.to_string()),
        });
        self.unshown = true;
    }

    /// Like [`poll`](Self::poll), once the study has ended.
    pub(crate) fn poll_after_end(&mut self) -> Next {
        let changed = self.read_mail(None);
        if self.control.quit {
            return Next::Quit;
        } else if let Some(reseed) = self.restart.take() {
            self.fallback.get_or_insert_with(|| (self.study.clone(), self.edits.clone()));
            self.edits.restart(&mut self.study, reseed);
        } else if let (Some(Phase::Failed(why)), None, Some(earlier)) = (&self.ending, &self.last, self.fallback.take())
        {
            self.tell(LogType::Warning, format!("the restart failed, so it has its earlier settings: {why}"));
            (self.study, self.edits) = earlier;
            self.edits.undo();
        } else {
            match self.last.take() {
                Some(mut run) => {
                    (changed || self.unshown).then(|| self.publish(&mut run));
                    self.last = Some(run);
                }
                None if std::mem::take(&mut self.unshown) || changed => {
                    let knob = |knob: &ParameterControl| {
                        let value = self.study.problem.starting_value(&knob.found).unwrap_or(Value::Missing);
                        (value.clone(), self.edits.wanted(knob).filter(|wanted| *wanted != value))
                    };
                    let (phase, knobs) =
                        (self.ending.clone().unwrap_or_default(), self.catalogue.knobs.iter().map(knob).collect());
                    self.link.publish(Snapshot { phase, knobs, ..Snapshot::default() });
                }
                None => {}
            }
            return Next::Wait(IDLE);
        }
        (self.started, self.last, self.ending) = (0, None, None);
        self.link.publish(Snapshot::default());
        Next::Restart
    }

    /// Does a job, and does it again each time the user restarts it, until the user quits.
    ///
    /// If the job fails and the user has changed nothing, this returns at once, unless `patient` is true.
    #[cfg(not(web))]
    pub(crate) fn run_with_restarts(&mut self, job: &mut crate::view::Job<'_>, patient: bool) -> Result {
        let (link, mut again) = (Arc::clone(&self.link), false);
        let _quit = super::Finally(|| link.command(|control| control.quit = true));
        loop {
            let outcome = job(&self.study.clone(), self, again);
            let is_touched = again || self.restart.is_some() || !self.edits.live_edits.is_empty();
            if outcome.is_err() && !patient && !is_touched || crate::study::signals::is_signalled() {
                return outcome;
            }
            self.end(&outcome);
            while !matches!(self.poll_after_end(), Next::Restart) {
                if self.control.quit {
                    return outcome;
                }
                link.wait(IDLE);
            }
            again = true;
        }
    }

    /// The options that repeat the latest run, if the user changed it.
    pub(crate) fn changes(&self) -> Vec<(&'static str, String)> {
        self.edits.options(&self.study)
    }

    /// Says how to repeat the latest run, if the user changed it.
    pub(crate) fn sign_off(&self) {
        let quoted = |text: String| match text.chars().all(|c| c.is_ascii_alphanumeric() || "._=@+-".contains(c)) {
            true => text,
            false => format!("'{}'", text.replace('\'', r"'\''")),
        };
        let flags =
            Vec::from_iter(self.changes().into_iter().map(|(name, value)| format!("--{name} {}", quoted(value))));
        if !flags.is_empty() {
            crate::log!(LogType::Info, "to repeat this run with its changes, add {}", flags.join(" "));
        }
    }

    #[cfg(web)]
    pub(crate) fn live_edits(&self) -> &[(f64, Intervention)] {
        &self.edits.live_edits
    }
}

impl Watcher for SimulationSide {
    fn starting(&mut self) {
        self.history_keeper.renew(&self.link, self.started > 0);
        (self.last, self.chosen, self.unrecorded, self.unshown) = (None, None, true, true);
        self.started += 1;
    }

    fn before_step(&mut self, run: &mut Integrator) -> Result<ControlFlow<()>> {
        loop {
            match self.poll(run) {
                Next::Step => return Ok(ControlFlow::Continue(())),
                Next::Wait(wait) => self.link.wait(wait),
                Next::Restart => return Err(Error::new("the run was given up for a restart")),
                Next::Quit => return Ok(ControlFlow::Break(())),
            }
        }
    }

    fn finished(&mut self, run: Integrator) {
        self.record(&run, 0);
        self.last = Some(run);
    }
}
