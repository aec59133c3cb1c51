//! `flocking` by hand and on krABMaga. Both keep birds in square cells at least as wide as their sight.

use std::fmt;
use std::hash::{Hash, Hasher};

use krabmaga::engine::agent::Agent;
use krabmaga::engine::fields::field_2d::{Field2D, Location2D};
use krabmaga::engine::location::Real2D;
use krabmaga::engine::state::State;
use siren::DVec2;
use siren::rand::RngExt;
use siren::rand::seq::SliceRandom;

use super::{Comparison, Rival, Rng, krab};

pub const COMPARISON: Comparison = Comparison {
    name: "flocking",
    parameters: &["size", "count", "visual_range"],
    sizes: [&[100.0, 200.0, 5.0], &[150.0, 400.0, 15.0], &[1500.0, 4e4, 15.0]],
    steps: 100,
    outputs: &["order"],
    by_hand: |values, rng| Box::new(Flock::new(values, rng)),
    krabmaga: |values, rng| {
        let Flock { sky, birds, .. } = Flock::new(values, rng);
        let field = Field2D::new(sky.cells as f32, sky.cells as f32, 1.0, true);
        birds.iter().for_each(|&bird| field.set_object_location(bird, point(sky.cell(bird.pos))));
        krab::start(KrabFlock { sky, field }, birds.into_iter().map(|bird| (bird, 0)))
    },
};

#[derive(Clone, Copy)]
struct Bird {
    id: usize,
    pos: DVec2,
    vel: DVec2,
}

#[derive(Clone, Copy)]
struct Sky {
    size: f64,
    range: f64,
    /// Along a side.
    cells: usize,
}

impl Sky {
    fn cell(self, pos: DVec2) -> [usize; 2] {
        (pos * (self.cells as f64 / self.size)).to_array().map(|at| (at as usize).min(self.cells - 1))
    }

    /// The bird after its turn, given the birds of any cell.
    #[inline(always)]
    fn fly<I: Iterator<Item = Bird>>(self, me: Bird, birds_in: impl Fn([usize; 2]) -> I) -> Bird {
        let [columns, rows] = self.cell(me.pos).map(|at| {
            [if at == 0 { self.cells - 1 } else { at - 1 }, at, if at + 1 == self.cells { 0 } else { at + 1 }]
        });
        let wrap = |x: f64, low: f64| match x {
            _ if x < low => x + self.size,
            _ if x >= low + self.size => x - self.size,
            _ => x,
        };
        let (mut pull, mut seen) = (DVec2::ZERO, 0);
        for y in rows {
            for x in columns {
                for other in birds_in([x, y]) {
                    let offset = (other.pos - me.pos).map(|x| wrap(x, -0.5 * self.size));
                    if offset.length_squared() <= self.range * self.range && other.id != me.id {
                        pull += 0.03 * offset + 0.05 * other.vel;
                        if offset.length_squared() < 1.0 {
                            pull -= 0.015 * offset;
                        }
                        seen += 1;
                    }
                }
            }
        }
        let vel = (me.vel + pull / f64::from(seen.max(1))).normalize_or(me.vel);
        Bird { pos: (me.pos + vel).map(|x| wrap(x, 0.0)), vel, ..me }
    }
}

fn order<'a>(birds: impl Iterator<Item = &'a Bird>) -> Vec<f64> {
    let (sum, count) = birds.fold((DVec2::ZERO, 0.0), |(sum, count), bird| (sum + bird.vel, count + 1.0));
    vec![sum.length() / count]
}

struct Flock {
    sky: Sky,
    birds: Vec<Bird>,
    cells: Vec<Vec<usize>>,
    turns: Vec<usize>,
    rng: Rng,
}

impl Flock {
    fn new(values: &[f64], mut rng: Rng) -> Self {
        let sky = Sky { size: values[0], range: values[2], cells: (values[0] / values[2]) as usize };
        let (turns, mut cells) = (Vec::from_iter(0..values[1] as usize), vec![Vec::new(); sky.cells * sky.cells]);
        let hatch = |&id: &usize| {
            let pos = sky.size * DVec2::new(rng.random(), rng.random());
            cells[sky.cell(pos)[1] * sky.cells + sky.cell(pos)[0]].push(id);
            Bird { id, pos, vel: DVec2::from_angle(rng.random_range(0.0..std::f64::consts::TAU)) }
        };
        Self { sky, birds: turns.iter().map(hatch).collect(), cells, turns, rng }
    }
}

impl Rival for Flock {
    fn step(&mut self) {
        let Self { sky, birds, cells, turns, rng } = self;
        let number = |[x, y]: [usize; 2]| y * sky.cells + x;
        turns.shuffle(rng);
        for &id in &*turns {
            let from = number(sky.cell(birds[id].pos));
            birds[id] = sky.fly(birds[id], |cell| cells[number(cell)].iter().map(|&other| birds[other]));
            let to = number(sky.cell(birds[id].pos));
            if from != to {
                cells[from].retain(|&other| other != id);
                cells[to].push(id);
            }
        }
    }

    fn outputs(&self) -> Vec<f64> {
        order(self.birds.iter())
    }
}

/// The field is in `f32` and the model in `f64`, so the field is given whole cells.
struct KrabFlock {
    sky: Sky,
    field: Field2D<Bird>,
}

fn point([x, y]: [usize; 2]) -> Real2D {
    Real2D { x: x as f32, y: y as f32 }
}

impl krab::World for KrabFlock {
    fn outputs(&self) -> Vec<f64> {
        order(self.field.bags[1].borrow().iter().flatten())
    }
}

impl Agent for Bird {
    fn step(&mut self, state: &mut dyn State) {
        let KrabFlock { sky, field } = krab::world(state);
        field.remove_object_location(*self, point(sky.cell(self.pos)));
        *self = sky.fly(*self, |cell| field.get_objects_unbuffered(point(cell)).into_iter());
        field.set_object_location(*self, point(sky.cell(self.pos)));
    }
}

impl Location2D<Real2D> for Bird {
    fn get_location(self) -> Real2D {
        Real2D { x: self.pos.x as f32, y: self.pos.y as f32 }
    }

    fn set_location(&mut self, at: Real2D) {
        self.pos = DVec2::new(at.x.into(), at.y.into());
    }
}

impl PartialEq for Bird {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Bird {}

impl Hash for Bird {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

impl fmt::Display for Bird {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.id)
    }
}
