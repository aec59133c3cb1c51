//! `schelling` by hand and on krABMaga.

use krabmaga::engine::agent::Agent;
use krabmaga::engine::fields::dense_number_grid_2d::DenseNumberGrid2D;
use krabmaga::engine::location::Int2D;
use krabmaga::engine::state::State;
use siren::rand::RngExt;
use siren::rand::seq::{SliceRandom, index};

use super::{Comparison, Rival, Rng, krab};

pub const COMPARISON: Comparison = Comparison {
    name: "schelling",
    parameters: &["size", "count", "radius", "wanted"],
    sizes: [&[40.0, 1e3, 1.0, 3.0], &[100.0, 8e3, 2.0, 8.0], &[1000.0, 8e5, 2.0, 8.0]],
    steps: 20,
    outputs: &["happy"],
    by_hand: |values, rng| Box::new(Town::new(values, rng)),
    krabmaga: |values, rng| {
        let Town { size, radius, wanted, residents, rng, .. } = Town::new(values, rng);
        let groups = DenseNumberGrid2D::new(size, size);
        residents.iter().for_each(|one| groups.set_value_location(one.group, &Int2D { x: one.x, y: one.y }));
        krab::start(KrabTown { radius, wanted, groups, happy: 0, rng }, residents.into_iter().map(|one| (one, 0)))
    },
};

#[derive(Clone)]
struct Resident {
    x: i32,
    y: i32,
    /// 1 or 2.
    group: u8,
    happy: bool,
}

/// The grid holds each resident's group, or 0, so that a count of neighbours reads no resident.
struct Town {
    size: i32,
    radius: i32,
    wanted: usize,
    residents: Vec<Resident>,
    groups: Vec<u8>,
    rng: Rng,
}

impl Town {
    fn new(values: &[f64], mut rng: Rng) -> Self {
        let [size, count, radius, wanted] = [0, 1, 2, 3].map(|i| values[i] as usize);
        let mut groups = vec![0; size * size];
        let place = |(n, cell): (usize, usize)| {
            groups[cell] = 1 + (n % 2) as u8;
            Resident { x: (cell % size) as i32, y: (cell / size) as i32, group: groups[cell], happy: false }
        };
        let residents = index::sample(&mut rng, size * size, count).into_iter().enumerate().map(place).collect();
        Self { size: size as i32, radius: radius as i32, wanted, residents, groups, rng }
    }
}

impl Rival for Town {
    fn step(&mut self) {
        let Self { size, radius, .. } = *self;
        let at = |x: i32, y: i32| (y * size + x) as usize;
        self.residents.shuffle(&mut self.rng);
        for me in &mut self.residents {
            let (left, right) = ((me.x - radius).max(0), (me.x + radius).min(size - 1));
            let rows = (me.y - radius).max(0)..(me.y + radius + 1).min(size);
            let alike = |y| self.groups[at(left, y)..=at(right, y)].iter().filter(|&&group| group == me.group).count();
            me.happy = rows.map(alike).sum::<usize>() > self.wanted;
            if !me.happy {
                let from = at(me.x, me.y);
                while self.groups[at(me.x, me.y)] != 0 {
                    (me.x, me.y) = (self.rng.random_range(0..size), self.rng.random_range(0..size));
                }
                self.groups.swap(from, at(me.x, me.y));
            }
        }
    }

    fn outputs(&self) -> Vec<f64> {
        vec![self.residents.iter().filter(|one| one.happy).count() as f64]
    }
}

struct KrabTown {
    radius: i32,
    wanted: usize,
    groups: DenseNumberGrid2D<u8>,
    happy: i32,
    rng: Rng,
}

impl krab::World for KrabTown {
    fn outputs(&self) -> Vec<f64> {
        vec![self.happy.into()]
    }
}

impl Agent for Resident {
    fn step(&mut self, state: &mut dyn State) {
        let KrabTown { radius, wanted, groups, happy, rng } = krab::world(state);
        let span = |at: i32| (at - *radius).max(0)..(at + *radius + 1).min(groups.width);
        let group_at = |x, y| groups.get_value_unbuffered(&Int2D { x, y });
        let alike = |x| span(self.y).filter(|&y| group_at(x, y) == Some(self.group)).count();
        let content = span(self.x).map(alike).sum::<usize>() > *wanted;
        *happy += i32::from(content) - i32::from(std::mem::replace(&mut self.happy, content));
        if !content {
            let from = Int2D { x: self.x, y: self.y };
            while group_at(self.x, self.y).is_some() {
                (self.x, self.y) = (rng.random_range(0..groups.width), rng.random_range(0..groups.width));
            }
            groups.remove_value_location(&from);
            groups.set_value_location(self.group, &Int2D { x: self.x, y: self.y });
        }
    }
}
