//! An SBML model's variables, and its place in a run.

use siren_sbml::Target;

use super::Sbml;
use super::glue::SETTINGS;
use crate::agents::context::Context;
use crate::base::error::{Error, Result};
use crate::base::store::{Layout, Reader, Writer};
use crate::component::{Component, Integrated, Kind, Measure};
use crate::compute::random::Random;
use crate::data::value::{Digest, Value, Variable};
use crate::equations::Solver;
use crate::equations::history::{Piece, SAMPLES};
use crate::equations::settings::Family;

impl Sbml {
    pub(super) fn number(&self, variable: usize) -> f64 {
        self.numbers.value(self.numbers.plan.system.variables[variable - SETTINGS.len()].value)
    }

    fn target(&self, variable: usize) -> Option<Target> {
        self.numbers.plan.system.variables[variable].target
    }

    pub(super) fn set_number(&mut self, variable: usize, value: f64) -> Result {
        // A value that is only written back must not take the place of an initial assignment, or be rounded.
        let own = variable - SETTINGS.len();
        let is_given = self.given.is_some() && !self.numbers.plan.system.variables[own].has_own_value;
        if value == self.number(variable)
            && !(is_given && self.numbers.plan.system.variables[own].role == siren_sbml::Role::State)
        {
            return Ok(());
        }
        let target = self.target(own).ok_or_else(|| Error::usage("a rule decides it"))?;
        let Some(mut given) = self.given.take() else { return self.numbers.write(&[(target, value)]) };
        given.retain(|&(other, _)| self.target(other).is_some_and(|other| other.slot != target.slot));
        given.push((own, value));
        // As when the file was read, `init` reports any algebra that has no solution.
        let _ = self.numbers.restart(self.given.insert(given));
        Ok(())
    }
}

impl Component for Sbml {
    const NAME: &'static str = "model";
    const VARIABLES: &'static [Variable] = &SETTINGS;
    const KIND: Kind = Kind::Continuous;

    fn variables(&self) -> &'static [Variable] {
        self.numbers.plan.variables
    }

    fn get(&self, variable: usize) -> Value {
        match variable {
            0 => self.solver.method.into(),
            1 => self.solver.rtol.into(),
            2 => self.solver.atol.into(),
            3 => self.solver.max_step.into(),
            _ => self.number(variable).into(),
        }
    }

    fn get_default(&self, variable: usize) -> Value {
        let own = variable.checked_sub(SETTINGS.len()).map(|own| &self.numbers.plan.system.variables[own]);
        if own.is_none_or(|own| own.has_own_value) { self.get(variable) } else { Value::Missing }
    }

    fn set(&mut self, variable: usize, value: &Value) -> Result {
        let solver = match variable {
            0 => Solver { method: value.to()?, ..self.solver },
            1 => Solver { rtol: value.to()?, ..self.solver },
            2 => Solver { atol: value.to()?, ..self.solver },
            3 => Solver { max_step: value.to()?, ..self.solver },
            _ => return self.set_number(variable, value.to()?),
        };
        Family::SBML.check(&solver).map(|()| self.solver = solver)
    }

    fn init(&mut self, ctx: &mut Context) -> Result {
        self.numbers.time = ctx.time();
        self.numbers.restart(&self.given.take().unwrap_or_default())?;
        self.numbers.solve_algebra()?;
        if self.is_random() {
            self.check_random()?;
        }
        self.fire(&mut |count| ctx.rng().below(count as u32) as usize)?;
        self.check_constraints(ctx);
        Ok(())
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        self.advance(ctx, ctx.end_time())
    }

    fn seek(&mut self, ctx: &mut Context, time: f64) -> Result {
        self.advance(ctx, time)
    }

    fn digest(&self, digest: &mut Digest) {
        digest.add(&self.numbers.slots);
        digest.add(&self.solver.step_size);
        self.peaks.iter().for_each(|peak| digest.add(peak));
        digest.add(&self.triggers);
        digest.add_stored(&self.pending);
    }

    /// Every variable follows from the slots, which [`digest`](Self::digest) adds.
    fn digest_variable(&self, variable: usize, digest: &mut Digest) {
        if variable < SETTINGS.len() {
            digest.value(&self.get(variable));
        }
    }

    fn layout(&self, layout: &mut Layout) {
        layout.name(&format!("an SBML file whose hash is {:016x}", self.numbers.plan.fingerprint));
    }

    fn store(&self, out: &mut Writer) {
        out.put(&self.numbers.slots);
        out.put(&(self.numbers.time, self.solver, self.peaks.to_vec()));
        out.put(&Vec::from_iter(self.numbers.history.pieces().cloned()));
        out.put(&self.triggers);
        out.put(&self.pending);
        out.put(&self.given);
    }

    fn restore(&mut self, from: &mut Reader<'_>) -> Result {
        let (slots, time, solver): (Vec<f64>, f64, Solver) = from.take()?;
        let (peaks, pieces): (Vec<f64>, Vec<Piece>) = from.take()?;
        (self.triggers, self.pending, self.given) = from.take()?;
        let (plan, events) = (&self.numbers.plan, self.numbers.plan.system.events.len());

        Reader::expect(slots.len() == plan.system.slots() && self.triggers.len() == events)?;
        Reader::expect(self.pending.iter().all(|pending| pending.event < events))?;
        Reader::expect(pieces.iter().all(|piece| piece.samples.len() == SAMPLES * plan.remembered.len()))?;
        (self.numbers.slots, self.numbers.time, self.numbers.history) = (slots, time, pieces.into_iter().collect());
        (self.solver, self.peaks) = (solver, peaks.into());
        Ok(())
    }

    fn as_equation(&self) -> Option<&dyn Integrated> {
        Some(self)
    }

    fn as_equation_mut(&mut self) -> Option<&mut dyn Integrated> {
        Some(self)
    }
}

impl Integrated for Sbml {
    fn has_timestep(&self) -> bool {
        self.has_timestep
    }

    fn is_timetabled(&self) -> bool {
        !self.triggers.is_empty()
    }

    /// A write solves the algebra by itself.
    fn has_constraints(&self) -> bool {
        false
    }

    fn settle(&mut self) {}

    fn measure(&self, out: &mut Measure) {
        let plan = &self.numbers.plan;
        out.tolerate(200.0 * self.solver.rtol);
        out.solver_steps = out.solver_steps.max(self.solver.steps);
        out.is_random |= self.is_random();
        out.has_jumps |= self.is_random();
        out.is_abrupt |= plan.rates_read_time() || !self.triggers.is_empty();
        (out.floor_share, out.least) = (1e-6, self.solver.atol / self.solver.rtol);
        out.values.extend(plan.states.iter().map(|&slot| self.numbers.slots[slot]));
        out.peaks.extend((0..plan.states.len()).map(|j| self.peaks.get(j).copied().unwrap_or(0.0)));
    }

    fn horizon(&self) -> Option<f64> {
        Some(self.horizon)
    }

    fn skip_to(&mut self, time: f64) {
        self.numbers.time = time;
    }
}
