//! Which run the code on a thread belongs to, so that `plot!` and `log!` find that run's [`Board`], and code that reads
//! a file finds the run's study.

use std::cell::RefCell;
use std::sync::{Arc, Mutex, PoisonError};

use super::board::{Board, Post};
use crate::base::cancel::Cancel;
use crate::base::inputs::Inputs;

#[derive(Clone, Default)]
pub(crate) struct Scope {
    /// Whether the thread is running the code of a run. A run has a board only if a viewer will show it.
    pub(crate) in_run: bool,
    pub(super) board: Option<Board>,
    pub(crate) muted: bool,
    pub(super) held: Option<Held>,
    pub(crate) job: Option<Arc<Job>>,
}

/// What a study shares with the code that it runs.
pub(crate) struct Job {
    /// Two cancellation tokens: one stops the whole study, and the other this run alone.
    pub(crate) cancels: [Cancel; 2],
    pub(crate) inputs: Inputs,
}

thread_local! {
    static SCOPE: RefCell<Scope> = const { RefCell::new(Scope { in_run: false, board: None, muted: false, held: None, job: None }) };
}

impl Scope {
    /// This thread's scope, to pass on to the jobs that the thread starts.
    #[inline]
    pub(crate) fn current() -> Self {
        SCOPE.with_borrow(Self::clone)
    }

    /// The scope of a new run. It is muted if this thread is, and belongs to this thread's study.
    #[inline]
    pub(crate) fn of_run(board: Option<Board>) -> Self {
        SCOPE.with_borrow(|outer| Self { in_run: true, board, muted: outer.muted, held: None, job: outer.job.clone() })
    }

    /// A copy of this thread's scope that belongs to a study's `job`.
    pub(crate) fn of_job(job: Job) -> Self {
        Self { job: Some(Arc::new(job)), ..Self::current() }
    }

    /// Makes this the thread's scope until the guard is dropped.
    #[inline]
    pub(crate) fn enter(self) -> Entered {
        Entered(SCOPE.replace(self))
    }
}

/// A guard that restores the thread's previous scope when it is dropped.
pub(crate) struct Entered(Scope);

impl Drop for Entered {
    #[inline]
    fn drop(&mut self) {
        SCOPE.with_borrow_mut(|scope| std::mem::swap(scope, &mut self.0));
    }
}

/// Calls `work`, and discards whatever it plots and logs.
pub(crate) fn muted<R>(work: impl FnOnce() -> R) -> R {
    let _entered = Scope { muted: true, ..Scope::current() }.enter();
    work()
}

/// The plot points and log lines of work that may yet be rolled back, kept until they are released or discarded.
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
