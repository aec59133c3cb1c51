//! Passes over agents that move slowly, and so find their neighbours in lists.

use proptest::prelude::*;
use siren::prelude::*;
use siren::testing::Kit;

use crate::support::{cases, levels};

#[derive(Agent, Clone)]
struct Grain {
    #[agent(position)]
    pos: Vec3,
    drift: Vec3,
    /// How many neighbours it has, the wrapping sum of their ids, and a sum whose bits depend on their order.
    count: u32,
    ids: u64,
    pull: f32,
}

#[kernel]
fn look(me: &mut Grain, near: Neighbors<Grain>) {
    me.count = 0;
    me.ids = 0;
    for other in near {
        me.count += 1;
        me.ids = me.ids.wrapping_add(other.id.get());
        me.pull += other.offset.dot(other.drift);
    }
}

#[component]
struct Sand {
    count: usize,
    speed: f32,
    is_torus: bool,
    is_checked: bool,
    #[agents]
    grains: Population<Grain, Field3D>,
}

impl Model for Sand {
    fn init(&mut self, ctx: &mut Context) -> Result {
        let field = if self.is_torus { Field3D::torus(9.0, 6.0, 4.0) } else { Field3D::bounded(9.0, 6.0, 4.0) };
        self.grains = Population::new(field?.with_origin(Vec3::new(-3.3, 100.0, 0.0))?);
        let grain = |pos, drift| Grain { pos, drift, count: 0, ids: 0, pull: 0.0 };
        self.grains.scatter(self.count, ctx.rng(), |pos, _, rng| grain(pos, self.speed * rng.direction3()))
    }

    /// Moves in most steps, with now and then a birth, a death, a smaller radius or a subset.
    fn step(&mut self, ctx: &mut Context) -> Result {
        let (step, is_chosen) = (ctx.step(), |id: AgentId| id.get().is_multiple_of(3));
        if !(2..9).contains(&(step % 30)) {
            self.grains.update(ctx, |me, _| {
                me.pos += me.drift;
                match (step, me.id.get()) {
                    (17, 5) => me.die(),
                    (23, 7) => me.spawn(me.to_agent()),
                    _ => {}
                }
            })?;
        }
        let radius = if step % 5 == 0 { 0.8 } else { 1.0 };
        if step % 4 == 0 {
            let chosen = self.grains.select(|grain| is_chosen(grain.id));
            self.grains.run_near_on(&chosen, radius, look, (), ctx)?;
        } else {
            self.grains.run_near(radius, look, (), ctx)?;
        }
        let all = Vec::from_iter(self.grains.iter().map(|grain| (grain.id, grain.pos)));
        for me in self.grains.iter().filter(|me| self.is_checked && (step % 4 != 0 || is_chosen(me.id))) {
            let is_near = |pos| self.grains.space().offset(me.pos, pos).length_squared() <= radius * radius;
            let near = all.iter().filter(|&&(id, pos)| id != me.id && is_near(pos));
            let found = near.fold((0, 0_u64), |(count, ids), (id, _)| (count + 1, ids.wrapping_add(id.get())));
            assert_eq!((me.count, me.ids), found, "step {step}");
        }
        Ok(())
    }
}

proptest! {
    #![proptest_config(cases(12))]

    #[test]
    fn lists_find_just_the_neighbors(count in 120..1100_usize, speed in 0.0..0.025_f32, is_torus: bool, level in prop::sample::select(levels())) {
        Run::steps(32).simd(level).solve(Sand { count, speed, is_torus, is_checked: true, ..Default::default() }).unwrap();
    }
}

#[test]
fn a_run_that_is_resumed_at_any_step_keeps_its_bits() -> Result {
    let sand = Sand { count: 700, speed: 0.012, is_torus: true, ..Default::default() };
    let mut run = Run::steps(40).init(sand.clone())?;
    let mut checkpoints = Vec::new();
    for _ in 0..40 {
        checkpoints.push(run.checkpoint()?);
        run.step()?;
    }
    for (done, checkpoint) in (0..).zip(&checkpoints) {
        let mut resumed = Run::steps(40 - done).init(Problem::from(sand.clone()).resume(checkpoint)?)?;
        while resumed.step()? {}
        assert_eq!(resumed.digest(), run.digest(), "from step {done}");
    }
    Kit::default().steps(40).check(sand)
}
