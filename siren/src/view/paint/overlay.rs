//! What is written over a painted scene, at a size that does not depend on the zoom.

use glam::DVec2;

use super::{Frame, World};
use crate::data::scene::Color;
use crate::view::chart::{Align, Shape, Tone, round_step, text_width};
use crate::view::words::{AXES, label, short};

/// Past this many labels in sight, the rest are left out.
const MOST_LABELS: usize = 2000;
const TEXT: f64 = 13.0;

impl World {
    /// The pixel, text and colour of each label in sight.
    pub(crate) fn labels(&self, frame: &Frame) -> impl Iterator<Item = (DVec2, String, Color)> {
        let placed = self.scene.labels.iter().map(|(at, text, color)| (frame.pixel(*at), text, *color));
        let in_sight = placed.filter(|(at, ..)| at.cmpge(DVec2::ZERO).all() && at.cmplt(frame.pixels.as_dvec2()).all());
        in_sight.take(MOST_LABELS).map(|(at, text, color)| (at, label(text), color))
    }

    /// The labels, the axes, the time and the scale bar. Their places are in points, each of `density` pixels.
    pub(crate) fn overlay(&self, frame: &Frame, density: f64) -> Vec<(Shape, Tone)> {
        let (notes, size) = (&self.scene.annotations, frame.pixels.as_dvec2() / density);
        let text = |at, align, text, color| (Shape::Text(at, align, TEXT, text), Tone::Own(color, 1.0));
        let (ink, line) = (notes.foreground(), |ends: [DVec2; 2], width| Shape::Line(ends.into(), width));
        // A band of the background keeps a note legible over any picture.
        let backing = |ends, height| (line(ends, height), Tone::Own(notes.background(), 0.7));
        let mut sheet = Vec::from_iter(
            self.labels(frame).map(|(at, words, color)| text(at / density, Align::Middle, words, color)),
        );
        if let Some(projection) = self.projection.filter(|it| !it.is_fixed) {
            let origin = DVec2::new(36.0, size.y - 36.0);
            sheet.push((Shape::Dot(origin, 33.0), Tone::Own(notes.background(), 0.7)));
            for (axis, name) in AXES.into_iter().enumerate() {
                let along = projection.direction_of(axis) * DVec2::new(1.0, -1.0);
                if along.length() > 0.2 {
                    sheet.push((line([origin, origin + 17.0 * along], 1.2), Tone::Own(ink, 0.8)));
                    sheet.push(text(origin + 17.0 * along + 7.0 * along.normalize(), Align::Middle, name.into(), ink));
                }
            }
        }
        if let Some(unit) = &notes.timestamp {
            let (at, words) = (DVec2::new(4.0, 14.0), label(format!("t = {} {unit}", short(notes.time)).trim_end()));
            sheet.push(backing([at, at + DVec2::X * (text_width(&words) + 8.0)], 20.0));
            sheet.push(text(at + DVec2::X * 5.0, Align::Start, words, ink));
        }
        if let Some(unit) = &notes.scale_bar {
            let length = round_step(0.14 * f64::from(frame.pixels.x) / frame.scale);
            let (end, half) = (size - 12.0, DVec2::X * length * frame.scale / density / 2.0);
            let middle = end - half - DVec2::Y * 10.0;
            sheet.push(backing([middle - half - DVec2::X * 6.0, middle + half + DVec2::X * 6.0], 32.0));
            sheet.push((line([end - 2.0 * half, end], 3.0), Tone::Own(ink, 1.0)));
            let words = label(format!("{} {unit}", short(length)).trim_end());
            sheet.push(text(middle - DVec2::Y * 3.0, Align::Middle, words, ink));
        }
        sheet
    }
}
