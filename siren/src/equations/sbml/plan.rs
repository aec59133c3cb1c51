//! What all the instances of one SBML file share: its system, and the programs that are made from it.

use std::sync::OnceLock;

use siren_sbml::{Node, Op, Program, System};

use super::random::Channels;
use crate::base::error::Result;
use crate::data::value::Variable;
use crate::equations::stiff::Sparsity;

pub(super) struct Plan {
    pub(super) system: System,
    /// The solver's settings, and then the system's variables.
    pub(super) variables: &'static [Variable],
    /// A hash of the files.
    pub(super) fingerprint: u64,
    /// The slot of each of the solver's coordinates.
    pub(super) states: Vec<usize>,
    /// The slots that `delay` looks back at.
    pub(super) remembered: Vec<usize>,
    /// Every quantity's starting value.
    pub(super) initial: Program,
    pub(super) rates: Program,
    pub(super) switches: Program,
    pub(super) triggers: Program,
    /// Each algebraic rule's expression, and then each fast reaction's rate.
    pub(super) residuals: Program,
    /// The rates, the Jacobian's entries and the derivatives by the time, unless they must be found by differences.
    pub(super) jacobian: Option<(Program, Sparsity)>,
    /// A program for each expression that is asked for by itself, once it has been.
    singles: Vec<OnceLock<Box<Program>>>,
    pub(super) channels: OnceLock<Result<Channels>>,
}

impl Plan {
    pub(super) fn new(mut system: System, variables: &'static [Variable], fingerprint: u64) -> Self {
        let (states, rates): (Vec<_>, Vec<_>) = system.rates.iter().copied().unzip();
        let mut coordinates = vec![None; system.slots()];
        states.iter().enumerate().for_each(|(j, &slot)| coordinates[slot] = Some(j));
        let varies = |slot: usize| coordinates[slot].is_some() || system.algebraic.iter().any(|it| it.0 == slot);
        let program = |roots: &[Node]| system.graph.program(roots, varies);
        let fast = system.reactions.iter().filter(|reaction| reaction.is_fast).map(|reaction| reaction.rate);
        let ops = || (0..system.graph.len() as Node).map(|node| system.graph.op(node));
        let remembered = ops().filter_map(|op| if let Op::Past(slot, _) = op { Some(slot as usize) } else { None });
        let mut plan = Self {
            variables,
            fingerprint,
            remembered: Vec::from_iter(std::collections::BTreeSet::from_iter(remembered)),
            initial: program(&Vec::from_iter(system.quantities.iter().map(|it| it.1))),
            rates: program(&rates),
            switches: program(&system.switches),
            triggers: program(&Vec::from_iter(system.events.iter().map(|event| event.trigger))),
            residuals: program(&Vec::from_iter(system.algebraic.iter().map(|it| it.1).chain(fast))),
            jacobian: None,
            singles: ops().map(|_| OnceLock::new()).collect(),
            channels: OnceLock::new(),
            states,
            system: System::default(),
        };
        if plan.residuals.results.is_empty() && plan.remembered.is_empty() {
            plan.jacobian = differentiate(&mut system, &rates, &coordinates);
        }
        Self { system, ..plan }
    }

    pub(super) fn single(&self, node: Node) -> &Program {
        self.singles[node as usize].get_or_init(|| self.system.graph.program(&[node], |_| true).into())
    }

    pub(super) fn rates_read_time(&self) -> bool {
        self.rates.ops.contains(&Op::Time) || self.residuals.ops.contains(&Op::Time)
    }
}

/// `coordinates` gives the coordinate that each slot is, if any.
fn differentiate(system: &mut System, rates: &[Node], coordinates: &[Option<usize>]) -> Option<(Program, Sparsity)> {
    let number = |op| match op {
        Op::Slot(slot) => coordinates[slot as usize],
        op => (op == Op::Time).then_some(rates.len()),
    };
    let (mut roots, mut by_time, mut entries) =
        (rates.to_vec(), vec![system.graph.number(0.0); rates.len()], Vec::new());
    for (i, gradient) in system.graph.gradients(rates, number)?.into_iter().enumerate() {
        for (j, slope) in gradient {
            if j == rates.len() {
                by_time[i] = slope;
            } else {
                entries.push((i, j));
                roots.push(slope);
            }
        }
    }
    roots.extend(by_time);
    Some((system.graph.program(&roots, |slot| coordinates[slot].is_some()), Sparsity::new(rates.len(), &entries)?))
}
