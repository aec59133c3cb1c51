//! The panel of actions, parameters and values, made from the declarations.

use std::cell::Cell;

use eframe::egui::{CollapsingHeader, ComboBox, Grid, Label, RichText, Slider, SliderClamping, TextEdit, Ui};

use super::app::App;
use crate::base::text::printable;
use crate::data::value::Value;
use crate::view::session::{ControlKind, ParameterControl, Request};
use crate::view::words::{brief, label, short, with_unit};

fn section(ui: &mut Ui, title: &str, contents: impl FnOnce(&mut Ui)) {
    CollapsingHeader::new(title).default_open(true).show_unindented(ui, contents);
}

fn values<'a>(ui: &mut Ui, id: &str, rows: impl Iterator<Item = (&'a str, &'a Value)>) {
    Grid::new(id).striped(true).min_col_width(110.0).show(ui, |ui| {
        for (name, value) in rows.take(500) {
            ui.label(label(name));
            ui.strong(brief(value));
            ui.end_row();
        }
    });
}

impl App {
    pub(super) fn controls(&mut self, ui: &mut Ui) {
        if let Some(inspected) = self.viewer_side.now.inspected.as_ref().filter(|_| self.viewer_side.pick.is_some()) {
            section(ui, "Inspector", |ui| {
                ui.strong(format!("{}{}", inspected.title, if inspected.rows.is_empty() { " is gone" } else { "" }));
                values(ui, "inspected", inspected.rows.iter().map(|(name, value)| (name.as_str(), value)));
            });
        }
        ui.horizontal_wrapped(|ui| {
            for (k, (_, name, doc)) in self.viewer_side.catalogue.actions.clone().into_iter().enumerate() {
                let button = ui.button(label(&name).replace('_', " "));
                if if doc.is_empty() { button } else { button.on_hover_text(doc) }.clicked() {
                    self.viewer_side.request(Request::Act(k));
                }
            }
        });
        let knobs = self.viewer_side.catalogue.knobs.clone();
        for (title, is_live) in [("Live parameters", true), ("Parameters for a restart", false)] {
            if knobs.iter().any(|knob| knob.is_live == is_live) {
                let own = knobs.iter().enumerate().filter(|(_, knob)| knob.is_live == is_live);
                section(ui, title, |ui| {
                    drop(Grid::new(title).show(ui, |ui| own.for_each(|(k, knob)| self.knob(ui, k, knob))))
                });
            }
        }
        let (results, now) = (&self.viewer_side.catalogue.results, &self.viewer_side.now.results);
        section(ui, "Variables", |ui| values(ui, "results", results.iter().map(|(name, _)| name.as_str()).zip(now)));
        if !self.viewer_side.description.is_empty() {
            section(ui, "Description", |ui| drop(ui.label(printable(&self.viewer_side.description))));
        }
    }

    fn knob(&mut self, ui: &mut Ui, k: usize, knob: &ParameterControl) {
        let Some(value) = self.viewer_side.setting(k).cloned() else { return };
        let (name, declaration) = (with_unit(&knob.name, knob.found.declaration.unit), knob.found.declaration);
        let is_waiting = self.viewer_side.now.knobs.get(k).is_some_and(|(_, wanted)| wanted.is_some());
        let name = if is_waiting { ui.colored_label(ui.visuals().warn_fg_color, name) } else { ui.label(name) };
        name.on_hover_text(
            format!("{}: {} {}\n{}", knob.name, declaration.ty, declaration.range, declaration.doc).trim_end(),
        );
        let chosen = match knob.travel {
            ControlKind::Switch => {
                let mut on = value == Value::Bool(true);
                ui.checkbox(&mut on, "").changed().then(|| on.into())
            }
            ControlKind::Choice(names) => {
                let mut word = value.to_string();
                ComboBox::from_id_salt(k).selected_text(&word).show_ui(ui, |ui| {
                    names.iter().for_each(|&name| drop(ui.selectable_value(&mut word, name.to_owned(), name)));
                });
                (word != value.to_string()).then(|| word.into())
            }
            ControlKind::Numbers { ends: [low, high], whole, log } => {
                let dragged = self.dragged.take_if(|(own, _)| *own == k).map(|(_, number)| number);
                let mut number = dragged.or(value.as_f64()).unwrap_or(low);
                // A value beyond the slider's ends can be typed.
                let slider = Slider::new(&mut number, low..=high).logarithmic(log).clamping(SliderClamping::Never);
                let typed = Cell::new(None);
                let slider = slider.update_while_editing(false).custom_formatter(|number, _| short(number));
                let slider = slider.custom_parser(|text| {
                    typed.set(Some(text.to_owned()));
                    None
                });
                let response = ui.add(if whole { slider.step_by(1.0) } else { slider });
                if let Some(text) = typed.take() {
                    // The box shows a rounded number, which is no change unless the user edits it.
                    (text != brief(&value) && text != short(number)).then(|| text.into())
                // Send the value only when the drag ends, so that the run's record gets one change for the whole drag.
                } else if response.is_pointer_button_down_on() && (response.changed() || dragged.is_some()) {
                    self.dragged = Some((k, number));
                    None
                } else {
                    ParameterControl::written(number, whole).filter(|_| response.changed() || dragged.is_some())
                }
            }
            ControlKind::Text => {
                let shown = if value == Value::Missing { String::new() } else { brief(&value) };
                let mut text = self.typed.take_if(|(own, _)| *own == k).map_or_else(|| shown.clone(), |(_, text)| text);
                let response = ui.add(TextEdit::singleline(&mut text).desired_width(150.0));
                if response.has_focus() {
                    self.typed = Some((k, text.clone()));
                }
                (response.lost_focus() && text != shown).then(|| text.into())
            }
        };
        chosen.into_iter().for_each(|value| self.viewer_side.request(Request::Set(k, value)));
        ui.end_row();
        if let Some(objection) = self.viewer_side.objection(k) {
            ui.label("");
            ui.add(Label::new(RichText::new(objection).color(ui.visuals().error_fg_color)).wrap());
            ui.end_row();
        }
    }
}
