//! Taking over the terminal, and giving it back however the program ends.

use std::io::{self, IsTerminal, Stdout, Write, stdout};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use crossterm::event::{self, DisableMouseCapture, EnableMouseCapture, Event};
use crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode};
use crossterm::{cursor, execute};
use ratatui::backend::CrosstermBackend;
use ratatui::{Frame, Terminal};

use super::Exit;
use super::palette::Palette;
use crate::base::board::{Board, LogType};
use crate::study::signals::{self, AtExit, Hold, Signal};

/// True while no monitor has the terminal.
static IDLE: AtomicBool = AtomicBool::new(true);
static TOLERANT: AtomicBool = AtomicBool::new(false);

/// Installs a panic hook that restores the terminal. The hook stays for the life of the process, and does nothing new
/// while no monitor is up.
fn restore_on_panic() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let previous = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            // In a study, a run that panics is recorded and the rest go on.
            if Board::is_watched() && TOLERANT.load(SeqCst) {
                return crate::log!(LogType::Error, panic);
            }
            restore();
            previous(panic);
        }));
    });
}

fn restore() {
    // Drawing holds this lock too, so no frame can land after the screen has been left.
    let mut out = stdout().lock();
    if !IDLE.swap(true, SeqCst) {
        // Try each command even if an earlier one fails. On Windows the first fails if the mouse was never captured.
        let _ = execute!(out, DisableMouseCapture);
        let _ = execute!(out, LeaveAlternateScreen);
        let _ = execute!(out, cursor::Show);
        let _ = disable_raw_mode();
        Board::set_watched(false);
    }
}

/// Standard output that ignores write errors, as from a closed terminal. On such an error ratatui would print a
/// message, and panic in doing so.
struct Lenient(Stdout);

impl Write for Lenient {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let _ = self.0.write_all(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let _ = self.0.flush();
        Ok(())
    }
}

/// The terminal, for as long as the monitor has it.
pub(crate) struct Screen {
    terminal: Terminal<CrosstermBackend<Lenient>>,
    pub(super) palette: Palette,
    _hold: Hold,
    _at_exit: AtExit,
}

impl Screen {
    /// Takes the terminal, unless there is none or another monitor has it.
    pub(crate) fn open() -> io::Result<Option<Self>> {
        let dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        if dumb || !stdout().is_terminal() || !io::stdin().is_terminal() {
            return Ok(None);
        }
        let terminal = Terminal::new(CrosstermBackend::new(Lenient(stdout())))?;
        restore_on_panic();
        if !IDLE.swap(false, SeqCst) {
            return Ok(None);
        }
        signals::catch();
        let screen =
            Self { terminal, palette: Palette::from_environment(), _hold: Hold::new(), _at_exit: AtExit::new(restore) };
        TOLERANT.store(false, SeqCst);
        Board::set_watched(true);
        enable_raw_mode()?;
        execute!(stdout(), EnterAlternateScreen)?;
        Ok(Some(screen))
    }

    /// Makes a panic go to the log, where it would otherwise close the monitor.
    pub(super) fn tolerate_panics(&self) {
        TOLERANT.store(true, SeqCst);
    }

    /// Captures or releases the mouse. While the monitor has the mouse, the terminal cannot select text with it.
    pub(super) fn take_mouse(&self, take: bool) -> io::Result<()> {
        let mut out = stdout().lock();
        if take && !IDLE.load(SeqCst) { execute!(out, EnableMouseCapture) } else { execute!(out, DisableMouseCapture) }
    }

    /// The next key or other event, if one comes within `wait`. It fails if the terminal has closed.
    pub(super) fn next_event(&self, wait: Duration) -> io::Result<Option<Event>> {
        if !io::stdin().is_terminal() {
            return Err(io::Error::other("it has closed"));
        }
        // With a wait of zero, crossterm would not check for events at all.
        event::poll(wait.max(Duration::from_millis(1)))?.then(event::read).transpose()
    }

    /// Passes on how a screen's loop ended. Unless the user has simply quit, the study is stopped as by a signal.
    pub(super) fn leave(self, exit: io::Result<Exit>) -> io::Result<Exit> {
        match exit {
            _ if signals::is_signalled() => {}
            Ok(Exit::Interrupted) => signals::receive(Signal::Interrupt),
            Err(_) => signals::receive(Signal::Terminate),
            Ok(Exit::Quit | Exit::Panicked) => {}
        }
        exit
    }

    /// Draws a frame. Returns `false` if a panic has taken the screen away.
    pub(super) fn draw(&mut self, render: impl FnOnce(&mut Frame<'_>)) -> io::Result<bool> {
        let _out = stdout().lock();
        if IDLE.load(SeqCst) {
            return Ok(false);
        }
        let drawn = self.terminal.draw(|frame| {
            render(frame);
            self.palette.apply(frame.buffer_mut());
        });
        drawn.map(|_| true)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}
