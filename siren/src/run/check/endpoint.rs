//! One end of a connector: finding its variable, and checking that it can be used as asked.
#![allow(missing_docs, reason = "public only for the macros")]

use super::Member;
use crate::base::text::{Message, Nearest, same, slice, starts_with};
use crate::data::value::{Role, Selection, Type, Variable};

pub(crate) const TIME: Variable = Variable::new::<f64>("#time", Role::State).with_doc("The component's own clock.");

/// Where in a component a variable is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Time,
    Variable(usize),
    /// The position of a population among the variables, and of a lane in that population.
    Lane(usize, usize),
}

impl Place {
    pub(crate) const fn find(variables: &[Variable], path: &str) -> Option<Self> {
        if same(path, TIME.name) {
            return Some(Self::Time);
        }
        if let Some(index) = position(variables, path) {
            return Some(Self::Variable(index));
        }
        let (head, rest) = split_path(path);
        match position(variables, head) {
            Some(index) => match position(variables[index].lanes, rest) {
                Some(lane) => Some(Self::Lane(index, lane)),
                None => None,
            },
            None => None,
        }
    }

    pub(crate) const fn declaration(self, variables: &'static [Variable]) -> &'static Variable {
        match self {
            Self::Time => &TIME,
            Self::Variable(index) => &variables[index],
            Self::Lane(index, lane) => &variables[index].lanes[lane],
        }
    }

    const fn is(self, other: Self) -> bool {
        match (self, other) {
            (Self::Time, Self::Time) => true,
            (Self::Variable(a), Self::Variable(b)) => a == b,
            (Self::Lane(a, i), Self::Lane(b, j)) => a == b && i == j,
            _ => false,
        }
    }
}

const fn position(variables: &[Variable], name: &str) -> Option<usize> {
    let mut i = 0;
    while i < variables.len() {
        if same(variables[i].name, name) {
            return Some(i);
        }
        i += 1;
    }
    None
}

/// Splits a path at its first dot.
const fn split_path(path: &str) -> (&str, &str) {
    let mut i = 0;
    while i < path.len() {
        if path.as_bytes()[i] == b'.' {
            return (slice(path, 0, i), slice(path, i + 1, path.len()));
        }
        i += 1;
    }
    (path, "")
}

/// One end of a connector, written `component[instances].path[indices]`, with the variable that it resolves to.
#[derive(Clone, Copy, Debug)]
pub struct Endpoint<'a> {
    pub(crate) name: &'a str,
    pub instances: Option<&'a Selection>,
    pub(crate) path: &'a str,
    pub indices: Option<&'a Selection>,
    pub(crate) component: Option<usize>,
    pub(crate) place: Option<Place>,
    variables: &'static [Variable],
}

impl<'a> Endpoint<'a> {
    /// Resolves an endpoint. `component` is the position of the member called `name`, if there is one.
    pub const fn new(
        members: &[Member<'_>],
        component: Option<usize>,
        name: &'a str,
        instances: Option<&'a Selection>,
        path: &'a str,
        indices: Option<&'a Selection>,
    ) -> Self {
        let (variables, place): (&[Variable], _) = match component {
            Some(i) => (members[i].variables, Place::find(members[i].variables, path)),
            None => (&[], None),
        };
        Self { name, instances, path, indices, component, place, variables }
    }

    pub(crate) const fn declaration(&self) -> Option<&'static Variable> {
        match self.place {
            Some(place) => Some(place.declaration(self.variables)),
            None => None,
        }
    }

    /// The position of the variable, and of its lane, for `connect!` to pick their types by. For a
    /// variable of each instance, they are its position in an instance, and 1. The last says whether it is a lane.
    pub const fn positions(&self) -> (usize, usize, bool) {
        match self.place {
            Some(Place::Variable(index)) => match self.variables[index].of_instances {
                Some(inner) => (inner, 1, false),
                None => (index, 0, false),
            },
            Some(Place::Lane(index, lane)) => (index, lane, true),
            _ => (0, 0, false),
        }
    }

    /// The selection that applies to the variable itself, and the one that applies to its items.
    pub(crate) const fn selections(&self) -> (Option<&'a Selection>, Option<&'a Selection>) {
        match self.instances {
            Some(_) => (self.instances, self.indices),
            None => (self.indices, None),
        }
    }

    pub(super) const fn is_in(&self, component: usize) -> bool {
        matches!(self.component, Some(own) if own == component)
    }

    /// Whether the two endpoints select any part of the same value.
    pub(crate) const fn overlaps(&self, other: &Endpoint<'_>) -> bool {
        const fn meet(a: Option<&Selection>, b: Option<&Selection>) -> bool {
            !matches!((a, b), (Some(a), Some(b)) if !a.overlaps(b))
        }
        let (Some(component), Some(place), Some(other_place)) = (self.component, self.place, other.place) else {
            return false;
        };
        other.is_in(component)
            && place.is(other_place)
            && meet(self.selections().0, other.selections().0)
            && meet(self.selections().1, other.selections().1)
    }

    /// Whether this is an output of the same component that is computed from `input`.
    pub(crate) const fn is_computed_from(&self, input: &Endpoint<'_>) -> bool {
        let (Some(component), Some(variable)) = (self.component, self.declaration()) else {
            return false;
        };
        let mut i = 0;
        while i < variable.reads.len() && !same(variable.reads[i], input.path) {
            i += 1;
        }
        i < variable.reads.len() && input.is_in(component)
    }

    pub(crate) const fn write(&self, message: &mut Message) {
        const fn bracketed(selection: Option<&Selection>, message: &mut Message) {
            if let Some(selection) = selection {
                selection.write(message.push("["));
                message.push("]");
            }
        }
        bracketed(self.instances, message.push(self.name));
        bracketed(self.indices, message.push(".").push(self.path));
    }

    pub(super) const fn quote<'m>(&self, message: &'m mut Message) -> &'m mut Message {
        self.write(message.push("`"));
        message.push("`")
    }

    /// Checks that the variable exists and takes the indices given.
    pub const fn check(&self, members: &[Member<'_>], message: &mut Message) {
        if self.component.is_none() {
            let (mut nearest, mut i) = (Nearest::to(self.name), 0);
            while i < members.len() {
                nearest.offer(members[i].name);
                i += 1;
            }
            return nearest.suggest(message.push("there is no component `").push(self.name).push("`"));
        }
        match self.declaration() {
            None => self.explain_unknown(message),
            Some(Variable { role: Role::Agents, lanes, .. }) => {
                self.quote(message).push(" is a whole population; name one of its lanes");
                if let [lane, ..] = lanes {
                    message
                        .push(", such as `")
                        .push(self.name)
                        .push(".")
                        .push(self.path)
                        .push(".")
                        .push(lane.name)
                        .push("`");
                }
            }
            Some(Variable { ty: Type::Opaque(name), .. }) => {
                self.quote(message)
                    .push(" is not a variable, since its type `")
                    .push(name)
                    .push("` does not implement `Data`");
            }
            Some(variable) => self.check_indices(variable, message),
        }
    }

    const fn explain_unknown(&self, message: &mut Message) {
        let (head, rest) = split_path(self.path);
        message.push("`").push(self.name);
        let (wrong, valid) = match position(self.variables, head) {
            Some(index) if matches!(self.variables[index].role, Role::Agents) => {
                message.push(".").push(head).push("` has no lane `");
                (rest, self.variables[index].lanes)
            }
            Some(index) if self.variables[index].ty.item().is_some() => {
                message
                    .push(".")
                    .push(head)
                    .push("` has no lanes; pick an item with an index such as `[0]`, or use `via`");
                return;
            }
            None if !rest.is_empty() => {
                message.push("` has no `#[agents]` field `");
                (head, self.variables)
            }
            _ => {
                message.push("` has no variable `");
                (self.path, self.variables)
            }
        };
        let (mut nearest, mut i, special) = (Nearest::to(wrong), 0, starts_with(wrong, "#"));
        while i < valid.len() {
            if starts_with(valid[i].name, "#") == special && !matches!(valid[i].role, Role::Setting) {
                nearest.offer(valid[i].name);
            }
            i += 1;
        }
        if special {
            nearest.offer(TIME.name);
        }
        nearest.suggest(message.push(wrong).push("`"));
    }

    const fn check_indices(&self, variable: &'static Variable, message: &mut Message) {
        let (first, second) = self.selections();
        // The type of one agent's value, if there is one for each agent.
        let per_agent = match (self.place, &variable.ty) {
            (Some(Place::Lane(..)), ty) | (_, &Type::ById(ty)) => Some(ty),
            _ => None,
        };
        if let (Some(first), Some(_)) = (first, per_agent)
            && first.highest().is_none()
        {
            self.quote(message).push(" selects nothing");
            return;
        }
        let (ty, selection) = match per_agent {
            Some(ty) => (ty, second),
            None if self.instances.is_some() => {
                message.push("`").push(self.name).push(".").push(self.path);
                message
                    .push("` has no value for each agent or instance, so `")
                    .push(self.name)
                    .push("` takes no index here");
                return;
            }
            None => (&variable.ty, first),
        };
        let Some(selection) = selection else { return };
        match (ty.item(), selection.highest(), ty.fixed_len()) {
            (None, ..) => self.quote(message).push(" has an index, but the value is not an array, a `Vec` or a vector"),
            (_, None, _) => self.quote(message).push(" selects nothing"),
            (_, Some(index), Some(len)) if index >= len as u64 => {
                message.push("index ").number(index).push(" is outside `").push(self.name).push(".").push(self.path);
                message.push("`, which has length ").number(len as u64).push("; indices count from 0")
            }
            _ => message,
        };
    }

    /// Does [`check`](Self::check), and also checks that the variable may be written during a run.
    pub const fn check_target(&self, members: &[Member<'_>], message: &mut Message) {
        self.check(members, message);
        let Some(variable) = self.declaration() else { return };
        let reason = match variable.role {
            _ if !message.is_empty() => return,
            Role::Output if variable.is_special() => " is read-only",
            Role::Output => " is an output, so it is read-only; write to an input, a state or a `live` parameter",
            Role::Param => {
                " is a parameter that is fixed during a run; declare it `#[param(live)]`, or make it an `#[input]`"
            }
            Role::Setting => " is fixed during a run; write to `#integrator` instead",
            _ => return,
        };
        self.quote(message).push(reason);
    }
}

impl std::fmt::Display for Endpoint<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut message = Message::new();
        self.write(&mut message);
        f.write_str(message.as_str())
    }
}
