//! Delay differential equations: `#[component(dde)]`.
//!
//! This is the method of steps. A segment is shorter than any delay, so its rates need only what has been solved.

use super::engine::{Equations, Segment, SegmentSolver, just_after};
use super::failure::Cause;
use super::history::{History, Piece, SAMPLES};
use super::ode_solver::{Derivatives, OdeSolver, find_cuts};
use super::pulses::{Probes, Window, margin};
use super::state::{Answer, gather, scatter, state};
use crate::base::error::{Error, Result};
use crate::base::store::{Layout, Reader, Stored, Writer};
use crate::data::value::Digest;

/// The solution is kept for this many times the longest delay so far.
const MEMORY: f64 = 4.0;

/// The rule of a `#[component(dde)]`: rates that depend on what the states were some time ago.
///
/// ```
/// # use siren::prelude::*;
/// #[component(dde)]
/// struct Hutchinson {
///     #[param(default = 2.0)]
///     lag: f64,
///     #[state(init = 0.1)]
///     n: f64,
/// }
///
/// impl Dde for Hutchinson {
///     fn delays(&self, _t: f64) -> impl IntoIterator<Item = f64> {
///         [self.lag]
///     }
///
///     fn rates(&self, _t: f64, past: &[HutchinsonState], rate: &mut HutchinsonState) {
///         rate.n = self.n * (1.0 - past[0].n);
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not say what its delays and rates are",
    note = "write `impl Dde for {Self}`"
)]
pub trait Dde: IsDde {
    /// How far back the rates look. A delay is zero or more, and may depend on the time and on the states.
    fn delays(&self, t: f64) -> impl IntoIterator<Item = f64>;

    /// Sets the rates at the component's own time `t`. `past` has the states at each of the delays, in their order.
    fn rates(&self, t: f64, past: &[Self::State], rate: &mut Self::State);

    /// Sets the states at a time `t` before the start. Any that it does not set are at their starting values.
    fn history(&self, t: f64, state: &mut Self::State) {
        let _ = (t, state);
    }

    /// How long to keep the solution, if a delay can leap to over four times the longest so far.
    fn memory(&self) -> f64 {
        0.0
    }

    init_and_view! {
        /// Sets starting values that depend on parameters or on chance.
    }
}

#[diagnostic::on_unimplemented(message = "`{Self}` is not a DDE component", note = "put `#[component(dde)]` on it")]
#[allow(missing_docs, reason = "public only for the macros")]
pub trait IsDde: Equations<SegmentSolver = DdeSolver> {
    fn past(&self) -> &Past;
    fn past_mut(&mut self) -> &mut Past;
}

/// What a delay equation remembers, which `#[component]` keeps in a hidden field.
#[derive(Clone, Debug, Default)]
pub struct Past {
    /// The starting values, and the time of the first step.
    start: Vec<f64>,
    since: Option<f64>,
    longest_delay: f64,
    history: History,
}

#[allow(missing_docs, reason = "public only for the macros")]
impl Past {
    /// Starts afresh, before any event at the start has changed the states.
    pub fn begin(dde: &mut impl IsDde) {
        *dde.past_mut() = Self { start: state(dde), ..Self::default() };
    }

    pub fn digest(&self, digest: &mut Digest) {
        digest.add(&self.start);
        self.history.pieces().for_each(|piece| digest.add(&piece.samples));
    }
}

impl Stored for Past {
    fn layout(layout: &mut Layout) {
        layout.name("Past");
    }

    fn store(&self, out: &mut Writer) {
        out.put(&self.start);
        out.put(&(self.since, self.longest_delay));
        out.put(&Vec::from_iter(self.history.pieces().cloned()));
    }

    fn load(from: &mut Reader<'_>) -> Result<Self> {
        let (start, (since, longest_delay), pieces): (Vec<f64>, _, Vec<Piece>) =
            (from.take()?, from.take()?, from.take()?);
        Reader::expect(pieces.iter().all(|piece| piece.samples.len() == SAMPLES * start.len()))?;
        Ok(Self { start, since, longest_delay, history: pieces.into_iter().collect() })
    }
}

/// A delay equation as an ODE along one segment.
struct Delayed<'a, C: Dde> {
    dde: &'a mut C,
    past: Vec<C::State>,
    values: Vec<f64>,
    answer: Answer<C::State>,
    /// The times that the rates see, and those from which the delays look back.
    windows: [Window; 2],
    trouble: Option<Error>,
}

impl<'a, C: Dde> Delayed<'a, C> {
    fn new(dde: &'a mut C, windows: [Window; 2]) -> Self {
        let answer = Answer::new(dde.blank_state());
        Self { dde, past: Vec::new(), values: Vec::new(), answer, windows, trouble: None }
    }

    /// Looks up the states at each delay before `now`.
    fn look_back(&mut self, now: f64, present: &[f64]) {
        let (dde, mut count) = (&*self.dde, 0);
        let Past { start, since, history, .. } = dde.past();
        for delay in dde.delays(now) {
            if count == self.past.len() {
                self.past.push(dde.blank_state());
            }
            let (time, then) = (now - delay, &mut self.past[count]);
            count += 1;
            if time >= now || time.is_nan() {
                scatter(present, then);
            } else if let Some(piece) = history.piece(time) {
                self.values.clear();
                self.values.extend(present.iter().enumerate().map(|(j, &value)| piece.at(j, time, [now, value])));
                scatter(&self.values, then);
            } else if since.is_none_or(|since| time < since) {
                scatter(start, then);
                dde.history(time, then);
            } else {
                // Either the first step is not yet over, or the time has been forgotten.
                scatter(present, then);
                if history.pieces().next().is_some() {
                    self.trouble.get_or_insert_with(|| forgotten(delay, now));
                }
            }
        }
        self.past.truncate(count);
    }
}

#[cold]
fn forgotten(delay: f64, now: f64) -> Error {
    Error::new(format!(
        "a delay has leapt to {delay} at its own time {now}, which is further back than the solution was kept; \
         return the longest delay from `fn memory` in `impl Dde`"
    ))
}

impl<C: Dde> Derivatives for Delayed<'_, C> {
    fn rates(&mut self, t: f64, state: &[f64], rates: &mut [f64]) {
        let Window([first, last]) = self.windows[1];
        scatter(state, self.dde);
        self.look_back(t.max(first).min(last), state);
        self.answer.ask(rates, |rate| self.dde.rates(self.windows[0].admit::<C>(t), &self.past, rate));
    }

    fn event_functions(&mut self, t: f64, state: &[f64], event_functions: &mut [f64]) {
        scatter(state, self.dde);
        self.dde.event_functions(t, event_functions);
    }
}

/// The segment solver of a delay equation.
#[derive(Debug, Default)]
pub struct DdeSolver {
    ode_solver: OdeSolver,
    /// How far the solution has been put in the history.
    recorded: f64,
}

impl DdeSolver {
    fn solve<C: Dde>(&mut self, system: &mut Delayed<C>, segment: &mut Segment, time: f64) -> Result<&[f64]> {
        let outcome = self.ode_solver.reach(system, segment, time);
        let outcome = if system.answer.resized { Err(Cause::Resized.at(time)) } else { outcome };
        system.trouble.take().map_or(Ok(()), Err)?;
        outcome.map_err(|failure| failure.explain(system.dde, &segment.solver))
    }
}

fn check_length(dde: &impl IsDde) -> Result {
    match super::state::len(dde) == dde.past().start.len() {
        true => Ok(()),
        false => Err(Error::new("a state of a delay equation cannot change its length after `init`")),
    }
}

impl<C: Dde> SegmentSolver<C> for DdeSolver {
    fn cuts(&mut self, dde: &mut C, probes: Probes) -> Vec<f64> {
        let (state, held) = (state(dde), Window([probes.time(0); 2]));
        check_length(dde)
            .map(|()| find_cuts(&mut Delayed::new(dde, [Window::ALL_TIME, held]), &state, probes))
            .unwrap_or_default()
    }

    fn horizon(&self, segment: &Segment, time: f64) -> f64 {
        self.ode_solver.horizon(segment, time)
    }

    fn begin(&mut self, dde: &mut C, segment: &mut Segment) -> Result {
        check_length(dde)?;
        let (from, mut to, mut longest) = (segment.from, segment.to, dde.past().longest_delay);
        for delay in dde.delays(from) {
            if !(0.0..f64::INFINITY).contains(&delay) {
                return Err(Error::new(format!("a delay is {delay} at its own time {from}; it must be zero or more")));
            }
            (to, longest) = (to.min(dde.past().history.segment_end(from, delay, segment.timestep)), longest.max(delay));
        }
        if from < to && to < segment.to - margin(to, segment.to) {
            segment.to = to;
        }
        let (memory, past) = (dde.memory().max(MEMORY * longest), dde.past_mut());
        (past.longest_delay, self.recorded) = (longest, from);
        past.since.get_or_insert(from);
        past.history.forget(from - memory);
        self.ode_solver.begin(segment, from, |state| gather(dde, state));
        Ok(())
    }

    fn reach(&mut self, dde: &mut C, segment: &mut Segment, time: f64) -> Result {
        let mut system = Delayed::new(dde, [segment.window, Window::inside(segment.from, segment.to)]);
        let ends = |segment: &Segment, time: f64| segment.root_finder.hit.map_or(time, |hit| hit.min(time));
        while self.recorded < ends(segment, time) {
            let (from, inside) = (self.recorded, just_after(self.recorded).next_up().min(segment.to));
            self.solve(&mut system, segment, inside)?;
            self.recorded = ends(segment, self.ode_solver.horizon(segment, inside).min(segment.to));
            let piece = Piece::new([from, self.recorded], |t, samples| {
                self.solve(&mut system, segment, t).map(|state| samples.extend_from_slice(state))
            })?;
            system.dde.past_mut().history.push(piece);
        }
        let state = self.solve(&mut system, segment, time)?;
        scatter(state, dde);
        Ok(())
    }
}
