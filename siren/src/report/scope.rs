//! Which run the code on a thread belongs to, so that `plot!` and `log!` find that run's [`Board`].

use std::cell::RefCell;
use std::sync::{Arc, Mutex, PoisonError};

use super::board::{Board, Post};

#[derive(Clone, Default)]
pub(crate) struct Scope {
    /// It is the code of a run. That has a board only if somebody will look at it.
    pub(crate) in_run: bool,
    pub(super) board: Option<Board>,
    pub(crate) muted: bool,
    pub(super) held: Option<Held>,
}

thread_local! {
    static SCOPE: RefCell<Scope> = const { RefCell::new(Scope { in_run: false, board: None, muted: false, held: None }) };
}

impl Scope {
    /// That of this thread, to pass on to the jobs that it starts.
    #[inline]
    pub(crate) fn current() -> Self {
        SCOPE.with_borrow(Self::clone)
    }

    /// That of a run. It is muted if this thread is.
    #[inline]
    pub(crate) fn of_run(board: Option<Board>) -> Self {
        Self { in_run: true, board, muted: SCOPE.with_borrow(|outer| outer.muted), held: None }
    }

    /// Makes it this thread's until the guard is dropped.
    #[inline]
    pub(crate) fn enter(self) -> impl Drop {
        struct Restore(Scope);
        impl Drop for Restore {
            #[inline]
            fn drop(&mut self) {
                SCOPE.with_borrow_mut(|scope| std::mem::swap(scope, &mut self.0));
            }
        }
        Restore(SCOPE.replace(self))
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
