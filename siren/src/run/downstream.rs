//! The connectors that must run again inside a sync, when what they read has changed.

use super::access::Located;
use super::plan::{Connection, Plan};
use super::system::State;
use crate::base::error::Result;
use crate::component::Kind;
use crate::data::value::Value;

/// The equations that some components feed, directly or through functions, and the connectors on the way.
#[derive(Debug, Default)]
pub(super) struct Downstream {
    pub(super) equations: Vec<usize>,
    /// For each connector, whether it is on the way to the equations. Such connectors only set inputs.
    connectors: Vec<bool>,
    /// How often the connectors must run for a value to get through, since they need not be written in the order that
    /// it flows.
    rounds: usize,
    /// The variables of the equations that the connectors write.
    pub(super) inputs: Vec<Located>,
    /// The variables of other components that the connectors also write. These keep their values from the start of the
    /// sync.
    preserved_variables: Vec<Located>,
}

fn touches(ends: &[Located], components: &[bool]) -> bool {
    ends.iter().any(|end| components[end.component])
}

impl Plan {
    /// Adds to `components` each function that a chain of repeatable connectors leads to. `sides` gives the direction
    /// in which to follow a connector.
    fn through_functions(&self, mut components: Vec<bool>, sides: fn(&Connection) -> [&[Located]; 2]) -> Vec<bool> {
        let repeatable = || self.connections.iter().filter(|connection| connection.repeatable).map(sides);
        loop {
            let reached = repeatable().filter(|[near, _]| touches(near, &components)).flat_map(|[_, far]| far);
            let mut new =
                reached.map(|end| end.component).filter(|&i| self.entries[i].kind == Kind::Function && !components[i]);
            let Some(function) = new.next() else { return components };
            components[function] = true;
        }
    }

    /// Finds the equations that satisfy `is_target` and are fed by the components that satisfy `is_source`.
    pub(super) fn downstream(
        &self,
        is_source: &dyn Fn(usize) -> bool,
        is_target: &dyn Fn(usize) -> bool,
    ) -> Downstream {
        let all = || 0..self.entries.len();
        let targets: Vec<_> = all().map(|i| self.entries[i].kind == Kind::Continuous && is_target(i)).collect();
        let changing = self.through_functions(all().map(is_source).collect(), |it| [&it.inputs, &it.outputs]);
        let wanted = self.through_functions(targets.clone(), |it| [&it.outputs, &it.inputs]);
        let is_on_the_way =
            |it: &Connection| it.repeatable && touches(&it.inputs, &changing) && touches(&it.outputs, &wanted);
        let mut connectors: Vec<_> = self.connections.iter().map(is_on_the_way).collect();
        // Updates of one input, such as the terms of a sum, run together or not at all.
        let shares_output = |a: &Connection, b: &Connection| {
            a.outputs.iter().any(|x| b.outputs.iter().any(|y| (x.component, x.place) == (y.component, y.place)))
        };
        while let Some(k) = (0..connectors.len()).find(|&k| {
            let mut chosen = self.connections.iter().zip(&connectors).filter(|(_, chosen)| **chosen);
            !connectors[k]
                && self.connections[k].repeatable
                && chosen.any(|(it, _)| shares_output(it, &self.connections[k]))
        }) {
            connectors[k] = true;
        }

        let chosen: Vec<_> =
            self.connections.iter().zip(&connectors).filter_map(|(it, &chosen)| chosen.then_some(it)).collect();
        let computes_from = |reader: &Connection, writer: &Connection| {
            let follows = |read: &Located, written: &Located| {
                read.component == written.component && read.declaration.reads.contains(&written.declaration.name)
            };
            reader.inputs.iter().any(|read| writer.outputs.iter().any(|written| follows(read, written)))
        };
        let early_readers =
            (0..chosen.len()).filter(|&k| chosen[k + 1..].iter().any(|later| computes_from(chosen[k], later)));
        let written =
            chosen.iter().flat_map(|it| &it.outputs).filter(|end| self.entries[end.component].kind != Kind::Function);
        let (inputs, preserved_variables): (Vec<_>, _) = written.cloned().partition(|end| targets[end.component]);
        let equations = all().filter(|&i| inputs.iter().any(|end| end.component == i)).collect();
        Downstream { equations, rounds: 1 + early_readers.count(), connectors, inputs, preserved_variables }
    }
}

impl State {
    pub(super) fn values_of(&self, variables: &[Located]) -> Result<Vec<Value>> {
        variables.iter().map(|it| it.get(self.assembly.part(it.component), self.clocks[it.component].local)).collect()
    }

    pub(super) fn set_all(&mut self, variables: &[Located], values: Vec<Value>) -> Result {
        variables.iter().zip(values).try_for_each(|(variable, value)| self.set(variable, value))
    }

    /// Brings the inputs of the `downstream` equations up to date, whatever the clocks say.
    pub(super) fn refresh(&mut self, plan: &Plan, downstream: &Downstream) -> Result {
        let kept = self.values_of(&downstream.preserved_variables)?;
        for _ in 0..downstream.rounds {
            self.run_connectors(plan, |_, k| downstream.connectors[k])?;
        }
        self.set_all(&downstream.preserved_variables, kept)
    }
}
