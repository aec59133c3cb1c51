//! The checks that look at a whole connector, or at several.
#![allow(missing_docs, reason = "public only for the macros")]

use super::{Endpoint, Place};
use crate::base::text::{Message, same};
use crate::data::value::{Role, Variable, unit};

/// A component under its name in the problem.
#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    pub name: &'a str,
    pub variables: &'static [Variable],
}

/// When a connector runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    InOrder,
    /// The connector never runs, and only tells the loop check of a dependence.
    Implicit,
    /// The connector reads before any connector writes.
    Delayed,
    /// The connector runs repeatedly with the loop that it closes, to this tolerance and for at most this many
    /// iterations.
    Iterate(f64, u32),
}

impl Mode {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::InOrder => "in order",
            Self::Implicit => "implicit",
            Self::Delayed => "delayed",
            Self::Iterate(..) => "iterated",
        }
    }
}

/// A connector, without its code.
#[derive(Clone, Copy, Debug)]
pub struct Wire<'a> {
    pub mode: Mode,
    /// Whether the connector has a `via`.
    pub converts: bool,
    pub inputs: &'a [Endpoint<'a>],
    pub outputs: &'a [Endpoint<'a>],
}

const fn any_overlaps(ends: &[Endpoint<'_>], end: &Endpoint<'_>) -> bool {
    let mut i = 0;
    while i < ends.len() && !ends[i].overlaps(end) {
        i += 1;
    }
    i < ends.len()
}

impl Wire<'_> {
    pub(crate) const fn runs(&self) -> bool {
        !matches!(self.mode, Mode::Implicit)
    }

    /// Whether each input goes straight to the output in the same position.
    pub(crate) const fn is_pairwise(&self) -> bool {
        self.runs() && !self.converts && self.inputs.len() == self.outputs.len()
    }

    /// Whether the connector reads this output as well as writing it.
    pub(crate) const fn updates(&self, output: usize) -> bool {
        any_overlaps(self.inputs, &self.outputs[output])
    }

    /// Whether the value written to this output can depend on the output's previous value.
    const fn keeps(&self, output: usize) -> bool {
        if self.is_pairwise() { self.inputs[output].overlaps(&self.outputs[output]) } else { self.updates(output) }
    }

    /// Whether the connector writes a state from an input computed from that state. That is an update, and not a loop.
    const fn feeds_back(&self, input: usize, output: usize) -> bool {
        let target = &self.outputs[output];
        self.inputs[input].is_computed_from(target)
            && matches!(target.declaration(), Some(Variable { role: Role::State, .. }))
    }

    /// Whether an output depends on an input, other than by being updated along with it.
    pub(super) const fn carries(&self, input: usize, output: usize) -> bool {
        let is_other_pair = input != output && self.is_pairwise();
        let is_update = self.updates(output) && any_overlaps(self.outputs, &self.inputs[input]);
        !(is_other_pair || is_update || self.feeds_back(input, output))
    }

    /// Checks the numbers of inputs and outputs.
    pub const fn check(&self, message: &mut Message) {
        let (inputs, outputs) = (self.inputs.len() as u64, self.outputs.len() as u64);
        if let Mode::Iterate(tolerance, limit) = self.mode
            && !(tolerance > 0.0 && limit > 0)
        {
            message.push("the tolerance and the limit of `iterate` must be above 0");
        } else if !self.runs() && self.converts {
            message.push("an implicit connector never runs, so it takes no `via`");
        } else if self.runs() && !self.converts && inputs != outputs {
            message.push("this connector reads ").number(inputs).push(if inputs == 1 {
                " variable"
            } else {
                " variables"
            });
            message.push(" and writes ").number(outputs);
            message.push("; give it as many of each, or say with `via` how the one side becomes the other");
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Wiring<'a> {
    pub members: &'a [Member<'a>],
    pub wires: &'a [Wire<'a>],
}

impl Wiring<'_> {
    /// Checks that a component is the `first` with its name, and then its inputs.
    pub const fn check_member(&self, component: usize, first: bool, message: &mut Message) {
        let name = self.members[component].name;
        if !first {
            message.push("there are two components called `").push(name).push("`; rename one");
        } else {
            self.check_inputs(component, message);
        }
    }

    /// Checks that every input of a component has a connector or a default.
    const fn check_inputs(&self, component: usize, message: &mut Message) {
        let Member { name, variables } = self.members[component];
        let (mut i, mut missing) = (0, 0);
        while i < variables.len() {
            if matches!(variables[i].role, Role::Input) {
                let (whole, item) = (self.may_write(component, i, None), self.unwritten_item(component, i));
                if !whole || item.is_some() {
                    message.push(if missing == 0 { "nothing is connected to `" } else { " or `" });
                    message.push(name).push(".").push(variables[i].name);
                    if let (true, Some(item)) = (whole, item) {
                        message.push("[").number(item).push("]");
                    }
                    message.push("`");
                    missing += 1;
                }
            }
            i += 1;
        }
        if missing > 0 {
            message.push("; connect an input, or give it a value with `#[input(default = ..)]`");
        }
    }

    /// The first item of a fixed-size input that no connector writes.
    const fn unwritten_item(&self, component: usize, variable: usize) -> Option<u64> {
        let Some(len) = self.members[component].variables[variable].ty.fixed_len() else { return None };
        let mut item = 0;
        while item < len as u64 && self.may_write(component, variable, Some(item)) {
            item += 1;
        }
        if item < len as u64 { Some(item) } else { None }
    }

    /// Whether any connector may write this variable, or this item of it. A misspelt target counts, since it may have
    /// been meant for this variable.
    const fn may_write(&self, component: usize, variable: usize, item: Option<u64>) -> bool {
        let mut wires = self.wires;
        while let [wire, rest @ ..] = wires {
            let mut outputs = wire.outputs;
            while let ([end, rest @ ..], true) = (outputs, wire.runs()) {
                let written = match (end.component, end.place) {
                    (None, _) => same(end.path, self.members[component].variables[variable].name),
                    (Some(own), None) => own == component,
                    (Some(own), Some(Place::Variable(index))) => {
                        let outside =
                            matches!((end.indices, item), (Some(indices), Some(item)) if !indices.contains(item));
                        own == component && index == variable && !outside
                    }
                    _ => false,
                };
                if written {
                    return true;
                }
                outputs = rest;
            }
            wires = rest;
        }
        false
    }

    /// Checks one output of a connector against its input's unit and against earlier writes.
    pub const fn check_output(&self, wire: usize, output: usize, message: &mut Message) {
        let this = &self.wires[wire];
        let target = &this.outputs[output];
        let Some(variable) = target.declaration() else { return };
        if this.is_pairwise()
            && let Some(source) = this.inputs[output].declaration()
            && !unit::agree(source.unit, variable.unit)
        {
            this.inputs[output].quote(message).push(" is in \"").push(source.unit).push("\" but ");
            target.quote(message).push(" is in \"").push(variable.unit).push("\"; convert the value with `via`");
            return;
        }
        if !this.runs() || !variable.role.is_held() || this.keeps(output) {
            return;
        }
        let mut earlier = 0;
        while earlier <= wire {
            let other = &self.wires[earlier];
            let written = if earlier == wire { other.outputs.split_at(output).0 } else { other.outputs };
            if other.runs() && any_overlaps(written, target) {
                target.quote(message).push(" is already written by an earlier connector");
                if let [source, ..] = other.inputs {
                    source.quote(message.push(", from "));
                }
                message.push(", and this would overwrite it; to combine both, read them in one connector with `via`");
                return;
            }
            earlier += 1;
        }
    }
}
