//! Random numbers that survive an intervention.

use std::collections::HashSet;

use siren::prelude::*;

use crate::support::{assert_mean, engines, with_context};

#[derive(Agent, Clone, Default, PartialEq, Debug)]
struct Drawer {
    laps: u32,
    optional: [u32; 2],
    usual: [u32; 4],
}

#[kernel]
fn word(rng: &mut Draws) -> u32 {
    rng.below(u32::MAX)
}

#[kernel]
fn draw(me: &mut Drawer, intervenes: &bool, rng: &mut Draws) {
    if *intervenes {
        me.optional = [rng.below(u32::MAX), word(rng)];
    }
    me.usual[0] = rng.below(u32::MAX);
    for _ in 0..me.laps {
        me.usual[1] = me.usual[2];
        me.usual[2] = word(rng);
    }
    me.usual[3] = word(rng);
}

#[kernel]
fn another(me: &mut Drawer, rng: &mut Draws) {
    me.optional[0] = rng.below(u32::MAX);
}

mod moved {
    use super::*;

    /// The same kernel in another place, with other lines between its draws.
    #[kernel]
    pub(super) fn another(me: &mut Drawer, rng: &mut Draws) {
        let most = u32::MAX;
        let _ = rng.chance(0.5_f32);

        me.optional[0] = rng.below(most);
    }
}

fn after(run: &Run, passes: impl FnOnce(&mut Population<Drawer>, &mut Context) -> Result) -> Vec<Drawer> {
    with_context(run.clone(), |ctx| {
        let mut all = Population::default();
        all.spawn_all((0..50).map(|k| Drawer { laps: 2 + k % 3, ..Drawer::default() })).unwrap();
        passes(&mut all, ctx).unwrap();
        all.iter().map(|it| it.to_agent()).collect()
    })
}

#[test]
fn a_conditional_draw_or_pass_shifts_no_other_and_no_two_draws_repeat() {
    let expected = after(&engines(false)[0].1, |all, ctx| all.run(draw, true, ctx));
    for (name, run) in engines(true) {
        let usual = |all: Vec<Drawer>| Vec::from_iter(all.into_iter().map(|it| it.usual));
        assert_eq!(after(&run, |all, ctx| all.run(draw, true, ctx)), expected, "{name}");
        assert_eq!(usual(after(&run, |all, ctx| all.run(draw, false, ctx))), usual(expected.clone()), "{name}");
        let later = after(&run, |all, ctx| {
            all.run(another, (), ctx)?;
            all.update(ctx, |me, rng| me.optional[0] = rng.below(9))?;
            all.run(draw, true, ctx)
        });
        assert_eq!(later, expected, "{name}");

        let twice = after(&run, |all, ctx| all.run(draw, true, ctx).and_then(|()| all.run(draw, true, ctx)));
        let words = twice.iter().chain(&expected).flat_map(|it| it.optional.into_iter().chain(it.usual));
        assert_eq!(words.collect::<HashSet<_>>().len(), 2 * 50 * 6, "{name}");
    }
}

#[test]
fn moving_a_kernel_or_adding_a_draw_of_another_kind_changes_no_number() {
    let run = Run::steps(1);
    assert_eq!(
        after(&run, |all, ctx| all.run(another, (), ctx)),
        after(&run, |all, ctx| all.run(moved::another, (), ctx))
    );
}

#[component]
struct Asker {
    #[param]
    disturbs: bool,
    #[state]
    numbers: [f64; 7],
}

impl Model for Asker {
    fn step(&mut self, ctx: &mut Context) -> Result {
        let [a, b] = [3, 4].map(AgentId::new);
        if self.disturbs {
            ctx.rng().chance(0.5);
            ctx.keyed("other").agent(a).chance(0.5);
        }
        let (daily, other) = (ctx.keyed("meet"), ctx.keyed("test"));
        let all = [
            ctx.keyed_for_run("meet").agent(a),
            daily.agent(a),
            daily.agent(b),
            daily.pair(a, b),
            daily.pair(b, a),
            daily.with(0).agent(a),
            other.agent(a),
        ];
        self.numbers = all.map(|mut rng| rng.uniform(0.0, 1.0));
        Ok(())
    }
}

#[test]
fn keyed_draws_follow_from_their_key_alone() {
    let rows = |disturbs, seed| {
        let solution = Run::steps(3).seed(seed).solve(Asker { disturbs, ..Default::default() }).unwrap();
        solution.series::<[f64; 7]>("numbers").unwrap().split_off(1)
    };
    let plain = rows(false, 1);
    assert_eq!(plain, rows(true, 1));
    assert!(plain.iter().all(|row| row[0] == plain[0][0]));
    let distinct: HashSet<_> = plain.iter().chain(&rows(false, 2)).flatten().map(|x| x.to_bits()).collect();
    assert_eq!(distinct.len(), 2 * (1 + 3 * 6));
}

#[test]
fn the_draws_of_neighbouring_ids_and_pairs_are_uniform_and_uncorrelated() {
    let keyed = with_context(Run::steps(1), |ctx| ctx.keyed("meet"));
    let of = |a: u64, b: u64| keyed.pair(AgentId::new(a), AgentId::new(b)).uniform(-1.0, 1.0);
    let pairs = || (0..200).flat_map(|a| (0..200).map(move |b| (a, b)));
    assert_mean(pairs().map(|(a, b)| of(a, b)), 0.0);
    assert_mean(pairs().map(|(a, b)| of(a, b) * of(a, b)), 1.0 / 3.0);
    for (up, right) in [(0, 1), (1, 0), (1, 1)] {
        assert_mean(pairs().map(|(a, b)| of(a, b) * of(a + up, b + right)), 0.0);
    }
    assert_mean(pairs().filter(|(a, b)| a < b).map(|(a, b)| of(a, b) * of(b, a)), 0.0);
}
