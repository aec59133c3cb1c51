//! A unit that is not the one in an SBML file
//~ `pathway.turnover` is in "1/min"

use siren::prelude::*;
use siren_fixtures::*;

fn main() {
    connect! {
        let a: Tank;
        let pathway: Pathway;
        a.level -> pathway.turnover;
    };
}
