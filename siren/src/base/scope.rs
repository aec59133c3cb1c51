//! Which run the code on a thread belongs to, so that `plot!` and `log!` find that run's [`Board`], and readers its study.

use std::cell::RefCell;
use std::sync::{Arc, Mutex, PoisonError};

use super::board::{Board, Post};
use crate::base::cancel::Cancel;
use crate::base::inputs::Inputs;

#[derive(Clone, Default)]
pub(crate) struct Scope {
    /// It is the code of a run. That has a board only if somebody will look at it.
    pub(crate) in_run: bool,
    pub(super) board: Option<Board>,
    pub(crate) muted: bool,
    pub(super) held: Option<Held>,
    pub(crate) job: Option<Arc<Job>>,
}

/// What a study shares with the code that it runs.
pub(crate) struct Job {
    /// One stops the whole study, and the other this run alone.
    pub(crate) cancels: [Cancel; 2],
    pub(crate) inputs: Inputs,
}

thread_local! {
    static SCOPE: RefCell<Scope> = const { RefCell::new(Scope { in_run: false, board: None, muted: false, held: None, job: None }) };
}

impl Scope {
    /// That of this thread, to pass on to the jobs that it starts.
    #[inline]
    pub(crate) fn current() -> Self {
        SCOPE.with_borrow(Self::clone)
    }

    /// That of a run. It is muted if this thread is, and belongs to the same study.
    #[inline]
    pub(crate) fn of_run(board: Option<Board>) -> Self {
        SCOPE.with_borrow(|outer| Self { in_run: true, board, muted: outer.muted, held: None, job: outer.job.clone() })
    }

    /// That of this thread, as a part of a study.
    pub(crate) fn of_job(job: Job) -> Self {
        Self { job: Some(Arc::new(job)), ..Self::current() }
    }

    /// Makes it this thread's until the guard is dropped.
    #[inline]
    pub(crate) fn enter(self) -> Entered {
        Entered(SCOPE.replace(self))
    }
}

/// Puts back the scope that a thread had.
pub(crate) struct Entered(Scope);

impl Drop for Entered {
    #[inline]
    fn drop(&mut self) {
        SCOPE.with_borrow_mut(|scope| std::mem::swap(scope, &mut self.0));
    }
}

/// Drops what `work` plots and logs.
pub(crate) fn muted<R>(work: impl FnOnce() -> R) -> R {
    let _entered = Scope { muted: true, ..Scope::current() }.enter();
    work()
}

/// What has been plotted and logged by work that may yet be taken back.
#[derive(Clone, Default)]
pub(crate) struct Held(Arc<Mutex<Vec<Post>>>);

impl Held {
    pub(crate) fn during<R>(&self, work: impl FnOnce() -> R) -> R {
        let _entered = Scope { held: Some(self.clone()), ..Scope::current() }.enter();
        work()
    }

    pub(super) fn push(&self, post: Post) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(post);
    }

    fn take(&self) -> Vec<Post> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(crate) fn release(&self) {
        self.take().into_iter().for_each(Post::send);
    }

    pub(crate) fn discard(&self) {
        self.take();
    }
}
