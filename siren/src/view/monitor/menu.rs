//! The menu of a program's models.

use crossterm::event::KeyCode;
use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::style::Stylize;
use ratatui::widgets::{Clear, Row, Table, TableState};

use super::Exit;
use super::app::{App, Popup};
use super::keys::lines;
use super::palette::ACCENT;
use super::widgets::{padded, selected};
use crate::view::words::label;

impl App {
    pub(super) fn press_in_menu(&mut self, key: KeyCode, marked: usize) -> Option<Exit> {
        let menu = self.viewer_side.menu.as_ref()?;
        match (key, lines(key)) {
            (KeyCode::Enter, _) => return menu.chosen.set(marked).ok().map(|()| Exit::Quit),
            (KeyCode::Esc | KeyCode::Char('m'), _) => self.popup = None,
            (_, Some(by)) => {
                self.popup = Some(Popup::Models(marked.saturating_add_signed(by).min(menu.models.len() - 1)));
            }
            _ => {}
        }
        None
    }

    pub(super) fn draw_menu(&self, frame: &mut Frame<'_>, area: Rect, marked: usize) {
        let Some(menu) = &self.viewer_side.menu else { return };
        let rows = menu.models.iter().map(|(name, about)| Row::new([label(name).bold(), label(about).into()]));
        let widest = menu.models.iter().map(|(name, _)| name.chars().count().min(30)).max().unwrap_or(0);
        let table = Table::new(rows, [Constraint::Length(widest as u16 + 1), Constraint::Fill(1)]);
        let area = area.centered(Constraint::Max(130), Constraint::Max(menu.models.len().min(1000) as u16 + 2));
        frame.render_widget(Clear, area);
        frame.render_stateful_widget(
            table.row_highlight_style(selected()).block(padded("Models").border_style(ACCENT)),
            area,
            &mut TableState::new().with_selected(marked),
        );
    }
}
