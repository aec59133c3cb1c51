//! The Controls tab: parameters and actions.

use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Row, Table, TableState};

use super::app::{App, Prompt};
use super::palette::{ACCENT, CAUTION, GOOD};
use super::widgets::{padded, selected};
use crate::data::value::Value;
use crate::view::session::{ControlKind, ParameterControl, Request};
use crate::view::words::{brief, label, with_unit};

fn summary<'a>(doc: &str) -> Line<'a> {
    label(doc.lines().next().unwrap_or("")).into()
}

impl App {
    pub(super) fn move_control(&mut self, by: isize) {
        let count = self.viewer_side.catalogue.knobs.len() + self.viewer_side.catalogue.actions.len();
        self.control = self.control.saturating_add_signed(by).min(count.saturating_sub(1));
    }

    pub(super) fn nudge(&mut self, up: bool) {
        let knob = self.viewer_side.catalogue.knobs.get(self.control).zip(self.viewer_side.setting(self.control));
        if let Some(value) = knob.and_then(|(knob, value)| knob.nudge(value, up)) {
            self.viewer_side.request(Request::Set(self.control, value));
        }
    }

    pub(super) fn use_control(&mut self) {
        let (knobs, actions) = (&self.viewer_side.catalogue.knobs, &self.viewer_side.catalogue.actions);
        match knobs.get(self.control).map(|knob| knob.travel) {
            Some(ControlKind::Switch | ControlKind::Choice(_)) => self.nudge(true),
            Some(_) => self.prompt = Some((Prompt::ParameterControl(self.control), String::new())),
            None if actions.is_empty() => {}
            None => self.viewer_side.request(Request::Act(self.control - knobs.len())),
        }
    }

    pub(super) fn draw_controls(&self, frame: &mut Frame<'_>, area: Rect) {
        let (catalogue, block) = (&self.viewer_side.catalogue, padded("Parameters and actions"));
        let knob = |(knob, (value, wanted)): (&ParameterControl, &(Value, Option<Value>))| {
            let (declaration, choices) = (knob.found.declaration, knob.found.ty().choices().join(", "));
            let later = wanted.as_ref().map(|wanted| format!(" → {}", brief(wanted)).fg(CAUTION));
            [
                with_unit(&knob.name, declaration.unit).into(),
                Line::from_iter([brief(value).bold()].into_iter().chain(later)),
                if knob.is_live { "at once".fg(GOOD).into() } else { "on restart".into() },
                label(if choices.is_empty() { declaration.range } else { &choices }).into(),
                summary(declaration.doc),
            ]
        };
        let action = |(_, name, doc): &(_, String, &str)| {
            [label(name).into(), "action".fg(ACCENT).into(), "at once".fg(GOOD).into(), "".into(), summary(doc)]
        };
        let rows: Vec<[Line<'_>; 5]> = catalogue
            .knobs
            .iter()
            .zip(&self.viewer_side.now.knobs)
            .map(knob)
            .chain(catalogue.actions.iter().map(action))
            .collect();
        if rows.is_empty() {
            frame.render_widget("This model has none.", block.inner(area));
            return frame.render_widget(block, area);
        }
        let width = |k: usize, least, most| {
            Constraint::Length(rows.iter().map(|row| row[k].width()).max().unwrap_or(0).clamp(least, most) as u16 + 1)
        };
        let columns = [width(0, 4, 36), width(1, 10, 30), width(2, 10, 10), width(3, 5, 20), Constraint::Fill(1)];
        let table = Table::new(rows.into_iter().map(Row::new), columns)
            .header(Row::new(["name", "value", "applies", "range", "meaning"]).underlined())
            .row_highlight_style(selected());
        frame.render_stateful_widget(table.block(block), area, &mut TableState::new().with_selected(self.control));
    }
}
