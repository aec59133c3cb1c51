//! Jump processes: `#[component(jump)]`.

/// The items that `reactions!` writes in an impl.
macro_rules! written_by_reactions {
    () => {
        /// The reactions. Do not write this by hand: [`reactions! { .. }`](crate::reactions) in the impl generates it.
        const REACTIONS: &[Statement];
        /// Whether any reaction is in a loop or under a condition.
        #[doc(hidden)]
        const LOOPS: bool = false;
        /// Whether any rate uses the time.
        #[doc(hidden)]
        const TIMED: bool = false;
        #[doc(hidden)]
        const CHECKED: () = ();

        /// Visits every reaction, in order.
        #[doc(hidden)]
        fn places(&self, _visit: impl FnMut(Place)) {}

        /// The rate of one reaction.
        #[doc(hidden)]
        fn reaction(&self, _t: f64, _place: Place, _reading: &impl Reading) -> f64 {
            0.0
        }

        /// Fires one reaction `times` times, with wrapping arithmetic. Returns whether no count went past its largest
        /// value.
        #[doc(hidden)]
        fn react(&mut self, _place: Place, _times: u64) -> bool {
            true
        }
    };
}

mod exact;
mod hybrid;
mod leap;
mod reaction;
mod readings;
mod survey;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use self::exact::{Direct, SumTree};
use self::leap::Leaper;
use self::reaction::{Place, Reading, Statement};
pub use self::readings::Reactions;
#[cfg(feature = "sbml")]
pub(super) use self::readings::langevin_step;
use super::Method;
use super::engine::{Equations, Segment, SegmentSolver};
use super::ode_solver::OdeSolver;
use super::pulses::Probes;
use super::settings::Family;
use super::state::Spread;
use crate::agents::context::Context;
use crate::base::error::{Error, Result};

pub(super) mod glue {
    pub use super::reaction::{Place, Reading, Statement, amount, check_names, gain, lose};
    pub use super::readings::ReactionSolver;
    pub use super::{IsJump, JumpSolver, jump_family};
}

/// The rule of a `#[component(jump)]`: [`reactions!`](crate::reactions) that change counts at random times.
///
/// ```
/// # use siren::prelude::*;
/// #[component(jump)]
/// struct Dimer {
///     #[param(default = 0.001)]
///     bind: f64,
///     #[state(init = 100)]
///     p: u64,
///     #[state]
///     p2: u64,
/// }
///
/// impl Jump for Dimer {
///     reactions! {
///         2 * p -> p2 @ bind;
///         p2 -> 2 * p @ 0.01;
///     }
/// }
///
/// let solution = Run::until(50.0).solve(Dimer::default())?;
/// assert_eq!(solution.last::<u64>("p")? + 2 * solution.last::<u64>("p2")?, 100);
/// # Ok::<(), Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not say what its reactions are",
    note = "write `impl Jump for {Self}`, with `reactions! {{ .. }}` inside"
)]
pub trait Jump: IsJump {
    /// Sets the rates of the states that are not counts, if there are any, as [`Ode::rates`](crate::Ode::rates) does.
    fn rates(&self, t: f64, rate: &mut Self::State) {
        let _ = (t, rate);
    }

    init_and_view! {
        /// Sets starting values that depend on parameters or on chance.
    }

    written_by_reactions!();

    twin!(RATES_IS_KERNEL, rates_twin());
}

#[diagnostic::on_unimplemented(message = "`{Self}` is not a jump component", note = "put `#[component(jump)]` on it")]
#[allow(missing_docs, reason = "public only for the macros")]
pub trait IsJump: Equations {
    /// The names of the fields that are states. `OTHERS` names the remaining fields.
    const STATES: &[&str];
    const OTHERS: &[&str];
    /// The states that follow `rates`, from which no reaction may take.
    const CONTINUOUS: &[&str];
}

const fn is_hybrid<C: Jump>() -> bool {
    C::TIMED || !C::State::LENS.is_empty()
}

#[allow(missing_docs, reason = "public only for the macros")]
pub const fn jump_family<C: Jump>() -> Family {
    match (is_hybrid::<C>(), C::LOOPS) {
        (true, _) => Family::HYBRID,
        (false, true) => Family::JUMP.preferring(Some(Method::SumTree)),
        (false, false) => Family::JUMP,
    }
}

/// The generator for jumps. Sequential draws are most of the cost of a jump, and this is the cheapest sound generator.
type JumpRng = Xoshiro256PlusPlus;

/// A way to draw jumps whose rates stay the same in between.
trait Sampler {
    /// Decides when the counts next change.
    fn propose<C: Jump>(&mut self, process: &C, now: f64, segment: &mut Segment, jump_rng: &mut JumpRng)
    -> Result<f64>;

    /// Applies the change that was last proposed.
    fn commit<C: Jump>(&mut self, process: &mut C, now: f64, jump_rng: &mut JumpRng) -> Result;
}

/// Where a process is in its segment.
#[derive(Clone)]
struct Progress {
    jump_rng: JumpRng,
    now: f64,
    /// The time of a change that has been proposed.
    due: Option<f64>,
}

/// The segment solver of a jump process.
#[derive(Default)]
pub struct JumpSolver {
    progress: Progress,
    direct: Direct,
    tree: SumTree,
    leaper: Leaper,
    /// For a hybrid process: the solver of its ODE, and the value that the hazard coordinate started from.
    ode_solver: OdeSolver,
    hazard: f64,
}

impl Default for Progress {
    fn default() -> Self {
        Self { jump_rng: JumpRng::from_seed([1; 32]), now: 0.0, due: None }
    }
}

/// Fails if the rest of the segment would take over `most` jumps, so that hours of waiting become an error message.
/// `pace` is in jumps per unit of time.
#[cold]
fn check_pace(pace: f64, now: f64, segment: &Segment, most: f64) -> Result {
    crate::base::cancel::poll();
    if pace * (segment.to - now) <= most {
        return Ok(());
    }
    let advice = match segment.solver.method {
        Method::Direct | Method::SumTree => "if the counts are meant to be large, use `--set method=tau_leap`",
        _ => "a reaction may be too fast to follow",
    };
    Err(Error::new(format!(
        "at its own time {now}, the rest of the time step would take over {most:e} jumps; the process may be exploding, or {advice}"
    )))
}

/// The time at which the counts next change, or infinity if a crossing event comes first.
#[inline(always)]
fn propose<C: Jump>(
    sampler: &mut impl Sampler,
    process: &C,
    now: f64,
    segment: &mut Segment,
    jump_rng: &mut JumpRng,
) -> Result<f64> {
    let due = sampler.propose(process, now, segment, jump_rng)?;
    // Until the jump only the time changes, but an event's expression may read the time.
    let crosses = const { C::TIMED_CROSSINGS }
        && segment
            .root_finder
            .inspect(now, due.min(segment.to), &mut |t, event_functions| process.event_functions(t, event_functions));
    Ok(if crosses { f64::INFINITY } else { due })
}

#[inline(never)]
fn follow<C: Jump>(
    sampler: &mut impl Sampler,
    process: &mut C,
    kept: &mut Progress,
    segment: &mut Segment,
    time: f64,
) -> Result {
    const BETWEEN_CHECKS: u64 = 1 << 24;
    // A local copy stays in registers.
    let (Progress { mut jump_rng, mut now, due }, mut steps) = (kept.clone(), 0_u64);
    let mut checked = now;
    let mut due = due.map_or_else(|| propose(sampler, process, now, segment, &mut jump_rng), Ok)?;
    while due <= time {
        (now, steps) = (due, steps + 1);
        sampler.commit(process, now, &mut jump_rng)?;
        if !C::CROSSINGS.is_empty()
            && segment.root_finder.check_jump(now, |event_functions| process.event_functions(now, event_functions))
        {
            break;
        } else if steps.is_multiple_of(BETWEEN_CHECKS) {
            check_pace(BETWEEN_CHECKS as f64 / (now - std::mem::replace(&mut checked, now)), now, segment, 1e11)?;
        }
        due = propose(sampler, process, now, segment, &mut jump_rng)?;
    }
    segment.solver.steps += steps;
    *kept = Progress { jump_rng, now, due: Some(due) };
    Ok(())
}

impl<C: Jump> SegmentSolver<C> for JumpSolver {
    const LOCATES: bool = is_hybrid::<C>();
    const IS_RANDOM: bool = true;

    fn cuts(&mut self, process: &mut C, probes: Probes) -> Vec<f64> {
        if const { is_hybrid::<C>() } { self.cuts_of_hybrid(process, probes) } else { Vec::new() }
    }

    fn horizon(&self, segment: &Segment, time: f64) -> f64 {
        if is_hybrid::<C>() { self.ode_solver.horizon(segment, time) } else { self.progress.due.unwrap_or(time) }
    }

    fn open(&mut self, ctx: &Context) {
        self.progress.jump_rng = JumpRng::from_seed(ctx.jump_seed());
    }

    fn begin(&mut self, process: &mut C, segment: &mut Segment) -> Result {
        (self.progress.now, self.progress.due) = (segment.from, None);
        reaction::check_counts(process)?;
        self.direct.begin(process);
        match segment.solver.method {
            _ if is_hybrid::<C>() => self.begin_hybrid(process, segment),
            Method::SumTree => self.tree.begin(process, segment.from),
            Method::TauLeap => {
                self.leaper.begin(process, segment.from);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn arm(&mut self, process: &C, segment: &mut Segment) {
        if is_hybrid::<C>() {
            self.arm_hybrid(process, segment);
        } else {
            segment
                .root_finder
                .arm(C::CROSSINGS, &[], |event_functions| process.event_functions(segment.from, event_functions));
        }
    }

    fn reach(&mut self, process: &mut C, segment: &mut Segment, time: f64) -> Result {
        if const { is_hybrid::<C>() } {
            return self.reach_hybrid(process, segment, time);
        }
        match segment.solver.method {
            Method::SumTree => follow(&mut self.tree, process, &mut self.progress, segment, time),
            Method::TauLeap => follow(&mut self.leaper, process, &mut self.progress, segment, time),
            _ => follow(&mut self.direct, process, &mut self.progress, segment, time),
        }
    }
}
