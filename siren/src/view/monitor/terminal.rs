//! Taking over the terminal, and giving it back however the program ends.

use std::io::{self, IsTerminal, Stdout, stdout};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};

use crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode};
use crossterm::{cursor, execute};
use ratatui::backend::CrosstermBackend;
use ratatui::{Frame, Terminal};

use crate::report::board::Board;

/// What the panic hook and the signal handlers share with the screen. They stay for the life of the
/// process, and do nothing new while no monitor is up.
struct Hooks {
    idle: Arc<AtomicBool>,
    signalled: Arc<AtomicBool>,
}

static HOOKS: OnceLock<Hooks> = OnceLock::new();

fn hooks() -> &'static Hooks {
    HOOKS.get_or_init(|| {
        let hooks = Hooks { idle: Arc::new(true.into()), signalled: Arc::default() };
        let previous = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            previous(panic);
        }));
        hooks
    })
}

/// Makes a signal that would end the program close the monitor first.
///
/// It overrides the program's own handlers for good, so only code that owns `main` may call it.
#[cfg(feature = "cli")]
pub(crate) fn catch_signals() {
    for &signal in signal_hook::consts::TERM_SIGNALS {
        // These fail only for signals that cannot be caught.
        let _ = signal_hook::flag::register_conditional_default(signal, Arc::clone(&hooks().idle));
        let _ = signal_hook::flag::register(signal, Arc::clone(&hooks().signalled));
    }
}

fn restore() {
    // Drawing holds this lock too, so no frame can land after the screen has been left.
    let mut out = stdout().lock();
    if HOOKS.get().is_some_and(|hooks| !hooks.idle.swap(true, SeqCst)) {
        // If the terminal has gone, there is nothing to restore.
        let _ = execute!(out, LeaveAlternateScreen, cursor::Show);
        let _ = disable_raw_mode();
        Board::set_watched(false);
    }
}

/// The terminal, for as long as the monitor has it.
pub(crate) struct Screen(Terminal<CrosstermBackend<Stdout>>);

impl Screen {
    /// Takes the terminal, unless there is none or another monitor has it.
    pub(crate) fn open() -> io::Result<Option<Self>> {
        let dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        if dumb || !stdout().is_terminal() || !io::stdin().is_terminal() {
            return Ok(None);
        }
        let terminal = Terminal::new(CrosstermBackend::new(stdout()))?;
        if !hooks().idle.swap(false, SeqCst) {
            return Ok(None);
        }
        let screen = Self(terminal);
        hooks().signalled.store(false, SeqCst);
        Board::set_watched(true);
        enable_raw_mode()?;
        execute!(stdout(), EnterAlternateScreen)?;
        Ok(Some(screen))
    }

    pub(super) fn was_signalled(&self) -> bool {
        hooks().signalled.load(SeqCst)
    }

    /// Draws a frame. Returns `false` if a panic has taken the screen away.
    pub(super) fn draw(&mut self, render: impl FnOnce(&mut Frame<'_>)) -> io::Result<bool> {
        let _out = stdout().lock();
        if hooks().idle.load(SeqCst) {
            return Ok(false);
        }
        self.0.draw(render).map(|_| true)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}
