//! Surrogates against the components that they stand for, and against closed forms.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use proptest::prelude::*;
use siren::prelude::*;
use siren::testing::Kit;
use siren::{Component, FeedForward, Lesson, Predictor, RadialBasis, Regressor};

use crate::support::{Counter, Decay, assert_fails, assert_near, cases, configured, on_threads, with_settings};

/// Logistic growth toward `room`, whose step has a closed form.
#[component(ode, timestep = 0.5, rtol = 1e-9)]
struct Logistic {
    #[param(default = 1.0, live)]
    rate: f64,
    #[input(default = 1.5)]
    room: f64,
    #[state(init = 0.25)]
    x: f64,
    #[output(2.0 * self.x)]
    twice: f64,
}

impl Ode for Logistic {
    #[kernel]
    fn rates(&self, _: f64, rate: &mut LogisticState) {
        rate.x = self.rate * self.x * (1.0 - self.x / self.room);
    }
}

fn logistic(x: f64, room: f64, t: f64) -> f64 {
    room / (1.0 + (room / x - 1.0) * (-t).exp())
}

fn bounded(component: Logistic) -> Surrogate<Logistic> {
    Surrogate::new(component).bounds("x", 0.1..=2.0).bounds("room", 1.0..=2.0)
}

/// Quick to train.
fn radial() -> Surrogate<Logistic> {
    bounded(Logistic::default()).with_regressor(RadialBasis::new()).with_samples(150)
}

fn small_network() -> Surrogate<Logistic> {
    bounded(Logistic::default()).with_regressor(FeedForward::new([12, 12])).with_samples(200).with_epochs(400)
}

/// The report is checked against errors that are measured here, on a grid that reaches the bounds.
#[test]
fn both_regressors_learn_the_closed_form_and_report_their_error() {
    for mut learned in [radial(), small_network()] {
        let report = learned.train().unwrap().clone();
        let grid = || (0..400).map(|k| (0.1 + 0.1 * f64::from(k % 20), 1.0 + f64::from(k / 20) / 19.0));
        let mut problem = Problem::from(Duplicated::new(learned.strict()).with_instances(400));
        let (x, room): (Vec<_>, Vec<_>) = grid().unzip();
        problem.set("x", x).unwrap().set("room", room).unwrap();
        let after: Vec<f64> = Run::steps(1).save(["x"]).solve(problem).unwrap().last("x").unwrap();
        let errors: Vec<_> =
            grid().zip(after).map(|((x, room), after)| (after - logistic(x, room, 0.5)).abs() / 1.9).collect();
        let typical = (errors.iter().map(|error| error * error).sum::<f64>() / 400.0).sqrt();
        assert!(errors.iter().all(|&error| error < 0.01) && report.largest() < 0.01, "{report}");
        assert!((0.2..5.0).contains(&(typical / report.errors[0].typical)), "{typical}, and {report}");
    }
}

#[test]
fn wrapping_changes_no_connector() {
    macro_rules! wired {
        ($ty:ty, $growth:expr) => {
            connect! {
                #[timestep(0.25)]
                let growth: $ty = $growth;
                let supply: Decay = Decay { x: 1.8, ..Default::default() };
                supply.x -> growth.room;
                growth.twice -> supply.u via |twice| 1.2 + 0.1 * twice;
            }
        };
    }
    let [real, learned] = [wired!(Logistic, Logistic::default()), wired!(Surrogate<Logistic>, radial().strict())]
        .map(|problem| Run::until(6.0).solve(problem).unwrap());
    assert_eq!(real.times(), learned.times());
    let series = |solution: &Solution| solution.series::<f64>("growth.twice").unwrap();
    series(&real).into_iter().zip(series(&learned)).for_each(|(real, learned)| assert_near(learned, real, 2e-3));
    assert_ne!(series(&real), series(&learned));
    assert_eq!(Problem::from(radial()).components(), ["logistic"]);
}

#[test]
fn outside_its_bounds_it_takes_the_real_step_or_stops() {
    // From 0.01, it takes five steps to pass 0.1.
    let low = || with_settings(radial().into(), "x=0.01");
    let solution = Run::steps(8).solve(low()).unwrap();
    assert_eq!(solution.series::<u64>("fallbacks").unwrap(), [0, 1, 2, 3, 4, 5, 5, 5, 5]);
    assert_near(solution.row(5).unwrap().get("x").unwrap(), logistic(0.01, 1.5, 2.5), 1e-8);
    let strict = with_settings(low(), "surrogate_strict=true");
    assert_fails(Run::steps(1).solve(strict), &["`logistic` at t = 0", "`x` is 0.01", "bounds of 0.1..=2.0"]);

    let changed = Run::until(3.0).set_at(1.0, "rate", 2.0).set_at(2.0, "rate", 1.0);
    assert_eq!(changed.solve(radial()).unwrap().last::<u64>("fallbacks").unwrap(), 2);
    assert_fails(changed.solve(radial().strict()), &["`rate` is now 2", "give it bounds"]);
    assert_eq!(
        changed.solve(radial().with_samples(600).bounds("rate", 0.5..=2.5)).unwrap().last::<u64>("fallbacks").unwrap(),
        0
    );
}

#[test]
fn when_it_is_off_it_is_the_component() {
    let run = Run::until(1.7).save(["x"]).save_at(0.2);
    let many = |problem: Problem| run.solve(problem).unwrap().series::<Vec<f64>>("x").unwrap();
    let real = many(Duplicated::new(Logistic::default()).with_instances(19).into());
    let off = || Problem::from(Duplicated::new(radial().disabled()).with_instances(19));
    assert_eq!(many(off()), real);
    assert_ne!(many(with_settings(off(), "surrogate=true")), real);
}

#[test]
fn a_row_inside_a_learned_step_is_between_its_ends_and_the_clock_moves_on() {
    let x: Vec<f64> = Run::until(0.9).save_at([0.125, 0.5, 0.9]).solve(radial()).unwrap().series("x").unwrap();
    assert_near(x[0], 0.75 * 0.25 + 0.25 * x[1], 1e-12);
    assert_near(x[2], 0.2 * logistic(0.25, 1.5, 0.5) + 0.8 * logistic(0.25, 1.5, 1.0), 2e-3);

    let slowing = Surrogate::new(Fading::default()).bounds("x", 0.0..=1.0).with_regressor(Linear::default());
    let solution = Run::until(3.0).solve(slowing).unwrap();
    assert_eq!((solution.times(), solution.last::<u64>("fallbacks").unwrap()), (&[0.0, 1.0, 2.0, 2.5, 3.0][..], 2));
}

/// Decays, with a pulse of input from t = 8 to 14 and a little noise if asked for.
#[component(sde, timestep = |t| if t < 2.0 { 1.0 } else { 0.5 })]
struct Fading {
    #[param]
    pulse: f64,
    #[param]
    jitter: f64,
    #[state(init = 1.0)]
    x: f64,
}

impl Sde for Fading {
    fn rates(&self, t: f64, rate: &mut FadingState) {
        rate.x = -0.5 * self.x + if (8.0..14.0).contains(&t) { self.pulse } else { 0.0 };
    }

    fn noise(&self, _: f64, dw: &FadingState, change: &mut FadingState) {
        change.x = self.jitter * dw.x;
    }
}

/// Leaves the linear trend as the whole map, and counts its fits and batches.
#[derive(Clone, Default)]
struct Linear(Arc<[AtomicUsize; 2]>);

impl Regressor for Linear {
    fn name(&self) -> String {
        "linear".into()
    }

    fn fit(&self, _: &mut Lesson<'_>) -> Result<Vec<f64>> {
        self.0[0].fetch_add(1, Relaxed);
        Ok(Vec::new())
    }

    fn predictor(&self, _: &[f64], _: usize, _: usize) -> Result<Predictor> {
        let counts = Arc::clone(&self.0);
        Ok(Box::new(move |_, outputs| {
            counts[1].fetch_add(1, Relaxed);
            outputs.fill(0.0);
        }))
    }
}

#[test]
fn many_instances_and_replicates_train_once_and_predict_in_batches() {
    let linear = Linear::default();
    let learned =
        Surrogate::new(Decay::default()).bounds("x", 0.0..=1.0).with_samples(20).with_regressor(linear.clone());
    let mut problem = Problem::from(Duplicated::new(learned).with_instances(1_000));
    problem.set("decay[7].x", 5.0).unwrap().set("decay[8].k", 2.0).unwrap();
    Run::steps(0).solve(&problem).unwrap();
    linear.0[1].store(0, Relaxed);
    for replicate in 0..3 {
        let run = Run::steps(2).replicate(replicate).save(["x", "fallbacks"]);
        let solution = on_threads(1, || run.solve(&problem).unwrap());
        let (x, fallbacks): (Vec<f64>, Vec<u64>) = (solution.last("x").unwrap(), solution.last("fallbacks").unwrap());
        for (id, x) in x.into_iter().enumerate() {
            assert_near(
                x,
                [5.0 * (-2.0_f64).exp(), (-4.0_f64).exp()].get(id.wrapping_sub(7)).copied().unwrap_or((-2.0_f64).exp()),
                1e-8,
            );
        }
        assert_eq!((&fallbacks[6..10], fallbacks.iter().sum()), (&[0, 2, 2, 0][..], 4));
    }
    assert_eq!(linear.0[0].load(Relaxed), 1);
    assert!(linear.0[1].load(Relaxed) < 60);
    Run::steps(1).solve(with_settings(problem, "k=0.5")).unwrap();
    assert_eq!(linear.0[0].load(Relaxed), 2);
}

#[test]
fn training_repeats_from_its_seed_on_any_threads() {
    let digest = |seed, threads| {
        on_threads(threads, || Run::steps(3).solve(small_network().with_seed(seed)).unwrap().last::<f64>("x").unwrap())
    };
    assert!(digest(1, 1) == digest(1, 7) && digest(1, 1) != digest(2, 1));
}

/// `x[0]' = -x[0]` over many powers of ten, and `x[1]' = cos t`.
#[component(ode, timestep = 0.5, atol = 1e-20)]
struct Pair {
    #[state(init = [1.0, 0.0])]
    x: [f64; 2],
}

impl Ode for Pair {
    fn rates(&self, t: f64, rate: &mut PairState) {
        rate.x = [-self.x[0], t.cos()];
    }
}

#[test]
fn bounds_can_be_logarithmic_for_one_item_or_for_the_time() {
    let pair = Surrogate::new(Pair::default()).bounds("x", -2.0..=2.0).log_bounds("x[0]", 1e-9..=1.0);
    let pair = pair.with_regressor(RadialBasis::new()).with_samples(400).strict();
    assert_fails(Run::steps(1).solve(pair.clone()), &["`x[1]` depends on the time", "#time"]);
    let x: [f64; 2] = Run::until(8.0).solve(pair.bounds("#time", 0.0..=8.0)).unwrap().last("x").unwrap();
    assert_near(x[0] / (-8.0_f64).exp(), 1.0, 1e-3);
    assert_near(x[1], 8.0_f64.sin(), 0.03);
}

#[test]
fn what_cannot_be_learned_is_refused() {
    #[component(ode)]
    struct Dosed {
        #[state]
        x: f64,
        #[event(at = 10.0, |_, _| Ok(()))]
        dose: (),
    }
    impl Ode for Dosed {
        fn rates(&self, _: f64, _: &mut DosedState) {}
    }
    #[component]
    struct Tally {
        #[state]
        n: u32,
    }
    impl Model for Tally {}
    fn refused(learned: Surrogate<impl Component>, words: &[&str]) {
        assert_fails(Run::steps(1).solve(learned), words);
    }
    let plain = || Surrogate::new(Logistic::default());
    let fading =
        |pulse, jitter| Surrogate::new(Fading { pulse, jitter, ..Default::default() }).bounds("x", 0.0..=100.0);
    refused(fading(0.0, 1e-6), &["`x` depends on chance"]);
    refused(fading(1.0, 0.0), &["`x` depends on the time"]);
    refused(Surrogate::new(Dosed::default()).bounds("x", 0.0..=1.0), &["events at set times"]);
    refused(Surrogate::new(Tally::default()), &["`n` is a `u32`"]);
    refused(plain(), &["`x` has no bounds", ".bounds(\"x\""]);
    refused(Surrogate::new(Pair::default()).bounds("x[0]", 0.0..=1.0), &["`x[1]` has no bounds"]);
    refused(radial().bounds("roon", 0.0..=1.0), &["`roon`", "did you mean `room`"]);
    refused(plain().bounds("y", 0.0..=1.0), &["`y`"]);
    refused(plain().bounds("x", 1.0..=1.0), &["the bounds of `x` must be finite and in order"]);
    refused(plain().log_bounds("x", 0.0..=1.0), &["above 0"]);
    refused(plain().bounds("x", -50.0..=1.0), &["narrow the bounds", "fails from x = -"]);
    refused(radial().with_samples(0), &["`surrogate_samples`"]);
    refused(radial().with_regressor(FeedForward::new([0])), &["from 1 to 4096 units"]);
}

/// Another program's component of the same name, whose equations have been edited.
mod edited {
    use siren::prelude::*;

    #[component]
    pub struct Counter {
        #[state]
        n: f64,
    }

    impl Model for Counter {
        fn step(&mut self, _: &mut Context) -> Result {
            self.n += 1.002;
            Ok(())
        }
    }
}

#[test]
fn a_saved_map_gives_the_same_bits_and_fits_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("map.json");
    assert_fails(radial().save(&path), &["call `train` first"]);
    for fresh in [small_network().with_epochs(5), radial()] {
        let mut trained = fresh.clone().with_seed(5);
        trained.train().unwrap();
        trained.save(&path).unwrap();
        let loaded = fresh.with_map_file(&path).unwrap();
        assert_eq!(loaded.accuracy(), trained.accuracy());
        let [a, b] = [trained, loaded].map(|learned| Run::steps(5).solve(learned).unwrap().series::<f64>("x").unwrap());
        assert_eq!(a, b);
    }
    let run = |settings| Run::steps(1).solve(with_settings(radial().with_map_file(&path).unwrap().into(), settings));
    assert_fails(run("rate=3"), &["map.json", "trained with `rate` = 1, not with `rate` = 3"]);
    assert_fails(run("timestep=0.1"), &["trained for a time step of 0.5, not 0.1"]);
    assert_fails(run("substeps=2"), &["not 0.25"]);
    assert_fails(bounded(Logistic { rate: 2.0, ..Default::default() }).with_map_file(&path), &["`rate` = 2"]);
    assert_fails(
        radial().bounds("x", 0.1..=3.0).with_map_file(&path),
        &["for `x` in 0.1..=2.0, not for `x` in 0.1..=3.0"],
    );
    assert_fails(small_network().with_map_file(&path), &["trained as cubic radial basis functions"]);
    assert_fails(radial().with_map_file(folder.path().join("none.json")), &["none.json"]);
    assert_fails(radial().with_map_file(folder.path()), &["not a file"]);

    let mut counter = Surrogate::new(Counter::default()).bounds("n", 0.0..=9.0).with_regressor(Linear::default());
    assert_fails(counter.clone().with_map_file(&path), &["trained for `logistic`, not `counter`"]);
    counter.train().unwrap();
    counter.save(&path).unwrap();
    let other = Surrogate::new(edited::Counter::default()).bounds("n", 0.0..=9.0).with_regressor(Linear::default());
    assert_fails(other.with_map_file(&path), &["other equations", "`n`"]);
}

/// `data/surrogate.json` is version 1 of the format.
#[test]
fn the_stored_sample_opens_however_it_was_saved_again() {
    let (text, folder) =
        (std::fs::read_to_string("data/surrogate.json").unwrap().replace('\r', ""), tempfile::tempdir().unwrap());
    let load = |text: String| {
        std::fs::write(folder.path().join("map.json"), text).unwrap();
        bounded(Logistic::default()).with_regressor(FeedForward::new([4])).with_map_file(folder.path().join("map.json"))
    };
    for text in [text.clone(), format!("\u{feff}{text}\n\n"), text.replace('\n', "\r\n"), text.replace("\n ", "")] {
        let x: f64 = Run::steps(1).solve(load(text).unwrap().strict()).unwrap().last("x").unwrap();
        assert_near(x, logistic(0.25, 1.5, 0.5), 0.02);
    }
    assert_fails(load(text.replace("\"version\": 1", "\"version\": 2")), &["version 2", "reads version 1"]);
    proptest!(cases(200), |(place in 0..text.len() - 1, symbol in "[0-9a-z{}\\[\\],\"-]", cut: bool)| {
        let damaged = format!("{}{symbol}{}", &text[..place], if cut { "" } else { &text[place + 1..] });
        let parse = |text: &str| serde_json::from_str::<serde_json::Value>(text).ok();
        prop_assert_eq!(load(damaged.clone()).is_ok(), parse(&damaged) == parse(&text));
    });
}

#[test]
fn a_forest_with_a_surrogate_follows_the_real_one_and_passes_the_kit() {
    let learned =
        configured("forest", "size=12 lightning=0.002 surrogate=true surrogate_samples=300 surrogate_epochs=200");
    let [real, own] = [&with_settings(learned.clone(), "surrogate=false"), &learned]
        .map(|problem| Run::steps(15).seed(1).solve(problem).unwrap());
    assert!(real.series::<usize>("burning").unwrap().iter().any(|&burning| burning > 0));
    assert_near(own.last("mean_life").unwrap(), real.last("mean_life").unwrap(), 0.2);
    Kit::default().check(learned).unwrap();
    Kit::default().check(radial()).unwrap();
}

/// A burnt tree has a life of 1e-6 or less, and takes over a hundred steps to regrow from that.
#[test]
fn a_forest_with_a_surrogate_has_the_mean_life_of_the_real_one() {
    let life = |settings| {
        let solution = Run::steps(500).seed(1).solve(configured("forest", settings)).unwrap();
        solution.series::<f64>("mean_life").unwrap().iter().sum::<f64>() / 501.0
    };
    let real = life("size=20 lightning=4e-4");
    assert!(real < 8.0, "{real}");
    assert_near(life("size=20 lightning=4e-4 surrogate=true"), real, 0.02 * real);
}

#[component(ode, timestep = 0.5)]
struct Pendulum {
    #[state(init = 1.0)]
    angle: f64,
    #[state]
    speed: f64,
}

impl Ode for Pendulum {
    fn rates(&self, _: f64, rate: &mut PendulumState) {
        (rate.angle, rate.speed) = (self.speed, -self.angle.sin());
    }
}

#[test]
fn a_map_whose_errors_add_up_is_used_only_while_they_are_small() {
    let mut learned =
        Surrogate::new(Pendulum::default()).bounds("angle", -1.5..=1.5).bounds("speed", -1.5..=1.5).with_epochs(150);
    let trusted = learned.train().unwrap().trusted_steps.unwrap();
    let run = Run::steps(trusted + 400).save_at(SaveAt::Syncs);
    let (own, real) = (run.solve(learned).unwrap(), run.solve(Pendulum::default()).unwrap());
    assert!(trusted > 0 && own.last::<u64>("fallbacks").unwrap() >= 400);
    // The map is of no use after that, and the pendulum's energy stays as the map left it.
    let energy =
        |end: &Solution| end.last::<f64>("speed").unwrap().powi(2) / 2.0 - end.last::<f64>("angle").unwrap().cos();
    assert_near(energy(&own), energy(&real), 0.03);
}

/// Training starts each sample afresh, so it never sees the step that comes with age.
#[component]
struct Ageing {
    #[state(init = 1.0)]
    x: f64,
    #[input(default = 1.0)]
    drift: f64,
}

impl Model for Ageing {
    fn step(&mut self, ctx: &mut Context) -> Result {
        self.x += if ctx.step() > 2 { 5.0 } else { 1.0 } * self.drift;
        Ok(())
    }
}

#[test]
fn an_audit_hands_over_to_the_real_step_where_the_map_errs() {
    let learned = Surrogate::new(Ageing::default()).bounds("x", 0.0..=100.0).with_regressor(Linear::default());
    let many = Problem::from(Duplicated::new(learned).with_instances(3));
    let solution = Run::steps(10).save(["x", "fallbacks"]).solve(many).unwrap();
    assert_near(solution.last::<Vec<f64>>("x").unwrap()[1], 1.0 + 2.0 + 8.0 * 5.0, 1e-9);
    assert_eq!(solution.last::<Vec<u64>>("fallbacks").unwrap(), [8; 3]);
}
