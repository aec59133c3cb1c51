//! A stiff component beside diffsol used directly, with a Jacobian written by hand.

use diffsol::{NalgebraLU, OdeBuilder, OdeEquationsImplicit, OdeSolverMethod, OdeSolverProblem, OdeSolverStopReason};
use siren::prelude::*;

use super::{Matrix, seconds};
use crate::{Outcome, gallery, paired};

const RTOL: f64 = 1e-8;
const MU: f64 = 1000.0;

/// The first state at `end`.
fn peer<E>(mut problem: OdeSolverProblem<E>, method: &str, end: f64) -> Outcome<f64>
where
    E: OdeEquationsImplicit<T = f64, V = diffsol::NalgebraVec<f64>, M = Matrix, C = diffsol::NalgebraContext>,
{
    fn finish<'a, E: OdeEquationsImplicit<T = f64, V = diffsol::NalgebraVec<f64>> + 'a>(
        mut solver: impl OdeSolverMethod<'a, E>,
        end: f64,
    ) -> Outcome<f64> {
        solver.set_stop_time(end)?;
        while !matches!(solver.step()?, OdeSolverStopReason::TstopReached) {}
        Ok(solver.state().y[0])
    }
    problem.ode_options.max_number_timesteps = usize::MAX;
    problem.ode_options.max_nonlinear_solver_failures = usize::MAX;
    match method {
        "bdf" => finish(problem.bdf::<NalgebraLU<f64>>()?, end),
        _ => finish(problem.esdirk34::<NalgebraLU<f64>>()?, end),
    }
}

fn van_der_pol(method: &str) -> Outcome<f64> {
    let builder =
        OdeBuilder::<Matrix>::new().rtol(RTOL).atol([1e-10]).init(|_, _, u| (u[0], u[1]) = (2.0, 0.0), 2).rhs_implicit(
            |u, _, _, out| (out[0], out[1]) = (u[1], MU * (1.0 - u[0] * u[0]) * u[1] - u[0]),
            |u, _, _, v, out| {
                (out[0], out[1]) = (v[1], MU * ((1.0 - u[0] * u[0]) * v[1] - 2.0 * u[0] * u[1] * v[0]) - v[0])
            },
        );
    peer(builder.build()?, method, 3000.0)
}

fn robertson(method: &str) -> Outcome<f64> {
    let builder = OdeBuilder::<Matrix>::new()
        .rtol(RTOL)
        .atol([1e-14])
        .init(|_, _, y| (y[0], y[1], y[2]) = (1.0, 0.0, 0.0), 3)
        .rhs_implicit(
            |y, _, _, out| {
                out[0] = -0.04 * y[0] + 1e4 * y[1] * y[2];
                (out[1], out[2]) = (-out[0] - 3e7 * y[1] * y[1], y[0] + y[1] + y[2] - 1.0);
            },
            |y, _, _, v, out| {
                out[0] = -0.04 * v[0] + 1e4 * (v[1] * y[2] + y[1] * v[2]);
                (out[1], out[2]) = (-out[0] - 6e7 * y[1] * v[1], v[0] + v[1] + v[2]);
            },
        );
    let builder = builder.mass(|y, _, _, kept, out| {
        (out[0], out[1], out[2]) = (y[0] + kept * out[0], y[1] + kept * out[1], kept * out[2])
    });
    peer(builder.build()?, method, 1e11)
}

pub fn report() -> Outcome {
    type Peer = fn(&str) -> Outcome<f64>;
    let cases: [(&str, &str, &str, f64, Peer); 2] = [
        ("van-der-pol", "mu=1000 atol=1e-10", "x", 3000.0, van_der_pol),
        ("robertson", "atol=1e-14", "y1", 1e11, robertson),
    ];
    println!(
        "| Model | Method | diffsol | Siren, one time step | Cost | 100 time steps | Cost |\n|---|---|---|---|---|---|---|"
    );
    for (name, settings, variable, end, peer) in cases {
        for method in ["bdf", "esdirk34"] {
            let expected = peer(method)?;
            let own = |steps: f64| {
                let problem =
                    gallery(name, &format!("{settings} rtol={RTOL} method={method} timestep={}", end / steps))?;
                seconds(|| {
                    let mut run = Run::until(end).save_at(SaveAt::Never).init(problem)?;
                    while run.step()? {}
                    let actual: f64 = run.get(variable)?;
                    if (actual / expected - 1.0).abs() < 1e-3 {
                        Ok(())
                    } else {
                        Err(format!("the two sides differ: {actual} and {expected}").into())
                    }
                })
            };
            let [theirs, one, many] = paired(201, [&|| seconds(|| peer(method)), &|| own(1.0), &|| own(100.0)])?;
            let cells = |own: f64| format!("{:.2} ms | {:.2}×", 1e3 * own, own / theirs);
            println!("| `{name}` | `{method}` | {:.2} ms | {} | {} |", 1e3 * theirs, cells(one), cells(many));
        }
    }
    println!();
    Ok(())
}
