//! The plots, log and description that the code of a run posts, and a viewer reads.
#![cfg_attr(not(every_viewer), allow(dead_code, reason = "each viewer reads only a part"))]

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fmt;
use std::io::Write;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::scope::Scope;
use super::series::{Series, Track};
use crate::base::text::printable;

const LOG_LINES: usize = 2000;
const LONGEST_LINE: usize = 1000;
/// How many earlier replicates a viewer shows.
pub(crate) const OVERLAID: usize = 16;
const PLOTS: usize = 64;
const SERIES_PER_PLOT: usize = 64;

/// How serious a [`log!`](crate::log) message is.
///
/// ```
/// # use siren::prelude::*;
/// assert!(LogType::Warning < LogType::Error);
/// assert_eq!(LogType::Warning.to_string(), "warning");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum LogType {
    /// Something worth noticing.
    Info,
    /// Something that may be wrong.
    Warning,
    /// Something that is wrong.
    Error,
    /// Something that makes the results worthless.
    Critical,
}

impl fmt::Display for LogType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Error => "error",
            Self::Critical => "critical",
        })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Plot {
    pub(crate) name: String,
    pub(crate) axes: [String; 2],
    pub(crate) series: Vec<Track>,
}

/// How far a sweep or a search has got.
#[derive(Clone, Debug, Default)]
pub(crate) struct Progress {
    pub(crate) done: u64,
    pub(crate) total: u64,
    pub(crate) note: String,
    /// The axis labels for `results`, which plots a result of each run against what was varied.
    pub(crate) axes: [String; 2],
    pub(crate) results: Series,
}

#[derive(Debug, Default)]
pub(crate) struct Posts {
    pub(crate) description: String,
    pub(crate) plots: Vec<Plot>,
    /// The latest lines of the log.
    pub(crate) log: VecDeque<(LogType, String)>,
    /// How many lines have been logged in all, including those dropped from `log`.
    pub(crate) logged: u64,
    pub(crate) progress: Progress,
}

/// The plots, log and description that one run, or the replicates of one study, share with a viewer. A run with no
/// viewer has no board.
#[derive(Clone, Debug, Default)]
pub(crate) struct Board(Arc<Mutex<Posts>>);

/// Whether the monitor is using the terminal.
static WATCHED: AtomicBool = AtomicBool::new(false);
/// The log of the program that hosts Siren, such as Python, which stands in for standard error.
pub(crate) static HOST_LOG: std::sync::OnceLock<fn(LogType, &str)> = std::sync::OnceLock::new();
/// The boards that viewers are showing. `AUDIENCES` counts them, so that `plot!` can check without a lock.
static SHOWN: Mutex<Vec<Board>> = Mutex::new(Vec::new());
static AUDIENCES: AtomicUsize = AtomicUsize::new(0);

fn shown() -> MutexGuard<'static, Vec<Board>> {
    SHOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

thread_local! {
    /// The description and plots set up outside any run, for the next viewer that this thread opens.
    static PREPARED: RefCell<Board> = RefCell::default();
}

/// A guard that marks a board as shown by a viewer. The latest such board also receives posts made outside any run, as
/// from a thread that a model has started.
pub(crate) struct ShownGuard(pub(crate) Board);

impl ShownGuard {
    pub(crate) fn of(board: Board) -> Self {
        shown().push(board.clone());
        AUDIENCES.fetch_add(1, Ordering::SeqCst);
        Self(board)
    }
}

impl Drop for ShownGuard {
    fn drop(&mut self) {
        let mut shown = shown();
        shown.iter().rposition(|board| Arc::ptr_eq(&board.0, &self.0.0)).map(|place| shown.remove(place));
        AUDIENCES.fetch_sub(1, Ordering::SeqCst);
    }
}

impl Board {
    /// Creates the board of a viewer. It starts with the description and the empty plots that this thread has set up.
    pub(crate) fn open() -> Self {
        PREPARED.take()
    }

    /// Locks the posts. Hold the lock only to copy from them, since a simulation that posts waits for it.
    pub(crate) fn lock(&self) -> MutexGuard<'_, Posts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The board that the code on this thread posts to.
    fn current() -> Option<Self> {
        let scope = Scope::current();
        if scope.in_run { scope.board } else { shown().last().cloned() }
    }

    /// Like [`current`](Self::current), but outside a run it falls back on the board prepared for the next viewer.
    fn current_or_next() -> Option<Self> {
        Self::current().or_else(|| (!Scope::current().in_run).then(|| PREPARED.with_borrow(Self::clone)))
    }

    /// Records whether the monitor is using the terminal.
    pub(crate) fn set_watched(watched: bool) {
        WATCHED.store(watched, Ordering::SeqCst);
    }

    pub(crate) fn is_watched() -> bool {
        WATCHED.load(Ordering::Relaxed)
    }
}

impl Posts {
    /// Starts the plots of a new replicate. If `later`, the lines of the latest few replicates are kept to overlay.
    pub(crate) fn renew(&mut self, later: bool) {
        let kept = if later { OVERLAID } else { 0 };
        self.plots.iter_mut().flat_map(|plot| &mut plot.series).for_each(|track| track.renew(kept));
    }

    fn plot(&mut self, name: &str) -> Option<&mut Plot> {
        let new = || Plot { name: name.to_owned(), axes: Default::default(), series: Vec::new() };
        find_or_add(&mut self.plots, PLOTS, |plot| plot.name == name, new)
    }
}

fn find_or_add<T>(
    items: &mut Vec<T>,
    limit: usize,
    is: impl Fn(&T) -> bool,
    new: impl FnOnce() -> T,
) -> Option<&mut T> {
    let at = items.iter().position(is).unwrap_or(items.len());
    if at == items.len() && at < limit {
        items.push(new());
    }
    items.get_mut(at)
}

/// Implements `description!`.
pub fn describe(text: impl fmt::Display) {
    let text = text.to_string();
    Board::current_or_next().into_iter().for_each(|board| board.lock().description.clone_from(&text));
}

/// Implements `addplot!`.
pub fn add_plot(name: &str, x: &str, y: &str) {
    if let Some(board) = Board::current_or_next()
        && let Some(plot) = board.lock().plot(name)
    {
        plot.axes = [x.to_owned(), y.to_owned()];
    }
}

/// A call of `plot!` or `log!` that is delayed, because the work that made it may be rolled back.
pub(super) enum Post {
    Point([String; 2], [f64; 2]),
    Line(LogType, String),
}

impl Post {
    pub(super) fn send(self) {
        match self {
            Self::Point([name, series], [x, y]) => plot(&name, &series, x, y),
            Self::Line(level, message) => log(level, message),
        }
    }
}

/// Implements `plot!`.
#[inline]
pub fn plot(name: &str, series: &str, x: f64, y: f64) {
    if AUDIENCES.load(Ordering::Relaxed) > 0 {
        add_point(name, series, x, y);
    }
}

fn add_point(name: &str, series: &str, x: f64, y: f64) {
    let Scope { muted: false, held, .. } = Scope::current() else { return };
    if let Some(held) = held {
        held.push(Post::Point([name, series].map(String::from), [x, y]));
    } else if let Some(board) = Board::current()
        && let Some(plot) = board.lock().plot(name)
        && let Some(series) =
            find_or_add(&mut plot.series, SERIES_PER_PLOT, |s| s.name == series, || Track::new(series))
    {
        series.now.push(x, y);
    }
}

/// Implements `log!`.
pub fn log(level: LogType, message: impl fmt::Display) {
    log_dyn(level, &message);
}

fn log_dyn(level: LogType, message: &dyn fmt::Display) {
    let Scope { muted: false, held, .. } = Scope::current() else { return };
    if let Some(held) = held {
        return held.push(Post::Line(level, message.to_string()));
    }
    let (message, is_watched) = (printable(&message.to_string()), Board::is_watched());
    if let Some(log) = HOST_LOG.get() {
        log(level, &message);
    } else if !is_watched {
        // A closed standard error is no reason to fail a run.
        let _ = writeln!(std::io::stderr(), "{level}: {message}");
    }
    // While a monitor has the terminal, its log stands in for standard error.
    let Some(board) = Board::current().or_else(|| shown().last().filter(|_| is_watched).cloned()) else { return };
    let mut board = board.lock();
    for line in message.lines() {
        if board.log.len() == LOG_LINES {
            board.log.pop_front();
        }
        board.log.push_back((level, line.chars().take(LONGEST_LINE).collect()));
        board.logged += 1;
    }
}

/// Adds a plot to the monitor, the window and `--plot`: `addplot!(name, x_label, y_label)`.
///
/// Each argument is a `&str` or a `String`. There can be up to 64 plots of up to 64 series.
///
/// ```
/// # use siren::prelude::*;
/// addplot!("Speed", "time", String::from("mean speed"));
/// plot!("Speed", "starlings", 0, 1.5);
/// ```
#[macro_export]
macro_rules! addplot {
    ($name:expr, $x:expr, $y:expr $(,)?) => {
        $crate::__private::board::add_plot(&$name, &$x, &$y)
    };
}

/// Adds a point to a plot: `plot!(name, series, x, y)`, with any number types.
///
/// It is safe from any thread, and does nothing if no viewer or `--plot` would show it. The plot is made if
/// [`addplot!`] has not made it. Points that are not finite are left out.
///
/// See [`addplot!`] for an example.
#[macro_export]
macro_rules! plot {
    ($name:expr, $series:expr, $x:expr, $y:expr $(,)?) => {
        $crate::__private::board::plot(&$name, &$series, $crate::__private::to_f64($x), $crate::__private::to_f64($y))
    };
}

/// Logs a message in the monitor, or on standard error if there is none. It is safe from any thread.
///
/// ```
/// # use siren::prelude::*;
/// let left = 3;
/// log!(LogType::Warning, "only {left} wolves are left");
/// log!(LogType::Info, String::from("spring"));
/// ```
#[macro_export]
macro_rules! log {
    ($level:expr, $format:literal $(, $($arguments:tt)*)?) => {
        $crate::__private::board::log($level, ::core::format_args!($format $(, $($arguments)*)?))
    };
    ($level:expr, $message:expr $(,)?) => {
        $crate::__private::board::log($level, &$message)
    };
}

/// Sets the text of the monitor's description pop-up, in place of the components' doc comments.
///
/// ```
/// # use siren::prelude::*;
/// let wolves = 40;
/// description!(format!("{wolves} wolves hunt a flock of sheep."));
/// ```
#[macro_export]
macro_rules! description {
    ($text:expr $(,)?) => {
        $crate::__private::board::describe(&$text)
    };
}
