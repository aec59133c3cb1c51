//! The particle filter against exact likelihoods, and the fits that use it.

use siren::Loss;
use siren::prelude::*;
use siren::results::Filtered;

use crate::folder::Folder;
use crate::support::{Walk, assert_fails, assert_near, configured, mean_and_sd};

fn assert_likelihood(problem: impl Into<Problem>, inference: Inference, expected: f64) -> Filtered {
    let filtered =
        Study::new(problem, Run::default().seed(1)).replicates(100).filter(&inference.particles(500)).unwrap();
    assert!(filtered.standard_error < 0.05, "{filtered:?}");
    assert_near(filtered.log_likelihood, expected, 4.0 * filtered.standard_error);
    filtered
}

fn ln_normal(gap: f64, variance: f64) -> f64 {
    -0.5 * (gap * gap / variance + (std::f64::consts::TAU * variance).ln())
}

/// The Kalman filter of a walk from 0 with steps of variance 1: the log-likelihood, and the last mean and variance.
pub fn kalman(seen: &[(f64, f64)], drift: f64, noise: f64, start: f64) -> [f64; 3] {
    let (mut sum, mut mean, mut variance, mut now) = (0.0, 0.0, start, 0.0);
    for &(time, value) in seen {
        (mean, variance, now) = (mean + drift * (time - now), variance + time - now, time);
        sum += ln_normal(value - mean, variance + noise);
        let gain = variance / (variance + noise);
        (mean, variance) = (mean + gain * (value - mean), variance * (1.0 - gain));
    }
    [sum, mean, variance]
}

/// The value is from the master equation, by uniformisation.
#[test]
fn flu_has_its_exact_likelihood() {
    let counts = Inference::from_data("data/flu/data.csv").observe("i", Observe::poisson());
    assert_likelihood(configured("flu", "population=50 gamma=0.5"), counts, -29.2450);
}

pub const SEEN: [(f64, f64); 6] = [(1.0, 0.4), (2.0, 2.1), (2.0, 1.5), (5.0, 1.2), (6.0, 3.3), (9.0, 4.0)];

/// A walk that draws in each way that a model can, and whose start is random too.
#[component]
struct Walkers {
    #[param]
    way: u8,
    #[agents]
    one: Population<Walker>,
    #[output(self.one.sum(|it| it.x))]
    x: f64,
}

#[derive(Agent, Clone)]
struct Walker {
    x: f64,
}

#[kernel]
fn stroll(me: &mut Walker, rng: &mut Draws) {
    me.x += rng.normal(0.0, 1.0);
}

impl Model for Walkers {
    fn init(&mut self, ctx: &mut Context) -> Result {
        let x = match self.way {
            0 => ctx.rng().normal(0.0, 2.0),
            1 => ctx.keyed_for_run("start").agent(AgentId::new(0)).normal(0.0, 2.0),
            _ => 0.0,
        };
        self.one.spawn(Walker { x }).map(drop)
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        let (start, steps, is_first) = (ctx.keyed_for_run("start"), ctx.keyed("steps"), ctx.step() == 1);
        match self.way {
            0 => self.one.run(stroll, (), ctx),
            1 => self.one.update(ctx, |me, rng| me.x += rng.normal(0.0, 1.0)),
            _ => self.one.edit_each(|me| {
                me.x += steps.agent(me.id).normal(0.0, 1.0)
                    + if is_first { start.agent(me.id).normal(0.0, 2.0) } else { 0.0 };
            }),
        }
    }
}

#[test]
fn a_walk_has_the_likelihood_and_the_states_of_the_kalman_filter() {
    let inference = || Inference::from_series([("x", SEEN)]).observe("x", Observe::normal().sd(0.7));
    let [expected, mean, variance] = kalman(&SEEN, 0.3, 0.49, 0.0);
    let states = assert_likelihood(Walk { drift: 0.3, ..Walk::default() }, inference(), expected).states;
    let last = |name: &str| *states.column::<f64>(name).unwrap().last().unwrap();
    let error = (variance / last("ess")).sqrt();
    assert_near(last("mean"), mean, 4.0 * error);
    // A normal's 95% quantile has 2.11 times the standard error of its mean.
    assert_near(last("q0.95"), mean + 1.6449 * variance.sqrt(), 4.0 * 2.11 * error);
    for way in 0..3 {
        assert_likelihood(Walkers { way, ..Walkers::default() }, inference(), kalman(&SEEN, 0.0, 0.49, 4.0)[0]);
    }
}

#[component(jump)]
struct Arrivals {
    #[state]
    total: u64,
}

impl Jump for Arrivals {
    reactions! { 0 -> total @ 3.0; }
}

fn ln_poisson(mean: f64, count: u32) -> f64 {
    f64::from(count) * mean.ln() - mean - (1..=count).map(|k| f64::from(k).ln()).sum::<f64>()
}

/// The reported share of a Poisson process is one too. Its steps are longer than the walk's, so some of its rows are
/// read ahead of it, and others between syncs.
#[test]
fn changes_at_uneven_times_between_steps_have_their_exact_likelihood() {
    let folder = Folder::new();
    let file = folder.write("d.csv", "t,new\n0.5,1\n1,0\n2,4\n2.25,\n3.5,2\n4,0\n5,5\n7.5,4\n");
    let periods = [(0.5, 1), (0.5, 0), (1.0, 4), (1.25, 2), (0.5, 0), (1.0, 5), (2.5, 4)];
    let expected = periods.into_iter().map(|(length, count)| ln_poisson(0.8 * 3.0 * length, count)).sum();
    let inference =
        Inference::from_data(file).matching("new", "diff(total)").observe("new", Observe::binomial().reporting(0.8));
    assert_likelihood(Arrivals::default(), inference.clone(), expected);
    let slow = connect! {
        let walk: Walk;
        #[timestep(3.0)]
        let arrivals: Arrivals;
    };
    assert_likelihood(slow, inference, expected);
}

/// A level that is drawn afresh in the third step and seen twice: the second sight must find the same path.
#[test]
fn an_equation_that_was_read_ahead_keeps_to_its_path() {
    let slow = connect! {
        let walk: Walk;
        #[timestep(4.0)]
        let arrivals: Arrivals;
    };
    let is_same = Observe::with(|model, seen| if model == seen { 0.0 } else { f64::NEG_INFINITY });
    let inference =
        Inference::from_series([("total", [(1.0, 3.0), (2.0, 5.0), (5.0, 14.0)])]).observe("total", is_same);
    assert_likelihood(slow, inference, ln_poisson(3.0, 3) + ln_poisson(3.0, 2) + ln_poisson(9.0, 9));
}

#[test]
fn the_filter_says_what_it_lacks() {
    let (study, seen) = (Study::new(Walk::default(), Run::default()), || Inference::from_series([("x", SEEN)]));
    assert_fails(study.filter(&seen()), &["--observe"]);
    assert_fails(study.filter(&seen().observe("x", Observe::normal())), &["`x.sd`", "a number"]);
    assert_fails(
        study.filter(&seen().observe("x", Observe::with(|_, _| f64::NEG_INFINITY)).particles(9)),
        &["likelihood is 0"],
    );
    let folder = Folder::new();
    folder.write("d.csv", "t,x\n0,1\n0,3");
    let exact = folder.json("filter lotka-volterra --data d.csv --set x=2 --observe x=poisson --json --out s.csv");
    assert_near(exact["log_likelihood"].as_f64().unwrap(), ln_poisson(2.0, 1) + ln_poisson(2.0, 3), 1e-12);
    assert_eq!((&exact["particles"], &folder.rows("s.csv")[0]["mean"][..]), (&1.into(), "2.0"));
}

/// The Kalman filter gives the exact likelihood, whose top and curvature are found on a grid.
#[test]
fn a_fit_of_a_random_model_finds_the_top_of_its_likelihood() {
    let path =
        Run::steps(40).seed(5).solve(Walk { drift: 0.5, ..Walk::default() }).unwrap().series::<f64>("x").unwrap();
    let seen = Vec::from_iter((1..=40).map(|t| (t as f64, path[t] + [2.0, -1.5, 0.5, -2.5, 1.5][t * t % 7 % 5])));
    let profile = |drift: f64| {
        (50..400).map(|sd| kalman(&seen, drift, (f64::from(sd) / 100.0).powi(2), 0.0)[0]).fold(f64::MIN, f64::max)
    };
    let best = (0..1000).map(|k| f64::from(k) / 1000.0).max_by(|a, b| profile(*a).total_cmp(&profile(*b))).unwrap();
    let sd = (0.01 / (2.0 * profile(best) - profile(best - 0.1) - profile(best + 0.1))).sqrt();

    let fitted = Study::new(Walk::default(), Run::default())
        .fit(&Fit::to_series([("x", seen)]).vary("drift", -1.0..2.0))
        .unwrap();
    let [found, low, high] = ["best", "low", "high"].map(|name| fitted.intervals.column::<f64>(name).unwrap()[0]);
    assert_near(found, best, 0.25 * sd);
    assert_near((high - low) / (2.0 * 1.96), sd, 0.2 * sd);
    assert_eq!((fitted.history.len(), fitted.problem.get("drift")), (1000, Ok(found)));
}

/// Comparing the data with the mean of replicates gave 4.87 here.
#[test]
fn a_fit_recovers_the_r0_of_outbreaks() {
    let outbreaks =
        (0..).map(|seed| Run::until(14.0).seed(seed).solve(configured("flu", "")).unwrap().series::<f64>("i").unwrap());
    let estimates = outbreaks.filter(|counts| counts.iter().any(|&count| count >= 50.0)).take(6).map(|counts| {
        let fit = Fit::to_series([("i", (1..=14).map(|day| (day as f64, counts[day])))]).loss(Loss::Poisson);
        let fit = fit.vary("beta", 0.5..5.0).vary("gamma", 0.1..1.5).evaluations(500).particles(40);
        let best = Study::new(configured("flu", ""), Run::default().seed(99)).fit(&fit).unwrap().problem;
        best.get::<f64>("beta").unwrap() / best.get::<f64>("gamma").unwrap()
    });
    assert_near(mean_and_sd(&Vec::from_iter(estimates))[0], 3.75, 0.375);
}

#[component]
struct Line {
    #[param]
    intercept: f64,
    #[param]
    slope: f64,
    #[param]
    idle: f64,
    #[state]
    steps: f64,
    #[output(self.intercept + self.slope * self.steps)]
    y: f64,
}

impl Model for Line {
    fn step(&mut self, _: &mut Context) -> Result {
        self.steps += 1.0;
        Ok(())
    }
}

/// The line of least squares is 0.05 + 1.99 t, with residuals whose squares add up to 0.107. Student's t for 3 degrees
/// of freedom is 3.182446. A Poisson mean of 6 from 5 counts has the variance 6 / 5.
#[test]
fn the_intervals_of_a_model_that_is_not_random_are_the_textbook_ones() {
    let study = Study::new(Line::default(), Run::default());
    let margins = |fit: Fit| {
        let intervals = study.fit(&fit).unwrap().intervals;
        let [low, high] = ["low", "high"].map(|name| intervals.column::<f64>(name).unwrap());
        Vec::from_iter(low.iter().zip(high).map(|(low, high)| (high - low) / 2.0))
    };
    let seen =
        |values: [f64; 5]| Fit::to_series([("y", (1..).map(f64::from).zip(values))]).vary("intercept", -9.0..9.0);
    let (line, variance) = (margins(seen([2.1, 3.9, 6.2, 7.8, 10.1]).vary("slope", 0.0..4.0)), 0.107_f64 / 3.0);
    assert_near(line[0], 3.182_446 * (variance * 1.1).sqrt(), 1e-4);
    assert_near(line[1], 3.182_446 * (variance / 10.0).sqrt(), 1e-4);
    let level = margins(seen([4.0, 9.0, 5.0, 6.0, 6.0]).vary("idle", 0.0..1.0).loss(Loss::Poisson));
    assert_near(level[0], 1.959_964 * 1.2_f64.sqrt(), 1e-4);
    assert_eq!(level[1], 0.5);
}
