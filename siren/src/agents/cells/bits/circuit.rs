//! Compiling a decision tree to a circuit of gates, each of which gives one bit for every cell.

use std::collections::VecDeque;

use glam::IVec2;
use rustc_hash::FxHashMap;

use super::planes::depth;
use super::survey::{Chance, Question, Tree};
use crate::agents::cells::stencil::Stencil;
use crate::compute::random::{Digits, spell};

/// A gate, by its number. A gate's inputs come before it.
pub(super) type Wire = usize;

/// With more gates than this, a pass over bytes is faster.
const MOST_GATES: usize = 4000;

pub(super) const ZERO: Wire = 0;
pub(super) const ONE: Wire = 1;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Gate {
    Constant(bool),
    /// A bit plane, `dy` rows away. The plane after the state's planes says which cells are inside the walls.
    Source {
        plane: usize,
        dy: i32,
    },
    /// A wire, `dx` columns away. That wire must not come from another `Shift`, or from a `Flip`.
    Shift(Wire, i32),
    Parity([Wire; 3]),
    Majority([Wire; 3]),
    /// A multiplexer: the second wire where the first is set, and the third wire elsewhere.
    Select([Wire; 3]),
    /// The cell's `chance` draw with this number. For each probability that the draw can have, it holds a wire for the
    /// cells that use it, and its binary digits.
    Flip(u32, Vec<(Wire, Digits)>),
}

pub(in crate::agents::cells) struct Circuit {
    pub(super) gates: Vec<Gate>,
    /// The wire for each bit plane of the next state.
    pub(super) outputs: Vec<Wire>,
}

struct Builder<'a> {
    root: &'a Tree,
    stencil: &'a Stencil,
    depth: usize,
    gates: Vec<Gate>,
    known: FxHashMap<Gate, Wire>,
    totals: FxHashMap<u8, Vec<Wire>>,
    flips: FxHashMap<Chance, Wire>,
}

impl Circuit {
    pub(super) fn new(root: &Tree, stencil: &Stencil, states: usize) -> Option<Self> {
        let (gates, depth) = (vec![Gate::Constant(false), Gate::Constant(true)], depth(states));
        let mut builder = Builder {
            root,
            stencil,
            depth,
            gates,
            known: <_>::default(),
            totals: <_>::default(),
            flips: <_>::default(),
        };
        let plane = |plane: usize| {
            builder.function(root, 0, &|tree| {
                if let Tree::Becomes(state) = tree { Some(state >> plane & 1 == 1) } else { None }
            })
        };
        let outputs = (0..depth).map(plane).collect();
        (builder.gates.len() <= MOST_GATES).then_some(Self { outputs, gates: builder.gates })
    }
}

impl Builder<'_> {
    fn add(&mut self, gate: Gate) -> Wire {
        match gate {
            Gate::Shift(wire, 0) | Gate::Select([wire, ONE, ZERO]) => wire,
            Gate::Select([_, yes, no]) if yes == no => yes,
            _ => *self.known.entry(gate).or_insert_with_key(|gate| {
                self.gates.push(gate.clone());
                self.gates.len() - 1
            }),
        }
    }

    /// A wire that is set for the cells whose path through `tree` meets a node where `value` is true.
    fn function(&mut self, tree: &Tree, own: u8, value: &dyn Fn(&Tree) -> Option<bool>) -> Wire {
        let (None, Tree::Asks(question, branches)) = (value(tree), tree) else {
            return if value(tree) == Some(true) { ONE } else { ZERO };
        };
        let mut table = Vec::new();
        // A total counts the cell in the middle too.
        table.extend((*question == Question::Count(own)).then_some(None));
        for (answer, branch) in branches.iter().enumerate() {
            let own = if *question == Question::State(IVec2::ZERO) { answer as u8 } else { own };
            table.push(Some(self.function(branch, own, value)));
        }
        let mut wires = table.iter().flatten();
        if let Some(&only) = wires.next().filter(|&first| wires.all(|wire| wire == first)) {
            return only;
        }
        let bits = match *question {
            // One state at a time, so that a state that is absent can be skipped.
            Question::State(IVec2::ZERO) => {
                let usual = table
                    .iter()
                    .flatten()
                    .copied()
                    .max_by_key(|&wire| table.iter().filter(|&&other| other == Some(wire)).count())
                    .unwrap_or(ZERO);
                return table.into_iter().flatten().enumerate().filter(|&(_, wire)| wire != usual).fold(
                    usual,
                    |others, (state, wire)| {
                        let gate = Gate::Select([self.in_state(state as u8, 0), wire, others]);
                        self.add(gate)
                    },
                );
            }
            Question::State(offset) => (0..self.depth).map(|plane| self.plane_at(plane, offset)).collect(),
            Question::Count(state) => self.total(state),
            Question::Flip(chance, _) => vec![self.flip(chance)],
        };
        table.resize(1 << bits.len(), None);
        self.look_up(&bits, &table)
    }

    /// The entry of `table` that the number in `bits` picks. An entry of `None` is never picked.
    fn look_up(&mut self, bits: &[Wire], table: &[Option<Wire>]) -> Wire {
        let Some((&top, bits)) = bits.split_last() else { return table[0].unwrap_or(ZERO) };
        let (low, high) = table.split_at(table.len() / 2);
        if low.iter().zip(high).all(|(a, b)| a.zip(*b).is_none_or(|(a, b)| a == b)) {
            return self.look_up(bits, &low.iter().zip(high).map(|(a, b)| a.or(*b)).collect::<Vec<_>>());
        }
        let gate = Gate::Select([top, self.look_up(bits, high), self.look_up(bits, low)]);
        self.add(gate)
    }

    fn plane_at(&mut self, plane: usize, offset: IVec2) -> Wire {
        let source = self.add(Gate::Source { plane, dy: offset.y });
        self.add(Gate::Shift(source, offset.x))
    }

    /// Which cells, `dy` rows away, are inside and in `state`.
    fn in_state(&mut self, state: u8, dy: i32) -> Wire {
        let mut wire =
            if self.stencil.lattice.is_torus() { ONE } else { self.add(Gate::Source { plane: self.depth, dy }) };
        for plane in 0..self.depth {
            let bit = self.add(Gate::Source { plane, dy });
            wire = self.add(Gate::Select(if state >> plane & 1 == 1 { [bit, wire, ZERO] } else { [bit, ZERO, wire] }));
        }
        wire
    }

    /// The bits of the number of cells in `state` in the stencil. Columns of equal height share one sum.
    fn total(&mut self, state: u8) -> Vec<Wire> {
        if let Some(bits) = self.totals.get(&state) {
            return bits.clone();
        }
        let (stencil, mut sums, mut terms) = (self.stencil, FxHashMap::<Vec<i32>, Vec<Wire>>::default(), Vec::new());
        for dx in -stencil.margin.x..=stencil.margin.x {
            let column = stencil.rows.iter().filter(|(_, columns)| columns.contains(&dx)).map(|&(dy, _)| dy).collect();
            let sum = sums.entry(column).or_insert_with_key(|column| {
                let cells = column.iter().map(|&dy| (0, self.in_state(state, dy))).collect();
                self.sum(cells)
            });
            terms.extend(sum.iter().enumerate().map(|(place, &bit)| (place, self.add(Gate::Shift(bit, dx)))));
        }
        let bits = self.sum(terms);
        self.totals.insert(state, bits.clone());
        bits
    }

    /// Adds bits that each have a binary place, with carry-save adders.
    fn sum(&mut self, mut terms: Vec<(usize, Wire)>) -> Vec<Wire> {
        let mut bits = Vec::new();
        while !terms.is_empty() {
            let mut here: VecDeque<_> = terms.extract_if(.., |term| term.0 == bits.len()).map(|term| term.1).collect();
            while here.len() > 1 {
                let three = [(); 3].map(|()| here.pop_front().unwrap_or(ZERO));
                here.push_front(self.add(Gate::Parity(three)));
                terms.push((bits.len() + 1, self.add(Gate::Majority(three))));
            }
            bits.push(here.pop_front().unwrap_or(ZERO));
        }
        bits
    }

    fn flip(&mut self, chance: Chance) -> Wire {
        if let Some(&wire) = self.flips.get(&chance) {
            return wire;
        }
        let digits_of = |tree: &Tree| match *tree {
            Tree::Asks(Question::Flip(own, digits), _) if own == chance => Some(digits),
            _ => None,
        };
        let (mut all, mut open) = (std::collections::BTreeSet::new(), vec![self.root]);
        while let Some(tree) = open.pop() {
            all.extend(digits_of(tree));
            if let Tree::Asks(_, branches) = tree {
                open.extend(branches);
            }
        }
        // A path on which this draw's outcome is certain goes on to later draws, whose gates must not be built from
        // here.
        let later = |tree: &Tree| {
            matches!(*tree, Tree::Asks(Question::Flip(own, _), _) if own.earlier >= chance.earlier).then_some(false)
        };
        let class = |digits| {
            (
                self.function(self.root, 0, &|tree| digits_of(tree).map(|own| own == digits).or(later(tree))),
                spell(digits),
            )
        };
        let gate = Gate::Flip(chance.number, all.into_iter().map(class).collect());
        let wire = self.add(gate);
        self.flips.insert(chance, wire);
        wire
    }
}
