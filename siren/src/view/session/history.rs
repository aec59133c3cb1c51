//! The value of every variable over time, recorded without slowing the run.

use std::collections::VecDeque;
use std::time::Duration;

use web_time::Instant;

use super::catalogue::Source;
use super::link::Link;
use crate::base::board::OVERLAID;
use crate::base::series::{Point, Track};
use crate::data::value::{Role, Value};
use crate::run::{Integrator, Located};

const RECENT: usize = 2048;
/// An output is read at every step if reading it takes no longer than this, or than a step divided by [`CHEAP_SHARE`].
const CHEAP: Duration = Duration::from_micros(2);
const CHEAP_SHARE: u32 = 20;
/// A reading shorter than this may seem slow only because the thread was interrupted, so it counts as costly only if
/// two in a row are.
const BRIEF: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(crate) struct Trace {
    pub(super) track: Track,
    /// The latest points, with none left out, for charting this variable against another.
    pub(super) recent: VecDeque<Point>,
}

/// The schedule for reading one [`Source`].
#[derive(Clone, Copy)]
struct Reader {
    due: Instant,
    /// How long the source's last two readings took.
    costs: [Duration; 2],
    /// Whether a step has passed unread since the source's last point.
    skipped: bool,
}

/// Records each [`Source`] over time. States are read at every step. An output can cost as much to compute as a step,
/// so a costly output that is not being charted is read only as often as its cost allows.
#[derive(Default)]
pub(super) struct HistoryRecorder {
    readers: Vec<Reader>,
    /// When the last step had been recorded.
    recorded: Option<Instant>,
    /// The index and value of each source that has just been read.
    fresh: Vec<(usize, f64)>,
    /// The values that are listed, and when each is next to be read.
    listed: Vec<(Instant, Value)>,
}

/// How long to wait after a reading of this `cost`.
fn rest(cost: Duration, patience: u32) -> Duration {
    (cost * patience).min(Duration::from_secs(if cost < BRIEF { 2 } else { 600 }))
}

impl Reader {
    fn is_cheap_beside(&self, step: Duration) -> bool {
        let [earlier, last] = self.costs;
        (if last < BRIEF { last.min(earlier) } else { last }) <= CHEAP.max(step / CHEAP_SHARE)
    }
}

impl HistoryRecorder {
    /// Starts a replicate. If `later` is true it is not the first, and the last few replicates' traces are kept.
    pub(super) fn renew(&mut self, link: &Link, later: bool) {
        *self = Self::default();
        for trace in link.traces().iter_mut() {
            trace.track.renew(if later { OVERLAID } else { 0 });
            trace.recent.clear();
        }
    }

    /// The value of each variable, as last read. Reading takes at most `1 / time_budget_divisor` of the time, and 0 reads
    /// everything.
    pub(super) fn list(
        &mut self,
        run: &Integrator,
        variables: &[(String, Located)],
        time_budget_divisor: u32,
    ) -> Vec<Value> {
        self.listed.resize(variables.len(), (Instant::now(), Value::Missing));
        for ((due, value), (_, found)) in self.listed.iter_mut().zip(variables) {
            let started = Instant::now();
            if time_budget_divisor == 0 || started >= *due {
                *value = run.read(found).unwrap_or(Value::Missing);
                *due = started + rest(started.elapsed(), time_budget_divisor * variables.len() as u32);
            }
        }
        self.listed.iter().map(|(_, value)| value.clone()).collect()
    }

    /// Reads each source that is cheap or `charted`, and the others as often as fits in `1 / time_budget_divisor` of the time.
    #[inline]
    pub(super) fn record(
        &mut self,
        run: &Integrator,
        link: &Link,
        sources: &[Source],
        charted: &[usize],
        time_budget_divisor: u32,
    ) {
        let mut now = Instant::now();
        let step = self.recorded.map_or(Duration::MAX, |recorded| now - recorded);
        self.readers.resize(sources.len(), Reader { due: now, costs: [Duration::ZERO; 2], skipped: false });
        let patience = time_budget_divisor * sources.len() as u32;
        for (k, (source, reader)) in
            sources.iter().zip(&mut self.readers).enumerate().filter(|(_, (it, _))| !it.is_spread)
        {
            let is_output = source.found.declaration.role == Role::Output;
            if is_output
                && time_budget_divisor > 0
                && now < reader.due
                && !reader.is_cheap_beside(step)
                && !charted.contains(&k)
            {
                reader.skipped = true;
                continue;
            }
            let number = run.read(&source.found).ok().and_then(|value| source.number(&value));
            self.fresh.push((k, number.unwrap_or(f64::NAN)));
            if is_output {
                let before = std::mem::replace(&mut now, Instant::now());
                (reader.due, reader.costs) = (now + rest(now - before, patience), [reader.costs[1], now - before]);
            }
        }
        self.recorded = Some(now);
        let mut traces = link.traces();
        traces.resize_with(sources.len(), Trace::default);
        for (k, number) in self.fresh.drain(..) {
            traces[k].add([run.time(), number], &mut self.readers[k].skipped);
        }
    }
}

impl Trace {
    /// Adds a point. `skipped` says whether a step has passed unread since the last point.
    fn add(&mut self, point @ [time, number]: Point, skipped: &mut bool) {
        let Self { track, recent } = self;
        if recent.back() != Some(&point) {
            track.has_gaps |= *skipped && number.is_finite() && !track.now.points.is_empty();
            track.now.push(time, number);
            recent.drain(..usize::from(recent.len() == RECENT));
            recent.push_back(point);
        }
        *skipped = !number.is_finite();
    }
}

#[cfg(test)]
mod tests {
    use super::super::catalogue::Catalogue;
    use super::*;
    use crate::{Context, Model, Problem, Result, Run, component};

    #[component]
    struct Slow {
        #[state]
        n: f64,
        #[output(2.0 * self.n)]
        cheap: f64,
        #[output({ std::thread::sleep(BRIEF); self.n })]
        costly: f64,
    }

    impl Model for Slow {
        fn step(&mut self, _: &mut Context) -> Result {
            std::thread::sleep(Duration::from_millis(2));
            self.n += 1.0;
            Ok(())
        }
    }

    #[test]
    fn states_and_cheap_outputs_have_every_step_and_a_costly_output_is_not_joined_up() -> Result {
        let (problem, link, mut history_keeper) =
            (Problem::from(Slow::default()), Link::default(), HistoryRecorder::default());
        let (sources, mut run) =
            (Catalogue::new(&problem).sources, Run::steps(20).save(crate::Save::None).init(problem)?);
        history_keeper.record(&run, &link, &sources, &[], 100);
        while run.step()? {
            history_keeper.record(&run, &link, &sources, &[], 100);
        }
        history_keeper.record(&run, &link, &sources, &[], 0);
        let seen: Vec<_> = link.traces().iter().map(|trace| (trace.recent.len() == 21, trace.track.has_gaps)).collect();
        assert_eq!(seen, [(true, false), (true, false), (false, true)]);
        Ok(())
    }
}
