//! A chart laid out as lines and text, for files and for the window.

use glam::DVec2;

use super::{Axis, Chart, Curve, Style};
use crate::base::series::Point;
use crate::data::scene::Color;
use crate::view::words::label;

const TEXT: f64 = 13.0;
const LINE: f64 = 19.0;

/// A colour, which for text and grid lines depends on the background.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Tone {
    Text,
    Grid,
    /// A fixed colour, with an opacity.
    Own(Color, f32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Align {
    Start,
    Middle,
    End,
    /// Centred, and turned to read upward.
    Upright,
}

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    /// A line through some points, and its width.
    Line(Vec<DVec2>, f32),
    /// The area between two lines, as pairs of points across it.
    Strip(Vec<[DVec2; 2]>),
    Dot(DVec2, f32),
    /// Text, with its anchor, alignment and font size. The anchor is at the middle of the text's height.
    Text(DVec2, Align, f64, String),
}

type Sheet = Vec<(Shape, Tone)>;

/// About how wide some text is.
pub(crate) fn text_width(text: &str) -> f64 {
    0.6 * TEXT * text.chars().count() as f64
}

fn write(sheet: &mut Sheet, at: DVec2, align: Align, text: &str) {
    sheet.extend((!text.is_empty()).then(|| (Shape::Text(at, align, TEXT, label(text)), Tone::Text)));
}

/// Adds rows of swatches and names from a top left corner, and returns their height.
pub(crate) fn legend<'a>(
    sheet: &mut Sheet,
    corner: DVec2,
    width: f64,
    entries: impl IntoIterator<Item = (&'a str, Tone)>,
) -> f64 {
    let (mut x, mut height) = (f64::INFINITY, 0.0);
    for (name, tone) in entries {
        let room = 30.0 + text_width(&label(name));
        if x + room - 14.0 > width {
            (x, height) = (0.0, height + LINE);
        }
        let at = corner + DVec2::new(x, height - LINE / 2.0);
        sheet.push((Shape::Line(vec![at, at + DVec2::X * 11.0], 9.0), tone));
        write(sheet, at + DVec2::X * 16.0, Align::Start, name);
        x += room;
    }
    height
}

/// The rectangle inside the axes.
struct Area<'a> {
    origin: DVec2,
    /// The vector from `origin`, at the bottom left, to the top right.
    span: DVec2,
    axes: &'a [Axis; 2],
}

impl Area<'_> {
    fn at(&self, x: f64, y: f64) -> DVec2 {
        self.origin + self.span * DVec2::new(x, y)
    }

    fn place(&self, [x, y]: Point) -> Option<DVec2> {
        Some(self.at(self.axes[0].share(x)?, self.axes[1].share(y)?))
    }

    /// The ends of a vertical segment at `x` from `low` to `high`. It starts at the bottom if the axis has no place for
    /// `low`.
    fn across(&self, [x, low, high]: [f64; 3]) -> Option<[DVec2; 2]> {
        let top = self.place([x, high])?;
        Some([self.place([x, low]).unwrap_or(top.with_y(self.origin.y)), top])
    }

    fn trace(&self, sheet: &mut Sheet, points: &[Point], style: Style, weight: f32, tone: Tone) {
        let places: Vec<_> = points.iter().map(|&point| self.place(point)).collect();
        match style {
            Style::Line => sheet.extend(places.split(Option::is_none).filter_map(|stretch| {
                let mut line: Vec<_> = stretch.iter().flatten().copied().collect();
                line.dedup_by(|a, b| a.distance(*b) < 0.1);
                Some((
                    if line.len() > 1 { Shape::Line(line, weight) } else { Shape::Dot(*line.first()?, weight) },
                    tone,
                ))
            })),
            Style::Dots => {
                let radius = weight * if points.len() > 300 { 0.6 } else { 1.6 };
                sheet.extend(places.into_iter().flatten().map(|at| (Shape::Dot(at, radius), tone)));
            }
            Style::Bars(width) => sheet.extend(points.iter().filter_map(|&[x, y]| {
                let [left, right] = [-0.45, 0.45].map(|side| self.across([x + side * width, 0.0, y]));
                Some((Shape::Strip(vec![left?, right?]), tone))
            })),
        }
    }

    fn grid(&self, sheet: &mut Sheet) {
        let shares =
            |k: usize| self.axes[k].ticks.iter().filter_map(move |(at, name)| Some((self.axes[k].share(*at)?, name)));
        for (x, name) in shares(0) {
            sheet.push((Shape::Line(vec![self.at(x, 0.0), self.at(x, 1.0)], 1.0), Tone::Grid));
            write(sheet, self.at(x, 0.0) + DVec2::Y * 13.0, Align::Middle, name);
        }
        for (y, name) in shares(1) {
            sheet.push((Shape::Line(vec![self.at(0.0, y), self.at(1.0, y)], 1.0), Tone::Grid));
            write(sheet, self.at(0.0, y) - DVec2::X * 7.0, Align::End, name);
        }
        sheet.push((Shape::Line(vec![self.at(0.0, 1.0), self.origin, self.at(1.0, 0.0)], 1.0), Tone::Text));
    }
}

impl Chart {
    /// Lays the chart out as shapes in a rectangle, with `y` downward.
    pub(crate) fn shapes(&self, corner: DVec2, size: DVec2) -> Sheet {
        let (mut sheet, mut top) = (Vec::new(), 10.0);
        let scales = self.scales([size.x / 95.0, size.y / 60.0]);
        let widest = |axis: &Axis| axis.ticks.iter().map(|tick| text_width(&tick.1)).fold(0.0, f64::max);
        let left = 40.0 + scales.as_ref().map_or(0.0, |[_, y]| widest(y));
        if !self.title.is_empty() {
            let at = corner + DVec2::new(left, 16.0);
            sheet.push((Shape::Text(at, Align::Start, TEXT + 2.0, label(&self.title)), Tone::Text));
            top += LINE;
        }
        let Some(axes) = &scales else {
            write(&mut sheet, corner + size / 2.0, Align::Middle, "There is nothing to plot.");
            return sheet;
        };
        let tone = |k: usize, opacity| Tone::Own(self.color(k), opacity);
        let named = self.curves.iter().enumerate().filter(|_| self.curves.len() > 1).take(16);
        let mut entries: Vec<_> = named.map(|(k, curve)| (curve.label.as_str(), tone(k, 1.0))).collect();
        if self.curves.iter().any(|curve| !curve.band.is_empty()) {
            let band = if self.curves.len() > 1 { Tone::Own(Color::GRAY, 0.25) } else { tone(0, 0.25) };
            entries.push((self.spread.as_deref().unwrap_or("5% to 95%, around the median"), band));
        }
        top += 6.0 + legend(&mut sheet, corner + DVec2::new(left, top), size.x - left - 10.0, entries);

        let span = DVec2::new((size.x - left - 24.0).max(1.0), -(size.y - top - 46.0).max(1.0));
        let area = Area { origin: corner + DVec2::new(left, top - span.y), span, axes };
        area.grid(&mut sheet);
        write(&mut sheet, area.at(0.5, 0.0) + DVec2::Y * 33.0, Align::Middle, &self.axes[0]);
        write(&mut sheet, area.at(0.0, 0.5).with_x(corner.x + 16.0), Align::Upright, &self.axes[1]);
        for (k, Curve { style, others, band, .. }) in self.curves.iter().enumerate() {
            let strip: Vec<_> = band.iter().filter_map(|&rung| area.across(rung)).collect();
            sheet.extend((strip.len() > 1).then(|| (Shape::Strip(strip), tone(k, 0.25))));
            others.iter().for_each(|other| area.trace(&mut sheet, other, *style, 1.0, tone(k, 0.35)));
        }
        for (k, curve) in self.curves.iter().enumerate() {
            area.trace(&mut sheet, &curve.points, curve.style, 1.8, tone(k, 1.0));
        }
        sheet
    }
}
