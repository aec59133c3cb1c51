//! The live chart, and the controls that choose what it shows.

use eframe::egui::{self, Align2, Color32, ComboBox, FontId, Pos2, Sense, Ui, epaint};
use glam::DVec2;

use super::app::App;
use super::world::color;
use crate::data::files::write_inert;
use crate::view::chart::{Align, Chart, Shape, Tone};
use crate::view::words::label;

/// Paints shapes whose places count from `corner`.
pub(super) fn paint_all(ui: &Ui, painter: &egui::Painter, corner: Pos2, shapes: Vec<(Shape, Tone)>) {
    for (shape, tone) in shapes {
        let ink = match tone {
            Tone::Text => ui.visuals().text_color(),
            Tone::Grid => ui.visuals().text_color().gamma_multiply(0.2),
            Tone::Own(own, opacity) => color(own).gamma_multiply(opacity),
        };
        paint(painter, corner, shape, ink);
    }
}

fn paint(painter: &egui::Painter, corner: Pos2, shape: Shape, ink: Color32) {
    let place = |point: DVec2| corner + egui::vec2(point.x as f32, point.y as f32);
    match shape {
        Shape::Line(points, width) => painter.line(points.into_iter().map(place).collect(), (width, ink)),
        Shape::Dot(at, radius) => painter.circle_filled(place(at), radius, ink),
        Shape::Strip(rungs) => {
            let mut mesh = egui::Mesh::default();
            rungs.iter().flatten().for_each(|&at| mesh.colored_vertex(place(at), ink));
            (2..mesh.vertices.len() as u32).for_each(|k| mesh.add_triangle(k - 2, k - 1, k));
            painter.add(mesh)
        }
        Shape::Text(at, align, size, text) => {
            let galley = painter.layout_no_wrap(text, FontId::proportional(size as f32), ink);
            let (anchor, turn, extent) = match align {
                Align::Start => (Align2::LEFT_CENTER, 0.0, galley.size()),
                Align::Middle => (Align2::CENTER_CENTER, 0.0, galley.size()),
                Align::End => (Align2::RIGHT_CENTER, 0.0, galley.size()),
                Align::Upright => (Align2::CENTER_CENTER, -std::f32::consts::FRAC_PI_2, galley.size().rot90()),
            };
            painter.add(epaint::TextShape::new(anchor.anchor_size(place(at), extent).min, galley, ink).with_angle(turn))
        }
    };
}

/// The points of a chart's curves, with a row for each.
fn to_csv(chart: &Chart) -> Option<String> {
    let inert = |words: &str| {
        let mut text = String::new();
        write_inert(words, &mut text).map(|()| text).ok()
    };
    let mut table = csv::Writer::from_writer(Vec::new());
    table.write_record(["series".to_owned(), inert(&chart.axes[0])?, "value".to_owned()]).ok()?;
    for curve in &chart.curves {
        for [x, y] in &curve.points {
            table.write_record([inert(&curve.label)?, x.to_string(), y.to_string()]).ok()?;
        }
    }
    String::from_utf8(table.into_inner().ok()?).ok()
}

impl App {
    pub(super) fn chart(&mut self, ui: &mut Ui) {
        let (mut subject, viewer_side) = (self.viewer_side.subject(), &mut self.viewer_side);
        ui.horizontal_wrapped(|ui| {
            let name = viewer_side.subjects().find(|&(it, _)| Some(it) == subject).map(|(_, name)| label(name));
            ComboBox::from_id_salt("subject").height(400.0).selected_text(name.unwrap_or_default()).show_ui(ui, |ui| {
                for (it, name) in viewer_side.subjects() {
                    ui.selectable_value(&mut subject, Some(it), label(name));
                }
            });
            if subject != viewer_side.subject() {
                viewer_side.plots.chosen = subject;
            }
            if let Some(course) = viewer_side.course() {
                let (sources, against) = (&viewer_side.catalogue.sources, &mut viewer_side.plots.against);
                let name = against.map_or("time", |k| &sources[k].name);
                ComboBox::from_id_salt("against")
                    .height(400.0)
                    .selected_text(format!("against {}", label(name)))
                    .show_ui(ui, |ui| {
                        ui.selectable_value(against, None, "time");
                        for (k, source) in sources.iter().enumerate().filter(|(_, source)| !source.is_spread) {
                            ui.selectable_value(against, Some(k), label(&source.name));
                        }
                    });
                let grouped = ui.checkbox(&mut viewer_side.plots.group.contains(&course), "In the group");
                if grouped.on_hover_text("The variables in the group are charted together.").changed() {
                    viewer_side.toggle_grouped(course);
                }
            }
            ui.checkbox(&mut viewer_side.plots.log, "Log scale");
            let is_pressed = !ui.ctx().egui_wants_keyboard_input() && ui.input(|input| input.key_pressed(egui::Key::C));
            if ui.button("Copy").on_hover_text("Copies the charted points as CSV (C).").clicked() || is_pressed {
                ui.ctx().copy_text(to_csv(&viewer_side.chart()).unwrap_or_default());
                viewer_side.notify("the charted points are on the clipboard");
            }
        });
        let (response, painter) = ui.allocate_painter(ui.available_size(), Sense::hover());
        let size = DVec2::new(response.rect.width().into(), response.rect.height().into());
        let shapes = viewer_side.chart().shapes(DVec2::ZERO, size.with_y(size.y.min(1.1 * size.x)));
        paint_all(ui, &painter, response.rect.min, shapes);
    }
}
