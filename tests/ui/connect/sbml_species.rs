//! A species that an SBML file does not have
//~ did you mean `VEGF`

use siren::prelude::*;
use siren_fixtures::*;

fn main() {
    connect! {
        let a: Tank;
        let pathway: Pathway;
        pathway.VGEF -> a.level via |amount| amount;
    };
}
