//! The figure of a sweep, from its summary or its bands.

use std::sync::Arc;

use indexmap::IndexMap;

use super::charts::{limited, save_all};
use super::format_of;
use crate::base::error::{Error, Result};
use crate::data::files::{Claim, Output};
use crate::data::value::{Table, Value};
use crate::study::{Figure, MOST_CURVES, Sweep};
use crate::view::chart::{Chart, Curve, Style};

impl Sweep {
    /// Draws a figure when the sweep ends, in a file whose name ends in `.svg` or `.png`.
    ///
    /// If the run saves at intervals and there are at most 12 sets of values, each variable is drawn over time, with a
    /// curve for each set. Otherwise each result is drawn against what was varied. A curve is the median of the
    /// replicates, in a band from the lowest to the highest of the [quantiles](Self::quantiles).
    ///
    /// ```no_run
    /// # use siren::prelude::*;
    /// # #[component]
    /// # struct Savings { #[param(default = 1.0)] deposit: f64, #[state] total: f64 }
    /// # impl Model for Savings {}
    /// # let study = Study::new(Savings::default(), 3);
    /// study.sweep(&Sweep::default().vary("deposit", [1.0, 5.0]).plot("savings.svg"))?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn plot(self, output: impl Into<Output>) -> Self {
        self.with_figure(Figure { output: output.into(), check, draw })
    }
}

pub(super) fn check(output: &Output) -> Result {
    format_of(output, &["svg", "png"]).map(drop)
}

/// The charts of a table of bands or a summary, whose first so many columns are the factors.
pub(super) fn charts_of(table: &Table, factors: usize) -> Vec<Chart> {
    Summed::new(table, factors).charts()
}

fn draw(table: &Table, factors: usize, claim: &Claim, output: &Output) -> Result {
    let charts = charts_of(table, factors);
    if charts.is_empty() {
        return Err(Error::usage("--plot has nothing to draw, since the sweep measures no number"));
    }
    save_all(&limited(charts), claim, output)
}

/// A table of bands or a summary. Its columns are the factors, the variable, perhaps the stratum, the time or the
/// reducer, and then the statistics.
struct Summed<'a> {
    names: Vec<&'a str>,
    rows: Vec<Vec<Value>>,
    factors: usize,
    /// The column of the time or the reducer.
    last_key: usize,
}

impl<'a> Summed<'a> {
    fn new(table: &'a Table, factors: usize) -> Self {
        let names = Vec::from_iter(table.names());
        let last_key = factors + if names[factors + 1].starts_with("stratum") { 2 } else { 1 };
        Self { names, rows: table.rows().collect(), factors, last_key }
    }

    fn distinct(&self, column: usize) -> IndexMap<String, ()> {
        self.rows.iter().map(|row| (row[column].to_string(), ())).collect()
    }

    /// A row's values in some columns, in words.
    fn label(&self, row: &[Value], columns: &[usize]) -> String {
        let words = |&column: &usize| match &row[column] {
            Value::Missing if column >= self.factors => None,
            Value::Text(text) => Some(text.clone()),
            value => Some(format!("{} = {value}", self.names[column].rsplit('.').next().unwrap_or_default())),
        };
        columns.iter().filter_map(words).collect::<Vec<_>>().join(", ")
    }

    /// The middle of a row's replicates, and the ends of their band if there are several.
    fn spread(&self, row: &[Value]) -> Option<(f64, Option<[f64; 2]>)> {
        let (runs, mean, quantiles) = (self.last_key + 1, self.last_key + 2, self.last_key + 4..row.len());
        let middle = quantiles.clone().find(|&column| self.names[column] == "q0.5").unwrap_or(mean);
        let ends = row[quantiles].iter().filter_map(Value::as_f64).map(|end| [end; 2]);
        let band = ends.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).filter(|_| row[runs].as_f64() > Some(1.0));
        Some((row[middle].as_f64()?, band))
    }

    fn charts(&self) -> Vec<Chart> {
        let is_number = |column: usize| self.rows.iter().all(|row| row[column].as_f64().is_some());
        let mut varied: Vec<_> = (0..self.factors).filter(|&column| self.distinct(column).len() > 1).collect();
        let mut panels = Vec::from_iter(self.factors..self.last_key);
        let across = if is_number(self.last_key) {
            // With nothing varied, a variable's strata share a panel.
            if varied.is_empty() {
                varied = panels.split_off(1);
            }
            Some(self.last_key)
        } else {
            panels.push(self.last_key);
            let numbers = varied.iter().copied().filter(|&column| is_number(column));
            numbers.max_by_key(|&column| self.distinct(column).len())
        };
        varied.retain(|&column| Some(column) != across);
        let mut grouped = IndexMap::<_, IndexMap<_, Vec<&[Value]>>>::new();
        for row in &self.rows {
            grouped.entry(self.label(row, &panels)).or_default().entry(self.label(row, &varied)).or_default().push(row);
        }
        let chart = |(y, groups): (String, IndexMap<String, Vec<&[Value]>>)| match across {
            Some(column) => {
                let x = if column == self.last_key { "time" } else { self.names[column] };
                Chart { curves: self.curves(column, groups), ..Chart::new(x, y) }
            }
            None => self.side_by_side(y, groups),
        };
        grouped.into_iter().map(|group| Chart { spread: Some(self.spread_in_words()), ..chart(group) }).collect()
    }

    fn middle_in_words(&self) -> &'static str {
        if self.names.contains(&"q0.5") { "median" } else { "mean" }
    }

    fn span_in_words(&self) -> String {
        let shares = self.names[self.last_key + 4..].iter().filter_map(|name| name[1..].parse::<f32>().ok());
        let [low, high] = shares.fold([1.0_f32, 0.0], |[low, high], share| [low.min(share), high.max(share)]);
        format!("{}% to {}%", (1e6 * low).round() / 1e4, (1e6 * high).round() / 1e4)
    }

    fn spread_in_words(&self) -> String {
        format!("{}, around the {}", self.span_in_words(), self.middle_in_words())
    }

    /// A curve against a column for each group of rows, or one cloud of dots if there are too many groups.
    fn curves(&self, across: usize, groups: IndexMap<String, Vec<&[Value]>>) -> Vec<Curve> {
        let curve = |label: String, rows: Vec<&[Value]>| {
            let mut all = Vec::from_iter(rows.into_iter().filter_map(|row| row[across].as_f64().zip(self.spread(row))));
            all.sort_by(|a, b| a.0.total_cmp(&b.0));
            let band = all.iter().filter_map(|&(x, (_, band))| band.map(|[low, high]| [x, low, high])).collect();
            Curve { label, points: all.iter().map(|&(x, (y, _))| [x, y]).collect(), band, ..Curve::default() }
        };
        if groups.len() > MOST_CURVES && across != self.last_key {
            let cloud = curve(String::new(), groups.into_values().flatten().collect());
            return vec![Curve { style: Style::Dots, band: Vec::new(), ..cloud }];
        }
        groups.into_iter().map(|(label, rows)| curve(label, rows)).collect()
    }

    /// A dot for each group, with a whisker for its band.
    fn side_by_side(&self, y: String, groups: IndexMap<String, Vec<&[Value]>>) -> Chart {
        let mut dots = Curve { label: self.middle_in_words().into(), style: Style::Dots, ..Curve::default() };
        let mut whiskers = Curve { label: self.span_in_words(), ..Curve::default() };
        for (rows, x) in groups.values().zip((0..).map(f64::from)) {
            let Some((middle, band)) = self.spread(rows[0]) else { continue };
            dots.points.push([x, middle]);
            whiskers.others.extend(band.map(|[low, high]| Arc::from([[x, low], [x, high]])));
        }
        let curves = if whiskers.others.is_empty() { vec![dots] } else { vec![dots, whiskers] };
        Chart { curves, categories: groups.into_keys().collect(), ..Chart::new("", y) }
    }
}
