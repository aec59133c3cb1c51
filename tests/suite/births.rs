//! Births and deaths in passes.

use std::collections::BTreeMap;

use siren::SimdLevel;
use siren::prelude::*;
use siren::testing::Kit;

use crate::support::{assert_near, levels, on_threads, sorted, with_context};

#[derive(Agent, Clone)]
struct Yeast {
    #[agent(position)]
    pos: Vec2,
    family: u32,
    /// Not a type that kernels compute with.
    name: String,
}

/// Has a Binomial(2, 0.15) brood, and dies with chance 0.25.
#[kernel]
fn cycle(me: &mut Yeast, fate: &mut Fate<Yeast>, rng: &mut Draws) {
    for _ in 0..2 {
        me.pos += rng.direction();
        if rng.chance(0.15) {
            fate.spawn(me);
        }
    }
    if rng.chance(0.25) {
        fate.die();
    }
}

#[component]
struct Culture {
    #[param(default = 700)]
    count: u32,
    #[param]
    closure: bool,
    /// Whether the closure has neighbours, so that the lanes are sorted.
    #[param]
    sorts: bool,
    /// A family to remove at step 3.
    #[param]
    doomed: Option<u32>,
    #[agents]
    cells: Population<Yeast, Field2D>,
    #[output(self.cells.len())]
    alive: usize,
}

impl Model for Culture {
    fn init(&mut self, _: &mut Context) -> Result {
        self.cells = Population::new(Field2D::torus(30.0, 30.0)?);
        self.cells.spawn_all((0..self.count).map(|family| Yeast {
            pos: Vec2::ZERO,
            family,
            name: (family % 10).to_string(),
        }))
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        if ctx.step() == 3 {
            self.cells.retain(|cell| Some(cell.family) != self.doomed);
        }
        if !self.closure {
            return self.cells.run(cycle, (), ctx);
        }
        let rule = |me: &mut YeastMut<'_>, rng: &mut Draws| {
            for _ in 0..2 {
                me.pos += rng.direction();
                if rng.chance(0.15) {
                    me.spawn(me.to_agent());
                }
            }
            if rng.chance(0.25) {
                me.die();
            }
        };
        match self.sorts {
            true => self.cells.update_near(0.01, ctx, |me, _, rng| rule(me, rng)),
            false => self.cells.update(ctx, rule),
        }
    }
}

fn survivors(culture: Culture, run: Run) -> BTreeMap<AgentId, (u32, Vec2)> {
    let mut run = run.init(culture).unwrap();
    while run.step().unwrap() {}
    let cells = &run.component::<Culture>("culture").unwrap().cells;
    assert!(
        cells
            .iter()
            .all(|cell| *cell.name == (cell.family % 10).to_string() && cells.get(cell.id).unwrap().pos == cell.pos)
    );
    cells.iter().map(|cell| (cell.id, (cell.family, cell.pos))).collect()
}

#[test]
fn a_hundred_thousand_agents_have_the_same_ids_order_and_state_on_any_threads() {
    let culture = || Culture { count: 100_000, ..Culture::default() };
    let digest = |threads| on_threads(threads, || Run::steps(4).solve(culture()).unwrap());
    assert_eq!(digest(1).digest(), digest(7).digest());
    // A Galton-Watson process, whose mean and variance per parent are 1.05 and 0.4425.
    let (mean, variance) = (1.05_f64.powi(4), 0.4425 * 1.05_f64.powi(3) * (1.05_f64.powi(4) - 1.0) / 0.05);
    assert_near(digest(2).last::<f64>("alive").unwrap(), 1e5 * mean, 5.0 * (1e5 * variance).sqrt());
    Kit::default().check(Culture::default()).unwrap();
}

#[test]
fn children_get_the_same_ids_at_any_simd_level_and_in_any_order_of_storage() {
    let reference = survivors(Culture::default(), Run::steps(8).simd(SimdLevel::Scalar));
    let by_closure = |sorts| survivors(Culture { closure: true, sorts, ..Culture::default() }, Run::steps(8));
    assert_eq!(by_closure(true), by_closure(false));
    levels()
        .into_iter()
        .for_each(|level| assert_eq!(survivors(Culture::default(), Run::steps(8).simd(level)), reference));
}

#[test]
fn removing_a_family_changes_no_other_ids_or_draws() {
    let mut baseline = survivors(Culture::default(), Run::steps(12));
    let (&doomed, _) = baseline
        .values()
        .fold(BTreeMap::new(), |mut sizes, (family, _)| {
            *sizes.entry(family).or_insert(0) += 1;
            sizes
        })
        .into_iter()
        .max_by_key(|&(_, size)| size)
        .unwrap();
    let without = survivors(Culture { doomed: Some(doomed), ..Culture::default() }, Run::steps(12));
    baseline.retain(|_, (family, _)| *family != doomed);
    assert_eq!(without, baseline);
}

#[test]
fn ids_are_never_reused_and_later_births_have_larger_ones() {
    let solution = Run::steps(30).save(["#ids"]).solve(Culture { count: 50, ..Culture::default() }).unwrap();
    let ids: Vec<Vec<AgentId>> = solution["#ids"].iter().map(|ids| ids.to().unwrap()).collect();
    let mut largest = ids[0][49];
    for pair in ids.windows(2) {
        assert!(pair[1].iter().all(|id| pair[0].contains(id) || *id > largest));
        largest = largest.max(*pair[1].last().unwrap());
    }
}

#[test]
fn an_edit_can_die_and_spawn_too() -> Result {
    let mut cells: Population<Yeast> = Population::default();
    cells.spawn_all((0..4).map(|family| Yeast { pos: Vec2::ZERO, family, name: String::new() }))?;
    cells.edit_each(|me| if me.family % 2 == 0 { me.die() } else { me.spawn(me.to_agent()) })?;
    cells.edit(AgentId::new(1), |me| me.die())?;
    assert_eq!(cells.iter().map(|cell| (cell.id.get(), cell.family)).collect::<Vec<_>>(), [(3, 3), (4, 1), (5, 3)]);
    with_context(Run::steps(1), |ctx| cells.update(ctx, |me, _| me.die()))?;
    assert!(cells.is_empty());
    Ok(())
}

#[test]
fn a_handle_names_its_agent_across_steps() -> Result {
    let mut cells = Population::new(Field2D::torus(30.0, 30.0)?);
    let yeast = |family: u32| Yeast { pos: Vec2::ZERO, family, name: family.to_string() };
    let ids = (0..9_000).map(|family| cells.spawn(yeast(family))).collect::<Result<Vec<_>>>()?;
    // The first two steps have enough deaths and births to carry them out all at once.
    for every in [2, 3, 101] {
        let (before, dying) = (cells.len(), cells.count(|cell| cell.family % every == 1));
        let parents = cells.count(|cell| cell.family % every == 0);
        with_context(Run::steps(1), |ctx| {
            cells.update_near(0.01, ctx, |me, _, rng| {
                me.pos += 9.0 * rng.direction();
                match me.family % every {
                    0 => me.spawn(me.to_agent()),
                    1 => me.die(),
                    _ => {}
                }
            })
        })?;
        assert_eq!(cells.len(), before - dying + parents);
    }
    for (family, id) in (0..).zip(ids) {
        let lives = [2, 3, 101].iter().all(|every| family % every != 1);
        assert_eq!(
            cells.get(id).map(|cell| (cell.family, cell.name.clone())),
            lives.then(|| (family, family.to_string()))
        );
    }
    Ok(())
}

#[derive(Agent, Clone, Debug, PartialEq)]
struct Fish {
    age: u32,
    length: f32,
    stock: u32,
}

#[kernel]
fn breed(me: &mut Fish, fate: &mut Fate<Fish>, rng: &mut Draws) {
    for age in 0..me.age % 3 {
        fate.spawn(Fish { age, length: me.length + me.age as f32, ..*me });
    }
    if me.stock == 7 {
        fate.spawn(Fish { age: 9, length: rng.uniform(1.0, 1.0), stock: 99 });
    }
}

#[test]
fn a_kernel_builds_children_and_leaves_their_parent_as_it_was() {
    let parents = Vec::from_iter((0..40).map(|k| Fish { age: k, length: 0.5, stock: k }));
    let young =
        |it: &Fish| (0..it.age % 3).map(|age| (age, (0.5 + it.age as f32).to_bits(), it.stock)).collect::<Vec<_>>();
    let all = parents.iter().map(|it| (it.age, it.length.to_bits(), it.stock)).chain(parents.iter().flat_map(young));
    let expected = sorted(all.chain([(9, 1_f32.to_bits(), 99)]));
    for level in levels() {
        let mut fish = Population::<Fish>::default();
        fish.spawn_all(parents.clone()).unwrap();
        with_context(Run::steps(1).simd(level), |ctx| fish.run(breed, (), ctx)).unwrap();
        assert_eq!(sorted(fish.iter().map(|it| (it.age, it.length.to_bits(), it.stock))), expected, "{level:?}");
    }
}
