//! Foraging ants: agents on a grid, whose kernel reads layers and deposits on them.

use siren::prelude::*;

#[derive(Choice, Clone, Copy, PartialEq)]
enum Ground {
    Open,
    Obstacle,
    Food,
    Nest,
}

#[derive(Agent, Clone)]
struct Ant {
    #[agent(position)]
    cell: IVec2,
    /// Its last step.
    heading: IVec2,
    laden: bool,
    /// What it adds to its next mark.
    reward: f32,
    deliveries: u32,
}

/// Ants lay one trail on the way out and another on the way home, and each follows the opposite one.
#[component]
struct Ants {
    #[param(default = 2_000)]
    count: usize,
    #[param(default = 200)]
    width: u32,
    #[param(default = 200)]
    height: u32,
    /// How much weaker a trail is for each cell from its source.
    #[param(default = 0.9, range = 0.0..=1.0, live)]
    falloff: f32,
    /// The strength of a trail at the food or the nest.
    #[param(default = 1.0, range = 0.0..=1e6, live)]
    reward: f32,
    /// The chance of going straight on where there is no trail.
    #[param(default = 0.8, range = 0.0..=1.0, live)]
    momentum: f32,
    /// The chance of leaving a trail for a step.
    #[param(default = 0.1, range = 0.0..=1.0, live)]
    random_step: f32,
    /// The share of a trail that lasts a step.
    #[param(default = 0.999, range = 0.0..=1.0, live)]
    evaporation: f32,
    #[agents]
    ants: Population<Ant, DenseGrid2D>,
    #[state]
    ground: DenseNumberGrid2D<Ground>,
    #[state]
    to_food: DenseNumberGrid2D<f32>,
    #[state]
    to_home: DenseNumberGrid2D<f32>,
    #[output(self.ants.count(|ant| ant.laden))]
    carrying: usize,
    #[output(self.ants.sum(|ant| ant.deliveries))]
    deliveries: u64,
    /// The total of both trails.
    #[output(self.to_food.sum(|&level| level) + self.to_home.sum(|&level| level))]
    pheromone: f64,
    /// Puts every ant back in the nest, and wipes the trails.
    #[action(Self::init)]
    reset_colony: (),
}

/// The step to the open cell with the strongest scent, and that scent.
#[kernel]
fn best_step(scents: [f32; 9], ground: [Ground; 9], rng: &mut Draws) -> (IVec2, f32) {
    let (mut strongest, mut ties) = (-1.0_f32, 0.0_f32);
    for k in 0..9 {
        if k != 4 && ground[k] != Ground::Obstacle && scents[k] >= strongest {
            ties = if scents[k] == strongest { ties + 1.0 } else { 1.0 };
            strongest = scents[k];
        }
    }
    let (mut pick, mut step) = (rng.uniform(0.0, ties), IVec2::ZERO);
    for k in 0..9 {
        if k != 4 && ground[k] != Ground::Obstacle && scents[k] == strongest && pick >= 0.0 {
            step = BLOCK[k];
            pick -= 1.0;
        }
    }
    (step, strongest)
}

#[kernel]
fn forage(
    me: &mut Ant,
    p: &AntsParams,
    falloff: &[f32; 9],
    ground: &Layer<Ground>,
    to_food: &mut Layer<f32>,
    to_home: &mut Layer<f32>,
    rng: &mut Draws,
) {
    let (food, home) = (to_food.block(me.cell, 0.0), to_home.block(me.cell, 0.0));
    let (marks, scents) = if me.laden { (food, home) } else { (home, food) };

    let mut mark = me.reward;
    for k in 0..9 {
        mark = mark.max(me.reward + falloff[k] * marks[k]);
    }
    if mark > marks[4] {
        if me.laden { to_food.raise(me.cell, mark) } else { to_home.raise(me.cell, mark) }
    }

    let (step, scent) = best_step(scents, ground.block(me.cell, Ground::Obstacle), rng);
    let random = IVec2::new(rng.uniform(0.0_f32, 3.0) as i32, rng.uniform(0.0_f32, 3.0) as i32) - 1;
    let lost = scent == 0.0 && me.heading != IVec2::ZERO;
    let (whim, chance) = if lost { (me.heading, p.momentum) } else { (random, p.random_step) };
    let open = whim != IVec2::ZERO && ground.get_or(me.cell + whim, Ground::Obstacle) != Ground::Obstacle;
    me.heading = if rng.chance(chance) && open { whim } else { step };
    me.cell += me.heading;

    me.reward = 0.0;
    if ground[me.cell] == if me.laden { Ground::Nest } else { Ground::Food } {
        me.deliveries += me.laden as u32;
        me.laden = !me.laden;
        me.reward = p.reward;
    }
}

impl Model for Ants {
    fn init(&mut self, _: &mut Context) -> Result {
        let grid = DenseGrid2D::bounded(self.width, self.height)?;
        self.to_food = DenseNumberGrid2D::like(&grid, 0.0)?;
        self.to_home = DenseNumberGrid2D::like(&grid, 0.0)?;
        self.ground = DenseNumberGrid2D::like(&grid, Ground::Open)?;

        let size = grid.size().as_dvec2();
        let in_rock = |cell: IVec2, center: DVec2| {
            let offset = (cell.as_dvec2() - center * size) * (81.4 / size.x);
            DVec2::new((offset.x + offset.y) / 6.0, (offset.x - offset.y) / 32.0).length_squared() <= 1.0
        };
        self.ground.update(|cell, ground| {
            if in_rock(cell, DVec2::new(0.5, 0.725)) || in_rock(cell, DVec2::new(0.45, 0.275)) {
                *ground = Ground::Obstacle;
            }
        });
        let nest = (0.875 * size).as_ivec2();
        self.ground[(0.125 * size).as_ivec2()] = Ground::Food;
        self.ground[nest] = Ground::Nest;

        self.ants = Population::new(grid);
        self.ants.spawn_batch(self.count, || Ant {
            cell: nest,
            heading: IVec2::ZERO,
            laden: false,
            reward: self.reward,
            deliveries: 0,
        })
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        let falloff = BLOCK.map(|step| siren::math::powf(self.falloff, step.as_vec2().length().max(1.0)));
        self.ants.run(forage, (self.params(), falloff, &self.ground, &mut self.to_food, &mut self.to_home), ctx)?;
        self.to_food.decay(self.evaporation, 1e-14);
        self.to_home.decay(self.evaporation, 1e-14);
        Ok(())
    }

    fn view(&self, scene: &mut Scene) {
        let glow = |level: f32| 0.7 + (level / self.reward).log10() / 20.0;
        scene.cells(self.ground.size(), |cell| match self.ground[cell] {
            Ground::Obstacle => Color::GRAY,
            _ => Color::DARK.mix(Color::BLUE, glow(self.to_home[cell])).mix(Color::RED, glow(self.to_food[cell])),
        });
        for ant in self.ants.iter() {
            scene.point(ant.cell.as_vec2() + 0.5, if ant.laden { Color::YELLOW } else { Color::SKY });
        }
        for (name, share, color) in [("food", 0.125, Color::GREEN), ("nest", 0.875, Color::PINK)] {
            scene.disc(share * self.ground.size().as_vec2(), self.width / 60, color);
            scene.legend(name, color);
        }
        let trails = [("trail home", Color::BLUE), ("trail to food", Color::RED), ("obstacle", Color::GRAY)];
        for (name, color) in [("searching", Color::SKY), ("laden", Color::YELLOW)].into_iter().chain(trails) {
            scene.legend(name, color);
        }
    }
}

/// The model, ready to run.
pub fn problem() -> Problem {
    Problem::from(Ants::default()).with_length(Length::Steps(3_000))
}
