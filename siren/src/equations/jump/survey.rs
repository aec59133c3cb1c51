//! Which species each reaction changes, and which rates depend on each species.

use std::cell::RefCell;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Jump;
use super::reaction::{Place, Reading, Term};

#[derive(Debug)]
pub(super) struct Species {
    pub(super) count: u64,
    pub(super) most: u64,
}

#[derive(Debug)]
pub(super) struct Reaction {
    pub(super) place: Place,
    /// The order of the reaction: how many reactants it takes, but at least 1.
    pub(super) order: u64,
    changes: Range<usize>,
}

/// The stoichiometry and dependency graph of a process. Species and reactions are numbered as they are first met.
#[derive(Debug, Default)]
pub(super) struct ReactionGraph {
    pub(super) species: Vec<Species>,
    pub(super) reactions: Vec<Reaction>,
    /// The reactions whose rates may depend on any species.
    pub(super) opaque: Vec<usize>,
    changes: Vec<(usize, i64)>,
    /// Sorted pairs of a species and a reaction that reads it. `starts` has the index of each species' first pair.
    readers: Vec<(usize, usize)>,
    starts: Vec<usize>,
    numbers: FxHashMap<usize, usize>,
}

impl ReactionGraph {
    pub(super) fn take(&mut self, process: &impl Jump, now: f64) {
        self.species.clear();
        self.reactions.clear();
        self.opaque.clear();
        self.changes.clear();
        self.readers.clear();
        self.numbers.clear();
        let surveyor = RefCell::new(&mut *self);
        process.places(|place| {
            let start = surveyor.borrow().changes.len();
            surveyor.borrow_mut().reactions.push(Reaction { place, order: 0, changes: start..start });
            process.reaction(now, place, &surveyor);
        });
        // So far each pair holds an address, which may be a parameter's. Keep those of species, as species numbers.
        self.readers.retain_mut(|(read, _)| self.numbers.get(read).map(|&species| *read = species).is_some());
        self.readers.sort_unstable();
        self.readers.dedup();
        self.starts.clear();
        self.starts.extend((0..=self.species.len()).map(|k| self.readers.partition_point(|&(species, _)| species < k)));
        self.reactions.iter_mut().for_each(|reaction| reaction.order = reaction.order.max(1));
    }

    /// Each species that a reaction changes, with by how much.
    #[inline]
    pub(super) fn changes(&self, reaction: usize) -> impl Iterator<Item = (usize, i64)> {
        self.changes[self.reactions[reaction].changes.clone()].iter().copied().filter(|&(_, change)| change != 0)
    }

    /// The reactions whose rates are seen to depend on a species.
    #[inline]
    pub(super) fn readers(&self, species: usize) -> impl Iterator<Item = usize> {
        self.readers[self.starts[species]..self.starts[species + 1]].iter().map(|&(_, reaction)| reaction)
    }

    fn change(&mut self, Term { address, count, most, amount, .. }: Term, sign: i64) -> &mut Reaction {
        let species = *self.numbers.entry(address).or_insert_with(|| {
            self.species.push(Species { count, most });
            self.species.len() - 1
        });
        let (reaction, amount) =
            (self.reactions.last_mut().expect("one is being read"), sign * amount.min(most + 1) as i64);
        match self.changes[reaction.changes.clone()].iter_mut().find(|(other, _)| *other == species) {
            Some((_, change)) => *change += amount,
            None => self.changes.push((species, amount)),
        }
        reaction.changes.end = self.changes.len();
        reaction
    }
}

impl Reading for RefCell<&mut ReactionGraph> {
    fn takes(&self, term: Term) {
        self.reads(term.address);
        let mut survey = self.borrow_mut();
        let reaction = survey.change(term, -1);
        reaction.order = reaction.order.saturating_add(term.amount);
    }

    fn gives(&self, term: Term) {
        self.borrow_mut().change(term, 1);
    }

    fn reads(&self, address: usize) {
        let survey = &mut **self.borrow_mut();
        survey.readers.push((address, survey.reactions.len() - 1));
    }

    fn reads_anything(&self) {
        let survey = &mut **self.borrow_mut();
        survey.opaque.push(survey.reactions.len() - 1);
    }
}
