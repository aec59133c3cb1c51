//! The log, filtered by level.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use super::palette::{ACCENT, BAD, CAUTION};
use super::widgets::padded;
use crate::base::board::{Board, LogType};

pub(super) struct Log {
    pub(super) board: Board,
    least: LogType,
    /// How many lines the log is scrolled up from its end.
    pub(super) scroll: usize,
    /// How many lines had been logged when the log was last drawn.
    seen: u64,
}

impl Log {
    pub(super) fn new(board: Board) -> Self {
        Self { board, least: LogType::Info, scroll: 0, seen: 0 }
    }

    pub(super) fn cycle(&mut self) {
        self.scroll = 0;
        self.least = match self.least {
            LogType::Info => LogType::Warning,
            LogType::Warning => LogType::Error,
            LogType::Error => LogType::Critical,
            LogType::Critical => LogType::Info,
        };
    }

    /// How many lines above the level `Info` have come since the log was last drawn.
    pub(super) fn unseen(&self) -> usize {
        let board = self.board.lock();
        board
            .log
            .iter()
            .rev()
            .take((board.logged - self.seen) as usize)
            .filter(|(level, _)| *level > LogType::Info)
            .count()
    }

    pub(super) fn draw(&mut self, frame: &mut Frame<'_>, area: Rect) {
        let (board, height, least) = (self.board.lock(), usize::from(area.height.saturating_sub(2)), self.least);
        let new = board.logged - std::mem::replace(&mut self.seen, board.logged);
        let latest = |count: usize| board.log.iter().rev().take(count).filter(|(level, _)| *level >= least);
        // Someone who has scrolled up stays on the same lines.
        let scroll = self.scroll.saturating_add(if self.scroll > 0 { latest(new as usize).count() } else { 0 });
        self.scroll = scroll.min(latest(usize::MAX).count().saturating_sub(height));
        let shown: Vec<_> = latest(usize::MAX).skip(self.scroll).take(height).cloned().collect();
        drop(board);
        let lines = shown.into_iter().rev().map(|(level, text)| {
            let tag = Span::from(format!("{level:<8}"));
            let tag = match level {
                LogType::Info => tag.fg(ACCENT),
                LogType::Warning => tag.fg(CAUTION),
                LogType::Error => tag.fg(BAD),
                LogType::Critical => tag.fg(BAD).bold().reversed(),
            };
            Line::from(vec![tag, " ".into(), text.into()])
        });
        let mut title = if least > LogType::Info { format!("Log, {least} and above") } else { "Log".to_owned() };
        title.extend((self.scroll > 0).then(|| format!(" ({} newer below)", self.scroll)));
        frame.render_widget(Paragraph::new(lines.collect::<Vec<_>>()).block(padded(&title)), area);
    }
}
