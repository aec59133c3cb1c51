//! Solving a time step as segments from one event to the next.

use std::sync::Arc;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::Sbml;
use super::machine::results;
use super::numbers::Numbers;
use super::random::Walk;
use crate::agents::context::Context;
use crate::base::board::LogType;
use crate::base::error::{Error, Result};
use crate::compute::random::Random;
use crate::compute::single;
use crate::equations::engine::{MOST_EVENTS, Segment, just_after};
use crate::equations::events::Direction;
use crate::equations::history::Piece;
use crate::equations::ode_solver::{Derivatives, OdeSolver, find_cuts};
use crate::equations::pulses::{Probes, Window, margin};
use crate::equations::stiff::Sparsity;

/// The registers of the programs that a solver runs. Each is empty until its fixed operations have been done.
#[derive(Default)]
struct Registers {
    rates: Vec<f64>,
    jacobian: Vec<f64>,
    switches: Vec<f64>,
}

/// An instance as a solver sees it.
struct Equations<'a> {
    numbers: &'a mut Numbers,
    registers: &'a mut Registers,
    window: Window,
    /// Why the algebra could not be solved, the last time that it could not.
    trouble: Option<Error>,
}

impl Equations<'_> {
    /// Puts the instance at a time and a state. Returns false if its algebra has no solution there.
    fn move_to(&mut self, time: f64, state: &[f64]) -> bool {
        let Numbers { plan, slots, .. } = &mut *self.numbers;
        plan.states.iter().zip(state).for_each(|(&slot, &value)| slots[slot] = value);
        self.numbers.time = time;
        self.numbers.solve_algebra().map_err(|error| self.trouble = Some(error)).is_ok()
    }
}

fn evaluate<const N: usize>(
    numbers: &Numbers,
    program: &siren_sbml::Program,
    registers: &mut Vec<f64>,
    out: [&mut [f64]; N],
) {
    numbers.run(program, if registers.is_empty() { 0 } else { program.fixed }, registers);
    results(program, registers, out);
}

impl Derivatives for Equations<'_> {
    fn rates(&mut self, t: f64, state: &[f64], rates: &mut [f64]) {
        if self.move_to(self.window.clamp(single(t)).slot(0), state) {
            evaluate(self.numbers, &self.numbers.plan.rates, &mut self.registers.rates, [rates]);
        } else {
            rates.fill(f64::NAN);
        }
    }

    fn event_functions(&mut self, t: f64, state: &[f64], switches: &mut [f64]) {
        self.move_to(t, state);
        evaluate(self.numbers, &self.numbers.plan.switches, &mut self.registers.switches, [switches]);
    }

    fn sparsity(&self) -> Option<&Sparsity> {
        self.numbers.plan.jacobian.as_ref().map(|(_, sparsity)| sparsity)
    }

    fn linearize(&mut self, t: f64, state: &[f64], rates: &mut [f64], slopes: &mut [f64]) {
        self.move_to(self.window.clamp(single(t)).slot(0), state);
        if let Some((program, _)) = &self.numbers.plan.jacobian {
            evaluate(self.numbers, program, &mut self.registers.jacobian, [rates, slopes]);
        }
    }
}

/// A time step in progress. Only a lookahead clone needs it between calls; others keep it to reuse its buffers.
pub(super) struct Progress {
    pub(super) segment: Segment,
    ode_solver: OdeSolver,
    registers: Registers,
    pub(super) walk: Walk,
    /// The number of the step, and whether its segment has begun.
    step: Option<u64>,
    under_way: bool,
    segments: u32,
    /// The times at which segments must end so that no pulse is missed, latest first.
    cuts: Option<Vec<f64>>,
    /// How far the history has been recorded.
    recorded: f64,
    pub(super) rng: Option<ChaCha8Rng>,
}

/// The step's random numbers. They are opened only when needed, so that a model that draws none is known to be deterministic.
pub(super) fn open<'a>(rng: &'a mut Option<ChaCha8Rng>, ctx: &Context) -> &'a mut ChaCha8Rng {
    rng.get_or_insert_with(|| ChaCha8Rng::from_seed(ctx.jump_seed()))
}

impl Progress {
    fn new(model: &Sbml) -> Self {
        let (ode_solver, registers, walk) = Default::default();
        let segment = Segment::new(model.solver);
        Self {
            segment,
            ode_solver,
            registers,
            walk,
            step: None,
            under_way: false,
            segments: 0,
            cuts: None,
            recorded: 0.0,
            rng: None,
        }
    }

    fn go(&mut self, model: &mut Sbml, ctx: &Context, time: f64) -> Result {
        if !(ctx.is_lookahead() && self.step == Some(ctx.step())) {
            (self.step, self.under_way, self.segments, self.cuts, self.rng) = (Some(ctx.step()), false, 0, None, None);
            (self.segment.from, self.segment.is_lookahead, self.segment.timestep) =
                (ctx.time(), ctx.is_lookahead(), ctx.timestep());
            (self.segment.root_finder.resolution, model.numbers.time) = (ctx.resolution(), ctx.time());
            self.fire(model, ctx)?;
        }
        loop {
            if !std::mem::replace(&mut self.under_way, true) {
                self.begin(model, ctx)?;
            }
            let goal = if self.segment.to <= just_after(time) { self.segment.to } else { time };
            if model.is_random() { self.wander(model, ctx, goal) } else { self.integrate(&mut model.numbers, goal) }?;
            let now = match self.segment.root_finder.hit {
                Some(hit) if hit <= goal => hit,
                _ if goal == self.segment.to => goal,
                _ => return Ok(()),
            };
            (self.segment.from, self.under_way, model.numbers.time) = (now, false, now);
            self.fire(model, ctx)?;
            if now >= time {
                return Ok(());
            }
        }
    }

    fn fire(&mut self, model: &mut Sbml, ctx: &Context) -> Result {
        if model.fire(&mut |count| open(&mut self.rng, ctx).below(count as u32) as usize)? > 0 {
            self.cuts = None;
        }
        Ok(())
    }

    /// Decides where the next segment ends, and starts it.
    fn begin(&mut self, model: &mut Sbml, ctx: &Context) -> Result {
        let (plan, from, end) = (Arc::clone(&model.numbers.plan), self.segment.from, ctx.end_time());
        self.segments += 1;
        if self.segments > MOST_EVENTS {
            return Err(Error::new(format!(
                "its triggers have changed over {MOST_EVENTS} times in one time step, by its own time {from}"
            )));
        }
        if !plan.remembered.is_empty() && self.segment.solver.method.is_implicit() {
            return Err(Error::usage("a model with `delay` needs `rosenbrock`, `rk45`, `rk4` or `euler`"));
        }
        let mut to = model.next_due();
        for lag in plan.system.lags.iter().map(|&lag| model.numbers.value(lag)) {
            if !(0.0..).contains(&lag) {
                return Err(Error::new(format!("a `delay` is {lag} at its own time {from}")));
            }
            to = to.min(model.numbers.history.segment_end(from, lag, ctx.timestep()));
        }
        let to = Some(to).filter(|&to| just_after(to) < end).unwrap_or(end);
        let (state, is_random) =
            (Vec::from_iter(plan.states.iter().map(|&slot| model.numbers.slots[slot])), model.is_random());
        [&mut self.registers.rates, &mut self.registers.jacobian, &mut self.registers.switches]
            .into_iter()
            .for_each(Vec::clear);
        let Self { segment, registers, .. } = self;
        let mut equations =
            Equations { numbers: &mut model.numbers, registers, window: Window::ALL_TIME, trouble: None };
        (segment.to, segment.window, self.recorded) = (to, Window::ALL_TIME, from);
        if plan.rates_read_time() && segment.solver.is_adaptive() && !is_random {
            let probes = Probes::new(from, end, ctx.resolution(), segment.solver.max_step)
                .filter(|_| plan.remembered.is_empty());
            let cuts = self
                .cuts
                .get_or_insert_with(|| probes.map(|it| find_cuts(&mut equations, &state, it)).unwrap_or_default());
            while cuts.pop_if(|cut| *cut <= from + margin(from, *cut)).is_some() {}
            segment.to = cuts.last().copied().filter(|cut| *cut < to - margin(*cut, to)).unwrap_or(to);
            if segment.to - from > 4.0 * margin(from, segment.to) {
                segment.window = Window::inside(from, segment.to);
            }
        }
        // A switch is never zero, so it needs no margin.
        segment.root_finder.margins.clear();
        let directions = vec![Direction::Crosses; plan.system.switches.len()];
        segment.root_finder.arm(&directions, &[], |switches| equations.event_functions(from, &state, switches));
        if is_random {
            self.walk.begin(from);
        } else {
            self.ode_solver.begin(segment, from, |own| *own = state);
        }
        Ok(())
    }

    /// Solves the rate equations until `time`, or until a switch changes sign.
    fn integrate(&mut self, numbers: &mut Numbers, time: f64) -> Result {
        let ends = |own: &Self, time: f64| own.segment.root_finder.hit.map_or(time, |hit| hit.min(time));
        while !numbers.plan.remembered.is_empty() && self.recorded < ends(self, time) {
            let from = self.recorded;
            self.reach(numbers, just_after(from).next_up().min(self.segment.to))?;
            let to = ends(self, self.ode_solver.horizon(&self.segment, numbers.time).min(self.segment.to));
            let piece = Piece::new([from, to], |t, samples| {
                self.reach(numbers, t)?;
                samples.extend(numbers.plan.remembered.iter().map(|&slot| numbers.slots[slot]));
                Ok(())
            })?;
            numbers.history.push(piece);
            self.recorded = to;
        }
        self.reach(numbers, time)
    }

    fn reach(&mut self, numbers: &mut Numbers, time: f64) -> Result {
        let (plan, solver) = (Arc::clone(&numbers.plan), self.segment.solver);
        let mut equations =
            Equations { numbers, registers: &mut self.registers, window: self.segment.window, trouble: None };
        let state = self.ode_solver.reach(&mut equations, &mut self.segment, time).map_err(|failure| {
            let name = |coordinate: usize| plan.system.quantities[plan.states[coordinate]].0.as_str();
            equations.trouble.take().unwrap_or_else(|| failure.explain_with(&name, &solver))
        })?;
        let is_solved = equations.move_to(self.segment.root_finder.hit.map_or(time, |hit| hit.min(time)), state);
        equations.trouble.filter(|_| !is_solved).map_or(Ok(()), Err)
    }
}

impl Sbml {
    pub(super) fn is_random(&self) -> bool {
        self.solver.method.is_random()
    }

    /// Advances to a time inside the step that `ctx` describes, or to its end.
    pub(super) fn advance(&mut self, ctx: &Context, time: f64) -> Result {
        let mut progress = self.progress.0.take().unwrap_or_else(|| Box::new(Progress::new(self)));
        progress.segment.solver = self.solver;
        std::mem::swap(&mut progress.segment.scales.peaks, &mut self.peaks);
        let outcome = progress.go(self, ctx, time);
        std::mem::swap(&mut progress.segment.scales.peaks, &mut self.peaks);
        let Progress { segment, ode_solver, under_way, .. } = &*progress;
        let is_smooth = *under_way && ctx.is_lookahead() && !self.is_random();
        self.horizon = if is_smooth {
            ode_solver.horizon(segment, time).min(segment.root_finder.hit.unwrap_or(segment.to))
        } else {
            time
        };
        (self.solver, self.progress.0) = (segment.solver, Some(progress));
        outcome.map(|()| self.check_constraints(ctx))
    }

    /// Warns of the first constraint that does not hold, once in a run.
    pub(super) fn check_constraints(&self, ctx: &Context) {
        let mut constraints = self.numbers.plan.system.constraints.iter().filter(|_| !ctx.is_lookahead());
        if let Some((complaint, _)) = constraints.find(|it| self.numbers.value(it.1) == 0.0)
            && let Some(name) = ctx.claim_warning()
        {
            crate::log!(LogType::Warning, "`{name}` at its own time {}: {complaint}", self.numbers.time);
        }
    }
}
