//! Instances that follow ids, on threads and across packs.

use proptest::prelude::*;
use siren::prelude::*;
use siren::testing::Kit;
use siren::{SimdLevel, Solver};

use crate::support::{
    Colony, Counter, Decay, Summer, assert_fails, assert_mean, assert_near, by_id, cases, levels, on_threads,
    with_settings,
};

fn ids(numbers: impl IntoIterator<Item = u64>) -> Vec<AgentId> {
    numbers.into_iter().map(AgentId::new).collect()
}

#[test]
fn instances_follow_the_agents_through_a_death_and_a_birth() {
    let problem = connect! {
        let colony: Colony = Colony { turnover: true, ..Default::default() };
        let held: Duplicated<Summer>;
        let sums: Duplicated<Summer>;
        colony.cells.mass -> held.#init_states via |mass| mass.map(|mass| vec![mass]);
        (colony.#ids, colony.#ids) -> (held.#ids, sums.#ids);
        held.x -> colony.cells.mass;
        held.x -> sums.u;
    };
    let solution = Run::steps(3).save(["cells.mass", "held.x", "sums.x"]).solve(problem).unwrap();
    let last = |name| solution.last::<ById<f64>>(name).unwrap();
    assert_eq!([last("cells.mass"), last("held.x")], [(); 2].map(|()| by_id([(1, 10.0), (3, 30.0), (4, 40.0)])));
    assert_eq!(last("sums.x"), by_id([(1, 30.0), (3, 90.0), (4, 80.0)]));
}

#[test]
fn instances_with_longer_steps_may_hold_values_for_agents_that_have_died() {
    let problem = connect! {
        let colony: Colony = Colony { turnover: true, ..Default::default() };
        #[timestep(3.0)] let slow: Duplicated<Counter>;
        let fast: Duplicated<Summer>;
        colony.#ids -> slow.#ids;
        colony.#ids -> fast.#ids;
        slow.n -> colony.cells.mass;
        slow.n -> fast.u;
    };
    let solution = Run::until(4.0).save(["cells.mass"]).solve(problem).unwrap();
    assert_eq!(solution.last::<ById<f64>>("cells.mass").unwrap(), by_id([(1, 1.0), (3, 1.0), (4, 0.0)]));
}

#[test]
fn a_connector_that_comes_before_the_ids_says_so() {
    let problem = connect! {
        let colony: Colony;
        let sums: Duplicated<Summer>;
        colony.cells.mass -> sums.u;
        colony.#ids -> sums.#ids;
    };
    assert_fails(Run::steps(1).solve(problem), &["no instance with id 1", "`#ids`"]);
}

#[test]
fn values_go_to_all_instances_or_to_those_selected() {
    let mut problem = connect! {
        let counter: Counter = Counter { n: 5.0 };
        let decays: Duplicated<Decay> = Duplicated::new(Decay { x: 2.0, ..Default::default() }).with_instances(4);
        let probe: Summer;
        counter.n -> decays[1].u;
        decays[2].x -> probe.u;
    };
    problem.set("k", 0.0).unwrap().set("decays[3].k", 1.0).unwrap().set_text("decays[2].x", "7").unwrap();
    let mut run = Run::steps(2).init(problem).unwrap();
    run.step().unwrap();
    run.set("decays.#ids", ids([9, 1, 2, 3])).unwrap();
    run.step().unwrap();
    let x: ById<f64> = run.get("decays.x").unwrap();
    assert_eq!((x.ids(), run.get::<f64>("probe.x").unwrap()), (&ids([1, 2, 3, 9])[..], 14.0));
    x.values()
        .iter()
        .zip([13.0, 7.0, 2.0 * (-2.0_f64).exp(), 2.0])
        .for_each(|(&x, expected)| assert_near(x, expected, 1e-9));

    run.set("decays.k", vec![1.0, 2.0, 3.0, 4.0]).unwrap();
    run.set("decays.#states", by_id([(9, vec![0.5])])).unwrap();
    let last = run.component::<Duplicated<Decay>>("decays").unwrap().instance(AgentId::new(9)).unwrap();
    assert_eq!((last.k, last.x), (4.0, 0.5));
    assert_fails(run.set("decays.k", vec![1.0]), &["length mismatch"]);
    assert_fails(run.set("decays[2].k", -1.0), &["instance 2", "outside the range"]);
    assert_fails(run.set("decays.#ids", ids([1, 1])), &["the id 1 is there twice"]);
    assert_fails(run.get::<f64>("decays[0].x"), &["id 0"]);
}

#[test]
fn what_cannot_start_is_refused() {
    assert_fails(
        Run::steps(1).solve(Duplicated::new(Decay { k: -1.0, ..Default::default() })),
        &["`k`", "outside the range"],
    );
    assert_fails(
        Run::steps(1).solve(Duplicated::new(Counter::default()).with_instances(1 << 50)),
        &["not enough memory"],
    );
}

/// Starts from a draw, and adds one in each step.
#[component]
struct Walker {
    #[state]
    x: f64,
    #[action(|walker, ctx| Model::step(walker, ctx))]
    kick: (),
}

impl Model for Walker {
    fn init(&mut self, ctx: &mut Context) -> Result {
        Model::step(self, ctx)
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        self.x += ctx.rng().normal(0.0, 1.0);
        if self.x > 1e6 { Err(Error::new("too far")) } else { Ok(()) }
    }
}

#[test]
fn each_instance_has_its_own_draws_whoever_else_is_there() {
    let walkers = Duplicated::new(Walker::default()).with_instances(3_000);
    let end =
        |run: Run| run.act_at(1.0, "kick").save(["x"]).solve(walkers.clone()).unwrap().last::<ById<f64>>("x").unwrap();
    let (all, some) = (end(Run::steps(5)), end(Run::steps(5).set_at(3.0, "#ids", ids((0..3_000).step_by(7)))));
    assert!(some.len() == 429 && some.iter().all(|(id, x)| all.get(id) == Some(x)));
    assert_mean(all.values().iter().map(|x| x * x), 7.0);
    Kit::default().check(walkers.with_instances(50)).unwrap();
}

#[test]
fn a_daughter_starts_from_her_mother_even_if_that_one_leaves() {
    let halve = |mother: &mut Counter, daughter: &mut Counter, _: &mut Context| {
        (mother.n, daughter.n) = (0.75 * mother.n, 0.25 * daughter.n)
    };
    let mut run =
        Run::steps(9).init(Duplicated::new(Counter { n: 64.0 }).with_instances(2).on_division(halve)).unwrap();
    let parents = [(1, None), (2, Some(0)), (3, Some(1)), (4, Some(3)), (5, Some(77))];
    run.set("#parents", by_id(parents.map(|(id, parent)| (id, parent.map(AgentId::new))))).unwrap();
    assert_eq!(run.get::<ById<f64>>("n").unwrap(), by_id([(1, 48.0), (2, 16.0), (3, 12.0), (4, 4.0), (5, 64.0)]));
    // Only those that have not stepped take a starting state.
    run.step().unwrap();
    run.set("#ids", ids([0, 1, 6])).unwrap();
    run.set("#init_states", by_id([0, 1, 6].map(|id| (id, vec![0.5])))).unwrap();
    assert_eq!(run.get::<ById<f64>>("n").unwrap(), by_id([(0, 0.5), (1, 49.0), (6, 0.5)]));
}

/// Its cost differs widely with `mu`, and it blows up if `mu` is below zero.
#[component(ode, timestep = 0.7)]
struct Oscillator {
    #[param(default = 1.0)]
    mu: f64,
    #[param]
    forced: bool,
    #[state(init = DVec2::new(2.0, 0.0))]
    at: DVec2,
    #[state]
    work: [f64; 2],
    name: String,
}

impl Ode for Oscillator {
    #[kernel]
    fn rates(&self, t: f64, rate: &mut OscillatorState) {
        rate.at = DVec2::new(self.at.y, self.mu * (1.0 - self.at.x * self.at.x) * self.at.y - self.at.x);
        if self.forced {
            rate.at.y += t.sin();
        }
        rate.work[1] = (-self.at.length()).exp();
    }
}

#[component(sde, timestep = 0.7, max_step = 0.1, sources = 3)]
struct Jitter {
    #[param(default = 1.0)]
    mu: f64,
    #[state(init = [1.0, 2.0])]
    x: [f64; 2],
}

impl Sde for Jitter {
    #[kernel]
    fn rates(&self, _t: f64, rate: &mut JitterState) {
        rate.x = [-self.x[1], self.x[0].tanh() / (1.0 + self.mu)];
    }

    #[kernel]
    fn noise(&self, t: f64, dw: &[f64; 3], change: &mut JitterState) {
        change.x = [self.x[1].cos() * dw[0] + t * dw[2], self.x[0].sin() * dw[1]];
    }
}

proptest! {
    #![proptest_config(cases(24))]

    /// The scalar level steps one instance at a time, so none has neighbours there.
    #[test]
    fn packs_give_the_bits_and_counters_of_lone_instances(mus in prop::collection::vec(0.0..40.0, 1..70), case in 0..6_usize, threads in 1..4_usize) {
        let odes = || Duplicated::new(Oscillator { name: "one".into(), ..Default::default() }).with_instances(mus.len()).into();
        let sdes = || Duplicated::new(Jitter::default()).with_instances(mus.len()).into();
        let mut problem = match case {
            0 => odes(),
            1 => with_settings(odes(), "forced=true max_step=0.1 oscillator[0].rtol=1e-3"),
            2 => with_settings(odes(), "method=rk4 max_step=0.004 oscillator[0].forced=true"),
            3 => with_settings(odes(), "method=esdirk34 rtol=1e-3"),
            4 => sdes(),
            _ => with_settings(sdes(), "method=milstein"),
        };
        problem.set("mu", mus.clone()).unwrap();
        let end = |level, threads| {
            let solution = on_threads(threads, || Run::steps(3).simd(level).save(["#states", "#integrator"]).solve(&problem).unwrap());
            (solution.last::<Vec<Vec<f64>>>("#states").unwrap(), solution.last::<Vec<Solver>>("#integrator").unwrap(), solution.digest())
        };
        let alone = end(SimdLevel::Scalar, 1);
        for level in levels() {
            prop_assert_eq!(&end(level, threads), &alone);
        }
    }
}

#[test]
fn an_instance_in_a_pack_equals_the_component_alone() {
    let alone = |mu| {
        Run::steps(4)
            .save(["#state"])
            .solve(Oscillator { mu, ..Default::default() })
            .unwrap()
            .last::<Vec<f64>>("#state")
            .unwrap()
    };
    let mut problem = Problem::from(Duplicated::new(Oscillator::default()).with_instances(3));
    problem.set("mu", vec![0.1, 30.0, 2.0]).unwrap();
    let together: Vec<Vec<f64>> = Run::steps(4).save(["#states"]).solve(problem).unwrap().last("#states").unwrap();
    assert_eq!(together, [0.1, 30.0, 2.0].map(alone));
}

#[test]
fn a_failure_names_the_first_instance_that_fails() {
    let odes = Duplicated::new(Oscillator::default()).with_instances(500).into();
    let odes =
        with_settings(odes, "oscillator[37].mu=-9 oscillator[37].at=3,3 oscillator[401].mu=-9 oscillator[401].at=3,3");
    let models = with_settings(
        Duplicated::new(Walker::default()).with_instances(500).into(),
        "walker[37].x=1e7 walker[401].x=1e7",
    );
    for (level, threads) in levels().into_iter().zip([1, 7].into_iter().cycle()) {
        assert_fails(
            on_threads(threads, || Run::steps(3).simd(level).solve(&odes)),
            &["`oscillator` at t = 0: instance 37: ", "its own time"],
        );
        assert_fails(on_threads(threads, || Run::steps(3).simd(level).solve(&models)), &["instance 37: too far"]);
    }
}
