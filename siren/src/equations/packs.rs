//! Stepping the instances of a `Duplicated` across SIMD packs.
//!
//! A slot computes exactly what its instance would alone. So anything unusual, such as a failure or
//! settings of its own, is dealt with by leaving the instance untouched and then stepping it alone.
#![allow(missing_docs, reason = "public only for the macros")]

use super::brownian::{Scheme, Terms};
use super::engine::{Equations, step_each};
use super::explicit::{REJECTIONS_BEFORE_NOISE, STEPS_BEFORE_STIFF};
use super::failure::MOST_STEPS;
use super::pulses::{Probes, Window, hold, is_rough, limit};
use super::runge_kutta::{Attempt, FEW_STATES, STIFFNESS_SAMPLE, StepControl, floor};
use super::scale::{assume, is_too_loose, may_hold_noise, raise};
use super::sde::StepPlan;
use super::sde_steps::{STEPS, Stretch};
use super::state::{Spread, Twin, Wide};
use super::stiff::solve_dense;
use super::zero::{changes_sign, forbids, is_vanishing};
use super::{Method, Ode, Sde, Solver};
use crate::agents::context::Context;
use crate::base::error::Result;
use crate::component::Step;
use crate::compute::random::Sequences;
use crate::compute::{Cpu, Job, Live, Varying, by_width, splat};
use crate::data::value::AgentId;

pub fn step_odes<C: Ode>(many: &mut [C], ids: &[AgentId], ctx: &Context, step: impl Step<C>) -> Result {
    step_packs::<C, Odes>(many, ids, ctx, step)
}

pub fn step_sdes<C: Sde>(many: &mut [C], ids: &[AgentId], ctx: &Context, step: impl Step<C>) -> Result {
    step_packs::<C, Sdes>(many, ids, ctx, step)
}

fn step_packs<C: Equations, K: Solves<C>>(
    many: &mut [C],
    ids: &[AgentId],
    ctx: &Context,
    step: impl Step<C>,
) -> Result {
    if const { K::HAS_KERNELS && C::EVENTS.is_empty() && C::State::LEN.1 && C::State::LEN.0 > 0 } {
        let left = ctx.pass_settings().simd.run(Packs::<C, K> { many, ids, ctx, kind: std::marker::PhantomData });
        step_each(many, left.into_iter(), step)
    } else {
        step_each(many, 0..ids.len(), step)
    }
}

/// Some instances in the slots of a pack.
struct Pack<'a, B: Cpu, C: Equations> {
    b: B,
    fields: Twin<C, B>,
    /// The slots that hold an instance, and have not been left to be stepped alone.
    live: Live<B>,
    ids: &'a [AgentId],
    step_size: Wide<B>,
    /// The peak magnitude of each coordinate, or nothing if the solver does not track peaks.
    peaks: &'a mut [Wide<B>],
    window: Window,
    /// What to add to the solvers' `steps`, `rejected`, `evaluations` and `stiff`.
    counts: [Varying<B, u32>; 4],
}

impl<B: Cpu, C: Equations> Pack<'_, B, C> {
    inline! {
        /// Has `method` fill in a struct like the state, starting from zero, with the fields at `state`.
        fn ask(&mut self, state: &[Wide<B>], out: &mut [Wide<B>], method: impl FnOnce(&Twin<C, B>, &mut Twin<C::State, B>)) {
            C::swap_state(&mut self.fields, &mut C::State::pack(self.b, #[inline(always)] |j| state[j]));
            let mut answer = C::State::pack(self.b, #[inline(always)] |_| splat(self.b, 0.0));
            method(&self.fields, &mut answer);
            C::State::unpack(&answer, #[inline(always)] |j, value| out[j] = value);
        }

        /// Drops from `live` the slots whose `rates`, of `len` numbers, have a pulse in this time step.
        fn leave_pulses(&mut self, state: &[Wide<B>], len: usize, solver: &Solver, ctx: &Context, mut rates: impl FnMut(&mut Self, Wide<B>, &[Wide<B>], &mut [Wide<B>])) {
            self.window = Window::inside(ctx.time(), ctx.end_time());
            let Some(probes) = Probes::new(ctx.time(), ctx.end_time(), ctx.resolution(), solver.max_step) else { return };
            let mut room = vec![splat(self.b, 0.0); state.len() + (probes.intervals + 1) * len];
            let (held, samples) = room.split_at_mut(state.len());
            hold(state, held);
            for (k, row) in samples.chunks_mut(len).enumerate() {
                rates(self, splat(self.b, probes.time(k)), held, row);
            }
            for j in 0..len {
                self.live = self.live & !is_rough(samples, len, j, 0..probes.intervals, limit(samples, len, j));
            }
        }

        /// The time at which to evaluate the rates: `t`, kept inside the window if the rates may read the time.
        fn admit(&self, t: Wide<B>) -> Wide<B> { if C::MAY_READ_TIME { self.window.clamp(t) } else { t } }

        fn count(&mut self, counter: usize, slots: Live<B>, more: u64) {
            self.counts[counter] = self.counts[counter] + slots.select(slots.constant(more as u32), slots.constant(0));
        }
    }
}

/// How one kind of equation solves a time step for a pack of instances.
trait Solves<C: Equations> {
    const HAS_KERNELS: bool;

    fn solve<B: Cpu>(
        pack: &mut Pack<'_, B, C>,
        state: &mut [Wide<B>],
        room: &mut Vec<Wide<B>>,
        solver: &Solver,
        ctx: &Context,
    );
}

struct Packs<'a, C, K> {
    many: &'a mut [C],
    ids: &'a [AgentId],
    ctx: &'a Context,
    kind: std::marker::PhantomData<K>,
}

impl<C: Equations, K: Solves<C>> Job for Packs<'_, C, K> {
    /// The indices of the instances that have not been stepped.
    type Output = Vec<usize>;

    fn scalar(self) -> Vec<usize> {
        (0..self.many.len()).collect()
    }

    #[inline(always)]
    fn packed<B: Cpu>(self, b: B) -> Vec<usize> {
        let (len, zero) = (C::State::LEN.0, splat(b, 0.0));
        let (mut state, mut peaks, mut room, mut left) = (vec![zero; len], vec![zero; len], Vec::new(), Vec::new());
        let state = &mut state[..len];
        for (k, (instances, ids)) in self.many.chunks_mut(B::WIDTH).zip(self.ids.chunks(B::WIDTH)).enumerate() {
            let (mut pack, solver) = load(b, instances, ids, &mut peaks[..len]);
            let mut own = C::State::pack(
                b,
                #[inline(always)]
                |_| zero,
            );
            C::swap_state(&mut pack.fields, &mut own);
            C::State::unpack(
                &own,
                #[inline(always)]
                |j, value| state[j] = value,
            );
            K::solve(&mut pack, state, &mut room, &solver, self.ctx);
            for value in &*state {
                pack.live = pack.live & value.is_finite();
            }
            for (i, instance) in instances.iter_mut().enumerate() {
                if pack.live.slot(i) {
                    store(&pack, state, i, instance, self.ctx);
                } else {
                    left.push(k * B::WIDTH + i);
                }
            }
        }
        left
    }
}

inline! {
    /// Gathers instances into a pack, and returns it with the solver settings that its live slots share.
    fn load<'a, B: Cpu, C: Equations>(b: B, instances: &[C], ids: &'a [AgentId], peaks: &'a mut [Wide<B>]) -> (Pack<'a, B, C>, Solver) {
        let solver = instances[0].solver_state().solver;
        by_width!(B, |N| {
            let all: [&C; N] = std::array::from_fn(|i| &instances[i.min(instances.len() - 1)]);
            let live = Varying::gather(b, #[inline(always)] |i| i < instances.len() && all[i].solver_state().solver.is_set_like(&solver));
            let step_size = Varying::gather(b, #[inline(always)] |i| all[i].solver_state().solver.step_size);
            let fields = C::gather(b, #[inline(always)] |i| all[i]);
            let peaks = if solver.follows_peaks() { peaks } else { &mut [] };
            for (j, peak) in peaks.iter_mut().enumerate() {
                *peak = Varying::gather(b, #[inline(always)] |i| all[i].solver_state().peaks.get(j).copied().unwrap_or(0.0));
            }
            (Pack { b, fields, live, ids, step_size, peaks, window: Window::ALL_TIME, counts: [splat(b, 0); 4] }, solver)
        })
    }

    fn store<B: Cpu, C: Equations>(pack: &Pack<'_, B, C>, state: &[Wide<B>], slot: usize, instance: &mut C, ctx: &Context) {
        let mut j = 0;
        instance.each_mut(#[inline(always)] |part| {
            for value in part {
                (*value, j) = (state[j].slot(slot), j + 1);
            }
        });
        let engine = instance.solver_state_mut();
        let Solver { step_size, steps, rejected, evaluations, stiff, .. } = &mut engine.solver;
        for (counter, more) in [steps, rejected, evaluations, stiff].into_iter().zip(&pack.counts) {
            *counter += u64::from(more.slot(slot));
        }
        (*step_size, engine.time) = (pack.step_size.slot(slot), ctx.end_time());
        if engine.peaks.len() < pack.peaks.len() {
            engine.peaks.resize(pack.peaks.len(), 0.0);
        }
        for (own, peak) in engine.peaks.iter_mut().zip(&*pack.peaks) {
            *own = peak.slot(slot);
        }
        engine.review(ctx);
    }
}

struct Odes;

impl<C: Ode> Solves<C> for Odes {
    const HAS_KERNELS: bool = C::RATES_IS_KERNEL;

    inline! {
        fn solve<B: Cpu>(pack: &mut Pack<'_, B, C>, state: &mut [Wide<B>], room: &mut Vec<Wide<B>>, solver: &Solver, ctx: &Context) {
            let (b, len, tableau) = (pack.b, state.len(), solver.method.tableau());
            let (last, adaptive) = (tableau.stages.len() - 1, tableau.error.is_some());
            if solver.method.is_implicit() || solver.max_step.is_some_and(|most| ctx.dt() > most * MOST_STEPS as f64) {
                pack.live = splat(b, false);
            }
            if const { C::MAY_READ_TIME } && adaptive {
                pack.leave_pulses(state, len, solver, ctx, #[inline(always)] |pack, t, state, out| {
                    let live = pack.live;
                    pack.ask(state, out, #[inline(always)] |me, rate| C::rates_twin(b, live, (me, t, rate)));
                });
            }
            if solver.method == Method::Rosenbrock {
                let (live, mut pace) = (pack.live, StepControl::new(splat(b, ctx.time()), splat(b, ctx.end_time()), pack.step_size));
                let peaks = std::mem::take(&mut pack.peaks);
                let mut rates = |t: Wide<B>, state: &[Wide<B>], out: &mut [Wide<B>]| b.call(#[inline(always)] || {
                    let t = pack.admit(t);
                    pack.ask(state, out, #[inline(always)] |me, rate| C::rates_twin(b, live, (me, t, rate)));
                });
                let (live, counts) = solve_dense((b, &mut rates, state), &mut pace, live, solver, peaks);
                let [steps, rejections] = [counts[0].cast::<u32>(), counts[1].cast()];
                let evaluations = steps * steps.constant(7 + len as u32) + rejections * steps.constant(5);
                pack.counts[..3].copy_from_slice(&[steps, rejections, evaluations]);
                (pack.live, pack.step_size, pack.peaks) = (live, pace.step_size, peaks);
                return;
            }
            room.resize((last + 5) * len, splat(b, 0.0));
            let (trial, room) = room.split_at_mut(len);
            let (spare, room) = room.split_at_mut(2 * len);
            let (scales, stages) = room.split_at_mut(len);
            let scales = &mut scales[..pack.peaks.len()];
            if !scales.is_empty() {
                raise(pack.peaks, state, pack.live);
                assume(pack.peaks, scales);
            }
            let mut pace = StepControl::new(splat(b, ctx.time()), splat(b, ctx.end_time()), pack.step_size);
            for attempts in 1.. {
                crate::base::cancel::poll();
                let mut going = pack.live & pace.time.below(pace.end);
                if !going.any() {
                    break;
                }
                if attempts == 1 || !adaptive {
                    let t = pack.admit(pace.time);
                    pack.ask(state, &mut stages[..len], #[inline(always)] |me, rate| C::rates_twin(b, going, (me, t, rate)));
                    pack.count(2, going, 1);
                    if adaptive {
                        pace.estimate(state, &stages[..len], scales, solver);
                    }
                }
                let h = pace.next_step(tableau, solver);
                let stuck = (h.below(pace.end - pace.time) & h.at_most(pace.shortest())) | h.is_nan() | splat(b, attempts > MOST_STEPS);
                (pack.live, going) = (pack.live & !(going & stuck), going & !stuck);

                let mut attempt = Attempt { tableau, state, stages, trial, scales };
                macro_rules! rates {
                    () => {
                        #[inline(always)] |t, state, out| {
                            let t = pack.admit(t);
                            pack.ask(state, out, #[inline(always)] |me, rate| C::rates_twin(b, going, (me, t, rate)));
                        }
                    };
                }
                if const { C::State::LEN.0 <= FEW_STATES } && adaptive {
                    attempt.take_unrolled(pace.time, h, rates!());
                } else {
                    attempt.take(pace.time, h, rates!());
                }
                if adaptive && attempts.is_multiple_of(STIFFNESS_SAMPLE) {
                    pack.count(3, going & attempt.was_stiff(), STIFFNESS_SAMPLE);
                    pack.live = pack.live & pack.counts[3].cast::<f64>().below(splat(b, STEPS_BEFORE_STIFF as f64));
                }
                let accepted = pace.judge(going, &attempt, h, solver);
                pack.count(0, accepted, 1);
                pack.count(1, going & !accepted, 1);
                pack.count(2, going, last as u64);
                if adaptive {
                    let (rejected, span) = (going & !accepted, splat(b, ctx.end_time() - ctx.time()));
                    let (mut crossed, mut doubtful) = (splat(b, false), splat(b, false));
                    for j in 0..len {
                        crossed = crossed | (accepted & changes_sign(state[j], stages[j], trial[j]));
                    }
                    if crossed.any() {
                        let ((point, at_zero), t) = (spare.split_at_mut(len), pack.admit(pace.time));
                        for j in 0..len {
                            point[j] = changes_sign(state[j], stages[j], trial[j]).select(t.of(0.0), trial[j]);
                        }
                        pack.ask(point, at_zero, #[inline(always)] |me, rate| C::rates_twin(b, crossed, (me, t, rate)));
                        for j in 0..len {
                            doubtful = doubtful | (crossed & changes_sign(state[j], stages[j], trial[j]) & forbids(at_zero[j], trial[j]));
                        }
                    }
                    if rejected.any() {
                        for j in 0..len {
                            let floor = floor(solver, solver.floor_share(), scales, j, span);
                            doubtful = doubtful | (rejected & is_vanishing(state[j], stages[j], floor, span));
                        }
                        if attempts > REJECTIONS_BEFORE_NOISE && !scales.is_empty() {
                            doubtful = doubtful | (rejected & may_hold_noise(scales));
                        }
                    }
                    pack.live = pack.live & !doubtful;
                    raise(pack.peaks, trial, accepted);
                    raise(scales, trial, accepted);
                }
                for j in 0..len {
                    state[j] = accepted.select(trial[j], state[j]);
                    stages[j] = accepted.select(stages[last * len + j], stages[j]);
                }
            }
            if !scales.is_empty() {
                pack.live = pack.live & !is_too_loose(pack.peaks, scales);
            }
            pack.step_size = pace.step_size;
        }
    }
}

struct Sdes;

impl<B: Cpu, C: Sde> Terms<B, Wide<B>> for Pack<'_, B, C> {
    inline! {
        fn rates(&mut self, t: Wide<B>, state: &[Wide<B>], rates: &mut [Wide<B>]) {
            let (b, live, t) = (self.b, self.live, self.admit(t));
            self.ask(state, rates, #[inline(always)] |me, rate| C::rates_twin(b, live, (me, t, rate)));
        }

        fn noise(&mut self, t: Wide<B>, state: &[Wide<B>], dw: &[Wide<B>], change: &mut [Wide<B>]) {
            let t = self.admit(t);
            let (b, live, dw) = (self.b, self.live, C::Noise::pack(self.b, #[inline(always)] |j| dw[j]));
            self.ask(state, change, #[inline(always)] |me, change| C::noise_twin(b, live, (me, t, dw, change)));
        }
    }
}

impl<C: Sde> Solves<C> for Sdes {
    const HAS_KERNELS: bool = C::RATES_IS_KERNEL && C::NOISE_IS_KERNEL;

    inline! {
        fn solve<B: Cpu>(pack: &mut Pack<'_, B, C>, state: &mut [Wide<B>], room: &mut Vec<Wide<B>>, solver: &Solver, ctx: &Context) {
            let (b, scheme) = (pack.b, Scheme { method: solver.method, len: state.len(), sources: C::SOURCES });
            room.resize(2 * state.len() + scheme.room(), splat(b, 0.0));
            let (next, room) = room.split_at_mut(state.len());
            let (peaks, room) = room.split_at_mut(state.len());
            let ids = Varying::gather(b, #[inline(always)] |i| pack.ids.get(i).map_or(0, |id| id.get()));
            let mut draws = Sequences::new(ctx.noise_key(), ids);
            if !solver.is_adaptive() {
                let Ok(stride) = StepPlan::new(ctx.time(), ctx.end_time(), solver) else {
                    pack.live = splat(b, false);
                    return;
                };
                let live = pack.live;
                for k in 0..stride.count {
                    let [time, h] = stride.after(k);
                    scheme.step(pack, (&mut draws, live), [splat(b, time), splat(b, h)], state, next, room);
                    state.copy_from_slice(next);
                }
                pack.count(0, live, stride.count);
                return pack.count(2, live, stride.count);
            }
            if const { C::MAY_READ_TIME } {
                pack.leave_pulses(state, 2 * state.len(), solver, ctx, #[inline(always)] |pack, t, state, out| scheme.probe(pack, t, state, out, room));
            }
            let peaks = &mut peaks[..pack.peaks.len()];
            let mut stretch = Stretch { from: splat(b, ctx.time()), to: splat(b, ctx.time()) };
            for taken in (0..).step_by(STEPS as usize) {
                crate::base::cancel::poll();
                let going = pack.live & stretch.to.below(splat(b, ctx.end_time()));
                if !going.any() {
                    break;
                }
                raise(pack.peaks, state, going);
                peaks.copy_from_slice(pack.peaks);
                let (ends, mut step_size) = ([stretch.to, splat(b, ctx.end_time())], pack.step_size);
                let chosen = scheme.choose(pack, ends, &mut step_size, [ctx.timestep(); 2], [state, peaks], room);
                pack.step_size = going.select(step_size, pack.step_size);
                stretch = Stretch { from: stretch.to, to: going.select(chosen.to, stretch.to) };
                pack.live = pack.live & !(going & (!stretch.from.below(stretch.to) | splat(b, taken >= MOST_STEPS)));
                for k in 0..STEPS {
                    scheme.corrected_step(pack, (&mut draws, going), stretch.after(k), state, next, room);
                    for j in 0..state.len() {
                        state[j] = going.select(next[j], state[j]);
                        pack.live = pack.live & state[j].is_finite();
                    }
                }
                pack.count(0, going, STEPS);
                pack.count(2, going, 2 * STEPS);
            }
        }
    }
}
