//! One network of reactions as rate equations, a chemical Langevin equation or exact jumps: `#[component(reactions)]`.

use std::cell::RefCell;

use rand::SeedableRng;

use super::exact::Direct;
use super::reaction::{LARGEST, Place, Reading, Statement, Term, bad_rate_by, is_valid};
use super::{IsJump, Jump, JumpRng, Progress, Sampler, follow};
use crate::agents::context::Context;
use crate::base::error::{Error, Result};
use crate::compute::random::Random;
use crate::equations::Method;
use crate::equations::engine::{Equations, Segment, SegmentSolver};
use crate::equations::ode_solver::{Derivatives, OdeSolver, find_cuts};
use crate::equations::pulses::{Probes, Window};
use crate::equations::state::{gather, name_of, scatter, state};

/// The rule of a `#[component(reactions)]`: [`reactions!`](crate::reactions) among amounts of the type `f64`.
///
/// The setting `method` reads them as rate equations, which is the default, as a chemical Langevin equation with
/// `euler_maruyama`, or as exact jumps with `direct`.
///
/// ```
/// # use siren::prelude::*;
/// #[component(reactions)]
/// struct Binding {
///     #[state(init = 300.0)]
///     free: f64,
///     #[state]
///     dimer: f64,
/// }
///
/// impl Reactions for Binding {
///     reactions! {
///         2 * free <-> dimer @ 0.002, 0.1;
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not say what its reactions are",
    note = "write `impl Reactions for {Self}`, with `reactions! {{ .. }}` inside"
)]
pub trait Reactions: IsJump + Equations<SegmentSolver = ReactionSolver> {
    init_and_view! {
        /// Sets starting values that depend on parameters or on chance.
    }

    written_by_reactions!();
}

/// Reads mass action in the limit of large numbers, where there are `a² / 2` pairs and not `a (a - 1) / 2`.
struct Bulk;

impl Reading for Bulk {
    #[inline(always)]
    fn mass_action<const N: usize>(&self, terms: [Term; N], constant: f64) -> f64 {
        (0..N).fold(constant, |rate, k| {
            let before = Term::taken_before(&terms, k);
            (1..=terms[k].amount).fold(rate, |rate, i| rate * terms[k].level / (before + i) as f64)
        })
    }

    #[inline(always)]
    fn total<const N: usize>(&self, terms: [Term; N], rate: f64) -> f64 {
        if terms.iter().all(|term| term.level > 0.0) { rate } else { 0.0 }
    }
}

/// The net change that each reaction makes.
#[derive(Debug, Default)]
struct Stoichiometry {
    /// A reaction's number, a coordinate and its change.
    changes: Vec<(usize, usize, f64)>,
    /// The coordinates that any reaction takes from.
    reactants: Vec<usize>,
    rates: Vec<f64>,
}

impl Stoichiometry {
    fn survey(&mut self, network: &impl Jump) {
        struct Changes(RefCell<Vec<(usize, f64)>>);
        impl Reading for Changes {
            fn takes(&self, term: Term) {
                self.adds(term.address, -(term.amount as f64));
            }

            fn adds(&self, address: usize, size: f64) {
                self.0.borrow_mut().push((address, size));
            }
        }
        let (mut fields, mut len, mut reaction) = (Vec::new(), 0, 0);
        network.each(|_, values| {
            fields.extend(values.first().map(|first| (std::ptr::from_ref(first).addr(), len)));
            len += values.len();
        });
        fields.sort_unstable();
        self.changes.clear();
        self.reactants.clear();
        let mut seen = Changes(RefCell::default());
        network.places(|place| {
            network.reaction(0.0, place, &seen);
            let own = self.changes.len();
            for (address, size) in seen.0.get_mut().drain(..) {
                let (start, first) = fields[fields.partition_point(|field| field.0 <= address) - 1];
                let coordinate = first + (address - start) / size_of::<f64>();
                self.reactants.extend((size < 0.0).then_some(coordinate));
                match self.changes[own..].iter_mut().find(|change| change.1 == coordinate) {
                    Some(change) => change.2 += size,
                    None => self.changes.push((reaction, coordinate, size)),
                }
            }
            reaction += 1;
        });
    }

    #[inline]
    fn compute_rates(&mut self, network: &impl Jump, t: f64) {
        self.rates.clear();
        network.places(|place| self.rates.push(network.reaction(t, place, &Bulk)));
    }

    /// Checks that whatever is used up is a number of molecules, and stays one.
    fn check_counts(&self, network: &impl Jump) -> Result {
        let (amounts, mut is_taken) = (state(network), vec![false; crate::equations::state::len(network)]);
        self.reactants.iter().for_each(|&j| is_taken[j] = true);
        let wrong_start = amounts.iter().enumerate().map(|(j, &amount)| (j, amount, "is", amount >= 0.0));
        let wrong_change = self.changes.iter().map(|&(_, j, size)| (j, size, "changes by", true));
        let is_count = |number: f64| number.fract() == 0.0 && number <= LARGEST as f64;
        match wrong_start.chain(wrong_change).find(|&(j, number, _, fits)| is_taken[j] && !(fits && is_count(number))) {
            Some((j, number, verb, _)) => Err(Error::usage(format!(
                "jumps need amounts that are numbers of molecules, and `{}` {verb} {number:?}",
                name_of(network, j)
            ))),
            None => Ok(()),
        }
    }
}

struct RateEquations<'a, C>(&'a mut C, &'a mut Stoichiometry, Window);

impl<C: Jump> Derivatives for RateEquations<'_, C> {
    fn rates(&mut self, t: f64, state: &[f64], rates: &mut [f64]) {
        scatter(state, self.0);
        self.1.compute_rates(self.0, self.2.admit::<C>(t));
        rates.fill(0.0);
        self.1.changes.iter().for_each(|&(reaction, j, size)| rates[j] += size * self.1.rates[reaction]);
    }

    fn event_functions(&mut self, t: f64, state: &[f64], event_functions: &mut [f64]) {
        scatter(state, self.0);
        self.0.event_functions(t, event_functions);
    }
}

/// The step of a chemical Langevin equation in which no amount turns over by more than half a percent.
pub(in crate::equations) fn langevin_step(turnovers: &[f64], amounts: &[f64]) -> f64 {
    let times = turnovers.iter().zip(amounts).map(|(turnover, amount)| amount.abs().max(1.0) / turnover);
    0.005 * times.fold(f64::INFINITY, f64::min)
}

/// Gillespie, "The chemical Langevin equation" (2000).
#[derive(Debug, Default)]
struct Langevin {
    stoichiometry: Stoichiometry,
    /// The start of the next step, and the amounts then.
    since: f64,
    amounts: Vec<f64>,
    spare: Vec<f64>,
}

impl Langevin {
    /// Computes the rates for a step from `now`. To them, an amount that has dipped below zero is zero.
    fn prepare<C: Jump>(&mut self, network: &mut C, now: f64) -> Result {
        self.spare.clear();
        self.spare.extend(self.amounts.iter().map(|amount| amount.max(0.0)));
        scatter(&self.spare, network);
        self.stoichiometry.compute_rates(network, now);
        if !self.stoichiometry.rates.iter().all(|&rate| is_valid(rate)) {
            return Err(bad_rate_by(network, now, 0.0, &Bulk));
        }
        scatter(&self.amounts, network);
        self.since = now;
        Ok(())
    }
}

impl Sampler for Langevin {
    fn propose<C: Jump>(&mut self, _: &C, now: f64, segment: &mut Segment, _: &mut JumpRng) -> Result<f64> {
        let Stoichiometry { changes, rates, .. } = &self.stoichiometry;
        self.spare.fill(0.0);
        changes.iter().for_each(|&(reaction, j, size)| self.spare[j] += size.abs() * rates[reaction]);
        let step = segment.solver.max_step.unwrap_or_else(|| langevin_step(&self.spare, &self.amounts));
        Ok(if now < segment.to { segment.to.min(now + step) } else { f64::INFINITY })
    }

    fn commit<C: Jump>(&mut self, network: &mut C, now: f64, jump_rng: &mut JumpRng) -> Result {
        let Stoichiometry { changes, rates: firings, .. } = &mut self.stoichiometry;
        for firing in &mut *firings {
            let mean = *firing * (now - self.since);
            *firing = jump_rng.normal(mean, mean.sqrt());
        }
        changes.iter().for_each(|&(reaction, j, size)| self.amounts[j] += size * firings[reaction]);
        self.prepare(network, now)
    }
}

/// The segment solver of a network of reactions.
#[derive(Default)]
pub struct ReactionSolver {
    ode_solver: OdeSolver,
    progress: Progress,
    direct: Direct,
    /// Its stoichiometry serves all three readings.
    langevin: Langevin,
}

impl<C: Jump> SegmentSolver<C> for ReactionSolver {
    fn cuts(&mut self, network: &mut C, probes: Probes) -> Vec<f64> {
        let (state, stoichiometry) = (state(network), &mut self.langevin.stoichiometry);
        stoichiometry.survey(network);
        find_cuts(&mut RateEquations(network, stoichiometry, Window::ALL_TIME), &state, probes)
    }

    fn horizon(&self, segment: &Segment, time: f64) -> f64 {
        match segment.solver.method.is_random() {
            true => self.progress.due.unwrap_or(time),
            false => self.ode_solver.horizon(segment, time),
        }
    }

    fn open(&mut self, ctx: &Context) {
        self.progress.jump_rng = JumpRng::from_seed(ctx.jump_seed());
    }

    fn begin(&mut self, network: &mut C, segment: &mut Segment) -> Result {
        (self.progress.now, self.progress.due) = (segment.from, None);
        self.langevin.stoichiometry.survey(network);
        match segment.solver.method {
            method if method.is_random() && C::TIMED => Err(Error::usage(
                "a rate reads the time, so these reactions run only as rate equations; `#[component(jump)]` has jumps at such rates",
            )),
            Method::Direct => {
                self.direct.begin(network);
                self.langevin.stoichiometry.check_counts(network)
            }
            Method::EulerMaruyama => {
                gather(network, &mut self.langevin.amounts);
                self.langevin.prepare(network, segment.from)
            }
            _ => {
                self.ode_solver.begin(segment, segment.from, |state| gather(network, state));
                Ok(())
            }
        }
    }

    fn reach(&mut self, network: &mut C, segment: &mut Segment, time: f64) -> Result {
        match segment.solver.method {
            Method::Direct => follow(&mut self.direct, network, &mut self.progress, segment, time),
            Method::EulerMaruyama => {
                follow(&mut self.langevin, network, &mut self.progress, segment, time)?;
                // An event that reads the time cuts a step short.
                match segment.root_finder.hit.filter(|&hit| self.langevin.since < hit && hit <= time) {
                    Some(hit) => self.langevin.commit(network, hit, &mut self.progress.jump_rng),
                    None => Ok(()),
                }
            }
            _ => {
                let mut system = RateEquations(network, &mut self.langevin.stoichiometry, segment.window);
                let outcome = self.ode_solver.reach(&mut system, segment, time);
                outcome
                    .map(|state| scatter(state, network))
                    .map_err(|failure| failure.explain(network, &segment.solver))
            }
        }
    }
}
