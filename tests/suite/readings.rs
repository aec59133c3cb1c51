//! One block of reactions as rate equations, a chemical Langevin equation and exact jumps.

use siren::prelude::*;
use siren::testing::Kit;

use crate::support::{assert_fails, assert_mean, assert_near, with_settings};

#[component(reactions)]
struct Network {
    #[param]
    inflow: f64,
    #[param]
    decay: f64,
    #[param]
    bind: f64,
    #[param]
    hop: f64,
    #[param(default = 1.0)]
    batch: f64,
    #[state]
    x: f64,
    #[state]
    pair: f64,
    #[state(init = vec![0.0; 3])]
    chain: Vec<f64>,
}

impl Reactions for Network {
    reactions! {
        0 -> batch * x @ inflow;
        x -> 0 @ decay;
        x + x -> pair @ bind;
        x -> chain[0] @ hop;
        for i in 1..chain.len() {
            chain[i - 1] -> chain[i] @ total(hop * chain[i - 1]);
        }
    }
}

fn solve(settings: &str, end: f64) -> Result<Solution> {
    Ok(Run::until(end).solve(with_settings(Network::default().into(), settings))?)
}

#[test]
fn rate_equations_match_closed_forms_for_amounts_of_any_size() {
    for (x, method) in [(0.3, "rk45"), (1e-9, "rk45"), (500.0, "rosenbrock")] {
        let solution = solve(&format!("x={x} bind={} method={method}", 1.0 / x), 3.0).unwrap();
        assert_near(solution.last::<f64>("x").unwrap() / x, 0.25, 1e-5);
        assert_near(solution.last::<f64>("pair").unwrap() / x, 0.375, 1e-5);
    }
    let chain: Vec<f64> = solve("x=1 hop=1", 2.0).unwrap().last("chain").unwrap();
    assert_near(chain[1], 2.0 * (-2.0_f64).exp(), 1e-5);
    assert_near(solve("inflow=2 batch=0.25", 3.0).unwrap().last("x").unwrap(), 1.5, 1e-9);
}

#[test]
fn both_random_readings_have_the_moments_of_immigration_and_death() {
    let poisson_mean = 200.0 * (1.0 - (-1.0_f64).exp());
    for method in ["direct", "euler_maruyama"] {
        let many = Duplicated::new(Network::default()).with_instances(2_000);
        let problem = with_settings(many.into(), &format!("inflow=100 decay=0.5 method={method}"));
        let amounts: ById<f64> = Run::until(2.0).seed(3).save(["x"]).solve(problem).unwrap().last("x").unwrap();
        let amounts = amounts.values();
        assert_mean(amounts.iter().copied(), poisson_mean);
        assert_mean(amounts.iter().map(|x| (x - poisson_mean).powi(2)), poisson_mean);
        assert_eq!(amounts.iter().all(|x| x.fract() == 0.0), method == "direct");
    }
}

#[test]
fn every_reading_conserves_mass_and_repeats() {
    for method in ["rk45", "direct", "euler_maruyama"] {
        let settings = format!("x=9 bind=1 method={method}");
        let solution = solve(&settings, 30.0).unwrap();
        assert_near(solution.last::<f64>("x").unwrap() + 2.0 * solution.last::<f64>("pair").unwrap(), 9.0, 1e-9);
        Kit::default().steps(4).check(with_settings(Network::default().into(), &settings)).unwrap();
    }
    assert_eq!(solve("x=9 bind=1 method=direct", 30.0).unwrap().last::<f64>("x").unwrap(), 1.0);
}

#[component(reactions)]
struct Daylight {
    #[state]
    sugar: f64,
}

impl Reactions for Daylight {
    reactions! {
        0 -> sugar @ if (0.5..0.52).contains(&t) { 100.0 } else { 0.0 };
    }
}

#[test]
fn what_a_reading_cannot_do_is_refused() {
    assert_fails(solve("x=2.5 method=direct", 1.0).map(drop), &["numbers of molecules", "`x` is 2.5"]);
    assert_fails(solve("batch=0.5 method=direct", 1.0).map(drop), &["`x` changes by 0.5"]);
    assert_fails(solve("inflow=-1 method=euler_maruyama", 1.0).map(drop), &["`0 -> batch * x` is -1"]);
    let timed = |settings| Run::until(1.0).solve(with_settings(Daylight::default().into(), settings));
    assert_near(timed("").unwrap().last("sugar").unwrap(), 2.0, 1e-6);
    assert_fails(timed("method=direct").map(drop), &["reads the time"]);
}
