//! The World tab: marks in braille over cells in half blocks, and beside them a chart and the variables.

use glam::{DVec2, IVec2};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Position, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use super::app::App;
use super::chart;
use super::palette::Palette;
use super::widgets::{braille, heading, padded, panel, stipple, values};
use crate::data::scene::LegendEntry;
use crate::view::paint::{Frame, Ink, World};
use crate::view::words::{AXES, label, short};

/// The least useful width of the side panel, in characters.
const SIDE: u16 = 34;

/// Draws the world in colour. Each pixel of `frame` is half of a character.
fn paint(buffer: &mut Buffer, area: Rect, world: &World, frame: &Frame, over: &Ink) {
    let (is_crowded, width) = (world.is_crowded(&frame.finer(2)), usize::from(area.width));
    let (colors, ink) = match is_crowded {
        true => (world.paint(frame), None),
        false => (world.ground(frame), Some(world.marks(&frame.finer(2), false))),
    };
    for at in area.positions() {
        let (column, row) = (at.x - area.x, at.y - area.y);
        let [upper, lower] = [0, 1].map(|half| colors[(2 * usize::from(row) + half) * width + usize::from(column)]);
        let (symbol, front, back) = match braille(over, column, row).or_else(|| braille(ink.as_ref()?, column, row)) {
            Some((dots, color)) => (dots, color, upper.mix(lower, 0.5)),
            None => (if upper == lower { ' ' } else { '▀' }, upper, lower),
        };
        buffer[at].set_char(symbol).set_fg(front.into()).set_bg(back.into());
    }
}

/// Draws the world without colour, showing brightness as the density of dots.
fn dither(buffer: &mut Buffer, area: Rect, world: &World, frame: &Frame, over: &Ink) {
    const ORDER: [[u32; 4]; 4] = [[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]];
    let (fine, width) = (frame.finer(2), 2 * usize::from(area.width));
    let (colors, mut ink) = match world.is_crowded(&fine) {
        true => (world.paint(&fine), Ink::new(fine.pixels, false)),
        false => (world.ground(&fine), world.marks(&fine, false)),
    };
    for (i, (color, pixel)) in colors.iter().zip(&mut ink.pixels).enumerate() {
        if color.brightness() > 30 + 12 * ORDER[i / width % 4][i % width % 4] || over.pixels[i].1 > 0 {
            pixel.1 = u8::MAX;
        }
    }
    stipple(buffer, area, &ink);
}

fn write_labels(buffer: &mut Buffer, area: Rect, world: &World, frame: &Frame) {
    for (at, text, color) in world.labels(frame) {
        let text = text.fg(color);
        let column = (at.x as u16).saturating_sub(text.width() as u16 / 2);
        buffer.set_span(area.x + column, area.y + at.y as u16 / 2, &text, area.width - column);
    }
}

fn legend(world: &World) -> Line<'_> {
    let entry = |(name, entry)| match entry {
        LegendEntry::Bar(ramp) => {
            let shades = (0..6).map(|k| "█".fg(ramp.at(f64::from(k) / 5.0)));
            let [low, high] = ramp.levels.map(short);
            [format!(" {} {low} ", label(name)).reset()]
                .into_iter()
                .chain(shades)
                .chain([format!(" {high} ").reset()])
                .collect()
        }
        LegendEntry::Swatch(color) => vec![" ● ".fg(color), format!("{} ", label(name)).reset()],
    };
    world.scene.entries().flat_map::<Vec<Span<'_>>, _>(entry).collect()
}

impl App {
    /// The pixel of the world's frame at a place on the screen.
    pub(super) fn pixel_at(&self, at: Position) -> Option<(Frame, DVec2)> {
        let (area, frame) = self.canvas.filter(|(area, _)| area.contains(at))?;
        Some((frame, DVec2::new(f64::from(at.x - area.x) + 0.5, 2.0 * f64::from(at.y - area.y) + 1.0)))
    }

    pub(super) fn draw_world(&mut self, screen: &mut ratatui::Frame<'_>, area: Rect) {
        if self.viewer_side.has_world != Some(true) {
            let text = if self.viewer_side.has_world.is_some() {
                " This model draws nothing. Give it a space or a `view`."
            } else {
                ""
            };
            return screen.render_widget(text, area);
        }
        let (bounds, inspecting) = (self.viewer_side.world.bounds(), self.is_aiming || self.viewer_side.pick.is_some());
        let fit = |width: u16, height: u16| {
            let room = IVec2::new(width.saturating_sub(2).into(), 2 * i32::from(height.saturating_sub(2)));
            let frame = self.viewer_side.camera.frame(bounds, room);
            frame.over(frame.pixels.with_y((frame.pixels.y + 1) / 2 * 2))
        };
        let mut key = legend(&self.viewer_side.world);
        // A legend that is wider than the picture gets a line of its own.
        let is_apart = key.width() > fit(area.width.saturating_sub(SIDE), area.height).pixels.x as usize;
        let [area, line] = Layout::vertical([Constraint::Fill(1), Constraint::Length(is_apart.into())]).areas(area);
        if is_apart {
            screen.render_widget(std::mem::take(&mut key), line);
        }
        let narrow = fit(area.width.saturating_sub(SIDE), area.height);
        // Show the side panel if the picture can spare the room, or if an agent is being inspected.
        let has_side =
            area.width > SIDE + 12 && (inspecting || narrow.scale >= 0.8 * fit(area.width, area.height).scale);
        let frame = if has_side { narrow } else { fit(area.width, area.height) };
        let (width, height) = (frame.pixels.x as u16 + 2, frame.pixels.y as u16 / 2 + 2);
        let main = match has_side {
            // A network's shape keeps changing, and the side panel should not move with it.
            true if self.viewer_side.world.scene.size.is_none() => (2 * area.height).min(area.width - SIDE).max(width),
            true => width,
            false => area.width,
        };
        let [main, side] = Layout::horizontal([Constraint::Length(main), Constraint::Fill(1)]).areas(area);
        let outline = main.centered(Constraint::Length(width), Constraint::Length(height));
        let (world, zoom) = (&self.viewer_side.world, self.viewer_side.camera.zoom);
        let slice = self.viewer_side.slice().map(|(axis, at, _)| format!("{} = {}", AXES[axis], short(at)));
        let block = panel(&world.caveat().or(slice).unwrap_or_default())
            .title(Line::from(heading(&if zoom > 1.0 { format!("×{zoom:.1}") } else { String::new() })).right_aligned())
            .title_bottom(key);
        let inside = block.inner(outline);
        screen.render_widget(block, outline);
        if i32::from(inside.width) == frame.pixels.x && 2 * i32::from(inside.height) == frame.pixels.y {
            let (fine, mut over) = (frame.finer(2), Ink::new(2 * frame.pixels, false));
            let foreground = world.scene.annotations.foreground();
            self.viewer_side.spot().into_iter().for_each(|spot| over.ring(fine.pixel(spot), 5.0, foreground));
            if self.is_aiming {
                let aim = fine.pixel(self.viewer_side.camera.aim(bounds));
                DVec2::AXES
                    .into_iter()
                    .for_each(|axis| over.stroke(aim - 2.0 * axis, aim + 2.0 * axis, foreground, 1.0));
            }
            let draw = if self.palette == Palette::None { dither } else { paint };
            draw(screen.buffer_mut(), inside, world, &frame, &over);
            write_labels(screen.buffer_mut(), inside, world, &frame);
            self.canvas = Some((inside, frame));
        }
        if has_side {
            self.draw_side(screen, side, inspecting);
        }
    }

    fn draw_side(&self, screen: &mut ratatui::Frame<'_>, area: Rect, inspecting: bool) {
        let inspected = self.viewer_side.now.inspected.as_ref().filter(|_| inspecting);
        let rows = if inspecting {
            inspected.map_or(1, |it| it.rows.len().max(1))
        } else {
            self.viewer_side.now.results.len()
        };
        let height = (rows.min(200) as u16 + 2).min(if inspecting { area.height } else { area.height / 2 });
        let [top, bottom] = Layout::vertical([Constraint::Fill(1), Constraint::Length(height)]).areas(area);
        chart::draw(screen, top, &self.viewer_side.chart(), self.palette);
        match inspected {
            Some(it) if !it.rows.is_empty() => {
                let rows = it.rows.iter().map(|(name, value)| (name.as_str(), value));
                screen.render_widget(values(rows).block(padded(&it.title)), bottom);
            }
            _ if inspecting => {
                let block = padded(inspected.map_or("Inspector", |it| &it.title));
                screen.render_widget(
                    if inspected.is_some() { "It is gone." } else { "No agent is here." },
                    block.inner(bottom),
                );
                screen.render_widget(block, bottom);
            }
            _ => self.draw_results(screen, bottom),
        }
    }
}
