//! A chart in braille, or as bars of blocks.

use glam::{DVec2, IVec2};
use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Style as Look, Stylize};
use ratatui::text::{Line, Span};

use super::palette::{FAINT, Palette};
use super::widgets::{heading, padded, stipple};
use crate::base::series::Point;
use crate::data::scene::Color;
use crate::view::chart::{Axis, Chart, Style};
use crate::view::paint::Ink;
use crate::view::words::label;

/// The symbols that tell lines apart without colour. Each line has one at its end and in the legend.
const SIGNS: [char; 8] = ['●', '▲', '■', '◆', '○', '△', '□', '◇'];

fn trace(ink: &mut Ink, axes: &[Axis; 2], points: &[Point], style: Style, color: Color, opacity: f32) -> Option<DVec2> {
    let (size, mut last) = (ink.size.as_dvec2() - 1e-6, None);
    for &[x, y] in points {
        let place = axes[0].share(x).zip(axes[1].share(y)).map(|(x, y)| DVec2::new(x, 1.0 - y) * size);
        if let Some(place) = place {
            ink.stroke(last.filter(|_| style == Style::Line).unwrap_or(place), place, color, opacity);
        }
        last = place;
    }
    last
}

fn bars(buffer: &mut Buffer, area: Rect, [x, y]: &[Axis; 2], points: &[Point], width: f64) {
    for column in 0..area.width {
        let [left, right] = [0.0, 1.0].map(|side| x.value((f64::from(column) + side) / f64::from(area.width)));
        let reach = ((right - left) / 2.0).max(if 8.0 * (right - left) < width { 0.45 * width } else { 0.5 * width });
        let tallest = points
            .iter()
            .filter(|bar| (bar[0] - left.midpoint(right)).abs() <= reach)
            .map(|bar| bar[1])
            .fold(0.0, f64::max);
        let eighths = (y.share(tallest).unwrap_or(0.0) * f64::from(area.height) * 8.0).ceil() as usize;
        for (row, rest) in (area.top()..area.bottom()).rev().zip((1..=eighths).rev().step_by(8)) {
            let symbol = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][rest.min(8) - 1];
            buffer[(area.x + column, row)].set_char(symbol).set_fg(Color::of_line(0).into());
        }
    }
}

/// Draws the axes, and returns the area inside them.
fn rule(buffer: &mut Buffer, area: Rect, [x, y]: &[Axis; 2], margin: u16) -> Rect {
    let inside = Rect::new(area.x + margin + 1, area.y, area.width - margin - 1, area.height - 2);
    let (left, bottom) = (inside.x - 1, inside.bottom());
    let cell = |share: f64, cells: u16| ((share * f64::from(cells)) as u16).min(cells - 1);
    inside.rows().for_each(|row| buffer.set_string(left, row.y, "│", FAINT));
    buffer.set_string(left, bottom, format!("╰{}", "─".repeat(inside.width.into())), FAINT);
    for (share, name) in y.ticks.iter().filter_map(|(at, name)| Some((y.share(*at)?, name))) {
        let row = inside.y + cell(1.0 - share, inside.height);
        buffer.set_string(area.x, row, format!("{name:>0$}", margin.into()), Look::new());
        buffer.set_string(left, row, "┤", FAINT);
    }
    let mut free = area.x;
    for (share, name) in x.ticks.iter().filter_map(|(at, name)| Some((x.share(*at)?, Span::from(label(name))))) {
        let (column, width) = (inside.x + cell(share, inside.width), name.width() as u16);
        let start = column.saturating_sub(width / 2).min(area.right().saturating_sub(width));
        buffer.set_string(column, bottom, "┬", FAINT);
        if start >= free {
            free = buffer.set_span(start, bottom + 1, &name, width).0 + 1;
        }
    }
    inside
}

pub(super) fn draw(frame: &mut Frame<'_>, area: Rect, chart: &Chart, palette: Palette) {
    let ([across, up], is_named) = (&chart.axes, chart.curves.len() > 1);
    let sign = |k: usize| if palette == Palette::None { SIGNS[k % SIGNS.len()] } else { SIGNS[0] };
    let named = chart.curves.iter().enumerate().filter(|_| is_named);
    let legend: Line<'_> = named
        .flat_map(|(k, it)| [format!(" {} ", sign(k)).fg(chart.color(k)), format!("{} ", label(&it.label)).reset()])
        .collect();
    let title =
        format!("{}{}", if up.is_empty() { &chart.title } else { up }, if chart.log[1] { " (log)" } else { "" });
    let mut block = padded(title.trim_start()).title_bottom(Line::from(heading(across)).centered());
    let (mut inner, fits) = (block.inner(area), legend.width() + heading(&title).width() + 3 <= area.width.into());
    if fits {
        block = block.title(legend.right_aligned());
    } else if is_named && inner.height > 6 {
        let mut entries = legend.spans.chunks(2).peekable();
        while let Some(first) = entries.next_if(|_| inner.height > 6) {
            let mut line = Line::from(first.to_vec());
            while let Some(entry) = entries.next_if(|entry| line.width() + 2 + entry[1].width() <= inner.width.into()) {
                line.spans.extend_from_slice(entry);
            }
            frame.render_widget(line, inner);
            (inner.y, inner.height) = (inner.y + 1, inner.height - 1);
        }
    }
    frame.render_widget(block, area);
    let Some(axes) = chart.scales([f64::from(inner.width) / 12.0, f64::from(inner.height) / 3.5]) else {
        return frame.render_widget("There is nothing to plot yet.", inner);
    };
    let margin = axes[1].ticks.iter().map(|tick| tick.1.len()).max().unwrap_or(0) as u16;
    if inner.width < margin + 4 || inner.height < 3 {
        return;
    }
    let buffer = frame.buffer_mut();
    let inside = rule(buffer, inner, &axes, margin);
    let (mut ink, mut ends) =
        (Ink::new(IVec2::new(2 * i32::from(inside.width), 4 * i32::from(inside.height)), false), Vec::new());
    for (k, curve) in chart.curves.iter().enumerate() {
        let faint = chart.color(k).mix(Color::GRAY, 0.65);
        curve.others.iter().for_each(|other| _ = trace(&mut ink, &axes, other, curve.style, faint, 0.3));
    }
    for (k, curve) in chart.curves.iter().enumerate() {
        match curve.style {
            Style::Bars(width) => bars(buffer, inside, &axes, &curve.points, width),
            style => ends.push((k, trace(&mut ink, &axes, &curve.points, style, chart.color(k), 1.0))),
        }
    }
    stipple(buffer, inside, &ink);
    for (k, end) in
        ends.into_iter().filter_map(|(k, end)| Some((k, end?))).filter(|_| is_named && palette == Palette::None)
    {
        buffer[(inside.x + end.x as u16 / 2, inside.y + end.y as u16 / 4)].set_char(sign(k));
    }
}
