//! Rosenbrock steps for a pack of instances. A slot computes exactly what its instance would alone, or else drops out.

use super::Sparsity;
use super::differences::{MOST_DENSE, later, nudged, usual_size};
use super::rosenbrock::{Linearized, Rosenbrock};
use crate::compute::{Cpu, Live};
use crate::equations::Solver;
use crate::equations::explicit::REJECTIONS_BEFORE_NOISE;
use crate::equations::failure::MOST_STEPS;
use crate::equations::runge_kutta::StepControl;
use crate::equations::scale::{assume, is_too_loose, raise};
use crate::equations::state::Wide;

inline! {
    /// Solves a time step. Returns the slots that are still `live`, and how many steps each has taken and has had rejected.
    pub(in crate::equations) fn solve_pack<B: Cpu>(
        (pack, method): (&mut impl Linearized<B, Wide<B>>, &mut Rosenbrock<Wide<B>>),
        pace: &mut StepControl<B>,
        mut live: Live<B>,
        solver: &Solver,
        [peaks, scales]: [&mut [Wide<B>]; 2],
    ) -> (Live<B>, [Wide<B>; 2]) {
        let (zero, one) = (pace.time.of(0.0), pace.time.of(1.0));
        let (mut steps, mut rejections) = (zero, zero);
        if !scales.is_empty() {
            raise(peaks, &method.state, live);
            assume(peaks, scales);
        }
        for attempts in 1.. {
            crate::base::cancel::poll();
            let mut going = live & pace.time.below(pace.end);
            if !going.any() {
                break;
            }
            method.linearize(pack, pace.time, scales);
            pace.estimate(&method.state, &method.rates, scales, solver);
            let h = pace.next_step(solver.method.tableau(), solver);
            let is_shortest = h.below(pace.end - pace.time) & h.at_most(pace.shortest());
            let is_stuck = is_shortest | h.is_nan() | one.of(REJECTIONS_BEFORE_NOISE as f64).below(rejections) | live.constant(attempts > MOST_STEPS);
            (live, going) = (live & !(going & is_stuck), going & !is_stuck);
            let accepted = method.attempt(pack, (pace, h), going, solver, scales);
            (steps, rejections) = (steps + accepted.select(one, zero), rejections + (going & !accepted).select(one, zero));
            raise(peaks, &method.state, accepted);
            raise(scales, &method.state, accepted);
        }
        if !scales.is_empty() {
            live = live & !is_too_loose(peaks, scales);
        }
        (live, [steps, rejections])
    }
}

/// The rates of a pack. They are behind a pointer so that the method is compiled once for all components.
pub(in crate::equations) type Rates<'a, B> = &'a mut dyn FnMut(Wide<B>, &[Wide<B>], &mut [Wide<B>]);

/// A pack of a component that is written in Rust, with a dense Jacobian by differences.
struct Dense<'a, B: Cpu> {
    rates: Rates<'a, B>,
    sparsity: &'a Sparsity,
    solver: &'a Solver,
    span: f64,
    /// Room for a state and its rates.
    moved: &'a mut [Wide<B>],
}

impl<B: Cpu> Linearized<B, Wide<B>> for Dense<'_, B> {
    inline! {
        fn sparsity(&self) -> &Sparsity { self.sparsity }
        fn rates(&mut self, t: Wide<B>, state: &[Wide<B>], rates: &mut [Wide<B>]) { (self.rates)(t, state, rates) }

        fn linearize(&mut self, t: Wide<B>, state: &[Wide<B>], scales: &[Wide<B>], rates: &mut [Wide<B>], slopes: &mut [Wide<B>]) {
            let (len, usual) = (state.len(), usual_size(state, self.solver));
            let (moved, moved_rates) = self.moved.split_at_mut(len);
            (self.rates)(t, state, rates);
            moved.copy_from_slice(state);
            for j in 0..len {
                moved[j] = nudged(state[j], if j < scales.len() { scales[j] } else { usual });
                (self.rates)(t, moved, moved_rates);
                let by = std::mem::replace(&mut moved[j], state[j]) - state[j];
                for i in 0..len {
                    slopes[i * len + j] = (moved_rates[i] - rates[i]) / by;
                }
            }
            let later = later(t, self.span);
            (self.rates)(later, state, moved_rates);
            for i in 0..len {
                slopes[len * len + i] = (moved_rates[i] - rates[i]) / (later - t);
            }
        }
    }
}

/// The pattern with every entry, unless a lone component of this size would look for a sparser one.
fn dense_pattern(len: usize) -> Option<&'static Sparsity> {
    static PATTERNS: [std::sync::OnceLock<Option<Sparsity>>; MOST_DENSE + 1] =
        [const { std::sync::OnceLock::new() }; _];
    let every_entry = || Sparsity::new(len, &Vec::from_iter((0..len * len).map(|at| (at / len, at % len))));
    PATTERNS.get(len)?.get_or_init(every_entry).as_ref()
}

/// Does [`solve_pack`] for rates that are only code, and takes `state` to the end of the step.
#[inline(never)]
pub(in crate::equations) fn solve_dense<B: Cpu>(
    (b, rates, state): (B, Rates<'_, B>, &mut [Wide<B>]),
    pace: &mut StepControl<B>,
    live: Live<B>,
    solver: &Solver,
    peaks: &mut [Wide<B>],
) -> (Live<B>, [Wide<B>; 2]) {
    b.call(
        #[inline(always)]
        || {
            let (zero, span) = (pace.time.of(0.0), pace.end.slot(0) - pace.time.slot(0));
            let Some(sparsity) = dense_pattern(state.len()) else { return (live.constant(false), [zero; 2]) };
            let (mut method, mut room) = (Rosenbrock::default(), vec![zero; 2 * state.len() + peaks.len()]);
            let (scales, moved) = room.split_at_mut(peaks.len());
            method.state.extend_from_slice(state);
            method.reserve(sparsity, zero);
            let mut pack = Dense { rates, sparsity, solver, span, moved };
            let outcome = solve_pack((&mut pack, &mut method), pace, live, solver, [peaks, scales]);
            state.copy_from_slice(&method.state);
            outcome
        },
    )
}
