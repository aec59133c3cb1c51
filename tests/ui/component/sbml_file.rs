//! An SBML file that is missing
//~ cannot read `models/absent.xml`

use siren::prelude::*;

#[component(sbml = "models/absent.xml")]
struct Pathway;

fn main() {}
