//! Exchanges inside a sync, among equations that were given no time step.
//!
//! An exchange is Heun's method on the inputs. The equations cross its first half with the inputs from its start. A
//! trial continues with those inputs to predict the inputs at the end, which are then used for the second half. The
//! result is of second order. Its difference from the prediction estimates the first-order error, which sets the length
//! of the exchange. An exchange that fails is rolled back.
//!
//! That estimate misses the error of equations that feed each other very quickly, for which see [`feedback`].
//!
//! A random path cannot be rolled back without bias. Random equations therefore advance one after another, as in Strang
//! splitting, in exchanges over which their states have lately changed by a few percent.

mod feedback;

use super::access::Located;
use super::check::Place;
use super::clock::{Clock, Span};
use super::downstream::Downstream;
use super::plan::Plan;
use super::system::{State, System};
use crate::agents::context::{Context, RESOLUTION};
use crate::base::board::LogType;
use crate::base::error::{Error, Result};
use crate::base::scope::{self, Held};
use crate::component::{Erased, Kind, Measure};
use crate::data::value::Value;

/// The most exchanges in one sync. The limit turns a hang into an error.
const MOST_EXCHANGES: u32 = 1_000_000;
/// With this many exchanges in one sync, the user is told why the run is slow.
const MANY_EXCHANGES: u32 = 2_000;
/// If a solver needs more steps than this in one exchange, there may be a spike that the values at the ends do not
/// show.
const BUSY: u64 = 16;
/// The relative change that is aimed at in an exchange between random equations.
const RANDOM_CHANGE: f64 = 0.05;
/// The least and the greatest share of a time step that an exchange between random equations covers.
const RANDOM_SHARES: [f64; 2] = [1.0 / 4096.0, 1.0 / 32.0];

/// The equations of a run that choose their own exchanges.
pub(super) struct Exchanges {
    members: Vec<usize>,
    wiring: Downstream,
    /// The inputs of the members that are on a loop.
    looped_inputs: Vec<Located>,
    /// The interpolated time series that feed the members.
    series: Vec<usize>,
    /// Whether a connector reads a member's clock, from which it could compute a brief pulse.
    reads_time: bool,
    /// Each member's states: at the start of an exchange, as predicted, and as corrected.
    measures: [Vec<Measure>; 3],
    /// What the members plot and log in an exchange that may yet be rolled back.
    posts: Held,
    /// How many exchanges have been tried in this sync.
    pub(super) tried: u32,
}

/// A copy of the members and the clocks, to roll back to.
struct Snapshot {
    parts: Vec<(Box<dyn Erased>, Context)>,
    clocks: Vec<Clock>,
    stopped: bool,
}

impl Exchanges {
    /// Finds the equations that choose their own exchanges. Returns `None` unless an equation with no time step takes
    /// an input from such an equation, or from an interpolated series.
    pub(super) fn find(plan: &Plan, state: &State) -> Option<Self> {
        let part = |i: usize| state.assembly.part(i);
        let is_free = |i: usize| {
            let timing = state.clocks[i].timing;
            plan.entries[i].kind == Kind::Continuous && timing.substeps == 1 && timing.leaves_step_open(part(i))
        };
        let is_smooth = |i: usize| part(i).as_series().is_some_and(|series| series.changes_smoothly());
        let wiring = plan.downstream(&|i| is_free(i) || is_smooth(i), &is_free);
        if wiring.equations.is_empty() {
            return None;
        }
        let feeds_any = |&source: &usize| !plan.downstream(&|i| i == source, &is_free).equations.is_empty();
        let all = || 0..plan.entries.len();
        let members: Vec<_> = all().filter(|i| is_free(*i) && (wiring.equations.contains(i) || feeds_any(i))).collect();
        let series = all().filter(|&i| is_smooth(i)).filter(feeds_any).collect();
        let mut inputs = plan.connections.iter().filter(|it| it.repeatable).flat_map(|it| &it.inputs);
        let reads_time = inputs.any(|input| input.place == Place::Time && members.contains(&input.component));
        let measures = std::array::from_fn(|_| vec![Measure::default(); members.len()]);
        let fed = Vec::from_iter(all().map(|source| match members.contains(&source) {
            true => plan.downstream(&|i| i == source, &is_free).equations,
            false => Vec::new(),
        }));
        let looped = feedback::on_loops(&members, |source, target| fed[source].contains(&target));
        let looped_inputs = wiring.inputs.iter().filter(|input| looped.contains(&input.component)).cloned().collect();
        Some(Self { members, wiring, looped_inputs, series, reads_time, measures, posts: Held::default(), tried: 0 })
    }

    /// Carries out one exchange from `from`, ending no later than `until`. Returns where it ends.
    pub(super) fn take(&mut self, system: &mut System, from: f64, until: f64) -> Result<f64> {
        let clocks = &system.state.clocks;
        let timestep =
            self.members.iter().map(|&i| clocks[i].dt * clocks[i].timing.timescale).fold(f64::INFINITY, f64::min);
        let first = self.members[0];
        let mut length =
            Some(clocks[first].exchange.next).filter(|length| *length > 0.0).unwrap_or(RESOLUTION * timestep);
        let end_of = |length: f64| match ((until - from) * (1.0 - 1e-9) / length).ceil() {
            ..=1.0 => until,
            count => from + (until - from) / count,
        };
        self.measure(0, &system.state);
        let is_abrupt = self.reads_time || self.measures[0].iter().any(|it| it.is_abrupt);
        let longest = timestep * if is_abrupt { RESOLUTION } else { 1.0 };
        let shortest = (1e-12 * timestep).max(256.0 * f64::EPSILON * (from.abs() + system.state.tolerance.start.abs()));
        let (to, next_length) = loop {
            let limits = system.state.clocks[first].exchange;
            let to = end_of(length.min(longest).min(limits.longest).max(shortest));
            let is_unchecked = self.is_unchecked(limits, to - from);
            self.tried += 1;
            if self.tried == MANY_EXCHANGES {
                self.warn_of_many(system);
            }
            if self.tried > MOST_EXCHANGES {
                return Err(self.too_many(&system.plan, from));
            } else if self.measures[0].iter().any(|it| it.is_random) {
                if is_unchecked {
                    self.check_feedback(system, [from, to, until])?;
                    continue;
                }
                self.take_turns(system, [from, to])?;
                let growth = (RANDOM_CHANGE / self.relative_change()).clamp(0.7, 1.2);
                let next = if growth < 1.0 { growth * (to - from) } else { length.max(growth * (to - from)) };
                break (to, next.clamp(RANDOM_SHARES[0] * timestep, RANDOM_SHARES[1] * timestep));
            }
            self.refresh(system, from)?;
            let (start, h) = (self.snapshot(&system.state), to - from);
            let outcome = self.attempt(system, [from, to]);
            let is_busy = self.measures[0]
                .iter()
                .zip(&self.measures[2])
                .any(|(before, after)| after.solver_steps > before.solver_steps + BUSY);
            let error = if outcome.is_ok() { self.error(0.01 * timestep / h) } else { f64::INFINITY };
            let proposal = h * (0.9 / error.sqrt()).clamp(0.1, 3.0);
            let most = if is_busy { (0.5 * h).max(RESOLUTION * timestep) } else { f64::INFINITY };
            match outcome {
                Ok(_) if error <= 1.0 && is_unchecked && self.shows_feedback() => {
                    self.restore(&mut system.state, start);
                    self.posts.discard();
                    self.check_feedback(system, [from, to, until])?;
                    continue;
                }
                Ok(middle) if (error <= 1.0 && h <= 1.001 * most) || h <= 1.001 * shortest => {
                    self.posts.release();
                    self.report_moves(&mut system.state, [Some(start), middle], [from.midpoint(to), to]);
                    // An exchange that was cut short says little about how long one can be.
                    break (to, if proposal > h { proposal.max(length) } else { proposal }.min(most));
                }
                Err(failure) if h <= (1e-6 * timestep).max(1.001 * shortest) => return Err(failure),
                _ => self.restore(&mut system.state, start),
            }
            self.posts.discard();
            length = proposal.min(most);
        };
        let limits = &mut system.state.clocks[first].exchange;
        (limits.next, limits.since_check) = (next_length, limits.since_check.saturating_add(1));
        Ok(to)
    }

    /// Tries one exchange. Returns the members as they began the second half, if the lookahead needs to retrace it.
    fn attempt(&mut self, system: &mut System, [from, to]: [f64; 2]) -> Result<Option<Snapshot>> {
        self.posts.during(|| self.move_all(system, from.midpoint(to)))?;
        let middle = self.snapshot(&system.state);
        scope::muted(|| self.move_all(system, to).and_then(|()| self.refresh(system, to)))?;
        self.measure(1, &system.state);
        let inputs = system.state.values_of(&self.wiring.inputs)?;
        self.restore(&mut system.state, middle);
        system.state.set_all(&self.wiring.inputs, inputs)?;
        let is_wanted = self.members.iter().any(|&i| system.state.lookahead.wants_moves(i));
        let middle = is_wanted.then(|| self.snapshot(&system.state));
        self.posts.during(|| self.move_all(system, to))?;
        self.measure(2, &system.state);
        Ok(middle)
    }

    /// Advances each member to the middle in order, and then to the end in reverse order.
    fn take_turns(&mut self, system: &mut System, [from, to]: [f64; 2]) -> Result {
        let (last, others) = self.members.split_last().expect("there is a member");
        let first_half = others.iter().map(|&i| (i, from.midpoint(to)));
        for (i, time) in first_half.chain([last].into_iter().chain(others.iter().rev()).map(|&i| (i, to))) {
            self.refresh(system, from.midpoint(to))?;
            system.catch_up(i, time)?;
        }
        self.measure(2, &system.state);
        Ok(())
    }

    fn move_all(&self, system: &mut System, time: f64) -> Result {
        self.members.iter().try_for_each(|&i| system.move_early(i, time))
    }

    fn refresh(&self, System { plan, state }: &mut System, time: f64) -> Result {
        self.series
            .iter()
            .for_each(|&i| state.assembly.part_mut(i).follow_time(time / state.clocks[i].timing.timescale));
        state.refresh(plan, &self.wiring)
    }

    fn measure(&mut self, which: usize, state: &State) {
        for (measure, &i) in self.measures[which].iter_mut().zip(&self.members) {
            measure.clear();
            state.assembly.part(i).as_equation().into_iter().for_each(|equation| equation.measure(measure));
        }
    }

    /// The largest difference between the prediction and the correction, against the tolerance.
    ///
    /// The error of a growing state is judged against the size that it would have after `reach` such exchanges.
    /// Otherwise a state that starts at zero would have the same relative error in an exchange of any length.
    fn error(&self, reach: f64) -> f64 {
        let [starts, predictions, corrections] = &self.measures;
        let mut worst: f64 = 0.0;
        for ((start, predicted), corrected) in starts.iter().zip(predictions).zip(corrections) {
            let tolerance = corrected.tolerance.unwrap_or(1.0);
            let all = start.values.iter().zip(&predicted.values).zip(corrected.values.iter().zip(&corrected.peaks));
            for ((before, guess), (after, peak)) in all {
                let size = after.abs().max(guess.abs());
                let scale =
                    size + corrected.floor_share * peak + corrected.least + reach * (size - before.abs()).max(0.0);
                worst = worst.max((after - guess).abs() / (tolerance * scale));
            }
        }
        worst
    }

    /// How far the states moved in the last exchange: the largest root mean square in any member.
    fn relative_change(&self) -> f64 {
        let of_member = |(start, end): (&Measure, &Measure)| {
            let all = start.values.iter().zip(&end.values).zip(&end.peaks);
            let shares =
                all.map(|((before, after), peak)| (after - before) / (before.abs().max(after.abs()) + 0.1 * peak));
            (shares.filter(|share| share.is_finite()).map(|share| share * share).sum::<f64>() / end.values.len() as f64)
                .sqrt()
        };
        self.measures[0].iter().zip(&self.measures[2]).map(of_member).fold(0.0, f64::max)
    }

    fn snapshot(&self, state: &State) -> Snapshot {
        let parts = self.members.iter().map(|&i| (state.assembly.part(i).boxed(), state.contexts[i].clone())).collect();
        Snapshot { parts, clocks: state.clocks.clone(), stopped: state.stopped }
    }

    fn restore(&self, state: &mut State, snapshot: Snapshot) {
        for (&i, (mut part, ctx)) in self.members.iter().zip(snapshot.parts) {
            state.assembly.part_mut(i).swap(&mut *part);
            state.contexts[i] = ctx;
        }
        (state.clocks, state.stopped) = (snapshot.clocks, snapshot.stopped);
    }

    /// Tells the lookahead of both halves of an exchange, which began at `snapshots` and ended at `times`.
    fn report_moves(&self, state: &mut State, snapshots: [Option<Snapshot>; 2], times: [f64; 2]) {
        for (Snapshot { parts, clocks, .. }, time) in snapshots.into_iter().flatten().zip(times) {
            for (&i, (part, ctx)) in self.members.iter().zip(parts) {
                let span: Option<Span> = clocks[i].span_toward(time, state.tolerance);
                span.into_iter().for_each(|span| state.note_move(i, span, Some((&*part, &ctx))));
            }
        }
    }

    fn names(&self, plan: &Plan, is_wanted: impl Fn(usize) -> bool) -> String {
        let members = self.members.iter().filter(|&&i| is_wanted(i));
        Vec::from_iter(members.map(|&i| format!("`{}`", plan.entries[i].name))).join(" and ")
    }

    /// Holding the inputs over a time step is no cure on a loop, where it can lose the slow processes.
    fn cure(&self) -> &'static str {
        match self.looped_inputs.is_empty() {
            true => "put their equations in one component, or give them a `timestep`",
            false => "put their equations in one component",
        }
    }

    #[cold]
    fn warn_of_many(&self, System { plan, state }: &System) {
        if state.contexts[self.members[0]].claim_warning().is_some() {
            let (names, cure) = (self.names(plan, |_| true), self.cure());
            crate::log!(
                LogType::Warning,
                "the inputs of {names} need over {MANY_EXCHANGES} exchanges in one sync, which is slow; {cure}"
            );
        }
    }

    #[cold]
    fn too_many(&self, plan: &Plan, time: f64) -> Error {
        Error::new(format!(
            "{} needed over {MOST_EXCHANGES} exchanges in one sync, and reached only t = {}; they are coupled too tightly to be \
             solved apart, so {}",
            self.names(plan, |_| true),
            Value::Float(time),
            self.cure()
        ))
    }
}
