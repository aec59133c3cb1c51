//! Rules over `bool`s and enums, run on packed bits.
//!
//! Such a rule can ask only a few kinds of question, each with few answers: the cell's own state, how
//! many neighbours have a state, the state at an offset, and whether a chance comes up. Before each pass
//! the `survey` runs the kernel on every sequence of answers, which gives a decision tree. That becomes a
//! `circuit` of bitwise gates, with adders for the counts, whose `gates` each run over whole rows.
//! So any arithmetic in the rule, such as a power, is done once for each case and not for each cell.
//!
//! A rule that asks anything else, or has too many cases, runs on bytes instead, with the same result.

mod circuit;
mod engine;
mod gates;
#[cfg(gpu)]
pub(super) mod gpu;
mod life_like;
mod planes;
mod survey;

pub(super) use planes::Planes;

use super::cell::{Cell, Kind, Record};
use super::pass::CellKernel;
use super::stencil::Stencil;
use crate::agents::Given;
use crate::agents::context::Now;

pub(super) enum Program {
    Circuit(circuit::Circuit),
    LifeLike(life_like::LifeLike),
}

pub(super) fn compile<C: Cell, K: CellKernel<C>>(
    stencil: &Stencil,
    given: &Given<'_, K::Parameters, Record<C>>,
    now: Now,
) -> Option<Program> {
    let (tree, states) = (survey::survey::<C, K>(stencil, given, now)?, C::Kind::STATES);
    let circuit = || circuit::Circuit::new(&tree, stencil, states);
    life_like::LifeLike::new(&tree, stencil, states).map(Program::LifeLike).or_else(|| circuit().map(Program::Circuit))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::grid::Lattice;
    use crate::prelude::*;

    #[kernel]
    fn majority(_me: bool, near: Around<bool>) -> bool {
        let mut votes = 0;
        for other in near {
            votes += if other { 1 } else { -1 };
        }
        votes > 0
    }

    #[kernel]
    fn noisy_rule_30(me: bool, near: Around<bool>, rng: &mut Draws) -> bool {
        (near.at(-1, 0) ^ (me || near.at(1, 0))) != rng.chance(0.01)
    }

    #[kernel]
    fn dice(_me: bool, _near: Around<bool>, rng: &mut Draws) -> bool {
        rng.below(6) == 0
    }

    #[test]
    fn two_state_rules_become_circuits_unless_they_draw_numbers() {
        for (wraps, reach) in [(true, Moore(1)), (true, Moore(7)), (false, Moore(2)), (false, VonNeumann(3))] {
            let stencil = Stencil::new(Lattice::new(100, 100, wraps).unwrap(), reach).unwrap();
            assert!(compile::<bool, majority>(&stencil, &(), Now::default()).is_some(), "{reach:?}");
            assert!(compile::<bool, noisy_rule_30>(&stencil, &(), Now::default()).is_some());
            assert!(compile::<bool, dice>(&stencil, &(), Now::default()).is_none());
        }
    }
}
