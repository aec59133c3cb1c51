//! The fixed description of a problem: its components' names and its connections.

use std::collections::BTreeSet;
use std::fmt;

use super::ConnectedVariable;
use super::access::Located;
use super::check::{Endpoint, Member, Mode, Place, TIME, Wire, Wiring};
use super::iterate::Loop;
use crate::base::error::{Error, Result};
use crate::base::text::Message;
use crate::component::{Action, Erased, Kind};
use crate::data::value::{Role, Type, Variable};

#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) name: String,
    pub(crate) description: &'static str,
    pub(crate) kind: Kind,
    pub(crate) variables: &'static [Variable],
    pub(crate) actions: &'static [Action],
    /// The component's tables of records, and whether their rows come from instances.
    pub(crate) records: (&'static [Variable], bool),
    pub(super) follows_time: bool,
    pub(super) has_constraints: bool,
    /// Whether tables head its variables without its name, as for an SBML file that runs by itself.
    pub(super) is_bare: bool,
}

#[derive(Debug)]
pub(crate) struct Connection {
    pub(crate) mode: Mode,
    pub(crate) converts: bool,
    pub(crate) inputs: Vec<Located>,
    pub(crate) outputs: Vec<Located>,
    /// Whether the connector can run again within a sync, because that only brings inputs up to date.
    pub(super) repeatable: bool,
    pub(super) turn: Turn,
    /// Pairs of components, the first read and the second written, whose clocks can keep the connector from running.
    pub(super) gates: Vec<(usize, usize)>,
    /// Set if the connector gives agents the results of instances that follow the agents' `#parents`. It holds the
    /// component of the instances, and then that of the agents.
    pub(super) answers: Option<[usize; 2]>,
    /// The equations and functions that the connector writes to, which must be told of each write.
    pub(super) watchers: Vec<(usize, Kind)>,
}

/// What happens when a connector's turn comes in a sync.
#[derive(Debug)]
pub(super) enum Turn {
    Fire,
    /// The connector is implicit, has run before the others, or is part of a loop that is solved later.
    Skip,
    /// The connector is the last one of this loop, so the whole loop is solved now.
    Solve(Loop),
}

#[derive(Debug)]
pub(crate) struct Plan {
    pub(crate) entries: Vec<Entry>,
    pub(crate) connections: Vec<Connection>,
    /// The connectors that read before any other writes: first the delayed ones, and then those that report cell
    /// divisions.
    pub(super) leading: Vec<usize>,
    /// The components that have records or follow the time, and so need a visit after each sync.
    pub(super) collected: Vec<usize>,
}

/// Runs a check from [`check`](super::check) as a usage error.
pub(super) fn checked(check: impl FnOnce(&mut Message)) -> Result {
    let mut message = Message::new();
    check(&mut message);
    if message.is_empty() { Ok(()) } else { Err(Error::usage(message.as_str())) }
}

impl Plan {
    /// Builds the plan from a `wiring` that has passed its checks.
    pub(super) fn new(entries: Vec<Entry>, wiring: &Wiring<'_>) -> Self {
        let components = |ends: &[Endpoint<'_>]| ends.iter().filter_map(|end| end.component).collect::<BTreeSet<_>>();
        let connection = |(wire, repeatable): (&Wire<'_>, bool)| Connection {
            mode: wire.mode,
            converts: wire.converts,
            inputs: wire.inputs.iter().map(Located::new).collect(),
            outputs: wire.outputs.iter().map(Located::new).collect(),
            repeatable,
            answers: None,
            gates: (components(wire.outputs).into_iter())
                .filter(|&to| entries[to].kind != Kind::Function)
                .flat_map(|to| {
                    components(wire.inputs).into_iter().filter(move |&from| from != to).map(move |from| (from, to))
                })
                .collect(),
            watchers: (components(wire.outputs).into_iter())
                .map(|i| (i, entries[i].kind))
                .filter(|&(_, kind)| kind != Kind::Discrete)
                .collect(),
            turn: if wire.runs() { Turn::Fire } else { Turn::Skip },
        };
        let mut connections: Vec<_> = wiring.wires.iter().zip(repeatable(wiring.wires)).map(connection).collect();
        for cycle in Loop::find_all(wiring.wires) {
            let last = cycle.connectors().max().expect("a loop has a connector");
            cycle.connectors().for_each(|k| connections[k].turn = Turn::Skip);
            connections[last].turn = Turn::Solve(cycle);
        }
        let mut leading: Vec<_> = (0..connections.len()).filter(|&k| connections[k].mode == Mode::Delayed).collect();
        leading.extend(follow_divisions(&mut connections));
        let collected =
            (0..entries.len()).filter(|&i| entries[i].follows_time || !entries[i].records.0.is_empty()).collect();
        Self { entries, connections, leading, collected }
    }

    /// The date that is time 0 in the first dated time series, once the series are initialised. It fails if another
    /// series differs, unless the user gave the origins.
    pub(super) fn epoch<'a>(&self, part: impl Fn(usize) -> &'a dyn Erased) -> Result<Option<&'a str>> {
        let dated: Vec<_> = self
            .collected
            .iter()
            .filter_map(|&i| Some((&self.entries[i].name, part(i).as_series()?.epoch()?)))
            .collect();
        for (name, (date, _)) in dated.iter().filter(|(_, (_, given))| !given) {
            if let Some((other, (other_date, _))) = dated.iter().find(|(_, (other, _))| other != date) {
                return Err(Error::usage(format!(
                    "time 0 is {date} in `{name}` and {other_date} in `{other}`; give each its `origin`"
                )));
            }
        }
        Ok(dated.first().map(|&(_, (date, _))| date))
    }

    pub(super) fn members(&self) -> Vec<Member<'_>> {
        self.entries.iter().map(|entry| Member { name: &entry.name, variables: entry.variables }).collect()
    }

    pub(super) fn position(&self, component: &str) -> Option<usize> {
        self.entries.iter().position(|entry| entry.name == component)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| entry.name.as_str())
    }

    /// Every variable and lane, including special ones such as `#time`, component by component.
    pub(crate) fn variables(&self) -> Vec<Located> {
        let mut all = Vec::new();
        for (component, entry) in self.entries.iter().enumerate() {
            let mut add = |path: String, place, declaration: &'static Variable| {
                if !matches!(declaration.ty, Type::Opaque(_)) {
                    all.push(Located {
                        name: ConnectedVariable::new(&entry.name, path),
                        component,
                        place,
                        declaration,
                        is_bare: entry.is_bare,
                    });
                }
            };
            for (index, variable) in entry.variables.iter().enumerate() {
                add(variable.name.into(), Place::Variable(index), variable);
                for (lane, field) in variable.lanes.iter().enumerate() {
                    add(format!("{}.{}", variable.name, field.name), Place::Lane(index, lane), field);
                }
            }
            add(TIME.name.into(), Place::Time, &TIME);
        }
        all
    }

    /// The variables that a summary shows: those saved by default whose values fit on a line, or have strata.
    #[cfg(feature = "cli")]
    pub(crate) fn summarised(&self) -> Vec<Located> {
        let mut all = self.variables();
        all.retain(|found| {
            found.is_saved_by_default() && (found.ty().is_short() || found.ty().of_each_stratum().is_some())
        });
        all
    }

    /// Finds `component.variable`, or `variable` where that is unique. `also` are more names to suggest.
    pub(crate) fn locate(&self, text: &str, also: &[&str]) -> Result<Located> {
        let exists = |name: &ConnectedVariable| {
            self.position(name.component())
                .is_some_and(|i| Place::find(self.entries[i].variables, name.variable()).is_some())
        };
        let name = match ConnectedVariable::resolve(text, self.names(), exists)? {
            Some(name) => name,
            None if self.is_qualified(text) && also.is_empty() => text.parse()?,
            None => return Err(self.unknown(text, also)),
        };
        let members = self.members();
        let end = name.endpoint(&members, self.position(name.component()));
        checked(|message| end.check(&members, message))?;
        let found = Located::new(&end);
        Ok(Located { is_bare: self.entries[found.component].is_bare, ..found })
    }

    /// Like [`locate`](Self::locate), and also checks that the variable may be written during a run.
    pub(super) fn locate_target(&self, text: &str) -> Result<Located> {
        let (found, members) = (self.locate(text, &[])?, self.members());
        checked(|message| found.name.endpoint(&members, Some(found.component)).check_target(&members, message))?;
        Ok(found)
    }

    /// Every action, with its component and its number there.
    pub(crate) fn actions(&self) -> impl Iterator<Item = (ConnectedVariable, [usize; 2])> {
        self.entries.iter().enumerate().flat_map(|(i, entry)| {
            entry
                .actions
                .iter()
                .enumerate()
                .map(move |(k, action)| (ConnectedVariable::new(&entry.name, action.name), [i, k]))
        })
    }

    /// Finds `component.action`, or `action` where that is unique.
    pub(super) fn action(&self, text: &str) -> Result<[usize; 2]> {
        let find =
            |wanted: &ConnectedVariable| self.actions().find(|(name, _)| name == wanted).map(|(_, numbers)| numbers);
        let found = ConnectedVariable::resolve(text, self.names(), |name| find(name).is_some())?;
        found.as_ref().and_then(find).ok_or_else(|| {
            let written = |name: ConnectedVariable| {
                if text.contains('.') { name.to_string() } else { name.variable().to_owned() }
            };
            let names: Vec<_> = self.actions().map(|(name, _)| written(name)).collect();
            Error::unknown("there is no action", text, names.iter().map(String::as_str))
        })
    }

    /// Whether a name seems to start with that of a component.
    fn is_qualified(&self, text: &str) -> bool {
        text.contains('.') && !self.entries.iter().any(|entry| entry.is_bare)
    }

    fn unknown(&self, text: &str, also: &[&str]) -> Error {
        let mut lanes = self.variables().into_iter().filter(|found| matches!(found.place, Place::Lane(..)));
        if let Some(lane) = lanes.find(|lane| lane.declaration.name == text) {
            return Error::usage(format!("`{text}` is a lane, so name its population too, as in `{}`", lane.name));
        }
        let qualified = self.is_qualified(text);
        let mut names = Vec::new();
        for entry in &self.entries {
            let own = entry.variables.iter().filter(|v| !v.is_special() && v.role != Role::Agents).map(|v| v.name);
            for name in own.chain(also.iter().copied().filter(|_| entry.kind != Kind::Function)) {
                let name = if qualified { format!("{}.{name}", entry.name) } else { name.to_owned() };
                if qualified || !names.contains(&name) {
                    names.push(name);
                }
            }
        }
        Error::unknown("there is no variable", text, names.iter().map(String::as_str))
    }
}

/// Ensures that an agent never divides twice on one result. Returns the connectors that must run before the others.
///
/// A connector to `#parents` runs in every sync whatever the clocks say, and before the instances' results are read. So
/// a division has changed those results by the time that the agent next sees them.
fn follow_divisions(connections: &mut [Connection]) -> Vec<usize> {
    let has = |ends: &[Located], i: usize| ends.iter().any(|end| end.component == i);
    let mut leading = Vec::new();
    for k in 0..connections.len() {
        let Some(inner) =
            connections[k].outputs.iter().find(|end| end.name.variable() == "#parents").map(|end| end.component)
        else {
            continue;
        };
        let Some(outer) = connections[k].inputs.iter().map(|end| end.component).find(|&i| i != inner) else { continue };
        connections[k].gates.clear();
        let writes_lane = |it: &Connection| {
            it.outputs.iter().any(|end| end.component == outer && matches!(end.place, Place::Lane(..)))
        };
        let answers =
            connections.iter_mut().filter(|it| it.inputs.iter().all(|end| end.component == inner) && writes_lane(it));
        answers.for_each(|it| it.answers = Some([inner, outer]));
        let (earlier, own) = (&connections[..k], &connections[k]);
        let is_read = |written: &Located| {
            own.inputs.iter().any(|end| (end.component, end.place) == (written.component, written.place))
        };
        let is_awaited = |it: &Connection| has(&it.outputs, inner) || it.outputs.iter().any(is_read);
        if own.mode == Mode::InOrder
            && matches!(own.turn, Turn::Fire)
            && earlier.iter().any(|it| has(&it.inputs, inner))
            && !earlier.iter().any(is_awaited)
        {
            connections[k].turn = Turn::Skip;
            leading.push(k);
        }
    }
    leading
}

/// Which connectors only set inputs from other values, so that a stepper may run them again.
///
/// An update such as `(a.u, b.x) -> a.u` counts only after a plain write of the same input. Where any
/// writer of a variable does not count, none does, or a second run would undo its write.
fn repeatable(wires: &[Wire<'_>]) -> Vec<bool> {
    let writes = |wire: &Wire<'_>, end| wire.runs() && wire.outputs.iter().any(|output| output.overlaps(end));
    let resets = |k: usize, output: usize| {
        let end = &wires[k].outputs[output];
        end.declaration().is_some_and(|variable| variable.role.is_held())
            && (!wires[k].updates(output) || wires[..k].iter().any(|earlier| writes(earlier, end)))
    };
    let mut flags: Vec<bool> = (wires.iter().enumerate())
        .map(|(k, wire)| {
            let instant = matches!(wire.mode, Mode::InOrder | Mode::Iterate(..));
            instant && !wire.outputs.is_empty() && (0..wire.outputs.len()).all(|output| resets(k, output))
        })
        .collect();
    // Only an update can share an input with another writer.
    let updates = |wire: &Wire<'_>| (0..wire.outputs.len()).any(|output| wire.updates(output));
    let updaters: Vec<_> = (0..wires.len()).filter(|&k| wires[k].runs() && updates(&wires[k])).collect();
    let shared = updaters.iter().flat_map(|&a| (0..a).map(move |b| (a, b)));
    let shared: Vec<_> = shared.filter(|&(a, b)| wires[a].outputs.iter().any(|end| writes(&wires[b], end))).collect();
    while let Some(&(a, b)) = shared.iter().find(|&&(a, b)| flags[a] != flags[b]) {
        (flags[a], flags[b]) = (false, false);
    }
    flags
}

/// Prints the connector as it is written in `connect!`, without its code.
impl fmt::Display for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let side = |ends: &[Located]| match ends {
            [only] => only.name.to_string(),
            _ => format!("({})", ends.iter().map(|end| end.name.to_string()).collect::<Vec<_>>().join(", ")),
        };
        match self.mode {
            Mode::InOrder => {}
            Mode::Implicit => f.write_str("#[implicit] ")?,
            Mode::Delayed => f.write_str("#[delayed] ")?,
            Mode::Iterate(tolerance, limit) => write!(f, "#[iterate({tolerance:?}, {limit})] ")?,
        }
        write!(f, "{} -> {}{}", side(&self.inputs), side(&self.outputs), if self.converts { " via .." } else { "" })
    }
}
