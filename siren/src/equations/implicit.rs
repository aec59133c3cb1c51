//! The implicit methods, which are diffsol's.
//!
//! A diffsol solver borrows its problem, and can be neither cloned exactly nor stored. So each segment has a solver of
//! its own, which runs from start to end in one call, on a clock that starts at zero. A lookahead clone, which must
//! stop on the way, runs the segment again from its start whenever it needs to see further, each time for twice as many
//! steps, and keeps those steps.

use std::cell::RefCell;

use diffsol::error::OdeSolverError;
use diffsol::{
    BdfState, DiffsolError, NalgebraLU, NalgebraMat, NalgebraVec, OdeBuilder, OdeEquationsImplicit, OdeSolverMethod,
    OdeSolverProblem, OdeSolverState, OdeSolverStopReason, RkState, VectorCommon,
};

use super::engine::Segment;
use super::failure::{Cause, MOST_STEPS, SolverFailure, check_finite};
use super::jacobian::FiniteDifferences;
use super::ode_solver::Derivatives;
use super::root_finder::RootFinder;
use super::scale::{Peaks, Scales, raise};
use super::zero::{Ends, SignGuard};
use super::{Method, Solver};
use crate::compute::single;

type Matrix = NalgebraMat<f64>;
type Lu = NalgebraLU<f64>;

/// The methods interpolate a step with a polynomial of degree up to 5, which this many points determine.
const POINTS: usize = 6;
/// BDF starts from order 1, and over many short segments those errors would add up. So BDF takes over only when
/// `esdirk34` has not finished the segment in this many steps.
const STARTING_STEPS: u64 = 24;

/// The most states that an implicit method takes. Factoring the Jacobian takes cubic time, which is minutes at this
/// size.
const MOST_STATES: usize = 10_000;

/// A diffsol solver's tolerances are fixed, so a segment ends once a state has outgrown its scale by this factor.
const OUTGROWN: f64 = 1e3;
/// After this many steps in one segment, a tiny state is treated as rounding noise.
const STEPS_BEFORE_NOISE: u64 = 20_000;

/// Equations as diffsol takes them.
trait Problem: OdeEquationsImplicit<T = f64, V = NalgebraVec<f64>, M = Matrix, C = diffsol::NalgebraContext> {}

impl<E: OdeEquationsImplicit<T = f64, V = NalgebraVec<f64>, M = Matrix, C = diffsol::NalgebraContext>> Problem for E {}

/// Evaluates `$body` with `$problem` bound to a diffsol problem whose state is `$origin` at the time `$from`.
macro_rules! with_problem {
    ($system:expr, $origin:expr, $from:expr, $solver:expr, |$problem:ident| $body:expr) => {{
        let (system, origin, from): (&RefCell<FiniteDifferences<'_>>, &[f64], f64) = ($system, $origin, $from);
        let algebraic = system.borrow().system.algebraic().to_vec();
        let tolerances = system.borrow_mut().tolerances(from, origin);
        let builder = OdeBuilder::<Matrix>::new()
            .rtol($solver.rtol)
            .atol(tolerances)
            .rhs_implicit(
                |y, _, t, out| system.borrow_mut().rates(from + t, y, out),
                |y, _, t, along, out| system.borrow_mut().derivative(from + t, y, along, out),
            )
            .init(|_, _, y| y.copy_from_slice(origin), origin.len());
        if algebraic.is_empty() {
            builder.build().map_err(other(from)).map(loosened).and_then(|$problem| $body)
        } else {
            let builder = builder.mass(|y, _, _, kept, out| {
                for ((out, y), &algebraic) in out.iter_mut().zip(y).zip(&algebraic) {
                    *out = kept * *out + if algebraic { 0.0 } else { *y };
                }
            });
            builder.build().map_err(other(from)).map(loosened).and_then(|$problem| $body)
        }
    }};
}

/// Relaxes diffsol's limits on steps. Siren has its own, and a step size that was carried over from the last segment
/// may have to shrink a long way.
fn loosened<E: Problem>(mut problem: OdeSolverProblem<E>) -> OdeSolverProblem<E> {
    let options = &mut problem.ode_options;
    (options.max_number_timesteps, options.min_timestep) = (usize::MAX, f64::MIN_POSITIVE);
    (options.max_error_test_failures, options.max_nonlinear_solver_failures) = (200, 100);
    problem.ic_options.max_linear_solver_setups = 50;
    problem
}

/// Converts a diffsol error. Its messages for a failed step are not used, since their times count from the start of the
/// segment.
fn other(time: f64) -> impl Fn(DiffsolError) -> SolverFailure {
    move |error| {
        let reason = match error {
            DiffsolError::OdeSolverError(OdeSolverError::TooManyNonlinearSolverFailures { .. }) => {
                "its iterations do not converge".to_owned()
            }
            DiffsolError::OdeSolverError(OdeSolverError::TooManyErrorTestFailures { .. }) => {
                "no step meets the tolerances".to_owned()
            }
            DiffsolError::OdeSolverError(OdeSolverError::StepSizeTooSmall { .. }) => {
                return Cause::StepTooSmall.at(time);
            }
            other => other.to_string(),
        };
        Cause::Other(reason).at(time)
    }
}

/// Checks that the system is small enough. Each method keeps a few dense matrices, with a row and a column for each
/// state.
fn check_size(states: usize) -> crate::base::error::Result {
    const MATRICES: u128 = 4;
    match states {
        ..1000 => Ok(()),
        1000..=MOST_STATES => crate::base::memory::check(
            MATRICES * 8 * (states as u128).pow(2),
            format_args!("an implicit method on {states} states"),
        ),
        _ => Err(crate::base::error::Error::new(format!(
            "an implicit method takes at most {MOST_STATES} states, and this has {states}"
        ))),
    }
}

fn check_start(system: &mut dyn Derivatives, state: &[f64], time: f64) -> Result<(), SolverFailure> {
    check_size(state.len()).map_err(|error| Cause::TooLarge(error).at(time))?;
    check_finite(state, time)?;
    let mut rates = vec![0.0; state.len()];
    system.rates(time, state, &mut rates);
    check_finite(&rates, time)
}

/// A solver's first state, whose algebraic coordinates have been solved for.
fn start<S: OdeSolverState<NalgebraVec<f64>>>(
    problem: &OdeSolverProblem<impl Problem>,
    order: usize,
    step_size: f64,
    [time, span]: [f64; 2],
) -> Result<S, SolverFailure> {
    let mut state = S::new_and_consistent::<Lu, _>(problem, order).map_err(|_| Cause::Inconsistent.at(time))?;
    let h = state.as_mut().h;
    // diffsol treats a stop time as reached if it is nearer than a tiny fraction of the step.
    *h = if step_size > 0.0 { step_size } else { *h }.min(1e6 * span);
    Ok(state)
}

/// Solves the constraints for the algebraic coordinates.
pub(super) fn make_consistent(
    system: &mut dyn Derivatives,
    state: &mut [f64],
    time: f64,
    solver: &Solver,
    peaks: Peaks,
) -> Result<(), SolverFailure> {
    if state.is_empty() {
        return Ok(());
    }
    check_start(system, state, time)?;
    let mut scales = Scales { peaks: peaks.clone(), current: Vec::new() };
    // A first guess says little about a state's scale, so the solution is refined until its scale stops changing.
    for _ in 0..8 {
        scales.peaks.clone_from(&peaks);
        scales.begin(state, solver);
        // A guess of zero takes the smallest scale, since a finite difference's increment can grow but not shrink.
        let smallest = scales.current.iter().copied().fold(f64::INFINITY, f64::min);
        scales
            .current
            .iter_mut()
            .zip(&scales.peaks)
            .filter(|(_, peak)| **peak == 0.0)
            .for_each(|(scale, _)| *scale = smallest);
        let system = RefCell::new(FiniteDifferences::new(system, state.len(), solver, &scales.current));
        let solved: RkState<_> =
            with_problem!(&system, state, time, solver, |problem| start(&problem, 1, 0.0, [time, 1.0]))?;
        state.copy_from_slice(solved.as_ref().y.inner().as_slice());
        let is_fair =
            |j: usize| state[j] == 0.0 || scales.current[j] <= 1e4 * state[j].abs().max(*peaks.get(j).unwrap_or(&0.0));
        if (0..scales.current.len()).all(is_fair) {
            break;
        }
    }
    Ok(())
}

/// The progress of an implicit method along a segment.
#[derive(Debug, Default)]
pub(super) struct ImplicitSolver {
    origin: Vec<f64>,
    from: f64,
    /// The solver, the root finder and the scales at the start of the segment, which a lookahead clone restores before
    /// each rerun.
    outset: Option<(Solver, RootFinder, Scales)>,
    sign_guard: SignGuard,
    /// How many steps the last run took, and the time that it reached.
    steps: u64,
    reached: f64,
    /// The number of the piece under way, counting from 1. `max_step` cuts a segment into equal pieces.
    piece: f64,
    /// The state at the end of the segment, if that has been reached.
    last: Option<Vec<f64>>,
    /// The steps that a lookahead clone has kept: the start and end of each, and its states at even intervals.
    spans: Vec<[f64; 2]>,
    points: Vec<f64>,
    sample: Vec<f64>,
    /// The state and the rates at the start of the step under way.
    before: [Vec<f64>; 2],
}

impl ImplicitSolver {
    /// The end of the solver step that contains `time`, for a lookahead clone.
    pub(super) fn horizon(&self, time: f64) -> f64 {
        self.spans.get(self.spans.partition_point(|&[_, end]| end <= time)).map_or(self.reached, |&[_, end]| end)
    }

    pub(super) fn begin(&mut self, time: f64, state: &[f64]) {
        self.origin.clear();
        self.origin.extend_from_slice(state);
        (self.from, self.reached, self.steps, self.outset, self.last) = (time, time, 0, None, None);
    }

    /// The state at `time`, or at an earlier hit of the root finder.
    pub(super) fn reach(
        &mut self,
        system: &mut dyn Derivatives,
        segment: &mut Segment,
        time: f64,
    ) -> Result<&[f64], SolverFailure> {
        if self.origin.is_empty() || time <= self.from {
            return Ok(&self.origin);
        }
        if self.last.is_none() && time >= self.reached {
            if segment.is_lookahead {
                let outset = self
                    .outset
                    .get_or_insert_with(|| (segment.solver, segment.root_finder.clone(), segment.scales.clone()));
                (segment.solver, segment.root_finder, segment.scales) = outset.clone();
            }
            // A failure further on is reported when it is reached.
            self.run(system, segment, time)
                .or_else(|failure| if time < self.reached { Ok(()) } else { Err(failure) })?;
        }
        if time < self.reached {
            self.interpolate(time);
        }
        Ok(self.last.as_ref().filter(|_| time >= self.reached).unwrap_or(&self.sample))
    }

    fn run(&mut self, system: &mut dyn Derivatives, segment: &mut Segment, time: f64) -> Result<(), SolverFailure> {
        let (origin, from, Solver { method, step_size, .. }) = (self.origin.clone(), self.from, segment.solver);
        let times = [from, segment.to - from];
        check_start(system, &origin, from)?;
        let system =
            RefCell::new(FiniteDifferences::new(system, origin.len(), &segment.solver, &segment.scales.current));
        let enough = 2 * self.steps + 8;
        (self.steps, self.reached, self.piece) = (0, from, 1.0);
        self.spans.clear();
        self.points.clear();
        let outcome = with_problem!(&system, &origin, from, segment.solver, |problem| 'solve: {
            let mut solver = match method {
                Method::TrBdf2 => problem.tr_bdf2_solver::<Lu>(start(&problem, 2, step_size, times)?),
                _ => problem.esdirk34_solver::<Lu>(start(&problem, 3, step_size, times)?),
            }
            .map_err(other(from))?;
            let most = if method == Method::Bdf { STARTING_STEPS } else { u64::MAX };
            self.drive(&mut solver, &system, segment, time, enough, most)?;
            if self.last.is_some() || self.steps < most {
                break 'solve Ok(());
            }
            let (mut state, now): (BdfState<_>, _) = (start(&problem, 1, step_size, times)?, solver.state());
            let (new, kept) = (state.as_mut(), segment.solver.step_size);
            (*new.y, *new.dy, *new.t, *new.h) = (now.y.clone(), now.dy.clone(), now.t, 0.1 * kept.min(times[1]));
            self.drive(
                &mut problem.bdf_solver::<Lu>(state).map_err(other(from))?,
                &system,
                segment,
                time,
                enough,
                u64::MAX,
            )?;
            segment.solver.step_size = kept;
            Ok(())
        });
        segment.solver.evaluations += system.borrow().evaluations;
        match outcome {
            Err(SolverFailure { cause: Cause::StepTooSmall | Cause::Other(_), .. })
                if segment.scales.ignore_rounding_noise(|_, peak| peak > 0.0) =>
            {
                // The next segment starts from the last good step, with tolerances that can be met.
                self.last = Some(if self.steps > 0 { self.before[0].clone() } else { origin });
                segment.root_finder.interrupt(self.reached);
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// Steps until the solver is past `time` and has taken `enough` steps in all, or until it has taken `most` steps.
    fn drive<'a, E: Problem + 'a>(
        &mut self,
        solver: &mut impl OdeSolverMethod<'a, E>,
        system: &RefCell<FiniteDifferences<'_>>,
        segment: &mut Segment,
        time: f64,
        enough: u64,
        most: u64,
    ) -> Result<(), SolverFailure> {
        let (from, span, before) = (self.from, segment.to - self.from, self.steps);
        let (mut state, mut proposed) = (solver.state().y.clone(), solver.state().h);
        if segment.solver.max_step.is_some_and(|most| span > most * MOST_STEPS as f64) {
            return Err(Cause::TooManySteps.at(from));
        }
        let pieces = segment.solver.max_step.map_or(1.0, |most| (span * (1.0 - 1e-9) / most).ceil().max(1.0));
        let mut stopped = true;
        while self.last.is_none() && (self.reached <= time || self.steps < enough) && self.steps < most {
            crate::base::cancel::poll();
            let (left, start) = (solver.state().t, self.reached);
            if stopped {
                solver.set_stop_time(span * (self.piece / pieces)).map_err(other(start))?;
            }
            let planned = solver.state().h;
            for (kept, now) in self.before.iter_mut().zip([solver.state().y, solver.state().dy]) {
                kept.clear();
                kept.extend_from_slice(now.inner().as_slice());
            }
            let outcome = match solver.step() {
                // A step may be accepted with a constraint slightly violated. No later step is short enough to absorb
                // that error, so the constraints are solved again.
                Err(_) if !system.borrow().system.algebraic().is_empty() => {
                    let own = solver.state_mut();
                    let mut mended = own.y.inner().as_slice().to_vec();
                    make_consistent(
                        system.borrow_mut().system,
                        &mut mended,
                        start,
                        &segment.solver,
                        segment.scales.peaks.clone(),
                    )?;
                    (*own.y, *own.h) = (diffsol::Vector::from_vec(mended, Default::default()), planned);
                    solver.step()
                }
                outcome => outcome,
            };
            stopped = matches!(outcome.map_err(other(start))?, OdeSolverStopReason::TstopReached);
            let (right, finished) = (solver.state().t, stopped && self.piece == pieces);
            (self.steps, self.piece) = (self.steps + 1, self.piece + f64::from(stopped));
            if self.steps > MOST_STEPS {
                return Err(Cause::TooManySteps.at(start));
            } else if !stopped && right - left <= 4.0 * f64::EPSILON * right {
                return Err(Cause::StepTooSmall.at(start));
            }
            // A step that was cut short only by the stop time says little about how long a step can be.
            let cut = stopped && planned < proposed && right - left >= planned * (1.0 - 1e-9);
            let least = if cut {
                proposed
            } else if stopped {
                0.0
            } else {
                right - left
            };
            segment.solver.step_size = solver.state().h.max(least);
            proposed = segment.solver.step_size;

            let mut end = if finished { segment.to } else { (from + right).min(segment.to) };
            let read = |offset: f64, state: &mut NalgebraVec<f64>| {
                solver.interpolate_inplace(offset.clamp(left, right), state).expect("the time is inside the step");
            };
            if segment.is_lookahead && end >= time {
                self.spans.push([start, end]);
                for k in 0..POINTS {
                    read(left + (right - left) * (k as f64 / (POINTS - 1) as f64), &mut state);
                    self.points.extend_from_slice(state.inner().as_slice());
                }
            }
            let [after, rates] = [solver.state().y, solver.state().dy].map(|all| all.inner().as_slice());
            let step = Ends { times: [start, end], states: [&self.before[0], after], rates: [&self.before[1], rates] };
            let floor = |j| segment.solver.floor(&segment.scales.current, j);
            let mut at_zero = None;
            if step.changes_any_sign() && self.sign_guard.find(system.borrow_mut().system, step, &floor) {
                let (time, stopped) = self.sign_guard.locate([start, end], &mut |t, out| {
                    read(t - from, &mut state);
                    out.copy_from_slice(state.inner().as_slice());
                });
                (end, at_zero) = (time, Some(stopped.to_vec()));
            }
            let hit = !segment.root_finder.is_idle()
                && segment.root_finder.inspect(start, end, &mut |t, event_functions| {
                    read(t - from, &mut state);
                    let state = at_zero.as_deref().filter(|_| t >= end).unwrap_or(state.inner().as_slice());
                    system.borrow_mut().system.event_functions(t, state, event_functions);
                });
            raise(
                &mut segment.scales.peaks[..segment.scales.current.len()],
                at_zero.as_deref().unwrap_or(after),
                single(true),
            );
            let outgrown =
                segment.scales.peaks.iter().zip(&segment.scales.current).any(|(peak, scale)| *peak > OUTGROWN * scale);
            let noisy = self.steps == STEPS_BEFORE_NOISE && segment.scales.ignore_rounding_noise(|_, peak| peak > 0.0);
            let interrupted = at_zero.is_some() || !finished && (outgrown || noisy);
            if hit || finished || interrupted {
                let at_zero = at_zero.filter(|_| segment.root_finder.hit.is_none_or(|hit| hit >= end));
                end = segment.root_finder.hit.unwrap_or(end);
                read(if hit { end - from } else { right }, &mut state);
                let last = at_zero.unwrap_or_else(|| state.inner().as_slice().to_vec());
                check_finite(&last, end)?;
                self.last = Some(last);
                if interrupted {
                    segment.root_finder.interrupt(end);
                }
            }
            self.reached = end;
        }
        let statistics = solver.get_statistics();
        segment.solver.steps += self.steps - before;
        segment.solver.rejected +=
            (statistics.number_of_error_test_failures + statistics.number_of_nonlinear_solver_fails) as u64;
        Ok(())
    }

    /// Sets `sample` to the state at `time`, by Lagrange interpolation through the kept points of the step that
    /// contains it.
    fn interpolate(&mut self, time: f64) {
        let (step, len) = (self.spans.partition_point(|&[_, end]| end <= time), self.origin.len());
        let [start, end] = self.spans[step];
        let x = (time - start) / (end - start) * (POINTS - 1) as f64;
        self.sample.clear();
        self.sample.resize(len, 0.0);
        for (k, point) in self.points[step * POINTS * len..].chunks(len).take(POINTS).enumerate() {
            let weight: f64 = (0..POINTS).filter(|&i| i != k).map(|i| (x - i as f64) / (k as f64 - i as f64)).product();
            self.sample.iter_mut().zip(point).for_each(|(sum, value)| *sum += weight * value);
        }
    }
}
