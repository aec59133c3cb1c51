//! The figures of a posterior and of a forecast.

use indexmap::IndexMap;

use super::charts::{limited, save_all};
use super::sweep::{charts_of, check};
use crate::base::error::{Error, Result};
use crate::data::files::{Claim, Output};
use crate::study::{Figure, Forecast, Forecasted, Inference, Posterior, quantile};
use crate::view::chart::{Chart, Curve, Style};

const BINS: usize = 30;
/// The most parameters whose pairs are drawn, and the most draws in each pair.
const MOST_PAIRED: usize = 5;
const MOST_DOTS: usize = 500;

impl Inference {
    /// Draws a figure when the inference ends, in a file whose name ends in `.svg` or `.png`. It has the data over their
    /// predictive bands, each parameter's posterior under its prior, and the pairs of the first five parameters.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let inference = Inference::from_data("counts.csv").plot("posterior.svg");
    /// ```
    pub fn plot(self, output: impl Into<Output>) -> Self {
        self.with_figure(Figure { output: output.into(), check, draw: draw_posterior })
    }
}

impl Forecast {
    /// Draws each variable's bands and the data when the forecast ends, in a file whose name ends in `.svg` or `.png`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let forecast = Forecast::from_draws("draws.csv").plot("forecast.svg");
    /// ```
    pub fn plot(self, output: impl Into<Output>) -> Self {
        self.with_figure(Figure { output: output.into(), check, draw: draw_forecast })
    }
}

fn dots(label: &str, points: impl Iterator<Item = [f64; 2]>) -> Curve {
    Curve { label: label.into(), style: Style::Dots, points: points.collect(), ..Curve::default() }
}

/// A histogram of the draws, with a line for the prior over the same range.
fn marginal(name: &str, draws: &[f64], prior: &[f64]) -> Chart {
    let mut sorted = draws.to_vec();
    sorted.sort_by(f64::total_cmp);
    let (low, span) = (quantile(&sorted, 0.001), quantile(&sorted, 0.999) - quantile(&sorted, 0.001));
    let is_whole = draws.iter().all(|draw| draw.fract() == 0.0);
    let width = if is_whole || span == 0.0 { (span / BINS as f64).ceil().max(1.0) } else { span / BINS as f64 };
    let (start, bins) = if is_whole { (low.floor() - 0.5, (span / width) as usize + 1) } else { (low, BINS) };
    let density = |all: &[f64], from: f64, width: f64| {
        all.iter().filter(|&&x| from <= x && x < from + width).count() as f64 / (all.len() as f64 * width)
    };
    let middles = || (0..bins).map(|bin| start + (bin as f64 + 0.5) * width);
    let bars = middles().map(|x| [x, density(draws, x - width / 2.0, width)]).collect();
    // A bin holds few of the prior's draws, so their density is from the distance between quantiles on each side.
    let smooth = |x: f64| {
        let share = prior.partition_point(|&it| it < x) as f64 / prior.len() as f64;
        let [below, above] = [(share - 0.1).max(0.0), (share + 0.1).min(1.0)];
        [x, (above - below) / (quantile(prior, above) - quantile(prior, below)).max(width)]
    };
    let curves = vec![
        Curve { label: "posterior".into(), style: Style::Bars(width), points: bars, ..Curve::default() },
        Curve { label: "prior".into(), points: middles().map(smooth).collect(), ..Curve::default() },
    ];
    Chart { curves, ..Chart::new(name, "density") }
}

fn draw_posterior(posterior: &Posterior, claim: &Claim, output: &Output) -> Result {
    let mut series = IndexMap::<String, Vec<[f64; 5]>>::new();
    for row in posterior.predictive.rows() {
        series
            .entry(row[0].to_string())
            .or_default()
            .push(std::array::from_fn(|k| row[k + 1].as_f64().unwrap_or(f64::NAN)));
    }
    let predicted = series.into_iter().map(|(name, mut rows)| {
        rows.sort_by(|a, b| a[0].total_cmp(&b[0]));
        let known = || rows.iter().filter(|row| row[3].is_finite());
        let (points, band) =
            (known().map(|row| [row[0], row[3]]).collect(), known().map(|row| [row[0], row[2], row[4]]).collect());
        // One time has no width to fill, so its band is a whisker.
        let others =
            known().filter(|_| rows.len() == 1).map(|row| [[row[0], row[2]], [row[0], row[4]]].into()).collect();
        let model = Curve { label: "predicted".into(), points, band, others, ..Curve::default() };
        Chart { curves: vec![model, dots("data", rows.iter().map(|row| [row[0], row[1]]))], ..Chart::new("time", name) }
    });
    let names = Vec::from_iter(posterior.draws.names());
    let columns = names.iter().map(|name| posterior.draws.column::<f64>(name)).collect::<Result<Vec<_>>>()?;
    let marginals = (0..names.len()).map(|k| marginal(names[k], &columns[k], &posterior.priors[k]));
    let pairs = (0..names.len().min(MOST_PAIRED)).flat_map(|y| (0..y).map(move |x| (x, y))).map(|(x, y)| {
        let points = columns[x].iter().zip(&columns[y]).take(MOST_DOTS).map(|(&x, &y)| [x, y]);
        Chart { curves: vec![dots("", points)], ..Chart::new(names[x], names[y]) }
    });
    save_all(&limited(predicted.take(6).chain(marginals).chain(pairs).collect()), claim, output)
}

fn draw_forecast(forecasted: &Forecasted, claim: &Claim, output: &Output) -> Result {
    if forecasted.bands.is_empty() {
        return Err(Error::usage("--plot has nothing to draw, since the forecast has no number"));
    }
    let mut charts = charts_of(&forecasted.bands, 1);
    for chart in &mut charts {
        let own = forecasted.data.iter().filter(|(name, ..)| *name == chart.axes[1]);
        let data = dots("data", own.map(|&(_, time, value)| [time, value]));
        chart
            .curves
            .iter_mut()
            .filter(|curve| curve.label.is_empty())
            .for_each(|curve| curve.label = "forecast".into());
        chart.curves.extend((!data.points.is_empty()).then_some(data));
    }
    charts.sort_by_key(|chart| chart.curves.iter().all(|curve| curve.style != Style::Dots));
    save_all(&limited(charts), claim, output)
}
