//! A forest fire: agents on a grid, each with an ODE of its own.

use siren::prelude::*;

#[derive(Agent, Clone)]
struct Tree {
    #[agent(position)]
    pos: IVec2,
    heat: f64,
    life: f64,
}

/// Trees warm their neighbours, and one that is hot burns until little of it is left.
#[component]
struct Forest {
    /// The number of cells along each side.
    #[param(default = 40)]
    size: u32,
    /// The share of cells with a tree.
    #[param(default = 0.4, range = 0.0..=1.0)]
    density: f64,
    /// The chance that a tree is struck in a step.
    #[param(default = 1e-4, range = 0.0..=1.0, live)]
    lightning: f64,
    #[agents]
    trees: Population<Tree, DenseGrid2D>,
    #[output(self.trees.count(|tree| is_burning(tree.heat, tree.life)))]
    burning: usize,
    #[output(self.trees.mean(|tree| tree.life))]
    mean_life: f64,
}

fn is_burning(heat: f64, life: f64) -> bool {
    heat > 1.0 && life > 1.0
}

impl Model for Forest {
    fn init(&mut self, ctx: &mut Context) -> Result {
        addplot!("Fire", "step", "trees burning");
        addplot!("Life", "step", "mean life");
        let grid = DenseGrid2D::bounded(self.size, self.size)?;
        let planted = grid.cells().filter(|_| ctx.rng().chance(self.density));
        self.trees = Population::new(grid);
        self.trees.spawn_all(planted.map(|pos| Tree { pos, heat: 0.0, life: Growth::default().life }))
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        let mean_around = |tree: TreeRef<'_>| {
            let near = self.trees.neighbors(tree.id, Moore(1));
            let (sum, count) = near.fold((0.0, 0.0), |(sum, count), other| (sum + other.heat, count + 1.0));
            (count > 0.0).then(|| (tree.id, sum / count))
        };
        let around: ById<f64> = self.trees.iter().filter_map(mean_around).collect();
        self.trees.update(ctx, |tree, rng| {
            if let Some(mean) = around.get(tree.id) {
                tree.heat += 0.1 * (mean - tree.heat);
            }
            if rng.chance(self.lightning) {
                tree.heat = 10.0;
            }
            tree.heat = if is_burning(tree.heat, tree.life) { tree.heat + 1.0 } else { (tree.heat - 0.05).max(0.0) };
        })
    }

    fn view(&self, scene: &mut Scene) {
        for tree in self.trees.iter() {
            let leaves = Color::GRAY.mix(Color::DARK, 0.6).mix(Color::GREEN, tree.life as f32 / 10.0);
            let embers = leaves.mix(Color::RED, tree.heat as f32 / 8.0);
            scene.cell(tree.pos, if is_burning(tree.heat, tree.life) { Color::YELLOW } else { embers });
        }
        let bare = ("burnt", Color::GRAY.mix(Color::DARK, 0.6));
        for (name, color) in [("alive", Color::GREEN), bare, ("burning", Color::YELLOW), ("hot", Color::RED)] {
            scene.legend(name, color);
        }
    }
}

/// One tree grows toward a life of 10, and heat wears it down.
#[component(ode)]
struct Growth {
    #[input]
    heat: f64,
    #[state(init = 4.0)]
    life: f64,
}

impl Ode for Growth {
    #[kernel]
    fn rates(&self, _t: f64, rate: &mut GrowthState) {
        rate.life = (self.life * (1.0 - self.life / 10.0) - self.heat * self.life) / 10.0;
    }
}

/// The model, ready to run.
pub fn problem() -> Problem {
    // With `--set surrogate=true`, a neural network stands in for the ODE.
    let learned = Surrogate::new(Growth::default()).bounds("life", 0.0..=10.0).bounds("heat", 0.0..=15.0).disabled();
    connect! {
        let forest: Forest;
        let growth: Duplicated<Surrogate<Growth>> = Duplicated::new(learned);

        forest.#ids -> growth.#ids;
        forest.trees.heat -> growth.heat;
        growth.life -> forest.trees.life;
        (forest.#time, forest.burning, forest.mean_life) -> () via |t, burning, life| {
            plot!("Fire", "burning", t, burning);
            plot!("Life", "mean", t, life);
        };
    }
    .with_description("Fires spread through a forest in which each tree grows by an ODE of its own.")
    .with_length(Length::Steps(500))
}
