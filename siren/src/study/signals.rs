//! Putting off the end of the process on a signal, until a terminal is restored or files are whole.

use std::io::Write;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{self, RecvTimeoutError::Timeout};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;

use crate::base::board::LogType;
use crate::base::error::Error;
use crate::base::text::printable;

/// Whether a signal ends the process at once.
static FATAL: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| Arc::new(true.into()));
/// The latest [`Signal`] as a number, or 0.
static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
static HOLDS: AtomicUsize = AtomicUsize::new(0);
static CAUGHT: Once = Once::new();
static OWNS_MAIN: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Signal {
    /// Ctrl-C, from a user who is waiting for the program to stop.
    Interrupt = 1,
    /// SIGTERM, SIGQUIT, SIGHUP or SIGUSR1, as from a job scheduler or a dropped connection.
    Terminate = 2,
}

/// Handles the signals for the rest of the process's life. Outside a [`Hold`], each does what it did before.
pub(crate) fn catch() {
    CAUGHT.call_once(|| {
        #[cfg(not(web))]
        for (number, was_fatal) in catchable() {
            let signal = if number == signal_hook::consts::SIGINT { Signal::Interrupt } else { Signal::Terminate };
            // These fail only for signals that cannot be caught.
            let _ = was_fatal.then(|| signal_hook::flag::register_conditional_default(number, Arc::clone(&FATAL)));
            let _ = signal_hook::flag::register_usize(number, Arc::clone(&RECEIVED), signal as usize);
        }
    });
}

/// Each signal to catch, and whether the program has no handler of its own for it.
#[cfg(unix)]
fn catchable() -> impl Iterator<Item = (i32, bool)> {
    use signal_hook::consts::{SIGHUP, SIGUSR1, TERM_SIGNALS};
    TERM_SIGNALS.iter().chain(&[SIGHUP, SIGUSR1]).filter_map(|&number| match handler(number) {
        // Under `nohup` the run must outlive its terminal.
        libc::SIG_IGN if number == SIGHUP => None,
        handler => Some((number, [libc::SIG_DFL, libc::SIG_IGN].contains(&handler))),
    })
}

#[cfg(not(any(unix, web)))]
fn catchable() -> impl Iterator<Item = (i32, bool)> {
    signal_hook::consts::TERM_SIGNALS.iter().map(|&number| (number, true))
}

#[cfg(unix)]
#[expect(unsafe_code, reason = "no safe call says what a signal does now")]
fn handler(signal: i32) -> libc::sighandler_t {
    // SAFETY: All zeros is a valid `sigaction`. With no new action, the call only writes the present one into it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction
    }
}

pub(super) fn are_caught() -> bool {
    CAUGHT.is_completed()
}

/// Declares that the process does nothing but Siren's work, so Siren may end the process if a run hangs.
#[cfg(feature = "cli")]
pub(crate) fn own_main() {
    OWNS_MAIN.store(true, SeqCst);
    catch();
}

pub(super) fn owns_main() -> bool {
    OWNS_MAIN.load(SeqCst)
}

/// A guard that defers signals: while any `Hold` exists, a signal that has been caught is only noted.
///
/// A second signal that comes over a second later ends the process. One that comes sooner does not, since `timeout` and
/// job schedulers send the same signal to both a process and its group.
pub(crate) struct Hold(#[expect(dead_code, reason = "dropping it ends the thread")] mpsc::Sender<()>);

impl Hold {
    pub(crate) fn new() -> Self {
        if HOLDS.fetch_add(1, SeqCst) == 0 {
            RECEIVED.store(0, SeqCst);
            FATAL.store(false, SeqCst);
        }
        let (held, released) = mpsc::channel();
        // If the thread cannot start, a second signal is deferred like the first.
        let _ = std::thread::Builder::new().spawn(move || {
            let still_held = |wait| released.recv_timeout(Duration::from_millis(wait)) == Err(Timeout);
            while still_held(200) {
                if is_signalled() && still_held(1000) {
                    crate::log!(LogType::Info, "the run is stopping; interrupt it again to end it now");
                    return FATAL.store(true, SeqCst);
                }
            }
        });
        Self(held)
    }

    pub(super) fn is_any() -> bool {
        HOLDS.load(SeqCst) > 0
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if HOLDS.fetch_sub(1, SeqCst) == 1 {
            FATAL.store(true, SeqCst);
        }
    }
}

pub(super) fn received() -> Option<Signal> {
    [Signal::Interrupt, Signal::Terminate].into_iter().find(|&signal| RECEIVED.load(SeqCst) == signal as usize)
}

pub(crate) fn is_signalled() -> bool {
    received().is_some()
}

/// Notes a signal that the system does not send: Ctrl-C while the terminal is raw, or the loss of the terminal.
#[cfg(monitor)]
pub(crate) fn receive(signal: Signal) {
    RECEIVED.store(signal as usize, SeqCst);
}

type Cleanup = Arc<dyn Fn() + Send + Sync>;

fn duties() -> MutexGuard<'static, Vec<Cleanup>> {
    static DUTIES: Mutex<Vec<Cleanup>> = Mutex::new(Vec::new());
    DUTIES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Registers a clean-up function for [`end_process`] to call, until this guard is dropped.
pub(crate) struct AtExit(Cleanup);

impl AtExit {
    pub(crate) fn new(duty: impl Fn() + Send + Sync + 'static) -> Self {
        let duty: Cleanup = Arc::new(duty);
        duties().push(Arc::clone(&duty));
        Self(duty)
    }
}

impl Drop for AtExit {
    fn drop(&mut self) {
        duties().retain(|duty| !Arc::ptr_eq(duty, &self.0));
    }
}

/// The last resort when a model's own code will not return: leaves the files and the terminal in order, and exits.
pub(super) fn end_process(reason: &Error) -> ! {
    // The lock is kept, so that a thread that drops an `AtExit` blocks until the process has ended.
    let duties = duties();
    duties.iter().rev().for_each(|duty| duty());
    let _ = writeln!(std::io::stderr(), "error: {}", printable(&reason.to_string()));
    std::process::exit(1)
}
