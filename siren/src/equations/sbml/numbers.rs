//! One instance's numbers, and reading and writing them in the model's terms.

use std::sync::Arc;

use siren_sbml::{Node, Op, Program, Target};

use super::machine::{Inputs, results, run_alone};
use super::plan::Plan;
use crate::base::error::Result;
use crate::compute::{Scalar, single};
use crate::equations::history::History;

/// The most times that the starting values are worked out, while they change what they were worked out from.
const MOST_ROUNDS: usize = 20;

#[derive(Clone)]
pub(super) struct Numbers {
    pub(super) plan: Arc<Plan>,
    pub(super) slots: Vec<f64>,
    pub(super) time: f64,
    pub(super) history: History,
}

impl Numbers {
    /// Runs a program from its operation number `first`.
    pub(super) fn run(&self, program: &Program, first: usize, registers: &mut Vec<f64>) {
        let past = &|slot: usize, time: f64| match (
            self.history.piece(time).filter(|_| time < self.time),
            self.plan.remembered.binary_search(&slot),
        ) {
            (Some(piece), Ok(column)) => piece.at(column, time, [self.time, self.slots[slot]]),
            _ => self.slots[slot],
        };
        run_alone(program, first, Inputs { b: Scalar, slots: &self.slots, time: single(self.time), past }, registers);
    }

    pub(super) fn all(&self, program: &Program) -> Vec<f64> {
        let (mut registers, mut all) = (Vec::new(), vec![0.0; program.results.len()]);
        self.run(program, 0, &mut registers);
        results(program, &registers, [&mut all]);
        all
    }

    pub(super) fn value(&self, node: Node) -> f64 {
        // Connectors ask each of many instances for a species, which needs no program.
        let graph = &self.plan.system.graph;
        let leaf = |node| match graph.op(node) {
            Op::Slot(slot) => Some(self.slots[slot as usize]),
            Op::Constant(bits) => Some(f64::from_bits(bits)),
            _ => None,
        };
        let quotient = || if let Op::Div(a, b) = graph.op(node) { Some(leaf(a)? / leaf(b)?) } else { None };
        leaf(node).or_else(quotient).unwrap_or_else(|| self.all(self.plan.single(node))[0])
    }

    /// Writes some values at one instant. A concentration is turned into an amount by the size that its compartment had
    /// before.
    pub(super) fn write(&mut self, writes: &[(Target, f64)]) -> Result {
        let sizes =
            |own: &Self| Vec::from_iter(own.plan.system.concentrations.iter().map(|&(_, size)| own.value(size)));
        let before = sizes(self);
        let stored: smallvec::SmallVec<[f64; 4]> =
            writes.iter().map(|(target, value)| value * self.value(target.to_slot)).collect();
        writes.iter().zip(stored).for_each(|((target, _), stored)| self.slots[target.slot] = stored);
        self.solve_algebra()?;
        let after = sizes(self);
        for k in (0..before.len()).filter(|&k| before[k] != after[k]) {
            self.slots[self.plan.system.concentrations[k].0] *= before[k] / after[k];
        }
        if before == after { Ok(()) } else { self.solve_algebra() }
    }

    /// Works out the starting values, with those that the user has `given` for some variables in place of the file's.
    pub(super) fn restart(&mut self, given: &[(usize, f64)]) -> Result {
        let plan = Arc::clone(&self.plan);
        let system = &plan.system;
        self.slots[system.slots() - 1] = self.time;
        for round in 0..MOST_ROUNDS {
            let before = self.slots.clone();
            for &(variable, value) in given {
                let target = system.variables[variable].target.expect("only a variable with a target is given");
                self.slots[system.given(target.slot)] = value * self.value(target.to_symbol);
            }
            let initial = self.all(&plan.initial);
            self.slots[..initial.len()].copy_from_slice(&initial);
            if round > 0 {
                system.algebraic.iter().for_each(|&(slot, _)| self.slots[slot] = before[slot]);
            }
            self.solve_rules()?;
            system.algebraic.iter().for_each(|&(slot, _)| self.slots[system.given(slot)] = self.slots[slot]);
            let is_settled = before.iter().zip(&self.slots).all(|(a, b)| a.to_bits() == b.to_bits());
            if is_settled || given.is_empty() && system.algebraic.is_empty() {
                break;
            }
        }
        Ok(())
    }
}
