//! The scene as one texture, so that a frame costs the graphics card the same however many agents there are.

use eframe::egui::{self, Color32, ColorImage, Pos2, Rect, RichText, Sense, TextureHandle, TextureOptions, Ui};
use glam::DVec2;

use super::app::App;
use super::chart::paint_all;
use crate::data::scene::{Color, LegendEntry, Slice, Viewpoint};
use crate::view::paint::Frame;
use crate::view::words::{AXES, label, short};

/// The most pixels that are painted along a side. On a finer screen they are stretched.
const MOST_PIXELS: f32 = 1400.0;
/// The furthest, in screen points, that an agent may be from a click and still be picked.
const REACH: f64 = 12.0;
/// The degrees that a scene turns for each point that it is dragged.
const TURN: f32 = 0.4;

#[derive(Default)]
pub(super) struct Canvas(Option<(TextureHandle, (Frame, Viewpoint))>);

pub(super) fn color(Color([red, green, blue]): Color) -> Color32 {
    Color32::from_rgb(red, green, blue)
}

fn swatch(ui: &mut Ui, colors: &[Color]) {
    let (rect, _) = ui.allocate_exact_size([9.0 + 3.0 * colors.len() as f32, 12.0].into(), Sense::hover());
    for (k, &shade) in colors.iter().enumerate() {
        ui.painter().rect_filled(
            rect.split_left_right_at_fraction(k as f32 / colors.len() as f32).1,
            0.0,
            color(shade),
        );
    }
}

impl App {
    fn legend(&self, ui: &mut Ui) {
        for (name, entry) in self.viewer_side.world.scene.entries() {
            match entry {
                LegendEntry::Bar(ramp) => {
                    ui.label(format!("{}  {}", label(name), short(ramp.levels[0])));
                    swatch(ui, &(0..16).map(|k| ramp.at(f64::from(k) / 15.0)).collect::<Vec<_>>());
                    ui.label(short(ramp.levels[1]));
                }
                LegendEntry::Swatch(own) => {
                    swatch(ui, &[own]);
                    ui.label(label(name));
                }
            }
        }
        ui.label(RichText::new(self.viewer_side.world.caveat().unwrap_or_default()).weak());
    }

    fn slicer(&mut self, ui: &mut Ui) {
        let slice = self.viewer_side.slice();
        ui.label("Slice");
        for (axis, name) in [(None, "none")].into_iter().chain((0..).map(Some).zip(AXES)) {
            if ui.selectable_label(slice.map(|slice| slice.0) == axis, name).clicked() {
                self.viewer_side.set_slice(axis.map(|axis| Slice { axis, at: None }));
            }
        }
        if let Some((axis, mut at, [low, high])) = slice
            && ui.add(egui::Slider::new(&mut at, low..=high)).changed()
        {
            self.viewer_side.set_slice(Some(Slice { axis, at: Some(at) }));
        }
    }

    /// The legend, and the controls of the slice.
    pub(super) fn above_world(&mut self, ui: &mut Ui) {
        ui.horizontal_wrapped(|ui| self.legend(ui));
        if self.viewer_side.world.projection.is_some() {
            ui.horizontal_wrapped(|ui| self.slicer(ui));
        }
    }

    pub(super) fn world(&mut self, ui: &mut Ui, changed: bool) -> Frame {
        let ((area, response), viewer_side) =
            (ui.allocate_exact_size(ui.available_size(), Sense::click_and_drag()), &mut self.viewer_side);
        let density = ui.ctx().pixels_per_point().min(MOST_PIXELS / area.size().max_elem().max(1.0));
        let pixels = |points: egui::Vec2| DVec2::new(points.x.into(), points.y.into()) * f64::from(density);
        let points = |pixels: DVec2| egui::vec2(pixels.x as f32, pixels.y as f32) / density;
        let frame = viewer_side.camera.frame(viewer_side.world.bounds(), pixels(area.size()).as_ivec2());
        let rect = Rect::from_min_size(
            (area.center() - points(frame.pixels.as_dvec2()) / 2.0).round(),
            points(frame.pixels.as_dvec2()),
        );

        let sight = (frame, viewer_side.world.viewpoint());
        if changed || self.canvas.0.as_ref().is_none_or(|(_, painted)| *painted != sight) {
            let image = ColorImage::new(
                frame.pixels.to_array().map(|side| side as usize),
                viewer_side.world.paint(&frame).into_iter().map(color).collect(),
            );
            let texture = match self.canvas.0.take() {
                Some((mut texture, _)) => {
                    texture.set(image, TextureOptions::NEAREST);
                    texture
                }
                None => ui.ctx().load_texture("world", image, TextureOptions::NEAREST),
            };
            self.canvas.0 = Some((texture, sight));
        }
        let (painter, whole) = (ui.painter_at(rect), Rect::from_min_max(Pos2::ZERO, Pos2::new(1.0, 1.0)));
        self.canvas.0.iter().for_each(|(texture, _)| _ = painter.image(texture.id(), rect, whole, Color32::WHITE));
        paint_all(ui, &painter, rect.min, viewer_side.world.overlay(&frame, density.into()));
        if let Some(spot) = viewer_side.spot() {
            let foreground = color(viewer_side.world.scene.annotations.foreground());
            painter.circle_stroke(rect.min + points(frame.pixel(spot)), 9.0, (2.0, foreground));
        }

        let pointer = response.hover_pos().map(|at| pixels(at - rect.min));
        let factor = f64::from(ui.input(|input| input.zoom_delta() * (input.smooth_scroll_delta.y / 200.0).exp()));
        let is_panning = ui.input(|input| input.modifiers.shift || !input.pointer.primary_down());
        match pointer {
            _ if response.double_clicked() => {
                viewer_side.show_all();
                viewer_side.pick = None;
            }
            _ if response.dragged() && viewer_side.world.can_turn() && !is_panning => {
                let turn = TURN * response.drag_delta();
                viewer_side.orbit((-turn.x).into(), turn.y.into());
            }
            _ if response.dragged() => viewer_side.camera.drag(&frame, pixels(response.drag_delta())),
            Some(at) if response.clicked() => {
                viewer_side.inspect(frame.point(at), REACH * f64::from(density) / frame.scale)
            }
            Some(at) if factor != 1.0 => viewer_side.camera.zoom_at(&frame, at, factor),
            _ => {}
        }
        frame
    }
}
