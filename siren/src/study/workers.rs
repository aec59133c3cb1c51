//! Sharing runs among threads, and among the ranks of a cluster.

use std::sync::{Mutex, PoisonError};

use super::Study;
use crate::base::error::Result;
use crate::base::scope::muted;
use crate::base::store::Stored;

pub(super) type Work<'a, J, R> = &'a (dyn Fn(&J) -> R + Sync);
/// A function that takes a finished job with its result, if any, and returns the next job and whether that job may log.
pub(super) type Exchange<'a, J, R> = &'a (dyn Fn(Option<(J, R)>) -> Option<(J, bool)> + Sync);

/// Makes every thread take jobs until none is left. A thread with no job helps with the passes of other threads' runs.
pub(super) fn serve<J, R>(work: Work<'_, J, R>, exchange: Exchange<'_, J, R>) {
    rayon::broadcast(|_| take_jobs(work, exchange));
}

fn take_jobs<J, R>(work: Work<'_, J, R>, exchange: Exchange<'_, J, R>) {
    let mut done = None;
    while let Some((job, heard)) = exchange(done.take()) {
        let result = if heard { work(&job) } else { muted(|| work(&job)) };
        done = Some((job, result));
    }
}

/// Calls `run` with a queue of jobs, and `done` with each result. If `heard` is true the first job may log, and no
/// other may. No job starts after `done` has failed.
fn queue<J: Send, R>(
    jobs: impl Iterator<Item = J> + Send,
    heard: bool,
    done: impl FnMut(J, R) -> Result + Send,
    run: impl FnOnce(Exchange<'_, J, R>),
) -> Result {
    let shared = Mutex::new((jobs.fuse(), heard, done, Ok(())));
    run(&|finished| {
        let (jobs, heard, done, outcome) = &mut *shared.lock().unwrap_or_else(PoisonError::into_inner);
        if let (Some((job, result)), Ok(())) = (finished, &outcome) {
            *outcome = done(job, result);
        }
        outcome.is_ok().then(|| jobs.next()).flatten().map(|job| (job, std::mem::take(heard)))
    });
    shared.into_inner().unwrap_or_else(PoisonError::into_inner).3
}

pub(super) fn share_locally<J: Send, R>(
    jobs: impl Iterator<Item = J> + Send,
    work: Work<'_, J, R>,
    done: impl FnMut(J, R) -> Result + Send,
) -> Result {
    // Waking every thread for one job would take longer than a short run does.
    let is_single = jobs.size_hint().1 == Some(1);
    queue(jobs, true, done, |exchange| if is_single { take_jobs(work, exchange) } else { serve(work, exchange) })
}

/// The threads of every rank, to which the first rank hands jobs.
pub(super) struct WorkerPool<'a, J, R> {
    study: &'a Study,
    work: Work<'a, J, R>,
    fresh: bool,
}

impl<J: Stored + Send, R: Stored> WorkerPool<'_, J, R> {
    /// Gives `done` each job with its result, one at a time and in any order.
    pub(super) fn share(
        &mut self,
        jobs: impl Iterator<Item = J> + Send,
        done: impl FnMut(J, R) -> Result + Send,
    ) -> Result {
        self.study.supervisor.expect_runs(jobs.size_hint().1);
        queue(jobs, std::mem::take(&mut self.fresh), done, |exchange| {
            #[cfg(feature = "mpi")]
            if let Some(cluster) = &self.study.cluster {
                return cluster.direct(self.work, exchange);
            }
            serve(self.work, exchange);
        })
    }
}

impl Study {
    /// Calls `lead` on the first rank, while the other ranks do `work` for it. Every rank gets what `lead` returns.
    pub(super) fn lead<J: Stored + Send, R: Stored, T: Stored>(
        &self,
        work: Work<'_, J, R>,
        lead: impl FnOnce(&mut WorkerPool<'_, J, R>) -> Result<T>,
    ) -> Result<T> {
        let lead = || lead(&mut WorkerPool { study: self, work, fresh: true });
        #[cfg(feature = "mpi")]
        if let Some(cluster) = &self.cluster {
            return cluster.lead(work, lead);
        }
        lead()
    }

    /// Fails on every rank if `outcome` is an error on any, so that no rank is left waiting.
    pub(crate) fn fail_on_all_ranks<T>(&self, outcome: Result<T>) -> Result<T> {
        #[cfg(feature = "mpi")]
        if let Some(cluster) = &self.cluster {
            return cluster.fail_on_all_ranks(outcome);
        }
        outcome
    }

    /// Calls `decide` on the first rank only, and returns its result on every rank.
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    pub(crate) fn decide_on_leader<T: Stored>(&self, decide: impl FnOnce() -> Result<T>) -> Result<T> {
        self.lead::<(), (), T>(&|()| (), |_| decide())
    }
}
