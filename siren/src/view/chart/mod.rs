//! A chart as data, for every viewer.

mod axis;
mod shapes;

use std::sync::Arc;

pub(crate) use self::axis::{Axis, round_step};
pub(crate) use self::shapes::{Align, Shape, Tone, legend, text_width};
use crate::base::board::Plot;
use crate::base::series::{Point, Track};
use crate::data::scene::{Color, ColorMap};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Style {
    #[default]
    Line,
    Dots,
    /// Each point is the middle of the top of a bar this wide.
    Bars(f64),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Curve {
    pub(crate) label: String,
    pub(crate) style: Style,
    /// Its colour, if that is not the usual one for its place in the chart.
    pub(crate) color: Option<Color>,
    pub(crate) points: Vec<Point>,
    /// Other replicates, which are drawn faintly.
    pub(crate) others: Vec<Arc<[Point]>>,
    /// The shaded band around the curve, as `[x, low, high]` at each `x`.
    pub(crate) band: Vec<[f64; 3]>,
}

impl Curve {
    /// The curve of the replicate under way, drawn over at most `overlaid` earlier replicates.
    pub(crate) fn of(track: &Track, overlaid: usize) -> Self {
        Self {
            label: track.name.clone(),
            style: if track.has_gaps || track.now.is_scattered() { Style::Dots } else { Style::Line },
            points: track.now.points.clone(),
            others: track.earlier.iter().rev().take(overlaid).cloned().collect(),
            ..Self::default()
        }
    }

    fn extent(&self) -> impl Iterator<Item = Point> {
        let feet = self.points.iter().filter_map(|&[x, _]| match self.style {
            Style::Bars(width) => Some([[x - width / 2.0, 0.0], [x + width / 2.0, 0.0]]),
            _ => None,
        });
        (self.points.iter().chain(self.others.iter().flat_map(|other| &other[..])).copied())
            .chain(self.band.iter().flat_map(|&[x, low, high]| [[x, low], [x, high]]))
            .chain(feet.flatten())
    }
}

/// A labelled chart of results, to save as SVG or PNG.
///
/// ```
/// # use siren::prelude::*;
/// # #[component]
/// # struct Walk { #[state] x: f64 }
/// # impl Model for Walk {
/// #     fn step(&mut self, ctx: &mut Context) -> Result { self.x += ctx.rng().normal(0.0, 1.0); Ok(()) }
/// # }
/// let walks = Study::new(Walk::default(), 100).replicates(50).solve()?;
/// let chart = siren::Chart::new("step", "position").runs("model", &walks, "x")?.points("seen", [(50.0, 4.0)]);
/// assert!(chart.to_svg().contains("position"));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Chart {
    pub(crate) title: String,
    pub(crate) axes: [String; 2],
    pub(crate) log: [bool; 2],
    pub(crate) curves: Vec<Curve>,
    /// The labels of `x` = 0, 1 and so on, if the horizontal axis has categories and not numbers.
    pub(crate) categories: Vec<String>,
    /// What the bands span, if not 5% to 95% around the median.
    pub(crate) spread: Option<String>,
}

impl Chart {
    pub(crate) fn of(plot: &Plot, curve: impl Fn(&Track) -> Curve) -> Self {
        let curves = plot.series.iter().map(curve).collect();
        Self { title: plot.name.clone(), axes: plot.axes.clone(), curves, ..Self::default() }
    }

    pub(crate) fn color(&self, curve: usize) -> Color {
        self.curves.get(curve).and_then(|curve| curve.color).unwrap_or(Color::of_line(curve))
    }

    /// Gives each curve the colour that a scene's `legend` has for its name, or else for the first word of its name. The
    /// others get colours that are left.
    pub(crate) fn matching(mut self, legend: &[(String, ColorMap)]) -> Self {
        for is_exact in [true, false] {
            for k in 0..self.curves.len() {
                let name = self.curves[k].label.split(" (").next().and_then(|name| name.rsplit('.').next());
                let name = if is_exact { name } else { name.and_then(|name| name.split('_').next()) };
                let own =
                    legend.iter().find(|(label, _)| Some(label.as_str()) == name).and_then(|entry| entry.1.plain());
                let is_free = is_exact || self.curves.iter().all(|curve| curve.color != own);
                self.curves[k].color = self.curves[k].color.or(own.filter(|_| is_free));
            }
        }
        let taken = Vec::from_iter(self.curves.iter().filter_map(|curve| curve.color));
        let spare = (0..7).map(Color::of_line).filter(|color| !taken.contains(color)).cycle();
        let others = self.curves.iter_mut().filter(|curve| curve.color.is_none());
        others.zip(spare).for_each(|(curve, color)| curve.color = Some(color));
        self
    }

    /// The chart's two axes, each with about as many ticks as `ticks` says, or `None` if there is nothing to draw.
    pub(crate) fn scales(&self, ticks: [f64; 2]) -> Option<[Axis; 2]> {
        let shown = |point: &Point| (0..2).all(|k| point[k].is_finite() && (!self.log[k] || point[k] > 0.0));
        let points = self.curves.iter().flat_map(Curve::extent).filter(shown);
        let [low, high] =
            points.map(|point| [glam::DVec2::from(point); 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])?;
        // A chart of values over time fills the horizontal axis. Any other chart gets a margin at each end.
        let is_course = |curve: &Curve| curve.style != Style::Dots && curve.points.is_sorted_by(|a, b| a[0] <= b[0]);
        let mut x = Axis::new([low.x, high.x], ticks[0], self.log[0], !self.curves.iter().all(is_course));
        if !self.categories.is_empty() {
            x = Axis::new([-0.5, self.categories.len() as f64 - 0.5], ticks[0], false, false);
            x.ticks = (0..).map(f64::from).zip(self.categories.iter().cloned()).collect();
        }
        Some([x, Axis::new([low.y, high.y], ticks[1], self.log[1], true)])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_curve_has_the_colour_of_its_name_in_the_scene() {
        let curves =
            ["other", "town.ill (people)", "well"].map(|label| Curve { label: label.into(), ..Curve::default() });
        let legend = [("well".to_owned(), Color::SKY.into()), ("ill".to_owned(), Color::RED.into())];
        let chart = Chart { curves: curves.into(), ..Chart::default() }.matching(&legend);
        assert_eq!([0, 1, 2].map(|k| chart.color(k)), [Color::ORANGE, Color::RED, Color::SKY]);
        let curves = ["ill_now", "ill_ever"].map(|label| Curve { label: label.into(), ..Curve::default() });
        let chart = Chart { curves: curves.into(), ..Chart::default() }.matching(&legend);
        assert_eq!([0, 1].map(|k| chart.color(k)), [Color::RED, Color::SKY]);
    }
}
