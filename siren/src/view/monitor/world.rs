//! The World tab: a scene in braille, whose 2 × 4 dots to a character are about square.

use glam::DVec2;
use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;

use super::draw::{label, panel};
use crate::report::{Color, Scene};

/// The bit of each dot in a braille character, by row and column.
const BITS: [[u8; 2]; 4] = [[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]];
/// With more points than this to a dot, only a sample is drawn, so that density still shows.
const MOST_PER_DOT: f64 = 0.5;

#[derive(Clone, Copy, Default)]
struct Cell {
    dots: u8,
    /// The summed colour of its points, and how many there are.
    color: [u32; 3],
    count: u32,
}

struct Canvas {
    width: usize,
    height: usize,
    cells: Vec<Cell>,
}

impl Canvas {
    /// Sets a dot, counted from the bottom left, and returns its cell.
    fn set(&mut self, dot: DVec2) -> Option<&mut Cell> {
        let size = DVec2::new(self.width as f64 * 2.0, self.height as f64 * 4.0);
        if !(dot.cmpge(DVec2::ZERO).all() && dot.cmplt(size).all()) {
            return None;
        }
        let (x, y) = (dot.x as usize, self.height * 4 - 1 - dot.y as usize);
        let cell = &mut self.cells[y / 4 * self.width + x / 2];
        cell.dots |= BITS[y % 4][x % 2];
        Some(cell)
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
fn window(scene: &Scene) -> (DVec2, DVec2) {
    if let Some(size) = scene.size.filter(|size| size.is_finite() && size.min_element() > 0.0) {
        return (DVec2::ZERO, size);
    }
    let corners = scene.discs.iter().flat_map(|disc| [disc.center - disc.radius, disc.center + disc.radius]);
    let points = scene.points.iter().map(|point| point.0).chain(corners).filter(|point| point.is_finite());
    let (low, high) = points.map(|p| (p, p)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
    let margin = Some(0.05 * (high - low).max_element()).filter(|&margin| margin > 0.0).unwrap_or(1.0);
    (low - margin, high - low + 2.0 * margin)
}

pub(super) fn draw(frame: &mut Frame<'_>, area: Rect, scene: &Scene) {
    let (corner, size) = window(scene);
    let room =
        DVec2::new(f64::from(area.width.saturating_sub(2)) * 2.0, f64::from(area.height.saturating_sub(2)) * 4.0);
    // A little under the room, so that a point on the far edge is still inside.
    let scale = (room / size).min_element() * (1.0 - 1e-9);
    let (width, height) = ((size.x * scale / 2.0).ceil() as u16, (size.y * scale / 4.0).ceil() as u16);
    let outline = area.centered(Constraint::Length(width + 2), Constraint::Length(height + 2));
    let legend = scene.legend.iter().flat_map(|(name, color)| [" ● ".fg(*color), format!("{} ", label(name)).reset()]);
    let block = panel("").title_bottom(Line::from_iter(legend));
    let inside = block.inner(outline);
    frame.render_widget(block, outline);

    let (width, height) = (usize::from(inside.width), usize::from(inside.height));
    let mut canvas = Canvas { width, height, cells: vec![Cell::default(); width * height] };
    let stride = (scene.points.len() as f64 / (MOST_PER_DOT * (width * height * 8).max(1) as f64)) as usize;
    for &(position, color) in scene.points.iter().step_by(stride.max(1)) {
        canvas.point((position - corner) * scale, color);
    }
    for disc in &scene.discs {
        canvas.disc((disc.center - corner) * scale, disc.radius * scale, disc.color);
    }
    for (position, cell) in inside.positions().zip(&canvas.cells).filter(|(_, cell)| cell.count > 0) {
        let symbol = char::from_u32(0x2800 + u32::from(cell.dots)).unwrap_or(' ');
        frame.buffer_mut()[position]
            .set_char(symbol)
            .set_fg(Color(cell.color.map(|sum| (sum / cell.count) as u8)).into());
    }
}
