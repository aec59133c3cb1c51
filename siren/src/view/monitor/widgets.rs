//! Pieces that several screens share.

use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, LineGauge, Padding, Row, Table};

use super::palette::{ACCENT, FAINT};
use crate::data::scene::Color;
use crate::data::value::Value;
use crate::view::paint::Ink;
use crate::view::words::{brief, label};

pub(super) fn heading<'a>(text: &str) -> Span<'a> {
    if text.is_empty() { Span::default() } else { Span::from(format!(" {} ", label(text))).reset().bold() }
}

pub(super) fn panel<'a>(title: &str) -> Block<'a> {
    Block::bordered().border_type(BorderType::Rounded).border_style(FAINT).title(heading(title))
}

pub(super) fn padded<'a>(title: &str) -> Block<'a> {
    panel(title).padding(Padding::horizontal(1))
}

/// A table of names and values.
pub(super) fn values<'a>(rows: impl Iterator<Item = (&'a str, &'a Value)>) -> Table<'a> {
    // A number that lost its first digits would mislead, so names shrink first, and a long value is cut at its end.
    let cut =
        |text: String| if text.chars().count() > 24 { text.chars().take(23).chain(['…']).collect() } else { text };
    let rows: Vec<_> = rows
        .take(500)
        .map(|(name, value)| [Line::from(label(name)), Line::from(cut(brief(value))).right_aligned().bold()])
        .collect();
    let widest = rows.iter().map(|[_, value]| value.width()).max().unwrap_or(0) as u16;
    Table::new(rows.into_iter().map(Row::new), [Constraint::Fill(1), Constraint::Length(widest)])
}

pub(super) fn hints<'a>(keys: impl IntoIterator<Item = (&'a str, &'a str)>) -> Line<'a> {
    keys.into_iter().flat_map(|(key, deed)| [format!(" {key} ").bold().fg(ACCENT), format!("{deed} ").into()]).collect()
}

pub(super) fn brand<'a>(title: &str) -> Line<'a> {
    Line::from(vec![" Siren ".bold().reversed().fg(ACCENT), format!(" {}  ", label(title)).bold()])
}

/// Some text, and a bar in the rest of the line.
pub(super) fn gauge(frame: &mut Frame<'_>, area: Rect, text: Line<'_>, share: f64) {
    let width = (text.width() as u16 + 2).max(area.width / 2);
    let [left, right] = Layout::horizontal([Constraint::Length(width), Constraint::Fill(1)]).areas(area);
    let bar = LineGauge::default().ratio(if share > 0.0 { share.min(1.0) } else { 0.0 }).filled_symbol("━");
    frame.render_widget(text, left);
    frame.render_widget(bar.filled_style(ACCENT).unfilled_style(FAINT), right);
}

pub(super) fn selected() -> Style {
    Style::new().bold().reversed()
}

/// The braille character for the 2 × 4 dots of a cell, which are about square, and their mean colour.
pub(super) fn braille(ink: &Ink, column: u16, row: u16) -> Option<(char, Color)> {
    const BITS: [[u32; 2]; 4] = [[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]];
    let (mut dots, mut color, mut weight) = (0, Color::DARK, 0.0);
    for (y, x) in (0..4).flat_map(|y| [(y, 0), (y, 1)]) {
        let place = (4 * usize::from(row) + y) * ink.size.x as usize + 2 * usize::from(column) + x;
        if let Some(&(own, alpha @ 1..)) = ink.pixels.get(place) {
            // Weight by a high power of the opacity, so that faint dots hardly tint solid ones.
            let share = f32::from(alpha).powi(4);
            weight += share;
            (dots, color) = (dots | BITS[y][x], color.mix(own, share / weight));
        }
    }
    char::from_u32(0x2800 + dots).filter(|_| dots != 0).map(|symbol| (symbol, color))
}

/// Draws `ink` as braille dots over whatever is in the buffer.
pub(super) fn stipple(buffer: &mut Buffer, area: Rect, ink: &Ink) {
    for at in area.positions() {
        if let Some((symbol, color)) = braille(ink, at.x - area.x, at.y - area.y) {
            buffer[at].set_char(symbol).set_fg(color.into());
        }
    }
}
