//! Stepping the instances of a `Duplicated` across SIMD packs.
//!
//! A slot computes exactly what its instance would alone. So anything unusual, such as a failure or
//! settings of its own, is dealt with by leaving the instance untouched and then stepping it alone.
#![allow(missing_docs, reason = "public only for the macros")]

use super::brownian::{Scheme, Terms};
use super::engine::{Equations, step_each};
use super::runge_kutta::{Attempt, Pace, STIFFNESS_SAMPLE};
use super::sde::Stride;
use super::stall::MOST_STEPS;
use super::state::{Spread, Twin, Wide};
use super::{Ode, Sde, Solver};
use crate::component::Step;
use crate::compute::{Cpu, Job, Live, Varying, by_width, splat};
use crate::context::Context;
use crate::error::Result;
use crate::random::DrawPack;
use crate::value::AgentId;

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
        let left = ctx.engine().simd.run(Packs::<C, K> { many, ids, ctx, kind: std::marker::PhantomData });
        step_each(many, left.into_iter(), step)
    } else {
        step_each(many, 0..ids.len(), step)
    }
}

/// Some instances in the slots of a pack.
struct Pack<'a, B: Cpu, C: Equations> {
    b: B,
    fields: Twin<C, B>,
    /// The slots that have an instance, and have not been given up.
    live: Live<B>,
    ids: &'a [AgentId],
    step_size: Wide<B>,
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

        fn count(&mut self, counter: usize, slots: Live<B>, more: u64) {
            self.counts[counter] = self.counts[counter] + slots.select(slots.constant(more as u32), slots.constant(0));
        }
    }
}

/// How one kind of equation takes a pack across a time step.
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
    /// The places of the instances that have not been stepped.
    type Output = Vec<usize>;

    fn scalar(self) -> Vec<usize> {
        (0..self.many.len()).collect()
    }

    #[inline(always)]
    fn packed<B: Cpu>(self, b: B) -> Vec<usize> {
        let (len, zero) = (C::State::LEN.0, splat(b, 0.0));
        let (mut state, mut room, mut left) = (vec![zero; len], Vec::new(), Vec::new());
        let state = &mut state[..len];
        for (k, (instances, ids)) in self.many.chunks_mut(B::WIDTH).zip(self.ids.chunks(B::WIDTH)).enumerate() {
            let (mut pack, solver) = load(b, instances, ids);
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
    /// A pack, and the settings of its live slots.
    fn load<'a, B: Cpu, C: Equations>(b: B, instances: &[C], ids: &'a [AgentId]) -> (Pack<'a, B, C>, Solver) {
        let solver = instances[0].engine().solver;
        by_width!(B, |N| {
            let all: [&C; N] = std::array::from_fn(|i| &instances[i.min(instances.len() - 1)]);
            let live = Varying::gather(b, #[inline(always)] |i| i < instances.len() && all[i].engine().solver.is_set_like(&solver));
            let step_size = Varying::gather(b, #[inline(always)] |i| all[i].engine().solver.step_size);
            let fields = C::gather(b, #[inline(always)] |i| all[i]);
            (Pack { b, fields, live, ids, step_size, counts: [splat(b, 0); 4] }, solver)
        })
    }

    fn store<B: Cpu, C: Equations>(pack: &Pack<'_, B, C>, state: &[Wide<B>], slot: usize, instance: &mut C, ctx: &Context) {
        let mut j = 0;
        instance.each_mut(#[inline(always)] |part| {
            for value in part {
                (*value, j) = (state[j].slot(slot), j + 1);
            }
        });
        let engine = instance.engine_mut();
        let Solver { step_size, steps, rejected, evaluations, stiff, .. } = &mut engine.solver;
        for (counter, more) in [steps, rejected, evaluations, stiff].into_iter().zip(&pack.counts) {
            *counter += u64::from(more.slot(slot));
        }
        (*step_size, engine.time) = (pack.step_size.slot(slot), ctx.end_time());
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
            room.resize((last + 2) * len, splat(b, 0.0));
            let (trial, stages) = room.split_at_mut(len);
            let mut pace = Pace::new(splat(b, ctx.time()), splat(b, ctx.end_time()), pack.step_size);
            for attempts in 1.. {
                let mut going = pack.live & pace.time.below(pace.end);
                if !going.any() {
                    break;
                }
                if attempts == 1 || !adaptive {
                    pack.ask(state, &mut stages[..len], #[inline(always)] |me, rate| C::rates_twin(b, going, (me, pace.time, rate)));
                    pack.count(2, going, 1);
                    if adaptive {
                        pace.estimate(state, &stages[..len], solver);
                    }
                }
                let h = pace.next_step(tableau, solver);
                let stuck = (h.below(pace.end - pace.time) & h.at_most(pace.shortest())) | h.is_nan() | splat(b, attempts > MOST_STEPS);
                (pack.live, going) = (pack.live & !(going & stuck), going & !stuck);

                let mut attempt = Attempt { tableau, state, stages, trial };
                attempt.take(pace.time, h, #[inline(always)] |t, state, out| {
                    pack.ask(state, out, #[inline(always)] |me, rate| C::rates_twin(b, going, (me, t, rate)));
                });
                if adaptive && attempts.is_multiple_of(STIFFNESS_SAMPLE) {
                    pack.count(3, going & attempt.was_stiff(), STIFFNESS_SAMPLE);
                }
                let accepted = pace.judge(going, &attempt, h, solver);
                pack.count(0, accepted, 1);
                pack.count(1, going & !accepted, 1);
                pack.count(2, going, last as u64);
                for j in 0..len {
                    state[j] = accepted.select(trial[j], state[j]);
                    stages[j] = accepted.select(stages[last * len + j], stages[j]);
                }
            }
            pack.step_size = pace.step_size;
        }
    }
}

struct Sdes;

impl<B: Cpu, C: Sde> Terms<B, Wide<B>> for Pack<'_, B, C> {
    inline! {
        fn rates(&mut self, t: Wide<B>, state: &[Wide<B>], rates: &mut [Wide<B>]) {
            let (b, live) = (self.b, self.live);
            self.ask(state, rates, #[inline(always)] |me, rate| C::rates_twin(b, live, (me, t, rate)));
        }

        fn noise(&mut self, t: Wide<B>, state: &[Wide<B>], dw: &[Wide<B>], change: &mut [Wide<B>]) {
            let (b, live, dw) = (self.b, self.live, C::Noise::pack(self.b, #[inline(always)] |j| dw[j]));
            self.ask(state, change, #[inline(always)] |me, change| C::noise_twin(b, live, (me, t, dw, change)));
        }
    }
}

impl<C: Sde> Solves<C> for Sdes {
    const HAS_KERNELS: bool = C::RATES_IS_KERNEL && C::NOISE_IS_KERNEL;

    inline! {
        fn solve<B: Cpu>(pack: &mut Pack<'_, B, C>, state: &mut [Wide<B>], room: &mut Vec<Wide<B>>, solver: &Solver, ctx: &Context) {
            let Ok(stride) = Stride::new(ctx.time(), ctx.end_time(), solver) else {
                pack.live = splat(pack.b, false);
                return;
            };
            let scheme = Scheme { method: solver.method, len: state.len(), sources: C::SOURCES };
            room.resize(state.len() + scheme.room(), splat(pack.b, 0.0));
            let (next, room) = room.split_at_mut(state.len());
            let ids = Varying::gather(pack.b, #[inline(always)] |i| pack.ids.get(i).map_or(0, |id| id.get()));
            let (mut draws, live) = (DrawPack::new(ctx.noise_key(), ids), pack.live);
            for k in 0..stride.count {
                scheme.step(pack, (&mut draws, live), stride.after(k), state, next, room);
                state.copy_from_slice(next);
            }
            pack.count(0, live, stride.count);
            pack.count(2, live, stride.count);
        }
    }
}
