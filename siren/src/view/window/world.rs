//! The scene as one texture, so that a frame costs the graphics card the same however many agents there are.

use eframe::egui::{self, Color32, ColorImage, Pos2, Rect, RichText, Sense, TextureHandle, TextureOptions, Ui};
use glam::DVec2;

use super::app::App;
use crate::data::scene::Color;
use crate::view::paint::{Camera, Frame};
use crate::view::words::{label, short};

/// The most pixels that are painted along a side. On a finer screen they are stretched.
const MOST_PIXELS: f32 = 1400.0;
/// The furthest, in screen points, that an agent may be from a click and still be picked.
const REACH: f64 = 12.0;

#[derive(Default)]
pub(super) struct Canvas(Option<(TextureHandle, Frame)>);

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
        let scene = &self.viewer_side.world.scene;
        for (name, own) in scene.legend.iter().take(32) {
            if let Some(ramp) = scene.raster.ramp.filter(|ramp| ramp.color == *own) {
                ui.label(format!("{}  {}", label(name), short(ramp.levels[0])));
                swatch(ui, &(0..16).map(|k| ramp.at(f64::from(k) / 15.0)).collect::<Vec<_>>());
                ui.label(short(ramp.levels[1]));
            } else {
                swatch(ui, &[*own]);
                ui.label(label(name));
            }
        }
        ui.label(RichText::new(self.viewer_side.world.caveat().unwrap_or_default()).weak());
    }

    pub(super) fn world(&mut self, ui: &mut Ui, changed: bool) -> Frame {
        ui.horizontal_wrapped(|ui| self.legend(ui));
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

        if changed || self.canvas.0.as_ref().is_none_or(|(_, painted)| *painted != frame) {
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
            self.canvas.0 = Some((texture, frame));
        }
        let (painter, whole) = (ui.painter_at(rect), Rect::from_min_max(Pos2::ZERO, Pos2::new(1.0, 1.0)));
        self.canvas.0.iter().for_each(|(texture, _)| _ = painter.image(texture.id(), rect, whole, Color32::WHITE));
        if let Some(spot) = viewer_side.spot() {
            painter.circle_stroke(rect.min + points(frame.pixel(spot)), 9.0, (2.0, Color32::WHITE));
        }

        let pointer = response.hover_pos().map(|at| pixels(at - rect.min));
        let factor = f64::from(ui.input(|input| input.zoom_delta() * (input.smooth_scroll_delta.y / 200.0).exp()));
        match pointer {
            _ if response.double_clicked() => (viewer_side.camera, viewer_side.pick) = (Camera::default(), None),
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
