//! A file as a component at compile time, alone and in every cell.

use siren::prelude::*;
use siren::testing::Kit;
use siren::{Component, Sbml};

use super::HYPOXIA;
use crate::support::{assert_near, with_settings};

#[component(sbml = "../examples/data/hypoxia.xml")]
struct Hypoxia;

/// The hypoxia pathway, stepping every 6 minutes as it does in the gallery.
#[component(sbml = "../examples/data/hypoxia.xml", timestep = 6.0)]
struct Paced;

#[derive(Agent, Clone)]
struct Cell {
    oxygen: f64,
    signal: f64,
}

#[component(timestep = 6.0)]
struct Tissue {
    #[agents]
    cells: Population<Cell>,
}

impl Model for Tissue {
    fn init(&mut self, _: &mut Context) -> Result {
        self.cells.spawn_all((0..37).map(|k| Cell { oxygen: f64::from(k), signal: 0.0 }))
    }
}

#[test]
fn both_routes_have_one_meaning() -> Result {
    let loaded = Sbml::load(HYPOXIA)?;
    assert_eq!(format!("{:?}", loaded.variables()), format!("{:?}", Hypoxia::VARIABLES));
    let unit = |name| Hypoxia::VARIABLES.iter().find(|it| it.name == name).unwrap().unit;
    assert_eq!([unit("HIF"), unit("turnover"), unit("decay")], ["item", "1/min", "item/min"]);
    let end = |problem| Run::until(50.0).solve(with_settings(problem, "oxygen=3"))?.last::<f64>("VEGF");
    assert_eq!(end(Hypoxia::default().into())?, end(loaded.into())?);
    Ok(())
}

#[test]
fn each_cell_computes_what_it_would_alone() -> Result {
    let problem = connect! {
        let tissue: Tissue;
        let pathway: Duplicated<Paced>;
        tissue.cells.#ids -> pathway.#ids;
        tissue.cells.oxygen -> pathway.oxygen;
        pathway.VEGF.amount -> tissue.cells.signal;
    };
    let all = Run::until(60.0).save(["pathway.VEGF"]).solve(&problem)?.last::<ById<f64>>("VEGF")?;
    assert_eq!(all.len(), 37);
    for (id, &signal) in all.iter() {
        let alone = with_settings(Paced::default().into(), &format!("oxygen={id}"));
        assert_eq!(Run::until(60.0).solve(alone)?.last::<f64>("VEGF")?, signal);
    }
    Kit::default().steps(5).check(problem)
}

#[component(ode)]
struct Vessel {
    #[input]
    signal: f64,
    #[state(init = 2.0)]
    oxygen: f64,
}

impl Ode for Vessel {
    fn rates(&self, _: f64, rate: &mut VesselState) {
        rate.oxygen = 0.01 * self.signal - 0.02 * self.oxygen;
    }
}

#[test]
fn a_pathway_and_an_equation_exchange_values_to_a_tolerance() -> Result {
    let problem = connect! {
        let pathway: Hypoxia;
        let vessel: Vessel;
        vessel.oxygen -> pathway.oxygen;
        pathway.VEGF -> vessel.signal;
    };
    let end =
        |settings| Run::until(100.0).save_at(100.0).solve(with_settings(problem.clone(), settings))?.last::<f64>("HIF");
    // A fixed exchange has an error of order 1, which two of them cancel.
    let exact =
        2.0 * end("pathway.timestep=0.01 vessel.timestep=0.01")? - end("pathway.timestep=0.02 vessel.timestep=0.02")?;
    assert_near(end("")? / exact, 1.0, 2e-4);
    Ok(())
}

#[test]
fn the_cells_with_least_oxygen_make_most_growth_factor() -> Result {
    let problem = crate::support::configured("hypoxia", "count=3000 side=400");
    let solution = Run::until(60.0).save(["pathway.oxygen", "pathway.VEGF"]).save_at(60.0).solve(problem)?;
    let [oxygen, made] = ["pathway.oxygen", "pathway.VEGF"].map(|name| solution.last::<ById<f64>>(name).unwrap());
    let by_oxygen = |a: &(AgentId, &f64), b: &(AgentId, &f64)| a.1.total_cmp(b.1);
    let [poorest, richest] = [oxygen.iter().min_by(by_oxygen), oxygen.iter().max_by(by_oxygen)].map(|it| it.unwrap().0);
    assert!(made.len() > 3000 && made.get(poorest) > made.get(richest));
    Ok(())
}
