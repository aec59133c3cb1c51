//! Wolves, sheep and grass: two types of agent that take turns, are born and die.

use siren::prelude::*;

const SHEEP_MEAL: f32 = 5.0;
const WOLF_MEAL: f32 = 13.0;

#[derive(Agent, Clone)]
struct Sheep {
    #[agent(position)]
    cell: IVec2,
    energy: f32,
}

#[derive(Agent, Clone)]
struct Wolf {
    #[agent(position)]
    cell: IVec2,
    energy: f32,
}

/// Sheep eat grass and wolves eat sheep. Both wander, breed, and starve when their energy runs out.
#[component]
struct WolfSheep {
    #[param(default = 100)]
    size: u32,
    #[param(default = 1_000)]
    initial_sheep: usize,
    #[param(default = 500)]
    initial_wolves: usize,
    /// The steps that eaten grass counts down before it grows.
    #[param(default = 10, range = 1..=1000)]
    regrowth: u16,
    /// The chance that a sheep breeds in a step.
    #[param(default = 0.4, range = 0.0..=1.0, live)]
    sheep_birth: f32,
    #[param(default = 0.2, range = 0.0..=1.0, live)]
    wolf_birth: f32,
    #[agents]
    sheep: Population<Sheep, DenseGrid2D>,
    #[agents]
    wolves: Population<Wolf, DenseGrid2D>,
    /// The steps until each cell has grass, which is 0 where it has.
    #[state]
    bare_for: DenseNumberGrid2D<u16>,
    #[output(self.sheep.len())]
    sheep_alive: usize,
    #[output(self.wolves.len())]
    wolves_alive: usize,
    #[output(self.bare_for.count(|&steps| steps == 0))]
    grass_grown: usize,
    #[output(Some(self.wolves.mean(|wolf| wolf.energy)).filter(|mean| !mean.is_nan()))]
    mean_wolf_energy: Option<f64>,
}

impl Behavior<WolfSheep> for Sheep {
    fn step(&mut self, world: &mut WolfSheep, turn: &mut Turn) -> Result {
        self.cell = world.sheep.space().random_step(self.cell, Moore(1), turn);
        self.energy -= 1.0;
        if world.bare_for[self.cell] == 0 {
            world.bare_for[self.cell] = world.regrowth + 1;
            self.energy += SHEEP_MEAL;
        }
        if self.energy < 0.0 {
            turn.die();
        } else if turn.chance(world.sheep_birth) {
            self.energy /= 2.0;
            world.sheep.spawn(self.clone())?;
        }
        Ok(())
    }
}

impl Behavior<WolfSheep> for Wolf {
    fn step(&mut self, world: &mut WolfSheep, turn: &mut Turn) -> Result {
        self.cell = world.wolves.space().random_step(self.cell, Moore(1), turn);
        self.energy -= 1.0;
        if let Some(prey) = turn.pick(world.sheep.at(self.cell)).map(|sheep| sheep.id) {
            world.sheep.remove(prey);
            self.energy += WOLF_MEAL;
        }
        if self.energy < 0.0 {
            turn.die();
        } else if turn.chance(world.wolf_birth) {
            self.energy /= 2.0;
            world.wolves.spawn(self.clone())?;
        }
        Ok(())
    }
}

impl Model for WolfSheep {
    fn init(&mut self, ctx: &mut Context) -> Result {
        let (grid, rng) = (DenseGrid2D::bounded(self.size, self.size)?, ctx.rng());
        (self.sheep, self.wolves) = (Population::new(grid), Population::new(grid));
        let mut start = |meal: f32| (grid.random_cell(rng), rng.below(2 * meal as u32) as f32);
        self.sheep.spawn_batch(self.initial_sheep, || {
            let (cell, energy) = start(SHEEP_MEAL);
            Sheep { cell, energy }
        })?;
        self.wolves.spawn_batch(self.initial_wolves, || {
            let (cell, energy) = start(WOLF_MEAL);
            Wolf { cell, energy }
        })?;
        self.bare_for = DenseNumberGrid2D::like(&grid, 0)?;
        self.bare_for.fill_with(|_| if rng.chance(0.5) { 0 } else { 1 + rng.below(self.regrowth.into()) as u16 });
        Ok(())
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        self.take_turns::<(Sheep, Wolf)>(Order::ByType, ctx)?;
        self.bare_for.update(|_, steps| *steps = steps.saturating_sub(1));
        Ok(())
    }

    fn view(&self, scene: &mut Scene) {
        let grass = Color::GREEN.mix(Color::DARK, 0.5);
        scene.cells(self.bare_for.size(), |cell| if self.bare_for[cell] == 0 { grass } else { Color::DARK });
        self.sheep.iter().for_each(|sheep| scene.cell(sheep.cell, Color::SKY));
        self.wolves.iter().for_each(|wolf| scene.cell(wolf.cell, Color::RED));
        for (name, color) in [("grass", grass), ("sheep", Color::SKY), ("wolves", Color::RED)] {
            scene.legend(name, color);
        }
    }
}

/// The model, ready to run.
pub fn problem() -> Problem {
    Problem::from(WolfSheep::default()).with_length(Length::Steps(100))
}
