//! The Rosenbrock method, on equations that are written in Rust.

use std::f64::consts::PI;

use siren::Solver;
use siren::prelude::*;
use siren::testing::Kit;

use crate::support::{assert_near, with_settings};

/// The problem of Prothero and Robinson, whose solution is `2 + sin t` however stiff it is.
#[component(ode, method = Method::Rosenbrock)]
struct Pulled {
    #[param(default = 1.0)]
    stiffness: f64,
    #[state(init = 2.0)]
    x: f64,
}

impl Ode for Pulled {
    fn rates(&self, t: f64, rate: &mut PulledState) {
        rate.x = t.cos() - self.stiffness * (self.x.powi(2) - (2.0 + t.sin()).powi(2));
    }
}

#[test]
fn it_has_order_four_and_its_steps_do_not_shorten_with_stiffness() -> Result {
    let error = |h: f64| {
        let mut run =
            Run::until(1.0).init(with_settings(Pulled::default().into(), &format!("atol=1e9 max_step={h}")))?;
        let mut solver: Solver = run.get("#integrator")?;
        solver.step_size = h;
        run.set("#integrator", solver)?;
        Ok::<_, Error>(run.solve()?.last::<f64>("x")? - 2.0 - 1_f64.sin())
    };
    assert_near((error(0.1)? / error(0.05)?).log2(), 4.0, 0.15);
    let stiff = with_settings(Pulled::default().into(), "stiffness=1e9");
    let solution = Run::until(5.0).save(["x", "#integrator"]).save_at(0.37).solve(&stiff)?;
    assert_near(solution.last("x")?, 2.0 + 5_f64.sin(), 3e-6);
    // Inside a step, the limit is that to which rates that read the time are probed.
    solution.rows().for_each(|row| assert_near(row.get("x").unwrap(), 2.0 + row.time().sin(), 1e-4));
    assert!(solution.last::<Solver>("#integrator")?.steps < 500);
    Kit::default().steps(3).check(stiff)
}

/// An enzyme that works at full speed until its substrate is all but gone.
#[component(ode, method = Method::Rosenbrock)]
struct Saturated {
    #[state(init = 1.0)]
    substrate: f64,
}

impl Ode for Saturated {
    fn rates(&self, _: f64, rate: &mut SaturatedState) {
        rate.substrate = -0.7 * self.substrate / (1e-9 + self.substrate);
    }
}

#[test]
fn a_state_stops_at_zero() -> Result {
    for row in Run::until(4.0).solve(Saturated::default())?.rows() {
        assert_near(row.get("substrate")?, (1.0 - 0.7 * row.time()).max(0.0), 1e-6);
    }
    Ok(())
}

/// Diffusion round a ring, so that the Jacobian is not even banded.
#[component(ode, method = Method::Rosenbrock)]
struct Ring {
    #[state]
    u: Vec<f64>,
}

impl Ode for Ring {
    fn rates(&self, _: f64, rate: &mut RingState) {
        let (u, len) = (&self.u, self.u.len());
        (0..len).for_each(|i| {
            rate.u[i] = 0.01 * (len * len) as f64 * (u[(i + 1) % len] - 2.0 * u[i] + u[(i + len - 1) % len])
        });
    }
}

#[test]
fn a_large_system_takes_no_more_evaluations_than_a_small_one() -> Result {
    for len in [200, 20_000] {
        let wave = |i: usize| (2.0 * PI * i as f64 / len as f64).cos();
        let ring = Ring { u: (0..len).map(|i| 2.0 + wave(i)).collect(), ..Default::default() };
        let solution = Run::until(1.0).save(["u", "#integrator"]).solve(ring)?;
        let height = (-0.01 * (2.0 * len as f64 * (PI / len as f64).sin()).powi(2)).exp();
        solution
            .last::<Vec<f64>>("u")?
            .into_iter()
            .enumerate()
            .for_each(|(i, u)| assert_near(u, 2.0 + height * wave(i), 1e-5));
        assert!(solution.last::<Solver>("#integrator")?.evaluations < 500);
    }
    Ok(())
}

/// A fast binding and a slow decay, with a supply that changes with the time.
#[component(ode)]
struct Receptor {
    #[param(default = 1e7)]
    binding: f64,
    #[state(init = 1.0)]
    free: f64,
    #[state]
    bound: f64,
}

impl Ode for Receptor {
    #[kernel]
    fn rates(&self, t: f64, rate: &mut ReceptorState) {
        let net = self.binding * (self.free - self.bound);
        rate.free = t - net;
        rate.bound = net - self.bound;
    }
}

#[test]
fn an_equation_that_turns_out_to_be_stiff_changes_its_method() -> Result {
    let solution = Run::until(3.0).save(["bound", "#integrator"]).save_at(0.4).solve(Receptor::default())?;
    // Half is bound at all times, so the total has the rate `t - total / 2`.
    let bound = |t: f64| t - 2.0 + 2.5 * (-t / 2.0).exp();
    solution.rows().skip(1).for_each(|row| assert_near(row.get("bound").unwrap(), bound(row.time()), 1e-5));
    let solver = solution.last::<Solver>("#integrator")?;
    assert!(solver.method == Method::Rosenbrock && solver.steps < 500, "{solver:?}");
    Kit::default().steps(3).check(Receptor::default())
}

#[test]
fn each_instance_of_a_pack_computes_what_it_would_alone() -> Result {
    for settings in ["", "method=rosenbrock", "method=rosenbrock atol=1e-9"] {
        let mut problem = with_settings(Duplicated::<Receptor>::default().into(), &format!("instances=21 {settings}"));
        (0..21).try_for_each(|k| problem.set(&format!("binding[{k}]"), 3_f64.powi(k)).map(drop))?;
        let all = Run::until(4.0).save(["bound"]).solve(&problem)?.last::<ById<f64>>("bound")?;
        for (&bound, k) in all.values().iter().zip(0..) {
            let alone = with_settings(Receptor { binding: 3_f64.powi(k), ..Default::default() }.into(), settings);
            assert_eq!(Run::until(4.0).solve(alone)?.last::<f64>("bound")?, bound, "{settings} {k}");
        }
        Kit::default().steps(3).check(problem)?;
    }
    Ok(())
}

#[component(jump)]
struct Isomer {
    #[state(init = 30)]
    a: u32,
    #[state]
    b: u32,
}

impl Jump for Isomer {
    reactions! { a <-> b @ 3.0, 1.0; }
}

#[test]
fn a_reversible_reaction_has_both_directions() -> Result {
    let runs = Study::new(Isomer::default(), Run::until(0.3)).replicates(1000).solve()?;
    let counts = runs.iter().map(|run| run.last::<f64>("a").unwrap());
    crate::support::assert_mean(counts, 30.0 * (0.25 + 0.75 * (-1.2_f64).exp()));
    Ok(())
}
