//! Stepping the instances of a `Duplicated` across SIMD packs.
//!
//! A slot computes exactly what its instance would alone. One that meets anything unusual is left untouched, and its
//! instance is then stepped alone.

use siren_sbml::{Op, Program};

use super::Sbml;
use super::machine::{Inputs, results, run};
use super::plan::Plan;
use crate::agents::context::Context;
use crate::base::error::Result;
use crate::component::Step;
use crate::compute::{Cpu, Job, Varying, splat};
use crate::equations::Method;
use crate::equations::failure::MOST_STEPS;
use crate::equations::runge_kutta::StepControl;
use crate::equations::state::Wide;
use crate::equations::stiff::{Linearized, Rosenbrock, Sparsity, solve_pack};

/// Steps instances that are all of one file. `step` steps one of them alone.
pub fn step_many<C: AsMut<Sbml>>(many: &mut [C], ctx: &Context, mut step: impl Step<C>) -> Result {
    let left = step_packs(&mut Vec::from_iter(many.iter_mut().map(C::as_mut)), ctx);
    let mut progress = None;
    for place in left {
        many[place].as_mut().progress.0 = progress;
        step((place, &mut many[place]))?;
        progress = many[place].as_mut().progress.0.take();
    }
    Ok(())
}

/// Returns the indices of the instances that have not been stepped.
fn step_packs(many: &mut [&mut Sbml], ctx: &Context) -> Vec<usize> {
    let plan = many.first().map(|first| std::sync::Arc::clone(&first.numbers.plan));
    let is_plain = |plan: &&Plan| {
        let system = &plan.system;
        system.switches.is_empty()
            && system.constraints.is_empty()
            && !plan.rates_read_time()
            && !plan.states.is_empty()
    };
    match plan.as_deref().filter(is_plain).and_then(|plan| Some((plan, plan.jacobian.as_ref()?))) {
        Some((plan, (jacobian, sparsity))) => {
            ctx.pass_settings().simd.run(Packs { many, ctx, plan, jacobian, sparsity })
        }
        None => (0..many.len()).collect(),
    }
}

struct Packs<'a, 'm> {
    many: &'a mut [&'m mut Sbml],
    ctx: &'a Context,
    plan: &'a Plan,
    jacobian: &'a Program,
    sparsity: &'a Sparsity,
}

/// The equations of the instances in one pack.
struct Pack<'a, B: Cpu> {
    b: B,
    plan: &'a Plan,
    sparsity: &'a Sparsity,
    slots: Vec<Wide<B>>,
    /// The programs of the rates and of the Jacobian, with their registers.
    programs: [(&'a Program, Vec<Wide<B>>); 2],
}

impl<B: Cpu> Pack<'_, B> {
    inline! {
        fn run(&mut self, which: usize, is_new: bool) {
            let (program, registers) = &mut self.programs[which];
            let inputs = Inputs { b: self.b, slots: &self.slots, time: splat(self.b, 0.0), past: &|_, _| f64::NAN };
            run(program, if is_new { 0 } else { program.fixed }, inputs, registers);
        }

        fn evaluate<const N: usize>(&mut self, which: usize, state: &[Wide<B>], out: [&mut [Wide<B>]; N]) {
            for (&slot, &value) in self.plan.states.iter().zip(state) {
                self.slots[slot] = value;
            }
            self.run(which, false);
            results(self.programs[which].0, &self.programs[which].1, out);
        }
    }
}

impl<B: Cpu> Linearized<B, Wide<B>> for Pack<'_, B> {
    inline! {
        fn sparsity(&self) -> &Sparsity { self.sparsity }
        fn rates(&mut self, _: Wide<B>, state: &[Wide<B>], rates: &mut [Wide<B>]) { self.evaluate(0, state, [rates]) }
        fn linearize(&mut self, _: Wide<B>, state: &[Wide<B>], _: &[Wide<B>], rates: &mut [Wide<B>], slopes: &mut [Wide<B>]) {
            self.evaluate(1, state, [rates, slopes]);
        }
    }
}

impl Job for Packs<'_, '_> {
    type Output = Vec<usize>;

    fn scalar(self) -> Vec<usize> {
        (0..self.many.len()).collect()
    }

    #[inline(always)]
    fn packed<B: Cpu>(self, b: B) -> Vec<usize> {
        let (Self { many, ctx, plan, jacobian, sparsity }, zero) = (self, splat(b, 0.0));
        let (len, programs) = (plan.states.len(), [(&plan.rates, Vec::new()), (jacobian, Vec::new())]);
        let mut pack = Pack { b, plan, sparsity, slots: vec![zero; plan.system.slots()], programs };
        let (mut method, mut peaks, mut scales, mut left) =
            (Rosenbrock::default(), vec![zero; len], vec![zero; len], Vec::new());
        method.state.resize(len, zero);
        method.reserve(sparsity, zero);
        let read = plan.rates.ops[..plan.rates.fixed]
            .iter()
            .filter_map(|&op| if let Op::Slot(slot) = op { Some(slot as usize) } else { None });
        let read = Vec::from_iter(read);
        for (k, instances) in many.chunks_mut(B::WIDTH).enumerate() {
            let (solver, all) = (instances[0].solver, &*instances);
            let at = {
                #[inline(always)]
                |i: usize| &*all[i.min(all.len() - 1)]
            };
            let suits = solver.method == Method::Rosenbrock
                && solver.max_step.is_none_or(|most| ctx.dt() <= most * MOST_STEPS as f64);
            let live = Varying::gather(
                b,
                #[inline(always)]
                |i| suits && i < all.len() && at(i).solver.is_set_like(&solver),
            );
            for &slot in &read {
                pack.slots[slot] = Varying::gather(
                    b,
                    #[inline(always)]
                    |i| at(i).numbers.slots[slot],
                );
            }
            let tracked = if solver.follows_peaks() { len } else { 0 };
            for (j, &slot) in plan.states.iter().enumerate() {
                method.state[j] = Varying::gather(
                    b,
                    #[inline(always)]
                    |i| at(i).numbers.slots[slot],
                );
                peaks[j] = Varying::gather(
                    b,
                    #[inline(always)]
                    |i| at(i).peaks.get(j).copied().unwrap_or(0.0),
                );
            }
            for which in 0..2 {
                pack.run(which, true);
            }
            let step_size = Varying::gather(
                b,
                #[inline(always)]
                |i| at(i).solver.step_size,
            );
            let mut pace = StepControl::new(splat(b, ctx.time()), splat(b, ctx.end_time()), step_size);
            let (peaks, scales) = (&mut peaks[..tracked], &mut scales[..tracked]);
            let (live, [steps, rejections]) =
                solve_pack((&mut pack, &mut method), &mut pace, live, &solver, [&mut *peaks, scales]);
            for (i, instance) in instances.iter_mut().enumerate() {
                if !live.slot(i) {
                    left.push(k * B::WIDTH + i);
                    continue;
                }
                instance.peaks.resize(instance.peaks.len().max(tracked), 0.0);
                for (j, &slot) in plan.states.iter().enumerate() {
                    instance.numbers.slots[slot] = method.state[j].slot(i);
                }
                for (own, peak) in instance.peaks.iter_mut().zip(&*peaks) {
                    *own = peak.slot(i);
                }
                let (steps, rejections, own) = (steps.slot(i) as u64, rejections.slot(i) as u64, &mut instance.solver);
                (own.steps, own.rejected, own.evaluations) =
                    (own.steps + steps, own.rejected + rejections, own.evaluations + 6 * steps + 5 * rejections);
                (own.step_size, instance.numbers.time) = (pace.step_size.slot(i), ctx.end_time());
            }
        }
        left
    }
}
