//! The reference posteriors.

use siren::prelude::*;

#[component(ode)]
struct Epidemic {
    #[param]
    beta: f64,
    #[param]
    gamma: f64,
    #[state(init = 999_999.0)]
    s: f64,
    #[state(init = 1.0)]
    i: f64,
}

impl Ode for Epidemic {
    fn rates(&self, _t: f64, rate: &mut EpidemicState) {
        rate.s = -self.beta * self.s * self.i / 1e6;
        rate.i = -rate.s - self.gamma * self.i;
    }
}

#[component(ode)]
struct Predation {
    #[param]
    alpha: f64,
    #[param]
    beta: f64,
    #[param]
    gamma: f64,
    #[param]
    delta: f64,
    #[state(init = 30.0)]
    x: f64,
    #[state(init = 1.0)]
    y: f64,
}

impl Ode for Predation {
    fn rates(&self, _t: f64, rate: &mut PredationState) {
        rate.x = self.alpha * self.x - self.beta * self.x * self.y;
        rate.y = -self.gamma * self.y + self.delta * self.x * self.y;
    }
}

#[component]
struct TwoMoons {
    #[param]
    a: f64,
    #[param]
    b: f64,
    #[state]
    x: f64,
    #[state]
    y: f64,
}

impl Model for TwoMoons {
    fn step(&mut self, ctx: &mut Context) -> Result {
        use std::f64::consts::{FRAC_PI_2, SQRT_2};
        let (angle, radius) = (ctx.rng().uniform(-FRAC_PI_2, FRAC_PI_2), ctx.rng().normal(0.1, 0.01));
        self.x = radius * siren::math::cos(angle) + 0.25 - (self.a + self.b).abs() / SQRT_2;
        self.y = radius * siren::math::sin(angle) + (self.b - self.a) / SQRT_2;
        Ok(())
    }
}

/// Infers with default settings, and compares each parameter with a file of its reference mean and sd.
fn assert_posterior(problem: impl Into<Problem>, inference: &Inference, reference: &std::path::Path) -> siren::Table {
    let posterior = Study::new(problem, Run::default().seed(1)).infer(inference).unwrap();
    posterior.check().unwrap();
    assert_eq!(posterior.cautions, [""; 0]);
    for row in csv::Reader::from_path(reference).unwrap().records().map(Result::unwrap) {
        let (draws, [mean, sd]) =
            (posterior.draws.column::<f64>(&row[0]).unwrap(), [1, 2].map(|k| row[k].parse::<f64>().unwrap()));
        let [own_mean, own_sd] = crate::support::mean_and_sd(&draws);
        assert!(
            (own_mean - mean).abs() < 0.15 * sd && (own_sd / sd - 1.0).abs() < 0.15,
            "{}: {own_mean} ± {own_sd}",
            &row[0]
        );
    }
    posterior.draws
}

/// The reference is the exact likelihood, from the master equation by uniformisation, on a grid of 60 by 70.
#[test]
fn flu_has_its_exact_posterior() {
    let inference = Inference::from_data("data/flu/data.csv").observe("i", Observe::poisson());
    let inference = inference.prior("beta", 0.5..5.0).prior("gamma", 0.1..1.5);
    assert_posterior(crate::support::configured("flu", "population=50"), &inference, "data/flu/posterior.csv".as_ref());
}

#[test]
fn the_tasks_of_sbibm_have_their_reference_posteriors() {
    let Some(folder) = crate::support::published("posteriors") else { return };
    let data = |task: &str| Inference::from_data(folder.join(format!("{task}.data.csv")));
    let reference = |task: &str| folder.join(format!("{task}.posterior.csv"));

    let sir =
        data("sir").matching("positive", "i").observe("positive", Observe::binomial().trials(1000.0).reporting(1e-6));
    let sir =
        sir.prior("beta", Prior::lognormal(0.4_f64.ln(), 0.5)).prior("gamma", Prior::lognormal(0.125_f64.ln(), 0.2));
    assert_posterior(Epidemic::default(), &sir, &reference("sir"));

    let priors = [("alpha", -0.125), ("beta", -3.0), ("gamma", -0.125), ("delta", -3.0)];
    let cycles = priors
        .into_iter()
        .fold(data("lotka_volterra"), |so_far, (name, mu)| so_far.prior(name, Prior::lognormal(mu, 0.5)));
    let cycles = ["x", "y"].into_iter().fold(cycles, |so_far, name| so_far.observe(name, Observe::lognormal().sd(0.1)));
    assert_posterior(Predation::default(), &cycles, &reference("lotka_volterra"));

    let draws = assert_posterior(
        TwoMoons::default(),
        &data("two_moons").prior("a", -1.0..1.0).prior("b", -1.0..1.0),
        &reference("two_moons"),
    );
    let [a, b] = ["a", "b"].map(|name| draws.column::<f64>(name).unwrap());
    // The draws are worth over 1,000 independent ones, so this is four standard errors.
    assert!((874..=1126).contains(&a.iter().zip(&b).filter(|(a, b)| *a + *b > 0.0).count()));
}
