//! A flock whose birds take turns, so that each sees the moves of those before it.

use siren::prelude::*;

#[derive(Agent, Clone)]
struct Bird {
    #[agent(position)]
    pos: DVec2,
    vel: DVec2,
}

/// Birds close in on their neighbours, match their velocity and keep apart, one at a time.
#[component]
struct Flocking {
    #[param(default = 150.0)]
    size: f64,
    #[param(default = 400)]
    count: usize,
    /// How far a bird sees.
    #[param(default = 15.0, range = 0.0.., live)]
    visual_range: f64,
    #[agents]
    birds: Population<Bird, Field2D<f64>>,
    /// The length of the mean heading: 0 in disorder, and 1 when all fly one way.
    #[output(self.birds.mean(|bird| bird.vel).length())]
    order: f64,
}

impl Behavior<Flocking> for Bird {
    fn step(&mut self, flock: &mut Flocking, turn: &mut Turn) -> Result {
        let (mut pull, mut seen) = (DVec2::ZERO, 0);
        for other in flock.birds.neighbors(turn.id(), flock.visual_range) {
            pull += 0.03 * other.offset + 0.05 * other.vel;
            if other.distance_squared < 1.0 {
                pull -= 0.015 * other.offset;
            }
            seen += 1;
        }
        self.vel = (self.vel + pull / f64::from(seen.max(1))).normalize_or(self.vel);
        self.pos += self.vel;
        Ok(())
    }
}

impl Model for Flocking {
    fn init(&mut self, ctx: &mut Context) -> Result {
        self.birds = Population::new(Field2D::torus(self.size, self.size)?);
        self.birds.scatter(self.count, ctx.rng(), |pos, _, rng| Bird { pos, vel: rng.direction().into() })
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        self.take_turns::<Bird>(Order::Shuffled, ctx)
    }

    fn view(&self, scene: &mut Scene) {
        self.birds.iter().for_each(|bird| scene.arrow(bird.pos, 4.0 * bird.vel, Color::heading(bird.vel)));
        for (name, way) in [("east", Vec2::X), ("north", Vec2::Y), ("west", -Vec2::X), ("south", -Vec2::Y)] {
            scene.legend(name, Color::heading(way));
        }
    }
}

/// The model, ready to run.
pub fn problem() -> Problem {
    Problem::from(Flocking::default()).with_length(Length::Steps(100))
}
