//! The progress of a study, for the monitor or else for a bar on standard error.

use std::sync::Arc;

use super::Study;
use super::supervisor::Supervisor;
use crate::base::board::{Board, Progress};
use crate::base::error::Result;

pub(super) struct Bar {
    #[cfg(feature = "cli")]
    plain: Option<indicatif::ProgressBar>,
    follower: Option<Board>,
    supervisor: Arc<Supervisor>,
}

impl Bar {
    pub(super) fn new(study: &Study, runs: u64) -> Self {
        let follower = study.follower.clone().inspect(|board| board.lock().progress.total = runs);
        Self {
            #[cfg(feature = "cli")]
            plain: {
                use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
                let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} runs, {eta} left {msg}");
                let bar = |style| ProgressBar::new(runs).with_style(style).with_finish(ProgressFinish::AndClear);
                style.ok().filter(|_| study.progress && follower.is_none()).map(bar).inspect(ProgressBar::tick)
            },
            follower,
            supervisor: Arc::clone(&study.supervisor),
        }
    }

    fn post<T>(&self, change: impl FnOnce(&mut Progress) -> T) -> Option<T> {
        self.follower.as_ref().map(|board| change(&mut board.lock().progress))
    }

    /// Adds to the number of runs, in a study that does not know it at the start.
    pub(super) fn expect(&self, more: u64) {
        #[cfg(feature = "cli")]
        self.plain.iter().for_each(|bar| bar.inc_length(more));
        self.post(|progress| progress.total += more);
    }

    /// Counts one finished run, and fails if no more runs should start.
    pub(super) fn advance(&self) -> Result {
        self.count(1);
        self.supervisor.check()
    }

    pub(super) fn count(&self, runs: u64) {
        #[cfg(feature = "cli")]
        self.plain.iter().for_each(|bar| bar.inc(runs));
        self.post(|progress| progress.done += runs);
    }

    pub(super) fn say(&self, note: String) {
        #[cfg(feature = "cli")]
        self.plain.iter().for_each(|bar| bar.set_message(format!("({note})")));
        self.post(|progress| progress.note = note);
    }

    /// Shows that `count` runs have failed. The monitor's log gets the reasons of the first five.
    pub(super) fn fail(&self, count: u64, run: u64, reason: &str) {
        self.say(format!("{count} failed"));
        if self.follower.is_some() && count <= 5 {
            crate::log!(crate::base::board::LogType::Warning, "run {run}: {reason}");
        }
    }

    pub(super) fn label(&self, x: &str, y: &str) {
        self.post(|progress| progress.axes = [x, y].map(String::from));
    }

    pub(super) fn plot(&self, x: f64, y: f64) {
        self.post(|progress| progress.results.push(x, y));
    }
}
