//! Showing a run while it goes.
#![cfg_attr(not(every_viewer), allow(dead_code, unused_imports, reason = "each viewer uses only a part"))]

#[cfg(any(viewer, feature = "pictures"))]
mod chart;
#[cfg(monitor)]
pub(crate) mod monitor;
#[cfg(any(viewer, feature = "pictures"))]
mod paint;
#[cfg(feature = "pictures")]
pub(crate) mod pictures;
#[cfg(viewer)]
mod session;
#[cfg(feature = "visualization")]
pub(crate) mod window;
mod words;

use std::sync::{Arc, OnceLock};

#[cfg(feature = "pictures")]
pub use {chart::Chart, pictures::Animation};

use crate::base::board::LogType;
use crate::base::error::{Error, Result};
use crate::run::{Failure, Problem, Run, Solution};
use crate::study::{Order, Study, Watcher};

/// A function that carries out a study under a watcher. Its `bool` is true after a restart, when it may replace the
/// files that it wrote before.
pub(crate) type Job<'a> = dyn FnMut(&Study, &mut (dyn Watcher + Send), bool) -> Result + Send + 'a;

/// What a restart would do to a job's files.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Files {
    #[default]
    None,
    Replaceable,
    Fixed,
}

#[derive(Default)]
pub(crate) struct Showing {
    pub(crate) title: String,
    pub(crate) paused: bool,
    pub(crate) files: Files,
    /// The models to offer, if the program was started with no arguments. A window is then wanted even with no
    /// terminal, as after a double click.
    pub(crate) menu: Option<Arc<Menu>>,
}

/// The models that a viewer offers. To choose one, it notes the index here and closes.
pub(crate) struct Menu {
    /// Each model's name and description.
    pub(crate) models: Vec<(String, String)>,
    pub(crate) current: usize,
    pub(crate) chosen: OnceLock<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Viewer {
    Window,
    Monitor,
    None,
}

impl Viewer {
    /// The viewer that the environment variable `SIREN_VIEW` names, if any.
    pub(crate) fn named() -> Result<Option<Self>> {
        let needs = |feature| Err(Error::usage(format!("SIREN_VIEW asks for what needs Siren's `{feature}` feature")));
        match std::env::var_os("SIREN_VIEW").unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "" => Ok(None),
            "window" if cfg!(not(feature = "visualization")) => needs("visualization"),
            "monitor" if cfg!(not(monitor)) => needs("monitor"),
            "window" => Ok(Some(Self::Window)),
            "monitor" => Ok(Some(Self::Monitor)),
            "none" => Ok(Some(Self::None)),
            other => Err(Error::unknown("SIREN_VIEW names no viewer", other, ["window", "monitor", "none"])),
        }
    }
}

pub(crate) fn warn_if_unoptimized() {
    if cfg!(unoptimized) {
        crate::log!(
            LogType::Warning,
            "this build is not optimised, so it runs many times slower than one with `--release`"
        );
    }
}

/// Does a job in the window, or else in the monitor, or else with no viewer.
#[cfg_attr(not(viewer), expect(unused_variables))]
pub(crate) fn carry_out(study: &Study, showing: Option<Showing>, job: &mut Job<'_>) -> Result {
    let job: &mut Job<'_> = &mut |study, watcher, again| {
        warn_if_unoptimized();
        job(study, watcher, again)
    };
    if let Some(showing) = showing {
        let named = Viewer::named()?;
        #[cfg(feature = "visualization")]
        if named.map_or_else(|| window::is_wanted(&showing), |viewer| viewer == Viewer::Window) {
            return window::watch(study, &showing, job);
        }
        #[cfg(monitor)]
        if named != Some(Viewer::None)
            && let Some(screen) = monitor::Screen::open()?
        {
            return monitor::watch(screen, study, &showing, job);
        }
    }
    job(study, &mut (), false)
}

/// The function that `simulate!` expands to.
pub fn simulate(
    problem: impl Into<Problem>,
    run: impl Into<Run>,
    replicates: u64,
    show: bool,
) -> Result<Vec<Solution>, Failure> {
    let (study, mut saved) = (Study::new(problem, run).replicates(replicates), Vec::new());
    let showing = Showing { title: study.problem.components().join(" + "), ..Showing::default() };
    let outcome = carry_out(&study, (show && replicates > 0).then_some(showing), &mut |study, watcher, _| {
        saved.clear();
        study.supervised(Order::InTurn, false)?.carry_out(watcher, &mut saved).map(drop)
    });
    match outcome {
        Ok(()) => Ok(saved),
        Err(error) => Err(Failure { error, saved }),
    }
}

/// Runs replicates of a model in the terminal monitor, and returns a [`Solution`](crate::Solution) for each.
///
/// `simulate!(model, steps, replicates)` takes a [`Problem`](crate::Problem) or a lone component. In
/// place of the number of steps it takes a [`Run`](crate::Run), to set a seed, an end time or what to
/// save. A fourth argument of `false` turns the monitor off, as does having no terminal.
///
/// The monitor stays up after the run, until the user quits. Quitting sooner ends the run with the results so far,
/// while Ctrl-C or a signal such as SIGTERM ends it with a failure. To restore the terminal, Siren handles these
/// signals from then on; with no monitor up, they do what they did before. After a restart, the results are those of
/// the latest run.
///
/// With the `visualization` feature and a display, a window takes the monitor's place. In a browser the macro returns
/// at once, with no solutions, and the page goes on by itself.
///
/// ```
/// # use siren::prelude::*;
/// # #[component]
/// # struct Walk { #[state] x: f64 }
/// # impl Model for Walk {
/// #     fn step(&mut self, ctx: &mut Context) -> Result { self.x += ctx.rng().normal(0.0, 1.0); Ok(()) }
/// # }
/// let runs = simulate!(Walk::default(), 100, 3, false)?;
/// assert_ne!(runs[0]["x"], runs[1]["x"]);
/// # Ok::<(), Error>(())
/// ```
#[macro_export]
macro_rules! simulate {
    ($model:expr, $steps:expr, $replicates:expr $(,)?) => {
        $crate::simulate!($model, $steps, $replicates, true)
    };
    ($model:expr, $steps:expr, $replicates:expr, $show:expr $(,)?) => {
        $crate::__private::simulate($model, $steps, $replicates, $show)
    };
}
