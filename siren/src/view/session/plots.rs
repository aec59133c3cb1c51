//! Which chart is showing, and what is in it.

use super::catalogue::Source;
use super::link::Request;
use super::viewer_side::ViewerSide;
use crate::base::board::OVERLAID;
use crate::base::error::{Error, Result};
use crate::data::value::{Role, Type};
use crate::view::chart::{Chart, Curve, Style, round_step};
use crate::view::words::with_unit;

const BARS: f64 = 40.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Subject {
    /// One of the model's own plots.
    Plot(usize),
    Source(usize),
}

#[derive(Default)]
pub(crate) struct Plots {
    /// What the user chose to chart. Until there is a choice, the first subject is charted.
    pub(crate) chosen: Option<Subject>,
    /// The indices of the sources that are charted together against time.
    pub(crate) group: Vec<usize>,
    /// The index of the source on the horizontal axis, if that axis is not time.
    pub(crate) against: Option<usize>,
    pub(crate) log: bool,
    pub(super) own: Vec<String>,
}

impl Plots {
    /// Starts with the first result in a group with the next few that have the same component, type and unit.
    pub(super) fn new(sources: &[Source]) -> Self {
        let kind = |source: &Source| {
            let is_result = !source.is_spread && matches!(source.found.declaration.role, Role::State | Role::Output);
            let ty = (matches!(source.ty, Type::Int(_)), source.ty.is_scalar());
            is_result.then_some((source.found.component, ty, source.found.declaration.unit))
        };
        let is_alike = |&k: &usize| kind(&sources[k]).is_some() && kind(&sources[k]) == kind(&sources[0]);
        Self { group: (0..sources.len()).take_while(is_alike).take(6).collect(), ..Self::default() }
    }
}

/// A histogram of a sample of `numbers`, with bars of a round width, scaled up to the whole `count`.
pub(super) fn histogram(source: &Source, (count, mut numbers): (u64, Vec<f64>)) -> Chart {
    let (weight, names) = (count as f64 / numbers.len() as f64, source.ty.choices());
    let categories: Vec<_> =
        if source.ty == Type::Bool { &["false", "true"] } else { names }.iter().map(|&name| name.into()).collect();
    numbers.retain(|number| number.abs() < 1e300);
    let known = (!categories.is_empty()).then_some([0.0, categories.len() as f64 - 1.0]);
    let ends = known.or_else(|| numbers.iter().map(|&it| [it; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]));
    let curve = ends.map(|[low, high]| {
        let is_whole = numbers.iter().all(|number| number.fract() == 0.0);
        let least = if is_whole { 1.0 } else { 1e-290 };
        let rough = ((high - low) / BARS).max(1e-9 * high.abs()).max(least);
        let width = if known.is_some() { 1.0 } else { round_step(rough) };
        // For integers, shift the bars by a half, so that a bar for one integer is centred on it.
        let start = (low / width).floor() * width - if is_whole { 0.5 } else { 0.0 };
        let bar = |number: f64| ((number - start) / width) as usize;
        let mut points: Vec<_> = (0..=bar(high)).map(|k| [start + (k as f64 + 0.5) * width, 0.0]).collect();
        numbers.iter().for_each(|&number| points[bar(number)][1] += weight);
        Curve { style: Style::Bars(width), points, ..Curve::default() }
    });
    let y = if weight > 1.0 { "count, from a sample" } else { "count" };
    let axes = [with_unit(&source.name, source.found.declaration.unit), y.to_owned()];
    Chart { axes, categories, curves: curve.into_iter().collect(), ..Chart::default() }
}

impl ViewerSide {
    /// Everything that can be charted, with its name.
    pub(crate) fn subjects(&self) -> impl Iterator<Item = (Subject, &str)> {
        let own = self.plots.own.iter().enumerate().map(|(k, name)| (Subject::Plot(k), name.as_str()));
        own.chain(
            self.catalogue.sources.iter().enumerate().map(|(k, source)| (Subject::Source(k), source.name.as_str())),
        )
    }

    pub(crate) fn subject(&self) -> Option<Subject> {
        self.plots.chosen.or_else(|| self.subjects().next().map(|(subject, _)| subject))
    }

    /// The index of the source that is being charted, if it is one number against time and not a histogram.
    pub(crate) fn course(&self) -> Option<usize> {
        let Subject::Source(k) = self.subject()? else { return None };
        (!self.catalogue.sources[k].is_spread).then_some(k)
    }

    /// The last value that was read of the source with the index `course`.
    pub(crate) fn latest(&self, course: usize) -> Option<f64> {
        Some(self.link.traces().get(course)?.recent.back()?[1])
    }

    /// Adds a source to the group that is charted together, or takes it out.
    pub(crate) fn toggle_grouped(&mut self, course: usize) {
        match self.plots.group.iter().position(|&k| k == course) {
            Some(place) => drop(self.plots.group.remove(place)),
            None => self.plots.group.push(course),
        }
    }

    /// Charts anything that has a name, such as one agent's lane or one item of a list.
    pub(crate) fn follow(&mut self, name: &str) -> Result {
        let found = self.catalogue.plan.locate(name.trim(), &[])?;
        let sources = Source::all(&found, name.trim());
        if sources.is_empty() {
            return Err(Error::usage(format!("`{name}` is a `{}`; name one number of it", found.ty())));
        }
        self.plots.chosen = Some(Subject::Source(self.catalogue.sources.len()));
        self.catalogue.sources.extend(sources.iter().cloned());
        sources.into_iter().for_each(|source| self.link.request(Request::Follow(source)));
        Ok(())
    }

    fn lines(&self) -> Vec<usize> {
        match self.subject() {
            Some(Subject::Source(k)) if self.plots.group.contains(&k) => self.plots.group.clone(),
            Some(Subject::Source(k)) => vec![k],
            _ => Vec::new(),
        }
    }

    /// The indices of the sources in the chart.
    pub(crate) fn charted(&self) -> Vec<usize> {
        self.lines().into_iter().chain(self.course().and(self.plots.against)).collect()
    }

    pub(crate) fn chart(&self) -> Chart {
        let chart = match self.subject() {
            Some(Subject::Plot(k)) => {
                self.link.board.lock().plots.get(k).map(|plot| Chart::of(plot, |it| Curve::of(it, OVERLAID)))
            }
            _ if self.course().is_some() => Some(self.courses()),
            subject => self.now.histogram.clone().filter(|it| subject == Some(Subject::Source(it.0))).map(|it| it.1),
        };
        Chart { log: [false, self.plots.log], ..chart.unwrap_or_default() }.matching(&self.world.scene.legend)
    }

    fn courses(&self) -> Chart {
        let (sources, traces, mut lines) = (&self.catalogue.sources, self.link.traces(), self.lines());
        let (against, named) =
            (self.plots.against, |k: usize| with_unit(&sources[k].name, sources[k].found.declaration.unit));
        if lines.len() > 1 {
            lines.retain(|&k| Some(k) != against);
        }
        let curve = |&k: &usize| {
            let curve = traces.get(k).map(|trace| match against.and_then(|x| traces.get(x)) {
                None => Curve::of(&trace.track, OVERLAID),
                Some(across) => {
                    let at = |time: f64| across.recent.binary_search_by(|point| point[0].total_cmp(&time)).ok();
                    let pairs = trace.recent.iter().filter_map(|&[time, y]| Some([across.recent[at(time)?][1], y]));
                    let style = if trace.track.has_gaps || across.track.has_gaps { Style::Dots } else { Style::Line };
                    Curve { points: pairs.collect(), style, ..Curve::default() }
                }
            });
            Curve { label: named(k), ..curve.unwrap_or_default() }
        };
        let y = if let [only] = lines[..] { named(only) } else { String::new() };
        let axes = [against.map_or_else(|| "time".to_owned(), named), y];
        Chart { axes, curves: lines.iter().map(curve).collect(), ..Chart::default() }
    }
}
