//! Charts of results, with bands across replicates.

use std::sync::Arc;

use glam::DVec2;
use indexmap::IndexMap;

use super::{cannot_draw, format_of, save, svg};
use crate::base::board::LogType;
use crate::base::error::{Error, Result};
use crate::base::series::{Point, Series, Track};
use crate::data::files::{Claim, Output};
use crate::data::scene::Color;
use crate::data::value::{Category, Type, Value};
use crate::run::Solution;
use crate::study::quantile;
use crate::view::chart::{Chart, Curve, Style};

const PANEL: DVec2 = DVec2::new(560.0, 360.0);
/// A PNG has this many pixels to a unit, which makes a panel 300 dpi at 14 cm.
const SHARPNESS: f32 = 3.0;
const MOST_OVERLAID: usize = 50;
const MOST_PANELS: usize = 24;

/// A run's value at `x`, by linear interpolation. A run that has ended keeps its last value, as in a sweep's bands.
fn height(run: &[Point], x: f64) -> Option<f64> {
    let after = run.partition_point(|point| point[0] <= x);
    let [x0, y0] = run[after.checked_sub(1)?];
    Some(run.get(after).map_or(y0, |[x1, y1]| y0 + (y1 - y0) * (x - x0) / (x1 - x0)))
}

impl Curve {
    /// The median of all replicates, in a band from 5% to 95%. Paths whose `x` goes back have no median, so they are
    /// overlaid.
    pub(super) fn across(track: &Track) -> Self {
        let latest = (!track.now.points.is_empty()).then(|| track.now.shrunk());
        let runs: Vec<Arc<[Point]>> = track.earlier.iter().cloned().chain(latest).collect();
        let end = |run: &&Arc<[Point]>| run.last().map_or(f64::MIN, |last| last[0]);
        let has_band = !track.earlier.is_empty() && runs.iter().all(|run| run.is_sorted_by(|a, b| a[0] <= b[0]));
        let Some(longest) = runs.iter().max_by(|a, b| end(a).total_cmp(&end(b))).filter(|_| has_band) else {
            return Self::of(track, MOST_OVERLAID);
        };
        let mut curve = Self { label: track.name.clone(), ..Self::default() };
        for &[x, _] in &longest[..] {
            let mut heights: Vec<_> = runs.iter().filter_map(|run| height(run, x)).collect();
            heights.sort_by(f64::total_cmp);
            curve.points.push([x, quantile(&heights, 0.5)]);
            curve.band.push([x, quantile(&heights, 0.05), quantile(&heights, 0.95)]);
        }
        curve
    }
}

/// A track for each stratum of one variable.
#[derive(Default)]
pub(super) struct StrataTracks {
    tracks: IndexMap<Category, Track>,
    /// The track of a stratum that has not appeared yet.
    unseen: Track,
}

impl StrataTracks {
    /// Starts another replicate.
    pub(super) fn renew(&mut self) {
        self.tracks.values_mut().chain([&mut self.unseen]).for_each(|track| track.renew(usize::MAX));
    }

    /// Adds a point to every track, from a value of the type `ty`.
    pub(super) fn push(&mut self, time: f64, strata: &Value, ty: Type) {
        let (Value::Strata(strata), Some(absent)) = (strata, ty.of_each_stratum().map(Type::absent)) else { return };
        for (label, _) in strata.iter() {
            self.tracks.entry(label).or_insert_with(|| Track { name: label.to_string(), ..self.unseen.clone() });
        }
        let known = self.tracks.iter_mut().map(|(&label, track)| (track, strata.get(label).unwrap_or(&absent)));
        for (track, value) in known.chain([(&mut self.unseen, &absent)]) {
            value.as_number().into_iter().for_each(|number| track.now.push(time, number));
        }
    }

    pub(super) fn curves(&self) -> impl Iterator<Item = Curve> {
        self.tracks.values().map(Curve::across)
    }
}

/// As many of some charts as fit in one figure.
pub(super) fn limited(mut charts: Vec<Chart>) -> Vec<Chart> {
    if charts.len() > MOST_PANELS {
        crate::log!(
            LogType::Warning,
            "--plot draws the first {MOST_PANELS} of {} charts; choose with --save",
            charts.len()
        );
        charts.truncate(MOST_PANELS);
    }
    charts
}

/// An SVG document with some charts side by side, in up to three columns.
fn document(charts: &[Chart]) -> String {
    let columns = (charts.len() as f64).sqrt().ceil().clamp(1.0, 3.0) as usize;
    let corner = |k: usize| PANEL * DVec2::new((k % columns) as f64, (k / columns) as f64);
    let shapes: Vec<_> = charts.iter().enumerate().flat_map(|(k, chart)| chart.shapes(corner(k), PANEL)).collect();
    let size = PANEL * DVec2::new(columns as f64, charts.len().div_ceil(columns) as f64);
    svg::document(&shapes, size, Color::rgb(255, 255, 255))
}

pub(super) fn save_all(charts: &[Chart], claim: &Claim, output: &Output) -> Result {
    let sharpness = if charts.len() > 4 { 2.0 } else { SHARPNESS };
    match format_of(output, &["svg", "png"])? {
        "svg" => save(claim, output, document(charts).as_bytes()),
        _ => save(claim, output, &svg::render(&document(charts), sharpness)?.encode_png().map_err(cannot_draw)?),
    }
}

impl Chart {
    /// An empty chart, with the labels of its axes.
    ///
    /// See [`line`](Self::line) for an example.
    pub fn new(x: impl Into<String>, y: impl Into<String>) -> Self {
        Self { axes: [x.into(), y.into()], ..Self::default() }
    }

    /// Puts a title above the chart.
    ///
    /// ```
    /// let chart = siren::Chart::new("day", "cases").with_title("First wave").line("model", [(0.0, 1.0), (9.0, 40.0)]);
    /// assert!(chart.to_svg().contains("First wave"));
    /// ```
    pub fn with_title(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// Makes the vertical axis logarithmic, which leaves out values of 0 or less.
    ///
    /// ```
    /// let chart = siren::Chart::new("day", "cases").line("model", [(0.0, 1.0), (9.0, 1000.0)]);
    /// assert!(chart.with_log_scale().to_svg().contains(">10<"));
    /// ```
    pub fn with_log_scale(self) -> Self {
        Self { log: [false, true], ..self }
    }

    /// Adds a variable against time. One run is drawn as a line, and several as their median in a band from 5% to 95%.
    /// A variable with [`Strata`](crate::Strata) has a curve for each, under its own label.
    ///
    /// See [`Chart`] for an example.
    ///
    /// # Errors
    /// If the variable was not saved, or is not a number.
    pub fn runs(mut self, label: impl Into<String>, runs: &[Solution], variable: &str) -> Result<Self> {
        let (mut track, mut strata) = (Track::new(label), StrataTracks::default());
        for run in runs {
            track.renew(usize::MAX);
            strata.renew();
            let ty = run.type_of(variable)?;
            for (&time, value) in run.times().iter().zip(run.values(variable)?) {
                match value.as_number() {
                    Some(number) => track.now.push(time, number),
                    None if value == Value::Missing => {}
                    None if ty.of_each_stratum().is_some() => strata.push(time, &value, ty),
                    None => return Err(Error::usage(format!("`{variable}` is not a number, so it cannot be charted"))),
                }
            }
        }
        self.curves.extend(strata.tracks.is_empty().then(|| Curve::across(&track)).into_iter().chain(strata.curves()));
        Ok(self)
    }

    /// Adds a line through some points.
    ///
    /// ```
    /// let chart = siren::Chart::new("day", "cases")
    ///     .line("model", [(0.0, 1.0), (9.0, 40.0)])
    ///     .points("reported", [(3.0, 12.0), (6.0, 30.0)]);
    /// let svg = chart.to_svg();
    /// assert!(svg.contains("model") && svg.contains("reported"));
    /// ```
    pub fn line(mut self, label: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let now: Series = points.into_iter().map(Point::from).collect();
        self.curves.push(Curve::of(&Track { now, ..Track::new(label) }, 0));
        self
    }

    /// Adds a dot for each of some points, such as observations.
    ///
    /// See [`line`](Self::line) for an example.
    pub fn points(mut self, label: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let points = points.into_iter().map(Point::from).collect();
        self.curves.push(Curve { label: label.into(), style: Style::Dots, points, ..Curve::default() });
        self
    }

    /// The chart as an SVG document, whose labels are text elements and not outlines.
    ///
    /// See [`line`](Self::line) for an example.
    pub fn to_svg(&self) -> String {
        document(std::slice::from_ref(self))
    }

    /// Writes the chart to a file whose name ends in `.svg` or `.png`.
    ///
    /// ```no_run
    /// siren::Chart::new("day", "cases").line("model", [(0.0, 1.0), (9.0, 40.0)]).save("cases.png")?;
    /// assert!(std::fs::read("cases.png")?.starts_with(b"\x89PNG"));
    /// # Ok::<(), siren::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the name ends otherwise, or the file exists and is not to be [replaced](Output::force), or cannot be written.
    pub fn save(&self, output: impl Into<Output>) -> Result {
        let output = output.into();
        save_all(std::slice::from_ref(self), &output.claim()?, &output)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_band_has_the_quantiles_of_lines_with_known_slopes() {
        let mut track = Track::new("y");
        for slope in 0..=100 {
            track.renew(usize::MAX);
            // Their points are at different places.
            [0.0, 1.0 + f64::from(slope % 2), 4.0].into_iter().for_each(|x| track.now.push(x, f64::from(slope) * x));
        }
        let curve = Curve::across(&track);
        assert_eq!(curve.points, [[0.0, 0.0], [1.0, 50.0], [4.0, 200.0]]);
        assert_eq!(curve.band, [[0.0, 0.0, 0.0], [1.0, 5.0, 95.0], [4.0, 20.0, 380.0]]);
    }
}
