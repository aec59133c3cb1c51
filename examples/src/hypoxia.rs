//! The spheroid, with a pathway from an SBML file in each cell.

use siren::prelude::*;

use crate::spheroid::{Medium, Tissue};

#[component(sbml = "data/hypoxia.xml", timestep = 6.0)]
struct Pathway;

/// The model, ready to run.
pub fn problem() -> Problem {
    connect! {
        let tissue: Tissue;
        let medium: Medium;
        let pathway: Duplicated<Pathway>;
        (tissue.cells.pos, tissue.cells.uptake) -> medium.breathing via maps::uptake;
        medium.oxygen -> tissue.around;
        tissue.cells.#parents -> pathway.#parents;
        (medium.oxygen, tissue.cells.pos) -> pathway.oxygen via maps::sample;
        (tissue.#time, pathway.VEGF) -> () via |t, vegf: ById<f64>| plot!("VEGF", "in all cells", t, vegf.values().iter().sum::<f64>());
    }
    .with_description("In each cell of the spheroid, a pathway makes a growth factor where oxygen is low.")
    .with_length(Length::Until(1440.0))
}
