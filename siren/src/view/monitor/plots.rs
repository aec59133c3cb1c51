//! The Plots tab: a list of all that can be charted, and the chart.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Row, Table, TableState};

use super::app::App;
use super::chart;
use super::palette::ACCENT;
use super::widgets::{panel, selected};
use crate::view::session::Subject;
use crate::view::words::{brief, label, short};

impl App {
    pub(super) fn move_subject(&mut self, by: isize) {
        let all: Vec<_> = self.viewer_side.subjects().map(|(subject, _)| subject).collect();
        let at = all.iter().position(|&it| Some(it) == self.viewer_side.subject()).unwrap_or(0);
        self.viewer_side.plots.chosen = all.get(at.saturating_add_signed(by)).or(all.last()).copied();
    }

    pub(super) fn draw_plots(&mut self, frame: &mut Frame<'_>, area: Rect) {
        let viewer_side = &self.viewer_side;
        let row = |(subject, name): (Subject, &str)| {
            let sign = match subject {
                Subject::Plot(_) => "≈",
                Subject::Source(k) if viewer_side.plots.against == Some(k) => "x",
                Subject::Source(k) if viewer_side.plots.group.contains(&k) => "●",
                Subject::Source(k) if viewer_side.catalogue.sources[k].is_spread => "▟",
                Subject::Source(_) => " ",
            };
            let mut results = viewer_side.catalogue.results.iter().zip(&viewer_side.now.results);
            let value = results.find(|((own, _), _)| own == name).map(|(_, value)| brief(value));
            let value = value
                .or_else(|| if let Subject::Source(k) = subject { viewer_side.latest(k).map(short) } else { None });
            Row::new([
                sign.fg(ACCENT).into(),
                label(name).into(),
                Line::from(value.unwrap_or_default()).right_aligned(),
            ])
        };
        let widest = viewer_side.subjects().map(|(_, name)| name.chars().count()).max().unwrap_or(0).min(32) as u16;
        let width = (widest + 15).min(area.width / 3);
        let [list, rest] = Layout::horizontal([Constraint::Length(width), Constraint::Fill(1)]).areas(area);
        let columns = [Constraint::Length(1), Constraint::Min(widest), Constraint::Fill(1)];
        let table =
            Table::new(viewer_side.subjects().map(row), columns).block(panel("Charts")).row_highlight_style(selected());
        let at = viewer_side.subjects().position(|(it, _)| Some(it) == viewer_side.subject());
        frame.render_stateful_widget(table, list, &mut TableState::new().with_selected(at));
        chart::draw(frame, rest, &viewer_side.chart(), self.palette);
    }
}
