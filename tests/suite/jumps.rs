//! Jump processes against the Discrete Stochastic Model Test Suite and closed forms.

use proptest::prelude::*;
use siren::prelude::*;
use siren::testing::Kit;
use siren::{Component, Solver};

use crate::support::{assert_fails, assert_mean, assert_near, cases, configured, gallery, published};

const METHODS: [Method; 3] = [Method::Direct, Method::SumTree, Method::TauLeap];

/// Every model of the suite.
#[component(jump)]
struct Suite {
    #[param(live)]
    birth: f64,
    #[param(live)]
    death: f64,
    #[param(live)]
    immigration: f64,
    #[param(default = 1)]
    batch: u32,
    #[param(live)]
    bind: f64,
    #[param(live)]
    split: f64,
    #[param]
    reset_time: Option<f64>,
    #[param]
    reset_to: u64,
    #[state]
    x: u64,
    #[state]
    x2: u32,
    #[event(at = self.reset_time, Self::reset)]
    reset: (),
}

impl Suite {
    fn reset(&mut self, _: &mut Context) -> Result {
        (self.x, self.x2) = (self.reset_to, 0);
        Ok(())
    }
}

impl Jump for Suite {
    reactions! {
        x -> 2 * x @ birth;
        x -> 0 @ death;
        0 -> batch * x @ immigration;
        x + x -> x2 @ bind;
        x2 -> 2 * x @ split;
    }
}

fn many(process: impl Component, count: usize, settings: &str) -> Problem {
    crate::support::with_settings(Duplicated::new(process).with_instances(count).into(), settings)
}

fn last(problem: Problem, end: f64, name: &str) -> Vec<f64> {
    Run::until(end).seed(2).save([name]).save_at([end]).solve(problem).unwrap().last(name).unwrap()
}

/// `counts` has a row of samples for each time. The limits on Z and Y are the suite's own, widened for its many tests.
#[track_caller]
fn check_against_suite(case: &str, species: usize, counts: &[Vec<f64>]) {
    let [means, deviations] = ["mean", "sd"].map(|what| {
        let mut reader = csv::ReaderBuilder::new()
            .trim(csv::Trim::All)
            .from_path(published("dsmts").unwrap().join(format!("dsmts-{case}-{what}.csv")))
            .unwrap();
        reader.deserialize().map(|row: Result<Vec<f64>, _>| row.unwrap()[1 + species]).collect::<Vec<_>>()
    });
    assert_eq!((counts.len(), counts[0].len()), (means.len(), RUNS));
    for (t, ((counts, mean), deviation)) in counts.iter().zip(means).zip(deviations).enumerate() {
        if deviation == 0.0 {
            assert!(counts.iter().all(|&count| count == mean), "{case} at t = {t}");
            continue;
        }
        let (n, scores) = (RUNS as f64, counts.iter().map(|count| (count - mean) / deviation));
        let (z, y) =
            (scores.clone().sum::<f64>() / n.sqrt(), (n / 2.0).sqrt() * (scores.map(|z| z * z).sum::<f64>() / n - 1.0));
        assert!(z.abs() <= 4.5 && y.abs() <= 8.0, "{case} at t = {t}: Z = {z} and Y = {y}");
    }
}

const RUNS: usize = 10_000;
const CASES: [(&str, &str); 8] = [
    ("001-01", "birth=0.1 death=0.11 x=100"),
    ("001-04", "birth=0.1 death=0.11 x=10"),
    ("002-01", "birth=0 immigration=1 death=0.1 x=0"),
    ("002-02", "birth=0 immigration=10 death=0.1 x=0"),
    ("004-01", "birth=0 immigration=1 batch=5 death=0.2 x=0"),
    ("002-09", "immigration=1 death=0.1 reset_time=25 reset_to=50"),
    ("003-01", "bind=0.001 split=0.01 x=100"),
    ("003-03", "bind=0.001 split=0.01 x=100 reset_time=25 reset_to=100"),
];

#[test]
fn every_method_passes_the_suite() {
    for (case, settings) in CASES.into_iter().filter(|_| published("dsmts").is_some()) {
        // With long time steps, the rows come from inside them.
        for method in ["direct", "sum_tree timestep=12.5", "tau_leap timestep=10"] {
            let problem = many(Suite::default(), RUNS, &format!("{settings} method={method}"));
            let solution = Run::until(50.0).seed(1).save(["x", "x2"]).save_at(1.0).solve(problem).unwrap();
            check_against_suite(case, 0, &solution.series("x").unwrap());
            if case.starts_with("003") {
                check_against_suite(case, 1, &solution.series("x2").unwrap());
            }
        }
    }
}

#[test]
fn the_gallery_passes_the_suite() {
    let births = CASES[..5].iter().map(|&(case, settings)| (case, configured("birth-death", settings), "x"));
    for (case, problem, name) in
        births.chain([("003-01", gallery("dimer"), "p")]).filter(|_| published("dsmts").is_some())
    {
        let mut counts = vec![Vec::new(); 51];
        for replicate in 0..RUNS as u64 {
            let solution = Run::until(50.0).replicate(replicate).save([name]).solve(&problem).unwrap();
            counts.iter_mut().zip(solution.series::<f64>(name).unwrap()).for_each(|(row, count)| row.push(count));
        }
        check_against_suite(case, 0, &counts);
    }
}

#[test]
fn a_write_to_a_rate_or_a_count_takes_effect_at_once() {
    for method in METHODS {
        let default = |mut suite: Suite| {
            suite.set(Suite::state_names()["method"], &method.into()).unwrap();
            Duplicated::new(suite).with_instances(2_000)
        };
        let rate = connect! {
            let suite: Duplicated<Suite> = default(Suite::default());
            suite.#time -> suite.immigration via |t| if t < 5.0 { 1.0 } else { 1000.0 };
        };
        assert_mean(last(rate, 6.0, "x"), 1005.0);
        // Before the write, a jump takes about 100 units of time.
        let count = connect! {
            let suite: Duplicated<Suite> = default(Suite { x: 10, death: 0.001, ..Default::default() });
            (suite.#time, suite.x) -> suite.x via |t, x| x.map(|x| if t == 1.0 { 1000 } else { x });
        };
        assert_mean(last(count, 2.0, "x"), 1000.0 * (-0.001_f64).exp());
    }
}

#[test]
fn a_count_that_is_not_whole_is_refused() {
    let mut run = Run::until(1.0).init(Suite { x: 3, ..Default::default() }).unwrap();
    assert_fails(run.set("x", 0.5), &["`0.5` is not a valid `u64`"]);
    assert_fails(run.set("x", -1), &["`-1` is not a valid `u64`"]);
    assert_fails(run.set("#state", vec![5.0, 0.5]), &["`x2`", "0.5"]);
    assert_eq!(run.get::<Vec<f64>>("#state").unwrap(), [3.0, 0.0]);
    let connected = connect! {
        let suite: Suite;
        suite.#time -> suite.#state via |_| vec![0.5, 0.0];
    };
    assert_fails(Run::until(1.0).solve(connected), &["`x`", "0.5"]);
}

#[test]
fn a_rate_of_minus_zero_is_zero_and_one_below_zero_is_an_error() {
    for method in ["direct", "sum_tree", "tau_leap"] {
        assert_mean(
            last(many(Suite::default(), 2_000, &format!("x=5 death=-0.0 immigration=1 method={method}")), 4.0, "x"),
            9.0,
        );
        let problem = many(Suite::default(), 1, &format!("x=50 immigration=100 method={method}"));
        assert_fails(
            Run::until(4.0).set_at(2.0, "death", -1e-3).solve(problem),
            &["the rate of `x -> 0` is -0.", "its own time 2;"],
        );
    }
}

#[test]
fn a_count_cannot_wrap_and_an_explosion_does_not_hang() {
    for method in ["direct", "sum_tree", "tau_leap"] {
        let problem = many(Suite::default(), 1, &format!("x=1e6 x2=4294967000 bind=1e-6 method={method}"));
        assert_fails(Run::until(1.0).solve(problem), &["`x + x -> x2` takes a count past the largest"]);
    }
    assert_fails(Run::until(1.0).solve(configured("birth-death", "x=1e17")), &["the limit is 9007199254740992"]);
    assert_fails(
        Run::until(1.0).solve(configured("birth-death", "x=1e13")),
        &["over 1e11 jumps", "--set method=tau_leap"],
    );
    assert_fails(Run::until(1.0).solve(configured("birth-death", "birth=1e3 method=tau_leap")), &["past the largest"]);
}

/// Molecules hop one way around a ring, each at the rate 1 in one of three spellings.
#[component(jump)]
struct Ring {
    #[param(default = 3_000)]
    sites: usize,
    #[param(default = 1.0)]
    hop: f64,
    #[state]
    x: Vec<u32>,
}

impl Jump for Ring {
    fn init(&mut self, _: &mut Context) -> Result {
        self.x = vec![0; self.sites];
        self.x[0] = 20_000;
        Ok(())
    }

    reactions! {
        for i in 0..x.len() {
            if i % 2 == 0 {
                x[i] -> x[(i + 1) % sites] @ if i < 9 { hop } else { hop.abs() };
            }
            if i % 2 == 1 && i != 3 {
                x[i] -> x[(i + 1) % sites] @ total(hop * x[i]);
            }
        }
        x[3] -> x[4] @ total(self.hop * f64::from(self.x[3]));
    }
}

/// Each molecule's distance is a Poisson variable.
#[test]
fn thousands_of_reactions_follow_the_closed_form() {
    for settings in ["", "method=direct sites=60", "method=tau_leap sites=60 rtol=0.002"] {
        let problem = crate::support::with_settings(Ring::default().into(), settings);
        let counts = last(problem, 8.0, "x");
        let distances =
            || (0..).zip(&counts).flat_map(|(site, &count)| std::iter::repeat_n(f64::from(site), count as usize));
        assert_eq!(distances().count(), 20_000);
        assert_mean(distances(), 8.0);
        assert_mean(distances().map(|distance| (distance - 8.0) * (distance - 8.0)), 8.0);
    }
    assert_eq!(Problem::from(Ring::default()).value("method").unwrap(), siren::Value::from("sum_tree"));
    assert_fails(
        Run::until(1.0).solve(Ring { hop: -1.0, ..Default::default() }),
        &["`x[i] -> x[(i+1)%sites]` with i = 0"],
    );
}

#[test]
fn leaps_have_order_one_and_keep_the_variance_in_equilibrium() {
    let bias = |h: f64| {
        last(many(Suite::default(), 1, &format!("x=1e14 death=1 method=tau_leap rtol=0.9 max_step={h}")), 1.0, "x")[0]
            / 1e14
            - (-1.0_f64).exp()
    };
    assert_near((bias(0.02) / bias(0.01)).log2(), 1.0, 0.05);

    let problem = many(Suite::default(), 2_000, "x=1e6 death=1 immigration=1e6 method=tau_leap timestep=5");
    let solution = Run::until(5.0).save(["x", "#integrator"]).solve(problem).unwrap();
    let counts: Vec<f64> = solution.last("x").unwrap();
    assert_mean(counts.iter().copied(), 1e6);
    assert_mean(counts.iter().map(|count| (count - 1e6) * (count - 1e6)), 1e6);
    // A reaction of order 2 reads the count, so a leap lets half of `rtol` of it flow out.
    assert_near(solution.last::<Solver>("suite[0].#integrator").unwrap().steps as f64, 5.0 / 0.015, 2.0);
}

/// Clusters merge and split, which keeps their mass.
#[component(jump)]
struct Clusters {
    #[param]
    rates: [f64; 2],
    #[state]
    n: [u64; 5],
}

impl Jump for Clusters {
    reactions! {
        for i in 0..5 {
            for j in i..4 - i {
                n[i] + n[j] -> n[i + j + 1] @ rates[0];
                n[i + j + 1] -> n[i] + n[j] @ total(rates[1]);
            }
        }
    }
}

proptest! {
    #![proptest_config(cases(60))]

    #[test]
    fn no_method_loses_mass_or_goes_below_zero(n in prop::array::uniform5(prop_oneof![0..4_u64, 0..3_000_u64]), rates in [0.0..0.1_f64, 0.0..3e3], method in 0..3_usize, seed: u64) {
        let mass = |n: [u64; 5]| (1..).zip(n).map(|(size, count)| size * u128::from(count)).sum::<u128>();
        let mut problem = Problem::from(Clusters { rates, n, ..Default::default() });
        problem.set("method", METHODS[method]).unwrap().set("rtol", 0.5).unwrap();
        let solution = Run::until(2.0).seed(seed).save_at(0.1).solve(problem).unwrap();
        prop_assert!(solution.series("n").unwrap().into_iter().all(|now| mass(now) == mass(n)));
    }
}

/// Bursts add to a protein that decays, and the protein sets off marks. Pulses come at the rate 2t.
#[component(jump, timestep = 1.5)]
struct Bursts {
    #[param]
    threshold: f64,
    #[state(init = 3.0)]
    protein: f64,
    #[state]
    marks: u32,
    #[state]
    pulses: u32,
    #[state]
    alarm: bool,
    #[event(rises = f64::from(self.pulses) - 5.0, Self::raise)]
    raise: (),
}

impl Bursts {
    fn raise(&mut self, _: &mut Context) -> Result {
        assert_eq!((self.pulses, std::mem::replace(&mut self.alarm, true)), (5, false));
        Ok(())
    }
}

impl Jump for Bursts {
    fn rates(&self, _: f64, rate: &mut BurstsState) {
        rate.protein = -self.protein;
    }

    reactions! {
        0 -> 0.5 * protein @ 2.0;
        0 -> marks @ protein - threshold;
        0 -> pulses @ 2.0 * t;
    }
}

/// The mean protein is 1 + 2 exp(-t), and a count's mean is the integral of its mean rate.
#[test]
fn jumps_beside_an_ode_follow_the_closed_form() {
    for (count, method) in [(4_000, "rk45"), (500, "rk4 max_step=0.1"), (300, "esdirk34")] {
        let problem = many(Bursts::default(), count, &format!("method={method}"));
        let solution = Run::until(2.0).save(["protein", "marks", "pulses", "alarm"]).solve(problem).unwrap();
        let (end, decayed) = (|name| solution.last::<Vec<f64>>(name).unwrap(), (-2.0_f64).exp());
        assert_mean(end("protein"), 1.0 + 2.0 * decayed);
        assert_mean(end("marks"), 2.0 + 2.0 * (1.0 - decayed));
        assert_mean(end("pulses"), 4.0);
        assert_mean(end("pulses").iter().map(|pulses| (pulses - 4.0) * (pulses - 4.0)), 4.0);
        assert!(
            solution
                .last::<Vec<bool>>("alarm")
                .unwrap()
                .iter()
                .zip(end("pulses"))
                .all(|(&alarm, pulses)| alarm == (pulses >= 5.0))
        );
    }
    let falling = Bursts { threshold: 2.9, ..Default::default() };
    assert_fails(Run::until(50.0).solve(falling), &["the rate of `0 -> marks` is -"]);
}

#[test]
fn a_row_inside_a_step_is_on_the_path_that_the_run_takes() {
    let hybrids = ["rk45", "bdf"].map(|method| many(Bursts::default(), 20, &format!("method={method}")));
    let pure = ["direct", "sum_tree", "tau_leap"]
        .map(|method| many(Suite::default(), 20, &format!("x=5000 bind=1e-4 split=1 timestep=1.5 method={method}")));
    for problem in hybrids.into_iter().chain(pure) {
        let solution =
            Run::until(1.5).save(["#states"]).save_at([0.2, 0.7, 1.1, 1.5 - 1e-7, 1.5]).solve(&problem).unwrap();
        let rows: Vec<Vec<Vec<f64>>> = solution.series("#states").unwrap();
        // A leap may end with the step.
        let near = |(a, b): (&f64, &f64)| (a - b).abs() <= if *b > 100.0 { 0.05 * b } else { 1e-5 };
        assert!(rows[3].concat().iter().zip(&rows[4].concat()).all(near) && rows[0] != rows[1]);
        Kit::default().steps(4).check(problem).unwrap();
    }
}

/// Some draws come from `rand`, whose output may change with an upgrade. Users' results must not.
#[test]
fn known_seeds_give_known_counts() {
    let count = |settings| {
        Run::until(50.0).seed(1).solve(configured("birth-death", settings)).unwrap().last::<u64>("x").unwrap()
    };
    assert_eq!(
        ["", "method=sum_tree", "x=2000 method=tau_leap", "x=1e9 method=tau_leap"].map(count),
        [63, 63, 1084, 606_062_148]
    );
}
