//! The reactions as exact jumps, or as a chemical Langevin equation.

use std::sync::Arc;

use siren_sbml::{Node, Op, Program};

use super::Sbml;
use super::machine::results;
use super::numbers::Numbers;
use super::plan::Plan;
use super::stepping::{Progress, open};
use crate::agents::context::Context;
use crate::base::error::{Error, Result};
use crate::compute::random::{Random, unit_exponential};
use crate::equations::Method;

/// The most that a count can be for one more to be told from it.
const LARGEST_COUNT: f64 = (1_u64 << 53) as f64;

/// The ways in which reactions can happen. A reversible one has two.
pub(super) struct Channels {
    /// Each channel's rate, and then the size of each of their changes.
    program: Program,
    /// Each channel's reaction, its sign, and where the sizes of its changes start among the program's results.
    all: Vec<(usize, f64, usize)>,
}

impl Channels {
    fn new(plan: &Plan) -> Result<Self> {
        let (system, mut rates, mut sizes, mut all) = (&plan.system, Vec::<Node>::new(), Vec::new(), Vec::new());
        let refuse = |what: &str| Err(Error::usage(format!("a model with {what} cannot run as a random process")));
        if let Some(slot) = system.first_rate_rule {
            return refuse(&format!("a rate rule, as this has for `{}`,", system.quantities[slot].0));
        } else if !plan.residuals.results.is_empty() || !plan.remembered.is_empty() {
            return refuse("algebraic rules, fast reactions or `delay`");
        }
        for (index, reaction) in system.reactions.iter().enumerate() {
            let own = reaction.directions.as_ref().map_or(std::slice::from_ref(&reaction.rate), |both| both);
            all.extend([1.0, -1.0].into_iter().take(own.len()).map(|sign| (index, sign, sizes.len())));
            rates.extend(own);
            sizes.extend(reaction.changes.iter().map(|change| change.1));
        }
        all.iter_mut().for_each(|channel| channel.2 += rates.len());
        let program = system.graph.program(&[rates, sizes].concat(), |slot| plan.states.binary_search(&slot).is_ok());
        if program.ops.contains(&Op::Time) {
            return refuse("rates that depend on the time, other than through events,");
        }
        Ok(Self { program, all })
    }
}

impl Plan {
    fn channels(&self) -> Result<&Channels> {
        self.channels.get_or_init(|| Channels::new(self)).as_ref().map_err(Clone::clone)
    }
}

/// A random segment in progress.
#[derive(Default)]
pub(super) struct Walk {
    /// The time of the latest change, and that of the next once it has been decided.
    now: f64,
    due: Option<f64>,
    registers: Vec<f64>,
    results: Vec<f64>,
}

impl Walk {
    pub(super) fn begin(&mut self, time: f64) {
        (self.now, self.due) = (time, None);
        self.registers.clear();
    }

    /// Computes the rates, and returns their total. Below zero, a rate of the Langevin equation counts as zero.
    fn survey(&mut self, numbers: &Numbers, channels: &Channels, is_exact: bool) -> Result<f64> {
        numbers.run(
            &channels.program,
            if self.registers.is_empty() { 0 } else { channels.program.fixed },
            &mut self.registers,
        );
        self.results.resize(channels.program.results.len(), 0.0);
        results(&channels.program, &self.registers, [&mut self.results]);
        let mut total = 0.0;
        for (rate, &(reaction, ..)) in self.results.iter_mut().zip(&channels.all) {
            if !rate.is_finite() || is_exact && *rate < 0.0 {
                let (name, now) = (&numbers.plan.system.reactions[reaction].name, self.now);
                let advice = "if it is reversible, write its rate as a difference";
                return Err(Error::new(format!(
                    "the reaction `{name}` has the rate {rate} at its own time {now}; {advice}"
                )));
            }
            *rate = rate.max(0.0);
            total += *rate;
        }
        Ok(total)
    }

    /// Each slot that a channel changes, and by how much.
    fn changes<'a>(
        &'a self,
        plan: &'a Plan,
        (reaction, sign, first): (usize, f64, usize),
    ) -> impl Iterator<Item = (usize, f64)> {
        plan.system.reactions[reaction]
            .changes
            .iter()
            .zip(&self.results[first..])
            .map(move |(change, size)| (change.0, sign * size))
    }

    fn langevin_step(&self, numbers: &Numbers, channels: &Channels) -> f64 {
        let mut turnover = vec![0.0; numbers.plan.system.quantities.len()];
        for (&channel, rate) in channels.all.iter().zip(&self.results) {
            self.changes(&numbers.plan, channel).for_each(|(slot, change)| turnover[slot] += rate * change.abs());
        }
        crate::equations::jump::langevin_step(&turnover, &numbers.slots)
    }
}

impl Sbml {
    /// Checks that the model can be read as a random process, and for jumps that its amounts are counts.
    pub(super) fn check_random(&self) -> Result {
        let Numbers { plan, slots, .. } = &self.numbers;
        let is_count =
            |amount: f64| (0.0..LARGEST_COUNT).contains(&amount) && (amount - amount.round()).abs() <= 1e-9 * amount;
        plan.channels()?;
        match plan.states.iter().find(|&&slot| self.solver.method == Method::Direct && !is_count(slots[slot])) {
            Some(&slot) => Err(Error::usage(format!(
                "jumps need amounts that are numbers of molecules, and that of `{}` is {:?}",
                plan.system.quantities[slot].0, slots[slot]
            ))),
            None => Ok(()),
        }
    }
}

impl Progress {
    /// Lets reactions happen until `time`, or until a switch changes sign.
    pub(super) fn wander(&mut self, model: &mut Sbml, ctx: &Context, time: f64) -> Result {
        let (plan, numbers, Self { segment, walk, rng, .. }) =
            (Arc::clone(&model.numbers.plan), &mut model.numbers, self);
        let (channels, rng, is_exact) = (plan.channels()?, open(rng, ctx), segment.solver.method == Method::Direct);
        let switches = |numbers: &mut Numbers, time: f64, out: &mut [f64]| {
            numbers.time = time;
            out.copy_from_slice(&numbers.all(&plan.switches));
        };
        while segment.root_finder.hit.is_none() {
            crate::base::cancel::poll();
            if walk.due.is_none() {
                let total = walk.survey(numbers, channels, is_exact)?;
                let due = match is_exact {
                    true => walk.now + unit_exponential(rng) / total,
                    false => segment.to.min(
                        walk.now + segment.solver.max_step.unwrap_or_else(|| walk.langevin_step(numbers, channels)),
                    ),
                };
                walk.due = Some(due);
                if plan.switches.ops.contains(&Op::Time) && walk.now < due.min(segment.to) {
                    segment.root_finder.inspect(walk.now, due.min(segment.to), &mut |t, out| switches(numbers, t, out));
                }
            }
            // A switch in time cancels the jump that was to come, and shortens a step.
            let due = walk.due.map(|due| segment.root_finder.hit.filter(|_| !is_exact).unwrap_or(due));
            let Some(due) = due.filter(|&due| due <= time && (!is_exact || segment.root_finder.hit.is_none())) else {
                break;
            };
            let rates = &walk.results[..channels.all.len()];
            if is_exact {
                walk.changes(&plan, channels.all[rng.weighted(rates)])
                    .for_each(|(slot, change)| numbers.slots[slot] += change);
            } else {
                for (&channel, rate) in channels.all.iter().zip(rates) {
                    let mean = rate * (due - walk.now);
                    let count = rng.normal(mean, mean.sqrt());
                    walk.changes(&plan, channel).for_each(|(slot, change)| numbers.slots[slot] += count * change);
                }
            }
            (walk.now, walk.due, segment.solver.steps) = (due, None, segment.solver.steps + 1);
            if !segment.root_finder.is_idle() && segment.root_finder.hit.is_none() {
                segment.root_finder.check_jump(due, |out| switches(numbers, due, out));
            }
            if due >= segment.to {
                break;
            }
        }
        numbers.time = time;
        Ok(())
    }
}
