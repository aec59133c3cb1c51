//! A rule for another kind of cell
//~ needs a kernel that takes a `u8`

use siren::prelude::*;

#[kernel]
fn spread(me: bool, near: Around<bool>) -> bool {
    me || near.count(true) > 0
}

fn step(cells: &mut CellGrid<u8>, ctx: &mut Context) -> Result {
    cells.run_near(Moore(1), spread, (), ctx)
}

fn main() {}
