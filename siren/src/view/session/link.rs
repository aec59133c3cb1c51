//! What a viewer and a simulation share. Neither holds a lock for longer than it takes to copy something small.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::catalogue::Source;
use super::history::Trace;
use super::inspect::Pick;
use super::snapshot::Snapshot;
use crate::base::board::Board;
use crate::data::scene::Focus;
use crate::data::value::Value;

/// What a viewer is showing. The simulation computes a scene, an inspection or a histogram only if this asks.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ViewRequest {
    pub(crate) scene: Option<Focus>,
    pub(crate) pick: Option<Pick>,
    /// The indices of the sources to read at every step, or to make a histogram of.
    pub(crate) charted: Vec<usize>,
}

pub(crate) enum Request {
    /// Sets a parameter, given by its index in the catalogue's `knobs`. The value may be text.
    Set(usize, Value),
    Act(usize),
    Restart {
        reseed: bool,
    },
    /// Adds a source to the catalogue.
    Follow(Source),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Control {
    pub(crate) paused: bool,
    /// Steps to take while paused.
    pub(crate) single_steps: u32,
    pub(crate) full_speed: bool,
    /// The speed in steps a second, if the user has chosen one.
    pub(crate) rate: Option<f64>,
    pub(crate) quit: bool,
    pub(crate) wish: ViewRequest,
}

#[derive(Default)]
struct Mail {
    control: Control,
    requests: Vec<Request>,
    /// Whether the viewer has changed something since the simulation last looked.
    unread: bool,
}

#[derive(Default)]
pub(crate) struct Link {
    pub(crate) board: Board,
    mail: Mutex<Mail>,
    posted: Condvar,
    /// Set when the viewer has a new command or request, or is ready for a snapshot. At full speed, a step reads only
    /// this flag.
    attention: AtomicBool,
    snapshot: Mutex<Option<Snapshot>>,
    notice: Mutex<Option<String>>,
    /// The recorded values of each source in the catalogue.
    traces: Mutex<Vec<Trace>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Link {
    pub(super) fn new(paused: bool) -> Self {
        let link = Self { board: Board::open(), ..Self::default() };
        link.command(|control| (control.paused, control.wish.scene) = (paused, Some(Focus::default())));
        link
    }

    fn post(&self, change: impl FnOnce(&mut Mail)) {
        let mut mail = lock(&self.mail);
        change(&mut mail);
        mail.unread = true;
        self.attention.store(true, Relaxed);
        self.posted.notify_all();
    }

    pub(crate) fn command(&self, change: impl FnOnce(&mut Control)) {
        self.post(|mail| change(&mut mail.control));
    }

    pub(super) fn request(&self, request: Request) {
        self.post(|mail| mail.requests.push(request));
    }

    pub(super) fn control(&self) -> Control {
        lock(&self.mail).control.clone()
    }

    pub(crate) fn has_quit(&self) -> bool {
        lock(&self.mail).control.quit
    }

    #[inline]
    pub(super) fn take_attention(&self) -> bool {
        self.attention.load(Relaxed) && self.attention.swap(false, Relaxed)
    }

    /// The controls and requests, if either is new.
    pub(super) fn collect(&self) -> Option<(Control, Vec<Request>)> {
        let mut mail = lock(&self.mail);
        std::mem::take(&mut mail.unread).then(|| (mail.control.clone(), std::mem::take(&mut mail.requests)))
    }

    pub(super) fn take_single_step(&self) -> bool {
        let steps = &mut lock(&self.mail).control.single_steps;
        std::mem::replace(steps, steps.saturating_sub(1)) > 0
    }

    /// Waits until the viewer sends a command or a request, or `at_most` has passed.
    pub(super) fn wait(&self, at_most: Duration) {
        drop(self.posted.wait_timeout_while(lock(&self.mail), at_most, |mail| !mail.unread));
    }

    pub(super) fn publish(&self, snapshot: Snapshot) {
        let _stale = lock(&self.snapshot).replace(snapshot);
    }

    /// Takes the latest snapshot, if there is a new one, and asks for another.
    pub(super) fn take_snapshot(&self) -> Option<Snapshot> {
        self.attention.store(true, Relaxed);
        lock(&self.snapshot).take()
    }

    pub(super) fn notice(&self) -> MutexGuard<'_, Option<String>> {
        lock(&self.notice)
    }

    pub(super) fn traces(&self) -> MutexGuard<'_, Vec<Trace>> {
        lock(&self.traces)
    }
}
