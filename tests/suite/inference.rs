//! Posteriors with closed forms, their diagnostics, and the command `infer`.

use siren::prelude::*;
use siren::results::Posterior;

use crate::filter::{SEEN, kalman};
use crate::folder::{Folder, Outcome, signal, wait_until};
use crate::support::{Walk, assert_fails, assert_near, mean_and_sd, on_threads};

/// Checks a parameter's mean and sd, to within four of their standard errors.
#[track_caller]
fn assert_moments(posterior: &Posterior, name: &str, mean: f64, sd: f64) {
    posterior.check().unwrap();
    let [own_mean, own_sd] = mean_and_sd(&posterior.draws.column(name).unwrap());
    let error = 4.0 * sd / posterior.summary.column::<f64>("ess").unwrap()[0].sqrt();
    assert_near(own_mean, mean, error);
    assert_near(own_sd, sd, error);
}

#[component]
struct Wards {
    #[param(default = 1.0)]
    rate: f64,
    #[param(range = 0.0..)]
    idle: f64,
    #[state]
    beds: u32,
    #[state]
    cases: Strata<f64>,
    #[output(self.rate * self.rate)]
    square: f64,
}

impl Model for Wards {
    fn step(&mut self, _: &mut Context) -> Result {
        self.cases.add("east", self.rate);
        self.cases.add("west", 3.0 * self.rate);
        Ok(())
    }
}

fn wards() -> Study {
    Study::new(Wards::default(), Run::default().seed(1))
}

/// A gamma prior with the shape 2 and the rate 1 gains the 19 cases, and an exposure of 8.
#[test]
fn new_cases_by_stratum_with_gaps_have_their_conjugate_posterior() {
    let folder = Folder::new();
    let file = folder.write("d.csv", "t,ward,new\n1,East,2\n1,West,8\n2,East,NA\n2,West,6\n3,East,3\n");
    let counts = Inference::from_data(file).matching("new", "diff(cases)").observe("cases", Observe::poisson());
    let posterior =
        wards().infer(&counts.prior("rate", Prior::gamma(2.0, 1.0)).prior("idle", Prior::normal(0.0, 1.0))).unwrap();
    assert_moments(&posterior, "rate", 21.0 / 9.0, 21_f64.sqrt() / 9.0);
    // The declared range leaves half of the normal prior, and nothing else changes it.
    let half = std::f64::consts::FRAC_2_PI;
    assert_moments(&posterior, "idle", half.sqrt(), (1.0 - half).sqrt());
    assert_eq!(posterior.predictive.len(), 4);
}

#[test]
fn a_reporting_rate_a_noise_and_a_starting_value_can_be_inferred() {
    let beds = |values: &'static [f64]| Inference::from_series([("beds", values.iter().map(|&value| (0.0, value)))]);
    let forty = Study::new(Wards { beds: 40, ..Wards::default() }, Run::default().seed(1));
    // Beta(2, 6) gains 22 successes and 58 failures.
    let shares = beds(&[9.0, 13.0]).observe("beds", Observe::binomial()).prior("beds.reporting", Prior::beta(2.0, 6.0));
    let posterior = forty.infer(&shares.prior("idle", 0.0..1.0)).unwrap();
    assert_moments(&posterior, "reporting", 24.0 / 88.0, (24.0 * 64.0 / (88.0_f64 * 88.0 * 89.0)).sqrt());
    assert_eq!(posterior.cautions, ["the data have hardly moved `wards.idle` from its prior"]);

    // With a prior that is flat in its logarithm, 1 / sd² is gamma with the shape n / 2 and half the sum of squares as its rate.
    let mut posterior = forty
        .infer(&beds(&[38.0, 41.0, 43.0, 39.0, 42.0, 37.0]).observe("beds", Observe::normal()).prior("idle", 0.0..1.0))
        .unwrap();
    let [mean, sd] =
        mean_and_sd(&Vec::from_iter(posterior.draws.column::<f64>("beds.sd").unwrap().iter().map(|sd| sd.powi(-2))));
    assert_near(mean, 3.0 / 14.0, 4.0 * sd / 1500_f64.sqrt());

    // Given 6 reported with a chance of a half, the unreported are negative binomial with the mean 7 and the variance 14.
    posterior = wards()
        .infer(&beds(&[6.0]).observe("beds", Observe::binomial().reporting(0.5)).prior("beds", 0.0..200.0))
        .unwrap();
    assert_moments(&posterior, "wards.beds.start", 13.0, 14_f64.sqrt());
}

/// The prior makes the mode at 2 e² times as likely as that at -2.
#[test]
fn separate_modes_get_their_weights() {
    let square = Inference::from_series([("square", [(0.0, 4.0)])]).observe("square", Observe::normal().sd(0.01));
    let posterior = wards().infer(&square.prior("rate", Prior::normal(2.0, 2.0))).unwrap();
    let share = 1.0 / (1.0 + (-2.0_f64).exp());
    assert_moments(&posterior, "rate", 2.0 * (2.0 * share - 1.0), 4.0 * (share * (1.0 - share)).sqrt());
}

/// The posterior falls exponentially from the end of the prior, so each temperature is fed by the tail of the one before.
#[test]
fn a_posterior_that_retreats_through_many_temperatures_does_not_lag() {
    let beyond = Inference::from_log_likelihood(|run| Ok(-1e6 * run.last::<f64>("idle")?)).prior("idle", 0.0..1.0);
    for seed in 0..8 {
        let posterior =
            Study::new(Wards::default(), Run::steps(0).seed(seed)).infer(&beyond.clone().draws(400)).unwrap();
        posterior.check().unwrap();
        assert_near(mean_and_sd(&posterior.draws.column("idle").unwrap())[0], 1e-6, 4e-6 / 400_f64.sqrt());
    }
}

/// The mean and the sd of a posterior on the line, from its logarithm.
fn moments_on_grid(log_density: impl Fn(f64) -> f64) -> [f64; 2] {
    let moment =
        |power| (-4000..4000).map(|k| f64::from(k) / 1000.0).map(|x| x.powi(power) * log_density(x).exp()).sum::<f64>();
    [moment(1) / moment(0), (moment(2) / moment(0) - (moment(1) / moment(0)).powi(2)).sqrt()]
}

#[test]
fn a_users_likelihood_and_summaries_give_the_posterior_of_a_walk() {
    let (study, prior) = (Study::new(Walk::default(), Run::steps(4).seed(1)), Prior::normal(0.0, 1.0));
    let own = Inference::from_log_likelihood(|run| Ok(-0.5 * (run.last::<f64>("x")? - 3.0).powi(2)));
    let [mean, sd] = moments_on_grid(|drift| kalman(&[(4.0, 3.0)], drift, 1.0, 0.0)[0] - 0.5 * drift * drift);
    assert_moments(&study.infer(&own.prior("drift", prior).draws(400).particles(8)).unwrap(), "drift", mean, sd);

    let summaries = Inference::from_summaries([3.0], |run| Ok(vec![run.last("x")?])).prior("drift", prior).draws(600);
    let posterior = study.infer(&summaries).unwrap();
    assert_moments(&posterior, "drift", 0.6, 0.2_f64.sqrt());
    assert!(posterior.tolerance < Some(0.05) && posterior.particles.is_none());
}

#[derive(Agent, Clone)]
struct Grazer {
    meals: u32,
}

#[component]
struct Herd {
    #[input]
    grass: f64,
    #[agents]
    grazers: Population<Grazer>,
    #[output(self.grazers.sum(|grazer| grazer.meals))]
    meals: u64,
}

#[kernel]
fn graze(me: &mut Grazer, p: &HerdParams, rng: &mut Draws) {
    me.meals = rng.chance(p.grass) as u32;
}

impl Model for Herd {
    fn init(&mut self, _: &mut Context) -> Result {
        self.grazers.spawn_batch(30, || Grazer { meals: 0 })
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        self.grazers.run(graze, self.params(), ctx)
    }
}

/// The grass is `exp(-k t)`, and the meals of a step are binomial in the grass at its start. So are those that are seen.
#[test]
fn agents_joined_to_an_ode_have_their_exact_posterior() {
    let problem = connect! {
        #[timestep(1.0)]
        let grass: crate::support::Decay;
        let herd: Herd;
        grass.x -> herd.grass;
    };
    let counts = [15.0, 12.0, 7.0, 8.0, 4.0, 2.0];
    let seen = Inference::from_series([("meals", (1..).map(f64::from).zip(counts))])
        .observe("meals", Observe::binomial().reporting(0.5));
    let posterior = Study::new(problem, Run::default().seed(1)).infer(&seen.prior("k", 0.0..1.0).draws(400)).unwrap();
    let [mean, sd] = moments_on_grid(|k| {
        let term = |(t, seen): (i32, f64)| {
            let chance = 0.5 * (-k * f64::from(t)).exp();
            seen * chance.ln() + (30.0 - seen) * (1.0 - chance).ln()
        };
        if (0.0..=1.0).contains(&k) { (0..).zip(counts).map(term).sum() } else { f64::NEG_INFINITY }
    });
    assert_moments(&posterior, "k", mean, sd);
}

#[test]
fn an_inference_is_the_same_on_any_threads() {
    let seen = || Inference::from_series([("x", SEEN)]).prior("drift", -1.0..1.0).draws(60).evaluations(2000);
    for inference in [seen().observe("x", Observe::normal()), seen()] {
        let infer = |threads| {
            on_threads(threads, || Study::new(Walk::default(), Run::default().seed(4)).infer(&inference).unwrap())
        };
        let [one, seven] = [1, 7].map(infer);
        assert_eq!((one.draws, one.predictive), (seven.draws, seven.predictive));
    }
}

#[test]
fn bad_priors_and_data_are_refused_before_any_run() {
    let folder = Folder::new();
    folder.write("d.csv", "t,x\n1,7\n2,8.5");
    for (options, words) in [
        ("--prior x=3..1 --observe x=normal", "must rise"),
        ("--prior x=normal(1,0) --observe x=normal", "standard deviation above 0"),
        ("--prior x=normal(1) --observe x=normal", "takes two numbers"),
        ("--prior x=gama(1,2) --observe x=normal", "did you mean `gamma`"),
        ("--prior number=normal(-9,1) --observe x=normal", "out of range"),
        ("--prior numbr=0..9 --observe x=normal", "did you mean `number`"),
        ("--prior is_steady=beta(1,1) --observe x=normal", "not a number"),
        ("--observe x=normal", "say what to infer"),
        ("--prior x=0..1 --observe x=poisson", "line 3, column 2 (`x`): 8.5 is not a count"),
        ("--prior x=0..1 --observe y=normal", "no observations of `y`"),
        ("--prior x=0..1 --observe x=poison", "did you mean `poisson`"),
        ("--prior x=0..1 --observe x=normal(0.5)", "name each argument"),
        ("--prior x=0..1 --observe x=normal(dispersion=2)", "no argument `dispersion`"),
        ("--prior x=0..1 --observe x=normal(sd=-1)", "above 0"),
        ("--prior x=0..1 --observe x=normal(sd=noise)", "give it a prior"),
        ("--prior x=0..1 --observe x=normal --draws 5", "from 40 to 100000"),
        ("--prior x=0..1 --observe x=normal --particles 9999999", "particles"),
    ] {
        folder.refuse(&format!("infer plodder --data d.csv {options} --out r.csv"), words);
    }
    assert!(!folder.path("started").exists());
    assert_fails(
        wards().infer(&Inference::from_series([("square", [(0.0, 4.0)])]).prior("rate", 0.0..3.0)),
        &["not random", "--observe"],
    );
    let never =
        Inference::from_series([("beds", [(0.0, 4.0)])]).observe("beds", Observe::poisson()).prior("rate", 0.0..1.0);
    assert_fails(wards().infer(&never.draws(40)), &["could have given the data"]);
}

#[test]
fn a_posterior_that_has_not_converged_fails_and_keeps_its_files() {
    let folder = Folder::new();
    folder.write("d.csv", "t,x\n1,7");
    let infer = "infer plodder --set is_steady=true --data d.csv --prior x=0..1000 --observe x=normal(sd=0.01) --seed 1 --force";
    let outcome = folder.run(&format!("{infer} --draws 400 --evaluations 500 --json --out r.csv"));
    assert!(outcome.status == 1 && outcome.err.contains("short of 1") && outcome.out.contains("\"converged\":false"));
    assert_eq!(folder.rows("r.csv").len(), 400);
    folder.fail(&format!("{infer} --draws 60"), 1, "worth only");
    let edge = folder.run(&format!("{infer} --draws 400 --prior x=0..6.9"));
    assert!(edge.status == 0 && edge.err.contains("pressed against an end"), "{}", edge.err);
}

#[test]
fn an_inference_resumes_after_a_kill_and_repeats_from_its_record() {
    let folder = Folder::new();
    folder.write("d.csv", "t,x\n1,7");
    let infer = "infer plodder --data d.csv --prior x=4..10 --observe x=normal(sd=2) --set milliseconds=1 --draws 240 --particles 1";
    let child = folder.start(&format!("{infer} --out cut.csv --threads 2"));
    wait_until(|| folder.lines("started") > 500);
    signal(child.id(), "KILL");
    drop(Outcome::of(child));
    folder.fail(&format!("{infer} --out cut.csv"), 2, "--resume");
    folder.fail(&format!("{infer} --prior x=3..10 --resume --out cut.csv"), 2, "another study");
    folder.succeed(&format!("{infer} --resume --out cut.csv --plot cut.svg"));
    let in_two_parts = folder.lines("started");
    folder.succeed("infer plodder --config cut.run.toml --out whole.csv");
    assert!(in_two_parts < folder.lines("started") - in_two_parts + 30);
    for ending in ["csv", "summary.csv", "predictive.csv", "run.toml"] {
        assert_eq!(folder.read(&format!("cut.{ending}")), folder.read(&format!("whole.{ending}")));
    }
    assert!(["predicted", "prior", "plodder.x.start"].iter().all(|words| folder.read("cut.svg").contains(words)));
}
