//! A surrogate beside the stiff component that it stands for.

use siren::prelude::*;
use siren::{Component, RadialBasis};

use super::seconds;
use crate::{Outcome, fastest, time};

const STEPS: u64 = 100;
const INSTANCES: usize = 50;

/// A receptor turns a kinase on, which makes its own inhibitor. Binding is 10⁴ times as fast as the rest.
#[component(ode, timestep = 1.0, method = Method::Bdf)]
struct Pathway {
    #[input(default = 1.0)]
    ligand: f64,
    #[state]
    bound: f64,
    #[state]
    complex: f64,
    #[state]
    active: f64,
    #[state]
    inhibitor: f64,
}

impl Ode for Pathway {
    fn rates(&self, _: f64, rate: &mut PathwayState) {
        rate.bound = 1e4 * (self.ligand * (1.0 - self.bound) - 0.5 * self.bound);
        rate.complex = 1e3 * ((self.bound - self.complex) * (1.0 - self.active) - 0.5 * self.complex);
        rate.active = 4.0 * self.complex - 2.0 * self.active * (0.2 + self.inhibitor);
        rate.inhibitor = 0.5 * (self.active.powi(2) / (0.1 + self.active.powi(2)) - self.inhibitor);
    }
}

/// Some instances, each with a ligand that swings over nearly all its bounds at a pace of its own.
fn driven(component: impl Component) -> Outcome<Problem> {
    let mut builder = Problem::builder();
    builder.component("cell", Duplicated::new(component).with_instances(INSTANCES));
    builder.connect(["cell.#time"], ["cell.ligand"]).via(|values| {
        let t: f64 = values[0].to()?;
        Ok(vec![(0..INSTANCES).map(|k| 1.0 + 0.95 * ((0.1 + 0.01 * k as f64) * t).sin()).collect::<Vec<_>>().into()])
    });
    Ok(builder.build()?)
}

/// Every state of every instance, after each step.
fn path(problem: &Problem) -> Outcome<Vec<Vec<f64>>> {
    let rows: Vec<Vec<Vec<f64>>> = Run::steps(STEPS).save(["#states"]).solve(problem)?.series("#states")?;
    Ok(rows.iter().map(|row| row.concat()).collect())
}

pub fn report() -> Outcome {
    let states = ["bound", "complex", "active", "inhibitor"].into_iter();
    let network = states.fold(Surrogate::new(Pathway::default()), |it, name| it.bounds(name, 0.0..=1.0));
    let (network, real) = (network.bounds("ligand", 0.0..=2.0).strict(), driven(Pathway::default())?);
    println!(
        "| Regressor | Largest error | Typical | Real step | Learned | Gain | Largest drift | Training | Paid for after |\n|---|---|---|---|---|---|---|---|---|"
    );
    for (name, mut learned) in
        [("`FeedForward`", network.clone()), ("`RadialBasis`", network.with_regressor(RadialBasis::new()))]
    {
        let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
        let training = seconds(|| Ok(one_thread.install(|| learned.train().map(drop))?))?;
        let (accuracy, problem) = (learned.train()?.clone(), driven(learned)?);
        let typical = accuracy.errors.iter().map(|error| error.typical).fold(0.0, f64::max);
        let drift =
            path(&real)?.concat().iter().zip(path(&problem)?.concat()).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        let step =
            |problem: &Problem| Ok(time(problem.clone(), Run::steps(STEPS), 1)? / (STEPS as f64 * INSTANCES as f64));
        let [slow, fast] = fastest(5, [&|| step(&real), &|| step(&problem)])?;
        println!(
            "| {name} | {:.2}% | {:.3}% | {:.0} µs | {:.2} µs | {:.0}× | {:.2}% | {training:.1} s | {:.0} steps |",
            100.0 * accuracy.largest(),
            100.0 * typical,
            1e6 * slow,
            1e6 * fast,
            slow / fast,
            100.0 * drift,
            training / (slow - fast)
        );
    }
    println!();
    Ok(())
}
