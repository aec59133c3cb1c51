//! A fluid on each SIMD level, and at two sizes.

use siren::prelude::*;
use siren::sph::SphVector;
use siren::{SimdLevel, Solver};

use super::seconds;
use crate::{Outcome, paired};

/// A column 1 wide and 2 high, early in its collapse, with `across` particles to a unit of length.
fn column<V: SphVector>(across: u16, vector: fn(f32, f32, f32) -> V) -> Sph<V> {
    Sph::<V>::new(1.0 / f64::from(across), 20.0)
        .with_gravity(vector(0.0, -1.0, 0.0))
        .tank(Region::block(vector(0.0, 0.0, 0.0), vector(2.0, 2.25, 1.0)), Wall::FreeSlip)
        .fill(Region::block(vector(0.0, 0.0, 0.0), vector(1.0, 2.0, 1.0)))
}

/// The seconds for one particle of fluid in one step of the solver.
fn cost<V: SphVector>(fluid: &Sph<V>, steps: f64, level: SimdLevel, threads: usize) -> Outcome<f64> {
    let mut problem = Problem::from(fluid.clone());
    problem.set("timestep", steps * 0.0375 * fluid.spacing())?;
    let measure = || -> Outcome<f64> {
        let mut run = Run::steps(2).simd(level).save_at(SaveAt::Never).init(problem)?;
        run.step()?;
        let (before, took) = (run.get::<Solver>("#integrator")?, seconds(|| Ok(run.step()?))?);
        let taken = run.get::<Solver>("#integrator")?.evaluations - before.evaluations;
        Ok(took / (taken as f64 * run.get::<Vec<AgentId>>("#ids")?.len() as f64))
    };
    Ok(rayon::ThreadPoolBuilder::new().num_threads(threads).build()?.install(|| measure().map_err(Error::new))?)
}

fn row<V: SphVector>(name: &str, across: [u16; 2], steps: f64, vector: fn(f32, f32, f32) -> V) -> Outcome {
    let ([small, large], widest) =
        (across.map(|across| column(across, vector)), SimdLevel::available().last().ok_or("no level")?);
    let [packed, scalar, scaled, threaded] = paired(
        5,
        [
            &|| cost(&small, 2.0 * steps, widest, 1),
            &|| cost(&small, steps, SimdLevel::Scalar, 1),
            &|| cost(&large, 0.5 * steps, widest, 1),
            &|| cost(&large, 0.5 * steps, widest, 2),
        ],
    )?
    .map(|seconds| 1e9 * seconds);
    println!(
        "| `{name}`, {widest} | {scalar:.0} ns | {packed:.0} ns | {:.1}× | {scaled:.0} ns | {:.2}× | {threaded:.0} ns |",
        scalar / packed,
        scaled / packed
    );
    Ok(())
}

pub fn report() -> Outcome {
    println!(
        "| A particle in a step | 20,000, scalar | 20,000 | Gain | 200,000 | Against 20,000 | On 2 threads |\n|---|---|---|---|---|---|---|"
    );
    row("Vec2", [100, 316], 20.0, |x, y, _| Vec2::new(x, y))?;
    row("DVec2", [100, 316], 20.0, |x, y, _| Vec2::new(x, y).as_dvec2())?;
    row("Vec3", [22, 47], 6.0, Vec3::new)?;
    println!();
    Ok(())
}
