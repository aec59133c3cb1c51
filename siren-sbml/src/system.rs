//! What a model means: stored numbers, and expressions for how they start and change.

use std::path::PathBuf;

use crate::graph::{Graph, Node};

/// A model with its submodels, rules and functions all written out.
///
/// Its state is a list of slots. First comes one for each quantity that no assignment rule gives. Then each of those has
/// another, which is NaN or else a starting value in place of the file's. The last has the time at which the run began.
#[derive(Debug, Default)]
pub struct System {
    /// The model's name or id, which may be empty.
    pub name: String,
    /// The files that were read.
    pub files: Vec<PathBuf>,
    /// What was assumed where a file is silent, for the user to hear of.
    pub notes: Vec<String>,
    /// Every expression.
    pub graph: Graph,
    /// The name and the starting value of each quantity that has a slot.
    pub quantities: Vec<(String, Node)>,
    /// Each slot that changes smoothly, and its rate of change without any fast reactions.
    pub rates: Vec<(usize, Node)>,
    /// The first quantity that has a rate rule, if any has.
    pub first_rate_rule: Option<usize>,
    /// Each slot that an algebraic rule decides, and that rule's expression.
    pub algebraic: Vec<(usize, Node)>,
    /// Each slot that holds a concentration with a rate rule, and its compartment's size. A jump in that dilutes it.
    pub concentrations: Vec<(usize, Node)>,
    /// The reactions.
    pub reactions: Vec<Reaction>,
    /// The events.
    pub events: Vec<Event>,
    /// Expressions that are never zero, and that change sign wherever a trigger may change or a rate jumps in time.
    pub switches: Vec<Node>,
    /// Conditions that should always hold, each with what to say if it does not.
    pub constraints: Vec<(String, Node)>,
    /// How far back each use of `delay` looks.
    pub lags: Vec<Node>,
    /// What a user can read and write.
    pub variables: Vec<Variable>,
}

impl System {
    /// How many slots there are.
    pub fn slots(&self) -> usize {
        2 * self.quantities.len() + 1
    }

    /// The slot that has any starting value that a user has given for another.
    pub fn given(&self, slot: usize) -> usize {
        self.quantities.len() + slot
    }
}

/// A reaction.
#[derive(Debug)]
pub struct Reaction {
    /// Its id.
    pub name: String,
    /// Its net rate, in amounts.
    pub rate: Node,
    /// If it is reversible and its rate is a difference: the rates forward and backward.
    pub directions: Option<[Node; 2]>,
    /// Whether it is always at equilibrium.
    pub is_fast: bool,
    /// Each slot that it changes, and by how much each time that it happens.
    pub changes: Vec<(usize, Node)>,
}

/// An event, with the parts that SBML gives it.
#[derive(Debug)]
#[allow(missing_docs, reason = "they have SBML's names")]
pub struct Event {
    pub name: String,
    pub trigger: Node,
    pub initial_value: bool,
    pub persistent: bool,
    pub use_values_from_trigger_time: bool,
    pub delay: Option<Node>,
    pub priority: Option<Node>,
    pub assignments: Vec<(Target, Node)>,
}

/// Where a written value goes.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// The slot.
    pub slot: usize,
    /// What to multiply the value by to get what the slot holds, as when that is an amount and the value is not.
    pub to_slot: Node,
    /// What to multiply the value by to get what the quantity's id means in the file, the form of a starting value.
    pub to_symbol: Node,
}

/// What a variable is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The model never changes it, and it has a value of its own.
    Parameter,
    /// The model changes it, or computes its starting value.
    State,
    /// It follows from the others.
    Output,
}

/// A number with a name.
#[derive(Debug)]
pub struct Variable {
    /// An id, such as `S1`, `S1.amount`, `sub__k`, or `J1.k` for a reaction's own parameter.
    pub name: String,
    /// What it is for.
    pub role: Role,
    /// Whether a run saves it unless it is told what to save.
    pub is_main: bool,
    /// Whether its starting value is a number in the file, and does not follow from other variables.
    pub has_own_value: bool,
    /// Its unit in Siren's spelling, or an empty string.
    pub unit: String,
    /// What it is, with any name that the file gives it.
    pub doc: String,
    /// Its value.
    pub value: Node,
    /// Where a value that is written goes, unless it is an output.
    pub target: Option<Target>,
    /// For an output, the variables that it is computed from.
    pub reads: Vec<String>,
}
