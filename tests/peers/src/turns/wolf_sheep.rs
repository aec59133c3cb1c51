//! `wolf-sheep` by hand and on krABMaga.

use krabmaga::engine::agent::Agent;
use krabmaga::engine::fields::dense_object_grid_2d::DenseGrid2D;
use krabmaga::engine::location::Int2D;
use krabmaga::engine::schedule::Schedule;
use krabmaga::engine::state::State;
use siren::rand::RngExt;
use siren::rand::seq::{IndexedRandom, SliceRandom};

use super::{Comparison, Rival, Rng, krab};

pub const COMPARISON: Comparison = Comparison {
    name: "wolf-sheep",
    parameters: &["size", "initial_sheep", "initial_wolves", "regrowth", "sheep_birth", "wolf_birth"],
    sizes: [
        &[25.0, 60.0, 40.0, 20.0, 0.2, 0.1],
        &[100.0, 1e3, 500.0, 10.0, 0.4, 0.2],
        &[1e3, 1e5, 5e4, 10.0, 0.4, 0.2],
    ],
    steps: 100,
    outputs: &["sheep_alive", "wolves_alive", "grass_grown"],
    by_hand: |values, rng| Box::new(Herds::new(values, rng)),
    krabmaga: |values, rng| {
        let Herds { meadow, herds, .. } = Herds::new(values, rng);
        let sheep = DenseGrid2D::new(meadow.size, meadow.size);
        let mut world = KrabHerds { meadow, sheep, alive: Vec::new(), counts: [0; 2], born: Vec::new() };
        for kind in [SHEEP, WOLF] {
            herds[kind].iter().for_each(|&animal| world.add(kind, animal));
        }
        let first = std::mem::take(&mut world.born).into_iter().map(|one| (one, one.kind as i32));
        krab::start(world, first)
    },
};

const SHEEP: usize = 0;
const WOLF: usize = 1;
const MEALS: [f32; 2] = [5.0, 13.0];

#[derive(Clone, Copy)]
struct Animal {
    x: i32,
    y: i32,
    energy: f32,
}

/// The rules that need no other animal.
struct Meadow {
    size: i32,
    regrowth: u16,
    births: [f32; 2],
    bare_for: Vec<u16>,
    rng: Rng,
}

impl Meadow {
    fn cell(&self, me: &Animal) -> usize {
        (me.y * self.size + me.x) as usize
    }

    fn wander(&mut self, me: &mut Animal) {
        const STEPS: [(i32, i32); 8] = [(-1, -1), (0, -1), (1, -1), (-1, 0), (1, 0), (-1, 1), (0, 1), (1, 1)];
        loop {
            let (dx, dy) = STEPS[self.rng.random::<u32>() as usize % 8];
            if (0..self.size).contains(&(me.x + dx)) && (0..self.size).contains(&(me.y + dy)) {
                return *me = Animal { x: me.x + dx, y: me.y + dy, energy: me.energy - 1.0 };
            }
        }
    }

    fn graze(&mut self, me: &mut Animal) {
        let cell = self.cell(me);
        if self.bare_for[cell] == 0 {
            self.bare_for[cell] = self.regrowth + 1;
            me.energy += MEALS[SHEEP];
        }
    }

    fn breed(&mut self, kind: usize, me: &mut Animal) -> Option<Animal> {
        (me.energy >= 0.0 && self.rng.random::<f32>() < self.births[kind]).then(|| {
            me.energy /= 2.0;
            *me
        })
    }

    fn grow(&mut self) {
        self.bare_for.iter_mut().for_each(|steps| *steps = steps.saturating_sub(1));
    }

    fn outputs(&self, [sheep, wolves]: [usize; 2]) -> Vec<f64> {
        [sheep, wolves, self.bare_for.iter().filter(|&&steps| steps == 0).count()].map(|count| count as f64).into()
    }
}

/// No sheep looks for another, so their lists by cell are made once a step, for the wolves.
struct Herds {
    meadow: Meadow,
    herds: [Vec<Animal>; 2],
    sheep_in: Vec<Vec<u32>>,
}

impl Herds {
    fn new(values: &[f64], mut rng: Rng) -> Self {
        let (size, regrowth) = (values[0] as i32, values[3] as u16);
        let herds = [SHEEP, WOLF].map(|kind| {
            let mut below = |limit| rng.random_range(0..limit);
            let one = |_| Animal { x: below(size), y: below(size), energy: below(2 * MEALS[kind] as i32) as f32 };
            (0..values[1 + kind] as usize).map(one).collect()
        });
        let bare_for =
            (0..size * size).map(|_| if rng.random() { 0 } else { rng.random_range(1..=regrowth) }).collect();
        let meadow = Meadow { size, regrowth, births: [values[4] as f32, values[5] as f32], bare_for, rng };
        Self { meadow, herds, sheep_in: vec![Vec::new(); (size * size) as usize] }
    }
}

impl Rival for Herds {
    fn step(&mut self) {
        let Self { meadow, herds: [sheep, wolves], sheep_in } = self;
        sheep.shuffle(&mut meadow.rng);
        for i in 0..sheep.len() {
            meadow.wander(&mut sheep[i]);
            meadow.graze(&mut sheep[i]);
            let lamb = meadow.breed(SHEEP, &mut sheep[i]);
            sheep.extend(lamb);
        }
        sheep.retain(|one| one.energy >= 0.0);
        sheep_in.iter_mut().for_each(Vec::clear);
        sheep.iter().zip(0..).for_each(|(one, i)| sheep_in[meadow.cell(one)].push(i));
        wolves.shuffle(&mut meadow.rng);
        for i in 0..wolves.len() {
            meadow.wander(&mut wolves[i]);
            let here = &mut sheep_in[meadow.cell(&wolves[i])];
            if !here.is_empty() {
                sheep[here.swap_remove(meadow.rng.random_range(0..here.len())) as usize].energy = -1.0;
                wolves[i].energy += MEALS[WOLF];
            }
            let cub = meadow.breed(WOLF, &mut wolves[i]);
            wolves.extend(cub);
        }
        self.herds.iter_mut().for_each(|herd| herd.retain(|one| one.energy >= 0.0));
        self.meadow.grow();
    }

    fn outputs(&self) -> Vec<f64> {
        self.meadow.outputs(self.herds.each_ref().map(Vec::len))
    }
}

#[derive(Clone, Copy)]
struct KrabAnimal {
    id: usize,
    kind: usize,
    animal: Animal,
}

struct KrabHerds {
    meadow: Meadow,
    sheep: DenseGrid2D<usize>,
    /// By id. A sheep that has been eaten learns so here.
    alive: Vec<bool>,
    counts: [usize; 2],
    born: Vec<KrabAnimal>,
}

impl Animal {
    fn place(self) -> Int2D {
        Int2D { x: self.x, y: self.y }
    }
}

impl KrabHerds {
    fn add(&mut self, kind: usize, animal: Animal) {
        let id = self.alive.len();
        self.alive.push(true);
        self.counts[kind] += 1;
        self.born.push(KrabAnimal { id, kind, animal });
        if kind == SHEEP {
            self.sheep.set_object_location(id, &animal.place());
        }
    }

    fn kill(&mut self, kind: usize, id: usize) {
        self.alive[id] = false;
        self.counts[kind] -= 1;
    }
}

impl krab::World for KrabHerds {
    fn outputs(&self) -> Vec<f64> {
        self.meadow.outputs(self.counts)
    }

    fn after_step(&mut self, schedule: &mut Schedule) {
        for one in self.born.drain(..) {
            schedule.schedule_repeating(Box::new(one), schedule.time + 1.0, one.kind as i32);
        }
        self.meadow.grow();
    }
}

impl Agent for KrabAnimal {
    fn step(&mut self, state: &mut dyn State) {
        let (world, me) = (krab::world::<KrabHerds>(state), &mut self.animal);
        if !world.alive[self.id] {
            return;
        }
        let from = me.place();
        world.meadow.wander(me);
        if self.kind == SHEEP {
            world.meadow.graze(me);
            world.sheep.remove_object_location(self.id, &from);
            if me.energy >= 0.0 {
                world.sheep.set_object_location(self.id, &me.place());
            }
        } else if let Some(here) = world.sheep.get_objects_unbuffered(&me.place())
            && let Some(&prey) = here.choose(&mut world.meadow.rng)
        {
            world.sheep.remove_object_location(prey, &me.place());
            world.kill(SHEEP, prey);
            me.energy += MEALS[WOLF];
        }
        if me.energy < 0.0 {
            world.kill(self.kind, self.id);
        } else if let Some(young) = world.meadow.breed(self.kind, me) {
            world.add(self.kind, young);
        }
    }

    fn is_stopped(&mut self, state: &mut dyn State) -> bool {
        !krab::world::<KrabHerds>(state).alive[self.id]
    }
}
