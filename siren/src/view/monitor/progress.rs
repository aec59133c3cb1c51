//! The screen for a sweep, a search or a sensitivity analysis.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyCode};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout};
use ratatui::style::Stylize;
use ratatui::text::Line;

use super::frame::{draw_top, rows};
use super::keys::is_interrupt;
use super::log::Log;
use super::palette::{ACCENT, Palette};
use super::terminal::Screen;
use super::usage::Usage;
use super::widgets::{brand, gauge, hints};
use super::{Exit, chart, part};
use crate::base::board::{Board, Progress, ShownGuard};
use crate::base::error::Result;
use crate::view::Viewer;
use crate::view::chart::{Chart, Curve, Style};
use crate::view::words::label;

const FRAME: Duration = Duration::from_millis(200);

fn clock(seconds: f64) -> String {
    let whole = seconds as u64;
    format!("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60)
}

struct Follower<'a> {
    title: &'a str,
    started: Instant,
    log: Log,
    usage: Usage,
    is_log_scale: bool,
}

impl Follower<'_> {
    fn draw(&mut self, frame: &mut Frame<'_>, palette: Palette) {
        let Progress { done, total, note, axes, results, .. } = self.log.board.lock().progress.clone();
        let [top, body, status, bottom] = rows(frame.area());
        let [upper, lower] = Layout::vertical([Constraint::Fill(3), Constraint::Fill(1)]).areas(body);
        draw_top(frame, top, brand(self.title), &self.usage.text);
        if axes[0].is_empty() {
            self.log.draw(frame, body);
        } else {
            let curves = vec![Curve { style: Style::Dots, points: results.points, ..Curve::default() }];
            chart::draw(
                frame,
                upper,
                &Chart { axes, curves, log: [false, self.is_log_scale], ..Chart::default() },
                palette,
            );
            self.log.draw(frame, lower);
        }
        let taken = self.started.elapsed().as_secs_f64();
        let left = if done > 0 { clock(taken * total.saturating_sub(done) as f64 / done as f64) } else { "?".into() };
        let text = format!("  {} taken  {left} left  {}", clock(taken), label(&note));
        gauge(
            frame,
            status,
            Line::from(vec![format!(" {done}/{total} runs").bold().fg(ACCENT), text.into()]),
            done as f64 / total as f64,
        );
        frame.render_widget(hints([("q", "stop"), ("l", "log scale")]), bottom);
    }

    fn run(mut self, screen: &mut Screen, has_ended: &AtomicBool) -> io::Result<Exit> {
        let (palette, mut drawn) = (screen.palette, None::<Instant>);
        while !has_ended.load(SeqCst) {
            if drawn.is_none_or(|drawn| drawn.elapsed() >= FRAME) {
                self.usage.refresh();
                drawn = screen.draw(|frame| self.draw(frame, palette))?.then(Instant::now);
            }
            match screen.next_event(super::app::FRAME)? {
                _ if crate::study::signals::is_signalled() => return Ok(Exit::Interrupted),
                Some(Event::Key(key)) if is_interrupt(&key) || key.code == KeyCode::Char('q') => {
                    return Ok(Exit::Interrupted);
                }
                Some(Event::Key(key)) if key.is_press() && key.code == KeyCode::Char('l') => {
                    (self.is_log_scale, drawn) = (!self.is_log_scale, None)
                }
                _ => {}
            }
        }
        Ok(Exit::Quit)
    }
}

/// Shows the progress of `work` until it ends, if there is a terminal. Quitting the monitor interrupts the work.
pub(crate) fn follow<T>(title: &str, work: impl FnOnce(Option<Board>) -> Result<T>) -> Result<T> {
    let Some(screen) = (Viewer::named()? != Some(Viewer::None)).then(Screen::open).transpose()?.flatten() else {
        return work(None);
    };
    screen.tolerate_panics();
    let ShownGuard(board) = &ShownGuard::of(Board::open());
    // Hold signals here, so that one that comes before the work has started is still noted after the screen closes.
    let (has_ended, _hold) = (AtomicBool::new(false), crate::study::signals::Hold::new());
    let follower = Follower {
        title,
        started: Instant::now(),
        log: Log::new(board.clone()),
        usage: Usage::default(),
        is_log_scale: false,
    };
    let (outcome, exit) = std::thread::scope(|scope| {
        let screen = scope.spawn(|| {
            let mut screen = screen;
            let exit = follower.run(&mut screen, &has_ended);
            screen.leave(exit)
        });
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(Some(board.clone()))));
        has_ended.store(true, SeqCst);
        (outcome, screen.join())
    });
    // Keep the result of work that has finished, even if the user had just quit.
    let _ = part(exit.unwrap_or(Ok(Exit::Panicked)), board);
    outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
