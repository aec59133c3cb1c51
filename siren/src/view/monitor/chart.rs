//! A plot's tab.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::symbols::Marker;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Axis, Chart, Dataset, GraphType, Padding, Paragraph};

use super::draw::{label, panel, short};
use crate::report::Color;
use crate::report::board::Plot;

/// Round numbers, evenly spaced, that enclose `values`.
fn ticks(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let (low, high) = values.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
    let (low, high) = (low.clamp(-1e300, 1e300), high.clamp(-1e300, 1e300));
    // A flat line gets some room around it.
    let margin = if high - low > 1e-9 * high.abs().max(1e-290) { 0.0 } else { (high.abs() * 0.1).max(1.0) };
    let (low, high) = (low - margin, high + margin);
    let rough = (high - low) / 5.0;
    let power = 10_f64.powf(rough.log10().floor());
    let step = [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power >= rough).unwrap_or(10.0) * power;
    ((low / step).floor() as i64..=(high / step).ceil() as i64).map(|i| i as f64 * step).collect()
}

fn axis<'a>(ticks: &[f64]) -> Axis<'a> {
    Axis::default()
        .bounds([ticks[0], ticks[ticks.len() - 1]])
        .labels(ticks.iter().map(|&tick| Span::from(short(tick)).reset()))
        .dark_gray()
}

pub(super) fn draw(frame: &mut Frame<'_>, area: Rect, plot: &Plot) {
    let [x, y] = &plot.axes;
    let legend = plot
        .series
        .iter()
        .enumerate()
        .flat_map(|(i, series)| [" ● ".fg(Color::nth(i)), format!("{} ", label(&series.name)).reset()]);
    let mut block = panel(if y.is_empty() { &plot.name } else { y }).title(Line::from_iter(legend).right_aligned());
    if !x.is_empty() {
        block = block.title_bottom(Line::from(format!(" {} ", label(x)).reset().bold()).centered());
    }
    let block = block.padding(Padding::horizontal(1));
    let points = || plot.series.iter().flat_map(|series| &series.points);
    if points().next().is_none() {
        return frame.render_widget(Paragraph::new("Nothing has been plotted yet.").block(block), area);
    }
    let lines = plot.series.iter().enumerate().map(|(i, series)| {
        Dataset::default().marker(Marker::Braille).graph_type(GraphType::Line).fg(Color::nth(i)).data(&series.points)
    });
    let (x_ticks, y_ticks) = (ticks(points().map(|point| point.0)), ticks(points().map(|point| point.1)));
    frame.render_widget(Chart::new(lines.collect()).block(block).x_axis(axis(&x_ticks)).y_axis(axis(&y_ticks)), area);
}

#[cfg(test)]
mod tests {
    use super::ticks;

    #[test]
    fn ticks_are_round_and_enclose_the_values() {
        assert_eq!(ticks([0.3, 87.0].into_iter()), [0.0, 20.0, 40.0, 60.0, 80.0, 100.0]);
        for (low, high) in [(0.0, 0.0), (-5.0, -5.0), (1e-200, 3e-200), (1e15, 1e15 + 1.0), (-1e299, 1e299)] {
            let ticks = ticks([low, high].into_iter());
            assert!((2..=8).contains(&ticks.len()) && ticks[0] <= low && high <= ticks[ticks.len() - 1], "{ticks:?}");
        }
    }
}
