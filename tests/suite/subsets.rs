//! Passes over some of the agents, and what kernels can read beside their agent's fields.

use siren::Subset;
use siren::prelude::*;

use crate::support::{assert_fails, engines, levels, on_threads, with_context};

#[derive(Agent, Clone, Default, PartialEq, Debug)]
struct Ant {
    #[agent(position)]
    pos: Vec2,
    is_active: bool,
    name: String,
    /// A sum over the ids of its neighbours, and a draw.
    seen: u64,
}

fn colony<S: siren::spaces::Space<Ant>>(space: S, count: u32) -> Population<Ant, S> {
    let mut ants = Population::new(space);
    let ant = |k: u32| Ant {
        pos: Vec2::new((k * 7 % 20) as f32, (k * 13 % 19) as f32),
        is_active: k % 5 < 2,
        name: k.to_string(),
        seen: 0,
    };
    ants.spawn_all((0..count).map(ant)).unwrap();
    ants
}

fn all_of<S: siren::spaces::Space<Ant>>(ants: &Population<Ant, S>) -> Vec<(AgentId, Ant)> {
    ants.iter().map(|ant| (ant.id, ant.to_agent())).collect()
}

#[kernel]
fn cycle(me: &mut Ant, fate: &mut Fate<Ant>, rng: &mut Draws) {
    if me.is_active {
        me.pos += 30.0 * rng.direction();
        match rng.below(4) {
            0 => fate.die(),
            1 => fate.spawn(me),
            _ => {}
        }
    }
}

#[kernel]
fn in_field(me: &mut Ant, near: Neighbors<Ant>) {
    for other in near {
        me.seen += if me.is_active { other.id.get() + other.seen } else { 0 };
    }
}

#[kernel]
fn on_network(me: &mut Ant, near: Links<Ant>) {
    for other in near {
        me.seen += if me.is_active { other.id.get() + other.seen } else { 0 };
    }
}

/// Runs two rounds of passes over all ants, and over the active ones alone, which must come to the same.
fn compare<S: siren::spaces::Space<Ant>>(
    start: &Population<Ant, S>,
    pass: impl Fn(&mut Population<Ant, S>, Option<&Subset<Ant>>, &mut Context) -> Result + Sync,
) {
    let after = |run: &Run, selects: bool| {
        let mut ants = start.clone();
        with_context(run.clone(), |ctx| {
            for _ in 0..2 {
                let active = selects.then(|| ants.select(|ant| ant.is_active));
                pass(&mut ants, active.as_ref(), ctx).unwrap();
            }
        });
        all_of(&ants)
    };
    let expected = after(&Run::steps(1), false);
    assert_ne!(expected, all_of(start));
    for (name, run) in engines(true) {
        assert!(on_threads(3, || after(&run, true)) == expected, "{name}");
    }
}

#[test]
fn a_pass_over_a_subset_does_what_a_pass_over_all_does_to_those_agents() {
    let in_torus = colony(Field2D::torus(20.0, 20.0).unwrap(), 1501);
    compare(&in_torus, |ants, active, ctx| match active {
        Some(active) => ants.run_on(active, cycle, (), ctx),
        None => ants.run(cycle, (), ctx),
    });
    compare(&in_torus, |ants, active, ctx| match active {
        Some(active) => ants.run_near_on(active, 1.5, in_field, (), ctx),
        None => ants.run_near(1.5, in_field, (), ctx),
    });
    compare(&in_torus, |ants, active, ctx| match active {
        Some(active) => ants.update_near_on(active, 1.5, (), ctx, |me, near, (), _| {
            me.seen += near.iter().map(|it| it.id.get() + it.seen).sum::<u64>()
        }),
        None => ants.run_near(1.5, in_field, (), ctx),
    });
    let mut linked = colony(Network::undirected(), 1501);
    with_context(Run::steps(1), |ctx| linked.wire(Topology::Random { edges: 4000 }, ctx.rng())).unwrap();
    compare(&linked, |ants, active, ctx| match active {
        Some(active) => ants.run_near_on(active, on_network, (), ctx),
        None => ants.run_near(on_network, (), ctx),
    });
    compare(&linked, |ants, active, ctx| match active {
        Some(active) => ants.update_near_on(active, (), ctx, |me, near, (), _| {
            me.seen += near.iter().map(|it| it.id.get() + it.seen).sum::<u64>()
        }),
        None => ants.run_near(on_network, (), ctx),
    });
}

#[test]
fn a_subset_stays_the_same_agents() {
    let mut ants = colony(Field2D::torus(20.0, 20.0).unwrap(), 70_001);
    let active = ants.select(|ant| ant.is_active);
    assert_eq!(active.ids(), Vec::from_iter(ants.iter().filter(|ant| ant.is_active).map(|ant| ant.id)));
    ants.retain(|ant| ant.id.get() % 5 != 0);
    ants.edit_each(|ant| ant.is_active = false).unwrap();
    let listed: Subset<Ant> = [2, 5, 2].map(AgentId::new).into_iter().collect();
    with_context(Run::steps(1), |ctx| {
        [&active, &listed].map(|subset| ants.update_on(subset, (), ctx, |me, (), _| me.seen += 1).unwrap())
    });
    assert!(ants.iter().all(|ant| ant.seen == u64::from(ant.id.get() % 5 == 1 || ant.id.get() == 2)));
}

#[derive(Agent, Clone, PartialEq, Debug)]
struct Patient {
    partner: Option<AgentId>,
    eldest: AgentId,
    since: Option<f32>,
    band: u8,
    risk: f32,
}

#[kernel]
fn own_id(me: &mut Patient) -> AgentId {
    me.id
}

#[kernel]
fn review(me: &mut Patient, now: Now) {
    if let Some(partner) = me.partner {
        me.eldest = if partner < own_id(me) { partner } else { me.id };
    }
    me.partner = if me.partner == Some(me.id) { None } else { me.partner };
    me.since = match me.since {
        Some(day) if day > 1.0 => Some(day.cbrt() + day.atan2(2.0) + day.ln_1p() + (-day).exp_m1()),
        Some(_) => None,
        None => Some((now.time + now.dt) as f32 + now.step as f32),
    };
    me.risk = me.since.unwrap_or(-1.0);
}

#[kernel]
fn look_up(me: &mut Patient, risks: &[f32], rng: &mut Draws) {
    if me.band < 200 {
        me.risk = risks[me.band as usize] + risks[risks.len() - 1] + rng.weighted(risks) as f32;
    }
}

fn patients() -> Population<Patient> {
    let mut all = Population::default();
    for k in 0..37_u64 {
        let id = |k: u64| AgentId::new((k % 2) << 40 | k);
        let since = [None, Some(0.5), Some(8.0)][k as usize % 3];
        let patient = Patient {
            partner: (k % 4 > 0).then(|| id(k * 3 % 10)),
            eldest: id(0),
            since,
            band: [0, 2, 255][k as usize % 3],
            risk: 0.0,
        };
        all.spawn_with_id(id(k), patient).unwrap();
    }
    all
}

#[test]
fn a_kernel_reads_ids_options_and_the_time() {
    for (name, run) in engines(true) {
        let mut all = patients();
        with_context(run, |ctx| all.run(review, (), ctx)).unwrap();
        for (old, new) in patients().iter().zip(all.iter()) {
            assert_eq!(new.eldest, old.partner.map_or(old.eldest, |partner| partner.min(old.id)), "{name}");
            assert_eq!(new.partner, old.partner.filter(|&partner| partner != old.id), "{name}");
            let curious = 2.0 + 8.0_f32.atan2(2.0) + 9.0_f32.ln() + (-8.0_f32).exp_m1();
            let expected = old.since.map_or(2.0, |day| if day > 1.0 { curious } else { -1.0 });
            assert!((new.risk - expected).abs() < 1e-5 && new.since.is_some() == (expected > 0.0), "{name}");
        }
    }
}

#[component]
struct Clinic {
    risks: Vec<f32>,
    #[agents]
    patients: Population<Patient>,
}

impl Model for Clinic {
    fn step(&mut self, ctx: &mut Context) -> Result {
        self.patients.run(look_up, &self.risks, ctx)
    }
}

#[test]
fn a_kernel_looks_values_up_in_a_slice() {
    for (name, run) in engines(true) {
        let solution =
            run.save(["patients.risk"]).solve(Clinic { risks: vec![0.0, 0.0, 0.5], patients: patients() }).unwrap();
        let risks: ById<f32> = solution.last("patients.risk").unwrap();
        let expected = |band| if band == 255 { 0.0 } else { 2.5 + f32::from(band) / 4.0 };
        assert!(patients().iter().all(|it| risks.get(it.id) == Some(&expected(it.band))), "{name}");
    }
    for level in levels() {
        let outcome = Run::steps(1).simd(level).solve(Clinic { risks: vec![1.0], patients: patients() });
        assert_fails(outcome, &["the kernel `look_up`", "the len is 1 but the index is 2"]);
    }
}

#[derive(Agent, Clone, Default)]
struct Diary {
    time: f64,
    steps: u64,
}

#[kernel]
fn note(me: &mut Diary, now: Now) {
    me.time = now.time + now.dt;
    me.steps += now.step;
}

#[component]
struct Diarists {
    #[agents]
    all: Population<Diary>,
}

impl Model for Diarists {
    fn init(&mut self, _: &mut Context) -> Result {
        self.all.spawn_batch(20, Diary::default)
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        self.all.run(note, (), ctx)
    }
}

#[test]
fn a_kernel_sees_the_time_and_the_step_go_on() {
    let gpu = crate::support::on_gpu(1).map(|_| siren::Backend::Gpu);
    let runs = levels().into_iter().map(|level| Run::span(5.0, 9.0).simd(level));
    for run in runs.chain(gpu.map(|gpu| Run::span(5.0, 9.0).backend(gpu))) {
        let solution = run.save(["all.time", "all.steps"]).solve(Diarists::default()).unwrap();
        assert_eq!(solution.last::<ById<f64>>("all.time").unwrap().values(), [9.0; 20]);
        assert_eq!(solution.last::<ById<u64>>("all.steps").unwrap().values(), [1 + 2 + 3 + 4; 20]);
    }
}

#[test]
fn a_filter_goes_in_id_order_whatever_the_order_of_storage() {
    let mut all = Population::<Diary>::default();
    all.spawn_all((0..300).map(|steps| Diary { time: 0.0, steps })).unwrap();
    for gone in [300, 0, 150, 297] {
        all.remove(AgentId::new(gone));
        let expected = Vec::from_iter((0..300).filter(|&k| k % 3 == 0 && all.contains(AgentId::new(k))));
        assert_eq!(Vec::from_iter(all.iter().filter(|it| it.steps % 3 == 0).map(|it| it.id.get())), expected);
        assert_eq!(all.count(|it| it.steps % 3 == 0), expected.len());
    }
}
