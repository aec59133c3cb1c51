//! Running a model's programs, on one instance's numbers or on a pack of them.

use siren_sbml::{Op, Program, Unary};

use crate::compute::{Cpu, Scalar, Varying, splat};
use crate::equations::state::{Storage, Wide};

/// Gives what a slot held at an earlier time.
pub(super) type Past<'a> = &'a dyn Fn(usize, f64) -> f64;

/// What a program reads.
#[derive(Clone, Copy)]
pub(super) struct Inputs<'a, B: Cpu, T> {
    pub(super) b: B,
    pub(super) slots: &'a [T],
    pub(super) time: Wide<B>,
    pub(super) past: Past<'a>,
}

inline! {
    /// Does a program's operations from number `first`. The `registers` must have the results of those before.
    pub(super) fn run<B: Cpu, T: Storage<B>>(program: &Program, first: usize, inputs: Inputs<'_, B, T>, registers: &mut Vec<T>) {
        let (b, zero) = (inputs.b, splat(inputs.b, 0.0));
        registers.resize(program.ops.len(), T::put(zero));
        let registers = &mut registers[..program.ops.len()];
        for at in first..registers.len() {
            let get = {
                #[inline(always)]
                |register: u32| registers[register as usize].get()
            };
            registers[at] = T::put(match program.ops[at] {
                Op::Mul(x, y) => get(x) * get(y),
                Op::Add(x, y) => get(x) + get(y),
                Op::Sub(x, y) => get(x) - get(y),
                Op::Div(x, y) => get(x) / get(y),
                Op::Unary(Unary::Neg, x) => get(x) * zero.of(-1.0),
                Op::Slot(slot) => inputs.slots[slot as usize].get(),
                Op::Constant(bits) => zero.of(f64::from_bits(bits)),
                Op::Time => inputs.time,
                Op::Select(condition, x, y) => get(condition).equals(zero).select(get(y), get(x)),
                Op::Unary(function, x) => Varying::gather(b, #[inline(always)] |i| function.apply(get(x).slot(i))),
                Op::Binary(function, x, y) => Varying::gather(b, #[inline(always)] |i| function.apply(get(x).slot(i), get(y).slot(i))),
                Op::Past(slot, time) => Varying::gather(b, #[inline(always)] |i| (inputs.past)(slot as usize, get(time).slot(i))),
            });
        }
    }
}

/// [`run`] for one instance, compiled once.
#[inline(never)]
pub(super) fn run_alone(program: &Program, first: usize, inputs: Inputs<'_, Scalar, f64>, registers: &mut Vec<f64>) {
    run(program, first, inputs, registers);
}

/// Copies a program's results out of its registers, into one list after another.
#[inline(always)]
pub(super) fn results<T: Copy, const N: usize>(program: &Program, registers: &[T], lists: [&mut [T]; N]) {
    let mut places = program.results.iter();
    for list in lists {
        for (result, &register) in list.iter_mut().zip(&mut places) {
            *result = registers[register as usize];
        }
    }
}
