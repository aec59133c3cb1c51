//! Finding a rule's decision tree, by running its twin on one hypothetical cell at a time.

use std::cell::RefCell;

use glam::IVec2;

use crate::agents::cells::cell::{Cell, Columns, Kind, Record, Store, Twin};
use crate::agents::cells::stencil::Stencil;
use crate::agents::cells::{AroundPack, CellKernel};
use crate::agents::context::Now;
use crate::agents::fields::Fields;
use crate::agents::{Given, Parameter, Site};
use crate::base::fault::run_speculatively;
use crate::compute::random::{KernelWords, Odds, Words, flip_number};
use crate::compute::{Float, Live, Scalar, Varying, single};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Question {
    /// The state at an offset.
    State(IVec2),
    /// How many neighbours have a state.
    Count(u8),
    /// Whether one of the cell's chances succeeds, given the binary digits of its probability.
    Flip(Chance, u64),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Chance {
    /// How many chances the cell has drawn before this one.
    pub(super) earlier: u32,
    /// Its [`flip_number`].
    pub(super) number: u32,
}

pub(super) enum Tree {
    /// The cell's next state.
    Becomes(u8),
    /// What follows each answer, counting from 0.
    Asks(Question, Vec<Tree>),
}

/// The questions and answers of one run of the rule.
#[derive(Default)]
struct KernelProbe {
    answers: Vec<(Question, u32)>,
    /// The first question that had no answer yet, and how many answers it can have.
    open: Option<(Question, u32)>,
    /// The chance under way.
    earlier: u32,
    number: u32,
    /// Whether the rule asked something that has too many answers to enumerate.
    hopeless: bool,
}

#[derive(Clone, Copy)]
struct Oracle<'a> {
    stencil: &'a Stencil,
    states: usize,
    probe_step: &'a RefCell<KernelProbe>,
}

impl Oracle<'_> {
    fn ask(self, live: Live<Scalar>, question: Question, choices: u32) -> u32 {
        let mut probe_step = self.probe_step.borrow_mut();
        let known = probe_step.answers.iter().find(|(asked, _)| *asked == question).map(|&(_, answer)| answer);
        if known.is_none() && live.any() {
            probe_step.open.get_or_insert((question, choices));
        }
        known.unwrap_or(0)
    }

    fn count_of(self, live: Live<Scalar>, state: u8) -> u32 {
        let (mut others, mut left) = (0, self.stencil.size);
        for &(question, answer) in &self.probe_step.borrow().answers {
            if matches!(question, Question::Count(other) if other != state) {
                (others, left) = (others + 1, left - answer);
            }
        }
        if others + 1 == self.states && self.stencil.lattice.is_torus() {
            return left;
        }
        self.ask(live, Question::Count(state), left + 1)
    }

    fn give_up(self, live: Live<Scalar>) {
        self.probe_step.borrow_mut().hopeless |= live.any();
    }
}

impl<C: Cell> AroundPack<Scalar, C> for Oracle<'_> {
    fn count(self, live: Live<Scalar>, value: Twin<Scalar, C>) -> Varying<Scalar, u32> {
        single(self.count_of(live, C::Kind::first_state::<Scalar>(value)))
    }

    fn degree(self, live: Live<Scalar>) -> Varying<Scalar, u32> {
        let counted = || (0..self.states).map(|state| self.count_of(live, state as u8)).sum();
        single(if self.stencil.lattice.is_torus() { self.stencil.size } else { counted() })
    }

    fn at(self, live: Live<Scalar>, dx: Varying<Scalar, i32>, dy: Varying<Scalar, i32>) -> Twin<Scalar, C> {
        let offset = if live.any() { self.stencil.reduce(IVec2::new(dx.slot(0), dy.slot(0))) } else { IVec2::ZERO };
        C::Kind::splat(Scalar, self.ask(live, Question::State(offset), self.states as u32) as u8)
    }

    fn cell(self, live: Live<Scalar>) -> Varying<Scalar, IVec2> {
        self.give_up(live);
        single(IVec2::ZERO)
    }

    fn scan(self, live: Live<Scalar>, _: impl FnMut(Live<Scalar>, Twin<Scalar, C>)) {
        self.give_up(live);
    }
}

impl KernelWords<Scalar> for Oracle<'_> {
    fn begin(&mut self, path: u64, reached: Varying<Scalar, u32>) {
        self.probe_step.borrow_mut().number = flip_number(path, reached).slot(0);
    }
}

impl Words<Scalar> for Oracle<'_> {
    fn word(&mut self, live: Live<Scalar>) -> Varying<Scalar, u32> {
        self.give_up(live);
        single(0)
    }

    fn trial<T: Float>(&mut self, live: Live<Scalar>, probability: Varying<Scalar, T>) -> Live<Scalar> {
        let KernelProbe { earlier, number, .. } = *self.probe_step.borrow();
        self.probe_step.borrow_mut().earlier += u32::from(live.any());
        single(match Odds::of(probability.slot(0).into()) {
            Odds::Certain(outcome) => outcome,
            Odds::Digits(digits) => self.ask(live, Question::Flip(Chance { earlier, number }, digits), 2) == 1,
        })
    }
}

/// Builds the tree below the answers so far. `run` gives the cell's next state, or `None` at a fault. `budget` is the
/// number of runs that are left.
fn explore(probe_step: &RefCell<KernelProbe>, budget: &mut u64, run: &mut dyn FnMut() -> Option<u8>) -> Option<Tree> {
    // The tree's depth is limited too, since it is also the depth of recursion.
    *budget = budget.checked_sub(1).filter(|_| probe_step.borrow().answers.len() < 200)?;
    probe_step.borrow_mut().earlier = 0;
    let state = run();
    let open = probe_step.borrow_mut().open.take();
    let hopeless = std::mem::take(&mut probe_step.borrow_mut().hopeless);
    let Some((question, choices)) = open else { return state.filter(|_| !hopeless).map(Tree::Becomes) };
    let branch = |answer| {
        probe_step.borrow_mut().answers.push((question, answer));
        let tree = explore(probe_step, budget, run);
        probe_step.borrow_mut().answers.pop();
        tree
    };
    (0..choices).map(branch).collect::<Option<_>>().map(|branches| Tree::Asks(question, branches))
}

/// The kernel's decision tree, if one can be found. Its first question is the cell's own state.
pub(super) fn survey<C: Cell, K: CellKernel<C>>(
    stencil: &Stencil,
    given: &Given<'_, K::Parameters, Record<C>>,
    now: Now,
) -> Option<Tree> {
    let (probe_step, nowhere, mut scratch) = (RefCell::default(), Store::<C>::default(), Default::default());
    let (oracle, live) = (Oracle { stencil, states: C::Kind::STATES, probe_step: &probe_step }, single(true));
    let site = Site::nowhere(Columns::<C>::slices(&nowhere));
    // A survey that fails must cost less than the pass that then follows.
    explore(&probe_step, &mut (stencil.lattice.area() / 32).max(1024), &mut || {
        run_speculatively(|| {
            let mut me = AroundPack::<Scalar, C>::at(oracle, live, single(0), single(0));
            K::packed(
                Scalar,
                live,
                &mut me,
                oracle,
                K::Parameters::pack(Scalar, given, &mut scratch, &site),
                now,
                &mut { oracle },
            );
            C::Kind::first_state::<Scalar>(me)
        })
    })
}
