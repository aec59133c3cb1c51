//! The World tab: marks in braille, whose 2 × 4 dots to a character are about square, over cells in half blocks.

use glam::DVec2;
use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;

use super::draw::{label, panel};
use super::ground::Ground;
use crate::report::{Color, Scene};
use crate::view::layout::Layout;

/// The bit of each dot in a braille character, by row and column.
const BITS: [[u8; 2]; 4] = [[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]];
/// With more points than this to a dot, only a sample is drawn, so that density still shows.
const MOST_PER_DOT: f64 = 0.5;
const EDGE: Color = Color::rgb(78, 82, 94);

#[derive(Clone, Copy, Default)]
struct Cell {
    dots: u8,
    /// The summed colour of its points, and how many there are.
    color: [u32; 3],
    count: u32,
    /// The dots of edges, which show only where there are no points.
    edges: u8,
}

struct Canvas {
    width: usize,
    height: usize,
    cells: Vec<Cell>,
}

impl Canvas {
    /// The cell and bit of a dot, counted from the bottom left.
    fn find(&mut self, dot: DVec2) -> Option<(&mut Cell, u8)> {
        let size = DVec2::new(self.width as f64 * 2.0, self.height as f64 * 4.0);
        if !(dot.cmpge(DVec2::ZERO).all() && dot.cmplt(size).all()) {
            return None;
        }
        let (x, y) = (dot.x as usize, self.height * 4 - 1 - dot.y as usize);
        Some((&mut self.cells[y / 4 * self.width + x / 2], BITS[y % 4][x % 2]))
    }

    fn set(&mut self, dot: DVec2) -> Option<&mut Cell> {
        let (cell, bit) = self.find(dot)?;
        cell.dots |= bit;
        Some(cell)
    }

    fn edge(&mut self, from: DVec2, to: DVec2) {
        let steps = (to - from).abs().max_element().ceil().clamp(1.0, 4096.0);
        for step in 0..=steps as u32 {
            if let Some((cell, bit)) = self.find(from.lerp(to, f64::from(step) / steps)) {
                cell.edges |= bit;
            }
        }
    }

    fn point(&mut self, dot: DVec2, color: Color) {
        if let Some(cell) = self.set(dot) {
            cell.color = [0, 1, 2].map(|i| cell.color[i] + u32::from(color.0[i]));
            cell.count += 1;
        }
    }

    fn disc(&mut self, center: DVec2, radius: f64, color: Color) {
        let radius = radius.max(0.75);
        let span = |middle: f64, dots: usize| (middle - radius) as usize..((middle + radius + 1.0) as usize).min(dots);
        for y in span(center.y, self.height * 4) {
            for dot in span(center.x, self.width * 2).map(|x| DVec2::new(x as f64, y as f64) + 0.5) {
                if dot.distance(center) <= radius
                    && let Some(cell) = self.set(dot)
                {
                    (cell.color, cell.count) = (color.0.map(u32::from), 1);
                }
            }
        }
    }
}

/// The corner and size of what to show.
fn window(scene: &Scene, nodes: &[DVec2]) -> (DVec2, DVec2) {
    if let Some(size) = scene.size.filter(|size| size.is_finite() && size.min_element() > 0.0 && nodes.is_empty()) {
        return (DVec2::ZERO, size);
    }
    let corners = scene.discs.iter().flat_map(|disc| [disc.center - disc.radius, disc.center + disc.radius]);
    let points = scene
        .points
        .iter()
        .map(|point| point.0)
        .chain(corners)
        .chain(nodes.iter().copied())
        .filter(|point| point.is_finite());
    let (low, high) = points.map(|p| (p, p)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
    let margin = Some(0.05 * (high - low).max_element()).filter(|&margin| margin > 0.0).unwrap_or(1.0);
    (low - margin, high - low + 2.0 * margin)
}

pub(super) fn draw(frame: &mut Frame<'_>, area: Rect, scene: &Scene, layout: &mut Layout) {
    let nodes = layout.advance(&scene.web);
    let (corner, size) = window(scene, &nodes);
    let room =
        DVec2::new(f64::from(area.width.saturating_sub(2)) * 2.0, f64::from(area.height.saturating_sub(2)) * 4.0);
    // A little under the room, so that a point on the far edge is still inside.
    let scale = (room / size).min_element() * (1.0 - 1e-9);
    let (width, height) = ((size.x * scale / 2.0).ceil() as u16, (size.y * scale / 4.0).ceil() as u16);
    let outline = area.centered(Constraint::Length(width + 2), Constraint::Length(height + 2));
    let legend = scene.legend.iter().flat_map(|(name, color)| [" ● ".fg(*color), format!("{} ", label(name)).reset()]);
    let part = (nodes.len() < scene.web.total).then(|| format!("{} of {} nodes", nodes.len(), scene.web.total));
    let block = panel(&part.unwrap_or_default()).title_bottom(Line::from_iter(legend));
    let inside = block.inner(outline);
    frame.render_widget(block, outline);

    let (width, height) = (usize::from(inside.width), usize::from(inside.height));
    let mut canvas = Canvas { width, height, cells: vec![Cell::default(); width * height] };
    let stride = (scene.points.len() as f64 / (MOST_PER_DOT * (width * height * 8).max(1) as f64)) as usize;
    for &(position, color) in scene.points.iter().step_by(stride.max(1)) {
        canvas.point((position - corner) * scale, color);
    }
    // Past this many, edges would only fill the picture.
    for ends in scene.web.edges.iter().take(if scene.web.edges.len() < width * height { usize::MAX } else { 0 }) {
        let [from, to] = ends.map(|node| (nodes[node as usize] - corner) * scale);
        canvas.edge(from, to);
    }
    let radius = if nodes.len() * 8 < width * height { 1.2 } else { 0.0 };
    for (&place, &(_, color)) in nodes.iter().zip(&scene.web.nodes) {
        if radius > 0.0 {
            canvas.disc((place - corner) * scale, radius, color)
        } else {
            canvas.point((place - corner) * scale, color)
        }
    }
    for disc in &scene.discs {
        canvas.disc((disc.center - corner) * scale, disc.radius * scale, disc.color);
    }
    let ground = Ground::new(scene, corner, scale / 2.0, [width, 2 * height]);
    for (i, (position, cell)) in inside.positions().zip(&canvas.cells).enumerate() {
        let [upper, lower] = [1, 2].map(|half| ground.color(i % width, 2 * (height - i / width) - half));
        let (braille, shown) =
            (|dots: u8| char::from_u32(0x2800 + u32::from(dots)).unwrap_or(' '), &mut frame.buffer_mut()[position]);
        let behind = upper.zip(lower).map(|(a, b)| a.mix(b, 0.5)).or(upper).or(lower);
        let (symbol, color, behind) = match (upper, lower) {
            _ if cell.count > 0 => (braille(cell.dots), Color(cell.color.map(|sum| (sum / cell.count) as u8)), behind),
            _ if cell.edges != 0 => (braille(cell.edges), EDGE, behind),
            (Some(upper), _) => ('▀', upper, lower),
            (None, Some(lower)) => ('▄', lower, None),
            (None, None) => continue,
        };
        shown.set_char(symbol).set_fg(color.into()).set_bg(behind.map_or(ratatui::style::Color::Reset, Into::into));
    }
}
