//! The parts of the screen around every tab: the tabs' names, the status, the keys and the pop-ups.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Clear, Padding, Paragraph, Wrap};

use super::app::{App, Popup, Prompt, TABS, Tab};
use super::keys::HELP;
use super::palette::{ACCENT, BAD, CAUTION, GOOD};
use super::widgets::{brand, gauge, hints, panel, selected};
use crate::base::text::printable;
use crate::view::session::Phase;
use crate::view::words::label;

/// The top line, the body, the status and the bottom line.
pub(super) fn rows(area: Rect) -> [Rect; 4] {
    Layout::vertical([Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1), Constraint::Length(1)])
        .areas(area)
}

/// Draws the top line, with the processor and memory usage at the right if there is room.
pub(super) fn draw_top(frame: &mut Frame<'_>, area: Rect, line: Line<'_>, usage: &str) {
    if line.width() + usage.len() + 2 <= area.width.into() {
        frame.render_widget(Line::from(format!("{usage} ")).right_aligned(), area);
    }
    frame.render_widget(line, area);
}

fn help() -> Text<'static> {
    let section = |&(title, keys): &(&'static str, &'static [(&str, &'static str)])| {
        let titles = std::iter::once(title).chain(std::iter::repeat(""));
        titles.zip(keys).map(|(title, &(key, deed))| {
            Line::from(vec![format!("{title:<10}").bold(), format!("{key:<11}").bold().fg(ACCENT), deed.into()])
        })
    };
    HELP.iter().flat_map(section).collect()
}

impl App {
    pub(super) fn draw(&mut self, frame: &mut Frame<'_>) {
        let [top, body, status, bottom] = rows(frame.area());
        self.canvas = None;
        match self.tab() {
            Tab::World => self.draw_world(frame, body),
            Tab::Plots => self.draw_plots(frame, body),
            Tab::Components => self.draw_components(frame, body),
            Tab::Controls => self.draw_controls(frame, body),
            Tab::Log => self.log.draw(frame, body),
        }
        draw_top(frame, top, self.tabs(top.width), &self.usage.text);
        self.draw_status(frame, status);
        frame.render_widget(self.bottom_line(), bottom);
        match self.popup {
            Some(Popup::Help) => self.draw_popup(frame, body, "Keys", help()),
            Some(Popup::Description) => {
                let text = Some(printable(&self.viewer_side.description)).filter(|text| !text.is_empty());
                self.draw_popup(
                    frame,
                    body,
                    "Description",
                    text.unwrap_or_else(|| "This model has no description.".into()).into(),
                );
            }
            Some(Popup::Models(marked)) => self.draw_menu(frame, body, marked),
            None => {}
        }
    }

    fn tabs(&self, width: u16) -> Line<'static> {
        let (mut line, unseen) =
            (brand(&self.viewer_side.title.chars().take(24).collect::<String>()), self.log.unseen());
        let is_roomy = line.width() + 52 <= width.into();
        for (tab, number) in TABS.into_iter().zip(1..) {
            let name = Span::from(if is_roomy || tab == self.tab() {
                format!(" {number} {tab:?} ")
            } else {
                format!(" {number} ")
            });
            line.push_span(if tab == self.tab() { name.style(selected()) } else { name });
        }
        line.extend((unseen > 0).then(|| format!("{unseen}!").bold().fg(CAUTION)));
        line
    }

    fn draw_status(&self, frame: &mut Frame<'_>, area: Rect) {
        let (color, share) = match self.viewer_side.now.phase {
            Phase::Finished(_) => (GOOD, 1.0),
            Phase::Failed(_) => (BAD, self.viewer_side.now.progress),
            _ => (if self.viewer_side.control.paused { CAUTION } else { ACCENT }, self.viewer_side.now.progress),
        };
        let text = vec![
            " ".into(),
            self.viewer_side.state().bold().fg(color),
            format!("  {}", self.viewer_side.status().join("  ")).into(),
        ];
        gauge(frame, area, text.into(), share);
    }

    fn bottom_line(&self) -> Line<'_> {
        if let Some((prompt, text)) = &self.prompt {
            let question = match *prompt {
                Prompt::ParameterControl(k) => format!(" {} = ", self.viewer_side.catalogue.knobs[k].name),
                Prompt::Variable => " chart the variable: ".to_owned(),
            };
            return Line::from(vec![question.bold().fg(ACCENT), label(text).into(), " ".reversed()]);
        } else if let Some(notice) = self.viewer_side.notice() {
            return format!(" {notice}").bold().fg(CAUTION).into();
        }
        let running = [("space", if self.viewer_side.control.paused { "resume" } else { "pause" }), ("s", "step")];
        let own: &[_] = match self.tab() {
            _ if matches!(self.popup, Some(Popup::Models(_))) => &[("↑↓", "choose"), ("enter", "run"), ("esc", "back")],
            Tab::World if self.viewer_side.world.can_turn() => {
                &[("+-", "zoom"), ("hjkl", "turn"), ("c", "slice"), ("[]", "move it"), ("i", "inspect")]
            }
            Tab::World => &[("+-", "zoom"), ("i", "inspect")],
            Tab::Plots => &[("↑↓", "choose"), ("enter", "group"), ("x", "phase"), ("l", "log")],
            Tab::Components => &[("↑↓", "scroll")],
            Tab::Controls => &[("←→", "change"), ("enter", "type or act")],
            Tab::Log => &[("↑↓", "scroll"), ("l", "level")],
        };
        let running = running
            .into_iter()
            .chain([("f", if self.viewer_side.control.full_speed { "paced" } else { "full speed" })]);
        let menu = self.viewer_side.menu.as_ref().map(|_| ("m", "models"));
        let keys = [("?", "help"), ("q", "quit")]
            .into_iter()
            .chain(menu)
            .chain(running.filter(|_| !self.viewer_side.has_ended()));
        hints(keys.chain(own.iter().copied()).chain([("r", "restart")]))
    }

    fn draw_popup(&mut self, frame: &mut Frame<'_>, area: Rect, title: &str, text: Text<'_>) {
        // Wrapping at words wastes a little of each line that wraps.
        let inside = usize::from(area.width.min(76).saturating_sub(6));
        let height = |line: &Line<'_>| {
            if line.width() <= inside { 1 } else { line.width().div_ceil(inside.saturating_sub(8).max(1)) }
        };
        let lines = text.iter().map(height).sum::<usize>().min(10_000) as u16;
        let area = area.centered(Constraint::Max(76), Constraint::Max(lines + 4));
        self.scroll = self.scroll.min((lines + 4 - area.height).into());
        let block = panel(title).border_style(ACCENT).padding(Padding::new(2, 2, 1, 0));
        frame.render_widget(Clear, area);
        frame.render_widget(
            Paragraph::new(text).wrap(Wrap { trim: false }).scroll((self.scroll as u16, 0)).block(block),
            area,
        );
    }
}
