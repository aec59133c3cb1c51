//! Writing shapes as SVG, and rendering SVG to pixels.

use std::sync::LazyLock;

use glam::DVec2;
use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::{self, FontdbResolver, fontdb};

use super::cannot_draw;
use crate::base::error::Result;
use crate::data::scene::Color;
use crate::view::chart::{Align, Shape, Tone};

fn hex(Color([red, green, blue]): Color) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

fn path<'a>(points: impl Iterator<Item = &'a DVec2>) -> String {
    points.map(|point| format!("{:.2},{:.2}", point.x, point.y)).collect::<Vec<_>>().join(" ")
}

/// Escapes text for XML. It has no control characters by now, but XML also forbids U+FFFE and U+FFFF.
fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

pub(super) fn document(shapes: &[(Shape, Tone)], DVec2 { x: width, y: height }: DVec2, paper: Color) -> String {
    let sheet = format!(r#"<rect width="{width}" height="{height}" fill="{}"/>"#, hex(paper));
    wrapped(DVec2::new(width, height), [sheet].into_iter().chain(elements(shapes, paper)))
}

/// Like [`document`], but transparent, to go over a picture.
pub(super) fn layer(shapes: &[(Shape, Tone)], size: DVec2) -> String {
    wrapped(size, elements(shapes, Color::DARK))
}

fn wrapped(DVec2 { x: width, y: height }: DVec2, elements: impl Iterator<Item = String>) -> String {
    let head = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="DejaVu Sans, Verdana, sans-serif" stroke-linejoin="round">"#
    );
    [head].into_iter().chain(elements).chain(["</svg>\n".to_owned()]).collect::<Vec<_>>().join("\n")
}

fn elements(shapes: &[(Shape, Tone)], paper: Color) -> impl Iterator<Item = String> {
    let ink = paper.contrasting();
    let element = move |(shape, tone): &(Shape, Tone)| {
        let (color, opacity) = match *tone {
            Tone::Text => (hex(ink), 1.0),
            Tone::Grid => (hex(paper.mix(ink, 0.1)), 1.0),
            Tone::Own(color, opacity) => (hex(color), opacity),
        };
        let fill = format!(r#"fill="{color}" fill-opacity="{opacity}""#);
        match shape {
            Shape::Line(points, width) => format!(
                r#"<polyline points="{}" fill="none" stroke="{color}" stroke-opacity="{opacity}" stroke-width="{width}"/>"#,
                path(points.iter())
            ),
            Shape::Strip(rungs) => {
                let outline = rungs.iter().map(|rung| &rung[0]).chain(rungs.iter().rev().map(|rung| &rung[1]));
                format!(r#"<polygon points="{}" {fill}/>"#, path(outline))
            }
            Shape::Dot(at, radius) => format!(r#"<circle cx="{:.2}" cy="{:.2}" r="{radius:.2}" {fill}/>"#, at.x, at.y),
            Shape::Text(at, align, size, text) => {
                let (anchor, turn) = match align {
                    Align::Start => ("start", 0),
                    Align::Middle => ("middle", 0),
                    Align::End => ("end", 0),
                    Align::Upright => ("middle", -90),
                };
                format!(
                    r#"<text transform="translate({:.1} {:.1}) rotate({turn})" y="{:.1}" font-size="{size}" text-anchor="{anchor}" fill="{color}">{}</text>"#,
                    at.x,
                    at.y,
                    0.35 * size,
                    escaped(text)
                )
            }
        }
    };
    shapes.iter().map(element)
}

pub(super) fn render(document: &str, scale: f32) -> Result<Pixmap> {
    static FONTS: LazyLock<FontdbResolver> = LazyLock::new(|| {
        FontdbResolver::new(|| {
            let mut fonts = fontdb::Database::new();
            fonts.load_font_data(dejavu::sans::regular().to_vec());
            fonts
        })
    });
    let resolvers = usvg::Resolvers { font: &*FONTS, ..usvg::Resolvers::default() };
    let tree = usvg::Tree::from_str(document, &usvg::Options::default(), &resolvers).map_err(cannot_draw)?;
    let [width, height] = [tree.size().width(), tree.size().height()].map(|side| (side * scale).round() as u32);
    let mut pixmap = Pixmap::new(width, height).ok_or_else(|| cannot_draw("it has no area"))?;
    resvg::render(&tree, Transform::from_scale(scale, scale), &mut pixmap.as_mut());
    Ok(pixmap)
}
