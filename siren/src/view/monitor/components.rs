//! The Components tab: each clock and its share of the time, the wiring, and the variables.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Paragraph, Row, Table};

use super::app::App;
use super::palette::ACCENT;
use super::widgets::{padded, values};
use crate::component::Kind;
use crate::view::words::{label, short};

const BAR: usize = 12;

impl App {
    pub(super) fn draw_results(&self, frame: &mut Frame<'_>, area: Rect) {
        let rows =
            self.viewer_side.catalogue.results.iter().map(|(name, _)| name.as_str()).zip(&self.viewer_side.now.results);
        let skipped = self.scroll.min(rows.len().saturating_sub(area.height.saturating_sub(2).into()));
        frame.render_widget(values(rows.skip(skipped)).block(padded("Variables")), area);
    }

    pub(super) fn draw_components(&mut self, frame: &mut Frame<'_>, area: Rect) {
        let (plan, now) = (&self.viewer_side.catalogue.plan, &self.viewer_side.now);
        self.scroll = self.scroll.min(plan.entries.len().max(plan.connections.len()).max(now.results.len()) - 1);
        let height = (plan.entries.len().min(200) as u16 + 3).min(area.height / 2);
        let [top, rest] = Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area);
        let [left, right] = Layout::horizontal([Constraint::Fill(3), Constraint::Fill(2)]).areas(rest);
        // A list scrolls only as far as it needs to.
        let skipped = |count: usize, rows: u16| self.scroll.min(count.saturating_sub(rows.into()));

        let total: f64 = now.clocks.iter().map(|(_, cost)| cost.as_secs_f64()).sum();
        let rows = plan.entries.iter().zip(&now.clocks).map(|(entry, (clock, cost))| {
            let share = cost.as_secs_f64() / total.max(f64::MIN_POSITIVE);
            let mut cells = vec![Line::from(label(&entry.name)).bold(), entry.kind.name().into()];
            if entry.kind != Kind::Function {
                cells.extend(clock.map(|number| short(number).into()));
                let bar = "█".repeat((share * BAR as f64).round() as usize).fg(ACCENT);
                cells.push(Line::from(vec![format!("{:3.0}% ", 100.0 * share).into(), bar]));
            }
            Row::new(cells)
        });
        let widest = plan.entries.iter().map(|entry| entry.name.len()).max().unwrap_or(0).clamp(4, 30) as u16;
        let columns = [widest + 1, 9, 10, 10, 10, BAR as u16 + 5].map(Constraint::Length);
        let table = Table::new(rows.skip(skipped(plan.entries.len(), height.saturating_sub(3))), columns)
            .header(Row::new(["name", "kind", "clock", "time step", "timescale", "share of time"]).underlined())
            .block(padded("Components").title(Line::from(format!(" {} ", now.engine).reset()).right_aligned()));
        frame.render_widget(table, top);

        let wire = |text: String| {
            let (from, to) = text.split_once(" -> ").unwrap_or((&text, ""));
            match text.len() + 5 <= left.width.into() {
                true => vec![Line::from(vec![label(from).into(), " → ".fg(ACCENT).bold(), label(to).into()])],
                false => vec![label(from).into(), Line::from(vec!["  → ".fg(ACCENT).bold(), label(to).into()])],
            }
        };
        let mut lines: Vec<_> = plan.connections.iter().flat_map(|connection| wire(connection.to_string())).collect();
        lines.drain(..skipped(lines.len(), left.height.saturating_sub(2)));
        lines.extend(plan.connections.is_empty().then(|| "There are no connectors.".into()));
        frame.render_widget(Paragraph::new(lines).block(padded("Wiring")), left);
        self.draw_results(frame, right);
    }
}
