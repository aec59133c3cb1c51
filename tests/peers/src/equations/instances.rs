//! Many small ODEs in a `Duplicated`, beside a loop over diffsol's explicit solver.

use diffsol::{OdeBuilder, OdeEquations, OdeSolverMethod, OdeSolverStopReason, Vector};
use siren::SimdLevel;
use siren::prelude::*;

use super::{Matrix, seconds};
use crate::{Outcome, fastest, time};

const INSTANCES: usize = 100_000;
/// How many of them the errors are measured on.
const SAMPLE: usize = 2_000;
const END: f64 = 10.0;

#[component(ode)]
struct Orbit {
    #[param]
    a: f64,
    #[state]
    x: f64,
    #[state(init = 0.5)]
    y: f64,
}

impl Ode for Orbit {
    #[kernel]
    fn rates(&self, _t: f64, rate: &mut OrbitState) {
        rate.x = self.a * self.x - 4.0 * self.x * self.y;
        rate.y = self.x * self.y - 3.0 * self.y;
    }
}

/// The `a` and the starting `x` of an instance. Those of neighbours are far apart.
fn draw(instance: usize) -> [f64; 2] {
    [(0.754_877_666, 1.0), (0.569_840_291, 0.5)].map(|(step, least)| least + (instance as f64 * step).fract())
}

fn problem(count: usize, rtol: f64, timestep: f64) -> Outcome<Problem> {
    let mut problem = Problem::from(Duplicated::new(Orbit::default()).with_instances(count));
    for (k, name) in ["a", "x"].into_iter().enumerate() {
        problem.set(name, (0..count).map(|instance| draw(instance)[k]).collect::<Vec<_>>())?;
    }
    problem.set("rtol", rtol)?.set("atol", 1e-3 * rtol)?.set("timestep", timestep)?;
    Ok(problem)
}

/// The last `x` of each. One problem serves them all, and nothing is saved on the way.
fn peer(count: usize, rtol: f64) -> Outcome<Vec<f64>> {
    let mut problem = OdeBuilder::<Matrix>::new()
        .rtol(rtol)
        .atol([1e-3 * rtol])
        .p([0.0; 2])
        .rhs(|u, p, _, rate| (rate[0], rate[1]) = (p[0] * u[0] - 4.0 * u[0] * u[1], u[0] * u[1] - 3.0 * u[1]))
        .init(|p, _, u| (u[0], u[1]) = (p[1], 0.5), 2)
        .build()?;
    let solve = |instance| {
        let parameters = Vector::from_slice(&draw(instance), *problem.context());
        problem.eqn.set_params(&parameters);
        let mut solver = problem.tsit45()?;
        solver.set_stop_time(END)?;
        while !matches!(solver.step()?, OdeSolverStopReason::TstopReached) {}
        Ok(solver.state().y[0])
    };
    (0..count).map(solve).collect()
}

pub fn report() -> Outcome {
    let exact = peer(SAMPLE, 1e-13)?;
    let error = |x: &[f64]| {
        (x.iter().zip(&exact).map(|(x, exact)| (x / exact - 1.0).powi(2)).sum::<f64>() / SAMPLE as f64).sqrt()
    };
    let allowed = error(&peer(SAMPLE, 1e-6)?);
    println!(
        "| {INSTANCES} ODEs | Error | diffsol | Error | Siren, scalar | Siren | Ratio |\n|---|---|---|---|---|---|---|"
    );
    for (what, timestep) in [("one time step", END), ("ten time steps", END / 10.0), ("100 time steps", END / 100.0)] {
        let (mut rtol, mut own_error) = (4e-6, f64::INFINITY);
        while own_error > allowed {
            rtol *= 0.9;
            let solution = Run::until(END).save(["x"]).save_at([END]).solve(problem(SAMPLE, rtol, timestep)?)?;
            own_error = error(&solution.last::<Vec<f64>>("x")?);
        }
        let own = |run: Run| time(problem(INSTANCES, rtol, timestep)?, run, 1);
        let [theirs, scalar, packed] = fastest(
            3,
            [&|| seconds(|| peer(INSTANCES, 1e-6)), &|| own(Run::until(END).simd(SimdLevel::Scalar)), &|| {
                own(Run::until(END))
            }],
        )?;
        println!(
            "| {what} | {allowed:.1e} | {theirs:.2} s | {own_error:.1e} | {scalar:.2} s | {packed:.3} s | {:.1}× |",
            theirs / packed
        );
    }
    println!();
    Ok(())
}
