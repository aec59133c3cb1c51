//! The terminal monitor. The simulation stays on the caller's thread, and the screen gets one of its own.

mod app;
mod chart;
mod components;
mod controls;
mod frame;
mod keys;
mod log;
mod menu;
mod palette;
mod plots;
mod progress;
mod terminal;
mod usage;
mod widgets;
mod world;

use std::io::{self, Write};

pub(crate) use progress::follow;
pub(super) use terminal::Screen;

use self::app::App;
use super::session::{self, Finally};
use super::{Job, Showing};
use crate::base::board::{Board, LogType, ShownGuard};
use crate::base::error::{Error, ErrorKind, Result};
use crate::study::Study;

/// At full speed, snapshots and drawing each take at most `1 / THRIFT` of the time.
const THRIFT: u32 = 100;

enum Exit {
    Quit,
    Interrupted,
    Panicked,
}

/// After the screen has closed, prints the log's lines above the level `Info`, and turns the reason for closing into a
/// result.
fn part(exit: io::Result<Exit>, board: &Board) -> Result {
    for (level, line) in std::mem::take(&mut board.lock().log).iter().filter(|(level, _)| *level > LogType::Info) {
        let _ = writeln!(io::stderr(), "{level}: {line}");
    }
    match exit.map_err(|error| Error::new(format!("the terminal failed: {error}")))? {
        Exit::Quit => Ok(()),
        Exit::Interrupted => Err(Error::of_kind(ErrorKind::Interrupted, "the run was interrupted")),
        Exit::Panicked => Err(Error::new("a thread panicked")),
    }
}

pub(super) fn watch(screen: Screen, study: &Study, showing: &Showing, job: &mut Job<'_>) -> Result {
    // Hold signals here, so that one that comes before the run has started is still noted after the screen closes.
    let ((mut simulation_side, viewer_side), _hold) =
        (session::open(study, showing, THRIFT), crate::study::signals::Hold::new());
    let audience = ShownGuard::of(viewer_side.link.board.clone());
    let (outcome, exit) = std::thread::scope(|scope| {
        let screen = scope.spawn(|| {
            let link = viewer_side.link.clone();
            let _quit = Finally(|| link.command(|control| control.quit = true));
            let mut screen = screen;
            let exit = App::new(viewer_side).run(&mut screen);
            screen.leave(exit)
        });
        (
            simulation_side.run_with_restarts(job, false),
            screen.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        )
    });
    let parted = part(exit, &audience.0);
    simulation_side.sign_off();
    outcome.and(parted)
}
