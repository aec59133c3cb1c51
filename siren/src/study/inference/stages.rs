//! The observations in order of time, as a filter meets them.

use crate::run::{Length, Run, Tolerance};
use crate::study::observed::{Observed, Series};

pub(super) struct Seen {
    /// Which of the series it is of, and its place among all observations.
    pub(super) series: usize,
    pub(super) place: usize,
    pub(super) value: f64,
}

/// One of the times at which the model is read.
pub(super) struct Stage {
    pub(super) time: f64,
    pub(super) seen: Vec<Seen>,
    /// The series whose next change counts from here.
    pub(super) bases: Vec<usize>,
}

pub(super) struct Stages {
    /// The series that are observed, and then any that are only followed.
    pub(super) series: Vec<Series>,
    /// The variables that the run saves, and which of them each series reads.
    saved: Vec<String>,
    pub(super) columns: Vec<usize>,
    pub(super) all: Vec<Stage>,
    pub(super) observations: usize,
}

impl Stages {
    pub(super) fn new(observed: &Observed, followed: Vec<Series>, run: &Run) -> Self {
        let (tolerance, mut times) = (Tolerance { start: run.start }, observed.times());
        times.dedup_by(|later, earlier| !tolerance.before(*earlier, *later));
        let mut all = Vec::from_iter(times.iter().map(|&time| Stage { time, seen: Vec::new(), bases: Vec::new() }));
        let at = |time: f64| times.partition_point(|&stage| stage <= time) - 1;
        let numbered =
            observed.series.iter().enumerate().flat_map(|(k, it)| it.observations.iter().map(move |seen| (k, seen)));
        for (place, (series, seen)) in numbered.enumerate() {
            all[at(seen.time)].seen.push(Seen { series, place, value: seen.value });
            seen.since.inspect(|&since| all[at(since)].bases.push(series));
        }
        let (series, mut saved) = ([observed.series.clone(), followed].concat(), indexmap::IndexSet::new());
        let columns = series.iter().map(|series| saved.insert_full(series.variable.name.to_string()).0).collect();
        Self { series, saved: Vec::from_iter(saved), columns, all, observations: observed.each().count() }
    }

    pub(super) fn end(&self) -> f64 {
        self.all.last().map_or(f64::NAN, |stage| stage.time)
    }

    /// A run that saves what each stage needs, and goes on to `end`.
    pub(super) fn run(&self, run: &Run, end: f64) -> Run {
        let times = self.all.iter().map(|stage| stage.time).filter(|&time| time <= end);
        Run { length: Some(Length::Until(end)), ..run.clone() }.save(self.saved.clone()).save_at(Vec::from_iter(times))
    }
}
